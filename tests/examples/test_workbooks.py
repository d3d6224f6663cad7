"""Requests about spreadsheets as files: formatting, size, and the formats besides xlsx."""

from pathlib import Path

import openpyxl
from examples.formats import csv_rows, make_xlsx, open_xlsx, saved, xlsx_rows, zip_members
from lxml import etree
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Font, PatternFill

# An Excel 97 workbook, written by xlwt 1.3.0. The test that reads it lists all of its cells.
LEDGER = Path(__file__).with_name("ledger.xls")


def test_a_margin_column_is_added_and_low_margins_are_highlighted(chat):
    products = [["sku", "price", "cost"], ["A", 100, 60], ["B", 100, 95], ["C", 50, 45]]
    chat.upload({"products.xlsx": make_xlsx([*products, ["D", 20, 21]])})
    answer = chat.output("""
        from openpyxl import load_workbook
        from openpyxl.styles import PatternFill

        wb = load_workbook("products.xlsx")
        ws = wb.active
        ws["D1"] = "margin"
        for row in ws.iter_rows(min_row=2):
            sku, price, cost, margin = row
            margin.value = (price.value - cost.value) / price.value
            margin.number_format = "0.0%"
            if margin.value < 0.10:
                print(sku.value)
                for cell in row:
                    cell.fill = PatternFill("solid", fgColor="FFFFC7CE")
        wb.save("margins.xlsx")
    """)
    assert answer == "B\nD\n"
    sheet = open_xlsx(chat.download("margins.xlsx")).active
    assert [cell.value for cell in sheet["D"]] == ["margin", 0.4, 0.05, 0.1, -0.05]
    red = [c.coordinate for row in sheet for c in row if c.fill.fgColor.rgb == "FFFFC7CE"]
    assert red == [f"{column}{row}" for row in (3, 5) for column in "ABCD"]


def test_a_column_of_more_than_50000_rows_is_averaged(chat):
    readings = [n * n % 1009 for n in range(50_500)]
    chat.upload({"readings.xlsx": make_xlsx([["id", "reading"], *enumerate(readings)])})
    answer = chat.output("""
        import pandas as pd

        df = pd.read_excel("readings.xlsx")
        print(len(df), f"{df['reading'].mean():.4f}")
    """)
    assert answer == f"50500 {sum(readings) / len(readings):.4f}\n"


def formatted_budget():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Budget"
    sheet.append(["item", "count", "price", "net"])
    sheet.append(["desk", 2, 300, "=B2*C2"])
    sheet.append(["lamp", 5, 40, "=B3*C3"])
    for cell in sheet[1]:
        cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="FF1F4E79")
    sheet["D2"].number_format = sheet["D3"].number_format = '#,##0.00 "€"'
    sheet.column_dimensions["A"].width = 31
    sheet.freeze_panes = "A2"
    sheet.merge_cells("A5:D5")
    sheet.conditional_formatting.add("D2:D3", CellIsRule(">", ["500"], font=Font(italic=True)))
    book.create_sheet("Summary")["A1"] = "=SUM(Budget!D2:D3)"
    return saved(book)


def test_formatting_and_formulas_survive_a_new_column(chat):
    chat.upload({"budget.xlsx": formatted_budget()})
    answer = chat.output("""
        from copy import copy

        from openpyxl import load_workbook

        wb = load_workbook("budget.xlsx")
        ws = wb["Budget"]
        for row, value in enumerate(["gross", "=D2*1.2", "=D3*1.2"], start=1):
            ws.cell(row, 5, value)._style = copy(ws.cell(row, 4)._style)
        wb.save("budget.xlsx")
        print(*(cell.value for cell in ws[1]))
    """)
    assert answer == "item count price net gross\n"
    book = open_xlsx(chat.download("budget.xlsx"))
    sheet = book["Budget"]
    assert [cell.value for cell in sheet[3]] == ["lamp", 5, 40, "=B3*C3", "=D3*1.2"]
    assert book["Summary"]["A1"].value == "=SUM(Budget!D2:D3)"
    assert [(c.font.bold, c.fill.fgColor.rgb) for c in sheet[1]] == [(True, "FF1F4E79")] * 5
    assert sheet["D2"].number_format == sheet["E2"].number_format == '#,##0.00 "€"'
    assert (sheet.column_dimensions["A"].width, sheet.freeze_panes) == (31, "A2")
    assert str(sheet.merged_cells) == "A5:D5"
    assert [str(rule.sqref) for rule in sheet.conditional_formatting] == ["D2:D3"]


def test_xlsxwriter_builds_a_report_with_a_formula_and_a_chart(chat):
    chat.output("""
        import xlsxwriter

        with xlsxwriter.Workbook("report.xlsx") as wb:
            ws = wb.add_worksheet("Sales")
            ws.write_column("A1", ["Jan", "Feb", "Total"], wb.add_format({"bold": True}))
            ws.write_column("B1", [3, 4, "=SUM(B1:B2)"])
            chart = wb.add_chart({"type": "column"})
            chart.add_series({"categories": "=Sales!$A$1:$A$2", "values": "=Sales!$B$1:$B$2"})
            ws.insert_chart("D1", chart)
    """)
    report = chat.download("report.xlsx")
    assert xlsx_rows(report) == [["Jan", 3], ["Feb", 4], ["Total", "=SUM(B1:B2)"]]
    assert b"Sales!$B$1:$B$2" in zip_members(report)["xl/charts/chart1.xml"]


def test_xlrd_reads_an_excel_97_workbook(chat):
    chat.upload({"ledger.xls": LEDGER.read_bytes()})
    answer = chat.output("""
        import pandas as pd
        import xlrd

        book = xlrd.open_workbook("ledger.xls")
        print(book.biff_version, sum(book.sheet_by_name("Ledger").col_values(2, 1)))
        pd.read_excel("ledger.xls").to_csv("ledger.csv", index=False)
    """)
    assert answer == "80 499.75\n"
    assert csv_rows(chat.download("ledger.csv")) == [
        ["booked", "payee", "amount"],
        ["2003-01-31", "Bäckerei", "120.5"],
        ["2003-02-28", "Łódź depot", "79.25"],
        ["2003-03-31", "Post", "300.0"],
    ]


def test_odfpy_writes_a_spreadsheet_that_a_later_turn_reads(chat):
    chat.output("""
        from odf.opendocument import OpenDocumentSpreadsheet
        from odf.table import Table, TableCell, TableRow
        from odf.text import P

        table = Table(name="Stock")
        for name, count in [("Äpfel", 12), ("Birnen", 30)]:
            row, label = TableRow(), TableCell(valuetype="string")
            label.addElement(P(text=name))
            row.addElement(label)
            row.addElement(TableCell(valuetype="float", value=count))
            table.addElement(row)
        doc = OpenDocumentSpreadsheet()
        doc.spreadsheet.addElement(table)
        doc.save("stock.ods")
    """)
    members = zip_members(chat.download("stock.ods"))
    assert members["mimetype"] == b"application/vnd.oasis.opendocument.spreadsheet"
    content = etree.fromstring(members["content.xml"])
    cells = content.xpath("//text:p/text() | //@office:value", namespaces=content.nsmap)
    assert cells == ["Äpfel", "12", "Birnen", "30"]
    total = "import pandas as pd; print(pd.read_excel('stock.ods', header=None)[1].sum())"
    assert chat.output(total) == "42\n"
