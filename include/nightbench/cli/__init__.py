"""The `nightbench` command. Each command imports what is heavy only when it runs, so that --help is quick."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from nightbench import __version__
from nightbench.cli import findings
from nightbench.cli.terminal import plain, show_progress
from nightbench.model.errors import NightbenchError

COMMANDS = {
    "Measure": {
        "nightly": "nightly",
        "run": "run",
        "list": "listing",
        "demo": "demo",
        "up": "up",
        "compare": "compare",
        "comment": "comment",
        "profile": "profile",
        "sweep": "sweep",
    },
    "Traces and logs": {"trace": "trace", "backfill": "backfill", "vine": "vine"},
    "History": {
        "report": "report",
        "exclude": "exclude",
        "detect": "detect",
        "import": "importing",
        "export": "export",
    },
    "Operate": {"init": "init", "doctor": "doctor", "check": "check", "prune": "prune"},
}
"""By heading: each command's name, and the module of this package that holds it as `command`."""

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for heading, modules in COMMANDS.items():
    for name, module in modules.items():
        app.command(name, rich_help_panel=heading)(import_module(f"{__name__}.{module}").command)
app.add_typer(findings.app, name="findings", rich_help_panel="History")


def _version(asked: bool) -> None:
    if asked:
        typer.echo(f"nightbench {__version__}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def options(
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Show each measurement, and tracebacks.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Nightly benchmarks that tell a team what got slower, and why."""
    show_progress(verbose)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an arrow must not stop a night under an ASCII locale
    try:
        app(prog_name="nightbench")
    except NightbenchError as error:
        print(plain(f"nightbench: {error}"), file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        where = f": {error.filename}" if error.filename else ""
        print(plain(f"nightbench: {error.strerror or error}{where}"), file=sys.stderr)
        sys.exit(1)
