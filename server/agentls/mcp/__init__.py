"""MCP servers. The SDK is slow to import, so `server` loads what needs it only on first use."""
