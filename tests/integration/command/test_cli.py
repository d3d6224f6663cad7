"""The `sandpool` command: help, `up` as a supervisor, `status` and `doctor`."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import BUILD, Pool, Redis, Scheduler, host, wait_until
from support.held import HeldRun

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def sandpool(*words, program=BUILD / "sandpool", before=(), env=None):
    command = [*before, program, *map(str, words)]
    environment = os.environ | (env or {})
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60)


def child_of(pool, name):
    """Return the pid of one of the programs that `up` started, or None."""
    for pid in host.descendants(pool.pid):
        if host.parent(pid) == pool.pid and name in host.command_line(pid):
            return pid
    return None


@pytest.fixture
def public_copy(folder):
    """A copy of the program that any user can run, with no daemon beside it."""
    folder.chmod(0o755)
    return shutil.copy(BUILD / "sandpool", folder)


@pytest.mark.parametrize("verb", ["up", "run", "status", "doctor"])
def test_every_verb_is_listed_and_has_help(verb):
    assert f"\n  {verb} " in sandpool("--help").stdout
    done = sandpool(verb, "--help")
    assert (done.returncode, done.stdout.split()[:3]) == (0, ["usage:", "sandpool", verb])


def test_version():
    assert sandpool("--version").stdout.startswith("sandpool 0.")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "usage: sandpool VERB"),
        (["launch"], 'unknown verb "launch"'),
        (["up"], "--dir is required"),
        (["up", "--dir", "unused", "--workers", "0"], "--workers must be"),
        (["run"], "name a PROGRAM"),
        (["status"], "--redis"),
    ],
)
def test_a_mistaken_command_line_is_explained(words, cause, monkeypatch):
    monkeypatch.delenv("SANDPOOL_REDIS", raising=False)
    done = sandpool(*words)
    assert done.returncode == 2
    assert cause in done.stderr


def test_up_says_what_it_lacks(folder, public_copy):
    up = ("up", "--dir", folder / "pool")
    refusals = {
        "sudo": sandpool(*up, program=public_copy, before=AS_NOBODY),
        "redis-server is not on PATH": sandpool(*up, env={"PATH": str(folder)}),
        "sandpool-scheduler must be beside": sandpool(*up, program=public_copy),
        "too long": sandpool("up", "--dir", folder / "pool" / ("x" * 100)),
        "Not a directory": sandpool("up", "--dir", public_copy),
    }
    for cause, done in refusals.items():
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert not (folder / "pool").exists()


def test_up_stops_the_rest_when_the_node_cannot_start(folder):
    pool = Pool(folder, {"image": folder / "no-image"})
    message = pool.refusal()
    assert "no-image" in message
    assert "sandpool-worker could not start" in message
    assert not (pool.dir / "redis.sock").exists()


def test_up_passes_on_why_redis_cannot_start(folder):
    pool = Pool(folder)
    manifest = pool.dir / "redis/appendonlydir/appendonly.aof.manifest"
    manifest.parent.mkdir(parents=True)
    manifest.write_text("file lost.aof seq 1 type i\n")
    assert "lost.aof" in pool.refusal().partition("redis-server could not start")[2]


def test_up_restarts_each_program_that_dies(make_pool):
    pool = make_pool()
    chat = pool.conversation()
    chat.upload({"a.txt": "kept"})
    for count, name in enumerate(["redis-server", "sandpool-worker", "sandpool-scheduler"], 1):
        os.kill(child_of(pool, name), signal.SIGKILL)
        wait_until(lambda n=count: pool.logs().count("service.restarted") == n, name, 60)
        pool.client.close()
        assert chat.output("cat a.txt", "shell") == "kept"


def test_nothing_outlives_a_killed_up_and_the_folder_is_free_again(make_pool):
    pool = make_pool()
    processes = host.descendants(pool.pid)
    assert os.getpgid(child_of(pool, "redis-server")) != os.getpgid(pool.pid)
    pool.kill()
    wait_until(lambda: all(map(host.has_ended, processes)), "the pool's processes to end", 60)
    pool.start()
    assert pool.conversation().output("echo again", "shell") == "again\n"


def test_the_socket_is_for_the_sudo_user_and_workers_may_share_cpus(make_pool, public_copy):
    workers = len(os.sched_getaffinity(0)) + 1
    pool = make_pool(env={"SUDO_UID": "65534"}, workers=workers)
    pool.dir.parent.chmod(0o755)
    status = ("status", "--redis", pool.url, "--json")
    done = sandpool(*status, program=public_copy, before=AS_NOBODY)
    assert json.loads(done.stdout)["workers"] == workers
    stranger = ["setpriv", "--reuid=65533", "--regid=65534", "--clear-groups"]
    assert "Permission denied" in sandpool(*status, program=public_copy, before=stranger).stderr


def test_status_counts_waiting_jobs(launch, folder):
    redis = launch(Redis(folder))
    tickets = [redis.client.conversation().start("pass") for _ in range(3)]
    done = sandpool("status", "--redis", redis.url, "--json")
    expected = {"queued": 3, "running": 0, "workers": 0, "scheduler": False, "healthy": False}
    assert expected.items() <= json.loads(done.stdout).items()
    launch(Scheduler(folder, redis.url))
    tickets[-1].wait_for("accepted")
    table = sandpool("status", env={"SANDPOOL_REDIS": redis.url}).stdout
    summary = r"queued 3 oldest \S+ m?s running 0 workers 0 scheduler active"
    assert re.search(summary, " ".join(table.split()))


def test_status_counts_running_jobs_and_workers(pool, chat):
    wait_until(
        lambda: not pool.client.redis.xlen("sandpool:jobs"), "earlier tests' jobs to end", 60
    )
    with HeldRun(pool, chat):
        waiting = chat.start("true", "shell")
        waiting.wait_for("accepted")
        status = json.loads(sandpool("status", "--redis", pool.url, "--json").stdout)
    waiting.result()
    assert (status["queued"], status["running"], status["workers"]) == (1, 1, pool.workers)


def test_status_names_a_redis_that_is_not_there(folder):
    done = sandpool("status", "--redis", f"unix://{folder}/none.sock")
    assert (done.returncode, done.stdout) == (1, "")
    assert "none.sock: No such file" in done.stderr


def faults(*words, **options):
    """Return doctor's exit code and {check: verdict} for those that are not ok."""
    done = sandpool("doctor", "--json", *words, **options)
    found = {name: row for name, row in json.loads(done.stdout).items() if row["verdict"] != "ok"}
    assert all(row["remedy"] for row in found.values())
    return done.returncode, {name: row["verdict"] for name, row in found.items()}


def test_doctor_passes_a_machine_that_runs_a_pool(pool):
    assert faults("--redis", pool.url) == (0, {})


def test_doctor_finds_what_a_machine_lacks(folder, public_copy):
    assert faults("--set", f"image={folder}") == (1, {"image": "failed"})
    assert faults(env={"PATH": str(folder)}) == (1, {"redis-server": "failed"})
    assert faults(program=public_copy, before=AS_NOBODY)[1]["root"] == "failed"
    powerless = ["setpriv", "--bounding-set=-sys_admin", "--inh-caps=-sys_admin"]
    lacking = {"namespaces": "failed", "overlayfs": "failed", "disk": "warning"}
    assert faults(before=powerless) == (1, lacking)
    hide = 'umount --recursive /sys/fs/cgroup && exec "$@"'
    without_cgroups = ["unshare", "--mount", "--propagation=private", "sh", "-c", hide, "-"]
    assert faults(before=without_cgroups) == (1, {"cgroups": "failed"})


@pytest.mark.parametrize(
    ("setting", "own_mb"),
    [("standby_s=300", 1090), ("standby_s=0", 410), ("isolation=gvisor", 710)],
)
def test_doctor_counts_the_memory_of_what_waits_for_jobs(setting, own_mb):
    def finding(run_mb):
        words = ["doctor", "--json", "--set", setting, "--set", f"limits.max_memory_mb={run_mb}"]
        one_cpu = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
        return json.loads(sandpool(*words, before=one_cpu).stdout)["memory"]

    room_mb = (os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20) - own_mb
    assert [finding(run_mb)["verdict"] for run_mb in (room_mb, room_mb + 1)] == ["ok", "warning"]
    assert f"about {own_mb} MB for the pool itself" in finding(room_mb)["detail"]


def test_doctor_finds_what_is_wrong_with_a_redis(launch, folder):
    assert faults("--redis", f"unix://{folder}/none.sock") == (1, {"redis": "failed"})
    redis = launch(Redis(folder))
    warnings = {"redis-aof": "warning", "redis-memory": "warning"}
    assert faults("--redis", redis.url) == (0, warnings)
    redis.client.redis.config_set("maxmemory-policy", "allkeys-lru")
    assert faults("--redis", redis.url) == (1, warnings | {"redis-policy": "failed"})
    assert "maxmemory-policy noeviction" in sandpool("doctor", "--redis", redis.url).stdout
