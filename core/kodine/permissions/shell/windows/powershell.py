"""Binds the arguments of a cmdlet as PowerShell would, to find the files that it touches."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from kodine.permissions.shell.effects import Touch
from kodine.permissions.shell.expansion import Argument, literal
from kodine.permissions.shell.files import copy_touches
from kodine.permissions.shell.windows.builtin import Builtin
from kodine.permissions.shell.windows.cmdlets import (
    CMDLETS,
    NOT_FOLLOWED,
    PROGRAMS_ELSEWHERE,
    Cmdlet,
)
from kodine.permissions.shell.windows.programs import SPECIAL_IN_BATCH, folder_before_wildcard
from kodine.permissions.shell.windows.statements import Statement, Word

_FULL_NAMES = {
    alias.lower(): name
    for name, cmdlet in CMDLETS.items()
    for alias in (name, *cmdlet.aliases.split())
}
_PLAIN_PROGRAM = re.compile(r"(?:[A-Za-z]:)?(?:[^\W\d]|\.{0,2}[/\\])[-\w./\\+]*")
_SETS_A_VARIABLE = re.compile(r"-([oewip]v|outv|errorv|warningv|informationv|pi)", re.IGNORECASE)
# Such as `env:PATH` and `function:git`. A backtick would escape a wildcard.
_NOT_A_FILE_NAME = re.compile(r"(?![A-Za-z]:[/\\][^:]*$).*:|.*`", re.DOTALL)
# PowerShell defines a function under each of these names, which changes to that folder.
_FOLDER_FUNCTIONS = ("cd..", "cd\\", "cd~")
_PATH_PARAMETERS = ("Path", "LiteralPath", "FilePath")


@dataclass(frozen=True)
class Surroundings:
    """What decides the meaning of a cmdlet's name and arguments."""

    is_windows: bool
    home: str
    is_folder: Callable[[str], bool]
    is_fed_files: bool
    """Whether the pipeline may hand it files, and not only lines of text."""


def _cmdlet_name(word: str, *, is_windows: bool) -> str | None:
    """The full name of a cmdlet whose arguments are understood."""
    name = word.lower()
    if not is_windows and PROGRAMS_ELSEWHERE.fullmatch(name):
        return None
    # PowerShell tries `Get-` before a name that it does not find.
    return _FULL_NAMES.get(name) or _FULL_NAMES.get(f"get-{name}")


def powershell_builtin(statement: Statement, around: Surroundings) -> Builtin | None:
    """None for a program."""
    first, *words = statement.words
    if first.value.lower() in _FOLDER_FUNCTIONS:
        folder = first.value[len("cd") :]
        first, words = Word("cd", "cd"), [Word(folder, folder)]
    values = [word.value for word in words]
    is_called = statement.before == "&" or _PLAIN_PROGRAM.fullmatch(first.source)
    name = _cmdlet_name(re.sub(r"^[\w.]+\\(?=\w+-)", "", first.value), is_windows=around.is_windows)
    if name is None:
        lower = first.value.lower()
        is_program = not around.is_windows and PROGRAMS_ELSEWHERE.fullmatch(lower)
        is_own = NOT_FOLLOWED.fullmatch(re.sub(r"^\w[\w.]*\\", "", lower)) and not is_program
        if is_called and not is_own and not re.search(r"[*?\[]|^\.$|\w\w:|:$", lower):
            return None
        enters = values[-1] if values and lower in ("pushd", "push-location") else None
        return Builtin((first.value,), values, enters=enters, problem=first.source)
    cmdlet = CMDLETS[name]
    found = Builtin((name, *cmdlet.aliases.split()), values)
    if cmdlet.role == "none":
        found.problem = next(filter(_SETS_A_VARIABLE.match, values), None)
    else:
        bound = _bind(found, cmdlet, words)
        _find_files(found, cmdlet, bound, around)
        if statement.before == "|" and not _takes_text(name, bound, around):
            found.problem = f"a pipe to {name}"
    # `command` is Get-Command only where no program has that name.
    if not is_called or first.value.lower() not in _FULL_NAMES:
        found.problem = first.source
    return found


def program_problem(words: Sequence[Word], *, is_windows: bool) -> str | None:
    """An argument that may not reach a program as it stands here."""
    is_web_request = words[0].value.lower() in ("curl", "wget")
    for word in words[1:]:
        # Versions differ on a `~`, and on quotes and empty arguments.
        if word.source.startswith("~") or re.search(r'^$|"|\s.*\\$|^--%$', word.value):
            return word.source
        # Windows PowerShell has cmdlets under those two names.
        if is_windows and is_web_request and re.match(r"-(outf|inf)", word.value, re.IGNORECASE):
            return word.source
        # The program may be a batch file, as npm is, and cmd.exe then reads its arguments again.
        if is_windows and SPECIAL_IN_BATCH.search(word.value):
            return word.source
    return None


def path_argument(path: str, home: str, *, has_wildcards: bool = True) -> Argument:
    """A path as cmdlets and redirections read it."""
    path = path.replace("\\", "/")
    path = home + path[1:] if path == "~" or path.startswith("~/") else path
    if not (has_wildcards and re.search(r"[*?\[]", path)):
        return literal(path)
    return replace(literal(path), pattern=re.sub(r"\[[^/]*", "*", path), matches_hidden=True)


def is_file_name(path: str) -> bool:
    return not _NOT_A_FILE_NAME.match(path) and path not in ("", "-", "+")


def _bind(found: Builtin, cmdlet: Cmdlet, words: Sequence[Word]) -> dict[str, str]:
    """The value of each parameter. Spells the parameters out in `found.arguments`."""
    switches = cmdlet.switches.split()
    known = [*cmdlet.positional.split(), *cmdlet.valued.split(), *switches, "ErrorAction"]
    bound: dict[str, str] = {}
    operands: list[str] = []
    found.arguments = []
    rest = iter(words)
    for word in rest:
        if not re.match(r"-\D", word.source):
            operands.append(word.value)
            found.arguments.append(word.value)
            continue
        typed, _, attached = word.value[1:].lower().partition(":")
        names = [name for name in known if name.lower() == typed]
        names = names or [name for name in known if name.lower().startswith(typed)]
        if len(names) != 1 or names[0] in bound:
            found.problem = word.source
        name = names[0] if names else word.value[1:]
        found.arguments.append(f"-{name}")
        bound[name] = attached
        if names and name not in switches and not attached:
            value = next(rest, word)
            found.problem = value.source if re.match(r"-\D", value.source) else found.problem
            bound[name] = value.value
            found.arguments.append(value.value)
    named = {*bound, *(_PATH_PARAMETERS if "LiteralPath" in bound else ())}
    free = [name for name in cmdlet.positional.split() if name not in named]
    if len(operands) > len(free):
        found.problem = operands[-1]
        found.touches += (Touch(literal(path), cmdlet.role == "delete") for path in operands)
    return bound | dict(zip(free, operands, strict=False))


def _takes_text(name: str, bound: dict[str, str], around: Surroundings) -> bool:
    """Whether what comes through the pipe is only searched or stored, and never names a file."""
    if name == "Select-String":
        return not around.is_fed_files
    stores = name in ("Add-Content", "Out-File", "Set-Content", "Tee-Object")
    return stores and any(parameter in bound for parameter in _PATH_PARAMETERS)


def _find_files(
    found: Builtin, cmdlet: Cmdlet, bound: dict[str, str], around: Surroundings
) -> None:
    for parameter in (*_PATH_PARAMETERS, "Destination", "NewName"):
        if parameter in bound and not is_file_name(bound[parameter]):
            found.problem = bound[parameter] or parameter
    kind = bound.get("ItemType") or bound.get("Type") or "file"
    if kind.lower() not in ("file", "directory"):
        found.problem = kind
    is_literal = "LiteralPath" in bound or found.names[0] in ("New-Item", "mkdir")
    default = {"list": ["."], "enter": ["~"]}.get(cmdlet.role, [])
    for text in [bound[name] for name in _PATH_PARAMETERS if name in bound] or default:
        path = path_argument(text, around.home, has_wildcards=not is_literal)
        if cmdlet.role != "enter":
            found.touches += _touches(cmdlet, path, bound, around)
        elif path.pattern or not found.arguments:
            found.problem = "this form of Set-Location"
        else:
            found.enters = path.value


def _touches(
    cmdlet: Cmdlet, path: Argument, bound: dict[str, str], around: Surroundings
) -> Iterator[Touch]:
    folder = folder_before_wildcard(path.value)
    if cmdlet.role == "list":
        yield Touch(folder if path.pattern else path)
    elif cmdlet.role in ("copy", "move"):
        name = bound.get("Destination") or bound.get("NewName") or "."
        target = path_argument(name, around.home, has_wildcards=cmdlet.role == "move")
        if "NewName" in bound:
            target = literal(posixpath.join(posixpath.dirname(path.value), target.value))
        yield from copy_touches(path, target, around.is_folder, moves=cmdlet.role == "move")
    else:
        touch = Touch(path, write=cmdlet.role != "read")
        yield replace(touch, below="all") if cmdlet.role == "delete" else touch
    # A wildcard is then tried in every folder below.
    if "Recurse" in bound and path.pattern and cmdlet.role != "list":
        yield Touch(folder, write=cmdlet.role == "delete", below="all")
