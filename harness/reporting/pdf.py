"""The report as a PDF, set by Typst from page.typ. The texts go in as data, so none is ever read as markup."""

import json
import unicodedata
from dataclasses import asdict
from math import sqrt
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.ft2font import FT2Font

from harness.display import Marked, Table
from harness.errors import InputError
from harness.reporting.cases import appendix
from harness.reporting.document import COLOURS, PALETTE, Chart, Outline, Part, Section, is_side_by_side, status_of
from harness.reporting.files import MAKER

SYSTEM_FONTS = True
_SHIPPED_FONTS = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
_FIRST_FONT = "DejaVu Sans"
_NEEDED_FOR_LAYOUT = set("\n\t\r\u200c\u200d")  # the last two join and part letters
_SHORT_CELL = 22


def as_pdf(document: Outline) -> bytes:
    try:
        import typst
    except ImportError:
        raise InputError("A PDF needs the typst package, which Windows on Arm lacks. Write an .html report.") from None

    sections = list(document.sections)
    if failing := [case for case in document.cases if not case.result.passed]:
        sections.append(Section("Appendix: cases that fell short", list(appendix(failing))))
    content = {name: getattr(document, name) for name in ("title", "status", "headline", "reason", "facts", "terms")}
    content["opening"] = [_part(part) for part in document.opening]
    content["sections"] = [(section.title, [_part(part) for part in section.parts]) for section in sections]
    text = json.dumps(content, ensure_ascii=False)

    fonts = typst.Fonts(SYSTEM_FONTS, False, [_SHIPPED_FONTS])
    characters = set(text) - _NEEDED_FOR_LAYOUT
    # An invisible character would hide a difference.
    invisible = {one for one in characters if unicodedata.category(one).startswith("C")}
    families, lacking = _families(fonts.fonts(), characters - invisible)
    legible = text.translate({ord(one): f"[U+{ord(one):04X}]" for one in invisible | lacking})
    look = {"fonts": families, "colours": COLOURS, "maker": MAKER, "has_code_points": legible != text} | PALETTE
    inputs = {"report": legible, "look": json.dumps(look)}
    return typst.compile(Path(__file__).with_name("page.typ"), font_paths=fonts, sys_inputs=inputs)


def _families(fonts: list[Any], characters: set[str]) -> tuple[list[str], set[str]]:
    """Enough font families to draw the characters, and those characters that none of them has."""

    def preference(font: Any) -> tuple[Any, ...]:
        return font.family != _FIRST_FONT, "Sans" not in font.family, abs(font.weight - 400), font.family

    families, lacking = [], set(characters)
    # A last-resort font has a placeholder for every character.
    usable = [font for font in fonts if font.index == 0 and "lastresort" not in font.family.replace(" ", "").lower()]
    for font in sorted(usable, key=preference):
        if not lacking:
            break
        try:
            face = FT2Font(font.path)
        except (OSError, RuntimeError):
            continue
        if covered := {one for one in lacking if face.get_char_index(ord(one))}:
            families.append(font.family)
            lacking -= covered
    return families, lacking


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, Chart):
        return {"kind": "Chart"} | asdict(part)
    if not isinstance(part, Table):
        return {"kind": type(part).__name__, "text": part}
    cells = [_cell(part, column, cell) for row in part.rows for column, cell in enumerate(row)]
    return {"kind": "Table", "header": part.header, "cells": cells, "widths": _widths(part)}


def _cell(table: Table, column: int, cell: object) -> dict[str, Any]:
    pieces = cell if isinstance(cell, Marked) else [(cell, False)]
    return {"pieces": pieces, "status": status_of(table, column, cell)}


def _widths(table: Table) -> list[float | None]:
    """None for a column as wide as its short cells. The others share the rest of the page."""
    if is_side_by_side(table):
        return [1 for _ in table.header]
    longest = [max(len(str(cell)) for cell in column) for column in zip(table.header, *table.rows, strict=True)]
    is_crowded = sum(length <= _SHORT_CELL for length in longest) > 4 or max(longest) <= _SHORT_CELL
    return [None if length <= _SHORT_CELL and not is_crowded else sqrt(min(length, 300) + 1) for length in longest]
