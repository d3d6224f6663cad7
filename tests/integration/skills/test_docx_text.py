"""`all_text` gives what a reader of a document sees, and an edit leaves its surroundings alone."""

import io
import struct

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from pypdf import PdfReader

from support.office_markup import (
    RELATIONS,
    elements,
    equation,
    math,
    part_bytes,
    smart_art,
    terms,
    twice,
)
from support.skills import Skill, bold_text, saved

SKILL = Skill("docx", {})


def run(text, properties=""):
    content = text if text[:1] == "<" else f'<w:t xml:space="preserve">{text}</w:t>'
    return f"<w:r><w:rPr>{properties}</w:rPr>{content}</w:r>"


def p(*items, properties=""):
    content = "".join(item if item[:1] == "<" else run(item) for item in items)
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def field(instruction, result="", form=""):
    def mark(step, inner=""):
        return run(f'<w:fldChar w:fldCharType="{step}">{inner}</w:fldChar>')

    begin = mark("begin", f"<w:ffData>{form}</w:ffData>" if form else "")
    code = (
        instruction if instruction[0] == "<" else run(f"<w:instrText>{instruction}</w:instrText>")
    )
    return begin + code + mark("separate") + (run(result) if result else "") + mark("end")


def change(kind, content=""):
    return f'<w:{kind} w:author="Ann">{content}</w:{kind}>'


def control(content, properties=""):
    return f"<w:sdt><w:sdtPr>{properties}</w:sdtPr><w:sdtContent>{content}</w:sdtContent></w:sdt>"


def cell(content, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{content}</w:tc>"


def table(*rows):
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


def new_document(*blocks):
    document = docx.Document()
    document.element.body[:0] = elements("".join(blocks))
    return document


def add_part(document, kind, data):
    part = Part(PackURI(f"/word/{kind}.xml"), "application/xml", data, document.part.package)
    return document.part.relate_to(part, f"{RELATIONS}/{kind}")


def evaluate(chat, document, code):
    start = 'document = open_document("a.docx")\n'
    return SKILL.evaluate(chat, start + code, {"a.docx": saved(document.save)})


RAISED, LOWERED = (f'<w:vertAlign w:val="{way}script"/>' for way in ("super", "sub"))
HYPHEN, SOFT_HYPHEN = run("<w:noBreakHyphen/>"), run("<w:softHyphen/>")
HALF = math("f", num="1", den="2")
BOX = f"<w:txbxContent>{p('Boxed')}</w:txbxContent>"
TICKED = '<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'
CLEARED = '<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'
MENU = (
    '<w:ddList><w:result w:val="1"/><w:listEntry w:val="No"/><w:listEntry w:val="Yes"/></w:ddList>'
)
TRACKED = p("Pay ", change("del", run("<w:delText>10</w:delText>")), change("ins", run("20")))
SEEN = [
    (p("10", HYPHEN, "12 co", SOFT_HYPHEN, "operate"), ["10\u201112 cooperate"]),
    (p("a", run("<w:tab/>"), "b", run("<w:cr/>"), "c", run("<w:ptab/>")), ["a\tb\nc\t"]),
    (p("x", properties='<w:tabs><w:tab w:val="left"/></w:tabs>'), ["x"]),
    (p(run('<w:sym w:font="Symbol" w:char="F0A3"/>'), "5"), ["≤5"]),
    (p(run('<w:sym w:font="Wingdings" w:char="F0FE"/>')), ["☑"]),
    (p(run("m", '<w:rFonts w:ascii="Symbol"/>'), "g"), ["μg"]),
    (p("10", run("6", RAISED), " CO", run("2", LOWERED), " 1", run("st", RAISED)), ["10⁶ CO₂ 1st"]),
    (p("2", run("n+1", RAISED), " ", run("90", "<w:strike/>"), "80"), ["2^(n+1) ~~90~~80"]),
    (p("Seen", run(" unseen", "<w:vanish/>"), run(".", '<w:vanish w:val="0"/>')), ["Seen."]),
    (p(equation("1", HALF)), ["1 (1/2)"]),
    (p(equation(math("sSup", e="10", sup="2"), "5")), ["10^2 5"]),
    (
        p(equation("x=", math("f", num="a+b", den=terms("2", math("rad", e="y"))))),
        ["x=(a+b)/(2√(y))"],
    ),
    (
        p(equation(math("sSup", e=HALF, sup="-3"), "+", math("rad", deg="3", e="8"))),
        ["(1/2)^(-3)+root(3, 8)"],
    ),
    (p(equation(math("nary", sub="0", sup="1", e="x"))), ["∫_0^1 x"]),
    (p(field("FORMCHECKBOX", form=TICKED), field("FORMCHECKBOX", form=CLEARED)), ["☒☐"]),
    (p(field("FORMDROPDOWN", form=MENU), field("FORMTEXT", "!", "<w:textInput/>")), ["Yes!"]),
    (control(p(control(run("☒")), " Agreed")), ["☒ Agreed"]),
    (p(field(run("<w:instrText>IF </w:instrText>") + field("REF a", "7"), "due")), ["due"]),
    (p(field("PAGE"), field('XE "index"'), field('SYMBOL 179 \\f "Symbol"')), ["{PAGE}≥"]),
    (p(field('HYPERLINK "https://example.com"', "terms")), ["terms"]),
    (TRACKED, ["Pay 20"]),
    (p(change("moveFrom", run("Old")), change("moveTo", run("New"))), ["New"]),
    (p("One ", properties=f"<w:rPr>{change('del')}</w:rPr>") + p("line"), ["One line"]),
    (table(f"<w:trPr>{change('del')}</w:trPr>{cell(p('Gone'))}", cell(p("Kept"))), ["Kept"]),
    (p("Beside", run(twice(BOX, BOX))), ["Beside", "Boxed"]),
    (p(run('<w:pict><v:shape><v:textpath string="DRAFT"/></v:shape></w:pict>')), ["", "DRAFT"]),
]


def test_text_is_read_as_it_is_seen(chat):
    document = new_document(*(markup for markup, _ in SEEN))
    plain, marked = evaluate(
        chat, document, "[all_text(document), all_text(document, markup=True)]"
    )
    assert plain == [line for _, lines in SEEN for line in lines]
    assert "Pay [deleted by Ann: 10][inserted by Ann: 20]" in marked
    assert {"Seen[hidden:  unseen].", "terms <https://example.com>"} <= set(marked)


def test_merged_and_nested_cells_come_once(chat):
    inner = table(cell(p("Inner")))
    first = cell(p("Tall"), '<w:vMerge w:val="restart"/>') + cell(
        p("Wide"), '<w:gridSpan w:val="2"/>'
    )
    second = cell(p("Covered"), "<w:vMerge/>") + cell(inner + p()) + control(cell(p("Last")))
    text, tables = evaluate(
        chat, new_document(table(first, second)), "[all_text(document), all_tables(document)]"
    )
    assert text == ["Tall", "Wide", "Inner", "", "Last"]
    assert tables == [[["Tall", "Wide", ""], ["", "Inner", "Last"]], [["Inner"]]]


def test_notes_comments_margins_and_graphics_are_read(chat):
    def note(kind, key):
        return run(f'<w:{kind}Reference w:id="{key}"/>')

    marks = note("footnote", 7), change("del", note("footnote", 8)), note("endnote", 2)
    document = new_document(p("Fee 10", *marks))
    notes = {0: "", 7: "Net", 8: "Withdrawn"}
    markup = "".join(
        f'<w:footnote w:id="{key}">{p(text)}</w:footnote>' for key, text in notes.items()
    )
    add_part(document, "footnotes", part_bytes("w:footnotes", markup))
    add_part(
        document,
        "endnotes",
        part_bytes("w:endnotes", f'<w:endnote w:id="2">{p("Act")}</w:endnote>'),
    )
    key = add_part(document, "diagramData", smart_art("Plan", "Do"))
    paragraph = document.add_paragraph("Term")
    document.add_comment(paragraph.runs, "Too long", author="Ann")
    paragraph._p.extend(elements(run(f'<w:drawing><dgm:relIds r:dm="{key}"/></w:drawing>')))
    document.sections[0].header.paragraphs[0].text = "Head"
    document.sections[0].first_page_footer.paragraphs[0].text = "Left over"
    code = """
from pptx.chart.data import CategoryChartData
data = CategoryChartData(number_format="0%")
data.categories = ["Q1"]
data.add_series("Share", [0.25])
add_chart(document.paragraphs[-1].add_run(), 51, data)
all_text(document)"""
    assert evaluate(chat, document, code) == [
        *("Fee 10[^1][^i]", "Term", "Plan", "Do", "[chart]", "Share: Q1 = 25%"),
        *("Head", "[unused footer] Left over", "[^1] Net", "[^i] Act"),
        '[comment by Ann on "Term"] Too long',
    ]


def test_activex_boxes_show_their_state_and_caption(chat):
    # A colour, a display style, a size, a value of one byte a letter, and a caption of two.
    mask = sum(1 << bit for bit in (1, 6, 8, 22, 23))
    stream = struct.pack("<16x4xQ4xB3xII8x", mask, 4, 1 << 31 | 1, 8) + b"1\0\0\0"
    stream += "Łódź".encode("utf-16-le")
    listed = '<ocxPr name="Value" value="0"/><ocxPr name="Caption" value="Later"/>'
    document = new_document(p())
    package = document.part.package
    for number, (kind, properties) in enumerate([("40", ""), ("50", listed)]):
        markup = f'<ocx classid="{{8BD21D{kind}-EC42-11CE-9E0D-00AA006002F3}}">{properties}</ocx>'
        part = Part(PackURI(f"/word/x{number}.xml"), "application/xml", markup.encode(), package)
        if not properties:
            binary = Part(PackURI("/word/x.bin"), "application/vnd.ms-office.activeX", stream)
            part.relate_to(binary, f"{RELATIONS}/activeXControlBinary")
        key = document.part.relate_to(part, f"{RELATIONS}/control")
        box = run(f'<w:object><w:control r:id="{key}"/></w:object>')
        document.paragraphs[0]._p.extend(elements(box))
    assert evaluate(chat, document, "all_text(document)") == ["☒ Łódź ☐ Later "]


def level(depth, kind, text, more="", start=1):
    return f"""<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/>{more}
        <w:lvlText w:val="{text}"/></w:lvl>"""


def numbered(key, depth=0):
    return f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{key}"/></w:numPr>'


DEFINITIONS = {
    50: level(0, "upperRoman", "Article %1", '<w:pStyle w:val="Article"/>')
    + level(1, "decimalZero", "%1.%2", '<w:pStyle w:val="Clause"/><w:isLgl/>')
    + level(2, "lowerLetter", "(%3)"),
    51: level(0, "decimal", "%1.") + level(1, "decimal", "%1.%2"),
    52: level(0, "upperLetter", "%1)", start=26),
    53: level(0, "ordinalText", "%1:", start=20)
    + level(1, "lowerRoman", "%2.", '<w:lvlRestart w:val="0"/>'),
    54: level(0, "bullet", "•") + level(1, "bullet", "☐"),
}
OVERRIDES = {
    60: "",
    61: '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>',
    62: f'<w:lvlOverride w:ilvl="0">{level(0, "decimal", "§ %1")}</w:lvlOverride>',
}
ARTICLE, CLAUSE = (f'<w:pStyle w:val="{style}"/>' for style in ("Article", "Clause"))
CLAUSES = [
    *((ARTICLE, "Article I"), (CLAUSE, "1.01"), (numbered(50, 2), "(a)"), (numbered(50, 2), "(b)")),
    *((CLAUSE, "1.02"), (numbered(50, 2), "(a)"), (ARTICLE + numbered(0), "")),
    *((ARTICLE, "Article II"), (CLAUSE, "2.01")),
    *((numbered(51, 1), "1.1"), (numbered(51), "2."), (numbered(60), "3."), (numbered(62), "§ 4")),
    *((numbered(61), "7."), (numbered(61, 1), "7.1"), (numbered(61), "8.")),
    *((numbered(52), "Z)"), (numbered(52), "AA)")),
]
# LibreOffice differs from Word in these, or draws a bullet that `all_text` leaves out.
FURTHER_CLAUSES = [
    *((numbered(53), "Twentieth:"), (numbered(53, 1), "i."), (numbered(53), "Twenty-first:")),
    *((numbered(53, 1), "ii."), (numbered(54), ""), (numbered(54, 1), "☐")),
    *((numbered(52) + f"<w:rPr>{change('del')}</w:rPr>", None), (numbered(52), "BB)")),
]


def test_list_numbers_are_those_of_word_and_of_the_rendered_page(chat):
    clauses = CLAUSES + FURTHER_CLAUSES
    document = new_document(
        *(p("" if label is None else "x", properties=own) for own, label in clauses)
    )
    lists = [
        f'<w:abstractNum w:abstractNumId="{k}">{v}</w:abstractNum>' for k, v in DEFINITIONS.items()
    ]
    for key in *DEFINITIONS, *OVERRIDES:
        definition = f'<w:abstractNumId w:val="{51 if key in OVERRIDES else key}"/>'
        lists.append(f'<w:num w:numId="{key}">{definition}{OVERRIDES.get(key, "")}</w:num>')
    document.part.numbering_part.element[:] = elements("".join(lists))
    for depth, style in enumerate(("Article", "Clause")):
        document.styles.add_style(style, 1).element.extend(
            elements(f"<w:pPr>{numbered(50, depth)}</w:pPr>")
        )
    lines = evaluate(chat, document, 'convert("a.docx", "a.pdf")\nall_text(document)')
    assert lines == [f"{label} x".strip() for _, label in clauses if label is not None]
    drawn = PdfReader(io.BytesIO(chat.download("a.pdf"))).pages[0].extract_text()
    assert "".join(drawn.split()).startswith("".join(lines[: len(CLAUSES)]).replace(" ", ""))


def edited(chat, document, code):
    result = evaluate(
        chat, document, f'result = {code}\ndocument.save("b.docx")\n[result, all_text("b.docx")]'
    )
    return *result, docx.Document(io.BytesIO(chat.download("b.docx")))


def test_replacing_keeps_what_it_does_not_change(chat):
    link = f'<w:hyperlink w:anchor="a">{run("terms")}</w:hyperlink>'
    document = new_document(
        p(
            "Pay within ",
            run("30", "<w:b/>"),
            " days under the ",
            link,
            " in ",
            field("REF a", "4.2"),
        ),
        p("10", HYPHEN, "12 Mül", SOFT_HYPHEN, "ler"),
        p("10", HYPHEN, "13, 10", equation(HALF), "12, 10", run("12", RAISED)),
        p("Jo", run("secret", "<w:vanish/>"), "hn", run('<w:footnoteReference w:id="1"/>'), " Doe"),
        p(control(run("[Name]"), '<w:showingPlcHdr/><w:dataBinding w:xpath="/a"/><w:text/>')),
        p(change("moveFrom", run("Müller")), "CO", run("2", LOWERED)),
    )
    values = {
        "within 30 days under the terms in 4.2": "within 60 working days of the terms in 4.2",
        "10-12": "11-12",
        "Müller": "Meier",
        "1012": "?",
        "John Doe": "Ann Roe",
        "[Name]": "Ann",
        "CO2": "gas",
    }
    counts, lines, result = edited(chat, document, f"replace_text(document, {values!r})")
    assert counts == dict.fromkeys(values, 1) | {"1012": 0}
    assert lines == [
        "Pay within 60 working days of the terms in 4.2",
        *("11-12 Meier", "10\u201113, 10 1/2 12, 10¹²", "Ann Roe[^1]", "Ann", "gas"),
    ]
    first = result.paragraphs[0]
    assert (bold_text(first), first.hyperlinks[0].text) == (["60 working"], "terms")
    assert first._p.xpath("w:r[w:fldChar][2]/following-sibling::w:r/w:t/text()") == ["4.2"]
    assert result.element.xpath("//w:r[w:rPr/w:vanish]/w:t/text()") == ["secret"]
    assert not result.element.xpath("//w:showingPlcHdr | //w:dataBinding")


@pytest.mark.parametrize("neighbour", ['<w:bookmarkStart w:id="1" w:name="a"/>', equation("x")])
def test_a_table_takes_only_the_place_of_its_marker(chat, neighbour):
    code = 'len(table_at(document, "{{t}}", [["A"]]).rows)'
    *_, result = edited(chat, new_document(p("{{t}}", neighbour)), code)
    assert result.element.xpath("//w:bookmarkStart | //m:oMath") and len(result.tables) == 1
