"""faults.json: the Python client, the Node client and the command meet the same faults."""

import contextlib
import hashlib
import json
import math
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

import pytest
import redis
import sandpool
from sandpool.background import background

from support import BUILD, MB, Node, Scheduler, unique, wait_until
from support.fault_proxy import FaultProxy
from support.servers import LOOPBACK, AclRedis, Sentinel, login, password
from support.uploads import staged_folders

SCENARIOS = json.loads(Path(__file__).with_name("faults.json").read_text())["scenarios"]
APPEND = "echo once >> log"
LARGE = 3 * MB
QUEUE_ROOM = 3
LONG_S = 60
DESCRIPTORS = 64
REDIS_OPTIONS = ["--enable-debug-command", "yes", "--busy-reply-threshold", 100]
REDIS_OPTIONS += ["--loading-process-events-interval-bytes", 1024, "--rdbcompression", "no"]
REDIS_OPTIONS += ["--masteruser", "replica", "--masterauth", password("replica")]
REDIS_OPTIONS += ["--repl-diskless-sync-delay", 0]

# The command gives its reason in words alone. The first that fits is taken.
COMMAND_REASONS = {
    "file_changed": "changed while it was read",
    "download_mismatch": "filled again|sha256",
    "too_large": "too_large|Redis hangs up on",
    "refused": "WRONGPASS|NOPERM",
    "no_scheduler": "no scheduler",
    "no_node": "no node",
    "overloaded": "overloaded",
    "unreachable": "Redis at",
}


class Rig:
    """A Redis with the shipped users, a scheduler and a node; perhaps under Sentinel."""

    def __init__(self, stack, with_sentinel, settings=None):
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory("", "sp-", "/tmp")))
        launch = stack.enter_context
        self.server = launch(AclRedis(self.folder, *REDIS_OPTIONS))
        self.url = self.server.tcp_url
        if with_sentinel:
            following = ["--replicaof", LOOPBACK, self.server.port]
            replica = launch(AclRedis(self.folder, *REDIS_OPTIONS, *following))
            info = replica.client.redis.info
            wait_until(lambda: info()["master_link_status"] == "up", "replication", LONG_S)
            self.replica, self.sentinel = replica, launch(Sentinel(self.folder, self.server))
            self.url = f"redis+sentinel://{self.sentinel.host}/main"
        limits = {"limits.tenant_queued_jobs": QUEUE_ROOM} | (settings or {})
        launch(Scheduler(self.folder, login(self.url, "scheduler"), limits))
        self.store = launch(Node(self.folder, login(self.url, "node"), settings)).store


@pytest.fixture(scope="module")
def shared_rig():
    with contextlib.ExitStack() as stack:
        yield Rig(stack, with_sentinel=False)


class Player:
    """One client in a scenario. `play` returns how each call ended."""

    def __init__(self, stack, rig, scenario):
        self.name = unique(type(self).__name__.lower())
        self.proxy = stack.enter_context(FaultProxy(rig.server.port))
        self.url = login(rig.url if scenario.get("sentinel") else self.proxy.url, "backend")
        self.calls = scenario.get("calls", ["append"])
        self.patience, self.silence = scenario.get("patience", 600), scenario.get("silence", 15)
        self.log = rig.folder / f"{self.name}.err"
        self.log.touch()
        self.folder = rig.folder / self.name
        self.outbox, self.inbox = self.folder / "out", self.folder / "in"
        self.outbox.mkdir(parents=True)
        self.inbox.mkdir()
        self.stored = None  # What the file `large` held at first.
        self.stop = self.interrupt = lambda: None

    def local_files(self):
        return sorted(self.outbox.iterdir())

    def execute(self, *command, **options):
        command = ["prlimit", f"--nofile={DESCRIPTORS}", "env", "--default-signal=INT", *command]
        with self.log.open("w") as log:
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, **options)
        self.stop = process.kill
        self.interrupt = lambda: process.send_signal(signal.SIGINT)
        return process.communicate()[0], process.returncode


class Python(Player):
    def play(self, _):
        times = {"patience": self.patience, "socket_timeout": self.silence}
        with sandpool.Client(self.url, tenant=self.name, **times) as client:
            self.stop = client.close
            return [self.call(client.conversation(self.name), call) for call in self.calls]

    def wait(self, work):
        """Wait as the blocking client does, where a KeyboardInterrupt cancels the work."""
        future = background.start(work)
        self.interrupt = future.cancel
        return future.result()

    def call(self, chat, call):
        try:
            if call == "upload":
                return {"ends": self.wait(chat._inner.upload(self.local_files())).status}
            if call == "download":
                self.wait(chat._inner.download_to("large", self.inbox / "large"))
                return {"ends": "ok"}
            if call == "large_result":
                chat.download("large")
                return {"ends": "ok"}
            stdin = bytes(LARGE) if call == "large_job" else None
            return {"ends": chat.run(APPEND, "shell", stdin=stdin).status}
        except CancelledError:
            return {"ends": "interrupted"}
        except sandpool.SandpoolError as error:
            return {"ends": error.code, "message": error.message}


class NodeJs(Player):
    def play(self, project):
        orders = {
            key: getattr(self, key) for key in ("url", "name", "patience", "silence", "calls")
        }
        orders |= {"code": APPEND, "bytes": LARGE, "folder": str(self.folder)}
        output, status = self.execute("node", "faults.mjs", json.dumps(orders), cwd=project)
        assert status == 0, self.log.read_text()
        return json.loads(output)


class Command(Player):
    def play(self, _):
        return [self.call(call) for call in self.calls]

    def call(self, call):
        verb, *words = "run", "--language", "shell", "--code", APPEND, "--no-save"
        if call == "large_job":
            self.log.with_suffix(".in").write_bytes(bytes(LARGE))
            words += ["--stdin", self.log.with_suffix(".in")]
        elif call == "large_result":
            verb, *words = "download", "--stdout", "large"
        elif call == "upload":
            verb, *words = "upload", *self.local_files()
        elif call == "download":
            verb, *words = "download", "--out", self.inbox, "large"
        common = ["--redis", self.url, "--tenant", self.name, "--conversation", self.name]
        _, status = self.execute(
            BUILD / "sandpool", verb, *common, "--wait", str(self.patience), *words
        )
        if status in (0, -signal.SIGINT):
            return {"ends": "interrupted" if status else "ok"}
        message = self.log.read_text().strip().rpartition("\n")[2]
        reasons = [reason for reason, sign in COMMAND_REASONS.items() if re.search(sign, message)]
        return {"ends": reasons[0] if reasons else None, "message": message}


class Play:
    """The steps of a scenario. Whatever they do to the rig is undone when `stack` closes."""

    def __init__(self, stack, rig, project, scenario):
        self.stack, self.rig, self.project = stack, rig, project
        self.players = [kind(stack, rig, scenario) for kind in (Python, NodeJs, Command)]
        self.proxies = [player.proxy for player in self.players]
        self.endings = self.other = None
        self.blockers = []

    @property
    def admin(self):
        return self.rig.server.client

    def chat(self, player):
        return self.admin.conversation(player.name, tenant=player.name)

    def events(self, player):
        """Return a player's events from every reply stream, since a transfer has its own."""
        prefix = self.admin.reply_key("")
        streams = [key.decode().removeprefix(prefix) for key in self.admin.redis.keys(f"{prefix}*")]
        events = (event for stream in streams for event in self.admin.replies(stream))
        return [event for event in events if event.get("tenant") == player.name]

    def start(self):
        threads = self.stack.enter_context(ThreadPoolExecutor())
        self.endings = [threads.submit(player.play, self.project) for player in self.players]
        for player in self.players:
            self.stack.callback(lambda player=player: player.stop())

    def await_all(self, condition, what):
        wait_until(lambda: all(map(condition, self.players)), what, LONG_S)

    def await_request(self, command):
        self.await_all(lambda player: player.proxy.requests(command), command)

    def await_reply(self, text):
        self.await_all(lambda player: player.proxy.has_replied(text), text)

    def await_event(self, kind):
        self.await_all(lambda player: any(e["type"] == kind for e in self.events(player)), kind)

    def await_accepted(self):
        self.await_event("accepted")

    def await_results(self):
        self.await_event("result")

    def await_stranded(self):
        queue = self.other.client.redis
        wait_until(lambda: queue.xlen("sandpool:jobs") >= len(self.players), "the jobs", LONG_S)

    def await_complaint(self):
        wait_until(self.players[-1].log.read_text, "the command to say why it waits", LONG_S)

    def hold(self, *commands):
        for proxy in self.proxies:
            proxy.hold(*commands)

    def cut(self):
        for proxy in self.proxies:
            proxy.cut()

    def silence(self):
        for proxy in self.proxies:
            proxy.silence()

    def mute_after(self, command):
        for proxy in self.proxies:
            proxy.muting = command

    def disown(self, command):
        for proxy in self.proxies:
            proxy.unknown = command

    def redis(self, *command):
        self.admin.redis.execute_command(*command)

    def configure(self, name, value):
        self.stack.callback(
            self.admin.redis.config_set, name, self.admin.redis.config_get(name)[name]
        )
        self.admin.redis.config_set(name, value)

    def drop_replies(self):
        for player in self.players:
            self.admin.redis.xtrim(self.admin.reply_key(player.name), 0, approximate=False)

    def restart_redis(self):
        self.rig.server.kill()
        self.rig.server.start()

    def occupy_redis(self, command, sign):
        """Send a command without waiting for its end, and return once others are refused."""
        line = self.stack.enter_context(socket.create_connection((LOOPBACK, self.rig.server.port)))
        line.sendall(f"AUTH admin {password('admin')}\r\n{command}\r\n".encode())

        def is_refused():
            try:
                self.admin.redis.exists("any")
            except redis.RedisError as error:
                return sign in str(error)
            return False

        wait_until(is_refused, sign, LONG_S)

    def reload_slowly(self):
        self.redis("DEBUG", "POPULATE", 5000, "ballast", 1100)
        self.stack.callback(self.admin.redis.delete, *(f"ballast:{n}" for n in range(5000)))
        self.configure("key-load-delay", 20000)
        self.occupy_redis("DEBUG RELOAD", "loading")

    def run_endless_script(self):
        self.occupy_redis('EVAL "while true do end" 0', "BUSY")

    def use_other_master(self, *keys):
        """The address leads to a master that only seems to have these parts of a pool."""
        self.other = self.stack.enter_context(AclRedis(self.rig.folder))
        self.other.client.redis.mset({f"sandpool:{key}": 1 for key in keys})
        for proxy in self.proxies:
            proxy.target = self.other.port

    def remove(self, key):
        self.other.client.redis.delete(f"sandpool:{key}")

    def demote(self, *lapsed_keys):
        """It keeps its connections and, as it cannot log in to the new master, its stale data."""
        for proxy in self.proxies:
            proxy.target = self.rig.server.port
        with self.other.client.redis.pipeline() as together:
            for key in lapsed_keys:
                together.delete(f"sandpool:{key}")
            together.execute_command("REPLICAOF", LOOPBACK, self.rig.server.port).execute()

    def fail_over(self):
        rig = self.rig
        replicas = rig.sentinel.client.redis.sentinel_slaves
        wait_until(
            lambda: [each for each in replicas("main") if each.get("master-link-status") == "ok"],
            "the sentinel to know the replica",
            LONG_S,
        )
        rig.server.kill()
        rig.server = rig.replica
        wait_until(lambda: rig.sentinel.master_port() == rig.server.port, "the fail-over", LONG_S)

    def block(self):
        """Occupy the only worker."""
        chat = self.admin.conversation(tenant=unique("blocker"))
        ticket = chat.start("sleep 600", "shell", commit=False)
        ticket.wait_for("started")
        self.blockers.append((chat, ticket.id))
        self.stack.callback(self.unblock)

    def fill_queue(self):
        self.block()
        for player in self.players:
            chat = self.admin.conversation(tenant=player.name)
            for _ in range(QUEUE_ROOM):
                chat.start("true", "shell").wait_for("accepted")

    def unblock(self):
        while self.blockers:
            chat, job_id = self.blockers.pop()
            self.admin.conversation(chat.name, **chat.defaults).call("cancel", target=job_id)

    def store_large_file(self, megabytes=LARGE // MB):
        for player in self.players:
            player.stored = os.urandom(MB + 1) * megabytes
            self.chat(player).upload({"large": player.stored})

    def replace_stored_file(self):
        for player in self.players:
            self.chat(player).upload({"large": b"replaced"})

    def damage_stored_file(self):
        for player in self.players:
            blobs = self.rig.store.glob(f"conversations/{player.name}/**/data/*")
            [blob] = [path for path in blobs if path.read_bytes() == player.stored]
            with blob.open("r+b") as file:
                file.write(b"damage")

    def end_conversations(self):
        for player in self.players:
            assert self.chat(player).call("end")["status"] == "ok"

    def await_idle(self):
        wait_until(lambda: not self.admin.redis.xlen("sandpool:jobs"), "an empty queue", LONG_S)

    def make_files(self, megabytes):
        for player in self.players:
            player.stored = os.urandom(MB + 1) * megabytes
            (player.outbox / "large").write_bytes(player.stored)

    def make_small_files(self, count):
        """Some are empty, and more begin in one part than the pool allows."""
        for player in self.players:
            for number in range(count):
                (player.outbox / f"small-{number}").write_text(f"{number}," * (number % 50))

    def make_sparse_files(self, megabytes):
        for player in self.players:
            with (player.outbox / "large").open("wb") as file:
                file.truncate(megabytes * MB)

    def shrink_files(self):
        for player in self.players:
            os.truncate(player.outbox / "large", 14 * MB)

    def overwrite_files(self):
        """The size and the time of modification stay as they were."""
        for player in self.players:
            before = (path := player.outbox / "large").stat()
            with path.open("r+b") as file:
                file.write(b"other")
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def start_and_stall(self, megabytes):
        for proxy in self.proxies:
            proxy.stall_after(megabytes * MB)
        self.start()
        self.await_all(lambda player: player.proxy.is_stalled, "the transfer to be under way")

    def flow(self):
        for proxy in self.proxies:
            proxy.stall_after(math.inf)

    def staged(self, player):
        return staged_folders(self.rig.store, self.chat(player))

    def await_staged(self):
        self.await_all(self.staged, "the first part")
        self.await_idle()

    def lose_staged(self):
        for player in self.players:
            for folder in self.staged(player):
                shutil.rmtree(folder)

    def interrupt(self):
        for player in self.players:
            player.interrupt()

    def mistype_password(self):
        for player in self.players:
            player.url = player.url.replace(password("backend"), "wrong")

    def log_in_without(self, *commands):
        user = unique("user")
        rights = ["on", f">{password(user)}", "~*", "+@all", *(f"-{each}" for each in commands)]
        self.redis("ACL", "SETUSER", user, *rights)
        for player in self.players:
            player.url = login(player.proxy.url, user)

    def aim_at_nothing(self):
        absent = self.rig.folder / "none.sock"
        self.stack.callback(absent.unlink, missing_ok=True)
        for player in self.players:
            player.url = login(f"unix://{absent}", "backend")

    def provide_socket(self):
        (self.rig.folder / "none.sock").symlink_to(self.rig.server.url.removeprefix("unix://"))


def differences(endings, expected):
    return [
        (ending, wanted)
        for ending, wanted in zip(endings, expected, strict=True)
        if ending["ends"] != wanted["ends"]
        or not all(part in ending["message"] for part in wanted.get("says", []))
        or password("backend") in ending.get("message", "")
    ]


def check_upload(play, player, is_ok):
    chat = play.chat(player)
    stored = {file["path"]: file["sha256"] for file in chat.call("list")["files"]}
    local = player.local_files() if is_ok else []
    assert stored == {each.name: hashlib.sha256(each.read_bytes()).hexdigest() for each in local}
    assert len(chat.call("history")["history"]) == is_ok
    wait_until(lambda: not play.staged(player), f"{player.name} to leave nothing staged")


def check_download(play, player, is_ok, leaves_pieces):
    saved = {each.name: each.read_bytes() == player.stored for each in player.inbox.iterdir()}
    assert saved == ({"large": True} if is_ok else {}), player.name
    assert any(event.get("data") for event in play.events(player)) == leaves_pieces, player.name


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["name"])
def test_fault(scenario, project, request):
    expected = scenario.get("expect", [{"ends": "ok"}])
    with contextlib.ExitStack() as own:
        if scenario.get("sentinel") or scenario.get("settings"):
            rig = Rig(own, scenario.get("sentinel", False), scenario.get("settings"))
        else:
            rig = request.getfixturevalue("shared_rig")
        assert rig.server.client.conversation().call("list")["status"] == "ok"
        with contextlib.ExitStack() as stack:
            play = Play(stack, rig, project, scenario)
            for step, *arguments in scenario["steps"]:
                getattr(play, step)(*arguments)
            waiting = dict(zip(play.players, play.endings, strict=True))
            with contextlib.suppress(AssertionError):
                play.await_all(lambda player: waiting[player].done(), "the clients")
            faults = {
                player.name: differences(ending.result(), expected) if ending.done() else "hangs"
                for player, ending in waiting.items()
            }
            assert not any(faults.values()), faults
        calls = zip(play.players[0].calls, expected, strict=True)
        is_ok = {call: ending["ends"] == "ok" for call, ending in calls}
        lines = scenario.get("lines", is_ok.get("append", 0) + is_ok.get("large_job", 0))
        for player in play.players:
            assert player.proxy.sent <= scenario.get("most_mb", math.inf) * MB, player.name
            assert player.proxy.requests("XADD") >= scenario.get("sendings", 0), player.name
            if lines is not None:
                wait_until(lambda player=player: is_served(play.chat(player)), "room", LONG_S)
                log = play.chat(player).call("download", path="log").get("data", b"")
                assert log == b"once\n" * lines, player.name
            if "upload" in is_ok:
                check_upload(play, player, is_ok["upload"])
            if "download" in is_ok:
                leaves_pieces = scenario.get("leaves_pieces", False)
                check_download(play, player, is_ok["download"], leaves_pieces)
            shutil.rmtree(player.folder)


def is_served(chat):
    return chat.call("list")["status"] == "ok"
