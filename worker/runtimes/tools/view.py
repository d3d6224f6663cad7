"""Renders one page of an image, a PDF or an Office file: view.py FILE PAGE LONGEST_SIDE EXTENSION.

The answer is files in /run/job: `cause` if the file cannot be shown; otherwise `pages` and, unless
the page is past the end, `picture`, `width` and `height`. The content decides the type, and the
extension of the file's own name only helps to explain a refusal.
"""

import contextlib
import io
import re
import sys
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import office_files
import office_pages
from PIL import ExifTags, Image, UnidentifiedImageError
from refusal import NotViewableError

ANSWER = Path("/run/job")
# Beyond this a PNG is photographic, and a JPEG shows the same in a fraction of the bytes.
MAX_PNG_BYTES = 3 << 20
MAX_PIXELS = 250_000_000
MAX_CAUSE_BYTES = 500
# Pages are measured in points, so this is 144 dpi.
PAGE_ZOOM = 2
MIN_DRAWING_SIDE = 512
SVG_START = re.compile(
    rb"\s*(<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^[>]*(\[.*?\])?\s*>\s*)*+<svg", re.S
)
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Why a file that no decoder takes cannot be shown, by what its first bytes match.
UNREADABLE = {
    rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\0|MM\0\*|RIFF....WEBP": "the image is corrupt",
    rb"....ftyp(hei[cx]|mif1)": "the HEIC photo is corrupt, or this pool's image cannot read HEIC",
}
# What a file with the name of a document often is instead.
IMPOSTORS = {
    rb"(\xef\xbb\xbf)?\s*(<!doctype html|<html|<table|MIME-Version)": "a web page (HTML)",
    rb"(\xef\xbb\xbf)?\s*<": "XML or HTML text",
    rb"\xff\xfe|[^\0-\x08]*\Z": "plain text",
}
DOCUMENT_EXTENSION = re.compile(r"(do[ct]|xl[st]|pp[st]|pot)[xmb]?|o[dt][tspg]|rtf|pdf", re.I)


class Rendering(NamedTuple):
    pages: int
    image: Image.Image | None = None
    photographic: bool = False


def render_document(path: str, kind: str, page: int, side: int) -> Rendering:
    import pymupdf  # Slow to load, and images do not need it.

    document = pymupdf.open(path, filetype=kind)
    if document.needs_pass:
        raise NotViewableError("the PDF is encrypted and needs a password")
    if not document.page_count:
        raise NotViewableError("the PDF is corrupt or has no pages")
    if page > document.page_count:
        return Rendering(document.page_count)
    sheet = document[page - 1]
    longest = max(sheet.rect.width, sheet.rect.height)
    zoom = min(max(PAGE_ZOOM, MIN_DRAWING_SIDE / longest), side / longest)
    pixels = sheet.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom), alpha=False)
    image = Image.frombytes("RGB", (pixels.width, pixels.height), pixels.samples)
    return Rendering(document.page_count, shrink(image, side))


def render_office(path: str, head: bytes, page: int, side: int) -> Rendering:
    file = office_files.prepare(path, head, Path(tempfile.mkdtemp()))
    # LibreOffice ends before the page is drawn, so that each has the memory to itself.
    with contextlib.closing(office_pages.libreoffice()) as libreoffice:
        pages, pdf = libreoffice.export_page(file, page)
    if page > pages:
        return Rendering(pages)
    return Rendering(pages, render_document(str(pdf), "pdf", 1, side).image)


def spread_to_bytes(image: Image.Image) -> Image.Image:
    """Map deep samples to greys. Their range is rarely the type's, so the data's own is taken."""
    import numpy  # Slow to load, and few images need it.

    samples = numpy.array(image, dtype=numpy.float32)
    finite = numpy.isfinite(samples)
    low = float(samples.min(where=finite, initial=numpy.inf))
    high = float(samples.max(where=finite, initial=-numpy.inf))
    if not low < high:
        low, high = 0, next((top for top in (1, 255, 65535) if high <= top), high)
    numpy.nan_to_num(samples, copy=False, nan=low, posinf=high, neginf=low)
    samples *= 255 / (high - low)
    samples -= low * 255 / (high - low)
    return Image.fromarray(samples.clip(0, 255, out=samples).round(out=samples).astype(numpy.uint8))


def to_plain_mode(image: Image.Image) -> Image.Image:
    """Return it as L, RGB or RGBA, which scale smoothly and which every viewer takes."""
    if image.mode == "F" or image.mode.startswith("I"):
        return spread_to_bytes(image)
    mode = "RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def fitted(size: tuple[int, int], side: int) -> tuple[int, int]:
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def shrink(image: Image.Image, side: int) -> Image.Image:
    if max(image.size) <= side:
        return image
    return image.resize(fitted(image.size, side), Image.Resampling.LANCZOS, reducing_gap=2)


def find_turn(image: Image.Image) -> Image.Transpose | None:
    """Damaged metadata is no reason to withhold the picture."""
    with contextlib.suppress(Exception):
        return UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return None


def render_image(path: str, page: int, side: int) -> Rendering:
    image = Image.open(path)
    photographic = image.format in ("JPEG", "MPO", "HEIF")
    # The further frames of a camera's JPEG are previews and depth maps.
    pages = 1 if image.format in ("JPEG", "MPO") else getattr(image, "n_frames", 1)
    if page > pages:
        return Rendering(pages)
    if page > 1:
        image.seek(page - 1)
    image.draft(None, fitted(image.size, side))
    if image.width * image.height > MAX_PIXELS:
        raise NotViewableError(f"it is too large: {image.width} x {image.height} pixels")
    # Loading turns a TIFF upright and removes its tag, so the tag is read afterwards.
    image.load()
    turn = find_turn(image)
    small = shrink(to_plain_mode(image), side)
    return Rendering(pages, small if turn is None else small.transpose(turn), photographic)


def explain_unknown(head: bytes, extension: str) -> str:
    if DOCUMENT_EXTENSION.fullmatch(extension):
        for pattern, kind in IMPOSTORS.items():
            if re.match(pattern, head, re.I):
                return f"its name ends in .{extension}, but it is {kind}; use read"
        return f"its name ends in .{extension}, but it is no such file, or its start is corrupt"
    return (
        "it is not an image or a PDF or an Office file, or its start is corrupt; for text, use read"
    )


def render(path: str, page: int, side: int, extension: str) -> Rendering:
    with open(path, "rb") as file:
        head = file.read(8192)
    if office_files.SIGNATURE.match(head):
        return render_office(path, head, page, side)
    try:
        return render_image(path, page, side)
    except UnidentifiedImageError:
        pass
    for pattern, cause in UNREADABLE.items():
        if re.match(pattern, head, re.S):
            raise NotViewableError(cause)
    if b"%PDF-" in head[:1024]:
        return render_document(path, "pdf", page, side)
    if SVG_START.match(head.removeprefix(b"\xef\xbb\xbf")):
        return render_document(path, "svg", page, side)
    raise NotViewableError(explain_unknown(head, extension))


def encode(image: Image.Image, photographic: bool) -> bytes:
    image.info.clear()
    if not photographic:
        png = io.BytesIO()
        image.save(png, "PNG", compress_level=3)
        if png.tell() <= MAX_PNG_BYTES:
            return png.getvalue()
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()


def answer(path: str, page: int, side: int, extension: str) -> dict[str, bytes]:
    try:
        pages, image, photographic = render(path, page, side, extension)
        files = {"pages": b"%d" % pages}
        if image is not None:
            files["picture"] = encode(image, photographic)
            files |= {"width": b"%d" % image.width, "height": b"%d" % image.height}
        return files
    except NotViewableError as error:
        cause = str(error)
    except MemoryError:
        cause = "it is too large to render within the memory limit"
    except Exception as error:  # Decoders raise errors of every kind.
        cause = f"it is corrupt or of an unsupported kind ({error})"
    return {"cause": cause.encode(errors="replace")[:MAX_CAUSE_BYTES]}


def main(arguments: list[str]) -> None:
    path, page, side, extension = arguments
    warnings.simplefilter("ignore")
    # Pillow's own limit would refuse a large JPEG that can be decoded at a reduced size.
    Image.MAX_IMAGE_PIXELS = None
    for name, content in answer(path, int(page), int(side), extension).items():
        (ANSWER / name).write_bytes(content)


if __name__ == "__main__":
    main(sys.argv[1:])
