import json

from docx import Document

with open("sales.json") as file:
    totals = json.load(file)
document = Document()
document.add_heading("Sales by region", 1)
table = document.add_table(rows=0, cols=2, style="Light Grid")
for region, total in totals.items():
    name, amount = table.add_row().cells
    name.text, amount.text = region, f"{total:.2f}"
document.save("totals.docx")
print(f"{sum(totals.values()):.2f}")
