"""Find, download and convert the weights of embedded models."""

import glob
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from harness.errors import InputError, unknown
from harness.hashing import digest, file_sha256
from harness.paths import cache, replacing, resource
from harness.text.keys import safe_error


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    download_size: str
    shards: tuple[str, ...] = ("model.safetensors",)
    quantisation: str = "Q8_0"

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]


BUILT_IN = {
    "135m": Checkpoint("HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac", "270 MB"),
    "360m": Checkpoint("HuggingFaceTB/SmolLM2-360M-Instruct", "a10cc1512eabd3dde888204e902eca88bddb4951", "730 MB"),
    "1.7b": Checkpoint("HuggingFaceTB/SmolLM2-1.7B-Instruct", "31b70e2e869a7173562077fd711b654946d38674", "3.4 GB"),
    "granite": Checkpoint(
        "ibm-granite/granite-3.3-2b-instruct",
        "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
        "5.1 GB",
        shards=("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
        quantisation="Q4_0",
    ),
}


def converted_path(which: str) -> Path:
    """Where a built-in model is or will be: in the offline bundle that this kit came in, or else in the cache."""
    checkpoint = BUILT_IN[which]
    name = f"{checkpoint.name}-{checkpoint.revision[:8]}-{checkpoint.quantisation}.gguf"
    bundled = resource("offline", "models", name)
    return bundled if bundled.exists() else cache("models") / name


def fetch(which: str) -> tuple[Path, dict[str, str]]:
    """The GGUF file for what follows `local:`, and what identifies it."""
    if which.lower() in BUILT_IN:
        checkpoint = BUILT_IN[which.lower()]
        path, identity = _convert_once(which.lower()), {"name": checkpoint.repository, "revision": checkpoint.revision}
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


def _convert_once(which: str) -> Path:
    target = converted_path(which)
    if target.exists():
        return target
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():  # or another process has just made it
            _download_and_convert(BUILT_IN[which], target)
    return target


def _download_and_convert(checkpoint: Checkpoint, target: Path) -> None:
    from harness.models.convert import SETTINGS_FILES, convert

    repository, revision = checkpoint.repository, checkpoint.revision
    print(f"Fetching {repository} ({checkpoint.download_size}). This happens once.", file=sys.stderr)
    settings = [_download(repository, file, revision) for file in SETTINGS_FILES]
    shards = [_download(repository, file, revision) for file in checkpoint.shards]
    for left_by_a_kill in target.parent.glob(f".{glob.escape(target.name)}.*.partial"):
        left_by_a_kill.unlink()
    print(f"Converting it to {target}.", file=sys.stderr)
    with replacing(target) as scratch:
        convert(settings[0].parent, shards, scratch, checkpoint.name, checkpoint.quantisation)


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
