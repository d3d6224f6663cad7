"""Requests to cut, search, make and recognise PDFs. Between them they use every PDF library."""

import pytest
from examples.formats import csv_rows, make_pdf, open_image, pdf_texts, xlsx_rows


def test_pages_are_counted_and_the_first_five_returned(chat):
    pages = [f"Chapter {n}" for n in range(1, 13)]
    chat.upload({"manual.pdf": make_pdf(pages)})
    answer = chat.output("""
        from pypdf import PdfReader, PdfWriter

        reader, writer = PdfReader("manual.pdf"), PdfWriter()
        for page in reader.pages[:5]:
            writer.add_page(page)
        writer.write("pages_1-5.pdf")
        print(len(reader.pages), "pages")
    """)
    assert answer == "12 pages\n"
    assert pdf_texts(chat.download("pages_1-5.pdf")) == pages[:5]


def test_two_pdfs_are_merged_in_the_given_order(chat):
    annex, contract = ["Annex A", "Annex B"], ["Parties", "Terms", "Signatures"]
    chat.upload({"annex.pdf": make_pdf(annex), "contract.pdf": make_pdf(contract)})
    answer = chat.output("""
        from PyPDF2 import PdfMerger, PdfReader

        merger = PdfMerger()
        merger.append("contract.pdf")
        merger.append("annex.pdf")
        merger.write("merged.pdf")
        merger.close()
        for name in ("contract.pdf", "annex.pdf", "merged.pdf"):
            print(name, len(PdfReader(name).pages))
    """)
    assert answer == "contract.pdf 3\nannex.pdf 2\nmerged.pdf 5\n"
    assert pdf_texts(chat.download("merged.pdf")) == contract + annex


def test_pages_that_mention_a_word_are_found_in_any_case(chat):
    pages = ["Scope", "WARRANTY\nThe warranty lasts a year.", "Prices", "See Warranty above."]
    chat.upload({"terms.pdf": make_pdf(pages)})
    answer = chat.output("""
        import csv

        import fitz

        with fitz.open("terms.pdf") as doc:
            hits = {page.number + 1: len(page.search_for("warranty")) for page in doc}
        hits = {page: count for page, count in hits.items() if count}
        with open("mentions.csv", "w", newline="") as f:
            csv.writer(f).writerows([("page", "mentions"), *hits.items()])
        print(*hits)
    """)
    assert answer == "2 4\n"
    rows = csv_rows(chat.download("mentions.csv"))
    assert rows == [["page", "mentions"], ["2", "2"], ["4", "1"]]


def test_words_are_counted_per_page(chat):
    chat.upload({"essay.pdf": make_pdf(["one two three\n" * lines for lines in (2, 0, 9, 4)])})
    answer = chat.output("""
        import pandas as pd
        from pdfminer.high_level import extract_pages
        from pdfminer.layout import LTTextContainer

        words = [
            sum(len(box.get_text().split()) for box in page if isinstance(box, LTTextContainer))
            for page in extract_pages("essay.pdf")
        ]
        df = pd.DataFrame({"page": range(1, len(words) + 1), "words": words})
        df.to_excel("words.xlsx", index=False)
        print("page", df.loc[df["words"].idxmax(), "page"])
    """)
    assert answer == "page 3\n"
    rows = xlsx_rows(chat.download("words.xlsx"))
    assert rows == [["page", "words"], [1, 6], [2, 0], [3, 27], [4, 12]]


def test_reportlab_sets_a_table_that_pdfplumber_extracts(chat):
    chat.output("""
        from reportlab.lib.styles import getSampleStyleSheet
        from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

        title = Paragraph("Price list", getSampleStyleSheet()["Title"])
        grid = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
        table = Table([["Item", "Price"], ["Tür", "90 €"]], style=grid)
        SimpleDocTemplate("prices.pdf").build([title, table])
    """)
    [page] = pdf_texts(chat.download("prices.pdf"))
    assert " ".join(page.split()) == "Price list Item Price Tür 90 €"
    answer = chat.output("""
        import pdfplumber

        with pdfplumber.open("prices.pdf") as pdf:
            print(pdf.pages[0].extract_table())
    """)
    assert answer == "[['Item', 'Price'], ['Tür', '90 €']]\n"


def test_fpdf2_embeds_a_system_font_for_text_beyond_latin_1(chat):
    chat.output("""
        from fpdf import FPDF

        pdf = FPDF()
        pdf.add_font("DejaVu", fname="/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
        pdf.set_font("DejaVu", size=14)
        pdf.add_page()
        pdf.cell(text="Łódź, Αθήνα, Київ")
        pdf.output("cities.pdf")
    """)
    assert pdf_texts(chat.download("cities.pdf")) == ["Łódź, Αθήνα, Київ"]


def test_pdf2image_renders_a_page_with_its_text_and_drawing(chat):
    blue_box = "0 0 1 rg 100 100 200 200 re f"
    chat.upload({"plan.pdf": make_pdf(["", "Ground floor"], blue_box)})
    chat.output("""
        from pdf2image import convert_from_path

        convert_from_path("plan.pdf", dpi=72, first_page=2)[0].save("page2.png")
    """)
    page = open_image(chat.download("page2.png"))
    assert (page.size, page.getpixel((200, 642))) == ((595, 842), (0, 0, 255))
    darkest, _ = page.crop((72, 55, 200, 80)).convert("L").getextrema()
    assert darkest < 100


@pytest.mark.parametrize(
    ("language", "text"),
    [("eng", "Payment is due within 30 days"), ("deu", "Viele Grüße und schöne Äpfel aus Köln")],
)
def test_pytesseract_reads_a_scan(chat, language, text):
    chat.upload({"letter.pdf": make_pdf([text])})
    chat.output("pdftoppm -r 200 -H 400 -gray -png -singlefile letter.pdf scan", "shell")
    program = """
        import sys

        import pytesseract
        from PIL import Image

        print(pytesseract.image_to_string(Image.open("scan.png"), lang=sys.argv[1]).strip())
    """
    assert chat.output(program, args=[language]) == text + "\n"
