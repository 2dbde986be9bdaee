"""`nightbench demo`"""

from nightbench.cli.terminal import say

GOOD, BAD = "1.5.3", "1.6.0"
"""joblib 1.6.0 loads object arrays through the pure-Python unpickler, for safety and at a price."""

BENCHMARKS = ("array/raw/load", "object-array/raw/dump", "object-array/raw/load", "object-bytes/raw/dump")
BUDGET = 100


def command() -> None:
    """Sweep joblib's past releases, then run a night on one with a real regression, in a scratch store."""
    import logging

    from nightbench.cli.night_output import print_night
    from nightbench.cli.sweep import print_steps
    from nightbench.harness.locks import remove_folder
    from nightbench.model.errors import NightbenchError
    from nightbench.model.sweep import SweepRequest
    from nightbench.night.begin import plan_run
    from nightbench.night.order import run_night
    from nightbench.operations.sweep import whole_sweep
    from nightbench.settings import Settings, load_settings
    from nightbench.settings.context import Context

    own = load_settings()
    store = own.home / "demo"
    remove_folder(store)
    section = type(own.suites["joblib"]).model_validate({"subject": [f"joblib<={BAD}", "numpy"]})
    scratch = {"home": own.home, "host_lock": own.host_lock, "store": store, "analysis": {"budget": BUDGET}}
    context = Context.open(Settings.model_validate(scratch | {"suites": {"joblib": section}}))
    sweep = whole_sweep(context, SweepRequest(suite="joblib", releases=f">=1.3,<={GOOD}", only=BENCHMARKS))

    logging.getLogger(__name__).info("A night on joblib %s", BAD)
    summary = run_night(context, plan_run(context, "smoke", only=BENCHMARKS)).summary
    if summary.verdict == "failed":
        raise NightbenchError(f"The night failed: {summary.suites['joblib'].reason or summary.headline}")
    say("\nThe history, from the sweep:")
    print_steps(sweep)
    say("\nThe night:")
    print_night(context, summary)
