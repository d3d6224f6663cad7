"""Writes the scans, photos and the recording that the jobs read. It runs in a sandbox."""

import wave
from pathlib import Path

import pillow_heif
from PIL import ExifTags, Image, ImageDraw, ImageFont


def sheet(text, size=(1654, 800), paper="white"):
    image = Image.new("RGB", size, paper)
    font = ImageFont.truetype("DejaVuSans.ttf", 34)
    ImageDraw.Draw(image).multiline_text((80, 100), text, "black", font, spacing=28)
    return image


def write_scans():
    notice = "Notice of termination\nWe terminate the agreement with effect from 31 March 2025."
    sheet(notice).convert("L").save("scan.pdf", resolution=200)
    fax = sheet("Kündigung des Mietvertrags\nHiermit kündigen wir den Vertrag fristgemäß.")
    fax.convert("1", dither=Image.Dither.NONE).save(
        "fax.tiff", compression="group4", dpi=(200, 200)
    )
    receipt = "STATION CAFE\nLunch 39.00\nCoffee 8.80\nTOTAL 47.80"
    sheet(receipt, (600, 500), "antiquewhite").save("receipt.jpg")


def write_photos():
    photo, tags = sheet("Next steps", (640, 480), "lightgrey"), Image.Exif()
    pillow_heif.from_pillow(photo).save("IMG_0042.HEIC")
    tags[ExifTags.Base.Make] = "Fieldcam"
    tags[ExifTags.Base.Orientation] = 6
    tags[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2024:05:17 09:41:00"}
    photo.save("site.jpg", exif=tags)
    Path("logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="100">'
        '<circle cx="50" cy="50" r="40" fill="navy"/><text x="110" y="60">Acme</text></svg>'
    )


def write_recording():
    with wave.open("interview.wav", "wb") as sound:
        sound.setparams((1, 1, 16000, 0, "NONE", ""))
        sound.writeframes(bytes(range(96, 160)) * 1250)


write_scans()
write_photos()
write_recording()
