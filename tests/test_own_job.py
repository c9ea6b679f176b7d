"""An analyst's whole job, from the command line, on the real complaints as a spreadsheet."""

import csv
import json
from collections import Counter
from pathlib import Path

import openpyxl
import pypdfium2

import harness
from harness.cli import main

TEAMS = {
    "Credit reporting, credit repair services, or other personal consumer reports": "reporting",
    "Debt collection": "debt",
    "Mortgage": "mortgage",
    "Credit card or prepaid card": "card",
    "Credit card": "card",
    "Checking or savings account": "account",
    "Bank account or service": "account",
    "Student loan": "student",
    "Vehicle loan or lease": "vehicle",
    "Money transfer, virtual currency, or money service": "transfer",
    "Payday loan, title loan, or personal loan": "personal",
    "Payday loan": "personal",
    "Consumer Loan": "personal",
}
NAMES = list(dict.fromkeys(TEAMS.values()))
TASK = {
    "template": "Complaint: {narrative}",
    "output_schema": {"type": "object", "required": ["team"], "properties": {"team": {"enum": NAMES}}},
    "id_column": "Complaint ID",
    "expected_column": "Product",
    "max_chars": {"narrative": 600},
}


def route(prompt, names):
    """The scripted model: the first team that the prompt names."""
    return next((name for name in names if name in prompt.lower()), "reporting")


def save_as_an_analyst_would(source):
    with source.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file)
    book = openpyxl.Workbook()
    for row in (["Complaints received"], [], ["Complaint ID", "Date Received", "Product", "Issue", "Narrative"]):
        book.active.append(row)
    for number, *rest in rows:
        book.active.append([int(number), *rest])
    book.save("complaints.xlsx")
    return {row[0]: TEAMS[row[2]] for row in rows}


def test_from_a_spreadsheet_to_a_signed_baseline(eval_data, serve, capsys):
    def driftlab(command):
        code = main([*command.split(), "--json"])
        printed = capsys.readouterr()
        return code, printed.err if code == 2 else json.loads(printed.out)

    teams = save_as_an_analyst_would(eval_data / "complaints" / "cfpb_complaints.csv")
    known = list(NAMES)
    server = serve(lambda received: json.dumps({"team": route(received.body["messages"][-1]["content"], known)}))
    work = f"triage.json --cases complaints.xlsx --sample 27 --balanced --model router --base-url {server.url}"

    Path("triage.json").write_text(json.dumps({"triage": TASK}))
    code, message = driftlab(f"run --task {work}")
    assert code == 2 and "label_map" in message and "Payday loan'" in message and not server.received

    Path("triage.json").write_text(json.dumps({"triage": TASK | {"label_map": TEAMS}}))
    assert driftlab(f"run --task {work} --repeats 2 --output trace.jsonl")[0] == 0
    prompts = {call["case_id"]: call["prompt"] for call in harness.Trace("trace.jsonl")}
    assert Counter(teams[number] for number in prompts) == dict.fromkeys(NAMES, 3)
    assert max(map(len, prompts.values())) <= len("Complaint: ") + 600
    right = sum(route(prompt, NAMES) == teams[number] for number, prompt in prompts.items())
    assert 0 < right < 27

    enough, too_much = (f"--min-answers 2 --min-overall-accuracy {(right + more) / 27}" for more in (0, 1))
    assert driftlab(f"gate trace.jsonl {enough}")[0] == 0
    assert driftlab(f"gate trace.jsonl {too_much}")[0] == 1

    assert driftlab(f"baseline --suite {work} --skip sampling --output baseline.json")[0] == 0
    assert driftlab("check baseline.json --output pack.json")[1]["verdict"] == "PASS"
    assert driftlab("verify pack.json")[0] == 0
    assert driftlab(f"report trace.jsonl pack.json {enough} --output binder.pdf")[1]["passed"]
    with pypdfium2.PdfDocument("binder.pdf") as pages:
        text = "".join(page.get_textpage().get_text_range() for page in pages)
    assert f"{right / 27:.1%}" in text and all(f"{name} (3 cases)" in text for name in NAMES)

    known.clear()  # the vendor's model now sends everything to one team
    code, pack = driftlab("check baseline.json --output later.json")
    assert (code, pack["lanes"]["performance"]) == (1, "ALERT")
