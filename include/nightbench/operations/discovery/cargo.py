"""Crates with benchmarks for Criterion, or for Rust's own harness."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from nightbench.operations.discovery.found import FoundSuite, WorkingFolder, suite_name, toml_in
from nightbench.suites.command.settings import BENCHMARKS, REGEX, RESULT

_AT_NIGHT = "--warm-up-time 1 --measurement-time 2"
_IN_A_ROUND = "--warm-up-time 0.02 --measurement-time 0.05 --sample-size 10"
_CRITERION = "--noplot --nresamples 1001"


def suites(working: WorkingFolder) -> Iterator[FoundSuite]:
    for root, files in _by_workspace(working, r"criterion_main!|Criterion::default").items():
        # Criterion's options would stop any other harness, so its targets are named.
        if targets := sorted({name for each in files if (name := _target(working, each))}):
            bench = "cargo bench --workspace " + " ".join(f"--bench {shlex.quote(each)}" for each in targets)
            # It would keep its results in the checkout, and compare with them.
            run = f'CRITERION_HOME="$(dirname {RESULT})/criterion" {bench} -- {_CRITERION}'
            commands = {"command": f"{run} {_AT_NIGHT}", "brief_command": f"{run} {_IN_A_ROUND} {REGEX}"}
            yield _suite(working, root, "criterion", "Criterion benchmarks", bench, commands)
    for root in _by_workspace(working, r"^\s*#\[bench\]"):
        bench = "RUSTC_BOOTSTRAP=1 cargo bench --workspace"  # the harness is unstable, and this allows it
        commands = {"command": bench, "brief_command": f"{bench} -- --exact {BENCHMARKS}"}
        yield _suite(working, root, "libtest", "#[bench] benchmarks", bench, commands)


def _suite(
    working: WorkingFolder, root: Path, kind: str, what: str, bench: str, commands: dict[str, str]
) -> FoundSuite:
    table = working.checked_out(root) | {"build": f"{working.entering(root)}{bench} --no-run"}
    table |= {key: f"{line} > {RESULT}" for key, line in commands.items()}
    return FoundSuite(suite_name(root.name), kind, f"{what} of {working.shown(root / 'Cargo.toml')}", table)


def _by_workspace(working: WorkingFolder, holding: str) -> dict[Path, list[Path]]:
    found: dict[Path, list[Path]] = {}
    for file in working.files("*.rs", holding=holding):
        if crate := working.nearest(file.parent, "Cargo.toml"):
            found.setdefault(_workspace(working, crate), []).append(file)
    return found


def _workspace(working: WorkingFolder, crate: Path) -> Path:
    for folder in working.upwards(crate):
        if (workspace := toml_in(folder / "Cargo.toml").get("workspace")) is not None:
            is_excluded = any(crate.is_relative_to(folder / each) for each in workspace.get("exclude", []))
            return crate if is_excluded else folder
    return crate


def _target(working: WorkingFolder, file: Path) -> str | None:
    """The bench target of which the file is the main one."""
    crate = working.nearest(file.parent, "Cargo.toml") or working.top
    for each in toml_in(crate / "Cargo.toml").get("bench", []):
        name = str(each.get("name"))
        paths = [each["path"]] if "path" in each else [f"benches/{name}.rs", f"benches/{name}/main.rs"]
        if file in (crate / path for path in paths) and not each.get("required-features"):
            return name
    return None
