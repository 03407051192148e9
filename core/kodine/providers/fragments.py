"""Sorts the tool-call fragments of a chat-completions stream into calls.

Servers reuse an index, leave it out, and repeat or drop ids and names.
"""

import json
from dataclasses import dataclass

from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDelta, ChoiceDeltaToolCall

from kodine.providers.calls import parse_arguments


@dataclass
class _Call:
    position: int
    server_index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""


class CallFragments:
    def __init__(self) -> None:
        self._calls: list[_Call] = []

    def repair(self, chunk: ChatCompletionChunk) -> ChatCompletionChunk:
        """Gives each call an index of its own, and its id and name just once."""
        for choice in chunk.choices or ():
            # The library would miss the finish reason of a chunk with no delta.
            choice.delta = choice.delta or ChoiceDelta()
            for fragment in choice.delta.tool_calls or ():
                self._place(fragment)
        return chunk

    def _place(self, fragment: ChoiceDeltaToolCall) -> None:
        function = fragment.function
        if function and not isinstance(function.arguments, str | None):
            function.arguments = json.dumps(function.arguments)
        call = self._continued(fragment)
        if call is None:
            call = _Call(len(self._calls), fragment.index, fragment.id)
            self._calls.append(call)
        else:
            fragment.id = None
        fragment.index = call.position
        if function:
            if function.name == call.name:
                function.name = None
            call.name += function.name or ""
            call.arguments += function.arguments or ""

    def _continued(self, fragment: ChoiceDeltaToolCall) -> _Call | None:
        """The call that this fragment adds to, or None if it starts one."""
        candidates = [
            call for call in reversed(self._calls) if fragment.index in (None, call.server_index)
        ]
        if not candidates:
            return None
        same_id = [call for call in candidates if fragment.id and call.id == fragment.id]
        call = (same_id or candidates)[0]
        function = fragment.function
        if not function or not function.name or not call.name:
            return call
        if fragment.id and call.id and not same_id:
            return None
        # With no id to go by, a name after complete arguments starts the next call.
        complete = call.arguments.rstrip().endswith("}") and not isinstance(
            parse_arguments(call.arguments), str
        )
        return None if complete and (function.arguments or function.name != call.name) else call
