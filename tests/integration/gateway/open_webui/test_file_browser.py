"""What Open WebUI's file browser asks for."""

import io
import random
import time
import zipfile

import docx
import openpyxl
import pypdf
import pytest

from support import MB
from support.open_terminal import ok, refusal
from support.open_webui import form


def saved(document):
    document.save(file := io.BytesIO())
    return file.getvalue()


def letter(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return saved(book)


def test_a_new_workspace_is_an_empty_root(terminal):
    root = {"path": "/sandbox", "label": "Files"}
    assert ok(terminal.get("/files/cwd")) == {"cwd": "/sandbox", "home": "/sandbox", "root": root}
    for top in "/sandbox/", "/", ".", "", "/mnt/data":
        assert ok(terminal.get("/files/list", directory=top)) == {"dir": "/sandbox", "entries": []}
    assert ok(terminal.post("/files/cwd", path="/sandbox/a/")) == {"cwd": "/sandbox/a"}
    refusal(terminal.get("/files/read", path="/sandbox/AGENTS.md"), 404)
    assert ok(terminal.get("/skills")) == [] and ok(terminal.get("/ports")) == {"ports": []}


def test_a_folder_is_listed_one_level_deep(terminal):
    terminal.store({"a/b/c.txt": b"abc", "a/d.txt": b"d", "ab.txt": b""})
    assert ok(terminal.post("/files/mkdir", path="/sandbox/a/e")) == {"path": "/sandbox/a/e"}
    now = pytest.approx(time.time(), abs=300)
    assert ok(terminal.get("/files/list", directory="/sandbox/a/"))["entries"] == [
        {"name": "b", "type": "directory", "size": 0, "modified": now},
        {"name": "d.txt", "type": "file", "size": 1, "modified": now},
        {"name": "e", "type": "directory", "size": 0},
    ]
    assert terminal.names() == ["a", "ab.txt"]
    assert "no /sandbox/x" in refusal(terminal.get("/files/list", directory="x"), 404)
    assert "is a file" in refusal(terminal.get("/files/list", directory="ab.txt"), 404)


@pytest.mark.parametrize(
    "name", ["Q1 + Q2 & 100%.csv", "März 城市 🙂.txt", "a#b?c=d;e", "-rf", "%41"]
)
def test_a_file_keeps_its_name_and_bytes(terminal, name):
    data, path = bytes(range(256)) + b"\r\n--", f"/sandbox/new folder/{name}"
    assert ok(terminal.upload(name, data, "/sandbox/new folder/")) == {"path": path, "size": 260}
    assert terminal.names("new folder") == [name]
    answer = terminal.get("/files/view", path=path)
    assert answer.body == data and answer.headers["Content-Disposition"].startswith("attachment")


def test_a_name_from_macos_is_found_in_either_spelling(terminal):
    assert ok(terminal.upload("e\u0301/u\u0308.txt", b"x"))["path"] == "/sandbox/é/ü.txt"
    assert terminal.names("e\u0301") == ["ü.txt"]
    deleted = terminal.request("DELETE", "/files/delete", path="e\u0301/u\u0308.txt")
    assert ok(deleted)["type"] == "file"


def test_a_bad_upload_stores_nothing(terminal):
    for name in "../../etc/x", "..", "a/":
        refusal(terminal.upload(name, b"x", "/sandbox/a"), 400)
    assert "outside /sandbox" in refusal(terminal.upload("x", b"x", "/etc"), 400)
    body, headers = form("x", b"some bytes")
    closing = body[body.rindex(b"\r\n--") + 2 :]
    for bad in body[:-20], body.removesuffix(closing) + body, closing:
        refusal(terminal.request("POST", "/files/upload", bad, headers=headers), 400)
    refusal(terminal.post("/files/upload", file="x"), 400)
    assert terminal.names() == []


@pytest.mark.parametrize("path", ["/etc/passwd", "../x", "/sandbox/../x", "/sandboxed", "a\nb"])
def test_a_path_outside_the_workspace_is_refused(terminal, path):
    for route in "view", "read", "search":
        refusal(terminal.get(f"/files/{route}", path=path), 400)
    refusal(terminal.get("/files/matches", path=path, query="root"), 400)
    refusal(terminal.get("/files/list", directory=path), 400)
    refusal(terminal.request("DELETE", "/files/delete", path=path), 400)
    for route in "cwd", "mkdir":
        refusal(terminal.post(f"/files/{route}", path=path), 400)
    refusal(terminal.post("/files/archive", paths=[path]), 400)
    refusal(terminal.post("/files/move", source="a", destination=path), 400)
    refusal(terminal.post("/files/compare", original="a", revised=path), 400)


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b'{"path": 1, "paths": [1], "source": {}}'])
def test_a_body_of_the_wrong_shape_is_refused(terminal, body):
    for route in "mkdir", "move", "archive", "compare", "write", "replace":
        refusal(terminal.request("POST", f"/files/{route}", body), 400)


def test_the_editor_gets_the_whole_text_and_can_save_it_unchanged(terminal):
    text = "\ufeff" + "é,1\r\n" * 30_000 + "last"
    terminal.store({"long.csv": text.encode()})
    answer = ok(terminal.get("/files/read", path="/sandbox/long.csv"))
    assert (answer["content"], answer["total_lines"]) == (text, 30_001)
    assert ok(terminal.upload("long.csv", text.encode()))["path"] == answer["path"]


def test_what_is_not_plain_text_is_decoded_passed_on_or_refused(terminal):
    picture, svg = b"\x89PNG\r\n\x1a\n\0", b"<svg xmlns='http://www.w3.org/2000/svg'/>"
    terminal.store({"a.txt": "café".encode("cp1252"), "b.txt": "café".encode("utf-16")})
    terminal.store({"c.png": picture, "d.svg": svg, "e.bin": b"a\0b", "f.txt": b""})
    terminal.store({"g.txt": b"x" * (8 * MB + 1)})
    texts = {"a.txt": "café", "b.txt": "café", "d.svg": svg.decode(), "f.txt": ""}
    assert {path: ok(terminal.get("/files/read", path=path))["content"] for path in texts} == texts
    answer = terminal.get("/files/read", path="c.png")
    assert (answer.headers["Content-Type"], answer.body) == ("image/png", picture)
    assert "not text" in refusal(terminal.get("/files/read", path="e.bin"), 415)
    assert "over 8 MB" in refusal(terminal.get("/files/read", path="g.txt"), 413)


def test_files_and_folders_are_moved_and_deleted(terminal):
    terminal.store({"a/one.txt": b"1", "two.txt": b"2"})
    moved = {"source": "/sandbox/a", "destination": "/sandbox/b"}
    assert ok(terminal.post("/files/move", source="/sandbox/a/", destination="b")) == moved
    taken = terminal.post("/files/move", source="two.txt", destination="b/one.txt")
    assert refusal(taken, 409) == "b/one.txt exists already."
    refusal(terminal.post("/files/move", source="a", destination="c"), 404)
    refusal(terminal.post("/files/mkdir", path="two.txt"), 409)
    refusal(terminal.request("DELETE", "/files/delete", path="/sandbox/"), 400)
    assert terminal.get("/files/view", path="b/one.txt").body == b"1"
    for path, kind in ("/sandbox/b/one.txt", "file"), ("/sandbox/b", "directory"):
        assert terminal.names() == ["b", "two.txt"]
        deleted = terminal.request("DELETE", "/files/delete", path=path)
        assert ok(deleted) == {"path": path, "type": kind}
    assert terminal.names() == ["two.txt"]


def test_a_folder_or_a_selection_is_downloaded_as_a_zip(terminal):
    large = random.Random(1).randbytes(5 * MB + 1)
    terminal.store({"top/März/large": large, "top/März/none": b"", "top/b": b"b", "top/c": b"c"})
    ok(terminal.post("/files/mkdir", path="top/März/empty"))

    def unpacked(*paths):
        answer = terminal.post("/files/archive", paths=paths)
        with zipfile.ZipFile(io.BytesIO(answer.body)) as archive:
            return answer, {name: archive.read(name) for name in archive.namelist()}

    folder = {"März/": b"", "März/empty/": b"", "März/large": large, "März/none": b""}
    assert unpacked("/sandbox/top/März")[1] == folder
    answer, entries = unpacked("top/März/none", "top/b", "top/März")
    assert entries == folder | {"b": b"b"}
    assert 'filename="download.zip"' in answer.headers["Content-Disposition"]
    terminal.store({"got.zip": answer.body})
    terminal.run("7z t got.zip && /usr/bin/unzip -tq got.zip")
    assert "no /sandbox/x" in refusal(terminal.post("/files/archive", paths=["top", "x"]), 404)


def test_many_small_files_are_zipped_each_with_its_own_bytes(terminal):
    terminal.run('mkdir d; for n in {1..60}; do seq $n > "d/-$n x"; done; touch d/-3')
    terminal.store({"d/-4": bytes(MB + 1)})
    files = {f"d/-{n} x": "".join(f"{i + 1}\n" for i in range(n)).encode() for n in range(1, 61)}
    archive = zipfile.ZipFile(io.BytesIO(terminal.post("/files/archive", paths=["d"]).body))
    others = {"d/": b"", "d/-3": b"", "d/-4": bytes(MB + 1)}
    assert {name: archive.read(name) for name in archive.namelist()} == files | others
    assert terminal.names() == ["d"]


def test_a_page_is_served_in_an_origin_apart(terminal):
    terminal.store({"my site/index.html": b"<!doctype html><p>\xc3\xa9", "my site/a.css": b"p {}"})
    page = terminal.get("/files/serve/sandbox/my%20site/index.html")
    assert page.body.decode().endswith("<p>é") and "Content-Disposition" not in page.headers
    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    policies = page.headers.get_all("Content-Security-Policy")
    assert policies == ["sandbox allow-scripts allow-forms allow-downloads"]
    style = terminal.get("/files/serve/sandbox/my%20site/a.css")
    assert style.headers["Content-Type"].startswith("text/css")
    refusal(terminal.get("/files/serve/etc/passwd"), 400)


def test_a_mention_finds_files_by_name(terminal):
    terminal.store({"ÄPFEL/a.txt": b"", "äpfel.csv": b"", ".äpfel/b.txt": b"", "pears.csv": b""})

    def found(**query):
        results = ok(terminal.get("/files/search", path=".", **query))["results"]
        return [row["path"].removeprefix("/sandbox/") for row in results]

    assert found(query="äpf", type="any") == ["ÄPFEL", "ÄPFEL/a.txt", "äpfel.csv"]
    assert found(query="äpf", type="directory", show_hidden="true") == [".äpfel", "ÄPFEL"]
    assert found(query="", type="file", limit=1) == ["pears.csv"]


def test_the_search_box_finds_names_and_content_page_by_page(terminal):
    terminal.store({"a.txt": "one\nin Köln (Süd)\n".encode("cp1252"), "b.bin": b"\0K\xc3\xb6ln (S"})
    terminal.store({"z/köln (süd).txt": b"", ".c": "Köln (S".encode(), "json.py": b"exit(1)"})
    terminal.run("mkdir many; touch many/n{100..249}")
    results = ok(terminal.get("/files/matches", query="KÖLN (S", path="/sandbox/"))["results"]
    assert [(r["relative_path"], r["name_match"], r["content_matches"]) for r in results] == [
        ("z/köln (süd).txt", True, []),
        ("a.txt", False, [{"line": 2, "column": 4, "text": "in Köln (Süd)"}]),
    ]
    first = ok(terminal.get("/files/matches", query="n", path="many"))
    second = ok(terminal.get("/files/matches", query="n", path="many", offset=first["next_offset"]))
    paths = [row["path"] for row in first["results"] + second["results"]]
    assert paths == [f"/sandbox/many/n{n}" for n in range(100, 250)]
    assert second["next_offset"] is None
    refusal(terminal.get("/files/matches", query="n", path="absent"), 404)


def test_two_workbooks_are_compared_row_by_row(terminal):
    terminal.store({"a.xlsx": workbook(["tea", 12], ["jam", "=B1*2"]), "bad.xlsx": b"PK"})
    terminal.store({"b.xlsx": workbook(["tea", 13], ["jam ", "=B1*2"], ["egg", 1])})
    files = {"original": "a.xlsx", "revised": "b.xlsx"}
    answer = ok(terminal.post("/files/compare", **files, ignore_whitespace=True))
    assert (answer["additions"], answer["deletions"]) == (2, 1)
    (hunk,) = answer["hunks"]
    assert [(line["type"], line["oldNumber"], line["newNumber"]) for line in hunk["lines"]] == [
        ("context", 1, 1),
        ("removed", 2, None),
        ("added", None, 2),
        ("context", 3, 3),
        ("added", None, 4),
    ]
    changed = [{"text": "tea\t", "changed": False}, {"text": "13", "changed": True}]
    assert hunk["lines"][2]["segments"] == changed
    corrupt = terminal.post("/files/compare", original="bad.xlsx", revised="b.xlsx")
    assert refusal(corrupt, 400).startswith("bad.xlsx cannot be opened")


def test_a_letter_is_previewed_as_a_pdf_and_compared_by_its_text(terminal):
    original = letter("Dear Ann,", "You owe 12 €.")
    terminal.store({"-a b.docx": original, "b.txt": "Dear Ann,\nYou owe 13 €.".encode()})
    answer = terminal.get("/files/view", path="-a b.docx", preview="true")
    assert answer.headers["Content-Type"] == "application/pdf"
    assert "You owe 12 €." in pypdf.PdfReader(io.BytesIO(answer.body)).pages[0].extract_text()
    assert terminal.get("/files/view", path="-a b.docx").body == original
    assert terminal.get("/files/view", path="b.txt", preview="true").body.startswith(b"Dear")
    (hunk,) = ok(terminal.post("/files/compare", original="-a b.docx", revised="b.txt"))["hunks"]
    assert [line["content"] for line in hunk["lines"][1:]] == ["You owe 12 €.", "You owe 13 €."]
    assert terminal.names() == ["-a b.docx", "b.txt"]
