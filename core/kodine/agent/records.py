"""What is stored of a conversation. A change here is a change to the store's format."""

from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from kodine.events import Prompt, Todo, ToolKind
from kodine.permissions.grants import Grant
from kodine.providers.messages import Message

NO_CONVERSATION = ""
"""The parent of a sub-agent that an MCP client or a program started."""


@dataclass(frozen=True)
class State:
    agent: str
    title: str = ""
    summary: str = ""
    models: dict[str, str] = field(default_factory=dict)
    """The user's picks. The key is an agent with a model of its own, or "" for all others."""
    todos: tuple[Todo, ...] = ()
    grants: tuple[Grant, ...] = ()
    seen: dict[str, str] = field(default_factory=dict)
    """The digest of each file as the model last saw it."""
    additional_folders: tuple[str, ...] = ()
    """The other folders that an editor had open for it."""
    effort: str | None = None
    """The user's pick of `reasoningEffort`, in place of the agent's own."""
    waiting: tuple[Prompt, ...] = ()
    """Messages that were sent during a turn, and that the model has not read yet."""


@dataclass(frozen=True)
class Conversation:
    id: str
    root: str
    parent: str | None
    state: State
    updated: str = ""
    cost: float | None = None
    length: int = 0


@dataclass(frozen=True)
class Checkpoint:
    """How things stood when a turn began, so that a rewind can return there."""

    run: str
    """The key of the turn's run in the journal."""
    time: str
    state: State


@dataclass(frozen=True)
class Stub:
    """What the model is sent in place of an earlier message that was dropped."""

    position: int
    text: str
    is_retrievable: bool = False
    """Whether `read_result` shows the message. If not, the model can repeat the call."""
    arguments: tuple[str, ...] = ()
    """The arguments that are left out of the call which the message answers."""


@dataclass(frozen=True)
class Entry:
    """One message. Entries are only added, and a rewind sets the latest ones aside."""

    message: Annotated[Message, Field(discriminator="role")]
    shown: str | None = None
    """What the user typed, or the title of a call."""
    kind: ToolKind = "other"
    replaces: int | None = None
    """Set on a summary: the model sees it in place of this many entries from the start."""
    stubs: tuple[Stub, ...] = ()
    """Set on the record of a pruning, which is itself neither sent nor shown."""
    lasting: str = ""
    """The instructions that came with the message, which outlive pruning and compaction."""
    checkpoint: Checkpoint | None = None
    """Set on the message that begins a turn. Format 1 had none."""
    failure: str | None = None
    """The error that ended a turn. A replay shows it, and the model is not sent this entry."""
    undone_run: str | None = None
    """Set on the note that tells the model of an `/undo`: the key of that run."""


@cache
def adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
