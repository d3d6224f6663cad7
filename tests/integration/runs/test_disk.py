"""The capped disk that takes what a run writes, and pools that do without one."""

import contextlib
import hashlib
import json
import mmap
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support import BUILD, MB, changes, host, outcome, unique, wait_until
from support.held import HeldRun
from support.idle import wait_until_idle
from support.steps import Tracer, at_commit

CAP_MB = 64
# Above what is copied into a cell, so that the workspace is an overlay.
OVERLAID = {"large.bin": bytes(MB)}
ROOM = "import os; s = os.statvfs('/tmp'); print(s.f_bavail * s.f_frsize >> 20, os.listdir('/tmp'))"
FLOOD = """
    import errno, os, time
    def flood(path):
        with open(path, "wb", buffering=0) as file:
            try:
                for _ in range(200):
                    file.write(bytes(1 << 20))
            except OSError as error:
                print(errno.errorcode[error.errno], file.tell() >> 20)
"""


@pytest.fixture(scope="module")
def host_disk(tmp_path_factory):
    """A file system of its own for disk.dir, whose free room shows what the pool holds."""
    folder = tmp_path_factory.mktemp("host-disk")
    image, place = folder / "image", folder / "mounted"
    place.mkdir()
    subprocess.run(
        ["mkfs.ext4", "-q", "-b4096", "-m0", "-O^has_journal", image, "128m"], check=True
    )
    subprocess.run(["mount", "-o", "loop", image, place], check=True)
    yield place
    wait_until(lambda: not devices(place), "the pool's loop devices to go")
    subprocess.run(["umount", place], check=True)


@pytest.fixture(scope="module")
def small(host_disk, make_module_pool):
    tenants = {"tenant.less.limits.disk_mb": 16, "tenant.more.limits.disk_mb": 200}
    return make_module_pool({"limits.disk_mb": CAP_MB, "disk.dir": host_disk} | tenants)


def devices(folder):
    """Return the loop devices whose files are in a folder."""
    found = []
    for link in Path("/sys/block").glob("loop*/loop/backing_file"):
        with contextlib.suppress(OSError):
            if link.read_text().startswith(f"{folder}/"):
                found.append(f"/dev/{link.parts[3]}")
    return found


def used_mb(folder):
    room = os.statvfs(folder)
    return (room.f_blocks - room.f_bfree) * room.f_frsize // MB


def holds(device, text):
    """Search what has reached a device's file, past every cache."""
    with open(os.open(device, os.O_RDONLY | os.O_DIRECT), "rb", buffering=0) as disk:
        block = mmap.mmap(-1, 4 * MB)
        while size := disk.readinto(block):
            if block.find(text.encode(), 0, size) >= 0:
                return True
    return False


def assert_unused(pool):
    assert pool.conversation().output(ROOM) == f"{CAP_MB} []\n"


def test_a_run_writes_copies_and_appends_to_more_than_its_memory(chat):
    limits = {"memory_mb": 24}
    chat.output("yes | head -c 48M >/tmp/a && cp /tmp/a a && rm /tmp/a", "shell", limits=limits)
    result = chat.shell("cp a b && echo end >>a", limits=limits)
    assert (result["status"], result["warnings"]) == ("ok", [])
    lines = b"y\n" * (24 * MB)
    assert {file["path"]: file["sha256"] for file in result["files"]} == {
        "a": hashlib.sha256(lines + b"end\n").hexdigest(),
        "b": hashlib.sha256(lines).hexdigest(),
    }


def test_sort_and_duckdb_spill_to_the_disk(chat):
    sort = "yes $(printf %0999d 0) | head -n 60000 | sort | wc -l"
    assert chat.output(sort, "shell", limits={"memory_mb": 32}) == "60000\n"
    query = """
        import duckdb
        wide = "select repeat(md5(range::text), 12) as text from range(600000)"
        duckdb.sql(f"create table rows as {wide}")
        print(duckdb.sql("select sum(length(text)) from rows").fetchone()[0])
        spilled = "select bool_and(path like '/tmp/%') from duckdb_temporary_files()"
        print(duckdb.sql(spilled).fetchone()[0])
    """
    result = chat.run(query, limits={"memory_mb": 160})
    assert (result["stdout"], result["files"], result["warnings"]) == ("230400000\nTrue\n", [], [])


def test_running_out_of_memory_does_not_blame_files_on_the_disk(chat):
    code = "open('/dev/shm/a', 'wb').write(b'x' * 10**9)  # extractall"
    message = chat.run(code, limits={"memory_mb": 32})["error"]["message"]
    assert "write large ones to /tmp" in message
    assert "counts the files" not in message
    assert "unpack only" not in message


def test_a_huge_sparse_file_is_refused_unread(chat):
    result = chat.shell("truncate -s 15T huge")
    assert result["omitted"] == [{"path": "huge", "reason": "too_large"}]


@pytest.mark.parametrize("others", [{}, OVERLAID], ids=["copied", "overlaid"])
def test_a_swallowed_error_at_the_cap_is_named_and_spoils_no_stored_file(small, others):
    chat = small.conversation()
    chat.upload({"good.csv": "whole", "source.csv": "whole"} | others)
    result = chat.run(f"""{FLOOD}
    open("new.txt", "w").write("kept")
    flood("good.csv")
    os.remove("source.csv")
    """)
    error, written_mb = result["stdout"].split()
    assert (result["status"], error) == ("ok", "ENOSPC")
    assert CAP_MB - 2 <= int(written_mb) <= CAP_MB
    assert f"{CAP_MB} MB (limits.disk_mb)" in result["warnings"][0]
    assert result["omitted"] == [{"path": "good.csv", "reason": "disk_full"}]
    assert changes(result) == {"new.txt": "created"}
    assert chat.download("good.csv") == chat.download("source.csv") == b"whole"
    assert_unused(small)


def test_the_cap_is_named_although_the_program_cleared_up(small):
    code = f"{FLOOD}\n    flood('/tmp/a'); time.sleep(0.5); os.remove('/tmp/a')"
    assert "limits.disk_mb" in small.conversation().run(code)["warnings"][0]


def test_tmp_and_the_workspace_share_the_cap(small):
    chat = small.conversation()
    assert chat.shell("head -c 60M /dev/zero >/tmp/.a")["warnings"] == []
    result = chat.shell("fallocate -l 63M /tmp/.a && head -c 2M /dev/zero >b")
    assert outcome(result) == ("error", "nonzero_exit")
    assert "No space left on device" in result["stderr"]
    assert "limits.disk_mb" in result["error"]["message"]


def test_each_tenant_has_its_own_cap(small):
    for tenant, cap_mb in [("less", 16), ("more", 200), ("other", CAP_MB), ("less", 16)]:
        assert small.conversation(tenant=tenant).output(ROOM) == f"{cap_mb} []\n"


def test_the_number_of_files_is_capped(small):
    chat = small.conversation()
    code = """
        import os
        try:
            for number in range(200_000):
                os.mknod(f"/tmp/.{number}")
        except OSError as error:
            print(error.strerror)
    """
    result = chat.run(code)
    assert result["stdout"] == "No space left on device\n"
    assert "limits.workspace_files" in result["warnings"][0]
    assert_unused(small)


@pytest.mark.parametrize(
    "code",
    [
        "import tempfile; held = tempfile.TemporaryFile(); held.write(bytes(20 << 20))",
        "import os; open('/tmp/.a', 'wb').write(bytes(900_000)); os.chmod('/tmp/.a', 0)",
        "import os; os.chdir('/tmp')\nfor _ in range(1500): os.mkdir('.d'); os.chdir('.d')",
    ],
    ids=["open and nameless", "small", "deep"],
)
def test_the_next_run_has_the_whole_cap(small, code):
    first, second = small.conversation().start(code), small.conversation().start(ROOM)
    assert first.result()["status"] == "ok"
    assert second.result()["stdout"] == f"{CAP_MB} []\n"


@pytest.mark.parametrize("size", ["4K", "8M"])
def test_no_bytes_stay_on_the_hosts_disk(small, host_disk, size):
    secret = unique("secret")
    write = f"yes {secret} | head -c {size} | dd of=/tmp/.a bs=1M oflag=sync status=none"
    with HeldRun(small, small.conversation(), write) as run:
        [device] = devices(host_disk)
        assert holds(device, secret)
        run.release()
    wait_until(lambda: not holds(device, secret), "the bytes to be erased")


def test_a_killed_worker_or_node_leaves_no_device_and_no_file(host_disk, make_pool):
    folder = host_disk / "killed"
    folder.mkdir()
    pool = make_pool({"disk.dir": folder, "limits.disk_mb": CAP_MB, "max_attempts": 1})
    before_mb = used_mb(host_disk)
    write = "dd if=/dev/zero of=/tmp/a bs=1M count=16 oflag=sync"
    for victim in (lambda worker: worker, host.parent):
        with HeldRun(pool, pool.conversation(), write):
            assert used_mb(host_disk) >= before_mb + 15
            [worker] = host.with_role(pool.pid, "worker")
            os.kill(victim(worker), signal.SIGKILL)
            wait_until(lambda: used_mb(host_disk) <= before_mb + 1, "the disk to be freed")
        assert_unused(pool)
        wait_until(lambda: len(devices(folder)) == 1, "only the new worker's device to be left")
    pool.stop()
    wait_until(lambda: not devices(folder), "the last device to go")
    assert list(folder.iterdir()) == []


def test_a_host_disk_that_fills_gives_an_error_and_never_a_wrong_file(small, host_disk):
    chat = small.conversation()
    chat.upload({"data": "good"})
    wait_until_idle(small)
    ballast, room = host_disk / "ballast", os.statvfs(host_disk)
    subprocess.run(["fallocate", "-l", str(room.f_bavail * 4096 - 8 * MB), ballast], check=True)
    try:
        result = chat.shell("yes | head -c 40M >data", limits={"memory_mb": 16})
    finally:
        ballast.unlink()
    assert outcome(result) == ("internal_error", "sandbox")
    assert "disk.dir" in result["error"]["message"]
    assert chat.download("data") == b"good"
    assert_unused(small)


@pytest.mark.parametrize(
    ("settings", "logged"),
    [({"disk.enabled": "false"}, None), ({"disk.dir": "/dev/shm"}, "/dev/shm is itself in memory")],
    ids=["switched off", "not to be had"],
)
def test_without_a_disk_what_a_run_writes_counts_as_its_memory(make_pool, settings, logged):
    pool = make_pool(settings)
    assert logged in pool.logs() if logged else "worker.no_disk" not in pool.logs()
    for files in ({"a": "a"}, OVERLAID):
        chat = pool.conversation()
        chat.upload(files)
        assert changes(chat.shell("echo b >b")) == {"b": "created"}
        for path in ("flood", "/tmp/flood"):
            code = f"head -c 64M /dev/zero >{path}  # unzip "
            error = chat.shell(code, limits={"memory_mb": 16})["error"]
            assert error["code"] == "out_of_memory"
            assert "which counts the files it writes; unpack only" in error["message"]


def test_doctor_says_when_runs_will_have_no_disk_or_too_little(host_disk):
    def finding(*settings):
        words = [word for setting in settings for word in ("--set", setting)]
        done = subprocess.run([BUILD / "sandpool", "doctor", "--json", *words], capture_output=True)
        row = json.loads(done.stdout)["disk"]
        return row["verdict"], row["detail"]

    none = "/dev/shm is itself in memory; what runs write will count as their memory"
    assert finding("disk.dir=/dev/shm") == ("warning", none)
    little = f"disk.dir={host_disk}", "limits.disk_mb=16"
    assert finding(*little)[0] == "ok"
    verdict, detail = finding(*little, "tenant.more.limits.disk_mb=200")
    assert verdict == "warning"
    assert f"200 MB to {host_disk}" in detail


def test_the_deadline_allows_for_what_a_run_wrote(make_pool):
    deadline = {"limits.timeout_ms": 2000, "attempt_grace_ms": 1000}
    pool = make_pool(deadline | {"max_attempts": 100})
    is_halted = False
    # On a slow machine the deadline can pass before the attempt has come that far.
    while not is_halted:
        chat, workers = pool.conversation(), host.with_role(pool.pid, "worker")
        with Tracer(workers, pool.store, chat.name) as tracer:
            ticket = chat.start("fallocate -l 3G /tmp/.a", "shell")
            if is_halted := tracer.halt_before(at_commit, ticket):
                time.sleep(sum(deadline.values()) / 1000)
    assert ticket.result()["status"] == "ok"
    assert host.with_role(pool.pid, "worker") == workers


@pytest.mark.full_size
def test_a_gigabyte_is_written_copied_appended_to_and_aggregated_by_default(pool, chat):
    worker_pids = host.with_role(pool.pid, "worker")
    rows = 62_000_000
    chat.output(f"(echo key,amount; yes 1234567,1000001 | head -n {rows}) >big.csv", "shell")
    copy = chat.shell("cp big.csv copy.csv")
    assert copy["files"][0]["sha256"] == chat.list()["big.csv"]["sha256"]
    assert changes(chat.shell("echo 1,1 >>big.csv")) == {"big.csv": "modified"}
    query = "select key, count(*) from 'big.csv' group by key order by key"
    counts = chat.output(f"import duckdb; print(duckdb.sql({query!r}).fetchall())")
    assert counts == f"[(1, 1), (1234567, {rows})]\n"
    assert all(host.resident_kb(pid, "VmHWM") < 200 * 1024 for pid in worker_pids)
