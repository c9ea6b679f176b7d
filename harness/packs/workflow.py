"""`baseline` and `check`."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, overload

import msgspec
import orjson
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from filelock import FileLock

from harness.checks import Result
from harness.core.call import OK
from harness.core.evidence import Source, save_document
from harness.core.judge import Judge, choose_judge
from harness.core.model import ModelChoice
from harness.core.trace import Trace
from harness.display import counted
from harness.errors import InputError, RunStopped, unknown
from harness.hashing import to_json
from harness.models.choose import KINDS
from harness.models.providers import PROVIDERS
from harness.options import MODEL_OPTIONS, PLACE_OPTIONS, SECRET_OPTIONS, check_ranges
from harness.packs import signing
from harness.packs.calls import Asked, Rounds, Turn, ask, mark_copies
from harness.packs.documents import Baseline, Pack, load
from harness.packs.history import History, prefix
from harness.packs.lanes import Earlier, claims, compare
from harness.packs.limits import limits
from harness.packs.near_ties import near_ties, screening_turns
from harness.packs.noise import Noise
from harness.packs.readings import READ, read_again
from harness.packs.signing import Content
from harness.packs.silence import Silence
from harness.packs.suite import Suite, SuiteChoice, load_suite

_RUNS_NO_CODE = ("local", "recorded", *PROVIDERS)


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
    max_tokens: int | None = None,
    dry_run: bool = False,
    output: Source = "baseline.json",
    key: Source | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    judge: ModelChoice | Literal[False] | None = None,
    judge_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Baseline | Suite:
    """Ask a suite or a task several times, to learn the system's answers and its noise, and sign the result.

    `cases`, `sample`, `balanced` and `skip` are those of `load_suite`; `dry_run` only counts the calls.
    `max_tokens` replaces every prompt's cap, in the checks too.
    `judge` reads what the rules cannot. `options` are those of `run` that say how to reach the model.
    Raises RunStopped if calls are lost.
    """
    chosen = load_suite(suite, cases, sample, balanced, skip)
    if max_tokens is not None:
        check_ranges(max_tokens=max_tokens)
        chosen = chosen.with_settings(max_tokens=max_tokens)
    if dry_run:
        return chosen
    path = _new_file(output, overwrite)
    system = _checked(options) | {"model": model or os.environ.get("DRIFTLAB_MODEL") or "local"}
    private, policy = signing.private_key(key), chosen.policy
    reader = choose_judge(judge, judge_options)
    if not reader.name and any("rubric" in item.rules for item in chosen.items):
        raise InputError("A `rubric` is a question for a judge. Name one, such as --judge local:granite.")
    unfinished = _unfinished(path, resume, overwrite)
    reach = system | {"progress": progress}
    try:
        screening = _ask_all(screening_turns(chosen.candidates), 0, unfinished / "screening.jsonl", reach)
        items = chosen.items + near_ties(chosen.candidates, screening, policy.near_ties)
        turn = Rounds((), policy.draws).turn
        turns = [turn(item, number) for number in range(1, policy.rounds + 1) for item in items]
        calls = _ask_all(turns, 1, unfinished / "rounds.jsonl", reach)
        _check_answered(calls, unfinished)
        calls = read_again(calls, items, reader) if reader.name else calls
        noisy = reader.settle(lambda: Noise(items, calls, policy, reader).to_ask_longer())
        turns = [turn(item, number) for number in range(policy.rounds + 1, policy.noisy_rounds + 1) for item in noisy]
        more = _ask_all(turns, 1, unfinished / "more_rounds.jsonl", reach)
    except KeyboardInterrupt:
        raise KeyboardInterrupt("To finish the baseline, run it again with --resume.") from None
    calls += read_again(more, items, reader) if reader.name else more

    def findings() -> Content:
        noise = Noise(items, calls, policy, reader)
        return limits(noise, screening) | {"agreements": noise.agreement.to_list()}

    content = _head("baseline", system) | {"suite": chosen.name, "policy": vars(policy)} | reader.settle(findings)
    content["items"] = [item.to_dict() for item in items]
    content["calls"] = [call.to_dict() for call in calls]
    content["screening"] = [call.to_dict() for call in screening]
    content["judgements"] = msgspec.to_builtins(list(reader.known.values()))
    content = signing.sign(orjson.loads(to_json(content)), private)
    save_document(path, content, overwrite)
    shutil.rmtree(unfinished)
    return Baseline(path, content, Result((signing.check_signature(content, private.public_key()),)))


def check(
    baseline: Source,
    model: ModelChoice | None = None,
    *,
    output: Source | None = None,
    key: Source | None = None,
    public_key: Source | None = None,
    seed: int | None = None,
    accumulate: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    judge: ModelChoice | Literal[False] | None = None,
    judge_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Pack:
    """Ask the baseline's suite again, compare lane by lane, and sign the pack.

    The model and how to reach it are the baseline's, unless given. The pack follows the last one in its folder.
    With `accumulate`, as in `monitor`, the evidence of that folder's latest packs is added to its own.
    `judge` reads what the rules cannot; the baseline's judge is not asked unless it is named again.
    """
    before = trusted_baseline(baseline, key, public_key)
    private, trusted = signing.private_key(key), trusted_keys(key, public_key)
    is_own = before.content["signature"]["public_key"] == private.public_key().public_bytes_raw().hex()
    system = _system(before.content["system"], model, _checked(options), is_own)
    if output and Path(output).resolve() == before.path.resolve():
        raise InputError(f"{output} is the baseline. Choose another --output.")
    path = _new_file(output, overwrite) if output else None
    reader = choose_judge(judge, judge_options, before.judgements)
    reader = reader if reader.name else Judge(before.judgements)
    # New seeds, so that no cache can answer, and no unlucky draw comes up in every pack.
    seed = secrets.randbits(31) if seed is None else seed
    folder = (path or before.path).parent
    earlier = History.of(folder, before.id, trusted).tallies() if accumulate else {}
    body = orjson.loads(to_json(_compared(before, reader, seed + 2, system | {"progress": progress}, earlier)))
    body |= _head("pack", system) | {"baseline": before.content}

    with FileLock(folder / ".chain.lock"):  # the place in the chain is taken only once the calls are in
        history = History.of(folder, before.id, trusted)
        was_taken = path is not None and path.exists() and not overwrite
        target = history.next_path() if path is None or was_taken else path
        last = next((entry for entry in reversed(history.entries) if entry.path != target), None)
        predecessor, number = (last.id, last.number + 1) if last else (before.id, 1)
        # `History` looks for these at the top of the file.
        links = {"kind": "pack", "baseline_id": before.id, "predecessor": predecessor, "number": number}
        content = signing.sign(links | body, private)
        save_document(target, content, overwrite)
    if path and was_taken and not path.name.startswith(prefix(before.id)):
        raise InputError(f"{path} was made meanwhile, so this pack, which says {body['verdict']}, is in {target}.")
    return Pack.verified(target, content, signing.check_signature(content, private.public_key()))


def trusted_keys(key: Source | None, public_key: Source | None) -> list[Ed25519PublicKey | None]:
    """Those whose packs may be part of a history."""
    own = signing.private_key(key).public_key()
    if own != signing.trusted_key(signing.public_key_path(key)):
        raise InputError(f"{signing.public_key_path(key)} does not belong to the signing key. Remove it to renew it.")
    return [own, signing.trusted_key(public_key) if public_key else None]


def trusted_baseline(path: Source, key: Source | None, public_key: Source | None) -> Baseline:
    if key and not public_key:
        public_key = signing.public_key_path(key)
    if signing.key_path(key).exists():
        signing.private_key(key)  # writes the public half, where only the private one was copied
    document = load(path, public_key)
    if document.content["kind"] != "baseline":
        raise InputError(f"{document.path.name} is a pack. Name its baseline, or re-check it with driftlab verify.")
    if not isinstance(document, Baseline):
        raise InputError(f"{document.path.name} cannot serve as a baseline. {document.checked.checks[-1].reason}")
    return document


def _compared(before: Baseline, judge: Judge, seed: int, reach: Mapping[str, Any], earlier: Earlier) -> Content:
    """Ask until every lane is settled. The baseline's answers are read again, so that like is compared with like."""
    basis = read_again(before.answers, before.items, judge)
    calls: list[Asked] = []

    def fresh_noise() -> Noise:
        return Noise(before.items, basis, before.policy, judge)

    noise = fresh_noise if judge.name else cache(fresh_noise)  # only the judge's replies can change it

    def still_to_ask() -> list[Turn]:
        return compare(noise(), calls).pending

    with tempfile.TemporaryDirectory(prefix="driftlab-") as scratch:
        while pending := judge.settle(still_to_ask):
            alone = [turn for turn in pending if turn.alone]
            options = {**reach, "concurrency": 1} if alone else reach
            made = ask(alone or pending, seed, Path(scratch, f"{len(calls)}.jsonl"), options)
            calls += read_again(made, before.items, judge) if judge.is_present else made
            mark_copies(calls, basis)
            if len(made) < sum(turn.draws for turn in alone or pending):
                break

    def findings() -> Content:
        usual = noise()
        comparison = compare(usual, calls, earlier)
        lanes = comparison.lanes
        found = claims(lanes, calls) | {"findings": [lane.to_dict() for lane in lanes]}
        found |= {"tallies": comparison.tallies, "earlier": earlier}
        return found | limits(usual, before.screening) | {"agreements": usual.agreement.to_list()}

    content = judge.settle(findings) | {"calls": [call.to_dict() for call in calls]}
    content["baseline_readings"] = [
        {"call": number} | msgspec.to_builtins({name: getattr(call, name) for name in READ})
        for number, call in enumerate(basis)
        if call is not before.answers[number]
    ]
    inherited = {judgement.question: judgement for judgement in before.judgements}
    own = [judgement for question, judgement in judge.known.items() if judgement != inherited.get(question)]
    return content | {"judgements": msgspec.to_builtins(own)}


def _ask_all(turns: Sequence[Turn], seed: int, trace: Path, reach: Mapping[str, Any]) -> list[Asked]:
    """Lost calls get one more try, unless every call was lost."""
    silence, wanted = Silence(trace), sum(turn.draws for turn in turns)
    calls = ask(turns, seed, trace, reach, silence) if turns else []
    if silence.has_lasted and not any(call.is_lost for call in calls):
        _check_answered(calls, trace.parent)
    if 0 < sum(call.is_lost for call in calls) < len(calls) == wanted:
        calls = ask(turns, seed, trace, reach)
    mark_copies(calls)
    if copies := sum(call.cached for call in calls):
        shutil.rmtree(trace.parent)  # resuming cannot mend this
        cause = f"{counted(copies, 'answer')} came from a cache, which hides the system's noise"
        raise RunStopped(f"{cause}, so nothing was signed. Switch the cache off for these calls.", trace)
    if (lost := [call for call in calls if call.is_lost]) or len(calls) < wanted:
        cause = f"{lost[-1].case_id}: {lost[-1].status}. {lost[-1].error}" if lost else "The calls could not be saved."
        raise RunStopped(f"Calls were lost, so nothing was signed. {cause} To carry on, add --resume.", trace)
    return calls


def _check_answered(calls: list[Asked], unfinished: Path) -> None:
    """Silence that later stayed silent would pass for no change."""
    last = {call.case_id.partition("/")[0]: call for call in calls}
    answered = {call.case_id.partition("/")[0] for call in calls if call.status == OK}
    for section, call in last.items():
        if section not in answered:
            shutil.rmtree(unfinished)  # resuming cannot mend this
            raise RunStopped(f"No prompt in {section} was answered, so nothing was signed. {call.error}", unfinished)


def _unfinished(path: Path, resume: bool, overwrite: bool) -> Path:
    """The folder that holds a baseline's calls until it is signed."""
    folder = path.with_name(f"{path.name}.unfinished")
    if not resume:
        if not overwrite and any(Trace(file).summary["answers"] for file in folder.glob("*.jsonl")):
            raise InputError(f"{path} was begun earlier. Finish it with --resume, or start again with --overwrite.")
        shutil.rmtree(folder, ignore_errors=True)
    return folder


def _new_file(output: Source, overwrite: bool) -> Path:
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


def _system(stored: Content, model: ModelChoice | None, options: Content, is_own: bool) -> Content:
    """The baseline's way of reaching its model, under what is given now. A key never follows to a new place."""
    kind = _kind(stored["model"])
    if not model and (kind is None or (kind in KINDS and kind not in _RUNS_NO_CODE)):
        raise InputError("The baseline was made with code, which no file may start. Pass it again, as --model.")
    model = model or stored["model"]
    moved = _kind(model) != kind or options.get("base_url") not in (None, stored.get("base_url"))
    kept = {name: stored[name] for name in MODEL_OPTIONS if name in stored and not (moved and name in PLACE_OPTIONS)}
    for name in SECRET_OPTIONS:
        if kept.pop(name, None) and name not in options:
            raise InputError(
                f"The baseline was made with --{name.replace('_', '-')}, which is not kept. Give it again."
            )
    if "api_key_env" in kept.keys() - options.keys() and not is_own:
        where = kept.get("base_url", model)
        raise InputError(f"Another signer's baseline cannot choose the key to send to {where}. Give --api-key-env.")
    return {**kept, **options, "model": model}


def _kind(model: object) -> str | None:
    if not isinstance(model, str):
        return None
    kind = model.strip().partition(":")[0].lower()
    return kind if kind in KINDS else "a server's model"


def _head(kind: str, system: Mapping[str, Any]) -> Content:
    hidden = {name: True for name in SECRET_OPTIONS if system.get(name)}
    system = {name: value for name, value in system.items() if name not in SECRET_OPTIONS}
    return {
        "kind": kind,
        "format": signing.FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "driftlab": version("driftlab"),
        "system": {**system, **hidden, "model": system["model"] if isinstance(system["model"], str) else None},
    }
