"""The package as users get it, and the Python that the README and the manual show them."""

import re
import shutil
import subprocess
import sys

import pytest

from support import ROOT, unique

PACKAGE = "common/clients/python"
DOCUMENTED_URL = "unix:///tmp/pool/redis.sock"
PROGRAM = """
import pathlib, sys, sandpool
assert pathlib.Path(sandpool.__file__).with_name("py.typed").exists()
chat = sandpool.Client(sys.argv[1]).conversation(sys.argv[2])
print(chat.run("print(6 * 7)").stdout.strip(), sandpool.tools.anthropic()[0]["name"])
"""


def execute(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def pip(*arguments):
    execute(sys.executable, "-m", "pip", "--quiet", *arguments)


# pip fetches and builds three times, which a crowded machine can stretch past the usual limit.
@pytest.mark.timeout(900)
@pytest.mark.slow
def test_it_installs_from_a_wheel_and_from_git(pool, tmp_path):
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / PACKAGE, clone / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Add the package"]):
        execute(*git, *words)
    pip("wheel", "--wheel-dir", tmp_path / "wheels", clone / PACKAGE)
    sources = {
        "wheel": ["--no-index", "sandpool"],
        "git": [f"git+{clone.as_uri()}#subdirectory={PACKAGE}"],
    }
    for name, source in sources.items():
        site = tmp_path / name
        pip("install", "--no-compile", "--target", site, "-f", tmp_path / "wheels", *source)
        done = execute(sys.executable, "-S", "-c", PROGRAM, pool.url, unique("chat"), cwd=site)
        assert (done.stdout, done.stderr) == ("42 run_code\n", "")


@pytest.mark.parametrize("page", ["README.md", "ops/docs/clients.md"])
def test_the_snippets_print_what_their_comments_say(page, pool, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    program = "\n".join(block for block in blocks if "import uuid, msgpack" not in block)
    program = program.replace(DOCUMENTED_URL, pool.url).replace('"chat-', f'"{unique("docs")}-')
    promised = re.findall(r"print\(.*  # (.*)", program)
    assert promised
    environment = {"PYTHONPATH": str(ROOT / PACKAGE), "PYTHONDONTWRITEBYTECODE": "1"}
    done = execute(sys.executable, "-c", program, cwd=tmp_path, env=environment)
    assert (done.stdout.split(), done.stderr) == (" ".join(promised).split(), "")
