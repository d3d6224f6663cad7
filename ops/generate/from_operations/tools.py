"""tools.json. Each client has a copy, because a package is built from its own folder alone."""

import json

from .model import NOTICE, TYPES, Argument, Json, Operation, Tool, required
from .text import plain

COPIES = ("schemas", "common/clients/python/sandpool", "common/clients/node/src")
EXPLAIN = {
    "type": "string",
    "description": "One short sentence, in the user's language, that is shown to them while this"
    ' runs. Say what you are doing and leave out code, e.g. "Charting sales by month".',
}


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
        properties[key] = schema | {"description": argument.description} | (argument.schema or {})
        if field.required or argument.required:
            needed[key] = target
        if target != key:
            rename[key] = target
    for key in tool.fixed:
        op.need(key in op.fields, f"tools.{name}.fixed.{key} names no field")
    for key in required(op.fields):
        op.need(key in [*needed.values(), *tool.fixed], f"tools.{name} never sends {key}")
    return {
        "name": name,
        "description": tool.description,
        "input_schema": {
            "type": "object",
            "properties": properties,
            "required": list(needed),
            "additionalProperties": False,
        },
        "op": op.name,
        "fixed": tool.fixed,
        "rename": rename,
    }


def files(operations: list[Operation]) -> dict[str, str]:
    found = [(op, name, tool) for op in operations for name, tool in op.tools.items()]
    definitions: Json = {}
    for op, name, tool in sorted(found, key=lambda each: each[2].position):
        op.need(name not in definitions, f"another operation has a tool named {name}")
        definitions[name] = _definition(op, name, tool)
    page = {"$comment": NOTICE, "version": 1, "tools": list(definitions.values())}
    text = json.dumps(page, indent=2, ensure_ascii=False) + "\n"
    return {f"{folder}/tools.json": text for folder in COPIES}
