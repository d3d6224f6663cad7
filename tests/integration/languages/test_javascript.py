"""JavaScript: the module styles that run, the image's libraries, errors, output and memory."""

import pytest

from support import UNDER_GVISOR, outcome
from support.timeouts import time_out

COMMON = "const os = require('os'); console.log(os.EOL.length, __dirname, require.main === module)"
STYLES = {
    "commonjs": COMMON,
    "module": "import 'path';\n" + COMMON,
    "await": "#!/usr/bin/env node\nsloppy = await Promise.resolve(1);\n" + COMMON,
    "await-call": "await (async () => {})();\n" + COMMON,
    "own-dirname": """
        import { fileURLToPath } from 'url'; import path from 'path';
        const __dirname = path.dirname(fileURLToPath(import.meta.url));
        console.log(await 1, __dirname, process.argv[1] === fileURLToPath(import.meta.url));
    """,
}
REQUIRES = """
    const XLSX = require('xlsx'), PDFDocument = require('pdfkit'), pptxgen = require('pptxgenjs');
    const archiver = require('archiver'), unzipper = require('unzipper'), docx = require('docx');
    const { utils } = XLSX, { Paragraph } = docx, { Open } = unzipper, fs = require('fs');
"""
IMPORTS = """
    import * as XLSX from 'xlsx'; import { utils } from 'xlsx'; import PDFDocument from 'pdfkit';
    import pptxgen from 'pptxgenjs'; import archiver from 'archiver'; import fs from 'fs';
    import unzipper, { Open } from 'unzipper'; import docx, { Paragraph } from 'docx';
"""
MAKE_FILES = """
    const text = 'Maß 東', { finished } = require('stream/promises');
    const book = utils.book_new();
    utils.book_append_sheet(book, utils.aoa_to_sheet([[text]]), 'One');
    XLSX.writeFile(book, 'a.xlsx');
    const letter = new docx.Document({ sections: [{ children: [new Paragraph(text)] }] });
    fs.writeFileSync('a.docx', await docx.Packer.toBuffer(letter));
    const deck = new pptxgen();
    deck.addSlide().addText(text, { x: 1, y: 1 });
    await deck.writeFile({ fileName: 'a.pptx' });
    const pdf = new PDFDocument(), pdfFile = pdf.pipe(fs.createWriteStream('a.pdf'));
    pdf.font('/usr/share/fonts/opentype/noto/NotoSansCJK-Regular.ttc', 'NotoSansCJKjp-Regular');
    pdf.text(text).end();
    await finished(pdfFile);
    const zip = archiver('zip'), zipFile = zip.pipe(fs.createWriteStream('a.zip'));
    await zip.append(text, { name: text }).finalize();
    await finished(zipFile);
    await (await Open.file('python.zip')).extract({ path: 'out' });
    console.log(XLSX.readFile('a.xlsx').Sheets.One.A1.v, typeof unzipper.Extract);
"""
OPEN_FILES = """
    import docx, openpyxl, pptx, pypdf, zipfile
    print(openpyxl.load_workbook('a.xlsx').active['A1'].value)
    print(docx.Document('a.docx').paragraphs[0].text)
    print(pptx.Presentation('a.pptx').slides[0].shapes[0].text)
    print(pypdf.PdfReader('a.pdf').pages[0].extract_text().strip())
    print(zipfile.ZipFile('a.zip').read('Maß 東').decode())
    print(open('out/Maß 東').read())
"""


@pytest.mark.parametrize("code", STYLES.values(), ids=STYLES)
def test_each_style_runs_once_however_it_is_started(chat, code):
    result = chat.run(code, "javascript")
    assert (result["stdout"], result["stderr"], result["files"]) == ("1 /sandbox true\n", "", [])
    chat.upload({"a.js": code, "a.cjs": code})
    assert chat.call("run", path="a.cjs")["stdout"] == "1 /sandbox true\n"
    script = "node a.js; node --stack-size=900 a.js"
    assert chat.output(script, "shell") == "1 /sandbox true\n" * 2


@pytest.mark.parametrize(
    ("name", "head"), [("a.js", REQUIRES), ("a.mjs", IMPORTS)], ids=["js", "mjs"]
)
def test_python_opens_what_each_library_makes(chat, name, head):
    chat.upload({"Maß 東": "Maß 東"})
    chat.output("python -m zipfile -c python.zip Maß*", "shell")
    chat.upload({f"tools/{name}": head + MAKE_FILES})
    result = chat.call("run", path=f"tools/{name}")
    assert (result["stdout"], result["stderr"]) == ("Maß 東 function\n", "")
    assert chat.output(OPEN_FILES) == "Maß 東\n" * 6


def test_libraries_load_on_the_command_line(chat):
    script = """
        node -p 'require("xlsx").version'
        node --input-type=module -e 'import { readFile } from "xlsx"; console.log(typeof readFile)'
        echo 'import("pptxgenjs").then((all) => console.log(typeof all.default))' | node
    """
    assert chat.output(script, "shell") == "0.18.5\nfunction\nfunction\n"


def test_a_snippet_loads_local_modules_of_both_kinds(chat):
    chat.upload({"snippet.js": "exports.a = 1", "new.js": "export const b = await 2"})
    code = "console.log(require('./snippet').a, (await import('./new.js')).b)"
    assert chat.output(code, "js") == "1 2\n"
    code = "import { a } from './snippet.js'; import { b } from './new.js'; console.log(a, b)"
    assert chat.output(code, "js") == "1 2\n"


@pytest.mark.parametrize("head", ["'plain';", "await 1;", "import 'fs';"])
@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("let = = 1;", "compile_error"),
        ("null.x;", "nonzero_exit"),
        ("JSON.parse('{');", "nonzero_exit"),
    ],
)
def test_errors_name_the_line(chat, head, fault, code):
    result = chat.run(f"{head}\nconsole.log('once');\n{fault}\n", "js")
    assert result["error"]["code"] == code
    assert result["stdout"] == ("" if code == "compile_error" else "once\n")
    assert "/sandbox/snippet.js:3" in result["stderr"]


def test_a_syntax_error_in_a_child_is_not_the_programs(chat):
    chat.upload({"bad.js": "let = = 1"})
    result = chat.run("require('child_process').execSync('node bad.js')", "js")
    assert result["error"]["code"] == "nonzero_exit"
    assert "/sandbox/bad.js:1" in result["stderr"]


def test_a_snippet_starts_itself_as_a_thread_and_as_a_child(chat):
    code = """
        const { Worker, isMainThread, parentPort } = require('worker_threads');
        if (!isMainThread) parentPort.postMessage('thread');
        else if (process.send) process.send('child');
        else new Worker(__filename).on('message', (word) => {
            require('child_process').fork(__filename).on('message', (m) => console.log(word, m));
        });
    """
    assert chat.output(code, "js") == "thread child\n"


def test_the_snapshot_is_used_and_fixes_neither_chance_nor_zone(chat):
    code = """
        console.log(Math.random(), crypto.randomUUID(), new Date(0).getHours());
        console.log(require('fs').readFileSync('/proc/self/cmdline').includes('--snapshot-blob'));
    """
    chat.upload({"a.js": code})
    words = chat.output("TZ=UTC node a.js; TZ=Asia/Tokyo node a.js", "shell").split()
    # gVisor describes the processor in its own words, so the snapshot is not known to fit.
    used = "false" if UNDER_GVISOR else "true"
    assert (words[2:4], words[6:]) == (["0", used], ["9", used])
    assert len({*words[:2], *words[4:6]}) == 4


def test_the_snapshot_leaves_console_whole(chat):
    chat.upload({"a.js": "new (require('console').Console)(process.stdout).log(6 * 7)"})
    assert chat.output("node a.js", "shell") == "42\n"


def test_the_true_end_of_long_output_is_kept_at_an_exit_and_at_a_timeout(chat):
    code = "console.log('x'.repeat(400_000)); console.log('the end');"
    assert chat.output(code + "process.exit(0)", "js").endswith("x\nthe end\n")
    spin = "require('fs').writeFileSync('started', ''); for (;;);"
    assert time_out(chat, code + spin, "js").result["stdout"].endswith("x\nthe end\n")


def test_webassembly_memory_fits(chat):
    code = "console.log(new WebAssembly.Memory({ initial: 160, maximum: 65536 }).buffer.byteLength)"
    assert chat.output(code, "js") == f"{160 * 65536}\n"


def test_garbage_does_not_fill_the_limit(chat):
    code = """
        const kept = [];
        for (let i = 0; i < 900; i++) kept[i % 200] = new Array(125_000).fill(i);
        console.log(kept.length);
    """
    assert chat.output(code, "js") == "200\n"


@pytest.mark.parametrize("memory_mb", [100, 256])
def test_endless_allocation_is_out_of_memory(chat, memory_mb):
    code = "const all = []; for (;;) all.push({ n: all.length })"
    result = chat.run(code, "js", limits={"memory_mb": memory_mb})
    assert outcome(result)[1] == "out_of_memory"
