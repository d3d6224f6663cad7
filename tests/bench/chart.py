"""Draws the latency suite's medians as an SVG: a line for each workload, a mark for each peer."""

import argparse
import json
import math
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

WIDTH, LEFT, RIGHT, TOP, ROW, BOTTOM = 720, 190, 30, 44, 38, 46
INK, FAINT, GRID = "#1f2328", "#59636e", "#e4e7eb"
# A peer's label, colour, mark as a path from its centre, and the offset of its figure.
PEERS = {
    "sandpool": ("sandpool", "#0969da", "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0", -8),
    "jupyter": ("warm Jupyter kernel", "#bc4c00", "m0-5 5 5-5 5-5-5z", 16),
    "bubblewrap": ("bubblewrap, cold", FAINT, "m-4-4h8v8h-8z", 16),
}
LABELS = {
    "print": "print(1)",
    "sum": "Sum a CSV",
    "xlsx": "Sum a CSV, to xlsx",
    "chart": "Bar chart to PNG",
    "docx": "Write a docx",
    "pptx": "Write a pptx",
    "pdf": "Write a PDF",
    "script": "Sum, by python3 x.py",
    "heredoc": "Sum, by here-document",
    "pipeline": "Sum, in a shell pipeline",
    "statistics": "seaborn and scikit-learn",
    "javascript": "JavaScript hello",
    "sheetjs": "SheetJS workbook",
    "deck": "View a slide",
}


def _add(svg: Element, tag: str, text: str | None = None, **attributes: object) -> None:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    ElementTree.SubElement(svg, tag, named).text = text


def _legend(svg: Element) -> None:
    x = LEFT
    for label, colour, mark, _ in PEERS.values():
        _add(svg, "path", d=f"M{x} 20{mark}", fill=colour)
        _add(svg, "text", label, x=x + 11, y=24, fill=INK)
        x += 44 + 7 * len(label)


def _axis(svg: Element, times: Sequence[float], bottom: int) -> Callable[[float], int]:
    """Draw the grid, and return the function that places a time on it."""
    steps = [digit * 10.0**power for power in range(-3, 7) for digit in (1, 3)]
    low = max(step for step in steps if step < min(times))
    high = min(step for step in steps if step > max(times))

    def place(time: float) -> int:
        return round(LEFT + (WIDTH - LEFT - RIGHT) * math.log(time / low, high / low))

    for step in steps[steps.index(low) : steps.index(high) + 1]:
        x = place(step)
        _add(svg, "path", d=f"M{x} {TOP}V{bottom}", stroke=GRID)
        _add(svg, "text", f"{step:,g}", x=x, y=bottom + 16, fill=FAINT, text_anchor="middle")
    caption, middle = "Median in milliseconds, on a log scale", (LEFT + WIDTH - RIGHT) // 2
    _add(svg, "text", caption, x=middle, y=bottom + 36, fill=FAINT, text_anchor="middle")
    return place


def _row(svg: Element, y: int, times: dict[str, float], place: Callable[[float], int]) -> None:
    ends = place(min(times.values())), place(max(times.values()))
    _add(svg, "path", d=f"M{ends[0]} {y}H{ends[1]}", stroke="#afb8c1")
    for peer, time in reversed(times.items()):
        _, colour, mark, offset = PEERS[peer]
        x, figure = place(time), f"{time:.1f}" if time < 10 else f"{time:,.0f}"
        _add(svg, "path", d=f"M{x} {y}{mark}", fill=colour)
        _add(
            svg, "text", figure, x=x, y=y + offset, fill=colour, font_size=10, text_anchor="middle"
        )


def _medians(results: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, float]]:
    """The pool's is taken from the comparison that has the most samples."""
    rows: dict[str, dict[str, float]] = {}
    whole = [found for found in results if found.get("peer") in PEERS and not found["program"]]
    for found in whole:
        alike = (other["pool_ms"] for other in whole if other["workload"] == found["workload"])
        row = rows.setdefault(
            found["workload"], {"sandpool": statistics.median(max(alike, key=len))}
        )
        row[found["peer"]] = statistics.median(found["peer_ms"])
    return rows


def draw(results: Sequence[Mapping[str, Any]]) -> str:
    rows = _medians(results)
    bottom = TOP + ROW * len(rows)
    size = {"width": str(WIDTH), "viewBox": f"0 0 {WIDTH} {bottom + BOTTOM}"}
    font = {"font-family": "system-ui, sans-serif", "font-size": "13"}
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img"} | size | font)
    _add(svg, "title", "Median latency of sandpool and its peers")
    _add(svg, "rect", width="100%", height="100%", rx=6, fill="#fff")
    _legend(svg)
    place = _axis(svg, [time for times in rows.values() for time in times.values()], bottom)
    for number, (workload, times) in enumerate(rows.items()):
        y, label = TOP + ROW * number + ROW // 2, LABELS.get(workload, workload)
        _add(svg, "text", label, x=LEFT - 16, y=y + 4, fill=INK, text_anchor="end")
        _row(svg, y, times, place)
    ElementTree.indent(svg, " ")
    return ElementTree.tostring(svg, encoding="unicode") + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the bench.json that `make bench` wrote")
    parser.add_argument("svg", type=Path, help="the file to write")
    arguments = parser.parse_args()
    try:
        arguments.svg.write_text(
            draw(json.loads(arguments.results.read_text())["suites"]["latency"])
        )
    except KeyError:
        sys.exit(f"{arguments.results} has no results of the latency suite")
    except (OSError, ValueError) as error:
        sys.exit(f"cannot draw {arguments.results}: {error}")


if __name__ == "__main__":
    main()
