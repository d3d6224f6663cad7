"""The README's example, as a reader would paste it, against a real pool."""

import re
import subprocess
import sys

from support import ROOT, unique

README = (ROOT / "README.md").read_text()


def test_the_example_prints_what_it_says(pool):
    example = re.findall(r"```python\n(.*?)```", README, re.DOTALL)[0]
    [folder] = re.findall(r"sandpool up --dir ([\w/]+)", README)
    [promised] = re.findall(r"^print\(.*\)  # (.+)$", example, re.MULTILINE)
    url = f"unix://{folder}/redis.sock"
    assert url in example
    program = example.replace(url, pool.url).replace("chat-1", unique("readme"))

    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=False
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.strip() == promised
