"""`baseline` and `check`."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, overload

from harness.checks import Result
from harness.core.model import ModelChoice
from harness.core.trace import Trace
from harness.errors import InputError, RunStopped, unknown
from harness.models.providers import PROVIDERS
from harness.options import MODEL_OPTIONS, PLACE_OPTIONS
from harness.packs import signing
from harness.packs.calls import Call, Rounds, Turn, ask, is_lost
from harness.packs.documents import Baseline, Pack
from harness.packs.history import History
from harness.packs.lanes import judge
from harness.packs.near_ties import near_ties, screening_turns
from harness.packs.signing import Content, File
from harness.packs.suite import Suite, SuiteChoice, load_suite
from harness.packs.verification import load


@overload
def baseline(*args: Any, dry_run: Literal[True], **options: Any) -> Suite: ...
@overload
def baseline(*args: Any, **options: Any) -> Baseline: ...
def baseline(  # type: ignore[misc]
    suite: SuiteChoice = "lender",
    model: ModelChoice | None = None,
    *,
    cases: Any = None,
    sample: int | None = None,
    balanced: bool = False,
    skip: Sequence[str] = (),
    dry_run: bool = False,
    output: File = "baseline.json",
    key: File | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> Baseline | Suite:
    """Ask a suite or a task several times, to learn the system's answers and its noise, and sign the result.

    `cases`, `sample`, `balanced` and `skip` are those of `load_suite`; `dry_run` only counts the calls.
    `options` are those of `run` that say how to reach the model. Raises RunStopped if calls are lost.
    """
    chosen = load_suite(suite, cases, sample, balanced, skip)
    if dry_run:
        return chosen
    path = _new_file(output, overwrite)
    system = _checked(options) | {"model": model or os.environ.get("DRIFTLAB_MODEL") or "local"}
    private, policy = signing.private_key(key), chosen.policy
    unfinished = _unfinished(path, resume, overwrite)
    reach = system | {"progress": progress}
    try:
        screening = _ask_all(screening_turns(chosen.candidates), 0, unfinished / "screening.jsonl", reach)
        items = chosen.items + near_ties(chosen.candidates, screening, policy.near_ties)
        turn = Rounds((), policy.draws).turn
        turns = [turn(item, number) for number in range(1, policy.rounds + 1) for item in items]
        calls = _ask_all(turns, 1, unfinished / "rounds.jsonl", reach)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("To finish the baseline, run it again with --resume.") from None
    _check_answered(calls, unfinished)
    head = _head("baseline", system) | {"suite": chosen.name, "policy": vars(policy)}
    body = {"items": [item.to_dict() for item in items], "calls": calls, "screening": screening}
    draft = Baseline(path, head | body, Result(()))
    content = signing.sign(head | draft.limits() | body, private)
    signing.write(path, content)
    shutil.rmtree(unfinished)
    return replace(draft, content=content, checked=Result((signing.check_signature(content, private.public_key()),)))


def check(
    baseline: File,
    model: ModelChoice | None = None,
    *,
    output: File | None = None,
    key: File | None = None,
    public_key: File | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> Pack:
    """Ask the baseline's suite again, compare lane by lane, and sign the pack.

    The model and how to reach it are the baseline's, unless given. The pack follows the last one in its folder.
    """
    before = trusted_baseline(baseline, key, public_key)
    system = _system(before.content["system"], model, _checked(options))
    if output and Path(output).resolve() == before.path.resolve():
        raise InputError(f"{output} is the baseline. Choose another --output.")
    path = _new_file(output, overwrite) if output else None
    private = signing.private_key(key)
    history = History.of((path or before.path).parent, before.id, private.public_key())
    path = path or history.next_path()
    last = next((entry for entry in reversed(history.entries) if entry.path != path), None)
    # New seeds, so that no cache can answer, and no unlucky draw comes up in every pack.
    seed = secrets.randbits(31) if seed is None else seed
    calls = _ask_until_settled(before, seed + 2, system | {"progress": progress})
    draft = Pack(path, {"calls": calls}, Result(()), before)
    predecessor, number = (last.id, last.number + 1) if last else (before.id, 1)
    # `History` looks for these at the top of the file.
    links: Content = {"kind": "pack", "baseline_id": before.id, "predecessor": predecessor, "number": number}
    content = links | draft.claims() | _head("pack", system) | draft.explanation()
    signing.write(path, signing.sign(content | {"calls": calls, "baseline": before.content}, private))
    pack = load(path, signing.public_key_path(key))
    if not isinstance(pack, Pack):
        raise InputError(f"{signing.public_key_path(key)} does not belong to the signing key. Remove it to renew it.")
    return pack


def trusted_baseline(path: File, key: File | None, public_key: File | None) -> Baseline:
    if key and not public_key:
        public_key = signing.public_key_path(key)
    if signing.key_path(key).exists():
        signing.private_key(key)  # writes the public half, where only the private one was copied
    document = load(path, public_key)
    if document.content["kind"] != "baseline":
        raise InputError(f"{document.path.name} is a pack. Name its baseline, or re-check it with driftlab verify.")
    if not isinstance(document, Baseline):
        raise InputError(f"{document.path.name} cannot serve as a baseline. {document.verification.checks[-1].reason}")
    return document


def _ask_until_settled(before: Baseline, seed: int, reach: Mapping[str, Any]) -> list[Call]:
    calls: list[Call] = []
    with tempfile.TemporaryDirectory(prefix="driftlab-") as scratch:
        while pending := judge(before.noise, calls).pending:
            alone = [turn for turn in pending if turn.alone]
            options = {**reach, "concurrency": 1} if alone else reach
            made = ask(alone or pending, seed, Path(scratch, f"{len(calls)}.jsonl"), options)
            calls += made
            if len(made) < sum(turn.draws for turn in alone or pending):
                break
    return calls


def _ask_all(turns: Sequence[Turn], seed: int, trace: Path, reach: Mapping[str, Any]) -> list[Call]:
    """Lost calls get one more try, unless every call was lost."""
    calls, wanted = ask(turns, seed, trace, reach) if turns else [], sum(turn.draws for turn in turns)
    if 0 < sum(map(is_lost, calls)) < len(calls) == wanted:
        calls = ask(turns, seed, trace, reach)
    if (lost := [call for call in calls if is_lost(call)]) or len(calls) < wanted:
        cause = "{case_id}: {status}. {error}".format(**lost[-1]) if lost else "The calls could not be saved."
        raise RunStopped(f"Calls were lost, so nothing was signed. {cause} To carry on, add --resume.", trace)
    return calls


def _check_answered(calls: list[Call], unfinished: Path) -> None:
    """Silence that later stayed silent would pass for no change."""
    last = {call["case_id"].partition("/")[0]: call for call in calls}
    answered = {call["case_id"].partition("/")[0] for call in calls if call["status"] == "ok"}
    for section, call in last.items():
        if section not in answered:
            shutil.rmtree(unfinished)  # resuming cannot mend this
            raise RunStopped(f"No prompt in {section} was answered, so nothing was signed. {call['error']}", unfinished)


def _unfinished(path: Path, resume: bool, overwrite: bool) -> Path:
    """The folder that holds a baseline's calls until it is signed."""
    folder = path.with_name(f"{path.name}.unfinished")
    if not resume:
        if not overwrite and any(Trace(file).summary["answers"] for file in folder.glob("*.jsonl")):
            raise InputError(f"{path} was begun earlier. Finish it with --resume, or start again with --overwrite.")
        shutil.rmtree(folder, ignore_errors=True)
    return folder


def _new_file(output: File, overwrite: bool) -> Path:
    path = Path(output).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'evidence.json'}.")
    if path.suffix != ".json":
        raise InputError("Signed evidence is JSON, so end its name in .json. driftlab report makes a page or a PDF.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Replace it with --overwrite, or choose a new --output.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in options:
        if name not in MODEL_OPTIONS:
            raise unknown("option", name, MODEL_OPTIONS)
    return {name: value for name, value in options.items() if value is not None}


def _system(stored: Mapping[str, Any], model: ModelChoice | None, options: dict[str, Any]) -> dict[str, Any]:
    """The baseline's way of reaching its model, under what is given now. A key never follows to a new place."""
    if not (model := model or stored["model"]):
        raise InputError("The baseline was made with a Python function. Pass it again, as `model`.")
    if _kind(model) != _kind(stored["model"]) or options.get("base_url") not in (None, stored.get("base_url")):
        stored = {name: value for name, value in stored.items() if name not in PLACE_OPTIONS}
    return {**stored, **options, "model": model}


def _kind(model: object) -> str | None:
    if not isinstance(model, str):
        return None
    prefix = model.strip().partition(":")[0].lower()
    return prefix if prefix in ("local", "recorded", *PROVIDERS) else "a server's model"


def _head(kind: str, system: Mapping[str, Any]) -> Content:
    return {
        "kind": kind,
        "format": signing.FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "driftlab": version("driftlab"),
        "system": {**system, "model": system["model"] if isinstance(system["model"], str) else None},
    }
