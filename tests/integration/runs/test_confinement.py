"""What a program can see and do, observed from inside its cell."""

import ctypes
import os
import socket

import pytest

from support import UNDER_GVISOR, host
from support.held import all_workers_held
from support.probe import Probe

CLONE_NEWUSER = 0x10000000
CLONE_FS = 0x200

FORBIDDEN_CALLS = [
    *["mount", "umount2", "pivot_root", "chroot", "fsopen", "open_tree", "move_mount"],
    *["setns", "unshare", "clone3", "ptrace", "bpf", "perf_event_open", "userfaultfd"],
    *["io_uring_setup", "io_uring_enter", "keyctl", "add_key", "request_key"],
    *["open_by_handle_at", "finit_module", "sethostname", "inotify_init1"],
]


@pytest.fixture(params=["python", "shell", "stand-in"])
def probe(request, chat):
    return Probe(request.param, chat)


def call_number(name):
    number = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name(name.encode())
    assert number >= 0, f"this machine has no {name} call"
    return number


def test_a_cell_has_its_own_namespaces(probe):
    kinds = ["pid", "mnt", "net", "ipc", "uts"] + ([] if UNDER_GVISOR else ["cgroup"])
    inside = probe("report([os.readlink(f'/proc/self/ns/{kind}') for kind in kinds])", kinds=kinds)
    assert set(inside) & {os.readlink(f"/proc/self/ns/{kind}") for kind in kinds} == set()


def test_cells_that_run_at_once_share_no_namespace_uid_or_cpu(pool):
    with all_workers_held(pool) as runs:
        for field in ("Uid", "Cpus_allowed_list"):
            assert len({host.status(run.pid)[field] for run in runs}) == pool.workers
        for kind in ("pid", "mnt", "net", "ipc", "uts", "cgroup"):
            assert len({os.readlink(f"/proc/{run.pid}/ns/{kind}") for run in runs}) == pool.workers


def test_a_program_sees_only_itself_and_its_init(probe):
    own, pids = probe("report([os.getpid(), [int(p) for p in os.listdir('/proc') if p.isdigit()]])")
    assert own != 1
    # A stand-in comes with the runner that serves it.
    assert len(set(pids) - {1, own}) == (2 if probe.route == "stand-in" else 0)
    assert own in pids


def test_the_hosts_name_and_cgroups_are_hidden(probe):
    name, cgroups = probe("report([socket.gethostname(), Path('/proc/self/cgroup').read_text()])")
    assert name == "sandbox"
    assert "sandpool" not in cgroups


def test_a_program_is_an_ordinary_named_user(probe):
    seen, name = probe("import pwd; report([status(), pwd.getpwuid(os.getuid()).pw_name])")
    [uid] = set(seen["Uid"] + seen["Gid"])
    assert int(uid) >= host.FIRST_CELL_UID
    assert (seen["Groups"], name) == ([], "sandbox")


def test_a_program_has_no_privilege_and_can_gain_none(probe):
    seen, gains_none, become_root = probe("""
        PR_GET_NO_NEW_PRIVS = 39
        gains_none = ctypes.CDLL(None).prctl(*map(ctypes.c_long, [PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0]))
        report([status(), gains_none, attempt(os.setuid, 0)])
    """)
    sets = ["CapInh", "CapPrm", "CapEff", "CapBnd"] + ([] if UNDER_GVISOR else ["CapAmb"])
    assert {name: int(seen[name][0], 16) for name in sets} == dict.fromkeys(sets, 0)
    assert (gains_none, seen["Seccomp"]) == (1, ["2"])
    assert become_root in ("EPERM", "ENOSYS")


def test_the_init_is_out_of_a_programs_reach(probe):
    paths = ["/proc/1/mem", *(f"/proc/1/fd/{fd}" for fd in range(12))]
    # gVisor shows these two, which are the same as the program's own.
    paths += [] if UNDER_GVISOR else ["/proc/1/environ", "/proc/1/root/etc/passwd"]
    code = "report([attempt(os.open, path, os.O_RDWR * ('fd' in path)) for path in paths])"
    refusals = {"EACCES", "EPERM", "ENOENT", "ENXIO", "ENODEV"}
    others = [answer for answer in probe(code, paths=paths) if answer not in refusals]
    # That init passes the program's two streams on, and holds two pipes for each.
    assert others == (["allowed"] * 4 if UNDER_GVISOR else [])


def test_calls_off_the_allow_list_answer_enosys(probe):
    # With every argument -1 the kernel itself would refuse each call, but with another error.
    code = "report({name: attempt(syscall, number, *[-1] * 6) for name, number in calls.items()})"
    answers = probe(code, calls={name: call_number(name) for name in FORBIDDEN_CALLS})
    assert answers == dict.fromkeys(FORBIDDEN_CALLS, "ENOSYS")


def test_clone_cannot_make_a_user_namespace(probe):
    # The kernel's answer to this pair of flags is EINVAL, so no process is made either way.
    code = "report(attempt(syscall, clone, flags, 0, 0, 0, 0))"
    assert probe(code, clone=call_number("clone"), flags=CLONE_NEWUSER | CLONE_FS) == "ENOSYS"


def test_unusual_socket_families_are_refused(probe):
    code = """
        families = socket.AF_VSOCK, socket.AF_ALG, socket.AF_PACKET
        report([attempt(socket.socket, family, socket.SOCK_SEQPACKET) for family in families])
    """
    assert set(probe(code)) <= {"ENOSYS", "EAFNOSUPPORT"}


def test_a_program_cannot_leave_its_one_cpu(probe):
    code = """
        before = sorted(os.sched_getaffinity(0))
        attempt(os.sched_setaffinity, 0, range(256))
        report([before, sorted(os.sched_getaffinity(0))])
    """
    before, after = probe(code)
    assert len(before) == 1
    assert after == before


def test_the_image_is_read_only(probe):
    paths = ["/", "/etc", "/etc/passwd", "/usr/lib", "/opt/sandpool", "/skills"]
    code = "report([path for path in paths if not os.statvfs(path).f_flag & os.ST_RDONLY])"
    assert probe(code, paths=paths) == []
    refusal = "EACCES" if UNDER_GVISOR else "EROFS"
    assert probe("report(attempt(open, '/usr/lib/new', 'w'))") == refusal


def test_what_a_program_can_write_is_its_own_and_grants_nothing(probe):
    code = """
        mounts = {row[1]: row[2] for row in map(str.split, open("/proc/self/mounts"))}
        writable = [path for path in mounts if os.path.isdir(path) and os.access(path, os.W_OK)]
        report({path: [mounts[path], os.statvfs(path).f_flag] for path in writable})
    """
    writable = probe(code)
    assert {"/sandbox", "/tmp", "/dev/shm"} <= set(writable)
    for kind, flags in writable.values():
        assert kind in ("tmpfs", "ext4", "overlay", "9p")
        # gVisor reports neither flag. It honours no set-id bit, and opens no device of the host.
        assert UNDER_GVISOR or flags & os.ST_NOSUID
        assert UNDER_GVISOR or flags & os.ST_NODEV


def test_temporary_folders_are_capped(probe):
    code = "report([s.f_bavail * s.f_frsize >> 20 for s in map(os.statvfs, ['/tmp', '/dev/shm'])])"
    tmp, shm = probe(code)
    assert tmp == pytest.approx(4096, abs=1)
    # gVisor shows the machine's memory here. test_limits.py fills the folder.
    assert UNDER_GVISOR or shm == pytest.approx(512, abs=1)


def test_the_disks_own_ioctls_are_refused(probe):
    code = """
        import fcntl
        FS_IOC_GETFLAGS = 0x80086601
        report(attempt(fcntl.ioctl, open("/tmp/.own", "w"), FS_IOC_GETFLAGS, bytes(8)))
    """
    assert probe(code) == "ENOSYS"


def test_dev_proc_and_sys_are_minimal(probe):
    devices, kernel_files, in_sys = probe("""
        paths = "/proc/kcore", "/proc/kmsg", "/proc/sysrq-trigger", "/proc/sys/kernel/core_pattern"
        usable = [p for p in paths if os.access(p, os.W_OK) and not Path(p).is_char_device()]
        report([os.listdir("/dev"), usable, os.listdir("/sys")])
    """)
    needed = {"null", "zero", "random", "urandom", "fd", "stdin", "stdout", "stderr", "shm"}
    # gVisor's /sys and its further devices are its own, and lead to nothing of the host.
    harmless = {"full", "tty", "pts", "ptmx"} | ({"fuse", "net"} if UNDER_GVISOR else set())
    assert needed <= set(devices) <= needed | harmless
    assert kernel_files == []
    assert UNDER_GVISOR or in_sys == []


def test_the_hosts_files_are_absent(pool, probe):
    code = "report([attempt(os.stat, up + path) for path in paths for up in ('', '/..', '../..')])"
    # The pool's folder is private, so EACCES would be the answer on the host too.
    assert set(probe(code, paths=[str(pool.store), str(pool.dir / "redis.sock")])) == {"ENOENT"}
    assert set(probe(code, paths=[__file__])) <= {"ENOENT", "EACCES"}


def test_a_program_inherits_only_its_standard_streams(probe):
    code = """
        links = [f"/proc/self/fd/{fd}" for fd in os.listdir("/proc/self/fd") if int(fd) > 2]
        report([os.readlink(link).split(":")[0] for link in links if os.path.lexists(link)])
    """
    # A warm interpreter reports its exit code on a socket, which closes on exec.
    assert probe(code) == (["socket"] if probe.route == "python" else [])
    code = "os.system('ls /proc/self/fd >/tmp/fds'); report(open('/tmp/fds').read().split())"
    assert probe(code) == ["0", "1", "2", "3"]  # The last is the folder that ls is reading.


def test_a_cell_has_no_route_and_cannot_reach_the_hosts_loopback(probe):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = """
            routes = Path("/proc/self/net/route").read_text().splitlines()[1:]
            report([routes, attempt(socket.create_connection, address)])
        """
        assert probe(code, address=listener.getsockname()) == [[], "ECONNREFUSED"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_cells_own_loopback_works(probe):
    code = """
        listener = socket.create_server(("127.0.0.1", 0))
        socket.create_connection(("localhost", listener.getsockname()[1])).sendall(b"hello")
        report(listener.accept()[0].recv(5).decode())
    """
    assert probe(code) == "hello"


def test_files_that_describe_the_host_are_empty(probe):
    code = """
        files = Path("/proc/cmdline"), Path("/proc/interrupts")
        report([file.read_text() if file.exists() else None for file in files])
    """
    command_line, interrupts = probe(code)
    if UNDER_GVISOR:
        assert ("gvisor" in command_line, interrupts) == (True, None)
    else:
        assert (command_line, interrupts) == ("", "")
