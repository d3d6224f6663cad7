"""Plain requests to the gateway's E2B API, and the setting in which E2B's SDKs may load."""

import fcntl
import json
import struct
import subprocess

from support.gateway import KEYS
from support.processes import ROOT

SDKS = ROOT / "build/e2b"
STREAM = {"Content-Type": "application/connect+json"}


def install_sdks():
    with (ROOT / "build/e2b.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        subprocess.run([ROOT / "ops/setup", "--e2b"], check=True)


def sdk_variables(gateway):
    """Without both URLs, an SDK would turn to E2B's own hosts."""
    return {"E2B_API_URL": gateway.url, "E2B_SANDBOX_URL": gateway.url, "E2B_API_KEY": KEYS["acme"]}


def frame(message):
    text = json.dumps(message).encode()
    return struct.pack(">BI", 0, len(text)) + text


def command(text):
    return frame({"process": {"cmd": "/bin/bash", "args": ["-l", "-c", text]}})


def read_frame(stream):
    _, size = struct.unpack(">BI", stream.read(5))
    return json.loads(stream.read(size))


def control(gateway, method, path, body=None, key=KEYS["acme"]):
    return gateway.request(method, path, json=body, tenant=None, headers={"X-API-Key": key})


class PlainSandbox:
    """A sandbox that is reached without an SDK."""

    def __init__(self, gateway, key=KEYS["acme"], **fields):
        answer = control(gateway, "POST", "/v2/sandboxes", fields, key)
        assert answer.status == 201, answer.body
        self.gateway = gateway
        self.id, self.token = answer.json["sandboxID"], answer.json["envdAccessToken"]
        self.headers = {"E2b-Sandbox-Id": self.id, "X-Access-Token": self.token}

    def request(self, method, path, body=None, *, headers=None, **options):
        headers = self.headers | (headers or {})
        return self.gateway.request(method, path, body, tenant=None, headers=headers, **options)

    def execute(self, code, **fields):
        answer = self.request("POST", "/execute", json={"code": code, **fields})
        assert answer.status == 200, answer.body
        return [json.loads(line) for line in answer.body.decode("ascii").splitlines()]
