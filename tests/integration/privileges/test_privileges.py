"""What each daemon holds, read from /proc, in a pool whose files are as awkward as they can be."""

import contextlib
import http.client
import os
import re
import signal
import socket
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
from fixtures.make_store import SALES, TENANT
from fixtures.stored import contents, ok, write

from support import GVISOR, ROOT, Node, Pool, host, wait_until
from support.held import HeldRun
from support.servers import LOOPBACK
from support.steps import Tracer, at_commit

NAMESPACES = {"isolation": "namespaces"}
USER, STRANGER = 4321, 4322
SETS = ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb")
BITS = {"CHOWN": 0, "DAC_OVERRIDE": 1, "DAC_READ_SEARCH": 2, "FOWNER": 3, "FSETID": 4, "KILL": 5}
BITS |= {"SETGID": 6, "SETUID": 7, "SETPCAP": 8, "NET_ADMIN": 12, "SYS_CHROOT": 18}
BITS |= {"SYS_PTRACE": 19, "SYS_ADMIN": 21, "SYS_NICE": 23, "MKNOD": 27}
OF_TEMPLATE = {"SYS_ADMIN", "SYS_CHROOT", "SYS_PTRACE", "SETUID", "SETGID", "SETPCAP"}


def free_low_port():
    for port in range(1023, 600, -1):
        with contextlib.suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port
    raise AssertionError("no port below 1024 is free")


def private_file(path, text, owner):
    path.unlink(missing_ok=True)
    path.touch(0o600)
    path.write_text(text)
    os.chown(path, owner, owner)
    return path


@pytest.fixture(scope="module")
def pool():
    """Started through sudo, in a stranger's private home, on a store that the stranger unpacked."""
    with tempfile.TemporaryDirectory(prefix="sp-", dir="/tmp") as home:
        config = private_file(Path(home, "pool.ini"), "[limits]\nprocesses = 77\n", STRANGER)
        pool = Pool(home, NAMESPACES, env={"SUDO_UID": str(USER)}, config=config)
        pool.port = free_low_port()
        pool.command += ["--listen", f"{LOOPBACK}:{pool.port}"]
        (pool.dir / "redis").mkdir(parents=True)
        archive = ROOT / "tests/fixtures/store-v1.tar.gz"
        subprocess.run(["tar", "--extract", "--touch", "--file", archive], cwd=pool.dir, check=True)
        (pool.store / "notes.txt").write_text("the operator's")
        subprocess.run(["chown", "-hR", str(STRANGER), home], check=True)
        subprocess.run(["chmod", "-R", "u-w,go=", home], check=True)
        with pool:
            yield pool


def service(pool, name):
    (pid,) = (pid for pid in host.children(pool.pid) if name in host.command_line(pid))
    return pid


def templates(pool):
    """The templates and their forks, but not the runners, which have left root."""
    mark = re.compile(r"template\.py|--role template")
    found = [pid for pid in host.descendants(pool.pid) if mark.search(host.command_line(pid))]
    return [pid for pid in found if len(host.status(pid).get("NSpid", "").split()) == 1]


def capabilities(pid):
    status = host.status(pid)
    return {name: int(status[name], 16) for name in SETS}


def holding(names):
    mask = sum(1 << BITS[name] for name in names)
    return dict.fromkeys(SETS, mask) | {"CapInh": 0, "CapAmb": 0}


def confinement(pid):
    status = host.status(pid)
    own = int(host.status(os.getpid())["Seccomp_filters"])
    return status["NoNewPrivs"], status["Seccomp"], int(status["Seccomp_filters"]) - own


def core_limit(pid):
    """Return None once the process has gone."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        limits = Path(f"/proc/{pid}/limits").read_text()
        return (found := re.search(r"core file size +(\w+) +(\w+)", limits)) and found.groups()


def status_of_listing(pool, key):
    with contextlib.closing(http.client.HTTPConnection(LOOPBACK, pool.port, timeout=90)) as link:
        link.request("POST", "/v1/conversations/chat/list", "", {"Authorization": f"Bearer {key}"})
        return link.getresponse().status


@pytest.fixture(scope="module", params=["namespaces", "gvisor"])
def either_pool(request, pool, make_module_pool):
    """A pool of each isolation, and whether that is gVisor."""
    return (make_module_pool(GVISOR), True) if request.param == "gvisor" else (pool, False)


def test_a_clerk_has_only_the_store(either_pool):
    pool, _ = either_pool
    clerks = host.with_role(pool.pid, "clerk")
    assert len(clerks) == 2
    for pid in clerks:
        assert (capabilities(pid), confinement(pid)) == (holding([]), ("1", "2", 1))
        assert Path(f"/proc/{pid}/root").samefile(pool.store)
        assert Path(f"/proc/{pid}/cwd").samefile(pool.store)
        assert re.findall(r"(\w+):", Path(f"/proc/{pid}/net/dev").read_text()) == ["lo"]
        assert os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net")


def test_the_node_its_workers_and_templates_keep_what_cells_take(either_pool):
    pool, uses_gvisor = either_pool
    (worker,) = host.with_role(pool.pid, "worker")
    assert capabilities(host.parent(worker)) == holding(BITS)
    assert (capabilities(worker), confinement(worker)) == (holding(BITS), ("1", "2", 1))
    assert templates(pool)
    for pid in templates(pool):
        assert capabilities(pid) == holding([] if uses_gvisor else OF_TEMPLATE) | {"CapBnd": 0}
        assert confinement(pid) == ("1", "2", 1)
        assert uses_gvisor or not Path(f"/proc/{pid}/root{pool.store}").exists()


def test_every_process_has_the_limit_that_stops_a_piped_core_dump(either_pool):
    pool, _ = either_pool
    assert {core_limit(pid) for pid in host.descendants(pool.pid)} - {None} == {("1", "1")}


@pytest.mark.parametrize(
    ("name", "user"), [("redis-server", 0), ("sandpool-scheduler", USER), (" gateway ", USER)]
)
def test_no_thread_of_a_service_has_a_capability(pool, name, user):
    for thread in os.listdir(f"/proc/{service(pool, name)}/task"):
        status = host.status(thread)
        assert (capabilities(thread), status["NoNewPrivs"]) == (holding([]), "1")
        assert status["Uid"].split() == [str(user)] * 4


def test_the_socket_is_the_users_alone_even_after_redis_has_died(pool):
    os.kill(service(pool, "redis-server"), signal.SIGKILL)
    wait_until(lambda: "service.restarted" in pool.logs(), "a new Redis", 60)
    status = (pool.dir / "redis.sock").lstat()
    assert (status.st_mode, status.st_uid) == (stat.S_IFSOCK | 0o600, USER)
    pool.client.close()
    assert ok(pool.conversation(), "capabilities")["limits"]["processes"] == 77


@pytest.mark.parametrize("owner", [0, STRANGER])
def test_the_gateway_reads_keys_again_that_it_could_not_open(pool, owner):
    former, key = (pool.dir / "keys").read_text().split()[0], f"{owner:032}"
    assert status_of_listing(pool, former) == 200
    private_file(pool.dir / "keys", f"{key} default\n", owner)
    os.kill(service(pool, " gateway "), signal.SIGHUP)
    wait_until(lambda: status_of_listing(pool, key) == 200, "the new key to work")
    assert status_of_listing(pool, former) == 401


def test_a_store_of_another_owner_is_taken_over(pool):
    chat = pool.conversation("report", tenant=TENANT)
    assert contents(chat)["sales.csv"] == SALES
    assert write(chat, "new.txt", "text")["revision"] == 8
    assert ok(pool.conversation("pruned"), "end")
    assert "event=store.taken_over" in pool.logs()
    assert (pool.store / "notes.txt").stat().st_uid == STRANGER


def test_a_worker_follows_no_link_in_the_store(pool, folder):
    chat = pool.conversation()
    write(chat, "a.txt", "within")
    (blob,) = (pool.store / "conversations" / chat.name).glob(f"*/data/1.{'?' * 24}")
    blob.unlink()
    blob.symlink_to(private_file(folder / "outside", "beyond", 0))
    error = chat.start("cat a.txt", "shell").result()["error"]
    assert (error["code"], "levels of symbolic links" in error["message"]) == ("storage", True)


def test_a_clerk_knows_every_encoding_of_the_host(pool):
    chat = pool.conversation()
    samples = {"EUC-KR": "서울", "ISO-2022-JP": "東京", "KOI8-U": "Київ", "IBM500": "Köln"}
    chat.upload({name: text.encode(name) for name, text in samples.items()})
    assert {name: ok(chat, "read", path=name, encoding=name)["text"] for name in samples} == samples


def test_a_program_cannot_lower_its_limit_on_core_files(pool):
    lower = "import resource as r; r.setrlimit(r.RLIMIT_CORE, (0, 0)); print(r.getrlimit(4))"
    assert pool.conversation().output(lower) == "(1, 1)\n"
    with HeldRun(pool, pool.conversation(), "ulimit -c 0 && ulimit -n 99", "ulimit -n") as run:
        assert core_limit(run.pid) == ("1", "1")
        assert run.release()["stdout"] == "99\n"


@pytest.mark.parametrize(("role", "call"), [("clerk", "getppid"), ("worker", "personality")])
def test_a_call_that_the_list_lacks_is_named_and_the_job_is_tried_again(pool, role, call):
    chat = pool.conversation()
    write(chat, "first.txt", "1")
    with Tracer(host.with_role(pool.pid, role), pool.store, chat.name) as tracer:
        if role == "clerk":
            ticket = chat.client.send(chat.job("write", path="second.txt", text="2"))
        else:
            ticket = chat.start("printf 2 >second.txt", "shell")
        assert tracer.halt_before(at_commit, ticket)
        tracer.change_call(call)
    assert ticket.result()["status"] == "ok"
    assert contents(chat) == {"first.txt": b"1", "second.txt": b"2"}
    said = rf"{role} \d made the system call {call}, which its allow-list lacks"
    assert re.search(said, pool.logs())


@pytest.mark.parametrize("link", ["skills", "conversations/moved"])
def test_a_store_with_a_part_elsewhere_is_refused(pool, folder, link):
    node = Node(folder, pool.url)
    (node.store / "conversations").mkdir(parents=True)
    (node.store / link).symlink_to(folder)
    assert f"{node.store}/{link} is a symbolic link" in node.refusal()
