"""schemas/tools.json agrees with the wire and the image that it describes."""

import json
import re

import jsonschema
import pytest
import sandpool

from support import ROOT

TOOLS = {
    tool["name"]: tool for tool in json.loads((ROOT / "schemas/tools.json").read_text())["tools"]
}
JOB_SCHEMA = json.loads((ROOT / "schemas/job.schema.json").read_text())
SAMPLES = {"string": "a", "integer": 1, "boolean": True, "array": ["a"]}
each_tool = pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)


@pytest.fixture(scope="module")
def capabilities(pool):
    return pool.conversation().call("capabilities")


@each_tool
def test_a_tool_is_one_that_model_providers_accept(tool):
    schema = tool["input_schema"]
    jsonschema.Draft202012Validator.check_schema(schema)
    assert re.fullmatch(r"[a-z_]{1,64}", tool["name"])
    assert len(tool["description"]) <= 1024
    assert all(argument["description"] for argument in schema["properties"].values())
    assert set(schema["required"]) <= set(schema["properties"])


@each_tool
def test_explain_is_required_and_first_so_that_it_can_be_shown_early(tool):
    assert next(iter(tool["input_schema"]["properties"])) == "explain"
    assert "explain" in tool["input_schema"]["required"]


@each_tool
def test_the_arguments_make_a_valid_job_and_leave_the_envelope_to_the_host(tool, pool):
    fields = {
        tool["rename"].get(name, name): schema.get("enum", [SAMPLES[schema["type"]]])[0]
        for name, schema in tool["input_schema"]["properties"].items()
    }
    assert set(fields) & set(JOB_SCHEMA["properties"]) == {"explain"}
    fields |= tool["fixed"]
    job = {"v": 1, "id": "j", "conversation": "c", "op": tool["op"], **fields}
    jsonschema.validate(job, JOB_SCHEMA)
    if tool["op"] == "skill_create":
        fields["paths"] = ["missing"]  # so that the shared pool gains no skill
    result = pool.conversation().call(tool["op"], **fields)
    assert (result["error"] or {}).get("code") != "invalid_job"
    assert not result["warnings"]


def test_the_general_wording_states_no_limit_and_is_what_the_clients_give_without_facts():
    assert sandpool.tools.definitions() == list(TOOLS.values())
    wording = json.dumps(TOOLS) + sandpool.tools.system_prompt()
    assert not re.search(r"\d (s|MB|files|skills)\b|(Python|Node) \d|cannot show", wording)


@pytest.mark.parametrize(("language", "label"), [("python", "Python"), ("javascript", "Node")])
def test_the_usual_libraries_are_in_the_image(capabilities, language, label):
    names = re.search(rf'{label} usually has (.+?)\.[ "]', json.dumps(TOOLS["run_code"]))[1]
    actual = capabilities["languages"][language]["libraries"]
    assert set(re.split(", | and ", names.lower())) <= set(map(str.lower, actual))


def test_the_stated_languages_are_those_of_the_pool(capabilities):
    stated = TOOLS["run_code"]["input_schema"]["properties"]["language"]["enum"]
    assert set(stated) == set(capabilities["languages"])


def test_the_stated_commands_are_in_the_image(chat):
    names = re.search(r"coreutils, (.+), and python", TOOLS["run_command"]["description"])[1]
    result = chat.call("run", language="shell", code=f"type {names.replace(',', '')} python")
    assert result["status"] == "ok", result["stderr"]
