"""Has the system in production changed, and when? `counting` reads traces by day, `changes` tests the counts."""

from harness.trending.workflow import Trend, load_trend, trend

__all__ = ["Trend", "load_trend", "trend"]
