"""The messages that a case sends."""

import ast
import json
import re

from harness.display import listed
from harness.errors import InputError, unknown
from harness.hashing import as_text
from harness.tables import column_key
from harness.tasks.fields import Row
from harness.tasks.taskfile import Spec

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_CHAT = re.compile(r"""\s*\[\s*\{\s*["'](?:role["']|content["'].*["']role["'])""", re.DOTALL)
PLACEHOLDER = re.compile(r"\{\{\s*(\w[\w .-]*?)\s*\}\}|\{(\w[\w .-]*)\}")


def placeholders(template: str) -> list[str]:
    return [column_key(doubled or single) for doubled, single in PLACEHOLDER.findall(template)]


def messages(template: str | None, settings: Spec, row: Row) -> list[dict[str, str]]:
    system = settings.get("system_prompt", "")
    if "schema" in row:
        system = system.replace("{schema}", as_text(row["schema"]))
    turns = []
    for example in settings.get("examples", ()):
        if not isinstance(example, dict) or "answer" not in example:
            raise InputError('Each of "examples" needs an "answer", and a "question" or the fields of the template.')
        fields = {column_key(key): value for key, value in example.items()}
        is_plain = fields.keys() == {"question", "answer"} and placeholders(template or "") != ["question"]
        turns += [("user", _render(None if is_plain else template, fields)), ("assistant", as_text(example["answer"]))]
    conversation, row = _conversation(template, row)
    system = "\n".join(filter(None, [system, *(text for role, text in conversation if role == "system")]))
    turns += [(role, text) for role, text in conversation if role != "system"]
    if template or row.get("question") or not conversation:
        turns.append(("user", _render(template, row)))
    if turns[-1][0] != "user":
        raise InputError('Its "messages" must end with the user\'s, or be followed by a "question".')
    # Some providers ignore response_format, so the prompt itself has to name the fields.
    schema = settings.get("output_schema") or {}
    instructions = " ".join([system, template or "", *(text for role, text in turns if role == "assistant")])
    if isinstance(schema.get("properties"), dict) and not all(name in instructions for name in schema["properties"]):
        system = f"{system}\nReply with JSON that follows this schema: {as_text(schema)}".strip()
    return [{"role": role, "content": text} for role, text in [("system", system), *turns] if text]


def _conversation(template: str | None, row: Row) -> tuple[list[tuple[str, str]], Row]:
    """The case's earlier turns, and the row without them. The cell that would be the prompt may hold them too."""
    sent = placeholders(template or "{question}")
    turns = []
    if row.get("messages") not in (None, "", []) and "messages" not in sent:
        turns = _turns(row["messages"])
        if not turns:
            raise InputError('"messages" must be a list such as [{"role": "user", "content": "..."}].')
    is_one_cell = PLACEHOLDER.fullmatch((template or "{question}").strip())
    in_cell = _turns(row.get(sent[0])) if is_one_cell else []
    if in_cell:
        *earlier, (role, last) = in_cell
        if role != "user":
            raise InputError(f"The messages in {sent[0]} must end with the user's.")
        return turns + earlier, row | {sent[0]: last}
    return turns, row


def _turns(cell: object) -> list[tuple[str, str]]:
    """Nothing, unless the cell holds chat messages: as a list, or as JSON or Python write one."""
    if isinstance(cell, str) and _CHAT.match(cell):
        try:
            cell = json.loads(cell) if '"role"' in cell else ast.literal_eval(cell.strip())
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            raise InputError(f"{cell[:40]!r} starts a list of chat messages, but is not valid JSON.") from None
    if not (isinstance(cell, list | tuple) and all(isinstance(turn, dict) and "role" in turn for turn in cell)):
        return []
    return [_turn(turn) for turn in cell]


def _turn(message: Row) -> tuple[str, str]:
    role, content = str(message["role"]).lower(), message.get("content")
    if role not in _ROLES:
        raise unknown("role", role, _ROLES)
    if isinstance(content, list) and all(isinstance(part, dict) and "text" in part for part in content):
        content = "".join(str(part["text"]) for part in content)
    if not isinstance(content, str) or not content.strip() or message.get("tool_calls"):
        raise InputError('Each of its messages needs text as its "content", and cannot hold tool calls or images.')
    return _ROLES[role], content


def _profile(row: Row) -> Row:
    return row["profile"] if isinstance(row.get("profile"), dict) else {}


def _template_fields(row: Row) -> Row:
    return {column_key(name): value for name, value in _profile(row).items()} | row


def _render(template: str | None, row: Row) -> str:
    if template is None:
        if not as_text(row.get("question")).strip():
            found = ", ".join(key for key in row if key != "id") or "nothing"
            raise InputError(f'It needs a "question", or the task needs a "template". It has: {found}.')
        facts = "\n".join(f"{name}: {as_text(value)}" for name, value in _profile(row).items())
        return f"{as_text(row['question'])}\n\n{facts}" if facts else as_text(row["question"])
    fields = _template_fields(row)

    def fill(match: re.Match[str]) -> str:
        name = column_key(match[1] or match[2])
        if name not in fields:
            raise unknown("template field", name, fields)
        return as_text(fields[name])

    text = PLACEHOLDER.sub(fill, template)
    if not text.strip():
        raise InputError("The template gives an empty prompt.")
    named = placeholders(template)
    if named and not any(as_text(fields[name]).strip() for name in named):
        raise InputError(f"It has nothing in {listed(named)}. Fill it in, or remove the row.")
    return text


def cut_to_size(spec: Spec, row: Row) -> Row:
    """The row with the fields named in `max_chars` cut to that length, at the end of a word."""
    cut = {}
    for field, most in spec.get("max_chars", {}).items():
        if type(most) is not int or most < 1:
            raise InputError(f'"max_chars" gives each field a whole number, such as {{"{field}": 600}}.')
        name = column_key(field)
        sent = placeholders(spec.get("template", "{question}"))
        if name not in sent:
            raise unknown("field in max_chars", field, sent)
        text = as_text(_template_fields(row).get(name)).strip()
        if len(text) > most:
            words = re.match(r"(.*\S)\s", text[: most + 1], re.DOTALL)
            cut[name] = words[1] if words else text[:most]
    return row | cut
