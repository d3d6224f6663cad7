"""configure, capabilities and conversations."""

import os
import time

import pytest
from fixtures.stored import life, ok, stored_bytes, write

from support import outcome, unique
from support.held import HeldRun


@pytest.fixture
def chat(pool):
    return pool.conversation(tenant=unique("tenant"))


def stored(chat, **fields):
    return ok(chat, "conversations", **fields)["conversations"]


def names(rows):
    return [row["conversation"] for row in rows]


def test_a_disabled_conversation_refuses_runs_and_keeps_its_files(pool, chat):
    write(chat, "a", "1")
    assert ok(chat, "configure", enabled=False)["revision"] == 1
    for fields in ({"id": "later"}, {"commit": False}):
        assert outcome(chat.shell("cat a", **fields)) == ("rejected", "disabled")
    write(chat, "a", "2")
    ok(chat, "restore", revision=1)
    assert ok(chat, "history")["enabled"] is False
    assert pool.conversation(**chat.defaults).shell("true")["status"] == "ok"
    ok(chat, "configure", enabled=True)
    assert chat.output("cat a", "shell", id="later") == "1"


def test_capabilities_describe_what_a_run_finds(chat):
    result = ok(chat, "capabilities")
    python = result["languages"]["python"]
    code = "import pandas, platform; print(platform.python_version(), pandas.__version__)"
    assert chat.output(code).split() == [python["version"], python["libraries"]["pandas"]]
    assert "shell" in result["languages"]
    assert (result["limits"]["timeout_ms"], result["limits"]["file_mb"]) == (30_000, 1024)
    assert (result["timezone"], result.get("revision")) == ("UTC", None)
    assert {"run", "edit", "end", "cancel", "conversations"} <= set(result["operations"])


def test_questions_about_the_pool_neither_wait_nor_belong_to_a_tenant(pool, chat):
    write(chat, "a", "1")
    with HeldRun(pool, chat):
        ok(chat, "capabilities", tenant="other")
        assert stored(chat, tenant=unique("tenant")) == []


def test_a_row_describes_its_conversation(pool, chat):
    chat.upload({"a": bytes(100_000), "dir/b": "x"})
    before = time.time()
    chat.upload({"a": bytes(200_000)})
    (row,) = stored(chat)
    assert row["size"] == pytest.approx(stored_bytes(pool, chat), rel=0.02)
    assert before - 1 <= row["last_use"] / 1000 <= time.time()
    assert (row["conversation"], row["tenant"]) == (chat.name, chat.defaults["tenant"])
    assert (row["files"], row["revision"]) == (2, 2)


def test_only_changed_and_unended_conversations_are_listed(chat):
    chat.list()
    chat.shell("touch a", commit=False)
    chat.call("delete", path="absent")
    assert stored(chat) == []
    write(chat, "a", "1")
    assert names(stored(chat)) == [chat.name]
    ok(chat, "end")
    assert stored(chat) == []


def test_pages_are_sorted_and_keep_to_the_tenant(pool, chat):
    stem = unique("paged")
    ours, theirs = ([f"{stem}-{n}" for n in range(start, 8, 2)] for start in (0, 1))
    for name in reversed(ours + theirs):
        tenant = chat.defaults["tenant"] if name in ours else "other"
        write(pool.conversation(name, tenant=tenant), "a", "1")
    first = ok(chat, "conversations", limit=2)
    second = ok(chat, "conversations", limit=2, after=ours[1])
    assert (names(first["conversations"]), first["more"]) == (ours[:2], True)
    assert (names(second["conversations"]), second["more"]) == (ours[2:], False)
    assert names(stored(chat, all_tenants=True, after=stem, limit=8)) == sorted(ours + theirs)


@pytest.mark.parametrize(
    ("op", "fields", "counts"),
    [
        ("list", {}, True),
        ("write", {"path": "b", "text": "x", "priority": "batch"}, True),
        ("history", {"priority": "batch"}, False),
        ("run", {"language": "shell", "code": "touch b", "commit": False}, False),
        ("capabilities", {}, False),
    ],
)
def test_what_counts_as_use(pool, chat, op, fields, counts):
    chat.upload({"enough-for-an-overlay": bytes(600_000)})
    hour_ago = int(time.time()) - 3600
    os.utime(life(pool, chat), (hour_ago, hour_ago))
    ok(chat, op, **fields)
    assert (stored(chat)[0]["last_use"] > hour_ago * 1000) is counts
