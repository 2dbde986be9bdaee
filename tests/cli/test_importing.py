import csv
import io

import pandas as pd

from tests.readers.samples import save


def test_from_a_spreadsheet_to_the_history_and_out_again(cli, tmp_path):
    save(tmp_path / "old.csv", "Date;Load (ms)\n03/04/2024;1,5\n05/04/2024;2,5\n")
    refused = cli("import", "old.csv")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert "--date-order dmy" in refused.stderr

    options = ["--date-order", "dmy", "--timezone", "Europe/Zurich", "--suite", "mine", "--testbed", "box"]
    assert "Would import 2 points" in cli("import", "old.csv", *options, "--dry-run").stdout
    assert "Imported 2 points" in cli("import", "old.csv", *options).stdout
    assert cli("report").returncode == 0
    assert "load" in (tmp_path / ".nightbench/store/reports/data/catalog.js").read_text()

    rows = list(csv.DictReader(io.StringIO(cli("export").stdout)))
    assert [[row[key] for key in ("time", "suite", "testbed", "unit", "value")] for row in rows] == [
        ["2024-04-02T22:00:00+00:00", "mine", "box", "s", "0.0015"],
        ["2024-04-04T22:00:00+00:00", "mine", "box", "s", "0.0025"],
    ]
    assert cli("export", "--out", "history.parquet").returncode == 0
    assert pd.read_parquet(tmp_path / "history.parquet")["value"].tolist() == [0.0015, 0.0025]
    assert "Nothing to import; the history had 2 points" in cli("import", "history.parquet").stdout
