"""A raw ACP client for `kodine acp`, which checks every message against the protocol.

Messages are always parsed by the SDK's models. Where KODINE_ACP_SCHEMA names the protocol's
JSON Schema, as it does in CI, they are validated against that too.
"""

import json
import os
from functools import cache
from pathlib import Path

from support.command import KODINE
from support.peer import Peer

_SENT = {
    "session/update": "SessionNotification",
    "session/request_permission": "RequestPermissionRequest",
    "fs/read_text_file": "ReadTextFileRequest",
    "fs/write_text_file": "WriteTextFileRequest",
    "terminal/create": "CreateTerminalRequest",
    "terminal/output": "TerminalOutputRequest",
    "terminal/wait_for_exit": "WaitForTerminalExitRequest",
    "terminal/kill": "KillTerminalRequest",
    "terminal/release": "ReleaseTerminalRequest",
    "elicitation/create": "CreateElicitationRequest",
    "$/cancel_request": "CancelRequestNotification",
}
_REPLIES = {
    "initialize": "InitializeResponse",
    "authenticate": "AuthenticateResponse",
    "session/new": "NewSessionResponse",
    "session/load": "LoadSessionResponse",
    "session/resume": "ResumeSessionResponse",
    "session/fork": "ForkSessionResponse",
    "session/list": "ListSessionsResponse",
    "session/close": "CloseSessionResponse",
    "session/delete": "DeleteSessionResponse",
    "session/prompt": "PromptResponse",
    "session/set_mode": "SetSessionModeResponse",
    "session/set_config_option": "SetSessionConfigOptionResponse",
}


def choose(option):
    return lambda request: {"outcome": {"outcome": "selected", "optionId": option}}


class Acp(Peer):
    def __init__(self, root, *arguments, offers=None, permit="no", handlers=None, greet=True):
        self.root = root
        permit = choose(permit) if isinstance(permit, str) else permit
        handlers = {"session/request_permission": permit, **(handlers or {})}
        super().__init__([KODINE, "acp", *arguments], root, handlers)
        if greet:
            hello = {"protocolVersion": 1, "clientCapabilities": offers or {}}
            self.info = self.request("initialize", hello)

    def __exit__(self, *failure):
        super().__exit__(*failure)
        for message in self.messages if failure[0] is None else ():
            if "method" in message:
                _check(_SENT[message["method"]], message["params"])
            elif "result" in message:
                _check(_REPLIES[self.methods[message["id"]]], message["result"])

    def new(self, **extra):
        self.opened = self.request(
            "session/new", {"cwd": str(self.root), "mcpServers": [], **extra}
        )
        self.session = self.opened["sessionId"]
        return self.session

    def load(self, session, method="session/load"):
        self.session = session
        return self.ask(method, cwd=str(self.root), mcpServers=[])

    def ask(self, method, **params):
        return self.request(method, {"sessionId": self.session, **params})

    def begin_prompt(self, *blocks):
        prompt = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        return self.begin("session/prompt", {"sessionId": self.session, "prompt": prompt})

    def prompt(self, *blocks):
        return self.begin_prompt(*blocks).result()["stopReason"]

    def cancel(self):
        self.notify("session/cancel", {"sessionId": self.session})

    def updates(self, kind=None, session=None):
        sent = self.received("session/update")
        ours = (u["update"] for u in sent if u["sessionId"] == (session or self.session))
        return [update for update in ours if kind in (None, update["sessionUpdate"])]

    def text(self, kind="agent_message_chunk", session=None):
        return "".join(update["content"].get("text", "") for update in self.updates(kind, session))

    @property
    def permissions(self):
        return self.received("session/request_permission")


def _check(name, value):
    from acp import schema
    from pydantic import TypeAdapter

    TypeAdapter(getattr(schema, name)).validate_python(value)
    if os.environ.get("KODINE_ACP_SCHEMA"):
        _validator(name).validate(value)


@cache
def _validator(name):
    from jsonschema import Draft202012Validator

    path = Path(os.environ["KODINE_ACP_SCHEMA"])
    if name == "ForkSessionResponse":  # Forking is not yet in the stable protocol.
        path = path.with_name("schema.unstable.json")
    definitions = json.loads(path.read_text())["$defs"]
    return Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": definitions})
