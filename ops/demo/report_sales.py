"""Add a summary made of formulas to the clean workbook, recalculate it, and print it to a PDF."""

import shutil
import subprocess
import sys

import openpyxl
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.worksheet.worksheet import Worksheet

sys.path.insert(0, "/skills/xlsx")
from xlsx_tools import recalculate  # type: ignore[import-not-found]

REPORT = "sales_report.xlsx"
NUMBER_FORMATS = ("General", "0", "$#,##0.00", "$#,##0.00", "0.0%")


def write_summary(sheet: Worksheet, regions: list[str]) -> None:
    last, total = len(regions) + 1, len(regions) + 2
    sheet.append(["Region", "Orders", "Largest order", "Sales", "Share"])
    for row, region in enumerate(regions, 2):
        match = f"Sales!C:C,A{row}"
        figures = f"=COUNTIF({match})", f"=MAXIFS(Sales!F:F,{match})", f"=SUMIF({match},Sales!F:F)"
        sheet.append([region, *figures, f"=D{row}/D${total}"])
    totals = zip(("SUM", "MAX", "SUM", "SUM"), "BCDE", strict=True)
    sheet.append(["Total", *(f"={function}({c}2:{c}{last})" for function, c in totals)])


def style_summary(sheet: Worksheet) -> None:
    for cells, number_format in zip(sheet.columns, NUMBER_FORMATS, strict=True):
        sheet.column_dimensions[cells[0].column_letter].width = 16
        for cell in cells:
            cell.number_format = number_format
        cells[0].font = Font(name="Calibri", bold=True, color="FFFFFF")
        cells[0].fill = PatternFill("solid", fgColor="1F4E78")
        cells[0].alignment = Alignment(horizontal="left" if cells[0].column == 1 else "right")
        cells[-1].font = Font(name="Calibri", bold=True)


def add_chart(sheet: Worksheet) -> None:
    last = sheet.max_row - 1
    chart = BarChart()
    chart.add_data(Reference(sheet, min_col=4, min_row=2, max_row=last))
    chart.set_categories(Reference(sheet, min_col=1, min_row=2, max_row=last))
    chart.title, chart.legend = "Sales by region", None
    chart.title.overlay = chart.x_axis.delete = chart.y_axis.delete = False
    sheet.add_chart(chart, f"A{last + 3}")


def main() -> None:
    if not shutil.which("soffice"):
        print("This image was built without the part office, so there is no report.")
        return
    book = openpyxl.load_workbook(sys.argv[1])
    summary = book.create_sheet("Summary", 0)
    write_summary(summary, sorted({cell.value for cell in book["Sales"]["C"][1:]}))
    style_summary(summary)
    add_chart(summary)
    for sheet in book:
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
    book.save(REPORT)

    if problems := recalculate(REPORT, REPORT):
        sys.exit(f"These cells have no result: {problems}")
    print("The summary's formulas now have these results:")
    _, *rows = openpyxl.load_workbook(REPORT, data_only=True)["Summary"].values
    for region, orders, _, sales, share in rows:
        print(f"    {region:6}{orders:4} orders{f'${sales:,.2f}':>13}{share:8.1%}")
    command = ["soffice", "--headless", "--convert-to", "pdf", REPORT]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
