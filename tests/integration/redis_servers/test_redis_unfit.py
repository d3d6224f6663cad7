"""Servers that cannot hold a pool are named as such, and those that only lack comforts work."""

import json
import re
import subprocess

import pytest

from support import BUILD, ROOT, Node, Redis, Scheduler, outcome, wait_until
from support.impostors import Rewriter, Stranger, answering, refusing
from support.servers import LOOPBACK, AclRedis, Sentinel, free_port, login, status


def doctor(url, *options):
    """Return the findings about Redis as {check: row}."""
    command = [BUILD / "sandpool", "doctor", "--json", "--redis", url, *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    rows = json.loads(done.stdout)
    assert done.returncode == any(row["verdict"] == "failed" for row in rows.values())
    return {name: row for name, row in rows.items() if name.startswith("redis")}


def failures(url, *options):
    rows = [row for row in doctor(url, *options).values() if row["verdict"] == "failed"]
    return "\n".join(f"{row['detail']} -> {row['remedy']}" for row in rows)


def without(*commands):
    return [word for command in commands for word in ("--rename-command", command, "")]


def plain(*options):
    return lambda launch, folder: launch(Redis(folder, *options)).url


def denying(*rules):
    return plain("--user", "default", "on", "nopass", "~*", "&*", "+@all", *rules)


def rewritten(**commands):
    rules = {name: lambda _, words=words: words for name, words in commands.items()}
    return lambda launch, folder: launch(Rewriter(launch(Redis(folder)), rules)).url


def cluster(launch, folder):
    bus = ["--bind", LOOPBACK, "--port", free_port(), "--cluster-port", free_port()]
    server = launch(Redis(folder, "--cluster-enabled", "yes", *bus))
    server.client.redis.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    return server.url


def sentinel(launch, folder):
    return f"redis://{launch(Sentinel(folder, launch(AclRedis(folder)))).host}"


def stranger(answer):
    return lambda launch, _: launch(Stranger(answer)).url


OLD_SCRIPT = refusing(
    "ERR Error compiling script (new function): user_script:1: unexpected symbol near '#'"
)
OLD_HELLO = answering("server", "redis", "version", "6.2.6", "mode", "standalone", "role", "master")
KEYLESS = refusing("ERR Lua scripts without any input keys are not supported.")
UNFIT = {
    "6.2": (rewritten(HELLO=OLD_HELLO, SCRIPT=OLD_SCRIPT), "older than Redis 7.*6.2.6"),
    "5.0": (
        rewritten(HELLO=refusing("ERR unknown command `HELLO`"), SCRIPT=OLD_SCRIPT),
        "older than Redis 7",
    ),
    "cluster": (cluster, "in cluster mode"),
    "keyless": (rewritten(EVALSHA=KEYLESS), "refuses scripts that name no keys"),
    "no SCRIPT": (plain(*without("SCRIPT")), "does not run Lua scripts"),
    "no EVALSHA": (plain(*without("EVALSHA")), "does not run Lua scripts"),
    "other words": (rewritten(SCRIPT=refusing("ERR not allowed")), "not allowed.*SCRIPT"),
    "scripts denied": (denying("-@scripting"), r"NOPERM.*script\|load"),
    "TIME denied": (denying("-time"), "(The user|ACL failure).*TIME"),
    "other keys": (
        denying("resetkeys", "~other:*"),
        "(NOPERM|The user|ACL failure).*(key|sandpool:)",
    ),
    "sentinel": (sentinel, r"it is a sentinel"),
    "web server": (stranger(b"HTTP/1.1 400 Bad Request\r\n\r\n"), "not a Redis"),
    "mail server": (stranger(b"+OK ready\r\n"), "not a Redis"),
}
# The dashboard uses none of these.
UNFIT_FOR_DAEMONS = {
    "no XDEL": (plain(*without("XDEL")), "unknown command 'XDEL'"),
    "XREAD denied": (denying("-xread"), "needs XREAD on sandpool:"),
    "RPUSH denied": (denying("-rpush"), "needs RPUSH on sandpool:ledger:"),
    "replies denied": (denying("resetkeys", "~sandpool:[^r]*"), "needs X[A-Z]+ on sandpool:reply:"),
}


@pytest.mark.parametrize("case", UNFIT | UNFIT_FOR_DAEMONS)
def test_an_unfit_server_is_named_by_all(launch, folder, case):
    start, cause = (UNFIT | UNFIT_FOR_DAEMONS)[case]
    url = start(launch, folder)
    assert re.search(cause, failures(url))
    for daemon in (Scheduler, Node):
        assert re.search(f"failed.*{cause}.*to mend", daemon(folder, url).refusal())
    if case in UNFIT:
        assert re.search(cause, status(url).stderr)


def test_a_daemon_that_lacks_a_right_takes_no_lease(launch, folder):
    server = launch(AclRedis(folder))
    for user, daemon in {"scheduler": Scheduler, "node": Node}.items():
        rules = server.client.redis.execute_command("ACL", "LIST")
        line = next(rule.decode() for rule in rules if rule.startswith(f"user {user} ".encode()))
        server.client.redis.execute_command(
            "ACL", "SETUSER", user, "reset", *line.replace(":dead", ":other").split()[2:]
        )
        assert "needs XADD on sandpool:dead" in daemon(folder, login(server.url, user)).refusal()
    assert server.client.redis.keys() == []


def test_doctor_warns_if_one_user_for_everything_will_not_do_for_the_dashboard(launch, folder):
    row = doctor(denying("-xrevrange")(launch, folder))["redis-scripts"]
    assert row["verdict"] == "warning"
    assert "a dashboard needs XREVRANGE on sandpool:dead" in row["detail"]


def replica(*options):
    return lambda launch, folder: plain("--replicaof", LOOPBACK, free_port(), *options)(
        launch, folder
    )


def hosted_replica(launch, folder):
    return hosted(launch, folder, "--replicaof", LOOPBACK, free_port())[1]


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (replica(), "it is a replica"),
        (replica(*without("ROLE")), "it is a replica"),
        (hosted_replica, "it is a replica"),
        (stranger(b""), "never answered"),
    ],
    ids=["replica", "replica without ROLE", "nor HELLO", "hangs up"],
)
def test_a_server_that_may_recover_is_named_and_waited_for(launch, folder, request, start, cause):
    url = start(launch, folder)
    assert cause in failures(url)
    assert cause in status(url).stderr
    scheduler = Scheduler(folder, url).start(wait=False)
    request.addfinalizer(scheduler.stop)
    wait_until(lambda: cause in scheduler.logs(), "the cause")
    scheduler.stop()


def hosted(launch, folder, *options):
    """As Redis Cloud is: no ROLE or CONFIG, and INFO only outside scripts."""
    renamed = [*without("ROLE", "CONFIG"), "--rename-command", "INFO", "INNER-INFO"]
    server = launch(Redis(folder, *renamed, *options))
    rules = {"INFO": lambda words: [b"INNER-INFO", *words[1:]], "HELLO": lambda _: [b"ROLE"]}
    return server, launch(Rewriter(server, rules)).url


def serves(launch, folder, server, url):
    daemons = [launch(Scheduler(folder, url)), launch(Node(folder, url))]
    assert server.client.conversation().output("echo 1", "shell") == "1\n"
    assert failures(url) == ""
    assert not any("redis.down" in daemon.logs() for daemon in daemons)
    return daemons, json.loads(status(url, "--json").stdout)["redis"]


def test_a_pool_works_without_role_and_without_info_in_scripts(launch, folder):
    server, url = hosted(launch, folder, "--maxmemory", "100mb")
    assert serves(launch, folder, server, url)[1]["up"]
    assert int(server.client.redis.hget("sandpool:config", "reply_bytes")) == 25 << 20


@pytest.mark.parametrize("daemon", [Scheduler, Node])
def test_eviction_is_noticed_without_info_in_scripts(launch, folder, daemon):
    _, url = hosted(launch, folder, "--maxmemory-policy", "volatile-lru")
    assert "set maxmemory-policy to noeviction" in daemon(folder, url).refusal()


@pytest.mark.parametrize(
    "options",
    [without("ROLE", "INFO"), ["--user", "default", "on", "nopass", "~*", "+@all", "-@dangerous"]],
    ids=["missing", "denied"],
)
def test_a_pool_works_without_role_or_info(launch, folder, options):
    server = launch(Redis(folder, *options))
    daemons, redis = serves(launch, folder, server, server.url)
    assert redis["up"]
    assert all("redis.policy_unknown" in daemon.logs() for daemon in daemons)
    assert doctor(server.url)["redis-version"]["verdict"] == "warning"


def test_doctor_runs_scripts_as_each_user_and_changes_nothing(launch, folder):
    server = launch(AclRedis(folder))
    admin = server.client.redis
    scheduler = launch(Scheduler(folder, login(server.url, "scheduler"), {"lease_ms": 600_000}))
    node = launch(Node(folder, login(server.url, "node"), {"lease_ms": 600_000}))
    chat = server.client.conversation()
    chat.upload({"a": "a"})
    scheduler.pause()
    node.pause()
    waiting = chat.send("list")
    before = {key: admin.dump(key) for key in admin.scan_iter()}
    for user in ("scheduler", "node", "dashboard", "admin"):
        row = doctor(login(server.url, user))["redis-scripts"]
        assert row["verdict"] == "ok"
        assert user.replace("admin", "scheduler, node, dashboard") in row["detail"]
    after = {key: admin.dump(key) for key in admin.scan_iter()}
    assert after == before
    scheduler.resume()
    node.resume()
    assert outcome(waiting.result()) == ("ok", None)
    assert "other:" in failures(login(server.url, "node"), "--set", "prefix=other")


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("proto-max-bulk-len", "64mb"),
        ("client-query-buffer-limit", "8mb"),
        ("client-output-buffer-limit", "normal 8mb 0 0"),
        ("client-output-buffer-limit", "normal 0 8mb 10"),
    ],
)
def test_doctor_warns_of_a_size_limit_below_the_pools(launch, folder, setting, value):
    server = launch(Redis(folder))
    assert doctor(server.url)["redis-limits"]["verdict"] == "ok"
    server.client.redis.config_set(setting, value)
    row = doctor(server.url)["redis-limits"]
    assert (row["verdict"], row["detail"].split()[0]) == ("warning", setting)
    assert doctor(server.url, "--set", "limits.job_mb=7")["redis-limits"]["verdict"] == "ok"


def test_the_check_of_rights_knows_every_command_of_the_scripts():
    scripts = {path.name: path.read_text() for path in (ROOT / "common/redis/lua").rglob("*.lua")}
    listed = scripts.pop("rights.lua").partition("local ARGUMENTS")[0]
    used = set(re.findall(r"call\('([A-Z]+)'", "".join(scripts.values())))
    assert "XADD" in used
    assert used - set(re.findall(r"\b[A-Z]+\b", listed)) == set()
