"""Ed25519 keys, and JSON files signed with them. A public key is passed around in hex, as a file states it."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from filelock import FileLock

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check
from harness.core.evidence import SIGNED, save_document
from harness.errors import InputError, at, refuse_newer
from harness.paths import Source, home, replacing
from harness.tables.files import read_bytes, read_text
from harness.text.strict_json import without_repeats

FORMATS = {"baseline": 2, "pack": 2, "approval": 1}
Content = dict[str, Any]
_PEM = serialization.Encoding.PEM


def key_path(key: Source | None = None) -> Path:
    return Path(key).expanduser() if key else home() / "signing.key"


def public_key_path(key: Source | None = None) -> Path:
    return key_path(key).with_name(key_path(key).name.removesuffix(".key") + ".pub")


def private_key(key: Source | None = None) -> Ed25519PrivateKey:
    """Made on first use, with its public half beside it."""
    path = key_path(key)
    if not path.exists():
        _make_key(path)
    if os.name == "posix" and path.is_file() and path.stat().st_mode & 0o077:
        raise InputError(f'Others can read the signing key. Run: chmod 600 "{path}"')
    loaded = _load_key(path, "private", lambda pem: serialization.load_pem_private_key(pem, None), Ed25519PrivateKey)
    if not public_key_path(key).exists():
        with replacing(public_key_path(key)) as scratch:
            scratch.write_bytes(loaded.public_key().public_bytes(_PEM, serialization.PublicFormat.SubjectPublicKeyInfo))
    return loaded


def _make_key(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(f".{path.name}.lock")):
        if path.exists():
            return
        if public_key_path(path).exists():
            raise InputError(f"{path} is missing. Restore it, or remove {public_key_path(path)} to start a new pair.")
        pem = Ed25519PrivateKey.generate().private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        with replacing(path) as scratch:
            scratch.touch(0o600, exist_ok=False)
            scratch.write_bytes(pem)


def public_half(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def trusted_key(public_key: Source | None) -> str | None:
    """The key that a reviewer supplies, else the user's own if there is one. Never the one inside a file."""
    if not public_key and not public_key_path().exists():
        return None
    if re.fullmatch("[0-9a-f]{64}", str(public_key)):  # as a report's command gives it
        return str(public_key)
    path = Path(public_key).expanduser() if public_key else public_key_path()
    return _load_key(path, "public", serialization.load_pem_public_key, Ed25519PublicKey).public_bytes_raw().hex()


class Keys(NamedTuple):
    """The key that signs the next pack, and the public keys whose packs belong to the same history."""

    private: Ed25519PrivateKey
    trusted: set[str | None]

    @classmethod
    def of(cls, key: Source | None, public_key: Source | None) -> "Keys":
        private = private_key(key)
        if public_half(private) != trusted_key(public_key_path(key)):
            raise InputError(f"{public_key_path(key)} does not belong to the signing key. Remove it to renew it.")
        return cls(private, {public_half(private), trusted_key(public_key or public_key_path(key))})


def _load_key(path: Path, half: str, parse: Any, wanted: type) -> Any:
    pem = read_text(path).encode()
    try:
        key = parse(pem)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, wanted):
        example = key_path().name if half == "private" else public_key_path().name
        raise InputError(f"{path} is not an Ed25519 {half} key in PEM form, as {example} is.")
    return key


def _body(content: Content) -> bytes:
    unsigned = {name: value for name, value in content.items() if name != "signature"}
    return json.dumps(unsigned, sort_keys=True, separators=(",", ":")).encode()


def _signature(body: bytes, public_key: str, value: bytes) -> dict[str, str]:
    identifier = hashlib.sha256(body).hexdigest()
    return {"algorithm": "ed25519", "id": identifier, "public_key": public_key, "value": value.hex()}


def sign(content: Content, key: Ed25519PrivateKey) -> Content:
    """The signature covers everything else, whatever the file's layout. Its `id` names the file in later packs."""
    body = _body(content)
    return content | {"signature": _signature(body, public_half(key), key.sign(body))}


def signer(content: Content) -> str | None:
    """The key that signed exactly this content, which says nothing of whether to trust it."""
    try:
        key, value = (bytes.fromhex(content["signature"][part]) for part in ("public_key", "value"))
        body = _body(content)
        Ed25519PublicKey.from_public_bytes(key).verify(value, body)
    except (InvalidSignature, KeyError, TypeError, ValueError):
        return None
    return key.hex() if content["signature"] == _signature(body, key.hex(), value) else None


def check_signature(content: Content, trusted: str | None) -> Check:
    if not (key := signer(content)):
        return Check("signature", FAILED, "The signature does not fit: the file was edited after it was signed.")
    evidence = (f"signed by {key[:16]}",)
    if trusted is None:
        return Check("signature", NOT_ASSESSED, "There is no key to trust. Name one with --public-key.", evidence)
    if key != trusted:
        reason = "Signed by another key than the trusted one. If you trust that signer, name theirs with --public-key."
        return Check("signature", FAILED, reason, (*evidence, f"trusted {trusted[:16]}"))
    return Check("signature", PASSED, "Signed by the trusted key, and not edited since.", evidence)


def write(path: Path, content: Content) -> None:
    """Save it as it is, signed or not, in place of what was there."""
    save_document(path, content, overwrite=True)


def read(path: Path) -> Content:
    """A key that is given twice is refused, since a person could read the one that was not signed."""
    try:
        with at(path.name):
            content = json.loads(read_bytes(path), object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        content = None
    if not isinstance(content, dict) or content.get("kind") not in SIGNED:
        raise InputError(f"{path.name} is not a baseline or an evidence pack, or it is damaged.")
    refuse_newer(content.get("format"), FORMATS[content["kind"]], path.name)
    return content
