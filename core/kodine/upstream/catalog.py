"""What a server offers besides its tools, as it last told us, and who watches its resources."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from kodine.upstream.exchange import Json

ListKind = Literal["prompts", "resources", "resource templates"]
OnUpdate = Callable[[], object]
VIA = "kodine/via"
"""The `_meta` key that lists the hosts which a tool, prompt or resource has been passed through."""


class Catalog:
    """One server's instructions, prompts and resources. It outlasts a lost connection.

    `host` identifies this Kodine. What has come through it before has gone round in a circle.
    """

    def __init__(self, host: str) -> None:
        self._host = host
        self.instructions = ""
        self.capabilities: Json | None = None
        """None until the server has answered."""
        self.is_kodine = False
        self.lists: dict[ListKind, list[Json]] = {}
        self.problems: dict[ListKind, str] = {}
        """Why a list is missing, incomplete or out of date."""
        self.version = 0
        """Goes up with each change to a list."""
        self._uris: set[str] = set()
        self._prefixes: list[str] = []
        self._watchers: dict[str, list[OnUpdate]] = {}

    def offers(self, capability: str, feature: str | None = None) -> bool:
        """Whether the server declares a capability, or one `feature` of it."""
        declared = (self.capabilities or {}).get(capability)
        return declared is not None and (feature is None or bool(declared.get(feature)))

    def routed(self, entries: list[Json]) -> list[Json]:
        """The entries that have not been through this host, each marked as having been now."""
        fresh = []
        for entry in entries:
            meta = entry.get("_meta", {})
            route = meta[VIA] if isinstance(meta.get(VIA), list) else []
            if self._host not in route:
                fresh.append(entry | {"_meta": meta | {VIA: [*route, self._host]}})
        return fresh

    def set_list(self, kind: ListKind, entries: list[Json]) -> None:
        entries = self.routed(entries)
        if entries != self.lists.get(kind, []):
            self.version += 1
        self.lists[kind] = entries
        if kind == "resources":
            self._uris = {entry["uri"] for entry in entries}
        elif kind == "resource templates":
            self._prefixes = [entry["uriTemplate"].partition("{")[0] for entry in entries]

    def lists_uri(self, uri: str) -> bool:
        """Whether `uri` is listed, or starts as one of the templates does."""
        return uri in self._uris or uri.startswith(tuple(self._prefixes))

    def overlaps(self, template: str) -> bool:
        """Whether a URI that is made from `template` may be one of this server's."""
        prefix = template.partition("{")[0]
        known = (*self._uris, *self._prefixes)
        return self.lists_uri(prefix) or any(uri.startswith(prefix) for uri in known)

    @property
    def watched(self) -> set[str]:
        """The URIs that someone has subscribed to."""
        return set(self._watchers)

    def adopt_watchers(self, replaced: "Catalog") -> None:
        """Keeps subscriptions going when a change of settings restarts the server."""
        self._watchers = replaced._watchers

    @contextmanager
    def watching(self, uri: str, on_update: OnUpdate) -> Iterator[None]:
        self._watchers.setdefault(uri, []).append(on_update)
        try:
            yield
        finally:
            self._watchers[uri].remove(on_update)
            if not self._watchers[uri]:
                del self._watchers[uri]

    def note_update(self, uri: str) -> None:
        for on_update in self._watchers.get(uri, ()):
            on_update()
