from nightbench.suites.trace.synthetic import generate


def test_the_events_depend_on_the_seed_but_not_on_the_form_or_the_sharding(run, tmp_path):
    as_json = run(generate(tmp_path / "json", 5000, shards=3))
    as_parquet = run(generate(tmp_path / "parquet", 5000, shards=2, kind="parquet"))
    other = run(generate(tmp_path / "other", 5000, seed=1, kind="parquet"))
    assert as_json.totals == as_parquet.totals != other.totals
    assert (as_json.quality.rows, as_json.partial) == (5000, False)
