"""The commands that cmd.exe carries out itself."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from kodine.permissions.shell.effects import Touch
from kodine.permissions.shell.expansion import literal
from kodine.permissions.shell.files import copy_touches
from kodine.permissions.shell.windows.builtin import Builtin
from kodine.permissions.shell.windows.programs import folder_before_wildcard, wildcard_touches
from kodine.permissions.shell.windows.statements import Word

# Each command's own names, and then those under which a rule may know the same act.
_NAMES = {
    "cd chdir": "Set-Location",
    "copy": "cp Copy-Item",
    "del erase": "rm Remove-Item",
    "dir": "ls Get-ChildItem",
    "md mkdir": "",
    "move": "mv Move-Item",
    "rd rmdir": "rm Remove-Item",
    "ren rename": "mv Rename-Item",
    "type": "cat Get-Content",
    **dict.fromkeys(("echo", "cls", "ver", "vol", "exit", "title"), ""),
}
_OPENS_NO_FILE = ("echo", "cls", "ver", "vol", "exit", "title")
_NOT_FOLLOWED = (
    "assoc break call color date do doskey dpath else endlocal for ftype goto if keys mklink "
    "path pause popd prompt pushd rem set setlocal shift start time verify"
)
# cmd.exe also ends the name of a command of its own at these signs, as in `cd..` and `del/q`.
_OWN_NAME = re.compile(
    rf"@*({'|'.join(' '.join([*_NAMES, _NOT_FOLLOWED]).split())})(?![^./\\:+\[\],;=\"])",
    re.IGNORECASE,
)
_PLAIN_PROGRAM = re.compile(r'(?:[A-Za-z]:\\)?[\w.\\][-\w.\\+]*|"[^"*?]+"')
_SWITCH = re.compile(r"/(-?[a-z]|a:?[-dhsrail]+|o:?[-nsedg]+|t:?[caw])", re.IGNORECASE)
_PLAIN_PATH = re.compile(r'"(?!/)[^"<>]+"|[^"/,;=+]+')


def cmd_builtin(words: Sequence[Word], is_folder: Callable[[str], bool]) -> Builtin | None:
    """None for a program."""
    first = words[0]
    own = _OWN_NAME.match(first.value)
    if own is None:
        if _PLAIN_PROGRAM.fullmatch(first.source):
            return None
        return Builtin((first.value,), [word.value for word in words[1:]], problem=first.source)
    typed, glued = own[1].lower(), first.value[own.end() :]
    names = next((f"{k} {v}".split() for k, v in _NAMES.items() if typed in k.split()), None)
    found = Builtin(tuple(names or [typed]), [word.value for word in words[1:]])
    if names is None or first.source.lower() not in (typed, "echo.", "cd..", "cd\\"):
        found.problem = first.source
    if typed == "pushd" and found.arguments:
        found.enters = found.arguments[0]
    if names is not None and typed not in _OPENS_NO_FILE:
        rest = [Word(glued, glued)] if glued else []
        _read_arguments(found, [*rest, *words[1:]], is_folder)
    return found


def _read_arguments(found: Builtin, words: list[Word], is_folder: Callable[[str], bool]) -> None:
    name, found.arguments = found.names[0], []
    for word in words:
        is_switch = word.source.startswith("/") and name != "type"
        if _PLAIN_PATH.fullmatch(word.source) or (name == "cd" and word.source[0].isalpha()):
            found.arguments.append(word.value)
            continue
        pieces = re.findall(r"/?[^/,;=+]+", word.value)
        if not (is_switch and all(map(_SWITCH.fullmatch, pieces))):
            found.problem = word.source
            found.touches.append(Touch(literal(word.value), certain=False))
        found.arguments += pieces
    switches = [word.lower() for word in found.arguments if word.startswith("/")]
    paths = [word.replace("\\", "/") for word in found.arguments if not word.startswith("/")]
    if any(re.search(r"[*?]", posixpath.dirname(path)) for path in paths):
        found.problem = "a wildcard for a folder"
    if name == "cd":
        # Without /d, a folder on another drive is only remembered.
        stays = "/d" not in switches and any(":" in path for path in paths)
        if len(paths) > 1 or set(switches) - {"/d"} or re.search(r"[*?,;=]", "".join(paths)):
            found.problem = "this form of cd"
        found.enters, found.may_stay = " ".join(paths) or None, stays
    elif name in ("copy", "move", "ren"):
        if len(paths) > 2 or re.search(r"[*?]", "".join(paths[1:])):
            found.problem = f"this form of {name}"
        found.touches += _copies(name, paths, is_folder)
    elif name == "dir":
        found.touches += (Touch(folder_before_wildcard(path)) for path in paths or ["."])
    else:
        for path in paths:
            for touch in wildcard_touches(path, recursive=name == "del" and "/s" in switches):
                # `del` of a folder deletes the files in it.
                below = "all" if name in ("del", "rd") else touch.below
                found.touches.append(replace(touch, write=name != "type", below=below))


def _copies(name: str, paths: list[str], is_folder: Callable[[str], bool]) -> Iterator[Touch]:
    if not paths:
        return
    source, target = wildcard_touches(paths[0])[0].argument, [*paths, "."][1]
    if name == "ren":
        target = posixpath.join(posixpath.dirname(source.value), target)
    yield from copy_touches(source, literal(target), is_folder, moves=name != "copy")
    if name == "copy" and is_folder(source.value):
        # The files of the folder are copied, and not the folder itself.
        yield Touch(literal(target), write=True, below="all")
