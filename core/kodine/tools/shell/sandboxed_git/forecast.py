"""Works out which files a git command would write or read, before it runs.

The repository is taken as it is now, so a commit that is still to be fetched counts for nothing.
"""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kodine.permissions.shell.expansion import literal
from kodine.permissions.shell.git import GIT_OPTIONS
from kodine.permissions.shell.options import Options, split_options
from kodine.tools.shell.sandboxed_git.queries import Git
from kodine.workspace.spelling import real_path
from kodine.workspace.system import pathnames

_NEW_BRANCH = "-b -B -c -C --create --force-create"
_MERGING = "-m --message -F --file -s --strategy -X --strategy-option --mainline"
_VALUED_OPTIONS = {
    **dict.fromkeys(("checkout", "switch"), f"{_NEW_BRANCH} --orphan"),
    **dict.fromkeys(("merge", "pull", "cherry-pick", "revert"), _MERGING),
    "commit": "-m --message -F --file -C -c --author --date --fixup --squash",
    "rebase": "--onto -x --exec -s --strategy -X --strategy-option",
    "restore": "-s --source",
    "stash": "-m --message",
}
_IN_PROGRESS = "--abort --continue --skip --quit"
_LEAVING_FILES_ALONE = "--cached --check --stat --numstat --summary"


@dataclass(frozen=True)
class GitCommand:
    """One git command of a line."""

    folder: Path
    name: str
    options: Options
    paths: tuple[str, ...]
    """What follows `--`."""
    words: tuple[str, ...]
    """All that follows its name."""

    @classmethod
    def parse(cls, folder: Path, name: str, *words: str) -> "GitCommand":
        end = words.index("--") if "--" in words else len(words)
        # Unless it is listed, `--force` is taken as short for `--force-create`.
        valued = _VALUED_OPTIONS.get(name, "")
        options = split_options(list(map(literal, words[:end])), valued, flags="--force")
        return cls(folder, name, options, words[end + 1 :], words)

    @property
    def operands(self) -> list[str]:
        return [operand.value for operand in self.options.operands]

    def value(self, option: str) -> str | None:
        return next((value.value for value in self.options.values(option)), None)


def git_commands(commands: Iterable[Sequence[str]], cwd: Path) -> Iterator[GitCommand]:
    """The git commands among the simple commands of a line, each given as its words."""
    for program, *words in commands:
        if program == "cd" and len(words) == 1:
            cwd = real_path(cwd / pathnames.expanduser(words[0]))
        if os.path.basename(program) != "git":
            continue
        own = split_options(list(map(literal, words)), GIT_OPTIONS, stop_at_operand=True)
        if not own.operands or own.has("--git-dir --work-tree"):
            continue
        folder = real_path(cwd.joinpath(*(pathnames.expanduser(v.value) for v in own.values("-C"))))
        yield GitCommand.parse(folder, *(operand.value for operand in own.operands))


async def without_alias(command: GitCommand, git: Git) -> GitCommand:
    """The command that an alias such as `co` stands for, unless the alias starts a shell."""
    git = replace(git, folder=command.folder)
    meaning = await git.ask("config", "--get", f"alias.{command.name}")
    if not meaning or not meaning[0].isalpha():
        return command
    # Git ignores an alias that is named like one of its own commands.
    if command.name not in (await git.ask("--list-cmds=main") or "").split():
        with suppress(ValueError):
            return GitCommand.parse(command.folder, *shlex.split(meaning), *command.words)
    return command


async def files_written(command: GitCommand, git: Git) -> set[str]:
    """Relative to the top of the work tree. Empty also where that cannot be told."""
    options, operands = command.options, command.operands
    if options.has(_IN_PROGRESS):
        return set()
    match command.name:
        case "checkout" | "switch":
            return await _of_checkout(command, git)
        case "restore" if options.has("-W --worktree") or not options.has("-S --staged"):
            source = command.value("-s --source") or ("HEAD" if options.has("-S --staged") else "")
            return await _restored(git, source, [*operands, *command.paths])
        case "reset" if options.has("--hard"):
            return await _restored(git, operands[0] if operands else "HEAD", [])
        case "reset" if options.has("--keep --merge") and operands:
            return await git.differing("HEAD", operands[0], "--")
        case "merge":
            return await _of_merge(git, operands[0] if operands else "@{upstream}")
        case "pull":
            return await _of_merge(git, "/".join(operands[:2]) if operands[1:] else "@{upstream}")
        case "rebase":
            return await _of_rebase(command, git)
        case "cherry-pick" | "revert" if operands:
            listing = ("--name-only", "-z", "--no-renames", "--format=")
            return set(await git.entries("show", *listing, *operands, "--"))
        case "stash":
            return await _of_stash(command, git)
        case "apply" | "am" if not options.has(_LEAVING_FILES_ALONE):
            return await _of_patches(git, [*operands, *command.paths])
        case "rm" if not options.has("--cached -n --dry-run"):
            return await _tracked(git, [*operands, *command.paths])
        case "mv" if not options.has("-n --dry-run"):
            return await _tracked(git, [*operands, *command.paths][:-1])
    return set()


async def files_read(command: GitCommand, git: Git) -> set[str]:
    """The changed files whose content the command would take from the work tree."""
    options, paths = command.options, [*command.operands, *command.paths]
    if command.name == "diff":
        if options.has("--cached --staged --name-only --name-status --no-index"):
            return set()
        # With two commits, or a range of them, the work tree plays no part.
        revisions = await git.ask("rev-parse", "--revs-only", *command.operands) or ""
        if len(revisions.split()) > 1:
            return set()
        return await git.differing(
            *command.operands, *(["--", *command.paths] if command.paths else [])
        )
    takes_all = {"add": "-A --all -u --update", "commit": "-a --all"}.get(command.name)
    if takes_all and (paths or options.has(takes_all)):
        return await git.differing("--", *paths)
    return set()


async def _of_checkout(command: GitCommand, git: Git) -> set[str]:
    names = ["@{-1}" if name == "-" else name for name in command.operands]
    target = (await git.commit(names[0]) or await _remote_branch(git, names[0])) if names else None
    if paths := [*names[bool(target) :], *command.paths]:
        return await _restored(git, target or "", paths)
    if command.options.has("-f --force --discard-changes"):
        return await _restored(git, target or "HEAD", [])
    return await git.differing("HEAD", target, "--") if target else set()


async def _remote_branch(git: Git, name: str) -> str | None:
    """Git starts a branch that does not exist yet from the one remote branch of that name."""
    found = await git.ask("for-each-ref", "--format=%(refname)", f"refs/remotes/*/{name}") or ""
    return next((ref for ref in found.split() if ref.endswith(f"/{name}")), None)


async def _restored(git: Git, source: str, paths: Sequence[str]) -> set[str]:
    """An empty `source` is the index."""
    return await git.differing(*filter(None, [source]), "--", *paths)


async def _tracked(git: Git, paths: Sequence[str]) -> set[str]:
    return set(await git.entries("ls-files", "-z", "--full-name", "--", *paths)) if paths else set()


async def _of_patches(git: Git, patches: Sequence[str]) -> set[str]:
    """Git removes every file of a patch before it writes any, so a failure would lose them."""
    rows = await git.entries("apply", "--numstat", "-z", "--", *patches) if patches else []
    return {row.split("\t", 2)[-1] for row in rows}


async def _of_merge(git: Git, other: str) -> set[str]:
    theirs = await git.differing(f"HEAD...{other}", "--")
    return theirs and theirs & await git.differing("HEAD", other, "--")


async def _of_rebase(command: GitCommand, git: Git) -> set[str]:
    """A rebase first switches to the new base, so it also writes the files of our own commits."""
    base = command.value("--onto") or next(iter(command.operands), "@{upstream}")
    branch = command.operands[1] if command.operands[1:] else "HEAD"
    if await git.ask("merge-base", "--is-ancestor", base, branch) is not None:
        return await git.differing("HEAD", branch, "--")
    return await git.differing("HEAD", base, "--") | await git.differing(base, branch, "--")


async def _of_stash(command: GitCommand, git: Git) -> set[str]:
    action, *rest = command.operands or ["push"]
    if action in ("pop", "apply"):
        name = rest[0] if rest else "0"
        name = f"stash@{{{name}}}" if name.isdigit() else name
        return await git.differing(f"{name}^", name, "--")
    if action not in ("push", "save"):
        return set()
    paths = [*(rest if action == "push" else ()), *command.paths]
    files = await _restored(git, "HEAD", paths)
    if command.options.has("-u --include-untracked"):
        untracked = ("ls-files", "-z", "--others", "--exclude-standard", "--full-name")
        files |= set(await git.entries(*untracked, "--", *(paths or [":/"])))
    return files
