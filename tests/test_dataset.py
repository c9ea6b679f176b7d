import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import cli, dataset
from harness.errors import InputError
from harness.tables import read_table, write_table

SEEDS = [
    {"input_id": f"s{n}", "prompt": f"Is loan {n} in arrears?", "expected_output": ("yes", "no")[n % 2]}
    for n in range(12)
]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def changed(**cells):
    return [SEEDS[0] | cells, *SEEDS[1:]]


def faults(rows, **rules):
    report = dataset.check(dataset.add("s", rows), **rules)
    return report.verdict, [check.name for check in report.checks if check.status != "passed"]


def test_versions_keep_their_rows_and_lineage():
    write_table("seeds.xlsx", SEEDS)
    first = dataset.add("seeds", "seeds.xlsx")
    assert dataset.add("seeds", SEEDS) == first
    second = dataset.add("seeds", SEEDS[1:])
    probes = dataset.add("probes", SEEDS, parent="seeds@1", generator="typos", seed=0, run="t.jsonl")
    assert (second.ref, second.parent) == ("seeds@v2", "seeds@v1")
    assert probes.lineage == {"parent": "seeds@v1", "generator": "typos", "seed": 0, "run": "t.jsonl"}
    assert dataset.load("seeds@v1").rows == read_table(first.path) == SEEDS
    assert dataset.load("seeds") == second


def test_a_data_frame_can_be_added():
    import pandas

    frame = pandas.DataFrame({"Case ID": [1, 2], "rate": [0.5, None], "day": pandas.to_datetime(["2025-01-31"] * 2)})
    assert dataset.add("s", frame).rows[1] == {"case_id": 2, "rate": None, "day": "2025-01-31"}


@pytest.mark.parametrize(
    ("rows", "rules", "verdict", "names"),
    [
        (SEEDS, {}, "PASS", []),
        (SEEDS, {"required": ["Topic"]}, "FAIL", ["schema"]),
        ([{"input_id": row["input_id"], "promt": "x"} for row in SEEDS], {}, "FAIL", ["schema", "size"]),
        ([{"amount": n} for n in (*range(10), "many")], {}, "WARN", ["schema"]),
        (changed(prompt=" "), {}, "FAIL", ["empties"]),
        (changed(expected_output=None), {}, "WARN", ["empties"]),
        (changed(input_id="s1"), {}, "FAIL", ["duplicates"]),
        (changed(prompt="is LOAN 2 in  arrears?"), {}, "WARN", ["duplicates"]),
        (changed(prompt="Is loan 1 in arrears?"), {}, "FAIL", ["duplicates"]),
        ([{"day": n, "story": f"Story {n % 11}. " * 20} for n in range(12)], {}, "WARN", ["duplicates"]),
        (SEEDS[:4], {}, "WARN", ["size"]),
        (SEEDS[:4], {"min_rows": 4}, "PASS", []),
        ([row | {"expected_output": "yes"} for row in SEEDS], {}, "WARN", ["coverage"]),
        (changed(expected_output="maybe"), {}, "WARN", ["coverage"]),
        (SEEDS, {"cover": ["Expected Output=maybe"]}, "FAIL", ["coverage"]),
        (SEEDS, {"cover": ["expected_output=YES"]}, "PASS", []),
        (SEEDS, {"cover": ["region"]}, "FAIL", ["coverage"]),
        (changed(prompt="Write to ann@example.com"), {}, "WARN", ["pii"]),
        (changed(notes={"card": "4111 1111 1111 1111"}), {}, "FAIL", ["pii"]),
        (changed(prompt="My card is 4111 1111 1111 1111"), {"fictional": True}, "WARN", ["pii"]),
        ([row | {"sut_response": "", "repeat": n} for row in SEEDS for n in (1, 2)], {}, "PASS", []),
        ([row | {"sut_response": ""} for row in SEEDS], {}, "WARN", ["coverage"]),
    ],
)
def test_each_fault_is_found_by_its_own_check(rows, rules, verdict, names):
    assert faults(rows, **rules) == (verdict, names)


def test_a_report_does_not_repeat_personal_data():
    report = dataset.check(dataset.add("s", changed(prompt="My card is 4111 1111 1111 1111")))
    assert not report
    assert "'prompt' holds personal data (card) in row 1" in json.dumps(report.to_dict())
    assert "4111" not in repr(report)


def test_promotions_are_logged():
    dataset.check(dataset.add("s", SEEDS))
    dataset.promote("s", by="ann")
    dataset.check(dataset.add("s", SEEDS[:4]))
    assert dataset.load("s@golden").rows == SEEDS
    for attempt in ({}, {"force": True, "reason": " "}, {"reason": "pilot"}):
        with pytest.raises(dataset.NotPromoted, match="force and a reason"):
            dataset.promote("s", **attempt)
    dataset.promote("s", force=True, reason="pilot", by="bo")
    log = dataset.log("s")
    assert [(p.ref, p.forced, p.reason, p.by, p.replaces) for p in log.promotions] == [
        ("s@v1", False, "", "ann", None),
        ("s@v2", True, "pilot", "bo", "s@v1"),
    ]
    assert (log.golden, log.states) == (["s@v2"], {"s@v1": "PASS", "s@v2": "WARN"})
    assert "s@v2 (golden)" in repr(log)


def test_force_does_not_promote_the_failed_the_stale_or_the_unchecked():
    def refused(ref, why):
        with pytest.raises(dataset.NotPromoted, match=why):
            dataset.promote(ref, force=True, reason="deadline")

    first = dataset.add("s", SEEDS)
    refused(first, "never checked")
    dataset.check(first)
    dataset.check(dataset.add("s", changed(prompt="")), min_rows=5)
    refused("s@v2", "FAIL")
    refused(first, "other rules")
    dataset.check(first)
    write_table(first.path, SEEDS[1:])
    refused(first, "edited")
    with pytest.raises(InputError, match="was edited"):
        dataset.load("s@v1")
    assert dataset.log().promotions == ()


def test_a_verdict_that_no_longer_holds_is_stale(monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("harness.dataset.quality.find_pii", lambda text: [])
        assert faults(changed(prompt="My card is 4111 1111 1111 1111")) == ("PASS", [])
    with pytest.raises(dataset.NotPromoted, match="was PASS and is now FAIL"):
        dataset.promote("s")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("promotions.json", "PASS", "WARN", "was edited"),
        ("v1.check.json", "PASS", "WARN", "was edited"),
        ("v1.json", '"format": 1', '"format": 2', "Upgrade"),
        ("rules.json", "{", "", "damaged"),
    ],
)
def test_edited_records_are_refused(name, old, new, message):
    dataset.promote(dataset.check(dataset.add("s", SEEDS)).version)
    path = Path("datasets/s", name)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        dataset.log()


def test_windows_line_ends_are_not_an_edit():
    dataset.check(dataset.add("s", SEEDS))
    for path in Path("datasets/s").glob("*.json*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert dataset.promote("s").verdict == "PASS"


def test_names():
    for name in ("../up", "a/b", "", "Loans", "con", "a@v1", "x" * 65):
        with pytest.raises(InputError, match="cannot name a dataset"):
            dataset.add(name, SEEDS)
    assert not list(Path().iterdir())
    dataset.add("loans", SEEDS)
    for ref, message in [("loan", "mean 'loans'"), ("loans@gold", "mean 'golden'"), ("loans@golden", "no golden")]:
        with pytest.raises(InputError, match=message):
            dataset.load(ref)


def test_concurrent_use_loses_nothing():
    def publish(n):
        return dataset.promote(dataset.check(dataset.add("s", changed(prompt=f"Question {n}"))).version).ref

    with ThreadPoolExecutor(6) as pool:
        refs = sorted(pool.map(publish, range(6)))
    assert refs == sorted(entry.ref for entry in dataset.log().promotions) == [f"s@v{n}" for n in range(1, 7)]


def test_the_command_line(capsys):
    def driftlab(line):
        return cli.main(["dataset", *line.split(), "--store", "kept"]), *capsys.readouterr()

    write_table("seeds.csv", SEEDS)
    assert json.loads(driftlab("add s seeds.csv --seed 7 --json")[1])["seed"] == 7
    assert driftlab("promote s")[0] == driftlab("check s --required topic")[0] == 1
    code, printed, _ = driftlab("check s --required --min-rows 20")
    assert (code, printed.splitlines()[0]) == (0, "s@v1: WARN")
    assert driftlab("promote s --force --reason pilot")[:2] == (0, "s@v1 is golden (forced past WARN). Reason: pilot\n")
    assert json.loads(driftlab("log --json")[1])["golden"] == ["s@v1"]
    assert read_table(driftlab("path s@golden")[1].strip()) == SEEDS
    assert driftlab("check t")[0] == driftlab("add s missing.csv")[0] == 2


def test_a_mistyped_rule_is_named_until_it_is_dropped():
    version = dataset.add("s", SEEDS)
    dataset.check(version, cover=["expected_outpt"])
    shown = repr(dataset.check(version))
    assert "Did you mean 'expected_output'" in shown and "rules: cover expected_outpt" in shown
    assert dataset.check(version, cover=[]).verdict == "PASS"


def test_a_missing_file_is_named_as_missing():
    dataset.add("s", SEEDS).path.unlink()
    with pytest.raises(InputError, match="is missing. Restore it"):
        dataset.load("s")


def test_any_value_reads_back_unedited():
    rows = [{"account": 10**22 + 1, "rate": 1e-7, "note": "café\u2028\x00", "tags": {"b": [1.0], "a": None}}]
    assert dataset.add("s", rows).rows == rows


@pytest.mark.parametrize(
    ("rules", "verdict"), [({"min_rows": 1}, "PASS"), ({"min_rows": 2}, "WARN"), ({"required": ["region"]}, "FAIL")]
)
def test_a_check_is_true_unless_it_fails(rules, verdict):
    quality = dataset.check(dataset.add("one", [{"question": "Why?"}]), **rules)
    assert (quality.verdict, bool(quality)) == (verdict, verdict != "FAIL")
