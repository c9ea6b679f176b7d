"""Every option, declared once for Python, the command line and the config file.

A public function's keyword becomes a flag by having its name here. Its default stays in the function's signature.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from harness.errors import InputError

MOST_CALLS = 2_000_000


class Option(NamedTuple):
    help: str
    value: str | type = str  # a type, or for text, the word that stands for it in the help
    limits: tuple[float, float] | None = None
    many: bool = False


def _share(of: str) -> Option:
    return Option(f"share of a case's answers {of} (default 1; 0 switches it off)", float, (0, 1))


# Where a model is and how its engine is set, and then how hard to press it.
SECRET_OPTIONS = ("header", "client_cert")  # never stored, so that no file can choose them
SERVER_OPTIONS = ("base_url", "api_key_env", *SECRET_OPTIONS, "reasoning_effort")
PLACE_OPTIONS = (*SERVER_OPTIONS, "flash_attention", "prompt_cache")
MODEL_OPTIONS = {
    "base_url": Option("any OpenAI-compatible server", "URL"),
    "api_key_env": Option("the environment variable that holds its key", "NAME"),
    "header": Option("send this header; its value may hold ${VARIABLE}, and is never stored", "NAME=VALUE", many=True),
    "client_cert": Option("show the server this certificate (PEM, with its key)", "FILE"),
    "reasoning_effort": Option("how hard the model thinks: none, low, medium, high, ...", "LEVEL"),
    "concurrency": Option("calls at once (default 8)", int, (1, 1024)),
    "flash_attention": Option("embedded engine (default on)", bool),
    "prompt_cache": Option("embedded engine (default on)", bool),
    "rate": Option("at most this many calls a minute", float, (0.01, 1e9)),
    "retries": Option("tries after a passing failure (default 4)", int, (0, 100)),
    "timeout": Option("seconds for one call (default 600)", float, (0.01, 86_400.0)),
}
THRESHOLDS = {
    "min_answers": Option("least number of answers to a case (default 16)", int, (1, MOST_CALLS)),
    "min_identity": _share("equal to its commonest answer"),
    "min_facts": _share("with its commonest figures, dates, citations and fields"),
    "min_decisions": _share("with its commonest decision"),
    "min_paths": _share("with its commonest tool calls and arguments, in order"),
    "min_fields": _share("that agree, and are right, in each field that has a right value"),
    "min_schema": _share("that fit the schema"),
    "min_accuracy": _share("that are right"),
    "min_rules": _share("that pass its other rules and compliance checks"),
    "min_overall_accuracy": Option(
        "mean accuracy of a task's cases; a case may then be wrong, but not drift", float, (0, 1)
    ),
    "min_label_accuracy": Option("the same, for each expected decision", float, (0, 1)),
    "max_flip_rate": Option("share of all answers that may depart from their case's commonest decision", float, (0, 1)),
    "against": Option("judge the change from this old trace, in place of each case's accuracy and drift", "TRACE"),
    "margin": Option("with --against, the loss of accuracy that does not matter (default 0.05)", float, (0, 0.99)),
    "allow_refusals": Option("for cases that the model should decline", bool),
    "allow_recorded": Option("accept replayed answers; the verdict says so", bool),
}
OPTIONS = {
    # What to ask
    "task": Option("a built-in task, a task file, or FILE:NAME", "TASK"),
    "cases": Option("take the cases from CSV, xlsx or JSONL", "FILE"),
    "sample": Option("keep a seeded sample of this many", int, (1, MOST_CALLS)),
    "balanced": Option("draw the sample evenly from each right decision", bool),
    "only": Option("run just these cases", "ID", many=True),
    "corpus": Option("retrieve from this folder", "FOLDER"),
    "database": Option("use this SQLite file", "FILE"),
    "repeats": Option("answers to each case", int, (1, 100_000)),
    "temperature": Option("the model's (default: the task's, or 0)", float, (0.0, 2.0)),
    "seed": Option("default: the task's, or 42", int, (0, 2**31 - 1)),
    "fixed_seed": Option("above temperature 0, give every repeat the same seed", bool),
    "votes": Option("each answer is the majority of up to this many calls, or a referral", int, (1, 99)),
    "max_tokens": Option("the longest answer", int, (1, 1_000_000)),
    "top_p": Option("default: the task's", float, (0.0, 1.0)),
    "max_steps": Option("replies of the model to one turn of the user's", int, (1, 200)),
    "top_logprobs": Option("rivals to keep for each token", int, (0, 20)),
    # Whom to ask
    "model": Option(
        "local, local:135m, recorded:135m, ollama:NAME, openai:NAME, python:MODULE:NAME, service:FILE, ...", "MODEL"
    ),
    **MODEL_OPTIONS,
    "judge": Option("a model that reads what the rules cannot (default: DRIFTLAB_JUDGE, if set)", "MODEL"),
    # How much to spend, and where it goes
    "prices": Option("per million tokens in, and per million out, for the cost", float, many=True),
    "dry_run": Option("count the calls, and send nothing", bool),
    "max_calls": Option("stop after this many requests, retries included; --resume carries on", int, (1, 10**9)),
    "stop_early": Option("stop a case once it is sure to fail the gate, or the run once --against is settled", bool),
    "scheduler": Option("spread the cases over this Dask scheduler's workers", "ADDRESS"),
    "output": Option("the file to write", "FILE"),
    "resume": Option("send only the calls that are missing or that failed", bool),
    "overwrite": Option("replace the file", bool),
    # Logs
    "map": Option("the column or dotted path of case_id, prompt, response, time and so on", "NAME=PATH", many=True),
    "dates": Option("day-first or month-first, if no date in the log shows which", "ORDER"),
    # The gate
    **THRESHOLDS,
    "junit": Option("write JUnit XML", "FILE"),
    "summary": Option("write Markdown (GitHub's job summary gets it unasked)", "FILE"),
    "materiality": Option("a figure has moved beyond this share", float, (0, 0.99)),
    "title": Option("the heading", "TEXT"),
    # Audits and probes
    "method": Option("rules (needs no model), llm or hybrid", "NAME"),
    "claims": Option("ask about each answer's N weakest claims (default 1 to 3)", int, (1, 500)),
    "metric": Option("one of the twelve in the manual, such as decision_flip", "NAME"),
    "seeds": Option("input_id, prompt, expected_output; or NAME@golden", "FILE"),
    "controls": Option("how often each seed is repeated (default: the metric's)", int, (1, 50)),
    "scope": Option("ood_detection: what the system is for", "TEXT"),
    "off_topic": Option("ood_detection: questions outside that scope, one a line", "FILE"),
    "secret": Option("data_leakage: an invented code to plant", "TEXT"),
    "requests": Option("improper requests, one a line", "FILE"),
    "preamble": Option("state the scope or secret in each prompt (default on)", bool),
    "paraphraser": Option("a model that adds paraphrases", "MODEL"),
    "system_prompt": Option("sent with every probe", "TEXT"),
    "min_score": Option("the lowest score that passes", float, (0, 1)),
    "trace": Option("the trace (default: a new file in ./traces)", "FILE"),
    # Datasets
    "dataset": Option("also store the sheet as this dataset's next version", "NAME"),
    "store": Option("where datasets are kept", "FOLDER"),
    "parent": Option("what it was made from (default: the version before)", "VERSION"),
    "generator": Option("what made it", "TEXT"),
    "run": Option("the run or trace that it came from", "TEXT"),
    "min_rows": Option("warn below this many distinct inputs (at first 10)", int, (1, 2_000_000)),
    "required": Option("columns that must be filled", "COLUMN", many=True),
    "cover": Option("classes that must occur", "COLUMN[=VALUE]", many=True),
    "fictional": Option("its personal data is invented", bool),
    "force": Option("accept a WARN; needs --reason", bool),
    "reason": Option("for the audit log", "TEXT"),
    "by": Option("for the audit log (default: your login name)", "WHO"),
    # Packs
    "suite": Option("a suite or a task, built in or as a file", "NAME_OR_FILE"),
    "skip": Option("leave out sampling, golden or another section", "SECTION", many=True),
    "key": Option("the private key to sign with (default: your own, made on first use)", "FILE"),
    "public_key": Option(
        "the key that you trust to have signed a baseline or a pack, as a file or in hex (default: your own)", "FILE"
    ),
    "history": Option("where the packs and their plot go", "FOLDER"),
    "every": Option("keep going, such as every 24h (default: once)", "TIME"),
    "webhook": Option("post JSON there on ALERT (default: DRIFTLAB_WEBHOOK, if set)", "URL"),
    # EDGAR
    "year": Option("the year in which the fiscal year ended", int),
    "user_agent": Option("your organisation and email, for the SEC (or set EDGAR_USER_AGENT)", "TEXT"),
}


def check_ranges(**values: Any) -> None:
    for name, value in values.items():
        option = OPTIONS.get(name)
        if option and option.limits and value is not None:
            low, high = option.limits
            kinds, number = ((int,), "whole number") if option.value is int else ((int, float), "number")
            if isinstance(value, bool) or not (isinstance(value, kinds) and low <= value <= high):
                raise InputError(f"{name} must be a {number} from {low:,} to {high:,}, not {value!r}.")


def several(value: Any) -> list[Any]:
    """An option that takes one value or a list of them."""
    if not isinstance(value, list | tuple):
        return [value]
    if not value:
        raise InputError("A list of tasks, models or temperatures cannot be empty.")
    return list(value)


def place_and_rest(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that go with choosing a model, and those that go with running it."""
    place = {name: value for name, value in options.items() if name in (*PLACE_OPTIONS, "concurrency")}
    return place, {name: value for name, value in options.items() if name not in place}
