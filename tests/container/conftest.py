"""`make test-container` runs these tests, on the archive that `make container` wrote.

Podman's storage is removed afterwards. To keep it, and so unpack the large layer only once, name a
short path in SANDPOOL_PODMAN_STORAGE.
"""

import contextlib
import json
import os
import tarfile
import tempfile

import pytest

from support import BUILD
from support.container import SERVICE, Podman

ARCHIVE = BUILD / "sandpool.oci.tar"


@pytest.fixture(scope="session")
def loaded():
    with contextlib.ExitStack() as stack:
        folder = os.environ.get("SANDPOOL_PODMAN_STORAGE") or stack.enter_context(
            tempfile.TemporaryDirectory(prefix="sp-", dir="/var/tmp")
        )
        podman = stack.enter_context(Podman(folder))
        with tarfile.open(ARCHIVE) as archive:
            [image] = json.load(archive.extractfile("manifest.json"))
        present = podman("images", "--quiet", "--no-trunc", SERVICE["image"], check=False).stdout
        if os.path.basename(image["Config"]) not in present:
            podman("load", "--input", ARCHIVE)
        yield podman


@pytest.fixture
def podman(loaded):
    yield loaded
    loaded.clear()
