"""Just enough of a language-server client to ask where names lead."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlparse

_CONTENT_MODIFIED = -32801


class Spot(NamedTuple):
    """Lines and columns start at 1, and columns count characters."""

    path: str
    line: int
    column: int


class LanguageServer:
    def __init__(
        self, root: Path, argv: list[str], options: dict[str, Any], environment: dict[str, str]
    ) -> None:
        self._root, self._options, self._sent = root, options, 0
        self._lines: dict[str, list[str]] = {}
        self._process = subprocess.Popen(
            argv,
            cwd=root,
            env=os.environ | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        capabilities = {
            "textDocument": {"documentSymbol": {"hierarchicalDocumentSymbolSupport": True}},
            "experimental": {"serverStatusNotification": True},
        }
        self.request(
            "initialize",
            rootUri=root.as_uri(),
            workspaceFolders=[{"uri": root.as_uri(), "name": root.name}],
            processId=os.getpid(),
            capabilities=capabilities,
            initializationOptions=options,
        )
        self._send(method="initialized", params={})

    def close(self) -> None:
        self._process.kill()
        self._process.wait()

    def wait_until_quiet(self) -> None:
        """For a server that would otherwise answer while it loads."""
        while not (self._receive().get("params") or {}).get("quiescent"):
            pass

    def open(self, path: str, language: str, text: str) -> None:
        self._lines[path] = text.split("\n")
        document = {**self._document(path), "languageId": language, "version": 1, "text": text}
        self._send(method="textDocument/didOpen", params={"textDocument": document})

    def request(self, method: str, **params: Any) -> Any:
        """None if the server has no answer."""
        self._sent += 1
        self._send(id=self._sent, method=method, params=params)
        while "method" in (reply := self._receive()) or reply["id"] != self._sent:
            pass
        if reply.get("error", {}).get("code") == _CONTENT_MODIFIED:
            return self.request(method, **params)
        return reply.get("result")

    def symbols(self, path: str) -> list[dict[str, Any]]:
        return self.request("textDocument/documentSymbol", textDocument=self._document(path)) or []

    def ask(self, question: str, at: Spot, **params: Any) -> list[Any]:
        before = self._lines[at.path][at.line - 1][: at.column - 1]
        position = {"line": at.line - 1, "character": len(before.encode("utf-16-le")) // 2}
        document = self._document(at.path)
        method = f"textDocument/{question}"
        answer = self.request(method, textDocument=document, position=position, **params)
        return [answer] if isinstance(answer, dict) else answer or []

    def places(self, question: str, at: Spot, **params: Any) -> list[Spot]:
        answers = self.ask(question, at, **params)
        return [self.spot(answer["uri"], answer["range"]["start"]) for answer in answers]

    def spot(self, file: str, position: dict[str, int]) -> Spot:
        """`file` is a URI or a relative path. An unopened file gets an empty path."""
        path = unquote(urlparse(file).path).removeprefix(f"{self._root}/")
        if path not in self._lines:
            return Spot("", 0, 0)
        units = self._lines[path][position["line"]].encode("utf-16-le")[: 2 * position["character"]]
        return Spot(path, position["line"] + 1, len(units.decode("utf-16-le")) + 1)

    def _document(self, path: str) -> dict[str, str]:
        return {"uri": (self._root / path).as_uri()}

    def _send(self, **message: Any) -> None:
        assert self._process.stdin is not None
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout is not None
        length = 0
        while header := self._process.stdout.readline().strip():
            if header.lower().startswith(b"content-length:"):
                length = int(header.partition(b":")[2])
        if not length:
            raise SystemExit("The language server stopped.")
        message: dict[str, Any] = json.loads(self._process.stdout.read(length))
        if "method" in message and "id" in message:
            wants_options = message["method"] == "workspace/configuration"
            self._send(id=message["id"], result=[self._options] if wants_options else None)
        return message
