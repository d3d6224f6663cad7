"""Every snippet of the xlsx skill runs as printed, and what it makes is checked."""

import datetime
import io

import openpyxl
import pytest
import xlsxwriter

from support.office import as_strict, encryption, patched, xlsb
from support.skills import Skill, column, parts, saved, write_logo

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
    assert out == "problems: {}\ntotal: 69\n"


def check_rows(out, get):
    sheet = openpyxl.load_workbook(get("longer.xlsx")).active
    assert [cell.value for cell in sheet[5]] == ["West", 4, 10, "=B5*C5"]
    assert (sheet["D5"].number_format, sheet.tables["Orders"].ref) == ("0.00", "A1:D5")
    assert column(get("longer.xlsx"), "D", data_only=True) == [25, 12, 7, 40]


def check_chart(out, get):
    sheet = openpyxl.load_workbook(get("charted.xlsx")).active
    assert (sheet["A1"].style, sheet["A1"].font.b) == ("Header", True)
    assert sheet._charts[0].series[0].val.numRef.f == "'Sales'!$B$2:$B$4"
    assert column(get("charted.xlsx"), "D", data_only=True) == [25, 12, 7]
    written = b"".join(parts(get("charted.xlsx")).values())
    assert b"Draft" not in written and b"sparkline" not in written


def check_report(out, get):
    assert column(get("report.xlsx"), "B") == [25, 12, 7, "=SUM(B2:B4)"]
    assert column(get("report.xlsx"), "B", data_only=True)[-1] == 44
    assert b"Report!$B$2:$B$4" in parts(get("report.xlsx"))["xl/charts/chart1.xml"]


def check_large(out, get):
    assert column(get("copy.xlsx"), "D") == [25, 12, 7]


def check_old(out, get):
    assert "Sales" in out and "North" in out
    assert column(get("converted/old.xlsx"), "D") == ["=B2*C2", "=B3*C3", "=B4*C4"]


def check_locked(out, get):
    assert "North" in out
    assert column(get("unlocked.xlsx"), "D", data_only=True) == [25, 12, 7]


CHECKS = {
    "Look first": check_look,
    "Fill in cells and keep everything else": check_fill,
    "Add rows with openpyxl": check_rows,
    "Add styles and a chart with openpyxl": check_chart,
    "Create a report": check_report,
    "Read xls, xlsb, ods and strict workbooks": check_old,
    "Open a workbook that has a password": check_locked,
    "Large files": check_large,
}
# What makes the inputs that only the sandbox has the programs for.
PREPARATIONS = {
    check_old: "import os; os.system('soffice --convert-to xls *.xlsx; mv *.xls old.xls')",
    check_locked: encryption("sales.xlsx", "locked.xlsx", "secret"),
}


def test_each_snippet_has_its_own_check():
    assert sorted(SKILL.headings()) == sorted(CHECKS)


@pytest.mark.parametrize("heading", CHECKS)
def test_snippet(chat, heading):
    if preparation := PREPARATIONS.get(CHECKS[heading]):
        SKILL.mount(chat)
        chat.output(preparation)
    SKILL.check_snippet(chat, heading, CHECKS[heading])


def test_xlsx_skill_warns_of_formulas_without_values(chat):
    text = " ".join(SKILL.mount(chat).split())
    assert "Formulas written by openpyxl have no stored values" in text


def test_reading_formulas_without_results_says_how_to_get_them(chat):
    SKILL.mount(chat)
    read = "import pandas; print(pandas.read_excel('sales.xlsx').Total.sum())"
    before = chat.run(read)
    assert before["stdout"] == "44\n" and "stored result" not in before["stderr"]
    chat.output("import openpyxl as o; o.load_workbook('sales.xlsx').save('sales.xlsx')")
    warning = chat.run(read)["stderr"]
    assert "D2 has no stored result" in warning and warning.count("recalculate(") == 1


def test_calamine_reads_what_the_skill_says_it_does(chat):
    chat.upload({"a.xlsb": xlsb(2.5), "b.xlsx": as_strict(saved(write_sales))})
    out = chat.output(
        "import pandas as pd\n"
        "pd.DataFrame([[3.5]]).to_excel('c.ods', header=False, index=False)\n"
        "for name in 'a.xlsb', 'b.xlsx', 'c.ods':\n"
        "    print(pd.read_excel(name, engine='calamine', header=None).iat[0, 0])"
    )
    assert out.split() == ["2.5", "Region", "3.5"]


def run_helpers(chat, files, code):
    SKILL.mount(chat)
    chat.upload(files)
    start = "import sys; sys.path.insert(0, '/skills/xlsx'); from xlsx_tools import *"
    return chat.output(f"{start}\n{code}")


def test_at_risk_names_what_openpyxl_then_loses(chat):
    def write(file):
        with xlsxwriter.Workbook(file) as book:
            sheet = book.add_worksheet()
            sheet.write_dynamic_array_formula("A1:A2", "=SEQUENCE(2)")
            sheet.insert_checkbox("C1", True)
            sheet.embed_image("D1", "logo.png", {"image_data": io.BytesIO(saved(write_logo))})

    files = {
        "a.xlsx": patched(saved(write), added={"xl/embeddings/oleObject1.bin": b"an object"}),
        "plain.xlsx": saved(openpyxl.Workbook().save),
    }
    code = """import openpyxl
openpyxl.load_workbook("a.xlsx").save("b.xlsx")
print(at_risk("a.xlsx"), at_risk("b.xlsx"), at_risk("plain.xlsx"), sep="\\n")"""
    before, after, plain = run_helpers(chat, files, code).splitlines()
    for feature in "embedded objects", "spilling formulas", "checkboxes", "pictures in cells":
        assert feature in before
    assert after == plain == "[]"


def test_set_cells_fills_gaps_in_order_and_dates_share_a_style(chat):
    bare = patched(saved(write_sales), {"xl/worksheets/sheet1.xml": (rb' r="[A-D]?\d"', b"")})
    code = """import datetime
dates = {f"F{row}": datetime.date(2025, 1, row) for row in (9, 7, 3)}
set_cells("a.xlsx", "a.xlsx", {"Sales": dates | {"C2": " x ", "B7": True, "A4": None}})"""
    run_helpers(chat, {"a.xlsx": bare}, code)
    sheet = openpyxl.load_workbook(io.BytesIO(chat.download("a.xlsx")), read_only=True).active
    rows = list(sheet.values)
    assert rows[1][:4] == ("North", 10, " x ", "=B2*C2")
    assert (rows[3][:2], rows[6][1]) == ((None, 7), True)
    assert [row[5].day for row in rows if row[5]] == [3, 7, 9]
    assert len({sheet[f"F{row}"]._style_id for row in (3, 7, 9)}) == 1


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
