"""`sandpool dashboard` on a loopback port, plain requests to it, and figures for it to show."""

import http.client
import json
import subprocess
import time

import msgpack

from support.client import Client
from support.processes import BUILD, ROOT, Daemon
from support.servers import LOOPBACK, login


class Dashboard(Daemon):
    """`options` are further command-line words."""

    def __init__(self, folder, url, *options, listen=f"{LOOPBACK}:0", env=None):
        command = [BUILD / "sandpool", "dashboard", "--redis", url, "--listen", listen, *options]
        super().__init__(command, folder, env)

    @property
    def address(self):
        """HOST:PORT, from the line that says it is ready."""
        return self._stdout.read_text().split("/")[2]

    def request(self, path, method="GET", **headers):
        """Return the response, with its body as `text`."""
        connection = http.client.HTTPConnection(self.address, timeout=30)
        try:
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response
        finally:
            connection.close()

    def snapshot(self):
        return json.loads(self.request("/api/status").text)

    def metrics(self):
        return parse_metrics(self.request("/metrics").text)


def parse_metrics(text):
    """Return {series: value}, without the `sandpool_` that starts each name."""
    samples = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {name.removeprefix("sandpool_"): float(value) for name, value in samples}


def promtool(*words, text=None):
    command = ["promtool", *words]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


class Figures:
    """Writes what a pool would, with no pool: results go through the scripts of the build."""

    def __init__(self, server, user=None):
        self.redis = (Client(login(server.url, user)) if user else server.client).redis
        # Like the daemons, this puts the library before a script: that of the build's own tree.
        trees = [*BUILD.parents, ROOT]
        folder = next(
            tree / "common/redis/lua" for tree in trees if (tree / "common/redis/lua").is_dir()
        )
        self._library = "".join(file.read_text() for file in sorted(folder.glob("library/*.lua")))

    def run(self, script, *arguments):
        return self.redis.evalsha(
            self.redis.script_load(self._library + script), 0, "sandpool", *arguments
        )

    def results(self, rows, time_ms=None):
        """Count results. A row has the fields of a job and of its outcome, and `wait_ms`."""
        script = """
            now = tonumber(ARGV[3]) or now
            for _, row in ipairs(cmsgpack.unpack(ARGV[2])) do
              count_result(row, row, row.wait_ms)
            end"""
        usual = {"op": "run", "status": "ok", "id": "job", "conversation": "c", "tenant": "acme"}
        self.run(script, msgpack.packb([usual | row for row in rows]), time_ms or "")

    def times(self, times, time_ms=None):
        self.results([{"run_ms": ms, "wait_ms": ms} for ms in times], time_ms)

    def failures(self, count, status, code, time_ms=None, **fields):
        rows = [{"id": f"{code}-{n}", "status": status, "code": code} for n in range(count)]
        self.results([row | fields for row in rows], time_ms)

    def node(self, name, **store):
        """Enter a scheduler and a live node, with its report on the store if one is given."""
        member = {"name": name, "version": "1", "workers": 1, "clerks": 1, "since": now_ms()}
        self.redis.set("sandpool:scheduler", "term")
        self.redis.hset("sandpool:nodes", f"id-{name}", msgpack.packb(member))
        self.redis.zadd("sandpool:leases", {f"id-{name}": now_ms() + 3_600_000})
        if store:
            self.report(name, **store)

    def report(self, name, **store):
        self.redis.hset("sandpool:stats:store", name, msgpack.packb({"time_ms": now_ms()} | store))

    def waiting(self, since_ms, **fields):
        """Add a job that arrived at a given time, later than any before it. Return its entry."""
        job = {"v": 1, "id": "job", "conversation": "c", "op": "list"} | fields
        return self.redis.xadd("sandpool:jobs", {"job": msgpack.packb(job)}, f"{since_ms}-*")


def now_ms():
    return time.time_ns() // 1_000_000


def disk(free, total, free_inodes=0, total_inodes=0):
    """Return a node's report on the store. `free` and `total` are in GB."""
    sizes = {"free_bytes": int(free * 2**30), "total_bytes": int(total * 2**30)}
    return sizes | {"free_inodes": free_inodes, "total_inodes": total_inodes}
