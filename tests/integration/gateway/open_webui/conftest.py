import sys

import pytest

from support import ROOT
from support.open_terminal import Terminal

sys.path.insert(0, str(ROOT / "common/clients/python"))


@pytest.fixture
def terminal(gateway):
    """A new user of Open WebUI, who has one workspace for all chats."""
    return Terminal(gateway)
