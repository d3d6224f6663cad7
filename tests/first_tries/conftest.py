"""The Python client, and the files that users attach."""

import sys
from pathlib import Path

import pytest

from support import ROOT

sys.path.insert(0, str(ROOT / "common/clients/python"))


@pytest.fixture(scope="session")
def inputs(pool):
    """{name: bytes} of all that the programs in inputs/ write, each in its own conversation."""
    files = {}
    for program in sorted(Path(__file__).with_name("inputs").glob("*.py")):
        chat = pool.conversation()
        chat.output(program.read_text())
        files |= {name: chat.download(name) for name in chat.list()}
    return files
