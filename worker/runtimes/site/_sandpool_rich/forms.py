"""The forms of a displayed thing, by the methods that objects offer to a notebook."""

import base64
import contextlib
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

COLUMNS = "application/vnd.sandpool.columns+json"
MOST_CELLS = 100_000
MEDIA_TYPE = re.compile(r"[a-z0-9+._-]{1,40}/[a-z0-9+._-]{1,59}")
BINARY = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")
METHODS = {
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "image/svg+xml": "_repr_svg_",
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "application/pdf": "_repr_pdf_",
    "application/json": "_repr_json_",
    "application/javascript": "_repr_javascript_",
}

Forms = dict[str, bytes | str]


def add_forms(forms: Forms, thing: Any) -> None:
    """Add those that `forms` lacks. A method that fails gives none, as in a notebook."""
    for media_type, content in _bundle_of(thing):
        with contextlib.suppress(Exception):
            if media_type not in forms and MEDIA_TYPE.fullmatch(media_type):
                forms[media_type] = _encoded(media_type, content)
    for media_type, method in METHODS.items():
        if media_type not in forms and hasattr(type(thing), method):
            with contextlib.suppress(Exception):
                if (content := _without_metadata(getattr(thing, method)())) is not None:
                    forms[media_type] = _encoded(media_type, content)
    with contextlib.suppress(Exception):
        if type(thing) in (dict, list):
            forms["application/json"] = _encoded("application/json", thing)
        elif (pandas := sys.modules.get("pandas")) and isinstance(thing, pandas.DataFrame):
            forms |= _columns_of(thing)


def _bundle_of(thing: Any) -> Iterator[tuple[str, object]]:
    ipython = sys.modules.get("_sandpool_ipython")
    with contextlib.suppress(Exception):
        if ipython and isinstance(thing, ipython.RawBundle):
            yield from thing.items()
        elif hasattr(type(thing), "_repr_mimebundle_"):
            bundle = thing._repr_mimebundle_(include=None, exclude=None)
            yield from _without_metadata(bundle).items()


def _without_metadata(content: Any) -> Any:
    return content[0] if isinstance(content, tuple) else content


def _encoded(media_type: str, content: Any) -> bytes | str:
    if media_type in BINARY:
        return base64.b64decode(content) if isinstance(content, str) else bytes(memoryview(content))
    if isinstance(content, bytes):
        content = content.decode()
    if not media_type.endswith("json"):
        return content if isinstance(content, str) else "".join(content)
    if isinstance(content, str):
        content = json.loads(content)
    return json.dumps(content, allow_nan=False)


def _columns_of(frame: Any) -> Forms:
    """A part of a frame, or one of two columns with one name, could be taken for the whole."""
    names = [str(name) for name in frame.columns]
    if frame.size > MOST_CELLS or len(set(names)) < len(names):
        return {}
    columns = {}
    for name, (_, column) in zip(names, frame.items(), strict=True):
        cells = zip(column.tolist(), column.isna().tolist(), strict=True)
        columns[name] = [None if is_missing else _plain(cell) for cell, is_missing in cells]
    return {COLUMNS: json.dumps(columns, allow_nan=False)}


def _plain(cell: Any) -> object:
    if isinstance(cell, sys.modules["numpy"].number | sys.modules["numpy"].bool_):
        cell = cell.item()
    if isinstance(cell, int | str) or (isinstance(cell, float) and cell - cell == 0):
        return cell
    return cell.isoformat() if hasattr(cell, "isoformat") else str(cell)
