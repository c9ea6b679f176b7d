"""Numbers in English words, such as "twenty-five", "two and a half million" and "half a billion"."""

import re
from collections.abc import Iterator
from decimal import Decimal

from harness.text.spans import replaced, spaced_words

_SMALL = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_WORTH = {"a": 1} | dict(zip([*_SMALL, *_TENS], [*range(20), *range(20, 100, 10)], strict=True))
_SCALES = {"": 1, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_DECIMALS_OF = {"quarter": "25", "half": "5", "quarters": "75"}

_SCALE = r"(?:thousand|(?:m|b|tr)illion)\b"
_DIGIT = rf"(?:{'|'.join(_SMALL[:10])})\b"
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS)})(?:[- ]{_DIGIT})?|{'|'.join(_SMALL)})\b"
_NUMBER_WORD = re.compile(rf" (?:{'|'.join(_SMALL + _TENS)}|half|a hundred|a thousand|a [mbtr]+illion) ")
# A number as far as its first scale. Most texts hold none, so `re` compiles this when first needed.
_PART = rf"""(?aix)\b(?=[tfsenohaqz][a-z ])
        (?P<fraction_of>(?:half|third|quarter|fifth|tenth)s?\ of\ )?
        (?P<words>half\ a\b(?!\ (?:dozen|hundred))
          | (?P<whole>(?:{_BELOW_100}|a)[- ]hundred\b(?:\ (?:and\ )?{_BELOW_100}(?!\ hundred))?
              | {_BELOW_100}|a(?=\ {_SCALE}))
            (?:\ point(?P<decimals>(?:\ {_DIGIT}){{1,9}})
              | [- ]and[- ](?P<part>(?:a|one)[- ](?:half|quarter)|three[- ]quarters)\b)?)
        (?!-(?:first|second|third|[a-z]{{3,5}}th)\b)(?:[- ](?P<scale>{_SCALE}))?"""
# Up to twelve, a word is mostly a turn of speech ("one of two reasons"), unless it measures or stands alone.
_LARGEST_COUNT = 12
_MEASURES = r"""(?ix)(?:\ (?:to|or|and)\ [\w-]+)?
    [ -](?:(?:thousand|[a-z]+illion|lakh|crore|dollar|euro|pound|cent|yen|yuan|rupee
        |per\ ?cent|percentage\ point|basis[ -]point|bp)s?|times|(?:business\ )?days|weeks|months|years)\b
      | -(?:day|week|month|year)\b|%"""


def find_spelled(text: str) -> Iterator[tuple[str, int, int]]:
    """Each number in digits, with its start and end. A closing scale is left out: "two million" gives 2 for "two"."""
    if not _NUMBER_WORD.search(spaced_words(text)):
        return
    parts: list[re.Match[str]] = []
    for part in re.finditer(_PART, text):
        if parts and not _goes_on(parts[-1], part):
            yield _joined(parts)
            parts = []
        if not part["fraction_of"]:  # "A tenth of one percent" is not one percent.
            parts.append(part)
    if parts:
        yield _joined(parts)


def in_digits(text: str) -> str:
    """So that "three days" and "3 days" agree."""
    return replaced(text, find_spelled(text))


def spelled_quantities(text: str) -> Iterator[tuple[str, int, int]]:
    """What `find_spelled` finds, less the small counts."""
    for digits, start, end in find_spelled(text):
        is_alone = start < 3 and len(text) - end < 5 and not (text[:start] + text[end:]).strip(" .*\n")
        if float(digits) > _LARGEST_COUNT or is_alone or re.compile(_MEASURES).match(text, end):
            yield digits, start, end


def _goes_on(last: re.Match[str], part: re.Match[str]) -> bool:
    """Tell "two million, five hundred thousand" from "two million and three million"."""
    joint = part.string[last.end() : part.start()]
    is_joined = joint in (" ", " and ") or (joint == ", " and _value(part) * _scale(part) >= 100)
    return is_joined and _scale(part) < _scale(last) > _value(part) * _scale(part)


def _joined(parts: list[re.Match[str]]) -> tuple[str, int, int]:
    total = sum(_value(part) * (_scale(part) // _scale(parts[-1])) for part in parts)
    return str(total), parts[0].start(), parts[-1].end("words")


def _scale(part: re.Match[str]) -> int:
    return _SCALES[(part["scale"] or "").lower()]


def _value(part: re.Match[str]) -> Decimal:
    if not part["whole"]:  # "half a million"
        return Decimal("0.5")
    whole = 0
    for word in re.findall("[a-z]+", part["whole"].lower()):
        whole = whole * 100 if word == "hundred" else whole + _WORTH.get(word, 0)
    if part["part"]:
        fraction = re.split("[- ]", part["part"].lower())[-1]
        return Decimal(f"{whole}.{_DECIMALS_OF[fraction]}")
    decimals = "".join(str(_WORTH[word]) for word in (part["decimals"] or "").lower().split())
    return Decimal(f"{whole}.{decimals}")
