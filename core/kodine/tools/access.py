"""The needs that touching a path gives rise to, and which files a result may show."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from kodine.permissions.guards import is_secret
from kodine.permissions.rules import Need
from kodine.spelling import ignores_case, real_path
from kodine.storage import archive_of
from kodine.tools.base import AnyTool, Context

_OUTSIDE = "external_directory"


def path_needs(
    ctx: Context, key: str, path: str, names: tuple[str, ...] = (), grant: str | None = None
) -> list[Need]:
    """A link is judged under both its own name and its real one."""
    spelled = ctx.workspace.spelled(path)
    real = real_path(spelled)
    is_folder = os.path.isdir(real)
    needs = [_need(ctx, key, real, is_folder, names, grant)]
    if not ctx.workspace.contains(real):
        outside = os.path.join(real, "") if is_folder else str(real)
        folder = os.path.dirname(outside)
        # Approving the whole of `/` or of the home folder should take more than one file.
        whole = None if Path.home().is_relative_to(folder) else f"{folder}/*"
        if key == "edit" or not any(map(real.is_relative_to, _open_folders(ctx))):
            need = Need(
                _OUTSIDE, outside, absolute=outside, grant=whole, ignores_case=ignores_case(folder)
            )
            needs.append(replace(need, writes_outside=key == "edit"))
        needs += _archive_needs(ctx, outside)
    named = Path(os.path.normpath(spelled))
    if named != real and ctx.workspace.contains(named):
        needs.append(_need(ctx, key, named, is_folder, names, grant))
    return needs


def file_need(ctx: Context, key: str, absolute: str, names: tuple[str, ...] = ()) -> Need:
    """The need for one real path, which ends in a slash if it is a folder.

    A file in another worktree is also held to the rules on its counterpart in the project, and
    one that was unpacked to those on its archive.
    """
    workspace = ctx.workspace
    counterparts = []
    if worktree := workspace.other_worktree_of(absolute):
        counterparts.append(f"{workspace.work_tree}{absolute.removeprefix(str(worktree))}")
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


def search_needs(ctx: Context, tool: AnyTool, path: str) -> list[Need]:
    """For a tool that shows what is in the file at `path`, or in any file below it."""
    needs = path_needs(ctx, tool.key, path, tool.names, grant="*")
    if os.path.isdir(ctx.workspace.resolve(path)):
        return [*needs, Need("read", "*", reach="any file", grant="*")]
    return [*needs, *path_needs(ctx, "read", path, grant="*")]


def project_needs(ctx: Context, tool: AnyTool) -> list[Need]:
    """For a tool that searches the whole project, whatever the working folder is."""
    return search_needs(ctx, tool, str(ctx.workspace.root))


def outside_needs(ctx: Context, folder: Path, path: str) -> list[Need]:
    """For a file below an outside folder, where a rule is stricter on it than on that folder."""
    if ctx.workspace.contains(Path(path)) or not ctx.policy.has_patterns_for([_OUTSIDE]):
        return []
    needs = [Need(_OUTSIDE, name, absolute=name) for name in (os.path.join(folder, ""), path)]
    whole, part = (ctx.policy.decide([need]).deciding.rule for need in needs)
    return needs[1:] if part != whole and part.action != "allow" else []


class Screen:
    """Keeps files that may not be read without asking out of one search's results.

    The search itself has passed the gate, which answers any blanket question about reading.
    """

    def __init__(self, ctx: Context, tool: AnyTool, searched: Path) -> None:
        self._ctx, self._tool, self._searched = ctx, tool, str(searched)
        self._root = os.path.join(ctx.workspace.root, "")
        self._verdicts: dict[str, bool] = {}
        self._has_patterns = ctx.policy.has_patterns_for(("read", tool.key, *tool.names))
        self._has_patterns |= not ctx.workspace.contains(searched)

    def admits(self, path: str) -> bool:
        """`path` is absolute or relative to the root. It is real, unless it is a library's."""
        may_be_link = self._tool.key == "lsp" and os.path.isabs(path)
        if may_be_link and (real := os.path.realpath(path)) != path and not self.admits(real):
            return False
        if path == self._searched:
            return True
        # Without patterns, all files but secrets fare alike, and one verdict serves for them.
        group = path if self._has_patterns or is_secret(path) or self._is_library(path) else ""
        if group not in self._verdicts:
            self._verdicts[group] = self._judge(os.path.join(self._root, path))
        return self._verdicts[group]

    def survey(self, paths: Iterable[str], wanted: Callable[[str], bool]) -> None:
        """Look for a protected file among all that the search covers, matched or not."""
        suspects = paths if self._has_patterns else (p for p in paths if ".env" in p.lower())
        all(self.admits(path) for path in suspects if wanted(path))

    def note(self) -> str:
        """What to tell the caller, if anything was left out."""
        if all(self._verdicts.values()):
            return ""
        # No count: it would let a search tell one protected file's content from another's.
        return "Files that the permission rules protect were left out."

    def _is_library(self, path: str) -> bool:
        """Whether it lies outside the project and what was searched, as only a library does."""
        is_outside = os.path.isabs(path) and not path.startswith((self._root, self._searched))
        return is_outside and not self._ctx.workspace.contains(path)

    def _judge(self, absolute: str) -> bool:
        if absolute == self._searched:
            return True
        reading = file_need(self._ctx, "read", absolute)
        needs = [reading, replace(reading, key=self._tool.key, names=self._tool.names)]
        if self._is_library(absolute):
            needs.append(Need(_OUTSIDE, absolute, absolute=absolute))
            needs += _archive_needs(self._ctx, absolute)
        else:
            needs += outside_needs(self._ctx, Path(self._searched), absolute)
        return all(
            ruling.action == "allow" or (ruling.action == "ask" and ruling.rule.is_blanket)
            for ruling in self._ctx.policy.decide(needs, self._ctx.caller.grants()).rulings
        )


def _archive_needs(ctx: Context, absolute: str) -> list[Need]:
    """For a file that was unpacked from an archive outside the project."""
    archive = archive_of(absolute)
    if archive is None or ctx.workspace.contains(archive):
        return []
    return [Need(_OUTSIDE, archive, absolute=archive, grant=f"{os.path.dirname(archive)}/*")]


def _open_folders(ctx: Context) -> list[Path]:
    """Outside the project, but put there for agents to read."""
    skills = (skill.path.parent for skill in ctx.config.skills.values())
    return [ctx.config.clones_folder, *skills]


def _need(
    ctx: Context, key: str, path: Path, is_folder: bool, names: tuple[str, ...], grant: str | None
) -> Need:
    slash = "/" if is_folder and path.name else ""
    return replace(file_need(ctx, key, f"{path}{slash}", names), grant=grant)
