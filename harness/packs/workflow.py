"""`baseline` and `check`."""

import secrets
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, cast, overload

import msgspec
import orjson
from filelock import FileLock

from harness.checks import Result
from harness.core.evidence import save_document
from harness.core.judge import Judge, check_rubrics, choose_judge
from harness.core.model import JudgeChoice, ModelChoice, default_model
from harness.errors import InputError, unknown
from harness.hashing import to_json
from harness.models.choose import KINDS
from harness.models.providers import PROVIDERS
from harness.options import MODEL_OPTIONS, PLACE_OPTIONS, SECRET_OPTIONS, check_ranges
from harness.packs import signing
from harness.packs.calls import Asked, Asking, ask, askings_of, mark_copies
from harness.packs.documents import Baseline, Pack, load
from harness.packs.history import History, prefix
from harness.packs.lanes import Earlier, claims, compare
from harness.packs.limits import limits, with_its_reach
from harness.packs.near_ties import near_ties, screening_of
from harness.packs.noise import Noise
from harness.packs.readings import READ, read_again
from harness.packs.signed import heading
from harness.packs.signing import Content
from harness.packs.suite import Suite, SuiteChoice, load_suite
from harness.packs.unfinished import Unfinished
from harness.paths import Source, output_path

_BY_ADDRESS = "a server's model"
_RUNS_NO_CODE = ("local", "recorded", _BY_ADDRESS, *PROVIDERS)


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
    judge: JudgeChoice = None,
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
    path = output_path(output, overwrite, (".json",), inputs=[suite, cases])
    system = _checked(options) | {"model": model or default_model()}
    private, policy = signing.private_key(key), chosen.policy
    reader = choose_judge(judge, judge_options)
    check_rubrics(reader, (item.rules for item in chosen.items))
    unfinished = Unfinished(path, system | {"progress": progress}, resume, overwrite)
    try:
        screening = unfinished.ask_all("screening", screening_of(chosen.candidates), seed=0)
        items = chosen.items + near_ties(chosen.candidates, screening, policy.near_ties)
        calls = unfinished.ask_all("rounds", askings_of(items, 1, policy.rounds, policy.draws), seed=1)
        unfinished.check_answered(calls)
        calls = read_again(calls, items, reader) if reader.name else calls
        noisy = reader.settle(lambda: Noise(items, calls, policy, reader).to_ask_longer())
        longer = askings_of(noisy, policy.rounds + 1, policy.noisy_rounds, policy.draws)
        more = unfinished.ask_all("more_rounds", longer, seed=1)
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
    unfinished.remove()
    return Baseline(path, content, Result((signing.check_signature(content, signing.public_half(private)),)))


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
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Pack:
    """Ask the baseline's suite again, compare lane by lane, and sign the pack.

    The model and how to reach it are the baseline's, unless given. The pack follows the last one in its folder.
    With `accumulate`, as in `monitor`, the evidence of that folder's latest packs is added to its own.
    `judge` reads what the rules cannot; the baseline's judge is not asked unless it is named again.
    """
    before = trusted_baseline(baseline, key, public_key)
    keys = signing.Keys.of(key, public_key)
    signer = signing.public_half(keys.private)
    is_own = before.content["signature"]["public_key"] == signer
    system = _system(before.content["system"], model, _checked(options), is_own)
    path = output_path(output, overwrite, (".json",), inputs=[before]) if output else None
    reader = choose_judge(judge, judge_options, before.judgements)
    reader = reader if reader.name else Judge(before.judgements)
    # New seeds, so that no cache can answer, and no unlucky draw comes up in every pack.
    seed = secrets.randbits(31) if seed is None else seed
    folder = (path or before.path).parent
    folder.mkdir(parents=True, exist_ok=True)
    earlier = History.of(folder, before.id, keys).tallies() if accumulate else {}
    body = orjson.loads(to_json(_compared(before, reader, seed + 2, system | {"progress": progress}, earlier)))
    body |= _head("pack", system) | {"baseline": before.content}

    with FileLock(folder / ".chain.lock"):  # the place in the chain is taken only once the calls are in
        history = History.of(folder, before.id, keys)
        was_taken = path is not None and path.exists() and not overwrite
        target = history.next_path() if path is None or was_taken else path
        last = next((entry for entry in reversed(history.entries) if entry.name != target.name), None)
        predecessor, number = (last.id, last.number + 1) if last else (before.id, 1)
        # `History` looks for these at the top of the file.
        links = {"kind": "pack", "baseline_id": before.id, "predecessor": predecessor, "number": number}
        content = signing.sign(links | body, keys.private)
        save_document(target, content, overwrite)
    if path and was_taken and not path.name.startswith(prefix(before.id)):
        raise InputError(f"{path} was made meanwhile, so this pack, which says {body['verdict']}, is in {target}.")
    pack = Pack.opened(target, content, signer)
    pack.verification = pack.checked  # today's rules have only just read its answers
    return cast(Pack, pack)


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

    def still_to_ask() -> list[Asking]:
        return compare(noise(), calls).pending

    with tempfile.TemporaryDirectory(prefix="driftlab-") as scratch:
        while pending := judge.settle(still_to_ask):
            alone = [asking for asking in pending if asking.alone]
            options = {**reach, "concurrency": 1} if alone else reach
            made = ask(alone or pending, seed, Path(scratch, f"{len(calls)}.jsonl"), options)
            calls += read_again(made, before.items, judge) if judge.is_present else made
            mark_copies(calls, basis)
            if len(made) < sum(asking.draws for asking in alone or pending):
                break

    def findings() -> Content:
        usual = noise()
        assessment = compare(usual, calls, earlier)
        lanes = [with_its_reach(lane, usual, before.screening) for lane in assessment.lanes]
        found = claims(lanes, calls) | {"findings": [lane.to_dict() for lane in lanes]}
        found |= {"tallies": assessment.tallies, "earlier": earlier}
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


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in options:
        if name not in MODEL_OPTIONS:
            raise unknown("option", name, MODEL_OPTIONS)
    return {name: value for name, value in options.items() if value is not None}


def _system(stored: Content, model: ModelChoice | None, options: Content, is_own: bool) -> Content:
    """The baseline's way of reaching its model, under what is given now. A key never follows to a new place."""
    kind = _kind(stored["model"])
    if not model and kind not in _RUNS_NO_CODE:
        raise InputError("The baseline was made with code, which no file may start. Pass it again, as --model.")
    model = model or stored["model"]
    moved = _kind(model) != kind or options.get("base_url") not in (None, stored.get("base_url"))
    inherited = [name for name in MODEL_OPTIONS if not (moved and name in PLACE_OPTIONS)]
    kept = {name: stored[name] for name in inherited if name in stored}
    for name in SECRET_OPTIONS:
        if kept.pop(name, None) and name not in options:
            flag = name.replace("_", "-")
            raise InputError(f"The baseline was made with --{flag}, which is not kept. Give it again.")
    if "api_key_env" in kept.keys() - options.keys() and not is_own:
        where = kept.get("base_url", model)
        raise InputError(f"Another signer's baseline cannot choose the key to send to {where}. Give --api-key-env.")
    return {**kept, **options, "model": model}


def _kind(model: object) -> str | None:
    if not isinstance(model, str):
        return None
    kind = model.strip().partition(":")[0].lower()
    return kind if kind in KINDS else _BY_ADDRESS


def _head(kind: str, system: Mapping[str, Any]) -> Content:
    stored = {name: value for name, value in system.items() if name not in SECRET_OPTIONS}
    stored |= {name: True for name in SECRET_OPTIONS if system.get(name)}
    if not isinstance(system["model"], str):
        stored["model"] = None
    return heading(kind) | {"driftlab": version("driftlab"), "system": stored}
