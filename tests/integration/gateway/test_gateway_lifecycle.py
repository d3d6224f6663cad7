"""Starting and stopping, TLS, and a Redis or a pool that is down."""

import http.client
import os
import shutil
import signal
import ssl
import subprocess

import pytest

from support import BUILD, MB, Node, Redis, Scheduler, unique, wait_until
from support.gateway import KEYS, Answer, Gateway, events_of
from support.servers import LOOPBACK

EVENTS = {"Accept": "text/event-stream"}
ENDLESS = {"language": "bash", "code": "sleep 600"}
NOBODY = 65534


def start_run(server, chat):
    """Return the events of a run that has been accepted, and its id."""
    connection = server.send("POST", f"/v1/conversations/{chat}/run", json=ENDLESS, headers=EVENTS)
    events = events_of(connection.getresponse())
    return events, next(events)["id"]


def begin_drain(server):
    server.process.send_signal(signal.SIGTERM)
    wait_until(lambda: "gateway.draining" in server.logs(), "the drain")


def test_a_drain_answers_the_open_requests_and_takes_no_more(gateway, pool, launch, folder):
    server, chat = launch(Gateway(folder, pool.url)), unique("chat")
    idle = server.send("GET", "/healthz")
    idle.getresponse().read()
    events, job = start_run(server, chat)
    begin_drain(server)
    assert idle.sock.recv(1) == b""
    with pytest.raises(ConnectionRefusedError):
        server.connect()
    assert gateway.call(chat, "cancel", target=job).json["cancelled"]
    assert list(events)[-1]["status"] == "cancelled"
    assert server.process.wait(30) == 0


def test_a_second_signal_cancels_what_is_left(gateway, pool, launch, folder):
    server, chat = launch(Gateway(folder, pool.url)), unique("chat")
    events, _ = start_run(server, chat)
    begin_drain(server)
    server.stop()
    assert "result" not in [event["type"] for event in events]
    assert gateway.call(chat, "history").json["history"][0]["status"] == "cancelled"


def test_it_needs_no_root(pool, launch, folder):
    folder.chmod(0o755)
    redis = launch(Redis(folder, "--unixsocketperm", 777))
    redis.client.redis.mset({"sandpool:scheduler": 1, "sandpool:leases": 1})
    server = Gateway(folder, redis.url)
    server.keys_file.chmod(0o644)
    program = shutil.copy(BUILD / "sandpool", folder)
    server.command[:1] = [
        "setpriv",
        f"--reuid={NOBODY}",
        f"--regid={NOBODY}",
        "--clear-groups",
        program,
    ]
    assert launch(server).request("GET", "/healthz").status == 200
    assert os.stat(f"/proc/{server.pid}").st_uid == NOBODY


def test_it_serves_tls(pool, launch, folder):
    certificate, key = folder / "cert.pem", folder / "key.pem"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-nodes", "-subj", "/CN=test", "-addext", f"subjectAltName=IP:{LOOPBACK}"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    assert "together" in Gateway(folder, pool.url, "--tls-cert", certificate).refusal()
    assert "TLS" in Gateway(folder, pool.url, "--tls-cert", key, "--tls-key", key).refusal()
    server = launch(Gateway(folder, pool.url, "--tls-cert", certificate, "--tls-key", key))
    assert server.url.startswith("https://")

    def request(method, body=None, secret=KEYS["acme"]):
        trust = ssl.create_default_context(cafile=certificate)
        connection = http.client.HTTPSConnection(server.address, context=trust, timeout=60)
        connection.request(method, path, body, {"Authorization": f"Bearer {secret}"})
        return Answer.of(connection.getresponse())

    path, data = f"/v1/conversations/{unique('chat')}/files/a", os.urandom(5 * MB)
    assert request("PUT", data, "wrong").refusal == (401, "unauthorized")
    assert request("PUT", data).status == 200
    assert request("GET").body == data


def test_it_outlives_the_pool_and_redis(launch, folder):
    redis = Redis(folder)
    server = launch(Gateway(folder, redis.url))

    def assert_unavailable(cause):
        for method, path in [
            ("GET", "/healthz"),
            ("POST", "list"),
            ("GET", "jobs/j"),
            ("PUT", "files/a"),
            ("GET", "files/a"),
        ]:
            answer = server.request(
                method, path if path[0] == "/" else f"/v1/conversations/c/{path}"
            )
            assert (answer.refusal, answer.headers["Retry-After"]) == ((503, "unavailable"), "1")
            assert (
                cause in answer.json["error"]["message"] and str(folder) not in answer.body.decode()
            )

    assert_unavailable("cannot be reached")
    launch(redis)
    redis.client.redis.set("sandpool:leases", 1)
    assert_unavailable("no scheduler is active")
    assert redis.client.redis.xlen("sandpool:jobs") == 0
    redis.client.redis.delete("sandpool:leases")

    launch(Scheduler(folder, redis.url, {"limits.tenant_queued_jobs": 1}))
    launch(Node(folder, redis.url))
    wait_until(lambda: server.request("GET", "/healthz").status == 200, "the pool")
    events, job = start_run(server, "c")
    assert next(events)["type"] == "started"
    waiting = server.send("POST", "/v1/conversations/c/list", headers=EVENTS).getresponse()
    refused = server.call("c", "list")
    assert refused.refusal == (429, "overloaded") and int(refused.headers["Retry-After"]) >= 1

    waiting.close()
    wait_until(
        lambda: redis.client.redis.xlen("sandpool:jobs") == 1, "the other job to be withdrawn"
    )

    # Redis loses the job, and the gateway sends it again.
    redis.restart()
    next(event for event in events if event["type"] == "started")
    assert server.call("c", "cancel", target=job).json["cancelled"]
    assert list(events)[-1]["status"] == "cancelled"
