"""Other MCP servers as tools. The SDK is imported only once there is a server."""
