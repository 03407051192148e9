"""Which server a resource's URI belongs to.

A URI passes through as it is while it can only be one server's. Any other is qualified, as
`kodine://SERVER/URI`. Nothing is remembered, so a link holds in another process too.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from kodine.upstream.exchange import Json
from kodine.workspace.caller import Caller

if TYPE_CHECKING:
    from kodine.upstream.server import Server

_SCHEME = "kodine://"


def qualified(server: str, uri: str) -> str:
    return f"{_SCHEME}{quote(server, safe='')}/{uri}"


def split(address: str) -> tuple[str | None, str]:
    """The server that an address names, if it names one, and the URI as that server knows it."""
    if not address.startswith(_SCHEME):
        return None, address
    server, _, uri = address.removeprefix(_SCHEME).partition("/")
    return unquote(server), uri


def possible_owners(uri: str, servers: Sequence["Server"]) -> list["Server"]:
    """The servers that list a plain URI or, if none does, all that may have it unlisted."""
    if listing := [server for server in servers if server.catalog.lists_uri(uri)]:
        return listing
    # Another Kodine would pass an unknown URI on, and it may be this one.
    return [s for s in servers if s.catalog.offers("resources") and not s.catalog.is_kodine]


def public_uri(uri: str, server: "Server", caller: Caller) -> str:
    """The address by which a caller reads one of `server`'s resources."""
    servers = server.servers_of(caller)
    if not server.catalog.offers("resources"):
        # Its links can only be to what a client opens by itself, such as web pages.
        return uri
    is_clear = possible_owners(uri, servers) == [server] and not uri.startswith(_SCHEME)
    if not server.catalog.lists_uri(uri):
        # A server that has not answered yet may turn out to list it.
        is_clear &= all(other.catalog.capabilities is not None for other in servers)
    return uri if is_clear else qualified(server.name, uri)


def public_template(template: str, server: "Server", caller: Caller) -> str:
    others = (other for other in server.servers_of(caller) if other is not server)
    is_shared = template.startswith(_SCHEME) or any(o.catalog.overlaps(template) for o in others)
    return qualified(server.name, template) if is_shared else template


def with_public_uris(blocks: Sequence[Json], server: "Server", caller: Caller) -> list[Json]:
    """Content blocks whose links and embedded resources lead back to `server`."""

    def public(holder: Json) -> Json:
        return holder | {"uri": public_uri(holder["uri"], server, caller)}

    changed = []
    for block in blocks:
        if block["type"] == "resource_link":
            changed.append(public(block))
        elif block["type"] == "resource":
            changed.append(block | {"resource": public(block["resource"])})
        else:
            changed.append(block)
    return changed
