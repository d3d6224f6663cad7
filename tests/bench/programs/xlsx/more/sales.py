import pandas as pd
from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils.dataframe import dataframe_to_rows
from openpyxl.worksheet.table import Table, TableStyleInfo

totals = pd.read_csv("sales.csv").groupby("region", as_index=False)["amount"].sum()
wb = Workbook()
ws = wb.active
ws.title = "Sales"
for row in dataframe_to_rows(totals, index=False, header=True):
    ws.append(row)
for cell in ws[1]:
    cell.font = Font(bold=True, color="FFFFFF")
    cell.fill = PatternFill("solid", fgColor="1F4E78")
    cell.alignment = Alignment(horizontal="center")
for cell in ws["B"][1:]:
    cell.number_format = "#,##0.00"
    cell.border = Border(bottom=Side(style="thin"))
ws.column_dimensions["B"].width = 16
table = Table(displayName="Sales", ref=ws.dimensions)
table.tableStyleInfo = TableStyleInfo(name="TableStyleMedium2", showRowStripes=True)
ws.add_table(table)
wb.save("totals.xlsx")
print(f"{totals['amount'].sum():.2f}")
