"""Makes the checkout's Python client importable without installing it."""

import sys

from support import ROOT

sys.path.insert(0, str(ROOT / "common/clients/python"))
