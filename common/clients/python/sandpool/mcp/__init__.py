"""The MCP server, `sandpool-mcp`. It needs the package's `mcp` extra."""
