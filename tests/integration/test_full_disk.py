"""A store whose file system has no room left."""

import contextlib
import errno
import os
import subprocess
import tempfile

import pytest
from fixtures.stored import contents, history, holders, ok, stored_bytes, write

from support import MB, Pool, outcome, unique

STORAGE = ("internal_error", "storage")
PAGE = 4096


@pytest.fixture(scope="module")
def pool():
    with contextlib.ExitStack() as stack:
        pool = Pool(stack.enter_context(tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp")))
        pool.store.mkdir(parents=True)
        pool.dir.chmod(0o700)
        subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "full", pool.store], check=True
        )
        stack.callback(subprocess.run, ["umount", pool.store], check=True)
        yield stack.enter_context(pool)


@contextlib.contextmanager
def full(pool, spare=0):
    """Take all of the store's room but `spare` bytes."""
    ballast = pool.store / "ballast"
    try:
        with ballast.open("wb", buffering=0) as file:
            with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
                while True:
                    file.write(bytes(MB))
            file.truncate(file.tell() - spare)
        yield
    finally:
        ballast.unlink()


@pytest.mark.parametrize(
    ("op", "fields"),
    [
        ("upload", {"files": [{"path": "a", "data": b"new"}, {"path": "b", "data": b"b" * 9000}]}),
        ("write", {"path": "a", "text": "new"}),
        ("edit", {"path": "a", "old": "second", "new": "new"}),
        ("run", {"language": "shell", "code": "echo more >>a; echo b >b"}),
        ("delete", {"path": "a"}),
        ("delete", {"path": "a", "purge": True}),
        ("restore", {"revision": 1}),
        ("configure", {"enabled": False}),
        ("skill_create", {"name": "s", "description": "d", "text": "t", "paths": ["a"]}),
    ],
)
def test_a_change_fails_cleanly_at_each_write_until_there_is_room(pool, op, fields):
    chat = pool.conversation(tenant=unique("tenant"))
    write(chat, "a", "first")
    write(chat, "a", "second")
    size, skills = stored_bytes(pool, chat), ok(chat, "skill_list")["skills"]
    for pages in range(16):
        with full(pool, spare=pages * PAGE):
            result = chat.call(op, id="the-change", **fields)
            if result["status"] == "ok":
                break
            assert (outcome(result), result["revision"]) == (STORAGE, 2)
            assert os.strerror(errno.ENOSPC) in result["error"]["message"]
            assert contents(chat) == {"a": b"second"}
            assert chat.download("a", revision=1) == b"first"
            assert (stored_bytes(pool, chat), ok(chat, "skill_list")["skills"]) == (size, skills)
    assert pages > 0 and result["status"] == "ok" and not result.get("duplicate")
    assert [entry["id"] for entry in history(chat)][2:] == ["the-change"]
    write(chat, "c", "goes on")


def test_a_new_conversation_starts_once_there_is_room(pool, chat):
    with full(pool):
        assert outcome(chat.try_upload({"a": "x"})) == STORAGE
        assert chat.list() == {}
    assert chat.upload({"a": "x"})["revision"] == 1


def test_a_purge_succeeds_only_once_it_has_erased(pool, chat):
    marker = unique("marker")
    chat.upload({"secret": marker, "kept": "x"})
    for pages in range(16):
        with full(pool, spare=pages * PAGE):
            result = chat.call("delete", path="secret", purge=True, id="purge")
            assert chat.download("kept") == b"x"
        if result["status"] == "ok":
            break
    assert (set(chat.list()), holders(pool.store, marker)) == ({"kept"}, [])


def test_end_needs_a_little_room_and_then_makes_more(pool, chat):
    chat.upload({"large": bytes(2 * MB)})
    with full(pool):
        assert outcome(chat.call("end")) == STORAGE
        assert set(chat.list()) == {"large"}
    with full(pool, spare=4 * PAGE):
        ok(chat, "end")
        chat.upload({"next": bytes(MB)})
