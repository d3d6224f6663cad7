"""LibreChat's own client, @librechat/agents, against a gateway and a real pool."""

import base64
import io
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from PIL import Image

from support import MB, ROOT, unique, wait_until
from support.dialogue import dialogue
from support.gateway import KEYS, Gateway
from support.held import HeldRun
from support.librechat import (
    PREFIX,
    Caller,
    object_route,
    pair,
    references,
    signer_line,
    token,
    trust,
)

DRIVER = Path(__file__).parent / "client/driver.cjs"
SALES = "Region,Umsatz\nNord,12\nSüd,30\n".encode()
JOBS = "sandpool:jobs"
QUERY = "?kind=user&id=ann"


@pytest.fixture(scope="module")
def ask(gateway, tmp_path_factory):
    """The client sees no variable but these, and no .env, so it has nowhere else to report to."""
    subprocess.run([ROOT / "ops/setup", "--librechat"], check=True)
    environment = {
        "PATH": os.environ["PATH"],
        "NODE_PATH": str(ROOT / "build/librechat/node_modules"),
        "LIBRECHAT_CODE_BASEURL": base_url(gateway),
        "LANGSMITH_TRACING": "false",
        "LANGCHAIN_TRACING_V2": "false",
        "OTEL_SDK_DISABLED": "true",
        "DO_NOT_TRACK": "1",
    }
    with dialogue(["node", DRIVER], env=environment, cwd=tmp_path_factory.mktemp("chat")) as asking:
        yield asking


class Chat:
    """One of LibreChat's conversations. `options` are those that its tools are made with."""

    def __init__(self, ask, token=None, **options):
        self.ask, self.token, self.options = ask, token, options
        self.files, self.artifact = [], None

    def attach(self, files, route="/upload", **fields):
        fields = {"kind": "user", "id": "ann"} | fields
        encoded = [(name, base64.b64encode(data).decode()) for name, data in files.items()]
        answer = self.ask({"step": "upload", "route": route, "fields": fields, "files": encoded})
        receipt = json.loads(base64.b64decode(answer["body"]))
        assert (answer["status"], receipt["message"]) == (200, "success")
        self.files += references(receipt)
        return references(receipt)

    def call(self, name, **args):
        """Return what the model is told."""
        step = {"step": "call", "name": name, "args": args, "files": self.files}
        answer = self.ask(step | {"options": self.options, "token": self.token})
        self.files, self.artifact = answer["files"], answer.get("artifact")
        return answer["text"]

    def run(self, code, lang="py", **args):
        return self.call("execute_code", lang=lang, code=code, **args)

    def bash(self, command):
        return self.call("bash_tool", command=command)

    def request(self, method, route):
        answer = self.ask({"step": "request", "method": method, "route": route + QUERY})
        return answer["status"], base64.b64decode(answer["body"])

    def download(self, name):
        (file,) = [file for file in self.files if file["name"] == name]
        status, body = self.request("get", f"/download/{pair(file)}")
        assert status == 200
        return body

    @property
    def names(self):
        return sorted(file["name"] for file in self.files)


@pytest.fixture
def chat(ask):
    return Chat(ask)


@pytest.fixture(scope="module")
def narrow(make_module_pool):
    """A pool with one worker and a short queue, and its gateway."""
    pool = make_module_pool({"limits.tenant_queued_jobs": 2})
    with Gateway(pool.dir.parent, pool.url) as gateway:
        yield pool, gateway


def base_url(gateway):
    return f"http://{KEYS['acme']}@{gateway.address}{PREFIX}"


def test_a_table_is_uploaded_analysed_and_charted(chat):
    chat.attach({"Umsätze März.csv": SALES})
    text = chat.run(
        "import pandas as pd, matplotlib.pyplot as plt\n"
        "sales = pd.read_csv('/mnt/data/Umsätze März.csv')\n"
        "print(sales.Umsatz.sum())\n"
        "plt.figure(figsize=(3, 2), dpi=50); plt.bar(sales.Region, sales.Umsatz)\n"
        "plt.savefig('/mnt/data/chart.png')"
    )
    assert text.startswith("stdout:\n42\n")
    assert "stderr" not in text
    assert "1 persisted file(s) are available in /mnt/data, including 1 image(s)" in text
    assert Image.open(io.BytesIO(chat.download("chart.png"))).size == (150, 100)
    assert chat.download("Umsätze März.csv") == SALES
    for file in chat.files:
        assert re.fullmatch(r"[\w-]{21}/[\w-]{21}", pair(file), re.ASCII)


def test_files_are_carried_on_changed_and_deleted(chat):
    (uploaded,) = chat.attach({"list.txt": b"tea\n"})
    chat.bash("mkdir out; echo 'echo $1' > out/say; chmod +x out/say; echo x > draft")
    chat.bash("out/say jam >> list.txt; rm draft")
    assert chat.names == ["list.txt", "out/say"]
    assert chat.bash("cat list.txt; ls") == "stdout:\ntea\njam\nlist.txt\nout"
    assert chat.download("list.txt") == b"tea\njam\n"
    assert chat.request("get", f"/download/{pair(uploaded)}") == (200, b"tea\n")


def test_names_arrive_as_people_have_them(chat):
    names = [
        "Screenshot 2026-03-01 at 9.41.00\u202fAM.png",
        "Q1 (final), 100% + más; v2 #3 & co?.xlsx",
        "it's a=b.txt",
        'the "best" plan.txt',
        "売上 📈.csv",
        "تقرير.pdf",
        "50%20off.txt",
        " padded ",
        "-rf",
        ".env",
        "skill/scripts/run.py",
    ]
    chat.attach({name: name.encode() for name in names}, route="/upload/batch")
    assert chat.names == sorted(names)
    code = "import sys\nfor name in sys.argv[1:]: assert open(name).read() == name\nprint('all')"
    assert chat.run(code, args=names) == "stdout:\nall"


def test_a_large_file_and_an_empty_one_go_in_and_out(chat):
    data = os.urandom(9 * MB)
    chat.attach({"large.bin": data, "empty": b""}, route="/upload/batch")
    chat.bash("cat large.bin empty > copy.bin; : > nothing")
    assert chat.download("copy.bin") == data
    assert chat.download("nothing") == b""


def test_a_stored_file_is_described_listed_and_deleted(chat):
    (file,) = chat.attach({"notes.txt": b"hi"})
    status, body = chat.request("get", object_route(file))
    assert (status, json.loads(body)["originalFilename"]) == (200, "notes.txt")
    listed = chat.ask({"step": "list", "session": file["storage_session_id"]})
    assert listed == [file | {"kind": "user", "resource_id": "ann"}]

    assert chat.request("delete", f"/files/{pair(file)}")[0] == 200
    assert chat.request("delete", f"/files/{pair(file)}")[0] == 404
    assert chat.request("get", object_route(file))[0] == 404
    text = chat.bash("ls; echo done")
    assert text.startswith("stdout:\ndone\n")
    assert 'no longer stored, so they were not put in /mnt/data: "notes.txt"' in text


def test_a_program_that_runs_too_long_is_explained(ask):
    text = Chat(ask, timeout=300).bash("sleep 600")
    assert "sandpool: the program was stopped at the time limit of 300 ms" in text
    assert "timeout_ms" not in text


def test_a_crash_is_explained_and_its_files_are_kept(chat):
    text = chat.run("open('half.txt', 'w').close(); 1 / 0")
    assert "ZeroDivisionError: division by zero\nsandpool: the program exited with code 1\n" in text
    assert chat.names == ["half.txt"]


@pytest.mark.parametrize("lang", ["c", "php", "rs", "d", "f90"])
def test_a_language_that_the_pool_lacks_is_answered_with_those_that_it_has(chat, lang):
    text = chat.run("main", lang)
    assert f'sandpool: this pool cannot run "{lang}"; it has: python, shell, javascript' in text
    assert "sandpool: nothing was run; " in text


def test_files_that_cannot_be_kept_are_named(chat):
    text = chat.bash("ln -s /etc link; touch kept $'two\\nlines'")
    assert "2 file(s) were omitted from delivery" in text
    assert chat.artifact["artifact_truncation"]["reasons"] == {"unreadable": 1, "path": 1}
    assert chat.names == ["kept"]


def test_the_stateful_profile_keeps_files_that_no_call_names(ask):
    def stateful(hint):
        return Chat(
            ask, statefulSessions=True, executionProfile="stateful", runtimeSessionHint=hint
        )

    hint = f"v2:user:{unique('hint')}"
    first, second, other = stateful(hint), stateful(hint), stateful(f"{hint}0")
    first.attach({"in.txt": b"tea\n"})
    first.bash("cp in.txt out.txt")
    assert second.bash("cat out.txt; rm in.txt; echo jam > out.txt").startswith("stdout:\ntea\n")
    assert "Empty" in other.bash("ls")
    statuses = [chat.artifact["runtime_status"] for chat in (first, second, other)]
    assert statuses == ["new", "reused", "new"]
    assert (first.download("out.txt"), second.download("out.txt")) == (b"tea\n", b"jam\n")


def test_a_program_that_calls_tools_is_told_not_to_retry(chat):
    text = chat.call("run_tools_with_code", code="print(await weather())")
    assert "This is a permanent capability mismatch. Do not retry" in text


def test_a_full_queue_says_when_to_try_again(ask, narrow):
    pool, gateway = narrow
    with HeldRun(pool, pool.conversation()) as held:
        waiting = [pool.conversation(tenant="acme").start(":", "shell") for _ in range(2)]
        text = Chat(ask, baseUrl=base_url(gateway)).bash("true")
        held.release()
    assert re.search(r"temporarily rate-limited\. Retry after \d+ seconds", text)
    assert [ticket.result()["status"] for ticket in waiting] == ["ok", "ok"]


def test_files_that_are_lost_after_the_run_are_not_passed_over(ask, narrow):
    """The file is purged between the run and the gateway's copying of it."""
    pool, gateway = narrow
    name = Caller(gateway).run("true", runtime_session_hint="lost")["runtime_session_id"]
    chat = Chat(ask, baseUrl=base_url(gateway), statefulSessions=True, runtimeSessionHint="lost")

    def run_is_queued():
        jobs = [msgpack.unpackb(entry[b"job"]) for _, entry in pool.client.redis.xrange(JOBS)]
        return any(job.get("code") == "echo ran | tee a" for job in jobs)

    with ThreadPoolExecutor() as thread, HeldRun(pool, pool.conversation()) as held:
        text = thread.submit(chat.bash, "echo ran | tee a")
        wait_until(run_is_queued, "the run to be queued")
        gateway.pause()
        try:
            workspace = pool.conversation(f"acme:{name}", tenant="acme")
            purge = workspace.send("delete", path="a", purge=True)
            held.release()
            assert purge.result()["status"] == "ok"
        finally:
            gateway.resume()
    assert text.result().startswith("stdout:\nran\n")
    assert "1 of 1 generated files could not be persisted" in text.result()
    assert chat.names == []


def test_a_key_may_be_in_the_path(ask, gateway):
    chat = Chat(ask, baseUrl=f"{gateway.url}/librechat/k/{KEYS['acme']}/v1/")
    assert chat.bash("echo in") == "stdout:\nin"
    assert KEYS["acme"] not in gateway.logs()


@pytest.mark.parametrize(
    "url", ["wrong@{}/librechat/v1", "{}/librechat/k/wrong/v1", "{}/librechat/v1"]
)
def test_a_wrong_key_is_not_authorized(ask, gateway, url):
    text = Chat(ask, baseUrl="http://" + url.format(gateway.address)).bash("echo in")
    assert "Code execution is not authorized" in text


def test_a_token_stands_in_for_a_key(ask, gateway):
    key = Ed25519PrivateKey.generate()
    chat = Chat(ask, token(key, "ann"), baseUrl=gateway.url + PREFIX)
    assert "Code execution is not authorized" in chat.bash("echo in")
    trust(gateway, signer_line(key, "acme"))
    chat.bash("echo in > a")
    assert chat.bash("cat a") == "stdout:\nin"
