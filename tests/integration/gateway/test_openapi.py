"""The gateway is held to its OpenAPI document, by Schemathesis and by a run that succeeds."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from support import ROOT, unique
from support.gateway import KEYS, Gateway

DOCUMENT = json.loads((ROOT / "schemas/openapi.json").read_text())


@pytest.fixture
def lone(launch, folder, pool):
    """A gateway whose one tenant is new, so that no other test meets what Schemathesis leaves."""
    gateway = Gateway(folder, pool.url)
    gateway.keys_file.write_text(f"{KEYS['acme']} {unique('tenant')}\n")
    return launch(gateway)


def conforms(value, name):
    schema = {"$ref": f"#/components/schemas/{name}", "components": DOCUMENT["components"]}
    jsonschema.Draft202012Validator(schema).validate(value)


def test_the_document_is_served_without_a_key_and_has_every_operation(gateway):
    assert gateway.request("GET", "/openapi.json", tenant=None).json == DOCUMENT
    posts = {
        path.rsplit("/", 1)[1] for path, routes in DOCUMENT["paths"].items() if "post" in routes
    }
    assert posts == {path.stem for path in ROOT.glob("schemas/operations/*.toml")}


def test_a_runs_events_and_bytes_are_as_described(gateway):
    """Schemathesis neither asks for events nor happens on a program that writes a file."""
    job = {"language": "shell", "code": "cat | tee a.bin", "stdin": {"$bin": "aGk="}}
    job |= {"commit": False, "return_files": True}
    conforms(job, "run_job")
    events = gateway.call(
        unique("chat"), "run", headers={"Accept": "text/event-stream"}, **job
    ).events
    assert [event["type"] for event in events] == ["accepted", "started", "output", "result"]
    for event in events:
        conforms(event, "event")
    conforms(events[-1], "run_result")
    assert events[-1]["files"][0]["data"] == job["stdin"]
    del events[-1]["stdout"]
    with pytest.raises(jsonschema.ValidationError):
        conforms(events[-1], "run_result")


@pytest.mark.parametrize(
    ("phases", "examples"),
    [
        pytest.param("examples,fuzzing", 12, id="short", marks=pytest.mark.slow),
        pytest.param(
            "examples,coverage,fuzzing,stateful",
            100,
            id="long",
            marks=[pytest.mark.full_size, pytest.mark.timeout(3600)],
        ),
    ],
)
def test_schemathesis_finds_no_failure_and_no_departure(lone, folder, phases, examples):
    lone.request("PUT", "/v1/conversations/chat-1/files/sales.csv", b"month,total\nJan,120\n")
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{lone.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {KEYS['acme']}", "--request-timeout", "90"]
    command += ["--phases", phases, "--max-examples", str(examples), "--seed", "1"]
    command += ["--generation-database", "none", "--suppress-health-check", "all", "--no-color"]
    # No schema can say which languages, paths and texts the pool has, so a job of the right shape
    # may still get one of the documented refusals.
    command += ["--checks", "all", "--exclude-checks", "positive_data_acceptance"]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    routes = sum(map(len, DOCUMENT["paths"].values())) - 1  # it leaves out the document's own
    assert re.search(r"Tested: (\d+)", done.stdout)[1] == str(routes), done.stdout
