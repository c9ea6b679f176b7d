"""Load a baseline or a pack: check its signature, and recompute its verdicts from its calls."""

from dataclasses import replace
from pathlib import Path

from harness.checks import FAILED, PASSED, WARNING, Check, Result
from harness.packs import signing
from harness.packs.documents import Baseline, Document, Pack
from harness.packs.signing import Content, File


def load(path: File, public_key: File | None = None) -> Document:
    """A Baseline or a Pack if the file verifies against the trusted key. If not, a Document that says why."""
    path = Path(path).expanduser()
    content, trusted = signing.read(path), signing.trusted_key(public_key)
    signature = signing.check_signature(content, trusted)
    if not signature.passed:
        return Document(path, content, Result((signature,)))
    try:
        document = _recomputed(path, content, signature)
        document.blocks()
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        damage = Check("contents", FAILED, f"It is signed, but is not a whole {content['kind']}: {error!r:.200}")
        return Document(path, content, Result((signature, damage)))
    return document if document.verification.passed else Document(path, content, document.verification)


def verify_pack(path: File, public_key: File | None = None) -> Result:
    """Check a baseline's or a pack's signature, and recompute every verdict from its calls. Works offline.

    It passes when the file is genuine, whether its verdict is PASS or ALERT.
    """
    return load(path, public_key).verification


def _recomputed(path: Path, content: Content, signature: Check) -> Document:
    if content["kind"] == "baseline":
        return Baseline(path, content, Result((signature,)))
    baseline = Baseline(path, content["baseline"], Result(()))
    pack = Pack(path, content, Result(()), baseline)
    return replace(pack, checked=Result((signature, _check_baseline(pack), _check_claims(pack))))


def _check_baseline(pack: Pack) -> Check:
    if not (key := signing.signer(pack.baseline.content)) or pack.baseline.id != pack.content["baseline_id"]:
        return Check("its baseline", FAILED, "The baseline inside the pack was edited, or is not the one it names.")
    if key.public_bytes_raw().hex() != pack.content["signature"]["public_key"]:
        reason = "The baseline is whole, but has another signer. Verify its own file too, and compare the ids."
        return Check("its baseline", WARNING, reason, (f"id {pack.baseline.id[:16]}",))
    return Check("its baseline", PASSED, "The baseline inside the pack is whole, and has the same signer.")


def _check_claims(pack: Pack) -> Check:
    wrong = [
        f"{name}: stated {pack.content.get(name)}, recomputed {value}"
        for name, value in pack.claims().items()
        if pack.content.get(name) != value
    ]
    if wrong:
        reason = f"The calls do not give the stated verdicts. The pack was made by driftlab {pack.content['driftlab']}."
        return Check("verdicts", FAILED, reason, tuple(wrong))
    return Check("verdicts", PASSED, f"Recomputed from {len(pack.calls)} calls: {pack.verdict}, as stated.")
