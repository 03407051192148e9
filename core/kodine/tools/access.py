"""The needs that touching a path gives rise to, and which files a result may show.

`kodine hook` imports this before each call of a client, so it must import nothing heavy.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Protocol

from kodine.permissions.folding import folded
from kodine.permissions.grants import Grant
from kodine.permissions.guards import holds_instructions, is_secret
from kodine.permissions.policy import Policy
from kodine.permissions.prefilter import Prefilter
from kodine.permissions.rules import Need
from kodine.workspace.paths import Workspace
from kodine.workspace.spelling import ignores_case, real_path
from kodine.workspace.storage import archive_of
from kodine.workspace.system import pathnames

_OUTSIDE = "external_directory"
_MAX_FILES_BELOW = 100_000
_PROTECTED_FILES_NAMED = 5


class Access(Protocol):
    """What it takes to state and judge needs. A tool's `Context` has it, and so has a hook."""

    @property
    def workspace(self) -> Workspace: ...

    @property
    def policy(self) -> Policy: ...

    @property
    def open_folders(self) -> Sequence[Path]:
        """The folders outside the project that were put there for agents to read."""

    def grants(self) -> Collection[Grant]: ...


class ToolNames(Protocol):
    """What a rule may call a tool."""

    @property
    def key(self) -> str: ...

    @property
    def names(self) -> tuple[str, ...]: ...


def path_needs(
    ctx: Access, key: str, path: str, names: tuple[str, ...] = (), grant: str | None = None
) -> list[Need]:
    """A link is judged under both its own name and its real one."""
    spelled = ctx.workspace.spelled(path)
    real = real_path(spelled)
    is_folder = os.path.isdir(real)
    needs = [_need(ctx, key, real, is_folder, names, grant)]
    if not ctx.workspace.contains(real):
        outside = pathnames.join(real, "") if is_folder else real.as_posix()
        folder = os.path.dirname(outside)
        # Approving the whole of a disk or of the home folder should take more than one file.
        is_wide = folder.endswith("/") or Path.home().is_relative_to(folder)
        if key == "edit" or not any(map(real.is_relative_to, ctx.open_folders)):
            need = _outside_need(outside, grant=None if is_wide else f"{folder}/*")
            needs.append(replace(need, writes_outside=key == "edit"))
        needs += _archive_needs(ctx, outside)
    named = Path(pathnames.normpath(spelled))
    if named != real and ctx.workspace.contains(named):
        needs.append(_need(ctx, key, named, is_folder, names, grant))
    return needs


def file_need(ctx: Access, key: str, absolute: str, names: tuple[str, ...] = ()) -> Need:
    """The need for one real path, which ends in a slash if it is a folder.

    A file in another worktree is also held to the rules on its counterpart in the project, and
    one that was unpacked to those on its archive.
    """
    workspace, absolute = ctx.workspace, pathnames.with_slashes(absolute)
    counterparts = []
    if workspace.work_tree and (worktree := workspace.other_worktree_of(absolute)):
        below = absolute.removeprefix(worktree.as_posix())
        counterparts.append(workspace.work_tree.as_posix() + below)
    if original := workspace.in_original(absolute):
        counterparts.append(original)
    if archive := archive_of(absolute):
        counterparts.append(archive)
    return Need(
        key,
        workspace.display(absolute),
        names,
        absolute,
        lookalikes=tuple(counterparts),
        ignores_case=ignores_case(os.path.dirname(absolute)),
    )


def search_needs(ctx: Access, tool: ToolNames, path: str) -> list[Need]:
    """For a tool that shows what is in the file at `path`, or in any file below it."""
    needs = path_needs(ctx, tool.key, path, tool.names, grant="*")
    if os.path.isdir(ctx.workspace.resolve(path)):
        return [*needs, Need("read", "*", reach="any file", grant="*")]
    return [*needs, *path_needs(ctx, "read", path, grant="*")]


def project_needs(ctx: Access, tool: ToolNames) -> list[Need]:
    """For a tool that searches the whole project, whatever the working folder is."""
    return search_needs(ctx, tool, ctx.workspace.root.as_posix())


def outside_needs(ctx: Access, folder: Path, path: str) -> list[Need]:
    """For a file below an outside folder, where a rule is stricter on it than on that folder."""
    if ctx.workspace.contains(Path(path)) or not ctx.policy.has_patterns_for([_OUTSIDE]):
        return []
    needs = [_outside_need(name) for name in (pathnames.join(folder, ""), path)]
    whole, part = (ctx.policy.decide([need]).deciding.rule for need in needs)
    return needs[1:] if part != whole and part.action != "allow" else []


def protected_needs(
    ctx: Access, folder: str, files: Iterable[str], key: str, names: tuple[str, ...] = ()
) -> Iterator[Need]:
    """For those of a folder's `files` that a rule or a guard singles out.

    It serves a program that touches them all, and whose results cannot be screened. The folder's
    own need stands for the other files.
    """
    has_patterns = ctx.policy.has_patterns_for((key, *names))
    is_outside = not ctx.workspace.contains(Path(folder))
    if is_outside and not (has_patterns or ctx.policy.has_patterns_for([_OUTSIDE])):
        return
    grants, named = ctx.grants(), 0
    prefilter = Prefilter(ctx.policy, (key, *names), ctx.workspace.work_tree)
    # Under a blanket deny, a file that matches no pattern is denied, though its folder is not.
    denies_the_rest = has_patterns and any(
        rule.is_blanket and rule.action == "deny"
        for rule_set in ctx.policy.rule_sets + ctx.policy.inherited
        for rule in rule_set.live_rules((key, *names))
    )
    for count, path in enumerate(map(pathnames.with_slashes, files)):
        if count == _MAX_FILES_BELOW:
            yield Need(key, f"{folder} (too many files)", names, reach="unknown")
            return
        guarded = _is_guarded_from_edits(ctx, path) if key == "edit" else is_secret(path)
        needs = outside_needs(ctx, Path(folder), path) if is_outside else []
        if guarded or prefilter.may_match(path) or denies_the_rest:
            needs.append(file_need(ctx, key, path, names))
        for need in needs:
            ruling = ctx.policy.decide([need], grants).deciding
            if ruling.action == "deny":
                yield need
                return
            if ruling.action == "ask" and not ruling.rule.is_blanket:
                named += 1
                if named <= _PROTECTED_FILES_NAMED:
                    yield need


class Screen:
    """Keeps files that may not be read without asking out of one search's results.

    The search itself has passed the gate, which answers any blanket question about reading.
    """

    def __init__(self, ctx: Access, tool: ToolNames, searched: Path) -> None:
        self._ctx, self._tool, self._searched = ctx, tool, searched.as_posix()
        self._root = pathnames.join(ctx.workspace.root, "")
        self._verdicts: dict[str, bool] = {}
        names = ("read", tool.key, *tool.names)
        self._prefilter = Prefilter(ctx.policy, names, ctx.workspace.work_tree)
        self._is_outside = not ctx.workspace.contains(searched)

    def admits(self, path: str) -> bool:
        """`path` is absolute or relative to the root. It is real, unless it is a library's."""
        path = pathnames.with_slashes(path)
        may_be_link = self._tool.key == "lsp" and pathnames.isabs(path)
        if may_be_link and (real := pathnames.realpath(path)) != path and not self.admits(real):
            return False
        if path == self._searched:
            return True
        # All other files fare alike, and one verdict serves for them.
        group = path if self._may_differ(path) or self._is_library(path) else ""
        if group not in self._verdicts:
            self._verdicts[group] = self._judge(pathnames.join(self._root, path))
        return self._verdicts[group]

    def survey(self, paths: Iterable[str], wanted: Callable[[str], bool]) -> None:
        """Look for a protected file among all that the search covers, matched or not."""
        # The first file stands for all those that no pattern can match.
        suspects = (path for path in paths if "" not in self._verdicts or self._may_differ(path))
        all(self.admits(path) for path in suspects if wanted(path))

    def note(self) -> str:
        """What to tell the caller, if anything was left out."""
        if all(self._verdicts.values()):
            return ""
        # No count: it would let a search tell one protected file's content from another's.
        return "Files that the permission rules protect were left out."

    def _may_differ(self, path: str) -> bool:
        """Whether a pattern or a guard could single the file out."""
        if self._is_outside or (".env" in folded(path) and is_secret(path)):
            return True
        absolute = path if pathnames.isabs(path) else self._root + path
        return self._prefilter.may_match(absolute)

    def _is_library(self, path: str) -> bool:
        """Whether it lies outside the project and what was searched, as only a library does."""
        is_outside = pathnames.isabs(path) and not path.startswith((self._root, self._searched))
        return is_outside and not self._ctx.workspace.contains(path)

    def _judge(self, absolute: str) -> bool:
        if absolute == self._searched:
            return True
        reading = file_need(self._ctx, "read", absolute)
        needs = [reading, replace(reading, key=self._tool.key, names=self._tool.names)]
        if self._is_library(absolute):
            needs.append(_outside_need(absolute))
            needs += _archive_needs(self._ctx, absolute)
        else:
            needs += outside_needs(self._ctx, Path(self._searched), absolute)
        return all(
            ruling.action == "allow" or (ruling.action == "ask" and ruling.rule.is_blanket)
            for ruling in self._ctx.policy.decide(needs, self._ctx.grants()).rulings
        )


def _is_guarded_from_edits(ctx: Access, path: str) -> bool:
    path = ctx.workspace.in_original(path) or path
    if "/.git/" in folded(path) or holds_instructions(path):
        return True
    return folded(path).startswith(_all_folded(ctx.policy.config_paths))


@lru_cache(maxsize=8)
def _all_folded(paths: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(folded, paths))


def _outside_need(path: str, grant: str | None = None) -> Need:
    is_any_case = ignores_case(os.path.dirname(path))
    return Need(_OUTSIDE, path, absolute=path, grant=grant, ignores_case=is_any_case)


def _archive_needs(ctx: Access, absolute: str) -> list[Need]:
    """For a file that was unpacked from an archive outside the project."""
    archive = archive_of(absolute)
    if archive is None or ctx.workspace.contains(archive):
        return []
    return [_outside_need(archive, grant=f"{os.path.dirname(archive)}/*")]


def _need(
    ctx: Access, key: str, path: Path, is_folder: bool, names: tuple[str, ...], grant: str | None
) -> Need:
    slash = "/" if is_folder and path.name else ""
    return replace(file_need(ctx, key, path.as_posix() + slash, names), grant=grant)
