"""Looks up a property of a paragraph or a run, on itself or in the styles that it inherits."""

from typing import Any

from office_shared.markup import attribute, find, find_all, is_on, is_true, name, root_of, value
from office_shared.symbols import in_font

# An optional hyphen is absent: it shows only where a line happens to end.
_CHARACTERS = {"noBreakHyphen": "\u2011", "tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n"}


class Styles:
    def __init__(self, document_part: Any) -> None:
        styles = find_all(root_of(document_part._styles_part), "style")
        self._by_id = {attribute(style, "styleId"): style for style in styles}
        self._default = next(filter(_is_default, styles), None)
        self._inherited: dict[tuple[str, str], Any] = {}

    def of_paragraph(self, paragraph: Any) -> str:
        return value(paragraph, "pPr/pStyle", attribute(self._default, "styleId"))

    def lineage(self, style_id: str) -> list[str]:
        """Return a style and those that it is based on, nearest first."""
        ids: list[str] = []
        while style_id in self._by_id and style_id not in ids:
            ids.append(style_id)
            style_id = value(self._by_id[style_id], "basedOn")
        return ids

    def inherited(self, style_id: str, path: str) -> Any:
        """Return the element on a path in a style or the nearest one above it, or None."""
        if (style_id, path) not in self._inherited:
            found = (find(self._by_id[key], path) for key in self.lineage(style_id))
            self._inherited[style_id, path] = next((one for one in found if one is not None), None)
        return self._inherited[style_id, path]


class RunFormat:
    """The formatting that decides what a run's text says, and whether it is seen."""

    def __init__(self, run: Any, paragraph_style: str, styles: Styles) -> None:
        self._styles, self._own = styles, {name(one): one for one in find_all(run, "rPr/*")}
        self._style_ids = attribute(self._own.get("rStyle"), "val"), paragraph_style
        self.hidden = is_on(self._get("vanish"))
        self.struck = is_on(self._get("strike")) or is_on(self._get("dstrike"))
        self.shift = {"superscript": 1, "subscript": -1}.get(
            attribute(self._get("vertAlign"), "val"), 0
        )
        self._font = attribute(self._get("rFonts"), "ascii")

    def characters(self, node: Any) -> str:
        """Return what a child of the run shows, if it is text or stands for one character."""
        match name(node):
            case "t" | "delText":
                return in_font(node.text or "", self._font)
            case "sym":
                return in_font(chr(int(attribute(node, "char"), 16)), attribute(node, "font"))
        return _CHARACTERS.get(name(node), "")

    def _get(self, key: str) -> Any:
        found = self._own.get(key)
        for style_id in self._style_ids:
            if found is None:
                found = self._styles.inherited(style_id, f"rPr/{key}")
        return found


def _is_default(style: Any) -> bool:
    return attribute(style, "type") == "paragraph" and is_true(attribute(style, "default"))
