"""The JSON Schemas of jobs and events: their shared parts, and a definition for each operation."""

from collections.abc import Callable

from .loading import shared_schema
from .model import NOTICE, TYPES, Field, Json, Operation, ref, required
from .text import laid_out


def _record(fields: dict[str, Field], describe: Callable[[Field], Json]) -> Json:
    properties = {"properties": {name: describe(field) for name, field in fields.items()}}
    return {"required": required(fields), **properties} if required(fields) else properties


def _in_job(field: Field) -> Json:
    schema = ref(field.type)
    if field.members:
        schema = {"type": "object", **_record(field.members, _in_job)}
    if field.repeated:
        schema = {"type": "array", "items": schema}
    if field.by_name:
        names = ref("word") | {"minLength": 1}
        schema = {"type": "object", "propertyNames": names, "additionalProperties": schema}
    return schema | field.schema | ({} if field.default is None else {"default": field.default})


def _in_result(field: Field) -> Json:
    schema = {"enum": field.choices} if field.choices else TYPES[field.type].in_result
    if field.members:
        schema = schema | _record(field.members, _in_result)
    if field.closed:
        schema = schema | {"additionalProperties": False}
    if field.repeated:
        schema = {"type": "array", "items": schema}
    if field.by_name:
        schema = {"type": "object", "additionalProperties": schema}
    schema = schema | field.schema
    return {"anyOf": [{"type": "null"}, schema]} if field.nullable else schema


def _job(op: Operation) -> Json:
    schema = _record(op.fields, _in_job)
    return schema | {"properties": {"op": {"const": op.name}, **schema["properties"]}} | op.schema


def _page(name: str, more: Json, definitions: Json) -> str:
    shared = shared_schema(name)
    definitions = shared.pop("$defs") | definitions
    return laid_out({"$comment": NOTICE, **shared, **more, "$defs": definitions}) + "\n"


def files(operations: list[Operation]) -> dict[str, str]:
    choice = {"oneOf": [ref(op.name) for op in operations]}
    results = {op.name: _record(op.result, _in_result) for op in operations}
    return {
        "schemas/job.schema.json": _page("job", choice, {op.name: _job(op) for op in operations}),
        "schemas/event.schema.json": _page("event", {}, results),
    }
