"""The key, the user and the chat decide the workspace, on every route."""

import io
import re
import zipfile

import pytest

from support import ROOT, unique
from support.open_terminal import Terminal, ok, refusal

SECRET = "the-plan-is-to-sell"
FILE = "/sandbox/private/notes.txt"
# What each route is asked, by someone who knows where the secret is.
CALLS = {
    "GET /openapi.json": {},
    "GET /system": {},
    "GET /api/config": {},
    "GET /api/v1/policies": {},
    "GET /skills": {},
    "GET /ports": {},
    "GET /files/cwd": {},
    "POST /files/cwd": {"path": "/sandbox/private"},
    "GET /files/list": {"directory": "/sandbox"},
    "GET /files/search": {"query": "plan"},
    "GET /files/matches": {"query": "plan"},
    "GET /files/view": {"path": FILE},
    "GET /files/read": {"path": FILE},
    f"GET /files/serve{FILE}": {},
    "GET /files/display": {"path": FILE},
    "POST /files/archive": {"paths": ["/sandbox"]},
    "POST /files/compare": {"original": FILE, "revised": "/sandbox/empty.txt"},
    "POST /execute": {"command": "cat private/*"},
    "POST /tools/run_code": {"code": f"print(open('{FILE}').read())"},
    "POST /tools/read_file": {"path": FILE},
    "POST /tools/list_files": {},
    "POST /tools/view_as_image": {"path": FILE},
    "POST /tools/list_skills": {},
    "POST /tools/use_skill": {"name": "plan"},
    "POST /files/replace": {"path": FILE, "old": "the", "new": "a"},
    "POST /files/move": {"source": FILE, "destination": "/sandbox/moved.txt"},
    "DELETE /files/delete": {"path": "/sandbox/private"},
    "POST /files/mkdir": {"path": "/sandbox/theirs"},
    "POST /files/upload": {},
    "POST /files/write": {"path": FILE, "content": "theirs"},
    "POST /tools/save_skill": {"name": "plan", "description": "Theirs", "text": "Theirs"},
}


def try_route(terminal, route):
    method, path = route.split()
    if path == "/files/upload":
        return terminal.upload("notes.txt", b"theirs", "/sandbox/private")
    if method == "POST":
        return terminal.post(path, **CALLS[route])
    return terminal.request(method, path, **CALLS[route])


def with_a_secret(terminal):
    terminal.store({"private/notes.txt": SECRET.encode(), "empty.txt": b"", SECRET: b""})
    ok(terminal.post("/tools/save_skill", name="plan", description=SECRET, text=SECRET))
    return terminal


def test_every_route_is_among_those_that_are_tried(terminal):
    source = (ROOT / "ops/command/gateway/open_webui/open_webui.c").read_text()
    rows = re.findall(r'\{"([A-Z]+)", "(.+?)", (?!refuse_|model_call_tool)', source)
    routes = {f"{method} {path}".replace("/{path...}", FILE) for method, path in rows}
    paths = ok(terminal.get("/openapi.json"))["paths"]
    tools = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert routes | tools == set(CALLS)


def test_no_route_reaches_another_tenants_users_or_chats_workspace(gateway):
    chat = unique("chat")
    owner = with_a_secret(Terminal(gateway, chat=chat))
    strangers = [
        Terminal(gateway, owner.user, chat, tenant="globex"),
        Terminal(gateway, chat=chat),
        Terminal(gateway, f"{owner.user}.{chat}"),
    ]
    for stranger in strangers:
        for route in CALLS:
            answer = try_route(stranger, route)
            assert answer.status in (200, 404) and SECRET.encode() not in answer.body, route
    for elsewhere in Terminal(gateway, owner.user), Terminal(gateway, owner.user, "another"):
        assert elsewhere.names() == []

    assert owner.names() == ["empty.txt", "private", SECRET]
    reading = list(CALLS)[
        list(CALLS).index("GET /files/list") : list(CALLS).index("POST /files/move")
    ]
    silent = [route for route in reading if SECRET.encode() not in try_route(owner, route).body]
    assert silent == ["GET /files/display", "POST /tools/view_as_image"]
    archive = zipfile.ZipFile(io.BytesIO(try_route(owner, "POST /files/archive").body))
    assert archive.read("private/notes.txt") == b"a-plan-is-to-sell"


@pytest.mark.parametrize("key", [{}, {"Authorization": "Bearer not-a-key-of-this-gateway"}])
def test_every_route_needs_the_key(gateway, key):
    nobody = Terminal(gateway, tenant=None)
    nobody.headers |= key
    for route in CALLS:
        assert refusal(try_route(nobody, route), 401), route


def test_a_users_chats_share_a_workspace_unless_the_context_names_the_chat(gateway, terminal):
    terminal.store({"early.txt": b"attached before the chat had an id"})
    terminal.headers["X-Session-Id"] = "temporary:1"
    assert terminal.names() == ["early.txt"]
    assert "All of this user's chats share it" in ok(terminal.get("/system"))["prompt"]
    alone = Terminal(gateway, terminal.user, "first")
    assert alone.names() == []
    assert "to this chat alone" in ok(alone.get("/system"))["prompt"]


def test_an_operator_finds_a_workspace_by_the_ids_and_erases_it(gateway, terminal):
    in_chat = Terminal(gateway, terminal.user, chat := terminal.user[::-1])
    for each, name in (terminal, terminal.user), (in_chat, f"{terminal.user}.{chat}"):
        each.store({"a.txt": b"a"})
        assert gateway.call(f"open-webui.{name}", "end").status == 200
        assert each.names() == []


def test_ids_of_any_form_get_workspaces_of_their_own(gateway):
    stem = unique("u")
    users = [f"{stem}{end}" for end in ["", "/../x", " x", ".x", "_x", "x" * 300, "x" * 301]]
    terminals = [Terminal(gateway, user) for user in users]
    for context in "chat:x", "automation:x", "x", "chat:" + "x" * 300:
        terminals.append(Terminal(gateway, stem))
        terminals[-1].headers["X-Terminal-Context-Id"] = context
    for number, each in enumerate(terminals):
        each.store({str(number): b""})
    assert [each.names() for each in terminals] == [[str(n)] for n in range(len(terminals))]


def test_without_a_user_only_discovery_works(gateway):
    starting = Terminal(gateway, user="")
    assert ok(starting.get("/api/config"))["features"] == {
        "terminal": False,
        "notebooks": False,
        "system": True,
    }
    assert ok(starting.get("/openapi.json"))["paths"]
    assert not re.search("share it|chat alone", ok(starting.get("/system"))["prompt"])
    for route in "GET /files/list", "POST /execute", "POST /files/upload", "GET /files/view":
        assert "X-User-Id" in refusal(try_route(starting, route), 400)


def test_the_per_chat_url_passes_for_an_orchestrator_and_insists_on_a_chat(gateway, terminal):
    refusal(terminal.get("/api/v1/policies"), 404)
    unset = Terminal(gateway, terminal.user, base="/open-webui/per-chat")
    assert ok(unset.get("/api/v1/policies")) == []
    assert "Policy ID" in refusal(unset.request("PUT", "/api/v1/policies/code", json={}), 404)
    assert "Per chat" in refusal(unset.get("/files/list"), 400)
    Terminal(gateway, terminal.user, "one", base=unset.base).store({"a.txt": b""})
    assert Terminal(gateway, terminal.user, "one").names() == ["a.txt"]


@pytest.mark.parametrize(
    ("route", "words"),
    [
        ("POST /notebooks", "cannot run a notebook"),
        ("GET /execute", "background processes"),
        ("POST /api/terminals", "interactive shell"),
        ("GET /proxy/8000/index.html", "ports"),
        ("GET /p/code/openapi.json", "Policy ID"),
        ("GET /files/grep", "does not have this route"),
        ("DELETE /execute/1", "does not have this route"),
        ("POST /tools/end", "no such tool"),
    ],
)
def test_what_is_lacking_is_refused_in_words(terminal, route, words):
    assert words in refusal(terminal.request(*route.split()), 404)
