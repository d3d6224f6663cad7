"""The loops of ops/docs/tools.md, with the vendors' real SDKs and a scripted model on loopback."""

import base64
import io
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import sandpool
from PIL import Image

from support import ROOT

PAGE = (ROOT / "ops/docs/tools.md").read_text()
APIS = ["messages", "completions", "responses"]
CLIENTS = ROOT / "common/clients"
CALLS = {"call-1": ("view_file", {"path": "red.ppm"}), "call-2": ("read_file", {"path": "none"})}
SEEN = "The image is 2 x 1 pixels. Pages: 1."
ANSWER = "It is red."
PYTHON_MAIN = """
import sys
with sandpool.Client(sys.argv[1]) as client:
    print(answer(client.conversation(sys.argv[2]), "scripted", "What is in the picture?"))
"""


def examples(language):
    return dict(zip(APIS, re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL), strict=True))


def execute(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def reply(api, calls):
    """A reply that makes these calls, or gives the answer if there are none."""
    functions = {id: {"name": n, "arguments": json.dumps(a)} for id, (n, a) in calls.items()}
    if api == "messages":
        uses = [
            {"type": "tool_use", "id": id, "name": n, "input": a} for id, (n, a) in calls.items()
        ]
        return {"role": "assistant", "content": uses or [{"type": "text", "text": ANSWER}]}
    if api == "completions":
        uses = [{"type": "function", "id": id, "function": f} for id, f in functions.items()]
        said = {"tool_calls": uses} if uses else {"content": ANSWER}
        return {"choices": [{"message": {"role": "assistant", **said}}]}
    uses = [{"type": "function_call", "call_id": id, **f} for id, f in functions.items()]
    said = {"type": "message", "content": [{"type": "output_text", "text": ANSWER}]}
    return {"id": "reply-1", "object": "response", "output": uses or [said]}


class ScriptedModel(BaseHTTPRequestHandler):
    def do_POST(self):
        requests = self.server.requests
        requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        body = json.dumps(reply(self.path.split("/")[-1], CALLS if len(requests) == 1 else {}))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def model():
    with HTTPServer(("127.0.0.1", 0), ScriptedModel) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        server.requests = []
        server.environment = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(CLIENTS / "python"),
            "ANTHROPIC_BASE_URL": url,
            "OPENAI_BASE_URL": f"{url}/v1",
            "ANTHROPIC_API_KEY": "unused",
            "OPENAI_API_KEY": "unused",
        }
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def compiled(sdk_project):
    """The TypeScript examples, which must pass the SDKs' types."""
    for api, source in examples("ts").items():
        (sdk_project / f"{api}.mts").write_text(source)
    options = ["--strict", "--skipLibCheck", "--module", "node16", "--target", "es2022"]
    sources = [f"{api}.mts" for api in APIS]
    execute(CLIENTS / "node/node_modules/.bin/tsc", *options, *sources, cwd=sdk_project)
    return sdk_project


def picture_in_messages(request, facts):
    assert request["system"] == sandpool.tools.system_prompt(facts)
    assert request["tools"] == sandpool.tools.anthropic(facts)
    assert [message["role"] for message in request["messages"]] == ["user", "assistant", "user"]
    seen, failed = request["messages"][-1]["content"]
    assert [(r["tool_use_id"], r["is_error"]) for r in (seen, failed)] == [
        ("call-1", False),
        ("call-2", True),
    ]
    text, image = seen["content"]
    assert (text["text"], image["type"], image["source"]["type"]) == (SEEN, "image", "base64")
    return "data:{media_type};base64,{data}".format(**image["source"])


def picture_in_completions(request, facts):
    assert request["tools"] == sandpool.tools.openai(facts)
    system, _, asked, seen, failed, pictures = request["messages"]
    assert system["content"] == sandpool.tools.system_prompt(facts)
    assert [call["id"] for call in asked["tool_calls"]] == list(CALLS)
    assert seen == {"role": "tool", "tool_call_id": "call-1", "content": SEEN}
    assert (failed["tool_call_id"], pictures["role"]) == ("call-2", "user")
    return pictures["content"][1]["image_url"]["url"]


def picture_in_responses(request, facts):
    assert request["instructions"] == sandpool.tools.system_prompt(facts)
    assert request["tools"] == [
        {
            "type": "function",
            "name": tool["name"],
            "description": tool["description"],
            "parameters": tool["input_schema"],
            "strict": False,
        }
        for tool in sandpool.tools.definitions(facts)
    ]
    assert request["previous_response_id"] == "reply-1"
    assert [item["call_id"] for item in request["input"]] == list(CALLS)
    text, image = request["input"][0]["output"]
    assert (text["text"], image["type"]) == (SEEN, "input_image")
    return image["image_url"]


@pytest.mark.parametrize("language", ["python", pytest.param("ts", marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("api", "find_picture"),
    list(
        zip(APIS, [picture_in_messages, picture_in_completions, picture_in_responses], strict=True)
    ),
    ids=APIS,
)
def test_a_picture_reaches_the_model(request, pool, chat, model, language, api, find_picture):
    chat.upload({"red.ppm": "P3 2 1 255 255 0 0 255 0 0 "})
    if language == "python":
        command = [sys.executable, "-B", "-c", examples("python")[api] + PYTHON_MAIN]
    else:
        command = ["node", request.getfixturevalue("compiled") / "answer.mjs", f"./{api}.mjs"]
    assert execute(*command, pool.url, chat.name, env=model.environment) == ANSWER + "\n"
    header, data = find_picture(model.requests[1], chat.call("capabilities")).split(",")
    picture = Image.open(io.BytesIO(base64.b64decode(data)))
    assert (header, picture.format) == ("data:image/png;base64", "PNG")
    assert picture.convert("RGB").getpixel((1, 0)) == (255, 0, 0)


@pytest.mark.full_size
@pytest.mark.timeout(1800)
def test_the_python_examples_and_the_definitions_pass_the_sdks_types(tmp_path):
    """The definitions are typed as Any, so their values are written out to be checked."""
    for api, source in examples("python").items():
        (tmp_path / f"{api}.py").write_text(source)
    (tmp_path / "shapes.py").write_text(
        "import anthropic.types, openai.types.chat, openai.types.responses\n"
        f"a: list[anthropic.types.ToolParam] = {sandpool.tools.anthropic()}\n"
        f"b: list[openai.types.chat.ChatCompletionFunctionToolParam] = {sandpool.tools.openai()}\n"
        f"c: list[openai.types.responses.FunctionToolParam] = {sandpool.tools.openai_responses()}\n"
    )
    environment = os.environ | {"MYPYPATH": str(CLIENTS / "python")}
    options = ["--strict", "--follow-imports=silent", f"--cache-dir={ROOT}/build/mypy-vendors"]
    execute(sys.executable, "-m", "mypy", *options, ".", cwd=tmp_path, env=environment)


def test_the_manual_lists_each_tools_arguments():
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)`[^|]*\|(.*)\|$", PAGE, re.MULTILINE)
    assert [(name, op, ["explain", *re.findall(r"\w+", rest)]) for name, op, rest in rows] == [
        (tool["name"], tool["op"], list(tool["input_schema"]["properties"]))
        for tool in sandpool.tools.definitions()
    ]
