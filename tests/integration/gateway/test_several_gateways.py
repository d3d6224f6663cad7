"""Two gateways on one pool, each with only the rights of the Redis user `gateway` in redis.acl."""

import contextlib
import http.client
import json
import os
import random
import signal

import pytest

from support import MB, ROOT, outcome, unique, wait_until
from support.gateway import KEYS, Gateway
from support.held import find_process
from support.servers import login, password


@pytest.fixture
def pair(pool, folder):
    """Fails the test if Redis denied the gateways anything, even if they got over it."""
    admin = pool.client.redis
    lines = (ROOT / "ops/deploy/redis.acl").read_text().splitlines()
    [rules] = [line.split()[2:] for line in lines if line.startswith("user gateway ")]
    rules[rules.index("#GATEWAY_SHA256")] = f">{password('gateway')}"
    admin.execute_command("ACL", "SETUSER", "gateway", *rules)
    admin.acl_log_reset()
    url = login(pool.url, "gateway")
    with Gateway(folder, url) as one, Gateway(folder, url) as other:
        yield one, other
    assert admin.execute_command("ACL", "LOG") == []
    admin.acl_deluser("gateway")


@contextlib.contextmanager
def held_run(pool, gateway, chat, **headers):
    """Start a run that blocks. Gives its process, and hangs up at the end of the block."""
    name = unique("held")
    body = {"language": "shell", "code": f"echo once >>log; (exec -a {name} sleep 600); echo done"}
    headers["Authorization"] = f"Bearer {KEYS['acme']}"
    with contextlib.closing(http.client.HTTPConnection(gateway.address)) as connection:
        connection.request("POST", f"/v1/conversations/{chat}/run", json.dumps(body), headers)
        yield wait_until(lambda: find_process(pool, name), "the run to block", 60), body


def test_a_large_file_goes_in_through_one_and_out_through_the_other(pair):
    one, other = pair
    chat, data = unique("chat"), random.Random(1).randbytes(9 * MB)
    path = f"/v1/conversations/{chat}/files/in/large.bin"
    assert one.request("PUT", path, data).status == 200
    assert (
        other.call(chat, "run", language="shell", code="wc -c <in/*").json["stdout"]
        == f"{9 * MB}\n"
    )
    assert other.request("GET", path).body == data
    etag = other.request("HEAD", path).headers["ETag"]
    rest = one.request("GET", path, headers={"Range": "bytes=100-", "If-Range": etag})
    assert (rest.status, rest.body) == (206, data[100:])
    assert [each.request("GET", "/healthz").status for each in pair] == [200, 200]
    assert outcome(one.call(chat, "end").json) == ("ok", None)
    assert other.request("GET", path).status == 404


def test_a_run_outlives_its_gateway_and_is_applied_once(pool, pair):
    one, other = pair
    chat, job_id = unique("chat"), {"Idempotency-Key": "job-1"}
    with held_run(pool, one, chat, **job_id) as (sleeper, body):
        one.kill()
    os.kill(sleeper, signal.SIGPIPE)
    followed = other.request("GET", f"/v1/conversations/{chat}/jobs/job-1").json
    assert (followed["status"], followed["stdout"]) == ("ok", "done\n")
    again = one.start().request("POST", f"/v1/conversations/{chat}/run", json=body, headers=job_id)
    assert (again.json["duplicate"], again.json["stdout"]) == (True, "done\n")
    assert other.request("GET", f"/v1/conversations/{chat}/files/log").body == b"once\n"


def test_one_cancels_what_the_other_started(pool, pair):
    one, other = pair
    chat = unique("chat")
    with held_run(pool, one, chat, **{"Idempotency-Key": "job-1"}):
        assert other.call(chat, "cancel", target="job-1").json["cancelled"]
    assert (
        other.request("GET", f"/v1/conversations/{chat}/jobs/job-1").json["status"] == "cancelled"
    )


def test_the_rights_suffice_for_a_hang_up_and_a_lost_connection(pool, pair):
    one, other = pair
    chat = unique("chat")
    with held_run(pool, one, chat):
        assert pool.client.redis.client_kill_filter(user="gateway") > 0
    assert other.call(chat, "list").json["files"] == []
