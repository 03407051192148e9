"""Builds and closes the objects that one project's callers share."""

import difflib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup

from kodine.config.live import LiveConfig
from kodine.config.loading import ConfigOptions
from kodine.config.model import Config
from kodine.errors import UsageError
from kodine.events import EventSink, Origin, ignore_events
from kodine.gate import why_off
from kodine.index.service import Index
from kodine.permissions.policy import Policy
from kodine.tools.base import AnyTool, Context
from kodine.tools.catalog import TOOLS
from kodine.tools.user import User
from kodine.workspace.activity import ActivityLog
from kodine.workspace.caller import Caller, KeptGrants
from kodine.workspace.files import Disk
from kodine.workspace.locks import PathLocks
from kodine.workspace.paths import Workspace
from kodine.workspace.ripgrep import Ripgrep
from kodine.workspace.shell import LocalShell


class Host:
    def __init__(self, options: ConfigOptions, config: LiveConfig, background: TaskGroup) -> None:
        self.root, self.config, self.background = options.root, config, background
        self.workspace = Workspace(self.root)
        self.activity = ActivityLog(self.root)
        self._ripgrep = Ripgrep(self.root)
        self.index = Index(self.workspace, self._ripgrep)
        self._locks = PathLocks()
        self._kept = KeptGrants(self.root)
        self._is_watching = False

    def new_caller(self) -> Caller:
        return Caller(self._kept)

    async def context(
        self, origin: Origin, caller: Caller, user: User, emit: EventSink = ignore_events
    ) -> Context:
        """Under the rules of `origin.agent`. Raises ConfigError if that agent cannot be used."""

        async def reload() -> tuple[Config, Policy]:
            config = await self.config.current()
            return config, config.agent(origin.agent).policy if origin.agent else config.policy

        config, policy = await reload()
        return Context(
            config=config,
            policy=policy,
            reload=reload,
            origin=origin,
            caller=caller,
            user=user,
            workspace=self.workspace,
            files=Disk(),
            shell=LocalShell(self.root),
            locks=self._locks,
            ripgrep=self._ripgrep,
            index=self.index,
            activity=self.activity,
            emit=emit,
        )

    def tools(self) -> Sequence[AnyTool]:
        """Every tool, whether or not a given caller may use it."""
        return TOOLS

    def tool(self, name: str, ctx: Context) -> AnyTool:
        tools = self.tools()
        if tool := next((tool for tool in tools if tool.name == name), None):
            return tool
        names = [tool.name for tool in tools if why_off(tool, ctx) is None]
        close = "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(name, names, 1))
        raise UsageError(f"There is no tool {name!r}.{close} The tools are: {', '.join(names)}.")

    def keep_index_fresh(self) -> None:
        """For a process that will answer many queries. Safe to repeat."""
        if not self._is_watching:
            self._is_watching = True
            self.background.start_soon(self.index.keep_fresh)

    async def aclose(self) -> None:
        await self.index.aclose()


@asynccontextmanager
async def open_host(options: ConfigOptions) -> AsyncIterator[Host]:
    config = LiveConfig(options)
    failure = None
    async with anyio.create_task_group() as background:
        host = Host(options, config, background)
        try:
            yield host
        except Exception as error:
            # A task group would wrap it, and the caller's `except` would no longer match.
            failure = error
        finally:
            background.cancel_scope.cancel()
            with anyio.CancelScope(shield=True):
                await host.aclose()
    if failure:
        raise failure
