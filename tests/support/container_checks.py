"""What must hold in the container on any host. tests/container/ and the guest check it."""

import csv
import io
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pypdf

from support import host
from support.container import COMPOSE_FLAGS, Container, wait_for
from support.gateway import events_of
from support.processes import ROOT

DEMO = ROOT / "ops/demo"


def clean_the_sales(container, chat):
    """The demo's first job. Return the files that it made."""
    _, *rows = csv.reader((DEMO / "sales.csv").read_text().splitlines())
    cents = {row[0]: int("".join(filter(str.isdigit, row[-1]))) for row in rows}
    container.put(chat, "sales.csv", (DEMO / "sales.csv").read_bytes())
    program = (DEMO / "clean_sales.py").read_text()
    said = container.output(chat, program, "python", path="clean.py", args=["sales.csv"])
    assert f"Total sales: ${sum(cents.values()) / 100:,.2f}\n" in said
    made = {path: container.get(chat, path) for path in ("sales_clean.xlsx", "sales_by_region.png")}
    assert [data[:4] for data in made.values()] == [b"PK\3\4", b"\x89PNG"]
    return made


def report_the_sales(container, chat):
    """The demo's second job, which uses LibreOffice. Return the file that it made."""
    assert container.call(chat, "skill_mount", name="xlsx")["status"] == "ok"
    program = (DEMO / "report_sales.py").read_text()
    container.output(chat, program, "python", path="report.py", args=["sales_clean.xlsx"])
    report = container.get(chat, "sales_report.pdf")
    assert "North" in pypdf.PdfReader(io.BytesIO(report)).pages[0].extract_text()
    return {"sales_report.pdf": report}


def hold_a_run_to_its_limits(container):
    def status(code, **limits):
        return container.call("limits", "run", language="shell", code=code, limits=limits)["status"]

    assert status("sleep 600", timeout_ms=500) == "timeout"
    assert status("dd if=/dev/zero of=/dev/null bs=200M count=1", memory_mb=64) == "out_of_memory"
    said = container.output(
        "limits", "nproc; grep CapEff /proc/self/status; ls /var/lib/sandpool || :"
    )
    assert said.split() == ["1", "CapEff:", "0" * 16]


def change_a_large_workspace(container):
    """It is an overlay on the store, with its writes on a loop device."""
    container.put("large", "zeros", bytes(2_000_000))
    container.output("large", "echo x >>zeros; mkdir -m 700 own; mv zeros own")
    assert "worker.no_disk" not in container.logs()
    assert container.get("large", "own/zeros") == bytes(2_000_000) + b"x\n"


def stop_during_a_run(container, chat):
    """The run lasts until the gateway stops listening. It is answered, and stores late.txt."""
    job = {"language": "shell", "code": "sleep 86400; echo kept | tee late.txt"}
    path, streamed = f"/v1/conversations/{chat}/run", {"Accept": "text/event-stream"}

    def sleepers():
        pids = host.descendants(container.pid)
        return [pid for pid in pids if host.command_line(pid).startswith("sleep")]

    with (
        ThreadPoolExecutor(1) as thread,
        container.send("POST", path, json.dumps(job), headers=streamed) as response,
    ):
        [sleeper] = wait_for(sleepers, "the run")
        stopped = thread.submit(container, "stop")
        wait_for(lambda: not container.is_healthy(), "the drain")
        os.kill(sleeper, signal.SIGTERM)
        *_, result = events_of(response)
        stopped.result()
    assert (result["status"], result["stdout"]) == ("ok", "kept\n")
    assert container.state["ExitCode"] == 0, container.logs()


def work_drain_and_restart(podman, *command):
    """A container's whole life, with the compose file's options. Return the one that follows it."""
    container = Container(podman, COMPOSE_FLAGS, *command).wait_until_ready()
    made = clean_the_sales(container, "chat") | report_the_sales(container, "chat")
    hold_a_run_to_its_limits(container)
    change_a_large_workspace(container)
    key = container.read(container.keys_file)
    stop_during_a_run(container, "chat")
    assert "level=error" not in container.logs()

    container("rm")
    container = Container(podman, COMPOSE_FLAGS, *command).wait_until_ready()

    assert container.read(container.keys_file) == key
    assert {path: container.get("chat", path) for path in made} == made
    assert container.output("chat", "cat late.txt") == "kept\n"
    return container
