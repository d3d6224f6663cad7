"""What only the command does with large files. tests/clients/faults.json has the rest."""

import contextlib
import hashlib
import os
import pty
import signal
import subprocess

import pytest

from support import BUILD, MB, host, unique, wait_until
from support.uploads import staged_folders

DATA = os.urandom(MB + 1) * 9


@pytest.fixture
def start(pool, chat, folder):
    with contextlib.ExitStack() as stack:

        def begin(verb, *words, **streams):
            command = [BUILD / "sandpool", verb, "--redis", pool.url, "--conversation", chat.name]
            streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
            process = subprocess.Popen([*command, *words], cwd=folder, **streams)
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        yield begin


def finish(process, stdin=None):
    stdout, stderr = process.communicate(stdin, timeout=60)
    assert process.returncode == 0, stderr
    return stdout, stderr


def on_terminal(start, *words):
    """Return what a command shows on stderr if that is a terminal."""
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal:
        finish(start(*words, stderr=theirs))
        os.close(theirs)
        return terminal.read(1 << 16)


def test_pipes_stream_both_ways_and_show_no_progress(start):
    assert finish(start("upload", "--as", "a", "-"), DATA) == (b"created a\nrevision 1\n", b"")
    assert finish(start("download", "--stdout", "a")) == (DATA, b"")


@pytest.mark.slow
def test_an_upload_of_194_mb_is_held_nowhere_whole_and_lets_another_tenant_in(start, pool, chat):
    def redis_mb():
        return pool.client.redis.info("memory")["used_memory"] // MB

    other = pool.conversation(tenant=unique("tenant"))
    other.upload({"note": "mine"})
    before_mb, sent = redis_mb(), hashlib.sha256()
    upload = start("upload", "--as", "a", "-")
    for number in range(194):
        block = DATA[number : number + MB]
        upload.stdin.write(block)
        sent.update(block)
        if number % 8 == 0:
            assert list(other.list()) == ["note"]
            assert redis_mb() - before_mb < 64
    assert host.resident_kb(upload.pid, "VmHWM") < 64 * 1024
    finish(upload)
    assert chat.list()["a"]["sha256"] == sent.hexdigest()
    chat.call("end")


def test_a_terminal_shows_progress_and_is_left_clean(start, folder):
    (folder / "a").write_bytes(DATA)
    for words in (["upload", "a"], ["download", "--out", "in", "a"]):
        shown = on_terminal(start, *words)
        assert b"/10 MB" in shown
        assert shown.endswith(b"\r\033[K")
    assert (folder / "in/a").read_bytes() == DATA


def test_a_run_takes_and_gives_large_files(start, folder):
    (folder / "a").write_bytes(DATA)
    finish(start("run", "--attach", "a", "--language", "shell", "--code", "cp a b"))
    assert (folder / "b").read_bytes() == DATA


def test_stdin_is_read_from_where_it_stands(start, chat, folder):
    (folder / "a").write_bytes(DATA)
    with (folder / "a").open("rb", buffering=0) as file:
        file.seek(7)
        finish(start("upload", "--as", "rest", "-", stdin=file))
    assert chat.download("rest") == DATA[7:]


def test_a_file_that_hides_its_size_is_read_to_its_end(start, chat):
    finish(start("upload", "/proc/version"))
    assert chat.download("version").startswith(b"Linux")


def test_a_read_error_stores_nothing(start, chat, folder):
    (folder / "a").write_bytes(DATA)
    upload = start("upload", "a", "/proc/self/mem")
    assert b"cannot read /proc/self/mem" in upload.communicate()[1]
    assert (upload.returncode, chat.list()) == (1, {})


def begin_piped_upload(start, pool, chat):
    upload = start("upload", "--as", "a", "-")
    upload.stdin.write(DATA)
    upload.stdin.flush()
    wait_until(lambda: staged_folders(pool.store, chat), "the first part")
    return upload


def test_a_signal_ends_an_upload_from_a_silent_pipe_and_frees_its_parts(start, pool, chat):
    upload = begin_piped_upload(start, pool, chat)
    upload.terminate()
    assert upload.wait(60) == -signal.SIGTERM
    assert (chat.list(), staged_folders(pool.store, chat)) == ({}, [])


def test_a_pipe_whose_bytes_were_lost_is_an_error(start, pool, chat):
    upload = begin_piped_upload(start, pool, chat)
    chat.call("end")
    assert b"a pipe cannot be read again" in upload.communicate(b"more")[1]
    assert (upload.returncode, chat.list(), staged_folders(pool.store, chat)) == (1, {}, [])


def test_a_reader_that_leaves_early_leaves_no_pieces_in_redis(start, pool, chat):
    chat.upload({"a": DATA})
    before = set(pool.client.redis.keys(pool.client.reply_key("*")))
    download = start("download", "--stdout", "a")
    assert download.stdout.read(5) == DATA[:5]
    download.stdout.close()
    assert download.wait(60) == 1
    streams = set(pool.client.redis.keys(pool.client.reply_key("*"))) - before
    assert {pool.client.redis.xlen(stream) for stream in streams} == {0}
