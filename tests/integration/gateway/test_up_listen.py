"""`sandpool up --listen`: the key that it makes, and its gateway's start, reload and end."""

import http.client
import json
import os
import re
import signal
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import BUILD, Pool, host, unique, wait_until
from support.held import find_process
from support.servers import LOOPBACK, free_port

OTHER_KEY = "another-key-" + "x" * 32


class ListeningPool(Pool):
    def __init__(self, folder, *options, port=0, env=None):
        super().__init__(folder, env=env)
        self.command += ["--listen", f"{LOOPBACK}:{port}", *options]
        self.keys = self.dir / "keys"

    @property
    def said(self):
        return self._stdout.read_text()

    @property
    def key(self):
        return self.keys.read_text().split()[0]

    def call(self, op, key=None, **fields):
        """Return the status and the body, or (None, None) if the connection is refused."""
        connection = http.client.HTTPConnection(
            re.search(r"http://([^/]+)", self.said)[1], timeout=90
        )
        headers = {"Authorization": f"Bearer {key or self.key}"}
        try:
            connection.request("POST", f"/v1/conversations/chat/{op}", json.dumps(fields), headers)
            response = connection.getresponse()
            return response.status, json.load(response)
        except ConnectionError:
            return None, None
        finally:
            connection.close()

    def child(self, name):
        children = (pid for pid in host.descendants(self.pid) if host.parent(pid) == self.pid)
        return next((pid for pid in children if name in host.command_line(pid)), None)


def test_up_makes_a_private_key_and_keeps_its_gateway_going(launch, folder):
    metrics = f"{LOOPBACK}:{free_port()}"
    pool = ListeningPool(folder, "--metrics", metrics, port=free_port(), env={"SUDO_UID": "65534"})
    launch(pool)
    address = pool.command[pool.command.index("--listen") + 1]
    assert (
        pool.said
        == f"ready redis={pool.url} workers=1 gateway=http://{address}/ keys={pool.keys}\n"
    )
    assert re.fullmatch(r"[0-9a-f]{64} default\n", pool.keys.read_text())
    assert (stat.S_IMODE(pool.keys.stat().st_mode), pool.keys.stat().st_uid) == (0o600, 65534)
    assert pool.call("run", language="shell", code="echo $((6 * 7))")[1]["stdout"] == "42\n"
    assert f"url=http://{metrics}/" in pool.logs()

    first = pool.key
    os.kill(pool.child(" gateway "), signal.SIGKILL)
    wait_until(lambda: "service.restarted" in pool.logs(), "a new gateway", 60)
    assert pool.call("list", first)[0] == 200

    pool.keys.write_text(f"{OTHER_KEY} acme\n")
    pool.process.send_signal(signal.SIGUSR1)
    wait_until(lambda: pool.call("list", first)[0] == 401, "the first key to be revoked")
    assert pool.call("list", OTHER_KEY)[1]["tenant"] == "acme"
    assert first not in pool.said + pool.logs()


def test_up_keeps_given_keys_and_drains_its_gateway_first(launch, folder):
    pool = ListeningPool(folder)
    pool.dir.mkdir()
    pool.keys.write_text(f"{OTHER_KEY} acme\n")
    launch(pool)
    name = unique("held")
    with ThreadPoolExecutor() as threads:
        held = threads.submit(
            pool.call, "run", language="shell", code=f"(exec -a {name} sleep 600); :"
        )
        sleeper = wait_until(lambda: find_process(pool, name), "the run to block", 60)
        # This one has yet to start when the signal comes, so it needs the scheduler and the node.
        waiting = threads.submit(pool.call, "run", language="shell", code="echo served")
        wait_until(lambda: pool.client.redis.xlen("sandpool:jobs") == 2, "a second job")
        pool.process.terminate()
        wait_until(lambda: pool.call("capabilities")[0] != 200, "new requests to be refused")
        os.kill(sleeper, signal.SIGPIPE)
        assert held.result()[1]["status"] == "ok"
        assert waiting.result()[1]["stdout"] == "served\n"
    assert pool.process.wait(60) == 0
    assert pool.keys.read_text() == f"{OTHER_KEY} acme\n"


def test_up_stops_the_rest_when_the_port_is_taken(folder):
    with socket.create_server((LOOPBACK, 0)) as taken:
        pool = ListeningPool(folder, port=taken.getsockname()[1])
        message = pool.refusal()
    assert "already in use" in message
    assert "sandpool gateway could not start" in message
    assert not (pool.dir / "redis.sock").exists()


@pytest.mark.parametrize("option", ["--tls-cert", "--max-connections", "--metrics"])
def test_a_gateways_option_needs_listen(folder, option):
    command = [BUILD / "sandpool", "up", "--dir", folder / "pool", option, "x"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, f"{option} needs --listen" in done.stderr) == (2, True)
