"""Signed evidence that a system is, or is no longer, the one that was validated.

What is asked:     suite, fairness, near_ties, items, policy; building makes a suite from a spreadsheet
How it is judged:  calls -> readings -> measures -> noise -> trial -> lanes; limits says what that cannot see
What is kept:      documents, signing, history
The commands:      workflow (`baseline`, `check`), monitoring, webhooks
"""

from harness.packs.building import Draft
from harness.packs.documents import Baseline, Pack, load, verify_pack
from harness.packs.monitoring import monitor
from harness.packs.suite import load_suite
from harness.packs.workflow import baseline, check

__all__ = ["Baseline", "Draft", "Pack", "baseline", "check", "load", "load_suite", "monitor", "verify_pack"]
