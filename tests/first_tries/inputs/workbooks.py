"""Writes the workbooks that the jobs read. It runs in a sandbox."""

import io
import subprocess
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import xlsxwriter
from msoffcrypto.format.ooxml import OOXMLFile

BUDGET = [
    ("Marketing", 120000, 134500),
    ("Sales", 200000, 188000),
    ("IT", 90000, 99000),
    ("HR", 50000, 47500),
    ("Operations", 340000, 351000),
]


def workbook(header, rows, engine="xlsxwriter", **options):
    frame, file = pd.DataFrame(rows, columns=header.split(",")), io.BytesIO()
    frame.to_excel(file, index=False, engine=engine, **options)
    return file.getvalue()


def write_budget():
    """Formulas have stored results, as Excel leaves them. Somebody typed over the one for IT."""
    with xlsxwriter.Workbook("Budget 2024 (final).xlsx") as book:
        sheet, money = book.add_worksheet("Budget"), book.add_format({"num_format": "#,##0"})
        sheet.set_column("A:D", 14)
        sheet.write_row("A1", ["Cost center", "Budget", "Actual", "Variance"])
        for row, (name, budget, actual) in enumerate(BUDGET, 2):
            sheet.write_row(f"A{row}", [name, budget, actual], money)
            sheet.write_formula(f"D{row}", f"=C{row}-B{row}", money, actual - budget)
        sheet.write("D4", 9000, money)
        sheet.write("A7", "Total")
        for column, total in zip("BCD", [800000, 820000, 20000], strict=True):
            sheet.write_formula(f"{column}7", f"=SUM({column}2:{column}6)", money, total)


def write_model():
    with xlsxwriter.Workbook("model.xlsx") as book:
        inputs, forecast = book.add_worksheet("Inputs"), book.add_worksheet("Forecast")
        inputs.write_column("A1", ["Revenue", "Growth"])
        inputs.write_column("B1", [1000000, 0.05])
        forecast.write_row("A1", ["Year", "Revenue"])
        for year in 1, 2, 3:
            formula = f"=ROUND(Inputs!B1*(1+Inputs!B2)^A{year + 1},0)"
            forecast.write(year, 0, year)
            forecast.write_formula(year, 1, formula, None, round(1000000 * 1.05**year))


def write_lists():
    answers = [
        *[(score, "Great service and fast delivery") for score in [9, 10] * 5],
        *[(score, "The invoice came by post") for score in [7, 8] * 3],
        *[(score, "Terrible packaging, broken on delivery") for score in [6, 5, 3, 6]],
    ]
    survey = [(["Sales", "Support"][i % 2], *answer) for i, answer in enumerate(answers)]
    Path("survey.xlsx").write_bytes(workbook("department,score,comment", survey))
    payments = [("INV-1001", 5000), ("RENT-03", -1250), ("CHQ-77", -900)]
    Path("cashbook.xlsx").write_bytes(workbook("Reference,Amount", payments))
    debts = [
        ("Acme", date(2025, 1, 15), 5000),
        ("Borealis", date(2024, 12, 10), 1200),
        ("Cobalt", date(2024, 8, 1), 4500),
        ("Acme", date(2024, 6, 30), 3000),
    ]
    Path("receivables.xlsx").write_bytes(workbook("Customer,Due date,Amount", debts))
    expenses = [("Hotel", 420), ("Train", 89.9), ("Hotel", 190.5)]
    Path("expenses.ods").write_bytes(workbook("Category,Amount", expenses, "odf"))


def write_subsidiaries():
    with zipfile.ZipFile("subsidiaries.zip", "w") as archive:
        for country, currency in [("Germany", "EUR"), ("UK", "GBP"), ("US", "USD")]:
            lines = [("Revenue", 100000, currency), ("Costs", -60000, currency)]
            archive.writestr(f"Q4 packs/{country}.xlsx", workbook("Line,Amount,Currency", lines))


def write_protected():
    plain = workbook("Role,Salary", [("Engineer", 72000), ("Clerk", 45000), ("Manager", 70000)])
    with open("payroll.xlsx", "wb") as file:
        OOXMLFile(io.BytesIO(plain)).encrypt("Payroll2024", file)


def write_excel_97():
    accounts = [("Cash", 35000, 0), ("Stock", 60000, 0), ("Equity", 0, 95000)]
    source = Path("/tmp/trial_balance.xlsx")
    source.write_bytes(workbook("Account,Debit,Credit", accounts, startrow=2))
    subprocess.run(["soffice", "--headless", "--convert-to", "xls", source], check=True)


write_budget()
write_model()
write_lists()
write_subsidiaries()
write_protected()
write_excel_97()
