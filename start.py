"""Set up driftlab in .venv, using the standard library only.

python start.py              measure drift on a real model, then open the first lab
python start.py lab          open the labs, without measuring first
python start.py test         add the test tools, then run the linters, the tests and the notebooks
python start.py bundle DIR   prepare a copy of the kit that installs with no network
"""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
BUNDLED_WHEELS = ROOT / "offline" / "wheels"
# If the locale cannot spell this folder's name, venv, pip and compiled modules all fail outside Python's UTF-8 mode.
UNSPELLABLE = any("\udc80" <= letter <= "\udcff" for letter in str(ROOT))
ENGINE = "xllamacpp"
NEWEST_WITH_WHEELS = (3, 14)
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


def launch(*arguments: str, folder: Path = ROOT) -> subprocess.Popen:
    """Start `python -m ...` as if the environment were activated."""
    path = f"{SCRIPTS}{os.pathsep}{os.environ.get('PATH', '')}"
    return subprocess.Popen([str(PYTHON), "-m", *arguments], cwd=folder, env={**os.environ, "PATH": path})


def wait_for(*processes: subprocess.Popen) -> None:
    interrupted = False
    for process in processes:
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:  # the child got it too, and may have calls to save or a question to ask
                interrupted = True
    if interrupted:
        sys.exit(130)


def run_module(*arguments: str, folder: Path = ROOT) -> int:
    process = launch(*arguments, folder=folder)
    wait_for(process)
    return process.returncode


def name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")


def pinned() -> list:
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("#")]


def pins(stage: str) -> list:
    """The lines of requirements.txt that a stage asks for. pip adds what these need, at that file's versions."""
    import tomllib  # here, so that a Python without it is told what it needs

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    extras = settings["project"]["optional-dependencies"]
    asked = {
        "engine": [ENGINE],
        "first": settings["dependency-groups"]["first"] + extras["local"],
        "labs": settings["project"]["dependencies"] + extras["local"] + extras["labs"],
        "test": pinned(),
    }
    names = set(map(name_of, asked[stage]))
    if stage != "engine":  # it goes in alone, so that a computer it has no wheel for still gets the rest
        names.discard(ENGINE)
    return [line for line in pinned() if name_of(line) in names]


def launch_pip(stage: str, *more: str) -> subprocess.Popen:
    asked = pins(stage)
    # Were these constraints as well, pip would call a failed download a conflict of versions.
    others = [line for line in pinned() if line not in asked]
    listing, constraints = ENVIRONMENT / f"{stage}.txt", ENVIRONMENT / f"{stage}-constraints.txt"
    listing.write_text("\n".join(asked), encoding="utf-8")
    constraints.write_text("\n".join(others), encoding="utf-8")
    options = ["--quiet", "--disable-pip-version-check", "--no-compile", "--constraint", str(constraints)]
    if stage != "test":  # a learner is never asked for a compiler
        options.append("--only-binary=:all:")
    if BUNDLED_WHEELS.is_dir():
        options += ["--no-index", "--find-links", "offline/wheels"]
    return launch("pip", "install", *options, "-r", str(listing), *more)


def fingerprint() -> bytes:
    return hashlib.sha256((ROOT / "requirements.txt").read_bytes() + (ROOT / "pyproject.toml").read_bytes()).digest()


def noted(name: str) -> bytes:
    note = ENVIRONMENT / name
    return note.read_bytes() if note.exists() else b""


def is_installed(stage: str) -> bool:
    return noted(stage) == fingerprint()


def note_installed(stage: str) -> None:
    (ENVIRONMENT / stage).write_bytes(fingerprint())


def site_packages() -> list:
    return [*ENVIRONMENT.glob("lib/*/site-packages"), *ENVIRONMENT.glob("Lib/site-packages")]


def prepare_environment() -> None:
    if UNSPELLABLE:
        os.environ["PYTHONUTF8"] = "1"
    # pip writes INSTALLER after a package's files. One without it was cut off, yet pip would take it for installed.
    for folder in site_packages():
        for package in folder.glob("*.dist-info"):
            if not (package / "INSTALLER").exists():
                shutil.rmtree(package)
    place = os.fsencode(ROOT)
    if PYTHON.exists() and noted("place") == place:
        return
    if not os.access(ENVIRONMENT if ENVIRONMENT.exists() else ROOT, os.W_OK):
        sys.exit(f"You may not write in {ROOT}. Copy the folder to a place of your own, and run this there.")
    # An environment that was copied from another folder or computer, or has lost its Python, cannot be mended.
    afresh = ["--clear"] if noted("place") else []
    if subprocess.run([sys.executable, "-m", "venv", *afresh, str(ENVIRONMENT)]).returncode:
        sys.exit("Could not make .venv; the reason is above. On Debian or Ubuntu, install python3-venv first.")
    (ENVIRONMENT / "place").write_bytes(place)


def install_first() -> None:
    """The engine, and what else the first measurement needs, side by side."""
    installs = {}
    if not is_installed("first"):
        print("Installing what the first measurement needs into .venv. This happens once.", flush=True)
        installs["first"] = launch_pip("first")
    if not is_installed("engine"):
        installs["engine"] = launch_pip("engine", "--no-deps", "--retries=1")
    wait_for(*installs.values())
    for stage, pip in installs.items():
        if not pip.returncode:
            note_installed(stage)
    if not is_installed("first"):
        sys.exit(why_not_installed())
    if not is_installed("engine"):
        cause = (
            "has no build for Windows on Arm" if sysconfig.get_platform() == "win-arm64" else "could not be installed"
        )
        print(f"The embedded engine {cause}. The labs still work on recordings.", flush=True)


def install_rest(stage: str) -> None:
    """All that the "labs" need, or all that a "test" does."""
    if is_installed(stage):
        return
    what = "JupyterLab and what the labs need" if stage == "labs" else "the labs' packages and the test tools"
    print(f"\nInstalling {what}. This happens once, and takes a minute or two.", flush=True)
    pip = launch_pip(stage, "-e", ".")
    wait_for(pip)
    if pip.returncode:
        sys.exit(why_not_installed(stage))
    for folder in site_packages():
        # Python may read this file in the locale's encoding, which garbles accents. A relative path has none.
        for link in folder.glob("*driftlab*.pth"):
            link.write_text(f"{os.path.relpath(ROOT, folder)}\n", encoding="ascii")
    if sys.dont_write_bytecode:  # otherwise each module is compiled once, when it is first used
        run_module("compileall", "-qq", "-j0", "harness", *map(str, site_packages()))
    if os.name != "nt":  # pip writes Python's path into this script as UTF-8, whatever the locale
        (SCRIPTS / "driftlab").write_bytes(LAUNCHER % (b"-P -X utf8" if UNSPELLABLE else b"-P"))
    overrides = ENVIRONMENT / "share" / "jupyter" / "lab" / "settings" / "overrides.json"
    overrides.parent.mkdir(parents=True, exist_ok=True)
    overrides.write_bytes(LAB_SETTINGS)
    for done in {"labs", stage}:
        note_installed(done)


def why_not_installed(stage: str = "labs") -> str:
    system, python = sysconfig.get_platform(), sys.version_info[:2]
    macos = platform.mac_ver()[0]
    if python > NEWEST_WITH_WHEELS:
        cause = "Some packages have no wheel for this Python. Use Python 3.11 to 3.13."
    elif sys.maxsize < 2**32:
        cause = "Some packages have no wheel for a 32-bit Python. Use a 64-bit one."
    elif system == "win-arm64" and python == (3, 11):
        cause = "PyYAML has no wheel for Python 3.11 on Windows on Arm. Use Python 3.12 or 3.13."
    elif system == "win-arm64" and stage == "test":
        cause = "The tests need pyarrow, which has no wheel for Windows on Arm. The labs do not need it."
    elif macos and int(macos.partition(".")[0]) < 13:
        cause = "Some packages have no wheel for macOS before 13."
    elif BUNDLED_WHEELS.is_dir():
        cause = "This bundle lacks a wheel for your system or Python. Online, delete `offline/wheels` and retry."
    else:
        cause = (
            "If pip could not connect, check the connection and pip's index, proxy and certificate, then run this "
            "again. If it found no match or a conflict, your index lacks that version, or your system has no wheel "
            "of it: see docs/getting-started.md."
        )
    return f"The installation failed; pip's reason is above. {cause}"


def set_up(stage: str = "labs") -> None:
    prepare_environment()
    install_first()
    install_rest(stage)


def test() -> int:
    set_up("test")
    failed = []
    for check in CHECKS:
        print(f"\n== {' '.join(check)}", flush=True)
        if run_module(*check):
            failed.append(" ".join(check))
    print(f"\nFailed: {'; '.join(failed)}" if failed else "\nAll checks passed.")
    return 1 if failed else 0


def lab() -> int:
    set_up()
    return open_labs()


def open_labs() -> int:
    print("\nOpening JupyterLab. Press Ctrl-C here to stop it.", flush=True)
    # Rooted at the kit, so that the labs' links to docs/ and solutions/ open.
    return run_module("jupyterlab", str(ROOT / "labs" / "00_set_up.ipynb"), "--ServerApp.root_dir=.", *LAB_OPTIONS)


def start() -> int:
    prepare_environment()
    install_first()
    if code := run_module("harness.onboarding.welcome"):
        return code
    install_rest("labs")
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        return open_labs()
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    print(f"\nOpen the first lab with:\n  {quote([Path(sys.executable).name, sys.argv[0], 'lab'])}")
    return 0


def main(arguments: list) -> int:
    action = {(): start, ("lab",): lab, ("test",): test}.get(tuple(arguments))
    if not action and arguments[0] != "bundle":
        print(__doc__)
        return 0 if arguments[0] in ("-h", "--help") else 2
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("driftlab needs Python 3.11 to 3.13. Get one from python.org, then run this again.")
    if action:
        return action()
    set_up()
    return run_module("tools.bundle", *arguments[1:], folder=Path.cwd())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
