"""Assembles one reply from chat-completions chunks.

Servers bend the format: they reuse a call's index, leave it out, repeat or drop ids and names,
and each has its own place for reasoning.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from kodine.events import ReasoningDelta, TextDelta, Usage
from kodine.providers.calls import parse_arguments

Delta = TextDelta | ReasoningDelta

_OPEN, _CLOSE = "<think>", "</think>"


@dataclass
class StreamedCall:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""
    extra_content: object = None

    @property
    def is_complete(self) -> bool:
        closed = self.arguments.rstrip().endswith("}")
        return closed and not isinstance(parse_arguments(self.arguments), str)


class ChatStream:
    def __init__(self) -> None:
        self.text = ""
        self.reasoning = ""
        self.reasoning_field: str | None = None
        """Where the server put its reasoning, and so where it wants it back."""
        self.reasoning_details: list[dict[str, Any]] = []
        self.calls: list[StreamedCall] = []
        self.finish_reason = ""
        self.refused = False
        self.usage = Usage()
        self._tags = _ThinkTags()

    def add(self, chunk: Mapping[str, Any]) -> list[Delta]:
        if usage := chunk.get("usage"):
            self.usage = _usage(usage)  # a server that repeats it reports running totals
        if not chunk.get("choices"):
            return []
        choice = chunk["choices"][0]
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = choice.get("delta") or {}
        for fragment in delta.get("tool_calls") or ():
            self._add_fragment(fragment)
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        return self._record(self._words(delta))

    def end(self) -> list[Delta]:
        return self._record(self._tags.flush())

    def _record(self, deltas: Iterator[Delta]) -> list[Delta]:
        recorded = [delta for delta in deltas if delta.text]
        for delta in recorded:
            if isinstance(delta, TextDelta):
                self.text += delta.text
            else:
                self.reasoning += delta.text
        return recorded

    def _words(self, delta: Mapping[str, Any]) -> Iterator[Delta]:
        for name in ("reasoning_content", "reasoning"):
            if thought := delta.get(name):
                self.reasoning_field = name
                yield ReasoningDelta(thought)
                break
        content = delta.get("content") or ""
        if isinstance(content, list):  # Mistral's reasoning models
            for part in content:
                yield from (ReasoningDelta(p.get("text", "")) for p in part.get("thinking", ()))
                yield TextDelta(part.get("text", ""))
        else:
            yield from self._tags.split(content)
        if refusal := delta.get("refusal"):
            self.refused = True
            yield TextDelta(refusal)

    def _add_detail(self, detail: Mapping[str, Any]) -> None:
        """A block of reasoning arrives in pieces, and its signature covers the whole."""
        last = self.reasoning_details[-1] if self.reasoning_details else {}
        same_block = all(last.get(key) == detail.get(key) for key in ("type", "index"))
        if not last or not same_block or "data" in detail or last.get("signature"):
            self.reasoning_details.append(dict(detail))
            return
        for key, value in detail.items():
            if value:
                last[key] = (last.get(key) or "") + value if key in ("text", "summary") else value

    def _add_fragment(self, fragment: Mapping[str, Any]) -> None:
        function = fragment.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments")
        if not isinstance(arguments, str):
            arguments = "" if arguments is None else json.dumps(arguments)
        piece = StreamedCall(fragment.get("index"), fragment.get("id"), name, arguments)
        call = self._continued(piece)
        if call is None:
            self.calls.append(call := piece)
        else:
            call.id = call.id or piece.id
            call.name += "" if name == call.name else name
            call.arguments += arguments
        call.extra_content = fragment.get("extra_content") or call.extra_content

    def _continued(self, piece: StreamedCall) -> StreamedCall | None:
        """The call that this piece adds to, or None if it starts one."""
        candidates = [call for call in reversed(self.calls) if piece.index in (None, call.index)]
        if not candidates:
            return None
        same_id = [call for call in candidates if piece.id and call.id == piece.id]
        call = (same_id or candidates)[0]
        if piece.name and call.name:
            if piece.id and call.id and not same_id:
                return None
            if piece.name != call.name and call.is_complete:
                return None
        if piece.arguments.lstrip().startswith("{") and call.is_complete:
            # With no id to go by, a second object is a second call, by default of the same tool.
            piece.name = piece.name or call.name
            return None
        return call


def as_chunk(completion: Mapping[str, Any]) -> dict[str, Any]:
    """A whole completion as the one chunk that would stream it."""
    choice = completion["choices"][0]
    message = choice["message"]
    calls = [call | {"index": index} for index, call in enumerate(message.get("tool_calls") or ())]
    # JSON that parses was not cut off, so it needs no finish reason.
    finish = choice.get("finish_reason") or "stop"
    streamed = {"delta": message | {"tool_calls": calls}, "finish_reason": finish}
    return {"choices": [streamed], "usage": completion.get("usage")}


class _ThinkTags:
    """Takes a leading <think> block out of the text. A tag can be split across chunks."""

    def __init__(self) -> None:
        self._held = ""
        self._thinking = False
        self._answering = False

    def split(self, piece: str) -> Iterator[Delta]:
        text, self._held = self._held + piece, ""
        if not self._answering and not self._thinking:
            start = text.lstrip()
            if start.startswith(_OPEN):
                self._thinking, text = True, start.removeprefix(_OPEN)
            elif _OPEN.startswith(start):
                self._held = text
                return
        if self._thinking:
            thought, closed, text = text.partition(_CLOSE)
            if not closed:
                before, bracket, after = thought.rpartition("<")
                if bracket and _CLOSE.startswith(bracket + after):
                    thought, self._held = before, bracket + after
                yield ReasoningDelta(thought)
                return
            yield ReasoningDelta(thought)
        self._thinking, self._answering = False, True
        yield TextDelta(text)

    def flush(self) -> Iterator[Delta]:
        yield ReasoningDelta(self._held) if self._thinking else TextDelta(self._held)


def _usage(usage: Mapping[str, Any]) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")  # DeepSeek
    cost = usage.get("cost")
    return Usage(
        input_tokens=int(usage.get("prompt_tokens") or 0),
        output_tokens=int(usage.get("completion_tokens") or 0),
        cache_read_tokens=int(cached or 0),
        cache_write_tokens=int(details.get("cache_write_tokens") or 0),
        cost=float(cost) if isinstance(cost, int | float) else None,
    )
