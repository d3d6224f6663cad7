"""schemas/operations.md."""

import re

from .model import NOTICE, SHARED, TYPES, Field, Operation
from .text import joined, one_line, wrap
from .vectors import example_job

PLURALS = {"path": "paths", "name": "names", "map": "maps", "file entry": "file entries"}
WAITING = {
    "clerk": "",
    "worker": "It needs a free worker.",
    "scheduler": "The scheduler answers it.",
}


def _table(headers: list[str], rows: list[list[str]]) -> list[str]:
    def line(cells: list[str]) -> str:
        return "| " + " | ".join(" ".join(c.split()).replace("|", r"\|") for c in cells) + " |"

    return [line(headers), "|" + "---|" * len(headers), *map(line, rows), ""] if rows else []


def _type(field: Field) -> str:
    name = TYPES[field.type].manual
    name = f"list of {PLURALS.get(name, name)}" if field.repeated else name
    name = re.sub("file entr(y|ies)", r"[\g<0>](README.md#file-entries)", name)
    name = f"{name} by name" if field.by_name else name
    return f"{name} or `nil`" if field.nullable else name


def _default(field: Field) -> str:
    if field.required:
        return "required"
    return field.if_absent if field.default is None else f"`{one_line(field.default)}`"


def _traits(op: Operation) -> str:
    unless = ", unless `commit` is false" if "commit" in op.fields else ""
    sentences = [
        "This operation is " + (f"journalled{unless}." if op.journalled else "not journalled."),
        WAITING[op.served_by],
        "It does not wait its turn, and the result's `revision` is `nil`." * op.out_of_turn,
        "The job's `conversation` only selects the reply stream." * op.handler.pool_wide,
        "" if op.fields else "The job has no fields of its own.",
        "" if op.result else "The result has no fields of its own.",
    ]
    return " ".join(filter(None, sentences))


def _section(op: Operation) -> list[str]:
    fields = [[f"`{n}`", _type(f), _default(f), f.meaning] for n, f in op.fields.items()]
    result = [[f"`{n}`", _type(f), f.meaning] for n, f in op.result.items()]
    errors = ", ".join(f"`{code}`" for code in op.errors) or "none of its own"
    return [
        f"## `{op.name}`\n",
        f"{op.about.strip() or op.summary}\n",
        f"```json\n{one_line(example_job(op))}\n```\n",
        *wrap(_traits(op)),
        "",
        *_table(["Field", "Type", "Default", "Meaning"], fields),
        *_table(["Result", "Type", "Meaning"], result),
        *wrap(f"Errors: {errors}."),
        "",
        *([f"{op.details.strip()}\n"] if op.details else []),
    ]


def files(operations: list[Operation]) -> dict[str, str]:
    index = [
        [f"[`{op.name}`](#{op.name})", op.summary, ", ".join(f"`{tool}`" for tool in op.tools)]
        for op in operations
    ]
    lines = [
        f"<!-- {NOTICE} -->",
        (SHARED / "introduction.md").read_text(encoding="utf-8"),
        *_table(["Operation", "What it does", "A model's tools for it"], index),
        *(line for op in operations for line in _section(op)),
    ]
    return {"schemas/operations.md": joined(lines)}
