"""The tools and the prompt that Open WebUI gives its model, and what a call tells the model."""

import base64
import io
import json
import re
import zipfile

import pytest
from PIL import Image
from sandpool import tools

from support import ROOT
from support.gateway import Gateway
from support.open_terminal import Terminal, ok, refusal

ADAPTATION = json.loads((ROOT / "ops/command/gateway/open_webui/tools/adaptation.json").read_text())


@pytest.fixture(scope="module")
def tight_gateway(make_module_pool, tmp_path_factory):
    limits = {"timeout_ms": 61_500, "max_timeout_ms": 90_000, "visible_files": 3, "file_mb": 1}
    pool = make_module_pool({f"limits.{name}": value for name, value in limits.items()})
    with Gateway(tmp_path_factory.mktemp("gateway"), pool.url) as gateway:
        yield gateway


def offered(terminal):
    paths = ok(terminal.get("/openapi.json"))["paths"].values()
    return {tool["operationId"]: tool for path in paths for tool in path.values()}


def reworded(text):
    for old, new in ADAPTATION["rewording"].items():
        text = text.replace(old, new)
    return text


def test_every_rewording_still_applies():
    source = (ROOT / "schemas/tools.json").read_text()
    assert [old for old in ADAPTATION["rewording"] if old not in source] == []


@pytest.mark.parametrize("which", ["gateway", "tight_gateway"])
def test_the_tools_and_the_prompt_say_what_the_python_client_says(request, monkeypatch, which):
    gateway = request.getfixturevalue(which)
    terminal, facts = Terminal(gateway), gateway.call("any", "capabilities").json
    page = json.loads(reworded(tools._FILE))
    monkeypatch.setattr(tools, "_FILE", json.dumps(page | {"most_characters": 974}))
    ours, prompt = offered(terminal), ok(terminal.get("/system"))["prompt"]
    assert prompt.startswith(tools.system_prompt(facts) + "\n\n") and "display_file" in prompt
    assert not re.search("offer|this conversation's|explain", json.dumps(ours) + prompt)
    assert ours.pop("display_file")["parameters"][0]["name"] == "path"
    for theirs in tools.definitions(facts):
        tool = ours.pop(theirs["name"])
        assert tool["description"] == theirs["description"]
        schema = tool["requestBody"]["content"]["application/json"]["schema"]
        names = ADAPTATION["arguments"].get(theirs["name"], {})
        arguments = theirs["input_schema"]["properties"]
        del arguments["explain"]
        assert schema["properties"] == {names.get(k, k): each for k, each in arguments.items()}
        assert schema["required"] == [
            names.get(k, k) for k in theirs["input_schema"]["required"][1:]
        ]
    assert not ours


def test_a_pools_own_limits_are_stated_and_enforced_in_words(tight_gateway):
    terminal = Terminal(tight_gateway)
    described = json.dumps(offered(terminal)["run_command"])
    assert "Limits: 61,500 ms" in described and "up to 90 s" in described
    assert "file_mb" in refusal(terminal.upload("large", bytes(2 << 20)), 413)
    terminal.store({"old/a": b"needle"} | dict.fromkeys("bcd", b""))
    told = terminal.run("ls")
    assert told["hidden"] == ["old/a"] and "incomplete" in told["warnings"][0]
    assert "Search in a folder" in refusal(terminal.get("/files/matches", query="needle"), 413)
    assert len(ok(terminal.get("/files/matches", query="needle", path="old"))["results"]) == 1


def test_a_zip_is_whole_although_runs_see_only_a_few_files(tight_gateway):
    terminal = Terminal(tight_gateway)
    terminal.run("for n in {1..40}; do echo $n > $n; done")
    archive = zipfile.ZipFile(io.BytesIO(terminal.post("/files/archive", paths=["/"]).body))
    assert [archive.read(str(n)) for n in range(1, 41)] == [b"%d\n" % n for n in range(1, 41)]


def test_a_run_tells_its_output_and_files(terminal):
    terminal.store({"sales.csv": b"eur\n12\n30\n"})
    code = "open('out.txt', 'w').write('hi')\nsum(map(int, list(open('sales.csv'))[1:]))"
    assert ok(terminal.post("/tools/run_code", language="python", code=code)) == {
        "status": "ok",
        "exit_code": 0,
        "stdout": "",
        "value": "42",
        "files": ["out.txt (created, 2 bytes)"],
    }
    failed = ok(terminal.post("/execute", command="cat out.txt - ; rm out.txt; ls x", stdin="!"))
    assert (failed["status"], failed["exit_code"], failed["stdout"]) == ("error", 2, "hi!")
    assert failed["error"] and "No such" in failed["stderr"]
    assert failed["files"] == ["out.txt (deleted)"]
    slow = ok(terminal.post("/execute", command="sleep 600", timeout_ms="100"))
    assert slow["status"] == "timeout" and slow["error"]


def test_many_files_are_summed_up_and_those_not_stored_are_named(terminal):
    told = terminal.run("mkdir in; touch in/{1..300}.pdf; echo x > total; ln -s total link")
    lines = [line.split(", such as")[0] for line in told["files"]]
    counts = [int(found[1]) for line in lines if (found := re.match(r"in/: (\d+) files", line))]
    assert sum(counts) == 300 and len(lines) <= 4
    assert "link (not stored: not_a_regular_file)" in lines
    listed = ok(terminal.post("/tools/list_files"))["files"]
    assert listed == ["in/: 300 files, such as in/1.pdf", "total (2 bytes)"]


def test_a_model_writes_edits_reads_and_shows_a_file(terminal):
    written = ok(terminal.post("/files/write", path="a/b.py", content="print('é')\n"))
    assert (written["path"], written["size"]) == ("/sandbox/a/b.py", 12)
    edited = ok(terminal.post("/files/replace", path="a/b.py", old="é", new="", all="True"))
    assert edited["path"] == "/sandbox/a/b.py" and "+print('')" in edited["diff"]
    read = ok(terminal.post("/tools/read_file", path="/mnt/data/a/b.py", limit=1.0, encoding=""))
    assert (read["text"], read["total_lines"]) == ("print('')\n", 1)
    assert ok(terminal.post("/tools/run_code", path="a/b.py", code=" "))["stdout"] == "\n"
    refusal(terminal.post("/files/replace", path="a/b.py", old="absent", new=""), 400)
    shown = ok(terminal.get("/files/display", path="a/b.py"))
    assert shown == {"path": "/sandbox/a/b.py", "exists": True}
    for path, words in ("a/B.py", "a/b.py"), ("/tmp/c.png", "outside /sandbox"), ("a", "folder"):
        missing = ok(terminal.get("/files/display", path=path))
        assert missing["exists"] is False and words in missing["error"]


def test_a_model_looks_at_a_page(terminal):
    red, blue = (Image.new("RGB", (40, 20), colour) for colour in ("red", "blue"))
    red.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=[blue])
    terminal.store({"scan.tiff": file.getvalue()})
    told = ok(terminal.post("/tools/view_as_image", path="scan.tiff", page=2))
    data = re.fullmatch(r"data:image/\w+;base64,([A-Za-z0-9+/]+=*)", told["image"])[1]
    picture = Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")
    assert told["pages"] == 2 and picture.getpixel((9, 9)) == pytest.approx((0, 0, 255), abs=5)


def test_a_skill_follows_its_user_into_other_chats(gateway, terminal):
    terminal.store({"logo.txt": b"logo"})
    skill = {"name": "brand", "description": "Our style", "text": "Be brief.", "paths": "logo.txt"}
    ok(terminal.post("/tools/save_skill", **skill))
    later = Terminal(gateway, terminal.user, "later")
    assert {"brand", "xlsx"} <= {s["name"] for s in ok(later.post("/tools/list_skills"))["skills"]}
    assert "Be brief." in ok(later.post("/tools/use_skill", name="brand"))["text"]
    assert later.run("cat /skills/brand/logo.txt")["stdout"] == "logo"


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ({"code": "print(1)"}, "1\n"),
        ({"code": "\n  ```sh\r\n  echo 1\r\n  ```\n", "language": "", "timeout_ms": 0}, "1\n"),
        ({"code": "```python\nprint('''\n```js\n```\n''')\n```"}, "\n```js\n```\n\n"),
        ({"code": "~~~1; print(2)", "path": None, "inputs": []}, "2\n"),
        ({"code": "echo $@", "language": "sh", "args": '["a", 1, 2.0, 2.5]'}, "a 1 2 2.5\n"),
        ({"code": "echo $@; cat", "language": "sh", "args": "a", "stdin": " "}, "a\n "),
    ],
)
def test_a_models_slips_are_forgiven(terminal, arguments, printed):
    assert ok(terminal.post("/tools/run_code", **arguments))["stdout"] == printed


@pytest.mark.parametrize(
    ("route", "arguments", "advice"),
    [
        ("/execute", {}, "run_command needs the argument command."),
        ("/execute", {"command": ["ls"]}, "command must be a string."),
        ("/execute", {"command": "ls", "conversation": "x"}, "no argument conversation. It takes"),
        ("/execute", {"command": "ls", "timeout_ms": 1.5}, "timeout_ms must be a whole number"),
        ("/execute", {"command": "```\nls\n```\nThis lists them."}, "not one whole fenced block"),
        ("/tools/run_code", {"code": "```\n```", "path": "kept.py"}, "holds no code"),
        ("/tools/run_code", {"code": "1", "args": "a b"}, "args must be a list of strings"),
        ("/tools/run_code", {"code": "1", "args": "[ " * 2000}, "args must be a list of strings"),
        ("/tools/run_code", {"code": "1", "language": "cobol"}, "python"),
        ("/files/write", {"path": "a", "content": None}, "needs the argument content."),
    ],
)
def test_a_wrong_call_gets_advice(terminal, route, arguments, advice):
    assert advice in refusal(terminal.post(route, **arguments), 400)
