import json

from reportlab.lib import colors
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.lib.units import cm
from reportlab.platypus import Paragraph, SimpleDocTemplate, Spacer, Table, TableStyle


def footer(canvas, doc):
    canvas.setFont("Helvetica-Oblique", 8)
    canvas.drawRightString(A4[0] - 2 * cm, 1.5 * cm, f"Page {doc.page}")


with open("payments.json") as file:
    totals = json.load(file)
styles = getSampleStyleSheet()
rows = [["Method", "Cents"], *([method, f"{cents:.2f}"] for method, cents in totals.items())]
table = Table(rows, colWidths=[6 * cm, 4 * cm], repeatRows=1)
table.setStyle(
    TableStyle(
        [
            ("BACKGROUND", (0, 0), (-1, 0), colors.HexColor("#1F4E78")),
            ("TEXTCOLOR", (0, 0), (-1, 0), colors.white),
            ("ROWBACKGROUNDS", (0, 1), (-1, -1), [colors.white, colors.whitesmoke]),
            ("ALIGN", (1, 0), (1, -1), "RIGHT"),
            ("GRID", (0, 0), (-1, -1), 0.5, colors.grey),
        ]
    )
)
story = [
    Paragraph("Statement of payments", styles["Heading1"]),
    Paragraph("These payments were <b>received</b> in <i>2025</i>.", styles["BodyText"]),
    Spacer(1, 0.5 * cm),
    table,
]
SimpleDocTemplate("totals.pdf", pagesize=A4).build(story, onFirstPage=footer)
print(f"{sum(totals.values()):.2f}")
