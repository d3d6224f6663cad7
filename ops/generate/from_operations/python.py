"""The Python client's methods and its results' attributes, laid out as `ruff format` would."""

import keyword

from .model import NOTICE, TYPES, Field, Operation
from .text import WIDTH, joined, one_line, plain, wrap

PACKAGE = "common/clients/python/sandpool"
EMPTY = {"str": '""', "int": "0", "bool": "False", "bytes": 'b""', "list": "[]", "dict": "{}"}
# What conversation.py has besides the operations.
TAKEN = ("call", "start", "job", "download_to", "dispatch", "id", "tenant", "user")

ASYNC_HEAD = '''\
"""The methods that only send their fields. conversation.py has those that do more."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .envelope import Envelope
from .results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


class AsyncOperations(ABC):
    @abstractmethod
    async def call(self, /, op: str, **fields: Any) -> Result:
        """Send any operation and wait for its result."""'''

BLOCKING_HEAD = '''\
"""AsyncOperations, with methods that block."""

from .background import blocking
from .operations import AsyncOperations


class Operations:'''

ATTRIBUTES_HEAD = '''\
"""The fields that operations add to a result."""

from typing import Any

from .attributes import Attribute, FileEntry


class OperationFields(dict[str, Any]):'''


def _identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) or name in ("self", "envelope") else name


def _member_type(field: Field) -> str:
    kinds = {_result_type(member) for member in field.members.values()}
    return kinds.pop() if len(kinds) == 1 else "Any"


def _result_type(field: Field) -> str:
    kind = f"dict[str, {_member_type(field)}]" if field.members else TYPES[field.type].python
    kind = f"list[{kind}]" if field.repeated else kind
    kind = f"dict[str, {kind}]" if field.by_name else kind
    return f"{kind} | None" if field.nullable else kind


def _parameter(name: str, field: Field) -> str:
    kind = "Mapping[str, Any]" if field.members else TYPES[field.type].python
    kind = "bytes | str" if kind == "bytes" else kind
    kind = f"Sequence[{kind}]" if field.repeated else kind
    kind = f"Mapping[str, {kind}]" if field.by_name else kind
    return f"{_identifier(name)}: {kind}" + ("" if field.required else " | None = None")


def _docstring(op: Operation) -> list[str]:
    def explain(label: str, fields: dict[str, Field]) -> list[str]:
        return [f"{label}`{name}`: {plain(field.meaning)}" for name, field in fields.items()]

    texts = [plain(op.summary), *explain("", op.fields), *explain("The result's ", op.result)]
    summary, *rest = (text.replace("\\", "\\\\").replace('"', "'") for text in texts)
    indent = " " * 8
    if not rest and len(summary) + len(indent) + 6 <= WIDTH:
        return [f'{indent}"""{summary}"""']
    body = [line for text in rest for line in wrap(text, indent)]
    return [*wrap(f'"""{summary}', indent), *([""] if body else []), *body, f'{indent}"""']


def _method(op: Operation) -> list[str]:
    op.need(op.name not in TAKEN, "a conversation of the clients has a member of this name")
    named = [name for name in op.fields if name not in op.positional]
    parameters = [
        "self",
        *(_parameter(name, op.fields[name]) for name in op.positional),
        *(["*"] if named else []),
        *(_parameter(name, op.fields[name]) for name in named),
        "**envelope: Unpack[Envelope]",
    ]
    arguments = [
        one_line(op.name),
        *(f"{n}={n}" for n in op.fields if _identifier(n) == n),
        *(f'**{{"{n}": {_identifier(n)}}}' for n in op.fields if _identifier(n) != n),
        "**envelope",
    ]
    return [
        "",
        f"    async def {_identifier(op.name)}(",
        *(f"        {each}," for each in parameters),
        "    ) -> Result:",
        *_docstring(op),
        "        return await self.call(",
        *(f"            {each}," for each in arguments),
        "        )",
    ]


def _async(operations: list[Operation]) -> list[str]:
    return [ASYNC_HEAD, *(line for op in operations for line in _method(op))]


def _blocking(operations: list[Operation]) -> list[str]:
    names = [_identifier(op.name) for op in operations]
    return [BLOCKING_HEAD, *(f"    {name} = blocking(AsyncOperations.{name})" for name in names)]


def _attribute(name: str, kind: str) -> str:
    empty = EMPTY.get(kind.partition("[")[0], "{}") if not kind.endswith("None") else "None"
    return f"    {name} = Attribute[{kind}]({empty})"


def _attributes(operations: list[Operation]) -> list[str]:
    """All operations share one class of result, so a name can have only one type."""
    kinds: dict[str, str] = {}
    for op in operations:
        for name, field in op.result.items():
            if not field.python_attribute:
                continue
            kind, advice = _result_type(field), "rename it, or set python_attribute = false"
            taken = hasattr(dict, name) or keyword.iskeyword(name) or name in ("ok", *EMPTY)
            op.need(not taken, f"result.{name} cannot be an attribute in Python; {advice}")
            same = kinds.setdefault(name, kind) == kind
            op.need(same, f"result.{name} is {kinds[name]} in another operation; {advice}")
    return [ATTRIBUTES_HEAD, *(_attribute(name, kind) for name, kind in kinds.items())]


def _own_fields(operations: list[Operation]) -> list[str]:
    lines = ["", "", "# For each operation that has a tool, its result's fields but the changes."]
    lines.append("OTHER_FIELDS: dict[str, list[str]] = {")
    for op in operations:
        if op.tools and op.other_results:
            lines.append(f'    "{op.name}": [')
            lines += [*(f'        "{name}",' for name in op.other_results), "    ],"]
    return [*lines, "}"]


def files(operations: list[Operation]) -> dict[str, str]:
    generated = [op for op in operations if not (op.clients.by_hand or op.wire_only)]
    bodies = {
        "operations.py": _async(generated),
        "blocking_operations.py": _blocking(generated),
        "operation_fields.py": _attributes(operations) + _own_fields(operations),
    }
    return {f"{PACKAGE}/{name}": joined([f"# {NOTICE}", *body]) for name, body in bodies.items()}
