"""Joins arguments into the one line of text that a Windows program is started with.

These are pure functions, so they work on every system.
"""

import re
import subprocess
from collections.abc import Sequence

_LONGEST_LINE, _LONGEST_CMD_LINE = 32_766, 8_191
_PLAIN_FOR_CMD = re.compile(r"[\w#$*+\-./:?@\\]*[\w#$*+\-./:?@]", re.ASCII)
# cmd.exe has no escape for `%` on a command line. An empty slice of a variable that always
# exists goes after each, which leaves no pair of them around a name.
_PERCENT = "%%cd:~,%"


class Verbatim(str):
    """An argument that goes on a Windows command line as it is, with no quotes added.

    cmd.exe needs that, since it does not read quotes as other programs do:
    `(cmd, "/d", "/s", "/c", Verbatim(f'"{line}"'))`.
    """

    __slots__ = ()


def is_batch_file(program: str) -> bool:
    # Windows ignores dots and spaces at the end of a name.
    return program.rstrip(". ").lower().endswith((".bat", ".cmd"))


def command_line(argv: Sequence[str]) -> str:
    """The line from which a program reads `argv` back. Raises ValueError if it is too long."""
    words = (
        word if isinstance(word, Verbatim) else subprocess.list2cmdline([word]) for word in argv
    )
    return _within(_LONGEST_LINE, " ".join(words))


def batch_argv(cmd: str, argv: Sequence[str]) -> list[str]:
    """Arguments that make `cmd` run a batch file, and take none of the file's arguments for code.

    Raises ValueError for arguments that cmd.exe cannot pass on.
    """
    line = " ".join(map(quoted_for_cmd, argv))
    # The switches turn off AutoRun commands and `!name!`, and turn on slices of variables.
    whole = [cmd, "/d", "/e:on", "/v:off", "/s", "/c", Verbatim(f'"{line}"')]
    _within(_LONGEST_CMD_LINE, command_line(whole))
    return whole


def quoted_for_cmd(word: str) -> str:
    """One word as cmd.exe passes it on unchanged. Raises ValueError for a line break."""
    if re.search(r"[\r\n\0]", word):
        raise ValueError("an argument of a batch file cannot hold a line break")
    if _PLAIN_FOR_CMD.fullmatch(word):
        return word
    # The program that the batch file starts takes backslashes before a quote for escapes.
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)
    # A doubled quote is one quote to that program, and leaves cmd.exe inside the quotes.
    return '"' + word.replace('"', '""').replace("%", _PERCENT) + '"'


def _within(limit: int, line: str) -> str:
    if len(line) > limit:
        raise ValueError(f"its arguments take {len(line):,} characters, over Windows' {limit:,}")
    return line
