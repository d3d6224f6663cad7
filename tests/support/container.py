"""The container under Podman, with the options of the compose file, and requests to its gateway."""

import contextlib
import ctypes
import http.client
import json
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from support import host, processes
from support.client import unique
from support.gateway import Answer
from support.processes import ROOT

SERVICE = yaml.safe_load((ROOT / "ops/deploy/compose.yaml").read_text())["services"]["sandpool"]
CONFIG = json.loads((ROOT / "ops/container/config.json").read_text())
CGROUPS = Path("/sys/fs/cgroup")


def wait_for(condition, what):
    """As wait_until, but it asks only once a second, since asking is costly under emulation."""
    return processes.wait_until(lambda: condition() or time.sleep(1), what, processes.START_S)


def _each(flag):
    return lambda values: [f"{flag}={value}" for value in values]


def _health_flags(check):
    named = {key.replace("_", "-"): value for key, value in check.items() if key != "test"}
    named["cmd"] = json.dumps(check["test"][1:])  # Podman 4 misreads a list that starts with CMD.
    return [f"--health-{key}={value}" for key, value in named.items()]


# How Podman spells each key of the service. A key that is not here fails the tests.
_FLAGS = {
    "image": lambda name: [],
    "ports": lambda ports: [],  # The container gets no network, and the tests enter its namespace.
    "restart": lambda policy: [f"--restart={policy}"],
    "volumes": _each("--volume"),
    "healthcheck": _health_flags,
    "stop_grace_period": lambda time: [f"--stop-timeout={int(time.removesuffix('m')) * 60}"],
    "cap_drop": _each("--cap-drop"),
    "cap_add": _each("--cap-add"),
    "security_opt": _each("--security-opt"),
    # Unlike Docker, Podman would add writable folders of its own accord.
    "read_only": lambda wanted: [f"--read-only={wanted}", "--read-only-tmpfs=false"],
    "tmpfs": _each("--tmpfs"),
    "pids_limit": lambda count: [f"--pids-limit={count}"],
    "ulimits": lambda limits: [f"--ulimit={name}={n}:{n}" for name, n in limits.items()],
    "devices": _each("--device"),
    "device_cgroup_rules": _each("--device-cgroup-rule"),
}
COMPOSE_FLAGS = [flag for key, value in SERVICE.items() for flag in _FLAGS[key](value)]


class Podman:
    """Podman with storage of its own in `folder`. On exit it removes its containers and volumes."""

    def __init__(self, folder):
        self._folder = Path(folder)
        self.image = [SERVICE["image"]]  # the words of `podman run` that say what to start
        self._placing = ["--pull=never"]
        self._new_cgroups = []

    def __enter__(self):
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "containers.conf").write_text(
            "[containers]\nlog_driver = 'k8s-file'\n"
            "[engine]\nruntime = 'runc'\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'\n"
            f"lock_type = 'file'\n[network]\nnetwork_config_dir = '{self._folder}/networks'\n"
        )
        # On v2, this process's cgroup could not pass controllers on, so Podman chooses there.
        if own := host.cgroups_of(os.getpid()).get("memory"):
            parent = Path(own.lstrip("/"), unique("podman"))
            self._placing += [f"--cgroup-parent=/{parent}", "--cgroups=no-conmon"]
            places = [top / path for top in CGROUPS.iterdir() for path in (parent, *parent.parents)]
            self._new_cgroups = [place for place in places if not place.exists()]
        return self

    def __exit__(self, *failure):
        self.clear()
        for cgroup in self._new_cgroups:
            with contextlib.suppress(OSError):
                cgroup.rmdir()

    def __call__(self, *words, check=True):
        own = [f"--{name}={self._folder / name}" for name in ("root", "runroot", "tmpdir")]
        # The tests run the health check themselves, so no timer of the host's is needed.
        settings = {
            "CONTAINERS_CONF": f"{self._folder}/containers.conf",
            "DISABLE_HC_SYSTEMD": "true",
        }
        done = subprocess.run(
            ["podman", *own, "--storage-driver=overlay", *map(str, words)],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def run(self, flags, *command, check=True):
        # Podman's own defaults can be more than it may grant.
        flags = ["--ulimit=nproc=4096:4096", *flags]
        if not any(flag.startswith("--ulimit=nofile") for flag in flags):
            flags = ["--ulimit=nofile=4096:4096", *flags]
        if not any(flag.startswith("--network=") for flag in flags):
            flags = ["--network=none", *flags]
        return self("run", *self._placing, *flags, *self.image, *command, check=check)

    def clear(self):
        # The newest goes first, since it may use the network of an older one.
        for container in reversed(self("ps", "--all", "--quiet", "--sort=created").stdout.split()):
            self("rm", "--force", "--time=0", container)
        self("volume", "rm", "--all")


class Container:
    """One that serves a gateway on port 8080. Without a command, it runs the image's."""

    keys_file = "/var/lib/sandpool/keys"

    def __init__(self, podman, flags, *command):
        self._podman = podman
        self.id = podman.run(["--detach", *flags], *command).stdout.strip()
        self.pid = self.state["Pid"]

    def __call__(self, verb, *words, check=True):
        return self._podman(*verb.split(), self.id, *words, check=check)

    @property
    def state(self):
        return json.loads(self("inspect").stdout)[0]["State"]

    def logs(self):
        done = self("logs")
        return done.stdout + done.stderr

    def read(self, path):
        return Path(f"/proc/{self.pid}/root{path}").read_text()

    def is_healthy(self):
        try:
            return self.request("GET", "/healthz", with_key=False).status == 200
        except ConnectionError:
            return False

    def wait_until_ready(self):
        try:
            wait_for(self.is_healthy, "the gateway")
        except (AssertionError, OSError) as error:
            raise AssertionError(f"it did not start:\n{self.logs()}") from error
        return self

    def start(self):
        self("start")
        self.pid = self.state["Pid"]
        return self.wait_until_ready()

    def _make_socket(self):
        with open(f"/proc/{self.pid}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
        return socket.socket()

    def send(self, method, path, body=None, *, with_key=True, headers=None):
        """Return the response, with its body unread."""
        headers = dict(headers or {})
        if with_key:
            headers["Authorization"] = "Bearer " + self.read(self.keys_file).split()[0]
        connection = http.client.HTTPConnection("127.0.0.1:8080")
        # Only that thread enters the namespace, and the socket stays in it.
        with ThreadPoolExecutor(1) as thread:
            connection.sock = thread.submit(self._make_socket).result()
        with connection.sock:
            connection.sock.connect(("127.0.0.1", 8080))
            connection.request(method, path, body, headers)
            return connection.getresponse()

    def request(self, method, path, body=None, **options):
        with self.send(method, path, body, **options) as response:
            return Answer.of(response)

    def call(self, chat, op, **fields):
        return self.request("POST", f"/v1/conversations/{chat}/{op}", json.dumps(fields)).json

    def output(self, chat, code, language="shell", **fields):
        result = self.call(chat, "run", language=language, code=code, **fields)
        assert result.get("status") == "ok", result
        return result["stdout"]

    def put(self, chat, path, data):
        answer = self.request("PUT", f"/v1/conversations/{chat}/files/{path}", data)
        assert answer.status == 200, answer.body

    def get(self, chat, path):
        answer = self.request("GET", f"/v1/conversations/{chat}/files/{path}")
        assert answer.status == 200, answer.body
        return answer.body
