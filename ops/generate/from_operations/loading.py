"""Reads the descriptions, and refuses one that is misspelt or contradicts itself."""

import dataclasses
import json
import re
import tomllib
import types
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from .model import (
    DESCRIPTIONS,
    ROOT,
    SHARED,
    TYPES,
    Field,
    Json,
    Mistake,
    Operation,
    SystemPrompt,
    required,
)

NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
RESULT_KEYS = ("nullable", "closed", "choices", "typescript_name")


def shared_schema(name: str) -> Json:
    """Return the part of the job's or the event's JSON Schema that all operations share."""
    return dict(json.loads((SHARED / f"{name}.json").read_text(encoding="utf-8")))


def _build(kind: Any, value: Any, where: str) -> Any:
    """Turn what TOML holds into the annotated type."""
    if kind is Any:
        return value
    if isinstance(kind, types.UnionType):
        fitting = (each for each in get_args(kind) if (get_origin(each) or each) is type(value))
        return _build(next(fitting, get_args(kind)[0]), value, where)
    expected = dict if dataclasses.is_dataclass(kind) else get_origin(kind) or kind
    if type(value) is not expected:
        raise Mistake(f"{where} must be of type {expected.__name__}")
    if dataclasses.is_dataclass(kind):
        return _build_record(kind, value, f"{where}.")
    if expected is list:
        return [_build(get_args(kind)[0], item, f"{where}[{i}]") for i, item in enumerate(value)]
    if expected is dict:
        return {key: _build(get_args(kind)[1], v, f"{where}.{key}") for key, v in value.items()}
    return value


def _build_record(kind: Any, table: Json, prefix: str) -> Any:
    hints = get_type_hints(kind)
    for key in table:
        if key not in hints:
            raise Mistake(f"{prefix}{key} is unknown; use one of: {', '.join(hints)}")
    for each in dataclasses.fields(kind):
        if each.default is each.default_factory is dataclasses.MISSING and each.name not in table:
            raise Mistake(f"{prefix}{each.name} is missing")
    return kind(**{key: _build(hints[key], value, prefix + key) for key, value in table.items()})


def _settle(op: Operation, fields: dict[str, Field], prefix: str, in_result: bool) -> None:
    known = [name for name, each in TYPES.items() if in_result or each.c]
    for name, field in fields.items():
        where = f"{prefix}.{name}"
        op.need(NAME.fullmatch(name), f"{where} must be named in snake_case")
        op.need(field.type in known, f"{where}.type must be one of: {', '.join(known)}")
        op.need(
            bool(field.members) == (field.type == "record"),
            f"{where} must have members if, and only if, it is a record",
        )
        for key in RESULT_KEYS:
            op.need(in_result or not getattr(field, key), f"{where}.{key} is only for results")
        if field.required is None:
            field.required = in_result
        _settle(op, field.members, f"{where}.members", in_result)


def _check_part(op: Operation, key: str, fields: dict[str, Field], taken: set[str]) -> None:
    for name, field in fields.items():
        op.need(name not in taken, f"{key}.{name} has a name that all operations share")
        op.need(field.meaning, f"{key}.{name}.meaning is missing")


def _check_example(op: Operation, key: str, fields: dict[str, Field], shared: set[str]) -> None:
    try:
        example = json.loads(getattr(op.example, key))
    except ValueError:
        example = None
    op.need(isinstance(example, dict), f"example.{key} must be a JSON object")
    for name in example:
        op.need(name in fields or name in shared, f"example.{key} has the unknown field {name}")
    for name in required(fields):
        op.need(name in example, f"example.{key} lacks {name}")


def _check(op: Operation, job: Json, event: Json) -> None:
    op.need(NAME.fullmatch(op.name), "the file must be named in snake_case")
    op.need(op.name not in job["$defs"] | event["$defs"], "the schemas use this name for a type")
    servers = ("clerk", "worker", "scheduler")
    op.need(op.served_by in servers, f"served_by must be one of: {', '.join(servers)}")
    result = event["$defs"]["result"]
    in_job, in_result = set(job["properties"]), {*event["properties"], *result["properties"]}
    _check_part(op, "fields", op.fields, in_job)
    _check_part(op, "result", op.result, in_result)
    _check_example(op, "job", op.fields, in_job)
    _check_example(op, "result", op.result, in_result)
    errors = [outcome["properties"]["error"].get("properties") for outcome in result["oneOf"]]
    codes = {code for error in errors if error for code in error["code"]["enum"]}
    for code in op.errors:
        op.need(code in codes, f"errors has {code}, which shared/event.json lacks")
    for name in op.positional:
        op.need(name in required(op.fields), f"clients.positional: {name} is no required field")


def _read_record(kind: Any, path: Path, **given: str) -> Any:
    try:
        return _build_record(kind, tomllib.loads(path.read_text(encoding="utf-8")) | given, "")
    except (ValueError, Mistake) as error:
        raise Mistake(f"{path.relative_to(ROOT)}: {error}") from error


def system_prompt() -> SystemPrompt:
    prompt: SystemPrompt = _read_record(SystemPrompt, SHARED / "system-prompt.toml")
    return prompt


def _read(path: Path) -> Operation:
    op: Operation = _read_record(Operation, path, name=path.stem)
    _settle(op, op.fields, "fields", in_result=False)
    _settle(op, op.result, "result", in_result=True)
    return op


def load() -> list[Operation]:
    operations = [_read(path) for path in DESCRIPTIONS.glob("*.toml")]
    job, event = shared_schema("job"), shared_schema("event")
    for op in operations:
        _check(op, job, event)
    return sorted(operations, key=lambda op: (op.position, op.name))
