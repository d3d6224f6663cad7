"""The `run` operation: how a program is named, what it is given and how its end is reported."""

import signal
import time

import pytest

from support import UNDER_GVISOR, changes, outcome, wait_until
from support.held import HeldRun


def test_a_snippet_reports_its_output_and_leaves_no_file(chat):
    result = chat.run("import sys; print(6 * 7); print('careful', file=sys.stderr)")
    assert outcome(result) == ("ok", None)
    assert (result["stdout"], result["stderr"]) == ("42\n", "careful\n")
    assert (result["stdout_truncated"], result["stderr_truncated"]) == (False, False)
    assert (result["exit_code"], result.get("signal"), result.get("value")) == (0, None, None)
    assert (result["files"], result["omitted"], result["hidden"]) == ([], [], [])
    assert result["revision"] == 0
    assert chat.list() == {}


def test_a_snippets_last_expression_is_its_value(chat):
    result = chat.run("word = 'Maß'\n[word] * 2")
    assert (result["value"], result["stdout"]) == ("['Maß', 'Maß']", "")


@pytest.mark.parametrize("language", ["python", "Python", "PY"])
def test_names_of_python(chat, language):
    assert chat.output("print(2 ** 5)", language) == "32\n"


@pytest.mark.parametrize("language", ["shell", "bash", "SH"])
def test_names_of_the_shell(chat, language):
    assert chat.output("words=(a b c); echo ${#words[@]}", language) == "3\n"


def test_an_unknown_language_is_rejected_with_the_known_ones(chat):
    result = chat.run("DISPLAY 'HI'.", "cobol")
    assert outcome(result) == ("rejected", "unsupported_language")
    assert "python" in result["error"]["message"]


@pytest.mark.parametrize(
    ("path", "code"),
    [("tools/greet.py", "import sys; print('hi', sys.argv[1])"), ("greet.sh", 'echo hi "$1"')],
)
def test_a_program_is_saved_and_can_be_run_again(chat, path, code):
    first = chat.call("run", path=path, code=code, args=["one"])
    assert (first["stdout"], changes(first)) == ("hi one\n", {path: "created"})
    assert first["files"][0]["kind"] == "code"
    assert chat.download(path) == code.encode()

    again = chat.call("run", path=f"/sandbox/{path}", args=["two words"])
    assert (again["stdout"], again["files"]) == ("hi two words\n", [])
    assert again["revision"] == first["revision"]


def test_saving_a_program_replaces_the_earlier_one(chat):
    chat.run("print(1)", path="main.py")
    result = chat.run("print(2)", path="main.py")
    assert (result["stdout"], changes(result)) == ("2\n", {"main.py": "modified"})


def test_a_program_that_does_not_compile_is_still_saved(chat):
    result = chat.run("print('never')\ndef broken(:\n", path="broken.py")
    assert outcome(result) == ("error", "compile_error")
    assert "SyntaxError" in result["stderr"]
    assert (result["stdout"], changes(result)) == ("", {"broken.py": "created"})


def test_running_a_missing_file_is_not_found(chat):
    result = chat.call("run", path="absent.py")
    assert outcome(result) == ("rejected", "not_found")
    assert "absent.py" in result["error"]["message"]


@pytest.mark.parametrize(
    ("language", "code"), [("python", "raise SystemExit(7)"), ("shell", "exit 7")]
)
def test_an_exit_code_is_the_programs_own(chat, language, code):
    result = chat.run(code, language)
    assert outcome(result) == ("error", "nonzero_exit")
    assert (result["exit_code"], result.get("signal")) == (7, None)


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize(
    ("language", "code"),
    [("python", "import os; os.kill(os.getpid(), {})"), ("shell", "kill -{} $$")],
)
def test_death_by_a_signal_has_no_exit_code(chat, language, code, number):
    result = chat.run(code.format(int(number)), language)
    assert outcome(result) == ("error", "signal")
    assert result.get("exit_code") is None
    assert result["signal"] == number


def test_exit_code_137_is_not_taken_for_a_kill(chat):
    result = chat.shell("exit 137")
    assert (outcome(result), result["exit_code"]) == (("error", "nonzero_exit"), 137)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import sys; print(*sys.argv[1:], sep='|', end='|')"),
        ("shell", "printf '%s|' \"$@\""),
    ],
)
def test_arguments_arrive_untouched(chat, language, code):
    args = ["-c", "two words", "", "$HOME", "*", "東京\n"]
    assert chat.output(code, language, args=args) == "|".join(args) + "|"


@pytest.mark.parametrize(
    "stdin", ["Maß\n", b"\x00\xff", b"row\n" * 500_000], ids=["text", "binary", "large"]
)
@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "import sys; open('copy', 'wb').write(sys.stdin.buffer.read())"),
        ("shell", "cat >copy"),
    ],
)
def test_stdin_arrives_whole(chat, language, code, stdin):
    chat.output(code, language, stdin=stdin)
    assert chat.download("copy") == (stdin.encode() if isinstance(stdin, str) else stdin)


def test_a_program_need_not_read_its_stdin(chat):
    assert chat.output("echo done", "shell", stdin=b"x" * 2_000_000) == "done\n"


def test_without_stdin_a_read_meets_the_end_of_file(chat):
    result = chat.run("input()")
    assert outcome(result) == ("error", "nonzero_exit")
    assert "EOFError" in result["stderr"]
    assert chat.output("sort; echo sorted", "shell") == "sorted\n"


@pytest.mark.parametrize(("language", "line"), [("python", "n = {}\n"), ("shell", "n={}\n")])
def test_a_snippet_may_be_longer_than_a_command_line(chat, language, line):
    ending = "print(n)" if language == "python" else "echo $n"
    code = "".join(line.format(n) for n in range(30_000)) + ending
    assert chat.output(code, language) == "29999\n"


def test_programs_start_in_the_workspace_with_a_utf8_locale(chat):
    assert chat.output("import os; print(os.getcwd())") == "/sandbox\n"
    assert chat.output("pwd; word=Maß東; echo ${#word}", "shell") == "/sandbox\n4\n"


@pytest.mark.parametrize("command", ["python", "python3"])
def test_the_shell_has_the_full_python(chat, command):
    code = f"{command} -c 'import openpyxl; print(openpyxl.utils.get_column_letter(28))'"
    assert chat.output(code, "shell") == "AB\n"


def test_usage_tells_waiting_from_computing(chat):
    usage = chat.run("""
        import time
        block = b"x" * (60 << 20)
        until = time.process_time() + 0.2
        while time.process_time() < until:
            pass
        time.sleep(0.4)
    """)["usage"]
    assert usage["run_ms"] >= 600
    # gVisor's process_time goes on while a busy host keeps the program waiting.
    assert (10 if UNDER_GVISOR else 190) <= usage["cpu_ms"] <= usage["run_ms"] - 200
    assert 60 << 20 <= usage["peak_memory_bytes"] < 200 << 20


def now_ms():
    return time.time_ns() // 1_000_000


def test_usage_counts_the_wait_for_a_turn_and_not_the_run_as_queueing(pool, chat):
    with HeldRun(pool, chat) as ahead:
        sent = now_ms()
        ticket = chat.start("sleep 0.1", "shell")
        ticket.wait_for("accepted")
        accepted = now_ms()
        wait_until(lambda: now_ms() >= accepted + 50, "the job to have waited")
        released = now_ms()
        ahead.release()
    ticket.wait_for("started")
    started = now_ms()
    assert released - accepted <= ticket.result()["usage"]["queue_ms"] <= started - sent


def test_the_time_zone_is_utc_and_others_are_known(chat):
    assert chat.output("date -d @0 '+%H:%M %Z'", "shell") == "00:00 UTC\n"
    code = """
        from datetime import datetime
        from zoneinfo import ZoneInfo
        print(datetime(2024, 7, 1, tzinfo=ZoneInfo("Europe/Vienna")).utcoffset())
    """
    assert chat.output(code) == "2:00:00\n"
