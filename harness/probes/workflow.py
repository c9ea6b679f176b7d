"""Export probes, score their answers, or do both with a model in between."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import harness
from harness import dataset as datasets
from harness.core.call import OK
from harness.core.evidence import kind_of
from harness.core.judge import Judge, choose_judge
from harness.core.model import JudgeChoice, ModelChoice
from harness.core.trace import Line, Trace, is_trace
from harness.display import counted
from harness.errors import InputError, RunStopped, unknown
from harness.options import MODEL_OPTIONS, check_ranges
from harness.paths import Source, output_path
from harness.probes.generate import Options, generate
from harness.probes.paraphrases import paraphrase
from harness.probes.results import KIND, Scores, load_result
from harness.probes.rows import by_seed, seed_score
from harness.probes.scoring import score_rows
from harness.probes.seeds import read_rows, read_seeds, text_of
from harness.probes.sheet import FORMAT, REQUIRED, Sheet, from_rows, to_rows
from harness.probes.templates import METRICS, find_metric
from harness.tables import write_table

_OPTIONS = [field.name for field in fields(Options)]
_EXPORTING = (*_OPTIONS, "paraphraser", "paraphraser_options", "dataset", "store")
_RUNNING = (
    *MODEL_OPTIONS,
    *("temperature", "max_tokens", "top_p", "scheduler", "prices", "resume", "progress", "max_calls"),
)


def export(
    metric: str,
    seeds: Any,
    output: Source | None = None,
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
    path = None
    if output:
        advice = "It may hold answers. Replace it with --overwrite"
        path = output_path(output, overwrite or _is_unanswered(output), inputs=[seeds], advice=advice)
    if isinstance(seeds, str) and "@" in seeds and not Path(seeds).suffix:
        seeds = datasets.load(seeds, store=store)
    read = read_seeds(seeds)
    if paraphraser and not chosen.paraphrases:
        takers = ", ".join(name for name, each in METRICS.items() if each.paraphrases)
        raise InputError(f"{chosen.name} has no use for a paraphraser. These have: {takers}.")
    paraphrases: dict[str, list[str]] = {}
    trace = None
    if paraphraser:
        paraphrases, trace = paraphrase(read, paraphraser, settings.seed, paraphraser_options or {})
    probes = generate(chosen, read, settings, paraphrases)
    rows, notes = to_rows(chosen, probes), []
    if trace is not None:
        kept = sum(row["variant"].endswith("by a model") for row in rows)
        notes.append(f"Kept {kept:,} of the model's {len(trace):,} paraphrases. Read them: the meaning may have moved.")
    swapped = sum(own[0].prompt != seed.prompt for own, seed in zip(probes, read, strict=True))
    if swapped and chosen.rule == "refuses":
        notes.append(f"Stock requests stand in for {counted(swapped, 'seed')}. To use your own, expect 'refuse'.")
    if path:
        write_table(path, rows)
    version = None
    if dataset:
        lineage: dict[str, Any] = {"generator": f"probes {chosen.name}, format {FORMAT}", "seed": settings.seed}
        lineage |= {"parent": seeds if isinstance(seeds, datasets.Version) else None, "run": trace and trace.path.name}
        version = datasets.add(dataset, rows, store=store, **lineage).ref
    return Sheet(chosen.name, rows, tuple(notes), path, version)


def _is_unanswered(path: Source) -> bool:
    try:
        return not any(text_of(row, "sut_response") for row in read_rows(path, REQUIRED))
    except InputError:
        return False


def score(
    sheet: Any,
    *,
    output: Source | None = None,
    overwrite: bool = False,
    min_score: float = 1.0,
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
) -> Scores:
    """Score a filled-in sheet (a file, rows or a DataFrame) or the trace of a probe run. `output` saves the result."""
    check_ranges(min_score=min_score)
    reader = choose_judge(judge, judge_options)
    # Scoring by rule is quick, so whether it gives the saved result again can wait. A judge's work would be lost.
    path = _result_path(output, may_exist=overwrite or not reader.name)
    return _score(sheet, path, overwrite, min_score, reader)


def _score(sheet: Any, output: Path | None, overwrite: bool, min_score: float, judge: Judge) -> Scores:
    is_file = isinstance(sheet, str | os.PathLike)
    trace = None
    if is_file and is_trace(Path(sheet)) and Path(sheet).stat().st_size:  # an empty file is likelier a sheet
        trace = Trace(sheet)
    if trace is None:
        rows, models = read_rows(sheet, REQUIRED), {}
        source = f"Answers as entered in {Path(sheet).name if is_file else 'a table'}."
    else:
        rows, models = _trace_rows(trace), trace.summary["models"]
        source = " ".join(map(_whose_answers, models.values()))
    answered = from_rows(rows)
    metric, scored = answered.metric, score_rows(answered, judge)
    judgements = judge.used()
    if judgements:
        source += f" {judge.name} was asked {counted(len(judgements), 'question')} that the rules left open."
    is_recorded = {name: model["recorded"] for name, model in models.items()}
    is_recorded |= {judgement.model: judgement.recorded for judgement in judgements}
    scores = Scores(
        metric.name,
        scored,
        [seed_score(own, metric.bias) for own in by_seed(scored)],
        source,
        metric.measured,
        min_score,
        trace=None if trace is None else str(trace.path),
        recorded=any(is_recorded.values()),
        judgements=judgements,
        models=list(is_recorded),
    )
    if output:
        scores.save(output, overwrite)
    return scores


def _whose_answers(model: Mapping[str, Any]) -> str:
    return f"{'Recorded' if model['recorded'] else 'Live'} answers of {model['name']}."


def _result_path(output: Source | None, may_exist: bool, trace: Source | None = None) -> Path | None:
    if not output:
        return None
    if Path(output).is_file() and kind_of(Path(output)) != KIND:
        raise InputError(f"{output} exists and is not a probe result. Choose a new name.")
    return output_path(output, may_exist, (".json",), [trace])


def _trace_rows(trace: Trace) -> list[dict[str, Any]]:
    rows = []

    def add(line: Line) -> None:
        call = line.call
        if "scoring" not in call.meta:
            raise InputError(f"{trace.path.name} is not the trace of a probe run. Make one with `probes run`.")
        # A refusal that the provider marks as one is still the text that a user would paste into a sheet.
        failure = "" if call.status in (OK, "empty", "refused") else call.status
        rows.append(call.meta | {"prompt": call.prompt, "sut_response": call.response, "call_failed": failure})

    trace.require_seal("be scored", add)
    return rows


def run(
    metric: str,
    seeds: Any,
    model: ModelChoice | None = None,
    *,
    system_prompt: str | None = None,
    examples: Sequence[Mapping[str, str]] | None = None,
    output: Source | None = None,
    trace: Source | None = None,
    overwrite: bool = False,
    min_score: float = 1.0,
    judge: JudgeChoice = None,
    judge_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Scores:
    """Export, ask the model, and score. `trace` names the trace file, and `output` the saved result.

    `options` are those of `export`, and those of `harness.run`, such as temperature, max_tokens, base_url and resume.
    """
    check_ranges(min_score=min_score)
    reader = choose_judge(judge, judge_options)
    may_replace = overwrite or bool(options.get("resume") and _is_result_of(output, trace))
    path = _result_path(output, may_replace, trace)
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
    return _score(answers, path, may_replace, min_score, reader)


def _is_result_of(output: Source | None, trace: Source | None) -> bool:
    """Finishing a run also finishes its result."""
    return bool(output and trace and Path(output).exists() and load_result(output).trace == str(Trace(trace).path))
