"""`view` of documents, decks and workbooks. Each page is told from the others by its colour."""

import io

import docx
import openpyxl
import pptx
import pytest
import xlsxwriter
from docx.enum.section import WD_SECTION
from openpyxl.chart import BarChart, Reference
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import PatternFill
from PIL import Image, ImageChops
from pptx.dml.color import RGBColor

from support import outcome
from support.office import encryption, patched, with_main_type, xlsb, zipped
from support.pictures import cause, picture, view
from support.skills import saved

RED, GREEN, BLUE = "FF0000", "00FF00", "0000FF"
COLOURS = (RED, GREEN, BLUE)
OPEN_XML = "openxmlformats-officedocument"


def swatch(colour):
    return io.BytesIO(
        saved(lambda file: Image.new("RGB", (90, 90), f"#{colour}").save(file, "PNG"))
    )


def fill(colour):
    return PatternFill("solid", start_color=colour, end_color=colour)


def box_of(image, colour):
    """Return the box around the pixels of about that colour, or None."""
    apart = ImageChops.difference(image.convert("RGB"), Image.new("RGB", image.size, f"#{colour}"))
    return (
        apart.point(lambda level: 255 * (level > 24))
        .convert("L")
        .point(lambda it: it == 0)
        .getbbox()
    )


def colours(result):
    image = picture(result)
    return [colour for colour in COLOURS if box_of(image, colour)]


def document():
    file = docx.Document()
    for colour in COLOURS:
        if colour != RED:
            file.add_section(WD_SECTION.NEW_PAGE)
        file.add_picture(swatch(colour))
    return saved(file.save)


def deck():
    file = pptx.Presentation()
    for colour in COLOURS:
        file.slides.add_slide(file.slide_layouts[6]).shapes.add_picture(swatch(colour), 0, 0)
    file.slides[0].element.set("show", "0")
    return saved(file.save)


def workbook():
    file = openpyxl.Workbook()
    del file["Sheet"]
    for colour in COLOURS:
        file.create_sheet(colour)["B2"] = 1
        file[colour]["B2"].fill = fill(colour)
    file[GREEN].sheet_state = "hidden"
    return saved(file.save)


ORIGINALS = {"docx": document, "pptx": deck, "xlsx": workbook}


def assert_page_two_of_three(result):
    assert (colours(result), result["pages"]) == ([GREEN], 3)


@pytest.mark.parametrize("make", ORIGINALS.values())
def test_page_n_is_the_nth_whatever_is_hidden_and_whatever_the_name(chat, make):
    assert_page_two_of_three(view(chat, make(), "misnamed.pdf", page=2))


def test_a_hidden_slide_is_shown_and_a_page_past_the_end_is_not_found(chat):
    assert colours(view(chat, deck(), "deck.pptx")) == [RED]
    past = chat.call("view", path="deck.pptx", page=4)
    assert outcome(past) == ("rejected", "not_found")
    assert "has 3 pages" in past["error"]["message"]


@pytest.mark.parametrize(
    ("original", "extension"),
    [
        *(("docx", "doc"), ("docx", "odt"), ("docx", "rtf")),
        *(("pptx", "ppt"), ("pptx", "odp"), ("xlsx", "xls"), ("xlsx", "ods")),
    ],
)
def test_older_forms_and_open_document(chat, original, extension):
    chat.upload({f"a.{original}": ORIGINALS[original]()})
    chat.output(f"soffice --convert-to {extension} a.{original}", "shell")
    assert_page_two_of_three(chat.call("view", path=f"a.{extension}", page=2))


@pytest.mark.parametrize(
    ("make", "content_type"),
    [
        (document, f"{OPEN_XML}.wordprocessingml.template"),
        (document, "ms-word.document.macroEnabled"),
        (deck, f"{OPEN_XML}.presentationml.slideshow"),
        (deck, "ms-powerpoint.template.macroEnabled"),
        (workbook, "ms-excel.template.macroEnabled"),
    ],
)
def test_macro_template_and_show_forms(chat, make, content_type):
    assert_page_two_of_three(view(chat, with_main_type(make(), content_type), page=2))


def test_a_long_document_with_a_comment_is_shown(chat):
    file = docx.Document()
    file.add_comment(file.add_paragraph("A claim").runs, "Is it so?", author="A reader")
    for _ in range(60):
        file.add_paragraph("words " * 60)
    assert box_of(picture(view(chat, saved(file.save), page=2)), "000000")


@pytest.mark.parametrize("quote", ['"', "'"], ids=["usual relations", "unusual relations"])
def test_a_slide_has_its_own_layout_among_unused_ones(chat, quote):
    file = pptx.Presentation()
    for number, colour in enumerate(COLOURS, 4):
        file.slide_layouts[number].background.fill.solid()
        file.slide_layouts[number].background.fill.fore_color.rgb = RGBColor.from_string(colour)
        file.slides.add_slide(file.slide_layouts[number])
    data = patched(saved(file.save), {"ppt/slides/_rels/slide2.xml.rels": (b'"', quote.encode())})
    assert_page_two_of_three(view(chat, data, page=2))


def test_a_binary_workbook(chat):
    result = view(chat, xlsb(2.5), "a.xlsb")
    assert result["pages"] == 1 and box_of(picture(result), "000000")


def test_bullets_run_off_the_slide_as_they_do_in_powerpoint(chat):
    file = pptx.Presentation()
    body = file.slides.add_slide(file.slide_layouts[1]).placeholders[1]
    body.text = "\n".join(["Hamburgefonstiv"] * 16)
    image = picture(view(chat, saved(file.save), "deck.pptx"))
    below = image.crop((0, image.height * 93 // 100, image.width, image.height))
    left, _, right, _ = box_of(below, "000000")
    # The bullet's indent of 27 pt and the word in 32 pt Calibri, at two pixels a point.
    assert right - left == pytest.approx(2 * (27 + 222), abs=12)


def test_a_long_sheet_is_legible_and_continues_after_the_last_sheet(chat):
    file = openpyxl.Workbook()
    sheet = file.active
    for row in range(2000):
        sheet.append([row] * 20)
    sheet.print_area = "A1:B2"
    sheet["T2"].fill, sheet["T2000"].fill = fill(RED), fill(BLUE)
    file.create_sheet()["A1"] = 1
    file.worksheets[1]["A1"].fill = fill(GREEN)
    first = view(chat, saved(file.save), "long.xlsx")
    assert colours(first) == [RED]
    _, top, _, bottom = box_of(picture(first), RED)
    assert bottom - top >= 18, "a row is smaller than on a screen"
    assert colours(chat.call("view", path="long.xlsx", page=2)) == [GREEN]
    assert colours(chat.call("view", path="long.xlsx", page=first["pages"])) == [BLUE]


@pytest.mark.parametrize("own_sheet", [False, True])
def test_a_chart_beyond_the_cells_or_on_its_own_sheet_is_whole(chat, own_sheet):
    file = openpyxl.Workbook()
    file.active.append([5])
    chart = BarChart()
    chart.add_data(Reference(file.active, 1, 1))
    chart.series[0].graphicalProperties.solidFill = RED
    chart.anchor = "M40"
    (file.create_chartsheet() if own_sheet else file.active).add_chart(chart)
    pages = len(file.sheetnames)
    result = view(chat, saved(file.save), page=pages)
    image = picture(result)
    _, _, right, bottom = box_of(image, RED)
    assert result["pages"] == pages and right < image.width - 50 and bottom < image.height - 30


def without_results():
    file = openpyxl.Workbook()
    file.active.append([20, "=A1*2"])
    file.active.conditional_formatting.add("B1", CellIsRule("equal", ["40"], fill=fill(GREEN)))
    return saved(file.save)


def with_result(formula, result):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as file:
        sheet = file.add_worksheet()
        sheet.write_formula("B1", formula, None, result)
        green = file.add_format({"bg_color": f"#{GREEN}"})
        sheet.conditional_format(
            "B1", {"type": "cell", "criteria": "=", "value": 40, "format": green}
        )
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(without_results(), id="none stored"),
        pytest.param(with_result("=20*2", 7), id="stale"),
        pytest.param(
            patched(with_result("=Macro()", 40), {"xl/workbook.xml": (b'fullCalcOnLoad="1"', b"")}),
            id="computed by Excel",
        ),
    ],
)
def test_a_formula_shows_the_value_that_excel_would(chat, data):
    assert colours(view(chat, data)) == [GREEN]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        pytest.param(document()[:9000], "corrupt or cut short", id="cut short"),
        pytest.param(
            patched(workbook(), {"xl/worksheets/sheet3.xml": (b"</row>", b"")}),
            "sheet3.xml has bad XML",
            id="bad part",
        ),
        pytest.param(
            zipped({"[Content_Types].xml": "<a/>", "word/a.xml": "<a/>"}),
            "corrupt docx file",
            id="hollow",
        ),
        pytest.param(b"\xd0\xcf\x11\xe0" + bytes(2000), "corrupt or cut short", id="old and bad"),
        pytest.param(zipped({"a.txt": "text"}), "zip archive", id="archive"),
        pytest.param(b"a;b\r\n1;2\r\n", "ends in .xlsx, but it is plain text", id="csv"),
        pytest.param(b"<html><table>", "ends in .xlsx, but it is a web page", id="html"),
        pytest.param(saved(pptx.Presentation().save), "no slides", id="no slides"),
        pytest.param(
            zipped({"mimetype": "", "META-INF/manifest.xml": "<manifest:encryption-data/>"}),
            "needs a password",
            id="encrypted OpenDocument",
        ),
    ],
)
def test_what_cannot_be_shown_is_refused_with_the_cause(chat, data, reason):
    assert reason in cause(view(chat, data, "a.xlsx"))


def test_an_encrypted_file_is_refused_with_the_cause(chat):
    chat.upload({"a.docx": document()})
    chat.output(encryption("a.docx", "b.docx", "secret"))
    assert "needs a password" in cause(chat.call("view", path="b.docx"))


def test_an_image_without_libreoffice_is_named_as_the_cause(chat):
    chat.upload({"a.docx": document()})
    tool = "PATH=/none /usr/bin/python3 /opt/sandpool/tools/view.py a.docx 1 2000 docx"
    assert "no LibreOffice" in chat.output(f"{tool}; cat /run/job/cause", "shell")
