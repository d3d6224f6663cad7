"""Set-up on a host that cannot work."""

import subprocess

import pytest

from support import ROOT

AS_RELEASE = 'mount --bind "$0" /etc/os-release && exec "$@"'


@pytest.mark.parametrize(
    ("name", "codenames"),
    [
        ("Ubuntu 22.04.5 LTS", "VERSION_CODENAME=jammy\nUBUNTU_CODENAME=jammy"),
        ("Linux Mint 21.3", "VERSION_CODENAME=virginia\nUBUNTU_CODENAME=jammy"),
        ("Debian GNU/Linux 11 (bullseye)", "VERSION_CODENAME=bullseye"),
    ],
)
def test_an_old_release_is_refused_before_anything_is_done(tmp_path, name, codenames):
    release = tmp_path / "os-release"
    release.write_text(f'PRETTY_NAME="{name}"\n{codenames}\n')
    command = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        AS_RELEASE,
        release,
        ROOT / "ops/setup",
        "--no-tests",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(f"setup: {name} is too old: its Redis is older than 7")
    assert "container" in done.stderr
