"""Other MCP servers' tools, prompts and resources. The SDK loads only once there is a server."""
