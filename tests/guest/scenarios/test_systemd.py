"""The installed units, set up as ops/docs/deployment.md says, and run by a real systemd."""

import json
import os
import shutil
import signal
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import machine
import pytest
from systemd import Systemd

from support import wait_until
from support.held import find_process
from support.processes import BUILD, START_S
from support.servers import LOOPBACK, AclRedis, free_port, password

ETC = Path("/etc/sandpool")
KEY, NEW_KEY = "a" * 64, "b" * 64
PARTS = ["scheduler", "node", "gateway", "dashboard"]
SLOW = " ".join(machine.PATIENT_OPTIONS)
CLEAN_END = {"ActiveState": "inactive", "Result": "success"}


@pytest.fixture(scope="module")
def systemd(tmp_path_factory):
    shutil.copytree(BUILD / "guest-install/etc/sandpool", ETC)
    with Path("/etc/group").open("a") as groups:
        groups.write("sandpool-keys:x:900:\n")
    with Systemd(tmp_path_factory.mktemp("systemd")) as systemd:
        yield systemd


def write_env(name, **variables):
    file = ETC / f"{name}.env"
    file.touch(0o600)
    file.write_text("".join(f"{key}={value}\n" for key, value in variables.items()))


def wait_for_log(systemd, unit, words, times=1):
    def is_logged():
        time.sleep(5)
        journal = systemd.journal(unit)
        assert "Failed with result 'exit-code'" not in journal
        return journal.count(words) >= times

    try:
        wait_until(is_logged, f"{unit} to log {words!r}", START_S)
    except AssertionError as error:
        error.add_note(systemd.journal(unit))
        raise


def http(url, key=None, body=None):
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"} if key else {}
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=START_S) as answer:
        return answer.read().decode()


def stop(systemd, unit):
    systemd.run("systemctl", "stop", unit)
    assert systemd.show(unit, *CLEAN_END) == CLEAN_END, systemd.journal(unit)
    assert "level=error" not in systemd.journal(unit)


def run(address, key, code, language="python"):
    job = {"language": language, "code": code}
    result = json.loads(http(f"http://{address}/v1/conversations/chat/run", key, job))
    assert result["status"] == "ok", result
    return result["stdout"]


def drain_during_a_run(systemd, address, key, drainers):
    """`drainers` maps each unit to stop, in order, to the event that says that it is draining."""
    code = "(exec -a held sleep 600); echo drained | tee note"
    output = ThreadPoolExecutor().submit(run, address, key, code, "shell")
    pid = wait_until(
        lambda: find_process(systemd, "held") or (output.done() and pytest.fail(output.result())),
        "the run to block",
        START_S,
    )
    for unit, event in drainers.items():
        systemd.run("systemctl", "stop", "--no-block", unit)
        wait_for_log(systemd, unit, event)
    os.kill(pid, signal.SIGPIPE)
    assert output.result() == "drained\n"


def test_the_unit_of_a_whole_pool_runs_a_job_survives_a_crash_and_drains(systemd):
    address, keys = f"{LOOPBACK}:{free_port()}", Path("/var/lib/sandpool/keys")
    write_env("pool", OPTIONS=f"--workers 1 --listen {address} {SLOW}")
    systemd.run("systemctl", "enable", "--now", "sandpool")
    wait_for_log(systemd, "sandpool", "\nready")
    first_key = keys.read_text().split()[0]
    assert run(address, first_key, "print(6 * 7, file=open('answer', 'w'))") == ""

    keys.write_text(keys.read_text().replace(first_key, NEW_KEY))
    systemd.run("systemctl", "reload", "sandpool")
    wait_for_log(systemd, "sandpool", "keys.loaded", times=2)
    assert run(address, NEW_KEY, "cat answer", "shell") == "42\n"

    systemd.run("systemctl", "kill", "--kill-who=main", "--signal=KILL", "sandpool")
    wait_for_log(systemd, "sandpool", "\nready", times=2)
    assert run(address, NEW_KEY, "cat answer", "shell") == "42\n"

    drain_during_a_run(systemd, address, NEW_KEY, {"sandpool": "gateway.draining"})
    stop(systemd, "sandpool")


def test_the_units_of_the_parts_serve_http_and_drain(systemd, tmp_path):
    listen = {name: f"{LOOPBACK}:{free_port()}" for name in ("gateway", "dashboard")}
    keys = ETC / "keys"
    keys.touch(0o640)
    keys.write_text(f"{KEY} acme\n")
    shutil.chown(keys, group=900)
    with AclRedis(tmp_path) as redis:
        for part in PARTS:
            write_env(
                part,
                SANDPOOL_REDIS=redis.tcp_url.replace("://", f"://{part}@"),
                SANDPOOL_REDIS_PASSWORD=password(part),
                LISTEN=listen.get(part, ""),
                OPTIONS=f"--cpus 1 {SLOW}" if part == "node" else SLOW,
            )
        systemd.run("systemctl", "enable", "--now", *(f"sandpool-{part}" for part in PARTS))
        for part in PARTS:
            wait_for_log(systemd, f"sandpool-{part}", "\nready")
        assert run(listen["gateway"], KEY, "print(6 * 7)") == "42\n"
        assert "sandpool_" in http(f"http://{listen['dashboard']}/metrics")
        gateway = systemd.show("sandpool-gateway", "MainPID")["MainPID"]
        assert systemd.run("stat", "--format=%u", f"/proc/{gateway}") != "0\n"

        keys.write_text(f"{NEW_KEY} acme\n")
        systemd.run("systemctl", "reload", "sandpool-gateway")
        wait_for_log(systemd, "sandpool-gateway", "keys.loaded", times=2)
        # Stopped together, the node would wait for the gateway, which is ordered after it.
        drainers = {f"sandpool-{part}": f"{part}.draining" for part in ("node", "gateway")}
        drain_during_a_run(systemd, listen["gateway"], NEW_KEY, drainers)
        for part in PARTS:
            stop(systemd, f"sandpool-{part}")
