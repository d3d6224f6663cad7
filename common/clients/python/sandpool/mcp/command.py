"""The command line of `sandpool-mcp`."""

import argparse
import asyncio
import contextlib
import os
import re
import sys
from pathlib import Path

from mcp.server.stdio import stdio_server

from sandpool import AsyncClient, SandpoolError
from sandpool.mcp import web
from sandpool.mcp.scope import Scope, check_name
from sandpool.mcp.server import STDIO_MESSAGE_MB, build_server


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sandpool-mcp", description="Offer a sandpool pool's tools and files over MCP."
    )
    add = parser.add_argument
    add("--redis", action="append", metavar="URL", help="a pool, repeatable; or SANDPOOL_REDIS")
    add("--prefix", default="sandpool", help="the pool's key prefix")
    add("--conversation", metavar="NAME", help="required for stdio; or SANDPOOL_CONVERSATION")
    add("--tenant", metavar="NAME", help="or SANDPOOL_TENANT")
    add("--user", metavar="NAME", help="whose own skills to use and make; or SANDPOOL_USER")
    add("--context", metavar="NAME", help="keep Python's variables; or SANDPOOL_CONTEXT")
    add("--http", action="store_true", help="serve streamable HTTP rather than stdio")
    add(
        "--max-message-mb",
        type=int,
        metavar="N",
        help=f"the most to send at once; {STDIO_MESSAGE_MB}, or {web.MESSAGE_MB} with --http",
    )
    add = parser.add_argument_group("with --http").add_argument
    add("--host", default="127.0.0.1", help="127.0.0.1 by default; off loopback, needs a token")
    add("--port", type=int, default=8765, help="8765 by default; 0 takes a free one")
    add("--token-file", type=Path, metavar="FILE", help="the bearer token; or SANDPOOL_MCP_TOKEN")
    add("--allow-host", action="append", default=[], metavar="NAME", help="accept this Host")
    add("--allow-origin", action="append", default=[], metavar="URL", help="accept this Origin")
    return parser


def _name(given: str | None, what: str) -> str | None:
    variable = f"SANDPOOL_{what.upper()}"
    name = os.environ.get(variable) if given is None else given
    return None if name is None else check_name(name, variable if given is None else f"--{what}")


def _token(file: Path | None) -> str | None:
    text = file.read_text() if file else os.environ.get("SANDPOOL_MCP_TOKEN")
    if text is None:
        return None
    if not re.fullmatch(r"[!-~]{16,}", text.strip()):
        source = file or "SANDPOOL_MCP_TOKEN"
        raise ValueError(f"{source} must hold 16 or more ASCII characters, without spaces")
    return text.strip()


def _endpoint(options: argparse.Namespace) -> web.Endpoint:
    if not 0 <= options.port <= 65535:
        raise ValueError("--port must be from 0 to 65535")
    token = _token(options.token_file)
    return web.Endpoint(options.host, options.port, token, options.allow_host, options.allow_origin)


def _message_mb(options: argparse.Namespace) -> int:
    given: int | None = options.max_message_mb
    if given is not None and given < 1:
        raise ValueError("--max-message-mb must be 1 or more")
    return given or (web.MESSAGE_MB if options.http else STDIO_MESSAGE_MB)


async def _serve(options: argparse.Namespace) -> None:
    urls = options.redis or [os.environ.get("SANDPOOL_REDIS", "")]
    if not all(urls):
        raise ValueError("no pool is named: give --redis or set SANDPOOL_REDIS")
    scope = Scope(
        _name(options.conversation, "conversation"),
        _name(options.tenant, "tenant"),
        _name(options.user, "user"),
        _name(options.context, "context"),
    )
    if not options.http and scope.conversation is None:
        raise ValueError("stdio needs --conversation or SANDPOOL_CONVERSATION")

    async with AsyncClient(urls, prefix=options.prefix) as client:
        server = build_server(client, scope, _message_mb(options))
        if options.http:
            await web.serve(server, scope, _endpoint(options))
        else:
            async with stdio_server() as (reader, writer):
                await server.run(reader, writer, server.create_initialization_options())


def main() -> None:
    options = _parser().parse_args()
    try:
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(_serve(options))
    except (OSError, ValueError, SandpoolError) as error:
        sys.exit(f"sandpool-mcp: {error}")
