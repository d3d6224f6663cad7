"""One long-lived ipykernel on the image's Python, timed from the request to the idle status.

bubblewrap only gives it the image as its root, once. Nothing is reset between samples but the
figures and the working folder, no history is kept, and nothing is synced to disk. Its client is
as lean as the pool's: it parses the JSON that it needs, and checks no signature.
"""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.connect import write_connection_file
from workloads import PROGRAMS, Case, WrongAnswer

from peers import bubblewrap
from support import ROOT

PATIENCE_S = 90
WARM_UPS = 5
KERNEL = PROGRAMS / "kernel"


class Jupyter:
    def __init__(self, client: BlockingKernelClient, folder: Path) -> None:
        self._client = client
        self._folder = folder
        for _ in range(WARM_UPS):
            self._execute((KERNEL / "warm.py").read_text())

    def prepare(self, case: Case) -> None:
        self._workspace = Path(tempfile.mkdtemp(dir=self._folder))
        for path, data in case.files.items():
            (self._workspace / path).write_bytes(data)
        reset = (KERNEL / "reset.py").read_text()
        self._execute(f"workspace = '/sandbox/{self._workspace.name}'\n{reset}")
        # The replies to requests say nothing that the broadcast messages have not.
        while self._client.shell_channel.msg_ready():
            self._client.shell_channel.get_msg()

    def run(self, case: Case) -> str:
        return self._execute(case.code)

    def read(self, path: str) -> bytes:
        return bubblewrap.read_output(self._workspace, path)

    def _broadcast(self) -> tuple[dict[str, Any], ...]:
        """Return the next message's header, its request's header and its content."""
        socket = self._client.iopub_channel.socket
        if not socket.poll(PATIENCE_S * 1000):
            raise WrongAnswer(f"the kernel was silent for {PATIENCE_S} s")
        *_, header, parent, _, content = socket.recv_multipart()
        return json.loads(header), json.loads(parent), json.loads(content)

    def _execute(self, code: str) -> str:
        request = self._client.execute(code, store_history=False, allow_stdin=False)
        stdout = ""
        while True:
            header, parent, content = self._broadcast()
            if parent.get("msg_id") != request:
                continue
            kind = header["msg_type"]
            if kind == "stream" and content["name"] == "stdout":
                stdout += content["text"]
            elif kind in ("stream", "error"):
                raise WrongAnswer(content.get("text") or "\n".join(content["traceback"]))
            elif kind == "status" and content["execution_state"] == "idle":
                return stdout


def kernel_command(folder: Path) -> list[str]:
    image = bubblewrap.image_path()
    version = Path(image, "usr/bin/python3").readlink().name.removeprefix("python")
    packages = subprocess.check_output([ROOT / "tests/bench/packages", version], text=True).strip()
    command = ["bwrap", *bubblewrap.python_options(image), "--bind", str(folder), "/sandbox"]
    command += ["--ro-bind", packages, "/tmp/packages", "--ro-bind", str(KERNEL), "/tmp/kernel"]
    command += ["python3", "-Xfrozen_modules=off", "/tmp/kernel/launch.py", "/tmp/packages"]
    return [*command, "-f", "/sandbox/kernel.json"]


@contextlib.contextmanager
def start(folder: Path) -> Iterator[Jupyter]:
    home = folder / "jupyter"
    home.mkdir()
    _, settings = write_connection_file(
        str(home / "kernel.json"), transport="ipc", ip="/sandbox/socket", key=b"benchmark"
    )
    client = BlockingKernelClient()
    client.load_connection_info(settings | {"ip": str(home / "socket")})
    with contextlib.ExitStack() as stack:
        kernel = stack.enter_context(
            subprocess.Popen(
                kernel_command(home), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
            )
        )
        stack.callback(kernel.kill)
        client.start_channels(stdin=False, hb=False, control=False)
        stack.callback(client.stop_channels)
        client.wait_for_ready(PATIENCE_S)
        yield Jupyter(client, home)
