import json

from fpdf import FPDF


class Report(FPDF):
    def header(self):
        self.set_font("Helvetica", "B", 16)
        self.cell(0, 12, "Hours booked", align="C", new_x="LMARGIN", new_y="NEXT")


with open("hours.json") as file:
    totals = json.load(file)
pdf = Report()
pdf.add_page()
pdf.set_font("Helvetica", size=11)
pdf.multi_cell(0, 8, "The table lists the hours of each project.", new_x="LMARGIN", new_y="NEXT")
with pdf.table(width=100, text_align=("LEFT", "RIGHT")) as table:
    table.row(["Project", "Hours"])
    for project, hours in totals.items():
        table.row([project, f"{hours:.2f}"])
pdf.output("totals.pdf")
print(f"{sum(totals.values()):.2f}")
