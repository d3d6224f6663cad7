"""The Node client's methods, and the types of their options and results."""

import re

from .model import NOTICE, TYPES, Field, Operation
from .text import WIDTH, joined, one_line, plain, wrap

PACKAGE = "common/clients/node/src"
# Words that cannot name a parameter.
RESERVED = re.compile(
    "arguments|await|break|case|catch|class|const|continue|debugger|default|delete|do|else|enum|"
    "eval|export|extends|false|finally|for|function|if|implements|import|in|instanceof|interface|"
    "let|new|null|options|package|private|protected|public|return|static|super|switch|this|throw|"
    "true|try|typeof|var|void|while|with|yield"
)

TYPES_HEAD = """\
/** Each operation's fields, in camelCase, and its result. */
import type { ChangeResult, HistoryEntry, Result, StoredFile%s } from "./base-types";"""

METHODS_HEAD = """\
/** The methods that only send their fields. conversation.ts has those that do more. */
import type * as t from "./types";

export abstract class Operations {
  abstract call<R extends t.Result = t.Result & t.Fields>(
    op: string,
    fields?: object,
  ): Promise<R>;"""


def _camel(name: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), name)


def _pascal(name: str) -> str:
    return name[0].upper() + _camel(name)[1:]


def _comment(text: str) -> list[str]:
    text = plain(text).replace("*/", "* /")
    if len(text) + 9 <= WIDTH:
        return [f"  /** {text} */"] if text else []
    return ["  /**", *wrap(text, "   * "), "   */"]


def _option(name: str, field: Field, camel: bool = True) -> str:
    return f"{_camel(name) if camel else name}{'' if field.required else '?'}: {_sent(name, field)}"


def _sent(name: str, field: Field) -> str:
    kind = "string | Uint8Array" if field.type == "bytes" else TYPES[field.type].typescript
    if field.members:
        # `wireNames` translates the members of no other record.
        members = [_option(key, each, name == "limits") for key, each in field.members.items()]
        kind = "{ " + "; ".join(members) + " }"
    if field.repeated:
        return f"({kind})[]" if field.type == "bytes" else f"{kind}[]"
    return f"Record<string, {kind}>" if field.by_name else kind


def _received(name: str, field: Field) -> str:
    kind = field.typescript_name or TYPES[field.type].typescript
    if field.members and not field.typescript_name:
        kind = "{ " + "; ".join(_received(*member) for member in field.members.items()) + " }"
    kind = f"{kind}[]" if field.repeated else kind
    kind = f"Record<string, {kind}>" if field.by_name else kind
    optional = field.typescript_optional or not (field.required or field.nullable)
    return f"{name}{'?' if optional else ''}: {kind}{' | null' if field.nullable else ''}"


def _interface(heading: str, fields: dict[str, Field], in_result: bool) -> list[str]:
    lines = ["", f"export interface {heading} {{"]
    for name, field in fields.items():
        member = _received(name, field) if in_result else _option(name, field)
        lines += [*_comment(field.meaning), f"  {member};"]
    return [*lines, "}"]


def _base(op: Operation) -> str:
    return "ChangeResult" if op.reports_changes else "Result"


def _result_name(op: Operation) -> str:
    own = op.clients.typescript_result or f"{_pascal(op.name)}Result"
    return own if op.other_results else _base(op)


def _named_records(fields: dict[str, Field]) -> list[str]:
    lines = []
    for field in fields.values():
        lines += _named_records(field.members)
        if field.typescript_name:
            lines += _interface(field.typescript_name, field.members, in_result=True)
    return lines


def _types(operations: list[Operation]) -> list[str]:
    lines = []
    for op in operations:
        if op.fields:
            lines += _interface(f"{_pascal(op.name)}Fields", op.fields, in_result=False)
        lines += _named_records(op.result)
        if own := {name: op.result[name] for name in op.other_results}:
            lines += _interface(f"{_result_name(op)} extends {_base(op)}", own, in_result=True)
    has_changes = any("FileChange" in line for line in lines)
    return [TYPES_HEAD % (", FileChange" if has_changes else ""), *lines]


def _options(op: Operation) -> str:
    rest = [field for name, field in op.fields.items() if name not in op.positional]
    kind = f"t.{_pascal(op.name)}Fields"
    if op.positional:
        kind = f"Omit<{kind}, {' | '.join(one_line(_camel(name)) for name in op.positional)}>"
    mark = "" if any(field.required for field in rest) else "?"
    return f"options{mark}: t.CallOptions" + (f" & {kind}" if rest else "")


def _method(op: Operation) -> list[str]:
    names = {n: f"{n}Value" if RESERVED.fullmatch(n) else _camel(n) for n in op.positional}
    parameters = [f"{own}: {_sent(name, op.fields[name])}" for name, own in names.items()]
    fields = [own if own == name else f"{name}: {own}" for name, own in names.items()]
    sent = "{ ...options, " + ", ".join(fields) + " }" if fields else "options"
    return [
        "",
        *_comment(op.summary),
        f"  {_camel(op.name)}(",
        *(f"    {each}," for each in [*parameters, _options(op)]),
        f"  ): Promise<t.{_result_name(op)}> {{",
        f'    return this.call("{op.name}", {sent});',
        "  }",
    ]


def _methods(operations: list[Operation]) -> list[str]:
    generated = [op for op in operations if not (op.clients.by_hand or op.wire_only)]
    return [
        METHODS_HEAD,
        *(line for op in generated for line in _method(op)),
        "}",
        "",
        "/** For each operation that has a tool, its result's fields but the changes. */",
        "export const OTHER_FIELDS: Record<string, string[]> = {",
        *(f"  {o.name}: {one_line(o.other_results)}," for o in operations if o.tools),
        "};",
    ]


def files(operations: list[Operation]) -> dict[str, str]:
    bodies = {"operation-types.ts": _types(operations), "operations.ts": _methods(operations)}
    return {f"{PACKAGE}/{name}": joined([f"// {NOTICE}", *body]) for name, body in bodies.items()}
