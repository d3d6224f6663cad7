import pandas
from openpyxl import Workbook
from openpyxl.styles import Font

totals = pandas.read_csv("payments.csv").groupby("method")["cents"].sum()
book = Workbook()
sheet = book.active
sheet.append(["Method", "Cents"])
for cell in sheet[1]:
    cell.font = Font(bold=True)
for method, cents in totals.items():
    sheet.append([method, cents])
book.save("totals.xlsx")
print(f"{totals.sum():.2f}")
