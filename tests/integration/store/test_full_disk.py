"""A store whose file system has no room left."""

import contextlib
import errno
import json
import os
import shutil
import subprocess
import tempfile
import time

import pytest
from fixtures.stored import contents, history, holders, life, ok, stored_bytes, write

from support import BUILD, MB, Pool, outcome, unique, wait_until
from support.client import PATIENCE_S
from support.idle import wait_until_idle

STORAGE = ("internal_error", "storage")
PAGE = 4096


def mount_tmpfs(folder):
    options = "size=8m,nr_inodes=2000,mode=700"
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "full", folder], check=True)


def mount_ext4(folder):
    """It keeps blocks for root, so it reports no room long before the pool finds none."""
    disk = folder.with_name("disk")
    subprocess.run(["mkfs.ext4", "-q", "-b", "4096", disk, "40m"], check=True)
    subprocess.run(["mount", "-o", "loop", disk, folder], check=True)


@pytest.fixture(scope="module")
def pool(request):
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp"))
        pool = Pool(folder, {"sweep_interval_s": 1, "retention_hours": 1})
        pool.store.mkdir(parents=True)
        pool.dir.chmod(0o700)
        getattr(request, "param", mount_tmpfs)(pool.store)
        stack.callback(subprocess.run, ["umount", pool.store], check=True)
        yield stack.enter_context(pool)


@contextlib.contextmanager
def full(pool, spare=0):
    """Take all of the store's room but `spare` bytes."""
    wait_until_idle(pool, sweeping=True)
    ballast = pool.store / unique("ballast")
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


@contextlib.contextmanager
def without_inodes(pool):
    wait_until_idle(pool, sweeping=True)
    ballast = pool.store / unique("ballast")
    try:
        with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
            ballast.mkdir()
            while True:
                (ballast / unique("file")).touch()
        yield
    finally:
        shutil.rmtree(ballast, ignore_errors=True)


def by_end(pool, chat):
    ok(chat, "end")


def by_purge(pool, chat):
    ok(chat, "delete", path="secret", purge=True)
    assert chat.download("kept", revision=1) == b"x"


def by_sweep(pool, chat):
    then = time.time() - 2 * 3600
    os.utime(life(pool, chat), (then, then))
    wait_until(
        lambda: not (pool.store / "conversations" / chat.name).exists(), "the sweep", PATIENCE_S
    )
    wait_until_idle(pool, sweeping=True)


@pytest.mark.parametrize("exhaust", [full, without_inodes])
@pytest.mark.parametrize("erase", [by_end, by_purge, by_sweep])
def test_a_full_store_can_be_freed_again_and_again(pool, erase, exhaust):
    marker = unique("marker")
    chats = [pool.conversation() for _ in range(3)]
    for chat in chats:
        chat.upload({"kept": "x"} | {f"secret/{n}": f"{marker} {n}" * 300 for n in range(30)})
    with contextlib.ExitStack() as stack:
        for chat in chats:
            stack.enter_context(exhaust(pool))
            assert outcome(chat.try_upload({"more": bytes(MB)})) == STORAGE
            erase(pool, chat)
        assert holders(pool.store, marker) == []
        write(pool.conversation(), "a", "there is room again")


def test_a_store_that_jobs_have_filled_can_be_freed(pool):
    chats = []
    for size in (MB, 50_000, 1):
        while True:
            chats.append(pool.conversation())
            if outcome(chats[-1].try_upload({"a": os.urandom(size)})) == STORAGE:
                break
    # Neither these nor other jobs may use up the room that a real `end` needs.
    assert STORAGE in [outcome(pool.conversation().call("end")) for _ in range(150)]
    assert outcome(chats[0].call("write", path="b", text="x")) == STORAGE
    for chat in chats:
        ok(chat, "end")
    chats[0].upload({"a": bytes(2 * MB)})
    ok(chats[0], "end")


@pytest.mark.parametrize(("op", "fields"), [("upload_drop", {"upload": "u"}), ("end", {})])
def test_a_store_that_staged_parts_have_filled_can_be_freed(pool, op, fields):
    chat = pool.conversation()
    for size in (MB, 50_000, PAGE):
        name = "u" if size == MB else unique("upload")
        part = {"upload": name, "data": bytes(size)}
        offset = 0
        while "staged" in (result := chat.call("upload_part", offset=offset, **part)):
            offset = result["staged"]
        assert outcome(result) == STORAGE
    ok(chat, op, **fields)
    chat.upload({"a": bytes(2 * MB)})
    ok(chat, "end")


def test_the_pool_says_beforehand_that_its_store_is_filling(pool):
    def status():
        command = [BUILD / "sandpool", "status", "--redis", pool.url, "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)

    def complains():
        return "store" in json.dumps(status()["problems"])

    with full(pool, spare=MB // 2):
        wait_until(complains, "a warning about the store", PATIENCE_S)
        write(pool.conversation(), "a", "there is still room")
    wait_until(lambda: not complains(), "the warning to end", PATIENCE_S)


@pytest.mark.parametrize("pool", [mount_ext4], indirect=True)
@pytest.mark.parametrize("erase", [by_end, by_purge, by_sweep])
def test_ext4_can_be_freed_again_and_again(pool, erase):
    test_a_full_store_can_be_freed_again_and_again(pool, erase, full)
