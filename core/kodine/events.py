"""Events, and the values that they carry. An event reports; it never asks."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

ToolKind = Literal["read", "search", "edit", "execute", "fetch", "think", "other"]


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str


@dataclass(frozen=True)
class Attachment:
    """A file or another resource that comes with a prompt."""

    name: str
    """A path, or the address of something else."""
    is_file: bool
    text: str | None = None
    """Set where the client sent the content itself."""
    part: str = ""
    """Set for a selection, such as `L10:20`."""
    is_chosen: bool = False
    """The user handed this file over, which answers a blanket question about reading it."""


@dataclass(frozen=True)
class Prompt:
    """A message as the user sent it, before its mentions are followed."""

    text: str
    images: tuple[Image, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    is_typed: bool = True
    """False for piped text, in which an @ is nobody's mention."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Mapping[str, Any] | str
    """A string is JSON that a model wrote, and may be invalid."""


@dataclass(frozen=True)
class Origin:
    """Who makes a call."""

    client: str
    agent: str | None = None
    conversation: str | None = None
    """Set only where Kodine's own agent makes the call."""
    model: str | None = None
    depth: int = 0
    """How many agents stand above it."""
    number: int | None = None
    """Tells it from others of the same agent that one call has started."""
    count: int = 0
    limit: int | None = None

    @property
    def label(self) -> str:
        if self.conversation is None:
            return f"[{self.client}]"
        model = (self.model or "").replace("/", ":", 1)
        name = f"{self.agent}-{self.number}" if self.number else self.agent
        return f"[{self.count}/{self.limit or '-'}] [{name}:{model}]"


@dataclass(frozen=True)
class Change:
    """The whole content of one file before and after. None means that it does not exist."""

    path: Path
    before: bytes | None
    after: bytes | None
    mode: int | None = None
    """Permission bits to give the file. None keeps its own, or follows the umask."""
    new_spelling: Path | None = None
    """The path in the letter case that it gets afterwards, on a disk that ignores case."""


@dataclass(frozen=True)
class Location:
    path: Path
    line: int | None = None


@dataclass(frozen=True)
class ToolResult:
    text: str
    """Bounded, and complete without `data`."""
    data: Mapping[str, Any] = field(default_factory=dict)
    is_error: bool = False
    images: tuple[Image, ...] = ()
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """The whole prompt, cached tokens included."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """In US dollars. None where the price is unknown."""


@dataclass(frozen=True)
class TextDelta:
    text: str


@dataclass(frozen=True)
class ReasoningDelta:
    text: str


@dataclass(frozen=True)
class ReplyRestarted:
    """The reply failed partway and starts again, so its text and reasoning so far are void."""

    text: ClassVar[str] = "The unfinished reply above is discarded."
    """What a face that cannot take them back says instead."""


@dataclass(frozen=True)
class Notice:
    """Something that the user should know and the model did not say, such as a retry."""

    text: str


@dataclass(frozen=True)
class MessageJoined(Notice):
    """A message that was waiting is now in the conversation, and the model reads it next."""

    prompt: Prompt


@dataclass(frozen=True)
class AgentChanged(Notice):
    """The user has agreed, in the middle of a turn, that another agent takes over."""

    agent: str


@dataclass(frozen=True)
class CallAnnounced:
    """The first event of every call, sent before any question about it."""

    call: ToolCall
    origin: Origin
    title: str
    kind: ToolKind
    locations: tuple[Location, ...] = ()
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True)
class CallStarted:
    call_id: str


@dataclass(frozen=True)
class CallProgress:
    call_id: str
    message: str


@dataclass(frozen=True)
class CallFinished:
    call_id: str
    result: ToolResult


@dataclass(frozen=True)
class Todo:
    content: str
    status: Literal["pending", "in_progress", "completed", "cancelled"] = "pending"
    priority: Literal["high", "medium", "low"] = "medium"


@dataclass(frozen=True)
class TodosChanged:
    todos: tuple[Todo, ...]


@dataclass(frozen=True)
class UsageChanged:
    reply: Usage
    window: int
    cost: float | None
    """Of the whole conversation, its sub-agents included."""
    is_estimate: bool = False
    """Set after a compaction: `reply` gives the conversation's new size, and was not billed."""


@dataclass(frozen=True)
class TitleChanged:
    title: str


@dataclass(frozen=True)
class Child:
    """A sub-agent's conversation, and the call that runs it."""

    conversation: str
    call_id: str
    agent: str
    title: str


@dataclass(frozen=True)
class ChildStarted:
    child: Child
    prompt: str


@dataclass(frozen=True)
class ChildEvent:
    child: Child
    event: "Event"


@dataclass(frozen=True)
class ChildEnded:
    child: Child
    stop: "Stop"


@dataclass(frozen=True)
class ChangedFile:
    path: str
    """As shown: relative to the root."""
    status: Literal["added", "modified", "deleted"]
    added: int | None
    """None where the file is not diffed."""
    removed: int | None
    diff: str = ""

    def __str__(self) -> str:
        counts = "not diffed" if self.added is None else f"+{self.added} -{self.removed}"
        return f"{self.path}  {counts}" + f" ({self.status})" * (self.status != "modified")


@dataclass(frozen=True)
class FilesChanged:
    """Ends a turn that changed any."""

    files: tuple[ChangedFile, ...]


Stop = Literal["done", "steps", "length", "refusal", "stuck", "cost", "cancelled", "error"]
Event = (
    TextDelta
    | ReasoningDelta
    | ReplyRestarted
    | Notice
    | CallAnnounced
    | CallStarted
    | CallProgress
    | CallFinished
    | TodosChanged
    | UsageChanged
    | TitleChanged
    | FilesChanged
    | ChildStarted
    | ChildEvent
    | ChildEnded
)
EventSink = Callable[[Event], Awaitable[None]]


def innermost(event: Event) -> Event:
    """The event itself, however many sub-agents it has come through."""
    return innermost(event.event) if isinstance(event, ChildEvent) else event


async def ignore_events(event: Event) -> None:
    """The sink of a caller that wants results only."""
