"""Text as a PDF can draw it: in embedded fonts or else as code points, and never as a blank or the wrong way round."""

import unicodedata
from functools import cache
from html import escape
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFError, TTFont

from harness.display import printable

REGULAR, BOLD, MONO = "DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono"
_EAST_ASIAN_SAMPLES = "\u8bed\u8a9e\u3042\ud55c"  # simplified and traditional Chinese, Japanese, Korean


def legible(value: object, font: str = REGULAR) -> str:
    """The text, with a code point for each character that no font can draw."""
    return "".join(c if _font_of(c, font) else f"[U+{ord(c):04X}]" for c in printable(value).replace("\t", " "))


def markup(value: object, font: str) -> str:
    """The text for a reportlab paragraph that is set in `font`."""
    runs = ((name, escape("".join(run))) for name, run in groupby(legible(value, font), lambda c: _font_of(c, font)))
    text = "".join(run if name == font else f'<font name="{name}">{run}</font>' for name, run in runs)
    return text.replace("\n", "<br/>")


@cache
def _font_of(character: str, font: str) -> str | None:
    if character == "\n":
        return font
    # Right-to-left text would come out backwards, and an invisible character would hide a difference.
    backwards = unicodedata.bidirectional(character) in ("R", "AL")
    if backwards or character > "\uffff" or unicodedata.category(character)[0] == "C":
        return None
    if ord(character) in _shipped()[font].face.charToGlyph:
        return font
    # Other scripts, such as Devanagari, need their letters joined and reordered, which reportlab does not do here.
    others = _east_asian() if unicodedata.east_asian_width(character) in ("W", "F", "H") else []
    return next((other.fontName for other in others if other.face.charToGlyph.get(ord(character))), None)


@cache
def _shipped() -> dict[str, TTFont]:
    """These come with matplotlib, which is slow to import."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf"
    return {name: _register(name, folder / f"{name}.ttf") for name in (REGULAR, BOLD, MONO)}


@cache
def _east_asian() -> list[TTFont]:
    """Enough of this computer's fonts to cover the samples."""
    from matplotlib import font_manager

    fonts: list[TTFont] = []
    lacking = set(map(ord, _EAST_ASIAN_SAMPLES))
    # A last-resort font has a placeholder for every character.
    for path in sorted(path for path in font_manager.findSystemFonts() if "LastResort" not in path):
        try:
            if lacking and (covered := set(filter(font_manager.get_font(path).get_char_index, lacking))):
                fonts.append(_register(f"EastAsian{len(fonts)}", Path(path)))
                lacking -= covered
        except (OSError, RuntimeError, TTFError):  # damaged, not TrueType, or not licensed for embedding
            continue
    return fonts


def _register(name: str, path: Path) -> TTFont:
    font = TTFont(name, path)
    pdfmetrics.registerFont(font)
    return font
