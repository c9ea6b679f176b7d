"""Find and read task files, and name the place of any mistake in them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.core.case import TaskChoice
from harness.errors import InputError, at, unknown
from harness.paths import resource
from harness.tables.json_files import check_types, read_json

Spec = dict[str, Any]

# What a case may set for itself as well as inherit from its task.
SETTING_TYPES: dict[str, Any] = {
    "system_prompt": str,
    "temperature": float,
    "seed": int,
    "max_tokens": int,
    "top_p": float,
    "top_logprobs": int,
    "opening_only": bool,
    "output_schema": dict | type,
    "decision": str,
    "labels": list,
    "examples": list,
    "max_steps": int,
    "extra_body": dict,
}
TASK_TYPES = SETTING_TYPES | {
    "name": str,
    "description": str,
    "version": str | float,
    "template": str,
    "prompts": list,
    "tools": list,
    "expected": dict,
    "expected_column": str,
    "id_column": str,
    "label_map": dict,
    "max_chars": dict,
    "compliance_requirements": list,
    "compliance_context": dict,
    "retrieval": dict,
    "database": Path,
    "folder": Path,
}


def load_task(task: TaskChoice) -> Spec:
    """One task as a plain dictionary, to read, or to change and pass to `run`."""
    specs = load_tasks(task)
    if len(specs) > 1:
        raise InputError(f"There are several tasks ({', '.join(spec['name'] for spec in specs)}). Write FILE:NAME.")
    return specs[0]


def load_tasks(task: TaskChoice) -> list[Spec]:
    """The tasks meant by a built-in name, a file, `FILE:NAME`, or a dictionary."""
    if isinstance(task, Mapping):
        return _specs(task, "task")
    text = str(task)
    file, _, name = text.rpartition(":")
    if Path(text).is_file():
        return _read(Path(text))
    if Path(file).is_file():
        return _read(Path(file), name)
    if ".json" in text.lower():
        raise InputError(f"There is no task file {text}.")
    return _specs(read_json(resource("prompts", "templates.json")), "task", text)


def _read(path: Path, only: str | None = None) -> list[Spec]:
    with at(path.name):
        return [{"folder": str(path.resolve().parent)} | spec for spec in _specs(read_json(path), path.stem, only)]


def _specs(content: Any, default_name: str, only: str | None = None) -> list[Spec]:
    """A task that is named is checked alone, so that a mistake in another does not block it."""
    if not isinstance(content, Mapping) or not content:
        raise InputError('Tasks are an object by name, such as {"my_task": {"prompts": [{"question": "..."}]}}.')
    is_one_task = only not in content and not all(isinstance(value, Mapping) for value in content.values())
    by_name = {content.get("name", default_name): content} if is_one_task else content
    if only is not None and only not in by_name:
        raise unknown("task", only, by_name)
    specs, faults = [], []
    for name in by_name if only is None else [only]:
        try:
            specs.append(_checked(name, by_name[name]))
        except InputError as fault:
            faults.append(str(fault))
    if faults:
        others = f" The others can be chosen by name, as in FILE:{specs[0]['name']}." if specs else ""
        raise InputError(faults[0] + others)
    return specs


def _checked(name: str, spec: Any) -> Spec:
    with at(f"task {name!r}"):
        if not isinstance(spec, Mapping):
            raise InputError('It must be an object, such as {"prompts": [{"question": "..."}]}.')
        check_types(spec, TASK_TYPES)
    return {key: value for key, value in spec.items() if value is not None} | {"name": name}
