"""A call's lines in the activity log: one when it ends, and earlier ones if it may take long."""

import os

from kodine.events import ToolCall, ToolResult
from kodine.permissions.explain import rule_text
from kodine.permissions.rules import Ruling
from kodine.tools.base import Context

_NO_RESULT = ToolResult("")


def record(
    call: ToolCall,
    decision: str,
    ruling: Ruling | None,
    ctx: Context,
    result: ToolResult = _NO_RESULT,
    seconds: float = 0,
) -> None:
    facts = {
        "decision": decision,
        "rule": ruling and rule_text(ruling),
        "source": ruling and ruling.rule.source,
        "seconds": round(seconds, 4),
        "pid": os.getpid(),
        "id": call.id,
    }
    ctx.activity.record(ctx.config.settings, ctx.origin, call, result, facts)
