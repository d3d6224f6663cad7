"""Reads, fills, stamps and redacts PDFs, where the libraries alone make a mistake easy."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pdf_scans
import pymupdf
from office_shared.files import FilePath
from office_shared.files import convert as convert
from pdf_forms import fill_form as fill_form
from pdf_forms import form_fields as form_fields
from pdf_labels import label
from pdf_redaction import Term, redacted

_MARGIN = 24
# Where a stamp stands in the room that the margins leave, from 0 to 1 across and down.
_PLACES = {
    f"{row}{column}": (across, down)
    for row, down in (("top", 0), ("bottom", 1))
    for column, across in ((" left", 0), ("", 0.5), (" right", 1))
} | {"middle": (0.5, 0.5)}
# Ligatures come apart, so that a search finds "office"; a letter without a meaning is U+FFFD.
_TEXT_FLAGS = pymupdf.TEXT_PRESERVE_WHITESPACE | pymupdf.TEXT_MEDIABOX_CLIP


def open_pdf(path: FilePath, password: str | None = None) -> Any:
    """Open a PDF, or a picture of a page, as a PyMuPDF document that is ready to read."""
    with open(path, "rb") as file:
        start = file.read(8)
    if start.startswith((b"PK", b"\xd0\xcf\x11\xe0", b"{\\rtf")):
        raise ValueError(
            f"{path} is an Office file or an archive; convert(source, 'new.pdf') first"
        )
    try:
        pdf = pymupdf.open(path)
    except pymupdf.FileDataError as error:
        raise ValueError(f"{path} is empty, damaged or not a PDF") from error
    if pdf.needs_pass and password is None:
        raise ValueError(f"{path} is protected; ask for its password, and pass password=...")
    if pdf.is_encrypted and not pdf.authenticate(password):
        raise ValueError(f"the password of {path} is wrong")
    if not pdf.page_count:
        raise ValueError(f"{path} has no pages; it may be damaged or cut short")
    return pdf if pdf.is_pdf else pymupdf.open("pdf", pdf.convert_to_pdf())


def page_texts(
    pdf: Any, pages: Iterable[int] | None = None, languages: str = "eng", ocr: bool | None = None
) -> Iterator[tuple[int, str]]:
    """Yield (number, text) for each page, counted from 1, with its form values and comments.

    Pages that look scanned are read by OCR. `ocr` turns that on or off for all pages.
    """
    for page in _pages(_opened(pdf), pages):
        text = page.get_text(flags=_TEXT_FLAGS)
        parts = [text.strip()]
        if pdf_scans.needs_ocr(page, text) if ocr is None else ocr:
            parts = [] if pdf_scans.is_garbled(text) else parts
            if recognised := pdf_scans.recognised_text(page, languages):
                parts += ["[read by OCR]", recognised]
        yield page.number + 1, "\n".join(filter(None, [*parts, *_remarks(page)]))


def make_searchable(pdf: Any, pages: Iterable[int] | None = None, languages: str = "eng") -> None:
    """Lay invisible recognised text over the scanned pages. Their pictures stay as they are."""
    for page in _pages(pdf, pages):
        if pdf_scans.needs_ocr(page, page.get_text(flags=_TEXT_FLAGS)):
            layer = pdf_scans.text_layer(page, languages)
            if layer[0].get_text().strip():
                _overlay(page, layer, page.rect)


def stamp(
    page: Any, text: str, place: str = "bottom", size: float = 10, opacity: float = 1
) -> None:
    """Write text upright on a page as it is shown, in any script, shrunk if it would not fit."""
    if place not in _PLACES:
        raise ValueError(f"place must be one of {list(_PLACES)}")
    margin = min(_MARGIN, page.rect.width / 10, page.rect.height / 10)
    room = pymupdf.Rect(margin, margin, page.rect.width - margin, page.rect.height - margin)
    _overlay(page, label(text, room, _PLACES[place], size, opacity), room)


def redact(
    source: FilePath,
    target: FilePath,
    terms: Term | Iterable[Term],
    languages: str = "eng",
    password: str | None = None,
    ocr: bool = True,
) -> dict[Term, int]:
    """Write a copy from which texts and compiled patterns are removed, and count each.

    The copy has only the pages and bookmarks. Form values and visible comments become part of the
    pages; properties, attachments, links and the password are dropped. Pages with large pictures
    are also read by OCR, unless `ocr` is false.
    """
    if Path(target).resolve() == Path(source).resolve():
        raise ValueError("redaction cannot be undone, so write to a new name")
    terms = [terms] if isinstance(terms, str | re.Pattern) else terms
    pdf, counts = redacted(open_pdf(source, password), terms, languages if ocr else None)
    pdf.save(target, garbage=3, deflate=True, clean=True)
    return counts


def _opened(pdf: Any) -> Any:
    return open_pdf(pdf) if isinstance(pdf, str | os.PathLike) else pdf


def _pages(pdf: Any, numbers: Iterable[int] | None) -> Iterator[Any]:
    for number in range(1, pdf.page_count + 1) if numbers is None else numbers:
        if not 1 <= number <= pdf.page_count:
            raise ValueError(f"there is no page {number}; they run from 1 to {pdf.page_count}")
        yield pdf[number - 1]


def _remarks(page: Any) -> Iterator[str]:
    """Yield what a page's text lacks: the state of its boxes, and comments that pop up."""
    boxes = pymupdf.PDF_WIDGET_TYPE_CHECKBOX, pymupdf.PDF_WIDGET_TYPE_RADIOBUTTON
    for widget in page.widgets(types=boxes):
        state = page.parent.xref_get_key(widget.xref, "AS")[1]
        is_on = state not in ("null", "/Off")
        yield f"☒ {widget.field_name} ({state[1:]})" if is_on else f"☐ {widget.field_name}"
    for note in page.annots():
        if note.info["content"] and note.type[0] != pymupdf.PDF_ANNOT_FREE_TEXT:
            yield f"[comment by {note.info['title'] or 'unknown'}] {note.info['content']}"


def _overlay(page: Any, sheet: Any, box: Any) -> None:
    """Draw a PDF's first page into a rectangle of the page as it is shown, however it is turned."""
    rotation, box = page.rotation, box * page.derotation_matrix
    page.set_rotation(0)  # PyMuPDF misplaces drawings on a page that is both turned and cropped.
    page.show_pdf_page(box, sheet, rotate=rotation, keep_proportion=False)
    page.set_rotation(rotation)
