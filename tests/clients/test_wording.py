"""What a model is told is true of its pool, and is the same from both clients and over MCP."""

import asyncio
import json
import re
import subprocess

import pytest
import sandpool
from mcp import Client
from sandpool import tools
from sandpool.mcp.scope import Scope
from sandpool.mcp.server import build_server
from sandpool.templates import fact

from support import ROOT

SHAPES = ["anthropic", "openai", "openai_responses"]
LIMITS = {
    "timeout_ms": 90_000,
    "memory_mb": 1024,
    "output_chars": 1234,
    "file_mb": 7,
    "write_mb": 3,
    "visible_files": 11,
    "visible_mb": 13,
    "skills": 17,
}
STATED = "Limits: 90 s, 1,024 MB of memory, 1,234 characters of output, 7 MB a file."
SLIM = {
    "languages": {
        "python": {"version": "3.11.2", "libraries": {"numpy": "2"}},
        "lua": {"version": "5.4", "libraries": {}},
    },
    "limits": {"timeout_ms": 1500, "memory_mb": 64, "output_chars": 9, "file_mb": 1},
    "programs": {},
}
OFFICE = SLIM | {"programs": {"jq": "", "soffice": ""}, "ocr_languages": ["deu", "eng", "fra"]}
ROOMY = SLIM | {"limits": SLIM["limits"] | {"max_timeout_ms": 300_000, "max_memory_mb": 64}}
CROWDED = SLIM | {
    "languages": {"python": {"version": "3", "libraries": {f"lib{n}": "1" for n in range(900)}}}
}


@pytest.fixture(scope="module")
def other_pool(make_module_pool):
    return make_module_pool({f"limits.{name}": value for name, value in LIMITS.items()})


@pytest.fixture(scope="module")
def client(other_pool):
    with sandpool.Client(other_pool.url) as connected:
        yield connected


def descriptions(definitions):
    return {tool["name"]: tool["description"] for tool in definitions}


def test_the_tools_and_the_prompt_give_the_pools_limits_and_libraries(client):
    chat, capabilities = client.conversation("wording", tenant="acme"), client.capabilities()
    offered, prompt = chat.tools("anthropic"), chat.system_prompt()
    told = descriptions(offered)
    for name in ("run_code", "run_command"):
        assert f"{STATED} A run sees the newest 11 files, up to 13 MB" in told[name]
    assert re.search(
        r"has pandas, numpy, .* openpyxl, xlsxwriter, .* and \d+ more", told["run_code"]
    )
    assert "up to 3 MB" in told["write_file"] and "17 skills" in told["create_skill"]
    assert "90 s and 1,024 MB" in prompt
    assert max(map(len, told.values())) <= 1024
    languages = capabilities["languages"]
    assert offered[0]["input_schema"]["properties"]["language"]["enum"] == list(languages)
    for text in (prompt, json.dumps(offered)):
        words = set(re.split(r"[,.]? |\.\"", text))
        assert {name for each in languages.values() for name in each["libraries"]} <= words
        assert set(capabilities.get("programs", ())) <= words
    assert not client.conversations(all_tenants=True)
    with pytest.raises(ValueError, match="anthropic, openai, openai_responses"):
        chat.tools("gemini")


def test_the_pool_is_asked_as_the_conversations_tenant(client, other_pool):
    client.conversation("asking", tenant="acme").system_prompt()
    assert {event["tenant"] for event in other_pool.client.replies("asking")} == {"acme"}


def test_the_full_image_has_every_fact_and_skill_that_the_wording_names(client):
    page, capabilities = (ROOT / "schemas/tools.json").read_text(), client.capabilities()
    # The conversation supplies that fact, and not the pool.
    paths = set(re.findall(r"\{\??(\w[\w.-]*)", page)) - {"context"}
    assert paths and not {path for path in paths if not fact(capabilities, path)}
    chat = client.conversation("skills")
    named = re.search(r"use_skill with (.+?)\.", chat.system_prompt())[1]
    assert set(re.split(", | or ", named)) == {skill["name"] for skill in chat.skill_list()}


@pytest.mark.parametrize("hides", [False, True])
def test_hidden_files_are_mentioned_only_where_a_pool_hides_any(hides):
    pool = {"limits": LIMITS, "hides_files": hides}
    for text in (json.dumps(tools.anthropic(pool)), tools.system_prompt(pool)):
        assert bool(re.search("hidden|sees the newest", text)) == hides


def test_nothing_is_said_of_what_a_pool_lacks():
    offered = tools.anthropic(SLIM)
    told, everything = descriptions(offered), json.dumps(offered) + tools.system_prompt(SLIM)
    assert "Python 3.11.2 has numpy;" in told["run_code"]
    assert "Limits: 1,500 ms, 64 MB" in told["run_code"]
    assert offered[0]["input_schema"]["properties"]["language"]["enum"] == ["python", "lua"]
    assert "cannot show Word" in told["view_file"]
    assert not re.search("pandas|Node|soffice|recalculate|tesseract|HEIC|usually", everything)

    told = descriptions(tools.anthropic(OFFICE))
    assert "it has jq and soffice." in told["run_command"]
    assert "tesseract reads deu, eng and fra." in json.dumps(tools.anthropic(OFFICE))
    assert "a slide or a sheet" in told["view_file"]
    assert "recalculate" in tools.system_prompt(OFFICE)


def test_a_list_that_does_not_fit_is_cut_and_says_so():
    text = descriptions(tools.anthropic(CROWDED))["run_code"]
    last, more = re.search(r"lib(\d+) and (\d+) more;", text).groups()
    assert 1015 < len(text) <= 1024 and int(last) + 1 + int(more) == 900
    assert "lib898 and lib899." in tools.system_prompt(CROWDED)


def test_a_limit_is_offered_only_where_it_can_be_raised():
    def offered(capabilities):
        return [tool["input_schema"]["properties"] for tool in tools.anthropic(capabilities)[:2]]

    for roomy, slim in zip(offered(ROOMY), offered(SLIM), strict=True):
        assert roomy.keys() - slim.keys() == {"timeout_ms"}
        assert re.search("get 1,500 ms; .* up to 300 s", roomy["timeout_ms"]["description"])
    for arguments in offered(None) + offered(SLIM):
        assert not arguments.keys() & {"timeout_ms", "memory_mb", "output_chars"}


def test_node_says_the_same(client, other_pool, sdk_project):
    others = [None, SLIM, OFFICE, ROOMY, CROWDED]
    command = ["node", "wording.mjs", other_pool.url, "acme", json.dumps(others)]
    told = json.loads(subprocess.check_output(command, cwd=sdk_project))
    chat = client.conversation("wording", tenant="acme")
    assert told["tools"] == [chat.tools(shape) for shape in [*SHAPES, "openai_responses"]]
    assert told["prompt"] == chat.system_prompt()
    assert told["others"] == [[tools.anthropic(each), tools.system_prompt(each)] for each in others]
    assert "anthropic, openai" in told["refusal"]


def listed_over_mcp(url):
    async def ask():
        async with (
            sandpool.AsyncClient(url) as client,
            Client(build_server(client, Scope("wording", "acme"))) as mcp,
        ):
            return {tool.name: tool.description for tool in (await mcp.list_tools()).tools}

    return asyncio.run(ask())


def test_the_mcp_server_says_the_same(client, other_pool, monkeypatch):
    monkeypatch.setattr("sandpool.mcp.server._CAPABILITIES_S", 900)
    told = listed_over_mcp(other_pool.url)
    assert "over 7 MB" in told.pop("attach_file")
    assert told == descriptions(client.conversation("wording", tenant="acme").tools("anthropic"))


def test_the_mcp_server_lists_its_tools_while_the_pool_is_down(folder, monkeypatch):
    monkeypatch.setattr("sandpool.mcp.server._CAPABILITIES_S", 0.1)
    told = listed_over_mcp(f"unix://{folder}/none.sock")
    assert "MB" not in told.pop("attach_file")
    assert told == descriptions(tools.anthropic())
