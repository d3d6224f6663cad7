"""The real Open WebUI uses a pool, for a scripted model. `make test-open-webui` runs this."""

import base64
import io
import json
import uuid
import zipfile
from urllib.parse import quote

import docx
import pytest
from PIL import Image

from support.gateway import KEYS
from support.open_webui import MODEL, OpenWebUI, ScriptedModel, form

SALES = b"item,eur\ntea,12\njam,30\n"
CHART = """
import pandas
sales = pandas.read_csv("/sandbox/März sales.csv")
sales.plot.bar(x="item").figure.savefig("chart.png")
print(sales.eur.sum())
"""


@pytest.fixture(scope="module")
def server(gateway, tmp_path_factory):
    everyone = [{"principal_type": "user", "principal_id": "*", "permission": "read"}]
    config = {"chat_uploads": "filesystem", "access_grants": everyone}
    per_user = {"url": f"{gateway.url}/open-webui", "key": KEYS["acme"], "config": config}
    per_chat = per_user | {
        "url": f"{gateway.url}/open-webui/per-chat",
        "server_type": "orchestrator",
        "config": config | {"contexts": {"chat": {"context_id": "chat_id"}}},
    }
    connections = {"user": per_user, "chat": per_chat, "wrong": per_user | {"key": "x" * 40}}
    with ScriptedModel() as model, OpenWebUI(tmp_path_factory.mktemp("webui"), model) as started:
        started.admin, started.connections = started.new_user(), connections
        rows = [{"id": name, "name": name} | each for name, each in connections.items()]
        settings = {"TERMINAL_SERVER_CONNECTIONS": rows}
        started.post("/api/v1/configs/terminal_servers", settings, started.admin)
        yield started
    assert not model.strays


class Chat:
    """Does what a user's browser does in one chat."""

    def __init__(self, server, connection="user", token=None):
        self.server, self.connection = server, connection
        self.token = token or server.new_user(server.admin)
        self.id = server.post("/api/v1/chats/new", {"chat": {}}, self.token)["id"]

    def relay(self, method, route, body=None, headers=None):
        headers = {"X-Session-Id": self.id} | (headers or {})
        path = f"/api/v1/terminals/{self.connection}{route}"
        return self.server.request(method, path, body, token=self.token, headers=headers)

    def attach(self, name, data):
        status, answer = self.relay("POST", "/files/upload?directory=/sandbox", *form(name, data))
        assert (status, answer) == (200, {"path": f"/sandbox/{name}", "size": len(data)})

    def download(self, path):
        return self.relay("GET", f"/files/view?path={quote(path)}")

    def send(self, *calls):
        self.prompt, self.reply = uuid.uuid4().hex, str(uuid.uuid4())
        self.server.model.scripts[self.prompt] = calls
        message = {"id": str(uuid.uuid4()), "role": "user", "content": self.prompt}
        body = {"model": MODEL, "stream": True, "messages": [message], "user_message": message}
        body |= {"chat_id": self.id, "id": self.reply, "terminal_id": self.connection}
        return self.server.request("POST", "/api/chat/completions", body, token=self.token)

    def ask(self, *calls):
        """Have the model make these calls, and return what it was told of each."""
        status, answer = self.send(*calls)
        assert status == 200, answer
        self.seen = self.server.model.requests[self.prompt]
        told = [json.loads(m["content"]) for m in self.seen["messages"] if m["role"] == "tool"]
        assert len(told) == len(calls)
        return told

    def pictures_seen(self):
        lists = [m["content"] for m in self.seen["messages"] if isinstance(m["content"], list)]
        urls = [
            part["image_url"]["url"] for parts in lists for part in parts if "image_url" in part
        ]
        return [Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))) for url in urls]

    def saved_reply(self):
        _, chat = self.server.request("GET", f"/api/v1/chats/{self.id}", token=self.token)
        return chat["chat"]["history"]["messages"][self.reply]


@pytest.mark.parametrize("connection", ["user", "chat"])
def test_an_attachment_is_analysed_charted_shown_and_carried_on(server, connection):
    chat = Chat(server, connection)
    chat.attach("März sales.csv", SALES)
    ran, looked, shown = chat.ask(
        ("run_code", {"language": "python", "code": CHART}),
        ("view_as_image", {"path": "chart.png"}),
        ("display_file", {"path": "chart.png", "inline": True}),
    )
    assert ran["stdout"] == "42\n" and ran["files"][0].startswith("chart.png (created")
    assert looked["image"] == "[image]" and chat.pictures_seen()[0].width == looked["width"]
    assert (shown["type"], shown["path"]) == ("file", "/sandbox/chart.png")
    status, chart = chat.download(shown["path"])
    assert status == 200 and Image.open(io.BytesIO(chart)).width == looked["width"]

    _, _, counted = chat.ask(
        ("write_file", {"path": "count.sh", "content": "wc -c < chart.png"}),
        ("replace_file_content", {"path": "count.sh", "old": "wc", "new": "echo -n =; wc"}),
        ("run_command", {"command": "sh count.sh"}),
    )
    assert counted["stdout"] == f"={len(chart)}\n"
    _, archive = chat.relay("POST", "/files/archive", {"paths": ["/sandbox"]})
    assert zipfile.ZipFile(io.BytesIO(archive)).read("März sales.csv") == SALES

    next_chat, stranger = Chat(server, connection, chat.token), Chat(server, connection)
    stranger.id = chat.id
    assert next_chat.download("chart.png")[0] == {"user": 200, "chat": 404}[connection]
    assert stranger.download("chart.png")[0] == 404


def test_the_model_is_told_of_this_pool_and_of_the_users_own_instructions(server):
    chat = Chat(server)
    chat.attach("AGENTS.md", b"Answer in rhyme.")
    chat.ask()
    tools = {tool["function"]["name"]: tool["function"] for tool in chat.seen["tools"]}
    assert "Limits: 30 s" in tools["run_command"]["description"]
    assert max(len(tool["description"]) for tool in tools.values()) <= 1024
    assert "python" in tools["run_code"]["parameters"]["properties"]["language"]["enum"]
    system, instructions = (message["content"] for message in chat.seen["messages"][:2])
    assert "call display_file" in system and "Answer in rhyme." in instructions


def test_the_model_looks_at_a_word_file(server):
    chat, letter = Chat(server), docx.Document()
    letter.add_paragraph("One")
    letter.add_page_break()
    letter.add_paragraph("Two")
    letter.save(file := io.BytesIO())
    chat.attach("letter.docx", file.getvalue())
    skill, looked = chat.ask(
        ("use_skill", {"name": "docx"}), ("view_as_image", {"path": "letter.docx", "page": 2})
    )
    assert "docx_tools" in skill["text"] and looked["pages"] == 2
    (page,) = chat.pictures_seen()
    assert page.height > page.width


def test_a_time_out_and_a_mistake_reach_the_model_as_failures(server):
    chat = Chat(server)
    slow, absent, unshown, after = chat.ask(
        ("run_command", {"command": "echo begun | tee log; sleep 600"}),
        ("read_file", {"path": "Log"}),
        ("display_file", {"path": "none.png"}),
        ("read_file", {"path": "log"}),
    )
    assert (slow["status"], slow["stdout"], after["text"]) == ("timeout", "begun\n", "begun\n")
    assert "404" in absent["error"] and "log" in absent["error"] and "type" not in unshown
    calls = [item for item in chat.saved_reply()["output"] if item["type"] == "function_call"]
    assert [call["status"] for call in calls] == ["failed", "failed", "failed", "completed"]


def test_the_form_verifies_each_url_and_no_wrong_key(server):
    def verify(name):
        route = "/api/v1/configs/terminal_servers/verify"
        return server.request("POST", route, server.connections[name], token=server.admin)

    assert verify("user") == (200, {"status": True, "type": "terminal"})
    assert verify("chat") == (200, {"status": True, "type": "orchestrator"})
    assert verify("wrong")[0] == 400


def test_a_wrong_key_gets_neither_files_nor_tools(server):
    chat = Chat(server, "wrong")
    status, answer = chat.relay("GET", "/files/list?directory=/sandbox")
    assert status == 401 and "key" in answer["detail"]
    chat.send(("run_command", {"command": "true"}))
    assert chat.prompt not in server.model.requests
    assert "unavailable" in json.dumps(chat.saved_reply()["error"])
