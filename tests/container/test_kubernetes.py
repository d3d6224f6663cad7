"""The manifests, without a cluster: their schemas, and their containers under Podman."""

import hashlib
import os
import subprocess
import sys

import pytest
import yaml

from support import BUILD, ROOT, container_checks
from support.container import Container, wait_for

FOLDER = ROOT / "ops/deploy/kubernetes"
FILES = yaml.safe_load((FOLDER / "kustomization.yaml").read_text())["resources"]
PODS = {
    document["metadata"]["name"]: document["spec"]["template"]["spec"]
    for file in FILES
    for document in yaml.safe_load_all((FOLDER / file).read_text())
    if "template" in document.get("spec", {})
}
USERS = ["backend", "gateway", "scheduler", "node", "dashboard", "replica", "sentinel", "admin"]
KEY = "key-of-acme-0123456789abcdef"


def validate(version, *files):
    return subprocess.run(
        [sys.executable, "-m", "kubernetes_validate", "--strict", "-k", version, *files],
        env=os.environ | {"PYTHONPATH": str(BUILD / "kubernetes-validate")},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("version", ["1.30", "1.36"])
def test_every_manifest_fits_its_schema(version):
    assert {*FILES, "kustomization.yaml"} == {file.name for file in FOLDER.glob("*.yaml")}
    done = validate(version, *(FOLDER / file for file in FILES))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "WARN" not in done.stdout + done.stderr


def test_the_schema_check_sees_a_misspelt_field(tmp_path):
    (tmp_path / "a.yaml").write_text(
        (FOLDER / "node.yaml").read_text().replace("runAsUser", "user")
    )
    assert validate("1.30", tmp_path / "a.yaml").returncode != 0


def make_secrets():
    """As the manual says to."""
    acl = (ROOT / "ops/deploy/redis.acl").read_text()
    for user in USERS:
        acl = acl.replace(f"{user.upper()}_SHA256", hashlib.sha256(user.encode()).hexdigest())
    return {
        "redis": {"sandpool.acl": acl} | {f"{user}.password": f"{user}\n" for user in USERS},
        "gateway": {"keys": f"{KEY} acme\n"},
        "dashboard": {"token": "token-0123456789abcdef"},
    }


def fill(folder, volume, group):
    """Make a volume's folder as a kubelet would."""
    folder.mkdir(parents=True)
    files, mode = {}, 0o644
    if "configMap" in volume:
        files = {"sandpool.ini": (FOLDER / "sandpool.ini").read_text()}
    elif secret := volume.get("secret"):
        files, mode = make_secrets()[secret["secretName"]], secret["defaultMode"]
        files = {item["path"]: files[item["key"]] for item in secret.get("items", [])} or files
    for name, text in files.items():
        (folder / name).write_text(text)
        (folder / name).chmod(mode)
        os.chown(folder / name, 0, group)
    os.chown(folder, 0, group)
    folder.chmod(0o775)
    return folder


def start(podman, folder, name, *flags):
    pod = PODS[name]
    [spec] = pod["containers"]
    security = pod.get("securityContext", {}) | spec["securityContext"]
    group = security.get("fsGroup", 0)
    flags = [*flags, f"--user={security['runAsUser']}:{group}", "--image-volume=ignore"]
    flags += [f"--read-only={security['readOnlyRootFilesystem']}", "--read-only-tmpfs=false"]
    for verb, names in security["capabilities"].items():
        flags += [f"--cap-{verb}={name}" for name in names]
    if security["seccompProfile"]["type"] == "Unconfined":
        flags += [f"--security-opt={kind}=unconfined" for kind in ("seccomp", "apparmor")]
    for variable in spec.get("env", []):
        source = variable["valueFrom"]["secretKeyRef"]
        flags.append(f"--env={variable['name']}={make_secrets()[source['name']][source['key']]}")
    volumes = {volume["name"]: volume for volume in pod["volumes"]}
    for mount in spec["volumeMounts"]:
        source = fill(folder / mount["name"], volumes.get(mount["name"], {}), group)
        access = "ro" if mount.get("readOnly") else "rw"
        flags.append(f"--volume={source}:{mount['mountPath']}:{access}")
    return Container(podman, flags, *spec["args"])


def wait_for_probe(container, name):
    probe = PODS[name]["containers"][0]["readinessProbe"]["exec"]["command"]

    def passes():
        assert container.state["Running"], container.logs()
        return container("exec", *probe, check=False).returncode == 0

    wait_for(passes, f"the {name}'s probe")


def test_the_pods_containers_form_a_pool_and_stop_cleanly(podman, tmp_path):
    """They share one network namespace, in which `redis` is loopback."""
    redis = start(podman, tmp_path / "redis", "redis")
    (tmp_path / "hosts").write_text("127.0.0.1 redis\n")
    beside = f"--network=container:{redis.id}", f"--volume={tmp_path}/hosts:/etc/hosts:ro"
    names = ["scheduler", "scheduler", "node", "dashboard", "gateway"]
    started = [
        start(podman, tmp_path / str(index), name, *beside) for index, name in enumerate(names)
    ]
    *probed, dashboard, gateway = started
    for container, name in zip(probed, names, strict=False):
        wait_for_probe(container, name)
    gateway.keys_file = "/etc/sandpool/gateway/keys"
    gateway.wait_until_ready()

    container_checks.clean_the_sales(gateway, "chat")
    container_checks.hold_a_run_to_its_limits(gateway)
    assert gateway.request("GET", "/openapi.json", with_key=False).status == 200
    assert "ready" in dashboard.logs()

    for container in [*reversed(started), redis]:
        container("stop --time=120")
        assert container.state["ExitCode"] == 0, container.logs()
