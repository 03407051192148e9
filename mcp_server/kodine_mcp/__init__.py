"""The MCP face: transports, approval rounds and translation."""
