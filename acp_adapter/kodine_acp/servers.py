"""The MCP servers that an editor passes in, as Kodine's own settings."""

from collections.abc import Iterable
from typing import Any

from kodine.config.mcp_settings import McpSettings
from kodine.errors import UsageError


def to_settings(servers: Iterable[Any] | None) -> dict[str, McpSettings]:
    settings = {}
    for server in servers or ():
        if server.name in settings:
            raise UsageError(f"Two MCP servers are named {server.name!r}. Rename one.")
        if hasattr(server, "command"):
            environment = {variable.name: variable.value for variable in server.env}
            command = [server.command, *server.args]
            settings[server.name] = McpSettings(command=command, environment=environment)
        elif hasattr(server, "url"):
            settings[server.name] = McpSettings(
                type="sse" if server.type == "sse" else "remote",
                url=server.url,
                headers={header.name: header.value for header in server.headers},
            )
        else:
            raise UsageError(f"The MCP server {server.name!r} must use stdio, http or sse.")
    return settings
