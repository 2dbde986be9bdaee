"""Where the site shows each thing, as a path below reports/.

A view is in the query and not the fragment, which a login on the way there would drop.
"""

from urllib.parse import urlencode


def series_address(series: str) -> str:
    return f"series/index.html?s={series}"


def suite_address(suite: str) -> str:
    return f"series/index.html?{urlencode({'suite': suite})}"


def finding_address(finding: str) -> str:
    return f"finding.html?id={finding}"
