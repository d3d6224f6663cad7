"""The tools to offer a model, and how their calls become jobs."""

import json
from collections.abc import Mapping
from importlib import resources
from typing import Any

from .errors import Rejected

_DEFINITIONS = resources.files(__package__).joinpath("tools.json").read_text(encoding="utf-8")


def definitions() -> list[dict[str, Any]]:
    """Return a copy of the tools as schemas/tools.json has them."""
    return list(json.loads(_DEFINITIONS)["tools"])


# These are lists of Any, because a type checker takes no plain dict for an SDK's TypedDict.
def anthropic() -> list[Any]:
    """Return the tools for Anthropic's Messages API."""
    keys = ("name", "description", "input_schema")
    return [{key: tool[key] for key in keys} for tool in definitions()]


def openai() -> list[Any]:
    """Return the tools for OpenAI's Chat Completions API."""
    return [
        {
            "type": "function",
            "function": {
                "name": tool["name"],
                "description": tool["description"],
                "parameters": tool["input_schema"],
            },
        }
        for tool in definitions()
    ]


def openai_responses() -> list[Any]:
    """Return the tools for OpenAI's Responses API. Strict mode allows no optional arguments."""
    return [{"type": "function", **tool["function"], "strict": False} for tool in openai()]


_BY_NAME = {tool["name"]: tool for tool in definitions()}


def _parse(arguments: object) -> Mapping[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise Rejected("invalid_job", f"The arguments are not valid JSON: {error}") from error
    if arguments is not None and not isinstance(arguments, Mapping):
        raise Rejected("invalid_job", "The arguments must be a JSON object.")
    return arguments or {}


def _is_empty(name: str, value: object) -> bool:
    """White space is something only as a program's input."""
    if isinstance(value, str) and name != "stdin":
        return not value.strip()
    return value in (None, "", [])


def job_for(name: str, arguments: object) -> tuple[str, dict[str, Any]]:
    """Return a call's operation and fields.

    Arguments that its schema lacks are dropped. So are optional ones that are empty, because some
    models fill in every argument.
    """
    if not isinstance(name, str) or name not in _BY_NAME:
        raise Rejected("invalid_job", f"There is no tool {name!r}. Use: {', '.join(_BY_NAME)}.")
    tool, given = _BY_NAME[name], _parse(arguments)
    schema = tool["input_schema"]
    # A forgotten explanation is not worth another turn of the model.
    required = [key for key in schema["required"] if key != "explain"]
    if missing := [key for key in required if given.get(key) is None]:
        raise Rejected("invalid_job", f"{name} needs these arguments: {', '.join(missing)}.")
    fields = {
        tool["rename"].get(key, key): given[key]
        for key in schema["properties"]
        if key in required or not _is_empty(key, given.get(key))
    }
    return tool["op"], fields | tool["fixed"]
