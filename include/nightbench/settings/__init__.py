"""nightbench.toml and its environment overrides."""

from nightbench.settings.loading import load_settings
from nightbench.settings.schema import Settings

__all__ = ["Settings", "load_settings"]
