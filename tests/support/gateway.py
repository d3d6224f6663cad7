"""`sandpool gateway` on a loopback port, and plain requests to it."""

import http.client
import json as json_module
import signal
import socket
from dataclasses import dataclass
from pathlib import Path

from support.client import unique
from support.processes import BUILD, Daemon, wait_until
from support.servers import LOOPBACK

KEYS = {"acme": "key-of-acme-0123456789abcdef", "globex": "key-of-globex-0123456789abcdef"}
TIMEOUT_S = 90


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def of(cls, response):
        return cls(response.status, response.headers, response.read())

    @property
    def json(self):
        return json_module.loads(self.body)

    @property
    def refusal(self):
        """The status and the error's code."""
        return self.status, self.json["error"]["code"]

    @property
    def events(self):
        return list(events_of(self.body.splitlines()))


def events_of(lines):
    """Yield the events of an event stream, such as a response that is still open."""
    for line in lines:
        if line.startswith(b"data: "):
            yield json_module.loads(line.removeprefix(b"data: "))


class Gateway(Daemon):
    """It knows KEYS. `options` are further command-line words."""

    def __init__(self, folder, url, *options, env=None):
        self.keys_file = Path(folder, unique("keys"))
        self.keys_file.write_text("".join(f"{key} {tenant}\n" for tenant, key in KEYS.items()))
        command = [BUILD / "sandpool", "gateway", "--redis", url, "--listen", f"{LOOPBACK}:0"]
        super().__init__([*command, "--keys", self.keys_file, *options], folder, env)

    @property
    def url(self):
        """From the line that says it is ready, without the last slash."""
        return self._stdout.read_text().split()[1].rstrip("/")

    @property
    def address(self):
        return self.url.split("/")[2]

    def connect(self):
        """Return a bare socket."""
        return socket.create_connection((LOOPBACK, int(self.address.split(":")[1])), TIMEOUT_S)

    def send(self, method, path, body=None, *, json=None, tenant="acme", headers=None):
        """Send a request, and return its connection without waiting for the answer."""
        usual = {"Authorization": f"Bearer {KEYS[tenant]}"} if tenant else {}
        if json is not None:
            body, usual["Content-Type"] = json_module.dumps(json), "application/json"
        connection = http.client.HTTPConnection(self.address, timeout=TIMEOUT_S)
        connection.request(method, path, body, usual | (headers or {}))
        return connection

    def request(self, method, path, body=None, **options):
        connection = self.send(method, path, body, **options)
        try:
            return Answer.of(connection.getresponse())
        finally:
            connection.close()

    def call(self, conversation, op, /, *, tenant="acme", headers=None, **fields):
        path = f"/v1/conversations/{conversation}/{op}"
        return self.request("POST", path, json=fields, tenant=tenant, headers=headers)

    def reload(self):
        """Send SIGHUP, and wait until the keys have been read or refused."""

        def readings():
            return sum(self.logs().count(f"event=keys.{word}") for word in ("loaded", "kept"))

        before = readings()
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: readings() > before, "the keys to be read")
