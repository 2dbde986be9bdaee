"""Replays a project's last commits along first parents as nights of its asv suite, at the default budget."""

import argparse
import statistics
from pathlib import Path

from live_night import git, live_night

SETTINGS = '[suites.project]\nsubject = ["./project"]\ncwd = "project"\nrunner = "asv"\n'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="of a project with its asv suite in `benchmarks`")
    parser.add_argument("folder", type=Path, help="a new folder, for a copy of it and the store")
    parser.add_argument("--commits", type=int, default=50)
    asked = parser.parse_args()
    (folder := asked.folder.absolute()).mkdir()
    (folder / "nightbench.toml").write_text(SETTINGS)
    git(folder, "clone", asked.clone.absolute(), project := folder / "project")
    commits = git(project, "log", "--first-parent", "--reverse", f"-{asked.commits + 1}", "--format=%h %s").splitlines()
    nights = {}
    for number, commit in enumerate(commits):
        git(project, "reset", "--hard", commit.split()[0])
        nights[commit] = night = live_night(folder, "project")
        print(f"{number}. {commit}: {night.seconds:.0f} s, all settled after {night.seconds_until(1)} s")
        print(night, flush=True)
    del nights[commits[0]]
    seconds = [each.seconds_until(1) for each in nights.values()]
    worst = max(nights, key=lambda each: (nights[each].seconds_until(1), nights[each].seconds))
    print(f"All series were settled after a median of {statistics.median(seconds)} s of screening.")
    print(
        f"That took under a minute on {sum(each < 60 for each in seconds)} nights. The worst: {worst}\n{nights[worst]}"
    )
    reaches = [reach for each in nights.values() if (reach := each.summary.suites["project"].reach)]
    print("Shares of the benchmarks reached:", sorted(round(len(each.benchmarks) / each.among, 2) for each in reaches))


if __name__ == "__main__":
    main()
