"""Redis at a distance: Sentinel, and connections that die in silence."""

import pytest
import redis

from support import Client, Node, Scheduler, outcome, wait_until
from support.servers import (
    FORGIVING,
    LOOPBACK,
    QUICK,
    AclRedis,
    HeldAppend,
    Sentinel,
    SilentProxy,
    append,
    login,
    password,
    status,
)

REPLICATION = ["--masteruser", "replica", "--masterauth", password("replica")]
REPLICATION += ["--repl-diskless-sync-delay", "0"]


def start_daemons(launch, folder, url):
    scheduler = launch(Scheduler(folder, login(url, "scheduler"), FORGIVING))
    return scheduler, launch(Node(folder, login(url, "node"), FORGIVING))


def sentinel_url(*sentinels, master="main"):
    return f"redis+sentinel://{','.join(each.host for each in sentinels)}/{master}"


def back_end(server):
    return Client(login(server.url, "backend"))


def test_sentinels_that_are_down_or_hung_are_passed_over(launch, folder):
    master = launch(AclRedis(folder))
    dead, hung, good = (launch(Sentinel(folder, master)) for _ in range(3))
    dead.kill()
    hung.pause()
    scheduler = launch(Scheduler(folder, login(sentinel_url(dead, hung, good), "scheduler"), QUICK))
    url = login(sentinel_url(dead, good), "dashboard")
    wait_until(lambda: "active" in status(url).stdout, "the scheduler in the status")
    unknown = status(login(sentinel_url(good, master="other"), "dashboard"))
    assert "does not know that master" in unknown.stderr

    hung.kill()
    good.kill()
    terms = scheduler.logs().count("scheduler.leading")
    master.client.redis.client_kill_filter(user="scheduler")
    wait_until(
        lambda: scheduler.logs().count("scheduler.leading") > terms, "a return to the master"
    )


def test_sentinels_can_need_a_password_of_their_own(launch, folder, monkeypatch):
    sentinel = launch(Sentinel(folder, launch(AclRedis(folder)), "hush-watch"))
    url = login(sentinel_url(sentinel), "scheduler")
    logs = Scheduler(folder, url).refusal()
    assert "a sentinel failed: NOAUTH" in logs
    (folder / "secret").write_text("hush-watch\n")
    with Scheduler(folder, url, {"redis.sentinel_password_file": folder / "secret"}) as scheduler:
        logs += scheduler.logs()
    monkeypatch.setenv("SANDPOOL_SENTINEL_PASSWORD", "hush-watch")
    assert "hush" not in logs + launch(Scheduler(folder, url)).logs()


def test_sentinels_can_share_the_masters_login(launch, folder):
    sentinel = launch(Sentinel(folder, launch(AclRedis(folder)), "hush-watch"))
    rights = ["on", f">{password('dashboard')}", "+ping", "+sentinel|get-master-addr-by-name"]
    sentinel.client.redis.execute_command("ACL", "SETUSER", "dashboard", *rights)
    assert "queued" in status(login(sentinel_url(sentinel), "dashboard")).stdout


def order_fail_over(sentinel):
    try:
        return sentinel.client.redis.execute_command("SENTINEL", "FAILOVER", "main")
    except redis.ResponseError:
        return False


@pytest.mark.parametrize("fate", ["survives", pytest.param("dies", marks=pytest.mark.slow)])
def test_after_a_fail_over_resends_lose_and_double_nothing(launch, folder, fate):
    old = launch(AclRedis(folder, *REPLICATION))
    new = launch(AclRedis(folder, *REPLICATION, "--replicaof", LOOPBACK, old.port))
    wait_until(lambda: new.client.redis.info()["master_link_status"] == "up", "replication", 60)
    sentinel = launch(Sentinel(folder, old))
    daemons = start_daemons(launch, folder, sentinel_url(sentinel))
    chat = back_end(old).conversation()
    jobs = [append(chat, number) for number in (0, 1, 3)]
    chat.client.result(jobs[0])

    # From here on the replica misses everything, and no sentinel can demote the old master.
    old.client.redis.execute_command("ACL", "SETUSER", "replica", "off")
    old.client.redis.client_kill_filter(_type="replica")
    old.client.redis.execute_command("ACL", "SETUSER", "sentinel", "-slaveof", "-replicaof")
    chat.client.result(jobs[1])
    held = HeldAppend(daemons[1], chat, 2)
    chat.client.send(jobs[2])
    if fate == "dies":
        old.kill()
    else:
        wait_until(lambda: order_fail_over(sentinel), "the sentinel to accept a fail-over")
    wait_until(lambda: sentinel.master_port() == new.port, "the fail-over", 60)

    chat = back_end(new).conversation(chat.name)
    results = [chat.client.result(job) for job in jobs[:2]]
    results += [held.release(chat.client.send(held.job)), chat.client.result(jobs[2])]
    assert [outcome(each) for each in results] == [("ok", None)] * 4
    assert results[1]["duplicate"]
    assert chat.download("log") == b"0\n1\n2\n3\n"
    if fate == "survives":
        assert old.client.redis.info()["role"] == "master"
        assert all("name another master" in daemon.logs() for daemon in daemons)


def test_silently_dropped_connections_are_noticed_and_replaced(launch, folder):
    server = launch(AclRedis(folder))
    proxy = launch(SilentProxy(server.port))
    daemons = start_daemons(launch, folder, proxy.url)
    # A stand-by's reading connection is the one that has nothing to say.
    stand_by = launch(Scheduler(folder, login(proxy.url, "scheduler"), QUICK))
    wait_until(lambda: proxy.connections == 6, "two connections from each daemon")
    proxy.forget()
    assert back_end(server).conversation().output("echo 1", "shell") == "1\n"
    wait_until(lambda: proxy.connections == 6, "every connection to be replaced")
    for daemon in (*daemons, stand_by):
        wait_until(lambda each=daemon: "stopped answering" in each.logs(), "the complaint")
