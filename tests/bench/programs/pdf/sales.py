import json
from pathlib import Path

from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate, Table

totals = json.loads(Path("sales.json").read_text())
title = Paragraph("Sales by region", getSampleStyleSheet()["Title"])
table = Table([(region, f"{total:.2f}") for region, total in totals.items()])
SimpleDocTemplate("totals.pdf").build([title, table])
print(f"{sum(totals.values()):.2f}")
