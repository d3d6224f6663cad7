"""Requests that end in a picture or a sound."""

import array
import io
import itertools
import wave

from examples.formats import make_image, open_image
from PIL import ImageChops

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 128, 0), (0, 0, 255), (255, 255, 255)


def offered(result):
    return [(entry["path"], entry["mime"], entry["kind"]) for entry in result["files"]]


def test_two_images_are_scaled_to_800_pixels_wide(chat):
    chat.upload(
        {"photo.jpg": make_image((4000, 3000), WHITE, "JPEG"), "b.png": make_image((400, 500), RED)}
    )
    answer = chat.output("""
        from PIL import Image

        for name in ("photo.jpg", "b.png"):
            old = Image.open(name)
            new = old.resize((800, round(old.height * 800 / old.width)), Image.LANCZOS)
            new.save(f"800_{name}")
            print(name, old.size, "->", new.size)
    """)
    assert answer == "photo.jpg (4000, 3000) -> (800, 600)\nb.png (400, 500) -> (800, 1000)\n"
    images = [open_image(chat.download(name)) for name in ("800_photo.jpg", "800_b.png")]
    assert [(image.format, image.size, image.getpixel((400, 300))) for image in images] == [
        ("JPEG", (800, 600), WHITE),
        ("PNG", (800, 1000), RED),
    ]


def test_three_images_make_a_contact_sheet_on_white(chat):
    chat.upload(
        {
            "shots/1.png": make_image((600, 400), RED),
            "shots/2.gif": make_image((150, 200), GREEN, "GIF"),
            "shots/3.tiff": make_image((900, 300), BLUE, "TIFF"),
        }
    )
    answer = chat.output("""
        from pathlib import Path

        from PIL import Image

        images = [Image.open(path).convert("RGB") for path in sorted(Path("shots").iterdir())]
        thumbs = [im.resize((300, im.height * 300 // im.width)) for im in images]
        sheet = Image.new("RGB", (310 * 3 + 10, max(t.height for t in thumbs) + 20), "white")
        for i, thumb in enumerate(thumbs):
            sheet.paste(thumb, (10 + 310 * i, 10))
        sheet.save("sheet.png")
        print(sheet.size)
    """)
    assert answer == "(940, 420)\n"
    sheet = open_image(chat.download("sheet.png"))
    across = itertools.groupby(sheet.getpixel((x, 50)) for x in range(sheet.width))
    stripes = [(colour, len(list(pixels))) for colour, pixels in across]
    assert stripes[::2] == [(WHITE, 10)] * 4
    assert stripes[1::2] == [(RED, 300), (GREEN, 300), (BLUE, 300)]


def test_an_image_that_another_tool_made_earlier_is_watermarked(chat):
    original = make_image((512, 512), BLUE)
    chat.upload({"generated/image_1.png": original})
    assert chat.output("print('a turn in between')") == "a turn in between\n"
    result = chat.run("""
        from PIL import Image, ImageDraw, ImageFont

        image = Image.open("/sandbox/generated/image_1.png").convert("RGBA")
        layer = Image.new("RGBA", image.size)
        font = ImageFont.truetype("DejaVuSans-Bold.ttf", 48)
        corner = image.width - 16, image.height - 16
        ImageDraw.Draw(layer).text(corner, "DRAFT", (255, 255, 255, 128), font, anchor="rd")
        Image.alpha_composite(image, layer).convert("RGB").save("watermarked.png")
    """)
    assert offered(result) == [("watermarked.png", "image/png", "download")], result["stderr"]
    marked = open_image(chat.download("watermarked.png"))
    left, top, right, _ = ImageChops.difference(marked, open_image(original)).getbbox()
    assert min(left, top) > 256
    assert right - left > 150
    assert marked.getchannel("R").getextrema() == (0, 128)
    assert chat.download("generated/image_1.png") == original


def test_a_tone_of_440_hertz_lasts_three_seconds(chat):
    result = chat.run("""
        import numpy as np
        from scipy.io import wavfile

        rate = 44100
        t = np.arange(3 * rate) / rate
        wavfile.write("tone.wav", rate, (16000 * np.sin(2 * np.pi * 440 * t)).astype(np.int16))
    """)
    [(path, mime, kind)] = offered(result)
    assert (path, mime.split("/")[0], kind) == ("tone.wav", "audio", "download")
    with wave.open(io.BytesIO(chat.download("tone.wav"))) as sound:
        assert sound.getnframes() == 3 * sound.getframerate()
        samples = array.array("h", sound.readframes(sound.getnframes()))
    assert sum(a >= 0 > b for a, b in itertools.pairwise(samples)) == 3 * 440


def test_an_svg_that_is_written_directly_arrives_as_a_download(chat):
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 90 90">\n'
        '  <circle cx="45" cy="45" r="40" fill="teal"/><text x="25" y="50">Café</text>\n</svg>'
    )
    result = chat.call("write", path="logo.svg", text=svg)
    assert result["status"] == "ok", result["error"]
    assert offered(result) == [("logo.svg", "image/svg+xml", "download")]
    assert chat.download("logo.svg") == svg.encode()
