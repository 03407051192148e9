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
from kodine.index.languages import language_of
from kodine.index.syntax.scripts import in_project
from kodine.tools.access import path_needs
from kodine.tools.base import Context
from kodine.tools.refactor.base import code_tools_are_off
from kodine.workspace.text import one_line, some

if TYPE_CHECKING:
    from kodine.index.editing.breakage import Dangling
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.view import View

_MAX_LINES = 3
"""For each kind of problem."""

log = logging.getLogger(__name__)


async def what_broke(changes: Sequence[Change], approved: Collection[str], ctx: Context) -> str:
    """Empty if nothing did. `approved` holds the absolute paths that the call may read."""
    # Where a language is read by name, neither an error nor a lost definition can be proven.
    sources = [
        change
        for change in changes
        if (language := language_of(str(change.path))) and not language.is_read_by_name
    ]
    if not sources:
        return ""
    check = _Check(sources, approved, ctx)
    # The files are written by now, so a cancellation must not hide that from the record.
    with anyio.CancelScope(shield=True):
        try:
            with in_project(ctx.workspace.root):
                await check.run()
        except Exception as error:
            is_expected = isinstance(error, KodineError)
            log.warning("A write was not checked: %s", error, exc_info=not is_expected)
    return "\n".join(map(one_line, _describe(check)))


class _Check:
    """Its findings are filled in as the work goes on, so that a deadline loses nothing."""

    def __init__(self, changes: Sequence[Change], approved: Collection[str], ctx: Context) -> None:
        self._changes, self._approved, self._ctx = changes, approved, ctx
        self.workspace = ctx.workspace
        self._before: dict[str, bytes | None] = {}
        self._after: dict[str, bytes | None] = {}
        self.faults: list[str] = []
        self.removed: dict[str, set[str]] = {}
        self.narrowed: dict[str, set[str]] = {}
        self.dangling: list[Dangling] = []
        self.misfits: dict[str, dict[str, None]] = {}
        self.has_hidden_uses = self.is_complete = False

    async def run(self) -> None:
        is_compared = await to_thread.run_sync(self._compare)
        if not (self.removed or self.narrowed) or code_tools_are_off(self._ctx):
            self.is_complete = is_compared
            return
        index = self._ctx.index
        # The deadline stops the search, and the scope also ends a wait for ripgrep or a lock.
        with anyio.move_on_after(index.limits.after_write), suppress(OutOfTimeError):
            is_searched = await index.ask(self._ask, self._start_deadline())
            self.is_complete = is_compared and is_searched

    def _start_deadline(self) -> Deadline:
        limits = self._ctx.index.limits
        return Deadline(limits.clock, limits.after_write, grace=0)

    async def _ask(self, view: "View") -> bool:
        """Returns whether every file was searched."""
        await view.navigate(self._search)
        view.is_negative = not (self.dangling or self.misfits)
        return view.is_complete

    def _compare(self) -> bool:
        from kodine.index.editing.breakage import damage_to

        for change in self._changes:
            path = self.workspace.relative(change.path)
            # Whoever overwrites a file that they may not read must learn nothing of what it held.
            self._before[path] = change.before if self._may_read(path) else None
            self._after[path] = change.after
        deadline = self._start_deadline()
        for path, after in self._after.items():
            if deadline.should_skip():
                return False
            faults, removed, narrowed = damage_to(path, self._before[path], after)
            self.faults += [
                f"{self.workspace.display(path)}:{line}: {message}" for line, message in faults
            ]
            if removed:
                self.removed[path] = removed
            if narrowed:
                self.narrowed[path] = narrowed
        return True

    def _search(self, navigator: "Navigator") -> None:
        from kodine.index.editing.breakage import dangling, misfits
        from kodine.index.editing.drafts import drafted

        self.dangling, self.misfits = [], {}
        may_read = cache(self._may_read)
        then, now = drafted(navigator, self._before), drafted(navigator, self._after)
        for use in dangling(then, now, self.removed):
            if may_read(use.site.path):
                self.dangling.append(use)
            else:
                self.has_hidden_uses = True
        for name, site in misfits(then, now, self.narrowed):
            if may_read(site.path):
                place = f"{self.workspace.display(site.path)}:{site.line}"
                self.misfits.setdefault(name, {})[place] = None
            else:
                self.has_hidden_uses = True

    def _may_read(self, path: str) -> bool:
        needs, ctx = path_needs(self._ctx, "read", str(self.workspace.root / path)), self._ctx
        is_allowed = ctx.policy.decide(needs, ctx.caller.grants()).action == "allow"
        return is_allowed or needs[0].absolute in self._approved


def _describe(found: _Check) -> list[str]:
    lines = [f"New syntax error at {fault}" for fault in found.faults[:_MAX_LINES]]
    if len(found.faults) > _MAX_LINES:
        lines[-1] += f" (and {len(found.faults) - _MAX_LINES} more)"
    uses: dict[tuple[str, bool], dict[str, None]] = {}
    for name, site, is_sure in found.dangling:
        place = f"{found.workspace.display(site.path)}:{site.line}"
        uses.setdefault((name, is_sure), {})[place] = None
    for (name, is_sure), places in list(uses.items())[:_MAX_LINES]:
        proviso = "" if is_sure else " (unless a library's base class has it)"
        lines.append(f"`{name}` is gone{proviso} but still used at {some(list(places))}.")
    if others := [name for name, _ in list(uses)[_MAX_LINES:]]:
        lines.append(f"Also gone but still used: {_some(others)}.")
    for name, places in list(found.misfits.items())[:_MAX_LINES]:
        lines.append(f"`{name}` no longer takes the arguments given at {some(list(places))}.")
    if unshown := list(found.misfits)[_MAX_LINES:]:
        lines.append(f"Also called with outdated arguments: {_some(unshown)}.")
    if found.has_hidden_uses:
        lines.append("[Files that the permission rules protect were left out of this check.]")
    if (found.removed or found.narrowed) and found.workspace.unsearched_note:
        lines.append(f"[{found.workspace.unsearched_note}]")
    if not found.is_complete:
        names = sorted(set[str]().union(*found.removed.values(), *found.narrowed.values()))
        what = f"remaining uses of {_some(names)}" if names else "errors"
        lines.append(f"[The check for {what} did not finish.]")
    return lines


def _some(names: Sequence[str]) -> str:
    return some([f"`{name}`" for name in names])
