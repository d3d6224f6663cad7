import json

from docx import Document
from docx.enum.text import WD_TAB_ALIGNMENT, WD_TAB_LEADER
from docx.shared import Inches, Pt

with open("hours.json") as file:
    totals = json.load(file)
memo = Document()
memo.core_properties.title = "Hours booked"
memo.add_paragraph("Memo", style="Title")
memo.add_paragraph().add_run("To: project leads").italic = True
for project, hours in totals.items():
    line = memo.add_paragraph(f"{project}\t{hours:.2f}")
    line.paragraph_format.space_after = Pt(2)
    stops = line.paragraph_format.tab_stops
    stops.add_tab_stop(Inches(5), WD_TAB_ALIGNMENT.RIGHT, WD_TAB_LEADER.DOTS)
memo.add_page_break()
memo.add_paragraph("Please confirm these hours by Friday.")
memo.save("totals.docx")
print(f"{sum(totals.values()):.2f}")
