"""What the tests of the built-in skills share. Every snippet of a skill is run as printed."""

import io
import json
import re
import textwrap
import zipfile

import openpyxl
from PIL import Image

from support.processes import ROOT

QUARTERS = [["Quarter", "Sales"], ["Q1", "120"], ["Q2", "150"]]
PRELUDE = """
import json, sys
sys.path.insert(0, "/skills/{name}")
from {name}_tools import *

def error(function, *arguments):
    try:
        function(*arguments)
    except (KeyError, ValueError) as raised:
        return str(raised)
"""
LOCK = """
from msoffcrypto.format.ooxml import OOXMLFile

def lock(source, target):
    with open(source, "rb") as plain, open(target, "wb") as locked:
        OOXMLFile(plain).encrypt("secret", locked)
"""


class Skill:
    """A built-in skill, and the files that its snippets expect, as {name: write(file)}."""

    def __init__(self, name, inputs):
        self.name, self.inputs = name, inputs

    def headings(self):
        """The heading above each snippet."""
        text = (ROOT / "worker/skills" / self.name / "SKILL.md").read_text()
        return [heading for heading, _ in snippets(text)]

    def mount(self, chat, files=None):
        """Upload the inputs or the given files, and return the skill's instructions."""
        if files := files or {name: saved(write) for name, write in self.inputs.items()}:
            chat.upload(files)
        result = chat.call("skill_mount", name=self.name)
        assert result["status"] == "ok", result
        return result["text"]

    def evaluate(self, chat, code, files=None):
        """Run code with the helpers at hand, and return the value of its last line.

        `error(function, *arguments)` gives the message of the exception that a call raises.
        """
        self.mount(chat, files)
        *steps, last = textwrap.dedent(code).strip().splitlines()
        start = PRELUDE.format(name=self.name)
        return json.loads(chat.output("\n".join([start, *steps, f"print(json.dumps({last}))"])))

    def check_snippet(self, chat, heading, check, prepare=None):
        """Run a snippet, and give `check` its output and a function that opens a file.

        `prepare` is code that makes inputs which only the sandbox's own tools can write.
        """
        code = dict(snippets(self.mount(chat)))[heading]
        if prepare:
            chat.output(PRELUDE.format(name=self.name) + prepare)
        check(chat.output(code), lambda path: io.BytesIO(chat.download(path)))

    def refusal(self, chat, code):
        """Run code that misuses a helper, which must change nothing, and return the error."""
        self.mount(chat)
        start = f"import sys; sys.path.insert(0, '/skills/{self.name}')"
        result = chat.run(f"{start}\nfrom {self.name}_tools import *\n{code}")
        assert result["files"] == []
        return result["stderr"].splitlines()[-1]


def snippets(text):
    """Return (heading, code) for each fenced block."""
    return [
        (section.partition("\n")[0], code)
        for section in text.split("\n## ")
        for code in re.findall(r"^```\w*\n(.*?)^```", section, re.M | re.S)
    ]


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def write_logo(file):
    Image.new("RGB", (200, 100), "red").save(file, "PNG")


def parts(file):
    with zipfile.ZipFile(file) as archive:
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


def column(file, letter, **options):
    return [cell.value for cell in openpyxl.load_workbook(file, **options).active[letter]][1:]


def grid(table):
    return [[cell.text for cell in row.cells] for row in table.rows]


def add_split(paragraph):
    for text, bold in ("Dear ", None), ("{{na", True), ("me", None), ("}}, hello", None):
        run = paragraph.add_run()
        run.text, run.font.bold = text, bold


def bold_text(paragraph):
    return [run.text for run in paragraph.runs if run.font.bold]
