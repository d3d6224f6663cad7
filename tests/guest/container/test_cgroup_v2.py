"""The container on cgroup v2, with the compose file's options; `make test-container-guest` runs it.

Loading the archive is too slow under emulation. So Podman gets a root that is put together
from the folders of which `make container` made the layers, and the image's settings as options.
"""

import json
import os
import subprocess

import machine
import pytest

from support import BUILD, container_checks, host
from support.container import COMPOSE_FLAGS, CONFIG, SERVICE, Container, Podman

COMMAND = [*CONFIG["Cmd"], *machine.PATIENT_OPTIONS]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root, upper, work = (tmp_path_factory.mktemp(name) for name in ("root", "upper", "work"))
    root.chmod(0o755)
    upper.chmod(0o755)
    layers = [(BUILD / "container" / name / "root").resolve() for name in ("programs", "system")]
    options = f"lowerdir={layers[0]}:{layers[1]},upperdir={upper},workdir={work}"
    subprocess.run(["mount", "-t", "overlay", "-o", options, "overlay", root], check=True)
    image = root / "usr/local/lib/sandpool/image"
    subprocess.run(["mount", "--bind", os.environ["SANDBOX_IMAGE"], image], check=True)
    yield root
    subprocess.run(["umount", "--recursive", root], check=True)


@pytest.fixture
def podman(root):
    with Podman("/var/tmp/podman") as podman:
        podman.image = [f"--env={variable}" for variable in CONFIG["Env"]]
        podman.image += [f"--entrypoint={json.dumps(CONFIG['Entrypoint'])}", "--rootfs", root]
        yield podman


def test_it_keeps_to_its_cgroup_can_be_entered_and_starts_again_after_a_kill(podman):
    container = Container(podman, COMPOSE_FLAGS, *COMMAND).wait_until_ready()
    container.output("chat", "echo kept >a.txt")

    [own] = machine.CGROUPS.rglob(f"libpod-{container.id}")
    places = {machine.cgroup_of(pid) for pid in [container.pid, *host.children(container.pid)]}
    assert places == {own / "sandpool.daemons"}
    assert list(machine.CGROUPS.rglob("sandpool-up-*")) == list(own.glob("sandpool-up-*")) != []

    # The container's own cgroup can hold no process now, so the engine has to find another.
    # Under emulation it needs longer for that than the health check is allowed.
    container("exec", *SERVICE["healthcheck"]["test"][1:])
    findings = json.loads(container("exec", "sandpool", "doctor", "--json", check=False).stdout)
    assert findings["cgroups"]["detail"].startswith("v2")
    assert {name: it for name, it in findings.items() if it["verdict"] == "failed"} == {}

    container("stop --time=0")
    assert container.start().output("chat", "cat a.txt") == "kept\n"


def test_it_does_the_main_job_drains_and_has_the_files_after_a_restart(podman):
    container_checks.work_drain_and_restart(podman, *COMMAND)
