"""Draws a short text in any script, for stamps and form fields."""

import html
from typing import Any

import pymupdf


def label(text: str, room: Any, place: tuple[float, float], size: float, opacity: float = 1) -> Any:
    """Return a PDF of one page of the room's size, with the text shrunk if it would not fit.

    `place` runs from 0 to 1, across and down.
    """
    across, down = place
    alignment = ("left", "center", "right")[int(across * 2)]
    css = f"* {{margin: 0; font: {size}px sans-serif; text-align: {alignment}}}"
    content = html.escape(text).replace("\n", "<br>")
    drawn = pymupdf.open()
    sheet = drawn.new_page(width=room.width, height=room.height)
    spare, _ = sheet.insert_htmlbox(sheet.rect, content, css=css, opacity=opacity)
    drawn.subset_fonts()
    placed = pymupdf.open()
    lowered = sheet.rect * pymupdf.Matrix(1, 0, 0, 1, 0, spare * down)
    placed.new_page(width=room.width, height=room.height).show_pdf_page(lowered, drawn)
    return placed
