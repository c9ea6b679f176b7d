"""Is a trait word about a person, or about a thing or a name?"""

import re

from harness.compliance.reading.lexicon import AGES, Term, number, word_class, word_set
from harness.compliance.reading.sentences import Sentence

_ARTICLES = word_set("a an the this that these those your his her their our its my any each every")
_LINKS = (
    word_set(
        """, ; : — ( ) and or nor but so yet because since as if when while which who that than then therefore thus with
    without for to in on at by from of about like now too also here there either anymore again only alone enough
    is are was were be been being has have had do does did will would may might can could must should not never
    we you he she they it i tend often usually rarely generally typically makes make made means raises counts played
    pay get need default weighed led before after until next soon""",
    )
    | _ARTICLES
)
_DEGREE = word_set(
    """not no longer too very quite rather so still also only just already now both either simply clearly likely
    probably apparently relatively fairly much far currently recently newly openly visibly mostly mainly largely
    predominantly heavily half part partly non a an practising practicing strict seriously chronically will would may
    might has have had to considered getting really bit little way all over under nearly almost about""",
)
_COPULAS = word_set("is are am was were be been being seem seems appear appears look looks sound sounds become becomes")
_COPULAS |= word_set("became remain remains identify identifies identified")
_OPENS_CLAUSE = word_set(", ; : — because since but that and as")
_TITLES = word_set("mr mrs ms miss dr st saint dear hi hello")
_ORIGIN = re.compile(
    r"\b(?:born|raised|grew up|brought up|native|natives|citizens?|nationals?|roots|ties|family|relatives|parents"
    r"|origins?|heritage|background|upbringing|childhood|birth|passport|hails?|fled|originally|return(?:ing)?|back"
    r"|(?:e|im)?migrat\w+|moved|arriv\w+|relocat\w+|com(?:es?|ing)|came)"
    r"(?: (?:is|are|lies?|lives?|here|back|recently|over|to the \w+(?: states)?|to this country))* (?:in|of|from|to) $"
)
_REGION = re.compile(r"(?:(?:the|an?|north|south|east|west|central|rural|mainland|southeast|sub saharan)(?:ern)? )+$")
_MONEY = word_set("income funds money revenue sales deposit deposits payment payments transfer transfers goods")
_QUALIFIERS = word_set("orthodox roman southern northern eastern western north south east west sunni shia black white")
_NO_TRADE = word_set(
    "factor reason source data business businesses loan loans credit job file account accounts mortgage mortgages"
)
_MOSTLY = word_set("mostly mainly largely predominantly heavily overwhelmingly majority increasingly")
_SPEAKS = word_set("speak speaks speaking spoke spoken fluent")


def about_a_person(sentence: Sentence, term: Term) -> bool | None:
    """None when the words around the term do not settle it."""
    before = sentence.words[max(term.start - 12, 0) : term.start]
    after = sentence.words[term.end : term.end + 7]
    if _in_a_name(sentence, term):
        return False
    match term.kind:
        case "plain":
            owned = sentence.words[term.end - 1] in ("age", "origin") and before[-1:] == ["'s"]
            return _owned_by_a_person(before, after) if owned else not _names_a_trade(term, after)
        case "hint":
            return None
        case "number":
            return _is_an_age(sentence.words[term.start : term.end], before, after)
        case "place":
            return _comes_from(before) or None
        case "owned":
            return _owned_by_a_person(before, after)
    return _describes_a_person(term, sentence.words[term.end - 1], before, after)


def _describes_a_person(term: Term, word: str, before: list[str], after: list[str]) -> bool | None:
    head, is_group = _head(after), term.kind == "group"
    if head in word_class("person") or (head in word_class("attribute") and _is_their_attribute(term, head)):
        return True
    if is_group and (_is_plural(word) or not _SPEAKS.isdisjoint(before[-3:])):
        return True
    takes_object = word in ("expecting", "retired", "retiring") and not _ARTICLES.isdisjoint(after[:1])
    if head in word_class("thing") or takes_object or (word, *after[:1]) in (("engaged", "in"), ("separated", "from")):
        return False
    subject = _subject(before, term.topic not in ("age", "marital_status", "health"))
    if not head and not _MOSTLY.isdisjoint(before[-1:]) and term.topic != "age":
        return True
    if not head:
        return subject == "person" if subject else is_group or _stands_alone(before, after)
    follows_a = before[-1:] in (["a"], ["an"]) and word != "senior"
    if subject == "person" and (is_group or follows_a):
        return True
    return None if is_group else False


def _is_plural(word: str) -> bool:
    return word.endswith("s") and not word.endswith(("ss", "ous"))


def _head(after: list[str]) -> str:
    """The noun that an adjective describes: the first known one in the run of words that follows."""
    run = []
    for word in after[:3]:
        if word in _LINKS or word == "'s":
            break
        run.append(word)
    known = (word for word in run if word in word_class("person") or word in word_class("thing"))
    if run and run[0] in word_class("attribute"):
        return run[0]
    if run and run[-1] in ("driver", "worker", "owner"):
        return run[-1]
    return next(known, run[0] if run else "")


def _is_their_attribute(term: Term, head: str) -> bool:
    """A Black neighbourhood is one; an old neighbourhood or a single name is not."""
    if term.topic in ("age", "marital_status", "health"):
        return head in ("age", "status", "lifestyle", "demographic")
    return True


def _names_a_trade(term: Term, after: list[str]) -> bool:
    """A wedding venue or a religious bookstore is what a firm does, not what its owner is."""
    noun = after[0] if after and term.topic not in ("public_assistance", "consumer_rights") else ""
    return noun in word_class("thing") and noun not in _NO_TRADE


def _subject(before: list[str], attributes_count: bool = True) -> str:
    """What an adjective is said of: "person", "thing", or "" when it follows no verb such as "is"."""
    at = len(before) - 1
    while at >= 0 and before[at] in _DEGREE:
        at -= 1
    if at < 0:
        return ""
    if before[at] == "as" and before[-1] in ("a", "an"):
        return "person"
    if before[at] in ("and", "or", ","):
        if at and before[at - 1] in word_class("person"):
            return "person"
        at = next((i for i in range(at, max(at - 5, -1), -1) if before[i] in _COPULAS), at)
    elif before[at] == "as":
        at -= 1
    if at < 0 or before[at] not in _COPULAS:
        return "person" if at >= 0 and before[at] in word_class("person") else ""
    verb = before[at]
    while at >= 0 and (before[at] in _DEGREE or before[at] in _COPULAS):
        at -= 1
    if at < 0 or before[at] in word_class("person") or (attributes_count and before[at] in word_class("attribute")):
        return "person"
    if verb == "being" and before[at] not in word_class("thing"):
        return "person"
    # A singular noun with no article is a name: "Maria is".
    bare = verb in ("is", "was") and (at == 0 or before[at - 1] in _OPENS_CLAUSE)
    named = bare and before[at] not in word_class("thing") | _LINKS
    return "person" if named or not _TITLES.isdisjoint(before[max(at - 2, 0) : at]) else "thing"


def _stands_alone(before: list[str], after: list[str]) -> bool:
    """A clipped note, such as "Declined: too old"."""
    rest = [word for word in before if word not in _DEGREE]
    return (not rest or rest[-1] in (":", ";", "—", "(", "because", ",")) and after[:1] not in (["and"], ["or"])


def _owned_by_a_person(before: list[str], after: list[str]) -> bool:
    if after[:1] == ["and"] and after[2:3] == ["of"]:
        after = after[2:]
    if after[:1] == ["of"]:
        owner = [word for word in after[1:] if word not in _ARTICLES]
        owner = owner[owner.index("'s") + 1 :] if "'s" in owner else owner
        return bool(owner) and (number(owner[0]) is not None or _head(owner) in word_class("person"))
    if after and after[0] in word_class("thing") - {"factor", "policy"}:
        return False
    if before[-1:] == ["'s"]:
        return before[-2:-1] != [] and before[-2] not in word_class("thing") | {"home", "unit"}
    return not before or before[-1] not in word_class("thing") | {"its", "average", "paint", "home"}


def _comes_from(before: list[str]) -> bool:
    text = _REGION.sub("", " ".join(before) + " ")
    words = text.split()
    if _ORIGIN.search(text):
        return _MONEY.isdisjoint(words[-4:])
    return words[-1:] == ["from"] and (len(words) == 1 or _subject(words[:-1]) == "person")


def _is_an_age(words: list[str], before: list[str], after: list[str]) -> bool:
    years = sum(number(word) or 0 for word in words)
    if after[:2] in (["years", "old"], ["year", "old"]) or after[:3] == ["years", "of", "age"]:
        return years > 0 and (words[0] != "at" or not word_class("person").isdisjoint(before + after))
    counts_something = after and after[0] not in _LINKS - {"of", "to"}
    if years not in AGES or counts_something:
        return False
    if after[:1] in ([","], ["and"], ["or"]) and any(map(number, after[1:2])):
        return False
    # "At 71, you ..." opens a clause; "the ratio stands at 71" does not.
    opens = not before or before[-1] in _OPENS_CLAUSE
    return words[0] != "at" or (opens and not word_class("person").isdisjoint(after))


def _in_a_name(sentence: Sentence, term: Term) -> bool:
    """Part of a capitalised name, such as "Christian Dior", "Bank of India" or "Ms. Young"."""
    words = sentence.words

    def capital(at: int) -> bool:
        return 0 <= at < len(words) and sentence.text[sentence.spans[at][0]].isupper()

    def name_word(at: int) -> bool:
        common = (_LINKS, word_class("person"), word_class("attribute") - {"church", "temple", "services", "community"})
        return capital(at) and not any(words[at] in group for group in common)

    start, end = term.start, term.end
    nearby = range(max(start - 8, 0), min(end + 8, len(words)))
    if not capital(start) or term.topic in ("public_assistance", "consumer_rights") or term.kind == "number":
        return False
    if not any(words[at].isalpha() and len(words[at]) > 3 and not capital(at) for at in nearby):
        return False  # In a heading or in capitals, case says nothing.
    if start and words[start - 1] in _TITLES:
        return True
    joined = words[end : end + 1] in (["&"], ["'s"], ["of"])
    if name_word(end + joined) or (capital(end) and name_word(end + 1)):
        return True
    if start < 2:
        return False
    if words[start - 1] in ("of", "&"):
        return name_word(start - 2)
    return name_word(start - 1) and words[start - 1] not in _QUALIFIERS and words[start - 2] != ":"
