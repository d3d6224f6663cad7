"""stdout and stderr: complete, valid UTF-8, and bounded in characters."""

import pytest

from support import UNDER_GVISOR, host, outcome
from support.timeouts import time_out

LIMIT = 8000
MARKER_ROOM = 200


def assert_cut(text, start, end):
    assert text.startswith(start)
    assert text.endswith(end)
    assert LIMIT - MARKER_ROOM <= len(text) <= LIMIT + MARKER_ROOM


def test_output_at_the_limit_is_whole(chat):
    result = chat.run(f"print('東' * {LIMIT}, end='')")
    assert (result["stdout"], result["stdout_truncated"]) == ("東" * LIMIT, False)


@pytest.mark.parametrize("count", [LIMIT + 1, 20_000])
def test_the_limit_counts_characters(chat, count):
    result = chat.run(f"print('東' * {count}, end='')")
    assert (result["stdout_truncated"], result["stderr_truncated"]) == (True, False)
    assert_cut(result["stdout"], "東" * 100, "東" * 100)
    assert result["stdout"].strip("東"), "the cut has no marker"
    assert "\ufffd" not in result["stdout"]


def test_a_value_is_cut_like_output(chat):
    assert_cut(chat.run("'start' + '東' * 500_000 + 'end'")["value"], "'start東", "東end'")


def test_a_flood_keeps_its_file_its_exception_and_the_workers_memory(pool, chat):
    workers = host.with_role(pool.pid, "worker")
    assert len(workers) == pool.workers
    for pid in workers:
        host.reset_peak_memory(pid)
    before = sum(host.resident_kb(pid) for pid in workers)

    # Under gVisor, each write takes many times as long.
    result = chat.run(f"""
        step = {1000 if UNDER_GVISOR else 1}
        for first in range(0, 500_000, step):
            print("\\n".join(f"{{number:0100}}" for number in range(first, first + step)))
        open("report.txt", "w").write("finished")
        raise ValueError("after the flood")
    """)

    assert outcome(result) == ("error", "nonzero_exit")
    assert (result["stdout_truncated"], result["stderr_truncated"]) == (True, False)
    assert_cut(result["stdout"], f"{0:0100}\n", f"{499_999:0100}\n")
    assert result["stderr"].endswith("ValueError: after the flood\n")
    assert chat.download("report.txt") == b"finished"
    assert sum(host.resident_kb(pid, "VmHWM") for pid in workers) - before < 16 * 1024


def test_filling_one_pipe_and_then_the_other_does_not_deadlock(chat):
    result = chat.run("import sys; sys.stderr.write('e' * 400_000); print('o' * 400_000)")
    assert outcome(result) == ("ok", None)
    assert_cut(result["stderr"], "eee", "eee")
    assert_cut(result["stdout"], "ooo", "ooo\n")


def test_an_endless_flood_times_out_and_its_live_output_is_bounded(chat):
    code = f"yes | head -n {LIMIT} | tee /dev/stderr; touch started; yes >&2 & yes"
    result, ticket, _ = time_out(chat, code, "shell", stream=True)
    for channel in ("stdout", "stderr"):
        assert result[f"{channel}_truncated"] is True
        assert ticket.output(channel).startswith("y\n" * 100)
        assert len(ticket.output(channel)) <= LIMIT + MARKER_ROOM
    assert chat.output("print('next')") == "next\n"


@pytest.mark.parametrize("character", "€😀")
def test_characters_written_a_byte_at_a_time_stay_whole(chat, character):
    # Each byte waits until the one before has been read. A run's first output is published at once.
    code = f"""
        import fcntl, os, termios, time
        for byte in "{character}".encode():
            os.write(1, bytes([byte]))
            while any(fcntl.ioctl(1, termios.FIONREAD, bytes(4))):
                time.sleep(0.001)
    """
    ticket = chat.start(code, stream=True)
    assert ticket.result()["stdout"] == ticket.output() == character


def test_bytes_that_are_not_utf8_are_replaced(chat):
    ticket = chat.start(r"printf 'Gr\366\337e\0ok\n'", "shell", stream=True)
    result = ticket.result()
    assert outcome(result) == ("ok", None)
    assert result["stdout"].startswith("Gr\ufffd\ufffde")
    assert result["stdout"].endswith("ok\n")
    assert ticket.output() == result["stdout"]


@pytest.mark.parametrize(
    "escapes",
    [r"\342\202", r"\355\240\200", r"\300\257", r"\364\220\200\200"],
    ids=["unfinished", "surrogate", "overlong", "beyond Unicode"],
)
def test_output_that_ends_in_a_bad_sequence_is_valid(chat, escapes):
    stdout = chat.output(f"printf 'a{escapes}'", "shell")
    assert (stdout[0], set(stdout[1:])) == ("a", {"\ufffd"})


def test_a_program_that_closes_its_output_runs_to_its_end(chat):
    result = chat.shell("echo before; exec >&- 2>&-; sleep 0.3; echo after >a.txt; exit 4")
    assert (result["stdout"], result["exit_code"]) == ("before\n", 4)
    assert chat.download("a.txt") == b"after\n"


def test_process_substitution_and_the_standard_devices_work(chat):
    code = "paste <(echo a) <(echo b); echo w >/dev/stderr; cat /dev/stdin >/dev/stdout"
    result = chat.shell(code, stdin="in\n")
    assert (result["stdout"], result["stderr"]) == ("a\tb\nin\n", "w\n")


def test_python_can_open_the_standard_devices(chat):
    code = "print(open('/dev/stdin').read(), file=open('/dev/stderr', 'w'), flush=True)"
    assert chat.run(code, stdin="in")["stderr"] == "in\n"


@pytest.mark.slow
def test_the_end_of_the_output_is_never_lost_under_load(pool):
    chats = [pool.conversation() for _ in range(25)]
    expected = ("".join(f"{number}\n" for number in range(1, 501)), "END\n")
    for _ in range(1 if UNDER_GVISOR else 20):
        for ticket in [chat.start("seq 500; echo END >&2", "shell") for chat in chats]:
            assert (ticket.result()["stdout"], ticket.result()["stderr"]) == expected
