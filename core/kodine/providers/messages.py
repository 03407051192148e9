"""Conversation messages and model requests. Importing this loads no model library.

Messages are stored as they are, so a change to one is a change to the conversation format.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from kodine.events import Image, ToolCall, Usage

MOST_TOOLS = 128
"""What OpenAI's chat completions and many servers like it take (the openai SDK's type notes)."""


@dataclass(frozen=True)
class UserMessage:
    text: str
    images: tuple[Image, ...] = ()
    role: Literal["user"] = "user"


@dataclass(frozen=True)
class AssistantMessage:
    text: str = ""
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    model: str = ""
    """The `provider/model` id that answered."""
    finish: Literal["stop", "length", "refusal"] = "stop"
    usage: Usage = field(default_factory=Usage)
    native: str | None = None
    """The provider's own form of the reply, with its signatures. Only it gets this back."""
    role: Literal["assistant"] = "assistant"
    changes: tuple[str, ...] = ()
    """What had to change in the request, after a refusal. Later requests to `model` keep to it."""
    trials: int = 0
    """How many trial requests the service accepted, and so may charge for, before this reply."""


@dataclass(frozen=True)
class ToolMessage:
    call_id: str
    name: str
    text: str
    is_error: bool = False
    images: tuple[Image, ...] = ()
    role: Literal["tool"] = "tool"


Message = UserMessage | AssistantMessage | ToolMessage


@dataclass(frozen=True)
class ToolSchema:
    name: str
    description: str
    parameters: Mapping[str, Any]
    is_upstream: bool = False
    """Whether it is an MCP server's tool. Only those are left out to get a request through."""


@dataclass(frozen=True)
class ModelRequest:
    model: str
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSchema] = ()
    text_only: bool = False
    """The model must not call a tool, though the history may hold calls."""
    temperature: float | None = None
    """None takes the default of the model's family."""
    top_p: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """An agent's extra options, such as `reasoningEffort`."""
    conversation: str = ""
    """Its id, so that each conversation is told what is left out of it."""
    prompts: frozenset[int] = frozenset()
    """Where in `messages` the user's words of this turn are. If empty, in the last user message."""
    patience: float | None = None
    """The most seconds that retries may wait in all. None allows every retry."""
    demands: frozenset[str] = frozenset()
    """What this server has demanded of the wire, by the names in `recovery/refusals.py`."""
