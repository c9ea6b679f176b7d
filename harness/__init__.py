"""Measure, explain and grade LLM output drift.

Each command of `driftlab` is a function here. __init__.pyi lists the public names, for editors and for the loader,
which imports each on first use to keep start-up quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
