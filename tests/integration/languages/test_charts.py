"""matplotlib in a cell: show(), fonts, and the font cache."""

import textwrap

import pytest

from support import changes

PYPLOT = "import matplotlib.pyplot as plt\n"
LABELS = [
    "売上とグラフ",
    "销售额",
    "銷售額",
    "매출",
    "المبيعات",
    "बिक्री",
    "விற்பனை",
    "বিক্রয়",
    "ยอดขาย",
]

# matplotlib warns of a glyph that no font has, so an empty stderr means that all were drawn.
LABELLED = f"""
labels = {LABELS}
plt.barh(labels, range(len(labels)), label=labels[0])
plt.title(" ".join(labels), weight="bold")
plt.xlabel("面积 매출 $m^2$")
plt.legend()
plt.savefig("chart.png")
"""

# A name, the program, and the files that it leaves.
SHOWN = [
    (
        "two figures in turn",
        "from matplotlib.pyplot import plot, show\nplot([1, 2]); show(); plot([2, 1]); show()",
        ["figure_1.png", "figure_2.png"],
    ),
    (
        "two figures at once",
        "plt.plot([1, 2]); plt.figure(); plt.plot([2, 1]); plt.show()",
        ["figure_1.png", "figure_2.png"],
    ),
    ("never shown", "plt.plot([1, 2])", []),
    ("nothing drawn", "plt.show(); plt.figure(); plt.show()", []),
    ("saved first", "plt.plot([1, 2]); plt.savefig('a.png'); plt.show()", ["a.png"]),
    (
        "saved, then laid out",
        "plt.plot([1, 2]); plt.savefig('a.svg'); plt.tight_layout(); plt.show()",
        ["a.svg"],
    ),
    (
        "saved, then drawn anew",
        "plt.plot([1, 2]); plt.savefig('a.png'); plt.clf(); plt.plot([2, 1]); plt.show()",
        ["a.png", "figure_1.png"],
    ),
    (
        "saved only to memory",
        "import io; plt.plot([1, 2]); plt.savefig(io.BytesIO()); plt.show()",
        ["figure_1.png"],
    ),
    ("Figure.show", "plt.plot([1, 2]); plt.gcf().show(); plt.show()", ["figure_1.png"]),
    (
        "after use('Agg')",
        "import matplotlib; matplotlib.use('Agg'); plt.plot([1, 2]); plt.show()",
        ["figure_1.png"],
    ),
    (
        "after switching backend",
        "plt.switch_backend('svg'); plt.plot([1, 2]); plt.show()",
        ["figure_1.png"],
    ),
    (
        "pandas, from another folder",
        "import os, pandas; os.chdir('/tmp'); pandas.Series([1, 2]).plot(); plt.show()",
        ["figure_1.png"],
    ),
]


def draw(chat, code, start="warm"):
    """Run a chart's program, which must be silent, and return {path: sha256} of its files."""
    code = PYPLOT + textwrap.dedent(code)
    if start == "warm":
        result = chat.run(code)
    else:
        chat.upload({"chart.py": code})
        result = chat.shell("exec /usr/bin/python3 chart.py")
    assert (result["status"], result["stderr"]) == ("ok", "")
    return {entry["path"]: entry["sha256"] for entry in result["files"]}


@pytest.mark.parametrize(("code", "files"), [pytest.param(*rest, id=name) for name, *rest in SHOWN])
def test_show(chat, code, files):
    drawn = draw(chat, code)
    assert sorted(drawn) == files
    assert len(set(drawn.values())) == len(files)


def test_show_in_a_cold_interpreter_draws_the_same(pool):
    code = LABELLED + "plt.close(); plt.plot([1, 2]); plt.show()"
    warm = draw(pool.conversation(), code)
    assert sorted(warm) == ["chart.png", "figure_1.png"]
    assert draw(pool.conversation(), code, "cold") == warm


def test_show_never_overwrites(chat):
    chat.upload({"figure_1.png": b"mine"})
    assert list(draw(chat, "plt.plot([1, 2]); plt.show()")) == ["figure_2.png"]
    assert list(draw(chat, "plt.plot([1, 2]); plt.show()")) == ["figure_3.png"]
    assert chat.download("figure_1.png") == b"mine"
    assert chat.download("figure_2.png").startswith(b"\x89PNG")


def test_savefig_after_show_is_not_blank(chat):
    before = draw(chat, "plt.plot([1, 2]); plt.savefig('before.png')")
    after = draw(chat, "plt.plot([1, 2]); plt.show(); plt.savefig('after.png')")
    assert after["after.png"] == before["before.png"]


def test_failed_savefig_shows_no_frame_of_ours(chat):
    result = chat.run(PYPLOT + "plt.plot([1, 2]); plt.savefig('absent/a.png')")
    assert "FileNotFoundError" in result["stderr"]
    assert "sandpool" not in result["stderr"]


@pytest.mark.parametrize(
    "setup",
    [
        "",
        "plt.rcParams['font.sans-serif'] = ['SimHei']",
        "plt.rcParams['font.family'] = 'Microsoft YaHei'",
        "plt.rcParams['font.family'] = 'serif'",
        "plt.style.use('seaborn-v0_8')",
        "plt.rcdefaults()",
        "import warnings; warnings.simplefilter('error')",
    ],
)
def test_labels_in_other_scripts(chat, setup):
    assert list(draw(chat, setup + LABELLED)) == ["chart.png"]


def test_labels_in_vector_formats(chat):
    drawn = draw(chat, LABELLED + "plt.savefig('chart.pdf'); plt.savefig('chart.svg')")
    assert sorted(drawn) == ["chart.pdf", "chart.png", "chart.svg"]


def test_different_characters_are_different_pictures(chat):
    code = """
        for character in "東京서울कखกข":
            plt.figure(figsize=(1, 1)).text(0.5, 0.5, character)
        plt.show()
    """
    assert len(set(draw(chat, code).values())) == 8


def test_a_fallback_font_has_the_weight_of_its_label(chat):
    code = """
        for weight in "normal", "bold", "normal":
            plt.figure(figsize=(1, 1)).text(0.5, 0.5, "ก", weight=weight)
        plt.show()
    """
    normal, bold, again = (picture for _, picture in sorted(draw(chat, code).items()))
    assert normal == again != bold


def test_each_font_keeps_its_own_tables(chat):
    code = """
        from matplotlib.font_manager import findfont, get_font
        fonts = [get_font(findfont(f"DejaVu Sans:{weight}")) for weight in ("normal", "bold")]
        for font in fonts * 2:
            print(font.get_sfnt_table("head").pop("macStyle"), font.get_sfnt_table("vhea"))
    """
    assert chat.output(code) == "0 None\n1 None\n" * 2


def test_glyph_that_no_font_has_is_still_reported(chat):
    result = chat.run(PYPLOT + "plt.title('\\U0010fffd'); plt.savefig('a.png')")
    assert "snippet.py:2: UserWarning: Glyph" in result["stderr"]


def test_same_chart_in_40_concurrent_runs(pool):
    code = PYPLOT + textwrap.dedent("""
        figure = plt.figure(figsize=(5, 4))
        for row in range(10):
            style = {"size": 6 + row % 4, "weight": ["normal", "bold"][row % 2]}
            figure.text(0, row / 10, f"Row {row}: Größe, 売上, quick brown fox", **style)
        plt.savefig("chart.png")
    """)
    tickets = [pool.conversation().start(code) for _ in range(40)]
    results = [ticket.result() for ticket in tickets]
    assert {(result["status"], result["stderr"]) for result in results} == {("ok", "")}
    assert len({result["files"][0]["sha256"] for result in results}) == 1


def test_subprocess_reads_the_baked_font_cache(chat):
    child = (
        "import logging; logging.basicConfig(level='DEBUG'); import matplotlib.pyplot as plt;"
        "logging.disable(); plt.plot([1, 2]); plt.savefig('a.png')"
    )
    code = f"""
        import subprocess, sys
        command = [sys.executable, "-c", {child!r}]
        log = subprocess.run(command, capture_output=True, text=True).stderr
        print("instance from /var/cache/matplotlib/" in log, "generated" in log, "WARNING" in log)
    """
    result = chat.run(code)
    assert result["stdout"] == "True False False\n"
    assert changes(result) == {"a.png": "created"}
