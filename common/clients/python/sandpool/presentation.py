"""Turns the result of a tool call into text for the model and cards for the user."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .errors import SandpoolError
from .file_lists import Listed, list_files
from .operation_fields import OTHER_FIELDS
from .results import FileEntry, Result

_MOST_LINES = 200
# For the files that a call mentions in passing.
_FEW_LINES = 20
_OMISSIONS = {
    "too_many": "stored, but not offered to the user: too many files",
    "too_large": "not stored: too large",
    "quota_exceeded": "not stored: the workspace is full",
    "not_a_regular_file": "not stored: not a regular file",
    "bad_name": "not stored: not a valid path",
    "disk_full": "not stored: the run filled its disk",
}


@dataclass(frozen=True)
class Image:
    """A picture for the model."""

    data: bytes = field(repr=False)
    mime: str


@dataclass(frozen=True)
class Attachment:
    """A file for the user; `download(path, revision=revision)` fetches it as it was made."""

    path: str
    size: int
    mime: str
    kind: str
    revision: int | None


@dataclass(frozen=True)
class ToolResult:
    """`text` and `images` go to the model; `explain`, `diff` and `attachments` to the user.

    `result` is None if the call was too wrong to be sent.
    """

    text: str
    is_error: bool
    explain: str | None = None
    diff: str | None = None
    images: list[Image] = field(default_factory=list)
    attachments: list[Attachment] = field(default_factory=list)
    result: Result | None = None


def _section(title: str, lines: Sequence[str]) -> str:
    shown = [f"- {line}" for line in lines[:_MOST_LINES]]
    rest = [f"- and {len(lines) - len(shown)} more"] if len(lines) > len(shown) else []
    return "\n".join([f"{title}:", *shown, *rest]) if lines else ""


def _files(title: str, entries: Sequence[FileEntry], most_lines: int) -> str:
    files = [Listed(e["path"], e.get("change", ""), e.get("size")) for e in entries]
    return _section(title, list_files(files, most_lines))


def _changes(result: Result) -> str:
    return _files("Files changed", result.files, _FEW_LINES)


def _run(result: Result) -> Iterator[str]:
    printed = [name for name in ("stdout", "stderr", "value") if result.get(name)]
    if result.ok:
        yield "Status: ok" if printed else "Status: ok; nothing was printed"
    for name in printed:
        yield f"{name}:\n" + result[name].removesuffix("\n")
    yield _changes(result)
    omitted = [Listed(e["path"], _OMISSIONS.get(e["reason"], e["reason"])) for e in result.omitted]
    yield _section("Files omitted", list_files(omitted, _FEW_LINES))
    hidden = list_files([Listed(path) for path in result.hidden], _FEW_LINES)
    yield _section("Files hidden from this run", hidden)


def _read(result: Result) -> Iterator[str]:
    # A CR at the very end may be half of a line end.
    has_whole_line = "\n" in result.text or "\r" in result.text[:-1]
    how = ", so read on with offset" if has_whole_line else " within a line"
    cut = f"; the text was cut{how}; see the warning after it" if result.truncated else ""
    yield f"[Lines in the file: {result.total_lines}{cut}]"
    yield result.text


def _skills(result: Result) -> str:
    lines = [f"{skill['name']}: {skill['description']}" for skill in result["skills"]]
    return _section("Skills", lines) or "There are no skills."


def _as_json(value: object) -> str:
    return json.dumps(
        value, ensure_ascii=False, separators=(",", ":"), default=lambda data: f"{len(data)} bytes"
    )


def _plainly(op: str, result: Result) -> list[str]:
    """For an operation that has no wording of its own."""
    names = OTHER_FIELDS.get(op, [])
    lines = [f"{name}: {_as_json(result[name])}" for name in names if name in result]
    return ["Status: ok", *lines, "" if "files" in names else _changes(result)]


_WORDING: dict[str, Callable[[Result], Iterator[str] | list[str]]] = {
    "run": _run,
    "read": _read,
    "write": lambda r: [_changes(r) or "The file had that content already."],
    "edit": lambda r: [_changes(r) or "Nothing changed.", r.diff],
    "list": lambda r: [_files("Files", r.files, _MOST_LINES) or "There are no files."],
    "view": lambda r: [f"The image is {r.width} x {r.height} pixels. Pages: {r.pages}."],
    "skill_list": lambda r: [_skills(r)],
    "skill_mount": lambda r: [r.text],
    "skill_create": lambda r: ["The skill is saved. Load it with use_skill."],
}


def present(op: str, result: Result, advice: str = "") -> ToolResult:
    """`advice` is the client's own remark on the call."""
    parts = []
    if error := result.error:
        parts.append(f"Status: {result.status} ({error['code']}). {error['message']}")
    if result.ok or op == "run":
        parts += _WORDING[op](result) if op in _WORDING else _plainly(op, result)
    parts.append(_section("Warnings", result.warnings))
    return ToolResult(
        text="\n".join(filter(None, [*parts, advice])),
        is_error=not result.ok,
        explain=result.explain,
        diff=result.diff or None,
        images=[Image(result.data, result.mime)] if op == "view" and result.ok else [],
        attachments=[
            Attachment(entry["path"], entry["size"], entry["mime"], entry["kind"], result.revision)
            for entry in result.files
            if entry.get("change") in ("created", "modified")
        ],
        result=result,
    )


def present_error(error: SandpoolError, advice: str = "") -> ToolResult:
    answer: Mapping[str, Any] = error.result or {}
    status = f"Status: {answer.get('status', 'rejected')} ({error.code}). {error.message}"
    text = "\n".join(filter(None, [status, advice]))
    return ToolResult(text, is_error=True, explain=answer.get("explain"), result=error.result)
