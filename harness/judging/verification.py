"""Check that an audit is unchanged, and that its verdicts follow from its stored labels and replies."""

from collections.abc import Iterator
from math import isclose

import msgspec

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Result
from harness.core.call import OK
from harness.core.evidence import read_differently, seal_check
from harness.core.judge import Judgement
from harness.core.trace import Record
from harness.display import first_few
from harness.hashing import text_sha256
from harness.judging.hybrid import judgement_request
from harness.judging.labelling import material, model_labels
from harness.judging.labels import Labels, SentenceLabel, answer_key
from harness.judging.layout import AuditFile, AuditMetadata, AuditRow
from harness.judging.scoring import score
from harness.judging.support import combined
from harness.judging.totals import sample_totals, summarise

_MOST_SHOWN = 10


def soundness(content: Record) -> list[Check]:
    """These rest on what the file stores, so no change to the rules can fail them."""
    audit = msgspec.convert(content, AuditFile)
    texts, scores = [], []
    for row in audit.rows:
        texts += [f"query {row.query_id}: {name} does not match" for name in _changed_texts(row)]
        scores += [f"query {row.query_id}: {why}" for why in _changed_scores(row, audit.about)]
    totals = list(_changed_totals(content, audit.rows))
    return [
        _seal(dict(content)),
        _check("requests", texts, "Each stored request shows its row.", "A row is not what was judged."),
        _check("scores", scores, "Each row's scores follow from its labels and replies.", "A score does not follow."),
        _check("totals", totals, "The totals follow from the rows.", "A total is wrong."),
    ]


def verified(content: Record) -> Result:
    checks = tuple(soundness(content))
    if not all(checks):
        return Result(checks)
    audit = msgspec.convert(content, AuditFile)
    moved = [row for row in audit.rows if score(row, audit.about.method, audit.about.claims).adherence != row.adherence]
    return Result(checks + read_differently(f"query {row.query_id}" for row in moved))


def _seal(content: Record) -> Check:
    if content["format"] == 1:
        content["seal"] = content.pop("sha256", None)
    return seal_check(content)


def _check(name: str, faults: list[str], if_sound: str, if_faulty: str) -> Check:
    if faults:
        return Check(name, FAILED, if_faulty, tuple(first_few(faults, _MOST_SHOWN)))
    return Check(name, PASSED, if_sound)


def _changed_texts(row: AuditRow) -> Iterator[str]:
    request = row.llm_request
    if not request:
        return
    if row.judgements:
        if request not in (judgement_request(row, one) for one in row.judgements if one.request):
            yield "llm_request"
        return
    wanted = {"query": row.question, "context_documents": row.documents, "llm_response": row.response}
    yield from (name for name, value in wanted.items() if request[name] != value)
    if not request["labeling_prompt"].endswith(material(row)):
        yield "labeling_prompt"
    if text_sha256(request["full_llm_response"]) != request["response_hash"]:
        yield "full_llm_response"


def _changed_scores(row: AuditRow, about: AuditMetadata) -> Iterator[str]:
    if row.labels is None or row.problem:
        if row.status != NOT_ASSESSED or row.support or any(row.metrics.values()):
            yield "it has a score but no labels"
        return
    stored = _scores(row)
    for name, value in _scores(row.assessed(row.labels)).items():
        if stored[name] != value:
            yield f"{name} is {stored[name]}, but works out as {value}"
    if list(row.labels.answer) != list(map(answer_key, range(len(row.response_sentences)))):
        yield "the labels are not those of its sentences"
    elif not _follow_from_replies(row.labels, row, about):
        yield "the labels do not follow from the judge's replies"


def _scores(row: AuditRow) -> Record:
    return row.metrics | {"support": row.score, "status": row.status}


def _follow_from_replies(labels: Labels, row: AuditRow, about: AuditMetadata) -> bool:
    stored = list(labels.answer.values())
    if not all(_adds_up(label, about) for label in stored):
        return False
    if row.judgements:
        return _follow_from_judgements(stored, row.response_sentences, row.judgements)
    if not row.llm_request:
        return about.method != "llm" and all(label.by == "rules" for label in stored)
    if row.llm_request["status"] != OK:
        return False
    try:
        replied = model_labels(row)
    except ValueError:
        return True  # it was read when it came, and `verified` will say that today it is not
    if about.method == "llm":
        return labels == replied
    pairs = zip(stored, replied.answer.values(), strict=True)
    return all(label.by == "rules" or label == own or label.judge == own.supported for label, own in pairs)


def _follow_from_judgements(labels: list[SentenceLabel], sentences: list[str], judgements: list[Judgement]) -> bool:
    answered = [one for one in judgements if one.answer and one.answer in one.reply.casefold()]
    chances = {dict(one.question.texts).get("claim"): one.chance for one in answered}
    judged = [(claim, label) for claim, label in zip(sentences, labels, strict=True) if label.by != "rules"]
    if len(judged) != len(judgements):
        return False
    return all(label.judge is not None and label.judge == chances.get(claim) for claim, label in judged)


def _adds_up(label: SentenceLabel, about: AuditMetadata) -> bool:
    if label.support is None:
        return True
    if label.by == "hybrid":
        if label.rules is None or label.judge is None or not about.weights:
            return False
        if not isclose(label.support, combined(label.rules, label.judge, about.weights), abs_tol=1e-5):
            return False
    return label.supported == (label.support >= about.threshold)


def _changed_totals(content: Record, rows: list[AuditRow]) -> Iterator[str]:
    wanted = dict.fromkeys(("rmse_metrics", "auc_metrics")) | summarise(rows) | sample_totals(rows)
    stored = content | content["evaluation_metadata"]
    for name, value in wanted.items():
        if name != "notes" and stored.get(name) != value:
            yield f"{name} does not follow from the rows"
    if [row.query_id for row in rows] != list(range(1, len(rows) + 1)):
        yield "the query_ids do not run from 1 in order"
