"""Every snippet of the pdf skill runs as printed, and its helpers hold on awkward pages."""

import io

import docx
import pytest
from pypdf import PdfReader

from support.skills import QUARTERS, Skill

SKILL = Skill("pdf", {})

# The libraries that write these inputs are only in the sandbox.
INPUTS = """
import pymupdf
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

report = Canvas("report.pdf")
report.setAuthor("Jane Roe")
lines = "The line above", "Signed by JANE", "Roe, 123-45-6789, today", "The line below"
for top, line in enumerate(lines):
    report.drawString(72, 760 - 11 * top, line)
report.bookmarkPage("start")
report.addOutlineEntry("About Jane Roe", "start")
report.linkURL("mailto:Jane Roe", (72, 700, 99, 720))
report.textAnnotation("Ask Jane Roe", (300, 700, 320, 720))
report.showPage()
table = Table([["Quarter", "Sales"], ["Q1", 120], ["Q2", 150]])
table.setStyle([("GRID", (0, 0), (-1, -1), 1, "black")])
table.wrapOn(report, 200, 200)
table.drawOn(report, 72, 600)
report.save()

form = Canvas("form.pdf")
add = form.acroForm
add.textfield(name="name", tooltip="Your name", value="Nobody", x=72, y=700, width=200, maxlen=20)
add.checkbox(name="agree", x=72, y=650)
for x, plan in (72, "monthly"), (120, "yearly"):
    add.radio(name="plan", value=plan, selected=x == 72, x=x, y=600)
add.choice(name="country", value="FR", options=[("France", "FR"), ("Poland", "PL")], x=72, y=520)
form.showPage()
form.save()

paper = pymupdf.open().new_page(width=260, height=70)
paper.insert_text((20, 40), "Madame Lefèvre à Besançon", fontsize=16)
scan = pymupdf.open()
page = scan.new_page(width=70, height=260)  # It lies on its side, and is turned upright.
page.insert_image(page.rect, pixmap=paper.get_pixmap(dpi=200), rotate=90)
page.set_rotation(90)
scan.save("scan.pdf")
"""


@pytest.fixture(scope="module")
def inputs(pool):
    maker = pool.conversation()
    maker.output(INPUTS)
    letter = docx.Document()
    letter.add_paragraph("Dear Łukasz")
    letter.save(file := io.BytesIO())
    return {name: maker.download(name) for name in maker.list()} | {"letter.docx": file.getvalue()}


def texts(file, **options):
    return [page.extract_text() for page in PdfReader(file, **options).pages]


def check_read(out, get):
    assert "--- page 1\nThe line above\n" in out and "] Ask Jane Roe\n--- page 2\nQuarter" in out
    assert out.endswith("[(1, 'Madame Lefèvre à Besançon')]\n")


def check_tables(out, get):
    assert out == f"2 {QUARTERS}\n"


def check_form(out, get):
    assert "'label': 'Your name', 'page': 1, 'value': 'Nobody'" in out
    assert "'value': 'monthly', 'options': ['monthly', 'yearly']" in out
    filled = PdfReader(get("filled.pdf"))
    values = {name: field["/V"] for name, field in filled.get_fields().items()}
    assert values == {"name": "Zoë of Łódź", "agree": "/Yes", "plan": "/yearly", "country": "PL"}
    states = [widget["/AS"] for widget in filled.pages[0].annotations if "/AS" in widget]
    assert states == ["/Yes", "/Off", "/yearly"]
    assert not PdfReader(get("flat.pdf")).get_fields()


def check_merge(out, get):
    assert PdfReader(get("merged.pdf")).is_encrypted
    assert len(texts(get("merged.pdf"), password="secret")) == 3
    part = PdfReader(get("part.pdf"))
    assert "Quarter" in part.pages[0].extract_text() and "agree" in part.get_fields()


def check_stamp(out, get):
    for number, text in enumerate(texts(get("stamped.pdf")), 1):
        assert f"ACME-00000{number}" in text and "DRAFT" in text


def check_redact(out, get):
    assert out.startswith("{'Jane Roe': 1, ") and out.endswith(": 1}\n")
    redacted = PdfReader(get("redacted.pdf"))
    words = redacted.pages[0].extract_text().replace(",", " ").split()
    assert " ".join(words) == "The line above Signed by today The line below"
    assert redacted.outline[0].title == "About █"
    for number in redacted.xref[0]:
        item = redacted.get_object(number)
        content = item.get_data() if hasattr(item, "get_data") else repr(item).encode()
        assert b"Roe" not in content and b"6789" not in content


def check_create(out, get):
    assert " ".join(texts(get("new.pdf"))[0].split()) == "Emissions Site CO₂ Łódź <R&D> 120"


def check_convert(out, get):
    assert "CO₂Łódź東京" in "".join(texts(get("page.pdf"))[0].split())
    assert texts(get("letter.pdf"))[0].strip() == "Dear Łukasz"


CHECKS = {
    "Read text and scans": check_read,
    "Read tables": check_tables,
    "Fill a form": check_form,
    "Merge, split and protect": check_merge,
    "Stamp": check_stamp,
    "Redact": check_redact,
    "Create": check_create,
    "From HTML or an Office file": check_convert,
}


def test_each_snippet_has_its_own_check():
    assert sorted(SKILL.headings()) == sorted(CHECKS)


@pytest.mark.parametrize("heading", CHECKS)
def test_snippet(chat, inputs, heading):
    chat.upload(inputs)
    SKILL.check_snippet(chat, heading, CHECKS[heading])


def test_redacting_a_scan_removes_the_pixels(chat, inputs):
    code = """
        counts = redact("scan.pdf", "out.pdf", "Lefèvre", languages="fra")
        pdf = open_pdf("out.pdf")
        bare = pymupdf.open()  # Only the picture, without the black box that is drawn over it.
        page = bare.new_page(width=260, height=70)
        picture = pymupdf.Pixmap(pdf, pdf[0].get_images()[0][0])
        page.insert_image(page.rect, pixmap=picture, rotate=270)
        [counts, *page_texts(bare, languages="fra")]
    """
    counts, (_, text) = SKILL.evaluate(chat, code, inputs)
    assert (counts, text.split()) == (
        {"Lefèvre": 1},
        ["[read", "by", "OCR]", "Madame", "à", "Besançon"],
    )


def test_a_stamp_is_upright_in_its_corner_on_turned_and_cropped_pages(chat, inputs):
    code = """
        found = []
        for rotation in 0, 90, 180, 270:
            page = pymupdf.open().new_page()
            page.set_cropbox((50, 100, 450, 700))
            page.set_rotation(rotation)
            stamp(page, "<Łódź>", "bottom right")
            (*box, text), = (word[:5] for word in page.get_text("words"))
            box = pymupdf.Rect(box) * page.rotation_matrix
            found.append([text, box.width > box.height, *(page.rect.br - box.br)])
        found
    """
    margin = pytest.approx(24, abs=4)
    assert SKILL.evaluate(chat, code, inputs) == [["<Łódź>", True, margin, margin]] * 4


def test_a_filled_form_reads_as_it_is_shown(chat, inputs):
    code = """
        pdf = open_pdf("form.pdf")
        fill_form(pdf, {"name": "Łódź", "agree": True, "plan": None, "country": "Poland"})
        pdf.save("filled.pdf")
        fill_form(pdf, {"name": ""})
        [next(page_texts("filled.pdf"))[1], form_fields(pdf)["name"]["value"]]
    """
    text, emptied = SKILL.evaluate(chat, code, inputs)
    assert {"Łódź", "Poland", "☒ agree (Yes)", "☐ plan"} <= set(text.splitlines())
    assert emptied == ""


MISTAKES = {
    "fill_form, form, {'name': 'Ann', 'nmae': 1}": "it has ['name', 'agree'",
    "fill_form, form, {'name': 'Ann', 'plan': True}": "options are ['monthly', 'yearly']",
    "fill_form, form, {'agree': 'no'}": "cannot be 'no'",
    "fill_form, form, {'country': 'Peru'}": "options are ['France', 'Poland']",
    "fill_form, form, {'name': 'n' * 21}": "at most 20",
    "open_pdf, 'locked.pdf'": "ask for its password",
    "open_pdf, 'locked.pdf', 'guess'": "is wrong",
    "open_pdf, 'letter.docx'": "convert(",
    "open_pdf, 'junk.pdf'": "not a PDF",
    "list, page_texts('report.pdf', [0])": "from 1 to 2",
    "list, page_texts('scan.pdf', languages='fr')": "fra",
    "redact, 'report.pdf', 'report.pdf', 'Roe'": "new name",
    "redact, 'report.pdf', 'out.pdf', ' '": "cannot be empty",
}


def test_helpers_name_a_mistake_and_change_nothing(chat, inputs):
    code = f"""
        form = open_pdf("form.pdf")
        form.save("locked.pdf", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="secret")
        errors = [{", ".join(f"error({call})" for call in MISTAKES)}]
        [*errors, form_fields(open_pdf("locked.pdf", "secret")) == form_fields(form)]
    """
    *errors, is_unchanged = SKILL.evaluate(chat, code, inputs | {"junk.pdf": b"\0junk"})
    assert is_unchanged
    for expected, message in zip(MISTAKES.values(), errors, strict=True):
        assert expected in message
