"""Decides which formatters a file gets, and spells their command lines."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kodine.config.hook_settings import FormatterSettings
from kodine.errors import ToolError
from kodine.gate.formatters.presets import PRESETS, rust_edition
from kodine.tools.base import Context
from kodine.tools.shell.toolchain import Toolchain
from kodine.workspace.system.programs import find_program
from kodine.workspace.system.shells import ShellProgram

FILE_VARIABLE = "KODINE_FILE"
"""Carries the file's path, so that no shell ever reads a name as code."""
_SHELLS = ("sh", "bash", "zsh", "dash")
_CODE = re.compile(r"[^\w ./\\:~+-]")


@dataclass(frozen=True)
class Formatter:
    """A formatter as it is to run for one file."""

    name: str
    settings: FormatterSettings
    command: Sequence[str]
    """Its words, in which `$FILE` stands for the file."""
    cwd: Path
    is_in_place: bool
    """Whether it rewrites the file itself. If not, it goes from stdin to stdout."""
    obstacle: str = ""
    """Why it cannot run."""

    @property
    def line(self) -> str:
        """The command as a POSIX line, in which `$FILE` is read from a variable."""
        reference = f'"${FILE_VARIABLE}"'
        words = []
        for before, word in zip(["", *self.command], self.command, strict=False):
            if self.starts_posix_shell and re.fullmatch(r"-[a-z]*c", before):
                # This word is code for a second shell, which must look the variable up itself.
                words.append(shlex.quote(re.sub(r"""(['"]?)\$FILE\b\1""", reference, word)))
            else:
                pieces = (shlex.quote(piece) if piece else "" for piece in word.split("$FILE"))
                words.append(reference.join(pieces) or "''")
        return " ".join(words)

    @property
    def starts_posix_shell(self) -> bool:
        return ShellProgram(self.command[0]).name in _SHELLS

    def arguments_for(self, path: Path) -> list[str]:
        """The command's words, to be started with no shell. Raises ToolError if that is unsafe."""
        if self.starts_posix_shell:
            raise ToolError(f"it needs {self.command[0]}, so install Git Bash and use it as shell.")
        if ShellProgram(self.command[0]).dialect != "bash" and _CODE.search(str(path)):
            raise ToolError("its shell could read the file's name as code.")
        return [word.replace("$FILE", str(path)) for word in self.command]


def formatters_for(path: Path, ctx: Context) -> list[Formatter]:
    """The entries that cover the file, or else with `true` the preset that it uses. Blocks."""
    setting = ctx.config.settings.formatter
    root = ctx.workspace.other_worktree_of(path) or ctx.workspace.project
    folders = [folder for folder in path.parents if folder.is_relative_to(root)]
    if not (setting and folders):
        return []
    if setting is True:
        signs = {
            name: folders.index(folder)
            for name, preset in PRESETS.items()
            if _has_extension(path, preset.extensions) and (folder := preset.folder_for(folders))
        }
        nearest = sorted(signs, key=signs.__getitem__)[:1]
        return [_preset(name, FormatterSettings(), folders, ctx) for name in nearest]

    chosen = []
    for name, entry in setting.items():
        extensions = entry.extensions or (PRESETS[name].extensions if name in PRESETS else ())
        if entry.disabled or (extensions and not _has_extension(path, extensions)):
            continue
        if entry.command and extensions:
            chosen.append(Formatter(name, entry, entry.command, root, is_in_place=True))
        elif name in PRESETS:
            chosen.append(_preset(name, entry, folders, ctx))
        else:
            obstacle = 'its entry needs both "command" and "extensions"'
            chosen.append(Formatter(name, entry, (), root, False, obstacle))
    return chosen


def _has_extension(path: Path, extensions: Sequence[str]) -> bool:
    endings = tuple(f".{extension.lower().lstrip('*.')}" for extension in extensions)
    return path.name.lower().endswith(endings)


def _preset(name: str, entry: FormatterSettings, folders: list[Path], ctx: Context) -> Formatter:
    preset = PRESETS[name]
    program, *arguments = preset.command
    cwd = preset.folder_for(folders) or folders[-1]
    # The user's own program is no stand-in for the project's, since versions format differently.
    is_projects = preset.runs_project_code or Toolchain.find(ctx, cwd).has(program)
    obstacle = ""
    if is_projects and not ctx.config.is_trusted:
        obstacle = "it can run the project's own code, and that waits for `kodine trust`"
    if preset.runs_project_code:
        # On Windows, the name without its `.cmd` suits both Git Bash and a direct start.
        places = ((folder / "node_modules/.bin" / program).as_posix() for folder in folders)
        program = next((p for p in places if os.path.isfile(p) or find_program(p)), program)
    words = [rust_edition(folders) if word == "$EDITION" else word for word in arguments]
    return Formatter(name, entry, [program, *words], cwd, False, obstacle)
