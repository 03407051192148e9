"""Gives an agent the tools of MCP servers by search, when they are too many to send at once."""
