"""Every snippet of the xlsx skill runs as printed, and what it makes is checked."""

import datetime

import openpyxl
import pytest
import xlsxwriter

from support.skills import (
    Skill,
    column,
    parts,
)

pytestmark = pytest.mark.filterwarnings("ignore:Sparkline Group extension")


def write_sales(file):
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet("Sales")
        marked = book.add_format({"bold": True, "num_format": "0.00"})
        columns = [{"header": name} for name in ("Region", "Units", "Price", "Total")]
        sheet.add_table("A1:D4", {"name": "Orders", "columns": columns})
        for n, row in enumerate([("North", 10, 2.5), ("South", 3, 4), ("East", 7, 1)], 2):
            sheet.write_row(f"A{n}", row, marked)
            sheet.write_formula(f"D{n}", f"=B{n}*C{n}", marked, row[1] * row[2])
        sheet.insert_textbox("H2", "Draft")
        sheet.add_sparkline("E2", {"range": "B2:D2"})


SKILL = Skill("xlsx", {"sales.xlsx": write_sales})


def check_look(out, get):
    assert "['shapes and text boxes', 'sparklines', 'stored formula results']" in out
    assert "('North', 10, 2.5, '=B2*C2'" in out


def check_fill(out, get):
    sheet = openpyxl.load_workbook(get("filled.xlsx"), read_only=True).active
    assert (sheet["B2"].value, sheet["B2"].font.b, sheet["D2"].value) == (20, True, "=B2*C2")
    assert (sheet["F1"].value, sheet["F2"].value) == ("Checked", datetime.datetime(2025, 3, 1))
    assert column(get("filled.xlsx"), "D", data_only=True) == [50, 12, 7]
    before, after = parts(get("sales.xlsx")), parts(get("filled.xlsx"))
    assert after["xl/drawings/drawing1.xml"] == before["xl/drawings/drawing1.xml"]
    assert b"sparklineGroup" in after["xl/worksheets/sheet1.xml"]


def check_rows(out, get):
    sheet = openpyxl.load_workbook(get("longer.xlsx")).active
    assert [cell.value for cell in sheet[5]] == ["West", 4, 10, "=B5*C5"]
    assert (sheet["D5"].number_format, sheet.tables["Orders"].ref) == ("0.00", "A1:D5")
    assert column(get("longer.xlsx"), "D", data_only=True) == [25, 12, 7, 40]


def check_chart(out, get):
    sheet = openpyxl.load_workbook(get("charted.xlsx")).active
    assert (sheet["A1"].style, sheet["A1"].font.b) == ("Header", True)
    assert sheet._charts[0].series[0].val.numRef.f == "'Sales'!$B$2:$B$4"
    assert column(get("charted.xlsx"), "D", data_only=True) == [None] * 3
    written = b"".join(parts(get("charted.xlsx")).values())
    assert b"Draft" not in written and b"sparkline" not in written


def check_report(out, get):
    assert column(get("report.xlsx"), "B") == [25, 12, 7, "=SUM(B2:B4)"]
    assert column(get("report.xlsx"), "B", data_only=True)[-1] == 44
    assert b"Report!$B$2:$B$4" in parts(get("report.xlsx"))["xl/charts/chart1.xml"]


def check_large(out, get):
    assert column(get("copy.xlsx"), "D") == [25, 12, 7]


CHECKS = {
    "Look first": check_look,
    "Fill in cells and keep everything else": check_fill,
    "Add rows with openpyxl": check_rows,
    "Add styles and a chart with openpyxl": check_chart,
    "Create a report": check_report,
    "Large files": check_large,
}


def test_each_snippet_has_its_own_check():
    assert sorted(SKILL.headings()) == sorted(CHECKS)


@pytest.mark.parametrize("heading", CHECKS)
def test_snippet(chat, heading):
    SKILL.check_snippet(chat, heading, CHECKS[heading])


def test_xlsx_skill_warns_of_formulas_without_values(chat):
    text = " ".join(SKILL.mount(chat).split())
    assert "Formulas written by openpyxl have no stored values" in text
    assert "no LibreOffice" in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("set_cells(F, F, {'Sale': {'A1': 1}})", "the workbook has ['Sales']"),
        ("set_cells(F, F, {'Sales': {'A2': float('nan')}})", "A2 cannot hold nan"),
        ("import pandas; set_cells(F, F, {'Sales': {'A2': pandas.NaT}})", "hold NaT"),
        ("store_results(F, {'Sales': {'B2': 1}})", "B2 has no formula"),
    ],
)
def test_helpers_name_a_mistake_and_change_nothing(chat, call, message):
    assert message in SKILL.refusal(chat, f"F = 'sales.xlsx'; {call}")
