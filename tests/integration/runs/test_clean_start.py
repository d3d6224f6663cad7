"""Nothing passes from one run to the next, or from the service to a run.

The pool has one worker, so each run follows the one before on the same CPU and under the same uid.
"""

import pytest

from support import MB, PRELOADED, unique
from support.probe import Probe

# The pattern does not match its own text, so a program can search its memory for it.
SCAN_MEMORY = r"""
    import re
    found = set()
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        for line in Path("/proc/self/maps").read_text().splitlines():
            span, permissions = line.split()[:2]
            start, end = (int(address, 16) for address in span.split("-"))
            for offset in range(start, end if permissions == "rw-p" else start, 1 << 20):
                try:
                    block = os.pread(memory.fileno(), min(end - offset, (1 << 20) + 64), offset)
                except OSError:
                    break
                found.update(match.decode() for match in re.findall(rb"secret-[0-9a-f]{12}", block))
    report(sorted(found))
"""


@pytest.fixture(scope="module")
def pool(make_module_pool):
    return make_module_pool(PRELOADED, env={"SERVICE_TOKEN": unique("secret")})


@pytest.fixture(params=["python", "shell", "stand-in"])
def probe(request, chat):
    return Probe(request.param, chat)


def test_the_services_environment_stays_outside(pool, probe):
    for environment in probe("report([str(os.environ), open('/proc/self/environ').read()])"):
        assert "PATH" in environment
        assert "SERVICE_TOKEN" not in environment
        assert pool.url not in environment


def test_a_programs_memory_holds_no_other_job_and_no_credential(pool, probe):
    theirs, own = unique("secret"), unique("secret")
    other = pool.conversation(theirs)
    other.upload({theirs: theirs})
    assert other.output(f"print('{theirs}')", args=[theirs], stdin=theirs) == f"{theirs}\n"
    assert probe(SCAN_MEMORY, own=own) == [own]


def test_temporary_files_end_with_the_run(probe):
    folders = ["/tmp", "/dev/shm", "/run/home", "/run/job"]
    code = """
        files = [Path(folder, "left-behind") for folder in folders]
        report([str(file) for file in files if file.exists()])
        for file in files:
            file.write_text("x")
    """
    assert [probe(code, folders=folders) for _ in range(3)] == [[], [], []]
    assert probe("report(os.listdir('/tmp') + os.listdir('/dev/shm'))") == []


def test_process_state_ends_with_the_run(probe):
    code = """
        import builtins, resource
        report([
            "leftover" in globals() or hasattr(builtins, "leftover") or "LEFTOVER" in os.environ,
            os.umask(0o077),
            os.nice(0),
            resource.getrlimit(resource.RLIMIT_NOFILE),
        ])
        leftover = builtins.leftover = os.environ["LEFTOVER"] = "x"
        os.nice(5)
        resource.setrlimit(resource.RLIMIT_NOFILE, (50, 50))
    """
    first = probe(code)
    assert first[0] is False
    assert [probe(code), probe(code)] == [first, first]


def test_a_port_left_open_is_free_in_the_next_run(probe):
    code = """
        import time
        listener = socket.socket()
        report(attempt(listener.bind, ("127.0.0.1", 8000)))
        listener.listen()
        sys.stdout.flush()
        if os.fork() == 0:
            time.sleep(60)
    """
    assert [probe(code) for _ in range(3)] == ["allowed"] * 3


def test_forks_of_the_template_do_not_share_random_numbers(chat):
    code = "import random, numpy; print(random.random(), numpy.random.rand())"
    numbers = [number for _ in range(3) for number in chat.output(code).split()]
    assert len(set(numbers)) == 6


@pytest.mark.parametrize("size", [1, MB], ids=["copied", "overlay"])
def test_another_conversations_files_are_nowhere_to_be_found(pool, probe, size):
    other = pool.conversation()
    other.upload({"theirs.bin": bytes(size)})
    other.output("cp theirs.bin theirs.copy; cp theirs.bin /tmp", "shell")
    probe.chat.upload({"mine.bin": bytes(size)})
    code = """
        folders = ["/sandbox", "/tmp", "/dev/shm", "/run", "/skills", "/mnt", "/home", "/var/tmp"]
        names = [name for folder in folders for _, _, files in os.walk(folder) for name in files]
        report([names, [row for row in open("/proc/self/mountinfo") if other in row]])
    """
    names, mounts = probe(code, other=other.name)
    assert "mine.bin" in names
    assert not [name for name in names if name.startswith("theirs")]
    assert mounts == []
