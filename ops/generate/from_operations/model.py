"""What a description holds. Each attribute is a key that schemas/operations/README.md explains."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
DESCRIPTIONS = ROOT / "schemas/operations"
SHARED = DESCRIPTIONS / "shared"
NOTICE = "Generated from schemas/operations/ by `make generate`. Do not edit."
LAST = 1_000_000

Json = dict[str, Any]
# A plain text, or a template: a list of parts, each a sentence or a list of alternatives.
Wording = str | list[str | list[str]]


class Mistake(Exception):
    """A flaw in a description. The message names the file and the key."""


@dataclass(frozen=True)
class Type:
    """One type of value, as each output spells it."""

    manual: str
    python: str
    typescript: str
    in_result: Json
    c: str | None = None  # None if only a result may have it
    in_tool: Json | None = None


def ref(name: str) -> Json:
    return {"$ref": f"#/$defs/{name}"}


def _string(manual: str, c: str) -> Type:
    return Type(manual, "str", "string", {"type": "string"}, c, {"type": "string"})


def _number(name: str, least: int) -> Type:
    in_tool = {"type": "integer", "minimum": least}
    return Type("int", "int", "number", ref(name), f"FIELD_{name.upper()}", in_tool)


TYPES = {
    "flag": Type("bool", "bool", "boolean", {"type": "boolean"}, "FIELD_BOOL", {"type": "boolean"}),
    "count": _number("count", 0),
    "positive": _number("positive", 1),
    "text": _string("text", "FIELD_TEXT"),
    "word": _string("text", "FIELD_WORD"),
    "name": _string("name", "FIELD_NAME"),
    "path": _string("path", "FIELD_PATH"),
    "bytes": Type("bytes", "bytes", "Buffer", ref("bin"), "FIELD_BYTES", {"type": "string"}),
    "record": Type("map", "dict[str, Any]", "Fields", {"type": "object"}, "FIELD_RECORD"),
    "sha256": Type("SHA-256", "str", "string", ref("sha256")),
    "file": Type("file entry", "FileEntry", "StoredFile", ref("file")),
    "changes": Type("list of file entries", "list[FileEntry]", "FileChange[]", ref("changes")),
    "display": Type(
        "map",
        "dict[str, bytes | str]",
        "Record<string, Buffer | string>",
        {
            "type": "object",
            "required": ["text/plain"],
            "additionalProperties": {"anyOf": [{"type": "string"}, ref("bin")]},
        },
    ),
    "journal_entry": Type("map", "dict[str, Any]", "HistoryEntry", ref("journal_entry")),
}


@dataclass
class Field:
    """A field of a job or of a result, or a member of a record."""

    type: str
    meaning: str = ""
    required: bool | None = None  # loading settles it: by default only those of results are
    repeated: bool = False
    by_name: bool = False
    members: dict[str, "Field"] = field(default_factory=dict)
    schema: Json = field(default_factory=dict)
    # In a job
    default: bool | int | str | None = None
    if_absent: str = ""
    wire_only: bool = False
    # In a result
    nullable: bool = False
    closed: bool = False
    choices: list[str] = field(default_factory=list)
    python_attribute: bool = True
    typescript_name: str = ""
    typescript_optional: bool = False


@dataclass
class Example:
    job: str = "{}"
    result: str = "{}"


@dataclass
class Handler:
    frees_space: bool = False
    pool_wide: bool = False
    right: str = ""


@dataclass
class Parameter:
    """A `struct parameter` of ops/command/cli/request.h."""

    name: str
    argument: str = ""
    help: str = ""
    own: bool = False
    repeated: bool = False
    or_stdin: bool = False


@dataclass
class Command:
    """A `struct request_verb` of ops/command/cli/request.h."""

    by_hand: bool = False
    summary: str = ""
    parameters: list[Parameter] = field(default_factory=list)
    show: str = ""
    prepare: str = ""
    send: str = ""
    finish: str = ""
    cursor: str = ""
    needs_no_conversation: bool = False


@dataclass
class Clients:
    by_hand: bool = False
    positional: list[str] | None = None
    typescript_result: str = ""


@dataclass
class Argument:
    description: Wording
    field: str = ""
    required: bool | None = None
    enum_from: str = ""
    schema: Json | None = None


@dataclass
class Tool:
    description: Wording
    position: int = LAST
    fixed: Json = field(default_factory=dict)
    arguments: dict[str, Argument] | None = None
    limits: dict[str, Wording] = field(default_factory=dict)


@dataclass
class SystemPrompt:
    text: Wording


@dataclass
class Operation:
    name: str
    summary: str
    example: Example
    position: int = LAST
    served_by: str = "clerk"
    journalled: bool = False
    out_of_turn: bool = False
    wire_only: bool = False
    check: str = ""
    schema: Json = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    about: str = ""
    details: str = ""
    fields: dict[str, Field] = field(default_factory=dict)
    result: dict[str, Field] = field(default_factory=dict)
    handler: Handler = field(default_factory=Handler)
    command: Command = field(default_factory=Command)
    clients: Clients = field(default_factory=Clients)
    tools: dict[str, Tool] = field(default_factory=dict)

    @property
    def positional(self) -> list[str]:
        """The fields that a client's method takes by position."""
        given = self.clients.positional
        return required(self.fields) if given is None else given

    @property
    def reports_changes(self) -> bool:
        return "files" in self.result and self.result["files"].type == "changes"

    @property
    def other_results(self) -> list[str]:
        """The result's fields, apart from the files that changed."""
        return [name for name in self.result if name != "files" or not self.reports_changes]

    def need(self, condition: object, complaint: str) -> None:
        if not condition:
            raise Mistake(f"schemas/operations/{self.name}.toml: {complaint}")


def required(fields: dict[str, Field]) -> list[str]:
    return [name for name, each in fields.items() if each.required]
