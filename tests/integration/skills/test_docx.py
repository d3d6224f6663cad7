"""Every snippet of the docx skill runs as printed, and what it makes is checked."""

import io

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree

from support.skills import QUARTERS, Skill, add_split, bold_text, column, grid, parts, write_logo

SPLIT = "<w:p><w:r><w:t>{{na</w:t></w:r><w:r><w:t>me}}</w:t></w:r></w:p>"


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


SKILL = Skill("docx", {"template.docx": write_letter, "logo.png": write_logo})


def check_look(out, get):
    assert out.count("Dear {{name}}, hello") == 3
    assert "['{{address}}', '{{item}}', '{{logo}}', '{{name}}', '{{price}}', '{{table}}']" in out


def check_fill(out, get):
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


def check_merge(out, get):
    letters = [docx.Document(io.BytesIO(data)) for data in parts(get("letters.zip")).values()]
    greetings = [letter.paragraphs[0].text for letter in letters]
    assert greetings == [f"Dear Customer {n}, hello" for n in range(1, 13)]


def check_create(out, get):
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


CHECKS = {
    "Look first": check_look,
    "Fill a template or change wording": check_fill,
    "One document for each record": check_merge,
    "Create with styles": check_create,
}


def test_each_snippet_has_its_own_check():
    assert sorted(SKILL.headings()) == sorted(CHECKS)


@pytest.mark.parametrize("heading", CHECKS)
def test_snippet(chat, heading):
    SKILL.check_snippet(chat, heading, CHECKS[heading])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("table_at(Document(F), '{{tabel}}', [[1]])", "'{{table}}'"),
        ("table_at(Document(F), '{{table}}', [[1], [1, 2]])", "equal length"),
        ("repeat_row(Document(F), '{{logo}}', [])", "is not in a table"),
    ],
)
def test_helpers_name_a_mistake_and_change_nothing(chat, call, message):
    assert message in SKILL.refusal(chat, f"from docx import Document; F = 'template.docx'; {call}")
