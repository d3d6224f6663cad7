"""How `sandpool run` copes with a pool that is absent, full or interrupted.

The test answers jobs itself, on a real Redis, so that each mishap comes at a known moment.
"""

import contextlib
import subprocess

import msgpack
import pytest

from support import BUILD, Redis, Scheduler, wait_until


@pytest.fixture
def redis(launch, folder):
    return launch(Redis(folder))


class StandIn:
    """Plays the scheduler and a node."""

    def __init__(self, redis):
        self.redis = redis.client.redis
        self.redis.set("sandpool:scheduler", "stand-in")
        self.redis.zadd("sandpool:leases", {"stand-in": 1})

    def take(self):
        entry, fields = wait_until(lambda: self.redis.xrange("sandpool:jobs"), "a job")[0]
        self.redis.xdel("sandpool:jobs", entry)
        return msgpack.unpackb(fields[b"job"])

    def reply(self, job, **event):
        stream = f"sandpool:reply:{job.get('reply_to', job['conversation'])}"
        self.redis.xadd(stream, {"id": job["id"], "event": msgpack.packb(event)})


@pytest.fixture
def start(folder):
    with contextlib.ExitStack() as stack:

        def call(url, *words):
            command = [BUILD / "sandpool", "run", "--redis", url, "--out", folder / "out", *words]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = stack.enter_context(subprocess.Popen([*command, "--code", "1"], **pipes))
            stack.callback(process.kill)
            return process

        yield call


def ending(process):
    stdout, stderr = process.communicate(timeout=30)
    return process.returncode, stdout, stderr


def test_the_missing_part_of_a_pool_is_named_and_nothing_is_queued(launch, folder, redis, start):
    def complaint(url):
        code, _, stderr = ending(start(url, "--wait", "0"))
        assert code == 125
        return stderr

    assert "none.sock: No such file" in complaint(f"unix://{folder}/none.sock")
    assert "no scheduler" in complaint(redis.url)
    launch(Scheduler(folder, redis.url))
    assert "no node" in complaint(redis.url)
    assert redis.client.redis.xlen("sandpool:jobs") == 0


def test_it_waits_for_a_pool_that_is_starting(redis, start):
    process = start(redis.url)
    assert "waiting up to 10 s" in process.stderr.readline()
    pool = StandIn(redis)
    pool.reply(pool.take(), type="result", status="ok", stdout="served")
    assert ending(process)[:2] == (0, "served")


def test_it_gives_up_on_a_pool_that_goes_away(redis, start):
    pool = StandIn(redis)
    process = start(redis.url, "--wait", "0")
    pool.take()
    pool.redis.delete("sandpool:leases")
    code, _, stderr = ending(process)
    assert (code, "no node" in stderr, "may still run" in stderr) == (125, True, True)


def test_the_same_job_is_sent_again_after_each_mishap(redis, start):
    pool = StandIn(redis)
    process = start(redis.url, "--wait", "600")
    job = pool.take()
    error = {"code": "overloaded", "message": "full", "retry_after_ms": 10}
    pool.reply(job, type="result", status="rejected", error=error)
    assert pool.take() == job

    pool.reply(job, type="output", channel="stdout", text="once ")
    pool.reply(job | {"id": "another"}, type="result", status="ok", stdout="not ours")
    pool.redis.client_kill_filter(_type="normal", skipme=True)
    assert pool.take() == job

    assert pool.take() == job, "the job left the queue and no result came"
    pool.reply(job, type="result", status="ok", stdout="once only", duplicate=True)
    assert ending(process)[:2] == (0, "once only")


def test_a_retried_run_says_that_its_earlier_output_is_void(redis, start):
    pool = StandIn(redis)
    process = start(redis.url)
    job = pool.take()
    for attempt in (1, 2):
        pool.reply(job, type="started", attempt=attempt)
        pool.reply(job, type="output", channel="stdout", text=f"try {attempt}\n")
    pool.reply(job, type="result", status="ok", stdout="try 2\n")
    _, stdout, stderr = ending(process)
    assert (stdout, stderr.count("starts again")) == ("try 1\ntry 2\n", 1)


def test_no_file_is_saved_outside_the_folder_or_in_part(redis, start, folder):
    pool = StandIn(redis)
    process = start(redis.url)
    files = [{"path": path} for path in ("../escaped", f"{folder}/escaped", "short")]
    pool.reply(pool.take(), type="result", status="ok", revision=1, files=files)
    pool.reply(pool.take(), type="result", status="ok", data=b"half", size=8)
    code, _, stderr = ending(process)
    assert (code, stderr.count("cannot save")) == (125, 3)
    assert "the pool sent only a part of it" in stderr
    assert not (folder / "escaped").exists()
    assert list((folder / "out").iterdir()) == []
