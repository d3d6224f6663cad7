"""Writes the contracts, PDFs, mails and the deck that the jobs read. It runs in a sandbox."""

import io
import shutil
import struct
import subprocess
import zipfile
from email.message import EmailMessage
from pathlib import Path

import docx
import pptx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from extract_msg import OleWriter
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.util import Inches
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import SimpleDocTemplate, Table

CLAUSES = {
    "1. Term": "This Agreement runs for 24 months from 1 March 2024.",
    "2. Payment": "Invoices are due within {days} days of receipt.",
    "3. Liability": "The Supplier's total liability is limited to EUR 500,000.",
    "4. Termination": "Either party may terminate upon a change of control of the other.",
    "5. Governing law": "This Agreement is governed by the laws of England and Wales.",
}
AGREEMENT = [
    "Supply Agreement\nbetween Acme Ltd and Borealis AB",
    "The Supplier's total liability is limited to EUR 500,000.",
    "Notices go to legal@acme.example in writing.\nPayments go to DE89370400440532013000 only.",
]


def contract(days):
    document = docx.Document()
    document.add_heading("Master Services Agreement", 0)
    for heading, text in CLAUSES.items():
        document.add_heading(heading, 1)
        document.add_paragraph(text.format(days=days))
    table = document.add_table(0, 2, "Table Grid")
    for texts in [("Service", "Monthly fee"), ("Support", "EUR 2,000")]:
        for cell, text in zip(table.add_row().cells, texts, strict=True):
            cell.text = text
    return document


def write_redline():
    document = contract("")
    (clause,) = [each for each in document.paragraphs if each.text.startswith("Invoices")]
    clause.text = "Invoices are due within "
    changes = [("del", "delText", "thirty (30)"), ("ins", "t", "sixty (60)")]
    for number, (change, tag, text) in enumerate(changes, 101):
        clause._p.append(
            parse_xml(
                f'<w:{change} {nsdecls("w")} w:id="{number}" w:author="Opposing Counsel"'
                f' w:date="2024-02-01T09:00:00Z"><w:r><w:{tag}>{text}</w:{tag}></w:r></w:{change}>'
            )
        )
    rest = clause.add_run(" days of receipt.")
    document.add_comment(rest, "Our client needs a longer payment term.", "Opposing Counsel")
    document.save("msa_redline.docx")


def write_word_files():
    contract("thirty (30)").save("msa.docx")
    contract("sixty (60)").save("msa_v2.docx")
    template = docx.Document()
    template.add_paragraph("This NDA is made with {{ party }} for {{ years }} years.")
    template.save("nda_template.docx")
    lease = docx.Document()
    lease.add_paragraph("The notice period is six months.")
    lease.save("/tmp/lease.docx")
    subprocess.run(["soffice", "--headless", "--convert-to", "doc", "/tmp/lease.docx"], check=True)
    Path("letter.rtf").write_text(
        r"{\rtf1\ansi\ansicpg1252{\fonttbl{\f0 Arial;}}"
        r"We demand payment of {\b \'a312,400} within 14 days.\par}"
    )
    Path("proposal.md").write_text(
        "# Proposal\n\n## Approach\n\n- Diagnose\n- Design\n\n## Fees\n\n"
        "| Phase | Fee |\n|---|---|\n| All | EUR 96,000 |\n"
    )


def write_pdf(file, pages, **options):
    canvas = Canvas(file, **options)
    for page in pages:
        lines = canvas.beginText(72, 720)
        lines.textLines(page)
        canvas.drawText(lines)
        canvas.showPage()
    canvas.save()


def write_pdfs():
    write_pdf("agreement.pdf", AGREEMENT)
    write_pdf("locked.pdf", AGREEMENT, encrypt="closing")
    write_pdf("annual_report.pdf", ["Annual report 2024", "Revenue rose to EUR 412 million."])
    with zipfile.ZipFile("invoices.zip", "w") as archive:
        for n in 1, 2, 3:
            write_pdf(file := io.BytesIO(), [f"Invoice INV-100{n}\nTotal due: {357 * n}.00"])
            archive.writestr(f"Invoice {n}.pdf", file.getvalue())
    rows = [
        ["Date", "Description", "Amount"],
        ["2024-03-01", "Customer payment", "5,000.00"],
        ["2024-03-04", "Rent", "-1,250.00"],
        ["2024-03-29", "Bank fee", "-35.00"],
    ]
    table = Table(rows, 140, 30, style=[("GRID", (0, 0), (-1, -1), 1, "black")])
    SimpleDocTemplate("statement.pdf").build([table])
    form = Canvas("form.pdf")
    form.drawString(72, 760, "Power of Attorney")
    form.acroForm.textfield(name="principal", x=72, y=700)
    form.acroForm.textfield(name="matter", x=72, y=640)
    form.save()


def write_mail():
    mail = EmailMessage()
    mail["From"], mail["To"] = "legal@acme.example", "office@borealis.example"
    mail["Subject"], mail["Date"] = "Notice of breach – MSA", "Mon, 03 Jun 2024 09:00:00 +0200"
    mail.set_content("Please cure the breach within 14 days.")
    mail.add_alternative("<p>Please cure the breach within <b>14 days</b>.</p>", "html")
    signed = Path("agreement.pdf").read_bytes()
    mail.add_attachment(signed, "application", "pdf", filename="signed.pdf")
    Path("notice.eml").write_bytes(bytes(mail))


def write_outlook_message():
    """The least that [MS-OXMSG] asks for: a class, a subject and a body, and their index."""
    texts = {0x001A: "IPM.Note", 0x0037: "Settlement offer", 0x1000: "We offer EUR 85,000."}
    file, index = OleWriter(), bytes(32)
    for number, text in texts.items():
        data = text.encode("utf-16-le")
        file.addEntry(f"__substg1.0_{number:04X}001F", data)
        index += struct.pack("<HHIII", 0x001F, number, 6, len(data) + 2, 0)
    file.addEntry("__properties_version1.0", index)
    for number in 2, 3, 4:
        file.addEntry(f"__nameid_version1.0/__substg1.0_{number:04X}0102", b"")
    file.write("offer.msg")


def write_data_room():
    room = Path("/tmp/Contracts")
    room.mkdir()
    shutil.copy("msa.docx", room)
    shutil.copy("agreement.pdf", room)
    shutil.copy("agreement.pdf", room / "agreement copy.pdf")
    subprocess.run(["7z", "a", "dataroom.7z", room], check=True)


def write_deck():
    deck = pptx.Presentation()

    def add_slide(layout, title):
        slide = deck.slides.add_slide(deck.slide_layouts[layout])
        slide.shapes.title.text = title
        return slide

    add_slide(0, "Acme growth strategy")
    levers = add_slide(1, "Three levers close the gap")
    levers.placeholders[1].text = "Pricing\nPurchasing\nNew markets for Acme"
    levers.notes_slide.notes_text_frame.text = "Pricing is the quickest win."
    data = CategoryChartData()
    data.categories = ["2022", "2023", "2024"]
    data.add_series("Revenue", [40, 46, 55])
    place = map(Inches, [1, 2, 8, 5])
    add_slide(5, "Revenue grows").shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, *place, data)
    deck.save("strategy.pptx")


write_word_files()
write_redline()
write_pdfs()
write_mail()
write_outlook_message()
write_data_room()
write_deck()
