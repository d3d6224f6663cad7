"""Reads the charts and SmartArt of a document or a deck, and finds their paragraphs."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from .markup import (
    RELATION,
    attribute,
    edited,
    find,
    find_all,
    is_on,
    name,
    related,
    root_of,
    value,
)
from .paragraphs import DRAWING, body_text, paragraph_text

_CHART = "{http://schemas.openxmlformats.org/drawingml/2006/chart}"
_LITERALS = re.compile(r'"[^"]*"|\[[^]]*\]|\\.')
_NUMBER = re.compile(r"-?\d+(\.\d*)?([eE][-+]?\d+)?")


def graphic_lines(part: Any, reference: Any) -> list[str]:
    """Return the text of what a `chart` element, or SmartArt's `relIds`, refers to."""
    if name(reference) == "relIds":
        return _smart_art(root_of(part.rels[reference.get(f"{RELATION}dm")].target_part))
    chart = part.rels[reference.get(f"{RELATION}id")].target_part
    space = root_of(chart)
    titles = [_label(find(title, "tx")) for title in space.iter("{*}title")]
    series = [*_classic_series(space), *_modern_series(space)]
    labels = [body_text(label) for label in space.iter(f"{_CHART}dLbl")]
    boxes = [body_text(root_of(shapes)) for shapes in related(chart, "chartUserShapes")]
    return ["[chart]", *filter(None, titles + series + labels + boxes)]


def graphic_paragraphs(part: Any) -> Iterator[tuple[Any, bool]]:
    """Yield the paragraphs of a part's charts and SmartArt for editing, and whether each is a copy.

    SmartArt is saved twice: as data, and as the shapes that were last drawn from it.
    """
    for kind in "chart", "diagramData", "diagramDrawing":
        for graphic in related(part, kind):
            with edited(graphic) as root:
                for paragraph in list(root.iter(f"{DRAWING}p")):
                    yield paragraph, kind == "diagramDrawing"


def _smart_art(model: Any) -> list[str]:
    """Return each item after its parent. Their order in the file is the order of typing."""
    points = {point.get("modelId"): point for point in find_all(model, "ptLst/pt")}
    below: dict[str, list[str]] = defaultdict(list)
    for link in sorted(find_all(model, "cxnLst/cxn"), key=lambda link: int(link.get("srcOrd", 0))):
        if link.get("type", "parOf") == "parOf":
            below[link.get("srcId")] += map(link.get, ("parTransId", "destId", "sibTransId"))
    waiting = sorted(points, key=lambda key: points[key].get("type") != "doc")[::-1]
    lines: list[str] = []
    while waiting:
        if (point := points.pop(key := waiting.pop(), None)) is not None:
            lines += filter(str.strip, map(paragraph_text, find_all(point, "t/p")))
            waiting += reversed(below[key])
    return lines


def _label(holder: Any) -> str:
    """A title or a series' name is either typed or taken from cells."""
    if holder is None:
        return ""
    return body_text(holder) or " ".join(cell.text or "" for cell in holder.iter("{*}v"))


def _classic_series(space: Any) -> Iterator[str]:
    epoch = datetime(1904, 1, 1) if is_on(find(space, "date1904")) else datetime(1899, 12, 30)
    for series in space.iter(f"{_CHART}ser"):
        names = [find(series, part) for part in ("cat", "xVal")]
        values = [find(series, part) for part in ("val", "yVal", "bubbleSize")]
        yield _series_line(series, _points(names, epoch), _points(values, epoch))


def _modern_series(space: Any) -> Iterator[str]:
    """Waterfalls, funnels, treemaps and the like keep their data apart from their series."""
    data = {entry.get("id"): entry for entry in find_all(space, "chartData/data")}
    for series in space.iter("{*}series"):
        entry, epoch = data.get(value(series, "dataId")), datetime(1899, 12, 30)
        if attribute(series, "hidden") != "1":
            names, values = (_points(find_all(entry, part), epoch) for part in ("strDim", "numDim"))
            yield _series_line(series, names, values)


def _series_line(series: Any, names: dict[int, str], values: dict[int, str]) -> str:
    pairs = (f"{names.get(index, index + 1)} = {values[index]}" for index in sorted(values))
    return ": ".join(filter(None, (_label(find(series, "tx")), "; ".join(pairs))))


def _points(holders: list[Any], epoch: datetime) -> dict[int, str]:
    """Return the points by their index. Those of several levels or dimensions are joined."""
    texts = defaultdict(list)
    for holder in holders:
        points = [] if holder is None else holder.iter("{*}pt")
        for parent in dict.fromkeys(point.getparent() for point in points):
            code = parent.findtext("{*}formatCode") or parent.get("formatCode")
            for point in find_all(parent, "pt"):
                text = point.findtext("{*}v", point.text or "")
                is_number = (code or name(parent).startswith("num")) and _NUMBER.fullmatch(text)
                if is_number:
                    text = _formatted(float(text), point.get("formatCode", code or ""), epoch)
                texts[int(point.get("idx"))].append(text)
    return {index: ", ".join(parts) for index, parts in texts.items()}


def _formatted(number: float, code: str, epoch: datetime) -> str:
    """Apply the formats without which a number would be misread: percentages and dates."""
    code = _LITERALS.sub("", code).lower()
    if "%" in code:
        return f"{number * 100:.13g}%"
    if re.search("[dy]|mmm", code) and 0 <= number < 2_900_000:
        return (epoch + timedelta(number)).isoformat(" ", "minutes").removesuffix(" 00:00")
    return f"{number:.15g}"
