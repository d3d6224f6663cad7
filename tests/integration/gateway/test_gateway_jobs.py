"""Jobs over HTTP: results, live events, ids, following, and clients that hang up."""

import base64

import pytest

from support import unique, wait_until
from support.gateway import Answer, Gateway, events_of

EVENTS = {"Accept": "text/event-stream"}
ENDLESS = {"language": "bash", "code": "echo begun; echo x > left.txt; sleep 600"}


def open_run(gateway, chat, headers=None, **fields):
    """Return the connection of a run that has begun to print, its events, and the job's id."""
    path = f"/v1/conversations/{chat}/run"
    connection = gateway.send("POST", path, json=fields, headers=EVENTS | (headers or {}))
    response = connection.getresponse()
    events = events_of(response)
    first = next(event for event in events if event["type"] == "output")
    return response, connection, events, first["id"]


def test_a_run_is_answered_with_its_result(gateway):
    answer = gateway.call(unique("chat"), "run", language="python", code="print(6 * 7)", trace="t1")
    assert (answer.status, answer.headers["Content-Type"]) == (200, "application/json")
    expected = {"type": "result", "status": "ok", "stdout": "42\n", "tenant": "acme", "trace": "t1"}
    assert answer.json.items() >= expected.items()


def test_a_program_that_fails_is_no_refusal(gateway):
    answer = gateway.call(unique("chat"), "run", language="bash", code="exit 3")
    assert (answer.status, answer.json["status"], answer.json["exit_code"]) == (200, "error", 3)


def test_every_operation_has_a_route(gateway):
    for op in gateway.call("any", "capabilities").json["operations"]:
        answer = gateway.request("POST", f"/v1/conversations/{unique('chat')}/{op}")
        assert answer.status == 200 or answer.refusal == (400, "invalid_job"), op
    assert gateway.call("any", "launch").refusal == (404, "not_found")


@pytest.mark.parametrize("data", [b"", b"\0", b"\xff\0", bytes(range(256)) * 4000], ids=len)
def test_bytes_travel_as_base64(gateway, data):
    chat, tagged = unique("chat"), {"$bin": base64.b64encode(data).decode()}
    assert gateway.call(chat, "upload", files=[{"path": "a.bin", "data": tagged}]).status == 200
    assert gateway.call(chat, "download", path="a.bin").json["data"] == tagged


def test_a_rejected_job_has_a_fitting_status(gateway):
    chat = unique("chat")
    assert gateway.call(chat, "read", path="no.txt").refusal == (404, "not_found")
    assert gateway.call(chat, "read", path="../x").refusal == (400, "invalid_path")
    assert gateway.call(chat, "read", headers=EVENTS).refusal == (400, "invalid_job")
    assert gateway.call(chat, "list", v=2).refusal == (400, "unsupported_version")
    assert gateway.call(".hidden", "list").refusal == (400, "invalid_job")
    assert gateway.call(chat, "write", path="a", text="x" * (2 << 20)).refusal == (413, "too_large")
    gateway.call(chat, "configure", enabled=False)
    assert gateway.call(chat, "run", language="bash", code="").refusal == (403, "disabled")


def test_events_come_while_the_program_runs(gateway):
    chat = unique("chat")
    response, _, events, job = open_run(gateway, chat, **ENDLESS)
    assert response.headers["Content-Type"].startswith("text/event-stream")
    assert gateway.call(chat, "list", max_wait_ms=0).refusal == (429, "expired")
    assert gateway.call(chat, "cancel", target=job).json["cancelled"]
    assert [event["status"] for event in events] == ["cancelled"]


@pytest.mark.parametrize("headers", [{}, EVENTS], ids=["json", "events"])
def test_hanging_up_cancels_the_run(gateway, pool, headers):
    chat = unique("chat")
    connection = gateway.send(
        "POST", f"/v1/conversations/{chat}/run", json=ENDLESS, headers=headers
    )
    replies = f"sandpool:reply:acme:{chat}"
    wait_until(lambda: pool.client.redis.xlen(replies) >= 2, "the run to start")
    connection.close()
    assert [entry["status"] for entry in gateway.call(chat, "history").json["history"]] == [
        "cancelled"
    ]
    assert gateway.call(chat, "list").json["files"] == []


def test_a_run_with_an_id_goes_on_and_another_gateway_follows_it(gateway, pool, launch, folder):
    chat, other = unique("chat"), launch(Gateway(folder, pool.url))
    response, connection, _, _ = open_run(gateway, chat, {"Idempotency-Key": "j1"}, **ENDLESS)
    response.close()
    connection.close()
    following = other.send("GET", f"/v1/conversations/{chat}/jobs/j1", headers=EVENTS)
    events = events_of(following.getresponse())
    assert [next(events)["type"] for _ in range(3)] == ["accepted", "started", "output"]
    other.send("GET", f"/v1/conversations/{chat}/jobs/j1").close()
    assert gateway.call(chat, "cancel", target="j1").json["cancelled"]
    (result,) = events
    assert (result["status"], result["stdout"]) == ("cancelled", "begun\n")
    assert gateway.request("GET", f"/v1/conversations/{chat}/jobs/j1").json == result


def test_a_job_with_an_id_runs_even_if_its_client_leaves_at_once(gateway):
    chat = unique("chat")
    job = {"id": "j1", "path": "a.txt", "text": "kept"}
    gateway.send("POST", f"/v1/conversations/{chat}/write", json=job).close()
    wait_until(lambda: gateway.call(chat, "list").json["files"], "the file")


def test_a_job_that_is_sent_again_is_done_once(gateway):
    chat, key = unique("chat"), {"Idempotency-Key": "j1"}
    job = {"language": "bash", "code": "echo x >> a.txt"}
    first = gateway.call(chat, "run", headers=key, **job).json
    again = gateway.call(chat, "run", headers={"Idempotency-Key": '"j1"'} | EVENTS, **job)
    assert again.events[-1] == first | {"duplicate": True}
    assert first["id"] == "j1" and "trace" not in first
    assert gateway.call(chat, "write", headers=key, path="a", text="").refusal == (
        409,
        "id_conflict",
    )
    assert gateway.request("GET", f"/v1/conversations/{chat}/jobs/j1").json == first
    assert gateway.call(chat, "list", headers={"Idempotency-Key": "a b"}).status == 400
    assert gateway.call(chat, "list", headers=key, id="j2").status == 400


def test_another_job_under_the_id_of_a_running_one_does_not_get_its_result(gateway, pool):
    chat, key = unique("chat"), {"Idempotency-Key": "j1"}
    replies = f"sandpool:reply:acme:{chat}"
    held = open_run(gateway, chat, **ENDLESS)
    path, sent = f"/v1/conversations/{chat}/write", []
    for text in "ab":
        before = pool.client.redis.xlen(replies)
        sent.append(gateway.send("POST", path, json={"path": "a", "text": text}, headers=key))
        wait_until(lambda n=before: pool.client.redis.xlen(replies) > n, "the job to be accepted")
    gateway.call(chat, "cancel", target=held[-1])
    assert [Answer.of(each.getresponse()).status for each in sent] == [200, 409]


def test_a_job_is_found_in_the_journal_once_its_events_have_gone(gateway, pool):
    chat = unique("chat")
    result = gateway.call(chat, "write", id="j1", path="a", text="x").json
    pool.client.redis.xtrim(f"sandpool:reply:acme:{chat}", maxlen=0, approximate=False)
    path = f"/v1/conversations/{chat}/jobs/j1"
    assert gateway.request("GET", path).json == result
    assert gateway.request("GET", path, headers=EVENTS).events == [result]
    assert gateway.request("GET", f"{path}x", headers=EVENTS).refusal == (404, "not_found")
    gateway.call(chat, "end")
    assert gateway.request("GET", path).refusal == (404, "not_found")


def test_following_gives_the_sending_that_was_carried_out(gateway):
    chat, path = unique("chat"), "/v1/conversations/{}/jobs/j1"
    job = {"id": "j1", "path": "a", "old": "x", "new": "y"}
    assert gateway.call(chat, "edit", **job).status == 404
    assert gateway.request("GET", path.format(chat)).json["status"] == "rejected"
    gateway.call(chat, "write", path="a", text="x")
    result = gateway.call(chat, "edit", **job).json
    assert gateway.request("GET", path.format(chat)).json == result
