"""Run the solutions under strict nbval, and untouched labs under lax nbval and ruff.

Both run as copies in a scratch folder, and the labs are generated afresh, so a learner's edits are neither read
nor changed.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat

from tools.labs import ROOT, SOLUTIONS, lab_of


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        strict, lax = Path(scratch, "solutions"), Path(scratch, "labs")
        for path in SOLUTIONS.glob("*.ipynb"):
            # A folder each, since every lab must stand alone.
            for folder in (strict, lax):
                (folder / path.stem).mkdir(parents=True)
            shutil.copy(path, strict / path.stem)
            nbformat.write(lab_of(nbformat.read(path, 4)), lax / path.stem / path.name)
        pytest = [sys.executable, "-m", "pytest", "-q", "-n", "2", "--dist", "loadscope", "-p", "no:cacheprovider"]
        nbval = ["--nbval-current-env", "--nbval-cell-timeout=120"]
        environment = os.environ | {"DRIFTLAB_MODEL": "", "DRIFTLAB_HOME": scratch, "DRIFTLAB_CACHE": scratch}
        codes = [
            subprocess.run([*pytest, *nbval, mode], cwd=folder, env=environment).returncode
            for mode, folder in (("--nbval", strict), ("--nbval-lax", lax))
        ]
        lint = [sys.executable, "-m", "ruff", "check", "--no-cache", "--config", str(ROOT / "pyproject.toml"), "labs"]
        codes.append(subprocess.run(lint, cwd=scratch).returncode)
    return 1 if any(codes) else 0


if __name__ == "__main__":
    sys.exit(main())
