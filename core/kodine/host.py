"""Builds and closes the objects that one project's callers share."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from kodine.agent.runtime import Runtime
from kodine.agent.store import Store
from kodine.agent.tools import agent_tools
from kodine.config.live import LiveConfig
from kodine.config.model import Config
from kodine.config.options import ConfigOptions
from kodine.events import EventSink, Notice, Origin, ignore_events
from kodine.gate import find_tool, why_off
from kodine.index.deadline import TimeLimits
from kodine.permissions.policy import Policy
from kodine.providers.models import Models
from kodine.tools.base import AnyTool, Context
from kodine.tools.catalog import TOOLS
from kodine.tools.changes.list_changes import ListChanges
from kodine.tools.changes.undo_changes import UndoChanges
from kodine.tools.checkouts import Checkouts
from kodine.tools.user import User
from kodine.upstream.hub import Upstreams
from kodine.workspace.activity import ActivityLog
from kodine.workspace.caller import Caller, Run
from kodine.workspace.files import Disk
from kodine.workspace.jobs import Jobs
from kodine.workspace.journal.recording import Recorder
from kodine.workspace.journal.store import Journal
from kodine.workspace.kept_grants import KeptGrants
from kodine.workspace.locks import PathLocks
from kodine.workspace.paths import Workspace
from kodine.workspace.shell import LocalShell

if TYPE_CHECKING:
    from kodine.upstream.prompts import UpstreamPrompt


class Host:
    def __init__(
        self, options: ConfigOptions, config: LiveConfig, background: TaskGroup, limits: TimeLimits
    ) -> None:
        self.options, self.config, self.background = options, config, background
        self.root, self.folder = options.root, options.folder
        self.workspace = Workspace(self.root, self.folder, options.work_tree)
        self._checkouts = Checkouts(background, limits)
        self._ripgrep, self.index, self._servers = self._checkouts.of(self.workspace)
        # History and approvals are kept for each working folder, since they name paths from it.
        self.activity = ActivityLog(self.folder)
        self.jobs = Jobs(self.folder, background)
        self.journal = Journal(self.workspace)
        self._recorder = Recorder(
            self.journal, self.workspace, self.index.unchanged_folders, background
        )
        self._locks = PathLocks()
        self._kept = KeptGrants(self.folder)
        self._is_watching = False
        self.runtime = Runtime(
            Models(),
            Store(),
            background,
            self._tools_for_step,
            self._server_instructions,
            self._server_prompts,
        )
        self._tools = (*TOOLS, ListChanges(), UndoChanges(), *agent_tools(self.runtime))
        built_in = [tool.name for tool in self._tools]
        self.upstreams = Upstreams(self.folder, background, self.activity, built_in)

    def new_caller(self, run: Run | None = None) -> Caller:
        return Caller(self._kept, run or Run("a program"))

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
            shell=LocalShell(),
            jobs=self.jobs,
            journal=self.journal,
            recorder=self._recorder,
            locks=self._locks,
            ripgrep=self._ripgrep,
            index=self.index,
            servers=self._servers,
            checkouts=self._checkouts,
            activity=self.activity,
            emit=emit,
            can_start_jobs=self._can_start_jobs,
        )

    def tools(self, ctx: Context) -> Sequence[AnyTool]:
        """Every tool, whether or not the caller may use it. See `connect` for other servers'."""
        return (*self._tools, *self.upstreams.tools(ctx.caller))

    async def connect(self, ctx: Context, tool: str | None = None) -> None:
        """Comes before a listing, or a call of `tool`, so that other servers' tools are there.

        A listing waits briefly for servers that are new. A call waits for its own server alone.
        """
        if any(tool == built_in.name for built_in in self._tools):
            return
        self.upstreams.follow(await self.config.current())
        if tool is None:
            await self.upstreams.settle(ctx.caller)
        else:
            await self.upstreams.reach(tool, ctx.caller)

    async def _tools_for_step(self, ctx: Context, tool: str | None) -> Sequence[AnyTool]:
        await self.connect(ctx, tool)
        for failure in () if ctx.origin.depth else self.upstreams.news(ctx.caller, slow=True):
            await ctx.emit(Notice(failure))
        return self.tools(ctx)

    def _server_instructions(self, ctx: Context) -> Sequence[str]:
        return self.upstreams.instructions(ctx)

    async def _server_prompts(self, ctx: Context, wait: bool) -> Sequence["UpstreamPrompt"]:
        if wait:
            await self.connect(ctx)
            await self.upstreams.settle_catalogs(ctx.caller)
        return self.upstreams.prompts(ctx)

    def _can_start_jobs(self, ctx: Context) -> bool:
        starters = [tool for tool in self._tools if tool.starts_jobs]
        if ctx.origin.conversation:
            # Our own agents have no deadline, so they wait for explorers however long they take.
            starters = [tool for tool in starters if tool.name != "parallel_explore"]
        return any(why_off(tool, ctx) is None for tool in starters)

    def listed_tools(self, ctx: Context) -> list[AnyTool]:
        return [tool for tool in self.tools(ctx) if why_off(tool, ctx) is None]

    def tool(self, name: str, ctx: Context) -> AnyTool:
        return find_tool(self.tools(ctx), name, ctx)

    def keep_index_fresh(self) -> None:
        """For a process that will answer many queries. Safe to repeat."""
        if not self._is_watching:
            self._is_watching = True
            self.background.start_soon(self.index.keep_fresh)

    async def aclose(self) -> None:
        await self._checkouts.aclose()
        await self.journal.aclose()
        await self.runtime.models.aclose()
        await self.runtime.store.aclose()


@asynccontextmanager
async def open_host(
    options: ConfigOptions, limits: TimeLimits | None = None
) -> AsyncIterator[Host]:
    config = LiveConfig(options)
    failure = None
    async with anyio.create_task_group() as background:
        host = Host(options, config, background, limits or TimeLimits())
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
