import json
from pathlib import Path

from reportlab.lib.pagesizes import A4
from reportlab.pdfgen import canvas

totals = json.loads(Path("hours.json").read_text())
page = canvas.Canvas("totals.pdf", pagesize=A4)
for line, (project, hours) in enumerate(totals.items()):
    page.drawString(72, 760 - 20 * line, f"{project} {hours:.2f}")
page.save()
print(f"{sum(totals.values()):.2f}")
