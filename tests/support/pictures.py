"""What the tests of `view` share."""

import io

import pytest
from PIL import Image

from support import outcome


def view(chat, data, path="picture", **fields):
    chat.upload({path: data})
    return chat.call("view", path=path, **fields)


def picture(result):
    assert outcome(result) == ("ok", None), result["error"]
    image = Image.open(io.BytesIO(result["data"]))
    assert image.get_format_mimetype() == result["mime"]
    assert image.size == (result["width"], result["height"])
    return image


def assert_colour(image, place, colour):
    assert image.convert("RGB").getpixel(place) == pytest.approx(colour, abs=12)


def cause(result):
    assert outcome(result) == ("rejected", "not_viewable")
    return result["error"]["message"]
