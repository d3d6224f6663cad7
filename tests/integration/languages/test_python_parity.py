"""A warm run does what `python3 script.py` does: each program here is run both ways."""

import textwrap

import pytest

from support import outcome

READ_ARCHIVES = """
    import gzip, zipfile
    print(gzip.open("a.gz", "rt").read(), zipfile.ZipFile("a.zip").read("member"))
"""

# A name, the program, its exit code and its stdout.
PROGRAMS = [
    (
        "names",
        """
        import sys
        print(sorted(globals()))
        if __name__ == "__main__":
            print(__file__, sys.argv, sys.path[0], __doc__, __spec__, __package__)
        print(type(__builtins__).__name__, sys.modules["__main__"].__dict__ is globals())
        """,
        0,
        "['__annotations__', '__builtins__', '__cached__', '__doc__', '__file__', '__loader__', "
        "'__name__', '__package__', '__spec__', 'sys']\n"
        "/sandbox/script.py ['script.py'] /sandbox None None None\nmodule True\n",
    ),
    (
        "pickle",
        """
        import dataclasses, pickle
        @dataclasses.dataclass
        class Row:
            total: int
        print(pickle.loads(pickle.dumps(Row(7))), Row.__annotations__)
        """,
        0,
        "Row(total=7) {'total': <class 'int'>}\n",
    ),
    ("last expression", "1 + 1", 0, ""),
    ("exit 3", "import sys; sys.exit(3)", 3, ""),
    ("exit none", "exit()", 0, ""),
    ("exit text", "import sys; sys.exit('no rows')", 1, ""),
    ("exit list", "import sys; sys.exit([])", 1, ""),
    ("exit -1", "import sys; sys.exit(-1)", 255, ""),
    ("exit 258", "import sys; sys.exit(258)", 2, ""),
    ("exit huge", "import sys; sys.exit(2**70)", 255, ""),
    ("os._exit", "import os; print('a', end=''); os._exit(9)", 9, "a"),
    ("exec", "import os; os.execvp('sh', ['sh', '-c', 'echo b; exit 4'])", 4, "b\n"),
    ("chained", "try:\n    1 / 0\nexcept Exception as e:\n    raise OSError('x') from e", 1, ""),
    ("in a library", "import json\njson.loads('{')", 1, ""),
    ("syntax error", "print('never')\nx = (1 +\n   2 3)\n", 1, ""),
    ("indentation error", "if True:\nprint(1)\n", 1, ""),
    ("return outside a function", "return 1\n", 1, ""),
    ("source encoding", "# coding: latin-1\nprint(len('é'))", 0, "2\n"),
    (
        "own excepthook",
        """
        import sys
        sys.excepthook = lambda kind, error, traceback: print(kind.__name__, traceback.tb_lineno)
        {}["a"]
        """,
        1,
        "KeyError 4\n",
    ),
    ("broken excepthook", "import sys\nsys.excepthook = lambda *_: 1 / 0\n{}['a']", 1, ""),
    (
        "warnings",
        """
        import warnings
        for _ in range(2):
            warnings.warn("once")
        warnings.warn("shown in __main__", DeprecationWarning)
        warnings.warn("hidden", ResourceWarning)
        """,
        0,
        "",
    ),
    (
        "signals",
        """
        import signal as s
        print({n: repr(h) for n in map(int, s.valid_signals()) if (h := s.getsignal(n))})
        print(s.pthread_sigmask(s.SIG_BLOCK, []))
        """,
        0,
        "{2: '<built-in function default_int_handler>', 13: '<Handlers.SIG_IGN: 1>', "
        "25: '<Handlers.SIG_IGN: 1>'}\nset()\n",
    ),
    (
        "streams",
        """
        import sys
        out = sys.stdout
        print(out.name, out.mode, out.encoding, out.seekable(), out is sys.__stdout__)
        print(repr(sys.stdin.read()), open(__file__).fileno())
        print(sys.stdin, sys.stdin.errors, out.errors, sys.stderr.errors, file=sys.stderr)
        """,
        0,
        "<stdout> w utf-8 False True\n'' 3\n",
    ),
    (
        "rewrapped stdout",
        "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.detach())\nprint('kept')",
        0,
        "kept\n",
    ),
    ("closed stdout", "import sys; print('a'); sys.stdout.close()", 0, "a\n"),
    (
        "order of the end",
        """
        import atexit, threading
        class Noisy:
            def __del__(self):
                print(WORD)
        WORD = "del"
        noisy = Noisy()
        atexit.register(print, "atexit")
        threading.Thread(target=lambda: (threading.main_thread().join(), print("thread"))).start()
        raise SystemExit(5)
        """,
        5,
        "thread\natexit\ndel\n",
    ),
    (
        "suspended generator",
        """
        def rows():
            try:
                yield 1
            finally:
                print("cleaned")
        reader = rows()
        next(reader)
        """,
        0,
        "cleaned\n",
    ),
    (
        "daemon thread",
        """
        import atexit, threading, time
        def spin():
            while True:
                time.sleep(0.0001)
        threading.Thread(target=spin, daemon=True).start()
        atexit.register(print, "atexit")
        raise SystemExit(6)
        """,
        6,
        "atexit\n",
    ),
    (
        "finalizer beside a daemon thread",
        """
        import threading, time
        class Noisy:
            def __del__(self):
                print("del")
        noisy = Noisy()
        threading.Thread(target=time.sleep, args=[60], daemon=True).start()
        """,
        0,
        "del\n",
    ),
    (
        "documents left open",
        """
        import asyncio, docx, fitz, openpyxl, pandas, pdfplumber, pptx, shelve, wave
        from PIL import Image
        from pyarrow import parquet, table
        pdf = fitz.open()
        page = pdf.new_page()
        pdf.save("a.pdf")
        Image.new("L", (1, 1)).save("a.png")
        pandas.DataFrame({"a": [1]}).to_excel("a.xlsx")
        rows = openpyxl.load_workbook("a.xlsx", read_only=True).active.rows
        next(rows)
        sound = wave.open("a.wav", "wb")
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        held = [pdfplumber.open("a.pdf"), Image.open("a.png"), pandas.ExcelFile("a.xlsx")]
        held += [docx.Document(), pptx.Presentation(), shelve.open("a"), asyncio.new_event_loop()]
        held += [parquet.ParquetWriter("a.parquet", table({"a": [1]}).schema)]
        """,
        0,
        "",
    ),
    (
        "executor left running",
        """
        import concurrent.futures, time
        concurrent.futures.ThreadPoolExecutor().submit(lambda: (time.sleep(0.1), print("done")))
        """,
        0,
        "done\n",
    ),
    (
        "buffered logging",
        """
        import logging, logging.handlers, sys
        target = logging.StreamHandler(sys.stdout)
        logging.basicConfig(handlers=[logging.handlers.MemoryHandler(100, target=target)])
        logging.warning("late")
        """,
        0,
        "late\n",
    ),
    (
        "fork",
        """
        import os, sys
        if os.fork() == 0:
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]))
        """,
        0,
        "7\n",
    ),
    (
        "closing every descriptor",
        "import os; os.closerange(3, 4096); print('a'); raise SystemExit(8)",
        8,
        "a\n",
    ),
    (
        "the standard library",
        """
        import asyncio, os, shutil, sqlite3, subprocess, tempfile, threading
        thread = threading.Thread(target=print, args=["thread"])
        thread.start()
        thread.join()
        async def echo():
            child = await asyncio.create_subprocess_exec("echo", "asyncio")
            await child.wait()
        asyncio.run(echo())
        print(sqlite3.connect("a.db").execute("select 6 * 7").fetchone()[0])
        print(subprocess.run(["sh", "-c", "exit 3"]).returncode)
        copy = shutil.copy2(__file__, tempfile.mkdtemp())
        print(os.stat(copy).st_mtime_ns == os.stat(__file__).st_mtime_ns)
        """,
        0,
        "thread\nasyncio\n42\n3\nTrue\n",
    ),
    (
        "user and home",
        """
        import getpass, pathlib
        (pathlib.Path.home() / "note").write_text("x")
        print(getpass.getuser(), pathlib.Path.home())
        """,
        0,
        "sandbox /run/home\n",
    ),
    (
        "time zones",
        """
        from datetime import datetime
        from zoneinfo import ZoneInfo
        for month in (1, 7):
            print(datetime(2024, month, 1, tzinfo=ZoneInfo("Europe/Vienna")).utcoffset())
        """,
        0,
        "1:00:00\n2:00:00\n",
    ),
]

# Ways to leave a file open. `write` comes from WRITER, and returns what it opened.
WRITER = """
import gzip, zipfile

def write():
    text = open("a.txt", "w")
    text.write("text")
    packed = gzip.open("a.gz", "wt")
    packed.write("packed")
    archive = zipfile.ZipFile("a.zip", "w")
    archive.writestr("member", "zipped")
    return [text, packed, archive]
"""
HOLDERS = {
    "a global": "files = write()",
    "a cycle": "files = write(); files.append(files)",
    "another module": "import writer; writer.files = write()",
    "a library": "import json; json.files = write()",
    "a signal handler's globals": "import signal; signal.signal(2, lambda *_: 0); files = write()",
    "a global, with a daemon thread": (
        "import threading, time; files = write()\n"
        "threading.Thread(target=time.sleep, args=[60], daemon=True).start()"
    ),
    "a failed call": "def main():\n    files = write()\n    1 / 0\nmain()",
}


def both_ways(chat, files, path="script.py"):
    """Run `path` warm and cold, insist that both say the same, and return the warm result."""
    chat.upload(files)
    cold = chat.shell(f"exec /usr/bin/python3 {path}", commit=False)
    warm = chat.call("run", path=path)
    for field in ("stdout", "stderr", "exit_code"):
        assert warm[field] == cold[field], field
    return warm


def paths(result):
    return sorted(entry["path"] for entry in result["files"])


@pytest.mark.parametrize(
    ("code", "exit_code", "stdout"), [pytest.param(*rest, id=name) for name, *rest in PROGRAMS]
)
def test_program(chat, code, exit_code, stdout):
    result = both_ways(chat, {"script.py": textwrap.dedent(code)})
    assert (result["exit_code"], result["stdout"]) == (exit_code, stdout), result["stderr"]


def test_traceback_names_the_file_and_line_and_nothing_else(chat):
    result = both_ways(chat, {"clean.py": "row = {}\nrow['price']\n"}, "clean.py")
    assert outcome(result) == ("error", "nonzero_exit")
    frames = [line for line in result["stderr"].splitlines() if line.startswith("  File")]
    assert frames == ['  File "/sandbox/clean.py", line 2, in <module>']
    assert result["stderr"].endswith("KeyError: 'price'\n")


def test_arguments_arrive_unchanged(chat):
    arguments = ["two words", "", "-x", "東京"]
    result = chat.run("import sys; print(sys.argv)", path="a.py", args=arguments)
    assert result["stdout"] == f"{['a.py', *arguments]}\n"


def test_uncaught_interrupt_ends_in_the_signal(chat):
    result = chat.run("raise KeyboardInterrupt")
    assert (outcome(result), result["exit_code"]) == (("error", "signal"), None)
    assert result["stderr"].endswith("KeyboardInterrupt\n")


@pytest.mark.parametrize("holder", HOLDERS)
def test_unclosed_files_are_complete(chat, holder):
    chat.upload({"writer.py": WRITER})
    result = chat.run(f"from writer import write\n{HOLDERS[holder]}")
    assert paths(result) == ["a.gz", "a.txt", "a.zip"]
    assert "Exception ignored" not in result["stderr"]
    assert chat.download("a.txt") == b"text"
    assert chat.output(READ_ARCHIVES) == "packed b'zipped'\n"


def test_finalizer_can_still_write_to_a_global_file(chat):
    code = """
        log = open("log.txt", "w")
        class Report:
            def __del__(self):
                log.write("last words")
        report = Report()
    """
    assert chat.run(code)["stderr"] == ""
    assert chat.download("log.txt") == b"last words"


@pytest.mark.parametrize("holder", ["", "import json; json.held = database"])
def test_temporary_files_and_journals_are_removed(chat, holder):
    code = f"""
        import sqlite3, tempfile
        folder = tempfile.TemporaryDirectory(dir=".")
        open(folder.name + "/inner", "w").close()
        scratch = tempfile.NamedTemporaryFile(dir=".")
        database = sqlite3.connect("a.db")
        database.execute("create table t (x)")
        database.execute("insert into t values (1)")
        {holder}
    """
    assert paths(chat.run(code)) == ["a.db"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.parametrize("path", [None, "script.py"])
def test_multiprocessing(chat, method, path):
    code = f"""
        import multiprocessing
        def square(x):
            return x * x, __file__
        if __name__ == "__main__":
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print(pool.map(square, [2, 3]) == [(4, __file__), (9, __file__)])
    """
    result = chat.run(code, path=path)
    assert (result["status"], result["stdout"], result["stderr"]) == ("ok", "True\n", "")


@pytest.mark.parametrize(
    "file",
    [
        "utils.py",
        "statistics.py",
        "pandas.py",
        "matplotlib.py",
        "json/__init__.py",
        *(f"{own}.py" for own in ("template", "runner", "program", "shutdown", "preload")),
    ],
)
def test_local_module_wins(chat, file):
    name = file.removesuffix(".py").partition("/")[0]
    result = both_ways(chat, {file: "MINE = 1", "script.py": f"import {name}; print({name}.MINE)"})
    assert result["stdout"] == "1\n"
    assert result["files"] == []


@pytest.mark.parametrize("file", ["time.py", "os.py", "json/data.txt"])
def test_what_python_does_not_let_win(chat, file):
    code = "import json, os, time; print(json.dumps(os.sep), time.time() > 0)"
    assert both_ways(chat, {file: "1 / 0", "script.py": code})["stdout"] == '"/" True\n'


def test_script_in_a_folder_imports_from_there_and_from_the_workspace(chat):
    main = "import os, sys, near, far; print(sys.path[0], os.getcwd(), near.X, far.X)"
    files = {
        "tools/main.py": main,
        "tools/near.py": "X = 'beside'",
        "near.py": "X = 'above'",
        "far.py": "X = 'workspace'",
    }
    result = both_ways(chat, files, "tools/main.py")
    assert result["stdout"] == "/sandbox/tools /sandbox beside workspace\n"
