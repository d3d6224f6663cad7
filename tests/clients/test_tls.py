"""The Python client and the MCP server, against a Redis that wants TLS and a certificate."""

import asyncio
import sys
from urllib.parse import urlencode

import mcp
import pytest
import sandpool

from support import ROOT, Node, Scheduler
from support.servers import LOOPBACK, Sentinel, login
from support.tls import Authority, TlsRedis


@pytest.fixture(scope="module")
def urls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    ca = Authority(folder)
    certificate, key = ca.issue()
    query = urlencode(
        {"ssl_ca_certs": ca.certificate, "ssl_certfile": certificate, "ssl_keyfile": key}
    )
    with (
        TlsRedis(folder, ca) as redis,
        Sentinel(folder, redis, options=redis.tls_options) as sentinel,
        Scheduler(folder, login(redis.url, "scheduler")),
        Node(folder, login(redis.url, "node")),
    ):
        yield {
            "direct": login(f"{redis.tcp_url}?{query}", "backend"),
            "sentinel": login(f"rediss+sentinel://{sentinel.host}/main?{query}", "backend"),
        }


@pytest.mark.parametrize("way", ["direct", "sentinel"])
def test_the_python_client_takes_a_ca_and_a_certificate(urls, way):
    with sandpool.Client(urls[way]) as client:
        assert client.conversation(way).run("print(6 * 7)").stdout == "42\n"
    misnamed = urls[way].replace(LOOPBACK, "localhost")
    with sandpool.Client(misnamed) as client, pytest.raises(sandpool.Unavailable, match="mismatch"):
        client.conversation(way).list()


def test_the_mcp_server_takes_a_ca_and_a_certificate(urls):
    words = ["-m", "sandpool.mcp.main", "--redis", urls["direct"]]
    server = mcp.StdioServerParameters(
        command=sys.executable,
        args=[*words, "--conversation", "desk"],
        env={"PYTHONPATH": str(ROOT / "common/clients/python")},
    )

    async def call():
        async with mcp.Client(server) as client:
            return await client.call_tool(
                "run_command", {"explain": "A sum", "command": "expr 6 + 36"}
            )

    assert "42" in asyncio.run(call()).content[0].text
