"""The streamable HTTP transport, and the checks that a request must pass to reach it."""

import hmac
import ipaddress
import signal
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import uvicorn
from mcp.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette import types as asgi
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response

from sandpool.mcp.calls import RUN_TOOLS
from sandpool.mcp.host import MB
from sandpool.mcp.scope import Scope

PATH = "/mcp"
# The default `limits.job_mb` as base64, and the message around it.
MESSAGE_MB = 90
_DRAIN_S = 5


@dataclass(frozen=True)
class Endpoint:
    """Where to listen, and whom to let in."""

    host: str
    port: int
    token: str | None
    allowed_hosts: Sequence[str]
    allowed_origins: Sequence[str]

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    @property
    def url_host(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host

    def listen(self) -> socket.socket:
        """Open the port. Raises ValueError, before binding, if that would expose the pool."""
        if not self.is_loopback and self.token is None:
            raise ValueError(
                f"{self.host} is not a loopback address, so it needs a token: "
                "give --token-file or set SANDPOOL_MCP_TOKEN"
            )
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        return socket.create_server((self.host, self.port), family=family)

    def security(self) -> TransportSecuritySettings:
        """Off loopback the server's names are unknown, and the token stops DNS rebinding."""
        names = ["localhost", "127.0.0.1", "[::1]", self.url_host, *self.allowed_hosts]
        return TransportSecuritySettings(
            validate_host=self.is_loopback or bool(self.allowed_hosts),
            allowed_hosts=[*names, *(f"{name}:*" for name in names)],
            allowed_origins=list(self.allowed_origins),
        )


class _App:
    """Answers in plain JSON, except for runs, whose progress needs an event stream.

    The SDK's client refuses an event over 1 MiB, which pictures and files often exceed. Clients
    name the tool in a header from protocol 2026-07-28 on, and those have no session to split.
    """

    def __init__(self, server: Server[Any], scope: Scope, endpoint: Endpoint) -> None:
        self._scope = scope
        self._token = endpoint.token
        self.plain, self.streaming = (
            StreamableHTTPSessionManager(
                server,
                json_response=as_json,
                json_cancel_on_disconnect=as_json,
                security_settings=endpoint.security(),
                max_request_body_size=MESSAGE_MB * MB,
            )
            for as_json in (True, False)
        )

    async def __call__(self, request: asgi.Scope, receive: asgi.Receive, send: asgi.Send) -> None:
        headers = Headers(scope=request)
        if refusal := self._refusal(request["path"], headers):
            await refusal(request, receive, send)
            return
        is_run = headers.get("mcp-name") in RUN_TOOLS and "mcp-session-id" not in headers
        await (self.streaming if is_run else self.plain).handle_request(request, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Response | None:
        if self._token is not None and not _bears(headers, self._token):
            challenge = {"WWW-Authenticate": "Bearer"}
            return PlainTextResponse("The bearer token is missing or wrong", 401, challenge)
        if path.rstrip("/") != PATH:
            return PlainTextResponse(f"The MCP endpoint is {PATH}", 404)
        try:
            self._scope.resolve(headers)
        except ValueError as error:
            return PlainTextResponse(str(error), 400)
        return None


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.encode())


async def serve(server: Server[Any], scope: Scope, endpoint: Endpoint) -> None:
    """Serve until SIGINT or SIGTERM."""
    listener = endpoint.listen()
    app = _App(server, scope, endpoint)
    web = uvicorn.Server(
        uvicorn.Config(
            app, lifespan="off", ws="none", log_level="warning", timeout_graceful_shutdown=_DRAIN_S
        )
    )
    # uvicorn raises the signal again once it has stopped, which would skip cancelling the runs.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, web.handle_exit)
    async with app.plain.run(), app.streaming.run():
        print(f"ready at http://{endpoint.url_host}:{listener.getsockname()[1]}{PATH}", flush=True)
        await web.serve([listener])
