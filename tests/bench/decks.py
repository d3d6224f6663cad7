"""Made-up decks to look at. Each seed gives other words, figures and colours."""

import io
import random

import pptx
from datasets import WORDS
from PIL import Image
from pptx.util import Inches

from support.skills import saved

SLIDES = 10

Colour = tuple[int, int, int]


def make(seed: str) -> tuple[bytes, list[Colour]]:
    """Return a deck, and the colour of the picture in each slide's corner.

    A slide also has a title and five bullets.
    """
    rng, deck = random.Random(seed), pptx.Presentation()
    colours = [(25 * n, rng.randrange(200), rng.randrange(200)) for n in range(SLIDES)]
    for number, colour in enumerate(colours, 1):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = f"Region {number}"
        lines = (f"Sales of {word} grew by {rng.randint(1, 40)}%" for word in rng.sample(WORDS, 5))
        slide.placeholders[1].text = "\n".join(lines)
        Image.new("RGB", (90, 90), colour).save(logo := io.BytesIO(), "PNG")
        slide.shapes.add_picture(logo, 0, 0, Inches(1))
    return bytes(saved(deck.save)), colours


def corner_colour(picture: bytes) -> Colour:
    return Image.open(io.BytesIO(picture)).convert("RGB").getpixel((40, 40))
