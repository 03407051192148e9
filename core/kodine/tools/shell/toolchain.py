"""Decides which programs a command finds: the user's own, and the project's Python ones."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from kodine.permissions.rules import Need
from kodine.tools.base import Context
from kodine.workspace.environments import managed_environment, virtual_environment, why_distrusted
from kodine.workspace.login_path import login_path
from kodine.workspace.processes import Exit, command_environment
from kodine.workspace.system import pathnames
from kodine.workspace.system.programs import find_program
from kodine.workspace.system.python_layout import program_folders
from kodine.workspace.system.shells import comes_with_windows, find_shell

# A rule for one of these is meant for the project's Python, which run_tests uses under it too.
_PYTHON_ITSELF = re.compile(r"((python|pip)[\d.]*|pytest)(\.exe)?")
# As zsh and fish put it, then bash and dash, then cmd.exe and PowerShell.
_NOT_FOUND = re.compile(
    r"(?:command not found|Unknown command): (\S{1,100})$"
    r"|: ([^\s:]{1,100}): (?:command )?not found$"
    r"|'([^\s']{1,100})' is not recognized as ",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Toolchain:
    """The user's variables, and the virtual environment of the folder in which a command runs."""

    user_variables: Mapping[str, str]
    environment: Path | None
    left_off: str | None
    """Why the environment is not on PATH, if it is not."""

    @classmethod
    def find(cls, ctx: Context, cwd: Path) -> "Toolchain":
        """Blocks."""
        variables = command_environment(ctx.workspace.project, ctx.workspace.folder)
        root = ctx.workspace.other_worktree_of(cwd) or ctx.workspace.project
        found = virtual_environment(cwd, root) or managed_environment(cwd, root, variables)
        return cls(variables, found, why_distrusted(found, variables) if found else None)

    @classmethod
    def for_unasked(cls, ctx: Context, cwd: Path) -> "Toolchain":
        """The toolchain of a hook or a formatter, which no rule judges. Blocks.

        An archive can bring an environment along, with any program under any name.
        """
        found = cls.find(ctx, cwd)
        if found.project_programs is None or ctx.config.is_trusted:
            return found
        return replace(found, left_off="it waits for `kodine trust`")

    @property
    def user_path(self) -> str:
        return self.user_variables["PATH"]

    @property
    def project_programs(self) -> Path | None:
        """The folder that goes first on PATH, if any does."""
        if self.environment is None or self.left_off:
            return None
        return program_folders(self.environment)[0]

    def variables(self) -> dict[str, str]:
        if self.environment is None or self.left_off:
            return dict(self.user_variables)
        path = os.pathsep.join([*map(str, program_folders(self.environment)), self.user_path])
        return {**self.user_variables, "PATH": path, "VIRTUAL_ENV": str(self.environment)}

    def judged(self, needs: list[Need], ctx: Context) -> tuple["Toolchain", list[Need]]:
        """The toolchain for a line with these needs, and the needs that it adds. Blocks."""
        toolchain, added = self._with_allowed_environment(needs, ctx)
        reading = [need for need in needs if need.only_reads]
        if reading and not toolchain._keeps_to_reading(reading, ctx):
            added += (replace(need, only_reads=False) for need in reading)
        return toolchain, added

    def _with_allowed_environment(
        self, needs: list[Need], ctx: Context
    ) -> tuple["Toolchain", list[Need]]:
        """Leaves the environment off PATH where the rules say so, or else adds its needs.

        A rule for `ruff` allows the user's own. Where the environment replaces that program, the
        line also needs `.venv/bin/ruff`. If the rules are stricter on that, the user's own runs.
        A rule that names a program of the environment by its path also holds for its bare name.
        """
        if self.project_programs is None:
            return self, []
        added = []
        for need in needs:
            if need.words and (programs := self._folder_with(need.words[0])):
                by_path = _in_folder(need, ctx.workspace.display(programs))
                if self._replaces(need.words[0]) or _is_singled_out(by_path, ctx):
                    added.append(by_path)
        if not added:
            return self, []
        before = ctx.policy.decide(needs, ctx.caller.grants())
        after = ctx.policy.decide(added, ctx.caller.grants())
        if after.action in ("allow", before.action):
            return self, added
        program = after.deciding.need.target.partition(" ")[0]
        return replace(self, left_off=f"no rule allows `{program} *`"), []

    def _keeps_to_reading(self, needs: Iterable[Need], ctx: Context) -> bool:
        """Whether a line that only reads under bash and the system's programs gets those.

        Other shells read some words differently, and a project can bring a `cat` of its own.
        The `find`, `sort` and `expand` of Windows are other programs than those of Git Bash.
        """
        shell = find_shell(ctx.config.settings.shell.program, self.user_path)
        folders = shell.search_path(self.variables()["PATH"]).split(os.pathsep)
        # On Windows, PATH often ends in a semicolon.
        folders = folders[:-1] if shell.installation and not folders[-1] else folders
        if shell.name != "bash" or not all(map(pathnames.isabs, folders)):
            return False
        programs = (_found_by_bash(need.words[0], folders) for need in needs if need.words)
        return not any(
            comes_with_windows(program)
            or ctx.workspace.contains(program)
            or ctx.workspace.contains(pathnames.realpath(program))
            for program in filter(None, programs)
        )

    def notes(self, output: str, ended: Exit, needs: Iterable[Need], ctx: Context) -> list[str]:
        """What the caller must know about programs that were passed over or not found. Blocks."""
        notes = []
        names = [need.words[0] for need in needs if need.words]
        reported = (match[1] or match[2] or match[3] for match in _NOT_FOUND.finditer(output))
        # A command that succeeds may only be showing a log.
        missing = [name for name in reported if "/" not in name and (ended.code or name in names)]
        if self.environment and self.left_off and any(map(self.has, names + missing)):
            shown = ctx.workspace.display(self.environment)
            notes.append(f"{shown} was left off PATH, because {self.left_off}")
        if missing and not self.has(missing[0]):
            notes.append(_remedy(missing[0], ctx))
        return notes

    def has(self, name: str) -> bool:
        """Whether the environment has this program, on PATH or not."""
        return self._folder_with(name) is not None

    def _folder_with(self, name: str) -> Path | None:
        if self.environment is None or os.path.dirname(name):
            return None
        for folder in program_folders(self.environment):
            if os.path.isfile(folder / name) or find_program(name, str(folder)):
                return folder
        return None

    def _replaces(self, name: str) -> bool:
        if _PYTHON_ITSELF.fullmatch(name) or not self.has(name):
            return False
        own = find_program(name, self.user_path)
        return own is not None and Path(own).parent != self._folder_with(name)


def _found_by_bash(name: str, folders: list[str]) -> str | None:
    """On Windows, bash also runs a script that has no extension."""
    for folder in folders:
        script = pathnames.join(folder, name)
        if os.path.isfile(script) and os.access(script, os.X_OK):
            return script
        if program := find_program(name, folder):
            return program
    return None


def _in_folder(need: Need, folder: str) -> Need:
    """The need of the same command, with its program named by its path in `folder`."""
    grant = need.grant and f"{folder}/{need.grant}"
    return Need("bash", f"{folder}/{need.target}", need.names, grant=grant)


def _is_singled_out(need: Need, ctx: Context) -> bool:
    """Whether a rule that is more than a catch-all asks about the command, or denies it."""
    ruling = ctx.policy.decide([need], ctx.caller.grants()).deciding
    return ruling.action != "allow" and not ruling.rule.is_blanket


def _remedy(name: str, ctx: Context) -> str:
    if os.path.isfile(ctx.workspace.folder / "node_modules/.bin" / name):
        return f"`{name}` is in node_modules/.bin, so run `npx {shlex.quote(name)}`"
    failure = login_path().failure
    gap = f", which may lack the user's folders because {failure}" if failure else ""
    return (
        f"`{name}` is not on PATH{gap}. Give its full path or install it, "
        "or the user can extend PATH in the file that `shell.env_file` names"
    )
