"""`view` of an Office file, beside the two commands with which a program would get the picture."""

import io
import statistics
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import pptx
from peers import bubblewrap, sandpool
from PIL import Image
from pptx.util import Inches
from report import Reading, reading
from workloads import Row, WrongAnswer

from support import Conversation
from support.skills import saved

SLIDES = 10
MOST_MS = 2000
# LibreOffice's own launcher, which has no ready profile, and poppler at the pool's resolution.
COLD = (
    "/usr/lib/libreoffice/program/soffice --headless --convert-to pdf deck.pptx 2>&1 && "
    "pdftoppm -png -r 144 -f {0} -l {0} -singlefile deck.pdf slide"
)


def colour_of(slide: int) -> tuple[int, int, int]:
    return 25 * slide, 90, 160


def make_deck() -> bytes:
    """Each slide has a title, five bullets, and in its corner a picture of its own colour."""
    deck = pptx.Presentation()
    for number in range(1, SLIDES + 1):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = f"Region {number}"
        slide.placeholders[1].text = "\n".join(f"Product {n} grew by {n}%" for n in range(1, 6))
        Image.new("RGB", (90, 90), colour_of(number)).save(logo := io.BytesIO(), "PNG")
        slide.shapes.add_picture(logo, 0, 0, Inches(1))
    return bytes(saved(deck.save))


def check(picture: bytes, slide: int) -> None:
    found = Image.open(io.BytesIO(picture)).convert("RGB").getpixel((40, 40))
    if max(abs(a - b) for a, b in zip(found, colour_of(slide), strict=True)) > 8:
        raise WrongAnswer(f"slide {slide} has the colour {found}, not {colour_of(slide)}")


def time_view(chat: Conversation, slide: int) -> float:
    start = time.perf_counter()
    result = chat.call("view", path="deck.pptx", page=slide)
    elapsed = time.perf_counter() - start
    if result["status"] != "ok" or result["pages"] != SLIDES:
        raise WrongAnswer(f"view: {result['error'] or result['pages']}")
    check(result["data"], slide)
    return elapsed * 1000


def time_cold(options: list[str], workspace: Path, slide: int) -> float:
    place = ["--bind", str(workspace), "/sandbox", "--chdir", "/sandbox"]
    start = time.perf_counter()
    bubblewrap.execute(["bwrap", *options, *place, "sh", "-c", COLD.format(slide)])
    elapsed = time.perf_counter() - start
    check(bubblewrap.read_output(workspace, "slide.png"), slide)
    return elapsed * 1000


def measure(_peers: Sequence[str], rows: Sequence[Row], folder: Path) -> list[Reading]:
    (row,) = rows
    print(f"==> {row.name}: {row.samples} samples of each peer", file=sys.stderr)
    deck = make_deck()
    (workspace := folder / "cold").mkdir()
    (workspace / "deck.pptx").write_bytes(deck)
    options = bubblewrap.sandbox_options(bubblewrap.image_path(), {})
    with sandpool.start(folder) as pool:
        chat = pool.client.conversation()
        chat.upload({"deck.pptx": deck})
        slides = (1 + number % SLIDES for number in range(1 + row.samples))
        # The first round is not counted: it brings LibreOffice into the page cache.
        rounds = [(time_view(chat, n), time_cold(options, workspace, n)) for n in slides][1:]
    ours, theirs = zip(*rounds, strict=True)
    return [
        reading(row, "view, p50", statistics.median(ours), "ms", most=MOST_MS, samples=ours),
        reading(
            row, "cold soffice, pdftoppm, p50", statistics.median(theirs), "ms", samples=theirs
        ),
    ]
