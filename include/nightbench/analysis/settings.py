"""The `[analysis]` section."""

from pydantic import Field

from nightbench.model.section import Duration, Section

MINIMUM_EFFECT = 0.03


class AnalysisSettings(Section):
    minimum_effect: float = Field(default=MINIMUM_EFFECT, gt=0, lt=1)
    """The smallest change worth a finding, as a share."""
    budget: Duration = 1200
    """The time that a night may spend confirming suspects, and that `compare` may spend by default."""
    workers: int = Field(default=1, ge=1, le=256)
    """The Airflow tasks among which the screening is shared. Each has the whole budget."""
