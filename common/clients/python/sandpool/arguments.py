"""Reads the arguments of a tool call as a model sends them, slips included."""

import contextlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from .errors import Rejected
from .fences import unfence

_MOST_UNKNOWN = 10
_LONGEST_NAME = 40


def _mistake(message: str) -> Rejected:
    return Rejected("invalid_job", message)


def parse(arguments: object) -> Mapping[str, Any]:
    for _ in range(2):  # Some models encode their JSON twice.
        if isinstance(arguments, str):
            try:
                arguments = json.loads(arguments.strip() or "{}")
            except (ValueError, RecursionError) as error:
                raise _mistake(f"The arguments are not valid JSON: {error}") from error
    if arguments is not None and not isinstance(arguments, Mapping):
        raise _mistake("The arguments must be a JSON object.")
    return arguments or {}


def _is_empty(name: str, value: object) -> bool:
    """White space is something only as a program's input."""
    if isinstance(value, str) and name != "stdin":
        return not value.strip()
    return value in (None, "", [])


def _as_string(value: object, name: str) -> str | bytes | None:
    return value if isinstance(value, str | bytes) else None


def _as_integer(value: object, name: str) -> int | None:
    if isinstance(value, str):
        return int(value) if re.fullmatch(r" *-?[0-9]{1,15} *", value) else None
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def _as_boolean(value: object, name: str) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def _is_word(item: object) -> bool:
    return isinstance(item, str | int | float) and not isinstance(item, bool)


def _as_list(value: object, name: str) -> list[str] | None:
    if isinstance(value, str) and value.startswith("["):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    # A command line in one string could be split in several ways.
    if isinstance(value, str) and not (name == "args" and " " in value):
        return [value]
    if not isinstance(value, list | tuple) or not all(map(_is_word, value)):
        return None
    return [item if isinstance(item, str) else str(item).removesuffix(".0") for item in value]


_TYPES: dict[str, tuple[Callable[[object, str], object], str]] = {
    "string": (_as_string, "a string"),
    "integer": (_as_integer, "a whole number, such as 2"),
    "boolean": (_as_boolean, "true or false"),
    "array": (_as_list, 'a list of strings, such as ["a", "b"]'),
}


def _typed(name: str, schema: Mapping[str, Any], value: object) -> object:
    """Return a value as the type that the schema asks for, if it can mean only one thing."""
    read, expected = _TYPES[schema["type"]]
    typed = read(value, name)
    if typed is None:
        raise _mistake(f"{name} must be {expected}.")
    return typed


def _with_bare_program(tool: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Take a run's code out of its fence, and settle its language as `run` does."""
    key = next((key for key, field in tool["rename"].items() if field == "code"), "code")
    settled, language = dict(given), None
    if isinstance(given.get(key), str):
        settled[key], language = unfence(given[key])
    if _is_empty("language", given.get("language")):
        settled["language"] = language or ("python" if _is_empty("path", given.get("path")) else "")
    return settled


def ignored(tool: Mapping[str, Any], given: Mapping[str, Any]) -> str:
    """Return a sentence on the arguments that the tool does not have, if there are any."""
    known = tool["input_schema"]["properties"]
    others = (key for key in given if key not in known and key not in tool["limits"])
    unknown = [str(key) for key in others if not _is_empty(key, given[key])]
    if not unknown:
        return ""
    names = ", ".join(name[:_LONGEST_NAME] for name in sorted(unknown)[:_MOST_UNKNOWN])
    return f"These arguments were ignored: {names}. {tool['name']} takes: {', '.join(known)}."


def _asked_limits(tool: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, object]:
    """A model that must fill in every argument sends 0 or -1 for one that it does not want."""
    names = (name for name in tool["limits"] if not _is_empty(name, given.get(name)))
    asked = {name: _typed(name, {"type": "integer"}, given[name]) for name in names}
    return {name: number for name, number in asked.items() if number not in (0, -1)}


def job_fields(tool: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Only what the tool lists is passed on, so a model cannot choose a tenant or an id.

    Optional arguments that are empty are dropped too, because some models fill in every argument.
    """
    schema = tool["input_schema"]
    # Neither a forgotten explanation nor a forgotten language is worth another turn of the model.
    required = [key for key in schema["required"] if key not in ("explain", "language")]
    if missing := [key for key in required if given.get(key) is None]:
        raise _mistake(f"{tool['name']} needs these arguments: {', '.join(missing)}.")
    if tool["op"] == "run":
        given = _with_bare_program(tool, given)
    fields = {
        tool["rename"].get(key, key): _typed(key, wanted, given[key])
        for key, wanted in schema["properties"].items()
        if key in required or not _is_empty(key, given.get(key))
    }
    if limits := _asked_limits(tool, given):
        fields["limits"] = limits
    return fields | dict(tool["fixed"])
