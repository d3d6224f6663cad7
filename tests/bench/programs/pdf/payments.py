import json
from pathlib import Path

from fpdf import FPDF

totals = json.loads(Path("payments.json").read_text())
pdf = FPDF()
pdf.add_page()
pdf.set_font("Helvetica", size=12)
for method, cents in totals.items():
    pdf.cell(text=f"{method} {cents:.2f}")
    pdf.ln()
pdf.output("totals.pdf")
print(f"{sum(totals.values()):.2f}")
