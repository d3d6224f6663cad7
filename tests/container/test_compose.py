"""The container with exactly the options of ops/deploy/compose.yaml, and that file's companions."""

import json
import os
import subprocess

import yaml

from support import ROOT, container_checks
from support.container import COMPOSE_FLAGS, CONFIG, SERVICE, Container, wait_for

DEPLOY = ROOT / "ops/deploy"


def test_it_does_the_main_job_drains_and_has_the_files_after_a_restart(podman):
    container = container_checks.work_drain_and_restart(podman)
    wait_for(lambda: container("healthcheck run", check=False).returncode == 0, "its health check")


def test_it_does_the_main_job_under_gvisor_with_the_same_options(podman):
    command = [*CONFIG["Cmd"], "--workers=1", "--set=isolation=gvisor"]
    command.append("--set=limits.timeout_ms=300000")  # for LibreOffice on a busy machine
    container = Container(podman, COMPOSE_FLAGS, *command).wait_until_ready()

    assert container.output("chat", "uname -r") == "4.4.0\n", "the kernel should be gVisor's"
    container_checks.clean_the_sales(container, "chat")
    container_checks.report_the_sales(container, "chat")
    container_checks.hold_a_run_to_its_limits(container)
    container_checks.change_a_large_workspace(container)
    container("stop")
    assert container.state["ExitCode"] == 0
    assert "level=error" not in container.logs()


def test_it_starts_again_after_it_was_killed(podman):
    command = [*CONFIG["Cmd"], "--set=python.preload=false"]
    container = Container(podman, COMPOSE_FLAGS, *command).wait_until_ready()
    container.output("chat", "echo kept >a.txt")
    container("stop --time=0")
    assert container.start().output("chat", "cat a.txt") == "kept\n"


def configure(*files, **variables):
    words = [word for file in files for word in ("-f", file)]
    return subprocess.run(
        ["docker-compose", *words, "config"],
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


def test_docker_compose_accepts_the_file():
    done = configure(DEPLOY / "compose.yaml")
    assert (done.returncode, done.stderr) == (0, "")
    assert yaml.safe_load(done.stdout)["services"]["sandpool"]["cap_add"] == SERVICE["cap_add"]


def joined(folder, product, service):
    """The environment that the product's service gets, beside a stand-in for its own file."""
    (folder / "own.yaml").write_text(json.dumps({"services": {service: {"image": "own"}}}))
    files = folder / "own.yaml", DEPLOY / "compose.yaml", DEPLOY / f"compose.{product}.yaml"
    assert "put the key in .env" in configure(*files, SANDPOOL_KEY="").stderr
    done = configure(*files, SANDPOOL_KEY="abc")
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"][service]["environment"]


def test_librechat_gets_the_gateways_url_with_the_key(tmp_path):
    urls = set(joined(tmp_path, "librechat", "api").values())
    assert urls == {"http://abc@sandpool:8080/librechat/v1"}


def test_open_webui_gets_a_connection_with_the_key(tmp_path):
    text = joined(tmp_path, "open-webui", "open-webui")["TERMINAL_SERVER_CONNECTIONS"]
    [connection] = json.loads(text)
    assert connection["key"] == "abc"
    assert connection["url"] == "http://sandpool:8080/open-webui/per-chat"
