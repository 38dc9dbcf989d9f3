"""The MCP server: thin tools over the services. It needs the `mcp` extra."""
