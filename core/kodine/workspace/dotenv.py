"""Turns a dotenv file into shell code, so that no value is run as a command or quoted in an error.

Libraries for dotenv files do not serve here: a file of assignments that was written for a shell,
such as `export SHA=$(git rev-parse HEAD)`, must keep its meaning.
"""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from kodine.workspace.system import pathnames

_QUOTED = r"""(?:'[^']*+'|"(?:[^"\\]|\\[\s\S])*+")"""
_ENTRY = re.compile(
    rf"""[ \t]*+(?:
        (?P<export>export[ \t]+)?(?P<name>\w[\w.-]*+)[ \t]*+=(?P<gap>[ \t]*+)
        (?: (?P<quoted>{_QUOTED})[ \t]*+(?:\#.*)? | (?P<bare>.*) )
      | \#.*
      | (?P<stray> [A-Z_][A-Z0-9_]*+[ \t]* | \[[\w .-]++\](?<!\ \])[ \t]* | (?:;|//).* )
      |
    )\n""",
    re.VERBOSE | re.ASCII,
)
_PEM_BLOCK = re.compile(r"(?<==)-----BEGIN [A-Z ]+-----\n[^'\"]*?-----END [A-Z ]+-----$", re.M)
_SUBSTITUTION = r"(?:\$\(.*\)|`[^`]*`|\$\{(?!\w+\}).+\})"
# One shell word, with every quote and bracket closed.
_WORD = rf"""(?>
      {_SUBSTITUTION} | "[^"]*{_SUBSTITUTION}[^"]*" | {_QUOTED}
    | \\. | \$\{{\w+\}} | \$(?![({{]) | [^\s'"`\\;&|<>()$]
)*+"""
_NEXT = r"(?:\s*;\s*|\s+&&\s+|\s+\|\|\s+)"
_COMMENT = r"(?:\s+\#.*|\s*)"
_SIGN_OF_A_SHELL = rf"""(?:{_SUBSTITUTION} | ["'] | \\[ $&;|<>()\#] | (?<![^:])~\w)"""
# What follows the `=` in a line that is meant for a shell. Any other value is data.
_SHELL_CODE = re.compile(
    rf"""(?:
      (?![{{\[]) (?=\S*{_SIGN_OF_A_SHELL}) {_WORD}                           # A word, not JSON.
    | \( [^()]* \s [^()]* \)                                                 # An array.
    | (?![^\s;]*=) {_WORD} (?:(?:{_NEXT}|\s+)[A-Z_][A-Z0-9_]*={_WORD})+ ;?   # More assignments.
    | (?![^\s;]*=) {_WORD} ;                                                 # A closing semicolon.
    | {_WORD} {_NEXT} (?:export|source|\.|unset|echo|eval|cd|true|return|exit)(?:\s.*)?
    | (?=.*{_SUBSTITUTION}) {_WORD} (?:{_NEXT}|\s+\d?>).*                    # More commands.
    ){_COMMENT}""",
    re.VERBOSE,
)
_MORE_EXPORTS = re.compile(
    rf"{_WORD}(?:\s+(?:\w+={_WORD}|[A-Z_][A-Z0-9_]*))+{_COMMENT}", re.VERBOSE
)
_VARIABLE = re.compile(r"((?<!\$)\$[A-Za-z_]\w*|\$\{\w+(?::?-[\w./:-]*)?\})", re.ASCII)
_HOME = re.compile(r"(?<![^:])~(?![^/:])")
_LITERAL_SIGN = re.compile(r"(\\.)|(\$\$|\$(?![A-Za-z_]|\{\w+\})|`)", re.DOTALL)
_PLAIN_ASSIGNMENT = re.compile(
    rf"""\s*+(?:\#.*|(?:export\s+)?(\w+)=((?:{_QUOTED}|\\.|[^\s'"`\\;&|<>()])*+)(?=\s|\Z)|\Z)"""
)
_PIECE = re.compile(rf"""{_QUOTED}|(?:\\.|[^'"\\])++""")
_EXPANSION = re.compile(r"\\([$`\"\\])|\$([A-Za-z_]\w*)|\$\{(\w+)(?::?-([\w./:-]*))?\}|(\$[({]|`)")
# Shells refuse to assign to these, but Docker Compose projects often set them.
_READ_ONLY_NAMES = ("UID", "EUID", "GID", "PPID")


@dataclass(frozen=True)
class Dotenv:
    """The assignments of a dotenv file, in the two forms in which they reach a shell."""

    code: str
    variables: dict[str, str]
    """Those that a shell must be started with, since it cannot set them."""


def parse_dotenv(text: str) -> Dotenv | None:
    """None if the text holds commands as well, and so is a script."""
    text = _PEM_BLOCK.sub(r"'\g<0>'", text) + "\n"
    lines, variables, position = [], {}, 0
    while position < len(text):
        if (entry := _ENTRY.match(text, position)) is None:
            return None
        position = entry.end()
        name = entry["name"]
        if name in _READ_ONLY_NAMES and (number := _value_of(entry).strip("'\"")).isdigit():
            variables[name] = number
            lines.append("\n")
        elif entry["stray"] or (name and not name.isidentifier()):
            # A shell would run `[section]` or `spring.port=80` as a command.
            lines.append("\n")
        else:
            lines.append(_assignment(entry) if name else entry[0])
    return Dotenv("".join(lines), variables)


def evaluated(code: str, environment: Mapping[str, str]) -> dict[str, str] | None:
    """The variables that a Dotenv's code sets, where no shell can run it. Names ignore case.

    None if a value needs a shell, as `$(date)` does.
    """
    values: dict[str, str] = {}
    known = {"HOME": pathnames.expanduser("~")} | {k.upper(): v for k, v in environment.items()}

    def expansion(found: re.Match[str]) -> str:
        if found[5]:
            raise ValueError(found[5])
        return found[1] or known.get((found[2] or found[3]).upper()) or found[4] or ""

    def text_of(piece: re.Match[str]) -> str:
        text = piece[0][1:-1] if piece[0][0] in "'\"" else piece[0]
        return text if piece[0][0] == "'" else _EXPANSION.sub(expansion, text)

    position = 0
    while position < len(code):
        if (entry := _PLAIN_ASSIGNMENT.match(code, position)) is None:
            return None
        position = entry.end()
        try:
            if entry[1]:
                values[entry[1]] = known[entry[1].upper()] = _PIECE.sub(text_of, entry[2])
        except ValueError:
            return None
    return values


def _value_of(entry: re.Match[str]) -> str:
    """As it is written, without its comment."""
    return entry["quoted"] or re.split(r"[ \t]#", entry["gap"] + entry["bare"])[0].strip()


def _assignment(entry: re.Match[str]) -> str:
    """The entry as a line of shell code, which is the entry itself if a shell reads it right."""
    name, value = entry["name"], _value_of(entry)
    if entry["quoted"]:
        value = _with_signs_escaped(value)
    elif _is_shell_code(entry):
        return entry[0]
    else:
        value = _quoted(value)
    unchanged = rf"\s*(export\s+)?{name}={re.escape(value)}(\s+#.*)?\s*"
    return entry[0] if re.fullmatch(unchanged, entry[0]) else f"{name}={value}\n"


def _is_shell_code(entry: re.Match[str]) -> bool:
    if entry["gap"] or f"{entry['name']}=" not in entry[0]:
        # A shell allows no space around the `=`.
        return False
    if entry["export"] and _MORE_EXPORTS.fullmatch(entry["bare"]):
        return True
    return bool(_SHELL_CODE.fullmatch(entry["bare"]))


def _quoted(value: str) -> str:
    """One shell word, in which only variables and `~` are expanded."""
    pieces = _VARIABLE.split(_HOME.sub("${HOME}", value))
    pieces[::2] = [shlex.quote(text) if text else "" for text in pieces[::2]]
    return "".join(pieces)


def _with_signs_escaped(quoted: str) -> str:
    """Keeps the `$$` and the lone backtick of a password in double quotes as they are."""
    if quoted.startswith("'") or re.search(_SUBSTITUTION, quoted, re.DOTALL):
        return quoted
    return _LITERAL_SIGN.sub(lambda sign: sign[1] or "\\" + "\\".join(sign[2]), quoted)
