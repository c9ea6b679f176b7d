"""Find, download and convert the weights of embedded models."""

import glob
import os
import sys
from pathlib import Path

from filelock import FileLock

from harness.errors import InputError, unknown
from harness.hashing import digest, file_sha256
from harness.models.secrets import safe_error
from harness.paths import cache, replacing, resource

# size -> repository, revision, size of the download
BUILT_IN = {
    "135m": ("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac", "270 MB"),
    "360m": ("HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951", "730 MB"),
    "1.7b": ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674", "3.4 GB"),
}


def converted_path(size: str) -> Path:
    """Where a built-in model is or will be: in the offline bundle that this kit came in, or else in the cache."""
    repository, revision, _ = BUILT_IN[size]
    name = f"{repository.partition('/')[2]}-{revision[:8]}-Q8_0.gguf"
    return bundled if (bundled := resource("offline", "models", name)).exists() else cache("models") / name


def fetch(which: str) -> tuple[Path, dict[str, str]]:
    """The GGUF file for what follows `local:`, and what identifies it."""
    if which.lower() in BUILT_IN:
        repository, revision, _ = BUILT_IN[which.lower()]
        path, identity = _convert_once(which.lower()), {"name": repository, "revision": revision}
    elif not which.lower().endswith(".gguf"):
        raise InputError(f"{unknown('local model', which, BUILT_IN)} Or name a .gguf file.")
    elif (path := Path(which).expanduser()).is_file():
        identity = {"name": path.name}
    elif which.count("/") >= 2 and which[0].isalnum() and ":" not in which:
        owner, name, file = which.split("/", 2)
        path, identity = _download(f"{owner}/{name}", file), {"name": which}
    else:
        raise InputError(f"There is no model file {which}.")
    return path, identity | {"weights_sha256": _sha256(path)}


def _convert_once(size: str) -> Path:
    if (target := converted_path(size)).exists():
        return target
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():  # or another process has just made it
            from harness.models.convert import SOURCE_FILES, convert

            repository, revision, download_size = BUILT_IN[size]
            print(f"Fetching {repository} ({download_size}) and converting it. This happens once.", file=sys.stderr)
            files = [_download(repository, file, revision) for file in SOURCE_FILES]
            for left_by_a_kill in target.parent.glob(f".{glob.escape(target.name)}.*.partial"):
                left_by_a_kill.unlink()
            with replacing(target) as scratch:
                convert(files[0].parent, scratch, repository.partition("/")[2])
    return target


def _download(repository: str, file: str, revision: str | None = None) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repository, file, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repository, file, revision=revision))
    except Exception as error:  # the hub raises its transport's errors as well as its own
        cause = safe_error(str(error)).partition("\n")[0]
        raise InputError(f"Could not download {file} of {repository} from Hugging Face: {cause}") from None


def _sha256(path: Path) -> str:
    """The file's hash, remembered until the file changes, since gigabytes take seconds to read."""
    stat = path.stat()
    note = cache("hashes") / digest([path.resolve().as_uri(), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns])
    if not note.exists():
        with replacing(note) as scratch:
            scratch.write_text(file_sha256(path), encoding="ascii")
    return note.read_text(encoding="ascii")
