"""The official MCP client against `sandpool-mcp` and a real pool."""

import asyncio
import base64
import contextlib
import io
import json
import os
import random
import re
import socket
import subprocess
import sys
import tomllib

import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from PIL import Image

from support import MB, ROOT, unique
from support.processes import Daemon

COMMAND = [sys.executable, "-m", "sandpool.mcp.main"]
ENV = {"PYTHONPATH": str(ROOT / "common/clients/python")}
TOKEN = "a-token-for-these-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
CSV = "month,sales\r\nJän,3\r\nFeb,5\r\n"
CHART = "import pandas\npandas.read_csv('sales.csv').plot.bar(x='month').figure.savefig('a #1.png')"
# "auto" is the newest protocol, and "legacy" the one with a handshake and sessions.
MODES = ["auto", "legacy"]


class HttpServer(Daemon):
    def __init__(self, folder, pool, *options, env=None):
        command = [*COMMAND, "--redis", pool.url, "--http", "--port", 0, *options]
        super().__init__(command, folder, ENV | (env or {}))

    @property
    def url(self):
        return self._stdout.read_text().split()[-1]

    @contextlib.asynccontextmanager
    async def connect(self, conversation, mode="auto", tenant="default", user=None):
        headers = BEARER | {"Sandpool-Conversation": conversation, "Sandpool-Tenant": tenant}
        headers |= {"Sandpool-User": user} if user else {}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http,
            Client(streamable_http_client(self.url, http_client=http), mode=mode) as mcp,
        ):
            yield mcp

    def greet(self, headers, version="2025-06-18"):
        info = {"name": "test", "version": "1"}
        params = {"protocolVersion": version, "capabilities": {}, "clientInfo": info}
        message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}
        headers = {name: value for name, value in headers.items() if value is not None}
        return httpx2.post(self.url, json=message, headers=headers, trust_env=False)


@pytest.fixture(scope="module")
def server(pool, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    (folder / "token").write_text(TOKEN + "\n")
    allowed = ["--allow-host", "proxy.example", "--allow-origin", "https://chat.example"]
    with HttpServer(folder, pool, "--token-file", folder / "token", *allowed) as started:
        yield started


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def call(mcp, tool, /, **arguments):
    result = await mcp.call_tool(tool, {"explain": "Testing", **arguments})
    assert not result.is_error, result.content
    return result.content


async def failure(mcp, tool, /, **arguments):
    result = await mcp.call_tool(tool, {"explain": "Testing", **arguments})
    assert result.is_error
    return result.content[0].text


async def fetch(mcp, uri):
    (contents,) = (await mcp.read_resource(uri)).contents
    return contents.text if hasattr(contents, "text") else base64.b64decode(contents.blob)


async def chart_a_csv(mcp, chat):
    shared = json.loads((ROOT / "schemas/tools.json").read_text())["tools"]
    offered = {
        tool.name: set(tool.input_schema["properties"]) for tool in (await mcp.list_tools()).tools
    }
    assert offered.pop("attach_file")
    # It is the one limit of which a pool has more to give by default.
    for name in ("run_code", "run_command"):
        offered[name].remove("output_chars")
    assert offered == {tool["name"]: set(tool["input_schema"]["properties"]) for tool in shared}

    await call(mcp, "attach_file", path="sales.csv", text=CSV)
    text, link = await call(mcp, "run_code", language="python", code=CHART)
    assert "a #1.png" in text.text
    assert (link.type, link.name, link.mime_type) == ("resource_link", "a #1.png", "image/png")

    _, image = await call(mcp, "view_file", path="a #1.png")
    assert (image.type, image.mime_type) == ("image", "image/png")
    assert Image.open(io.BytesIO(base64.b64decode(image.data))).size == (640, 480)

    chart = chat.download("a #1.png")
    assert await fetch(mcp, link.uri) == chart
    assert link.size == len(chart)
    listed = (await mcp.list_resources()).resources
    fetched = {resource.name: await fetch(mcp, resource.uri) for resource in listed}
    assert fetched == {"a #1.png": chart, "sales.csv": CSV}


async def cancel_a_run(mcp, chat):
    """Cancel on the first live output. The run would otherwise leave a file."""
    messages = asyncio.Queue()

    async def note(progress, total, message):
        messages.put_nowait(message)

    arguments = {"explain": "Waiting", "command": "echo x >kept; echo begun; sleep 25"}
    task = asyncio.create_task(mcp.call_tool("run_command", arguments, progress_callback=note))
    assert await asyncio.wait_for(messages.get(), 20) == "begun\n"
    task.cancel()
    assert "kept" not in (await call(mcp, "list_files"))[0].text
    assert chat.call("history")["history"][-1]["status"] == "cancelled"


@pytest.mark.anyio
@pytest.mark.parametrize("mode", MODES)
async def test_over_stdio_a_csv_is_charted_and_a_run_cancelled(pool, mode):
    chat = pool.conversation(tenant="acme")
    process = StdioServerParameters(
        command=COMMAND[0],
        args=[*COMMAND[1:], "--conversation", chat.name],
        env=ENV | {"SANDPOOL_REDIS": pool.url, "SANDPOOL_TENANT": "acme"},
    )
    async with Client(process, mode=mode) as mcp:
        await chart_a_csv(mcp, chat)
        await cancel_a_run(mcp, chat)


@pytest.mark.anyio
@pytest.mark.parametrize("mode", MODES)
async def test_over_http_a_csv_is_charted(server, chat, mode):
    async with server.connect(chat.name, mode) as mcp:
        await chart_a_csv(mcp, chat)


@pytest.mark.anyio
async def test_over_http_a_run_reports_progress_and_is_cancelled(server, chat):
    async with server.connect(chat.name) as mcp:
        await cancel_a_run(mcp, chat)


@pytest.mark.anyio
@pytest.mark.parametrize("mode", MODES)
async def test_over_http_a_run_without_progress_is_cancelled(server, chat, mode):
    async with server.connect(chat.name, mode) as mcp:
        task = asyncio.create_task(call(mcp, "run_command", command="sleep 25"))
        while not chat.client.replies(chat.name):
            await asyncio.sleep(0.02)
        task.cancel()
        await call(mcp, "list_files")
    assert chat.call("history")["history"][-1]["status"] == "cancelled"


@pytest.mark.anyio
@pytest.mark.parametrize("mode", MODES)
async def test_a_file_beyond_the_sdks_default_limits_goes_both_ways(server, chat, mode):
    data = random.randbytes(5 * MB)
    async with server.connect(chat.name, mode) as mcp:
        _, link = await call(mcp, "attach_file", path="b", base64=base64.encodebytes(data).decode())
        assert await fetch(mcp, link.uri) == data


@pytest.mark.anyio
async def test_a_link_keeps_its_version_and_text_keeps_its_bytes(server, chat):
    chat.upload({"latin.txt": b"J\xe4n"})
    async with server.connect(chat.name) as mcp:
        _, first = await call(mcp, "write_file", path="ü/100%?.txt", text="one\n")
        diff, second = await call(mcp, "edit_file", path="ü/100%?.txt", old="one", new="two")
        assert "-one\n+two" in diff.text
        assert [await fetch(mcp, link.uri) for link in (first, second)] == ["one\n", "two\n"]
        assert await fetch(mcp, "sandpool://files/latin.txt") == b"J\xe4n"


@pytest.mark.anyio
async def test_empty_arguments_are_absent_and_warnings_reach_the_model(server, chat):
    async def ignore(*progress):
        pass

    async with server.connect(chat.name) as mcp:
        await call(mcp, "attach_file", path="a.py", text="print(42)", base64="")
        await call(mcp, "attach_file", path="b", text="", base64="4+7w7uQ=")
        arguments = {"language": "python", "code": "", "path": "a.py"}
        for progress in (None, ignore):
            result = await mcp.call_tool("run_code", arguments, progress_callback=progress)
            assert "42" in result.content[0].text
        assert "set encoding to" in (await call(mcp, "read_file", path="b"))[0].text
        assert "город" in (await call(mcp, "read_file", path="b", encoding="CP1251"))[0].text


def test_over_http_a_session_keeps_to_its_protocol(server, chat):
    headers = BEARER | {"Sandpool-Conversation": chat.name}
    headers["Mcp-Session-Id"] = server.greet(headers, "2025-03-26").headers["Mcp-Session-Id"]
    params = {"name": "write_file", "arguments": {"path": "a", "text": "b"}}
    for message in [
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": params},
    ]:
        answer = httpx2.post(
            server.url,
            json={"jsonrpc": "2.0", **message},
            headers=headers,
            timeout=60,
            trust_env=False,
        )
    link = {"type": "text", "text": "a is the resource sandpool://files/a?revision=1"}
    assert answer.json()["result"]["content"][1:] == [link]


@pytest.mark.slow
@pytest.mark.anyio
async def test_the_lowest_versions_that_the_package_allows_work(pool, folder, launch, tmp_path):
    project = tomllib.loads((ROOT / "common/clients/python/pyproject.toml").read_text())["project"]
    ranges = project["dependencies"] + project["optional-dependencies"]["mcp"]
    lowest = dict(re.match(r"(\w+)>=([\d.]+)", each).groups() for each in ranges)
    pins = [
        f"{name}=={version}" for name, version in (lowest | {"mcp-types": lowest["mcp"]}).items()
    ]
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
    # The oldest msgpack has no wheel for this Python, and compiling it is slow.
    environment = os.environ | {"MSGPACK_PUREPYTHON": "1"}
    subprocess.run([*install, "--target", tmp_path, *pins], env=environment, check=True)
    server = launch(HttpServer(folder, pool, env={"PYTHONPATH": f"{tmp_path}:{ENV['PYTHONPATH']}"}))
    for mode in MODES:
        chat = pool.conversation()
        async with server.connect(chat.name, mode) as mcp:
            await chart_a_csv(mcp, chat)


@pytest.mark.anyio
async def test_mistakes_are_named(server, chat):
    async with server.connect(chat.name) as mcp:
        assert "ZeroDivisionError" in await failure(mcp, "run_code", language="python", code="1/0")
        assert "run_code" in await failure(mcp, "run")
        assert "path" in await failure(mcp, "attach_file", text="a")
        assert "exactly one" in await failure(mcp, "attach_file", path="a")
        assert "exactly one" in await failure(mcp, "attach_file", path="a", text="", base64="")
        assert "not valid" in await failure(mcp, "attach_file", path="a", base64="a,b")
        assert "invalid_path" in await failure(mcp, "attach_file", path="../a", text="")
        for uri, cause in [
            ("sandpool://files/none", "not_found"),
            ("sandpool://files/../a", "invalid_path"),
            ("sandpool://files/a?conversation=b", "A file's URI is"),
        ]:
            with pytest.raises(MCPError, match=cause):
                await mcp.read_resource(uri)
    assert not chat.list()


@pytest.mark.anyio
async def test_a_saved_skill_is_that_of_the_user_whom_the_host_names(server, pool):
    chat = pool.conversation(tenant=unique("tenant"))
    async with server.connect(chat.name, user="ann", **chat.defaults) as mcp:
        await call(mcp, "create_skill", name="mine", description="Mine", text="Steps")
    for user, has_it in (("ann", True), ("bob", False)):
        names = [skill["name"] for skill in chat.call("skill_list", user=user)["skills"]]
        assert ("mine" in names) == has_it


@pytest.mark.anyio
async def test_only_the_host_chooses_the_conversation_and_tenant(server, pool):
    mine, other = pool.conversation(tenant="acme"), pool.conversation()
    async with server.connect(mine.name, tenant="acme") as mcp:
        for tool in ("write_file", "attach_file"):
            await call(mcp, tool, path=tool, text="a", conversation=other.name, tenant="default")
    assert set(mine.list()) == {"write_file", "attach_file"}
    async with server.connect(other.name) as mcp:
        assert not (await mcp.list_resources()).resources
    async with server.connect(mine.name, tenant="rival") as mcp:
        assert "forbidden" in await failure(mcp, "read_file", path="write_file")
        with pytest.raises(MCPError, match="forbidden"):
            await mcp.list_resources()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Authorization": None}, 401),
        ({"Authorization": f"Bearer {TOKEN}x"}, 401),
        ({"Authorization": f"Basic {TOKEN}"}, 401),
        ({"Host": "other.example"}, 421),
        ({"Host": "other.example", "Mcp-Name": "run_code"}, 421),
        ({"Host": "proxy.example"}, 200),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "https://other.example", "MCP-Protocol-Version": "2026-07-28"}, 403),
        ({"Origin": "https://chat.example"}, 200),
        ({"Sandpool-Conversation": None}, 400),
        ({"Sandpool-Conversation": "a/b"}, 400),
        ({"Sandpool-Tenant": ""}, 400),
        ({"Sandpool-User": "a b"}, 400),
    ],
    ids=str,
)
def test_a_request_is_checked(server, headers, status):
    response = server.greet(BEARER | {"Sandpool-Conversation": unique("chat")} | headers)
    assert response.status_code == status, response.text


def test_the_default_is_loopback_without_a_token_and_the_manuals_client_works(pool, folder, launch):
    server = launch(HttpServer(folder, pool, "--conversation", "chat-1", "--tenant", "default"))
    assert server.url.startswith("http://127.0.0.1:")
    assert server.greet({}).status_code == 200
    assert server.greet({"Host": "other.example"}).status_code == 421
    assert server.greet({"Sandpool-Conversation": "chat-2"}).status_code == 400
    assert server.greet({"Sandpool-Tenant": "acme"}).status_code == 400

    snippet = re.search(r"```python\n(.*?)```", (ROOT / "ops/docs/mcp.md").read_text(), re.S)[1]
    program = snippet.replace("http://127.0.0.1:8765/mcp", server.url)
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "HI\n\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "env", "cause"),
    [
        (["--http", "--host", "0.0.0.0"], {}, "needs a token"),
        (["--http", "--host", "0.0.0.0"], {"SANDPOOL_MCP_TOKEN": TOKEN}, "already in use"),
        (["--http"], {"SANDPOOL_MCP_TOKEN": ""}, "SANDPOOL_MCP_TOKEN must hold"),
        ([], {}, "stdio needs --conversation"),
        (["--http", "--max-message-mb", "0"], {}, "must be 1 or more"),
    ],
)
def test_a_bad_start_is_refused(pool, folder, options, env, cause):
    """The port is taken, so that nothing listens off loopback even if the check is passed."""
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*COMMAND, "--redis", pool.url, "--port", taken.getsockname()[1], *options]
        assert cause in Daemon(command, folder, ENV | env).refusal()
