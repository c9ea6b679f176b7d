"""Prepare a folder from which `python start.py` installs and runs with no network."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import nbformat
from packaging.requirements import Requirement

from harness.errors import InputError
from harness.models.weights import BUILT_IN, fetch
from harness.paths import notebooks
from tools.labs import ROOT, lab_of

PYTHONS = ("3.11", "3.12", "3.13")
# system -> (sys_platform, platform_system, os_name, platform_machine), and the wheel tags that it takes
SYSTEMS = {
    "windows": (("win32", "Windows", "nt", "AMD64"), ["win_amd64"]),
    "macos": (("darwin", "Darwin", "posix", "arm64"), ["macosx_13_0_arm64"]),
    "linux": (
        ("linux", "Linux", "posix", "x86_64"),
        [*(f"manylinux_2_{glibc}_x86_64" for glibc in range(35, 16, -1)), "manylinux2014_x86_64"],
    ),
}
_MARKERS = ("sys_platform", "platform_system", "os_name", "platform_machine")
# Pure Python, but published without a wheel.
_BUILT_HERE = {"rouge-score"}
# Named one by one, so that the instructor's traces, keys and answers stay behind.
_FILES = ("README.md", "LICENSE", "start.py", "pyproject.toml", "requirements.txt")
_FOLDERS = ("harness", "prompts", "data", "docs", "tools", "tests", "benchmarks", ".github", ".devcontainer")


def needed_on(system: str, python: str) -> list[Requirement]:
    """pip would evaluate each requirement's marker for this computer, whatever --platform says."""
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pinned = [Requirement(line) for line in lines if line and not line.startswith("#")]
    environment = dict(zip(_MARKERS, SYSTEMS[system][0], strict=True)) | {"python_full_version": python}
    return [one for one in pinned if not one.marker or one.marker.evaluate(environment)]


def gather_wheels(folder: Path, systems: Sequence[str], pythons: Sequence[str]) -> None:
    built: set[str] = set()
    for system, python in product(systems, pythons):
        print(f"Wheels for {system}, Python {python}", flush=True)
        fetched: set[str] = set()
        for version in (f"{python}.99", f"{python}.0"):  # a few pins depend on Python's patch release
            target = [f"--python-version={version}", *(f"--platform={tag}" for tag in SYSTEMS[system][1])]
            pins = {f"{one.name}{one.specifier}" for one in needed_on(system, version)}
            built |= {pin for pin in pins if pin.partition("==")[0] in _BUILT_HERE}
            if missing := sorted(pins - built - fetched):
                _pip("download", "--only-binary=:all:", *target, "--dest", str(folder), *missing)
            fetched |= pins
    _pip("wheel", "--wheel-dir", str(folder), *built)


def _pip(command: str, *arguments: str) -> None:
    quiet = ("--quiet", "--disable-pip-version-check", "--no-deps")
    if subprocess.run([sys.executable, "-m", "pip", command, *quiet, *arguments]).returncode:
        raise InputError("The wheels could not be gathered; pip's reason is above.")


def copy_kit(folder: Path) -> None:
    for name in _FILES:
        shutil.copy(ROOT / name, folder)
    for name in _FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for name in ("solutions", "labs"):
        (folder / name).mkdir()
    for solution in notebooks("solutions"):
        shutil.copy(solution, folder / "solutions")
        nbformat.write(lab_of(nbformat.read(solution, 4)), folder / "labs" / solution.name)


def bundle(folder: Path, models: Sequence[str], systems: Sequence[str], pythons: Sequence[str]) -> None:
    """The folder appears only once it is whole."""
    if folder.exists():
        raise InputError(f"{folder} exists. Name a new folder.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".driftlab-") as scratch:
        kit = Path(scratch, "kit")
        (kit / "offline" / "models").mkdir(parents=True)
        copy_kit(kit)
        gather_wheels(kit / "offline" / "wheels", systems, pythons)
        for which in models:
            shutil.copy(fetch(which)[0], kit / "offline" / "models")
        kit.rename(folder)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python start.py bundle", description=__doc__)
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--models", nargs="+", type=str.lower, choices=BUILT_IN, default=["135m"], help="default 135m")
    parser.add_argument("--systems", nargs="+", type=str.lower, choices=SYSTEMS, default=SYSTEMS, help="default all")
    parser.add_argument("--pythons", nargs="+", choices=PYTHONS, default=PYTHONS, help="default all")
    args = parser.parse_args()
    try:
        bundle(**vars(args))
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    size = sum(path.stat().st_size for path in args.folder.rglob("*") if path.is_file())
    print(f"{args.folder} is ready ({size / 1e9:.1f} GB). Each learner copies it, and runs: python start.py")
    return 0


if __name__ == "__main__":
    sys.exit(main())
