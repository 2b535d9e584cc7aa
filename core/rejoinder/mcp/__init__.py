"""The interface for MCP clients."""
