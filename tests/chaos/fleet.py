"""Two schedulers and two nodes with one store, on a durable Redis or on Sentinel."""

import contextlib
import functools
import os
import re
import socket
from datetime import datetime
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from redis.sentinel import Sentinel

from chaos import injector
from chaos.proxy import Proxy
from support import Node, Redis, Scheduler, wait_until
from support.processes import START_S, Daemon

# The library must not repeat an XADD by itself: the audit has to know of every sending.
CONNECTION = {"protocol": 2, "socket_timeout": 2, "retry": Retry(NoBackoff(), 0)}
CRASH = re.compile(r".*was ended by signal (?!9\b)\d+.*")
REVOCATION = re.compile(r"time=(\S+) .*event=job.attempt_lost .* trace=(\S+) attempt=(\d+)")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as holder:
        return holder.getsockname()[1]


def subfolder(folder, name):
    path = Path(folder, name)
    path.mkdir()
    return path


class DurableRedis:
    """One Redis that syncs every write. Each party reaches it through a proxy of its own."""

    loses_writes = False

    def __init__(self, stack, folder):
        options = ["--appendonly", "yes", "--appendfsync", "always"]
        self.server = stack.enter_context(Redis(folder, *options))
        self.proxies = {}
        self._stack = stack

    def url(self, party):
        path = self.server.url.removeprefix("unix://")
        self.proxies[party] = self._stack.enter_context(Proxy(path))
        return self.proxies[party].url

    def connect(self):
        return self._stack.enter_context(redis.Redis.from_url(self.url("client"), **CONNECTION))

    def client(self):
        return self.server.client


class SentinelDaemon(Daemon):
    ready_line = re.compile(r"\+monitor master")

    def __init__(self, folder, master_port):
        self.port = free_port()
        config = Path(folder, "sentinel.conf")
        config.write_text(
            f"bind 127.0.0.1\nport {self.port}\ndir {folder}\n"
            f"sentinel monitor pool 127.0.0.1 {master_port} 2\n"
            "sentinel down-after-milliseconds pool 1500\n"
            "sentinel failover-timeout pool 4000\n"
        )
        super().__init__(["redis-server", config, "--sentinel"], folder)


class ReplicatedRedis:
    """A master, two replicas and three sentinels on loopback."""

    loses_writes = True

    def __init__(self, stack, folder):
        self._stack = stack
        self.servers = {}
        for index in range(3):
            port = free_port()
            options = ["--bind", "127.0.0.1", "--port", port, "--repl-diskless-sync-delay", 0]
            if self.servers:
                options += ["--replicaof", "127.0.0.1", next(iter(self.servers))]
            server = Redis(subfolder(folder, f"redis{index}"), *options)
            self.servers[port] = stack.enter_context(server)
        first = next(iter(self.servers))
        master = self.servers[first].client.redis
        wait_until(lambda: master.info()["connected_slaves"] == 2, "the replicas")
        self._addresses = []
        for index in range(3):
            daemon = SentinelDaemon(subfolder(folder, f"sentinel{index}"), first)
            self._addresses.append(("127.0.0.1", stack.enter_context(daemon).port))
        self._sentinel = Sentinel(self._addresses, sentinel_kwargs=CONNECTION, **CONNECTION)
        wait_until(self._is_watched, "the sentinels to meet")

    def _is_watched(self):
        views = [each.sentinel_master("pool") for each in self._sentinel.sentinels]
        return all(view["num-other-sentinels"] == view["num-slaves"] == 2 for view in views)

    def url(self, party):
        hosts = ",".join(f"{host}:{port}" for host, port in self._addresses)
        return f"redis+sentinel://{hosts}/pool"

    def connect(self):
        return self._stack.enter_context(self._sentinel.master_for("pool"))

    def master(self):
        """Return the server that the sentinels name, or None while they name none."""
        with contextlib.suppress(redis.ConnectionError):
            return self.servers[self._sentinel.discover_master("pool")[1]]
        return None

    def client(self):
        return wait_until(self.master, "a master").client


class Fleet:
    """The daemons, which are ready on return and stop with `stack`."""

    def __init__(self, stack, folder, backing=DurableRedis, settings=None):
        self.redis = backing(stack, folder)
        self.store = Path(folder, "store")
        self.injected = functools.partial(injector.injected, injector.build(folder))
        self.failed_calls = []
        cpus = sorted(os.sched_getaffinity(0))
        self.schedulers = {
            name: Scheduler(folder, self.redis.url(name), settings)
            for name in ("scheduler0", "scheduler1")
        }
        self.nodes = {
            name: Node(folder, self.redis.url(name), settings, cpus=str(cpu))
            for name, cpu in (("node0", cpus[0]), ("node1", cpus[-1]))
        }
        self.daemons = self.schedulers | self.nodes
        for daemon in self.daemons.values():
            stack.callback(daemon.stop)
            daemon.start(wait=False)
        for daemon in self.daemons.values():
            wait_until(daemon._is_ready, "the fleet to be ready", START_S)

    def leader(self):
        """Return the scheduler that holds the lease."""

        def find():
            term = self.redis.client().redis.get("sandpool:scheduler") or b"nobody"
            identity = term.decode().partition(":")[0]
            return next((s for s in self.schedulers.values() if identity in s.logs()), None)

        return wait_until(find, "a scheduler to lead")

    def revocations(self):
        """Return {(trace, attempt): when a scheduler logged its loss, in ms since 1970}."""
        return {
            (trace, int(attempt)): round(datetime.fromisoformat(stamp).timestamp() * 1000)
            for scheduler in self.schedulers.values()
            for stamp, trace, attempt in REVOCATION.findall(scheduler.logs())
        }

    def crashes(self):
        """Return the nodes' log lines about children that died of anything but SIGKILL."""
        return [line for node in self.nodes.values() for line in CRASH.findall(node.logs())]
