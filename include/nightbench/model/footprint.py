"""What each benchmark's work depends on under one subject, as it is stored."""

from nightbench.model.document import Document


class Footprints(Document):
    format: int = 3
    benchmarks: dict[str, str | None] = {}
    """None for a benchmark that failed while it was traced."""
    inputs: dict[str, str] = {}
    """The digests of the files outside the subject that they read, by path. The footprints hold while those stay."""
