"""Tells the caller what a write has broken. It can delay a write's result, but never fail it."""

import logging
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from kodine.errors import KodineError
from kodine.events import Change
from kodine.index.deadline import Deadline, OutOfTimeError
from kodine.index.syntax.scripts import in_project
from kodine.tools.access import path_needs
from kodine.tools.base import Context
from kodine.tools.refactor.base import code_tools_are_off
from kodine.workspace.recipient import has_tool
from kodine.workspace.text import one_line, some

if TYPE_CHECKING:
    from kodine.index.checks.findings import Finding
    from kodine.index.checks.review import Review

_MAX_LINES = 3
"""For each kind of problem."""

log = logging.getLogger(__name__)


async def what_broke(changes: Sequence[Change], approved: Collection[str], ctx: Context) -> str:
    """The mistakes that these changes added, as lines of text. Empty if there are none.

    The changes must be written already, by any program. `approved` holds the absolute paths that
    the call may read.
    """

    @cache
    def may_read(path: str) -> bool:
        needs = path_needs(ctx, "read", (ctx.workspace.root / path).as_posix())
        is_allowed = ctx.policy.decide(needs, ctx.caller.grants()).action == "allow"
        return is_allowed or needs[0].absolute in approved

    def start() -> "Review":
        from kodine.index.checks.review import Review

        before, after = {}, {}
        for change in changes:
            path = ctx.workspace.relative(change.path)
            # Whoever overwrites a file that they may not read must learn nothing of what it held.
            before[path] = change.before if may_read(path) else None
            after[path] = change.after
        return Review(before, after, may_read)

    # The files are written by now, so a cancellation must not hide that from the record.
    with anyio.CancelScope(shield=True), in_project(ctx.workspace.root):
        review = await to_thread.run_sync(start)
        try:
            await _run(review, ctx)
        except Exception as error:
            is_expected = isinstance(error, KodineError)
            log.warning("A write was not checked: %s", error, exc_info=not is_expected)
    return "\n".join(map(one_line, _describe(review, ctx)))


async def _run(review: "Review", ctx: Context) -> None:
    limits = ctx.index.limits
    await to_thread.run_sync(review.compare, Deadline(limits.clock, limits.after_write, grace=0))
    if not review.needs_index or code_tools_are_off(ctx):
        review.is_searched = True
        return
    # The deadline stops the search, and the scope also ends a wait for ripgrep or a lock.
    with anyio.move_on_after(limits.after_write), suppress(OutOfTimeError):
        await ctx.index.ask(review.search, Deadline(limits.clock, limits.after_write, grace=0))


def _describe(review: "Review", ctx: Context) -> list[str]:
    display = ctx.workspace.display
    lines = [
        f"New syntax error at {display(path)}:{line}: {message}"
        for path, (line, message) in review.faults[:_MAX_LINES]
    ]
    if len(review.faults) > _MAX_LINES:
        lines[-1] += f" (and {len(review.faults) - _MAX_LINES} more)"
    findings = review.findings
    for kind in dict.fromkeys(finding.kind for finding in findings):
        lines += _of_one_kind([finding for finding in findings if finding.kind == kind], ctx)
    for problem, paths in review.unchecked.items():
        lines.append(f"[Not checked: {some([display(path) for path in paths])} ({problem}).]")
    if review.generated:
        shown = some([display(path) for path in review.generated])
        lines.append(f"[Names and calls were not checked in generated code: {shown}.]")
    if review.has_hidden_findings:
        lines.append("[Files that the permission rules protect were left out of this check.]")
    if review.changed_names and ctx.workspace.unsearched_note:
        lines.append(f"[{ctx.workspace.unsearched_note}]")
    if not (review.is_compared and review.is_searched):
        names = some([f"`{name}`" for name in review.changed_names])
        what = f"remaining uses of {names}" if names else "errors"
        lines.append(f"[The check for {what} did not finish.]")
    return lines


def _of_one_kind(findings: Sequence["Finding"], ctx: Context) -> list[str]:
    """One line for each message, with all its places."""
    places: dict[str, dict[str, None]] = {}
    hints: dict[str, str] = {}
    for finding in findings:
        place = f"{ctx.workspace.display(finding.site.path)}:{finding.site.line}"
        places.setdefault(finding.message, {})[place] = None
        hints[finding.message] = hints.get(finding.message) or finding.hint
    most = 2 * _MAX_LINES if findings[0].kind == "name" else _MAX_LINES
    lines = [
        f"{message} at {some(list(places[message]))}. {hints[message]}".rstrip()
        for message in list(places)[:most]
    ]
    if others := len(places) - len(lines):
        listed = ", which `diagnostics` lists" if has_tool("diagnostics") else ""
        lines.append(f"And {others} more like that{listed}.")
    return lines
