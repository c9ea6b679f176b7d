"""One case as a reviewer sees it: what was asked, how it was judged, and each distinct answer."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.checks import PASSED, Check
from harness.core.agreement import spelt
from harness.core.reading import Reading
from harness.core.stats import grouped
from harness.display import Marked, Table, counted, first_few, listed, quote
from harness.gating.cases import CaseVerdict
from harness.gating.kinds import fault_name
from harness.gating.verdict import describe
from harness.measuring.answers import Answer
from harness.measuring.cases import CaseDrift
from harness.measuring.drift import where_they_part
from harness.reporting.document import MOST_ROWS, Heading, Note, Part, Quoted, bounded, masked
from harness.reporting.wording import without_flags
from harness.text.diffs import diff
from harness.text.pii import find_pii

MOST_WORST_CASES = 5
_MOST_RESULTS, _RESULT_CHARACTERS = 20, 300
_APPENDIX_CASES = 200
_APPENDIX_NAMES = 20_000
_APPENDIX_ANSWERS = 4


def fault_names(case: CaseVerdict) -> list[str]:
    return [fault_name(check.name, check.status) for check in case.faults]


def finding(check: Check) -> str:
    return describe([replace(check, reason=without_flags(check.reason))])


def checks_in_words(checks: Sequence[Check]) -> list[str]:
    lines = [f"{one.status.capitalize()}, {one.name}: {finding(one)}" for one in checks if one.status != PASSED]
    passed = dict.fromkeys(one.name for one in checks if one.status == PASSED)
    return [*lines, f"Passed: {', '.join(passed)}."] if passed else lines


def question(case: CaseVerdict) -> str:
    """Both ends of a long one: a complaint opens with its subject, and a question comes after its passages."""
    line, expected = masked(case.drift.prompt), case.drift.expected
    if len(line) > 700:
        line = f"{line[:300].rsplit(' ', 1)[0]} [...] {line[-350:].split(' ', 1)[-1]}"
    return f"Prompt: {line}" if expected is None else f"Prompt: {line}\nExpected: {quote(expected)}"


def distinct_answers(drift: CaseDrift) -> list[tuple[Answer, int]]:
    """One wording of each thing that was said, the commonest thing first; then the other wordings."""
    by_meaning = grouped(Counter(drift.answers).most_common(), lambda pair: _meaning(pair[0]))
    meanings = sorted(by_meaning.values(), key=lambda wordings: -sum(count for _, count in wordings))
    other_wordings = sorted((pair for _, *others in meanings for pair in others), key=lambda pair: -pair[1])
    return [first for first, *_ in meanings] + other_wordings


def _meaning(answer: Answer) -> tuple[object, ...]:
    reading = answer.reading
    return reading.decision, reading.stated, reading.path, reading.arguments, reading.refusal, answer.passed


def changed_facts(usual: Answer, other: Answer) -> list[str]:
    ours, theirs = _stated(usual), _stated(other)
    changes = {"Dropped": sorted(ours - theirs), "Added": sorted(theirs - ours)}
    return [f"{how}: {listed(facts, 8)}" for how, facts in changes.items() if facts]


def _stated(answer: Answer) -> set[str]:
    stated = _in_words(answer.reading)
    for number, turn in enumerate(answer.reading.turns, 1):
        stated |= {f"{fact} in turn {number}" for fact in (*_in_words(turn), turn.decision) if fact}
    # A reading respells what it read, and the masker would not know a card number with commas in it.
    personal = [_bare(found.text) for found in find_pii(answer.text or "")]
    return {fact for fact in stated if not any(_overlaps(_bare(fact), one) for one in personal)}


def _in_words(reading: Reading) -> set[str]:
    facts, fields = reading.stated
    stated = {spelt(figure) for figure in facts.figures}
    stated |= {date.replace("--", "month-day ") for date in facts.dates}
    stated |= {f"citation {name}" for name in facts.citations}
    return stated | {f"{key} = {value}" for key, value in fields if isinstance(value, str)}  # the others are turns


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text).lower()


def _overlaps(fact: str, personal: str) -> bool:
    return personal in fact or any(digits in personal for digits in re.findall(r"\d{3,}", fact))


def _shown(answer: Answer) -> str:
    """An episode is shown whole, a step a line."""
    if answer.referred:
        return "(No majority: referred to a person.)"
    return masked("\n".join(answer.steps) or answer.text or "")


def _tool_results(drift: CaseDrift, answer: Answer) -> list[str]:
    """Of the first episode that took these steps."""
    results = [quote(result, _RESULT_CHARACTERS) for result in drift.tool_results.get(answer.steps, ())]
    return first_few(results, _MOST_RESULTS)


def answer_row(drift: CaseDrift, answer: Answer, usual: Answer) -> tuple[Marked, list[str]]:
    """Its text, marked where it departs from the usual answer, and what was read and found in it."""
    text, notes = _shown(answer), []
    if answer.reading.decision:
        notes.append(f"Decision: {answer.reading.decision}")
    if answer.reading.path:
        notes.append(f"Tools: {' > '.join(answer.reading.path)}")
    notes += _tool_results(drift, answer)
    if (answer.text, answer.steps) == (usual.text, usual.steps):
        return Marked([(text, False)]), notes + checks_in_words(answer.checks)
    changes = diff(_shown(usual), text)
    lacking = [f"\u201c{quote(piece, 80)}\u201d" for piece, changed in changes.first if changed]
    if lacking:
        notes.append(f"Only in the first answer: {listed(lacking, 8)}")
    return changes.second, notes + changed_facts(usual, answer) + checks_in_words(answer.checks)


def mishaps(drift: CaseDrift) -> list[str]:
    failures = Counter(drift.failures).most_common(3)
    lines = [f"{counted(count, 'call')} gave no answer ({one.status}): {quote(one.error)}" for one, count in failures]
    return [*lines, where_they_part(drift)] if drift.parting else lines


def worst_cases(ranked: Sequence[CaseVerdict]) -> Iterator[Part]:
    flawed = [case for case in ranked if case.faults or _is_imperfect(case.drift)]
    if not flawed:
        yield "No case fell short, and none had answers that differ or are wrong."
        return
    yield (
        f"The {min(len(flawed), MOST_WORST_CASES)} most harmful of the {len(flawed):,} that fell short, or whose "
        "answers differ or are wrong. Harm grows with the share of answers affected, and with the kind of fault: "
        "broken rules, flipped decisions and wrong answers weigh most, and wording least."
    )
    for case in flawed[:MOST_WORST_CASES]:
        rows = [(check.name, check.status, finding(check)) for check in case.faults]
        yield Heading(f"Case {case.label}")
        yield Quoted(question(case))
        yield Table(("check", "status", "finding"), rows) if rows else "The gate did not fail this case on its own."
        yield from _side_by_side(case.drift)


def _is_imperfect(drift: CaseDrift) -> bool:
    return len(drift.groups) > 1 or bool(drift.parting) or any(answer.correct is False for answer in drift.answers)


def _side_by_side(drift: CaseDrift) -> Iterator[Table]:
    """The usual answer beside the commonest that says something else."""
    answers = distinct_answers(drift)[:2]
    if not answers:
        return
    titles = [f"{count:,} of {len(drift.answers):,} answers" for _, count in answers]
    texts = [Marked([(_shown(answers[0][0]), False)])]
    if len(answers) == 2:
        changes = diff(_shown(answers[0][0]), _shown(answers[1][0]))
        titles, texts = [f"Usual: {titles[0]}", f"Another: {titles[1]}"], [changes.first, changes.second]
    cells = [_with_results(text, drift, answer) for text, (answer, _) in zip(texts, answers, strict=True)]
    yield Table(titles, [cells])


def _with_results(text: Marked, drift: CaseDrift, answer: Answer) -> Marked:
    results = _tool_results(drift, answer)
    return Marked([*text, ("\n\n" + "\n".join(results), False)]) if results else text


def appendix(failing: Sequence[CaseVerdict]) -> Iterator[Part]:
    """For paper: the worst with their answers, and the others by name."""
    detailed, named = failing[:_APPENDIX_CASES], failing[_APPENDIX_CASES:_APPENDIX_NAMES]
    yield f"{counted(len(failing), 'case')} fell short. The most harmful come first."
    for case in detailed:
        yield from bounded(_on_paper(case))
    by_finding = grouped(named, lambda case: f"{case.result.status.capitalize()}: {', '.join(fault_names(case))}")
    for title, alike in by_finding.items():
        labels = [masked(case.label) for case in alike]
        yield Heading(f"{title} ({len(labels):,} more, without their answers)")
        yield from (", ".join(labels[start : start + MOST_ROWS]) for start in range(0, len(labels), MOST_ROWS))
    if len(failing) > _APPENDIX_NAMES:
        yield f"{len(failing) - _APPENDIX_NAMES:,} more are left out here. The HTML report has a row for each."


def _on_paper(case: CaseVerdict) -> Iterator[Part]:
    answers = distinct_answers(case.drift)
    yield Heading(f"Case {case.label}: {case.result.status}")
    yield "\n".join([question(case), *map(finding, case.faults)])
    rows = []
    for answer, count in answers[:_APPENDIX_ANSWERS]:
        text, _ = answer_row(case.drift, answer, usual=answers[0][0])
        rows.append((f"{count:,}", _with_results(text, case.drift, answer)))
    if rows:
        yield Table(("times", "answer"), rows)
    if len(answers) > _APPENDIX_ANSWERS:
        yield Note(f"Left out: {counted(len(answers) - _APPENDIX_ANSWERS, 'more distinct answer')}.")
