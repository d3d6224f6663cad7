"""These tests add to the keys file, so each file of them has a gateway of its own."""

import pytest

from support.gateway import Gateway


@pytest.fixture(scope="module")
def gateway(pool, tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway"), pool.url) as started:
        yield started
