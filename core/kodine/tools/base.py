"""What a tool is, what one call may use, and what a tool hands to the gate."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import anyio
from pydantic import BaseModel, ConfigDict

from kodine.config.model import Config
from kodine.events import CallProgress, Change, EventSink, Location, Origin, ToolKind, ToolResult
from kodine.index.lsp.servers import LanguageServers
from kodine.index.service import Index
from kodine.permissions.grants import Grant
from kodine.permissions.policy import Policy
from kodine.permissions.rules import Need
from kodine.tools.checkouts import Checkouts
from kodine.tools.schemas import coerce, plain_schema
from kodine.tools.user import User
from kodine.workspace.activity import ActivityLog
from kodine.workspace.caller import Caller
from kodine.workspace.files import FileAccess
from kodine.workspace.jobs import Jobs
from kodine.workspace.journal.recording import Recorder
from kodine.workspace.journal.store import Journal
from kodine.workspace.locks import PathLocks
from kodine.workspace.paths import Workspace
from kodine.workspace.recipient import Recipient, addressing
from kodine.workspace.ripgrep import Ripgrep
from kodine.workspace.shell import Shell


class Shape(BaseModel):
    """A tool's arguments, or its structured result."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


@dataclass(frozen=True)
class Context:
    """Everything that one call may use."""

    config: Config
    policy: Policy
    reload: Callable[[], Awaitable[tuple[Config, Policy]]]
    origin: Origin
    caller: Caller
    user: User
    workspace: Workspace
    files: FileAccess
    shell: Shell
    jobs: Jobs
    journal: Journal
    recorder: Recorder
    locks: PathLocks
    ripgrep: Ripgrep
    index: Index
    servers: LanguageServers
    checkouts: Checkouts
    activity: ActivityLog
    emit: EventSink
    can_start_jobs: Callable[["Context"], bool]
    """Whether a tool that is on for this caller may leave a job behind."""
    client_prompt: str = ""
    """System-level instructions from the client, such as an editor."""
    client_prompt_overrides: bool = False
    """Whether they replace the built-in prompt of the agent that the user talks to."""
    call_id: str = ""
    deadline: float | None = None
    """The event loop's time at which the client may give up on this call. None if it waits."""
    recipient: Recipient = field(default_factory=Recipient)
    """The model that made the outermost call."""
    agents_above: tuple[str, ...] = ()
    """The agents that delegated to this one. Their own tool hooks hold for it too."""

    def seconds_for(self, wanted: float) -> float:
        """The time for a step that an answer can do without. It leaves some to finish the call."""
        if self.deadline is None:
            return wanted
        return min(wanted, max(0, 0.8 * (self.deadline - anyio.current_time())))

    @contextmanager
    def wording(self) -> Iterator[None]:
        """Fits the paths, advice and pages that are worded inside it to this caller."""
        # A sub-agent has its own tools, and its results do not pass through the client.
        recipient = Recipient() if self.origin.depth else self.recipient
        with self.workspace.displaying(), addressing(recipient):
            yield

    @property
    def open_folders(self) -> Sequence[Path]:
        return self.config.open_folders

    def grants(self) -> Collection[Grant]:
        return self.caller.grants()

    async def refreshed(self) -> "Context":
        """The same context, under the configuration as it is now."""
        config, policy = await self.reload()
        return replace(self, config=config, policy=policy)

    def at(self, path: Path) -> "Context":
        """The same context, searching the worktree that holds `path`. The rules stay the same."""
        worktree = self.workspace.other_worktree_of(path)
        if worktree == self.workspace.other_worktree:
            return self
        workspace = replace(self.workspace, other_worktree=worktree)
        ripgrep, index, servers = self.checkouts.of(workspace)
        return replace(self, workspace=workspace, ripgrep=ripgrep, index=index, servers=servers)


@dataclass(frozen=True)
class Plan:
    """What a call will do. Making one changes nothing."""

    title: str
    run: Callable[[], Awaitable[ToolResult]]
    """Does the work, after the gate has written `changes`."""
    changes: tuple[Change, ...] = ()
    locations: tuple[Location, ...] = ()
    detail: str = ""
    """Shown in full when the user is asked, such as a command line."""
    is_undo: bool = False
    """Its changes take back recorded ones, and are not recorded themselves."""


@dataclass(frozen=True)
class MeasuredProgress(CallProgress):
    done: float
    total: float | None


@dataclass(frozen=True)
class RelayedResult(ToolResult):
    """Another MCP server's result, with the parts that only an MCP client can use."""

    structured: Mapping[str, Any] | None = None
    other_blocks: tuple[Mapping[str, Any], ...] = ()
    breaks_schema: bool = False
    """The tool declares an output schema, and there is no structured result to pass on."""


def reporting(result: ToolResult) -> Callable[[], Awaitable[ToolResult]]:
    """The action of a plan whose outcome is already known."""

    async def report() -> ToolResult:
        return result

    return report


ArgumentsT = TypeVar("ArgumentsT", bound=Shape)


class Tool(ABC, Generic[ArgumentsT]):
    name: str
    key: str
    """Its permission key."""
    aliases: tuple[str, ...] = ()
    counts_as: tuple[str, ...] = ()
    """Keys whose rules hold it back as well."""
    relayed: Mapping[str, Any] | None = None
    """Set for another MCP server's tool: the fields of its definition that are passed on."""
    kind: ToolKind
    read_only: bool
    asks_midway: bool = False
    """Whether the user may be asked something while it runs."""
    starts_jobs: bool = False
    """Whether a call may go on as a job. The job tool is listed wherever such a tool is."""
    may_repeat: bool = False
    """Whether making the same call again and again is its normal use."""
    needs_tell_content: bool = False
    """Whether the files that it needs to edit depend on what they hold."""
    description: str
    arguments: type[ArgumentsT]
    output: type[Shape]

    async def completed(self, args: ArgumentsT, ctx: Context) -> ArgumentsT:
        """The arguments with the path that they only imply, so that the rules can judge it."""
        return args

    @abstractmethod
    async def needs(self, args: ArgumentsT, ctx: Context) -> Sequence[Need]:
        """Never empty. Reads no file's content, because a deny must come first."""

    @abstractmethod
    async def plan(self, args: ArgumentsT, ctx: Context) -> Plan:
        """Raises ToolError if the call cannot work."""

    @property
    def names(self) -> tuple[str, ...]:
        """What a rule may call this tool, besides its key."""
        return (self.name, *self.aliases)

    @property
    def runs_beside_others(self) -> bool:
        return self.read_only

    @property
    def other_keys(self) -> tuple[str, ...]:
        """Keys that take the place of `key` for some arguments."""
        return ()

    def named_path(self, args: ArgumentsT) -> str | None:
        """The file or folder that a call is about, which decides the worktree that answers it."""
        if self.relayed is not None:
            return None
        named = getattr(args, "file", None) or getattr(args, "path", None)
        return named if isinstance(named, str) else None

    def why_unavailable(self, ctx: Context) -> str | None:
        """Why it cannot work for this caller, whatever the rules say."""
        return None

    def describe(self, ctx: Context) -> str:
        return ctx.config.settings.tool_descriptions.get(self.name, "").strip() or self.description

    def input_schema(self) -> dict[str, Any]:
        return plain_schema(self.arguments)

    def coerced(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        return coerce(arguments, self.input_schema())

    def output_schema(self) -> dict[str, Any] | None:
        return self.output.model_json_schema()


AnyTool = Tool[Any]
