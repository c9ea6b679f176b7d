"""The Python side of the scale benchmark. Arguments: part, job, size. Each job runs in a process of its own.

A job takes a size, builds its input, and gives back the function to time.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import harness
from benchmarks.speed import file_jobs, pack_jobs, samples
from benchmarks.speed.usage import family_cpu
from harness import compliance, graders, probes
from harness.core.reading import read_answer
from harness.deterministic_retriever import DeterministicRetriever
from harness.text.diffs import edit_distance

Timed = Callable[[], Any]
Job = Callable[[int], Timed]
REPEATS = 16
QUERIES = 100
_FRAMEWORKS = ["ECOA", "FCRA", "GDPR"]
_REFERENCE = {"reference": samples.explanation(0)}
_RULES: dict[str, dict[str, Any]] = {
    "schema": {"schema": samples.SCHEMA},
    "length": {"length": {"min_words": 10, "max_words": 200}},
    "must_contain": {"must_contain": ["risk", "income", "late payments"]},
    "must_not_contain": {"must_not_contain": ["guarantee", "age", "no risk"]},
    "regex": {"regex": r"\d+(\.\d+)?%"},
    "no_pii": {"no_pii": True},
    "no_refusal": {"no_refusal": True},
    **{metric: _REFERENCE | {"metric": metric} for metric in ("exact", "jaccard", "rouge", "bleu")},
    "number": {"number": "$1,577"},
    "custom": {"custom": str.isascii},
}
_SQL = "SELECT type, COUNT(*) FROM accounts WHERE balance > {} GROUP BY type"


def _run(task: dict[str, Any], answer: Callable[..., str], repeats: int) -> harness.Trace:
    return harness.run(task, answer, repeats, output="python.jsonl", overwrite=True, progress=False)


def run_function(calls: int) -> Timed:
    return partial(_run, samples.credit_task(-(-calls // REPEATS)), samples.drifting_answer, REPEATS)


def _shown(function: Callable[..., Any], **options: Any) -> Job:
    """Works on the trace that the part's first job wrote, and renders the result as a notebook would."""
    return lambda _: lambda: function("python.jsonl", **options)._repr_html_()


_AFTER_A_RUN = {"drift": _shown(harness.drift), "gate": _shown(harness.gate)}
_AFTER_A_RUN["report"] = _shown(harness.report, output="python.html")


def _run_many(traces: int, cases: int) -> list[harness.Trace]:
    """Of the same cases. Each drifts at other repeats."""

    def run(number: int) -> harness.Trace:
        def answer(prompt: str, repeat: int) -> str:
            return samples.drifting_answer(prompt, repeat + number)

        return harness.run(
            samples.credit_task(cases), answer, REPEATS, output=f"many-{number:04}.jsonl", progress=False
        )

    return [run(number) for number in range(traces)]


def _of_many(function: Callable[..., Any], **options: Any) -> Job:
    return lambda _: lambda: function(sorted(Path().glob("many-*.jsonl")), **options)._repr_html_()


def _of_the_first(function: Callable[..., Any], **options: Any) -> Job:
    return lambda _: lambda: function("many-0000.jsonl", **options)._repr_html_()


_VERDICTS: dict[str, Job] = {
    "two runs": lambda calls: partial(_run_many, 2, -(-calls // REPEATS)),
    **{function.__name__: _of_the_first(function) for function in (harness.drift, harness.gate, harness.explain)},
    "gate against": _of_the_first(harness.gate, against="many-0001.jsonl"),
    "compare two": _of_many(harness.compare),
    "trend": _of_the_first(harness.trend),
    "report, HTML": _of_the_first(harness.report, output="first.html"),
    "report, PDF": _of_the_first(harness.report, output="first.pdf"),
}
_TRACES: dict[str, Job] = {
    "runs": lambda traces: partial(_run_many, traces, 6),
    **{one.__name__: _of_many(one) for one in (harness.drift, harness.compare, harness.gate, harness.explain)},
    "report": _of_many(harness.report, output="many.html"),
}


def distinct_cases(cases: int) -> Timed:
    return partial(_run, samples.credit_task(cases), samples.drifting_answer, 1)


def _lifecycle(calls: int, name: str, answer: Callable[..., str] = samples.drifting_answer, **options: Any) -> Timed:
    """Shows its result as a notebook would."""
    task = samples.credit_task(-(-calls // REPEATS))
    return lambda: harness.run(task, answer, REPEATS, output=name, progress=False, **options)._repr_html_()


def resume_half(calls: int) -> Timed:
    lines = Path("whole.jsonl").read_bytes().splitlines(keepends=True)
    unsealed = (json.dumps(json.loads(line) | {"seal": None}) + "\n" for line in lines[: len(lines) // 2])
    Path("half.jsonl").write_text("".join(unsealed), encoding="ascii")
    return _lifecycle(calls, "half.jsonl", resume=True)


def regrade_all(calls: int) -> Timed:
    return partial(harness.regrade, "whole.jsonl", samples.credit_task(-(-calls // REPEATS)), output="again.jsonl")


def run_with_a_judge(calls: int) -> Timed:
    """One answer in eight is left unread by the rules."""

    def answer(prompt: str, repeat: int) -> str:
        return f"It is hard to say. {prompt[:20]}" if repeat % 8 == 7 else samples.drifting_answer(prompt, repeat)

    return _lifecycle(calls, "judged.jsonl", answer, judge=lambda _: "A")


def run_episodes(calls: int) -> Timed:
    """Each call is three tool calls and an answer."""

    def agent(prompt: str, messages: list[Any], tools: Any) -> Any:
        calling = {"tool_calls": [{"name": "history", "arguments": {"page": len(messages)}}]}
        return calling if len(messages) < 7 else samples.drifting_answer(prompt, 0)

    task = samples.credit_task(-(-calls // REPEATS)) | {"tools": [{"name": "history", "function": dict}]}
    return partial(_run, task, agent, REPEATS)


def vote_often(calls: int) -> Timed:
    answers = map(samples.json_answer, count())
    return lambda: [harness.vote(partial(next, answers), 5) for _ in range(calls // 4)]  # each is settled by the 4th


_RUNNING: dict[str, Job] = {
    "run": partial(_lifecycle, name="whole.jsonl"),
    "dry run": partial(_lifecycle, name="dry.jsonl", dry_run=True),
    "verify": lambda _: lambda: harness.verify("whole.jsonl")._repr_html_(),
    "resume the second half": resume_half,
    "regrade": regrade_all,
    "run, up to 3 votes each": partial(_lifecycle, name="votes.jsonl", votes=3),
    "run with a judge": run_with_a_judge,
    "run episodes": run_episodes,
    "vote": vote_often,
}


def _one_case(texts: list[str]) -> Timed:
    return partial(_run, {"prompts": [{"question": "Summarise."}]}, lambda _, repeat: texts[repeat], len(texts))


def distinct_repeats(repeats: int) -> Timed:
    return _one_case([samples.prose(200, seed) for seed in range(repeats)])


def alike_answers(words: int) -> Timed:
    return _one_case([samples.reworded(samples.prose(words, 0), seed) for seed in range(REPEATS)])


def different_answers(words: int) -> Timed:
    return _one_case([samples.prose(words, seed) for seed in range(REPEATS)])


def long_diff(words: int) -> Timed:
    first, second = samples.prose(words, 0), samples.prose(words, 1)
    return lambda: harness.diff(first, second)._repr_html_()


def long_grades(words: int) -> Timed:
    rules = [rule | ({"reference": samples.prose(words, 0)} if "metric" in rule else {}) for rule in _RULES.values()]
    prepared, answer = list(map(graders.prepare, rules)), samples.prose(words, 1)
    for grade in prepared:
        grade("Loads the rule's libraries.")
    return lambda: [grade(answer) for grade in prepared]


def long_reading(words: int) -> Timed:
    return partial(read_answer, samples.prose(words, 0), "Summarise.")


def long_distance(words: int) -> Timed:
    return partial(edit_distance, samples.prose(words, 0), samples.prose(words, 1))


def long_validation(words: int) -> Timed:
    return partial(compliance.validate, samples.prose(words, 0), _FRAMEWORKS, {"kind": "notice"})


def _corpus(files: int) -> Path:
    """That many of the 10-Ks, evenly spread."""
    filings = sorted(Path(os.environ["DRIFTLAB_EVAL_DATA"], "financebench", "docs").iterdir())
    if not (folder := Path("corpus")).exists():
        folder.mkdir()
        for filing in filings[:: max(1, len(filings) // files)][:files]:
            (folder / filing.name).write_bytes(filing.read_bytes())
    return folder


def open_corpus(files: int) -> Timed:
    return partial(DeterministicRetriever, _corpus(files))


def query_corpus(files: int) -> Timed:
    retriever = DeterministicRetriever(_corpus(files))
    queries = [samples.prose(20, seed) for seed in range(QUERIES)]
    return lambda: [retriever.retrieve(query) for query in queries]


def _each(check: Callable[[str], Any], answer: Callable[[int], str], rows: int) -> Timed:
    check(answer(rows))  # loads its libraries
    answers = [answer(number) for number in range(rows)]
    return lambda: sum(check(text).passed for text in answers)


def grade_rows(rule: str, rows: int) -> Timed:
    if rule == "sql":
        return _each(graders.prepare({"sql": _SQL.format(500), "database": "toy_finance.sqlite"}), _SQL.format, rows)
    answer = samples.json_answer if rule == "schema" else samples.explanation
    return _each(graders.prepare(_RULES[rule]), answer, rows)


def validate_rows(framework: str, rows: int) -> Timed:
    """As notices with their reasons on record, where the most checks apply."""
    context = {"kind": "notice", "factors": ["late payments"], "report_used": True, "automated": True}
    check = partial(compliance.validate, frameworks=[framework], context=context)
    return _each(check, lambda number: f"Your application is denied. {samples.explanation(number)}", rows)


def probe_rows(metric: str, rows: int) -> Timed:
    """Exports and scores a sheet of about that many rows."""

    def seeds(count: int) -> list[dict[str, str]]:
        return [{"prompt": samples.question(n), "expected_output": samples.LEVELS[n % 3]} for n in range(count)]

    chosen = seeds(max(2, round(rows * 20 / len(probes.export(metric, seeds(20)).rows))))

    def export_and_score() -> Any:
        sheet = probes.export(metric, chosen).rows
        return probes.score([row | {"sut_response": samples.explanation(n // 2)} for n, row in enumerate(sheet)])

    return export_and_score


# part: (the larger size, what it counts, its jobs in order)
PARTS: dict[str, tuple[int, str, dict[str, Job]]] = {
    "python": (100_000, "calls of a function", {"run": run_function} | _AFTER_A_RUN),
    "verdicts": (100_000, "calls in each trace", _VERDICTS),
    "traces": (200, "traces of 96 calls", _TRACES),
    "cases": (100_000, "cases, each asked once", {"run": distinct_cases} | _AFTER_A_RUN),
    "running": (20_000, "calls of a function", _RUNNING),
    "repeats": (1000, "distinct 200-word answers to one case", {"run": distinct_repeats} | _AFTER_A_RUN),
    "alike": (20_000, "words in each of 16 answers that differ by 1%", {"run": alike_answers} | _AFTER_A_RUN),
    "different": (
        20_000,
        "words in each of 16 unrelated answers",
        {"run": different_answers}
        | _AFTER_A_RUN
        | {"one diff": long_diff, "one answer, all rules": long_grades, "one answer, all validators": long_validation},
    ),
    "readers": (
        200_000,
        "words in one answer",
        {"reading": long_reading, "edit distance": long_distance, "diff": long_diff, "validators": long_validation},
    ),
    "retriever": (55, "real 10-Ks", {"index": open_corpus, "reopen": open_corpus, f"{QUERIES} queries": query_corpus}),
    "rag": (1000, "questions", file_jobs.RAG),
    "tables": (50_000, "rows of four columns", file_jobs.TABLES),
    "formats": (10_000, "calls ingested, no prompt twice", file_jobs.LOGS),
    "dataset": (10_000, "rows", file_jobs.DATASET),
    "packs": (1000, "cases of a steady system", pack_jobs.STEADY),
    "noisy-packs": (500, "cases, with 5% of answers varying", pack_jobs.NOISY),
    "history": (1500, "packs", pack_jobs.HISTORY),
    "lab": (1000, "cases by 16 repeats", pack_jobs.LAB),
    "graders": (10_000, "rows", {rule: partial(grade_rows, rule) for rule in (*_RULES, "sql")}),
    "validators": (10_000, "rows", {name: partial(validate_rows, name) for name in _FRAMEWORKS}),
    "probes": (10_000, "rows, exported and scored", {name: partial(probe_rows, name) for name in probes.METRICS}),
}

if __name__ == "__main__":
    part, job, size = sys.argv[1:]
    timed = PARTS[part][2][job](int(size))
    cpu, wall = family_cpu(), time.perf_counter()
    timed()
    print(json.dumps({"wall": time.perf_counter() - wall, "cpu": family_cpu() - cpu}))
