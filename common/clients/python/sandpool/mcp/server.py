"""The MCP methods, whichever the transport."""

import contextlib
from collections.abc import Iterator
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from starlette.datastructures import Headers

from sandpool import AsyncClient, AsyncConversation, Rejected, SandpoolError, tools
from sandpool.mcp import calls, files
from sandpool.mcp.host import Host
from sandpool.mcp.scope import Scope

Context = ServerRequestContext[Any]

# The most that the TypeScript SDK reads over stdio, unless its user says otherwise.
STDIO_MESSAGE_MB = 10
_READ_ONLY = frozenset({"read_file", "list_files", "view_file", "list_skills"})
# How long the list of tools waits for the pool. Hosts give up on a server that is slow to start.
_CAPABILITIES_S = 3


def build_server(
    client: AsyncClient, scope: Scope, message_mb: int = STDIO_MESSAGE_MB
) -> Server[Any]:
    handlers = _Handlers(client, scope, message_mb)
    prompt = tools.system_prompt({"context": scope.context})
    return Server(
        "sandpool",
        instructions=f"{prompt} Files that the tools write come back as resources.",
        # No argument travels in a header. Unless told so, the SDK lists the tools for every call.
        get_tool_input_schema=lambda name: None,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
    )


def _describe(tool: dict[str, Any]) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool["name"] in _READ_ONLY, open_world_hint=False)
    return types.Tool(**tool, annotations=hints)


async def _capabilities(chat: AsyncConversation) -> tools.Capabilities:
    """Without an answer no fact is known, and the tools then say what holds for any pool."""
    with anyio.move_on_after(_CAPABILITIES_S), contextlib.suppress(SandpoolError):
        return await chat.call("capabilities")
    return {}


@contextlib.contextmanager
def _as_protocol_error() -> Iterator[None]:
    try:
        yield
    except SandpoolError as error:
        code = types.INVALID_PARAMS if isinstance(error, Rejected) else types.INTERNAL_ERROR
        raise MCPError(code, str(error), {"code": error.code}) from error


class _Handlers:
    def __init__(self, client: AsyncClient, scope: Scope, message_mb: int) -> None:
        self._client = client
        self._scope = scope
        self._message_mb = message_mb

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        chat = self._conversation(context)
        capabilities = {**await _capabilities(chat), "context": chat.context}
        offered = [*tools.anthropic(capabilities), files.attach_tool(capabilities)]
        return types.ListToolsResult(tools=[_describe(tool) for tool in offered])

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        wants_progress = (context.meta or {}).get("progress_token") is not None
        progress = context.session.report_progress if wants_progress else None
        chat, host = self._conversation(context), self._host(context)
        return await calls.call_tool(chat, params.name, params.arguments or {}, progress, host)

    async def list_resources(
        self, context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        with _as_protocol_error():
            entries = await self._conversation(context).list()
        return files.listing(entries, params.cursor if params else None, self._host(context))

    async def list_templates(
        self, context: Context, params: object
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[files.TEMPLATE])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        with _as_protocol_error():
            contents = await files.read(
                self._conversation(context), params.uri, self._host(context)
            )
        return types.ReadResourceResult(contents=[contents])

    def _host(self, context: Context) -> Host:
        return Host(context.protocol_version, self._message_mb)

    def _conversation(self, context: Context) -> AsyncConversation:
        headers = Headers() if context.request is None else context.request.headers
        conversation, tenant, user = self._scope.resolve(headers)
        return self._client.conversation(
            conversation, tenant=tenant, user=user, context=self._scope.context
        )
