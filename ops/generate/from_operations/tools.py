"""tools.json. Each client has a copy, because a package is built from its own folder alone."""

import json

from .loading import system_prompt
from .model import NOTICE, TYPES, Argument, Json, Operation, Tool, Wording, required
from .text import plain

COPIES = ("schemas", "common/clients/python/sandpool", "common/clients/node/src")
# OpenAI's and Azure's APIs refuse a longer description of a function, with some models.
MOST_CHARACTERS = 1024
EXPLAIN = {
    "type": "string",
    "description": "One short sentence, in the user's language, that is shown to them while this"
    ' runs. Say what you are doing and leave out code, e.g. "Charting sales by month".',
}


def _template(wording: Wording) -> list[list[str]]:
    parts = [wording] if isinstance(wording, str) else wording
    return [[part] if isinstance(part, str) else part for part in parts]


def _for_any_pool(wording: Wording) -> str:
    """Return what is left of a template when no fact is known."""
    if isinstance(wording, str):
        return wording
    chosen = (next((text for text in part if "{" not in text), "") for part in _template(wording))
    return " ".join(filter(None, chosen))


def _arguments(op: Operation, tool: Tool) -> dict[str, Argument]:
    if tool.arguments is not None:
        return tool.arguments
    offered = (name for name in op.fields if name not in tool.fixed)
    return {name: Argument(plain(op.fields[name].meaning)) for name in offered}


def _definition(op: Operation, name: str, tool: Tool) -> Json:
    properties: Json = {"explain": EXPLAIN}
    needed, rename = {"explain": "explain"}, {}
    for key, argument in _arguments(op, tool).items():
        target = argument.field or key
        op.need(target in op.fields, f"tools.{name}.arguments.{key} names no field")
        field = op.fields[target]
        schema = TYPES[field.type].in_tool or {}
        op.need(schema, f"tools.{name} cannot offer {target}, which is a record")
        if field.repeated:
            schema = {"type": "array", "items": schema}
        description = _for_any_pool(argument.description)
        properties[key] = schema | {"description": description} | (argument.schema or {})
        if field.required or argument.required:
            needed[key] = target
        if target != key:
            rename[key] = target
    for key in tool.fixed:
        op.need(key in op.fields, f"tools.{name}.fixed.{key} names no field")
    for key in required(op.fields):
        op.need(key in [*needed.values(), *tool.fixed], f"tools.{name} never sends {key}")
    for key in tool.limits:
        members = op.fields["limits"].members if "limits" in op.fields else {}
        op.need(key in members, f"tools.{name}.limits.{key} names no member of the field limits")
    description = _for_any_pool(tool.description)
    fits = 0 < len(description) <= MOST_CHARACTERS
    op.need(fits, f"tools.{name}.description must have 1 to {MOST_CHARACTERS} characters")
    return {
        "name": name,
        "description": description,
        "input_schema": {
            "type": "object",
            "properties": properties,
            "required": list(needed),
            "additionalProperties": False,
        },
        "op": op.name,
        "fixed": tool.fixed,
        "rename": rename,
        "limits": {key: _template(wording) for key, wording in tool.limits.items()},
    }


def _templates(name: str, tool: Tool) -> list[Json]:
    """Return a row for each thing in a tool's definition that depends on the pool."""
    rows: list[Json] = []
    if not isinstance(tool.description, str):
        rows.append({"tool": name, "description": _template(tool.description)})
    for key, argument in (tool.arguments or {}).items():
        place = {"tool": name, "argument": key}
        if not isinstance(argument.description, str):
            rows.append(place | {"description": _template(argument.description)})
        if argument.enum_from:
            rows.append(place | {"enum_from": argument.enum_from})
    return rows


def files(operations: list[Operation]) -> dict[str, str]:
    found = [(op, name, tool) for op in operations for name, tool in op.tools.items()]
    definitions: Json = {}
    templates: list[Json] = []
    for op, name, tool in sorted(found, key=lambda each: each[2].position):
        op.need(name not in definitions, f"another operation has a tool named {name}")
        definitions[name] = _definition(op, name, tool)
        templates += _templates(name, tool)
    page = {
        "$comment": NOTICE,
        "version": 1,
        "tools": list(definitions.values()),
        "most_characters": MOST_CHARACTERS,
        "templates": templates,
        "system_prompt": _template(system_prompt().text),
    }
    text = json.dumps(page, indent=2, ensure_ascii=False) + "\n"
    return {f"{folder}/tools.json": text for folder in COPIES}
