"""Find a corpus's files and read each as pages of text."""

import re
import unicodedata
from pathlib import Path

from harness.deterministic_retriever.markup import html_text
from harness.errors import InputError
from harness.tables import read_text

MAX_FILES = 100_000
MAX_FILE_BYTES = 200 * 2**20
MAX_CORPUS_BYTES = 2 * 2**30
MAX_PDF_PAGES = 10_000
SUFFIXES = (".txt", ".text", ".md", ".markdown", ".htm", ".html", ".xhtml", ".pdf")

_CLUTTER = re.compile(r"\.|__MACOSX|~\$|(?:thumbs\.db|desktop\.ini)$", re.IGNORECASE)
_HTML = re.compile(r"<(?:html|body|div|p|font|td)[\s>]", re.IGNORECASE)
_HTML_START = re.compile(r"\s*<(?:\?xml|!doctype|!--|html)", re.IGNORECASE)
_SUBMISSION = re.compile(r"^<(?:SEC-DOCUMENT|SEC-HEADER|DOCUMENT)>", re.MULTILINE)
_MACHINE_READABLE = re.compile(r"<TYPE>(?:GRAPHIC|ZIP|EXCEL|XML|JSON|PDF|EX-10[01]\.[A-Z]|EX-27\b)")
_UUENCODED = re.compile(r"^begin [0-7]{3} ", re.MULTILINE)
_SGML_TAG = re.compile(r"</?(?:TABLE|CAPTION|S|C|FN)>", re.IGNORECASE)


def find_files(corpus: Path) -> dict[str, Path]:
    """Every visible file, by a name that is spelt and sorted alike on every platform."""
    if not corpus.exists():
        raise InputError(f"There is no folder or file {corpus}. Give the folder that holds the documents.")
    files, size = {}, 0
    for path in corpus.rglob("*") if corpus.is_dir() else [corpus]:
        name = path.relative_to(corpus) if path != corpus else Path(path.name)
        if (path.is_dir() and not path.is_symlink()) or any(map(_CLUTTER.match, name.parts)):
            continue
        files[unicodedata.normalize("NFC", name.as_posix())] = path
        if is_supported(path):
            if path.stat().st_size > MAX_FILE_BYTES:
                raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB a file. Split or remove it.")
            size += path.stat().st_size
        if len(files) > MAX_FILES or size > MAX_CORPUS_BYTES:
            limit = f"{MAX_FILES:,} files and {MAX_CORPUS_BYTES >> 20:,} MB"
            raise InputError(f"{corpus} is over the limit of {limit}. Give a smaller folder.")
    return dict(sorted(files.items()))


def is_supported(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file()


def read_pages(path: Path) -> list[str]:
    """The text of each page; a file without page breaks is one page. InputError says why there is none."""
    if path.is_dir():
        raise InputError("a link to a folder, which is not followed")
    if not is_supported(path):
        raise InputError("not a text, Markdown, HTML or PDF file")
    if path.suffix.lower() == ".pdf":
        text = _pdf_text(path)
    else:
        text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
        if _SUBMISSION.search(text[:5000]):
            text = _submission_text(text)
        elif "htm" in path.suffix.lower() or (_HTML_START.match(text) and "<html" in text[:5000].lower()):
            text = html_text(text)
    if not any(character.isalnum() for character in text):
        raise InputError("no text in it (a scan needs OCR first)")
    return unicodedata.normalize("NFC", text).split("\f")


def _pdf_text(path: Path) -> str:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(path) as pdf:
            if len(pdf) > MAX_PDF_PAGES:
                raise InputError(f"over the limit of {MAX_PDF_PAGES:,} pages")
            pages = []
            for page in pdf:
                pages.append(page.get_textpage().get_text_range().replace("\f", " "))
                page.close()
    except pypdfium2.PdfiumError as error:
        raise InputError(f"a damaged or password-protected PDF ({error})") from error
    # PDFium marks a hyphen at the end of a line with a non-character.
    return "\f".join(pages).replace("\r\n", "\n").replace("\ufffe", "-")


def _submission_text(submission: str) -> str:
    """The form and its written exhibits, without the envelope, images, spreadsheets and XBRL."""
    texts = []
    for document in submission.split("<DOCUMENT>")[1:]:
        head, _, body = document.partition("<TEXT>")
        body = body.partition("</TEXT>")[0]
        if _MACHINE_READABLE.search(head) or _UUENCODED.search(body[:500]):
            continue
        if _HTML.search(body[:20_000]):
            text = html_text(body)
        else:
            text = re.sub(r"<PAGE>[ \d]*", "\f", _SGML_TAG.sub("", body))
        exhibit = re.search(r"<TYPE>EX-(\S+)", head)
        texts.append((f"Exhibit {exhibit[1]}\n" if exhibit else "") + text.strip())
    return "\f".join(texts)
