"""JUnit XML and Markdown, in which whatever a model wrote stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from xml.etree import ElementTree

from harness.checks import Check
from harness.display import Block, Table, masked_apart, printable

_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")
_MOST_CELL_CHARACTERS = 1000  # GitHub drops a job summary of over 1 MiB
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#!@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def junit_xml(tests: Sequence[tuple[str, str, list[Check]]], properties: Mapping[str, str]) -> str:
    """Each test is a group, a name and checks. One that was not assessed is a failure, as CI shows a skip green."""
    failures = sum(not all(check.passed for check in checks) for _, _, checks in tests)
    counts = {"tests": str(len(tests)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name="driftlab gate", skipped="0")
    listed = ElementTree.SubElement(suite, "properties")
    for name, value in properties.items():
        ElementTree.SubElement(listed, "property", name=name, value=value)
    names = masked_apart(name for _, name, _ in tests)
    for name, (group, _, checks) in zip(names, tests, strict=True):
        test = ElementTree.SubElement(suite, "testcase", classname=f"driftlab.{group}", name=name, time="0")
        if faults := [check for check in checks if not check.passed]:
            failure = ElementTree.SubElement(test, "failure", message=printable(faults[0].reason), type=faults[0].name)
            failure.text = "\n".join(" ".join((f"{c.name} {c.status}:", c.reason, *c.evidence)) for c in faults)
    ElementTree.indent(root)
    text = printable(ElementTree.tostring(root, encoding="unicode"))
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + _NOT_XML.sub("\ufffd", text) + "\n"


def markdown(title: str, blocks: Iterable[Block]) -> str:
    parts = [_table(block) if isinstance(block, Table) else _text(block) for block in blocks]
    return "\n\n".join([f"## {printable(title)}", *parts]) + "\n"


def _table(table: Table) -> str:
    rows = [map(_text, table.header), ["---"] * len(table.header), *(map(_text, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _text(value: object) -> str:
    """With backslashes, nothing becomes a tag, a link, an image, a formula or the end of a cell."""
    escaped = _MARKUP.sub(r"\\\g<0>", printable(value)[:_MOST_CELL_CHARACTERS])
    return "<br>".join(escaped.splitlines())
