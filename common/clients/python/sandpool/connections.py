"""A few connections to one Redis. Nothing here retries: only a job knows whether that is safe."""

import asyncio
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from redis import exceptions
from redis.asyncio import ConnectionPool
from redis.asyncio.sentinel import MasterNotFoundError, Sentinel, SentinelConnectionPool

COMMAND_CONNECTIONS = 4
REDIS_ERRORS = (exceptions.RedisError, OSError, asyncio.TimeoutError)

_SENTINEL_PORT = 26379
_SENTINEL_TIMEOUT_S = 2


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
    refusals = (exceptions.AuthenticationError, exceptions.NoPermissionError)
    signs = ("username-password pair", "WRONGTYPE", "DB index", "CERTIFICATE_VERIFY_FAILED")
    return isinstance(error, refusals) or any(sign in str(error) for sign in signs)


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
            address = await _execute(pool, "SENTINEL", "get-master-addr-by-name", master)
        finally:
            await pool.disconnect()
        if address is None:
            raise MasterNotFoundError("it watches no such master")
        return address


def _sentinel_pool(url: str, settings: Settings, options: dict[str, Any]) -> ConnectionPool:
    authority, _, path = url.partition("://")[2].partition("/")
    credentials, _, hosts = authority.rpartition("@")
    user, _, password = map(unquote, credentials.partition(":"))
    master, _, database = path.partition("/")
    parts = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not master or not all(part.hostname for part in parts):
        raise ValueError("a Sentinel URL is redis+sentinel://host[:port][,host...]/master[/db]")
    login = {"username": user or None, "password": password or settings.password}
    own = settings.sentinel_password
    sentinels = _Sentinels(
        [(str(part.hostname), part.port or _SENTINEL_PORT) for part in parts],
        [{"password": own}] if own else [login, {}] if login["password"] else [{}],
    )
    options = options | login | {"db": int(database or 0)}
    return SentinelConnectionPool(unquote(master), sentinels, **options)  # type: ignore[no-untyped-call]


async def _execute(pool: ConnectionPool, *command: Any) -> Any:
    connection = await pool.get_connection()  # type: ignore[no-untyped-call]
    try:
        await connection.send_command(*command)
        return await connection.read_response()
    finally:
        await pool.release(connection)


class Connections:
    """Commands take turns on a few connections; the reader borrows one more from `pool`."""

    def __init__(self, url: str, settings: Settings) -> None:
        options: dict[str, Any] = {
            "protocol": 2,
            "password": settings.password,
            "socket_timeout": settings.socket_timeout,
            "socket_connect_timeout": settings.socket_timeout,
        }
        if url.startswith("redis+sentinel://"):
            self.pool = _sentinel_pool(url, settings, options)
        else:
            self.pool = ConnectionPool.from_url(url, **options)
        self._turns = asyncio.Semaphore(COMMAND_CONNECTIONS)

    async def execute(self, *command: Any) -> Any:
        async with self._turns:
            return await _execute(self.pool, *command)
