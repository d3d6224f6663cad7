"""The tools to offer a model, and how their calls become jobs.

Given the result of `capabilities`, each function here describes that pool. Without it, what they
say holds for any pool. With the further key `context`, they tell the model that variables last.
"""

import json
from collections.abc import Callable, Mapping
from importlib import resources
from typing import Any, Literal

from .arguments import job_fields, parse
from .errors import Rejected
from .templates import fact, fill

Shape = Literal["anthropic", "openai", "openai_responses"]
Capabilities = Mapping[str, Any]

_FILE = resources.files(__package__).joinpath("tools.json").read_text(encoding="utf-8")


def _can_be_raised(limit: str, facts: Capabilities) -> bool:
    usual, most = fact(facts, f"limits.{limit}"), fact(facts, f"limits.max_{limit}")
    return bool(usual and most and most > usual)


def definitions(capabilities: Capabilities | None = None) -> list[dict[str, Any]]:
    """Return a copy of the tools in the shape that schemas/tools.json has."""
    page, facts = json.loads(_FILE), capabilities or {}
    tools = {tool["name"]: tool for tool in page["tools"]}
    for row in page["templates"]:
        tool = tools[row["tool"]]
        target = tool["input_schema"]["properties"][row["argument"]] if "argument" in row else tool
        if "description" in row:
            target["description"] = fill(row["description"], facts, page["most_characters"])
        elif choices := fact(facts, row["enum_from"]):
            target["enum"] = list(choices)
    for tool in tools.values():
        tool["input_schema"]["properties"] |= {
            name: {"type": "integer", "description": fill(template, facts)}
            for name, template in tool["limits"].items()
            if _can_be_raised(name, facts)
        }
    return list(tools.values())


def system_prompt(capabilities: Capabilities | None = None) -> str:
    """Return a paragraph that tells a model what it can do here, and how to check its work."""
    return fill(json.loads(_FILE)["system_prompt"], capabilities or {})


# These are lists of Any, because a type checker takes no plain dict for an SDK's TypedDict.
def anthropic(capabilities: Capabilities | None = None) -> list[Any]:
    """Return the tools for Anthropic's Messages API."""
    keys = ("name", "description", "input_schema")
    return [{key: tool[key] for key in keys} for tool in definitions(capabilities)]


def openai(capabilities: Capabilities | None = None) -> list[Any]:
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
        for tool in definitions(capabilities)
    ]


def openai_responses(capabilities: Capabilities | None = None) -> list[Any]:
    """Return the tools for OpenAI's Responses API. Strict mode allows no optional arguments."""
    return [
        {"type": "function", **tool["function"], "strict": False} for tool in openai(capabilities)
    ]


_SHAPES = {"anthropic": anthropic, "openai": openai, "openai_responses": openai_responses}
_BY_NAME = {tool["name"]: tool for tool in definitions()}


def in_shape(shape: Shape) -> Callable[[Capabilities], list[Any]]:
    """Return the function above that has this name."""
    if shape not in _SHAPES:
        raise ValueError(f"shape must be one of {', '.join(_SHAPES)}; it is {shape!r}")
    return _SHAPES[shape]


def named(name: str) -> Mapping[str, Any]:
    if not isinstance(name, str) or name not in _BY_NAME:
        raise Rejected("invalid_job", f"There is no tool {name!r}. Use: {', '.join(_BY_NAME)}.")
    return _BY_NAME[name]


def job_for(name: str, arguments: object) -> tuple[str, dict[str, Any]]:
    """Return a call's operation and fields, or raise Rejected with advice for the model."""
    tool = named(name)
    return tool["op"], job_fields(tool, parse(arguments))
