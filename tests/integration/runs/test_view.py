"""`view`."""

import io
import random
import struct
import zlib

import pypdf
import pytest
from PIL import Image

from support import PRELOADED, outcome
from support.pictures import assert_colour, cause, picture, view

RED, BLUE = (255, 0, 0), (0, 0, 255)
SVG = """<?xml version="1.0"?>
<!-- a drawing -->
<svg xmlns="http://www.w3.org/2000/svg" width="400" height="200">
<rect width="400" height="200" fill="#00f"/></svg>"""


def saved(image, kind="PNG", **options):
    data = io.BytesIO()
    image.save(data, kind, **options)
    return data.getvalue()


def halves(left=RED, right=BLUE, mode="RGB"):
    image = Image.new(mode, (80, 40), left)
    image.paste(Image.new(mode, (40, 40), right), (40, 0))
    return image


def frames(kind):
    red, blue = (Image.new("RGB", (80, 40), colour) for colour in (RED, BLUE))
    return saved(red, kind, save_all=True, append_images=[blue])


def encrypted(password):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(frames("PDF")))
    writer.encrypt(password, "owner", algorithm="RC4-128")
    data = io.BytesIO()
    writer.write(data)
    return data.getvalue()


def blank_png(side, rows):
    """A greyscale PNG that claims to be a square and holds `rows` rows of it."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    packer = zlib.compressobj(1)
    pixels = b"".join(packer.compress(bytes(side + 1)) for _ in range(rows)) + packer.flush()
    header = b"IHDR" + struct.pack(">IIB4x", side, side, 8)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + pixels) + chunk(b"IEND")


def test_a_chart_is_shown_without_starting_or_changing_anything(chat):
    chat.output("import matplotlib.pyplot as p; p.plot([1, 2]); p.savefig('chart.png')")
    chat.call("configure", enabled=False)
    ticket = chat.send("view", path="chart.png")
    result = ticket.result()
    assert [event["type"] for event in ticket.seen] == ["accepted", "result"]
    assert (result["pages"], result["revision"]) == (1, 1)
    assert picture(result).tobytes() == Image.open(io.BytesIO(chat.download("chart.png"))).tobytes()


def test_a_jpeg_named_png_has_its_true_type(chat):
    assert picture(view(chat, saved(halves(), "JPEG"), "photo.png")).format == "JPEG"


@pytest.mark.parametrize(
    ("size", "scaled"), [((12_000, 300), (2000, 50)), ((1, 12_000), (1, 2000))]
)
def test_a_strip_is_scaled(chat, size, scaled):
    assert picture(view(chat, saved(Image.new("RGB", size, RED)))).size == scaled


def test_a_noisy_picture_comes_back_compact(chat):
    noise = Image.frombytes("RGBA", (1200, 1200), random.Random(1).randbytes(4 * 1200 * 1200))
    assert picture(view(chat, saved(noise, compress_level=0))).format == "JPEG"


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_a_photo_is_turned_upright(chat, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    image = picture(view(chat, saved(halves(), kind, exif=exif)))
    assert (image.size, dict(image.getexif())) == ((40, 80), {})
    assert_colour(image, (20, 10), RED)
    assert_colour(image, (20, 70), BLUE)


@pytest.mark.parametrize(
    ("mode", "kind"),
    [("P", "GIF"), ("P", "PNG"), ("RGBA", "PNG"), ("CMYK", "JPEG"), ("RGB", "BMP")],
)
def test_colour_modes(chat, mode, kind):
    image = picture(view(chat, saved(halves().convert(mode), kind)))
    assert_colour(image, (10, 20), RED)
    assert_colour(image, (70, 20), BLUE)


@pytest.mark.parametrize(
    ("mode", "kind", "dark", "light"),
    [
        ("1", "TIFF", 0, 1),
        ("LA", "PNG", (0, 255), (255, 255)),
        ("I;16", "PNG", 300, 4095),
        ("I", "TIFF", -5, 100_000),
        ("F", "TIFF", 0.0, 0.5),
    ],
)
def test_grey_modes(chat, mode, kind, dark, light):
    image = picture(view(chat, saved(halves(dark, light, mode), kind)))
    assert_colour(image, (10, 20), (0, 0, 0))
    assert_colour(image, (70, 20), (255, 255, 255))


@pytest.mark.parametrize("kind", ["PDF", "TIFF", "GIF"])
def test_pages(chat, kind):
    first = view(chat, frames(kind))
    assert first["pages"] == 2
    assert_colour(picture(first), (20, 20), RED)
    assert_colour(picture(chat.call("view", path="picture", page=2)), (20, 20), BLUE)
    past = chat.call("view", path="picture", page=3)
    assert outcome(past) == ("rejected", "not_found")
    assert "has 2 pages" in past["error"]["message"]


def test_a_poster_is_scaled(chat):
    assert picture(view(chat, saved(halves(), "PDF", resolution=0.5))).size == (2000, 1000)


def test_a_pdf_that_only_restricts_editing_is_shown(chat):
    assert_colour(picture(view(chat, encrypted(""))), (20, 20), RED)


def test_a_heic_photo(chat):
    chat.upload({"a.png": saved(halves())})
    chat.output("from PIL import Image; Image.open('a.png').save('photo.heic', quality=95)")
    image = picture(chat.call("view", path="photo.heic"))
    assert (image.format, image.size) == ("JPEG", (80, 40))
    assert_colour(image, (10, 20), RED)
    assert_colour(image, (70, 20), BLUE)


def test_svg(chat):
    image = picture(view(chat, SVG))
    assert image.size == (800, 400)
    assert_colour(image, (20, 20), BLUE)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"a,b\n1,2\n", "not an image or a PDF", id="text"),
        pytest.param(b"PK\3\4" + bytes(40), "Office file", id="office"),
        pytest.param(b"\x89PNG\r\n\x1a\nrubbish", "corrupt", id="bad header"),
        pytest.param(blank_png(900, 900)[:500], "truncated", id="cut short"),
        pytest.param(b"%PDF-1.7\nrubbish", "corrupt", id="bad pdf"),
        pytest.param(encrypted("secret"), "encrypted", id="encrypted"),
        pytest.param(blank_png(100_000, 1), "100000 x 100000", id="enormous"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_the_cause(chat, data, reason):
    assert reason in cause(view(chat, data))


def test_a_missing_file_is_not_found(chat):
    assert outcome(chat.call("view", path="none.png")) == ("rejected", "not_found")


def test_workspace_files_are_not_imported(chat):
    chat.upload({"PIL.py": "raise SystemExit(1)", "pymupdf/__init__.py": "raise SystemExit(1)"})
    assert picture(view(chat, frames("PDF"), "numpy.py")).size == (512, 256)
    assert "not an image" in cause(chat.call("view", path="PIL.py"))


@pytest.mark.parametrize(("limit", "value"), [("limits.memory_mb", 64), ("limits.timeout_ms", 20)])
def test_a_limit_is_named_as_the_cause(make_pool, limit, value):
    chat = make_pool(PRELOADED | {limit: value}).conversation()
    assert limit in cause(view(chat, blank_png(12_000, 12_000)))
