"""Python that a shell run starts is warm, and does what a new interpreter would.

Each snippet runs as it is, and again with a variable that makes the whole run cold. Where a program
says SEEN, it leaves a file whose name tells which kind of interpreter it had.
"""

import pytest

from support import outcome
from support.timeouts import time_out

SEEN = 'import sys; open("/sandbox/" + ["cold", "warm"]["statistics" in sys.modules], "w").close()'
WARM, COLD, BOTH = {"warm"}, {"cold"}, {"warm", "cold"}
MAKES_IT_COLD = {"LD_UNUSED": "1"}

REPORT = """SEEN
import os, signal
print(sys.argv, sys.orig_argv, sys.path, sys.executable, sys.flags, os.getcwd(), os.umask(0o22))
print(sorted(item for item in os.environ.items() if item[0] != "LD_UNUSED"))
print(sorted(globals()), globals().get("__file__"), type(__loader__), repr(sys.stdin.read()))
print([(fd, os.get_inheritable(fd)) for fd in range(255) if os.path.exists(f"/dev/fd/{fd}")])
print([signal.getsignal(n) for n in range(1, 32)], signal.pthread_sigmask(signal.SIG_BLOCK, []))
open("out.txt", "w").write("Maß 東")
6 * 7
"""
SLEEPER = """SEEN
import signal, time
signal.signal(signal.SIGUSR1, lambda *_: sys.exit("stopping"))
print("ready")
for _ in range(3000):
    time.sleep(0.02)
"""
POOL = """import multiprocessing, subprocess
class Square(int): pass
def square(x): return Square(x * x)
if __name__ == "__main__":
    SEEN
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(square, [2, 3]))
    for command in sys.executable, "python3":
        subprocess.run([command, "-c", "import sys; print(sys.executable)"])
"""
FILES = {
    "a.py": REPORT,
    "tools/b.py": REPORT,
    "seen.py": "#!/usr/bin/env python3\nSEEN\nprint(sys.argv, sys.orig_argv)\n",
    "sleeper.py": SLEEPER,
    "pool.py": POOL,
    "bad.py": "x = (1 +\n",
    "outer.sh": "bash tools/inner.sh\n",
    "tools/inner.sh": "python3 seen.py\n",
}
START_SLEEPER = "mkfifo /tmp/up; {} sleeper.py >/tmp/up & read -r </tmp/up; "

ALONE = [
    "python3 a.py",
    "\n python  -u /sandbox/tools/b.py one 'two words' \"th\"ree '' --x=1 東\n\n",
    "cd /sandbox && python3 a.py",
    "cd /sandbox\npython3 -m tools.b x\n",
    f"python3 -c '{REPORT}' -u x",
    f"python3 - x <<'EOF'\n{REPORT}EOF",
    f'python3 <<"END"\n{REPORT}END\n',
    f"python -u << EOF\n{REPORT}EOF\n",
    "python3 a.py <<EOF\ntext\nEOF",
]

AMONG_OTHERS = [
    *(f":\n{code}" for code in ALONE),
    "ls *.py; python3 a.py | tail -n 9",
    "python3 a.py # pandas",
    "python3 a.py # docx",
    "python3 a.py $HOME \"$HOME\" b* ~ a\\ b $'\\xff' 2>&1 # note",
    "cd tools && python3 ../a.py && python3 ./b.py && python3 -m b",
    "cd /mnt/data && python3 tools/b.py",
    "ln -s tools/b.py link; python3 link; rm link",
    "exec python -P - x <a.py",
    "python3 -uBP tools/b.py; python3 -Bma; python3 -uc 'SEEN'",
    "cat a.py | python3",
    "python3 <<EOF\nSEEN\nprint('$HOME')\nEOF\npython3 <<-EOF | cat\n\tprint(2)\nEOF",
    "export A='x y' PATH=$PATH:/tmp; umask 077; B= python3 a.py",
    "TZ=Asia/Tokyo TMPDIR=/sandbox python3 -c 'SEEN\nimport time, tempfile\n"
    "print(time.ctime(0), tempfile.gettempdir())'",
    "python3 a.py 3<bad.py 4>&1 9>>log <bad.py",
    "python3 -c 'SEEN; print(1, file=open(255, \"w\"))' 255>&2",
    "python3 -c 'SEEN; print(open(sys.argv[1]).read())' <(echo substituted)",
    "trap '' HUP USR2; python3 a.py & wait",
    "env --block-signal=USR1 python3 a.py",
    "timeout 60 python3 a.py; nohup python3 seen.py; echo x y | xargs -n1 python3 seen.py",
    "$(which python3) a.py; $(command -v python) a.py",
    "chmod +x seen.py; ./seen.py x",
    "bash outer.sh",
    "python3 pool.py;",
    "python3 -c 'SEEN; print(1)' | python3 -c 'SEEN; print(int(input()) + 1)' | cat",
    "for n in 1 2 3; do python3 -c 'SEEN; exit(int(sys.argv[1]))' $n & ids+=($!); done\n"
    'for id in "${ids[@]}"; do wait $id; echo $?; done',
    "for n in 1 2; do python3 -c 'SEEN; import json; print(\"x\" in dir(json)); json.x = 1'; done",
    "for n in 1 2; do echo x = $n >m.py; python3 -c 'SEEN; import m; print(m.x)'; done",
    'python3 -c \'SEEN; f = open("left", "w"); f.write("open")\'; cat left',
    "python3 -c 'SEEN; import threading, time\n"
    "threading.Thread(target=time.sleep, args=[60], daemon=True).start(); exit(4)'; echo $?",
    'python3 -c \'SEEN; import os; os.execlp("sh", "sh", "-c", "exit 5")\'; echo $?',
    # Pipes close when the program closes them.
    "python3 -c 'SEEN\nwhile True: print(1)' | head -n 1; echo ${PIPESTATUS[@]}",
    "yes | python3 -c 'SEEN; input()'; echo ${PIPESTATUS[@]}",
    "mkfifo /tmp/f; python3 -c 'SEEN; import os; os.close(1); open(\"/tmp/f\").read()' |"
    " { cat; echo >/tmp/f; }",
    # Signals.
    "python3 -c 'SEEN; import signal; signal.signal(13, signal.SIG_DFL)\nwhile True: print(1)' |"
    " head -n 1; echo ${PIPESTATUS[@]}",
    "python3 -c 'SEEN; raise KeyboardInterrupt'; echo $?",
    "{ python3 -c 'SEEN; import os; os.abort()'; } 2>&1 | grep -c Aborted",
    START_SLEEPER.format("python3") + "kill $!; wait $!; echo $?",
    START_SLEEPER.format("python3") + "kill -USR1 $!; wait $!; echo $?",
    START_SLEEPER.format("python3") + "pkill -USR1 -c -f python; wait $!; echo $?",
    START_SLEEPER.format("timeout 60 python3") + "kill -ALRM $!; wait $!; echo $?",
    "trap 'echo heard' USR1; python3 -c 'SEEN; import os; os.kill(os.getppid(), 10)'; echo $?",
    "python3 seen.py; kill -- -$$",
    "python3 seen.py; kill -KILL $$",
    "exec python3 -c 'SEEN; import os; os.kill(os.getpid(), 11)'",
    # The lock is free only once the program has died.
    "exec 2>/dev/null; mkfifo /tmp/up; (flock 9; exec python3 sleeper.py) 9>/tmp/lock >/tmp/up &\n"
    "read -r </tmp/up; kill -KILL $!; wait $!; echo $?; flock -w 20 /tmp/lock echo free",
    START_SLEEPER.format("python3") + "echo left running",
    # What bash itself is given.
    "python3 seen.py; ulimit -a | grep -v 'pending\\|processes'; umask; trap -p; ls /proc/self/fd\n"
    'echo "$0" "$@" $BASH $SHLVL; env | grep -v "^PATH=\\|^LD_UNUSED=" | sort; cat\n'
    "grep '^Sig[BI]\\|^Cap\\|^NoNew\\|^Seccomp:' /proc/self/status",
]

UNFAITHFUL = [
    "python3 -O a.py",
    "python3 -W error seen.py;",
    "echo 6 \\* 7 | python3 -qi seen.py",
    "PYTHONHASHSEED=1 python3 -c 'SEEN; print(hash(\"a\"))'",
    "PYTHONPATH=tools python3 a.py",
    "LC_ALL=C python3 seen.py",
    "unset PYTHONUNBUFFERED; python3 seen.py",
    "ulimit -n 50; python3 seen.py",
    "nice python3 -c 'SEEN; import os; print(os.nice(0))'",
    "setsid -w python3 seen.py",
    "python3 seen.py <&-",
    'for n in {10..90}; do eval "exec $n<a.py"; done; python3 a.py',
    "python3 -c 'SEEN; print(len(sys.argv))' {1..30000}",
    "echo x = 1 >csv.py; python3 -c 'SEEN; import csv; print(csv.x)'",
    "touch matplotlibrc; python3 seen.py",
    "mkdir -p ~/.local/lib/python3.11/site-packages; python3 a.py",
    "mkdir app; cp seen.py app/__main__.py; python3 app; zip -qj /tmp/a.z app/*; python3 /tmp/a.z",
    "python3 <(cat seen.py)",
    "ln -s $(which python3) /tmp/python3; /tmp/python3 a.py",
    "/usr/bin/python3 a.py",
    "TIMEFORMAT=; time python3 seen.py",
]

FAILING = [
    "python3 bad.py",
    "python3 absent.py",
    "python3 ''",
    "python3 -c",
    "python3 -m absent",
    "python3 -m bad",
    "python3 -c 'x = (1 +'",
    "python3 -c 'if x:'",
    "python3 -c '{}[1]'",
    "python3 -c 'import bad' >/dev/null",
    "python3 -c $'\\xff'",
    "python3 -c 'print(1)' >/dev/full",
    "python3 <<'EOF'\nprint(1)\nif True\nEOF",
    "python3 <<'EOF'\ndef f():\n    1 / 0\nf()\nEOF",
    "printf 'print(\"\\xff\")' >x.py; python3 x.py",
    "python3 -c 'raise SystemExit(3)'",
]


@pytest.fixture(scope="module")
def chat(pool):
    chat = pool.conversation()
    chat.upload({path: text.replace("SEEN", SEEN) for path, text in FILES.items()})
    return chat


def observe(chat, code, **fields):
    """Return the kinds of interpreter that were seen, and the rest of the result."""
    fields = {"stdin": "in", "args": ["a"], "commit": False} | fields
    result = chat.call("run", language="shell", code=code.replace("SEEN", SEEN), **fields)
    paths = {file["path"] for file in result["files"]}
    names = "exit_code", "signal", "stdout", "stderr", "value"
    seen = {name: result[name] for name in names}
    return paths & BOTH, seen | {"outcome": outcome(result), "files": paths - BOTH}


def compare(chat, code, **fields):
    """Insist that a cold run says the same, and return the kinds of interpreter that were seen."""
    kinds, seen = observe(chat, code, **fields)
    cold = observe(chat, code, **fields | {"env": fields.get("env", {}) | MAKES_IT_COLD})
    assert cold == (COLD if kinds else set(), seen)
    return kinds


@pytest.mark.parametrize("code", ALONE + AMONG_OTHERS)
def test_it_is_warm_and_behaves_the_same(chat, code):
    assert compare(chat, code) == WARM


@pytest.mark.parametrize("code", UNFAITHFUL)
def test_it_is_cold_where_it_could_not_behave_the_same(chat, code):
    assert compare(chat, code) == COLD


@pytest.mark.parametrize("code", FAILING)
def test_failures_are_the_same(chat, code):
    assert compare(chat, code) == set()
    assert compare(chat, f"python3 seen.py\n{code}") == WARM
    assert observe(chat, code)[1]["outcome"] == ("error", "nonzero_exit")


@pytest.mark.parametrize(
    ("code", "fields", "kinds"),
    [
        ("python3 b.py", {"cwd": "tools", "env": {"A": "1", "TZ": "Asia/Tokyo"}}, WARM),
        ("python3 a.py", {"env": {"PATH": "/tmp:/usr/bin"}}, WARM),
        ("python3 a.py", {"env": {"PATH": "/bin"}}, COLD),
        ('exec -- "$@"', {"args": ["python3", "a.py"]}, WARM),
        ("python3 a.py;", {"path": "saved.sh"}, WARM),
        ("python3 a.py;", {"limits": {"memory_mb": 64}}, WARM),
        ("python3 a.py;", {"limits": {"memory_mb": 63}}, COLD),
    ],
)
def test_a_jobs_fields(chat, code, fields, kinds):
    assert compare(chat, code, **fields) == kinds


def test_bash_runs_only_if_there_is_more_than_python(chat):
    code = "python3 -c 'import os; os.system(\"pgrep -c bash\")'"
    assert [observe(chat, each)[1]["stdout"] for each in (code, f"{code};")] == ["0\n", "1\n"]


def test_a_shell_without_python_has_no_runner(chat):
    code = "cat seen.py >/dev/null; pgrep -c runner"
    assert observe(chat, code)[1]["stdout"] == "0\n"
    assert observe(chat, f"{code} # python")[1]["stdout"] == "1\n"


def test_a_signal_becomes_the_shells_exit_code(chat):
    code = "python3 -c 'import os; os.kill(os.getpid(), 11)'"
    for _, seen in observe(chat, code), observe(chat, f":\n{code}"):
        assert (seen["exit_code"], seen["signal"]) == (139, None)
        assert "Segmentation fault" in seen["stderr"]


def test_programs_beyond_an_eighth_of_the_process_limit_are_cold(chat):
    start = "python3 sleeper.py >&9 & read -r <&9"
    code = "mkfifo /tmp/up; exec 9<>/tmp/up; for n in {{1..{}}}; do {}; done"
    assert observe(chat, code.format(16, start))[0] == WARM
    assert observe(chat, code.format(17, start))[0] == BOTH


def test_each_program_has_the_libraries_and_its_own_random_numbers(chat):
    program = """import sys; print("pandas" in sys.modules)
import numpy, random, tempfile; print(random.random(), numpy.random.rand(), tempfile.mktemp())"""
    lines = observe(chat, f"for n in 1 2 3; do python3 -c '{program}'; done")[1]["stdout"].split(
        "\n"
    )
    assert lines[0:6:2] == ["True"] * 3
    assert len(set(" ".join(lines[1::2]).split())) == 9


def test_limits_are_given_as_the_reason(pool):
    chat = pool.conversation()
    greedy = chat.shell("python3 -c 'b\"x\" * (1 << 30)'; echo", limits={"memory_mb": 64})
    assert outcome(greedy) == ("out_of_memory", "out_of_memory")
    spin = 'python3 -c \'print(1); open("started", "w")\nwhile True: pass\'; echo'
    assert time_out(chat, spin, "shell").result["stdout"] == "1\n"
