"""The table of workloads. Each is some files in programs/, and a way to tell a right answer.

A program that reads data is named after its shape in datasets.py. Those in a folder `more`
use other features of their libraries, and join the rest in a row that is `varied`.
"""

import functools
import io
import itertools
import json
import math
import zipfile
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple
from xml.etree import ElementTree

import datasets
import decks
import openpyxl
import pypdf
from PIL import Image, ImageChops

PROGRAMS = Path(__file__).parent / "programs"
GREETING = "hello, world\n"
PRINTED = {
    "one": "1\n",
    "product": "42\n",
    "greeting": GREETING,
    "due_date": "Payment is due on Monday, 28 April 2025\n",
    "instalment": "Monthly instalment: 1,199.10\n",
}
HELLO_PROGRAMS = {
    "python": "hello.py",
    "shell": "hello.sh",
    "javascript": "hello.js",
    "java": "Hello.java",
    "cpp": "hello.cpp",
    "go": "hello.go",
    "ruby": "hello.rb",
    "r": "hello.R",
}

Totals = dict[str, Decimal]


class WrongAnswer(Exception):
    """A peer failed or answered wrongly, so its time means nothing."""


class Case(NamedTuple):
    """One program with its input. `outputs` has a check for each file that it must write.

    With a `slide`, the pool is asked to `view` that slide of the file, in place of the program.
    """

    program: str
    language: str
    code: str
    files: dict[str, bytes]
    stdout: str
    outputs: dict[str, Callable[[bytes, Totals], None]]
    totals: Totals
    slide: int | None = None

    def check_stdout(self, stdout: str) -> None:
        if stdout != self.stdout:
            raise WrongAnswer(f"it printed {stdout!r}, not {self.stdout!r}")

    def check(self, stdout: str, read: Callable[[str], bytes]) -> None:
        self.check_stdout(stdout)
        for path, check in self.outputs.items():
            check(read(path), self.totals)


def check_workbook(data: bytes, totals: Totals) -> None:
    sheet = openpyxl.load_workbook(io.BytesIO(data)).worksheets[0]
    found = [(name, f"{total:.2f}") for name, total in sheet.iter_rows(min_row=2, values_only=True)]
    wanted = [(name, f"{total:.2f}") for name, total in totals.items()]
    if found != wanted:
        raise WrongAnswer(f"the workbook holds {found}, not {wanted}")


def bar_heights(data: bytes) -> list[int]:
    """The bars have the commonest colour that is no grey."""
    image = Image.open(io.BytesIO(data), formats=["PNG"]).convert("RGB")
    colours = image.getcolors(image.width * image.height) or []
    _, colour = max((found for found in colours if len(set(found[1])) > 1), default=(0, (0, 0, 1)))
    bands = ImageChops.difference(image, Image.new("RGB", image.size, colour)).split()
    distance = functools.reduce(ImageChops.lighter, bands)
    pixels = distance.transpose(Image.Transpose.TRANSPOSE).tobytes()
    heights = (
        pixels.count(0, top, top + image.height) for top in range(0, len(pixels), image.height)
    )
    return [max(bar) for filled, bar in itertools.groupby(heights, key=bool) if filled]


def check_chart(data: bytes, totals: Totals) -> None:
    """The bars must stand in the totals' proportions, to within the pixels lost at their ends."""
    found = bar_heights(data)
    wanted = [round(max(found, default=0) * t / max(totals.values())) for t in totals.values()]
    if len(found) != len(wanted) or not all(
        math.isclose(a, b, abs_tol=3) for a, b in zip(found, wanted, strict=True)
    ):
        raise WrongAnswer(f"the bars are {found} pixels high, not {wanted}")


def check_text(text: str, totals: Totals) -> None:
    found = " ".join(text.split())
    wanted = " ".join(f"{name} {total:.2f}" for name, total in totals.items())
    if wanted not in found:
        raise WrongAnswer(f"the document says {found!r}, without {wanted!r}")


def check_office(data: bytes, totals: Totals) -> None:
    """Read the body of a docx, or the slides of a pptx."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = (n for n in archive.namelist() if n.startswith(("word/document", "ppt/slides/s")))
        parts = [ElementTree.fromstring(archive.read(name)) for name in sorted(names)]
    check_text(" ".join(text for part in parts for text in part.itertext()), totals)


def check_pdf(data: bytes, totals: Totals) -> None:
    check_text(pypdf.PdfReader(io.BytesIO(data)).pages[0].extract_text(), totals)


def check_slide(wanted: decks.Colour, data: bytes, _totals: Totals) -> None:
    found = decks.corner_colour(data)
    if max(abs(a - b) for a, b in zip(found, wanted, strict=True)) > 8:
        raise WrongAnswer(f"the slide has the colour {found}, not {wanted}")


def no_data(program: str, seed: str) -> tuple[dict[str, bytes], str, Totals]:
    return {}, PRINTED[program], {}


def greeting(program: str, seed: str) -> tuple[dict[str, bytes], str, Totals]:
    return {}, GREETING, {}


def silence(program: str, seed: str) -> tuple[dict[str, bytes], str, Totals]:
    return {}, "", {}


def one_csv(program: str, seed: str) -> tuple[dict[str, bytes], str, Totals]:
    data, totals = datasets.make(program, seed)
    return {f"{program}.csv": data}, f"{sum(totals.values()):.2f}\n", totals


def one_summary(program: str, seed: str) -> tuple[dict[str, bytes], str, Totals]:
    _, stdout, totals = one_csv(program, seed)
    return {f"{program}.json": json.dumps(totals, default=float).encode()}, stdout, totals


def as_script(case: Case, number: int) -> Case:
    files = case.files | {"x.py": case.code.encode()}
    return case._replace(language="shell", code="python3 x.py\n", files=files)


def as_pipeline(case: Case, number: int) -> Case:
    case = as_script(case, number)
    listing = "".join(f"{name}\n" for name in sorted(case.files))
    return case._replace(code="ls; python3 x.py | tail\n", stdout=listing + case.stdout)


def as_here_document(case: Case, number: int) -> Case:
    return case._replace(language="shell", code=f"python3 <<'EOF'\n{case.code}EOF\n")


def as_view(case: Case, number: int) -> Case:
    deck, colours = decks.make(f"deck/{number}")
    index = number % decks.SLIDES
    outputs = {"slide.png": functools.partial(check_slide, colours[index])}
    return case._replace(files={"deck.pptx": deck}, outputs=outputs, slide=index + 1)


class Workload(NamedTuple):
    """`data` gives a program's files, what it must print, and the totals for its outputs."""

    about: str
    folder: str
    data: Callable[[str, str], tuple[dict[str, bytes], str, Totals]]
    outputs: dict[str, Callable[[bytes, Totals], None]]
    language: str = "python"
    pattern: str = "*.py"
    launch: Callable[[Case, int], Case] = lambda case, number: case

    def programs(self) -> list[str]:
        folder = PROGRAMS / self.folder
        return sorted(str(path.relative_to(folder)) for path in folder.glob(self.pattern))

    def case(self, number: int) -> Case:
        """The programs take turns, and no two cases have the same rows."""
        programs = self.programs()
        name = f"{self.folder}/{programs[number % len(programs)]}"
        path = PROGRAMS / name
        files, stdout, totals = self.data(path.stem, f"{self.folder}/{number}")
        case = Case(name, self.language, path.read_text(), files, stdout, self.outputs, totals)
        return self.launch(case, number)


WORKLOADS = {
    workload.folder: workload
    for workload in (
        Workload("print(1) and the like", "print", no_data, {}),
        Workload("sum a 5,000-row CSV with pandas", "sum", one_csv, {}),
        Workload("the same by group, to xlsx", "xlsx", one_csv, {"totals.xlsx": check_workbook}),
        Workload("the same as a bar chart, to PNG", "chart", one_csv, {"totals.png": check_chart}),
        Workload("a few totals, to docx", "docx", one_summary, {"totals.docx": check_office}),
        Workload("a few totals, to pptx", "pptx", one_summary, {"totals.pptx": check_office}),
        Workload("a few totals, to PDF", "pdf", one_summary, {"totals.pdf": check_pdf}),
    )
}
PYTHON_WORKLOADS = tuple(WORKLOADS)
WORKLOADS |= {
    "script": WORKLOADS["sum"]._replace(about="the sum, as `python3 x.py`", launch=as_script),
    "heredoc": WORKLOADS["sum"]._replace(
        about="the sum, as a here-document", launch=as_here_document
    ),
    "pipeline": WORKLOADS["sum"]._replace(
        about="the sum, as `ls; python3 x.py | tail`", launch=as_pipeline
    ),
    "statistics": WORKLOADS["chart"]._replace(
        about="a model by scikit-learn and a chart by seaborn", folder="statistics"
    ),
    "sheetjs": WORKLOADS["xlsx"]._replace(
        about="a few totals, to xlsx with SheetJS",
        folder="sheetjs",
        data=one_summary,
        language="javascript",
        pattern="*.js",
    ),
    "deck": Workload("`view` of one of ten slides", "deck", silence, {}, "shell", "*.sh", as_view),
}
WORKLOADS |= {
    language: Workload(f"{file}, from its source", "hello", greeting, {}, language, file)
    for language, file in HELLO_PROGRAMS.items()
}


class Row(NamedTuple):
    """A workload in a suite. `targets` has the least ratio of a peer's time to the pool's."""

    name: str
    samples: int
    targets: dict[str, float]
    about: str = ""  # for a row that is not in WORKLOADS
    without: tuple[str, ...] = ()  # those of the suite's peers that sit it out
    fewer: Mapping[str, int] = MappingProxyType({})  # the samples of peers that need not have all
    varied: bool = False

    @property
    def workload(self) -> Workload:
        workload = WORKLOADS[self.name]
        return workload._replace(pattern=f"**/{workload.pattern}") if self.varied else workload
