"""A shell snippet that only starts Python gets a warm interpreter, with the same results.

Each command runs as it is, and again after `:`, which makes it a job for the real bash.
"""

import pytest

REPORT = """import os, sys
print(sys.argv, sys.orig_argv, sys.path[:2], sys.executable, sorted(os.environ.items()))
print(sorted(globals()), globals().get('__file__'), type(__loader__), repr(sys.stdin.read()))
open('out.txt', 'w').write('Maß 東')
6 * 7
"""
IS_WARM = "import os; print(os.getppid() == 0)\n"
FILES = {"a.py": REPORT, "tools/b.py": REPORT, "warm.py": IS_WARM, "bad.py": "x = (1 +\n"}

DIRECT = [
    "python3 {script}",
    "\n python  -u /sandbox/{script} one 'two words' \"th\"ree '' --x=1 東\n\n",
    "cd /sandbox && python3 {script}",
    "cd /sandbox\npython3 {script}\n",
    'python3 -c "{source}" -u x',
    "python3 - x <<'EOF'\n{source}EOF",
    'python3 <<"END"\n{source}END\n',
    "python -u << EOF\n{source}EOF\n",
]

FOR_BASH = [
    "python3 warm.py; true",
    "python3 warm.py | cat",
    "python3 warm.py $HOME",
    'python3 warm.py "$HOME"',
    "python3 warm.py *",
    "python3 warm.py ~",
    "python3 warm.py a\\ b",
    "python3 warm.py 2>&1",
    "python3 warm.py # note",
    "python3 warm.py\necho",
    "python3 -S warm.py",
    "A=1 python3 warm.py",
    "cd /sandbox/tools && python3 ../warm.py",
    f"python3 <<EOF\n{IS_WARM}# $HOME\nEOF",
    f"python3 <<-EOF\n{IS_WARM}EOF",
    f"python3 <<'EOF'\n{IS_WARM}EOF\necho",
    f"python3 <<'EOF' | cat\n{IS_WARM}EOF",
]


@pytest.fixture(scope="module")
def chat(pool):
    chat = pool.conversation()
    chat.upload(FILES)
    return chat


def observe(chat, code):
    result = chat.call("run", language="shell", code=code, stdin="in", args=["a"], commit=False)
    names = "status", "exit_code", "signal", "stdout", "stderr", "value", "files"
    return {name: result[name] for name in names} | {"code": (result["error"] or {}).get("code")}


@pytest.mark.parametrize("form", DIRECT)
def test_a_plain_start_of_python_is_warm_and_behaves_the_same(chat, form):
    assert observe(chat, form.format(script="warm.py", source=IS_WARM))["stdout"] == "True\n"
    for script in ("a.py", "tools/b.py") if "{script}" in form else ("",):
        code = form.format(script=script, source=REPORT)
        assert observe(chat, code) == observe(chat, f":\n{code}")


@pytest.mark.parametrize("code", FOR_BASH)
def test_anything_more_is_left_to_bash(chat, code):
    assert observe(chat, code)["stdout"].startswith("False\n")


@pytest.mark.parametrize(
    "code",
    [
        "python3 bad.py",
        "python3 absent.py",
        "python3 -c 'x = (1 +'",
        "python3 -c '{}[1]'",
        "python3 -c 'import warm, bad' >/dev/null",
        "python3 <<'EOF'\nprint(1)\nif True\nEOF",
        "python3 <<'EOF'\ndef f():\n    1 / 0\nf()\nEOF",
        "python3 -c 'raise SystemExit(3)'",
    ],
)
def test_failures_are_the_same(chat, code):
    assert observe(chat, code) == observe(chat, f":\n{code}")


def test_a_signal_becomes_the_shells_exit_code(chat):
    code = "python3 -c 'import os; os.kill(os.getpid(), 11)'"
    for seen in observe(chat, code), observe(chat, f":\n{code}"):
        assert (seen["code"], seen["exit_code"], seen["signal"]) == ("nonzero_exit", 139, None)
        assert "Segmentation fault" in seen["stderr"]
