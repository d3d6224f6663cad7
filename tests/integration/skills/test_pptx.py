"""Every snippet of the pptx skill runs as printed, and what it makes is checked."""

import io

import pptx
import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches

from support.skills import (
    LOCK,
    QUARTERS,
    Skill,
    add_split,
    bold_text,
    column,
    grid,
    parts,
    saved,
    write_logo,
)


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
    second.shapes.add_picture(io.BytesIO(saved(write_logo)), 0, 0)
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


SKILL = Skill("pptx", {"template.pptx": write_deck, "logo.png": write_logo})


def check_look(out, get):
    assert "Title and Content [(0, 'Title 1'), (1, 'Content Placeholder 2')" in out
    assert "['{{address}}', '{{logo}}', '{{name}}', '{{table}}']" in out


def check_fill(out, get):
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


def check_copy(out, get):
    slides = list(pptx.Presentation(get("regions.pptx")).slides)
    assert [slide.shapes.title.text for slide in slides[1:]] == ["North", "South", "End"]
    for slide, sales in (slides[1], [5, 6]), (slides[2], [7, 8]):
        title, picture, frame = slide.shapes
        assert slide.notes_slide.notes_text_frame.text == f"About {title.text}"
        assert (picture.image.blob, frame.chart.chart_style) == (saved(write_logo), 12)
        assert list(frame.chart.series[0].values) == sales
        assert column(io.BytesIO(frame.chart.part.chart_workbook.xlsx_part.blob), "B") == sales
    assert b"About {{name}}" not in b"".join(parts(get("regions.pptx")).values())


def check_create(out, get):
    deck = pptx.Presentation(get("report.pptx"))
    bullets, figure = deck.slides
    assert [p.level for p in bullets.placeholders[1].text_frame.paragraphs] == [0, 1]
    for title in bullets.shapes.title, figure.shapes.title:
        assert 2 * title.left + title.width == pytest.approx(deck.slide_width, abs=10)
    assert figure.shapes[1].chart.series[0].values == (120, 150)


OTHER_FORMATS = (
    LOCK
    + """
for name in "old.ppt", "plain.potx", "show.ppsx", "macros.pptm":
    open_deck("template.pptx").save(name)
assert all_text("show.ppsx") == all_text("macros.pptm") == all_text("template.pptx")
lock("plain.potx", "locked.potx")
"""
)


def check_formats(out, get):
    assert out.startswith("['Dear {{name}}, hello', '{{table}}'")
    assert b"presentationml.template.main" in parts(get("plain.potx"))["[Content_Types].xml"]
    assert len(pptx.Presentation(get("unlocked.pptx")).slides) == 3


def check_render(out, get):
    overview = Image.open(get("overview.png"))
    assert overview.size == (1500, 300)
    assert overview.getpixel((580, 20)) == (255, 0, 0)  # the second slide's logo


CHECKS = {
    "Look first": check_look,
    "Other formats and passwords": check_formats,
    "Render, look and mend": check_render,
    "Fill a template or change wording": check_fill,
    "Copy slides and update their charts": check_copy,
    "Create from layouts": check_create,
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
        ("take_place(Presentation(F), '{{tabel}}')", "'{{table}}'"),
        ("replace_text(Presentation(F), {'': 1})", "cannot be empty"),
    ],
)
def test_helpers_name_a_mistake_and_change_nothing(chat, call, message):
    assert message in SKILL.refusal(
        chat, f"from pptx import Presentation; F = 'template.pptx'; {call}"
    )
