"""Check that an audit is unchanged, and that its verdicts follow from its stored labels and replies."""

from collections.abc import Iterator
from math import isclose

import msgspec

from harness.checks import FAILED, NOT_ASSESSED, PASSED, Check, Result
from harness.core.evidence import read_differently, seal_check
from harness.core.judge import Judge
from harness.core.trace import Record
from harness.hashing import text_sha256
from harness.judging.asking import judgement_request, question_claims, stored_judgements
from harness.judging.labels import THRESHOLD, Labels, Verdict, answer_key
from harness.judging.prompt import material
from harness.judging.rows import Row, stored_row
from harness.judging.scoring import ASSESSED, assessed, model_labels, score
from harness.judging.support import combined
from harness.judging.totals import sample_totals, summarise

_MOST_SHOWN = 10


def soundness(content: Record) -> list[Check]:
    """These rest on what the file stores, so no change to the rules can fail them."""
    about = content["evaluation_metadata"]
    texts, scores = [], []
    for result in content["detailed_results"]:
        row, query = stored_row(result), f"query {result['query_id']}"
        texts += [f"{query}: {name} does not match" for name in _changed_texts(row, result)]
        scores += [f"{query}: {why}" for why in _changed_scores(row, result, about)]
    return [
        _seal(dict(content)),
        _check("requests", texts, "Each stored request shows its row.", "A row is not what was judged."),
        _check("scores", scores, "Each row's scores follow from its labels and replies.", "A score does not follow."),
        _check("totals", list(_changed_totals(content)), "The totals follow from the rows.", "A total is wrong."),
    ]


def verified(content: Record) -> Result:
    checks, about = tuple(soundness(content)), content["evaluation_metadata"]
    moved = (it for it in content["detailed_results"] if _reads_otherwise(stored_row(it), it, about))
    return Result(checks + read_differently(f"query {it['query_id']}" for it in moved) if all(checks) else checks)


def _seal(content: Record) -> Check:
    if content["format"] == 1:
        content["seal"] = content.pop("sha256", None)
    return seal_check(content)


def _check(name: str, faults: list[str], if_sound: str, if_faulty: str) -> Check:
    if len(faults) > _MOST_SHOWN:
        faults = [*faults[:_MOST_SHOWN], f"and {len(faults) - _MOST_SHOWN:,} more"]
    return Check(name, FAILED, if_faulty, tuple(faults)) if faults else Check(name, PASSED, if_sound)


def _changed_texts(row: Row, result: Record) -> Iterator[str]:
    request = result["llm_request"]
    if not request:
        return
    if result.get("judgements"):
        if request not in (judgement_request(row, it) for it in stored_judgements([result]) if it.request):
            yield "llm_request"
        return
    wanted = {"query": row.question, "context_documents": row.documents, "llm_response": row.response}
    yield from (name for name, value in wanted.items() if request[name] != value)
    if not request["labeling_prompt"].endswith(material(row)):
        yield "labeling_prompt"
    if text_sha256(request["full_llm_response"]) != request["response_hash"]:
        yield "full_llm_response"


def _changed_scores(row: Row, result: Record, about: Record) -> Iterator[str]:
    if result["labels"] is None or row.problem:
        if result["status"] != NOT_ASSESSED or result.get("support") or any(result["metrics"].values()):
            yield "it has a score but no labels"
        return
    labels = msgspec.convert(result["labels"], Labels)
    again = assessed(row, labels)
    stored = {"support": again["support"]} | result | result["metrics"]
    for name, value in (again["metrics"] | {"support": again["support"], "status": ASSESSED}).items():
        if stored[name] != value:
            yield f"{name} is {stored[name]}, but works out as {value}"
    if list(labels.answer) != list(map(answer_key, range(len(row.response_sentences)))):
        yield "the labels are not those of its sentences"
    elif not _follow_from_replies(labels, row, result, about):
        yield "the labels do not follow from the judge's replies"


def _follow_from_replies(labels: Labels, row: Row, result: Record, about: Record) -> bool:
    verdicts = list(labels.answer.values())
    if not all(_adds_up(verdict, about) for verdict in verdicts):
        return False
    if result.get("judgements"):
        answered = [it for it in stored_judgements([result]) if it.answer and it.answer in it.reply.casefold()]
        chances = {dict(it.question.texts).get("claim"): it.chance for it in answered}
        judged = [(text, it) for text, it in zip(row.response_sentences, verdicts, strict=True) if it.by != "rules"]
        is_each_used = len(judged) == len(result["judgements"])
        return is_each_used and all(it.judge is not None and it.judge == chances.get(text) for text, it in judged)
    if not result["llm_request"] or result["llm_request"]["status"] != "ok":
        return about["method"] != "llm" and not result["llm_request"] and all(it.by == "rules" for it in verdicts)
    try:
        replied = model_labels(row, result["llm_request"])
    except ValueError:
        return True  # it was read when it came, and `_reads_otherwise` will say so
    pairs = zip(verdicts, replied.answer.values(), strict=True)
    follows = all(it.by == "rules" or it == own or it.judge == own.supported for it, own in pairs)
    return labels == replied if about["method"] == "llm" else follows


def _adds_up(verdict: Verdict, about: Record) -> bool:
    if verdict.support is None:
        return True
    if verdict.by == "hybrid":
        if verdict.rules is None or verdict.judge is None or not about.get("weights"):
            return False
        if not isclose(verdict.support, combined(verdict.rules, verdict.judge, about["weights"]), abs_tol=1e-5):
            return False
    return verdict.supported == (verdict.support >= about.get("threshold", THRESHOLD))


def _changed_totals(content: Record) -> Iterator[str]:
    results = content["detailed_results"]
    wanted = dict.fromkeys(("rmse_metrics", "auc_metrics")) | summarise(results) | sample_totals(results)
    stored = content | content["evaluation_metadata"]
    for name, value in wanted.items():
        if name != "notes" and stored.get(name) != value:
            yield f"{name} does not follow from the rows"
    if [result["query_id"] for result in results] != list(range(1, len(results) + 1)):
        yield "the query_ids do not run from 1 in order"


def _reads_otherwise(row: Row, result: Record, about: Record) -> bool:
    if "judgements" in result:
        (today,) = question_claims([row], Judge(stored_judgements([result])), about.get("claims"))
    else:
        today = score(row, about["method"], result["llm_request"])
    return today["metrics"]["adherence"] != result["metrics"]["adherence"]
