"""read_result: shows again what was dropped from a long conversation, without running anything."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from kodine.agent.history import History
from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.keys import READ_RESULT
from kodine.permissions.rules import Need
from kodine.providers.calls import sendable_arguments
from kodine.providers.messages import AssistantMessage
from kodine.tools.base import Context, Plan, Shape, Tool, reporting


class Arguments(Shape):
    id: int = Field(description="The id in the line that took the result's place.")


class Shown(Shape):
    text: str


@dataclass
class ReadResult(Tool[Arguments]):
    """Made for each turn, and listed only once there is something for it to show."""

    history: History

    name = key = READ_RESULT
    kind = "read"
    read_only = True
    description = "Show an earlier result that was dropped to save space. It runs nothing again."
    arguments = Arguments
    output = Shown

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, "*")]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        stub = self.history.stubs().get(args.id)
        if stub is None or not stub.is_retrievable:
            raise ToolError(f"No dropped result has the id {args.id}. Use the id in its line.")
        message = self.history.entries[args.id].message
        assert not isinstance(message, AssistantMessage)
        text = message.text
        if stub.arguments and (call := self.history.call_of(args.id)):
            arguments = json.dumps(sendable_arguments(call), ensure_ascii=False)
            text = f"Arguments: {arguments}\n\nResult: {text}"
        result = ToolResult(text, {"text": text}, images=message.images)
        return Plan(f"Read earlier result {args.id}", reporting(result))
