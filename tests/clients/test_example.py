"""The example of a tool loop, run as the manual says."""

import os
import subprocess
import sys

from PIL import Image

from support import ROOT

PACKAGE = ROOT / "common/clients/python"


def test_the_example_shows_explain_lines_the_diff_and_download_cards(pool, tmp_path):
    shown = subprocess.check_output(
        [sys.executable, PACKAGE / "examples/chat.py", pool.url, "downloads"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(PACKAGE)},
        text=True,
    )
    expected = [
        "  ... Charting revenue by month",
        "  ... Fixing a column name",
        "-sales.plot.bar(x='month', y='Revenue')",
        "+sales.plot.bar(x='month', y='revenue')",
        "  ... Checking the chart",
        "Assistant: Here is your chart.",
        "[code] chart.py",
        "[download] sales.png, image/png",
    ]
    lines = iter(shown.splitlines())
    assert all(any(line.startswith(start) for line in lines) for start in expected), shown
    assert "y='revenue'" in (tmp_path / "downloads/chart.py").read_text()
    assert Image.open(tmp_path / "downloads/sales.png").format == "PNG"
