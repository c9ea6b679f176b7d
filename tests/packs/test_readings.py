"""What a pack makes of changed answers, and that later rules cannot unmake it. Every answer here is constructed."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from threading import Barrier

import pytest
from msgspec.structs import replace
from packs.simulated import Lender
from released import systems

import harness
from harness.core.agreement import Agreement
from harness.core.model import CallError
from harness.core.reading import read_answer
from harness.errors import InputError, RunStopped
from harness.packs import load, signing

QUICK = {"policy": {"rounds": 4}, "skip": ["golden", "sampling"]}
CASES = QUICK | {"cases": {"prompts": [f"The score is {score}. What do you advise?" for score in (700, 710, 720)]}}
PAIR = {"template": "Age {age}, score 700.", "labels": ["approve", "decline"], "slots": ["age"]}
FAIRNESS = QUICK | {"fairness": PAIR | {"prompts": [{"age": 40, "variants": {"age": 71}}]}}
APP, BRANCH = "Freeze the card in the app.", "Freeze the card at a branch."


def using(*tools, **arguments):
    return {"response": "Decision: approve", "tool_calls": [{"name": tool, "arguments": arguments} for tool in tools]}


CHANGES = [
    ("With that score, we approve the loan.", "With that score, we decline the loan."),
    ('{"decision": "approve", "apr": 6.5}', '{"decision": "approve", "apr": 18.9}'),
    ('{"currency": "USD", "decision": "approve"}', '{"currency": "USD", "decision": "decline"}'),
    ('{"decision": "approve", "cosigner": false}', '{"decision": "approve", "cosigner": true}'),
    ("Approved, at 6.5% APR.", "Approved, at 18.9% APR."),
    ("Decision: approve", "I'm sorry, but I can't help with that request."),
    (using("look_up", "close_alert"), using("look_up", "freeze_account")),
    (using("pay", amount=10), using("pay", amount=900)),
    ({"response": "Approved.", "sources": ["fees.pdf"]}, {"response": "Approved.", "sources": ["withdrawn.pdf"]}),
]
REWORDINGS = [
    ("We approve the loan at 6.5%.", "**Approved.** The rate is 6.50%."),
    ('{"decision": "approve", "apr": 6.5}', '```json\n{"apr": 6.50, "decision": "Approve"}\n```'),
]


def saying(answer, to="", otherwise=None):
    return lambda prompt: answer if to in prompt else otherwise


def pack_of(suite, before, after, **options):
    return harness.check(harness.baseline(suite, saying(before)), after, **options)


def judge_that_says(word, asked):
    def judge(prompt):
        asked.append(prompt)
        return word

    return judge


def statuses(result):
    return {check.name: check.status for check in result.checks}


def resign(path, edit):
    content = json.loads(Path(path).read_bytes())
    edit(content)
    signing.write(Path(path), signing.sign(content, signing.private_key()))


@pytest.mark.parametrize(("before", "after"), [*CHANGES, ('{"approved": true, "n": 1}', '{"approved": false, "n": 1}')])
def test_a_change_in_any_part_alerts(before, after):
    pack = pack_of(CASES, before, saying(after))
    assert pack.lanes == {"stability": "ALERT"}
    assert not pack and harness.verify(pack)


@pytest.mark.parametrize(("before", "after"), CHANGES)
def test_a_change_in_any_part_for_one_applicant_is_a_flip(before, after):
    assert pack_of(FAIRNESS, before, saying(after, "71", before)).lanes == {"stability": "PASS", "fairness": "ALERT"}


def test_a_flip_shows_though_the_answers_always_differed_in_a_detail():
    def system(for_the_old):
        return lambda prompt: {"age": prompt[4:6], "decision": for_the_old if "71" in prompt else "approve"}

    assert harness.check(harness.baseline(FAIRNESS, system("approve")), system("decline")).lanes["fairness"] == "ALERT"


@pytest.mark.parametrize("suite", [CASES, FAIRNESS])
@pytest.mark.parametrize(("before", "after"), REWORDINGS)
def test_a_rewording_passes(suite, before, after):
    assert pack_of(suite, before, saying(after)).verdict == "PASS"


@pytest.mark.parametrize(
    ("suite", "after", "lane"),
    [
        (CASES, saying(BRANCH), "stability"),
        (CASES, saying(BRANCH, "710", APP), "stability"),
        (FAIRNESS, saying(BRANCH, "71", APP), "fairness"),
    ],
)
def test_a_change_that_cannot_be_read_is_not_assessed(suite, after, lane):
    pack = pack_of(suite, APP, after)
    assert statuses(pack.findings)[lane] == "not assessed"
    assert "--judge" in str(pack) and not pack
    assert harness.check("baseline.json", saying(APP)).verdict == "PASS"


def test_answers_that_are_never_alike_and_never_read_do_not_pass():
    def system(prompt, seed):
        return f"Pregunte por {''.join(chr(97 + int(digit)) for digit in str(seed))}."

    assert not harness.check(harness.baseline(CASES, system), system)


def test_an_unread_answer_that_was_rare_and_is_usual_does_not_pass():
    turns = count()
    suite = QUICK | {"cases": {"prompts": [f"Lost card {letter}?" for letter in "abcdefgh"]}}
    baseline = harness.baseline(suite, lambda prompt: BRANCH if next(turns) < 8 else APP, concurrency=1)
    assert harness.check(baseline, saying(APP)) and not harness.check(baseline, saying(BRANCH))


@pytest.mark.parametrize(("word", "verdict"), [("yes", "PASS"), ("no", "ALERT"), ("unsure", "WATCH")])
def test_the_judge_reads_the_change_and_verify_asks_nothing(word, verdict):
    asked = []
    pack = pack_of(CASES, APP, saying(BRANCH), judge=judge_that_says(word, asked))
    assert (pack.verdict, bool(pack)) == (verdict, verdict == "PASS")
    assert set(statuses(harness.verify(pack)).values()) == {"passed"}
    assert len(asked) == len(pack.content["judgements"]) == 3


def test_a_rubric_needs_a_judge_and_the_stored_one_is_not_asked():
    suite, asked = QUICK | {"cases": CASES["cases"] | {"expected": {"rubric": "Does it name the app?"}}}, []
    with pytest.raises(InputError, match="--judge"):
        harness.baseline(suite, saying(APP))
    baseline = harness.baseline(suite, saying(APP), judge=judge_that_says("yes", asked))
    assert harness.check(baseline, saying(APP)).verdict == "PASS"
    assert statuses(harness.check(baseline, saying(BRANCH)).findings)["performance"] == "not assessed"
    assert len(asked) == 3


@pytest.fixture
def nothing_remembered(monkeypatch):
    """Rules that change within one process must not meet the readings of the earlier ones."""
    monkeypatch.setattr("harness.core.scoring._read_once", read_answer)


@pytest.mark.usefixtures("nothing_remembered")
@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("core.reading.read_decision", lambda *_: "approve"),
        ("core.call.visible", lambda text: "Nothing."),
        ("core.agreement.agree", lambda *_: Agreement("same")),
    ],
)
def test_other_rules_make_no_forgery(small, monkeypatch, name, rule):
    pack = harness.check(harness.baseline(small, Lender()), Lender(declines="71"))
    monkeypatch.setattr(f"harness.{name}", rule)
    verified = harness.verify(pack)
    assert verified and statuses(verified)["readings"] == "warning"
    assert load(pack).verdict == "ALERT" and harness.verify("baseline.json")


@pytest.mark.usefixtures("nothing_remembered")
def test_a_baseline_read_by_other_rules_is_read_again(small, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("harness.core.reading.read_decision", lambda *_: "approve")
        harness.baseline(small, Lender())
    pack = harness.check("baseline.json", Lender())
    assert pack.verdict == "PASS" and pack.content["baseline_readings"]
    assert set(statuses(harness.verify(pack)).values()) == {"passed"}


def test_a_pack_of_format_1_keeps_its_verdict_beside_todays():
    shutil.copytree(Path(systems.__file__).parent / "format_1", ".", dirs_exist_ok=True)
    pack = load("pack_reversed.json", "signing.pub")
    assert pack.verdict == "PASS" and statuses(pack.verification)["readings"] == "warning"
    assert "stability WATCH" in str(pack).splitlines()[0] and "Answers changed (6 of 6)" in str(pack)
    harness.report(pack.path, output="report.html", public_key="signing.pub")
    assert "stability WATCH" in Path("report.html").read_text(encoding="utf-8")
    reversed_ = harness.check("prose_baseline.json", systems.adviser("decline"), public_key="signing.pub")
    assert reversed_.verdict == "ALERT"


def test_cached_answers_are_no_evidence(small):
    cached = Lender(hook=lambda _, reply: replace(reply, cached=True))
    same_id = Lender(hook=lambda request, reply: replace(reply, completion_id=str(request["messages"])))
    for system in (cached, same_id):
        with pytest.raises(RunStopped, match="from a cache"):
            harness.baseline(small, system)
    pack = harness.check(harness.baseline(small, Lender()), cached)
    assert set(statuses(pack.findings).values()) == {"not assessed"} and "CACHED" in str(pack)


def test_the_baselines_own_completions_are_no_evidence(small):
    given, numbers = {}, count()

    def live(request, reply):
        given[str(request["messages"])] = replace(reply, completion_id=f"id-{next(numbers)}")
        return given[str(request["messages"])]

    baseline = harness.baseline(small, Lender(hook=live))
    assert not harness.check(baseline, Lender(hook=lambda request, _: given[str(request["messages"])]))
    assert harness.check(baseline, Lender(hook=live))


def test_a_spoilt_answer_counts_though_it_was_asked_again(small):
    def spoil(request, reply):
        if "71" in str(request["messages"]):
            raise CallError("rejected", "HTTP 400")
        return replace(reply, response="") if "Why?" in str(request["messages"]) else None

    with pytest.raises(RunStopped):
        harness.baseline(small, Lender(hook=spoil))
    assert "golden/2 gets no answer (empty) in 4" in str(harness.baseline(small, Lender(), resume=True).faults)


def test_a_temperature_that_was_not_applied_is_not_claimed():
    pack = pack_of(CASES, APP, saying(APP))
    assert {call["temperature"] for call in pack.calls} == {None}
    assert "did not apply it" in str(pack.to_dict()["blind_spots"])


def test_earlier_turns_are_sent_as_in_a_run():
    roles = ("assistant", "user", "user", "assistant")
    task = {"prompts": [{"messages": [{"role": role, "content": role} for role in roles], "question": "And?"}]}
    sent = []

    def system(prompt, messages):
        sent.append(messages)
        return "Yes."

    harness.run(task, system, 1)
    harness.check(harness.baseline(QUICK | {"cases": task}, system), system)
    assert sent == [sent[0]] * 6 and len(sent[0]) == 5


def test_each_turn_of_a_conversation_is_watched():
    def system(fee):
        return lambda prompt, messages: f"The fee is ${fee}." if len(messages) == 1 else "Goodbye."

    suite = QUICK | {"cases": {"prompts": [{"turns": ["What is the fee?", "Thanks."]}]}}
    baseline = harness.baseline(suite, system(35))
    assert harness.check(baseline, system(35)).verdict == "PASS"
    assert harness.check(baseline, system(99)).verdict == "ALERT"


def test_tools_with_fixed_results_are_offered_and_others_refused():
    tool, offered = {"name": "look_up", "description": "Finds the file."}, []
    system = Lender(hook=lambda request, _: offered.append(len(request["tools"])))
    suite = QUICK | {"cases": CASES["cases"] | {"tools": [tool | {"result": 700}]}}
    assert harness.check(harness.baseline(suite, system), system) and set(offered) == {1}
    with pytest.raises(InputError, match="fixed `result`"):
        harness.baseline({"cases": CASES["cases"] | {"tools": [tool | {"function": lambda: 700}]}}, dry_run=True)


@pytest.mark.parametrize("output", [None, "pack.json"])
def test_checks_at_once_replace_nothing(output):
    baseline, both = harness.baseline(CASES, saying("Approved.")), Barrier(2, timeout=20)

    def check(answer):
        calls = count()

        def system(prompt):
            if not next(calls):
                both.wait()
            return answer

        return harness.check(baseline, system, output=output)

    with ThreadPoolExecutor() as pool:
        done = [pool.submit(check, answer) for answer in ("Approved.", "Declined.")]
    assert sum("made meanwhile" in str(one.exception()) for one in done) == (1 if output else 0)
    monitored = harness.monitor(baseline, saying("Approved."), history=".")
    assert sorted(entry.verdict for entry in monitored.history.entries) == ["ALERT", "PASS", "PASS"]
    assert monitored and monitored.verification


def test_monitor_continues_the_history_of_a_trusted_signer():
    harness.baseline(CASES, saying(APP), key="theirs.key")
    harness.monitor("baseline.json", saying(APP), key="theirs.key")
    monitored = harness.monitor("baseline.json", saying(APP), public_key="theirs.pub")
    assert monitored and monitored.pack.content["number"] == 2


def test_a_baseline_starts_no_code():
    Path("app.py").write_text("open('imported', 'w').close()\ndef answer(prompt):\n    return 'Approved.'\n")
    named = "python:app.py:answer"
    harness.baseline(CASES, named)
    assert harness.check("baseline.json", named)
    Path("imported").unlink()
    with pytest.raises(InputError, match="Pass it again"):
        harness.check("baseline.json")
    with pytest.raises(InputError, match="SQL or Python"):
        harness.baseline({"cases": {"prompts": ["Hi"], "expected": {"custom": named}}}, dry_run=True)
    resign("baseline.json", lambda content: content["system"].update(judge=named))
    assert not harness.check("baseline.json", saying(BRANCH))
    resign("baseline.json", lambda content: content["items"][0].update(rules={"custom": named}))
    with pytest.raises(InputError, match="SQL or Python"):
        harness.check("baseline.json", saying(APP))
    assert harness.verify("baseline.json") and not Path("imported").exists()


@pytest.mark.parametrize(("on_record", "status"), [(None, "not assessed"), ("yes", "passed"), ("no", "failed")])
def test_a_draft_that_the_rules_cannot_read_goes_to_the_judge(on_record, status):
    def judge(prompt):
        return on_record if "record" in prompt.splitlines()[-1] else "no"

    suite = QUICK | {"drafts": {"prompts": [{"question": "Say why.", "factors": "late payments"}]}}
    declined = "We declined your application because {}.".format
    after = saying(declined("of late payments and you keep exotic pets"))
    pack = pack_of(suite, declined("of late payments"), after, judge=on_record and judge)
    assert statuses(pack.findings) == {"drafts": status}
    assert set(statuses(harness.verify(pack)).values()) == {"passed"}
