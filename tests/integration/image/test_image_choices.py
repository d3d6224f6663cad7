"""What decides an image's content: the parts that are left out, and the pins of its wheels."""

import os
import re
import subprocess

import pytest

from support import ROOT

IMAGE = ROOT / "ops/image"
PYTHON = IMAGE / "languages/python"


def ask_path(without="", languages=""):
    environment = os.environ | {"SANDPOOL_WITHOUT": without, "SANDPOOL_LANGUAGES": languages}
    command = [IMAGE / "build", "--path"]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def path(**choice):
    done = ask_path(**choice)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_part_that_is_left_out_gives_another_image():
    assert len({path(without=names) for names in ("", "office", "ocr", "office,ocr", "r")}) == 5
    assert path(without="ocr office") == path(without="office,ocr")


def test_typescript_comes_and_goes_with_the_node_that_it_needs():
    assert path(languages="typescript") == path(languages="javascript,typescript")
    assert path(without="javascript") == path(languages="cpp go java r ruby")


@pytest.mark.parametrize("name", ["offce", "python"])
def test_what_cannot_be_left_out_is_refused_with_what_can(name):
    done = ask_path(without=name)
    assert (done.returncode, done.stdout) == (1, "")
    assert {name, "office", "java"} <= set(re.findall(r"\w+", done.stderr))


def test_every_pin_has_a_hash():
    lists = [PYTHON / f"{name}.txt" for name in ("libraries", "dependencies", "tools")]
    text = "".join(file.read_text() for file in [*lists, *IMAGE.glob("*/*/python-libraries.txt")])
    hashes = (PYTHON / "hashes.txt").read_text()
    hashed = re.findall(r"^(\S+==\S+)(?: --hash=sha256:[0-9a-f]{64})+$", hashes, re.MULTILINE)
    assert sorted(re.findall(r"^[^#\s]+", text, re.MULTILINE)) == sorted(hashed)
