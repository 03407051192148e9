"""Runs a command in the sandbox, under limits that follow from the settings and the rules."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from kodine.config.schema import Settings
from kodine.errors import ToolError
from kodine.permissions.guards import is_secret
from kodine.storage import cache_home, data_home
from kodine.tools.base import Context
from kodine.tools.shell.unreadable import Unreadable
from kodine.workspace import processes
from kodine.workspace.processes import Exit, OutputSink
from kodine.workspace.sandbox import SHARED_FOLDERS, Confinement, confined, toolchains_in
from kodine.workspace.shell import ShellCommand
from kodine.workspace.tripwires import Tripwires

if TYPE_CHECKING:
    from kodine.tools.shell.launching import Launch

# Through each of these, git can be made to run a program later, outside the sandbox.
_GIT_CONTROLS = ("hooks", "config", "config.worktree", "commondir")
_TRIPWIRE_SECONDS = 0.1
_SHORTEST_KEY = 8


async def run_confined(
    launch: "Launch", command: ShellCommand, ctx: Context, sink: OutputSink
) -> Exit:
    keys = _keys_in(ctx.config.settings)
    environment = {
        name: value
        for name, value in command.environment.items()
        if not (name.endswith("_API_KEY") or name == "KODINE_TOKEN" or value in keys)
    } | {"TMPDIR": "/tmp"}
    confinement, tripwires = await anyio.to_thread.run_sync(_limits, launch, environment, ctx)
    argv = await confined(command.argv, launch.cwd, confinement)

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
                argv, cwd=launch.cwd, timeout=launch.timeout, stdout=sink, environment=environment
            )
            watching.cancel_scope.cancel()
    finally:
        check_tripwires()
    return ended


def _limits(
    launch: "Launch", environment: Mapping[str, str], ctx: Context
) -> tuple[Confinement, Tripwires]:
    settings, home = ctx.config.settings, Path.home().resolve()
    writable = [*_writable(ctx), *filter(None, [launch.reports])]

    def is_writable(path: Path) -> bool:
        return any(map(path.is_relative_to, writable))

    unreadable = Unreadable(ctx, launch.approved)
    forbidden = unreadable.find()
    ours = [path for path in (data_home(), cache_home()) if path.is_dir()]
    guarded = [*map(Path, ctx.policy.config_paths), *_git_controls(unreadable.git_folders)]
    guarded = [path for path in guarded if is_writable(path)]
    closed = [home] if home.name and unreadable.forbids(f"{home}/") else []
    wanted = [
        launch.cwd,
        home,
        ctx.config.clones_folder,
        Path(os.path.realpath("/etc/resolv.conf")),
        *toolchains_in([*SHARED_FOLDERS, *closed], environment),
        *filter(os.path.isfile, (Path(n.absolute) for n in launch.approved if n.absolute)),
    ]
    hidden = [*forbidden, *ours, *_files_with_keys(ctx), *(p for p in closed if not is_writable(p))]

    def is_shut_away(path: Path) -> bool:
        return any(map(path.is_relative_to, forbidden)) or path.is_relative_to(data_home())

    reopened = [
        path
        for path in wanted
        if any(folder in path.parents for folder in (*SHARED_FOLDERS, *closed, cache_home()))
        and not (is_writable(path) or is_shut_away(path) or path in hidden)
    ]
    locked = [Path(os.path.realpath(path)) for path in guarded if path.exists()]
    locked = [path for path in locked if is_writable(path) and not is_shut_away(path)]
    confinement = Confinement(
        writable=writable,
        read_only=[*reopened, *locked],
        hidden=hidden,
        # A secret stays secret under any folder, so its folders may move.
        pinned=[*locked, *(path for path in hidden if not is_secret(path.name))],
        network=settings.sandbox.network,
    )
    return confinement, Tripwires(guarded)


def _writable(ctx: Context) -> Iterator[Path]:
    yield ctx.workspace.project
    for name in ctx.config.settings.sandbox.writable:
        # An HTTP client chooses its own working folder, so that is no base for this setting.
        path = str(ctx.workspace.project / os.path.expanduser(name))
        # A command could swap a folder in the project for a link to anywhere.
        if ctx.workspace.contains(Path(os.path.normpath(ctx.workspace.spelled(path)))):
            continue
        if not (folder := ctx.workspace.resolve(path)).is_dir():
            raise ToolError(
                f"Nothing was run: sandbox.writable names {folder}, which is not a folder. "
                "The user can create it, or correct the setting."
            )
        yield folder


def _git_controls(git_folders: Sequence[Path]) -> Iterator[Path]:
    for folder in git_folders:
        if not folder.is_dir():
            # A worktree or a submodule: the file says where git's own files are.
            yield folder
            continue
        nested = (head.parent for head in folder.glob("modules/**/HEAD"))
        repositories = [folder, *(place for place in nested if (place / "objects").is_dir())]
        yield from (place / name for place in repositories for name in _GIT_CONTROLS)


def _keys_in(settings: Settings) -> set[str]:
    keys = [settings.web_search.api_key]
    for provider in settings.provider.values():
        headers = provider.options.headers.values()
        keys += [provider.options.api_key, *(value.removeprefix("Bearer ") for value in headers)]
    return {key for key in keys if key and len(key) >= _SHORTEST_KEY}


def _files_with_keys(ctx: Context) -> Iterator[Path]:
    """Configuration that holds a key, and files from which it takes one."""
    keys = [os.fsencode(key) for key in _keys_in(ctx.config.settings)]
    for place in map(Path, ctx.policy.config_paths if keys else ()):
        for path in place.glob("*") if place.is_dir() and place != data_home() else [place]:
            with suppress(OSError):
                if path.is_file() and any(map(path.read_bytes().__contains__, keys)):
                    yield path.resolve()
