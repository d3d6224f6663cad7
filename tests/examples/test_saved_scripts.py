"""Requests in which a program stays in the workspace and runs again."""

import textwrap

from examples.formats import csv_rows, make_zip

from support import changes


def test_an_off_by_one_is_mended_by_a_two_line_edit_and_the_file_runs_again(chat):
    script = textwrap.dedent("""\
        import sys

        n = int(sys.argv[1])
        total = sum(range(1, n))
        squares = sum(i * i for i in range(1, n))
        print(total, squares)
    """)
    first = chat.call("run", path="sums.py", code=script, args=["10"])
    assert first["stdout"] == "45 285\n"
    assert [(entry["path"], entry["kind"]) for entry in first["files"]] == [("sums.py", "code")]

    old = "total = sum(range(1, n))\nsquares = sum(i * i for i in range(1, n))"
    new = "total = sum(range(1, n + 1))\nsquares = sum(i * i for i in range(1, n + 1))"
    edit = chat.call("edit", path="sums.py", old=old, new=new)
    assert edit["status"] == "ok", edit["error"]
    hunk = edit["diff"].splitlines()[2:]
    assert [line[1:] for line in hunk if line.startswith("-")] == old.splitlines()
    assert [line[1:] for line in hunk if line.startswith("+")] == new.splitlines()

    second = chat.call("run", path="sums.py", args=["10"])
    assert (second["stdout"], second["files"]) == ("55 385\n", [])
    assert chat.download("sums.py").decode() == script.replace(old, new)


def test_the_shell_lists_counts_unpacks_and_starts_a_saved_script(chat):
    script = textwrap.dedent("""\
        import sys

        import pandas as pd

        target, *sources = sys.argv[1:]
        df = pd.concat(map(pd.read_csv, sources))
        df.to_csv(target, index=False)
        print("total", df["amount"].sum())
    """)
    months = {"jan.csv": "amount\n1\n2\n", "feb.csv": "amount\n30\n"}
    chat.upload({"combine.py": script, "months.zip": make_zip(months)})
    result = chat.shell("""
        set -e
        ls
        unzip -q months.zip -d months
        cat months/*.csv | wc -l
        python combine.py "all months.csv" months/jan.csv months/feb.csv
    """)
    assert result["stdout"] == "combine.py\nmonths.zip\n5\ntotal 33\n", result["stderr"]
    created = ["all months.csv", "months/feb.csv", "months/jan.csv"]
    assert changes(result) == dict.fromkeys(created, "created")
    assert csv_rows(chat.download("all months.csv")) == [["amount"], ["1"], ["2"], ["30"]]
