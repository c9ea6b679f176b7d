"""Twelve probes of robustness, safety and bias, for a model that we call or a system that we cannot reach.

Making probes:     templates, seeds -> generate (with variants, attributes and paraphrases) -> sheet
Scoring answers:   sheet -> scoring (with answers, rules and conduct) -> rows -> results, stored
The commands:      workflow (`export`, `score`, `run`)
"""

from harness.probes.attributes import one_attribute_variants
from harness.probes.results import Scores, load_result
from harness.probes.sheet import Sheet
from harness.probes.templates import METRICS
from harness.probes.workflow import export, run, score

__all__ = ["METRICS", "Scores", "Sheet", "export", "load_result", "one_attribute_variants", "run", "score"]
