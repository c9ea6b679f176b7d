"""Print quality figures: python -m benchmarks.quality [NAME ...], with DRIFTLAB_EVAL_DATA set."""

import os
import sys
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from harness.errors import unknown

NAMES = [module.name for module in iter_modules([str(Path(__file__).parent)]) if not module.name.startswith("_")]

if __name__ == "__main__":
    data = os.environ.get("DRIFTLAB_EVAL_DATA") or sys.exit("Set DRIFTLAB_EVAL_DATA; docs/figures.md describes it.")
    for name in sys.argv[1:] or NAMES:
        if name not in NAMES:
            sys.exit(str(unknown("benchmark", name, NAMES)))
        print(f"\n{name}")
        for label, figure in import_module(f"benchmarks.quality.{name}").measure(Path(data)).items():
            print(f"  {label}: {figure}")
