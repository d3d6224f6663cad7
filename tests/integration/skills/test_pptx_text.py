"""`all_text` gives what the audience of a deck sees, and an edit leaves its surroundings alone."""

import datetime
import io

import pptx
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI

from support.office_markup import RELATIONS, elements, equation, math, part_bytes, smart_art, twice
from support.skills import Skill, parts, saved

SKILL = Skill("pptx", {})
BOX = [914400] * 4
SLIDE_NUMBER = '<a:fld id="{0}" type="slidenum"><a:t>9</a:t></a:fld>'


def run(text, attributes=""):
    return f"<a:r><a:rPr {attributes}/><a:t>{text}</a:t></a:r>"


def p(content, depth=0, bullet=""):
    content = content if content[:1] == "<" else run(content)
    return f'<a:p><a:pPr lvl="{depth}">{bullet}</a:pPr>{content}</a:p>'


def shape(*paragraphs, attributes=""):
    return f"""<p:sp><p:nvSpPr><p:cNvPr id="90" name="" {attributes}/><p:cNvSpPr/><p:nvPr/>
        </p:nvSpPr><p:spPr/><p:txBody><a:bodyPr/>{"".join(paragraphs)}</p:txBody></p:sp>"""


def new_slide(*shapes, layout=6):
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[layout])
    slide.shapes.element.extend(elements("".join(shapes)))
    return deck, slide


def add_part(holder, name, kind, data):
    part = Part(PackURI(f"/ppt/{name}.xml"), "application/xml", holder.part.package, data)
    return holder.part.relate_to(part, f"{RELATIONS}/{kind}")


def add_smart_art(slide, *texts):
    key = add_part(slide, "diagrams/data1", "diagramData", smart_art(*texts))
    drawing = part_bytes("a:txBody", "".join(map(p, texts)))
    add_part(slide, "diagrams/drawing1", "diagramDrawing", drawing)
    frame = f'<p:graphicFrame><dgm:relIds r:dm="{key}"/></p:graphicFrame>'
    slide.shapes.element.extend(elements(frame))


def evaluate(chat, deck, code="all_text(deck)"):
    return SKILL.evaluate(chat, f'deck = open_deck("a.pptx")\n{code}', {"a.pptx": saved(deck.save)})


def test_shapes_are_read_as_they_are_seen(chat):
    formula = f"<a14:m>{equation(math('f', num='1', den='2'))}</a14:m>"
    deck, slide = new_slide(
        twice(shape(p(run("1") + formula)), shape(p("A picture of it"))),
        shape(p(run("10") + run("6", 'baseline="30000"') + "<a:br/>" + SLIDE_NUMBER)),
        shape(p("Hidden"), attributes='hidden="1"'),
    )
    add_smart_art(slide, "Plan", "Do")
    slide.shapes.add_group_shape().shapes.add_textbox(*BOX).text = "Grouped"
    wide, covered = slide.shapes.add_table(1, 2, *BOX).table.rows[0].cells
    wide.merge(covered)
    wide.text, covered.text = "Wide", "Covered"
    slide.notes_slide.notes_text_frame.text = "Say this"
    slide.element.set("show", "0")
    add_part(
        deck,
        "authors",
        "commentAuthors",
        part_bytes("p:cmAuthorLst", '<p:cmAuthor id="3" name="Ann"/>'),
    )
    comment = '<p:cm authorId="3"><p:text>Why?</p:text></p:cm>'
    add_part(slide, "comments/comment1", "comments", part_bytes("p:cmLst", comment))
    deck.slide_master.shapes.element.extend(elements(shape(p("Confidential"))))
    deck.slide_layouts[0].shapes.element.extend(elements(shape(p("On an unused layout"))))
    assert evaluate(chat, deck) == [
        *("[hidden slide]", "1 1/2", "10⁶\n1", "Plan", "Do", "Grouped", "Wide"),
        *("[notes]", "Say this", "[comment by Ann] Why?", "Confidential"),
    ]


def test_charts_give_their_titles_and_data(chat):
    deck, slide = new_slide()
    shares, points = CategoryChartData(number_format="0%"), XyChartData()
    shares.categories = [datetime.date(2025, month, 1) for month in (1, 2, 3)]
    shares.add_series("Share", [0.07, None, 0.5])
    chart = slide.shapes.add_chart(XL_CHART_TYPE.LINE, *BOX, shares).chart
    chart.chart_title.text_frame.text, chart.value_axis.axis_title.text_frame.text = (
        "Growth",
        "Part",
    )
    points.add_series("Cost").add_data_point(1.5, 8.200000000000001)
    slide.shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, *BOX, points)
    assert evaluate(chat, deck) == [
        *("[chart]", "Growth", "Part", "Share: 2025-01-01 = 7%; 2025-03-01 = 50%"),
        *("[chart]", "Cost: 1.5 = 8.2"),
    ]


def test_automatic_numbers_count_by_level_and_come_from_the_layout_too(chat):
    deck, slide = new_slide(layout=1)
    style = slide.slide_layout.placeholders[1].element.txBody.find("{*}lstStyle")
    style.extend(elements('<a:lvl1pPr><a:buAutoNum type="arabicPeriod"/></a:lvl1pPr>'))
    letter, roman = (
        '<a:buAutoNum type="alphaLcParenR"/>',
        '<a:buAutoNum type="romanUcPeriod" startAt="4"/>',
    )
    items = [
        *((0, "", "1. x"), (1, letter, "a) x"), (1, letter, "b) x"), (0, "", "2. x")),
        *((1, letter, "a) x"), (1, "", "x"), (0, "", "3. x"), (0, "<a:buNone/>", "x")),
        *((0, "", "1. x"), (0, roman, "IV. x"), (0, roman, "V. x")),
    ]
    body = slide.placeholders[1].element.txBody
    body[2:] = elements("".join(p("x", depth, bullet) for depth, bullet, _ in items))
    assert evaluate(chat, deck) == ["", *(line for *_, line in items)]


def test_a_copy_has_its_own_smart_art_and_replacing_keeps_fields_and_formatting(chat):
    deck, slide = new_slide(
        shape(p(run("Up ") + run("9", 'b="1"') + run(" points, page ") + SLIDE_NUMBER))
    )
    add_smart_art(slide, "{{step}}")
    slide.notes_slide.notes_text_frame.paragraphs[
        0
    ].add_run().hyperlink.address = "https://a.example"
    code = """
twin = copy_slide(deck, deck.slides[0])
counts = replace_text(twin, {"{{step}}": "Plan", "Up 9 points": "Up 12 points", "9": "?"})
deck.save("b.pptx")
[list(counts.values()), all_text("b.pptx"), placeholders(twin), placeholders(deck)]"""
    lines = ["Up 9 points, page 1", "{{step}}", "Up 12 points, page 2", "Plan"]
    assert evaluate(chat, deck, code) == [[1, 1, 0], lines, [], ["{{step}}"]]
    file = io.BytesIO(chat.download("b.pptx"))
    twin = pptx.Presentation(file).slides[1]
    assert twin.element.xpath("//a:r[a:rPr/@b]/a:t/text()") == ["12"]
    assert twin.notes_slide.notes_text_frame.paragraphs[0].runs[0].hyperlink.address
    assert twin.notes_slide.part.part_related_by(f"{RELATIONS}/slide") is twin.part
    assert b"Plan" in parts(file)["ppt/diagrams/drawing2.xml"]
