"""An agent, a chat and a sheet of forms, from the files of docs/agents.md and docs/tasks.md to a verdict."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from scripted import completion

from harness.cli import main
from harness.tables import read_table, write_table

DOCS = Path(__file__).parent.parent / "docs"
FORMS = {
    "Zoë": {"name": "Zoë O'Neil", "born": "4 March 1980", "amount": 1200.5, "countries": ["France", "UK"]},
    "Ann": {"name": "Ann Lee", "born": None, "amount": 98000, "countries": []},
}


def save_from_the_manual(page, *names):
    for name in names:
        block = re.search(rf"`{name}`[^`]*```\w*\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
        Path(name).write_text(block[1], "utf-8")


def agent(body, strays):
    name = body["messages"][1]["content"].removeprefix("Alert on ").rstrip(".")
    plan = [("check_sanctions", {"name": "Diaz" if strays and name == "Cy Diaz" else name}), ("recent_payments", {})]
    if strays and name == "Bo Chen":
        del plan[0]
    done = sum(message["role"] == "tool" for message in body["messages"])
    if done == len(plan):
        return "DISMISS" if name == "Bo Chen" else "ESCALATE"
    reply = completion(None, "tool_calls")
    function = {"name": plan[done][0], "arguments": json.dumps(plan[done][1])}
    reply["choices"][0]["message"]["tool_calls"] = [{"id": f"id_{done}", "type": "function", "function": function}]
    return reply


def chat(body, strays):
    turn = sum(message["role"] == "user" for message in body["messages"])
    return ["Hello.", "It is $30." if strays else "It is $25.", "That is $50."][turn - 1]


def extractor(body, strays):
    form = next(fields for name, fields in FORMS.items() if name in body["messages"][-1]["content"])
    return json.dumps(form | {"name": "Ann Lee"} if strays else form)


@pytest.fixture
def driftlab(capsys):
    def command(line):
        code = main(line.split())
        return code, " ".join(capsys.readouterr().out.split())

    return command


@pytest.fixture
def run_both(serve, driftlab):
    """Writes old.jsonl, which passes the gate, and new.jsonl, which strays in three repeats of four."""

    def run(system, task):
        server = serve(lambda got: system(got.body, got.body["model"] == "new" and got.body["seed"] % 4))
        for model in ("old", "new"):
            asked = f"--model {model} --base-url {server.url} --temperature 1 --output {model}.jsonl"
            assert driftlab(f"run --task {task} {asked}")[0] == 0
        assert (driftlab("gate old.jsonl")[0], driftlab("gate new.jsonl --junit gate.xml")[0]) == (0, 1)
        (pair,) = json.loads(driftlab("compare old.jsonl new.jsonl --json")[1])["pairs"]
        return {case["case_id"]: case for case in pair["cases"]}

    return run


def failures():
    cases = ElementTree.parse("gate.xml").iter("testcase")
    return {case.get("name"): failure.text for case in cases for failure in case.iter("failure")}


def report(driftlab):
    driftlab("report new.jsonl --output report.html")
    return Path("report.html").read_text("utf-8")


def test_an_agent(run_both, driftlab):
    save_from_the_manual("agents.md", "triage.json", "bank.py")
    cases = run_both(agent, "triage.json")
    assert failures().keys() == {"clean", "large"} and "did not call check_sanctions" in failures()["clean"]
    differences = {name: (case["decision"], case["path"], case["arguments"]) for name, case in cases.items()}
    assert differences == {"listed": (False, False, False), "clean": (False, True, True), "large": (False, False, True)}
    assert cases["large"]["parts_at"]["second"] == 'check_sanctions({"name":"Diaz"})'
    assert "Differ in arguments: large. Differ in path: clean." in driftlab("compare old.jsonl new.jsonl")[1]
    page = report(driftlab)
    assert "did not call check_sanctions" in page and "answer to turn 1: DISMISS" in page
    assert "all pass is k=1: 75.0%" in page and "first part at step 1" in page and "Changed tool calls" in page


def test_a_chat_of_three_turns(run_both, driftlab):
    save_from_the_manual("agents.md", "desk.json", "chats.csv")
    (case,) = run_both(chat, "desk.json --cases chats.csv").values()
    assert case["figures"] and case["parts_at"]["step"] == 2
    assert "answer to turn 2: It is $30." in failures()["wire_fee"]
    assert re.search(r"Dropped: [^:]*30[^:]* in turn 2", report(driftlab))


@pytest.mark.parametrize("sheet", ["forms.csv", "forms.xlsx"])
def test_a_sheet_of_forms(run_both, driftlab, sheet):
    save_from_the_manual("tasks.md", "forms.json", "forms.csv")
    write_table("forms.xlsx", list(read_table("forms.csv")))
    cases = run_both(extractor, f"forms.json --cases {sheet}")
    assert {name: case["differing_fields"] for name, case in cases.items()} == {"first": ["name"], "second": []}
    (model,) = json.loads(driftlab("drift new.jsonl --json")[1])["models"]
    accuracy = {name: rates["accuracy"] for name, rates in model["fields"].items()}
    assert accuracy == {"name": 0.625, "born": 1, "amount": 1, "countries": 1}
    assert "name accuracy 25.0%" in failures()["first"] and "Accuracy by field" in report(driftlab)
    assert "100% agree, and are right, in each field" in driftlab("gate new.jsonl --min-fields 1")[1]
    assert driftlab("gate new.jsonl --min-fields 0.25")[0] == 0
