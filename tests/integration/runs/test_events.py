"""The reply stream: the four events, what they carry, and the order of jobs."""

import pytest

from support import outcome, unique
from support.held import HeldRun, all_workers_held


def types(events):
    return [event["type"] for event in events]


def test_a_run_is_accepted_started_and_answered(chat):
    ticket = chat.start("print(1)")
    events = ticket.events()
    assert types(events) == ["accepted", "started", "result"]
    assert {(event["v"], event["id"]) for event in events} == {(1, ticket.id)}
    assert events[1]["attempt"] == 1
    assert events[1]["worker"]
    assert events[2]["warnings"] == []
    assert chat.client.replies(chat.name) == events


def test_a_file_operation_is_only_accepted_and_answered(chat):
    assert types(chat.send("list").events()) == ["accepted", "result"]


def test_explain_and_trace_are_on_every_event(chat):
    events = chat.start("print(1)", stream=True, explain="Zähle Zeilen", trace="t-17").events()
    assert set(types(events)) == {"accepted", "started", "output", "result"}
    assert {(event["explain"], event["trace"]) for event in events} == {("Zähle Zeilen", "t-17")}


def test_explain_is_cut_by_characters(chat):
    explain = chat.call("list", explain="東" * 600)["explain"]
    assert explain.startswith("東" * 497)
    assert len(explain) == 500


def test_a_job_that_must_wait_is_accepted_at_once(pool, chat):
    with all_workers_held(pool):
        ticket = chat.start("print('my turn')", explain="Waiting")
        assert ticket.wait_for("accepted")["explain"] == "Waiting"
        assert ticket.poll() == ["accepted"]
    assert ticket.result()["stdout"] == "my turn\n"


def test_output_arrives_while_the_program_runs(pool, chat):
    with HeldRun(pool, chat, "printf early; echo warned >&2", "echo late", stream=True) as run:
        ticket = run.ticket
        ticket.wait_until(
            lambda: (ticket.output(), ticket.output("stderr")) == ("early", "warned\n")
        )
        result = run.release()
    assert ticket.output() == result["stdout"] == "earlylate\n"
    assert {event["attempt"] for event in ticket.of_type("output")} == {1}
    assert types(ticket.events())[-1] == "result"


def test_python_output_is_live_without_a_flush(chat):
    ticket = chat.start("import signal; print('step 1'); signal.pause()", stream=True)
    ticket.wait_until(lambda: ticket.output() == "step 1\n")
    chat.call("cancel", target=ticket.id)
    assert ticket.result()["status"] == "cancelled"


def test_reply_to_keeps_events_out_of_the_conversations_stream(chat):
    elsewhere = unique("batch")
    result = chat.run("print(1, file=open('a', 'w')); print(2)", stream=True, reply_to=elsewhere)
    assert chat.client.replies(elsewhere)[-1] == result
    assert chat.client.replies(chat.name) == []
    assert chat.download("a") == b"1\n"


def test_replies_expire(chat):
    chat.call("list")
    assert 0 < chat.client.redis.ttl(chat.client.reply_key(chat.name)) <= 2 * 3600


def test_unknown_fields_are_ignored_and_named(chat):
    result = chat.run("print(1)", colour="red", shape={"nested": [1, 2]})
    assert result["stdout"] == "1\n"
    warnings = " ".join(result["warnings"])
    assert "colour" in warnings
    assert "shape" in warnings


def test_nil_floats_and_binary_text_are_understood(chat):
    fields = {"language": b"python", "code": "print('ß')".encode(), "limits": {"timeout_ms": 9e3}}
    result = chat.call("run", v=1.0, path=None, args=None, tenant=None, **fields)
    assert (result["stdout"], result["warnings"]) == ("ß\n", [])


def test_jobs_of_a_conversation_run_in_stream_order(chat):
    tickets = [chat.send("upload", files=[{"path": "log", "data": b""}])]
    for number in range(12):
        priority = ["interactive", "batch"][number % 2]
        tickets.append(chat.start(f"echo {number} >>log", "shell", priority=priority))
        tickets.append(chat.send("download", path="log"))
    results = [ticket.result() for ticket in tickets]
    assert [len(result["data"].split()) for result in results[2::2]] == list(range(1, 13))
    assert results[-1]["data"].split() == [b"%d" % number for number in range(12)]
    entries = [ticket.result_entry for ticket in tickets]
    assert entries == sorted(entries)


def test_a_file_operation_waits_for_its_conversations_run(pool, chat):
    with HeldRun(pool, chat, after="echo late >late.txt"):
        waiting = chat.send("download", path="late.txt")
        waiting.wait_for("accepted")
        assert pool.conversation().list() == {}
        assert waiting.poll() == ["accepted"]
    assert waiting.result()["data"] == b"late\n"


def test_many_conversations_at_once_each_get_their_own_answer(pool):
    tickets = [pool.conversation().start(f"print({number} ** 2)") for number in range(40)]
    assert [int(ticket.result()["stdout"]) for ticket in tickets] == [n**2 for n in range(40)]


@pytest.mark.parametrize(
    ("op", "fields"),
    [
        ("list", {}),
        ("download", {"path": "mine.txt"}),
        ("upload", {"files": [{"path": "mine.txt", "data": b"theirs"}]}),
        ("run", {"language": "shell", "code": "rm mine.txt"}),
    ],
)
@pytest.mark.parametrize("tenant", ["other", None])
def test_a_conversation_is_forbidden_to_other_tenants(pool, op, fields, tenant):
    chat = pool.conversation(tenant="owner")
    chat.upload({"mine.txt": "mine"})
    assert outcome(chat.call(op, tenant=tenant, **fields)) == ("rejected", "forbidden")
    assert chat.download("mine.txt") == b"mine"


def test_reading_does_not_claim_a_conversation(chat):
    assert chat.call("list", tenant="visitor")["status"] == "ok"
    chat.upload({"a.txt": "x"}, tenant="owner")
    assert outcome(chat.call("list", tenant="visitor")) == ("rejected", "forbidden")
