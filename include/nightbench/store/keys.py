"""Where everything lives in the store. docs/stored-formats.md describes each object."""

RUNS = "runs/"
REPORTS = "reports/"
TRACES = "traces/"
TRIAGE = "triage/"
ANNOUNCED = "announced/"
SWEEP_PLANS = "sweeps/plans/"
ROUNDS = "rounds/"
FOOTPRINTS = "footprints/"
HISTORY = "history/"
UNINDEXED = "history/unindexed/"

DEPLOYMENT = "deployment.json"
LATEST = "reports/latest.json"
NIGHTS = "reports/nights.json"
STEPS = "reports/steps.json"
RESULT = "result.json"
CLUSTER_COMPARISON = "reports/clusters/clusters.json"

RESERVED_NAMES = ("experiments", "sent")
"""Folders of a run that are not suites."""


def run_folder(run: str) -> str:
    return f"{RUNS}{run}/"


def run_record(run: str) -> str:
    return f"{RUNS}{run}/run.json"


def attempt_folder(run: str, suite: str, attempt: str) -> str:
    return f"{RUNS}{run}/{suite}/{attempt}/"


def unindexed(run: str, suite: str, attempt: str) -> str:
    return f"{UNINDEXED}{run}.{suite}.{attempt}"


def experiments_folder(run: str) -> str:
    return f"{RUNS}{run}/experiments/"


def experiment(run: str, name: str) -> str:
    return f"{experiments_folder(run)}{name}.json"


def findings(run: str) -> str:
    return f"{RUNS}{run}/findings.json"


def evidence(run: str) -> str:
    return f"{RUNS}{run}/evidence.json"


def receipts(run: str) -> str:
    return f"{RUNS}{run}/sent/"


def receipt(run: str, channel: str) -> str:
    return f"{receipts(run)}{channel}.json"


def report(run: str, file: str = "index.html") -> str:
    return f"{REPORTS}{run}/{file}"


def summary(run: str) -> str:
    return report(run, "summary.json")


def rounds(setup: str) -> str:
    return f"{ROUNDS}{setup}/"


def footprints(subject: str) -> str:
    return f"{FOOTPRINTS}{subject}/"


def sweep(name: str) -> str:
    return f"{SWEEP_PLANS}{name}.json"


def sweep_records(setup: str) -> str:
    return f"sweeps/records/{setup}/"


def decision(name: str) -> str:
    return f"{TRIAGE}{name}.json"


def finding_plot(run: str, finding: str) -> str:
    return report(run, f"finding-{finding}.png")


def backfill_progress(backfill: str, cluster: str) -> str:
    return f"backfills/{backfill}/{cluster}.json"
