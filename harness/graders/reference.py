"""The `reference` rule: how closely an answer's wording follows a reference text."""

import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

from harness.checks import FAILED, PASSED, Check
from harness.core.scoring import Scorer
from harness.errors import InputError, unknown
from harness.graders.meaning import same_meaning

DEFAULT_THRESHOLD = 0.5
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"


def reference_rule(reference: object, metric: object, threshold: object) -> Callable[[str], Check] | Scorer:
    if not isinstance(reference, str) or not reference.strip():
        raise InputError(f"`reference` must be text, not {reference!r:.80}. For a figure, use the `number` rule.")
    if metric in (None, "meaning") and threshold is not None:
        raise InputError("`threshold` needs a `metric` beside it: jaccard, rouge or bleu.")
    if metric is not None and metric not in ("exact", "meaning", *_METRICS):
        raise unknown("metric", metric, ("exact", "meaning", *_METRICS))
    least = DEFAULT_THRESHOLD if threshold is None else threshold
    if isinstance(least, bool) or not isinstance(least, int | float) or not 0 <= least <= 1:
        raise InputError(f"`threshold` must be a number from 0 to 1 (BLEU 30 is 0.3), not {threshold!r:.80}.")
    if metric == "meaning":
        return same_meaning(reference)
    wanted = _spaced(reference)
    if metric in (None, "exact"):
        return lambda text: _exact(_spaced(text), wanted)
    if not any(map(str.isalnum, wanted)):
        raise InputError(f"`reference` has no words for {metric} to compare. Use the metric exact.")
    name, measure = _METRICS[str(metric)]

    def check(text: str) -> Check:
        # Rounded, or BLEU's logarithms leave an identical text a hair under 1.
        score = round(measure(_spaced(text), wanted), 9)
        if score >= least:
            return Check("reference", PASSED, f"{name} {score:.3f} reaches the threshold of {least:g}.")
        return Check("reference", FAILED, f"{name} {score:.3f} is below the threshold of {least:g}.")

    return check


def _spaced(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _exact(text: str, reference: str) -> Check:
    if text == reference:
        return Check("reference", PASSED, "The same as the reference.")
    if text.casefold().rstrip(".") == reference.casefold().rstrip("."):
        return Check("reference", FAILED, "Differs from the reference only in case or a full stop.")
    return Check("reference", FAILED, "Differs from the reference.")


@cache
def _word_pattern() -> Any:
    import regex

    return regex.compile(rf"[{_UNSPACED}]|[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+", regex.VERSION1)


def _words(text: str) -> list[str]:
    """In ASCII text, the same words as the rouge-score package finds; it drops all other letters."""
    return _word_pattern().findall(text.casefold())


def _jaccard(text: str, reference: str) -> float:
    given, wanted = set(_words(text)), set(_words(reference))
    return len(given & wanted) / len(given | wanted)


def _rouge(text: str, reference: str) -> float:
    """ROUGE-L's F1: the longest common subsequence of words, over the mean length."""
    from rapidfuzz.distance import LCSseq

    given, wanted = _words(text), _words(reference)
    return 2 * LCSseq.similarity(given, wanted) / (len(given) + len(wanted))


@cache
def _bleu_scorer(tokenizer: str) -> Any:
    from sacrebleu.metrics import BLEU

    return BLEU(tokenize=tokenizer, effective_order=True)


def _bleu(text: str, reference: str) -> float:
    wide = sum(unicodedata.east_asian_width(character) == "W" for character in reference)
    return _bleu_scorer("char" if wide > len(reference) / 3 else "13a").sentence_score(text, [reference]).score / 100


_METRICS = {"jaccard": ("Jaccard", _jaccard), "rouge": ("ROUGE-L", _rouge), "bleu": ("BLEU", _bleu)}
