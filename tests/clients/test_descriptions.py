"""The clients against schemas/operations/, and what the generator makes of a new description."""

import inspect
import json
import re
import shutil
import subprocess
import sys
import textwrap
import tomllib

import jsonschema
import msgpack
import pytest
import sandpool
from sandpool.conversation import Envelope, RunOptions

from support import ROOT

DESCRIPTIONS = {
    path.stem: tomllib.loads(path.read_text())
    for path in sorted((ROOT / "schemas/operations").glob("*.toml"))
}
BY_HAND = [op for op, row in DESCRIPTIONS.items() if row.get("clients", {}).get("by_hand")]
NODE = "common/clients/node"
MANUAL = (ROOT / "ops/docs/changing.md").read_text()
SAMPLE = textwrap.dedent(MANUAL.split("```toml\n")[1].split("```")[0])
SAMPLE += '\n[tools.count_lines]\ndescription = "Count the lines of a file without reading it."\n'
AWKWARD = '\n[fields.from]\ntype = "count"\nmeaning = "Where to \\"begin\\"."\n'
USE = """
import asyncio, sandpool
from sandpool.presentation import present
async def echo(self, op, **fields):
    return op, fields
sandpool.AsyncConversation.call = echo
print(sandpool.Client("unix:///unused").conversation("c").trial("a", from_=2))
print(sandpool.tools.job_for("trial", {"path": "a", "from": 2}))
result = sandpool.Result(status="ok", lines=3)
print(result.lines, present("trial", result).text)
"""


def offered_fields(op):
    fields = DESCRIPTIONS[op].get("fields", {})
    return {name for name, field in fields.items() if not field.get("wire_only")}


def is_pool_wide(op):
    return DESCRIPTIONS[op].get("handler", {}).get("pool_wide")


@pytest.mark.parametrize("op", BY_HAND)
def test_a_hand_written_python_method_takes_the_described_fields(op):
    owner = "Client" if is_pool_wide(op) else "Conversation"
    for name in (owner, f"Async{owner}"):
        taken = set(inspect.signature(getattr(getattr(sandpool, name), op)).parameters)
        if "options" in taken:
            taken |= RunOptions.__annotations__.keys() - Envelope.__annotations__.keys()
        assert taken - {"self", "envelope", "options", "tenant"} == offered_fields(op)


@pytest.mark.parametrize("op", BY_HAND)
def test_a_hand_written_node_method_takes_the_described_fields(op):
    """Each field is a parameter, or the options' type is derived from the generated one."""
    source = "".join(
        (ROOT / NODE / "src" / name).read_text()
        for name in ("client.ts" if is_pool_wide(op) else "conversation.ts", "types.ts")
    )
    method = re.sub(r"_(.)", lambda match: match[1].upper(), op)
    parameters = re.search(rf"^  (?:async )?{method}\((.*?)\)", source, re.M | re.S)[1]
    options = re.search(r"options\??: (?:t\.)?(\w+)", parameters)[1]
    if not re.search(rf"interface {options} extends .*\b{op.title()}Fields\b", source):
        assert set(re.findall(r"(\w+): ", parameters)) - {"options"} == offered_fields(op)


@pytest.fixture
def tree(tmp_path):
    """A copy of all that the generator reads and writes."""
    folders = (
        "schemas ops/generate ops/command/cli common/protocol common/clients worker/operations"
    )
    unwanted = shutil.ignore_patterns("node_modules", "dist", "__pycache__")
    for folder in folders.split():
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=unwanted)
    return tmp_path


def generate(tree, *words):
    command = [tree / "ops/generate/operations", *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def describe(tree, text):
    (tree / "schemas/operations/trial.toml").write_text(text.replace("count_lines", "trial"))


def test_checking_names_the_stale_files_and_changes_nothing(tree):
    assert generate(tree, "--check").returncode == 0
    page = tree / "schemas/operations.md"
    page.write_text("edited")
    done = generate(tree, "--check")
    assert (done.returncode, done.stderr.split(" is stale")[:-1]) == (1, ["schemas/operations.md"])
    assert page.read_text() == "edited"


def test_one_description_reaches_every_part(tree):
    describe(tree, SAMPLE + AWKWARD)
    assert generate(tree).returncode == generate(tree, "--check").returncode == 0

    def load(name):
        return json.loads((tree / f"schemas/{name}.json").read_text())

    for vectors, schema in (("valid-jobs", "job"), ("events", "event")):
        [vector] = [each for each in load(f"vectors/{vectors}") if each["name"].endswith("trial")]
        assert msgpack.unpackb(bytes.fromhex(vector["hex"])) == vector["value"]
        jsonschema.validate(vector["value"], load(f"{schema}.schema") | {"$ref": "#/$defs/trial"})
    assert "\n## `trial`\n" in (tree / "schemas/operations.md").read_text()

    printed = subprocess.check_output([sys.executable, "-c", USE], cwd=tree / NODE / "../python")
    sent = "('trial', {'path': 'a', 'from': 2})"
    assert printed.decode().splitlines() == [sent, sent, "3 Status: ok", "lines: 3"]

    (tree / NODE / "node_modules").symlink_to(ROOT / NODE / "node_modules")
    (tree / NODE / "src/use.ts").write_text(
        'import type { Conversation } from "./index";\n'
        "export const use = async (chat: Conversation): Promise<number> =>\n"
        '  (await chat.trial("a", { from: 2 })).lines;\n'
    )
    subprocess.run([ROOT / NODE / "node_modules/.bin/tsc", "--noEmit"], cwd=tree / NODE, check=True)

    flags = subprocess.check_output(["make", "-s", "print-cflags"], cwd=ROOT, text=True).split()
    tables = "common/protocol/operations.c worker/operations/handlers.c ops/command/cli/catalogue.c"
    command = ["cc", *flags, f"-I{ROOT}", "-Wall", "-Werror", "-fsyntax-only", *tables.split()]
    subprocess.run(command, cwd=tree, check=True)


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("required = true", "requird = true", "fields.path.requird is unknown"),
        ("required = true", 'required = "yes"', "fields.path.required must be of type bool"),
        ("summary = ", "about = ", "summary is missing"),
        ('type = "path"', 'type = "file"', "fields.path.type must be one of"),
        ('"not_found"', '"missing"', "errors has missing"),
        ("[fields.path]", "[fields.id]", "fields.id has a name that all operations share"),
        ('{"path": "notes.txt"}', "{}", "example.job lacks path"),
        ("[example]", "[command]\nparameters = [{name = 'a'}]\n[example]", "parameters lacks path"),
        ("[tools.count_lines]", "[tools.run_code]", "another operation has a tool named run_code"),
        ("[example]", "[example", "line"),
    ],
)
def test_a_mistake_in_a_description_is_named(tree, right, wrong, complaint):
    describe(tree, SAMPLE.replace(right, wrong))
    done = generate(tree)
    assert (done.returncode, done.stdout) == (2, "")
    assert "schemas/operations/trial.toml: " in done.stderr
    assert complaint in done.stderr
