"""A conversation's context, in both clients and the MCP server."""

import asyncio
import json
import sys

import sandpool
from mcp import Client, StdioServerParameters

from support import ROOT, unique
from support.scenarios import run

LASTS = "Variables, functions and imports persist"
NODE = """
import { Client } from "sandpool";
const client = new Client(process.argv[1]);
const chat = client.conversation(process.argv[2], { context: "main" });
await chat.dispatch("run_code", { explain: "Setting", language: "python", code: "x = 41" });
const { results } = await chat.run("x + 1", { rich: true });
const { exception } = await chat.run("x", { context: "other" });
const [tools, prompt] = [await chat.tools("anthropic"), await chat.systemPrompt()];
const { forgotten } = await chat.forget();
console.log(JSON.stringify([results, exception.name, tools, prompt, forgotten]));
await client.close();
"""


def test_both_clients_name_it_for_runs_and_tool_calls_and_tell_the_model(pool, sdk_project):
    with sandpool.Client(pool.url) as client:
        chat = client.conversation(unique("chat"), context="main")
        chat.dispatch("run_code", {"explain": "Setting", "language": "python", "code": "x = 41"})
        results = chat.run("x + 1", rich=True).results
        name = chat.run("x", context="other").exception["name"]
        tools, prompt = chat.tools("anthropic"), chat.system_prompt()
        found = [results, name, tools, prompt, chat.forget()["forgotten"]]
        plain = client.conversation(unique("chat")).tools("anthropic")
    assert (results, name, found[-1]) == ([{"text/plain": "42"}], "NameError", ["main"])
    assert LASTS in tools[0]["description"]
    assert "of Python snippets last too" in prompt
    assert "variables do not" in plain[0]["description"]
    words = ["node", "--input-type=module", "-e", NODE, pool.url, unique("chat")]
    assert json.loads(run(sdk_project, *words)) == found


def test_the_mcp_server_keeps_variables_and_says_so(pool):
    words = ["--redis", pool.url, "--conversation", unique("chat"), "--context", "main"]
    server = StdioServerParameters(
        command=sys.executable,
        args=["-m", "sandpool.mcp.main", *words],
        env={"PYTHONPATH": str(ROOT / "common/clients/python")},
    )

    async def talk():
        async with Client(server) as mcp:
            for code in ("x = 4241", "print(x + 1)"):
                arguments = {"explain": "Testing", "language": "python", "code": code}
                result = await mcp.call_tool("run_code", arguments)
            return (await mcp.list_tools()).tools[0].description, result.content[0].text

    description, text = asyncio.run(talk())
    assert LASTS in description
    assert "4242" in text
