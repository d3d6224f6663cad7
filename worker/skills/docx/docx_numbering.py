"""Counts list items and notes as Word does. The numbers are nowhere in the file."""

import re
from collections import Counter, defaultdict
from typing import Any

from docx_styles import Styles
from office_shared.markup import attribute, children, find, find_all, is_on, name, value
from office_shared.numerals import numeral
from office_shared.symbols import bullet

_LEVELS = range(9)


class ListNumbers:
    """Gives the label of each paragraph of one story, when asked in the order of reading.

    A paragraph names a `num`, which names a definition. All nums of one definition count on
    together, and one with a `startOverride` restarts that level when it is first used.
    """

    def __init__(self, numbering: Any, styles: Styles) -> None:
        self._styles = styles
        self._nums = _keyed(numbering, "num", "numId")
        self._definitions = _keyed(numbering, "abstractNum", "abstractNumId")
        self._counts: dict[Any, dict[int, int]] = defaultdict(dict)
        self._used: set[tuple[str, int]] = set()

    def label(self, paragraph: Any) -> str:
        """Count a paragraph, and return what stands before its text."""
        style = self._styles.of_paragraph(paragraph)
        inherited = attribute(self._styles.inherited(style, "pPr/numPr/numId"), "val")
        num_id = value(paragraph, "pPr/numPr/numId", inherited)
        definition = self._definition(num_id)
        if definition is None:
            return ""
        overrides = _keyed(self._nums[num_id], "lvlOverride", "ilvl")
        levels = self._levels(definition, overrides)
        depth = int(value(paragraph, "pPr/numPr/ilvl") or self._depth_of_style(style, levels))
        if depth not in _LEVELS or levels[depth] is None:
            return ""
        starts = [
            int(value(overrides.get(str(index)), "startOverride", value(level, "start", "0")))
            for index, level in enumerate(levels)
        ]
        counts = self._counts[definition]
        if (num_id, depth) not in self._used and value(overrides.get(str(depth)), "startOverride"):
            counts.pop(depth, None)
        self._used.add((num_id, depth))
        _count(counts, depth, levels, starts)
        return _label(levels, depth, dict(enumerate(starts)) | counts)

    def _definition(self, num_id: str) -> Any:
        definition = self._definitions.get(value(self._nums.get(num_id), "abstractNumId"))
        if list_style := value(definition, "numStyleLink"):
            linked = attribute(self._styles.inherited(list_style, "pPr/numPr/numId"), "val")
            return self._definitions.get(value(self._nums.get(linked), "abstractNumId"))
        return definition

    def _levels(self, definition: Any, overrides: dict[str, Any]) -> list[Any]:
        levels = _keyed(definition, "lvl", "ilvl")
        for key, override in overrides.items():
            if (level := find(override, "lvl")) is not None:
                levels[key] = level
        return [levels.get(str(depth)) for depth in _LEVELS]

    def _depth_of_style(self, style: str, levels: list[Any]) -> int:
        owners = [value(level, "pStyle") for level in levels]
        if style in owners:
            return owners.index(style)
        if stated := attribute(self._styles.inherited(style, "pPr/numPr/ilvl"), "val"):
            return int(stated)
        return next((owners.index(key) for key in self._styles.lineage(style) if key in owners), 0)


class NoteNumbers:
    """Numbers footnotes and endnotes, by the settings of the section that refers to them."""

    def __init__(self, sections: list[Any], settings: Any) -> None:
        self._sections, self._settings = iter(sections), settings
        self._section = next(self._sections, None)
        self._counts: Counter[str] = Counter()

    def next_section(self) -> None:
        self._section = next(self._sections, None)
        for kind in list(self._counts):
            if self._setting(kind, "numRestart", "") == "eachSect":
                del self._counts[kind]

    def label(self, kind: str) -> str:
        """Count a "footnote" or an "endnote", and return its number."""
        number = int(self._setting(kind, "numStart", "1")) + self._counts[kind]
        self._counts[kind] += 1
        usual = "decimal" if kind == "footnote" else "lowerRoman"
        return numeral(number, self._setting(kind, "numFmt", usual))

    def _setting(self, kind: str, key: str, default: str) -> str:
        path = f"{kind}Pr/{key}"
        return value(self._section, path, value(self._settings, path, default))


def _keyed(parent: Any, tag: str, key: str) -> dict[str, Any]:
    return {attribute(child, key): child for child in find_all(parent, tag)}


def _count(counts: dict[int, int], depth: int, levels: list[Any], starts: list[int]) -> None:
    for above in range(depth):  # A level that was skipped counts as begun.
        counts.setdefault(above, starts[above])
    counts[depth] = counts.get(depth, starts[depth] - 1) + 1
    for below in _LEVELS[depth + 1 :]:
        if depth < int(value(levels[below], "lvlRestart", str(below))):
            counts.pop(below, None)


def _format(level: Any) -> str:
    formats = [] if level is None else [one for one in children(level) if name(one) == "numFmt"]
    return (attribute(formats[0], "format") or attribute(formats[0], "val")) if formats else ""


def _label(levels: list[Any], depth: int, counts: dict[int, int]) -> str:
    level = levels[depth]

    def number(found: re.Match[str]) -> str:
        kind = _format(levels[index := int(found[1]) - 1])
        in_digits = is_on(find(level, "isLgl")) and kind != "decimalZero"
        return numeral(counts[index], "decimal" if in_digits else kind)

    if is_on(find(level, "rPr/vanish")):
        return ""
    if _format(level) == "bullet":
        text = bullet(value(level, "lvlText"), attribute(find(level, "rPr/rFonts"), "ascii"))
    else:
        text = re.sub("%([1-9])", number, value(level, "lvlText"))
    return f"{text} " if text.strip() and value(level, "suff") != "nothing" else text
