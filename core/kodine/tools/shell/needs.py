"""The needs of a command line: each command in it, and each file that it is seen to touch."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING

from kodine.config.trust import trust_record
from kodine.errors import ToolError
from kodine.permissions.rules import Need
from kodine.tools.access import Access, path_needs, protected_needs
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.paths import MAX_PATH_LENGTH
from kodine.workspace.spelling import real_path
from kodine.workspace.system import IS_MACOS, IS_WINDOWS, pathnames, shares
from kodine.workspace.system.programs import find_program
from kodine.workspace.system.shells import Dialect, ShellProgram, find_bash

if TYPE_CHECKING:
    from kodine.permissions.shell import Analysis, PathUse

MAX_COMMAND_LENGTH = 100_000
_MAX_GLOB_MATCHES = 2000
_STREAMS = re.compile(r"/dev/(null|zero|u?random|tty|std(in|out|err)|fd/\d+)")


async def command_needs(
    ctx: Access,
    line: str,
    cwd: Path,
    names: tuple[str, ...],
    dialect: Dialect = "bash",
    shell: ShellProgram | None = None,
) -> list[Need]:
    """`line_needs`, off the event loop."""
    # `kodine hook` imports this module, and has no time for anyio.
    from anyio import to_thread

    return await to_thread.run_sync(line_needs, ctx, line, cwd, names, dialect, shell)


def line_needs(
    ctx: Access,
    line: str,
    cwd: Path,
    names: tuple[str, ...],
    dialect: Dialect = "bash",
    shell: ShellProgram | None = None,
) -> list[Need]:
    """All that running `line` in `cwd` needs. `shell` is the one that runs it, if known. Blocks."""
    if not line.strip() or "\0" in line or len(line) > MAX_COMMAND_LENGTH:
        raise ToolError(
            f"A command must have 1 to {MAX_COMMAND_LENGTH:,} characters and no NUL. "
            "Put a long script in a file."
        )
    found = analysis_of(line, cwd, dialect, shell)
    needs = list(_needs(ctx, found, line, cwd, names))
    if dialect == "cmd":
        needs += _planted_program_needs(found, cwd, names)
    # Looking at the disk takes time, and matters only to a line that would otherwise ask.
    if found.only_reads and _would_ask(ctx, needs) and _only_reads_here(ctx, found):
        return [replace(need, only_reads=need.key == "bash") for need in needs]
    return needs


def analysis_of(
    line: str, cwd: Path, dialect: Dialect = "bash", shell: ShellProgram | None = None
) -> "Analysis":
    """What the line would do on this system."""
    from kodine.permissions.shell import System, analyse

    system = System("macos" if IS_MACOS else "linux")
    if IS_WINDOWS:
        bash = shell if shell and shell.installation else find_bash() or ShellProgram("bash")
        system = System("windows", bash.installation, bash.temp_folder)
    folder, home = cwd.as_posix(), Path.home().as_posix()
    return analyse(
        line, cwd=folder, home=home, is_folder=_is_folder, dialect=dialect, system=system
    )


def _is_folder(path: str) -> bool:
    return not shares.closed_end(path) and os.path.isdir(path)


def _planted_program_needs(found: "Analysis", cwd: Path, names: tuple[str, ...]) -> Iterator[Need]:
    """For a `git.bat` in a folder where the line may run `git`, since cmd.exe looks there first.

    cmd.exe is also told not to, but the rules do not rest on that alone.
    """
    folders = {cwd.as_posix(), *(use.path for use in found.paths if _is_folder(use.path))}
    programs = {command.words[0] for command in found.commands if not command.ignores_case}
    for name, folder in product(sorted(programs), sorted(folders)):
        if not os.path.dirname(name) and (planted := find_program(name, folder)):
            yield Need("bash", f"{name} (it may be {planted})", names, reach="unparsed")


def _would_ask(ctx: Access, needs: list[Need]) -> bool:
    return ctx.policy.decide(need for need in needs if need.key == "bash").action == "ask"


def _only_reads_here(ctx: Access, found: "Analysis") -> bool:
    """Whether nothing on the disk lets a reading line run a program or pass the path rules."""
    from kodine.tools.shell.reading_files import opens_only_judged_files
    from kodine.tools.shell.reading_git import git_is_harmless

    if not all(opens_only_judged_files(use, ctx) for use in found.paths):
        return False
    return all(git_is_harmless(use, ctx) for use in found.git_uses)


def _needs(
    ctx: Access, found: "Analysis", line: str, cwd: Path, names: tuple[str, ...]
) -> Iterator[Need]:
    for command in found.commands:
        yield Need(
            "bash",
            command.text,
            names,
            spellings=command.spellings,
            lookalikes=command.lookalikes,
            grant=command.grant,
            ignores_case=command.ignores_case,
            words=command.words,
        )
        if _loosens_kodine(command.words):
            yield from path_needs(ctx, "edit", trust_record(ctx.workspace.root).path.as_posix())
    if not found.commands:
        yield Need("bash", line.strip(), names, words=tuple(line.split()))
    for unknown in found.unknowns:
        target = f"{unknown.text} ({unknown.reason})"
        need = Need("bash", target, names, reach="unknown", words=tuple(unknown.text.split()))
        yield replace(need, reach="unparsed") if unknown.access == "anything" else need
        if unknown.access == "write":
            yield Need("edit", target, ("write",), reach="unknown")
    yield from (n for n in path_needs(ctx, "read", cwd.as_posix()) if n.key == "external_directory")
    for use in found.paths:
        yield from _path_needs(ctx, use)


def _loosens_kodine(words: tuple[str, ...]) -> bool:
    """An agent must not give itself the trust or the approvals that are the user's to give."""
    from kodine.permissions.shell.naming import program_name

    names = [program_name(word) for word in words]
    after = names[names.index("kodine") :] if "kodine" in names else []
    return after[1:2] == ["trust"] or not {"--trust", "--yes"}.isdisjoint(after)


def _path_needs(ctx: Access, use: "PathUse") -> Iterator[Need]:
    key, names = ("edit", ("write",)) if use.write else ("read", ())
    paths = [use.path]
    if far := shares.closed_end(use.path):
        # The command itself would send the user's credentials there.
        yield Need("external_directory", far, absolute=far, writes_outside=use.write)
        yield Need(key, f"{use.path} (on a network share)", names, reach="unknown")
        return
    if use.is_glob:
        matches = glob.iglob(use.path, include_hidden=use.matches_hidden)
        paths = list(islice(map(pathnames.with_slashes, matches), _MAX_GLOB_MATCHES + 1)) or paths
        if len(paths) > _MAX_GLOB_MATCHES:
            yield Need(key, f"{use.path} (too many files)", names, reach="unknown")
    for path in paths:
        if len(path) > MAX_PATH_LENGTH or _STREAMS.fullmatch(path):
            continue
        if not (use.certain or os.path.lexists(path) or _points_outside(ctx, path)):
            continue
        try:
            yield from path_needs(ctx, key, path, names)
        except ToolError:
            # A device such as CON, or a name that may mean several files.
            yield Need("bash", f"{path} (it is no ordinary file)", reach="unknown")
            yield Need(key, f"{path} (it is no ordinary file)", names, reach="unknown")
            continue
        if use.below != "none" and os.path.isdir(path):
            folder = real_path(path).as_posix()
            yield from protected_needs(ctx, folder, _files_below(folder, use), key, names)


def _points_outside(ctx: Access, path: str) -> bool:
    """`/etc/new` does. `/api/users` is no path at all, since `/api` does not exist."""
    real = real_path(path)
    return not ctx.workspace.contains(real) and os.path.isdir(pathnames.join(*real.parts[:2]))


def _files_below(folder: str, use: "PathUse") -> Iterator[str]:
    def counts(name: str) -> bool:
        return use.below == "all" or not name.startswith(".")

    # `find -name '*.pyc' -delete` touches git's files only if one has such a name.
    whole = {*ALWAYS_SKIPPED} - ({".git"} if use.name_filter else set())
    for parent, folders, files in os.walk(folder):
        # A skipped folder is judged whole, without a walk through it.
        skipped = [name for name in folders if name in whole and counts(name)]
        yield from (pathnames.join(parent, name, "") for name in skipped)
        folders[:] = [name for name in folders if name not in whole and counts(name)]
        for name in filter(counts, files):
            if not use.name_filter or any(fnmatch(name, form) for form in use.name_filter):
                yield pathnames.join(parent, name)
