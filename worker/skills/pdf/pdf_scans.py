"""Recognises the text of scanned pages with Tesseract, one page in memory at a time."""

import math
import subprocess
from collections.abc import Iterator
from typing import Any

import pymupdf

_DOTS_PER_INCH = 300
# A larger page is drawn more coarsely, so that Tesseract stays within a run's default memory.
_MOST_PIXELS = 9_000_000
# A scan may carry this much real text, such as a stamp or a fax header.
_STAMP_CHARACTERS = 200
_LARGE_PICTURE = 0.15


def has_large_pictures(page: Any) -> bool:
    areas = (abs(pymupdf.Rect(picture["bbox"])) for picture in page.get_image_info())
    return bool(sum(areas) >= _LARGE_PICTURE * abs(page.rect))


def is_garbled(text: str) -> bool:
    """A font may lack the table that says which letter each of its shapes is."""
    return sum(c == "\ufffd" or (c < " " and not c.isspace()) for c in text) > len(text) / 10


def needs_ocr(page: Any, text: str) -> bool:
    if not text.strip():
        return bool(page.get_bboxlog())  # Letters can be drawn as outlines, too.
    return is_garbled(text) or (len(text) < _STAMP_CHARACTERS and has_large_pictures(page))


def recognised_text(page: Any, languages: str) -> str:
    """Return the text that a page shows but does not hold as text."""
    return _tesseract(_picture(page, without_text=True), languages, "txt").decode().strip()


def text_layer(page: Any, languages: str) -> Any:
    """Return a PDF of one page that holds the same text, invisible and in its place."""
    picture = _picture(page, without_text=True)
    return pymupdf.open("pdf", _tesseract(picture, languages, "-c", "textonly_pdf=1", "pdf"))


def recognised_words(page: Any, languages: str) -> Iterator[tuple[str, Any]]:
    """Yield each word that a page shows, with its rectangle."""
    picture = _picture(page, without_text=False)
    scale = page.rect.width / picture.width
    to_page = pymupdf.Matrix(scale, scale) * page.derotation_matrix
    for row in _tesseract(picture, languages, "tsv").decode().splitlines()[1:]:
        *_, left, top, width, height, _, word = row.split("\t")
        if word.strip():
            x, y = int(left), int(top)
            yield word, pymupdf.Rect(x, y, x + int(width), y + int(height)) * to_page


def _picture(page: Any, without_text: bool) -> Any:
    dpi = max(1, min(_DOTS_PER_INCH, int(72 * math.sqrt(_MOST_PIXELS / abs(page.rect)))))
    picture = page.get_pixmap(dpi=dpi, colorspace=pymupdf.csGRAY)
    pymupdf.TOOLS.store_shrink(100)  # MuPDF would keep every decoded scan.
    to_picture = page.rotation_matrix * pymupdf.Matrix(dpi / 72, dpi / 72)
    for word in page.get_text("words") if without_text and not is_garbled(page.get_text()) else []:
        picture.set_rect((pymupdf.Rect(word[:4]) * to_picture).irect, (255,))
    return picture


def _tesseract(picture: Any, languages: str, *output: str) -> bytes:
    """Mode 1 also finds out which way up the page was scanned."""
    command = ["tesseract", "-", "-", "-l", languages, "--psm", "1", "--dpi", str(picture.xres)]
    ended = subprocess.run([*command, *output], input=picture.tobytes("pnm"), capture_output=True)
    if b"Failed loading language" in ended.stderr:
        listed = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True)
        known = ", ".join(listed.stdout.splitlines()[1:])
        raise ValueError(f"there is no OCR for {languages!r}; join any of these with +: {known}")
    if ended.returncode:
        raise RuntimeError(f"Tesseract failed: {ended.stderr.decode(errors='replace').strip()}")
    return bytes(ended.stdout)
