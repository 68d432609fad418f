"""`waypost-mcp`: a relay in front of an MCP server, which holds each tool call until approved."""
