"""What a worker measures with, through its probe. They run under the subject's interpreter: standard library only."""

from .allocations import tracked
from .counters import HardwareCounter, ValgrindCounter, count_call, counted_in
from .memory import peak_memory
from .output import KeptOutput
from .page_cache import ColdReads
from .sampler import profiled_call, record
from .timing import TimedCall, no_preparation, sample
from .tracing import Tracer, content_digest

__all__ = [
    "ColdReads",
    "HardwareCounter",
    "KeptOutput",
    "TimedCall",
    "Tracer",
    "ValgrindCounter",
    "content_digest",
    "count_call",
    "counted_in",
    "no_preparation",
    "peak_memory",
    "profiled_call",
    "record",
    "sample",
    "tracked",
]
