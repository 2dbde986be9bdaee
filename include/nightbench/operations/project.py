"""The files that make a folder a nightbench project."""

from pathlib import Path

import nightbench
from nightbench.model.errors import InputError

SETTINGS, BACKFILL_DAG = Path("nightbench.toml"), Path("dags/trace_backfill.py")


def template() -> Path:
    """The wheel carries a copy of the checkout's own."""
    package = Path(nightbench.__file__).parent
    return package / "project" if (package / "project").is_dir() else package.parents[1]


def project_files() -> dict[Path, bytes]:
    root = template()
    paths = (
        path for pattern in ("nightbench.toml", "dags/*.py", "plugins/*.py") for path in sorted(root.glob(pattern))
    )
    return {path.relative_to(root): path.read_bytes() for path in paths}


def has_traces(file: Path) -> bool:
    """False only if these settings turn the trace job off, and name no cluster."""
    from nightbench.settings import load_settings

    try:
        settings = load_settings({"NIGHTBENCH_CONFIG": str(file)})
    except InputError:
        return True
    return bool(settings.clusters) or any(name.partition(".")[0] == "trace" for name in settings.enabled)
