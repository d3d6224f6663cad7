"""`upload`, `download` and `list`."""

import hashlib
import random
from unittest.mock import ANY

import pytest

from support import MB, changes, outcome
from support.held import all_workers_held

OFFICE = "application/vnd.openxmlformats-officedocument"
ZIP_START = b"PK\x03\x04"

BAD_PATHS = [
    "",
    ".",
    "..",
    "../out.txt",
    "data/../../out.txt",
    "/sandbox",
    "/sandbox/../out.txt",
    "/sandboxed/out.txt",
    "/out.txt",
    pytest.param("n" * 256, id="long name"),
    pytest.param("folder/" * 1000 + "out.txt", id="long path"),
]


def test_a_new_conversation_is_empty(chat):
    result = chat.call("list")
    assert (outcome(result), result["files"], result["revision"]) == (("ok", None), [], 0)


def test_an_upload_is_described_listed_and_returned(chat):
    data = b"region,total\nNorth,12\n"
    entry = {
        "path": "in/sales.csv",
        "size": len(data),
        "sha256": hashlib.sha256(data).hexdigest(),
        "mime": "text/csv",
        "kind": "download",
    }
    assert chat.upload({"in/sales.csv": data})["files"] == [entry | {"change": "created"}]
    assert chat.list() == {"in/sales.csv": entry | {"modified_ms": ANY}}
    result = chat.call("download", path="in/sales.csv")
    assert (result["data"], result["mime"], result["size"]) == (data, "text/csv", len(data))


@pytest.mark.parametrize("size", [0, 1, 25 * MB])
def test_any_bytes_survive(chat, size):
    data = random.Random(size).randbytes(size)
    digest = hashlib.sha256(data).hexdigest()
    chat.upload({"blob": data})
    assert hashlib.sha256(chat.download("blob")).hexdigest() == digest
    assert chat.output("sha256sum blob", "shell") == f"{digest}  blob\n"


def test_an_upload_replaces_only_files_of_the_same_name(chat):
    first = chat.upload({"a.txt": "old", "b.txt": "kept"})
    second = chat.upload({"a.txt": "new", "c.txt": "added"})
    assert changes(second) == {"a.txt": "modified", "c.txt": "created"}
    assert 0 < first["revision"] < second["revision"]
    stored = {path: chat.download(path) for path in chat.list()}
    assert stored == {"a.txt": b"new", "b.txt": b"kept", "c.txt": b"added"}


def test_uploading_the_same_bytes_changes_nothing(chat):
    first = chat.upload({"a.txt": "same"})
    second = chat.upload({"a.txt": "same"})
    assert (second["files"], second["revision"]) == ([], first["revision"])


@pytest.mark.parametrize(
    ("path", "data", "mime"),
    [
        ("a.xlsx", ZIP_START, f"{OFFICE}.spreadsheetml.sheet"),
        ("a.docx", ZIP_START, f"{OFFICE}.wordprocessingml.document"),
        ("A.PPTX", ZIP_START, f"{OFFICE}.presentationml.presentation"),
        ("a.zip", ZIP_START, "application/zip"),
        ("a.pdf", b"%PDF-1.7\n", "application/pdf"),
        ("a.png", b"\x89PNG\r\n\x1a\n", "image/png"),
        ("a.svg", b"<svg/>", "image/svg+xml"),
        ("a.html", b"<p>", "text/html"),
        ("a.json", b"{}", "application/json"),
        ("a.md", b"# A", "text/markdown"),
        ("unknown", b"\x00\x01\x02", "application/octet-stream"),
    ],
)
def test_downloads_have_their_registered_type(chat, path, data, mime):
    [entry] = chat.upload({path: data})["files"]
    assert (entry["mime"], entry["kind"]) == (mime, "download")


def test_programs_in_every_language_are_code(chat):
    extensions = ["py", "js", "sh", "java", "cpp", "go", "rb", "R"]
    entries = chat.upload({f"main.{extension}": "\n" for extension in extensions})["files"]
    assert [entry["kind"] for entry in entries] == ["code"] * len(extensions)


@pytest.mark.parametrize(
    ("fields", "data"),
    [
        ({"offset": 7}, b"789"),
        ({"length": 2}, b"01"),
        ({"offset": 3, "length": 4}, b"3456"),
        ({"offset": 8, "length": 100}, b"89"),
        ({"offset": 10}, b""),
    ],
)
def test_a_range_is_downloaded_with_the_whole_size(chat, fields, data):
    chat.upload({"digits": "0123456789"})
    result = chat.call("download", path="digits", **fields)
    assert (result["data"], result["size"]) == (data, 10)


def test_a_missing_file_is_named(chat):
    chat.upload({"here.txt": "x"})
    result = chat.call("download", path="gone.txt")
    assert outcome(result) == ("rejected", "not_found")
    assert "gone.txt" in result["error"]["message"]


def test_a_path_may_be_absolute_under_the_workspace(chat):
    assert changes(chat.upload({"/sandbox/in/a.txt": "x"})) == {"in/a.txt": "created"}
    assert chat.download("/sandbox/in/a.txt") == chat.download("in/a.txt") == b"x"


@pytest.mark.parametrize("path", BAD_PATHS)
def test_a_bad_path_is_rejected_by_every_operation(chat, path):
    results = [
        chat.try_upload({"good.txt": "x", path: "x"}),
        chat.call("download", path=path),
        chat.run("print(1)", path=path),
    ]
    assert [outcome(result) for result in results] == [("rejected", "invalid_path")] * 3
    assert chat.list() == {}


@pytest.mark.parametrize("path", ["a.txt\0.png", b"caf\xe9.txt"])
def test_a_path_must_be_text(chat, path):
    status, code = outcome(chat.try_upload({path: "x"}))
    assert status == "rejected"
    assert code in ("invalid_path", "invalid_job")
    assert chat.list() == {}


@pytest.mark.parametrize(
    "files", [{"file/inner": "x"}, {"folder": "x"}, {"new": "x", "new/inner": "x"}]
)
def test_a_name_cannot_be_both_a_file_and_a_folder(chat, files):
    chat.upload({"file": "1", "folder/inner": "2"})
    assert outcome(chat.try_upload(files)) == ("rejected", "invalid_path")
    assert set(chat.list()) == {"file", "folder/inner"}


def test_file_operations_answer_while_every_worker_is_busy(pool, chat):
    with all_workers_held(pool) as runs:
        chat.upload({"a.txt": "ready"})
        assert chat.download("a.txt") == b"ready"
        assert set(chat.list()) == {"a.txt"}
        assert all("result" not in run.ticket.poll() for run in runs)
