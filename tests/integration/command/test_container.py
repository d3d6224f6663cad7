"""A node with no more than the compose file grants it."""

import json
import os
import re
import subprocess

import pytest
import yaml

from support import BUILD, MB, ROOT, Pool
from support.container import SERVICE

GRANTED = SERVICE["cap_add"]
LOCK_CGROUPS = """
    for place in $(findmnt -nlt cgroup,cgroup2 -o target); do
        mount -o remount,bind,ro "$place"
    done
    exec "$@"
"""


def contained(capabilities):
    """The words that run a command as an engine would: with read-only cgroups, and only these."""
    kept = ",".join(["-all", *(f"+{name.lower()}" for name in capabilities)])
    return [
        *("unshare", "--mount", "--propagation=private", "sh", "-ec", LOCK_CGROUPS, "-"),
        *("setpriv", "--no-new-privs", "--inh-caps=-all", f"--bounding-set={kept}"),
        *("env", "SANDPOOL_CONTAINER=yes"),
    ]


def run(capabilities, program, *words):
    command = [*contained(capabilities), BUILD / program, *words]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_pool_works_with_the_capabilities_of_the_compose_file(folder, launch):
    pool = Pool(folder)
    pool.command[:0] = contained(GRANTED)
    chat = launch(pool).conversation()
    chat.upload({"zeros": bytes(MB)})

    assert chat.output("import os; os.mkdir('own', 0o700); os.rename('zeros', 'own/zeros')") == ""
    assert chat.output("wc -c <own/zeros", "shell") == f"{MB}\n"
    assert chat.run("sleep 600", "shell", limits={"timeout_ms": 200})["status"] == "timeout"
    assert "level=error" not in pool.logs()
    with open(f"/proc/{pool.pid}/mounts") as mounts:
        assert {line.split()[3][:2] for line in mounts if " cgroup" in line} == {"ro"}


@pytest.mark.parametrize("name", GRANTED)
def test_a_node_that_lacks_a_capability_does_not_start_and_names_the_flag(folder, name):
    others = set(GRANTED) - {name}
    done = run(others, "sandpool-worker", "--redis", f"unix://{folder}/none", "--store", folder)
    assert done.returncode == 1
    assert f"the container needs --cap-add {name};" in done.stderr
    assert os.listdir(folder) == []


def test_doctor_names_the_flags_and_sees_the_cgroups_as_a_node_would():
    findings = json.loads(run(set(GRANTED) - {"KILL"}, "sandpool", "doctor", "--json").stdout)
    assert findings["capabilities"]["remedy"] == "add --cap-add KILL"
    assert findings["mounts"]["verdict"] == findings["cgroups"]["verdict"] == "ok"


def test_the_manifest_and_the_manual_have_the_capabilities_of_the_compose_file():
    *_, node = yaml.safe_load_all((ROOT / "ops/deploy/kubernetes/node.yaml").read_text())
    [container] = node["spec"]["template"]["spec"]["containers"]
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"], "add": GRANTED}
    page = (ROOT / "ops/docs/containers.md").read_text()
    assert sorted(re.findall(r"^\| `([A-Z_]+)` \|", page, re.MULTILINE)) == GRANTED
