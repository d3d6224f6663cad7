"""The real programs, started and stopped by tests.

Each wrapper is a context manager that starts its program on entry. On exit it stops the program
and fails the test if the program did not exit with 0 or a sanitizer reported anything.
"""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from support import host
from support.client import Client, unique

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("SANDPOOL_BUILD", "build")

# A folder with another `redis-server`, for the tests' own servers and for that of `sandpool up`.
if server_folder := os.environ.get("SANDPOOL_TEST_SERVER"):
    assert Path(server_folder, "redis-server").is_file(), f"no redis-server in {server_folder}"
    os.environ["PATH"] = f"{Path(server_folder).resolve()}:{os.environ['PATH']}"

START_S = 90
STOP_S = 45
SANITIZER_REPORT = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|:\d+:\d+: runtime error:")

# What a Node or a Pool is given unless its own settings say otherwise. tests/conftest.py fills it.
NODE_DEFAULTS = {}
PRELOADED = {"python.preload": True}
GVISOR = {"isolation": "gvisor"}

# With SANDPOOL_TEST_ISOLATION=gvisor, every node runs its programs under gVisor.
UNDER_GVISOR = os.environ.get("SANDPOOL_TEST_ISOLATION") == "gvisor"
NODE_DEFAULTS |= GVISOR if UNDER_GVISOR else {}


def wait_until(condition, what, timeout=20):
    """Return the first true value of condition(); fail, naming `what`, if none comes in time."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.02)
    return value


def pause(*pids):
    """Send SIGSTOP, and wait until it has taken effect: on a busy machine, that takes a while."""
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)

    def have_stopped():
        threads = (thread for pid in pids for thread in host.threads(pid))
        return all(host.status(thread).get("State", "X")[0] in "TtZX" for thread in threads)

    wait_until(have_stopped, f"the processes {pids} to stop")


def _set_options(settings):
    options = []
    for key, value in (settings or {}).items():
        options += ["--set", f"{key}={str(value).lower() if isinstance(value, bool) else value}"]
    return options


class Daemon:
    """A program that prints a line when it is ready and stops on SIGTERM. It can be restarted."""

    ready_line = re.compile(r"^ready", re.MULTILINE)

    def __init__(self, command, folder, env=None):
        self.command = [str(word) for word in command]
        self.process = None
        self._env = os.environ | (env or {})
        label = unique(Path(self.command[0]).name)
        self._stdout = Path(folder, f"{label}.out")
        self._stderr = Path(folder, f"{label}.err")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def pid(self):
        return self.process.pid

    @property
    def uses_gvisor(self):
        return "isolation=gvisor" in self.command

    def logs(self):
        """Return all that the program, in any of its starts, has written to stderr."""
        return self._stderr.read_text(errors="replace")

    def start(self, wait=True):
        assert self.process is None, "already started"
        with self._stdout.open("wb") as stdout, self._stderr.open("ab") as stderr:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=self._env
            )
        if wait:
            try:
                patience_s = START_S * (3 if self.uses_gvisor else 1)
                wait_until(self._is_ready, f"{self.command[0]} to be ready", patience_s)
            except BaseException as error:
                self._terminate()
                error.add_note(self._stdout.read_text(errors="replace") + self.logs())
                raise
        return self

    def refusal(self):
        """Start a program that must refuse to, and return its stderr."""
        self.start(wait=False)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(STOP_S)
        status = self._terminate()
        self._check_sanitizers()
        assert status > 0, f"exit status {status}:\n{self.logs()}"
        assert not self.ready_line.search(self._stdout.read_text())
        return self.logs()

    def stop(self):
        """Send SIGTERM, if the program is started, and insist on a clean exit."""
        if self.process is not None:
            status = self._terminate()
            assert status == 0, f"{self.command[0]} exited with {status}:\n{self.logs()}"
        self._check_sanitizers()

    def restart(self):
        self.stop()
        return self.start()

    def kill(self):
        """Send SIGKILL to the program alone, as a crash would end it."""
        self.process.kill()
        self.process.wait()
        self.process = None

    def pause(self):
        if self.process.poll() is None:
            pause(self.pid)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def _is_ready(self):
        status = self.process.poll()
        assert status is None, f"{self.command[0]} exited with {status} before it was ready"
        return self.ready_line.search(self._stdout.read_text(errors="replace"))

    def _terminate(self):
        self.resume()
        self.process.terminate()
        try:
            self.process.wait(STOP_S)
        except subprocess.TimeoutExpired:
            for pid in [self.pid, *host.descendants(self.pid)]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        status = self.process.wait()
        self.process = None
        return status

    def _check_sanitizers(self):
        assert not SANITIZER_REPORT.search(self.logs()), f"a sanitizer reported:\n{self.logs()}"


class Redis(Daemon):
    """A redis-server on a socket in `folder`. `options` are further command-line words."""

    ready_line = re.compile(r"ready to accept connections", re.IGNORECASE)

    def __init__(self, folder, *options):
        socket = Path(folder, "redis.sock")
        self.url = f"unix://{socket}"
        self.client = Client(self.url)
        command = ["redis-server", "--port", 0, "--unixsocket", socket, "--dir", folder]
        command += ["--save", "", "--maxmemory-policy", "noeviction", *options]
        super().__init__(command, folder)

    def stop(self):
        self.client.close()
        super().stop()


class Scheduler(Daemon):
    """A sandpool-scheduler that keeps its logs in `folder`."""

    def __init__(self, folder, url, settings=None):
        command = [BUILD / "sandpool-scheduler", "--redis", url, *_set_options(settings)]
        super().__init__(command, folder)


class Node(Daemon):
    """A sandpool-worker with its store in `folder`/store, and by default one worker.

    After kill(), start it again: only a successor of the same name removes its cgroups.
    """

    def __init__(self, folder, url, settings=None, *, name=None, cpus=None):
        self.name = name or unique("test")
        self.store = Path(folder, "store")
        command = [BUILD / "sandpool-worker", "--redis", url, "--store", self.store]
        command += ["--name", self.name, "--cpus", cpus or max(os.sched_getaffinity(0))]
        super().__init__(command + _set_options(NODE_DEFAULTS | (settings or {})), folder)


class Pool(Daemon):
    """`sandpool up` in `folder`/pool. `env` adds to the environment that it starts in."""

    def __init__(self, folder, settings=None, *, workers=1, env=None, config=None):
        self.dir = Path(folder, "pool")
        self.store = self.dir / "store"
        self.url = f"unix://{self.dir}/redis.sock"
        self.workers = workers
        self.client = Client(self.url, (settings or {}).get("prefix", "sandpool"))
        command = [BUILD / "sandpool", "up", "--dir", self.dir, "--workers", workers]
        command += ["--config", config] if config else []
        super().__init__(command + _set_options(NODE_DEFAULTS | (settings or {})), folder, env)

    def conversation(self, name=None, **defaults):
        return self.client.conversation(name, **defaults)

    def stop(self):
        self.client.close()
        super().stop()
