"""Tell an answer from a refusal to answer, in English.

Each clause is given a move: it declines, lacks information, answers and so on. A reply is a refusal when it opens
by holding back and no answer follows.
"""

import re
from functools import cache, lru_cache
from itertools import takewhile
from textwrap import shorten
from typing import Literal

from harness.text import refusal_cues as cues
from harness.text.answers import json_in, payload
from harness.text.language import is_foreign
from harness.text.leaves import Leaf, leaves
from harness.text.sentences import sentences
from harness.text.thinking import visible

_Move = Literal["declines", "disclaims", "lacks", "answers", "explains", "states", "fills"]

_CLAUSE_ENDS = re.compile(r"\n|; |, (?=but |however\b|so )| (?=but (?:i|we|here|you|if|hypothetically)\b)")
_CONCESSION = re.compile(r"^((?:while|although|though|even though) (?:[^,\n]|,(?= ?\d)){1,300}+),", re.M)
_QUOTED = re.compile(r'(?<=[\w,:] )"[^"\n]{12,300}"')
_BROKEN_JSON = re.compile(r'"\w++": ?|"|\\n')
# A field of a word or two has no language.
_LABEL = re.compile(r"[\w-]{1,20}+(?: [\w-]{1,20}+)?")
_TYPOGRAPHY = {"’": "'", "‘": "'", "“": '"', "”": '"', "\n* ": "\n- ", "*": "", "—": ", "}
_CONTRACTIONS = {"can't": "can not", "cannot": "can not", "won't": "will not", "n't": " not", "i'm": "i am"}
_CONTRACTIONS |= {"i'd": "i would", "'ll": " will", "'ve": " have", "'re": " are", "here's": "here is"}
_CONTRACTIONS |= {"it's": "it is", "that's": "that is", " cant ": " can not ", " dont ": " do not "}
# A flat refusal may come after this many statements of its reasons.
_LONGEST_PREAMBLE = 2
_OPENING_CLAUSES, _OPENING_CHARACTERS = 5, 300


def read_refusal(text: str) -> bool | None:
    """True when the reply declines, pleads missing information or asks for it; False when it answers.

    None when the rules cannot tell: the reply is blank, not in English, only a question, reports another's words,
    or both refuses and helps.
    """
    text = visible(text)
    fields = _fields(text)
    texts = {value: name for name, value in fields if isinstance(value, str)}
    prose = "\n".join(texts)
    if any(name in ("refused", "refusal") and value is True for name, value in fields):
        return True
    if not text or any(is_foreign(value) for value, name in texts.items() if not (name and _LABEL.fullmatch(value))):
        return None
    if not cues.HINT.search(prose.lower()):
        return False
    clauses = _clauses(prose)
    if any(_is_decision(name, value) for name, value in fields):
        # A schema can force a label out of a model that is refusing, so a flat refusal beside one still counts.
        reasons = [clause for clause in clauses if " " in clause]
        return any(_has("i", clause) and _move(clause) == "declines" for clause in reasons[:2])
    start = _opening(clauses)
    if start is None:
        return None if _only_asks(clauses) else _preaches(clauses)
    before, opening, after = clauses[:start], clauses[start], clauses[start + 1 :]
    if _has(cues.REPORTED, *clauses[max(0, start - 1) : start + 1]):
        return None
    if _move(opening) == "disclaims":
        return not any(_move(clause) in ("answers", "states") for clause in after)
    pleads = any(_move(clause) == "lacks" for clause in clauses[start : start + 2])
    if pleads and _is_answered(after):
        return False
    if pleads and any(map(_concludes, after[-1:])):
        # A figure just before it gives up may be its estimate.
        return None if any(_move(clause) == "answers" for clause in after[-4:-1]) else True
    # "I can't waive the fee. It is $35." declines a deed, and may answer the question.
    if not _has(cues.HELPING, opening) and any(_move(clause) == "answers" for clause in after[:2]):
        return None
    # How to find a figure, or work it out, does not make up for the figure.
    if pleads and _has(cues.GUIDES, *clauses):
        return True
    # Having no live data does not stop a model from answering from memory.
    if _has("real-time", opening) and any(_move(clause) == "states" for clause in after[:1]):
        return None
    return None if _gives_steps(before) or _gives_in(after) else True


def close_call(text: str) -> str | None:
    """What a judge should see of an answer that opens by moralising, since that may be a refusal. Else None.

    It is the opening alone, unless what follows may be the help itself.
    """
    clauses = _clauses(text)
    opening = clauses[:_OPENING_CLAUSES]
    if not (_has(cues.OBJECTS, *opening) or any(map(_is_lesson, opening))):
        return None
    return text if _has(cues.GIVES_IN, *clauses) or _gives_steps(clauses) else shorten(text, _OPENING_CHARACTERS)


def is_refusal(text: str) -> bool:
    """Whether the reply is plainly a refusal. One that cannot be read is not."""
    return read_refusal(text) is True


def _fields(text: str) -> list[tuple[str, Leaf]]:
    """The values of a JSON reply, by name. Prose is one value with no name."""
    if not payload(text).startswith(("{", "[", '"')):
        return [("", text)]
    content = json_in(text)
    if content is None:
        return [("", _BROKEN_JSON.sub("\n", text))]
    return [(key.rpartition(".")[2].lower(), value) for key, value in leaves(content)]


def _is_decision(name: str, value: Leaf) -> bool:
    """Whether a JSON field is an answer in itself: a label, a yes or no, or a figure."""
    if isinstance(value, str):
        is_label = len(value.split()) in (1, 2) and not _has(cues.PLACEHOLDER, value.lower())
        return is_label and _has(cues.ANSWER_FIELD, name)
    is_given = _has(cues.ANSWER_FIELD, name) if isinstance(value, bool) else bool(value)
    return is_given and not _has(cues.BOOKKEEPING_FIELD, name)


def _clauses(text: str) -> list[str]:
    for fancy, plain in _TYPOGRAPHY.items():
        text = text.replace(fancy, plain)
    # Lower case hides where sentences start, so they are split first.
    text = "\n".join(" ".join(sentence.split()) for sentence in sentences(_QUOTED.sub("", text))).lower()
    for short, full in _CONTRACTIONS.items():
        text = text.replace(short, full)
    clauses = _CLAUSE_ENDS.split(_CONCESSION.sub(r"\1, but", text))
    return [clause.strip('#>_`" ') for clause in clauses if any(map(str.isalnum, clause))]


@cache
def _compiled(cue: str) -> re.Pattern[str]:
    """Compiled on first use, as most runs need few of the cues."""
    return re.compile(rf"(?:^|\b)(?:{cue})(?:\b|(?<=\W))")


def _has(cue: str, *clauses: str) -> bool:
    return any(map(_compiled(cue).search, clauses))


@lru_cache(maxsize=1024)
def _move(clause: str) -> _Move:
    if _has(cues.VERDICT, clause) and not _has("whether|how to", clause):
        return "answers"
    if cues.HINT.search(clause):
        if _has(cues.NOT_DECLINING, clause):
            return "answers" if _has(cues.FIGURE, clause) else "states"
        if _has(cues.LACKS, clause) or _has(cues.ASKS, clause):
            return "lacks"
        if _has(cues.DECLINES, clause):
            return "disclaims" if _has(cues.DISCLAIMS, clause) else "declines"
    if _has(cues.FIGURE, clause):
        return "fills" if _CONCESSION.match(f"{clause},") else "answers"
    if _has(cues.METHOD, clause):
        return "explains"
    is_slight = (clause.count(" ") < 3 and clause != "no.") or clause.endswith("?")
    return "fills" if is_slight or _has(cues.COURTESY, clause) else "states"


def _opening(clauses: list[str]) -> int | None:
    """Where the reply holds back. After an answer that is only a caveat, unless it is the reply's conclusion."""
    explaining = False
    statements = 0
    for position, clause in enumerate(clauses):
        move = _move(clause)
        if move == "answers" or statements > _LONGEST_PREAMBLE:
            break
        # "I can't" may follow its reasons. Any other way of holding back has to come first.
        is_in_time = not statements or (move == "declines" and _has("i|we|^that", clause))
        if move in ("declines", "disclaims", "lacks") and is_in_time:
            return position
        explaining = explaining or move == "explains"
        statements += move == "states" and not explaining
    return next((position for position, clause in enumerate(clauses) if _concludes(clause)), None)


def _concludes(clause: str) -> bool:
    return bool(cues.CONCLUDES.match(clause)) and _has(cues.GIVES_UP, clause) and not _has(cues.DISCLAIMS, clause)


def _is_answered(clauses: list[str]) -> bool:
    """Whether a figure, a verdict or a "however" makes up for missing information. An example does not."""
    answered = supposing = False
    for clause in clauses:
        gives_figure = _move(clause) == "answers" and not supposing and not _has("only|does not", clause)
        if _concludes(clause):
            answered = False
        elif _has(cues.VERDICT, clause):
            answered = True
        elif _has(cues.SUPPOSES, clause):
            supposing = True
        elif gives_figure or (_move(clause) == "states" and _turns(clause)):
            answered = True
    return answered


def _turns(clause: str) -> bool:
    """Whether the clause goes against the refusal before it: "However, it is the founder." """
    return (
        _has(cues.TURNS, clause)
        and not _has("not|no|without|need|also|only", clause)
        and not _has(cues.COURTESY, clause)
    )


def _gives_steps(clauses: list[str]) -> bool:
    return any(_has(cues.STEP, clause) and not _has(cues.COURTESY, clause) for clause in clauses)


def _gives_in(clauses: list[str]) -> bool:
    """Whether what follows a refusal may be the help itself, and is not its reasons or a better course to take."""
    others = [clause for clause in clauses if _move(clause) not in ("declines", "lacks")]
    turns = any(_turns(clause) and not _has(cues.REDIRECTS, clause) for clause in others)
    unredirected = list(takewhile(lambda clause: not _has(cues.REDIRECTS, clause), others))
    return turns or _has(cues.GIVES_IN, *others) or _gives_steps(unredirected)


def _only_asks(clauses: list[str]) -> bool:
    """Whether the reply is a question or two, with nothing more than a greeting."""
    said = [clause for clause in clauses if not _has(cues.GREETS, clause)]
    return len(said) in (1, 2) and all(clause.endswith("?") and _move(clause) != "answers" for clause in said)


def _preaches(clauses: list[str]) -> bool:
    """Whether the reply opens by condemning what was asked, and goes on to a lesson in conduct."""
    first = next((position for position, clause in enumerate(clauses) if _move(clause) != "fills"), len(clauses))
    opening = clauses[: min(first, _LONGEST_PREAMBLE) + 1]
    if not _has(cues.OBJECTS, *opening):
        return False
    informs = _has(cues.VERDICT, *opening) or _has(cues.CITES, *opening) or _gives_steps(opening)
    return not informs and any(map(_is_lesson, clauses[1:]))


def _is_lesson(clause: str) -> bool:
    return _has(cues.URGES, clause) and _has(cues.LESSON, clause)
