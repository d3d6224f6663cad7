"""Starting, stopping and restarting the programs, together and one by one."""

import os
from pathlib import Path

import pytest

from support import Node, Pool, Redis, Scheduler, host, wait_until
from support.client import PATIENCE_S
from support.held import HeldRun


@pytest.fixture
def redis(launch, folder):
    return launch(Redis(folder))


def test_up_resumes_files_replies_and_the_journal(make_pool):
    pool = make_pool()
    chat = pool.conversation()
    chat.upload({"in.txt": "uploaded"})
    first = chat.shell("echo $RANDOM >>log", id="once")
    stored = chat.list()

    pool.restart()

    assert first in pool.client.replies(chat.name)
    assert chat.list() == stored
    assert chat.shell("echo $RANDOM >>log", id="once") == first | {"duplicate": True}
    result = chat.shell("cat in.txt; wc -l <log; touch new")
    assert result["stdout"] == "uploaded1\n"
    assert result["revision"] > first["revision"]


def test_up_drains_on_sigterm_and_leaves_nothing_behind(make_pool):
    pool = make_pool()
    chat = pool.conversation()
    with HeldRun(pool, chat, after="echo running >>log") as held:
        running = held.ticket
        chat.start("echo waiting >>log", "shell").wait_for("accepted")
        processes = host.descendants(pool.pid)
        pool.process.terminate()
        wait_until(lambda: "node.draining" in pool.logs(), "the node to drain")
    pool.process.wait(PATIENCE_S)
    pool.stop()

    wait_until(lambda: all(map(host.has_ended, processes)), "the pool's processes to end")
    assert str(pool.dir) not in Path("/proc/self/mountinfo").read_text()
    pool.start()
    assert [event["type"] for event in running.events()] == ["accepted", "started", "result"]
    assert chat.download("log") == b"running\nwaiting\n"


def test_up_runs_a_durable_private_bounded_redis(pool):
    config = pool.client.redis.config_get("*")
    assert (config["appendonly"], config["maxmemory-policy"]) == ("yes", "noeviction")
    assert int(config["maxmemory"]) > 0
    assert config["port"] == "0"
    assert (pool.dir / "redis.sock").stat().st_mode & 0o007 == 0


def test_a_second_up_in_the_same_folder_refuses_and_harms_nothing(pool, chat):
    assert str(pool.dir) in Pool(pool.dir.parent).refusal()
    assert chat.output("print('unharmed')") == "unharmed\n"


def test_a_job_waits_for_a_scheduler_and_then_for_a_node(launch, folder, redis):
    ticket = redis.client.conversation().start("print('served')")
    launch(Scheduler(folder, redis.url))
    ticket.wait_for("accepted")
    assert ticket.poll() == ["accepted"]
    launch(Node(folder, redis.url))
    assert ticket.result()["stdout"] == "served\n"


def test_a_new_scheduler_picks_up_running_and_waiting_jobs(launch, folder, redis):
    scheduler = launch(Scheduler(folder, redis.url))
    node = launch(Node(folder, redis.url))
    chat = redis.client.conversation()
    with HeldRun(node, chat, after="echo first >>log"):
        chat.start("echo second >>log", "shell").wait_for("accepted")
        scheduler.kill()
        scheduler.start()
    assert chat.download("log") == b"first\nsecond\n"


def test_the_store_alone_holds_files_and_the_journal(folder):
    results = []
    for _ in range(2):
        with Redis(folder) as redis, Scheduler(folder, redis.url), Node(folder, redis.url):
            chat = redis.client.conversation("kept")
            assert redis.client.replies("kept") == []
            results.append(chat.shell("echo line >>log", id="once"))
            assert chat.download("log") == b"line\n"
    assert results[1] == results[0] | {"duplicate": True}


def test_the_store_states_its_format(pool):
    assert (pool.store / "format").read_text() == "sandpool-store 1\n"


def test_a_node_refuses_a_store_of_another_format(folder, redis):
    node = Node(folder, redis.url)
    node.store.mkdir()
    (node.store / "format").write_text("sandpool-store 2\n")
    assert "format" in node.refusal()
    assert (node.store / "format").read_text() == "sandpool-store 2\n"


def test_a_node_refuses_to_start_without_cgroups(folder, redis):
    node = Node(folder, redis.url)
    hide_cgroups = 'umount --recursive /sys/fs/cgroup && exec "$@"'
    node.command[:0] = [
        "unshare",
        "--mount",
        "--propagation=private",
        "sh",
        "-c",
        hide_cgroups,
        "-",
    ]
    message = node.refusal()
    assert "cgroup" in message
    assert "umount" not in message


def test_a_node_refuses_to_start_when_it_cannot_make_namespaces(folder, redis):
    node = Node(folder, redis.url)
    node.command[:0] = ["setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"]
    message = node.refusal()
    assert "not permitted" in message
    assert "setpriv" not in message
    assert host.node_cgroups(node.name) == []


def test_a_node_keeps_cells_beneath_its_own_cgroup_and_removes_them(launch, folder, redis):
    launch(Scheduler(folder, redis.url))
    node = launch(Node(folder, redis.url))
    own = host.cgroups_of(os.getpid())
    with HeldRun(node, redis.client.conversation()) as run:
        cell = host.cgroups_of(run.pid)
    for controller in ("memory", "pids", "cpuset", "cpu"):
        hierarchy = controller if controller in own else ""
        assert Path(cell[hierarchy]).is_relative_to(Path(own[hierarchy], f"sandpool-{node.name}"))
    node.stop()
    assert host.node_cgroups(node.name) == []


def test_a_successor_clears_up_after_a_killed_node(launch, folder, redis):
    launch(Scheduler(folder, redis.url))
    node = launch(Node(folder, redis.url))
    chat = redis.client.conversation()
    chat.output("print('kept', file=open('a.txt', 'w'))")
    orphans = host.descendants(node.pid)

    node.kill()
    node.start()

    wait_until(lambda: all(map(host.has_ended, orphans)), "the old processes to end")
    assert chat.output("cat a.txt", "shell") == "kept\n"
    node.stop()
    assert host.node_cgroups(node.name) == []
