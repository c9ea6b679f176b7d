import hashlib
import json
import re
import shlex
from pathlib import Path

import lxml.html
import pytest

import harness
from harness import InputError, report
from harness.checks import PASSED, Check, Result
from harness.cli import main
from harness.compliance.frameworks import FRAMEWORKS
from harness.display import Table

MARKUP = '<script>document.title="ran"</script><img src="pixel.png"><b>=1+1 &amp;'
SUITE = {"format": 1, "temperature": 0, "cases": {"task": {"prompts": [{"question": "Approve?"}]}}}
DRIFTED = ["Revenue was $5 million."] * 14 + ["Revenue was $9 million.", TimeoutError("too slow")]


def text_of(made):
    return " ".join(lxml.html.fromstring(made.html()).body.itertext())


def framework_rows(made):
    (section,) = (section for section in made.document.sections if section.title == "Evidence by framework")
    return {row[0].split()[0]: (row[1], row[3]) for row in section.parts[-1].rows}


def test_it_shows_the_gates_verdict_and_the_evidence(trace_of):
    trace = trace_of(DRIFTED, system_prompt="Answer briefly.")
    made = report(trace)
    assert not made and made.document.reason == harness.gate(trace).reason
    text = text_of(made)
    identity = harness.drift(trace).models[0].rates["identity"]
    digest = hashlib.sha256(trace.read_bytes()).hexdigest()
    for wanted in (str(identity), "Added: 9,000,000 USD", "too slow", "Answer briefly.", "Live, from", digest):
        assert wanted in text
    assert "<mark>9 </mark>" in made.html()
    assert "compliant" not in text.lower() and str(trace.parent) not in text


def command_of(made):
    return shlex.split(lxml.html.fromstring(made.html()).findtext(".//pre"))[1:]


def first_screen(made):
    return " ".join(lxml.html.fromstring(made.html()).find(".//header").itertext())


def recomputed(made, capsys):
    assert main([*command_of(made), "--json"]) == 0
    return json.loads(capsys.readouterr().out)["verdict"]


def test_the_printed_command_makes_the_same_bytes_and_replaces_nothing(trace_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = report(trace_of(DRIFTED[:15]), title="-Q1 review", min_answers=15, min_facts=0.9, output="report.html")
    assert made.passed and not Path(command_of(made)[-1]).exists()
    assert main(command_of(made)) == 0
    assert Path(command_of(made)[-1]).read_bytes() == made.path.read_bytes()


def test_the_command_tells_files_of_one_name_apart(trace_of, tmp_path, monkeypatch, capsys):
    paths = [tmp_path / quarter / "trace.jsonl" for quarter in ("q1", "q2")]
    for path, answers in zip(paths, (["Fine."] * 16, DRIFTED), strict=True):
        path.parent.mkdir()
        trace_of(answers).rename(path)
    made = report(*paths)
    assert "Failed: q2/trace.jsonl" in first_screen(made) and str(tmp_path) not in made.html()
    monkeypatch.chdir(tmp_path)
    assert recomputed(made, capsys) == "Failed"
    assert Path(command_of(made)[-1]).read_text(encoding="utf-8") == made.html()


def test_the_command_carries_the_key_to_a_reviewer(tmp_path, monkeypatch, capsys):
    def steady(prompt):
        return "Yes."

    harness.baseline(SUITE, steady, output="b.json")
    made = report(harness.check("b.json", steady, output="pack.json"))
    monkeypatch.setenv("DRIFTLAB_HOME", str(tmp_path / "reviewer"))
    assert not report("pack.json")
    assert recomputed(made, capsys) == made.document.headline == "Passed"


def test_the_command_owns_up_to_what_it_leaves_out(trace_of):
    assert "may be better than this one" in text_of(report(trace_of(["Fine."] * 16), Result(())))


@pytest.mark.parametrize("name", ["notes.html", "notes.pdf"])
def test_it_replaces_only_its_own_reports(trace_of, name):
    trace, mine = trace_of(DRIFTED), Path(name)
    mine.write_bytes(b"my notes")
    with pytest.raises(InputError, match="is not a report"):
        report(trace).save(mine)
    assert main(["report", str(trace), "--output", name]) == 2 and mine.read_bytes() == b"my notes"
    assert main(["report", str(trace), "--output", name, "--overwrite"]) == 0
    assert report(trace, output=mine).path == mine


def test_the_first_screen_names_every_failing_file_and_an_alert_first():
    row = {"question": "What does a wire cost?", "documents": ["A wire costs $42."], "response": "It costs $99."}
    audits = [f"audit-of-branch-number-{number}.json" for number in range(40)]
    for name in audits:
        harness.judge([row], method="rules", output=name)
    harness.baseline(SUITE, lambda prompt: "Yes.", output="b.json")
    harness.check("b.json", lambda prompt: "No.", output="pack.json")
    made = report(*audits, "b.json", "pack.json")
    assert made.document.reason.splitlines()[1] == "ALERT: pack.json."
    assert [name for name in audits if name not in made.document.reason] == []
    assert "Alert: the system has changed" in first_screen(made)


def test_no_flag_stands_outside_the_command_and_terms_are_explained_once(trace_of):
    cut = trace_of(DRIFTED)
    cut.write_text(re.sub(r',"seal":\{.*?\}', "", cut.read_text(encoding="utf-8")), encoding="utf-8")
    made = report(harness.run("summary", "recorded:135m"), cut, min_paths=0.5, min_identity=0.9)
    command = lxml.html.fromstring(made.html()).findtext(".//pre")
    assert "--min-paths" in command and not re.findall(r"\s--\w+", text_of(made).replace(command, ""))
    assert "Case: one question" in first_screen(made) and text_of(made).count("Case: one question") == 1


def test_facts_change_from_the_commonest_facts_whatever_the_wording(trace_of):
    wordings = ["The fee is $25.", "It costs $25.", "You pay $25.", "That is $25."]
    text = text_of(report(trace_of([*wordings * 3, *["The fee is $99."] * 4])))
    assert "Dropped: 25 USD\nAdded: 99 USD" in text and "Dropped: 99" not in text


def test_a_framework_with_a_check_that_was_not_made_is_not_green():
    rule, *others = FRAMEWORKS["FCRA"].values()
    checks = [Check(one.name, PASSED, rule=one.source) for one in (rule, *others)]
    assert framework_rows(report(Result(tuple(checks[1:]))))["FCRA"][0] == "not assessed"
    assert framework_rows(report(Result(tuple(checks))))["FCRA"][0] == "passed"


def two_models(right_cases):
    """Traces of models that get the first so many of 30 cases right."""
    cases = [{"id": str(n), "question": str(n), "expected_decision": "APPROVE"} for n in range(30)]
    task = {"name": "t", "labels": ["APPROVE", "DENY"], "prompts": cases}
    for name, right in right_cases.items():

        def model(prompt, right=right):
            return "APPROVE" if int(prompt) < right else "DENY"

        model.__name__ = model.__qualname__ = name
        yield harness.run(task, model, 2, output=f"{name}.jsonl")


def test_each_model_has_a_verdict_and_the_better_is_named():
    traces = list(two_models({"old": 12, "new": 30}))
    made = report(*traces, min_answers=2)
    table, said = made.document.opening
    assert re.match(r"\S*new is more accurate than \S*old: 100.0% against 40.0% .* less than 1 time in 1,000", said)
    assert [row[1:3] for row in table.rows] == [["failed", "18 of 30"], ["passed", "0 of 30"]]
    assert said in first_screen(made) and not made
    assert report(harness.compare(*traces), min_answers=2).html() == made.html()


def test_a_gap_that_chance_explains_names_no_winner():
    assert "not shown to be more accurate" in first_screen(report(*two_models({"old": 28, "new": 30})))


def test_a_comparison_of_logs_is_shown_but_cannot_pass():
    rows = (f"{model},{case},{model}" for model in ("approve", "deny") for case in "aabb")
    Path("log.csv").write_text("\n".join(["model,case_id,decision", *rows]), encoding="utf-8")
    made = report(harness.compare("log.csv"))
    assert made.document.headline == "Not assessed" and "equally consistent" in first_screen(made)


def test_a_long_prompt_shows_both_ends_and_the_limits_fit_the_run(trace_of):
    prompt = f"Opening. {'filler ' * 40}4111 1111 1111 1111 {'filler ' * 3000}Question?"
    text = text_of(report(trace_of({prompt: "abaa"}, {"id": "a"})))
    assert re.search(r"Prompt: Opening\..* \[\.\.\.\] filler .*Question\?", text) and "4111" not in text
    assert "After 4 identical answers to a case, the 95% interval still reaches down to 51.0%" in text


def test_personal_numbers_are_masked(trace_of):
    card = "4111 1111 1111 1111"
    page = report(trace_of([f"Card {card}.", "No card, 5 days."], {"question": "a"}, system_prompt=card)).html()
    assert "[card ****1111]" in page.replace("<mark>", "").replace("</mark>", "") and "4111" not in page


def test_frameworks_say_what_was_and_was_not_assessed(trace_of):
    trace = trace_of(["We declined because you are a widow."] * 16, {"compliance_requirements": ["ECOA"]})
    rows = framework_rows(report(trace))
    assert rows["ECOA"][0] == "failed"
    assert re.search(r"prohibited_basis: 16 failed.*Not assessed:.*ecoa_notice", rows["ECOA"][1], re.S)
    assert "No case asked" in rows["GDPR"][1]
    assert {rows[name][0] for name in ("FCRA", "GDPR", "EU", "FSB", "SR")} == {"not assessed"}


def test_every_trace_and_result_counts(trace_of):
    good, bad = trace_of(["Fine."] * 16), trace_of(DRIFTED)
    assert report(good, [good], Result((Check("mine", PASSED),)))
    assert not report(good, bad) and f"a ({bad.name})" in text_of(report(good, bad))
    assert report(good, Result(())).document.headline == "Not assessed"
    unlawful = report(good, harness.compliance.validate("We declined because you are a widow.", ["ECOA"]))
    assert not unlawful and framework_rows(unlawful)["ECOA"][0] == "failed"


def test_audits_and_probes_as_files_or_objects(tmp_path):
    row = {"question": "What does a wire cost?", "documents": ["A wire costs $42."], "response": "It costs $42."}
    audit = harness.judge([row], method="rules", output=tmp_path / "audit.json")
    seeds = [{"input_id": "a", "prompt": "The score is 780. Approve or deny?", "expected_output": "APPROVE"}]
    biased = lambda prompt: "DENY" if "71 years" in prompt else "APPROVE"  # noqa: E731
    scores = harness.probes.run("decision_flip", seeds, biased, output=tmp_path / "flip.json")
    assert report(tmp_path / "audit.json") and report(audit)
    for sources in ((audit, scores), (tmp_path / "audit.json", tmp_path / "flip.json")):
        made = report(*sources, output=tmp_path / "r.pdf")
        assert [check.status for check in made.result.checks] == ["passed", scores.result.status]
        assert not made and "drift gate was not applied" in text_of(made)
    edited = (tmp_path / "audit.json").read_text(encoding="utf-8").replace("It costs $42", "It costs $24")
    (tmp_path / "audit.json").write_text(edited, encoding="utf-8")
    assert not report(tmp_path / "audit.json")


def test_a_baseline_needs_the_trusted_key(tmp_path):
    harness.baseline(SUITE, lambda prompt: "Yes.", key=tmp_path / "theirs.key", output=tmp_path / "b.json")
    harness.baseline(SUITE, lambda prompt: "Yes.", output=tmp_path / "mine.json")
    assert report(tmp_path / "b.json", public_key=tmp_path / "theirs.pub")
    assert "(lambda)" in dict(report(tmp_path / "mine.json").document.facts)["Evidence"]
    untrusted = report(tmp_path / "b.json").document
    assert untrusted.headline == "Failed" and "lambda" not in dict(untrusted.facts)["Evidence"]


def test_a_long_table_is_cut_and_says_so():
    class Long(Result):
        def blocks(self):
            return [Table(["row"], [["x" * 9000]] * 5000)]

    assert "first 100 of 5,000 rows" in report(Long(())).html()


def test_bad_input_exits_2_and_writes_nothing(trace_of, tmp_path):
    trace = trace_of(DRIFTED)
    before = trace.read_bytes()
    (other := tmp_path / "other.json").write_text(json.dumps({"kind": "recipe"}), encoding="utf-8")
    for arguments in ((trace, "--output", trace), (other, "--output", tmp_path / "r.html"), (tmp_path,)):
        assert main(["report", *map(str, arguments)]) == 2
    assert trace.read_bytes() == before and not (tmp_path / "r.html").exists()
    with pytest.raises(InputError, match="not int"):
        report(3)


def test_in_a_browser_nothing_runs_and_nothing_is_fetched(trace_of, tmp_path, chromium):
    from playwright.sync_api import sync_playwright

    trace = trace_of({MARKUP: [MARKUP, "x" * 300, RuntimeError(MARKUP)]}, system_prompt=MARKUP)
    made = report(trace, title=f"</title>{MARKUP}", output=tmp_path / "r.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 700})
            page.goto(made.path.as_uri())
            verdict = page.locator(".verdict").bounding_box()
            assert verdict["y"] + verdict["height"] < 700
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.title() != "ran" and page.locator("img, b:not(summary > b)").count() == 0
        assert page.locator("script").count() == 1
        assert MARKUP in page.inner_text("main")
    assert set(requests) == {made.path.as_uri()} and not complaints


def test_the_tier_comes_with_accuracy(tmp_path):
    made = report(harness.run("summary", "recorded:135m"), output=tmp_path / "r.html")
    assert "Consistency tier 2, accuracy 34.4%" in made.path.read_text(encoding="utf-8")


def test_an_edited_probe_result_is_not_verified():
    seeds = [{"input_id": "a", "prompt": "The score is 780. Approve or deny?", "expected_output": "APPROVE"}]
    harness.probes.run("decision_flip", seeds, lambda text: "DENY" if "71 y" in text else "APPROVE", output="p.json")
    edited = Path("p.json").read_text(encoding="utf-8").replace('"failed"', '"passed"')
    Path("p.json").write_text(re.sub(r'"score": ?[\d.]+', '"score": 1.0', edited), encoding="utf-8")
    made = report("p.json")
    assert made.document.headline == "Failed" and "edited" in made.document.reason


def test_an_audits_worst_rows_show_question_source_and_reason():
    row = {"question": "What does a wire cost?", "documents": ["A wire costs $42."], "response": "It costs $99."}
    harness.judge([row], method="rules", output="audit.json")
    page = lxml.html.fromstring(report("audit.json").html())
    (shown,) = (one.text_content() for one in page.iter("tr") if row["question"] in one.text_content())
    assert "A wire costs $42." in shown and "It costs $99." in shown


def test_the_users_own_words_are_not_taken_for_terms(trace_of):
    trace = trace_of({"Close this alert on the watch list?": DRIFTED}, system_prompt="Add a label.")
    text = text_of(report(trace))
    assert "Case: one question" in text and not re.findall("Alert:|Watch:|Label:", text)


def test_an_episode_shows_what_its_own_tools_gave(trace_of):
    def episode(result):
        return {"response": "Close it.", "tool_calls": [{"name": "screen", "arguments": {}, "result": result}]}

    made = report(trace_of({"a": [episode({"hits": 0})], "b": [episode("card 4111 1111 1111 1111 <b>is listed")]}))
    first, second = (case.text_content() for case in lxml.html.fromstring(made.html()).findall(".//details"))
    assert 'screen gave: {"hits":0}' in first and "<b>is listed" in second
    assert "4111 1111 1111" not in made.html()
