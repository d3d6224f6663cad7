"""Who may reach a sandbox, and what becomes of requests that no SDK would send."""

import io
import re

import pytest

from support import ROOT
from support.e2b import STREAM, PlainSandbox, command, control, frame, read_frame
from support.gateway import KEYS, Gateway
from support.librechat import BOUNDARY, form

FORM = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
FIELDS = {"code": "open('a', 'w')", "path": "a", "source": "a", "destination": "b", "timeout": 0}


def routes(table):
    """Read from the source, so that no new route can escape these tests."""
    source = (ROOT / "ops/command/gateway/e2b/e2b.c").read_text()
    for name, text in re.findall(r'#define (\w+) "(.*)"', source):
        source = source.replace(f'{name} "', f'"{text}')
    rows = source.split(f"{table}[] = {{")[1].split("{NULL}")[0]
    found = re.findall(r'\{"([A-Z]+)", "(.*)", (\w+)\}', rows)
    assert len(found) == rows.count("},") > 10
    return found


def history(gateway, sandbox):
    names = [f"e2b.{sandbox.id}", f"e2b-record.{sandbox.id}"]
    return [gateway.call(name, "history").json["history"] for name in names]


@pytest.fixture(scope="module")
def sandbox(gateway):
    created = PlainSandbox(gateway, timeout=3600)
    assert created.request("POST", "/files", form(("a", b"secret")), headers=FORM).status == 200
    return created


def test_no_route_of_a_sandbox_opens_without_its_own_token(gateway, sandbox):
    before = history(gateway, sandbox)
    sibling, foreign = PlainSandbox(gateway), PlainSandbox(gateway, KEYS["globex"])
    altered = sandbox.token[:-1] + ("1" if sandbox.token.endswith("0") else "0")
    tokens = [sibling.token, foreign.token, altered, sandbox.token[:-1], KEYS["acme"], sandbox.id]
    strangers = [{}, {"X-API-Key": KEYS["globex"]}, {"Authorization": f"Bearer {KEYS['globex']}"}]
    strangers += [{"X-Access-Token": token} for token in tokens]
    strangers += [{"E2B-Traffic-Access-Token": token} for token in tokens[:2]]
    for method, pattern, _ in routes("sandbox_routes"):
        path = re.sub(r"\{.*\}", "default", pattern) + "?path=a"
        for headers in strangers:
            headers = headers | {"E2b-Sandbox-Id": sandbox.id}
            answer = gateway.request(method, path, json=FIELDS, tenant=None, headers=headers)
            assert answer.status == 401, (method, path, headers)
    started = sandbox.request(
        "POST",
        "/process.Process/Start",
        command("rm a"),
        headers=STREAM | {"X-Access-Token": sibling.token},
    )
    assert read_frame(io.BytesIO(started.body))["error"]["code"] == "unauthenticated"
    assert history(gateway, sandbox) == before


def test_no_route_shows_or_changes_a_sandbox_for_another_tenants_key(gateway, sandbox):
    before, sibling = history(gateway, sandbox), PlainSandbox(gateway)
    statuses = {"refuse_control": 400, "control_create": 201, "search_sandboxes": 200}
    for method, pattern, handler in routes("control_routes"):
        path = re.sub(r"\{.*\}", "pause", pattern.replace("{id}", sandbox.id))
        answer = control(gateway, method, path, FIELDS, KEYS["globex"])
        assert answer.status == statuses.get(handler, 404), (method, path)
        assert sandbox.id.encode() not in answer.body
        for headers in ({"X-API-Key": sibling.token}, sibling.headers, sandbox.headers, {}):
            answer = gateway.request(method, path, json=FIELDS, tenant=None, headers=headers)
            assert answer.status == 401, (method, path, headers)
    assert history(gateway, sandbox) == before


def test_a_sandbox_has_neither_anothers_files_nor_its_contexts(gateway, sandbox):
    context = sandbox.request("POST", "/contexts").json["id"]
    sibling = PlainSandbox(gateway)
    assert re.fullmatch("[0-9a-f]{24}", sibling.id)
    assert sibling.request("GET", "/files?path=a").status == 404
    assert sibling.request("GET", f"/files?path=../e2b.{sandbox.id}/a").status == 400
    assert sibling.request("DELETE", f"/contexts/{context}").status == 404
    assert sibling.request("DELETE", "/contexts/..%2Fvariables.json").status == 404
    assert sandbox.request("GET", "/files?path=a").body == b"secret"


def test_any_gateway_serves_a_sandbox_until_its_key_is_withdrawn(gateway, pool, launch, folder):
    sandbox, other = PlainSandbox(gateway), launch(Gateway(folder, pool.url))
    sandbox.gateway = other
    assert sandbox.request("GET", "/health").status == 204
    other.keys_file.write_text("e2b_0123456789abcdef acme\n")
    other.reload()
    assert sandbox.request("GET", "/health").status == 401
    renewed = control(other, "POST", f"/sandboxes/{sandbox.id}/connect", {}, "e2b_0123456789abcdef")
    sandbox.headers["X-Access-Token"] = renewed.json["envdAccessToken"]

    path, headers = "/process.Process/Start", sandbox.headers | STREAM
    running = other.send("POST", path, command("sleep 600"), tenant=None, headers=headers)
    events = running.getresponse()
    assert "start" in read_frame(events)["event"]
    assert control(gateway, "DELETE", f"/sandboxes/{sandbox.id}").status == 204
    while "error" not in (last := read_frame(events)):
        assert "end" not in last["event"]
    assert last["error"] == {"code": "unavailable", "message": "The sandbox was not found"}
    running.close()


def test_an_upload_that_outlasts_its_sandbox_leaves_nothing(gateway):
    sandbox, body = PlainSandbox(gateway), form(("late", b"x" * 100))
    headers = sandbox.headers | FORM | {"Content-Length": str(len(body))}
    upload = gateway.send("POST", "/files", body[:-50], tenant=None, headers=headers)
    assert sandbox.request("GET", "/health").status == 204
    assert control(gateway, "DELETE", f"/sandboxes/{sandbox.id}").status == 204
    upload.send(body[-50:])
    assert upload.getresponse().status == 502
    upload.close()
    assert history(gateway, sandbox) == [[], []]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"timeout": -1}, "timeout must be"),
        ({"timeout": 1.5}, "timeout must be"),
        ({"timeout": 1 << 62}, "timeout must be"),
        ({"metadata": {"a": 1}}, "metadata must map"),
        ({"metadata": {"a": "x" * 9000}}, "metadata"),
        ({"envVars": ["A=1"]}, "envVars must map"),
        ({"envVars": {"A": "x" * 40000}}, "env"),
        ({"memoryMB": 1 << 20}, "memoryMB must be"),
        ({"templateID": 1}, "templateID must be"),
    ],
)
def test_a_bad_creation_names_its_cause(gateway, body, words):
    answer = control(gateway, "POST", "/v2/sandboxes", body)
    assert answer.status == answer.json["code"] in (400, 413)
    assert words in answer.json["message"]


def test_an_older_clients_creation_is_accepted(gateway):
    body = {"templateID": "base", "allow_internet_access": True, "autoPause": False, "secure": True}
    assert control(gateway, "POST", "/sandboxes", body).status == 201


@pytest.mark.parametrize("query", ["limit=0", "order=up", "startedAfter=today", "metadata=a"])
def test_a_bad_search_names_its_cause(gateway, query):
    answer = control(gateway, "GET", f"/v2/sandboxes?{query}")
    assert (answer.status, answer.json["message"].split()[0]) == (400, query.split("=")[0])


def test_bad_requests_within_a_sandbox_name_their_cause(sandbox):
    for path, body, words in [
        ("/execute", {}, "code is needed"),
        ("/execute", {"code": "1", "env_vars": {"A": 1}}, "env_vars must map"),
        ("/execute", {"code": "1", "language": "r", "context_id": "default"}, "not both"),
        ("/contexts", {"cwd": "/root"}, "only beneath /home/user"),
        ("/files", {}, "multipart"),
        ("/filesystem.Filesystem/Remove", {}, "cannot be removed"),
        ("/filesystem.Filesystem/Remove", {"path": "a\0b"}, "without NUL"),
        ("/filesystem.Filesystem/Move", {"source": "a"}, "both paths"),
    ]:
        answer = sandbox.request("POST", path, json=body)
        assert (answer.status, words in answer.json["message"]) == (400, True), answer.body
    for body in (b"", command("true")[:-1], command("true") * 2, frame([]), frame({"process": 1})):
        answer = sandbox.request("POST", "/process.Process/Start", body, headers=STREAM)
        assert read_frame(io.BytesIO(answer.body))["error"]["code"] == "invalid_argument"
    port = sandbox.request("GET", "/health", headers={"E2b-Sandbox-Port": "3000"})
    assert "ports are not supported" in port.json["message"]
    assert "URLs are not supported" in sandbox.gateway.request("GET", "/files").json["message"]


def test_a_limit_of_the_pool_ends_code_with_an_error(gateway):
    sandbox = PlainSandbox(gateway, memoryMB=32)
    *_, error, last = sandbox.execute("x = b'x' * 200_000_000")
    assert (error["name"], last["type"]) == ("MemoryError", "end_of_execution")
    assert "32 MB" in error["value"]
    assert "ask for more" not in error["value"]
