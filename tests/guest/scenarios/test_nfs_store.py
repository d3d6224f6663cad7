"""Two nodes whose store is on NFS, each through a client of its own.

At first each node has a queue to itself, so that a test decides which of them serves each job.
The last tests put both on one queue.
"""

import contextlib
import itertools
import os
import re
import signal
from types import SimpleNamespace

import nfs
import pytest

from support import (
    MB,
    UNDER_GVISOR,
    Client,
    Node,
    Redis,
    Scheduler,
    changes,
    host,
    outcome,
    unique,
    wait_until,
)
from support.held import HeldRun, find_process

SETTINGS = {"lease_ms": 10_000, "attempt_grace_ms": 60_000, "clerks": 1, "python.preload": False}
BALLAST = {"deep/er/ballast": os.urandom(2 * MB)}
# Stands for a daemon that both nodes are beneath.
BOTH = SimpleNamespace(pid=os.getpid(), uses_gvisor=UNDER_GVISOR)


class Fleet:
    def __init__(self, folder, stack):
        self.export = folder / "export"
        stack.enter_context(nfs.server(self.export))
        self.redis = stack.enter_context(Redis(folder))
        self.homes = [folder / "one", folder / "two"]
        self.clients = [Client(self.redis.url, home.name) for home in self.homes]
        for number, home in enumerate(self.homes, 1):
            stack.enter_context(nfs.mounted(home / "store", number))
            stack.enter_context(Scheduler(home, self.redis.url, SETTINGS | {"prefix": home.name}))
        self.nodes = [self.node(0, "one"), self.node(1, "two")]
        stack.callback(lambda: [node.stop() for node in self.nodes])
        for node in self.nodes:
            node.start()

    def node(self, index, prefix, settings=None):
        settings = SETTINGS | {"prefix": prefix} | (settings or {})
        return Node(self.homes[index], self.redis.url, settings, cpus=str(index))

    def stored(self, text):
        """Return the files on the server that hold these bytes."""
        return [file for file in self.export.rglob("*") if text in content_of(file)]

    def leftovers(self):
        return {*self.export.rglob(".nfs*"), *self.export.glob("conversations/*/*/tmp/*")}

    def errors(self):
        lines = "".join(node.logs() for node in self.nodes).splitlines()
        return [line for line in lines if re.search(r"\.(failed|unsettled|untidy)\b", line)]


def content_of(path):
    with contextlib.suppress(FileNotFoundError, IsADirectoryError):
        return path.read_bytes()
    return b""


def ok(chat, op, **fields):
    result = chat.call(op, **fields)
    assert result["status"] == "ok", result.get("error")
    return result


def journal(chat):
    return [entry["id"] for entry in ok(chat, "history")["history"]]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield Fleet(tmp_path_factory.mktemp("nfs"), stack)


@pytest.fixture
def tidy(fleet):
    """A retry would hide a stale cache, so no attempt may fail. Nor may anything be left behind."""
    before, left = fleet.errors(), fleet.leftovers()
    yield
    assert [line for line in fleet.errors() if line not in before] == []
    with contextlib.suppress(AssertionError):
        wait_until(lambda: fleet.leftovers() <= left, "the store to be tidy", 10)
    assert fleet.leftovers() - left == set()


@pytest.fixture
def sides(fleet, tidy):
    """One conversation, as served by the first node and by the second."""
    name, tenant = unique("chat"), unique("tenant")
    return [client.conversation(name, tenant=tenant) for client in fleet.clients]


def test_the_mounts_are_separate_clients_and_root_is_squashed(fleet):
    first, second = (node.store for node in fleet.nodes)
    assert nfs.client_count() == 2
    assert not (second / "probe").exists()
    (first / "probe").touch()
    assert not (second / "probe").exists(), "an absent name should be cached"
    assert (fleet.export / "probe").stat().st_uid == nfs.ANONYMOUS
    (first / "probe").unlink()


def test_each_node_sees_at_once_what_the_other_did(sides):
    log, ids = "", []
    for number, (actor, witness) in enumerate([sides, sides[::-1]] * 3):
        # Looking first is what makes a client remember that the next entry is absent.
        assert journal(witness) == ids
        result = actor.shell(f"echo {number} >>log; cat log")
        log += f"{number}\n"
        ids.append(result["id"])
        assert (result["stdout"], result["revision"]) == (log, number + 1)
        assert witness.download("log").decode() == log
    assert sides[1].download("log", revision=3) == b"0\n1\n2\n"
    ok(sides[0], "restore", revision=1)
    assert sides[1].download("log") == b"0\n"


def test_a_large_workspace_is_an_overlay_on_either_node(sides):
    one, two = sides
    one.upload(BALLAST | {"tool.sh": "echo from the tool\n", "old/a": "a"})
    result = two.shell("stat -f -c %T .; chmod +x tool.sh; mv deep moved; rm -r old; ./tool.sh")
    assert result["stderr"] == ""
    assert result["stdout"] == "overlayfs\nfrom the tool\n"
    result = one.run("print(open('moved/er/ballast', 'ab').write(b'more'))")
    assert (result["stdout"], changes(result)) == ("4\n", {"moved/er/ballast": "modified"})
    assert two.download("moved/er/ballast") == BALLAST["deep/er/ballast"] + b"more"
    assert two.output("./tool.sh; ls", "shell") == "from the tool\nmoved\ntool.sh\n"


def test_a_resend_to_the_other_node_is_a_duplicate(sides):
    one, two = sides
    two.upload({"log": ""})
    first = one.shell("echo $RANDOM | tee -a log", id="once")
    assert two.shell("echo $RANDOM | tee -a log", id="once") == first | {"duplicate": True}
    one.upload({"later": "x"})
    assert two.shell("echo $RANDOM | tee -a log", id="once") == first | {"duplicate": True}
    assert outcome(two.shell("echo other", id="once")) == ("rejected", "id_conflict")
    assert one.download("log").decode() == first["stdout"]


@pytest.mark.parametrize("purger", [0, 1], ids=["same node", "other node"])
def test_a_purge_right_after_a_run_leaves_nothing(fleet, sides, purger):
    secret = unique("secret")
    sides[1].upload(BALLAST)
    ok(sides[0], "write", path="secret.txt", text=secret)
    for side in sides:
        assert side.download("secret.txt", revision=2).decode() == secret
    assert sides[0].output("print(len(open('secret.txt').read()))") == f"{len(secret)}\n"
    ok(sides[purger], "delete", path="secret.txt", purge=True)
    assert fleet.stored(secret.encode()) == []
    for side in sides:
        assert outcome(side.call("download", path="secret.txt", revision=2))[1] == "not_found"


@pytest.mark.parametrize("ender", [0, 1], ids=["same node", "other node"])
def test_a_name_can_be_used_again_after_its_end(fleet, sides, ender):
    for life, (actor, witness) in enumerate([sides, sides[::-1]]):
        secret = unique("secret")
        assert witness.list() == {}
        assert actor.upload(BALLAST | {"a": secret}, id=f"upload-{life}")["revision"] == 1
        assert witness.download("a").decode() == secret
        assert sides[0].output("print(open('a').read())") == f"{secret}\n"
        ok(sides[ender], "end")
        assert fleet.stored(secret.encode()) == []
        witness.try_upload(BALLAST | {"a": secret}, id=f"upload-{life}")
        assert (witness.list(), journal(actor)) == ({}, [])


def test_a_skill_is_as_the_other_node_left_it(sides):
    for version, (maker, user) in enumerate([sides, sides[::-1]]):
        assert outcome(user.call("skill_mount", name="brand"))[1] == "not_found"
        for text in (f"first {version}", f"second {version}"):
            ok(maker, "skill_create", name="brand", description="House style", text=text)
            assert text in ok(user, "skill_mount", name="brand")["text"]
        assert text in user.output("cat /skills/brand/SKILL.md", "shell")
        ok(maker, "skill_delete", name="brand")
        assert "brand" not in [skill["name"] for skill in ok(user, "skill_list")["skills"]]


@pytest.fixture(scope="module")
def client(fleet):
    """Move the second node to the first one's queue, and return a client of that."""
    fleet.nodes[1].stop()
    fleet.nodes[1] = fleet.node(1, "one", {"uploads.delete_after_run": True})
    fleet.nodes[1].start()
    return fleet.clients[0]


def test_runs_alternate_as_the_nodes_are_occupied(fleet, client, tidy):
    chat = client.conversation()
    chat.shell("head -c 2M /dev/urandom >ballast")
    served = []
    blocker = HeldRun(BOTH, client.conversation())
    for number in range(1, 5):
        with HeldRun(BOTH, chat, "echo line >>log", "wc -l <log") as run:
            served.append(node_of(fleet, run))
            assert run.release()["stdout"] == f"{number}\n"
        with blocker as earlier:
            blocker = HeldRun(BOTH, client.conversation())
            earlier.release()
    with blocker:
        blocker.release()
    assert all(this is not following for this, following in itertools.pairwise(served))


def test_a_run_can_purge_the_uploads_in_its_own_overlay(fleet, client, tidy):
    chat, secret = client.conversation(), unique("secret")
    chat.upload(BALLAST | {"a": secret})
    with contextlib.ExitStack() as stack:
        for run in [stack.enter_context(HeldRun(BOTH, client.conversation())) for _ in "ab"]:
            if node_of(fleet, run) is fleet.nodes[1]:
                run.release()
            else:
                blocker = run
        assert chat.output("print(len(open('a').read()))") == f"{len(secret)}\n"
        blocker.release()
    assert fleet.stored(secret.encode()) == []


def test_a_killed_nodes_job_finishes_on_the_other(fleet, client):
    chat = client.conversation()
    chat.shell("head -c 2M /dev/urandom >ballast; echo before >log")
    with HeldRun(BOTH, chat, "echo once >>log", "cat log") as run:
        victim = node_of(fleet, run)
        victim.kill()
        (survivor,) = (node for node in fleet.nodes if node is not victim)
        again = wait_until(lambda: find_process(survivor, "held-"), "a second attempt", 90)
        os.kill(again, signal.SIGPIPE)
        result = run.ticket.result()
    assert (outcome(result), result["stdout"]) == (("ok", None), "before\nonce\n")
    assert chat.download("log") == b"before\nonce\n"
    assert journal(chat).count(result["id"]) == 1
    ok(chat, "end")


def node_of(fleet, run):
    return next(node for node in fleet.nodes if run.pid in host.descendants(node.pid))
