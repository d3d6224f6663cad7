"""Fills a pool's facts into a text. schemas/operations/README.md has the rules."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

Template = Sequence[Sequence[str]]

_PLACE = re.compile(r"\{(\??)([^{} ]+) ?([^{}]*)\}")
_NOTHING: tuple[object, ...] = (None, "", [], {})


def fact(capabilities: Mapping[str, Any], path: str) -> Any:
    """Return the value at a path such as `limits.memory_mb`, or None."""
    value: Any = capabilities
    for key in path.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def fill(template: Template, capabilities: Mapping[str, Any], room: int | None = None) -> str:
    """Return the text, with its lists of names shortened until it has at most `room` characters."""
    sentences = [
        next((text for text in part if _is_known(text, capabilities)), "") for part in template
    ]
    text = _join(sentences, capabilities, None)
    if room is not None:
        most_names = room // len("a, ")
        while len(text) > room and most_names > 0:
            text = _join(sentences, capabilities, most_names)
            most_names -= 1
    return text


def _is_known(sentence: str, capabilities: Mapping[str, Any]) -> bool:
    return all(
        _holds(fact(capabilities, path), bool(is_condition))
        for is_condition, path, _ in _PLACE.findall(sentence)
    )


def _holds(value: object, is_condition: bool) -> bool:
    return value is not None and value is not False if is_condition else value not in _NOTHING


def _join(sentences: list[str], capabilities: Mapping[str, Any], most_names: int | None) -> str:
    def replace(place: re.Match[str]) -> str:
        is_condition, path, chosen = place.groups()
        value = fact(capabilities, path)
        if is_condition:
            return ""
        if isinstance(value, Mapping | list):
            return _enumerate(list(value), chosen.split(), most_names)
        return _spell(path, value)

    return " ".join(filter(None, (_PLACE.sub(replace, sentence) for sentence in sentences)))


def _enumerate(present: list[str], chosen: list[str], most_names: int | None) -> str:
    names = ([name for name in chosen if name in present] or present)[:most_names]
    if len(names) < len(present):
        names.append(f"{len(present) - len(names)} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _spell(path: str, value: object) -> str:
    if not isinstance(value, int):
        return str(value)
    if path.endswith("_ms"):
        return f"{value:,} ms" if value % 1000 else f"{value // 1000:,} s"
    return f"{value:,}"
