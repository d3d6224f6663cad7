"""Every snippet of the docx skill runs as printed, and what it makes is checked."""

import io

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree

from support.skills import (
    LOCK,
    QUARTERS,
    Skill,
    add_split,
    bold_text,
    column,
    grid,
    parts,
    write_logo,
)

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


OTHER_FORMATS = (
    LOCK
    + """
from extract_msg import OleWriter

open_document("template.docx").save("old.doc")
lock("template.docx", "locked.docx")
mail, attachment = OleWriter(), "__attach_version1.0_#00000000/"
texts = {"001A": "IPM.Note", "0037": "Offer", "1000": "See the terms."}
streams = {f"__substg1.0_{tag}001F": text.encode("utf-16-le") for tag, text in texts.items()}
streams |= {f"__nameid_version1.0/__substg1.0_000{number}0102": b"" for number in (2, 3, 4)}
in_unicode = bytes.fromhex("03000d34 02000000 00000400 00000000")
by_value = bytes.fromhex("03000537 02000000 01000000 00000000")
streams["__properties_version1.0"] = bytes(32) + in_unicode
streams[attachment + "__properties_version1.0"] = bytes(8) + by_value
streams[attachment + "__substg1.0_3707001F"] = "terms.txt".encode("utf-16-le")
streams[attachment + "__substg1.0_37010102"] = b"Net 30"
for path, data in streams.items():
    mail.addEntry(path, data)
mail.write("mail.msg")
assert "extract_msg" in error(open_document, "mail.msg")
assert "ask for its password" in error(open_document, "locked.docx")
assert "is wrong" in error(open_document, "locked.docx", "guess")
"""
)


def check_formats(out, get):
    assert out.startswith("['Dear {{name}}, hello', '{{address}}'")
    assert "\nOffer\nSee the terms.\n" in out and get("terms.txt").read() == b"Net 30"
    assert get("old.doc").read(4) == b"\xd0\xcf\x11\xe0"
    assert docx.Document(get("unlocked.docx")).paragraphs[1].text == "{{address}}"


def check_render(out, get):
    assert out == "1 [1]\n"


CHECKS = {
    "Look first": check_look,
    "Other formats and passwords": check_formats,
    "Render, look and mend": check_render,
    "Fill a template or change wording": check_fill,
    "One document for each record": check_merge,
    "Create with styles": check_create,
}


def test_each_snippet_has_its_own_check():
    assert sorted(SKILL.headings()) == sorted(CHECKS)


@pytest.mark.parametrize("heading", CHECKS)
def test_snippet(chat, heading):
    check = CHECKS[heading]
    SKILL.check_snippet(chat, heading, check, OTHER_FORMATS if check is check_formats else None)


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


def test_a_file_is_saved_in_the_format_that_its_name_says_and_opens_again(chat):
    code = """
        import re, warnings, zipfile
        from docx.opc.packuri import PackURI
        from docx.opc.part import Part

        document = open_document("template.docx")
        macros = Part(PackURI("/word/vbaProject.bin"), "application/vnd.ms-office.vbaProject", b"1")
        kind = "http://schemas.microsoft.com/office/2006/relationships/vbaProject"
        document.part.relate_to(macros, kind)
        document.save("a.docm")
        found = {}
        with warnings.catch_warnings(record=True) as warned:
            for name in "b.dotm", "b.dotx", "b.docx":
                open_document("a.docm").save(name)
                file = zipfile.ZipFile(name)
                types = file.read("[Content_Types].xml").decode()
                kind = re.search(r"(\\w+)\\.main", types)[1]
                found[name] = kind, "word/vbaProject.bin" in file.namelist(), all_text(name)[1]
        [found, str(warned[0].message)]
    """
    found, warning = SKILL.evaluate(chat, code)
    assert "macros are left out" in warning
    assert found == {
        "b.dotm": ["macroEnabledTemplate", True, "{{address}}"],
        "b.dotx": ["template", False, "{{address}}"],
        "b.docx": ["document", False, "{{address}}"],
    }


def test_a_file_is_known_by_its_content_and_a_bad_one_is_named(chat):
    files = {"rtf.doc": rb"{\rtf1\ansi Caf\'e9\par}", "a.docx": b"", "b.docx": b"PK\3\4"}
    code = """
        errors = [error(all_text, f"{name}.docx") for name in "abcd"]
        [all_text("rtf.doc") + all_text("html.doc"), *errors]
    """
    files |= {"c.docx": b"%PDF-1.7", "d.docx": bytes(range(256))}
    files["html.doc"] = b"<html><body><p>&euro;5</p></body></html>"
    text, empty, cut, pdf, junk = SKILL.evaluate(chat, code, files)
    assert "not an Office file" in junk
    assert text == ["Café", "€5"]
    assert "is empty" in empty and "cut short" in cut and "pdf skill" in pdf
