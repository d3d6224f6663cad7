"""schemas/ against itself and against a real pool.

tests/unit/test_operations.c compares each operation's fields with the code's table.
"""

import base64
import json
import re
import subprocess
import sys

import msgpack
import pytest
from jsonschema import Draft202012Validator

from support import ROOT, Node, Redis, Scheduler, outcome, unique, wait_until
from support.held import HeldRun


def read(name):
    return (ROOT / "schemas" / name).read_text()


JOB, EVENT = json.loads(read("job.schema.json")), json.loads(read("event.schema.json"))
VALID, INVALID, EVENTS = (
    json.loads(read(f"vectors/{name}.json")) for name in ("valid-jobs", "invalid-jobs", "events")
)
OPERATIONS = [choice["$ref"].removeprefix("#/$defs/") for choice in JOB["oneOf"]]
OUTCOMES = [choice["properties"] for choice in EVENT["$defs"]["result"]["oneOf"]]
ENVELOPE = {"v": 1, "id": "j1", "conversation": "c1"}


def each(vectors):
    return pytest.mark.parametrize("vector", vectors, ids=lambda vector: vector["name"])


def json_form(value):
    return json.loads(json.dumps(value, default=lambda b: {"$bin": base64.b64encode(b).decode()}))


def fields_of(schema, name):
    return set(schema["$defs"][name]["properties"])


def check_event(event, op=None):
    """Validate an event, as a result of `op` if that is given. No field may be undescribed."""
    parts = [event["type"], op] if op else [event["type"]]
    schema = EVENT | {"allOf": [{"$ref": f"#/$defs/{part}"} for part in parts]}
    Draft202012Validator(schema | {"unevaluatedProperties": False}).validate(json_form(event))


def check_events(ticket, op):
    *progress, result = ticket.events()
    for event in progress:
        check_event(event)
    check_event(result, op)
    return result


def section(page, heading):
    return read(page).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def first_column(text, header):
    """Return the names in the first column of the table whose first header is given."""
    table = text.partition(f"\n| {header} |")[2].split("\n\n")[0]
    return set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|([^|]*)", table, re.MULTILINE))))


@pytest.mark.parametrize("schema", [JOB, EVENT], ids=["job", "event"])
def test_a_schema_is_well_formed(schema):
    Draft202012Validator.check_schema(schema)


@each([vector for vector in VALID + INVALID + EVENTS if "value" in vector])
def test_a_vectors_bytes_hold_its_value(vector):
    assert json_form(msgpack.unpackb(bytes.fromhex(vector["hex"]))) == vector["value"]


@each(VALID)
def test_the_schema_takes_the_valid_jobs_in_plain_form(vector):
    assert Draft202012Validator(JOB).is_valid(vector["value"]) != vector.get("lenient", False)


@each([vector for vector in INVALID if "value" in vector])
def test_the_schema_refuses_the_invalid_jobs(vector):
    assert Draft202012Validator(JOB).is_valid(vector["value"]) == vector.get("passes_schema", False)


@each(EVENTS)
def test_the_schema_takes_the_events(vector):
    check_event(vector["value"], vector.get("op"))


@pytest.mark.parametrize(
    "damage", [{"type": "started"}, {"status": "ok"}, {"status": "error"}, {"error": None}]
)
def test_the_schema_refuses_a_result_that_contradicts_itself(damage):
    [rejected] = [vector["value"] for vector in EVENTS if vector["name"] == "rejected"]
    assert not Draft202012Validator(EVENT).is_valid(rejected | damage)


def test_the_vectors_cover_every_operation_and_status():
    assert {vector["value"]["op"] for vector in VALID} == set(OPERATIONS)
    assert {vector.get("op") for vector in EVENTS} - {None} == set(OPERATIONS)
    statuses = {vector["value"].get("status") for vector in EVENTS} - {None}
    assert statuses == {choice["status"]["const"] for choice in OUTCOMES}


@pytest.mark.parametrize("op", OPERATIONS)
def test_the_reference_describes_an_operation_as_the_schemas_do(op):
    text = section("operations.md", f"`{op}`")
    assert first_column(text, "Field") == fields_of(JOB, op) - {"op"}
    assert first_column(text, "Result") == fields_of(EVENT, op)
    example = json.loads(text.split("```json")[1].split("```")[0])
    assert example["op"] == op
    Draft202012Validator(JOB).validate(ENVELOPE | example)


def test_the_reference_has_every_error_code():
    table = section("README.md", "Statuses and error codes")
    errors = [choice["error"] for choice in OUTCOMES if "properties" in choice["error"]]
    codes = {code for error in errors for code in error["properties"]["code"]["enum"]}
    assert set(re.findall(r"^\|[^|]*\| `(\w+)` \|", table, re.MULTILINE)) == codes


def test_code_schema_and_reference_have_the_same_envelope():
    table = (ROOT / "common/protocol/job.c").read_text().split(" envelope[] = {")[1].split("};")[0]
    assert set(re.findall(r'\{"(\w+)"', table)) == set(JOB["properties"])
    assert first_column(section("README.md", "Jobs"), "Field") == set(JOB["properties"])


def test_a_pool_offers_the_schemas_operations(chat):
    message = chat.call("launch")["error"]["message"]
    assert set(message.split("one of: ")[1].split(", ")) == set(OPERATIONS)


@pytest.mark.parametrize("op", OPERATIONS)
def test_a_pool_reads_each_field_in_the_schema(chat, op):
    sample = next(vector["hex"] for vector in VALID if vector["value"]["op"] == op)
    valid = msgpack.unpackb(bytes.fromhex(sample))
    for field in (fields_of(JOB, op) | set(JOB["properties"])) - {"id", "conversation"}:
        job = valid | chat.job(op) | {field: msgpack.ExtType(1, b"")}
        result = chat.client.send_bytes(msgpack.packb(job), chat.name, job["id"]).result()
        assert outcome(result) == ("rejected", "invalid_job")
        assert result["error"]["message"].startswith(f"{field} ")


@each([vector for vector in INVALID if not vector.get("dead")])
def test_a_pool_rejects_an_invalid_job(pool, vector):
    [result] = pool.client.send_bytes(bytes.fromhex(vector["hex"]), "c1", "j1").events()
    check_event(result)
    assert outcome(result) == ("rejected", vector["code"])
    assert vector["mentions"] in result["error"]["message"]


@each([vector for vector in INVALID if vector.get("dead")])
def test_a_pool_buries_a_job_that_it_cannot_answer(pool, vector):
    entry = pool.client.add(bytes.fromhex(vector["hex"]))
    letter = wait_until(lambda: pool.client.dead_letters().get(entry), "a dead letter")
    assert set(letter) == {"reason", "entry", "bytes"}
    assert vector["mentions"] in letter["reason"]


def test_all_four_events_of_a_real_run_match(chat):
    chat.upload({"old": "1"})
    code = "echo out; echo err >&2; rm old; echo 1 >new.csv; mkfifo pipe"
    for _ in range(2):
        ticket = chat.start(code, "shell", id="once", stream=True, explain="Tidying", trace="t")
        result = check_events(ticket, "run")
    assert (len(result["files"]), len(result["omitted"]), result["duplicate"]) == (2, 1, True)
    types = {event["type"] for event in chat.client.replies(chat.name)}
    assert types == {"accepted", "started", "output", "result"}


@pytest.mark.parametrize(
    ("code", "limits", "expected"),
    [
        ("6 * 7", {}, ("ok", None)),
        ("def", {}, ("error", "compile_error")),
        ("raise SystemExit(3)", {}, ("error", "nonzero_exit")),
        ("import os; os.kill(os.getpid(), 15)", {}, ("error", "signal")),
        ("while True: pass", {"timeout_ms": 200}, ("timeout", "timeout")),
        ("block = b'x' * (200 << 20)", {"memory_mb": 64}, ("out_of_memory", "out_of_memory")),
    ],
)
def test_each_ending_of_a_real_run_matches(chat, code, limits, expected):
    assert outcome(check_events(chat.start(code, limits=limits), "run")) == expected


def test_a_real_result_of_every_operation_matches(pool):
    chat = pool.client.conversation(tenant=unique("tenant"), explain="Touring")
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    copying = "import shutil; shutil.copy('/skills/own/b', 'c')"
    tour = {
        "upload": {"files": [{"path": "a.svg", "data": svg}]},
        "upload_part": {"upload": "u", "offset": 0, "data": svg},
        "upload_drop": {"upload": "u"},
        "download": {"path": "a.svg"},
        "view": {"path": "a.svg"},
        "write": {"path": "b", "text": "one\n"},
        "read": {"path": "b"},
        "edit": {"path": "b", "old": "one", "new": "two"},
        "skill_create": {"name": "own", "description": "Mine", "text": "Hi", "paths": ["b"]},
        "skill_list": {},
        "skill_mount": {"name": "own"},
        "run": {"language": "python", "code": copying, "context": "main", "rich": True},
        "mkdir": {"path": "d"},
        "copy": {"files": [{"source": "c", "destination": "d/c"}]},
        "move": {"source": "d", "destination": "e"},
        "configure": {"enabled": False, "ttl_s": 9000, "metadata": {"a": "b"}},
        "list": {},
        "history": {},
        "forget": {},
        "delete": {"path": "b", "purge": True},
        "restore": {"revision": 1},
        "cancel": {"target": "absent"},
        "skill_delete": {"name": "own"},
        "capabilities": {},
        "conversations": {},
        "end": {},
    }
    assert set(tour) == set(OPERATIONS)
    for op, fields in tour.items():
        ticket = chat.send(op, **fields)
        assert outcome(ticket.result()) == ("ok", None), op
        result = check_events(ticket, op)
        filled = fields_of(EVENT, op) - {"omitted", "hidden", "without", "missing", "exception"}
        assert [] not in [result[field] for field in filled]


@pytest.mark.parametrize(
    ("op", "fields", "code"),
    [
        ("download", {"path": "absent"}, "not_found"),
        ("read", {"path": "binary"}, "not_text"),
        ("view", {"path": "binary"}, "not_viewable"),
        ("edit", {"path": "text", "old": "b", "new": "c"}, "no_match"),
        ("edit", {"path": "text", "old": "a", "new": "c"}, "ambiguous_match"),
        ("skill_delete", {"name": "xlsx"}, "forbidden"),
        ("run", {"language": "shell", "code": "true"}, "disabled"),
    ],
)
def test_an_operations_real_rejection_matches(chat, op, fields, code):
    chat.upload({"text": "a\na\n", "binary": bytes(range(256))})
    chat.call("configure", enabled=False)
    assert outcome(check_events(chat.send(op, **fields), None)) == ("rejected", code)
    assert f"`{code}`" in section("operations.md", f"`{op}`").split("Errors:")[1]


def test_the_schedulers_own_rejections_match(launch, folder):
    server = launch(Redis(folder))
    launch(Scheduler(folder, server.url, {"limits.queued_jobs": 1}))
    chat = server.client.conversation()
    assert outcome(check_events(chat.send("list", max_wait_ms=0), None)) == ("rejected", "expired")
    chat.send("list")
    assert outcome(check_events(chat.send("list"), None)) == ("rejected", "overloaded")


def test_a_real_internal_error_matches(launch, folder):
    server = launch(Redis(folder))
    launch(Scheduler(folder, server.url, {"max_attempts": 1}))
    node = launch(Node(folder, server.url))
    with HeldRun(node, server.client.conversation()) as run:
        node.kill()
        node.start()
        assert outcome(check_events(run.ticket, None)) == ("internal_error", "worker_lost")


def test_the_references_example_works(pool):
    example = read("README.md").split("```python")[1].split("```")[0]
    done = subprocess.run(
        [sys.executable, "-c", example], cwd=pool.dir.parent, capture_output=True, timeout=60
    )
    assert (done.stdout, done.stderr) == (b"42\n\n", b"")
