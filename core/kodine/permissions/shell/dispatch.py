"""Picks the module that knows what a program does."""

from collections.abc import Iterable
from itertools import chain

from kodine.permissions.shell.builtins import builtin_effects
from kodine.permissions.shell.effects import Effect
from kodine.permissions.shell.expansion import Argument
from kodine.permissions.shell.files import file_effects, possible_paths
from kodine.permissions.shell.git import git_effects
from kodine.permissions.shell.naming import program_name, system_name
from kodine.permissions.shell.report import Report
from kodine.permissions.shell.windows.programs import other_shell_effects, windows_effects
from kodine.permissions.shell.wrappers import unwrap

# On macOS, what GNU takes for the value of an option can be a file to these.
_STRICT_ON_BSD = ("head", "tail", "cut", "paste", "column", "ls", "du")


def effects_of(
    arguments: tuple[Argument, ...], stdin: Argument | None, folder: str, report: Report
) -> Iterable[Effect]:
    """What a command does when it runs in `folder`, on the system that `report` is for."""

    def is_folder(path: str) -> bool:
        return report.may_be_folder(report.style.join(folder, path))

    word, rest = arguments[0].value, arguments[1:]
    name = program_name(word)
    found: Iterable[Effect] | None = builtin_effects(system_name(word), rest)
    if found is None and not _is_namesake_of_a_shell(word, report):
        found = other_shell_effects(name, rest)
    if found is None:
        found = git_effects(rest, is_folder) if name == "git" else unwrap(name, rest, stdin)
    if found is None:
        found = file_effects(name, rest, is_folder)
    return chain(_system_effects(word, rest, report), found)


def _is_namesake_of_a_shell(word: str, report: Report) -> bool:
    """Outside Windows, `./cmd` is an ordinary program. WSL starts the shell as `cmd.exe`."""
    if report.style.system.is_windows or report.dialect == "cmd":
        return False
    return word.rpartition("/")[2] in ("cmd", "wsl")


def _system_effects(word: str, arguments: tuple[Argument, ...], report: Report) -> Iterable[Effect]:
    """What a program may do on macOS or Windows that it does not do on Linux."""
    if report.style.system.is_windows:
        return windows_effects(word, arguments, report.dialect)
    if report.style.system.name == "macos" and program_name(word) in _STRICT_ON_BSD:
        return possible_paths([each for each in arguments if each.value != "/"])
    return ()
