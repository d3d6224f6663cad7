"""`configure`'s time to live and metadata. Idleness is made by backdating the last use."""

import os
import time

import pytest
from fixtures.stored import NOT_FOUND, holders, life, ok, write

from support import outcome, unique
from support.held import HeldRun

HOUR_S = 3600


@pytest.fixture
def chat(pool):
    return pool.conversation(tenant=unique("tenant"))


def settings(result):
    return {key: result[key] for key in ("ttl_s", "metadata") if key in result}


def idle_for(pool, chat, seconds):
    os.utime(life(pool, chat), (time.time() - seconds,) * 2)


def test_settings_come_back_wherever_the_conversation_is_described(chat):
    given = {"ttl_s": HOUR_S, "metadata": {"Größe": "a\0b", "empty": ""}}
    assert settings(ok(chat, "configure", **given)) == given
    write(chat, "a", "1")
    ok(chat, "restore", revision=0)
    [row] = ok(chat, "conversations")["conversations"]
    assert [settings(each) for each in (row, ok(chat, "list"), ok(chat, "history"))] == [given] * 3


def test_only_what_is_named_changes(chat):
    ok(chat, "configure", enabled=False, ttl_s=HOUR_S, metadata={"a": "1"})
    result = ok(chat, "configure", metadata={"b": "2", "c": None})
    assert (result["enabled"], settings(result)) == (
        False,
        {"ttl_s": HOUR_S, "metadata": {"b": "2"}},
    )
    assert settings(ok(chat, "configure", ttl_s=0)) == {"metadata": {"b": "2"}}
    assert settings(ok(chat, "configure", metadata={})) == settings(ok(chat, "list")) == {}


def test_a_resend_may_order_its_metadata_otherwise(chat):
    ok(chat, "configure", metadata={"a": "1", "b": "2"}, id="once")
    assert ok(chat, "configure", metadata={"b": "2", "a": "1"}, id="once")["duplicate"]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"metadata": {"a": "x" * 8192}}, "too_large"),
        ({"metadata": dict.fromkeys(map(str, range(65)), "")}, "too_large"),
        ({"metadata": {"a": {"b": "c"}}}, "invalid_job"),
        ({"metadata": {"a": "1", b"a": "2"}}, "invalid_job"),
        ({"ttl_s": -1}, "invalid_job"),
    ],
)
def test_bad_settings_are_refused(chat, fields, code):
    result = chat.call("configure", **fields)
    assert outcome(result) == ("rejected", code)
    assert result["error"]["message"].startswith(*fields)


def test_a_ttl_beyond_the_retention_gets_a_warning(chat):
    [warning] = ok(chat, "configure", ttl_s=2**63)["warnings"]
    assert "720 hours (retention_hours)" in warning


def test_end_leaves_no_metadata(pool, chat):
    marker = unique("marker")
    ok(chat, "configure", ttl_s=HOUR_S, metadata={"note": marker})
    ok(chat, "end")
    assert (holders(pool.store, marker), settings(ok(chat, "list"))) == ([], {})


def test_a_conversation_is_gone_once_it_has_been_idle_for_its_ttl(pool, chat):
    marker, other = unique("marker"), pool.conversation(**chat.defaults)
    write(chat, "a", marker, id="first")
    ok(chat, "configure", ttl_s=HOUR_S, metadata={"note": marker})
    idle_for(pool, chat, HOUR_S + 60)
    assert ok(other, "conversations")["conversations"] == []
    copy = other.call("copy", files=[{"conversation": chat.name, "source": "a"}])
    assert outcome(copy) == NOT_FOUND
    listing = ok(chat, "list")
    assert (listing["files"], listing["revision"], settings(listing)) == ([], 0, {})
    assert holders(pool.store, marker) == []
    assert outcome(chat.call("write", path="a", text=marker, id="first"))[1] == "expired"


@pytest.mark.parametrize(("priority", "idle_s"), [("interactive", 0), ("batch", HOUR_S / 2)])
def test_a_use_starts_the_time_again(pool, chat, priority, idle_s):
    ok(chat, "configure", ttl_s=HOUR_S)
    idle_for(pool, chat, HOUR_S / 2)
    assert settings(ok(chat, "list", priority=priority)) == {"ttl_s": HOUR_S}
    assert time.time() - life(pool, chat).stat().st_mtime == pytest.approx(idle_s, abs=120)


def test_the_time_stands_still_during_a_run(pool, chat):
    write(chat, "a", "1")
    ok(chat, "configure", ttl_s=HOUR_S)
    with HeldRun(pool, chat) as run:
        copy = [{"conversation": chat.name, "source": "a"}]
        ok(pool.conversation(**chat.defaults), "copy", files=copy)
        assert life(pool, chat).stat().st_mtime > time.time() + 30
        assert ok(chat, "conversations")["conversations"][0]["last_use"] <= time.time() * 1000
        assert run.release()["status"] == "ok"
    assert life(pool, chat).stat().st_mtime <= time.time()
