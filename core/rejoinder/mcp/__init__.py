"""The door for MCP clients."""

from rejoinder.mcp.server import server_for

__all__ = ["server_for"]
