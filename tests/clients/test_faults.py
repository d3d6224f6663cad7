"""faults.json: the Python client, the Node client and the command meet the same faults."""

import contextlib
import json
import re
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis
import sandpool

from support import BUILD, MB, Node, Scheduler, unique, wait_until
from support.fault_proxy import FaultProxy
from support.servers import LOOPBACK, AclRedis, Sentinel, login, password

SCENARIOS = json.loads(Path(__file__).with_name("faults.json").read_text())["scenarios"]
APPEND = "echo once >> log"
LARGE = 3 * MB
QUEUE_ROOM = 3
LONG_S = 60
REDIS_OPTIONS = ["--enable-debug-command", "yes", "--busy-reply-threshold", 100]
REDIS_OPTIONS += ["--loading-process-events-interval-bytes", 1024, "--rdbcompression", "no"]
REDIS_OPTIONS += ["--masteruser", "replica", "--masterauth", password("replica")]
REDIS_OPTIONS += ["--repl-diskless-sync-delay", 0]

# The command gives its reason in words alone. The first that fits is taken.
COMMAND_REASONS = {
    "too_large": "too_large|Redis hangs up on",
    "refused": "WRONGPASS|NOPERM",
    "no_scheduler": "no scheduler",
    "no_node": "no node",
    "overloaded": "overloaded",
    "unreachable": "Redis at",
}


class Rig:
    """A Redis with the shipped users, a scheduler and a node; perhaps under Sentinel."""

    def __init__(self, stack, with_sentinel):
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
        limits = {"limits.tenant_queued_jobs": QUEUE_ROOM}
        launch(Scheduler(self.folder, login(self.url, "scheduler"), limits))
        launch(Node(self.folder, login(self.url, "node")))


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
        self.stop = lambda: None

    def execute(self, *command, **options):
        with self.log.open("w") as log:
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, **options)
        self.stop = process.kill
        return process.communicate()[0], process.returncode


class Python(Player):
    def play(self, _):
        times = {"patience": self.patience, "socket_timeout": self.silence}
        with sandpool.Client(self.url, tenant=self.name, **times) as client:
            self.stop = client.close
            return [self.call(client.conversation(self.name), call) for call in self.calls]

    @staticmethod
    def call(chat, call):
        try:
            if call == "large_result":
                chat.download("large")
                return {"ends": "ok"}
            stdin = bytes(LARGE) if call == "large_job" else None
            return {"ends": chat.run(APPEND, "shell", stdin=stdin).status}
        except sandpool.SandpoolError as error:
            return {"ends": error.code, "message": error.message}


class NodeJs(Player):
    def play(self, project):
        orders = {
            key: getattr(self, key) for key in ("url", "name", "patience", "silence", "calls")
        }
        orders |= {"code": APPEND, "bytes": LARGE}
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
        common = ["--redis", self.url, "--tenant", self.name, "--conversation", self.name]
        _, status = self.execute(
            BUILD / "sandpool", verb, *common, "--wait", str(self.patience), *words
        )
        if status == 0:
            return {"ends": "ok"}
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
        self.await_all(
            lambda player: any(e["type"] == kind for e in self.admin.replies(player.name)), kind
        )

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

    def store_large_file(self):
        for player in self.players:
            self.chat(player).upload({"large": bytes(LARGE)})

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


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario["name"])
def test_fault(scenario, project, request):
    expected = scenario.get("expect", [{"ends": "ok"}])
    with contextlib.ExitStack() as own:
        if scenario.get("sentinel"):
            rig = Rig(own, with_sentinel=True)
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
        lines = scenario.get("lines", sum(each["ends"] == "ok" for each in expected))
        for player in play.players:
            assert player.proxy.requests("XADD") >= scenario.get("sendings", 0), player.name
            if lines is not None:
                wait_until(lambda player=player: is_served(play.chat(player)), "room", LONG_S)
                log = play.chat(player).call("download", path="log").get("data", b"")
                assert log == b"once\n" * lines, player.name


def is_served(chat):
    return chat.call("list")["status"] == "ok"
