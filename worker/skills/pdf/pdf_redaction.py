"""Takes text out of a PDF, so that it is gone from the file and not merely covered."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import pdf_scans
import pymupdf

Term = str | re.Pattern[str]

# What may stand between two letters of a word: nothing, or a hyphen at the end of a line.
_WORD_BREAK = r"(?:[-\xad]\n)?"
_LOOKALIKES = {" ": r"\s+", "-": r"[-\xad‐‑–]\n?"} | dict.fromkeys("'’", "['’]")
_SAFETY_MARGIN = (-1, -1, 1, 1)


class _Letter(NamedTuple):
    text: str
    box: Any = None
    line: int = -1
    is_upright: bool = True


def redacted(
    source: Any, terms: Iterable[Term], languages: str | None
) -> tuple[Any, dict[Term, int]]:
    """Return a new PDF without the terms, and how often each was found on its pages.

    Without languages, nothing is read by OCR.
    """
    patterns = {term: _pattern(term) for term in terms}
    counts = dict.fromkeys(patterns, 0)
    pdf = _pages_only(source)
    unsearched = []
    for page in pdf:
        uses_ocr = languages and (
            pdf_scans.has_large_pictures(page) or pdf_scans.needs_ocr(page, page.get_text())
        )
        if not uses_ocr and page.get_image_info():
            unsearched.append(page.number + 1)
        for term, count in _redact_page(page, patterns, languages if uses_ocr else None).items():
            counts[term] += count
    bookmarks = source.get_toc()
    for bookmark in bookmarks:
        for pattern in patterns.values():
            bookmark[1] = pattern.sub("█", bookmark[1])
    pdf.set_toc(bookmarks)
    if unsearched:
        warnings.warn(f"the pictures on pages {unsearched} were not searched", stacklevel=3)
    if missing := [term for term, count in counts.items() if not count]:
        warnings.warn(f"found nowhere, so nothing was removed for: {missing}", stacklevel=3)
    return pdf, counts


def _pattern(term: Term) -> re.Pattern[str]:
    """Plain text matches in any case, across lines and where a word is hyphenated."""
    if not isinstance(term, str):
        return term
    if not term.strip():
        raise ValueError("text to redact cannot be empty")
    letters = unicodedata.normalize("NFKC", " ".join(term.split()))
    return re.compile(_WORD_BREAK.join(_LOOKALIKES.get(c, re.escape(c)) for c in letters), re.I)


def _pages_only(source: Any) -> Any:
    """Copy what the pages draw. Properties, attachments, links and old versions stay behind."""
    if source.get_ocgs():
        warnings.warn("the PDF has layers, which are now all shown and searched", stacklevel=4)
    source.bake()
    pdf = pymupdf.open()
    pdf.insert_pdf(source, links=False, annots=False, widgets=False)
    return pdf


def _redact_page(
    page: Any, patterns: dict[Term, re.Pattern[str]], languages: str | None
) -> dict[Term, int]:
    readings = [list(_letters(page))]
    if languages:
        readings.append(list(_recognised_letters(page, languages)))
    counts, stretches = {}, []
    for term, pattern in patterns.items():
        found = [_matches(pattern, letters) for letters in readings]
        counts[term] = max(map(len, found))
        stretches += [
            stretch for matches in found for match in matches for stretch in _lines(match)
        ]
    may_be_scan = languages or pdf_scans.has_large_pictures(page)
    for box, is_upright in stretches:
        page.add_redact_annot(box if may_be_scan else _core(box, is_upright), cross_out=False)
    if stretches:
        page.apply_redactions()
        _check_gone(page, patterns)
    cover = page.new_shape()
    for box, _ in stretches:
        cover.draw_rect(box)
    cover.finish(width=0, fill=(0, 0, 0))
    cover.commit()
    return counts


def _check_gone(page: Any, patterns: dict[Term, re.Pattern[str]]) -> None:
    letters = list(_letters(page))
    for term, pattern in patterns.items():
        if _matches(pattern, letters):
            raise RuntimeError(f"{term!r} is still on page {page.number + 1}; nothing was saved")


def _letters(page: Any) -> Iterator[_Letter]:
    """Yield the page's text, also what lies outside its edges."""
    blocks = page.get_text("rawdict", flags=0, clip=pymupdf.INFINITE_RECT())["blocks"]
    for number, line in enumerate(line for block in blocks for line in block["lines"]):
        is_upright = abs(line["dir"][0]) > abs(line["dir"][1])
        for span in line["spans"]:
            for character in span["chars"]:
                for letter in unicodedata.normalize("NFKC", character["c"]):
                    yield _Letter(letter, character["bbox"], number, is_upright)
        yield _Letter("\n")


def _recognised_letters(page: Any, languages: str) -> Iterator[_Letter]:
    for number, (word, box) in enumerate(pdf_scans.recognised_words(page, languages)):
        yield from (_Letter(letter, tuple(box + _SAFETY_MARGIN), number) for letter in word)
        yield _Letter("\n" if word.endswith("-") else " ")


def _matches(pattern: re.Pattern[str], letters: list[_Letter]) -> list[list[_Letter]]:
    text = "".join(letter.text for letter in letters)
    return [letters[slice(*match.span())] for match in pattern.finditer(text) if match[0].strip()]


def _lines(match: list[_Letter]) -> Iterator[tuple[Any, bool]]:
    """Yield a rectangle for each line of a match, and whether that line runs across the page."""
    drawn = (letter for letter in match if letter.box)
    for (_, is_upright), letters in groupby(drawn, lambda one: (one.line, one.is_upright)):
        left, top, right, bottom = zip(*(letter.box for letter in letters), strict=True)
        yield pymupdf.Rect(min(left), min(top), max(right), max(bottom)), is_upright


def _core(box: Any, is_upright: bool) -> Any:
    """Every letter that a rectangle touches is removed, and the boxes of tight lines overlap."""
    across, down = (0.2, box.height * 0.4) if is_upright else (box.width * 0.4, 0.2)
    return pymupdf.Rect(box.x0 + across, box.y0 + down, box.x1 - across, box.y1 - down)
