"""Host names: every address is tried, and slow name servers hold nothing else up."""

import os
import signal

import pytest

from support import Client, Node, Redis, Scheduler, host, wait_until
from support.impostors import NameServer
from support.servers import LOOPBACK, QUICK, AclRedis, Sentinel, free_port, login

SECOND, THIRD = "127.0.0.2", "127.0.0.3"


@pytest.fixture
def dns(launch, folder):
    return launch(NameServer(folder, {"queue.test": [LOOPBACK], "watch.test": [LOOPBACK]}))


def redis_at(folder, address, port, *options):
    (folder / address).mkdir()
    return Redis(folder / address, "--bind", address, "--port", port, *options)


def begin(request, daemon):
    request.addfinalizer(daemon.stop)
    return daemon.start(wait=False)


def leader(server):
    return server.client.redis.get("sandpool:scheduler")


@pytest.mark.parametrize("kind", [Scheduler, Node])
@pytest.mark.parametrize("url", ["redis://queue.test", "redis+sentinel://watch.test/main"])
def test_a_daemon_stops_while_its_look_up_hangs(request, folder, dns, kind, url):
    dns.withhold()
    daemon = begin(request, dns.confine(kind(folder, url, QUICK)))
    wait_until(lambda: "the name servers have not answered" in daemon.logs(), "a complaint", 40)
    daemon.stop()


def test_an_unknown_name_is_named_and_asked_for_again(request, launch, folder, dns):
    port = free_port()
    server = launch(redis_at(folder, LOOPBACK, port))
    scheduler = begin(request, dns.confine(Scheduler(folder, f"redis://new.test:{port}")))
    wait_until(lambda: "cannot look up new.test" in scheduler.logs(), "a complaint")
    dns.names["new.test"] = [LOOPBACK]
    wait_until(lambda: leader(server), "the scheduler to lead")
    scheduler.stop()


def test_every_address_of_a_name_is_tried(launch, folder, dns):
    port = free_port()
    master = launch(redis_at(folder, THIRD, port))
    launch(redis_at(folder, SECOND, port, "--replicaof", THIRD, port))
    dns.names["queue.test"] = [LOOPBACK, SECOND, THIRD]
    scheduler = launch(dns.confine(Scheduler(folder, f"redis://queue.test:{port}")))
    assert leader(master)
    assert "redis.down" not in scheduler.logs()


def test_daemons_reconnect_and_start_children_while_look_ups_hang(launch, folder, dns):
    server = launch(AclRedis(folder))
    url = f"redis://queue.test:{server.port}"
    launch(dns.confine(Scheduler(folder, login(url, "scheduler"))))
    node = launch(dns.confine(Node(folder, login(url, "node"))))
    admin = server.client.redis
    members = admin.hkeys("sandpool:nodes")
    chat = Client(login(server.url, "backend")).conversation()
    dns.withhold()

    def reconnect():
        for user in ("scheduler", "node"):
            admin.client_kill_filter(user=user)
        assert chat.output("echo 1", "shell") == "1\n"

    reconnect()
    wait_until(lambda: dns.withheld, "a look-up")
    for pid in host.with_role(node.pid, "worker"):
        os.kill(pid, signal.SIGKILL)
    reconnect()
    assert admin.hkeys("sandpool:nodes") == members


def test_a_late_answer_moves_a_daemon_to_the_names_new_address(launch, folder, dns):
    port = free_port()
    old, new = (launch(redis_at(folder, address, port)) for address in (LOOPBACK, SECOND))
    launch(dns.confine(Scheduler(folder, f"redis://queue.test:{port}")))
    dns.withhold()
    dns.names["queue.test"] = [SECOND]
    term = wait_until(lambda: leader(old), "the scheduler to lead")
    old.client.redis.client_kill_filter(_type="normal", skipme=True)
    wait_until(lambda: leader(old) not in (term, None), "a return to the old address")
    dns.release()
    wait_until(lambda: leader(new), "the move")


def test_a_hanging_look_up_of_a_sentinel_costs_no_lease(launch, folder, dns):
    master = launch(AclRedis(folder))
    own_dns = launch(NameServer(folder, dns.names))
    sentinel = launch(own_dns.confine(Sentinel(folder, master, master_host="queue.test")))
    url = login(f"redis+sentinel://watch.test:{sentinel.port}/main", "scheduler")
    launch(dns.confine(Scheduler(folder, url)))
    dns.withhold()
    sentinel.kill()
    wait_until(lambda: dns.withheld, "a look-up")
    admin, term = master.client.redis, leader(master)
    for _ in range(2):
        expiry = admin.pexpiretime("sandpool:scheduler")
        wait_until(lambda was=expiry: admin.pexpiretime("sandpool:scheduler") > was, "a renewal")
    assert leader(master) == term
    admin.client_kill_filter(user="scheduler")
    wait_until(lambda: leader(master) not in (term, None), "a return to the master by its name")
