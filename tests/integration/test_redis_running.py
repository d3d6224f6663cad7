"""One fleet under the shipped ACLs: what each user can do, and what Redis can do to the fleet."""

import contextlib
import shutil
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
import redis

from support import BUILD, ROOT, Client, Node, Redis, Scheduler, outcome, wait_until
from support.servers import QUICK, AclRedis, append, login, status


@pytest.fixture(scope="module")
def running():
    with contextlib.ExitStack() as stack:
        start = stack.enter_context
        folder = Path(start(tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp")))
        server = start(AclRedis(folder, "--appendonly", "yes", "--appendfsync", "always"))
        settings = QUICK | {"reply_ttl_s": 3}
        yield SimpleNamespace(
            server=server,
            admin=server.client.redis,
            scheduler=start(Scheduler(folder, login(server.url, "scheduler"), settings)),
            node=start(Node(folder, login(server.url, "node"), settings)),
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


def begin_slow_append(chat):
    job = chat.job("run", language="shell", code="sleep 0.7; echo slow >> log")
    ticket = chat.client.send(job)
    ticket.wait_for("started")
    return job, ticket


def restart(fleet, between=lambda: None):
    fleet.server.kill()
    between()
    fleet.server.start()
    fleet.admin.connection_pool.disconnect()
    fleet.client.redis.connection_pool.disconnect()


def test_the_rights_suffice_for_jobs_cancels_and_dead_letters(fleet, chat):
    chat.upload({"a.txt": "a"})
    assert chat.run("print(open('a.txt').read())", stream=True)["stdout"] == "a\n"
    sleeper = chat.start("sleep 20", "shell")
    sleeper.wait_for("started")
    assert chat.call("cancel", target=sleeper.id)["cancelled"]
    assert outcome(sleeper.result()) == ("cancelled", "cancelled")
    assert outcome(chat.call("end")) == ("ok", None)
    entry = fleet.client.add(b"not a job")
    wait_until(lambda: entry in fleet.server.client.dead_letters(), "a dead letter")
    wait_until(lambda: fleet.admin.get("sandpool:ledger:bytes") == b"0", "replies to expire")


def test_the_rights_suffice_to_lose_a_lease_and_to_leave(fleet, chat):
    _, ticket = begin_slow_append(chat)
    fleet.node.pause()
    wait_until(lambda: not fleet.admin.exists("sandpool:nodes"), "the node to be removed")
    fleet.node.resume()
    assert outcome(ticket.result()) == ("ok", None)
    fleet.scheduler.restart()
    fleet.node.restart()
    assert chat.download("log") == b"slow\n"


def test_the_command_runs_as_a_back_end_and_reports_as_the_dashboard(fleet):
    command = [BUILD / "sandpool", "run", "--redis", login(fleet.server.url, "backend"), "-"]
    code = "import time; time.sleep(1.2); print(6 * 7)"
    ran = subprocess.run(command, input=code, capture_output=True, text=True, check=False)
    assert ran.stdout == "42\n", ran.stderr
    report = status(login(fleet.server.url, "dashboard"))
    assert "workers    1" in report.stdout, report.stderr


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


def test_the_file_does_not_load_until_its_passwords_are_set(folder):
    Redis(folder, "--aclfile", ROOT / "ops/deploy/redis.acl").refusal()


def test_a_restart_with_the_data_loses_nothing(fleet, chat):
    first = chat.client.send(append(chat, "first"))
    first.result()
    _, slow = begin_slow_append(chat)
    waiting = chat.client.send(append(chat, "last"))
    restart(fleet)
    results = [slow.result(), waiting.result()]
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
    slow, _ = begin_slow_append(chat)
    lose(fleet)
    assert fleet.client.conversation().output("echo new", "shell") == "new\n"
    assert chat.client.result(done)["duplicate"]
    assert outcome(chat.client.result(slow)) == ("ok", None)
    assert chat.download("log") == b"first\nslow\n"


def test_flushed_scripts_are_loaded_again(fleet, chat):
    _, ticket = begin_slow_append(chat)
    fleet.admin.script_flush()
    assert outcome(ticket.result()) == ("ok", None)
    assert chat.download("log") == b"slow\n"
