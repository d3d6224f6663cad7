"""What ops/docs/erasure.md promises: erased bytes are nowhere in the store, and the rest stays."""

import os
import time

import pytest
from fixtures.stored import NOT_FOUND, contents, contents_at, history, holders, life, ok, write

from support import MB, changes, outcome, unique, wait_until
from support.client import PATIENCE_S
from support.held import HeldRun

PATH = "private/secret.sh"


def uploaded(chat, marker):
    chat.upload({PATH: marker})


def written_then_replaced(chat, marker):
    write(chat, PATH, marker)
    write(chat, PATH, "harmless")


def edited(chat, marker):
    write(chat, PATH, "first\nsecond\n")
    ok(chat, "edit", path=PATH, old="first", new=marker)
    ok(chat, "edit", path=f"/sandbox/{PATH}", old="second", new="the diff shows the line above")
    ok(chat, "edit", path=PATH, old=marker, new="harmless")


def renamed(chat, marker):
    chat.upload({"earlier": marker})
    chat.output(f"mkdir private; mv earlier {PATH}", "shell")


def edited_then_renamed(chat, marker):
    write(chat, "earlier", "harmless")
    ok(chat, "edit", path="earlier", old="harmless", new=marker)
    chat.output(f"mkdir private; mv earlier {PATH}", "shell")


def copied_and_the_copy_deleted(chat, marker):
    chat.upload({PATH: marker, "copy": marker})
    ok(chat, "delete", path="copy")


def deleted_and_restored(chat, marker):
    revision = write(chat, PATH, marker)["revision"]
    ok(chat, "delete", path=PATH)
    ok(chat, "restore", revision=revision)


def already_deleted(chat, marker):
    write(chat, PATH, marker)
    ok(chat, "delete", path="private")


def saved_as_a_program(chat, marker):
    chat.output(f"true {marker}", "shell", path=PATH)


def seen_through_an_overlay(chat, marker):
    chat.upload({PATH: marker.encode() + bytes(MB)})
    assert chat.output(f"stat -f -c %T .; echo >>{PATH}", "shell") == "overlayfs\n"


ORIGINS = [
    uploaded,
    written_then_replaced,
    edited,
    renamed,
    edited_then_renamed,
    copied_and_the_copy_deleted,
    deleted_and_restored,
    already_deleted,
    saved_as_a_program,
    seen_through_an_overlay,
]


@pytest.fixture
def marker():
    return unique("marker")


@pytest.fixture(scope="module")
def strict_pool(make_module_pool):
    settings = {"uploads.delete_after_run": True, "retention_hours": 1, "sweep_interval_s": 1}
    return make_module_pool(settings | {"limits.visible_files": 3})


@pytest.fixture
def strict(strict_pool):
    return strict_pool.conversation()


def leave_idle(pool, chat, minutes):
    then = time.time() - minutes * 60
    os.utime(life(pool, chat), (then, then))


@pytest.mark.parametrize("path", [PATH, "private"])
@pytest.mark.parametrize("origin", ORIGINS)
def test_a_purge_leaves_no_trace_and_spares_other_files(pool, chat, marker, origin, path):
    write(chat, "kept", "kept")
    origin(chat, marker)
    assert holders(pool.store, marker)
    newest = ok(chat, "delete", path=path, purge=True)["revision"]
    assert holders(pool.store, marker) == []
    for revision in range(1, newest + 1):
        assert contents_at(chat, revision, [PATH, "kept"]) == {"kept": b"kept"}
        assert chat.shell("find -type f | xargs cat", revision=revision, commit=False)["stdout"]


@pytest.mark.parametrize("origin", ORIGINS)
def test_end_leaves_no_trace(pool, chat, marker, origin):
    origin(chat, marker)
    chat.shell(f"echo {marker} | tee {marker}", stdin=marker, explain=marker)
    assert holders(pool.store, marker)
    assert ok(chat, "end")["revision"] == 0
    assert holders(pool.store, marker) == []


def test_the_sweep_erases_idle_conversations_only(strict_pool, marker):
    recent = strict_pool.conversation()
    write(recent, "a", "kept")
    chats = [strict_pool.conversation() for _ in ORIGINS]
    for origin, chat in zip(ORIGINS, chats, strict=True):
        write(chat, "note", marker)
        origin(chat, marker)
        leave_idle(strict_pool, chat, 61)
    leave_idle(strict_pool, recent, 50)
    wait_until(lambda: not holders(strict_pool.store, marker), "the sweep", PATIENCE_S)
    assert all((chat.list(), history(chat)) == ({}, []) for chat in chats)
    assert contents(recent) == {"a": b"kept"}
    assert write(chats[0], "a", "anew")["revision"] == 1


def test_a_run_rescues_a_conversation_from_the_sweep(strict_pool, strict, marker):
    write(strict, "a", "old\n")
    leave_idle(strict_pool, strict, 50)
    with HeldRun(strict_pool, strict, after="echo new >>a") as held:
        later = life(strict_pool, strict).stat().st_mtime - 11 * 60
        os.utime(life(strict_pool, strict), (later, later))
        # The second witness shows that a whole round has passed.
        for witness in (strict_pool.conversation() for _ in range(2)):
            write(witness, "a", marker)
            leave_idle(strict_pool, witness, 61)
            wait_until(lambda: not holders(strict_pool.store, marker), "the sweep", PATIENCE_S)
        assert held.release()["status"] == "ok"
    assert contents(strict) == {"a": b"old\nnew\n"}


def test_a_plain_delete_erases_nothing(pool, chat, marker):
    already_deleted(chat, marker)
    assert chat.download(PATH, revision=1) == marker.encode()
    assert ok(chat, "delete", path=PATH, purge=True)["files"] == []
    assert outcome(chat.call("delete", path="never", purge=True)) == NOT_FOUND


def test_history_says_what_a_purge_took_out(chat, marker):
    saved_as_a_program(chat, marker)
    ok(chat, "edit", path=PATH, old="true", new="false")
    chat.output("true", "shell", path="other.sh")
    ok(chat, "delete", path=PATH, purge=True)
    run, edit, other, _ = history(chat)
    assert "code" in run["left_out"] and {"old", "new"} <= set(edit["left_out"])
    assert (edit["job"], edit["result"].get("diff")) == ({"path": PATH}, None)
    assert other["job"]["code"] == "true"


def test_neither_a_restore_nor_a_resend_brings_a_purged_file_back(pool, chat, marker):
    chat.upload({PATH: marker, "kept": "x"}, id="up")
    ok(chat, "delete", path=PATH, purge=True)
    ok(chat, "restore", revision=1)
    assert chat.upload({PATH: marker, "kept": "x"}, id="up")["duplicate"] is True
    assert (set(chat.list()), holders(pool.store, marker)) == ({"kept"}, [])


def test_copies_derived_files_output_and_skills_survive_a_purge(pool, marker):
    chat = pool.conversation(tenant=unique("tenant"))
    chat.upload({PATH: marker})
    chat.output(f"cp {PATH} copy; sed s/^/derived-/ {PATH} >derived; cat {PATH}", "shell")
    ok(chat, "skill_create", name="kept", description="Kept", text="Kept", paths=[PATH])
    ok(chat, "delete", path=PATH, purge=True)
    assert contents(chat) == {"copy": marker.encode(), "derived": f"derived-{marker}".encode()}
    assert history(chat)[1]["result"]["stdout"] == marker
    ok(chat, "end")
    ok(chat, "skill_mount", name="kept")
    assert chat.output(f"cat /skills/kept/{PATH}", "shell") == marker
    ok(chat, "end")
    ok(chat, "skill_delete", name="kept")
    assert holders(pool.store, marker) == []


def test_after_end_the_name_starts_afresh_for_any_tenant(pool, marker):
    chat = pool.conversation(tenant="first")
    chat.shell(f"echo {marker} | tee a")
    ok(chat, "skill_mount", name="xlsx")
    ok(chat, "configure", enabled=False)
    assert outcome(chat.call("end", tenant="second")) == ("rejected", "forbidden")
    ok(chat, "end", id="the-end")
    assert [(e["id"], e["type"]) for e in pool.client.replies(chat.name)] == [("the-end", "result")]
    chat = pool.conversation(chat.name, tenant="second")
    assert (chat.list(), history(chat)) == ({}, [])
    result = chat.shell("ls /skills; touch b")
    assert (result["stdout"], result["revision"]) == ("", 1)


@pytest.mark.parametrize("lives", [1, 2])
def test_late_resends_after_end_do_nothing(pool, chat, marker, lives):
    jobs = [
        chat.job("write", path="a", text=marker),
        chat.job("run", language="shell", code=f"echo {marker} >b"),
        chat.job("delete", path="a"),
    ]
    for job in jobs:
        assert pool.client.result(job)["status"] == "ok"
    for n in range(lives):
        ok(chat, "end", id=f"end-{n}")
        write(chat, "a", "new life")
    for job in jobs:
        result = pool.client.result(job)
        assert (outcome(result), result["duplicate"]) == (("rejected", "expired"), True)
    replies = len(pool.client.replies(chat.name))
    assert ok(chat, "end", id="end-0")["duplicate"] is True
    assert len(pool.client.replies(chat.name)) > replies
    assert (contents(chat), holders(pool.store, marker)) == ({"a": b"new life"}, [])


def test_a_resent_end_of_an_unused_name_spares_what_came_later(chat):
    ok(chat, "end", id="the-end")
    write(chat, "a", "later")
    assert ok(chat, "end", id="the-end")["duplicate"] is True
    assert contents(chat) == {"a": b"later"}


def test_jobs_waiting_behind_end_are_answered_in_the_new_life(chat):
    write(chat, "old", "x")
    chat.send("end")
    assert changes(chat.shell("touch new")) == {"new": "created"}
    assert set(chat.list()) == {"new"}


@pytest.mark.parametrize("padding", [0, MB], ids=["copied", "overlay"])
@pytest.mark.parametrize("ending", ["true", "exit 1"])
def test_a_run_takes_the_uploads_that_it_saw(strict_pool, strict, marker, padding, ending):
    strict.upload({"in.csv": f"head\n{marker}\n" + "x" * padding})
    ok(strict, "edit", path="in.csv", old="head", new="title")
    write(strict, "notes", "stays")
    result = strict.shell(f"wc -l <in.csv >count; {ending}")
    assert changes(result) == {"count": "created", "in.csv": "deleted"}
    assert contents(strict) == {"count": b"2\n", "notes": b"stays"}
    assert holders(strict_pool.store, marker) == []


@pytest.mark.parametrize(
    ("code", "left"), [("echo new >in.csv", {"in.csv": b"new\n"}), ("rm in.csv", {})]
)
def test_an_upload_that_the_run_replaced_is_purged_too(strict_pool, strict, marker, code, left):
    strict.upload({"in.csv": marker})
    strict.output(code, "shell")
    assert holders(strict_pool.store, marker) == []
    strict.output("true", "shell")
    assert contents(strict) == left


def test_uploads_stay_until_a_committed_run_has_seen_them(strict_pool, strict):
    for name in "abcd":
        strict.upload({name: name})
    strict.output("cat *", "shell", commit=False)
    with HeldRun(strict_pool, strict) as held:
        ok(strict, "cancel", target=held.ticket.id)
        assert held.ticket.result()["status"] == "cancelled"
    assert set(strict.list()) == set("abcd")
    assert strict.shell("true")["hidden"] == ["a"]
    assert contents(strict) == {"a": b"a"}
