"""The README's examples, as a reader would paste them, against a real pool."""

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


def test_the_curl_example_answers_what_it_says(gateway):
    [example] = [block for block in re.findall(r"```sh\n(.*?)```", README, re.S) if "curl" in block]
    [(folder, address)] = re.findall(r"sandpool up --dir ([\w/]+) --listen ([\d.:]+)", README)
    [promised] = re.findall(r"  # (.+)$", example, re.MULTILINE)
    assert f"{folder}/keys" in example
    assert f"http://{address}" in example
    script = example.replace(f"{folder}/keys", f"<(grep ' acme$' {gateway.keys_file})")
    script = script.replace(f"http://{address}", gateway.url).replace("chat-1", unique("readme"))

    done = subprocess.run(
        ["bash", "-e", "-c", script], capture_output=True, text=True, timeout=60, check=True
    )

    assert promised in done.stdout
