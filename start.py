"""Set up driftlab in .venv, using the standard library only.

python start.py              measure drift on a real model, then open the first lab
python start.py lab          open the labs, without measuring first
python start.py test         run the linters, the tests and the notebooks
python start.py bundle DIR   prepare a copy of the kit that installs with no network
"""

import hashlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
BUNDLED_WHEELS = ROOT / "offline" / "wheels"
# If the locale cannot spell this folder's name, venv, pip and compiled modules all fail outside Python's UTF-8 mode.
UNSPELLABLE = any("\udc80" <= letter <= "\udcff" for letter in str(ROOT))
ENGINE = "xllamacpp"
LAB_OPTIONS = (
    "--allow-root",  # as in a container
    # JupyterLab would otherwise look online for news, updates and extensions.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)
LAUNCHER = b'#!/bin/sh\nexec "$(dirname "$(readlink -f "$0")")/python" %s -m harness "$@"\n'
LAB_SETTINGS = b"""{
  "@jupyterlab/apputils-extension:notification": {"fetchNews": "false"},
  "@jupyterlab/notebook-extension:tracker": {"enableKernelInitNotification": true},
  "@jupyterlab/docmanager-extension:plugin": {"defaultViewers": {"markdown": "Markdown Preview"}}
}"""
# labs/ is the learner's to edit, so tools.notebook_tests lints and runs fresh copies instead.
CHECKS = (
    ("ruff", "check", "--extend-exclude", "./labs", "."),
    ("ruff", "format", "--check", "--extend-exclude", "./labs", "."),
    ("mypy",),
    ("pytest", "-q", "-n", "2", "--dist", "loadfile"),
    ("tools.notebook_tests",),
)


def run_module(*arguments: str, folder: Path = ROOT) -> int:
    """Run `python -m ...` as if the environment were activated."""
    path = f"{SCRIPTS}{os.pathsep}{os.environ.get('PATH', '')}"
    process = subprocess.Popen([str(PYTHON), "-m", *arguments], cwd=folder, env={**os.environ, "PATH": path})
    interrupted = False
    while process.returncode is None:
        try:
            process.wait()
        except KeyboardInterrupt:  # the child got it too, and may have calls to save or a question to ask
            interrupted = True
    if interrupted:
        sys.exit(130)
    return process.returncode


def pip_install(*arguments: str) -> bool:
    offline = ("--no-index", "--find-links", "offline/wheels") if BUNDLED_WHEELS.is_dir() else ()
    return not run_module("pip", "install", "--quiet", "--disable-pip-version-check", *offline, *arguments)


def noted(name: str) -> bytes:
    note = ENVIRONMENT / name
    return note.read_bytes() if note.exists() else b""


def set_up() -> None:
    if UNSPELLABLE:
        os.environ["PYTHONUTF8"] = "1"
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    place = os.fsencode(ROOT)
    wanted = hashlib.sha256(place + "".join(lines).encode() + (ROOT / "pyproject.toml").read_bytes()).digest()
    if not PYTHON.exists() or noted("installed") != wanted:
        print("Installing into .venv. This happens once, and takes a minute or two.", flush=True)
        # An environment that was copied from another folder or computer cannot be mended.
        create_environment(afresh=noted("place") not in (b"", place))
        (ENVIRONMENT / "place").write_bytes(place)
        install_kit([line for line in lines if not line.startswith(ENGINE)])
        (ENVIRONMENT / "installed").write_bytes(wanted)
    # The engine goes in alone, so that a computer it has no wheel for still gets the rest.
    if noted("engine") != wanted:
        if pip_install("--retries=1", "--only-binary", ENGINE, *(line for line in lines if line.startswith(ENGINE))):
            (ENVIRONMENT / "engine").write_bytes(wanted)
        else:
            print("The embedded engine could not be installed. The labs still work on recordings.", flush=True)


def create_environment(afresh: bool) -> None:
    if not os.access(ENVIRONMENT if ENVIRONMENT.exists() else ROOT, os.W_OK):
        sys.exit(f"You may not write in {ROOT}. Copy the folder to a place of your own, and run this there.")
    if subprocess.run([sys.executable, "-m", "venv", *["--clear"] * afresh, str(ENVIRONMENT)]).returncode:
        sys.exit("Could not make .venv; the reason is above. On Debian or Ubuntu, install python3-venv first.")


def install_kit(requirements: list) -> None:
    listing = ENVIRONMENT / "requirements-without-engine.txt"
    listing.write_text("\n".join(requirements), encoding="utf-8")
    if not pip_install("-r", str(listing), "-e", "."):
        if BUNDLED_WHEELS.is_dir():
            sys.exit("This bundle lacks a wheel for your system or Python. Online, delete `offline/wheels` and retry.")
        sys.exit("The installation failed; pip's reason is above. Check the connection and run this again.")
    # Python may read this file in the locale's encoding, which garbles a path with accents. A relative one has none.
    for pattern in ("lib/*/site-packages", "Lib/site-packages"):
        for link in ENVIRONMENT.glob(f"{pattern}/*driftlab*.pth"):
            link.write_text(f"{os.path.relpath(ROOT, link.parent)}\n", encoding="ascii")
    if os.name != "nt":  # pip writes Python's path into this script as UTF-8, whatever the locale
        (SCRIPTS / "driftlab").write_bytes(LAUNCHER % (b"-P -X utf8" if UNSPELLABLE else b"-P"))
    run_module("compileall", "-q", "harness")  # pip does this for every package but one installed in place
    overrides = ENVIRONMENT / "share" / "jupyter" / "lab" / "settings" / "overrides.json"
    overrides.parent.mkdir(parents=True, exist_ok=True)
    overrides.write_bytes(LAB_SETTINGS)


def test() -> int:
    failed = []
    for check in CHECKS:
        print(f"\n== {' '.join(check)}", flush=True)
        if run_module(*check):
            failed.append(" ".join(check))
    print(f"\nFailed: {'; '.join(failed)}" if failed else "\nAll checks passed.")
    return 1 if failed else 0


def open_labs() -> int:
    print("\nOpening JupyterLab. Press Ctrl-C here to stop it.", flush=True)
    # Rooted at the kit, so that the labs' links to docs/ and solutions/ open.
    return run_module("jupyterlab", str(ROOT / "labs" / "00_set_up.ipynb"), "--ServerApp.root_dir=.", *LAB_OPTIONS)


def start() -> int:
    if code := run_module("harness.onboarding.welcome"):
        return code
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        return open_labs()
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print(f"\nOpen the first lab with:\n  {quote([Path(sys.executable).name, sys.argv[0], 'lab'])}")
    return 0


def main(arguments: list) -> int:
    action = {(): start, ("lab",): open_labs, ("test",): test}.get(tuple(arguments))
    if not action and arguments[0] != "bundle":
        print(__doc__)
        return 0 if arguments[0] in ("-h", "--help") else 2
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("driftlab needs Python 3.11 or newer. Get it from python.org, then run this again.")
    set_up()
    return action() if action else run_module("tools.bundle", *arguments[1:], folder=Path.cwd())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
