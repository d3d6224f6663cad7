"""What a context brings back, and what it says of the rest."""

import re

import pytest

from support import outcome


@pytest.fixture
def run(chat):
    """Runs a snippet in a context. It must succeed, and warn of nothing."""

    def run(code, **fields):
        result = chat.run(code, **{"context": "main"} | fields)
        assert (result["status"], result["stderr"], result["warnings"]) == ("ok", "", []), result
        return result["value"]

    return run


def lost(result):
    return dict(re.findall(r'the variable "(\w+)" (.*)', "\n".join(result["warnings"])))


DEFINITIONS = """
import dataclasses, enum, functools, collections, typing, sys, os, xml.dom.minidom
from decimal import Decimal as D
rate = 2
def scaled(x, *, plus=0): return x * rate + plus
def bump():
    global rate
    rate += 1
def counter():
    n = 0
    def up():
        nonlocal n
        n += 1
    def depth(k): return k and 1 + depth(k - 1)
    return up, lambda: n, depth
up, count, depth = counter()
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
class Colour(enum.Enum): RED = 1
@dataclasses.dataclass
class Item:
    price: D
    tags: list = dataclasses.field(default_factory=list)
    @functools.cached_property
    def total(self): return self.price * rate
class Special(Item):
    def __repr__(self): return "special " + super().__repr__()
Point = collections.namedtuple("Point", "x y")
item, colour, point = Special(D("1.5")), Colour.RED, Point(1, 2)
shared = [1]
both = {"a": shared, "b": item.tags}
shared.append(shared)
groups = collections.defaultdict(lambda: rate)
with open("notes.txt", "w") as f: f.write("x")
os.mkdir("lib"); open("lib/helper.py", "w").write("def seven(): return 7")
sys.path.insert(0, "lib")
from helper import seven
"""


def test_definitions_and_shared_references_come_back_as_they_were(run):
    run(DEFINITIONS)
    run("rate = 9; bump(); up(); item.tags.append('t')")
    checks = {
        "rate, scaled(2, plus=1), groups['new'], item.total": "(10, 21, 10, Decimal('15.0'))",
        "up() or count(), depth(3), fib(30), seven()": "(2, 3, 832040, 7)",
        "isinstance(item, Item), colour is Colour.RED, type(point) is Point": "(True, True, True)",
        "item, dataclasses.asdict(Item(1))": (
            "(special Special(price=Decimal('1.5'), tags=['t']), {'price': 1, 'tags': []})"
        ),
        "both['a'] is shared is shared[1], both['b'] is item.tags": "(True, True)",
        "f.closed, f.name, xml.dom.minidom.Node.__name__": "(True, 'notes.txt', 'Node')",
    }
    asked = ", ".join(f"({question})" for question in checks)
    assert run(asked) == f"({', '.join(checks.values())})"


def test_only_python_snippets_that_name_the_context_have_it(chat, run):
    run("x = 1")
    assert run("'x' in dir()", context="other") == "False"
    assert chat.run("'x' in dir()")["value"] == "False"
    assert chat.output("x = 2; print(len(dir()) < 12)", path="a.py", context="main") == "True\n"
    assert chat.output("python -c 'x = 3'; ls", "shell", context="main") == "a.py\n"
    assert run("x = 4; x", commit=False) == "4"
    assert run("x", env={"PYTHONHASHSEED": "1"}) == "1"
    assert chat.call("list")["files"][0]["path"] == "a.py"
    assert len(chat.call("list")["files"]) == 1
    assert outcome(chat.run("1", context="a/b")) == ("rejected", "invalid_job")


def test_an_exception_or_an_exit_keeps_what_was_assigned(chat, run):
    run("def fail():\n    return 1 / 0  # from the first snippet")
    result = chat.run("x = 1\ny = 2  # from the second\nfail()", context="main")
    assert "# from the first snippet" in result["exception"]["traceback"]
    assert "# from the second" not in result["stderr"]
    assert chat.run("x += 1; raise SystemExit(3)", context="main")["exit_code"] == 3
    broken = chat.run("x = (", context="main")
    assert (outcome(broken), broken["warnings"]) == (("error", "compile_error"), [])
    assert "afresh" not in chat.run("z", context="main")["stderr"]
    assert run("x, y") == "(2, 2)"


@pytest.mark.parametrize(
    ("ending", "limits"),
    [
        ("import time; time.sleep(60)", {"timeout_ms": 300}),
        ("import os; os.kill(os.getpid(), 9)", None),
        ("import os; os._exit(0)", None),
    ],
)
def test_a_run_that_is_stopped_leaves_the_earlier_variables(chat, run, ending, limits):
    run("x = [1]")
    result = chat.run(f"x.append(2); {ending}", context="main", limits=limits)
    assert "they are as they were before it" in result["warnings"][0]
    assert run("x") == "[1]"


def test_a_cancelled_run_leaves_the_earlier_variables(chat, run):
    run("x = [1]")
    ticket = chat.start(
        "x.append(2); print(x); import time; time.sleep(60)", context="main", stream=True
    )
    ticket.wait_for("output")
    chat.call("cancel", target=ticket.id)
    assert ticket.result()["status"] == "cancelled"
    assert run("x") == "[1]"


def test_what_cannot_be_saved_is_named_and_the_rest_is_kept(chat, run):
    code = """
before = [1]
open("a.txt", "w").close()
file, numbers = open("a.txt"), (n for n in range(3))
holder = [before, numbers]
huge = bytes(70 << 20)
after = before
"""
    result = chat.run(code, context="main", limits={"memory_mb": 128})
    reasons = lost(result)
    assert sorted(reasons) == ["file", "holder", "huge", "numbers"], result
    assert "open file" in reasons["file"]
    assert "generator" in reasons["holder"]
    assert "room for 64.0 MB" in reasons["huge"]
    assert run("after is before, 'file' in dir(), 'huge' in dir()") == "(True, False, False)"


def test_many_losses_are_all_named_in_a_few_warnings(chat):
    result = chat.run("for n in range(40): globals()[f'g{n}'] = (x for x in '')", context="main")
    assert len(result["warnings"]) < 15
    assert len(set(re.findall(r"\bg\d+", " ".join(result["warnings"])))) == 40


def test_what_cannot_be_loaded_is_named_and_what_it_shared_is_kept(chat, run):
    chat.upload({"gone.py": b"class Model: pass\ndef helper(): pass"})
    run("""
import gone, decimal
def by_default(step=gone.helper): pass
def sound(): return prices
model = gone.Model()
model.prices = prices = [decimal.Decimal(1)]
nested = {"deep": [(model,)]}
last = {"prices": prices}
parent = [[], model]
child = parent[0]
child.append(parent)
""")
    chat.call("delete", path="gone.py")
    result = chat.run("sound() is last['prices'], prices", context="main")
    assert result["value"] == "(True, [Decimal('1')])", result
    broken = ["gone", "by_default", "model", "nested", "parent", "child"]
    reason = "could not be loaded: No module named 'gone'"
    assert lost(result) == dict.fromkeys(broken, reason)
    assert run("'model' in dir()") == "False"


def test_a_kept_figure_is_not_drawn_on_by_the_next_plot(run):
    run("import matplotlib.pyplot as plt; figure, axes = plt.subplots(); lines = axes.plot([1])")
    assert run("plt.get_fignums(), len(axes.lines), axes.figure is figure") == "([], 1, True)"


def test_a_kept_workbook_can_be_worked_on_and_a_document_is_named(chat, run):
    run("""
import openpyxl
book = openpyxl.Workbook(); sheet = book.active
sheet["A1"] = 5; sheet["A1"].font = openpyxl.styles.Font(bold=True)
""")
    code = """
sheet.column_dimensions["B"].width = 30; book.save("a.xlsx")
saved = openpyxl.load_workbook("a.xlsx").active
saved["A1"].value, saved["A1"].font.bold, saved.column_dimensions["B"].width
"""
    assert run(code) == "(5, True, 30.0)"
    assert list(lost(chat.run("import docx; letter = docx.Document()", context="b"))) == ["letter"]


def test_a_run_that_changes_no_variable_makes_no_revision(chat):
    empty = chat.run("1", context="main")["revision"]
    chat.run("x = 1\ndef f(): return x", context="main")
    revisions = [chat.run("f()", context="main")["revision"] for _ in range(2)]
    assert (empty, revisions[0]) == (0, revisions[1])
