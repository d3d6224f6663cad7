"""`sandpool-mcp` under other hosts than the Python SDK: TypeScript's, and older protocols."""

import base64
import contextlib
import io
import os
import random
import re
import sys

import pytest
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from PIL import Image

from support import MB, ROOT
from support.dialogue import dialogue

ENV = os.environ | {"PYTHONPATH": str(ROOT / "common/clients/python")}
NEW_SDK, OLD_SDK = "@modelcontextprotocol/sdk", "mcp-2025-03-26"
URI = r"sandpool://\S+"


def server(pool, chat, *options):
    command = [sys.executable, "-m", "sandpool.mcp.main", "--redis", pool.url]
    return [*command, "--conversation", chat.name, *options]


@pytest.fixture
def connect(sdk_project, pool, chat):
    with contextlib.ExitStack() as stack:

        def start(sdk, *options, pool=pool, chat=chat):
            command = ["node", "host.mjs", sdk, *server(pool, chat, *options)]
            ask = stack.enter_context(dialogue(command, cwd=sdk_project, env=ENV))
            return lambda method, **params: ask([method, params])

        yield start


def noise(side):
    picture = io.BytesIO()
    Image.frombytes("RGB", (side, side), random.randbytes(3 * side * side)).save(picture, "BMP")
    return picture.getvalue()


def content_of(answer):
    assert "error" not in answer, answer
    [contents] = answer["contents"]
    return contents["text"].encode() if "text" in contents else base64.b64decode(contents["blob"])


def follow_advice(host, refusal):
    first = re.search(r"too_large.* (sandpool://\S+)&offset=0&length=(\d+) ", refusal["error"])
    data, length = b"", int(first[2])
    while True:
        piece = content_of(
            host("readResource", uri=f"{first[1]}&offset={len(data)}&length={length}")
        )
        data += piece
        if len(piece) < length:
            return data


def test_a_file_too_large_for_a_message_is_refused_with_a_way_to_get_it(connect, chat):
    large = {"a b.bin": random.randbytes(9 * MB), "quotes.txt": b'"' * (8 * MB)}
    fitting = {"plain.txt": b"a" * (9 * MB), "escapes.txt": b"\x1b" * (2 * MB)}
    chat.upload(large | fitting)
    host = connect(NEW_SDK)
    uris = {each["name"]: each["uri"] for each in host("listResources")["resources"]}
    for name, data in fitting.items():
        assert content_of(host("readResource", uri=uris[name])) == data
    refusals = {name: host("readResource", uri=uris[name]) for name in large}
    chat.upload(dict.fromkeys(large, b"changed meanwhile"))
    for name, data in large.items():
        assert follow_advice(host, refusals[name]) == data


def test_a_long_list_comes_in_pages_and_a_large_result_says_what_it_lacks(connect, make_pool):
    pool = make_pool({"limits.output_chars": 1_000_000})
    chat = pool.conversation()
    names = [f"{'東' * 80}/{'京' * 80}/{'都' * 80}/{n:03}" for n in range(400)]
    chat.upload(dict.fromkeys(names, b"") | {"noise.bmp": noise(700)})
    host = connect(NEW_SDK, "--max-message-mb", "1", pool=pool, chat=chat)
    first = host("listResources")
    second = host("listResources", cursor=first["nextCursor"])
    assert "nextCursor" not in second
    assert [r["name"] for r in first["resources"] + second["resources"]] == ["noise.bmp", *names]

    _, note = host("callTool", name="view_file", arguments={"path": "noise.bmp"})["content"]
    assert "Save a smaller copy" in note["text"]
    arguments = {"language": "python", "code": "print('<' + '東' * 500_000 + '>')"}
    [text] = host("callTool", name="run_code", arguments=arguments)["content"]
    assert re.search(r"<東+\n\[Text is left out.*\]\n東+>", text["text"])


@pytest.mark.parametrize(
    ("sdk", "options", "side"), [(NEW_SDK, [], 2000), (OLD_SDK, ["--max-message-mb", "3"], 1600)]
)
def test_the_typescript_sdk_takes_a_written_file_and_a_large_picture(
    connect, chat, sdk, options, side
):
    chat.upload({"noise.bmp": noise(side)})
    host = connect(sdk, *options)
    written = host("callTool", name="write_file", arguments={"path": "a b.txt", "text": "hi"})
    _, link = written["content"]
    uri = link["uri"] if sdk == NEW_SDK else re.search(URI, link["text"])[0]
    assert content_of(host("readResource", uri=uri)) == b"hi"
    _, image = host("callTool", name="view_file", arguments={"path": "noise.bmp"})["content"]
    assert Image.open(io.BytesIO(base64.b64decode(image["data"]))).size == (side, side)


@pytest.mark.parametrize("version", HANDSHAKE_PROTOCOL_VERSIONS)
def test_a_protocol_gets_only_content_that_it_knows(pool, chat, version):
    link = "text" if version in ("2024-11-05", "2025-03-26") else "resource_link"
    with dialogue(server(pool, chat), env=ENV) as ask:

        def request(method, **params):
            return ask({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})["result"]

        info = {"name": "test", "version": "1"}
        hello = request("initialize", protocolVersion=version, capabilities={}, clientInfo=info)
        assert hello["protocolVersion"] == version
        ask({"jsonrpc": "2.0", "method": "notifications/initialized"}, wait=False)
        for tool, arguments, second in [
            ("attach_file", {"path": "p.pbm", "text": "P1 1 1 0 "}, link),
            ("edit_file", {"path": "p.pbm", "old": "0", "new": "1"}, link),
            ("run_command", {"command": "echo >made"}, link),
            ("view_file", {"path": "p.pbm"}, "image"),
        ]:
            content = request("tools/call", name=tool, arguments=arguments)["content"]
            assert [block["type"] for block in content] == ["text", second]
