"""Each cluster's stored result, and the page that compares them."""

from collections.abc import Sequence

from nightbench.model.errors import Damaged
from nightbench.model.usage import ClusterFailure, Usage
from nightbench.store import keys
from nightbench.store.store import Store
from nightbench.suites.trace.outputs import usage_file

PAGE = f"{keys.REPORTS}clusters/index.html"


def result_key(name: str) -> str:
    return f"{keys.TRACES}{name}/{usage_file(name)}"


def failure_key(name: str) -> str:
    return f"{keys.TRACES}{name}/failure.json"


def write_comparison(store: Store, unfinished: Sequence[str] = ()) -> str:
    """Write the page from the store alone, and return its key. `unfinished` are clusters that gave no result."""
    from nightbench.report.clusters import ClusterComparison, comparison_files
    from nightbench.report.site_data import tabs_file
    from nightbench.report.templating import assets

    results, failures = [], dict.fromkeys(unfinished, "Its task did not run to the end: see the logs in Airflow")
    for name in store.objects.folders(keys.TRACES):
        try:
            if usage := store.find(result_key(name), Usage):
                results.append(usage)
            if failure := store.find(failure_key(name), ClusterFailure):
                failures[name] = failure.reason
        except Damaged as error:
            failures[name] = f"{error}. Backfill it again"
    files = comparison_files(ClusterComparison.of(results, failures))
    pages = {f"clusters/{file}": content for file, content in files.items()}
    for key, content in (*assets().items(), *pages.items(), tabs_file(clusters=True)):
        store.objects.write(keys.REPORTS + key, content)
    return PAGE
