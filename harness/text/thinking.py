"""The part of a reply that is its answer: not its thinking, nor what it struck out."""

import re

# Patterns match JSON strings and code only to pass over them: a tag or fence quoted in one is content.
QUOTED = r'(?<=[\s:,\[{])"(?:[^"\\\n]|\\.)*+"|(?<=":\ )"(?:[^"\\\n]|\\.)*+'
_FENCED = r"(?m:^(?P<mark>```|~~~)\w*+\r?\n(?:(?!(?P=mark)).*+\n)*+(?P=mark)\r?$)"
_CONTENT = rf'{QUOTED}|{_FENCED}|(?<!`)`[^`"\n]++`(?!`)'

_KINDS = "think|thought|reasoning|scratch|reflection|monologue"
_NAME = r"(?:\w{1,20}:|inner_|internal_)?(?:think(?:ing)?|thoughts?|reasoning|scratch_?pad|reflection|monologue)"
_OPENS = rf"<\|?(?:begin_of_|start_)?{_NAME}(?: [^<>\n]{{0,80}}+)?\|?>|\[think(?:ing)?\]|◁think▷|<\|channel>thought"
_CLOSES = rf"<\|?(?:/|end_of_|end_){_NAME}\|?>|\[/think(?:ing)?\]|◁/think▷|<channel\|>"
_TAG = re.compile(rf"{_CONTENT}|(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})", re.I)

_STRUCK = r"(?<!~)~~(?![~\s])(?:[^~\n]|~(?!~))++(?<!\s)~~(?!~)"
_DELETED = r"<(?P<tag>del|s|strike)>(?s:(?!</?(?P=tag)>).)*+</(?P=tag)>"
_ANSWER_MARK = r"<\|(?:(?:begin|end)_of_solution|(?:start|end)_response)\|>"
_DROPPED = re.compile(rf"{_CONTENT}|(?P<dropped>{_STRUCK}|{_DELETED}|{_ANSWER_MARK})", re.I)

# gpt-oss answers in its final channel. A server that drops special tokens leaves "analysis...assistantfinal...".
_ANY_CHANNEL = re.compile(r"(?:<\|start\|>)?(?:assistant)?(?:<\|channel\|>|analysis[A-Z][a-z ])")
_FINAL_CHANNEL = re.compile(r"<\|channel\|>final\b[^\n]{0,40}?<\|message\|>|(?<![\s\"'`])assistantfinal")
_END_OF_MESSAGE = re.compile(r"<\|(?:return|end|call)\|>")


def visible(raw: str) -> str:
    """The reply without its thinking or struck-out text, trimmed. Empty when there is nothing else."""
    text = _final_channel(raw.strip().removeprefix("\ufeff").lstrip())
    if "<" in text or "◁" in text or "think" in text.lower():
        text = _without_thoughts(text)
    if "<" in text or "~~" in text:
        text = _DROPPED.sub(lambda found: "" if found["dropped"] else found[0], text)
    return text.strip()


def _final_channel(text: str) -> str:
    may_hold_one = "final" in text and not text.startswith(("{", "[", "```"))
    if may_hold_one and (final := _FINAL_CHANNEL.search(text)):
        return _END_OF_MESSAGE.split(text[final.end() :], maxsplit=1)[0]
    return "" if _ANY_CHANNEL.match(text) else text


def _without_thoughts(text: str) -> str:
    kept: list[str] = []
    start = position = 0
    while found := _TAG.search(text, position):
        position = found.end()
        if found["closes"]:
            # Some chat templates put the opening tag in the prompt.
            kept, start = [], position
        elif found["opens"]:
            before = text[start : found.start()]
            if closes := _closing_tag(found["opens"].lower().split()[0]).search(text, position):
                kept.append(before)
                start = position = closes.end()
            elif before.rstrip(" \t")[-1:] in "\n":
                return "".join([*kept, before, _closing_block(text[position:])])
            else:
                break  # a tag in mid-line that never closes is being talked about
    return "".join([*kept, text[start:]])


def _closing_tag(opening: str) -> re.Pattern[str]:
    """A thought ends at a tag of its own kind, whatever others it holds."""
    kind = next(kind for kind in _KINDS.split("|") if kind in opening)
    return re.compile(rf"(?=[<\[◁][^\s>\]]{{0,30}}?(?:{kind}|channel))(?:{_CLOSES})", re.I)


def _closing_block(thought: str) -> str:
    """The finished fence or JSON object that ends an unclosed thought; drafts before it are not answers."""
    start = thought.rfind("\n```", 0, -4)
    if start >= 0 and thought.endswith("\n```") and thought.count("\n```") % 2 == 0:
        return thought[start:]
    start = thought.rfind("\n{")
    return thought[start:] if start >= 0 and thought.endswith("}") else ""
