"""A raw MCP client for `kodine mcp`, in either protocol era."""

from support.command import KODINE
from support.peer import Peer

ERAS = ("handshake", "stateless")


def accept(answer=None):
    """A form handler. With no answer, it submits the defaults."""
    return lambda form: {"action": "accept", "content": {"answer": answer} if answer else {}}


def text_of(result):
    return result["content"][0]["text"]


class Mcp(Peer):
    """Without `on_form`, it declares that it cannot show forms. `roots` may change later."""

    def __init__(
        self,
        root,
        *arguments,
        era="handshake",
        on_form=None,
        argv=None,
        roots=None,
        name="test-client",
    ):
        self._about = {"name": name, "version": "1"}
        self.era, self.on_form, self.forms = era, on_form, []
        self.capabilities = {"elicitation": {"form": {}}} if on_form else {}
        self.roots = roots
        if roots is not None:
            self.capabilities["roots"] = {}
        argv = argv or [KODINE, "mcp", *arguments]
        self._answers = {"elicitation/create": self._show, "roots/list": self._list_roots}
        super().__init__(argv, root, self._answers)
        if era == "handshake":
            hello = {"protocolVersion": "2025-11-25", "clientInfo": self._about}
            self.info = self.request("initialize", hello | {"capabilities": self.capabilities})
            self.notify("notifications/initialized")

    def begin(self, method, params=None):
        if self.era == "stateless":
            envelope = {
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
                "io.modelcontextprotocol/clientInfo": self._about,
            }
            params = {**(params or {}), "_meta": envelope | (params or {}).get("_meta", {})}
        return super().begin(method, params)

    def tools(self):
        return {tool["name"]: tool for tool in self.request("tools/list")["tools"]}

    def call(self, tool, /, **arguments):
        params = {"name": tool, "arguments": arguments}
        result = self.request("tools/call", params)
        while "inputRequests" in result:
            result = self.request("tools/call", params | self.answering(result))
        return result

    def answering(self, result):
        """What a stateless client adds to its call, to answer the questions in `result`."""
        asked = result["inputRequests"].items()
        answers = {key: self._answers[ask["method"]](ask.get("params")) for key, ask in asked}
        return {"inputResponses": answers, "requestState": result["requestState"]}

    def _list_roots(self, params):
        return {"roots": [{"uri": folder.as_uri()} for folder in self.roots]}

    def _show(self, form):
        self.forms.append(form)
        return self.on_form(form)
