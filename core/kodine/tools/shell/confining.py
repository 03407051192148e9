"""Runs a command in the sandbox, under limits that follow from the settings and the rules."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from kodine.config.schema import Settings
from kodine.errors import ToolError
from kodine.permissions.guards import is_secret
from kodine.tools.base import Context
from kodine.tools.shell.sandboxed_git.checks import GitChecks
from kodine.tools.shell.sandboxed_git.folders import controls_in, own_repository
from kodine.tools.shell.sandboxed_git.forecast import git_commands, without_alias
from kodine.tools.shell.sandboxed_git.queries import Git
from kodine.tools.shell.sandboxed_git.stand_ins import with_stand_ins
from kodine.tools.shell.unreadable import Unreadable
from kodine.workspace import processes
from kodine.workspace.processes import Exit, OutputSink
from kodine.workspace.sandbox import (
    SHARED_FOLDERS,
    Confinement,
    Sandbox,
    require_supported_system,
    toolchains_in,
)
from kodine.workspace.shell import ShellCommand
from kodine.workspace.storage import cache_home, data_home
from kodine.workspace.system import pathnames
from kodine.workspace.tripwires import Tripwires
from kodine.workspace.work_trees import is_ignored, repository_of, worktrees_below

if TYPE_CHECKING:
    from kodine.tools.shell.launching import Launch

_TRIPWIRE_SECONDS = 0.1
_SHORTEST_KEY = 8


async def run_confined(
    launch: "Launch", command: ShellCommand, ctx: Context, sink: OutputSink
) -> Exit:
    require_supported_system()
    keys = _keys_in(ctx.config.settings)
    environment = {
        name: value
        for name, value in command.environment.items()
        if not (name.endswith("_API_KEY") or name == "KODINE_TOKEN" or value in keys)
    } | {"TMPDIR": "/tmp"}
    confinement, guarded = await anyio.to_thread.run_sync(_limits, launch, environment, ctx)
    git = Git(await Sandbox.checked(confinement), environment, launch.cwd)
    with tempfile.TemporaryDirectory(prefix="kodine-hidden-") as scratch:
        git, changed_and_hidden = await with_stand_ins(git, Path(scratch))
        words = (need.words for need in launch.approved if need.words and need.reach == "target")
        commands = [await without_alias(found, git) for found in git_commands(words, command.cwd)]
        checks = GitChecks(git, commands, ctx.workspace, guarded, changed_and_hidden)
        await checks.refuse_if_doomed()
        head = await checks.head()
        argv = git.sandbox.command(command.argv, command.cwd)
        confined = replace(command, argv=tuple(argv), environment=git.environment)
        ended = await _run_guarding(confined, guarded, ctx, sink)
        if warning := await checks.warning_afterwards(head):
            sink(os.fsencode(f"\n[{warning}]\n"))
    # Bubblewrap's own helper can outlast it by a moment, and would count as left running.
    return Exit(ended.code)


async def _run_guarding(
    command: ShellCommand, guarded: Sequence[Path], ctx: Context, sink: OutputSink
) -> Exit:
    tripwires = await anyio.to_thread.run_sync(Tripwires, guarded)

    def check_tripwires() -> None:
        for old, new in tripwires.set_aside_intruders():
            name = ctx.workspace.display(old)
            sink(os.fsencode(f"\n[The sandbox guards {name}, so it was renamed to {new.name}]\n"))

    async def keep_checking() -> None:
        while True:
            await anyio.sleep(_TRIPWIRE_SECONDS)
            check_tripwires()

    try:
        async with anyio.create_task_group() as watching:
            watching.start_soon(keep_checking)
            ended = await processes.run(
                command.argv,
                cwd=command.cwd,
                timeout=command.timeout,
                stdout=sink,
                environment=command.environment,
            )
            watching.cancel_scope.cancel()
    finally:
        check_tripwires()
    return ended


def _limits(
    launch: "Launch", environment: Mapping[str, str], ctx: Context
) -> tuple[Confinement, list[Path]]:
    """The mounts, and the guarded paths that lie in writable folders."""
    settings, home = ctx.config.settings, Path.home().resolve()
    unreadable = Unreadable(ctx, launch.approved)
    repositories, work_trees = _git_places(ctx, unreadable)
    writable = [*_writable(ctx), *repositories, *filter(None, [launch.reports])]

    def is_writable(path: Path) -> bool:
        return any(map(path.is_relative_to, writable))

    forbidden = unreadable.find()
    ours = [path for path in (data_home(), cache_home()) if path.is_dir()]
    git_folders = list(unreadable.git_folders)
    if (top := ctx.workspace.work_tree) and (repository := repository_of(top)):
        git_folders.append(repository)
    guarded = [*map(Path, ctx.policy.config_paths), *controls_in(dict.fromkeys(git_folders))]
    guarded = [path for path in guarded if is_writable(path)]
    closed = [home] if home.name and unreadable.forbids(f"{home}/") else []
    wanted = [
        launch.cwd,
        home,
        *work_trees,
        *ctx.workspace.borrowed_folders,
        ctx.config.clones_folder,
        Path(pathnames.realpath("/etc/resolv.conf")),
        *toolchains_in([*SHARED_FOLDERS, *closed], environment),
        *filter(os.path.isfile, (Path(n.absolute) for n in launch.approved if n.absolute)),
    ]
    hidden = [*forbidden, *ours, *_files_with_keys(ctx), *(p for p in closed if not is_writable(p))]

    def is_shut_away(path: Path) -> bool:
        # An isolated sub-agent's worktree lies among Kodine's own files.
        is_ours = path.is_relative_to(data_home()) and not ctx.workspace.in_original(str(path))
        return is_ours or any(map(path.is_relative_to, forbidden))

    reopened = [
        path
        for path in wanted
        if any(folder in path.parents for folder in (*SHARED_FOLDERS, *closed, *ours))
        and not (is_writable(path) or is_shut_away(path) or path in hidden)
    ]
    locked = [Path(pathnames.realpath(path)) for path in guarded if path.exists()]
    locked = [path for path in locked if is_writable(path) and not is_shut_away(path)]
    locked += (
        path
        for path in work_trees
        if any(map(path.is_relative_to, repositories)) and path != ctx.workspace.project
    )
    confinement = Confinement(
        writable=writable,
        read_only=[*reopened, *locked],
        hidden=hidden,
        # A secret stays secret under any folder, so its folders may move.
        pinned=[*locked, *(path for path in hidden if not is_secret(path.name))],
        network=settings.sandbox.network,
    )
    return confinement, guarded


def _writable(ctx: Context) -> Iterator[Path]:
    yield ctx.workspace.project
    yield from ctx.workspace.additional_folders
    for name in ctx.config.settings.sandbox.writable:
        # An HTTP client chooses its own working folder, so that is no base for this setting.
        path = str(ctx.workspace.project / pathnames.expanduser(name))
        # A command could swap a folder in the project for a link to anywhere.
        if ctx.workspace.contains(Path(pathnames.normpath(ctx.workspace.spelled(path)))):
            continue
        if not (folder := ctx.workspace.resolve(path)).is_dir():
            raise ToolError(
                f"Nothing was run: sandbox.writable names {folder}, which is not a folder. "
                "The user can create it, or correct the setting."
            )
        yield folder


def _git_places(ctx: Context, unreadable: Unreadable) -> tuple[list[Path], list[Path]]:
    """What git needs outside the project: folders to write to, and folders only to read."""
    top, project = ctx.workspace.work_tree, ctx.workspace.project
    if (
        top is None
        or is_ignored(project, top)
        or (top != project and unreadable.forbids(f"{top}/"))
    ):
        return [], []
    repository = own_repository(top)
    if repository is None or ctx.workspace.contains(repository):
        return [], [top]
    # A bare repository often holds its worktrees, and only ours is to be written.
    return [repository], [top, *worktrees_below(repository, top)]


def _keys_in(settings: Settings) -> set[str]:
    keys = [settings.web_search.api_key]
    for provider in settings.provider.values():
        keys += provider.options.secrets()
    return {key for key in keys if key and len(key) >= _SHORTEST_KEY}


def _files_with_keys(ctx: Context) -> Iterator[Path]:
    """Configuration that holds a key, and files from which it takes one."""
    keys = [os.fsencode(key) for key in _keys_in(ctx.config.settings)]
    for place in map(Path, ctx.policy.config_paths if keys else ()):
        for path in place.glob("*") if place.is_dir() and place != data_home() else [place]:
            with suppress(OSError):
                if path.is_file() and any(map(path.read_bytes().__contains__, keys)):
                    yield path.resolve()
