"""Tells the caller what a write has broken. It can delay a write's result, but never fail it."""

import logging
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from kodine.errors import KodineError
from kodine.events import Change
from kodine.index.languages import language_of
from kodine.tools.access import path_needs
from kodine.tools.base import Context
from kodine.tools.refactor.base import code_tools_are_off
from kodine.workspace.text import one_line

if TYPE_CHECKING:
    from kodine.index.editing.breakage import Dangling
    from kodine.index.navigation.navigator import Navigator

_SECONDS = 2
_MAX_LINES = 3
"""For each of the two kinds of problem."""
_MAX_SITES = 5

log = logging.getLogger(__name__)


@dataclass
class _Findings:
    """Filled in as the work goes on, so that a deadline loses nothing."""

    faults: list[str] = field(default_factory=list)
    removed: dict[str, set[str]] = field(default_factory=dict)
    dangling: list["Dangling"] = field(default_factory=list)
    is_complete: bool = False


async def what_broke(changes: Sequence[Change], approved: Collection[str], ctx: Context) -> str:
    """Empty if nothing did. `approved` holds the absolute paths that the call may read."""
    sources = {ctx.workspace.display(c.path): c for c in changes if language_of(c.path.name)}
    if not sources:
        return ""

    def may_read(path: str) -> bool:
        needs = path_needs(ctx, "read", path)
        is_allowed = ctx.policy.decide(needs, ctx.caller.grants()).action == "allow"
        return is_allowed or needs[0].absolute in approved

    found = _Findings()
    # Whoever overwrites a file that they may not read must learn nothing of what it held.
    before = {path: change.before if may_read(path) else None for path, change in sources.items()}
    after = {path: change.after for path, change in sources.items()}
    try:
        # The files are written by now, so a cancellation must not hide that from the record.
        with anyio.CancelScope(shield=True):
            await _examine(before, after, found, ctx)
    except Exception as error:
        log.warning(
            "A write was not checked: %s", error, exc_info=not isinstance(error, KodineError)
        )
    hidden = {path for path in {use.site.path for use in found.dangling} if not may_read(path)}
    return "\n".join(map(one_line, _describe(found, hidden)))


async def _examine(
    before: dict[str, bytes | None], after: dict[str, bytes | None], found: _Findings, ctx: Context
) -> None:
    def compare() -> bool:
        from kodine.index.editing.breakage import damage_to

        deadline = time.monotonic() + _SECONDS
        for path in after:
            if time.monotonic() > deadline:
                return False
            faults, removed = damage_to(path, before[path], after[path])
            found.faults += [f"{path}:{line}: {message}" for line, message in faults]
            if removed:
                found.removed[path] = removed
        return True

    def search(navigator: "Navigator") -> None:
        from kodine.index.editing.breakage import dangling

        found.dangling.clear()
        for use in dangling(navigator, before, after, found.removed):
            found.dangling.append(use)

    is_compared = await to_thread.run_sync(compare)
    with anyio.move_on_after(_SECONDS):
        if found.removed and not code_tools_are_off(ctx):
            await ctx.index.ask(lambda view: view.navigate(search))
        found.is_complete = is_compared


def _describe(found: _Findings, hidden: Collection[str]) -> list[str]:
    lines = [f"New syntax error at {fault}" for fault in found.faults[:_MAX_LINES]]
    if len(found.faults) > _MAX_LINES:
        lines[-1] += f" (and {len(found.faults) - _MAX_LINES} more)"
    uses: dict[tuple[str, bool], dict[str, None]] = {}
    for name, site, is_sure in found.dangling:
        if site.path not in hidden:
            uses.setdefault((name, is_sure), {})[f"{site.path}:{site.line}"] = None
    for (name, is_sure), places in list(uses.items())[:_MAX_LINES]:
        more = f" and {len(places) - _MAX_SITES} more" if len(places) > _MAX_SITES else ""
        proviso = "" if is_sure else " (unless a library's base class has it)"
        shown = ", ".join(list(places)[:_MAX_SITES])
        lines.append(f"`{name}` is gone{proviso} but still used at {shown}{more}.")
    if others := [name for name, _ in list(uses)[_MAX_LINES:]]:
        lines.append(f"Also gone but still used: {_some(others)}.")
    if hidden:
        lines.append("[Files that the permission rules protect were left out of this check.]")
    if not found.is_complete:
        names = sorted({name for names in found.removed.values() for name in names})
        what = f"remaining uses of {_some(names)}" if names else "errors"
        lines.append(f"[The check for {what} did not finish.]")
    return lines


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_SITES} more" if len(names) > _MAX_SITES else ""
    return ", ".join(f"`{name}`" for name in names[:_MAX_SITES]) + more
