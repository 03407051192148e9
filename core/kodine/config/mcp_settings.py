"""The entry of one MCP server in `kodine.json`, and which of its values are secret."""

import os
import re
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import Field, PrivateAttr

from kodine.config.section import Section

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASS(WORD)?)$", re.IGNORECASE)
_PATH = re.compile(r"[-\w./~ ]+")
_PATH_ON_A_DRIVE = re.compile(r"[A-Za-z]:[/\\][-\w./\\~ ()]*")


class OAuthSettings(Section):
    client_id: str | None = Field(default=None, alias="clientId")
    """A client that is registered with the server. Without one, Kodine registers itself."""
    client_secret: str | None = Field(default=None, alias="clientSecret", repr=False)
    """That client's secret, usually written as `{env:NAME}`."""
    scope: str | None = None
    """The scopes to ask for, with spaces between them. The default is what the server names."""


class McpSettings(Section):
    type: Literal["local", "remote", "sse"] | None = None
    """`remote` tries streamable HTTP, then SSE. The default follows from `command` or `url`."""
    command: list[str] = Field(default_factory=list)
    """The program of a local server, then its arguments."""
    cwd: str | None = None
    """The folder that it runs in. The default is the one whose configuration names it."""
    environment: dict[str, str] = Field(default_factory=dict, repr=False)
    """Variables that the program gets, on top of Kodine's own."""
    url: str | None = Field(default=None, repr=False)
    """Where a remote server is served."""
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    """Headers sent with every request."""
    oauth: OAuthSettings | bool = True
    """How `kodine mcp-login` signs in to a remote server. `false` turns signing in off."""
    enabled: bool = True
    """Whether the server is used."""
    timeout: float = Field(default=120, gt=0)
    """Seconds that it may stay silent. From 1000 up it is milliseconds, as OpenCode writes it."""
    always_load: bool = False
    """Gives agents this server's tools on every request, with no search."""
    _is_imported: bool = PrivateAttr(default=False)
    _filled_in: tuple[str, ...] = PrivateAttr(default=())

    @property
    def is_imported(self) -> bool:
        """Whether it was listed under `mcpServers`, where Kodine's own entry may stand too."""
        return self._is_imported

    def as_imported(self) -> Self:
        marked = self.model_copy()
        marked._is_imported = True
        return marked

    def with_secrets(self, values: Iterable[str]) -> Self:
        """A copy that also counts the values of its variables as secrets, unless they are paths."""
        marked = self.model_copy()
        marked._filled_in = tuple(value for value in values if not _is_plain_path(value))
        return marked

    @property
    def is_local(self) -> bool:
        return self.type == "local" or (self.type is None and self.url is None)

    @property
    def seconds(self) -> float:
        return self.timeout / 1000 if self.timeout >= 1000 else self.timeout

    def flaw(self) -> str | None:
        """Not a validation error, since one file may hold only a part of the entry."""
        if self.is_local:
            return None if self.command else 'it has no "command"'
        is_web = (self.url or "").lower().startswith(("http://", "https://"))
        return None if is_web else 'its "url" must start with http:// or https://'

    def secrets(self) -> list[str]:
        in_url = re.findall(r"(?<==)[^&#]+|(?<=:)[^:/@]+(?=@)", self.url or "")
        tokens = [word for value in self.headers.values() for word in value.split()]
        lines = [
            line
            for name, value in self.environment.items()
            if _SECRET_NAME.search(name) or not _is_plain_path(value)
            for line in value.splitlines()
        ]
        secret = self.oauth.client_secret if isinstance(self.oauth, OAuthSettings) else None
        return [*lines, *tokens, *in_url, *self._filled_in, *filter(None, [secret])]


def _is_plain_path(value: str) -> bool:
    """A random key may begin with a slash too, but not with the name of a folder that exists."""
    if _PATH_ON_A_DRIVE.fullmatch(value):
        return True
    if not _PATH.fullmatch(value):
        return False
    if value.startswith("/"):
        return os.path.isdir("/" + value.split("/")[1])
    return value.startswith(("./", "../", "~/")) or bool(re.search(r"/.+\.[a-z]{1,6}$", value))
