"""Replaces text that is spread over several runs, and leaves what lies between them alone."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any, NamedTuple

from .markup import name
from .symbols import LOWERED, RAISED

# Stands for what no match may cross, such as a line break, an equation or a check box.
BARRIER = "\n"
_LOOKALIKES = {"-": "-\u2011", " ": " \xa0\u202f"}


class Piece(NamedTuple):
    """An element and what it shows. A text element shows one character for each of its own."""

    node: Any
    text: str


def joined(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text for piece in pieces)


def shown(value: object) -> str:
    return "" if value is None else str(value)


class Replacer:
    """Replaces all keys in one pass, so that a value which looks like a key stays as it is."""

    def __init__(self, values: Mapping[str, object]) -> None:
        if any(not key or BARRIER in key for key in values):
            raise ValueError("text to replace cannot be empty, or hold a line break")
        self._values = values
        self._keys = sorted(values, key=len, reverse=True)
        self._pattern = re.compile("|".join(f"{_pattern(key)}()" for key in self._keys) or "(?!)")

    def apply(self, pieces: Sequence[Piece]) -> tuple[list[str], list[Any]]:
        """Return the key of each match, and the text elements that got new text."""
        matches = list(self._pattern.finditer(joined(pieces)))
        keys = [self._key(match) for match in matches]
        edits = [
            (match.start() + start, match.start() + end, new)
            for match, key in zip(matches, keys, strict=True)
            for start, end, new in _differences(key, shown(self._values[key]))
        ]
        return keys, splice(pieces, edits)

    def _key(self, match: re.Match[str]) -> str:
        return match[0] if match[0] in self._values else self._keys[(match.lastindex or 0) - 1]


def splice(pieces: Sequence[Piece], edits: Sequence[tuple[int, int, str]]) -> list[Any]:
    """Make edits (start, end, new text), given in order. Return the elements that got new text."""
    starts = list(accumulate((len(piece.text) for piece in pieces), initial=0))
    receivers = []
    for start, end, new in reversed(edits):
        index = bisect_right(starts, start) - 1
        receivers.append(pieces[index].node)
        while starts[index] < end:
            if pieces[index].text:
                node = _as_text(pieces[index])
                kept_before = node.text[: max(start - starts[index], 0)]
                kept_after = node.text[min(end, starts[index + 1]) - starts[index] :]
                node.text, new = kept_before + new + kept_after, ""
                _keep_spaces(node)
            index += 1
    return list(dict.fromkeys(receivers))


def _as_text(piece: Piece) -> Any:
    """A symbol or a non-breaking hyphen is an element of its own, which becomes text."""
    node = piece.node
    if name(node) != "t":
        node.attrib.clear()
        node.tag, node.text = node.tag.removesuffix(name(node)) + "t", piece.text
    return node


def _keep_spaces(node: Any) -> None:
    """Word drops the spaces at either end of a text element unless it is told not to."""
    if "wordprocessingml" in node.tag:
        node.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")


def _pattern(key: str) -> str:
    """Match a key also where it only looks the same: CO2 finds CO₂, but 106 does not find 10⁶."""
    parts = []
    for previous, character in zip(f" {key}", key, strict=False):
        forms = _LOOKALIKES.get(character, character)
        if character in "0123456789" and previous.isalpha():
            forms += RAISED[int(character)] + LOWERED[int(character)]
        parts.append(f"[{re.escape(forms)}]")
    return "".join(parts)


def _differences(old: str, new: str) -> Iterator[tuple[int, int, str]]:
    """Yield the spans that change. Words that stay keep their formatting, links and fields."""
    before, after = (list(re.finditer(r"\S+", text)) for text in (old, new))
    matcher = SequenceMatcher(None, [word[0] for word in before], [word[0] for word in after])
    kept = [
        (before[first + step].span(), after[second + step].span())
        for first, second, size in matcher.get_matching_blocks()
        for step in range(size)
    ]
    gaps = zip([((0, 0), (0, 0)), *kept], [*kept, ((len(old), 0), (len(new), 0))], strict=True)
    for ((_, start), (_, new_start)), ((end, _), (new_end, _)) in gaps:
        if old[start:end] != (text := new[new_start:new_end]):
            yield _narrowed(old, start, end, text)


def _narrowed(old: str, start: int, end: int, new: str) -> tuple[int, int, str]:
    """Leave out the spaces around a change, and give an insertion one character to stand on."""
    if end - start > 1 and old[start] == new[:1] == " ":
        start, new = start + 1, new[1:]
    if end - start > 1 and old[end - 1] == new[-1:] == " ":
        end, new = end - 1, new[:-1]
    if start < end:
        return start, end, new
    return (start - 1, end, old[start - 1] + new) if start else (0, 1, new + old[0])
