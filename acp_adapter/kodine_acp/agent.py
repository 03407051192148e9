"""Answers an editor's ACP requests."""

import logging
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import anyio
from acp import schema
from acp.connection import Connection
from acp.exceptions import RequestError
from anyio.abc import TaskGroup
from pydantic import BaseModel, ValidationError

from kodine import __version__
from kodine.agent.records import Conversation, State
from kodine.agent.store import Store
from kodine.config.mcp_settings import McpSettings
from kodine.errors import KodineError, NoModelError, UsageError
from kodine.hosts import Hosts
from kodine.workspace.spelling import chosen_path
from kodine.workspace.system import pathnames
from kodine_acp.content import to_prompt
from kodine_acp.editor import Editor, Json
from kodine_acp.replay import replay
from kodine_acp.reporter import STOP_REASONS
from kodine_acp.servers import to_settings
from kodine_acp.sessions import OpenSession
from kodine_acp.setup import SessionSetup

_INVALID_REQUEST, _INVALID_PARAMS, _INTERNAL, _AUTH_REQUIRED = -32600, -32602, -32603, -32000
_PAGE = 100
# An editor knows a new session only once it has handled our reply.
_SETTLE_SECONDS = 0.05
_CAPABILITIES = {
    "loadSession": True,
    "mcpCapabilities": {"http": True, "sse": True},
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "sessionCapabilities": {
        **{name: {} for name in ("list", "resume", "fork", "close", "delete")},
        "additionalDirectories": {},
        "systemPrompt": {"mode": {"override": {}}},
    },
}
_CHECK_SETUP = {
    "id": "configuration",
    "name": "Use my model settings",
    "description": "Run `kodine models --setup`, start Ollama or set an API key, then choose this.",
}
_RUN_SETUP = {
    "id": "setup",
    "type": "terminal",
    "name": "Set up a model provider",
    "args": ["--setup"],
}

log = logging.getLogger(__name__)


class AcpAgent:
    connection: Connection

    def __init__(self, hosts: Hosts, store: Store, background: TaskGroup) -> None:
        self._hosts, self._store, self._background = hosts, store, background
        self._known_editor: Editor | None = None
        self._sessions: dict[str, OpenSession] = {}
        self._methods: dict[str, tuple[type[BaseModel], Callable[[Any], Awaitable[Json]]]] = {
            "initialize": (schema.InitializeRequest, self._initialize),
            "authenticate": (schema.AuthenticateRequest, self._authenticate),
            "session/new": (schema.NewSessionRequest, self._new),
            "session/load": (schema.LoadSessionRequest, self._load),
            "session/resume": (schema.ResumeSessionRequest, self._resume),
            "session/fork": (schema.ForkSessionRequest, self._fork),
            "session/list": (schema.ListSessionsRequest, self._list),
            "session/close": (schema.CloseSessionRequest, self._close),
            "session/delete": (schema.DeleteSessionRequest, self._delete),
            "session/prompt": (schema.PromptRequest, self._prompt),
            "session/cancel": (schema.CancelNotification, self._cancel),
            "session/set_mode": (schema.SetSessionModeRequest, self._set_mode),
            "session/set_config_option": (_SetOption, self._set_option),
        }

    async def handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if is_notification != (method == "session/cancel") or method not in self._methods:
            if is_notification:
                return None
            raise RequestError.method_not_found(method)
        if self._known_editor is None and method != "initialize" and not is_notification:
            raise RequestError(_INVALID_REQUEST, "Send initialize first.")
        shape, handler = self._methods[method]
        try:
            request = shape.model_validate(params or {})
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
            raise RequestError(_INVALID_PARAMS, "; ".join(problems)) from error
        try:
            return await handler(request)
        except KodineError as error:
            codes = {NoModelError: _AUTH_REQUIRED, UsageError: _INVALID_PARAMS}
            raise RequestError(codes.get(type(error), _INTERNAL), str(error)) from error
        except Exception as error:
            log.exception("%s failed unexpectedly", method)
            raise RequestError(_INTERNAL, "Internal error. See Kodine's stderr.") from error

    async def aclose(self) -> None:
        for opened in self._sessions.values():
            opened.cancel()
        for opened in list(self._sessions.values()):
            await opened.close()

    @property
    def _editor(self) -> Editor:
        assert self._known_editor is not None
        return self._known_editor

    async def _initialize(self, request: schema.InitializeRequest) -> Json:
        offered = request.model_dump(by_alias=True, exclude_none=True).get("clientCapabilities", {})
        name = request.client_info.name if request.client_info else "acp"
        self._known_editor = Editor(self.connection, name, offered)
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": "kodine", "title": "Kodine", "version": __version__},
            "agentCapabilities": _CAPABILITIES,
            "authMethods": [_RUN_SETUP] * self._editor.offers("auth", "terminal") + [_CHECK_SETUP],
        }

    async def _authenticate(self, request: schema.AuthenticateRequest) -> Json:
        if request.method_id != _CHECK_SETUP["id"]:
            raise UsageError(f"The method to use here is {_CHECK_SETUP['id']!r}.")
        roots = [opened.host.folder for opened in self._sessions.values()]
        host = await self._hosts.at(roots[-1] if roots else self._hosts.options.folder)
        await host.runtime.models.default_model((await host.config.current()).settings)
        return {}

    async def _new(self, request: schema.NewSessionRequest) -> Json:
        host = await self._hosts.at(self._folder_for(request.cwd))
        state = State((await host.config.current()).default_agent)
        servers, setup = to_settings(request.mcp_servers), SessionSetup.of(request)
        return await self._open_new(await self._store.create(host.folder, state), servers, setup)

    async def _fork(self, request: schema.ForkSessionRequest) -> Json:
        original = await self._stored(request.session_id, request.cwd)
        if request.cursor_id is not None:
            raise UsageError("Kodine announces no cursors. `/fork N` forks before a message.")
        servers, setup = to_settings(request.mcp_servers), SessionSetup.of(request)
        return await self._open_new(await self._store.fork(original.id), servers, setup)

    async def _open_new(
        self, conversation: Conversation, servers: dict[str, McpSettings], setup: SessionSetup
    ) -> Json:
        """Opens a conversation whose id the editor will learn from the reply."""
        opened = await self._open(conversation, setup)
        await opened.use_servers(servers)
        reply = {"sessionId": opened.id, **await opened.choices()}

        async def after_reply() -> None:
            await anyio.sleep(_SETTLE_SECONDS)
            await opened.announce_changes()
            await _announce_prompts(opened)

        self._background.start_soon(after_reply)
        return reply

    async def _load(self, request: schema.LoadSessionRequest) -> Json:
        reply = await self._resume(request)
        state = (await self._store.get(request.session_id)).state
        await replay(
            self._editor, request.session_id, await self._store.entries(request.session_id), state
        )
        return reply

    async def _resume(
        self, request: schema.LoadSessionRequest | schema.ResumeSessionRequest
    ) -> Json:
        conversation = await self._stored(request.session_id, request.cwd)
        servers, setup = to_settings(request.mcp_servers), SessionSetup.of(request)
        opened = self._sessions.get(conversation.id)
        if opened is None or opened.setup != setup:
            opened = await self._open(conversation, setup)
        await opened.use_servers(servers)
        reply = await opened.choices()
        await opened.announce_changes()
        self._background.start_soon(_announce_prompts, opened)
        return reply

    async def _stored(self, session: str, cwd: str) -> Conversation:
        """The conversation with this id, if an editor in this folder may open it."""
        conversation = await self._store.get(session)
        if conversation.parent is not None:
            raise UsageError("That is a sub-agent's session. Open its parent.")
        if self._folder_for(cwd) != Path(conversation.root):
            raise UsageError(f"That session belongs to {conversation.root}. Open it there.")
        return conversation

    async def _open(self, conversation: Conversation, setup: SessionSetup) -> OpenSession:
        """Opens the conversation, in place of any session that has it open under another setup."""
        host = await self._hosts.at(Path(conversation.root))
        opened = await OpenSession.of(host, self._editor, conversation, setup)
        if earlier := self._sessions.get(opened.id):
            await earlier.close()
        if conversation.state.additional_folders != setup.directories:
            await self._store.change(opened.id, additional_folders=setup.directories)
        self._sessions[opened.id] = opened
        self._background.start_soon(_warm_up, opened)
        return opened

    async def _list(self, request: schema.ListSessionsRequest) -> Json:
        root = None if request.cwd is None else self._folder_for(request.cwd)
        cursor = request.cursor or "0"
        if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
            raise UsageError("That cursor is not one of ours. List again without it.")
        found = await self._store.recent(root, _PAGE + 1, int(cursor), also=list(self._sessions))
        more = {"nextCursor": str(int(cursor) + _PAGE)} if len(found) > _PAGE else {}
        return {"sessions": [_describe(conversation) for conversation in found[:_PAGE]], **more}

    async def _close(self, request: schema.CloseSessionRequest) -> Json:
        await self._session(request.session_id).close()
        self._sessions.pop(request.session_id, None)
        return {}

    async def _delete(self, request: schema.DeleteSessionRequest) -> Json:
        if opened := self._sessions.pop(request.session_id, None):
            await opened.close()
        await self._store.delete(request.session_id)
        return {}

    async def _prompt(self, request: schema.PromptRequest) -> Json:
        stop = await self._session(request.session_id).prompt(to_prompt(request.prompt))
        return {"stopReason": STOP_REASONS[stop]}

    async def _cancel(self, request: schema.CancelNotification) -> Json:
        if opened := self._sessions.get(request.session_id):
            opened.cancel()
        return {}

    async def _set_mode(self, request: schema.SetSessionModeRequest) -> Json:
        await self._session(request.session_id).set_option("mode", request.mode_id)
        return {}

    async def _set_option(self, request: "_SetOption") -> Json:
        opened = self._session(request.sessionId)
        await opened.set_option(request.configId, request.value)
        return {"configOptions": (await opened.choices())["configOptions"]}

    def _folder_for(self, cwd: str) -> Path:
        """The working folder of a session that the editor opens in `cwd`."""
        if not pathnames.isabs(cwd) or "\0" in cwd:
            raise UsageError(f"cwd must be an absolute path, not {cwd!r}.")
        options = self._hosts.options
        return options.folder if options.is_root_fixed else chosen_path(cwd)

    def _session(self, session: str) -> OpenSession:
        if session not in self._sessions:
            raise UsageError(f"The session {session!r} is not open. Create, load or resume it.")
        return self._sessions[session]


class _SetOption(BaseModel):
    sessionId: str
    configId: str
    value: str | bool


async def _warm_up(opened: OpenSession) -> None:
    await anyio.sleep(_SETTLE_SECONDS)
    opened.host.keep_index_fresh()
    await opened.warm_up()


async def _announce_prompts(opened: OpenSession) -> None:
    """Announces the commands again, once other MCP servers have listed their prompts."""
    await opened.session.commands(wait=True)
    await opened.announce_changes()


def _describe(conversation: Conversation) -> Json:
    return {
        "sessionId": conversation.id,
        "cwd": str(Path(conversation.root)),
        "additionalDirectories": list(conversation.state.additional_folders),
        "title": conversation.state.title or None,
        "updatedAt": conversation.updated,
        "_meta": {"summary": conversation.state.summary},
    }
