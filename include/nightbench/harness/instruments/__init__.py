"""What a worker measures with, through its probe. They run under the subject's interpreter: standard library only."""

from .allocations import tracked
from .memory import peak_memory
from .output import KeptOutput
from .page_cache import ColdReads
from .sampler import profiled_call, record
from .timing import TimedCall, sample
from .tracing import Tracer, content_digest

__all__ = [
    "ColdReads",
    "KeptOutput",
    "TimedCall",
    "Tracer",
    "content_digest",
    "peak_memory",
    "profiled_call",
    "record",
    "sample",
    "tracked",
]
