"""A job and a result for each operation's example. The vectors written by hand are left alone."""

import base64
import json
import struct
from typing import Any

from .model import ROOT, Field, Json, Operation
from .text import one_line

MARK = "generated_from"
JOB = {"v": 1, "id": "j1", "conversation": "c1"}
RESULT = {"v": 1, "type": "result", "id": "j1"}
SUCCESS: Json = {"status": "ok", "error": None, "revision": 1, "warnings": []}


def example_job(op: Operation) -> Json:
    return {"op": op.name, **json.loads(op.example.job)}


def _header(size: int, small: range, wide: dict[int, int]) -> bytes:
    """`small` has the codes that hold the size themselves, and `wide` one for each width."""
    if size < len(small):
        return bytes([small[size]])
    width = next(width for width in wide if size < 256**width)
    return bytes([wide[width]]) + size.to_bytes(width)


def _packed(value: Any) -> bytes:
    """Return the shortest msgpack. The wire has no negative numbers."""
    match value:
        case None:
            return b"\xc0"
        case bool():
            return b"\xc3" if value else b"\xc2"
        case int() if value >= 0:
            return _header(value, range(0x80), {1: 0xCC, 2: 0xCD, 4: 0xCE, 8: 0xCF})
        case float():
            return b"\xcb" + struct.pack(">d", value)
        case str():
            data = value.encode()
            return _header(len(data), range(0xA0, 0xC0), {1: 0xD9, 2: 0xDA, 4: 0xDB}) + data
        case {"$bin": text}:
            data = base64.b64decode(text)
            return _header(len(data), range(0), {1: 0xC4, 2: 0xC5, 4: 0xC6}) + data
        case list():
            header = _header(len(value), range(0x90, 0xA0), {2: 0xDC, 4: 0xDD})
            return header + b"".join(map(_packed, value))
        case dict():
            header = _header(len(value), range(0x80, 0x90), {2: 0xDE, 4: 0xDF})
            return header + b"".join(_packed(key) + _packed(item) for key, item in value.items())
    raise ValueError(f"an example cannot hold {value!r}")


def _as_read(field: Field, value: Any) -> Any:
    if isinstance(value, list):
        return [_as_read(field, item) for item in value]
    if field.members:
        return _record_as_read(field.members, value)
    if field.type == "bytes" and isinstance(value, str):
        return {"$bin": base64.b64encode(value.encode()).decode()}
    return value


def _record_as_read(fields: dict[str, Field], record: Json) -> Json:
    """Return the fields as the pool holds them: in the description's order, and bytes as bin."""
    return {name: _as_read(field, record[name]) for name, field in fields.items() if name in record}


def _vector(op: Operation, name: str, value: Json, /, **more: object) -> Json:
    source = f"operations/{op.name}.toml"
    return {"name": name, MARK: source, "value": value, **more, "hex": _packed(value).hex()}


def _job(op: Operation) -> Json:
    job = JOB | example_job(op)
    return _vector(op, op.name, job, fields=_record_as_read(op.fields, job))


def _result(op: Operation) -> Json:
    result = RESULT | SUCCESS | json.loads(op.example.result)
    return _vector(op, f"the result of {op.name}", result, op=op.name)


def _page(path: str, generated: list[Json]) -> str:
    present = json.loads((ROOT / path).read_text(encoding="utf-8"))
    blocks = [
        ",\n".join(f"    {one_line(key)}: {one_line(value)}" for key, value in vector.items())
        for vector in [*(each for each in present if MARK not in each), *generated]
    ]
    return "[\n" + ",\n".join(f"  {{\n{block}\n  }}" for block in blocks) + "\n]\n"


def files(operations: list[Operation]) -> dict[str, str]:
    makers = {"schemas/vectors/valid-jobs.json": _job, "schemas/vectors/events.json": _result}
    return {path: _page(path, [make(op) for op in operations]) for path, make in makers.items()}
