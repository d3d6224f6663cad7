# Generated from schemas/operations/ by `make generate`. Do not edit.
"""The fields that operations add to a result."""

from typing import Any

from .attributes import Attribute, FileEntry


class OperationFields(dict[str, Any]):
    exit_code = Attribute[int | None](None)
    signal = Attribute[int | None](None)
    stdout = Attribute[str]("")
    stderr = Attribute[str]("")
    stdout_truncated = Attribute[bool](False)
    stderr_truncated = Attribute[bool](False)
    value = Attribute[str | None](None)
    results = Attribute[list[dict[str, bytes | str]]]([])
    exception = Attribute[dict[str, str]]({})
    files = Attribute[list[FileEntry]]([])
    omitted = Attribute[list[dict[str, str]]]([])
    hidden = Attribute[list[str]]([])
    usage = Attribute[dict[str, int]]({})
    staged = Attribute[int](0)
    data = Attribute[bytes](b"")
    mime = Attribute[str]("")
    size = Attribute[int](0)
    sha256 = Attribute[str]("")
    folders = Attribute[list[str]]([])
    ttl_s = Attribute[int](0)
    metadata = Attribute[dict[str, str]]({})
    text = Attribute[str]("")
    total_lines = Attribute[int](0)
    truncated = Attribute[bool](False)
    encoding = Attribute[str]("")
    diff = Attribute[str]("")
    width = Attribute[int](0)
    height = Attribute[int](0)
    pages = Attribute[int](0)
    missing = Attribute[list[str]]([])
    source = Attribute[str]("")
    destination = Attribute[str]("")
    created = Attribute[bool](False)
    history = Attribute[list[dict[str, Any]]]([])
    more = Attribute[bool](False)
    oldest_revision = Attribute[int](0)
    skills = Attribute[dict[str, str]]({})
    enabled = Attribute[bool](False)
    contexts = Attribute[list[dict[str, Any]]]([])
    forgotten = Attribute[list[str]]([])
    replaced = Attribute[bool](False)
    cancelled = Attribute[bool](False)
    version = Attribute[str]("")
    image = Attribute[str]("")
    languages = Attribute[dict[str, dict[str, Any]]]({})
    programs = Attribute[dict[str, str]]({})
    ocr_languages = Attribute[list[str]]([])
    without = Attribute[list[str]]([])
    limits = Attribute[dict[str, int]]({})
    hides_files = Attribute[bool](False)
    isolation = Attribute[str]("")
    timezone = Attribute[str]("")
    operations = Attribute[list[str]]([])
    conversations = Attribute[list[dict[str, Any]]]([])


# For each operation that has a tool, its result's fields but the changes.
OTHER_FIELDS: dict[str, list[str]] = {
    "run": [
        "exit_code",
        "signal",
        "stdout",
        "stderr",
        "stdout_truncated",
        "stderr_truncated",
        "value",
        "results",
        "exception",
        "omitted",
        "hidden",
        "usage",
    ],
    "list": [
        "files",
        "folders",
        "ttl_s",
        "metadata",
    ],
    "read": [
        "text",
        "total_lines",
        "truncated",
        "encoding",
    ],
    "edit": [
        "diff",
    ],
    "view": [
        "data",
        "mime",
        "width",
        "height",
        "pages",
    ],
    "skill_list": [
        "skills",
    ],
    "skill_mount": [
        "text",
    ],
    "skill_create": [
        "replaced",
    ],
}
