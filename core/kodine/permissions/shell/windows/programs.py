"""The files that Windows' own programs touch, and the programs that start another shell."""

import base64
import glob
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from kodine.permissions.shell.effects import Doubt, Effect, OtherShell, Touch
from kodine.permissions.shell.expansion import Argument, literal
from kodine.permissions.shell.files import possible_paths
from kodine.permissions.shell.naming import program_name
from kodine.permissions.shell.options import split_options
from kodine.permissions.shell.systems import Dialect

SPECIAL_IN_BATCH = re.compile(r'[%"\r\n]|^\S*[&|<>^]\S*$')
"""Finds what cmd.exe would act on in an argument. One with a space is passed in quotes."""

# These run a command by rules of their own, or change what a path means.
_LAUNCHERS = re.compile(r"start|forfiles|runas|schtasks|wmic|conhost|wt|subst|mshta|rundll32")
_SWITCH = re.compile(r"//?[^/\\]*|/[a-z]+:.*", re.IGNORECASE)
_CHANGES_ITS_FILES = ("attrib", "icacls", "cacls", "takeown", "compact", "cipher", "replace")
_POWERSHELL_FLAGS = re.compile(r"-(no[a-z]+|sta|mta|login|l)")
_POWERSHELL_OPTIONS = re.compile(r"-(ex[a-z]*|ep|w|wi[a-z]*|[io]f|(in|o)[a-z]*|v[a-z]*)")
_STARTS_A_SHELL = Doubt("it starts another kind of shell")


def other_shell_effects(name: str, arguments: Sequence[Argument]) -> list[Effect] | None:
    """For cmd.exe, PowerShell and WSL. None for any other program."""
    if name in ("powershell", "pwsh"):
        return [*_powershell(arguments)]
    if name == "wsl":
        options = split_options(arguments, "-d --distribution -u --user --cd", stop_at_operand=True)
        return [_STARTS_A_SHELL, OtherShell(_joined(options.operands), "bash")]
    if name != "cmd":
        return None
    for place, argument in enumerate(arguments):
        if switch := re.match(r"(?:/+\w(?::\w+)?)*?/+[ckr]", argument.value, re.IGNORECASE):
            rest = [argument.after(switch.end()), *arguments[place + 1 :]]
            return [_STARTS_A_SHELL, OtherShell(_joined(rest), "cmd")]
    return [OtherShell(None, "cmd")]


def windows_effects(word: str, arguments: Sequence[Argument], dialect: Dialect) -> Iterator[Effect]:
    """What a program may do on Windows, beside what one of its name does elsewhere."""
    name = program_name(word)
    # cmd.exe reads the arguments of a batch file again.
    is_batch = dialect == "bash" and word.lower().endswith((".cmd", ".bat"))
    if is_batch and any(SPECIAL_IN_BATCH.search(each.value) for each in arguments):
        yield from (_STARTS_A_SHELL, OtherShell(_joined([literal(name), *arguments]), "cmd"))
    # Git Bash has programs of its own under these names.
    if dialect == "bash" and word in ("find", "sort"):
        return
    switches = {
        switch
        for argument in arguments
        if _SWITCH.fullmatch(argument.value)
        for switch in argument.value.lower().split("/")
    }
    paths = [a.value for a in arguments if a.known and not _SWITCH.fullmatch(a.value)]
    for argument in arguments:
        if option := re.match(r"//?\w+:(?=.)", argument.value):
            yield Touch(argument.after(option.end()), certain=False)
    if _LAUNCHERS.fullmatch(name):
        yield OtherShell(_joined([literal("start"), *arguments]), "cmd")
    elif name in ("xcopy", "robocopy") and paths:
        moves = not switches.isdisjoint(("mov", "move"))
        source, target = [*paths, "."][:2]
        yield from (replace(each, write=moves) for each in wildcard_touches(source, recursive=True))
        yield Touch(literal(target), write=True, below="all")
    elif name in _CHANGES_ITS_FILES:
        for path in (path for path in paths if not path.startswith(("+", "-"))):
            touches = wildcard_touches(path, recursive=not switches.isdisjoint("str"))
            yield from (replace(touch, write=True) for touch in touches)
    elif name in ("findstr", "fc", "comp"):
        # findstr takes several switches in one word, as in `/si`, and `-` in place of `/`.
        flags = [*switches, *(path.lower() for path in paths if path.startswith("-"))]
        recursive = any("s" in flag.partition(":")[0] for flag in flags)
        if any(re.match(r"-?[df]:", flag) for flag in flags):
            yield Doubt("one of its options names a list of files")
        has_text = name == "findstr" and not any(re.match(r"-?[cg]:", flag) for flag in flags)
        for path in [path for path in paths if not path.startswith("-")][has_text:]:
            yield from wildcard_touches(path, recursive=recursive)
    elif name == "find":
        for path in paths[1:]:
            yield from wildcard_touches(path)
    elif name == "sort" and any(switch.startswith(("o", "t")) for switch in switches):
        yield from (Touch(literal(path), write=True) for path in paths)


def wildcard_touches(path: str, *, recursive: bool = False) -> list[Touch]:
    """The files that a path may stand for in cmd.exe, and in the programs that follow its rules.

    Wildcards match short names such as `ENV~1` too, so only an extension narrows them.
    """
    path = path.replace("\\", "/")
    folder, name = posixpath.split(path)
    is_wild = bool(re.search(r'[*?<>"]', name))
    names = f"{name}*" if re.fullmatch(r"\*\.\w+", name) else "*"
    named = literal(path)
    if is_wild:
        pattern = posixpath.join(glob.escape(folder), names)
        named = replace(named, pattern=pattern, matches_hidden=True)
    if not recursive:
        return [Touch(named)]
    # The name is looked for in every folder below its own.
    wanted = (names if is_wild else glob.escape(name),)
    touches = [Touch(named, below="all")]
    if name not in ("", ".", ".."):
        touches.append(Touch(literal(folder or "."), below="all", name_filter=wanted))
    return touches


def folder_before_wildcard(path: str) -> Argument:
    """The path up to its first name with a wildcard: `src` for `src/*/a.py`."""
    names = takewhile(lambda name: not re.search(r"[*?\[]", name), path.split("/"))
    return literal("/".join([*names, "."]))


def _powershell(arguments: Sequence[Argument]) -> Iterator[Effect]:
    rest = list(arguments)
    while rest:
        option = re.sub(r"^(--?|//?|[\u2013-\u2015])", "-", rest[0].value.lower())
        if not re.fullmatch(r"-[a-z]+", option):
            break
        del rest[0]
        if "-command".startswith(option):
            break
        if "-file".startswith(option) and rest and rest[0].value != "-":
            yield from (Touch(rest[0]), *possible_paths(rest[1:]))
            return
        if option == "-ec" or "-encodedcommand".startswith(option):
            with suppress(ValueError, IndexError):
                decoded = base64.b64decode(rest[0].value).decode("utf-16-le")
                yield OtherShell(literal(decoded), "powershell")
            rest.clear()
        elif option in ("-version", "-v", "-help") and not rest:
            return
        elif _POWERSHELL_OPTIONS.fullmatch(option):
            del rest[:1]
        elif not _POWERSHELL_FLAGS.fullmatch(option):
            yield OtherShell(None, "powershell")
            del rest[:1]
    yield from (_STARTS_A_SHELL, OtherShell(_joined(rest), "powershell"))


def _joined(arguments: Sequence[Argument]) -> Argument | None:
    """The line that another shell makes of its arguments. None if it would read its input."""
    code = " ".join(argument.value for argument in arguments).strip()
    is_known = all(argument.known and argument.found_by is None for argument in arguments)
    return Argument(code, code, is_known) if code not in ("", "-") else None
