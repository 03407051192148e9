"""One running language server: its start, its picture of the files, and what it can be asked."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from anyio import to_thread

from kodine.index.facts import Definition
from kodine.index.lsp import jdtls
from kodine.index.lsp.connection import Connection, connect
from kodine.index.lsp.launches import Launch, ServerError, language_id
from kodine.index.lsp.translation import Document, Problem, Site, path_of, sites_of, uri_of
from kodine.index.stamps import stamp_as_of
from kodine.workspace.ripgrep import Ripgrep
from kodine.workspace.system import pathnames

MAX_OPEN = 100
_MAX_OPENED_FOR_A_CHANGE = 20
_QUIET_SECONDS = 0.3
_REPUBLISH_SECONDS = 3
_POLL_SECONDS = 0.02
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_CAPABILITIES = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {
        "applyEdit": False,
        "configuration": True,
        "workspaceFolders": True,
        "didChangeWatchedFiles": {"dynamicRegistration": True},
        "symbol": {},
    },
    "textDocument": {
        "synchronization": {"didSave": True},
        "publishDiagnostics": {"versionSupport": True},
        "diagnostic": {"dynamicRegistration": True},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "definition": {"linkSupport": True},
        "references": {},
    },
}

logger = logging.getLogger(__name__)


@dataclass
class _Open:
    document: Document
    version: int
    diagnostics: list[dict[str, Any]] | None = None
    """The last that were published."""
    is_checked: bool = False
    """Whether no file has changed since."""
    sent_at: float = 0


class Server:
    def __init__(self, launch: Launch, root: Path, ripgrep: Ripgrep) -> None:
        self.launch, self._root, self._ripgrep = launch, root, ripgrep
        self.failure = ""
        self.failed_at = 0.0
        self._connection: Connection | None = None
        self._ready, self._life, self._lock = anyio.Event(), anyio.CancelScope(), anyio.Lock()
        self._capabilities: dict[str, Any] = {}
        self._settings: dict[str, Any] = dict(launch.initialization)
        self._stamps: dict[str, str] = {}
        self._open: dict[str, _Open] = {}
        self._busy_with: set[object] = set()
        self._last_activity = 0.0

    async def run(self) -> None:
        """Until it fails or is stopped. It never raises, since it runs in the host's background."""
        failure = "it was stopped"
        try:
            with self._life:
                self._stamps = await self._survey()
                self._settings = await self._settings_for(self._stamps)
                async with connect(self.launch, self._root, self._handle) as connection:
                    self._connection = connection
                    async with anyio.create_task_group() as tasks:
                        tasks.start_soon(self._initialize, connection)
                        try:
                            await connection.serve()
                        except ServerError as error:
                            self._fail(str(error))
        except Exception as error:
            failure = str(error)
            if not isinstance(error, ServerError):
                logger.exception("The language server %s failed", self.launch.name)
        finally:
            self._fail(failure)

    def stop(self) -> None:
        self._life.cancel()

    @property
    def is_busy(self) -> bool:
        """It reports work in progress, such as indexing, so its answers may be partial."""
        return bool(self._busy_with)

    async def catch_up(self, paths: Iterable[str] = ()) -> None:
        """Waits for its start, tells it of every file that has changed, and opens `paths`."""
        await self._ready.wait()
        async with self._lock:
            before, now = self._stamps, await self._survey()
            events = dict.fromkeys(before.keys() - now.keys(), _DELETED)
            for path, stamp in now.items():
                if not stamp or stamp != before.get(path):
                    events[path] = _CHANGED if path in before else _CREATED
            # Some servers ignore file events, and learn only from what is opened.
            served = [p for p in events if events[p] != _DELETED and self.launch.serves(p)]
            wanted = [*self._open, *served[:_MAX_OPENED_FOR_A_CHANGE], *paths]
            documents = await to_thread.run_sync(self._read, wanted)
            if before.keys() != now.keys():
                await self._update_settings(now)
            if events:
                changes = [{"uri": self._uri(path), "type": how} for path, how in events.items()]
                self._peer.notify("workspace/didChangeWatchedFiles", {"changes": changes})
                for opened in self._open.values():
                    opened.is_checked = False
            self._stamps = now
            for path in wanted:
                self._show(path, documents[path])
            for path in list(self._open)[:-MAX_OPEN]:
                self._show(path, None)

    async def settle(self) -> None:
        """Gives it up to half its time to finish loading."""
        with anyio.move_on_after(self.launch.timeout / 2):
            while self.is_busy and not self.failure:
                await anyio.sleep(_POLL_SECONDS)

    def recheck(self, paths: Iterable[str]) -> None:
        """Makes a server that publishes diagnostics look at them again, if any file has changed."""
        for opened in filter(None, map(self._open.get, paths)):
            if not (opened.is_checked or self._is_asked or opened.diagnostics is None):
                self._resend(opened)

    def is_silent_on(self, path: str) -> bool:
        """Whether an answer about the file rests on what was published before a change."""
        opened = self._open.get(path)
        if opened is None or opened.is_checked:
            return False
        return bool(opened.diagnostics) or not self._is_asked

    async def problems(self, path: str) -> list[Problem]:
        opened = await self._opened(path)
        if self._is_asked:
            report = await self._peer.request("textDocument/diagnostic", self._about(path))
            # rust-analyzer publishes the compiler's findings, and reports only its own.
            found = [*report["items"], *(opened.diagnostics or ())]
        else:
            found = await self._published(opened)
        return list(dict.fromkeys(opened.document.problem(d, self.launch.name) for d in found))

    async def outline(self, path: str) -> list[Definition]:
        opened = await self._opened(path)
        symbols = await self._peer.request("textDocument/documentSymbol", self._about(path))
        return await to_thread.run_sync(lambda: list(opened.document.definitions(symbols or [])))

    async def definitions(self, site: Site) -> list[Site]:
        return await self._sites("textDocument/definition", site, {})

    async def references(self, site: Site) -> list[Site]:
        """Declarations too: without them, some servers leave out imports."""
        context = {"context": {"includeDeclaration": True}}
        return await self._sites("textDocument/references", site, context)

    async def files_defining(self, name: str) -> list[str]:
        if not self._capabilities.get("workspaceSymbolProvider"):
            return []
        symbols = await self._peer.request("workspace/symbol", {"query": name}) or []
        uris = dict.fromkeys(s["location"]["uri"] for s in symbols if s["name"].endswith(name))
        return [path for uri in uris if (path := path_of(self._root, uri))]

    @property
    def _peer(self) -> Connection:
        if self.failure or self._connection is None:
            raise ServerError(self.failure)
        return self._connection

    @property
    def _is_asked(self) -> bool:
        """Whether it gives diagnostics on request. It may offer that only after its start."""
        return "diagnosticProvider" in self._capabilities

    def _fail(self, why: str) -> None:
        if not self.failure:
            self.failure, self.failed_at = why, anyio.current_time()
        self._ready.set()
        self.stop()

    async def _initialize(self, connection: Connection) -> None:
        options = dict(self.launch.initialization)
        if self.launch.name == jdtls.NAME:
            options["settings"] = self._settings
        parameters = {
            "processId": os.getpid(),
            "clientInfo": {"name": "kodine"},
            "rootUri": self._root.as_uri(),
            "workspaceFolders": self._handle("workspace/workspaceFolders", None),
            "capabilities": _CAPABILITIES,
            "initializationOptions": options,
        }
        try:
            offered = (await connection.request("initialize", parameters))["capabilities"]
            self._capabilities |= {
                key: value for key, value in offered.items() if value or value == {}
            }
        except (ServerError, LookupError, TypeError, AttributeError) as error:
            self._fail(str(error) if isinstance(error, ServerError) else "its handshake is wrong")
            return
        connection.notify("initialized", {})
        connection.notify("workspace/didChangeConfiguration", {"settings": self._settings})
        self._ready.set()

    async def _settings_for(self, paths: Iterable[str]) -> dict[str, Any]:
        if self.launch.name != jdtls.NAME:
            return self._settings
        own = self.launch.initialization
        return await to_thread.run_sync(jdtls.settings, own, self._root, paths)

    async def _update_settings(self, paths: Iterable[str]) -> None:
        if (settings := await self._settings_for(paths)) != self._settings:
            self._settings = settings
            self._peer.notify("workspace/didChangeConfiguration", {"settings": settings})

    def _handle(self, method: str, parameters: Any) -> Any:
        match method:
            case "textDocument/publishDiagnostics":
                opened = self._open.get(path_of(self._root, parameters["uri"]) or "")
                if opened and parameters.get("version") in (None, opened.version):
                    opened.diagnostics, opened.is_checked = parameters["diagnostics"], True
                    self._last_activity = anyio.current_time()
            case "$/progress" if parameters["value"].get("kind") == "begin":
                self._busy_with.add(parameters["token"])
            case "$/progress" if parameters["value"].get("kind") == "end":
                self._busy_with.discard(parameters["token"])
            case "workspace/configuration":
                return [self._setting(item.get("section")) for item in parameters["items"]]
            case "workspace/workspaceFolders":
                return [{"uri": self._root.as_uri(), "name": self._root.name}]
            case "workspace/applyEdit":
                return {"applied": False, "failureReason": "Kodine applies no server's edits."}
            case "client/registerCapability":
                if any(
                    r["method"] == "textDocument/diagnostic" for r in parameters["registrations"]
                ):
                    self._capabilities["diagnosticProvider"] = True
            case "client/unregisterCapability" | "window/workDoneProgress/create":
                pass
            case "window/showMessageRequest" | "workspace/diagnostic/refresh":
                pass
            case _:
                raise NotImplementedError(method)
        return None

    def _setting(self, section: str | None) -> Any:
        value: Any = self._settings
        for key in section.split(".") if section else ():
            value = value.get(key) if isinstance(value, dict) else None
        return value

    async def _survey(self) -> dict[str, str]:
        files, _ = await self._ripgrep.files(self._root)
        prefix = pathnames.join(self._root, "")
        return await to_thread.run_sync(
            lambda: {f.removeprefix(prefix): stamp_as_of(f) for f in files}
        )

    def _read(self, paths: Iterable[str]) -> dict[str, Document | None]:
        return {
            path: Document.read(self._root, path) if os.path.isfile(self._root / path) else None
            for path in set(paths)
        }

    def _show(self, path: str, document: Document | None) -> None:
        """Opens, changes or closes it, and makes it the last to be closed for room."""
        opened = self._open.pop(path, None)
        if document is None:
            if opened is not None:
                self._peer.notify("textDocument/didClose", self._about(path))
        elif opened is None:
            self._open[path] = _Open(document, 1)
            facts = {"languageId": language_id(path), "version": 1, "text": document.text}
            self._peer.notify("textDocument/didOpen", self._about(path, **facts))
        else:
            self._open[path] = opened
            if opened.document.text != document.text:
                opened.document = document
                # A server that only publishes is waited for, until it replaces its findings.
                if opened.diagnostics and not self._is_asked:
                    opened.diagnostics = None
                self._resend(opened)
                self._peer.notify("textDocument/didSave", self._about(path))

    def _resend(self, opened: _Open) -> None:
        opened.version, opened.is_checked = opened.version + 1, False
        opened.sent_at = anyio.current_time()
        about = self._about(opened.document.path, version=opened.version)
        changes = [{"text": opened.document.text}]
        self._peer.notify("textDocument/didChange", {**about, "contentChanges": changes})

    async def _opened(self, path: str) -> _Open:
        if path not in self._open:
            document = await to_thread.run_sync(Document.read, self._root, path)
            self._show(path, document)
        return self._open[path]

    async def _published(self, opened: _Open) -> list[dict[str, Any]]:
        """The protocol has no mark for the last of these, so a pause has to serve as one."""
        # Some servers say nothing when their findings stay the same.
        patience = opened.sent_at + _REPUBLISH_SECONDS
        while True:
            now = anyio.current_time()
            is_final = now > (
                self._last_activity + _QUIET_SECONDS if opened.is_checked else patience
            )
            if self.failure:
                raise ServerError(self.failure)
            if self._is_asked:
                about = self._about(opened.document.path)
                return list((await self._peer.request("textDocument/diagnostic", about))["items"])
            if opened.diagnostics is not None and is_final:
                return opened.diagnostics
            await anyio.sleep(_POLL_SECONDS)

    async def _sites(self, method: str, site: Site, more: dict[str, Any]) -> list[Site]:
        position = (await self._opened(site.path)).document.position(site.line, site.column)
        about = {**self._about(site.path), "position": position, **more}
        return await to_thread.run_sync(
            sites_of, self._root, await self._peer.request(method, about)
        )

    def _about(self, path: str, **facts: object) -> dict[str, Any]:
        return {"textDocument": {"uri": self._uri(path), **facts}}

    def _uri(self, path: str) -> str:
        return uri_of(self._root, path)
