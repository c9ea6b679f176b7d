from .building import Draft
from .documents import Baseline, Pack, load
from .monitoring import monitor
from .suite import load_suite
from .workflow import baseline, check

__all__ = ["Baseline", "Draft", "Pack", "baseline", "check", "load", "load_suite", "monitor"]
