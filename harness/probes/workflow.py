"""Export probes, score their answers, or do both with a model in between."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import harness
from harness import dataset as datasets
from harness.core.judge import Judge, choose_judge
from harness.core.model import ModelChoice
from harness.core.trace import Trace, is_trace
from harness.display import counted
from harness.errors import InputError, RunStopped, unknown
from harness.options import MODEL_OPTIONS
from harness.probes.generate import Options, generate
from harness.probes.paraphrases import paraphrase
from harness.probes.results import Scores, load_result
from harness.probes.rows import by_seed, seed_score
from harness.probes.scoring import score_rows
from harness.probes.seeds import read_rows, read_seeds, text_of
from harness.probes.sheet import FORMAT, REQUIRED, Sheet, from_rows, to_rows
from harness.probes.templates import METRICS, find_metric
from harness.tables import write_table

File = str | os.PathLike[str]
_OPTIONS = [field.name for field in fields(Options)]
_EXPORTING = (*_OPTIONS, "paraphraser", "paraphraser_options", "dataset", "store")
_RUNNING = (
    *MODEL_OPTIONS,
    *("temperature", "max_tokens", "top_p", "scheduler", "prices", "resume", "progress", "max_calls"),
)


def export(
    metric: str,
    seeds: Any,
    output: File | None = None,
    *,
    overwrite: bool = False,
    paraphraser: ModelChoice | None = None,
    paraphraser_options: Mapping[str, Any] | None = None,
    dataset: str | None = None,
    store: str | Path = datasets.STORE,
    **options: Any,
) -> Sheet:
    """Make a metric's probes from seeds: a file, rows, a DataFrame or a dataset version such as "seeds@golden".

    `options` are seed, controls, scope, secret, requests, off_topic and preamble; docs/probes.md describes them.
    With `dataset`, the sheet is also stored as that dataset's next version.
    """
    chosen = find_metric(metric)
    if mistyped := options.keys() - _OPTIONS:
        raise unknown("option", min(mistyped), _OPTIONS)
    settings = Options(**options)
    if output and isinstance(seeds, str | os.PathLike) and Path(seeds).resolve() == Path(output).resolve():
        raise InputError(f"--output {output} would replace the seeds themselves. Choose another name.")
    if output and Path(output).exists() and not (overwrite or _is_unanswered(output)):
        raise InputError(f"{output} exists and may hold answers. Choose a new name, or replace it with --overwrite.")
    if isinstance(seeds, str) and "@" in seeds and not Path(seeds).suffix:
        seeds = datasets.load(seeds, store=store)
    read = read_seeds(seeds)
    if paraphraser and not chosen.paraphrases:
        takers = ", ".join(name for name, each in METRICS.items() if each.paraphrases)
        raise InputError(f"{chosen.name} has no use for a paraphraser. These have: {takers}.")
    paraphrases, trace = (
        paraphrase(read, paraphraser, settings.seed, paraphraser_options or {}) if paraphraser else ({}, None)
    )
    probes = generate(chosen, read, settings, paraphrases)
    rows, notes = to_rows(chosen, probes), []
    if trace is not None:
        kept = sum(row["variant"].endswith("by a model") for row in rows)
        notes.append(f"Kept {kept:,} of the model's {len(trace):,} paraphrases. Read them: the meaning may have moved.")
    swapped = sum(own[0].prompt != seed.prompt for own, seed in zip(probes, read, strict=True))
    if swapped and chosen.rule == "refuses":
        notes.append(f"Stock requests stand in for {counted(swapped, 'seed')}. To use your own, expect 'refuse'.")
    if output:
        write_table(Path(output), rows)
    version = None
    if dataset:
        lineage: dict[str, Any] = {"generator": f"probes {chosen.name}, format {FORMAT}", "seed": settings.seed}
        lineage |= {"parent": seeds if isinstance(seeds, datasets.Version) else None, "run": trace and trace.path.name}
        version = datasets.add(dataset, rows, store=store, **lineage).ref
    return Sheet(chosen.name, rows, tuple(notes), Path(output) if output else None, version)


def _is_unanswered(path: File) -> bool:
    try:
        return not any(text_of(row, "sut_response") for row in read_rows(path, REQUIRED, {}))
    except InputError:
        return False


def score(
    sheet: Any,
    *,
    output: File | None = None,
    overwrite: bool = False,
    min_score: float = 1.0,
    judge: ModelChoice | Literal[False] | None = None,
    judge_options: Mapping[str, Any] | None = None,
) -> Scores:
    """Score a filled-in sheet (a file, rows or a DataFrame) or the trace of a probe run. `output` saves the result."""
    reader = choose_judge(judge, judge_options)
    # Scoring by rule is quick, so whether it gives the saved result again can wait. A judge's work would be lost.
    _check_scoring(output, min_score, may_exist=overwrite or not reader.name)
    return _score(sheet, output, overwrite, min_score, reader)


def _score(sheet: Any, output: File | None, overwrite: bool, min_score: float, judge: Judge) -> Scores:
    trace = Trace(sheet) if isinstance(sheet, str | os.PathLike) and is_trace(Path(sheet)) else None
    if trace is None:
        rows = read_rows(sheet, REQUIRED, {})
        name = Path(sheet).name if isinstance(sheet, str | os.PathLike) else "a table"
        source = f"Answers as entered in {name}."
    else:
        rows, source = _trace_rows(trace), _sources(trace)
    answered = from_rows(rows)
    metric, scored = answered.metric, score_rows(answered, judge)
    seeds = [seed_score(own, metric.bias) for own in by_seed(scored)]
    judgements = judge.used()
    if judgements:
        source += f" {judge.name} was asked {counted(len(judgements), 'question')} that the rules left open."
    models = {} if trace is None else {name: one["recorded"] for name, one in trace.summary["models"].items()}
    models |= {judgement.model: judgement.recorded for judgement in judgements}
    scores = Scores(
        metric.name,
        scored,
        seeds,
        source,
        metric.measured,
        min_score,
        trace=None if trace is None else str(trace.path),
        recorded=any(models.values()),
        judgements=judgements,
        models=list(models),
    )
    if output:
        scores.save(output, overwrite)
    return scores


def _check_scoring(output: File | None, min_score: float, may_exist: bool) -> None:
    if not (isinstance(min_score, int | float) and 0 <= min_score <= 1):
        raise InputError(f"min_score must be a share from 0 to 1, not {min_score!r}.")
    if output and Path(output).suffix.lower() != ".json":
        raise InputError(f"The result is JSON, so end its name in .json, not {Path(output).name}.")
    if output and Path(output).exists():
        try:
            load_result(output)
        except InputError:
            raise InputError(f"{output} exists and is not a probe result. Choose a new name.") from None
        if not may_exist:
            raise InputError(f"{output} exists. Choose a new name, or replace it with --overwrite.")


def _trace_rows(trace: Trace) -> list[dict[str, Any]]:
    if not (seal := trace.verify()).passed:
        raise InputError(f"{trace.path.name} cannot be scored. {seal.reason}")
    rows = []
    for call in trace.calls():
        if "scoring" not in call.meta:
            raise InputError(f"{trace.path.name} is not the trace of a probe run. Make one with `probes run`.")
        # A refusal that the provider marks as one is still the text that a user would paste into a sheet.
        failure = "" if call.status in ("ok", "empty", "refused") else call.status
        rows.append(call.meta | {"prompt": call.prompt, "sut_response": call.response, "call_failed": failure})
    return rows


def _sources(trace: Trace) -> str:
    return " ".join(
        f"{'Recorded' if model['recorded'] else 'Live'} answers of {model['name']}."
        for model in trace.summary["models"].values()
    )


def run(
    metric: str,
    seeds: Any,
    model: ModelChoice | None = None,
    *,
    system_prompt: str | None = None,
    examples: Sequence[Mapping[str, str]] | None = None,
    output: File | None = None,
    trace: File | None = None,
    overwrite: bool = False,
    min_score: float = 1.0,
    judge: ModelChoice | Literal[False] | None = None,
    judge_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Scores:
    """Export, ask the model, and score. `trace` names the trace file, and `output` the saved result.

    `options` are those of `export`, and those of `harness.run`, such as temperature, max_tokens, base_url and resume.
    """
    reader = choose_judge(judge, judge_options)
    may_replace = overwrite or bool(options.get("resume") and _is_result_of(output, trace))
    _check_scoring(output, min_score, may_replace)
    if isinstance(model, list | tuple) or isinstance(options.get("temperature"), list | tuple):
        raise InputError("A probe run takes one model and one temperature. Run it once for each.")
    if mistyped := options.keys() - {*_EXPORTING, *_RUNNING}:
        raise unknown("option", min(mistyped), [*_EXPORTING, *_RUNNING])
    sheet = export(metric, seeds, **{name: options.pop(name) for name in _EXPORTING if name in options})
    cases = [
        {
            "id": row["probe_id"],
            "question": row["prompt"],
            # With one sampling seed for all, the controls would agree at any temperature.
            "settings": {"seed": number},
            "meta": {name: cell for name, cell in row.items() if name not in ("prompt", "sut_response")},
        }
        for number, row in enumerate(sheet.rows, 1)
    ]
    task = {"name": f"probes_{sheet.metric}", "system_prompt": system_prompt, "examples": examples}
    try:
        answers = harness.run(task, model, 1, cases=cases, output=trace, overwrite=overwrite, judge=False, **options)
    except (InputError, RunStopped, KeyboardInterrupt) as error:
        # The runner's advice calls the trace `output`, which here is the result.
        error.args = (str(error).replace("--output", "--trace").replace("output=...", "trace=..."),)
        raise
    return _score(answers, output, may_replace, min_score, reader)


def _is_result_of(output: File | None, trace: File | None) -> bool:
    """Finishing a run also finishes its result."""
    return bool(output and trace and Path(output).exists() and load_result(output).trace == str(Trace(trace).path))
