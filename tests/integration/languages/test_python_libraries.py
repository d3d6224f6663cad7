"""Libraries fitted to a cell: wide tables, pictures that are shown, HEIC, and text in PDFs."""

import textwrap

import pytest

from support import changes

FIGURE = "import matplotlib.pyplot as plt\nfig, ax = plt.subplots()\nax.plot([1, 2])\n"
IMAGE = "from PIL import Image\nimage = Image.new('RGB', (4, 4), 'red')\n"
GRAPH = "import graphviz\ngraph = graphviz.Digraph()\ngraph.edge('a', 'b')\n"
ONE, TWO = ["figure_1.png"], ["figure_1.png", "figure_2.png"]

# A name, the snippet, and the files that it leaves.
SHOWN = [
    ("a figure", FIGURE + "fig", ONE),
    ("axes, shown before", FIGURE + "display(fig); plt.show(); ax", ONE),
    ("a saved figure", FIGURE + "fig.savefig('a.png'); fig", ["a.png"]),
    ("saved under another name", FIGURE + "fig.savefig('/mnt/data/a.png'); plt.show()", ["a.png"]),
    ("an array of axes", "import pandas\npandas.DataFrame({'a': [1], 'b': [2]}).hist()", ONE),
    ("an array of numbers", "import numpy\nnumpy.eye(2)", []),
    ("a grid", "import seaborn\nseaborn.relplot(x=[1, 2], y=[3, 4])", ONE),
    ("an image", IMAGE + "image.convert('CMYK')", ONE),
    ("an image, shown before", IMAGE + "image.show(); image", ONE),
    ("a changed image", IMAGE + "image.show(); image.putpixel((0, 0), 0); image.show()", TWO),
    ("a saved image", IMAGE + "image.save('a.jpg', quality=50); image.show()", ["a.jpg"]),
    (
        "saved, then changed",
        IMAGE + "image.save('a.png'); image.paste(0, (0, 0, 2, 2)); image",
        ["a.png", *ONE],
    ),
    ("an image saved elsewhere", IMAGE + "image.save('/tmp/.a.png'); image", ONE),
    ("a QR code", "import qrcode\nqrcode.make('a')", ONE),
    ("a graph", GRAPH + "display(graph); graph", ONE),
    ("a viewed graph", GRAPH + "graph.render('g', view=True, cleanup=True); graph", ["g.pdf"]),
]

READ_PDF = """
import pymupdf
page = pymupdf.open("a.pdf")[0]
print(page.get_text(), end="")
"""


def quietly(chat, code, start="warm"):
    """Run a program that must succeed with nothing on stderr."""
    code = textwrap.dedent(code)
    if start == "warm":
        result = chat.run(code)
    else:
        chat.upload({"cold.py": code})
        result = chat.shell("exec /usr/bin/python3 cold.py")
    assert (result["status"], result["stderr"]) == ("ok", "")
    return result


@pytest.mark.parametrize(("library", "start"), [("pandas", "warm"), ("polars", "cold")])
def test_wide_table_shows_every_column(chat, library, start):
    note = "The supplier may end this agreement with ninety days of notice, given in writing."
    columns = {f"a_long_heading_{n}": [f"value {n}"] for n in range(25)}
    columns |= {"note": [note], "essay": ["word " * 1000]}
    code = f"import {library}\nprint({library}.DataFrame({columns}).head())"
    printed = quietly(chat, code, start)["stdout"]
    assert [text for text in (*columns, "value 12", note) if text not in printed] == []
    assert printed.count("word") < 30


@pytest.mark.parametrize(("code", "files"), [pytest.param(*rest, id=name) for name, *rest in SHOWN])
def test_picture_is_saved_once(chat, code, files):
    assert sorted(changes(quietly(chat, code))) == files
    if "figure_1.png" in files:
        assert chat.download("figure_1.png").startswith(b"\x89PNG")


def test_final_picture_that_cannot_be_drawn_is_only_a_warning(chat):
    result = chat.run(IMAGE + "image.close()\nimage")
    assert (result["status"], result["files"]) == ("ok", [])
    assert result["value"].startswith("<PIL.Image.Image")
    assert "could not be shown" in result["stderr"] and "closed image" in result["stderr"]


def test_wide_relation_of_duckdb_shows_every_column(chat):
    query = "select " + ", ".join(f"{n} as a_long_heading_{n}" for n in range(12))
    result = quietly(chat, f"import duckdb\nrows = duckdb.sql({query!r})\nrows.show()\nrows")
    assert result["stdout"].count("a_long_heading") == result["value"].count("a_long_heading") == 12


def test_plotly_figure_is_a_page_that_needs_no_network(chat):
    code = """
        import plotly.express, plotly.graph_objects as go, plotly.io, plotly.offline, sys
        assert "IPython" not in sys.modules
        shown, saved, through_io, last = (go.Figure(go.Bar(x=[f"bar {n}"])) for n in range(4))
        plotly.offline.init_notebook_mode()
        shown.show()
        display(shown)
        saved.write_html("saved.html", include_plotlyjs=False)
        saved.show()
        plotly.io.show(through_io)
        last
    """
    result = quietly(chat, code)
    assert sorted(changes(result)) == [*(f"figure_{n}.html" for n in (1, 2, 3)), "saved.html"]
    assert result["stdout"] == ""
    page = chat.download("figure_3.html")
    assert b'"bar 3"' in page and b"plotly.js v" in page


def test_plotly_figure_can_be_saved_as_a_picture(chat):
    code = "import plotly.graph_objects as go\nfig = go.Figure()\nfig.write_image('a.png')\nfig"
    assert list(changes(quietly(chat, code))) == ["a.png"]
    assert chat.download("a.png").startswith(b"\x89PNG")


@pytest.mark.parametrize("start", ["warm", "cold"])
def test_pillow_has_heic_fonts_and_show(chat, start):
    write = """
        import sys
        from PIL import Image, ImageFont
        print("pillow_heif" in sys.modules)
        Image.new("RGB", (64, 32), "red").save("photo.heic")
        for file in ("arial.ttf", "C:\\\\Windows\\\\Fonts\\\\CALIBRIB.TTF", "Helvetica.ttc"):
            print(ImageFont.truetype(file, 12).getname())
    """
    assert quietly(chat, write, start)["stdout"].splitlines() == [
        "False",
        "('Liberation Sans', 'Regular')",
        "('Carlito', 'Bold')",
        "('Liberation Sans', 'Regular')",
    ]
    read = (
        "from PIL import Image\nim = Image.open('photo.heic')\nprint(im.format, im.size)\nim.show()"
    )
    result = quietly(chat, read, start)
    assert (result["stdout"], list(changes(result))) == ("HEIF (64, 32)\n", ONE)


def test_chart_has_office_fonts_and_emoji(chat):
    code = """
        import matplotlib.pyplot as plt
        from matplotlib.font_manager import findfont
        for row, family in enumerate(("Calibri", "Cambria", "Arial")):
            plt.figtext(0, row / 3, "✅ ❌ ⚠️ 📈 CO₂ 売上", family=family)
            print(findfont(family, fallback_to_default=False).rpartition("/")[2])
        plt.savefig("a.png")
    """
    files = quietly(chat, code)["stdout"].split()
    assert files == ["Carlito-Regular.ttf", "Caladea-Regular.ttf", "LiberationSans-Regular.ttf"]


@pytest.mark.parametrize("start", ["warm", "cold"])
def test_reportlab_draws_what_its_standard_fonts_lack(chat, start):
    code = """
        from reportlab.lib.styles import getSampleStyleSheet
        from reportlab.platypus import Paragraph, SimpleDocTemplate, Table
        style = getSampleStyleSheet()["Normal"]
        parts = [Paragraph("CO₂ <b>Łódź</b> Москва café", style), Table([["売上 ✅\\ufe0f end"]])]
        SimpleDocTemplate("a.pdf").build(parts)
    """
    result = quietly(chat, textwrap.dedent(code) + READ_PDF, start)
    assert result["stdout"] == "CO₂ Łódź Москва café\n売上 ✅ end\n"


def test_reportlab_measures_what_it_draws_and_warns_of_the_rest(chat):
    code = """
        import pymupdf
        from reportlab.pdfgen.canvas import Canvas
        canvas = Canvas("a.pdf")
        canvas.setFont("Times-Bold", 20)
        canvas.drawRightString(500, 700, "Щёлково Łódź")
        canvas.drawString(100, 100, "שלום")
        canvas.save()
        page = pymupdf.open("a.pdf")[0]
        print(round(page.get_text("words")[1][2]), [font[3] for font in page.get_fonts()])
    """
    result = chat.run(code)
    assert result["stdout"].startswith("500 ") and "LiberationSerif-Bold" in result["stdout"]
    assert result["stderr"].count("warning") == 1
    assert "cannot draw 'ש'" in result["stderr"] and "'Noto Sans'" in result["stderr"]


def test_fpdf_draws_what_its_standard_fonts_lack(chat):
    code = """
        from fpdf import FPDF
        pdf = FPDF()
        pdf.add_page()
        pdf.set_font("Helvetica", "B")
        for text in ("café", "5 € – CO₂ Łódź", "✅ done"):
            pdf.cell(text=text, new_x="LMARGIN", new_y="NEXT")
        pdf.set_font("Times")
        pdf.multi_cell(0, text="• **bold** “end”", markdown=True)
        pdf.output("a.pdf")
    """
    result = quietly(chat, textwrap.dedent(code) + READ_PDF)
    assert result["stdout"] == "café\n5 € – CO₂ Łódź\n✅ done\n• bold “end”\n"
