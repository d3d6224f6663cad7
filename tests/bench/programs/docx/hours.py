import json
from pathlib import Path

import docx

totals = json.loads(Path("hours.json").read_text())
document = docx.Document()
document.add_heading("Hours booked", 0)
for project, hours in totals.items():
    document.add_paragraph(f"{project} {hours:.2f}", style="List Bullet")
document.save("totals.docx")
print(f"{sum(totals.values()):.2f}")
