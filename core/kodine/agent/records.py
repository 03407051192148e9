"""What is stored of a conversation. A change here is a change to the store's format."""

from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from kodine.events import Todo, ToolKind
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
class Entry:
    message: Annotated[Message, Field(discriminator="role")]
    shown: str | None = None
    """What the user typed, or the title of a call."""
    kind: ToolKind = "other"
    replaces: int | None = None
    """Set on a summary: the model sees it in place of this many entries from the start."""


@cache
def adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
