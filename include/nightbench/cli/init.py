"""`nightbench init`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nightbench.cli.terminal import say
from nightbench.model.errors import InputError
from nightbench.operations.project import BACKFILL_DAG, SETTINGS, has_traces, project_files

if TYPE_CHECKING:
    from nightbench.operations.discovery.found import FoundSuite


def command(
    folder: Annotated[Path, typer.Argument(help="Where to write the project.")] = Path(),
    update: Annotated[
        bool, typer.Option("--update", help="Replace the DAGs and the plugin, as after an upgrade.")
    ] = False,
    repository: Annotated[
        Path | None, typer.Option("--for", metavar="REPO", help="A clone: measure its benchmarks, and nothing else.")
    ] = None,
) -> None:
    """Write a project: nightbench.toml, dags/ and plugins/. Settings that exist are never replaced."""
    from nightbench.operations.discovery import discover
    from nightbench.operations.discovery.writing import settings_text

    files, found = project_files(), discover(repository) if repository else []
    if found:
        files[SETTINGS] = (text := settings_text(found, folder)).encode()
        if (folder / SETTINGS).exists() and (folder / SETTINGS).read_bytes() != files[SETTINGS]:
            raise InputError(
                f"{folder / SETTINGS} exists, and is never replaced. Take what you need of this:\n\n{text}"
            )
    if (found or not has_traces(folder / SETTINGS)) and not (folder / BACKFILL_DAG).exists():
        del files[BACKFILL_DAG]
    for name, content in files.items():
        path = folder / name
        if path.exists() and not (update and path.suffix == ".py"):
            outdated = path.suffix == ".py" and path.read_bytes() != content
            say(f"Kept  {path}" + (", which differs from this version's: --update replaces it" if outdated else ""))
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        say(f"Wrote {path}")
    if found:
        _tell_of(found, folder)
    else:
        say("Next, in that folder: `nightbench doctor`, then `nightbench nightly`.")


def _tell_of(found: "list[FoundSuite]", folder: Path) -> None:
    from nightbench.harness.testbed import describe_testbed
    from nightbench.operations.discovery.writing import import_commands

    for each in found:
        variants = ", ".join(each.at_night.get("variants", ()))
        say(
            f"\nThe suite {each.name} runs the {each.description}."
            + (f" Its variants: {variants}." if variants else "")
        )
        if each.left_out:
            say("\n  ".join(["Not carried over:", *each.left_out]))
    say("\nNext, in that folder:\n  nightbench doctor")
    imports = [line for each in found for line in import_commands(each, folder, describe_testbed(None).name)]
    say("".join(f"  {line}\n" for line in imports) + "  nightbench run --preset nightly")
    if imports:
        say("The import takes those results to be from this hardware. If they are not, the graphs show a step.")
