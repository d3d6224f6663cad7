"""The key decides the tenant, and nothing in a request reaches another's."""

import base64
import hashlib
import json

import pytest

from support import ROOT, unique
from support.gateway import KEYS, Gateway, events_of

SECRET = "the secret of acme"
SECRET_HASH = hashlib.sha256(SECRET.encode()).hexdigest()
# For each operation, fields that would show or change the victim's things if they could reach them.
ATTEMPTS = {
    "run": {"language": "bash", "code": "grep -r . . /skills/victim*; rm -f secret.txt"},
    "upload": {"upload": "staged", "files": [{"path": "x", "size": 18, "sha256": SECRET_HASH}]},
    "upload_part": {"upload": "staged", "offset": 18, "data": "x"},
    "upload_drop": {"upload": "staged"},
    "copy": {"files": [{"source": "secret.txt", "destination": "x"}]},
    "move": {"source": "secret.txt", "destination": "x"},
    "mkdir": {"path": "folder"},
    "write": {"path": "other.txt", "text": "x"},
    "edit": {"path": "secret.txt", "old": "secret", "new": "x"},
    "restore": {"revision": 0},
    "forget": {},
    "configure": {"enabled": False},
    "cancel": {"target": "j1"},
    "skill_create": {"name": "victim-2", "description": "x", "text": "x"},
    **{op: {"name": "victim"} for op in ("skill_mount", "skill_delete")},
    **{op: {"path": "secret.txt"} for op in ("download", "read", "view", "delete")},
    **{op: {} for op in ("list", "history", "skill_list", "capabilities", "conversations", "end")},
}


def tagged(text):
    return {"$bin": base64.b64encode(text.encode()).decode()}


def routes(chat):
    base = f"/v1/conversations/{chat}"
    yield "GET", f"{base}/jobs/j1", None
    yield "GET", f"{base}/files/secret.txt", None
    yield "GET", f"{base}/files/secret.txt?revision=1", None
    yield "HEAD", f"{base}/files/secret.txt", None
    for op, fields in ATTEMPTS.items():
        yield "POST", f"{base}/{op}", json.dumps(fields)
    yield "PUT", f"{base}/files/secret.txt", b"x"


@pytest.fixture
def victim(gateway):
    chat = unique("chat")
    gateway.call(chat, "write", id="j1", path="secret.txt", text=SECRET)
    gateway.call(chat, "upload_part", upload="staged", offset=0, data=SECRET)
    gateway.call(chat, "skill_create", name="victim", description=SECRET, text=SECRET)
    before = gateway.call(chat, "history").json["history"]
    yield chat
    assert gateway.call(chat, "history").json["history"] == before
    assert gateway.call(chat, "upload", **ATTEMPTS["upload"]).status == 200
    assert gateway.call(chat, "skill_delete", name="victim").status == 200


def test_the_attempts_cover_every_operation(gateway):
    assert set(ATTEMPTS) == set(gateway.call("any", "capabilities").json["operations"])
    document = json.loads((ROOT / "schemas/openapi.json").read_text())
    tried = {path.split("/")[4] for _, path, _ in routes("c")}
    assert {path.split("/")[4] for path in document["paths"] if path.startswith("/v1")} == tried


@pytest.mark.parametrize("form", ["{}", "acme:{}", "..%2Facme:{}"])
def test_no_route_reaches_another_tenant(gateway, victim, form):
    for method, path, body in routes(form.format(victim)):
        answer = gateway.request(method, path, body, tenant="globex")
        seen = f"{answer.headers}{answer.body.decode()}"
        assert answer.status < 500, path
        for sign in (SECRET, SECRET_HASH, tagged(SECRET)["$bin"], '"acme"'):
            assert sign not in seen, path


def test_no_route_is_served_without_a_known_key(gateway, victim):
    key = KEYS["acme"]
    for header in ("", "Bearer", f"Bearer {key[:-1]}", f"Bearer {key}x", f"Basic {key}", key):
        for method, path, body in routes(victim):
            answer = gateway.request(method, path, body, headers={"Authorization": header})
            assert answer.status == 401 and "Bearer" in answer.headers["WWW-Authenticate"]
    assert key[:-1] not in gateway.logs()


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"tenant": "acme"}, 403),
        ({"tenant": tagged("acme")}, 403),
        ({"tenant": "globex\0"}, 403),
        ({"all_tenants": True}, 403),
        ({"all_tenants": 1}, 400),
        ({"conversation": "acme:chat"}, 400),
        ({"op": "end"}, 400),
        ({"reply_to": "acme:chat"}, 400),
        ({"after": tagged("acme:")}, 400),
        ({"tenant\0": "acme"}, 400),
        ({"tenant": "globex", "op": "conversations", "reply_to": None}, 200),
    ],
    ids=str,
)
def test_no_field_overrules_the_key(gateway, fields, status):
    path = "/v1/conversations/chat/conversations"
    assert gateway.request("POST", path, json=fields, tenant="globex").status == status


def test_a_copy_reaches_only_the_tenants_own_conversations(gateway, victim):
    def copy(source, tenant):
        files = [{"source": "secret.txt", "conversation": source}]
        return gateway.call(target, "copy", files=files, tenant=tenant)

    target = unique("chat")
    for source in (victim, f"acme:{victim}"):
        answer = copy(source, "globex")
        assert answer.refusal == (404, "not_found")
        assert f"conversation {source}:" in answer.json["error"]["message"]
    assert copy(tagged(f"acme:{victim}"), "globex").refusal == (400, "invalid_job")
    assert copy(victim, "acme").json["files"][0]["sha256"] == SECRET_HASH
    (entry,) = gateway.call(target, "history").json["history"]
    assert entry["job"]["files"][0]["conversation"] == victim


def test_two_tenants_use_one_name_and_one_id_and_never_meet(gateway):
    chat = unique("chat")
    job = {"id": "j1", "language": "bash", "code": "echo acme; sleep 600"}
    running = gateway.send(
        "POST", f"/v1/conversations/{chat}/run", json=job, headers={"Accept": "text/event-stream"}
    )
    events = events_of(running.getresponse())
    next(event for event in events if event["type"] == "output")
    assert not gateway.call(chat, "cancel", target="j1", tenant="globex").json["cancelled"]
    other = gateway.call(chat, "write", id="j1", path="a", text="x", tenant="globex").json
    assert (
        gateway.request("GET", f"/v1/conversations/{chat}/jobs/j1", tenant="globex").json == other
    )
    assert gateway.call(chat, "end", tenant="globex").status == 200
    assert gateway.call(chat, "cancel", target="j1").json["cancelled"]
    assert [(event["tenant"], event["status"]) for event in events] == [("acme", "cancelled")]


def test_tenants_whose_names_overlap_list_their_own_conversations(pool, launch, folder):
    first = unique("t")[:20]
    names = {first: ["a", "b:c", "d"], f"{first}:b": ["c"], first.ljust(128, "x"): ["e" * 95]}
    server = launch(Gateway(folder, pool.url))
    server.keys_file.write_text("".join(f"key-{tenant}-1 {tenant}\n" for tenant in names))
    server.reload()

    def call(tenant, chat, op, **fields):
        return server.call(
            chat, op, headers={"Authorization": f"Bearer key-{tenant}-1"}, **fields
        ).json

    for tenant, chats in names.items():
        for chat in chats:
            assert call(tenant, chat, "write", path="a", text="x")["revision"] == 1
    for outside in ("0", "z"):
        pool.conversation(outside + first, tenant=first).call("write", path="a", text="x")
    for tenant, chats in names.items():
        page = call(tenant, "any", "conversations")
        assert [row["conversation"] for row in page["conversations"]] == chats and not page["more"]
    page = call(first, "any", "conversations", after="a", limit=1)
    assert [row["conversation"] for row in page["conversations"]] == ["b:c"] and page["more"]


def test_names_of_the_greatest_length_stay_apart(gateway):
    stem = unique("chat").ljust(127, "x")
    for last in "ab":
        assert gateway.call(stem + last, "write", path="a", text=last).json["revision"] == 1
    assert gateway.request("GET", f"/v1/conversations/{stem}a/files/a").body == b"a"
    assert gateway.call(stem + "ab", "list").refusal == (400, "invalid_job")
