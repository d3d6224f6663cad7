"""`make install`, what it installs, and the backup that ops/docs/deployment.md describes."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support import BUILD, ROOT, Pool, Redis
from support.processes import Daemon

# Installing links programs of its own, which a sanitizer's objects cannot be part of.
# The first test also waits for that, and perhaps for a copy of the image.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

CONFINED = ["sandpool-dashboard", "sandpool-gateway", "sandpool-scheduler"]
UNITS = ["sandpool", "sandpool-node", *CONFINED]
SETTING = re.compile(r"^#(\w+) = ?(.*)$", re.MULTILINE)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def make(sources, target, **variables):
    words = [f"{name}={value}" for name, value in variables.items()]
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    return run("make", "--assume-old=setup", target, *words, cwd=sources, env=environment)


def copy_sources(target):
    """Copy the checkout, with those built objects that do not depend on the image's path."""
    target.mkdir()
    parts = ["Makefile", "README.md", "common", "ops", "scheduler", "schemas", "worker"]
    run("cp", "--archive", *parts, target, cwd=ROOT)
    objects = shutil.copytree(BUILD / "objects", target / "build/install/objects")
    for rule in list(objects.rglob("*.d")):
        if "image_path.h" in rule.read_text():
            rule.with_suffix(".o").unlink()
        rule.unlink()
    return target


def files_in(top):
    return {str(path.relative_to(top)) for path in top.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def place():
    """Not in /tmp, which may be too small for an image and too far from the cache for links."""
    with tempfile.TemporaryDirectory(prefix="sp-", dir="/var/tmp") as name:
        yield Path(name)


@pytest.fixture(scope="module")
def prefix(place):
    """An installation whose sources are gone."""
    clone = copy_sources(place / "clone")
    make(clone, "install", PREFIX=place / "prefix")
    shutil.rmtree(clone)
    return place / "prefix"


@pytest.fixture(scope="module")
def sources(place):
    return copy_sources(place / "sources")


@pytest.fixture
def small_cache(sources, tmp_path, monkeypatch):
    """A cache whose image is one file, for tests that only copy it. Gives that file."""
    monkeypatch.setenv("SANDPOOL_CACHE", str(tmp_path / "cache"))
    facts = Path(run(sources / "ops/image/build", "--path").strip(), "etc/sandpool/image.json")
    facts.parent.mkdir(parents=True)
    facts.write_text("{}")
    os.utime(facts, (0, 0))
    return facts


def unit_command(prefix, unit, state):
    """Return a unit's ExecStart, with `state` in the place of /var/lib/sandpool."""
    text = (prefix / f"lib/systemd/system/{unit}.service").read_text()
    line = re.search(r"^ExecStart=(.*) \$OPTIONS$", text, re.MULTILINE)[1]
    return line.replace("/var/lib/sandpool", str(state)).replace("${LISTEN}", "127.0.0.1:0").split()


def test_an_installed_pool_runs_a_job_without_the_clone_or_the_cache(prefix, folder, launch):
    cache = os.environ.get("SANDPOOL_CACHE", "/var/cache/sandpool")
    hide_cache = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', cache]
    launch(Daemon([*hide_cache, *unit_command(prefix, "sandpool", folder), "--workers", 1], folder))
    (folder / "sales.csv").write_text("amount\n40\n2\n")
    code = "import pandas; print(pandas.read_csv('sales.csv').amount.sum())"
    job = ["--redis", f"unix://{folder}/redis.sock", "--attach", "sales.csv", "--code", code]
    assert "42" in run(prefix / "bin/sandpool", "run", *job, cwd=folder).splitlines()


def test_the_fleets_units_start_a_pool(prefix, folder, launch):
    redis = launch(Redis(folder))
    (prefix / "etc/sandpool/keys").write_text(f"{'k' * 32} acme\n")
    options = {
        "sandpool-scheduler": [],
        "sandpool-dashboard": [],
        "sandpool-gateway": [],
        "sandpool-node": ["--name", folder.name, "--cpus", max(os.sched_getaffinity(0))],
    }
    for unit, words in options.items():
        command = unit_command(prefix, unit, folder) + words
        launch(Daemon(command, folder, {"SANDPOOL_REDIS": redis.url}))
    assert redis.client.conversation().output("echo hello", "shell") == "hello\n"


def test_systemd_accepts_the_units(prefix):
    run(ROOT / "ops/setup", "--packages", "systemd")
    units = sorted((prefix / "lib/systemd/system").iterdir())
    assert {unit.stem for unit in units} == set(UNITS)
    # A misspelt key is only a warning, so the exit status is not enough.
    assert "sandpool" not in run("systemd-analyze", "verify", "--man=no", *units)
    for name in CONFINED:
        unit = prefix / f"lib/systemd/system/{name}.service"
        run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)


def test_the_settings_file_has_every_default(prefix, folder):
    text = (prefix / "etc/sandpool/sandpool.ini").read_text()
    top, *sections = re.split(r"^\[(\w+)\]$", text, flags=re.MULTILINE)
    listed = dict(SETTING.findall(top))
    for name, body in zip(sections[::2], sections[1::2], strict=True):
        listed |= {f"{name}.{key}": value for key, value in SETTING.findall(body)}

    # tests/unit/test_settings.c holds the manual's keys and defaults to the programs' own.
    manual = (ROOT / "ops/docs/settings.md").read_text()
    rows = re.findall(r"^\| `([\w.]+)` \|([^|]*)\|", manual, re.MULTILINE)
    [image] = (prefix / "lib/sandpool/images").iterdir()
    paths = {"image": str(image), "gvisor.runsc": run(ROOT / "ops/fetch-runsc", "--path").strip()}
    assert listed == {key: cell.strip(" `") for key, cell in rows} | paths

    (folder / "all.ini").write_text(SETTING.sub(r"\1 = \2", text))
    assert str(image) in run(prefix / "bin/sandpool", "doctor", "--config", folder / "all.ini")


def test_the_installed_manual_is_whole(prefix):
    share = prefix / "share/sandpool"
    expected = {"schemas/job.schema.json", "ops/deploy/redis.acl", "ops/deploy/tight.ini"}
    assert expected <= files_in(share)
    for page in share.glob("ops/docs/*.md"):
        for link in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name} links to {link}"


def test_destdir_holds_everything_and_is_named_nowhere(sources, small_cache, tmp_path):
    stage, target = tmp_path / "the destdir", Path("/opt/sandpool-staged")
    make(sources, "install", DESTDIR=stage, PREFIX=target)
    top = stage / target.relative_to("/")
    assert not target.exists()
    assert len(files_in(stage)) == len(files_in(top))
    assert [name for name in files_in(top) if b"the destdir" in (top / name).read_bytes()] == []
    [image] = (top / "lib/sandpool/images").iterdir()
    assert bytes(target / image.relative_to(top)) in (top / "bin/sandpool-worker").read_bytes()
    assert not (image / "etc/sandpool/image.json").samefile(small_cache)


def test_upgrading_and_uninstalling_keep_the_settings(sources, small_cache, tmp_path):
    stage = tmp_path / "stage"
    settings = stage / "etc/sandpool/sandpool.ini"
    make(sources, "install", DESTDIR=stage)
    settings.write_text("clerks = 7\n")
    small_cache.touch()
    assert "Keeping" in make(sources, "install", DESTDIR=stage)
    assert len(list((stage / "usr/local/lib/sandpool/images").iterdir())) == 2

    (stage / "usr/local/bin/other").touch()
    make(sources, "uninstall", DESTDIR=stage)
    assert files_in(stage) == {"etc/sandpool/sandpool.ini", "usr/local/bin/other"}
    assert settings.read_text() == "clerks = 7\n"


def test_the_image_can_stay_in_the_cache(sources, small_cache, tmp_path):
    top = tmp_path / "prefix"
    make(sources, "install", PREFIX=top, WITH_IMAGE="no")
    assert not (top / "lib/sandpool").exists()
    assert bytes(small_cache.parents[2]) in (top / "bin/sandpool-worker").read_bytes()


@pytest.mark.parametrize(
    ("name", "value"), [("PREFIX", "relative"), ("PREFIX", "/a b"), ("WITH_IMAGE", "maybe")]
)
def test_a_bad_variable_is_refused_by_name(sources, tmp_path, name, value):
    with pytest.raises(AssertionError, match=f"{name} must be"):
        make(sources, "install", DESTDIR=tmp_path, **{name: value})
    assert list(tmp_path.iterdir()) == []


def test_a_tar_of_a_stopped_store_restores_without_redis(folder):
    backup, count = folder / "store.tar", "echo run >>count"
    with Pool(folder) as pool:
        chat = pool.conversation()
        chat.upload({"note.txt": "draft"})
        chat.upload({"note.txt": "final"})
        chat.output(count, "shell", id="count")
        history = chat.call("history")["history"]
    run("tar", "-C", pool.store, "-cf", backup, ".")
    shutil.rmtree(pool.dir)

    pool.store.mkdir(mode=0o700, parents=True)
    run("tar", "-C", pool.store, "-xf", backup)
    with pool:
        assert chat.call("history")["history"] == history
        assert chat.download("note.txt", revision=1) == b"draft"
        assert chat.shell(count, id="count")["duplicate"]
        assert chat.output("cat note.txt count", "shell") == "finalrun\n"
