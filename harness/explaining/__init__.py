"""Why answers drift, and what would contain it, from what a trace has stored."""

from harness.explaining.workflow import Explanation, explain

__all__ = ["Explanation", "explain"]
