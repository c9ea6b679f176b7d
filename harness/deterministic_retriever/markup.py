"""HTML, EDGAR's included, as text: a line per paragraph or table row, and a form feed per page break."""

import re
from collections.abc import Mapping

_UNSEEN = {"head", "script", "style", "template", "del", "ix:header", "ix:hidden"}
_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6"}
_BLOCKS = _HEADINGS | {"p", "div", "br", "hr", "li", "dt", "dd", "table", "caption", "pre", "section", "blockquote"}
_BLOCKS |= {"address", "article", "aside", "center", "figcaption", "footer", "header", "main", "nav", "summary"}
_HIDDEN = re.compile(r"display\s*:\s*none")
_BREAK = re.compile(r"break-(before|after)\s*:\s*(?:always|page)")
_RAISED = re.compile(r"vertical-align\s*:\s*super|top\s*:\s*-")


def html_text(html: str) -> str:
    from lxml import etree

    parser = etree.HTMLParser(target=_Writer(), encoding="utf-8", huge_tree=True)
    return etree.fromstring(html.encode(errors="replace") or b" ", parser)


class _Writer:
    """Receives the parser's events, so no tree is built and unclosed tags may nest to any depth."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.open: list[tuple[bool, str]] = []  # for each open element: is it unseen, and the text that closes it
        self.row: list[list[str]] | None = None
        self.rows: list[list[str]] = []
        self.has_spacers = False
        self.preformatted = 0

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        style = attributes.get("style", "").lower()
        if self._unseen() or tag in _UNSEEN or "hidden" in attributes or _HIDDEN.search(style):
            self.open.append((True, ""))
            return
        before = after = "\n" if tag in _BLOCKS else ""
        if tag in _HEADINGS and self.row is None:
            before += "# "
        if tag == "sup" or _RAISED.search(style):
            before += " "  # a footnote mark must not become the last digit of a figure
        if page_break := _BREAK.search(style):
            before, after = ("\f" + before, after) if page_break[1] == "before" else (before, after + "\f")
        if tag == "tr":
            self._end_row()
            self.row = []
        elif tag in ("td", "th") and self.row is not None:
            self.row.append([])
            self.has_spacers |= "colspan" in attributes
        self.preformatted += tag == "pre"
        self._write(before)
        self.open.append((False, after))

    def end(self, tag: str) -> None:
        unseen, after = self.open.pop() if self.open else (True, "")
        if unseen:
            return
        self.preformatted -= tag == "pre"
        if tag == "tr":
            self._end_row()
        elif tag == "table":
            self._end_table()
        self._write(after)

    def data(self, text: str) -> None:
        if not self._unseen():
            self._write(text if self.preformatted else text.replace("\n", " ").replace("\t", " "))

    def close(self) -> str:
        self._end_table()
        return "".join(self.parts)

    def _unseen(self) -> bool:
        return bool(self.open) and self.open[-1][0]

    def _write(self, text: str) -> None:
        if self.row and "\f" not in text:
            self.row[-1].append(text)
        elif text:
            if not text.isspace() or "\f" in text:
                self._end_table()
            self.parts.append(text)

    def _end_row(self) -> None:
        if self.row:
            self.rows.append([" ".join("".join(cell).split()) for cell in self.row])
            self.row = None

    def _end_table(self) -> None:
        self._end_row()
        # EDGAR lays tables out with empty cells; in a plain grid, an empty cell keeps its column.
        is_layout = self.has_spacers or any(cell in ("$", ")", "%") for row in self.rows for cell in row)
        for row in self.rows:
            self.parts.append("\n" + "\t".join(filter(None, row) if is_layout else row) + "\n")
        self.rows, self.has_spacers = [], False
