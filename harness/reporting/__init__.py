"""One report of traces and other evidence, as HTML or PDF. docs/reports.md describes it."""

from harness.reporting.assembly import Report, report

__all__ = ["Report", "report"]
