"""Every snippet of the built-in skills runs as printed, and what it makes is checked."""

import datetime
import io
import re
import zipfile
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
import xlsxwriter
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

SKILLS = Path(__file__).parents[3] / "worker/skills"
QUARTERS = [["Quarter", "Sales"], ["Q1", "120"], ["Q2", "150"]]
SPLIT = "<w:p><w:r><w:t>{{na</w:t></w:r><w:r><w:t>me}}</w:t></w:r></w:p>"

pytestmark = pytest.mark.filterwarnings("ignore:Sparkline Group extension")


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def logo():
    return saved(lambda file: Image.new("RGB", (200, 100), "red").save(file, "PNG"))


def write_sales(file):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet("Sales")
        marked = book.add_format({"bold": True, "num_format": "0.00"})
        columns = [{"header": name} for name in ("Region", "Units", "Price", "Total")]
        sheet.add_table("A1:D4", {"name": "Orders", "columns": columns})
        for n, row in enumerate([("North", 10, 2.5), ("South", 3, 4), ("East", 7, 1)], 2):
            sheet.write_row(f"A{n}", row, marked)
            sheet.write_formula(f"D{n}", f"=B{n}*C{n}", marked, row[1] * row[2])
        sheet.insert_textbox("H2", "Draft")
        sheet.add_sparkline("E2", {"range": "B2:D2"})


def add_split(paragraph):
    for text, bold in ("Dear ", None), ("{{na", True), ("me", None), ("}}, hello", None):
        run = paragraph.add_run()
        run.text, run.font.bold = text, bold


def write_letter(file):
    document = docx.Document()
    document.styles["Table Grid"].delete()
    add_split(document.add_paragraph())
    for text in "{{address}}", "{{table}}", "Left {{logo}} right":
        document.add_paragraph(text)
    item, price = document.add_table(1, 2).rows[0].cells
    item.paragraphs[0].add_run("{{item}}").italic = True
    price.text = "{{price}}"
    add_split(document.sections[0].header.paragraphs[0])
    add_split(document.sections[0].first_page_footer.paragraphs[0])
    box = f"<w:txbxContent>{SPLIT}</w:txbxContent>"
    twins = f"""<mc:AlternateContent {nsdecls("w")}
        xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">
        <mc:Choice Requires="w">{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>
        </mc:AlternateContent>"""
    document.add_paragraph().add_run().element.append(parse_xml(twins))
    notes = f"<w:footnotes {nsdecls('w')}><w:footnote>{SPLIT}</w:footnote></w:footnotes>"
    kind = docx.opc.constants.CONTENT_TYPE.WML_FOOTNOTES
    part = Part(PackURI("/word/footnotes.xml"), kind, notes.encode(), document.part.package)
    document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    document.save(file)


def write_deck(file):
    deck = pptx.Presentation()
    box = [Inches(1)] * 4
    first, second, last = (deck.slides.add_slide(deck.slide_layouts[n]) for n in (1, 5, 5))
    add_split(first.shapes.title.text_frame.paragraphs[0])
    add_split(first.notes_slide.notes_text_frame.paragraphs[0])
    first.placeholders[1].text = "{{table}}"
    first.shapes.title.click_action.target_slide = second
    second.shapes.title.text = "{{name}}"
    second.notes_slide.notes_text_frame.text = "About {{name}}"
    second.shapes.add_picture(io.BytesIO(logo()), 0, 0)
    data = CategoryChartData()
    data.categories = ["Old"]
    data.add_series("Sales", [1])
    second.shapes.add_chart(XL_CHART_TYPE.LINE, *box, data).chart.chart_style = 12
    last.shapes.title.text = "End"
    group = last.shapes.add_group_shape()
    for text in "{{address}}", "{{logo}}":
        group.shapes.add_textbox(*box).text = text
    group.left, group.width = Inches(4), Inches(2)
    add_split(last.shapes.add_table(1, 1, *box).table.cell(0, 0).text_frame.paragraphs[0])
    add_split(deck.slide_master.placeholders[3].text_frame.paragraphs[0])
    deck.save(file)


FIXTURES = {
    "xlsx": ("sales.xlsx", write_sales),
    "docx": ("template.docx", write_letter),
    "pptx": ("template.pptx", write_deck),
}


def snippets(text):
    """Return (heading, code) for each fenced block."""
    return [
        (section.partition("\n")[0], code)
        for section in text.split("\n## ")
        for code in re.findall(r"^```\w*\n(.*?)^```", section, re.M | re.S)
    ]


def mount(chat, skill):
    name, write = FIXTURES[skill]
    chat.upload({name: saved(write), "logo.png": logo()})
    result = chat.call("skill_mount", name=skill)
    assert result["status"] == "ok", result
    return result["text"]


def parts(file):
    with zipfile.ZipFile(file) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


def column(file, letter, **options):
    return [cell.value for cell in openpyxl.load_workbook(file, **options).active[letter]][1:]


def grid(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def bold_text(paragraph):
    return [run.text for run in paragraph.runs if run.font.bold]


def check_xlsx_look(out, get):
    assert "['shapes and text boxes', 'sparklines', 'stored formula results']" in out
    assert "('North', 10, 2.5, '=B2*C2'" in out


def check_xlsx_fill(out, get):
    sheet = openpyxl.load_workbook(get("filled.xlsx"), read_only=True).active
    assert (sheet["B2"].value, sheet["B2"].font.b, sheet["D2"].value) == (20, True, "=B2*C2")
    assert (sheet["F1"].value, sheet["F2"].value) == ("Checked", datetime.datetime(2025, 3, 1))
    assert column(get("filled.xlsx"), "D", data_only=True) == [50, 12, 7]
    before, after = parts(get("sales.xlsx")), parts(get("filled.xlsx"))
    assert after["xl/drawings/drawing1.xml"] == before["xl/drawings/drawing1.xml"]
    assert b"sparklineGroup" in after["xl/worksheets/sheet1.xml"]


def check_xlsx_rows(out, get):
    sheet = openpyxl.load_workbook(get("longer.xlsx")).active
    assert [cell.value for cell in sheet[5]] == ["West", 4, 10, "=B5*C5"]
    assert (sheet["D5"].number_format, sheet.tables["Orders"].ref) == ("0.00", "A1:D5")
    assert column(get("longer.xlsx"), "D", data_only=True) == [25, 12, 7, 40]


def check_xlsx_chart(out, get):
    sheet = openpyxl.load_workbook(get("charted.xlsx")).active
    assert (sheet["A1"].style, sheet["A1"].font.b) == ("Header", True)
    assert sheet._charts[0].series[0].val.numRef.f == "'Sales'!$B$2:$B$4"
    assert column(get("charted.xlsx"), "D", data_only=True) == [None] * 3
    written = b"".join(parts(get("charted.xlsx")).values())
    assert b"Draft" not in written and b"sparkline" not in written


def check_xlsx_report(out, get):
    assert column(get("report.xlsx"), "B") == [25, 12, 7, "=SUM(B2:B4)"]
    assert column(get("report.xlsx"), "B", data_only=True)[-1] == 44
    assert b"Report!$B$2:$B$4" in parts(get("report.xlsx"))["xl/charts/chart1.xml"]


def check_xlsx_large(out, get):
    assert column(get("copy.xlsx"), "D") == [25, 12, 7]


def check_docx_look(out, get):
    assert out.count("Dear {{name}}, hello") == 3
    assert "['{{address}}', '{{item}}', '{{logo}}', '{{name}}', '{{price}}', '{{table}}']" in out


def check_docx_fill(out, get):
    assert out == "{'{{name}}': 5, '{{address}}': 1}\n"
    document = docx.Document(get("filled.docx"))
    greeting, address, table, picture, items, _ = document.iter_inner_content()
    section = document.sections[0]
    for line in greeting, section.header.paragraphs[0], section.first_page_footer.paragraphs[0]:
        assert (line.text, bold_text(line)) == ("Dear Müller & Co, hello", ["Müller & Co"])
    assert address.text == "1 High St\nLeeds" and address._p.xpath(".//w:br")
    assert grid(table) == QUARTERS and table._tbl.xpath(".//w:tblBorders")
    assert [run.text for run in picture.runs] == ["Left ", "", " right"]
    assert picture.runs[1].element.xpath(".//pic:pic")
    assert grid(items) == [["Desk", "250.00"], ["Lamp", "40.00"]]
    assert items.cell(1, 0).paragraphs[0].runs[0].italic
    written = parts(get("filled.docx"))
    assert b"{{" not in written["word/document.xml"] + written["word/footnotes.xml"]


def check_docx_merge(out, get):
    letters = [docx.Document(io.BytesIO(data)) for data in parts(get("letters.zip")).values()]
    greetings = [letter.paragraphs[0].text for letter in letters]
    assert greetings == [f"Dear Customer {n}, hello" for n in range(1, 13)]


def check_docx_create(out, get):
    document = docx.Document(get("report.docx"))
    styles = [paragraph.style.name for paragraph in document.paragraphs]
    assert styles == ["Heading 1", "List Bullet", "Normal", "Caption"]
    assert "Theme" not in document.styles["Heading 1"].element.rPr.xml
    assert grid(document.tables[0]) == QUARTERS
    assert 'w:instr="PAGE"' in document.sections[0].footer._element.xml
    chart = document.part.related_parts[document.element.xpath("//c:chart/@r:id")[0]]
    space = etree.fromstring(chart.blob)
    assert [v.text for v in space.iterfind(".//{*}val//{*}v")] == ["120", "150"]
    sheet = chart.related_parts[space.find("{*}externalData").values()[0]]
    assert column(io.BytesIO(sheet.blob), "B") == [120, 150]


def check_pptx_look(out, get):
    assert "Title and Content [(0, 'Title 1'), (1, 'Content Placeholder 2')" in out
    assert "['{{address}}', '{{logo}}', '{{name}}', '{{table}}']" in out


def check_pptx_fill(out, get):
    assert out == "{'{{name}}': 6, '{{address}}': 1}\n"
    first, _, last = pptx.Presentation(get("filled.pptx")).slides
    title, table = first.shapes
    _, group, cells, picture = last.shapes
    for frame in title.text_frame, cells.table.cell(0, 0).text_frame:
        assert frame.text == "Dear Müller & Co, hello"
        assert bold_text(frame.paragraphs[0]) == ["Müller & Co"]
    body = first.slide_layout.placeholders[1]
    assert (grid(table.table), table.top, table.width) == (QUARTERS, body.top, body.width)
    assert [shape.text for shape in group.shapes] == ["1 High St\vLeeds"]
    assert (picture.left, picture.width, picture.height) == (Inches(4), Inches(2), Inches(1))


def check_pptx_copy(out, get):
    slides = list(pptx.Presentation(get("regions.pptx")).slides)
    assert [slide.shapes.title.text for slide in slides[1:]] == ["North", "South", "End"]
    for slide, sales in (slides[1], [5, 6]), (slides[2], [7, 8]):
        title, picture, frame = slide.shapes
        assert slide.notes_slide.notes_text_frame.text == f"About {title.text}"
        assert (picture.image.blob, frame.chart.chart_style) == (logo(), 12)
        assert list(frame.chart.series[0].values) == sales
        assert column(io.BytesIO(frame.chart.part.chart_workbook.xlsx_part.blob), "B") == sales
    assert b"About {{name}}" not in b"".join(parts(get("regions.pptx")).values())


def check_pptx_create(out, get):
    deck = pptx.Presentation(get("report.pptx"))
    bullets, figure = deck.slides
    assert [p.level for p in bullets.placeholders[1].text_frame.paragraphs] == [0, 1]
    for title in bullets.shapes.title, figure.shapes.title:
        assert 2 * title.left + title.width == pytest.approx(deck.slide_width, abs=10)
    assert figure.shapes[1].chart.series[0].values == (120, 150)


CHECKS = {
    ("xlsx", "Look first"): check_xlsx_look,
    ("xlsx", "Fill in cells and keep everything else"): check_xlsx_fill,
    ("xlsx", "Add rows with openpyxl"): check_xlsx_rows,
    ("xlsx", "Add styles and a chart with openpyxl"): check_xlsx_chart,
    ("xlsx", "Create a report"): check_xlsx_report,
    ("xlsx", "Large files"): check_xlsx_large,
    ("docx", "Look first"): check_docx_look,
    ("docx", "Fill a template or change wording"): check_docx_fill,
    ("docx", "One document for each record"): check_docx_merge,
    ("docx", "Create with styles"): check_docx_create,
    ("pptx", "Look first"): check_pptx_look,
    ("pptx", "Fill a template or change wording"): check_pptx_fill,
    ("pptx", "Copy slides and update their charts"): check_pptx_copy,
    ("pptx", "Create from layouts"): check_pptx_create,
}
SNIPPETS = [
    (path.parent.name, heading)
    for path in sorted(SKILLS.glob("*/SKILL.md"))
    for heading, _ in snippets(path.read_text())
]


def test_each_snippet_has_its_own_check():
    assert sorted(SNIPPETS) == sorted(CHECKS)


@pytest.mark.parametrize(("skill", "heading"), SNIPPETS)
def test_snippet(chat, skill, heading):
    code = dict(snippets(mount(chat, skill)))[heading]
    CHECKS[skill, heading](chat.output(code), lambda path: io.BytesIO(chat.download(path)))


def test_xlsx_skill_warns_of_formulas_without_values(chat):
    text = " ".join(mount(chat, "xlsx").split())
    assert "Formulas written by openpyxl have no stored values" in text
    assert "no LibreOffice" in text
    assert chat.shell("command -v soffice libreoffice")["stdout"] == ""


@pytest.mark.parametrize(
    ("skill", "call", "message"),
    [
        ("xlsx", "set_cells(F, F, {'Sale': {'A1': 1}})", "the workbook has ['Sales']"),
        ("xlsx", "set_cells(F, F, {'Sales': {'A2': float('nan')}})", "A2 cannot hold nan"),
        ("xlsx", "import pandas; set_cells(F, F, {'Sales': {'A2': pandas.NaT}})", "hold NaT"),
        ("xlsx", "store_results(F, {'Sales': {'B2': 1}})", "B2 has no formula"),
        ("docx", "table_at(Document(F), '{{tabel}}', [[1]])", "'{{table}}'"),
        ("docx", "table_at(Document(F), '{{table}}', [[1], [1, 2]])", "equal length"),
        ("docx", "repeat_row(Document(F), '{{logo}}', [])", "is not in a table"),
        ("pptx", "take_place(Presentation(F), '{{tabel}}')", "'{{table}}'"),
        ("pptx", "replace_text(Presentation(F), {'': 1})", "cannot be empty"),
    ],
)
def test_helpers_name_a_mistake_and_change_nothing(chat, skill, call, message):
    mount(chat, skill)
    result = chat.run(f"""
        import sys; sys.path.insert(0, "/skills/{skill}")
        from docx import Document
        from pptx import Presentation
        from {skill}_tools import *
        F = {FIXTURES[skill][0]!r}
        {call}
    """)
    assert message in result["stderr"].splitlines()[-1]
    assert result["files"] == []
