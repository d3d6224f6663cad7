"""A purge follows a file through its renames, and names what it cannot be sure of."""

import pytest
from fixtures.stored import contents, contents_at, holders, ok, write

from support import unique


@pytest.fixture
def marker():
    return unique("marker")


def edit_away(chat, path, marker):
    """Leave the marker only in the file's first version and in the journal."""
    write(chat, path, f"{marker} and the rest")
    ok(chat, "edit", path=path, old=marker, new="harmless")


def purge(chat, path):
    return ok(chat, "delete", path=path, purge=True)["warnings"]


def named_in(warnings):
    return [warning.split('"')[1] for warning in warnings]


@pytest.mark.parametrize(
    ("steps", "path"),
    [
        (["mv dir/a b"], "b"),
        (["mv dir/a x", "echo more >>x", "mv x y", "mv y b", "echo more >>b"], "b"),
        (["mv dir new"], "new"),
        (["mv dir new"], "new/a"),
        (["cp dir/a dir/twin", "mv dir new"], "new"),
        (["mv dir/a b", "rm b"], "b"),
        (["mv dir/a Ma\u0308rz"], "M\u00e4rz"),
        (["echo other >b", "mv dir/a b"], "b"),
    ],
)
def test_what_a_file_was_under_earlier_names_goes(pool, chat, marker, steps, path):
    edit_away(chat, "dir/a", marker)
    for step in steps:
        chat.output(step, "shell")
    assert purge(chat, path) == []
    assert holders(pool.store, marker) == []
    assert contents_at(chat, 1, ["dir/a"]) == {}


@pytest.mark.parametrize(
    ("before", "source", "destination", "path"),
    [
        ("true", "dir/a", "Ma\u0308rz", "M\u00e4rz"),
        (": >dir/a", "dir/a", "b", "b"),
        ("cp dir/a dir/twin", "dir", "new", "new/a"),
        ("cp dir/a b", "dir/a", "b", "b"),
        ("echo other >b", "dir/a", "b", "b"),
    ],
)
def test_a_move_leaves_no_doubt(pool, chat, marker, before, source, destination, path):
    edit_away(chat, "dir/a", marker)
    chat.output(before, "shell")
    ok(chat, "move", source=source, destination="between")
    ok(chat, "move", source="between", destination=destination, overwrite=True)
    assert set(named_in(purge(chat, path))) <= {"new/twin"}
    assert holders(pool.store, marker) == []


def test_a_purge_spares_what_was_moved_along_with_the_file(chat):
    chat.upload({"dir/a": "a", "dir/b": "b"})
    ok(chat, "move", source="dir", destination="new")
    assert purge(chat, "new/a") == []
    assert contents_at(chat, 1, ["dir/a", "dir/b"]) == {"dir/b": b"b"}


def test_a_later_file_of_the_old_name_keeps_its_history(pool, chat, marker):
    edit_away(chat, "a", marker)
    chat.output("mv a b", "shell")
    revision = write(chat, "a", "unrelated")["revision"]
    write(chat, "a", "still unrelated")
    assert purge(chat, "b") == []
    assert holders(pool.store, marker) == []
    assert chat.download("a", revision=revision) == b"unrelated"


def test_a_file_that_a_rename_replaced_keeps_its_history(pool, chat, marker):
    write(chat, "b", "replaced")
    edit_away(chat, "a", marker)
    chat.output("mv a b", "shell")
    chat.output("mv b c", "shell")
    assert named_in(purge(chat, "c")) == ["b"]
    assert holders(pool.store, marker) == []
    assert chat.download("b", revision=1) == b"replaced"


def test_an_old_version_goes_although_a_copy_of_it_stays(chat):
    write(chat, "a", "first")
    chat.output("cp a copy", "shell")
    write(chat, "a", "second")
    chat.output("mv a b", "shell")
    assert named_in(purge(chat, "b")) == ["copy"]
    assert contents_at(chat, 2, ["a", "copy"]) == {"copy": b"first"}


@pytest.mark.parametrize(
    "steps",
    [
        ["echo more >>a; mv a b"],
        ["cp a b", "rm a"],
        ["mv a b; echo new >a"],
        ["cp a twin", "mv a b; rm twin"],
        [": >a", "mv a b"],
    ],
)
def test_a_doubtful_past_is_named_and_can_be_purged(pool, chat, marker, steps):
    edit_away(chat, "a", marker)
    for step in steps:
        chat.output(step, "shell")
    assert named_in(purge(chat, "b")) == ["a"]
    assert chat.download("a", revision=1).startswith(marker.encode())
    purge(chat, "a")
    assert holders(pool.store, marker) == []


def test_a_purge_of_the_old_name_says_where_the_content_is_now(chat):
    write(chat, "a", "text")
    chat.output("mv a b", "shell")
    assert named_in(purge(chat, "a")) == ["b"]
    assert contents(chat) == {"b": b"text"}


def test_a_rename_is_followed_into_revisions_that_were_pruned(make_pool, marker):
    pool = make_pool({"limits.workspace_mb": 1})
    chat = pool.conversation()
    edit_away(chat, "a", marker)
    chat.output("mv a between", "shell")
    ok(chat, "move", source="between", destination="b")
    for n in range(3):
        chat.upload({"large": bytes([n]) * 600_000})
    assert ok(chat, "history")["oldest_revision"] > 3
    assert holders(pool.store, marker)
    assert purge(chat, "b") == []
    assert holders(pool.store, marker) == []
