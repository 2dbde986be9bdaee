"""The repository and the settings that format-2-sweep/ was measured with. Its commits get the same ids anywhere."""

from tests.repository import Repository

SETTINGS = """
testbed = "fixture"
[suites.tool]
repo = "tool"
build = "sh costs.sh"
command = "sh report.sh {result}"
env = { CFLAGS = "-O2", PROFILE = "release" }
"""
REPORT = """
. ./costs.sh
echo . >> "${CALLS:-/dev/null}"
awk -v seed=$$ -v work=$WORK -v late=$LATE -v noise=${NOISE:-0} 'BEGIN {
    srand(seed * 7919); print "benchmark,value,unit"
    print "work," work ",s"
    print "noisy," exp(noise * (rand() - 0.5)) ",s"
    print "late," late * exp(noise * (rand() - 0.5) / 4) ",s"
}' > "$1"
"""
COSTS = [(1, 1), (1, 1), (2, 1), (2, 1), (2, 1.15)]
"""Of `work` and `late`, for each commit. The first four were swept."""


def swept_tool(parent, monkeypatch):
    repository = Repository(parent, "tool")
    (repository.folder / "report.sh").write_text(REPORT)
    for day, (work, late) in enumerate(COSTS, 1):
        (repository.folder / "costs.sh").write_text(f"WORK={work} LATE={late}\n")
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            monkeypatch.setenv(name, f"2026-12-0{day}T12:00:00Z")
        repository.git("add", ".")
        repository.git("commit", "--quiet", "--allow-empty", "--no-gpg-sign", "-m", f"Change {day}")
    return repository
