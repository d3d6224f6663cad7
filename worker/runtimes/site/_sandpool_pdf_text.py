"""Draws the characters that PDF's standard fonts lack, in reportlab and in fpdf2.

Helvetica, Times and Courier hold little more than Western European letters. reportlab would draw
a black square for any other, and fpdf2 would raise an error. Text that needs no more is untouched.
"""

import functools
import itertools
import os
import sys
import unicodedata
from types import ModuleType
from typing import Any

from _sandpool_font_files import file_for, locate
from _sandpool_patching import hide_frame, map_argument

VARIATION_SELECTORS = "\ufe0e\ufe0f"
STANDARD_FAMILIES = ("Helvetica", "Times", "Courier")
FPDF_STYLES = {"": "", "B": "Bold", "I": "Italic", "BI": "BoldItalic"}
UNDRAWN = (
    "warning: reportlab's font {font} cannot draw {character!r} (U+{code:04X}), so the PDF has a "
    "black square there. For Arabic, Hebrew, Thai or Indic text, write HTML in the font "
    "'Noto Sans' and convert it with weasyprint, which also joins and orders the letters."
)

_warned = False


def adapt_reportlab_widths(pdfmetrics: ModuleType) -> None:
    measure = pdfmetrics.Font.stringWidth

    def string_width(font: Any, text: Any, size: float, encoding: str = "utf8") -> Any:
        if text.isascii() or not (runs := _runs(font, text, encoding)):
            return measure(font, text, size, encoding)
        return sum(
            measure(font, run, size) if other is font else other.stringWidth(run, size)
            for other, run in runs
        )

    pdfmetrics.Font.stringWidth = string_width


def adapt_reportlab_text(textobject: ModuleType) -> None:
    format_text = textobject.PDFTextObject._formatText

    def format_in_runs(self: Any, text: Any) -> Any:
        if text.isascii():
            return format_text(self, text)
        font = textobject.pdfmetrics_getFont(self._fontname)
        if not (runs := _runs(font, text, "utf8")):
            _warn_of_squares(font, text)
            return format_text(self, text)
        size, leading = textobject.fp_str(self._fontsize), textobject.fp_str(self._leading)
        restore = f"{self._canvas._doc.getInternalFontName(font.fontName)} {size} Tf {leading} TL"
        operators = []
        for other, run in runs:
            self._fontname, self._curSubset = other.fontName, -1
            operators.append(format_text(self, run))
            if other is font:
                _warn_of_squares(font, run)
            else:
                operators.append(restore)
        self._fontname, self._curSubset = font.fontName, -1
        return " ".join(operators)

    textobject.PDFTextObject._formatText = format_in_runs


def _runs(font: Any, text: str | bytes, encoding: str) -> list[tuple[Any, str]]:
    """Split `text` by the font that draws it. Return nothing if it can stay as it is."""
    if not font.fontName.startswith(STANDARD_FAMILIES) or font._dynamicFont or font._multiByte:
        return []
    text = text.decode(encoding) if isinstance(text, bytes) else text
    fonts = {character: _font_for(font, character) for character in set(text)}
    if all(each is font for each in fonts.values()):
        return []
    runs = itertools.groupby(text, fonts.get)
    return [(other, "".join(run)) if other else (font, "") for other, run in runs]


@functools.cache
def _font_for(font: Any, character: str) -> Any:
    """Return the font to draw `character` with, or None if it is invisible and best left out."""
    if character.isascii() or character.encode(font.encName, "ignore"):
        return font
    if _is_invisible(character):
        return None
    file = file_for(character, font.fontName)
    return _registered(file) if file else font


@functools.cache
def _registered(file: str) -> Any:
    from reportlab.pdfbase import pdfmetrics, ttfonts

    font = ttfonts.TTFont(f"fallback:{os.path.basename(file)}", file)
    pdfmetrics.registerFont(font)
    return pdfmetrics.getFont(font.fontName)


@functools.cache
def _is_standard(font: Any, character: str) -> bool:
    """reportlab's own last resorts are Symbol and ZapfDingbats, which some viewers lack."""
    fonts = (font, *font.substitutionFonts)
    return character.isascii() or any(character.encode(each.encName, "ignore") for each in fonts)


def _is_invisible(character: str) -> bool:
    return character in VARIATION_SELECTORS or unicodedata.category(character) == "Cf"


def _warn_of_squares(font: Any, text: str | bytes) -> None:
    global _warned
    if _warned or font._dynamicFont or font._multiByte or isinstance(text, bytes):
        return
    if character := next((each for each in text if not _is_standard(font, each)), None):
        _warned = True
        warning = UNDRAWN.format(font=font.fontName, character=character, code=ord(character))
        print(warning, file=sys.stderr)


def adapt_fpdf(fpdf: ModuleType) -> None:
    normalize = fpdf.FPDF.normalize_text

    def normalize_text(pdf: Any, text: str) -> Any:
        if isinstance(text, str) and not text.isascii():
            text = _make_drawable(pdf, text)
        try:
            return normalize(pdf, text)
        except BaseException as error:
            hide_frame(error)
            raise

    fpdf.FPDF.normalize_text = normalize_text
    map_argument(fpdf.FPDF, "add_font", 3, "fname", locate)


def _make_drawable(pdf: Any, text: str) -> str:
    """Change from a standard font to the embedded one of its metrics, if `text` needs that."""
    family = pdf.font_family.removeprefix("embedded ")
    if family.title() not in STANDARD_FAMILIES:
        return text
    if family == pdf.font_family and (pdf.is_ttf_font or _fits(text, pdf.core_fonts_encoding)):
        return text
    visible = "".join(each for each in text if each == "\xad" or not _is_invisible(each))
    files = {file_for(each, family) for each in set(visible) if not each.isascii()}
    if None in files:
        # In a standard font, fpdf2's own error names a font that has the character.
        pdf.set_font(family, pdf.emphasis)
        return text
    if f"embedded {family}" not in pdf.fonts:
        for style, ending in FPDF_STYLES.items():
            pdf.add_font(f"embedded {family}", style, locate(f"{family}{ending}.ttf"))
    for file in sorted(map(str, files - {locate(f"{family}.ttf")})):
        _add_fallback(pdf, file)
    pdf.set_font(f"embedded {family}", pdf.emphasis)
    return visible


def _fits(text: str, encoding: str | None) -> bool:
    return not encoding or text.encode(encoding, "ignore").decode(encoding) == text


def _add_fallback(pdf: Any, file: str) -> None:
    name = f"fallback:{os.path.basename(file)}".lower()
    if name not in pdf.fonts:
        pdf.add_font(name, "", file)
        earlier = [key.rstrip("BI") for key in pdf._fallback_font_ids]
        pdf.set_fallback_fonts([*earlier, name], exact_match=False)
