"""Runs are forks of one warm interpreter, and must share nothing through it."""

import pytest

from support import PRELOADED, outcome
from support.idle import wait_until_idle
from support.timeouts import time_out

DRAW = "import random, numpy; {}; print(random.random(), numpy.random.rand())"
SPIN = "print('half', end=''); open('started', 'w')\nwhile True: pass"


def test_libraries_are_loaded_before_the_program_starts(chat):
    code = "import sys; print({'pandas', 'matplotlib.pyplot', 'openpyxl'} - sys.modules.keys())"
    assert chat.output(code) == "set()\n"


def test_without_preloading_a_program_imports_its_own_libraries(make_pool):
    chat = make_pool({"python.preload": False}).conversation()
    for name in ("numpy", "lxml"):
        code = f"import sys; print('{name}' in sys.modules); import {name}; print({name}.__name__)"
        assert chat.output(code) == f"False\n{name}\n"


def test_random_numbers_differ_between_runs(chat):
    draws = [chat.output(DRAW.format("pass")).split() for _ in range(4)]
    for generator in zip(*draws, strict=True):
        assert len(set(generator)) == 4


def test_explicit_seed_repeats(chat):
    code = DRAW.format("random.seed(1); numpy.random.seed(1)")
    assert {chat.output(code) for _ in range(2)} == {"0.13436424411240122 0.417022004702574\n"}


def test_scipy_inverts_a_matrix(chat):
    code = """
        import numpy, scipy.linalg
        matrix = numpy.random.rand(500, 500) + 500 * numpy.eye(500)
        print(numpy.allclose(matrix @ scipy.linalg.inv(matrix), numpy.eye(500)))
    """
    assert chat.output(code) == "True\n"


def test_arrow_starts_its_threads_in_a_fork(chat):
    code = """
        import pandas
        pandas.DataFrame({"a": range(1000), "b": "x"}).to_parquet("t.parquet")
        print(pandas.read_parquet("t.parquet")["a"].sum())
    """
    assert chat.output(code) == "499500\n"


def test_changes_to_libraries_end_with_the_run(chat):
    for _ in range(3):
        code = """
            import pandas, matplotlib.pyplot as plt
            print(hasattr(pandas, "mark"), plt.get_fignums())
            pandas.mark = plt.figure()
        """
        assert chat.output(code) == "False []\n"


def test_preloading_leaves_library_settings_as_they_come(chat):
    code = """
        import logging, tempfile, matplotlib.pyplot as plt, numpy, pandas
        print(dict(plt.rcParams) == dict(plt.rcParamsOrig), logging.root.handlers, tempfile.tempdir)
        print(numpy.geterr(), pandas.get_option("display.max_rows"), plt.figure().number)
    """
    chat.upload({"a.py": "\n".join(map(str.strip, code.splitlines()))})
    assert chat.output(code) == chat.output("exec /usr/bin/python3 a.py", "shell")


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", SPIN),
        ("shell", f'exec /usr/bin/python -c "{SPIN}"'),
    ],
)
def test_output_is_unbuffered(chat, language, code):
    assert time_out(chat, code, language).result["stdout"] == "half"


def test_timezone_setting_reaches_the_template(make_pool):
    chat = make_pool({"timezone": "Europe/Vienna"}).conversation()
    code = "import datetime; print(datetime.datetime.fromtimestamp(1720000000))"
    assert chat.output(code) == "2024-07-03 11:46:40\n"
    assert chat.output(f"exec /usr/bin/python3 -c '{code}'", "shell") == "2024-07-03 11:46:40\n"


def test_runs_that_overtake_the_end_of_earlier_cells_need_no_second_attempt(make_pool):
    pool = make_pool(PRELOADED)
    chat = pool.conversation()
    # The first is slow to die, so that a later cell's runner is dead before it can be reaped.
    programs = ["import pandas; kept = b'x' * (60 << 20)", *["import pandas"] * 3]
    for _ in range(5):
        wait_until_idle(pool)
        for ticket in [chat.start(code, commit=False) for code in programs]:
            assert outcome(ticket.result()) == ("ok", None)
            assert [event["attempt"] for event in ticket.of_type("started")] == [1]
