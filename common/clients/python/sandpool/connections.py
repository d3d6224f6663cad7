"""A few connections to one Redis. Nothing is retried unasked: only a job knows if that is safe."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import unquote, urlsplit

from redis import exceptions
from redis.asyncio import ConnectionPool
from redis.asyncio.connection import parse_url
from redis.asyncio.sentinel import (
    MasterNotFoundError,
    Sentinel,
    SentinelConnectionPool,
    SentinelManagedSSLConnection,
)

T = TypeVar("T")

COMMAND_CONNECTIONS = 4
REDIS_ERRORS = (exceptions.RedisError, OSError, asyncio.TimeoutError)

_SENTINEL_PORT = 26379
_SENTINEL_TIMEOUT_S = 2
_RENEWAL_SPACING_S = 1
_MOST_HANG_UPS = 3
_PASSING_REFUSALS = (
    exceptions.ReadOnlyError,
    exceptions.OutOfMemoryError,
    exceptions.TryAgainError,
    exceptions.ClusterDownError,
)
# redis-py has no classes for these.
_PASSING_CODES = ("BUSY", "MISCONF", "NOREPLICAS", "UNBLOCKED")
_LASTING_SIGNS = (
    "username-password pair",
    "Authentication required",
    "CERTIFICATE_VERIFY_FAILED",
    "ALERT_CERTIFICATE",
    "ALERT_UNKNOWN_CA",
)


class TooLarge(Exception):
    """Redis hangs up on one command each time, and answers others."""


@dataclass(frozen=True)
class Settings:
    tenant: str | None = None
    prefix: str = "sandpool"
    patience: float = 60
    socket_timeout: float = 15
    password: str | None = field(default=None, repr=False)
    sentinel_password: str | None = field(default=None, repr=False)


def is_lasting(error: BaseException) -> bool:
    """Tell a mistake in the configuration from an outage."""
    if isinstance(error, exceptions.ResponseError):
        passing = isinstance(error, _PASSING_REFUSALS) or str(error).startswith(_PASSING_CODES)
        return not passing and not _is_hang_up(error)
    return isinstance(error, exceptions.AuthenticationError) or any(
        sign in str(error) for sign in _LASTING_SIGNS
    )


def is_refusal(error: BaseException) -> bool:
    """Tell whether Redis answered with an error, and so did not carry the command out."""
    return isinstance(error, exceptions.ResponseError | exceptions.BusyLoadingError)


def _is_hang_up(error: BaseException) -> bool:
    if is_refusal(error):
        return str(error).startswith("Protocol error")
    return isinstance(error, exceptions.ConnectionError | ConnectionError)


class _Sentinels(Sentinel):
    """Asks as the daemons do, so that the same rights on the sentinels suffice."""

    def __init__(self, addresses: list[tuple[str, int]], logins: list[dict[str, Any]]) -> None:
        super().__init__([])
        self._candidates = [
            {"host": host, "port": port, **login} for host, port in addresses for login in logins
        ]

    async def discover_master(self, service_name: str) -> tuple[str, int]:
        problems = []
        for candidate in list(self._candidates):
            try:
                host, port = await self._ask(candidate, service_name)
            except REDIS_ERRORS as error:
                problems.append(f"{candidate['host']}:{candidate['port']}: {error}")
            else:
                self._candidates.sort(key=lambda other: other is not candidate)
                return host.decode(), int(port)
        raise MasterNotFoundError(f"no sentinel names {service_name!r} ({'; '.join(problems)})")

    @staticmethod
    async def _ask(candidate: dict[str, Any], master: str) -> Any:
        pool = ConnectionPool(protocol=2, socket_timeout=_SENTINEL_TIMEOUT_S, **candidate)
        try:
            connection = await pool.get_connection()  # type: ignore[no-untyped-call]
            await connection.send_command("SENTINEL", "get-master-addr-by-name", master)
            address = await connection.read_response()
        finally:
            await pool.disconnect()
        if address is None:
            raise MasterNotFoundError("it watches no such master")
        return address


def _tls_options(query: str) -> dict[str, Any]:
    """Read a query such as `ssl_ca_certs=FILE` as redis-py does for `rediss://`."""
    return dict(parse_url(f"rediss://?{query}"))


def _sentinel_pool(url: str, settings: Settings, options: dict[str, Any]) -> ConnectionPool:
    authority, _, path = url.partition("://")[2].partition("/")
    tls = {}
    if url.startswith("rediss"):
        path, _, query = path.partition("?")
        tls = _tls_options(query)
    credentials, _, hosts = authority.rpartition("@")
    user, _, password = map(unquote, credentials.partition(":"))
    master, _, database = path.partition("/")
    parts = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not master or not all(part.hostname for part in parts):
        raise ValueError("a Sentinel URL is redis+sentinel://host[:port][,host...]/master[/db]")
    login = {"username": user or None, "password": password or settings.password}
    own = settings.sentinel_password
    logins: list[dict[str, Any]]
    logins = [{"password": own}] if own else [login, {}] if login["password"] else [{}]
    sentinels = _Sentinels(
        [(str(part.hostname), part.port or _SENTINEL_PORT) for part in parts],
        [each | tls for each in logins],
    )
    options = options | login | {"db": int(database or 0)}
    if tls:
        options |= tls | {"connection_class": SentinelManagedSSLConnection}
    return SentinelConnectionPool(unquote(master), sentinels, **options)  # type: ignore[no-untyped-call]


class Connections:
    """Commands take turns on a few connections; the reader borrows one more."""

    def __init__(self, url: str, settings: Settings) -> None:
        options: dict[str, Any] = {
            "protocol": 2,
            "password": settings.password,
            "socket_timeout": settings.socket_timeout,
            "socket_connect_timeout": settings.socket_timeout,
        }
        if url.startswith(("redis+sentinel://", "rediss+sentinel://")):
            self.pool = _sentinel_pool(url, settings, options)
        else:
            self.pool = ConnectionPool.from_url(url, **options)
        self._turns = asyncio.Semaphore(COMMAND_CONNECTIONS)
        self._era = 0
        self._eras: dict[object, int] = {}
        self._next_renewal = 0.0

    def renew(self) -> None:
        """Replace each connection before its next use, as the address may have a new master."""
        if time.monotonic() >= self._next_renewal:
            self._next_renewal = time.monotonic() + _RENEWAL_SPACING_S
            self._era += 1

    @contextlib.asynccontextmanager
    async def borrow(self) -> AsyncIterator[Any]:
        """What makes one connection fail, such as a demotion, has likely befallen all."""
        connection = await self.pool.get_connection()  # type: ignore[no-untyped-call]
        try:
            if self._eras.pop(connection, self._era) != self._era:
                await connection.disconnect(nowait=True)
                await connection.connect()
            self._eras[connection] = self._era
            yield connection
        except REDIS_ERRORS:
            self._eras.pop(connection, None)
            await connection.disconnect(nowait=True)
            self.renew()
            raise
        finally:
            await self.pool.release(connection)

    async def execute(self, *command: Any) -> Any:
        async with self._turns, self.borrow() as connection:
            await connection.send_command(*command)
            return await connection.read_response()

    async def carry(self, step: Callable[[], Awaitable[T]]) -> T:
        """Do a step that may move more than Redis allows, which it shows only by hanging up."""
        for _ in range(_MOST_HANG_UPS):
            try:
                return await step()
            except REDIS_ERRORS as error:
                if not _is_hang_up(error):
                    raise
            await self.execute("PING")
        raise TooLarge

    async def fetch(self, *command: Any) -> Any:
        """Execute a command that only reads, or raise TooLarge if its answer cannot be had."""
        return await self.carry(lambda: self.execute(*command))
