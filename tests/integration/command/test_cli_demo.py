"""The demo, checked against a calculation that shares no code with it."""

import csv
import subprocess
from datetime import datetime

import openpyxl
import pypdf
import pytest
from PIL import Image

from support import ROOT


def test_the_demo_prints_the_right_total_and_saves_a_chart_a_recalculated_workbook_and_a_pdf(
    folder,
):
    with (ROOT / "ops/demo/sales.csv").open() as source:
        _, *rows = csv.reader(source)
    cents = {int(row[0]): int("".join(filter(str.isdigit, row[-1]))) for row in rows}
    assert len(cents) < len(rows)

    done = subprocess.run([ROOT / "ops/demo/run", folder], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert f"Total sales: ${sum(cents.values()) / 100:,.2f}\n" in done.stdout
    assert str(folder) in done.stdout
    _, *cleaned = openpyxl.load_workbook(folder / "sales_clean.xlsx").active.values
    assert [(row[0], round(row[-1] * 100)) for row in cleaned] == list(cents.items())
    dates = [row[1] for row in cleaned]
    assert all(isinstance(date, datetime) for date in dates)
    assert dates == sorted(dates), "orders are numbered by date, so a day and month were swapped"
    assert {row[2] for row in cleaned} == {"North", "South", "East", "West"}
    with Image.open(folder / "sales_by_region.png") as chart:
        assert len(chart.getcolors(1 << 24)) > 10

    report = folder / "sales_report.xlsx"
    assert openpyxl.load_workbook(report)["Summary"]["D6"].value == "=SUM(D2:D5)"
    *_, totals = openpyxl.load_workbook(report, data_only=True)["Summary"].values
    largest, total = max(cents.values()) / 100, sum(cents.values()) / 100
    assert totals == pytest.approx(("Total", len(cents), largest, total, 1))
    assert f"${total:,.2f}" in pypdf.PdfReader(folder / "sales_report.pdf").pages[0].extract_text()
