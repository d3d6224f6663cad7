import json
from pathlib import Path

from docx import Document
from docx.shared import Pt

totals = json.loads(Path("payments.json").read_text())
letter = Document()
letter.styles["Normal"].font.size = Pt(12)
letter.add_paragraph("We have received these payments, in cents.")
for method, cents in totals.items():
    line = letter.add_paragraph()
    line.add_run(method).bold = True
    line.add_run(f" {cents:.2f}")
letter.save("totals.docx")
print(f"{sum(totals.values()):.2f}")
