"""Jobs of the scale benchmark that read users' files: tables, logs, datasets, and answers from documents."""

import csv
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import harness
from benchmarks.speed import samples
from harness import dataset
from harness.rag import check_citations, retrieve_contexts
from harness.tables import read_table, write_table

Timed = Callable[[], Any]
Record = dict[str, Any]


def _cases(rows: int) -> list[Record]:
    return [
        {"id": f"c{n}", "question": samples.question(n), "rate": f"{n % 997 / 100}", "expected": samples.LEVELS[n % 3]}
        for n in range(rows)
    ]


def _write(name: str, rows: int) -> Timed:
    return partial(lambda cases: write_table(name, cases) or name, _cases(rows))


def _read(name: str, rows: int) -> Timed:
    write_table(name, _cases(rows))
    return partial(read_table, name)


def _read_european(rows: int) -> Timed:
    cases = [case | {"rate": case["rate"].replace(".", ",")} for case in _cases(rows)]
    with Path("european.csv").open("w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Prêts"], [], cases[0], *map(dict.values, cases)])
    return partial(read_table, "european.csv")


TABLES = {f"write {kind}": partial(_write, f"cases.{kind}") for kind in ("csv", "jsonl", "xlsx")}
TABLES |= {f"read {kind}": partial(_read, f"cases.{kind}") for kind in ("csv", "jsonl", "xlsx")}
TABLES["read csv, decimal commas"] = partial(_read_european)


def _batch_line(call: Record) -> Record:
    choice = {"message": {"role": "assistant", "content": call["response"]}, "finish_reason": "stop"}
    body = {"object": "chat.completion", "model": call["model"], "choices": [choice]}
    return {"id": "b", "custom_id": call["prompt"][:20], "response": {"status_code": 200, "body": body}}


def _span_line(call: Record) -> Record:
    def said(role: str, text: str) -> str:
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    values = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": said("user", call["prompt"]),
        "gen_ai.output.messages": said("assistant", call["response"]),
    }
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
    span = {"startTimeUnixNano": 17 * 10**17, "endTimeUnixNano": 17 * 10**17, "attributes": attributes}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def _promptfoo_line(call: Record) -> Record:
    result = {"prompt": {"raw": call["prompt"]}, "response": {"output": call["response"]}}
    return {"promptIdx": 0, "testIdx": 0, "provider": {"id": call["model"]}, **result}


def _inspect_line(call: Record) -> Record:
    messages = [{"role": "user", "content": call["prompt"]}, {"role": "assistant", "content": call["response"]}]
    return {"eval": {"task": "credit"}, "samples": [{"id": call["prompt"][:20], "epoch": 1, "messages": messages}]}


def _ibm_line(call: Record) -> Record:
    return call | {"timestamp": call["time"], "response_hash": "", "compliance_metrics": {"schema_valid": True}}


def _ingest(name: str, record: Callable[[Record], Record], calls: int) -> Timed:
    write_table(name, (record(samples.logged_call(n, n, n / calls)) for n in range(calls)))
    return lambda: harness.ingest(name, output="imported.jsonl", overwrite=True)._repr_html_()


LOGS = {f"columns, {kind}": partial(_ingest, f"log.{kind}", dict) for kind in ("jsonl", "csv", "xlsx")}
LOGS |= {
    "OpenAI batch": partial(_ingest, "log.jsonl", _batch_line),
    "OpenTelemetry": partial(_ingest, "log.jsonl", _span_line),
    "promptfoo": partial(_ingest, "log.jsonl", _promptfoo_line),
    "Inspect": partial(_ingest, "log.jsonl", _inspect_line),
    "IBM": partial(_ingest, "log.jsonl", _ibm_line),
}


def _add_calls(calls: int) -> Timed:
    _ingest("log.jsonl", dict, calls)()
    return partial(dataset.add, "calls", "imported.jsonl")


# Each of the later jobs works on what the first stored.
DATASET: dict[str, Callable[[int], Timed]] = {
    "add": lambda rows: partial(dataset.add, "cases", _cases(rows)),
    "load": lambda _: partial(dataset.load, "cases"),
    "check": lambda _: partial(dataset.check, "cases"),
    "promote": lambda _: partial(dataset.promote, "cases", force=True, reason="To time it"),
    "log": lambda _: dataset.log,
    "add, from a trace": _add_calls,
}


def _contexts(questions: int) -> Timed:
    asked = [samples.prose(20, seed) for seed in range(questions)]
    retrieve_contexts(asked[:1], harness.resource("data", "sec_filings"))  # builds the index
    return partial(retrieve_contexts, asked, harness.resource("data", "sec_filings"))


def _citations(answers: int) -> Timed:
    retrievals = [retrieval for _, retrieval in _contexts(answers)()]
    return lambda: [check_citations(f"{samples.explanation(n)} [1][2]", one) for n, one in enumerate(retrievals)]


RAG = {"retrieve_contexts": _contexts, "check_citations": _citations}
