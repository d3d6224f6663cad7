"""The gateway's OpenAPI document: shared/http.toml, and a route for each operation."""

import json
import tomllib

from . import json_schemas
from .model import NOTICE, SHARED, Field, Json, Mistake, Operation, ref
from .text import laid_out, plain

# The fields that all jobs share and a body may hold. The URL and the key decide the others.
ENVELOPE = ("user", "priority", "explain", "max_wait_ms", "trace")


def _definitions(job: Json, event: Json, operations: list[Operation]) -> Json:
    """Return the types that the two JSON Schemas define besides those of the operations."""
    names = {op.name for op in operations}
    for name in job["$defs"].keys() & event["$defs"].keys() - names:
        if job["$defs"][name] != event["$defs"][name]:
            raise Mistake(f"shared/job.json and shared/event.json define {name} differently")
    types = {
        name: each for name, each in (job["$defs"] | event["$defs"]).items() if name not in names
    }
    for name in ("count", "positive"):
        types[name] = types[name] | {"format": "int64"}
    envelope = {key: event[key] for key in ("type", "required", "properties")}
    return types | {
        "event": envelope | {"oneOf": event["oneOf"]},
        "result_event": envelope | {"allOf": [ref("result")]},
    }


def _explained(properties: Json, fields: dict[str, Field]) -> Json:
    return {
        name: {"description": plain(fields[name].meaning)} | properties[name] for name in fields
    }


def _with_nulls(schema: Json) -> Json:
    """Let the optional members of a record, and the values of a map, be null, at any depth."""
    if "items" in schema:
        return schema | {"items": _with_nulls(schema["items"])}
    if isinstance(values := schema.get("additionalProperties"), dict):
        return schema | {"additionalProperties": {"anyOf": [values, {"type": "null"}]}}
    if "properties" not in schema:
        return schema
    properties = {name: _with_nulls(each) for name, each in schema["properties"].items()}
    for name in properties.keys() - set(schema.get("required", [])):
        each = properties[name]
        notes = {key: each[key] for key in ("description", "default") if key in each}
        rules = {key: value for key, value in each.items() if key not in notes}
        properties[name] = notes | {"anyOf": [rules, {"type": "null"}]}
    return schema | {"properties": properties}


def _body(op: Operation, job: Json) -> Json:
    own = job["$defs"][op.name]
    fields = _with_nulls(own | {"properties": _explained(own["properties"], op.fields)})
    return {"type": "object", **fields, "allOf": [ref("envelope"), *own.get("allOf", [])]}


def _result(op: Operation, event: Json) -> Json:
    own = event["$defs"][op.name]
    schema: Json = {"allOf": [ref("result_event")]}
    schema["properties"] = _explained(own["properties"], op.result)
    if "required" in own:
        schema["if"] = {"properties": {"status": {"const": "cancelled"}}}
        schema["else"] = {"required": own["required"]}
    return schema


def _route(op: Operation, template: Json, needs_body: bool) -> Json:
    example = json.loads(op.example.job)
    body = {
        "schema": ref(f"{op.name}_job"),
        "example": {name: example[name] for name in example if name in op.fields},
    }
    answer = template["responses"]["200"]
    content = {"application/json": {"schema": ref(f"{op.name}_result")}} | answer["content"]
    return {
        "operationId": op.name,
        "summary": op.summary,
        "description": plain(op.about or op.summary),
        "parameters": template["parameters"],
        "requestBody": {"required": needs_body, "content": {"application/json": body}},
        "responses": {"200": answer | {"content": content}},
    }


def _add_refusals(document: Json) -> None:
    refusals, headers = document.pop("refusals"), document.pop("refusal_headers")
    document["components"]["responses"] = {
        status: {"description": meaning}
        | ({"headers": headers[status]} if status in headers else {})
        | {"content": {"application/json": {"schema": ref("refusal")}}}
        for status, meaning in refusals.items()
    }
    references = {status: {"$ref": f"#/components/responses/{status}"} for status in refusals}
    for methods in document["paths"].values():
        for route in methods.values():
            if "security" not in route:
                route["responses"] = dict(sorted((route["responses"] | references).items()))


def files(operations: list[Operation]) -> dict[str, str]:
    pages = json_schemas.files(operations)
    job, event = (json.loads(pages[f"schemas/{name}.schema.json"]) for name in ("job", "event"))
    document = tomllib.loads((SHARED / "http.toml").read_text(encoding="utf-8"))
    template, schemas = document.pop("every_operation"), document["components"]["schemas"]
    schemas |= _definitions(job, event, operations)
    schemas["envelope"] = _with_nulls({"properties": {n: job["properties"][n] for n in ENVELOPE}})
    routes = {}
    for op in operations:
        body = schemas[f"{op.name}_job"] = _body(op, job)
        schemas[f"{op.name}_result"] = _result(op, event)
        route = _route(op, template, needs_body="required" in body or "anyOf" in body)
        routes[f"/v1/conversations/{{name}}/{op.name}"] = {"post": route}
    document["paths"] = routes | document["paths"]
    _add_refusals(document)
    text = json.dumps({"x-comment": NOTICE, **document}).replace(
        '"#/$defs/', '"#/components/schemas/'
    )
    return {"schemas/openapi.json": laid_out(json.loads(text)) + "\n"}
