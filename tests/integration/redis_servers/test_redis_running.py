"""One fleet under the shipped ACLs: what each user can do, and what Redis can do to the fleet."""

import contextlib
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import redis

from support import BUILD, ROOT, Client, Node, Redis, Scheduler, outcome, wait_until
from support.servers import FORGIVING, AclRedis, HeldAppend, append, login, status


@pytest.fixture(scope="module")
def running():
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        folder = Path(start(tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp")))
        server = start(AclRedis(folder, "--appendonly", "yes", "--appendfsync", "always"))
        yield SimpleNamespace(
            folder=folder,
            server=server,
            admin=server.client.redis,
            scheduler=start(Scheduler(folder, login(server.url, "scheduler"), FORGIVING)),
            node=start(Node(folder, login(server.url, "node"), FORGIVING)),
            client=start(contextlib.closing(Client(login(server.url, "backend")))),
        )


@pytest.fixture
def fleet(running):
    """Fails the test if Redis denied the daemons anything, even if they got over it."""
    running.admin.acl_log_reset()
    yield running
    assert running.admin.execute_command("ACL", "LOG") == []


@pytest.fixture
def chat(fleet):
    return fleet.client.conversation()


def restart(fleet, between=lambda: None):
    fleet.server.kill()
    between()
    fleet.server.start()
    fleet.admin.connection_pool.disconnect()
    fleet.client.redis.connection_pool.disconnect()


def test_the_rights_suffice_for_jobs_cancels_and_dead_letters(fleet, chat):
    chat.upload({"a.txt": "a"})
    assert chat.run("print(open('a.txt').read())", stream=True)["stdout"] == "a\n"
    sleeper = chat.start("sleep 600", "shell")
    sleeper.wait_for("started")
    assert chat.call("cancel", target=sleeper.id)["cancelled"]
    assert outcome(sleeper.result()) == ("cancelled", "cancelled")
    assert outcome(chat.call("end")) == ("ok", None)
    entry = fleet.client.add(b"not a job")
    wait_until(lambda: entry in fleet.server.client.dead_letters(), "a dead letter")
    fleet.scheduler.stop()
    with Scheduler(fleet.folder, login(fleet.server.url, "scheduler"), {"reply_ttl_s": 1}):
        wait_until(lambda: fleet.admin.get("sandpool:ledger:bytes") == b"0", "replies to expire")
    fleet.scheduler.start()


def test_the_rights_suffice_to_lose_a_lease_and_to_leave(fleet, chat):
    slow = HeldAppend(fleet.node, chat, "slow")
    fleet.node.pause()
    wait_until(lambda: not fleet.admin.exists("sandpool:nodes"), "the node to be removed")
    fleet.node.resume()
    assert outcome(slow.release()) == ("ok", None)
    fleet.scheduler.restart()
    fleet.node.restart()
    assert chat.download("log") == b"slow\n"


def test_the_command_runs_as_a_back_end_and_reports_as_the_dashboard(fleet):
    command = [BUILD / "sandpool", "run", "--redis", login(fleet.server.url, "backend"), "-"]
    code = "import time; time.sleep(1.2); print(6 * 7)"
    ran = subprocess.run(command, input=code, capture_output=True, text=True, check=False)
    assert ran.stdout == "42\n", ran.stderr
    url = login(fleet.server.url, "dashboard")
    wait_until(lambda: "workers    1" in status(url).stdout, "the node in the status")


STATS = ["HINCRBY :stats f 1", "HSET :stats:1 f 1", "HDEL :stats f", "HGETALL :stats"]
STATS += ["PEXPIRE :stats 1", "LPUSH :stats:l 1", "LTRIM :stats:l 0 1", "SET :stats:s 1"]
NOBODY = ["FLUSHALL", "KEYS *", "CONFIG GET dir", "SCRIPT FLUSH", "GET other:key", "DEL :jobs"]
PEEK = ["XRANGE :reply:c - +", "XREAD STREAMS :reply:c 0"]
ALLOWED = {
    "scheduler": STATS,
    "node": STATS,
    "dashboard": ["INFO", "XLEN :jobs", "XREVRANGE :dead + -", "GET :ledger:bytes"],
}
ALLOWED["dashboard"] += ["HGETALL :stats", "LRANGE :stats:l 0 1", "HGETALL :config"]
DENIED = {
    "backend": [
        *["XADD :node:n * f v", "XRANGE :node:n - +", "XREAD STREAMS :node:n 0", "DEL :node:n"],
        *["XADD :reply:c * f v", "XADD :signals * f v", "HGETALL :attempts", "XDEL :jobs 1-1"],
        *["GET :scheduler", "EVAL return 0"],
    ],
    "scheduler": [*PEEK, "XADD :jobs * f v", "ZADD :leases 1 n"],
    "node": [*PEEK, "XADD :jobs * f v", "SET :scheduler me", "HSET :config f v"],
    "dashboard": [
        *PEEK,
        *["XRANGE :jobs - +", "XREVRANGE :jobs + -", "XREAD STREAMS :jobs 0", "DUMP :jobs"],
        *["XINFO STREAM :jobs", "XRANGE :node:n - +", "XADD :jobs * f v", "HSET :config f v"],
        *["DEL :scheduler", "XTRIM :dead MAXLEN 0", "SET :stats:s 1", "HINCRBY :stats f 1"],
    ],
}
DENIED["gateway"] = DENIED["backend"]


def words(command):
    return command.replace(" :", " sandpool:").split()


@pytest.mark.parametrize("user", DENIED)
def test_each_user_is_held_to_its_part(running, user):
    with contextlib.closing(Client(login(running.server.url, user))) as client:
        for command in ALLOWED.get(user, []):
            client.redis.execute_command(*words(command))
        for command in NOBODY + DENIED[user]:
            with pytest.raises(redis.exceptions.NoPermissionError):
                client.redis.execute_command(*words(command))


@pytest.mark.parametrize("command", [*PEEK, "XRANGE :jobs - +", "HSET :config f v"])
def test_a_script_gives_the_dashboard_no_more(running, command):
    with contextlib.closing(Client(login(running.server.url, "dashboard"))) as client:
        script = client.redis.script_load("return redis.call(unpack(ARGV))")
        assert client.redis.evalsha(script, 0, *words("XLEN :jobs")) == 0
        with pytest.raises(redis.ResponseError, match=r"user executing the script|ACL failure"):
            client.redis.evalsha(script, 0, *words(command))


@pytest.mark.parametrize("user", DENIED)
def test_a_client_may_introduce_itself(running, user):
    """Redis 7.0 has no CLIENT SETINFO, so there its category and its sibling stand in for it."""
    rules = (ROOT / "ops/deploy/redis.acl").read_text()
    assert re.search(rf"^user {user} [^(]* \+@connection ", rules, re.MULTILINE)
    known = running.admin.execute_command("ACL", "CAT", "connection")
    has_setinfo = "setinfo" in str(known)
    with contextlib.closing(Client(login(running.server.url, user))) as client:
        client.redis.execute_command("CLIENT", "SETNAME", "mine")
        if has_setinfo:
            client.redis.execute_command("CLIENT", "SETINFO", "LIB-NAME", "mine")
        for command in ("KILL ID 1", "LIST", "PAUSE 1", "UNBLOCK 1", "TRACKING ON BCAST"):
            with pytest.raises(redis.exceptions.NoPermissionError):
                client.redis.execute_command("CLIENT", *command.split())


def test_the_file_does_not_load_until_its_passwords_are_set(folder):
    Redis(folder, "--aclfile", ROOT / "ops/deploy/redis.acl").refusal()


def test_a_restart_with_the_data_loses_nothing(fleet, chat):
    first = chat.client.send(append(chat, "first"))
    first.result()
    slow = HeldAppend(fleet.node, chat, "slow")
    waiting = chat.client.send(append(chat, "last"))
    restart(fleet)
    results = [slow.release(), waiting.result()]
    assert [(each["status"], each["revision"]) for each in results] == [("ok", 2), ("ok", 3)]
    assert not any(each.get("duplicate") for each in results)
    assert chat.download("log") == b"first\nslow\nlast\n"


def restart_empty(fleet):
    data = Path(fleet.admin.config_get("dir")["dir"], "appendonlydir")
    restart(fleet, lambda: shutil.rmtree(data))


@pytest.mark.parametrize("lose", [restart_empty, lambda fleet: fleet.admin.flushall()])
def test_after_redis_loses_everything_jobs_run_and_resends_apply_once(fleet, chat, lose):
    done = append(chat, "first")
    chat.client.result(done)
    slow = HeldAppend(fleet.node, chat, "slow")
    lose(fleet)
    assert fleet.client.conversation().output("echo new", "shell") == "new\n"
    assert chat.client.result(done)["duplicate"]
    assert outcome(slow.release(chat.client.send(slow.job))) == ("ok", None)
    assert chat.download("log") == b"first\nslow\n"


def test_flushed_scripts_are_loaded_again(fleet, chat):
    slow = HeldAppend(fleet.node, chat, "slow")
    fleet.admin.script_flush()
    assert outcome(slow.release()) == ("ok", None)
    assert chat.download("log") == b"slow\n"
