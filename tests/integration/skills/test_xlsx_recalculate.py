"""`recalculate` of the xlsx skill. The expected results are Excel's, by its documentation."""

import ast
import datetime
import io
import re

import openpyxl
import pytest
import xlsxwriter
from openpyxl.formatting.rule import FormulaRule
from openpyxl.packaging.relationship import Relationship
from openpyxl.utils.datetime import MAC_EPOCH
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.workbook.external_link import external
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula
from openpyxl.worksheet.table import Table

from support.office import as_strict, encryption, patched, with_main_type, zipped
from support.skills import parts, saved

START = "import sys; sys.path.insert(0, '/skills/xlsx'); from xlsx_tools import *\n"
SHEET = "xl/worksheets/sheet1.xml"


class Recalculated:
    def __init__(self, chat, data, before="", name="a.xlsx"):
        chat.call("skill_mount", name="xlsx")
        chat.upload({name: data})
        result = chat.run(f"{START}{before}\nprint(recalculate({name!r}, {name!r}))")
        assert (result["status"], result["stderr"], result["warnings"]) == ("ok", "", [])
        self.report = ast.literal_eval(result["stdout"])
        self.data = chat.download(name)
        self.parts = parts(io.BytesIO(self.data))
        original = parts(io.BytesIO(data))
        self.changed = [name for name in self.parts if self.parts[name] != original.get(name)]

    def sheet(self, **options):
        return openpyxl.load_workbook(io.BytesIO(self.data), **options).worksheets[0]

    def values(self, area):
        return [cell.value for row in self.sheet(data_only=True)[area] for cell in row]


def book_of(**cells):
    book = openpyxl.Workbook()
    for name, value in cells.items():
        book.active[name] = value
    return book


def with_results(**cells):
    """A workbook whose formulas, given as (formula, result), have stored results."""
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet("Sheet")
        for name, value in cells.items():
            if isinstance(value, tuple):
                sheet.write_formula(name, value[0], None, value[1])
            else:
                sheet.write(name, value)
    return buffer.getvalue()


# As typed, its result, and as it must be saved if that differs.
FORMULAS = [
    ("=SUM(Data!B2:B4)/4", 1.5),
    ("=SUM(Orders[Units])", 6),
    ("=Rate*2", 0.5),
    ("=Data!B2>0", True),
    ("=AND(Data!B2,0)", False),
    ("=--(Data!B2>0)", 1),
    ('=" a<&"&CHAR(10)&"Łódź "', " a<&\nŁódź "),
    ('="007"', "007"),
    ('=TEXT(EDATE(Data!E1,1),"yyyy-mm-dd")', "2025-02-28"),
    ("=_xlfn.IFERROR(1/0,7)", 7, "=IFERROR(1/0,7)"),
    ("='IFS(x'!A1&\"IFS(\"", "7IFS("),
    ('=XLOOKUP("b",Data!A2:A4,Data!B2:B4)', 2, '=_xlfn.XLOOKUP("b",Data!A2:A4,Data!B2:B4)'),
    ("=_xlfn.DAYS(9,2)+stdev.p(1,3)", 8, "=_xlfn.DAYS(9,2)+_xlfn.STDEV.P(1,3)"),
    (
        '=SUM(_xlfn.FILTER(Data!B2:B4,Data!A2:A4="a"))',
        4,
        '=SUM(_xlfn._xlws.FILTER(Data!B2:B4,Data!A2:A4="a"))',
    ),
    (
        '=LET(rate, Rate*8, sum, SUM({1,2}), rate+sum&"rate")',
        "5rate",
        '=_xlfn.LET(_xlpm.rate, Rate*8, _xlpm.sum, SUM({1,2}), _xlpm.rate+_xlpm.sum&"rate")',
    ),
]


@pytest.fixture(scope="module")
def typed(pool):
    book = book_of(**{f"A{row}": case[0] for row, case in enumerate(FORMULAS, 1)})
    book.active["A4"].number_format = "0.00"
    book.active["C1"] = '=""'
    book.active.conditional_formatting.add("A1", FormulaRule(["XOR(A1,0)"]))
    data = book.create_sheet("Data")
    data.append(["Key", "Units", "Twice", None, datetime.date(2025, 1, 31)])
    for row in ("a", 1), ("b", 2), ("a", 3):
        data.append([*row, "=[@Units]*2"])
    data.add_table(Table(displayName="Orders", ref="A1:C4"))
    book.create_sheet("IFS(x")["A1"] = 7
    book.defined_names["Rate"] = DefinedName("Rate", attr_text="IFS(Data!$B$2>0,0.25)")
    book.calculation.calcMode = "manual"
    return Recalculated(pool.conversation(), saved(book.save))


def test_each_formula_gets_its_result_and_the_spelling_that_excel_needs(typed):
    assert typed.report == {}
    area = f"A1:A{len(FORMULAS)}"
    assert [repr(value) for value in typed.values(area)] == [repr(case[1]) for case in FORMULAS]
    assert [row[0].value for row in typed.sheet()[area]] == [(c[2:] or c)[0] for c in FORMULAS]
    assert b'<c r="C1" t="str"><f>""</f><v></v></c>' in typed.parts[SHEET]


def test_names_rules_and_table_references_are_spelled_for_excel_too(typed):
    assert b">_xlfn.IFS(Data!$B$2&gt;0,0.25)<" in typed.parts["xl/workbook.xml"]
    assert b'calcMode="manual"' in typed.parts["xl/workbook.xml"]
    assert b">_xlfn.XOR(A1,0)<" in typed.parts[SHEET]
    assert (
        b"<f>Orders[[#This Row],[Units]]*2</f><v>6</v>" in typed.parts["xl/worksheets/sheet2.xml"]
    )


def test_a_changed_input_gives_the_new_total_and_nothing_else_changes(chat):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", [50, 2, 3])
        sheet.write_formula("B1", "=SUM(A1:A3)", book.add_format({"bold": True}), 6)
        sheet.write_formula("B2", "=A2/3", None, 2 / 3)
        sheet.insert_textbox("D2", "Draft")
        sheet.add_sparkline("C1", {"range": "A1:A3"})
        book.add_worksheet().write_formula("A1", "=1+1", None, 2)
    macros = patched(buffer.getvalue(), added={"xl/vbaProject.bin": b"macros"})
    data = with_main_type(macros, "ms-excel.sheet.macroEnabled")
    result = Recalculated(chat, data, name="a.xlsm")
    assert (result.report, result.changed) == ({}, [SHEET])
    expected = parts(io.BytesIO(data))[SHEET].replace(b"<v>6</v>", b"<v>55</v>")
    assert result.parts[SHEET].partition(b"\n")[2] == expected.partition(b"\n")[2]


def test_shared_formulas_in_a_strict_workbook_with_prefixed_elements(chat):
    data = with_results(A1=1, A2=2, B1=("=IFNA(A1*10,0)", 5), B2=("=1", 5))
    data = patched(data, {SHEET: (b"<f>IFNA", b'<f t="shared" ref="B1:B2" si="0">IFNA')})
    data = patched(data, {SHEET: (b"<f>1</f>", b'<f t="shared" si="0"/>')})
    data = patched(data, {SHEET: (rb"<(/?)(?=\w)", rb"<\1x:")})
    result = Recalculated(chat, as_strict(patched(data, {SHEET: (b"xmlns=", b"xmlns:x=")})))
    assert (result.report, result.changed) == ({}, [SHEET])
    assert re.findall(rb"<x:v>(\d+)", result.parts[SHEET]) == [b"1", b"10", b"2", b"20"]
    assert b'si="0">_xlfn.IFNA(' in result.parts[SHEET] and b'si="0"/>' in result.parts[SHEET]


def test_arrays_data_tables_iteration_and_the_1904_system(chat):
    book = book_of(A1=3, A2=4, B1=ArrayFormula("B1:B2", "=A1:A2*2"), C1="=DATE(2025,3,1)")
    sheet = book.active
    sheet["D1"], sheet["F1"], sheet["E2"], sheet["E3"] = 2, "=D1*10", 5, 6
    sheet["F2"] = DataTableFormula("F2:F3", r1="D1")
    sheet["G1"], sheet["G2"] = "=(1000+G2)/2*0.1", "=1000+G1"
    sheet["C1"].number_format = "yyyy-mm-dd"
    book.epoch, book.calculation.iterate = MAC_EPOCH, True
    result = Recalculated(chat, saved(book.save))
    assert result.report == {}
    assert result.values("B1:B2") + result.values("F2:F3") == [6, 8, 50, 60]
    assert result.values("C1:C1") == [datetime.datetime(2025, 3, 1)]
    assert result.values("G1:G1") == [pytest.approx(100 / 0.95, abs=0.001)]


def test_a_result_spills_grows_and_shrinks(chat):
    book = book_of(A1=3, B1="=SEQUENCE(A1)", C1="=SORT(B1#,1,-1)", D1="=SUM(C1#)")
    book.active["E1"], book.active["E3"] = "=SEQUENCE(A1)", "in the way"
    result = Recalculated(chat, saved(book.save))
    assert result.values("B1:D3") == [1, 3, 6, 2, 2, None, 3, 1, None]
    assert result.report == {"Sheet!E1": "#SPILL!: its result needs E1:E3, which is not free"}
    assert result.values("E1:E3") == ["#VALUE!", None, "in the way"]
    spill = result.sheet()["C1"].value
    assert (spill.ref, spill.text) == ("C1:C3", "=_xlfn._xlws.SORT(_xlfn.ANCHORARRAY(B1),1,-1)")
    assert re.search(rb'<c r="C1"[^>]* cm="1"', result.parts[SHEET])
    for part in "xl/_rels/workbook.xml.rels", "[Content_Types].xml":
        assert b"metadata.xml" in result.parts[part]
    assert b'fDynamic="1"' in result.parts["xl/metadata.xml"]

    result = Recalculated(chat, result.data, "set_cells('a.xlsx', 'a.xlsx', {'Sheet': {'A1': 2}})")
    assert result.values("B1:E3") == [1, 2, 3, 1, 2, 1, None, 2, None, None, None, "in the way"]
    assert (result.report, result.sheet()["C1"].value.ref) == ({}, "C1:C2")


def test_errors_and_what_cannot_be_computed_are_reported(chat):
    data = with_results(
        A1=("=1/0", 5), A2=("=A1+1", 6), A3=("=NA()", 0), A4=("=SUMM(1)", 0),
        B1=("=B2+1", 11), B2=("=B1+1", 12), B3=("=IFERROR(B4,1)", 3), B4=("=IFERROR(B3,2)", 4),
        C1=("=IFERROR(MyMacro(2),0)", 40), C2=("=SUM(C1:C1)+2", 1), C3=("=IFERROR(C2,0)", 1),
        D1=("=SUM(1,2", 0), D2=("=SUM(1;2)", 0),
        E1=True, E2=("=SUM(E1:E1)", 0), E3=("=IF(E1,1,2)&COUNTIF(E1:E1,TRUE)", 0),
    )  # fmt: skip
    result = Recalculated(chat, data)
    causes = {
        "A1": "#DIV/0!", "A2": "#DIV/0!", "A3": "#N/A", "A4": "no function SUMM",
        "B1": "circular", "B2": "circular", "B3": "circular", "B4": "circular",
        "C1": "no function MYMACRO", "C2": "rests on Sheet!C1", "C3": "rests on Sheet!C1",
        "D1": "malformed", "D2": "malformed", "E2": "TRUE or FALSE in E1:E1",
    }  # fmt: skip
    assert sorted(result.report) == [f"Sheet!{name}" for name in causes]
    for name, cause in causes.items():
        assert cause in result.report[f"Sheet!{name}"]
    assert result.values("A1:A4") == ["#DIV/0!", "#DIV/0!", "#N/A", "#NAME?"]
    assert result.values("B1:B4") + result.values("C1:C3") == [11, 12, 3, 4, 40, 42, 42]


def test_a_link_to_another_workbook_keeps_its_stored_result(chat):
    data = with_results(
        A1=("='[rates.xlsx]Rates 1'!A1", 30), A2=("=A1*2", 1),
        B1=5, B2=("=IFERROR([1]Rates!A1*B1,0)", 90), B3=("=B2+1", 1),
    )  # fmt: skip
    result = Recalculated(chat, data)
    assert result.values("A1:A2") + result.values("B2:B3") == [30, 60, 90, 91]
    assert sorted(result.report) == ["Sheet!A1", "Sheet!B2", "Sheet!B3"]
    assert "another workbook" in result.report["Sheet!A1"]


def test_a_link_whose_result_openpyxl_erased_is_computed_from_the_saved_values(chat):
    book = book_of(A1=2, A2="=[1]Rates!A1*A1", A3="=A2+1")
    row = external.ExternalRow(1, [external.ExternalCell("A1", v="21")])
    cells = external.ExternalSheetDataSet([external.ExternalSheetData(0, row=[row])])
    other = external.ExternalBook(external.ExternalSheetNames(["Rates"]), (), cells, "rId1")
    link = external.ExternalLink(other)
    link.file_link = Relationship(type="externalLinkPath", Target="b.xlsx", TargetMode="External")
    book._external_links.append(link)
    result = Recalculated(chat, saved(book.save))
    assert (result.values("A2:A3"), list(result.report)) == ([42, 43], ["Sheet!A2"])


@pytest.mark.parametrize("rows", [1000, pytest.param(50_000, marks=pytest.mark.full_size)])
def test_a_long_sheet_is_computed_within_the_default_limits(chat, rows):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for n in range(1, rows + 1):
            sheet.write_row(n - 1, 0, [*range(7), n, f"=H{n}*2", f"=I{n}+N(J{n + 1})"])
    result = Recalculated(chat, buffer.getvalue())
    first = next(result.sheet(data_only=True, read_only=True).values)
    assert (result.report, first[9]) == ({}, rows * (rows + 1))


def test_a_file_that_cannot_be_recalculated_is_refused_with_the_cause(chat):
    good = with_results(A1=("=1+1", 0))
    files = {
        "text.xlsx": (b"a,b\n", "not an xlsx workbook"),
        "short.xlsx": (good[:900], "cut short"),
        "bad.xlsx": (patched(good, {SHEET: (b"</row>", b"")}), "sheet1.xml"),
        "old.xlsx": (b"\xd0\xcf\x11\xe0" + bytes(600), "older Office format"),
        "other.xlsx": (zipped({"content.xml": "<a/>"}), "xlsb or ods"),
        "locked.xlsx": (b"", "password"),
        "good.xlsx": (good, "no LibreOffice"),
    }
    chat.call("skill_mount", name="xlsx")
    chat.upload({name: data for name, (data, _) in files.items()})
    chat.output(encryption("good.xlsx", "locked.xlsx", "secret"))
    result = chat.run(f"""{START}import os
os.environ["PATH"] = "/none"
for name in {list(files)}:
    try:
        recalculate(name, name)
    except Exception as error:
        print(error)""")
    assert result["files"] == []
    for line, (_, cause) in zip(result["stdout"].splitlines(), files.values(), strict=True):
        assert cause in line
