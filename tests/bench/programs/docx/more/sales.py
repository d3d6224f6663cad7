import json

from docx import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Cm, RGBColor

with open("sales.json") as file:
    totals = json.load(file)
doc = Document()
section = doc.sections[0]
section.left_margin = section.right_margin = Cm(2)
section.header.paragraphs[0].text = "Quarterly review"
section.footer.paragraphs[0].text = "Confidential"
doc.add_heading("Sales by region", level=1).runs[0].font.color.rgb = RGBColor(0x1F, 0x4E, 0x78)
table = doc.add_table(rows=1, cols=2)
table.style = "Table Grid"
for cell, title in zip(table.rows[0].cells, ["Region", "Amount"], strict=True):
    cell.text = title
    shading = OxmlElement("w:shd")
    shading.set(qn("w:fill"), "D9E2F3")
    cell._tc.get_or_add_tcPr().append(shading)
for region, total in totals.items():
    cells = table.add_row().cells
    cells[0].text = region
    cells[1].text = f"{total:.2f}"
    cells[1].paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
doc.save("totals.docx")
print(f"{sum(totals.values()):.2f}")
