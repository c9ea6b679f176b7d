"""Set up driftlab in .venv, using the standard library only.

python start.py        measure drift on a real model, then open the first lab
python start.py test   run the linters, the tests and the notebooks
"""

import hashlib
import os
import shlex
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
ENGINE = "xllamacpp"
LAB_OPTIONS = (
    "--allow-root",  # as in a container
    # JupyterLab would otherwise look online for news, updates and extensions.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)
CHECKS = (
    ("ruff", "check", "."),
    ("ruff", "format", "--check", "--exclude", "labs", "."),
    ("mypy",),
    ("pytest", "-q", "-n", "2", "--dist", "loadfile"),
    ("tools.notebook_tests",),
)


def run_module(*arguments: str) -> int:
    """Run `python -m ...` as if the environment were activated."""
    path = f"{SCRIPTS}{os.pathsep}{os.environ.get('PATH', '')}"
    process = subprocess.Popen([str(PYTHON), "-m", *arguments], cwd=ROOT, env={**os.environ, "PATH": path})
    interrupted = False
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:  # the child got it too, and may have calls to save or a question to ask
            interrupted = True
    if interrupted:
        sys.exit(130)
    return process.returncode


def set_up() -> None:
    requirements = (ROOT / "requirements.txt").read_text(encoding="utf-8")
    wanted = hashlib.sha256(os.fsencode(ROOT) + requirements.encode() + (ROOT / "pyproject.toml").read_bytes())
    stamp = ENVIRONMENT / "installed.txt"
    if PYTHON.exists() and stamp.exists() and stamp.read_text(encoding="ascii") == wanted.hexdigest():
        return
    print("Installing into .venv. This happens once, and takes a minute or two.", flush=True)
    try:
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Could not make .venv: {error}\nOn Debian or Ubuntu, install python3-venv first.")
    # The engine goes in alone, so that a computer it has no wheel for still gets the rest.
    lines = requirements.splitlines()
    rest = ENVIRONMENT / "requirements-without-engine.txt"
    rest.write_text("\n".join(line for line in lines if not line.startswith(ENGINE)), encoding="utf-8")
    install = ("pip", "install", "--quiet", "--disable-pip-version-check")
    if run_module(*install, "-r", str(rest), "-e", "."):
        sys.exit("The installation failed; pip's reason is above. Check the connection and run this again.")
    # Python may read this file in the locale's encoding, which garbles a path with accents. A relative one has none.
    for pattern in ("lib/*/site-packages", "Lib/site-packages"):
        for link in ENVIRONMENT.glob(f"{pattern}/*driftlab*.pth"):
            link.write_text(f"{os.path.relpath(ROOT, link.parent)}\n", encoding="ascii")
    run_module("compileall", "-q", "harness")  # pip does this for every package but one installed in place
    no_news_prompt = ENVIRONMENT / "share" / "jupyter" / "lab" / "settings" / "overrides.json"
    no_news_prompt.parent.mkdir(parents=True, exist_ok=True)
    no_news_prompt.write_bytes(b'{"@jupyterlab/apputils-extension:notification": {"fetchNews": "false"}}')
    if run_module(*install, "--only-binary", ENGINE, *(line for line in lines if line.startswith(ENGINE))):
        print("The embedded engine could not be installed. The labs still work on recordings.", flush=True)
    else:
        stamp.write_text(wanted.hexdigest(), encoding="ascii")


def test() -> int:
    failed = []
    for check in CHECKS:
        print(f"\n== {' '.join(check)}", flush=True)
        if run_module(*check):
            failed.append(" ".join(check))
    print(f"\nFailed: {'; '.join(failed)}" if failed else "\nAll checks passed.")
    return 1 if failed else 0


def start() -> int:
    if code := run_module("harness.onboarding.welcome"):
        return code
    lab = ("jupyterlab", str(ROOT / "labs" / "00_set_up.ipynb"))
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        print("\nOpening JupyterLab. Press Ctrl-C here to stop it.", flush=True)
        return run_module(*lab, *LAB_OPTIONS)
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print(f"\nOpen the first lab with:\n  {quote([str(SCRIPTS / 'jupyter'), 'lab', lab[1]])}")
    return 0


def main(arguments: list) -> int:
    if arguments not in ([], ["test"]):
        print(__doc__)
        return 0 if arguments[0] in ("-h", "--help") else 2
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("driftlab needs Python 3.11 or newer. Get it from python.org, then run this again.")
    set_up()
    return test() if arguments else start()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
