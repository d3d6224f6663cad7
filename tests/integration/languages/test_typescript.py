"""TypeScript: the syntax, the imports and the line numbers, which differ from JavaScript's."""

import pytest

from support import outcome

TYPED = """
    interface Sale { net: number }
    enum Rate { Full = 19 }
    class Till { constructor(private sales: Sale[]) {} get first() { return this.sales[0] } }
    const gross = <T extends Sale>(sale: T): number => sale.net + Rate.Full;
"""
FAILS_ON_LINE_7 = (
    "type A = {\n  a: 1;\n};\n\nenum B { b }\nfunction f(): never {\nthrow Error();\n}\nf();"
)


@pytest.mark.parametrize(
    "start",
    ["const _ = require('lodash');", "import _ from 'lodash'; await 0;"],
    ids=["cjs", "esm"],
)
def test_types_are_dropped_in_either_style_of_module(chat, start):
    code = f"{start}{TYPED}console.log(_.sum([gross(new Till([{{ net: 1 }}]).first)]), __dirname);"
    assert chat.output(code, "typescript") == "20 /sandbox\n"


def test_local_files_are_imported_as_typescript_spells_them(chat):
    chat.upload(
        {
            "tax.ts": "export type Rate = number; export const rate: Rate = 19;",
            "lib/index.ts": "export { rate as again } from '../tax.js';",
            "data.json": '\ufeff{"net": 100}',
            "required.ts": "const { rate }: any = require('./tax'); console.log(rate);",
            "main.ts": """
                import { rate, Rate } from './tax'; import { again } from './lib';
                import data from './data.json';
                console.log(rate as Rate, again, data.net);
            """,
        }
    )
    script = "node main.ts; tsx main.ts; ts-node required.ts"
    assert chat.output(script, "shell") == "19 19 100\n19 19 100\n19\n"


@pytest.mark.parametrize("start", ["", "import 'fs';", "await 0;"])
def test_a_stack_trace_has_the_lines_of_the_source(chat, start):
    result = chat.run(start + FAILS_ON_LINE_7, "ts")
    assert outcome(result) == ("error", "nonzero_exit")
    assert "at f (/sandbox/snippet.ts:7:" in result["stderr"]


def test_the_libraries_for_tables_and_pdfs_are_imported(chat):
    code = """
        import ExcelJS, { Workbook } from 'exceljs'; import Papa from 'papaparse';
        import { parse } from 'csv-parse/sync'; import { PDFDocument } from 'pdf-lib';
        const book: Workbook = new ExcelJS.Workbook();
        book.addWorksheet('One').addRows(parse(Papa.unparse([['a,b', 'Maß']])));
        await book.xlsx.writeFile('a.xlsx');
        const read = await new Workbook().xlsx.readFile('a.xlsx'), pdf = await PDFDocument.create();
        pdf.addPage();
        const again = await PDFDocument.load(await pdf.save());
        console.log(read.worksheets[0].getCell('B1').text, again.getPageCount());
    """
    assert chat.output(code, "typescript") == "Maß 1\n"
