"""isolation=gvisor: what is particular to it, and a sample of what it must do like the other mode.

`make test-gvisor` runs the other tests of runs and languages in this mode.
"""

import io
import itertools
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from support import (
    BUILD,
    GVISOR,
    MB,
    PRELOADED,
    Node,
    Redis,
    Scheduler,
    changes,
    host,
    outcome,
    wait_until,
)
from support.client import PATIENCE_S
from support.held import HeldRun
from support.idle import wait_until_idle
from support.pictures import assert_colour, picture, view
from support.timeouts import time_out

NAMESPACES = {"isolation": "namespaces"}
DISK_MB, PROCESSES = 32, 8
# By a worker that preloads nothing: two interpreters, and one for a command.
PARKED = 3
RANDOM_THINGS = """
    import json, multiprocessing, os, random, secrets, ssl, tempfile, uuid, numpy
    found = [random.random(), numpy.random.rand(), numpy.random.default_rng().random()]
    found += [os.urandom(8).hex(), secrets.token_hex(), ssl.RAND_bytes(8).hex(), uuid.uuid4().hex]
    found += [tempfile.mktemp(), multiprocessing.current_process().authkey.hex()]
    found += [open("/dev/urandom", "rb").read(8).hex()]
    files = [f"{folder}/left" for folder in ("/tmp", "/dev/shm", "/run/home", "/run/job", ".")]
    print(json.dumps([found, [file for file in files if os.path.exists(file)]]))
    for file in files:
        open(file, "w").close()
"""

# (status, language, code, limits)
MIX = [
    ("ok", "python", "open('out', 'w').write('x')", None),
    ("ok", "shell", "setsid sleep 60 &", None),
    ("error", "python", "import os; os.kill(os.getpid(), 9)", None),
    ("timeout", "python", "while True: pass", {"timeout_ms": 30}),
    ("out_of_memory", "python", "b'x' * (200 << 20)", {"memory_mb": 16}),
]


@pytest.fixture(scope="module")
def pool(make_module_pool):
    limits = {"limits.disk_mb": DISK_MB, "limits.processes": PROCESSES}
    return make_module_pool(GVISOR | PRELOADED | limits)


@pytest.mark.slow
def test_a_run_has_a_kernel_of_its_own(chat):
    assert chat.call("capabilities")["isolation"] == "gvisor"
    code = "import os; print(os.uname().release, os.path.exists('/proc/sentry-meminfo'))"
    release, is_gvisor = chat.output(code).split()
    assert (release != os.uname().release, is_gvisor) == (True, "True")


def test_the_hosts_processes_are_confined(pool, chat):
    [worker] = host.with_role(pool.pid, "worker")
    with HeldRun(pool, chat) as held:
        pids = [held.pid, *host.descendants(held.pid)]
        names = {host.command_line(pid).partition(" ")[0] for pid in pids}
        assert {"runsc", "runsc-gofer", "runsc-sandbox"} <= names
        [cgroup] = {str(host.cgroups_of(pid)) for pid in pids}
        assert "/sandpool-" in cgroup
        for pid in pids:
            status = host.status(pid)
            assert min(map(int, status["Uid"].split())) >= host.FIRST_CELL_UID
            assert status["NoNewPrivs"] == "1"
            assert status["Cpus_allowed_list"] == host.status(worker)["Cpus_allowed_list"]
            for kind in ("user", "net", "pid", "mnt"):
                assert os.readlink(f"/proc/{pid}/ns/{kind}") != os.readlink(f"/proc/self/ns/{kind}")
            assert Path(f"/proc/{pid}/net/route").read_text().splitlines()[1:] == []
            assert not Path(f"/proc/{pid}/root{pool.dir}").exists()
            assert str(pool.dir) not in Path(f"/proc/{pid}/mountinfo").read_text()
        assert outcome(held.release()) == ("ok", None)


def test_runs_from_one_checkpoint_share_no_random_numbers_or_files(pool):
    first, second = (json.loads(pool.conversation().output(RANDOM_THINGS)) for _ in range(2))
    assert set(first[0]) & set(second[0]) == set()
    assert first[1] == second[1] == []


def test_a_large_workspace_is_read_and_changed(chat):
    chat.upload({"sales.csv": "amount\n" + "2\n" * MB, "old.txt": "a", "gone.txt": "b"})
    result = chat.run(
        """
        import os, sys, pandas
        print(pandas.read_csv("/mnt/data/sales.csv").amount.sum(), sys.stdin.read())
        open("/home/user/old.txt", "a").write("b")
        os.rename("gone.txt", "new.txt")
        """,
        stdin="given",
    )
    assert result["stdout"] == f"{2 * MB} given\n"
    assert changes(result) == {"old.txt": "modified", "gone.txt": "deleted", "new.txt": "created"}
    assert chat.download("old.txt") == b"ab"


def test_a_command_runs_and_skills_are_there(chat):
    assert outcome(chat.call("skill_mount", name="xlsx")) == ("ok", None)
    assert chat.output("echo $((6 * 7)); cat /skills/xlsx/SKILL.md", "shell").startswith("42\n---")


def test_a_picture_is_viewed(chat):
    data = io.BytesIO()
    Image.new("RGB", (80, 40), "red").save(data, "PDF")
    assert_colour(picture(view(chat, data.getvalue())), (9, 9), (255, 0, 0))


def test_output_is_live_and_a_run_can_be_cancelled(pool, chat):
    with HeldRun(pool, chat, "echo early; echo x >new", stream=True) as held:
        held.ticket.wait_until(lambda: held.ticket.output() == "early\n")
        assert chat.call("cancel", target=held.ticket.id)["cancelled"]
        result = held.ticket.result()
        assert host.has_ended(held.pid)
    assert (result["status"], result["stdout"], result["files"]) == ("cancelled", "early\n", [])


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "print('x' * 600_000)"),
        ("shell", "/usr/bin/python3 -c \"print('x' * 600_000)\" >/dev/stdout"),
        ("js", "console.log('x'.repeat(600_000)); process.exit()"),
    ],
)
def test_one_write_of_more_than_a_pipe_holds_arrives_whole(chat, language, code):
    stdout = chat.run(code, language, limits={"output_chars": 1_000_000})["stdout"]
    assert (len(stdout), stdout.strip("x")) == (600_001, "\n")


def test_of_the_inits_descriptors_a_program_can_open_only_its_own_output(chat):
    code = "for n in {0..20}; do { echo x >/proc/1/fd/$n && echo y >>opened; } 2>/dev/null; done"
    result = chat.shell(code)
    assert (result["stdout"], result["stderr"]) == ("x\nx\n", "x\nx\n")
    assert chat.download("opened") == b"y\n" * 4


def test_time_is_limited(chat):
    result = time_out(chat, "print('before'); open('started', 'w')\nwhile True: pass").result
    assert result["stdout"] == "before\n"


def test_memory_is_limited_without_counting_the_template(chat):
    code = "import pandas; a = b'x' * (40 << 20); print('fits'); b = b'x' * (40 << 20); print('no')"
    result = chat.run(code, limits={"memory_mb": 64})
    assert (outcome(result), result["stdout"]) == (("out_of_memory", "out_of_memory"), "fits\n")


def test_processes_and_the_disk_are_limited(chat):
    result = chat.run("""
        import threading, time
        try:
            for _ in range(100):
                threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        except RuntimeError:
            print(threading.active_count())
        with open("/tmp/.flood", "wb") as file:
            for _ in range(100):
                file.write(bytes(1 << 20))
    """)
    assert result["stdout"] == f"{PROCESSES}\n"
    assert "No space left on device" in result["stderr"]
    assert "limits.disk_mb" in result["error"]["message"]


def test_a_node_without_runsc_does_not_fall_back(launch, folder):
    redis = launch(Redis(folder))
    for runsc, cause in [(folder / "none", "needs runsc"), ("/bin/false", "died before")]:
        assert cause in Node(folder, redis.url, GVISOR | {"gvisor.runsc": runsc}).refusal()


def test_a_weaker_node_cannot_join_or_stay(launch, folder):
    redis = launch(Redis(folder))
    early = launch(Node(folder, redis.url, NAMESPACES))
    launch(Scheduler(folder, redis.url, GVISOR))
    wait_until(lambda: early.process.poll() == 1, "the node that came first to give up")
    early.kill()
    assert "isolation=gvisor" in early.logs()
    assert "isolation=gvisor" in Node(folder, redis.url, NAMESPACES).refusal()
    assert redis.client.redis.hlen("sandpool:nodes") == 0


def test_doctor_checks_runsc(folder):
    def finding(*words):
        command = [BUILD / "sandpool", "doctor", "--json", "--set", "isolation=gvisor", *words]
        return json.loads(subprocess.run(command, capture_output=True).stdout)["isolation"]

    assert finding()["verdict"] == "ok"
    old = folder / "runsc"
    old.write_text("#!/bin/sh\necho runsc version 0.0~20221219.0\n")
    old.chmod(0o755)
    for runsc in (old, folder / "none"):
        assert finding("--set", f"gvisor.runsc={runsc}")["verdict"] == "failed"


def holdings(node, chat):
    """A worker keeps a little of its latest conversation, so that is always the same one."""
    chat.output("pass")
    [worker] = host.with_role(node.pid, "worker")

    def is_restocked():
        cells = host.node_cgroups(node.name)
        names = {cell.name for cell in cells if cell.name.count("-") == 2 and cell.name[0] == "w"}
        states = [host.status(pid).get("State", "X")[0] for pid in host.descendants(worker)]
        counts = {len(names), len(host.children(worker)), states.count("T")}
        return counts == {PARKED} and "R" not in states

    wait_until(is_restocked, "the used sandboxes to be replaced", PATIENCE_S)
    return {
        "descriptors": host.descriptor_count(worker),
        "mounts": Path(f"/proc/{worker}/mountinfo").read_text().count(" /run/sandpool/"),
        "cgroups": len(host.node_cgroups(node.name)),
    }


def kill_in_mid_run(node, chat, victim):
    """Kill one of runsc's processes, or else the worker, and see the job tried again."""
    with HeldRun(node, chat, stream=True) as held:
        family = {host.command_line(p).partition(" ")[0]: p for p in host.descendants(held.pid)}
        os.kill(family.get(victim, host.parent(held.pid)), signal.SIGKILL)
        held.ticket.wait_until(lambda: len(held.ticket.of_type("started")) == 2)
        chat.call("cancel", target=held.ticket.id)
        assert held.ticket.result()["status"] == "cancelled"


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("runs", [7, pytest.param(1000, marks=pytest.mark.full_size)])
def test_runs_and_kills_leave_no_sandbox_mount_or_cgroup(launch, folder, runs):
    redis = launch(Redis(folder))
    launch(Scheduler(folder, redis.url, GVISOR))
    node = launch(Node(folder, redis.url, GVISOR))
    chats = [redis.client.conversation() for _ in range(2)]
    chats[0].upload({"ballast": bytes(MB)})
    baseline, seen = holdings(node, chats[0]), set()
    for number, chat, (status, language, code, limits) in zip(
        range(runs), itertools.cycle(chats), itertools.cycle(MIX), strict=False
    ):
        seen |= {(pid, host.start_time(pid)) for pid in host.descendants(node.pid)}
        assert chat.run(code, language, limits=limits)["status"] == status
        if number % 250 == 1:
            kill_in_mid_run(node, chat, "worker")
        elif number % 20 == 3:
            kill_in_mid_run(node, chat, "runsc-sandbox")
    assert holdings(node, chats[0]) == baseline
    node.stop()
    assert host.node_cgroups(node.name) == []
    assert [pid for pid, since in seen if since and host.start_time(pid) == since] == []


def test_warming_leaves_a_saved_program_no_built_in_of_a_snippet(make_pool):
    pool = make_pool(GVISOR)
    wait_until_idle(pool)
    result = pool.conversation().run("display(1)", path="a.py")
    assert "NameError: name 'display' is not defined" in result["stderr"]
