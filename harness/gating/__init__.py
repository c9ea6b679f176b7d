"""Pass or fail traces, case by case. docs/gate.md gives the rules."""

from harness.gating.thresholds import Thresholds
from harness.gating.verdict import Gate
from harness.gating.workflow import assert_gate, gate

__all__ = ["Gate", "Thresholds", "assert_gate", "gate"]
