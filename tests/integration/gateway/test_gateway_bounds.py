"""What a client cannot use up: bodies, headers, nesting, connections, time and memory."""

import contextlib
import http.client
import re
import select
from pathlib import Path

import pytest

from support import MB, unique, wait_until
from support.gateway import KEYS, Answer, Gateway, events_of

LIST = "/v1/conversations/bounds/list"
KEY = f"Authorization: Bearer {KEYS['acme']}\r\n"
EVENTS = {"Accept": "text/event-stream"}
ENDLESS = {"id": "j1", "language": "bash", "code": "sleep 600"}


def head(headers, target=f"POST {LIST}"):
    return f"{target} HTTP/1.1\r\nHost: test\r\n{KEY}{headers}\r\n".encode()


def answer_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Answer.of(response)


def trickle_until_answered(connection, piece):
    while not select.select([connection], [], [], 0.05)[0]:
        connection.sendall(piece)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{", 400, "not JSON"),
        ("[]", 400, "JSON object"),
        ('{"a": 1} x', 400, "not JSON"),
        ('{"a": 1, "a": 2}', 400, "duplicate"),
        (b'{"a": "\xff"}', 400, "not JSON"),
        ('{"a": {"$bin": "a"}}', 400, "base64"),
        ('{"a": {"$bin": 1}}', 400, "base64"),
        ("[" * 1_000_000, 400, "nested"),
        ('{"a": [' + "0," * 100_000 + "0]}", 413, "values"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_refused_with_its_cause(gateway, body, status, cause):
    answer = gateway.request("POST", LIST, body)
    assert answer.status == status and cause in answer.json["error"]["message"]


def test_brackets_in_text_and_a_byte_order_mark_are_no_flaw(gateway):
    body = '\ufeff{"explain": "\\\\\\"' + "[{" * 100 + '"}'
    assert gateway.request("POST", LIST, body.encode()).status == 200


@pytest.mark.parametrize(
    "headers",
    [
        "Content-Length: 2\r\nContent-Length: 0\r\n",
        "Content-Length: 2\r\nTransfer-Encoding: chunked\r\n",
        "Content-Length : 2\r\n",
        "Content-Length: -2\r\n",
        "Transfer-Encoding: gzip\r\n",
        "Content-Length: 2\r\nContent-Encoding: gzip\r\n",
        KEY,
    ],
    ids=lambda text: text[:30],
)
def test_an_ambiguous_request_is_refused(gateway, headers):
    with gateway.connect() as connection:
        connection.sendall(head(headers))
        assert answer_on(connection).status == 400


def test_unknown_routes_and_methods_are_refused(gateway):
    assert gateway.request("GET", "/v2").refusal == (404, "not_found")
    answer = gateway.request("DELETE", "/v1/conversations/a/files/b")
    assert (answer.refusal, answer.headers["Allow"]) == (
        (405, "method_not_allowed"),
        "PUT, GET, HEAD",
    )


def test_headers_are_bounded(gateway):
    assert gateway.request("POST", LIST, headers={"Cookie": "x" * 10_000}).status == 200
    with gateway.connect() as connection:
        connection.sendall(head(f"Cookie: {'x' * 40_000}\r\n"))
        assert connection.recv(12) == b"HTTP/1.1 431"


@pytest.fixture(scope="module")
def small(pool, tmp_path_factory):
    options = ["--max-connections", 16, "--set", "limits.job_mb=1"]
    with Gateway(tmp_path_factory.mktemp("small"), pool.url, *options) as started:
        yield started


def test_a_client_that_sends_too_much_can_still_read_why(small):
    assert small.request("POST", LIST, bytes(20 * MB)).refusal == (413, "too_large")
    assert small.request("POST", LIST, bytes(20 * MB), tenant=None).status == 401


def test_an_endless_body_is_refused_while_it_is_sent(small):
    with small.connect() as connection:
        connection.sendall(head("Transfer-Encoding: chunked\r\n"))
        trickle_until_answered(connection, b"40000\r\n" + b" " * 0x40000 + b"\r\n")
        assert answer_on(connection).refusal == (413, "too_large")


def test_idle_connections_keep_nobody_out_and_end_no_request(small):
    with contextlib.ExitStack() as stack:
        busy = stack.enter_context(small.connect())
        busy.sendall(head("Content-Length: 2\r\nExpect: 100-continue\r\n"))
        assert busy.recv(100).startswith(b"HTTP/1.1 100")
        for _ in range(100):
            stack.enter_context(small.connect()).sendall(b"GET /heal")
        assert small.request("GET", "/healthz", tenant=None).json == {"status": "ok"}
        busy.sendall(b"{}")
        assert answer_on(busy).status == 200


def test_one_tenant_cannot_take_every_connection(small):
    with contextlib.ExitStack() as stack:
        statuses = []
        for _ in range(16):
            connection = stack.enter_context(small.connect())
            connection.sendall(head("Content-Length: 2\r\nExpect: 100-continue\r\n"))
            statuses.append(int(connection.recv(100).split()[1]))
        assert statuses == [100] * 7 + [429] * 9
        refused = small.request("POST", LIST)
        assert (refused.refusal, refused.headers["Retry-After"]) == ((429, "overloaded"), "1")
        assert small.request("POST", LIST, tenant="globex").status == 200
    wait_until(lambda: small.request("POST", LIST).status == 200, "the places to be free")


def test_one_tenant_cannot_take_all_the_memory(gateway):
    with contextlib.ExitStack() as stack:
        statuses = []
        for _ in range(5):
            connection = stack.enter_context(gateway.connect())
            connection.sendall(head(f"Content-Length: {60 * MB}\r\nExpect: 100-continue\r\n"))
            statuses.append(int(connection.recv(100).split()[1]))
        assert statuses == [100, 100, 100, 429, 429]
        assert gateway.request("POST", LIST, "{}" + " " * MB, tenant="globex").status == 200


def test_slow_clients_are_sent_away(pool, launch, folder):
    server = launch(Gateway(folder, pool.url, "--client-timeout-s", 1))
    with server.connect() as connection, contextlib.suppress(ConnectionError):
        connection.sendall(b"GET /healthz HTTP/1.1\r\n")
        trickle_until_answered(connection, b"x")
        assert connection.recv(100) == b""
    with server.connect() as connection:
        connection.sendall(head("Content-Length: 100000\r\n"))
        trickle_until_answered(connection, b" ")
        assert answer_on(connection).refusal == (408, "too_slow")


def peak_bytes(server):
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) << 10
    )


def test_a_large_event_is_read_once_however_many_watch_its_conversation(pool, launch, folder):
    server, chat = launch(Gateway(folder, pool.url)), unique("chat")
    base = f"/v1/conversations/{chat}"
    server.request("PUT", f"{base}/files/a", bytes(4 * MB))
    alone = peak_bytes(server)

    def watch(method, route, **fields):
        return server.send(method, f"{base}/{route}", json=fields, headers=EVENTS).getresponse()

    run = [watch("POST", "run", **ENDLESS)] + [watch("GET", "jobs/j1") for _ in range(20)]
    reads = [watch("POST", "download", path="a")] + [watch("POST", "list") for _ in range(100)]
    server.call(chat, "cancel", target="j1")
    assert {list(events_of(response))[-1]["status"] for response in run} == {"cancelled"}
    assert {list(events_of(response))[-1]["status"] for response in reads} == {"ok"}
    assert peak_bytes(server) - alone < 200 * MB


def test_requests_without_a_key_cannot_hold_places(small):
    with contextlib.ExitStack() as stack:
        for _ in range(40):
            stack.enter_context(small.connect()).sendall(
                head("Content-Length: 9\r\n", "GET /healthz")
            )
        wait_until(lambda: small.request("GET", "/healthz", tenant=None).status == 200, "health")
        assert small.request("POST", LIST).status == 200
