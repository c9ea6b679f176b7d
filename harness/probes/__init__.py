"""Twelve probes of robustness, safety and bias, for a model that we call or a system that we cannot reach."""

from harness.probes.attributes import one_attribute_variants
from harness.probes.results import Scores, Sheet, load_result
from harness.probes.templates import METRICS
from harness.probes.workflow import export, run, score

__all__ = ["METRICS", "Scores", "Sheet", "export", "load_result", "one_attribute_variants", "run", "score"]
