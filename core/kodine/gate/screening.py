"""The two places where hooks join a call. Their code is loaded only if any are configured."""

from dataclasses import replace

from kodine.errors import KodineError
from kodine.events import ToolResult
from kodine.gate.hooks.answers import Verdict
from kodine.gate.preparing import Prepared, Refused, describe_fault
from kodine.tools.base import Context
from kodine.workspace.caller import Run


async def screen(
    prepared: Prepared | Refused, ctx: Context, earlier: str = ""
) -> Prepared | Refused:
    """Lets the PreToolUse hooks refuse a call that the rules let pass, or make it ask.

    `earlier` is `str(prepared.screening)` from an earlier round of the same call. It stands in for
    the hooks, so that they run once.
    """
    if isinstance(prepared, Refused) or prepared.screening is not None:
        return prepared
    if not ctx.config.hooks.in_force:
        return replace(prepared, screening=Verdict())
    from kodine.gate.hooks.around_calls import before_call

    try:
        return await before_call(prepared, ctx, earlier)
    except KodineError as error:
        return Refused(prepared.call, f"Nothing was done, because the hooks could not run. {error}")
    except Exception as error:
        return Refused(prepared.call, describe_fault(prepared.call, error))


async def with_hooks(prepared: Prepared, result: ToolResult, run: Run, ctx: Context) -> ToolResult:
    """The result after the PostToolUse hooks, with what all of the call's hooks said."""
    if not ctx.config.hooks.in_force:
        return result
    from kodine.gate.hooks.around_calls import after_call

    return await after_call(prepared, result, run, ctx)
