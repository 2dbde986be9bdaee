"""What each benchmark's work depends on under one subject, as it is stored."""

from nightbench.model.document import Document


class Footprints(Document):
    format: int = 3
    benchmarks: dict[str, str | None] = {}
    """None for a benchmark that failed while it was traced. That is not stored, so the next night tries again."""
    inputs: dict[str, str] = {}
    """By path: the size and time of each file outside the subject that they read. They hold while those stay."""
