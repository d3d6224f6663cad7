"""Redis as operators run it: on TCP, with the shipped ACLs, under Sentinel and behind proxies."""

import contextlib
import hashlib
import os
import re
import select
import signal
import socket
import subprocess
import threading

from support.client import Client, unique
from support.held import find_process
from support.processes import BUILD, ROOT, Daemon, Redis, wait_until

LOOPBACK = "127.0.0.1"
QUICK = {"lease_ms": 1000}
# A busy machine can cost a daemon so short a lease, and each loss costs its jobs an attempt.
FORGIVING = QUICK | {"max_attempts": 10}


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


def password(user):
    return f"hush-{user}"


def login(url, user):
    """Return the URL with the credentials that AclRedis knows for a user."""
    return url.replace("://", f"://{user}:{password(user)}@")


def status(url, *options):
    """Run `sandpool status`, which logs in and finds the master as the daemons do."""
    command = [BUILD / "sandpool", "status", "--redis", url, *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)


def append(chat, word):
    return chat.job("run", language="shell", code=f"echo {word} >> log")


class HeldAppend:
    """A run that has started, and appends `word` only once released, however often it is tried."""

    def __init__(self, node, chat, word):
        self._node, self._name = node, unique("held")
        code = f"(exec -a {self._name} sleep 600); echo {word} >> log"
        self.job = chat.job("run", language="shell", code=code)
        self.ticket = chat.client.send(self.job)
        wait_until(lambda: find_process(node, self._name), "the run to block", 60)

    def release(self, ticket=None):
        """Let every attempt end, and return the result of `ticket` or of the first sending."""
        ticket = ticket or self.ticket

        def has_ended():
            if pid := find_process(self._node, self._name):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGPIPE)
            return "result" in ticket.poll()

        wait_until(has_ended, "the result", 60)
        return ticket.result()


class AclRedis(Redis):
    """A Redis with ops/deploy/redis.acl, also on a port. Its `client` is the user `admin`."""

    def __init__(self, folder, *options):
        folder = folder / unique("redis")
        folder.mkdir()
        rules = re.sub(
            r"([A-Z]+)_SHA256",
            lambda match: hashlib.sha256(password(match[1].lower()).encode()).hexdigest(),
            (ROOT / "ops/deploy/redis.acl").read_text(),
        )
        acl = folder / "redis.acl"
        acl.write_text(rules)
        self.port = free_port()
        self.tcp_url = f"redis://{LOOPBACK}:{self.port}"
        super().__init__(
            folder, "--aclfile", acl, "--bind", LOOPBACK, "--port", self.port, *options
        )
        self.client = Client(login(self.url, "admin"))


class Sentinel(Daemon):
    """A lone sentinel, with a quorum of one, that watches an AclRedis under the name `main`.

    `options(port)` gives further command-line words.
    """

    ready_line = re.compile(r"\+monitor master")

    def __init__(self, folder, master, secret=None, master_host=LOOPBACK, options=None):
        self.port = free_port()
        self.host = f"{LOOPBACK}:{self.port}"
        self.client = Client(f"redis://:{secret or ''}@{self.host}")
        config = folder / f"{unique('sentinel')}.conf"
        lines = [
            f"bind {LOOPBACK}",
            f"port {self.port}",
            f"dir {folder}",
            "sentinel resolve-hostnames yes",
            "sentinel announce-hostnames yes",
            f"sentinel monitor main {master_host} {master.port} 1",
            "sentinel auth-user main sentinel",
            f"sentinel auth-pass main {password('sentinel')}",
            "sentinel down-after-milliseconds main 2000",
            f"requirepass {secret}" if secret else "",
        ]
        config.write_text("\n".join(lines) + "\n")
        more = options(self.port) if options else []
        super().__init__(["redis-server", config, "--sentinel", *more], folder)

    def master_port(self):
        answer = self.client.redis.execute_command("SENTINEL", "get-master-addr-by-name", "main")
        return int(answer[1])


class SilentProxy:
    """Forwards to a loopback port. After forget(), its connections stay open but carry nothing."""

    def __init__(self, port):
        self._target = (LOOPBACK, port)
        self._listener = socket.create_server((LOOPBACK, 0))
        self.url = f"redis://{LOOPBACK}:{self._listener.getsockname()[1]}"
        self._peers = {}
        self._sockets = [self._listener]
        self._forgetting = self._stopping = False
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stopping = True
        self._thread.join()
        for each in self._sockets:
            each.close()

    @property
    def connections(self):
        return len(self._peers) // 2

    def forget(self):
        self._forgetting = True
        wait_until(lambda: not self._forgetting, "the proxy to forget its connections")

    def _serve(self):
        while not self._stopping:
            if self._forgetting:
                self._peers.clear()
                self._forgetting = False
            for ready in select.select([self._listener, *self._peers], [], [], 0.05)[0]:
                if ready is self._listener:
                    self._accept()
                elif ready in self._peers:
                    self._forward(ready)

    def _accept(self):
        near, far = self._listener.accept()[0], socket.create_connection(self._target)
        self._sockets += [near, far]
        self._peers |= {near: far, far: near}

    def _forward(self, source):
        with contextlib.suppress(ConnectionError):
            if data := source.recv(1 << 16):
                self._peers[source].sendall(data)
                return
        other = self._peers.pop(source)
        del self._peers[other]
        source.close()
        other.close()
