"""`sandpool doctor` names what a container lacks, as the flags to add."""

import json
import shlex

import pytest

from support.container import COMPOSE_FLAGS


def remedies(podman, flags):
    flags = [flag for flag in flags if not flag.startswith("--restart")]
    done = podman.run(flags, "sandpool", "doctor", "--json", check=False)
    assert done.stdout, done.stderr
    return {name: it["remedy"] for name, it in json.loads(done.stdout).items() if it.get("remedy")}


def without(start):
    return [flag for flag in COMPOSE_FLAGS if not flag.startswith(start)]


def test_the_compose_files_options_lack_nothing(podman):
    assert remedies(podman, COMPOSE_FLAGS) == {}


def test_its_flags_are_all_that_a_plain_container_needs(podman):
    found = remedies(podman, [])
    asked = [found[check] for check in ("capabilities", "system-calls", "devices")]
    flags = [word for remedy in asked for word in shlex.split(remedy.removeprefix("add "))]
    assert remedies(podman, flags).keys() <= {"limits"}


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        (without("--cap-add=KILL"), "add --cap-add KILL"),
        (without("--tmpfs"), "add --tmpfs /run"),
        (without("--device="), "add --device /dev/loop-control"),
        (without("--device-cgroup-rule"), "add --device-cgroup-rule 'b 7:* rwm'"),
        (
            [*without("--volume=sandpool-disks"), "--tmpfs=/var/tmp"],
            "add --volume sandpool-disks:/var/tmp",
        ),
        ([*COMPOSE_FLAGS, "--pids-limit=50"], "add --pids-limit -1"),
        ([*COMPOSE_FLAGS, "--user=1000"], "add --user 0"),
        (
            [*COMPOSE_FLAGS, "--memory=100m"],
            "raise --memory, or give it fewer CPUs with --cpuset-cpus",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_names_the_one_thing_that_is_wrong(podman, flags, remedy):
    assert remedy in remedies(podman, flags).values()


def test_it_finds_a_profile_that_forbids_pivot_root_as_dockers_does(podman, tmp_path):
    rule = {"names": ["pivot_root"], "action": "SCMP_ACT_ERRNO"}
    profile = tmp_path / "seccomp.json"
    profile.write_text(json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [rule]}))
    flags = [*without("--security-opt=seccomp"), f"--security-opt=seccomp={profile}"]
    assert remedies(podman, flags) == {"system-calls": "add --security-opt seccomp=unconfined"}


def test_a_plain_container_stops_at_once_and_names_the_flags(podman):
    done = podman.run([], check=False)
    assert done.returncode == 1
    assert "--cap-add SYS_ADMIN" in done.stderr
    assert "sandpool doctor" in done.stderr
