"""The rules for what another agent, an MCP client, may read and write."""
