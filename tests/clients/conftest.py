"""Makes the checkout's clients importable without installing them."""

import fcntl
import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT
from support.scenarios import run

sys.path.insert(0, str(ROOT / "common/clients/python"))

SDKS = ROOT / "tests/clients/sdks"
NODE_CLIENT = ROOT / "common/clients/node"


@pytest.fixture(scope="session")
def node_sdks():
    """The node_modules of sdks/. It is kept in build/ for as long as the lock file stays."""
    folder, pins = ROOT / "build/sdks", (SDKS / "package-lock.json").read_bytes()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "installed").open("a+b") as installed:
        fcntl.flock(installed, fcntl.LOCK_EX)
        installed.seek(0)
        if installed.read() != pins:
            installed.truncate(0)
            for name in ("package.json", "package-lock.json"):
                shutil.copy(SDKS / name, folder)
            command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
            subprocess.run(command, cwd=folder, check=True)
            installed.write(pins)
    return folder / "node_modules"


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """made_once(name, fill) gives a folder that the first of the run's processes to ask fills."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def get(name, fill):
        folder = shared / name
        with (shared / f"{name}.filled").open("a") as mark:
            fcntl.flock(mark, fcntl.LOCK_EX)
            if not os.fstat(mark.fileno()).st_size:
                shutil.rmtree(folder, ignore_errors=True)
                fill(folder)
                mark.write("yes")
        return folder

    return get


@pytest.fixture(scope="session")
def sdk_project(node_sdks, made_once):
    """A folder with the scripts of sdks/, in which the SDKs and the Node client can be imported."""

    def fill(folder):
        shutil.copytree(SDKS, folder)
        package = folder / "node_modules/sandpool"
        package.mkdir(parents=True)
        for each in [*node_sdks.iterdir(), NODE_CLIENT / "node_modules/@types"]:
            (folder / "node_modules" / each.name).symlink_to(each)
        for name in ("package.json", "node_modules"):
            (package / name).symlink_to(NODE_CLIENT / name)
        compiler = NODE_CLIENT / "node_modules/.bin/tsc"
        subprocess.run([compiler, "-p", NODE_CLIENT, "--outDir", package / "dist"], check=True)

    return made_once("sdks", fill)


@pytest.fixture(scope="session")
def project(tmp_path_factory, made_once):
    """A Node project outside the checkout, with the client as `npm pack` ships it.

    The package is packed from a copy, so that the test writes nothing in the checkout.
    """

    def fill(folder):
        source = tmp_path_factory.mktemp("package")
        generated = shutil.ignore_patterns("node_modules", "dist")
        shutil.copytree(NODE_CLIENT, source, ignore=generated, dirs_exist_ok=True)
        (source / "node_modules").symlink_to(NODE_CLIENT / "node_modules")
        tarball = source / run(source, "npm", "pack", "--silent").strip()
        shutil.copytree(ROOT / "tests/clients/node", folder)
        (folder / "package.json").write_text("{}")
        run(folder, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", tarball)

    return made_once("project", fill)
