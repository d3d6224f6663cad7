"""`mkdir`, `move`, and what `list` says of folders and times."""

import time

import pytest
from fixtures.stored import contents, ok, write

from support import changes, outcome


def folders(chat, **fields):
    return ok(chat, "list", **fields)["folders"]


def test_an_empty_folder_lasts_and_runs_see_it(chat):
    made = ok(chat, "mkdir", path="/home/user/a/b")
    again = ok(chat, "mkdir", path="a")
    assert [(r["created"], r["revision"]) for r in (made, again)] == [(True, 1), (False, 1)]
    assert chat.output("find . -mindepth 1 | sort", "shell") == "./a\n./a/b\n"
    chat.upload({"large": bytes(600_000)})
    assert chat.output("find a | sort", "shell") == "a\na/b\n"
    assert (folders(chat), folders(chat, revision=0)) == (["a", "a/b"], [])
    ok(chat, "delete", path="a/b")
    assert folders(chat) == ["a"]


def test_list_says_when_a_file_was_written(chat):
    before = time.time()
    write(chat, "new", "text")
    assert before - 1 < chat.list()["new"]["modified_ms"] / 1000 < time.time() + 1
    chat.output("echo 1 >old; touch -d @1000000000 old", "shell")
    assert chat.list()["old"]["modified_ms"] == 1_000_000_000_000


def test_a_moved_file_keeps_its_time_and_mode_and_takes_the_new_type(chat):
    chat.output("mkdir in; echo '{}' >in/a.txt; chmod +x in/a.txt", "shell")
    before = chat.list()["in/a.txt"]
    result = ok(chat, "move", source="/mnt/data/in/a.txt", destination="out/a.json")
    assert changes(result) == {"out/a.json": "created", "in/a.txt": "deleted"}
    assert (result["source"], result["destination"]) == ("in/a.txt", "out/a.json")
    assert chat.list() == {
        "out/a.json": before | {"path": "out/a.json", "mime": "application/json"}
    }
    assert chat.output("ls -F in out", "shell").split() == ["in:", "out:", "a.json*"]


def test_a_folder_moves_with_all_that_is_in_it(chat):
    chat.upload({"März/a": "a", "März/sub/b": "b", "März.txt": "c"})
    ok(chat, "mkdir", path="März/empty")
    ok(chat, "move", source="Ma\u0308rz", destination="2025/03")
    assert contents(chat) == {"2025/03/a": b"a", "2025/03/sub/b": b"b", "März.txt": b"c"}
    assert folders(chat) == ["2025", "2025/03", "2025/03/empty", "2025/03/sub"]


def test_overwrite_replaces_a_file_and_restore_undoes_it(chat):
    chat.upload({"a": "1", "b": "2"})
    assert ok(chat, "move", source="a", destination="./a")["revision"] == 1
    result = ok(chat, "move", source="a", destination="b", overwrite=True)
    assert (changes(result), contents(chat)) == ({"b": "modified", "a": "deleted"}, {"b": b"1"})
    ok(chat, "restore", revision=1)
    assert contents(chat) == {"a": b"1", "b": b"2"}


@pytest.mark.parametrize(
    ("op", "fields", "code"),
    [
        ("mkdir", {"path": "a"}, "already_exists"),
        ("mkdir", {"path": "a/x"}, "invalid_path"),
        ("move", {"source": "absent", "destination": "x"}, "not_found"),
        ("move", {"source": "a", "destination": "d/b"}, "already_exists"),
        ("move", {"source": "a", "destination": "d", "overwrite": True}, "already_exists"),
        ("move", {"source": "d", "destination": "a", "overwrite": True}, "already_exists"),
        ("move", {"source": "d", "destination": "d/inner"}, "invalid_path"),
        ("move", {"source": "d", "destination": "a/x"}, "invalid_path"),
        ("move", {"source": "d/b", "destination": "a/x"}, "invalid_path"),
        ("move", {"source": "d", "destination": "x/" * 32}, "invalid_path"),
    ],
)
def test_a_refusal_changes_nothing(chat, op, fields, code):
    chat.upload({"a": "1", "d/b": "2"})
    result = chat.call(op, **fields)
    assert (outcome(result), result["revision"]) == (("rejected", code), 1)
    assert contents(chat) == {"a": b"1", "d/b": b"2"}
