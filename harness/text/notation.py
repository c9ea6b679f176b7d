"""Mathematical notation as plain decimals: fractions, powers of ten, and the LaTeX around a number."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Context, Decimal

_MAY_HOLD_NOTATION = re.compile(
    r"[\\^¼-¾⅐-⅞⁄⁰-⁹¹²³/$*{](?:(?<![/$*{])|(?<=\d\{)[,.]|(?<=[\d%]\$)|(?<=\d/)\d|(?<=10\*)\*)"
)
_DECIMAL = r"[0-9]{1,15}(?:\.[0-9]{1,15})?"
_GAP = r"(?:[\ \u00a0\u2009\u202f]|\\[,;:\ ])"
# Left as text for `re` to compile when first needed, since most answers hold no notation.
_NOTATION = rf"""(?x)(?=[\d\\${{}},¼-¾⅐-⅞⁰-⁹¹²³]|\ \\)(?:
    (?<![\d.,/])(?![\d.]++(?:[,%)}}\n]|\ [=+]))(?:
        (?:(?P<mantissa>{_DECIMAL}){_GAP}?(?:[×xX*·⋅]|\\times|\\cdot){_GAP}?)?10
        (?:(?:\^|\*\*(?=-?\d))(?P<bracket>[{{(])?(?P<power>[-−+]?[0-9]{{1,2}})(?(bracket)[}})]|(?!\.?\d))
          | (?P<raised>⁻?[⁰¹²³⁴-⁹]{{1,2}}))
      | (?:(?P<whole>[0-9]{{1,9}})(?:{_GAP}|-(?!\\)|\ and\ )?)??
        (?:(?P<vulgar>[¼-¾⅐-⅞]|[⁰¹²³⁴-⁹]{{1,2}}[⁄/][₀-₉]{{1,2}})
          | \\[dt]?frac(?P<stacked>\{{-?{_DECIMAL}\}}\{{{_DECIMAL}\}}|[0-9]{{2}})
          | (?<![\w/])(?P<slashed>[1-9][0-9]?(?:⁄[0-9]{{1,3}}|/(?:16|32|64|[2-9])))(?![\d/]|[.,]\d)))
  | (?P<comma>(?<=\d)(?:\\[,;:\ ]|,\\[!,]|\{{,\}})(?=\d{{3}}(?!\d)))
  | (?P<point>\{{\.\}})
  | (?P<space>{_GAP}{{0,3}}\\(?:boxed|fbox|mbox|text[a-z]{{0,2}}|math[a-z]{{2}})\{{\ ?|\ ?\\[,;:\ ]\ ?)
  | (?P<markup>\\(?=[%$€£])|\\[()!]|\}}(?!\d)
      # Dollar signs that open and close a formula.
      | (?<![\\\w])\$\$?(?=\\|(?:[-−\d.,{{}}%]{{1,30}}|[^$\n\\^]{{0,40}}[\\^][^$\n]{{0,80}})(?<![\s\\])\$(?!\d))
      | (?<=[\d}}%])\$\$?(?!\ ?\d)))"""
_TEN_DIGITS = Context(prec=10)


def find_notation(text: str) -> Iterator[tuple[str, int, int]]:
    """What to write in place of each piece of notation, with its start and end."""
    if not _MAY_HOLD_NOTATION.search(text):
        return
    for found in re.finditer(_NOTATION, text):
        plain = _plain(found)
        if plain is not None:
            yield plain, found.start(), found.end()


def _plain(found: re.Match[str]) -> str | None:
    if power := found["power"] or found["raised"]:
        exponent = int(unicodedata.normalize("NFKC", power).replace("−", "-"))
        return f"{found['mantissa'] or 1}e{exponent}"
    if found["vulgar"] or found["stacked"] or found["slashed"]:
        return _fraction(found)
    if found["space"]:
        return " " if re.search(r"\s|\\[,;:]", found["space"]) else ""
    if found["comma"]:
        return ","
    return "." if found["point"] else ""


def _fraction(found: re.Match[str]) -> str | None:
    written = unicodedata.normalize("NFKC", found["vulgar"] or found["stacked"] or found["slashed"])
    parts = list(written) if written.isdigit() else re.findall(r"-?[\d.]+", written)
    numerator, denominator = map(Decimal, parts)
    is_proper = 0 < numerator < denominator
    # 24/7 is no fraction, and 365\frac{9}{2} is a product.
    if not denominator or (not is_proper and (found["slashed"] or found["whole"])):
        return None
    return format(Decimal(found["whole"] or 0) + _TEN_DIGITS.divide(numerator, denominator), "f")
