"""The tables of the C programs: operations, handlers and the command's verbs."""

from .model import NOTICE, TYPES, Field, Operation, Parameter
from .text import joined, one_line, plain

# The options that ops/command/cli/request.c gives every verb.
SHARED_OPTIONS = ("wait", "json", "redis", "config", "set", "help", "version")

PRINT_FIELD = """\
static void add_field(struct buffer *out, const struct value *result, const char *name)
{
    if (!value_get(result, name))
        return;
    buffer_printf(out, "%s: ", name);
    json_encode(out, value_get(result, name));
    buffer_add_text(out, "\\n");
}
"""


def _row(*first: str, **named: str | bool | None) -> str:
    """Return an initialiser without the members that are empty."""
    rest = [f".{key} = {'true' if v is True else v}" for key, v in named.items() if v]
    return "{" + ", ".join([*first, *rest]) + "}"


def _list(macro: str, rows: list[str]) -> str:
    return f"{macro}(" + ",".join(f"\n    {row}".replace("\n", "\n    ") for row in rows) + ")"


def _fields(fields: dict[str, Field]) -> str:
    rows = [
        _row(
            one_line(name),
            str(TYPES[field.type].c),
            required=field.required,
            repeated=field.repeated,
            members=_fields(field.members) if field.members else None,
            by_name=field.by_name,
        )
        for name, field in fields.items()
    ]
    return _list("FIELDS", rows) if rows else "NO_FIELDS"


def _operation(op: Operation) -> str:
    return _row(
        one_line(op.name),
        _fields(op.fields),
        "LANE_WORKER" if op.served_by == "worker" else "LANE_CLERK",
        journalled=op.journalled,
        out_of_turn=op.out_of_turn,
        check=op.check,
    )


def _handler(op: Operation) -> str:
    return _row(one_line(op.name), f"handle_{op.name}", **vars(op.handler))


def _prototypes(operations: list[Operation]) -> list[str]:
    return [
        "/*",
        " * The function behind each operation. Each adds its fields to the task's result and its",
        " * changes to the task's draft, or returns -1 with the task's fault.",
        " */",
        "#pragma once",
        "",
        '#include "worker/operations/task/task.h"',
        "",
        *(f"int handle_{op.name}(struct task *task);" for op in operations),
    ]


def _as_help(sentences: str) -> str:
    text = plain(sentences).replace("`", "").split(". ")[0].removesuffix(".")
    return text[0].lower() + text[1:]


def _default_parameter(name: str, field: Field) -> Parameter:
    """Required fields and lists are operands, and the rest are options."""
    if field.type == "flag":
        argument = "true|false" if field.required or field.default else ""
        return Parameter(name, argument, _as_help(field.meaning))
    if field.by_name:
        return Parameter(name, "NAME=TEXT", _as_help(field.meaning))
    if field.required or field.repeated:
        return Parameter(name, name.upper())
    argument = "N" if TYPES[field.type].python == "int" else TYPES[field.type].manual.upper()
    return Parameter(name, argument, _as_help(field.meaning))


def _parameters(op: Operation) -> list[Parameter]:
    parameters = op.command.parameters or sorted(
        (_default_parameter(name, field) for name, field in op.fields.items()),
        key=lambda each: op.fields[each.name].repeated,
    )
    for name in (name for name, field in op.fields.items() if not field.wire_only):
        op.need(name in [each.name for each in parameters], f"command.parameters lacks {name}")
    after_list = False
    for each in parameters:
        where = f"the command's parameter {each.name}"
        op.need(each.own or each.name in op.fields, f"{where} is no field; mark it as own")
        op.need(not each.help or each.name not in SHARED_OPTIONS, f"every verb has --{each.name}")
        op.need(each.help or not after_list, f"{where} follows a list, which takes all operands")
        if not each.own:
            field = op.fields[each.name]
            op.need(not field.members, f"{where} is a record; mark it as own, and give `prepare`")
            op.need(not (field.repeated and each.help), f"{where} is a list, so it has no help")
            after_list |= field.repeated
    return parameters


def _parameter(each: Parameter) -> str:
    texts = [one_line(text) if text else "NULL" for text in (each.name, each.argument, each.help)]
    return _row(*texts, own=each.own, repeated=each.repeated, or_stdin=each.or_stdin)


def _needs_printer(op: Operation) -> bool:
    return bool(op.other_results) and not op.command.show


def _printer(op: Operation) -> list[str]:
    return [
        f"static void print_{op.name}(struct buffer *out, const struct value *result)",
        "{",
        *(["    show_changes(out, result);"] if op.reports_changes else []),
        *(f"    add_field(out, result, {one_line(name)});" for name in op.other_results),
        "}",
        "",
    ]


def _verb(op: Operation) -> str:
    command, parameters = op.command, [_parameter(each) for each in _parameters(op)]
    show = command.show or ("show_changes" if op.reports_changes else "")
    return _row(
        one_line(op.name),
        one_line(command.summary or _as_help(op.summary)),
        _list("TAKES", parameters) if parameters else "NULL",
        show=f"print_{op.name}" if _needs_printer(op) else show,
        prepare=command.prepare,
        send=command.send,
        finish=command.finish,
        cursor=command.cursor and one_line(command.cursor),
        needs_no_conversation=command.needs_no_conversation,
    )


def _catalogue(operations: list[Operation]) -> list[str]:
    printers = [line for op in operations if _needs_printer(op) for line in _printer(op)]
    return [
        "/* The verb of each operation that has none written by hand. */",
        "/* clang-format off */",
        *(['#include "common/base/json.h"'] if printers else []),
        '#include "ops/command/cli/show.h"',
        '#include "ops/command/cli/transfer.h"',
        "",
        "#define TAKES(...) ((const struct parameter[]){__VA_ARGS__, {0}})",
        "",
        *([PRINT_FIELD, *printers] if printers else []),
        "const struct request_verb request_verbs[] = {",
        *(f"    {_verb(op)}," for op in operations),
        "    {0},",
        "};",
    ]


def files(operations: list[Operation]) -> dict[str, str]:
    on_nodes = [op for op in operations if op.served_by != "scheduler"]
    verbs = [op for op in operations if not (op.command.by_hand or op.wire_only)]
    bodies = {
        "common/protocol/operations.def": [f"{_operation(op)}," for op in operations],
        "worker/operations/handlers.def": [f"{_handler(op)}," for op in on_nodes],
        "worker/operations/task/handle.h": _prototypes(on_nodes),
        "ops/command/cli/catalogue.c": _catalogue(verbs),
    }
    return {path: joined([f"/* {NOTICE} */", *body]) for path, body in bodies.items()}
