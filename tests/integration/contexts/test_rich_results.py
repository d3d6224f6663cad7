"""What a run displays, by media type, and the exception that ends it."""

import json

import pytest

from support import MB, changes

PNG = b"\x89PNG"


def test_each_displayed_thing_has_its_forms_and_the_final_expression_is_last(chat):
    code = r"""
import pandas as pd
class Formula:
    def _repr_latex_(self): return "$x$"
    def _repr_png_(self): return b"png"
    def _repr_html_(self): raise ValueError
    def __repr__(self): return "x"
display(Formula(), {"a": [1]})
print("printed")
days = pd.to_datetime(["2025-01-02", None])
pd.DataFrame({"n": [2**60 + 1, 2], "x": [0.1 + 0.2, None], "day": days})
"""
    result = chat.run(code, rich=True)
    formula, mapping, frame = result["results"]
    assert formula == {"text/plain": "x", "text/latex": "$x$", "image/png": b"png"}
    assert mapping == {"text/plain": "{'a': [1]}", "application/json": '{"a": [1]}'}
    assert (result["stdout"], frame["text/plain"]) == ("printed\n", result["value"])
    assert "<table" in frame["text/html"]
    assert json.loads(frame["application/vnd.sandpool.columns+json"]) == {
        "n": [2**60 + 1, 2],
        "x": [0.1 + 0.2, None],
        "day": ["2025-01-02T00:00:00", None],
    }


def test_each_figure_is_shown_once_whether_saved_shown_or_left_open(chat):
    code = """
import matplotlib.pyplot as plt
from PIL import Image
plt.rcParams["figure.figsize"] = (1, 1)
plt.plot([1]); plt.savefig("own.png"); plt.show()
display(plt.figure().add_subplot()); plt.show()
Image.new("RGB", (2, 2)).show()
plt.plot([2])
"done"
"""
    result = chat.run(code, rich=True)
    *pictures, final = result["results"]
    assert [each["image/png"][:4] for each in pictures] == [PNG] * 4, result
    assert final == {"text/plain": "'done'"}
    assert sorted(changes(result)) == ["figure_1.png", "figure_2.png", "own.png"]


def test_results_are_there_only_if_asked_for(chat):
    assert "results" not in chat.run("display(1); 2")
    assert chat.run("x = 1", rich=True)["results"] == []
    assert chat.shell("python -c 'print(1)'", rich=True)["results"] == []


def test_results_are_bounded_and_say_so(chat):
    code = """
class Page:
    def _repr_html_(self): return "x" * (5 << 20)
    def __repr__(self): return "page"
display(Page(), Page(), *range(1100))
Page()
"""
    result = chat.run(code, rich=True)
    first, second, *numbers, final = result["results"]
    assert (len(first["text/html"]), second, final) == (5 * MB, *[{"text/plain": "page"}] * 2)
    assert len(numbers) == 998
    assert result["warnings"][0].startswith("104 of the displayed things lost")


def test_what_was_displayed_outlasts_a_kill_and_a_malformed_end(chat):
    code = r"""
import os
display(1)
with open("/run/job/results.shown", "ab") as file: file.write(b"\x81\xaatext/plain\xa1\xff")
os.kill(os.getpid(), 9)
"""
    assert chat.run(code, rich=True)["results"] == [{"text/plain": "1"}]


@pytest.mark.parametrize("fields", [{}, {"path": "a.py"}, {"rich": True}])
def test_an_exception_is_given_in_parts(chat, fields):
    result = chat.run("class Odd(KeyError): pass\nraise Odd('é')", **fields)
    assert result["exception"] == {"name": "Odd", "message": "'é'", "traceback": result["stderr"]}


def test_an_exception_is_bounded_and_an_exit_is_none(chat):
    long = chat.run("raise ValueError('x' * 10**6)", limits={"output_chars": 200})["exception"]
    assert max(map(len, long.values())) < 400
    assert chat.run("x = (")["exception"]["name"] == "SyntaxError"
    assert "exception" not in chat.run("raise SystemExit(2)")
    assert "exception" not in chat.shell("python -c '1/0'")
