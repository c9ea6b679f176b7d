"""Signed evidence that a system is, or is no longer, the one that was validated.

What is asked:     suite, fairness, near_ties, items, policy; building makes a suite from a spreadsheet
How it is judged:  calls -> readings -> measures -> noise -> trial -> lanes; limits says what that cannot see
What is kept:      signing -> signed -> documents, approval; history
The commands:      workflow (`baseline`, `check`), unfinished, monitoring, webhooks
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
