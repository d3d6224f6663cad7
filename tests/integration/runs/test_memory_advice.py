"""What `out_of_memory` advises, and that a program which follows the advice fits."""

import pytest

PHOTO = """
    from PIL import Image
    Image.linear_gradient("L").resize((4032, 3024)).convert("RGB").save("a.jpg")
"""
PAGES = """
    from reportlab.pdfgen.canvas import Canvas
    canvas = Canvas("a.pdf")
    for page in range(30):
        canvas.drawString(70, 700, str(page))
        canvas.showPage()
    canvas.save()
"""
TABLE = """
    with open("a.csv", "w") as file:
        file.write("a,b,c,d\\n")
        file.writelines(f"{n},x{n % 99991},y{n % 99989},1\\n" for n in range(900_000))
"""
WORKBOOK = """
    import openpyxl
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in range(20_000):
        sheet.append([row] * 10)
    book.save("a.xlsx")
"""
PLOT = "import matplotlib.pyplot as plt, PIL.Image\n{}\nplt.imshow(image)\nplt.savefig('b.png')"
CONVERT = "from pdf2image import convert_from_path\nprint(len(convert_from_path('a.pdf'{})))"
ONE_BY_ONE = """
    from pdf2image import convert_from_path
    for n in range(1, 31):
        convert_from_path("a.pdf", first_page=n, last_page=n)
"""
TO_FILES = 'output_folder="/tmp", fmt="jpeg", paths_only=True'
THUMBNAIL = "image = PIL.Image.open(path); image.thumbnail((1600, 1600))"


def heavy(*case):
    return pytest.param(*case, marks=pytest.mark.full_size)


@pytest.mark.parametrize(
    ("memory_mb", "prepare", "greedy", "advice", "frugal"),
    [
        (
            512,
            PHOTO,
            PLOT.format("image = PIL.Image.open('a.jpg')"),
            THUMBNAIL,
            PLOT.format(f"path = 'a.jpg'; {THUMBNAIL}"),
        ),
        (
            96,
            PAGES.replace("30", "6"),
            CONVERT.format(""),
            TO_FILES,
            CONVERT.format(f", {TO_FILES}"),
        ),
        heavy(512, PAGES, CONVERT.format(""), TO_FILES, CONVERT.format(f", {TO_FILES}")),
        heavy(512, PAGES, CONVERT.format(""), "first_page=n, last_page=n", ONE_BY_ONE),
        heavy(
            80,
            TABLE,
            "import pandas; pandas.read_csv('a.csv')",
            "chunksize=100_000",
            "import pandas; sum(p.d.sum() for p in pandas.read_csv('a.csv', chunksize=100_000))",
        ),
        heavy(
            48,
            WORKBOOK,
            "import openpyxl; openpyxl.load_workbook('a.xlsx')",
            "read_only=True",
            "import openpyxl; sheet = openpyxl.load_workbook('a.xlsx', read_only=True).active\n"
            "sum(row[0] for row in sheet.iter_rows(values_only=True))",
        ),
    ],
    ids=["photo", "a few pages", "pages", "pages one by one", "table", "workbook"],
)
def test_the_advice_works(chat, memory_mb, prepare, greedy, advice, frugal):
    chat.output(prepare)
    error = chat.run(greedy, limits={"memory_mb": memory_mb})["error"]
    assert error["code"] == "out_of_memory"
    assert f"{memory_mb} MB (limits.memory_mb)" in error["message"]
    assert advice in error["message"]
    assert chat.run(frugal, limits={"memory_mb": memory_mb})["status"] == "ok"


@pytest.mark.parametrize(
    ("job", "advice"),
    [
        ({"path": "load.py"}, "line by line"),
        ({"language": "shell", "code": "python load.py"}, "line by line"),
        ({"language": "python", "code": "import load"}, "line by line"),
        ({"language": "python", "code": "b'x' * 10**9"}, "work in smaller parts"),
    ],
)
def test_the_advice_fits_the_code_that_ran(chat, job, advice):
    chat.upload({"load.py": "open('/dev/zero').read()", "other.py": "imshow"})
    message = chat.call("run", limits={"memory_mb": 32}, **job)["error"]["message"]
    assert advice in message
    assert "imshow" not in message
