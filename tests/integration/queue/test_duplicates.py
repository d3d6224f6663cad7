"""Resending a job is always safe."""

import pytest

from support import outcome

APPEND = "echo $RANDOM$RANDOM | tee -a log"


def test_a_resent_run_is_answered_from_the_journal(chat):
    first = chat.shell(APPEND, id="once")
    chat.upload({"later.txt": "x"})
    again = chat.start(APPEND, "shell", id="once")
    assert not first.get("duplicate")
    assert again.result() == first | {"duplicate": True}
    assert chat.download("log").decode() == first["stdout"]


@pytest.mark.parametrize(
    ("ending", "limits", "status"),
    [("true", {}, "ok"), ("exit 3", {}, "error"), ("sleep 60", {"timeout_ms": 500}, "timeout")],
)
def test_a_run_that_changed_nothing_is_not_repeated_either(chat, ending, limits, status):
    fields = {"code": f"echo $RANDOM$RANDOM; {ending}", "id": "once", "limits": limits}
    first = chat.shell(**fields)
    assert first["status"] == status
    assert chat.shell(**fields) == first | {"duplicate": True}


def test_copies_sent_before_the_first_answer_run_once(chat):
    for _ in range(5):
        chat.start(APPEND, "shell", id="once")
    assert len(chat.download("log").split()) == 1
    events = chat.client.replies(chat.name)
    results = [event for event in events if (event["id"], event["type"]) == ("once", "result")]
    assert [bool(result.get("duplicate")) for result in results] == [False] + [True] * 4


def test_a_resent_upload_does_not_undo_later_changes(chat):
    chat.upload({"a.txt": "first"}, id="once")
    chat.upload({"a.txt": "second"})
    assert chat.upload({"a.txt": "first"}, id="once")["duplicate"] is True
    assert chat.download("a.txt") == b"second"


def test_only_the_operations_fields_decide_what_is_the_same_job(chat):
    job = chat.job("run", language="shell", code=APPEND, trace="first")
    chat.client.result(job)
    resent = dict(reversed(job.items())) | {"trace": "second", "priority": "batch", "stdin": None}
    assert chat.client.result(resent)["duplicate"] is True


@pytest.mark.parametrize(
    "change", [{"code": "echo other >log"}, {"args": ["x"]}, {"stdin": "x"}, {"path": "saved.sh"}]
)
def test_an_id_reused_for_another_run_conflicts(chat, change):
    first = chat.shell(APPEND, id="once")
    assert outcome(chat.shell(**{"code": APPEND} | change, id="once")) == (
        "rejected",
        "id_conflict",
    )
    assert chat.shell(APPEND, id="once")["stdout"] == first["stdout"]
    assert set(chat.list()) == {"log"}


def test_an_id_reused_for_other_bytes_or_another_operation_conflicts(chat):
    chat.upload({"a.txt": "one"}, id="once")
    assert outcome(chat.try_upload({"a.txt": "two"}, id="once")) == ("rejected", "id_conflict")
    assert outcome(chat.shell("rm a.txt", id="once")) == ("rejected", "id_conflict")
    assert chat.download("a.txt") == b"one"


def test_ids_belong_to_their_conversation(pool):
    answers = [pool.conversation().output(f"print({n})", id="job-1") for n in (1, 2)]
    assert answers == ["1\n", "2\n"]


def test_a_read_simply_runs_again(chat):
    for text in (b"one", b"two"):
        chat.upload({"a.txt": text})
        assert chat.download("a.txt", id="read") == text


def test_a_rejected_job_runs_when_it_is_resent(chat):
    assert outcome(chat.call("run", path="a.py", id="again")) == ("rejected", "not_found")
    chat.upload({"a.py": "print('here now')"})
    result = chat.call("run", path="a.py", id="again")
    assert result["stdout"] == "here now\n"
    assert not result.get("duplicate")


def test_another_tenant_cannot_fetch_a_stored_result(chat):
    chat.shell(APPEND, id="once", tenant="owner")
    assert outcome(chat.shell(APPEND, id="once", tenant="other")) == ("rejected", "forbidden")
