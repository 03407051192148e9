"""clone_repo: a shallow copy of a git repository, in the cache, for reading."""

import hashlib
import re
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import anyio
from pydantic import Field

from kodine.errors import NetworkError, ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.workspace import processes
from kodine.workspace.storage import make_private_folder
from kodine.workspace.system.git_settings import LONG_PATHS, NO_HOOKS
from kodine.workspace.system.lending import delete_tree

KEPT_CLONES = 30
_TIMEOUT_SECONDS = 300
_FRESH_SECONDS = 24 * 3600
_REMOTE = re.compile(r"(https?|ssh|git)://\w[^\s\\]*|\w[\w.-]*@\w[\w.-]*:[^\s\\]+")
# A link in a stranger's repository could point anywhere, and a hook could run anything.
_GIT = (
    *("git", "-c", "core.symlinks=false", "-c", NO_HOOKS, "-c", LONG_PATHS),
    *("-c", "http.followRedirects=false", "-c", "advice.detachedHead=false"),
)
# Git for Windows comes with a credential manager, which would open a window and wait.
_VARIABLES = {"GIT_LFS_SKIP_SMUDGE": "1", "GCM_INTERACTIVE": "never"}


class Arguments(Shape):
    url: str = Field(description="The repository's git URL.")
    ref: str | None = Field(None, pattern=r"^\w[\w./@+-]*$", description="Branch, tag or commit.")


class Clone(Shape):
    path: str


class CloneRepo(Tool[Arguments]):
    name = key = "clone_repo"
    kind = "fetch"
    read_only = True
    description = (
        "Clone a git repository into a cache outside the project. "
        "Then use read_file, list_files and search_files on the path that it returns."
    )
    arguments = Arguments
    output = Clone

    def why_unavailable(self, ctx: Context) -> str | None:
        return None if ctx.origin.agent else "it is for agents, so name one with --agent"

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        if _REMOTE.fullmatch(args.url):
            return [Need(self.key, args.url)]
        local = _local_path(args.url, ctx)
        return [Need(self.key, f"file://{local}"), *path_needs(ctx, "read", local)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        return Plan(f"Clone {args.url}", partial(_clone, args, ctx))


def _local_path(url: str, ctx: Context) -> str:
    # Git would take `ext::x` for a program to start, and Windows for a stream of a file.
    if re.match(r"\w+::", url) or not (path := ctx.workspace.resolve(url)).is_dir():
        raise ToolError(f"{url} is not a git URL. Give one such as https://host/owner/name.git.")
    work_tree = path.parent if path.name == ".git" else path
    if ctx.workspace.contains(path) or ctx.workspace.root.is_relative_to(work_tree):
        # The copy would be out of reach of the rules on the project's paths.
        raise ToolError(f"{url} overlaps the project. Read it where it is.")
    return path.as_posix()


async def _clone(args: Arguments, ctx: Context) -> ToolResult:
    source = args.url if _REMOTE.fullmatch(args.url) else _local_path(args.url, ctx)
    cache = make_private_folder(ctx.config.clones_folder)
    label = re.sub(r"[^\w.-]", "_", Path(source).name.removesuffix(".git"))[:40]
    folder = (
        cache / f"{label}-{hashlib.sha256(ascii((source, args.ref)).encode()).hexdigest()[:12]}"
    )
    if not folder.is_dir() or time.time() - folder.stat().st_mtime > _FRESH_SECONDS:
        with tempfile.TemporaryDirectory(dir=cache, prefix=".cloning-") as scratch:
            draft = Path(scratch, "clone")
            draft.mkdir()
            git = partial(_git, draft, await _environment(source, draft, ctx))
            await git("init", "--quiet")
            await git("fetch", "--quiet", "--depth=1", "--", source, args.ref or "HEAD")
            await git("checkout", "--quiet", "FETCH_HEAD")
            await anyio.to_thread.run_sync(_put_in_place, draft, folder)
    path = folder.as_posix()
    return ToolResult(f"Cloned to {path}. It is for reading only.", {"path": path})


async def _environment(source: str, folder: Path, ctx: Context) -> dict[str, str]:
    from kodine.network.git import with_certificates, with_proxy

    environment = processes.inherited_environment(ctx.workspace.root) | _VARIABLES
    try:
        if source.startswith(("http://", "https://")):
            environment = with_proxy(environment, source)
        if source.startswith("https://") and not await _has_own_certificates(folder, environment):
            environment = with_certificates(environment)
    except NetworkError as error:
        raise ToolError(f"The clone failed: {error}") from error
    return environment


async def _has_own_certificates(folder: Path, environment: Mapping[str, str]) -> bool:
    """Whether git's configuration names certificates, which a variable would override."""
    ended = await processes.run(
        ["git", "config", "--get-regexp", r"^http\.(.*\.)?sslca(info|path)$"],
        cwd=folder,
        timeout=_TIMEOUT_SECONDS,
        stdout=lambda output: None,
        environment=environment,
    )
    return ended.code == 0


async def _git(folder: Path, environment: Mapping[str, str], *arguments: str) -> None:
    from kodine.network.proxies import hide_proxy_passwords

    output = processes.OutputWindow(1000, 1000)
    ended = await processes.run(
        [*_GIT, *arguments],
        cwd=folder,
        timeout=_TIMEOUT_SECONDS,
        stdout=output.add,
        environment=environment,
    )
    if ended.code != 0:
        cause = hide_proxy_passwords(output.text().strip()) or f"it took over {_TIMEOUT_SECONDS} s"
        advice = "Check the URL and the ref."
        if re.search("(?i)certificate (verif|problem)", cause):
            advice = "If the user trusts the certificate's issuer, git must be set to trust it too."
        raise ToolError(f"The clone failed: {cause}\n{advice}")


def _put_in_place(draft: Path, folder: Path) -> None:
    delete_tree(folder)
    with suppress(OSError):  # another call has just cloned the same thing
        draft.rename(folder)
    clones = sorted(folder.parent.glob("[!.]*"), key=lambda clone: clone.stat().st_mtime)
    for old in clones[:-KEPT_CLONES]:
        delete_tree(old)
