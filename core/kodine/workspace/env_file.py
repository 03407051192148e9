"""Reads `shell.env_file`, which is either a dotenv file or a shell script."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from kodine.errors import ToolError
from kodine.workspace.text import Encoding

# Linux limits each variable to 128 KB, and a mended file travels in one.
_MAX_MENDED_BYTES = 100_000
_QUOTED = r"""'[^']*+'|"(?:[^"\\]|\\[\s\S])*+\""""
_ENTRY = re.compile(
    rf"""[ \t]*+(?:
        (?:export[ \t]+)?(?P<name>[A-Za-z_][\w.-]*+)[ \t]*+=(?P<gap>[ \t]*+)
        (?: (?P<quoted>{_QUOTED})[ \t]*+(?:\#.*)? | (?P<bare>.*) )
        | \#.* |
    )\n""",
    re.VERBOSE | re.ASCII,
)
_SHELL_CODE = re.compile(
    r"""
      \$\( | `.*` | \$\{\w+[^\w}]                      # Substitutions.
    | ^\(.*\)$                                         # An array.
    | \\[ $&;|<>()\#]                                  # An escape.
    | ^\$?["'] | ["']\$ | \$\{?\w+\}?/?["'] | ^\S*=(".*"|'.*')$   # Quotes around a part.
    | ^[^=]*;\s*($|[A-Z_][A-Z0-9_]*=) | ;\s*export\s | \s(&&|\|\|)\s   # A further command.
    | \s[A-Z_][A-Z0-9_]*=                              # A further assignment.
    """,
    re.VERBOSE,
)
_VARIABLE = re.compile(r"(\$[A-Za-z_]\w*|\$\{\w+\})", re.ASCII)
_HOME = re.compile(r"(?<![^:])~(?![^/:])")
_FISH_CODE = re.compile(r"^\s*(set\s+(-[gU]?x[gU]?\s+[A-Z_]|--export)|fish_add_path)", re.MULTILINE)
_INTERACTIVE_GUARD = re.compile(
    r"""^(case\s+"?\$-"?\s+in[^#]{0,80}?|\[.*(\$-|\$\{?PS1).*)\breturn\b""", re.MULTILINE
)


@dataclass(frozen=True)
class EnvFile:
    """A file of variables, and what a shell needs to know to load it."""

    path: Path
    mended: str | None
    """Shell code to run in its place. None if a shell reads the file itself correctly."""
    is_fish_code: bool
    is_only_for_terminals: bool
    """Whether it returns early in a shell that is not interactive, as `~/.bashrc` often does."""

    @classmethod
    def read(cls, path: Path) -> "EnvFile":
        """Blocks."""
        if not path.is_file():
            raise ToolError(f"shell.env_file is {path}, which is missing. Tell the user.")
        data = path.read_bytes()
        text = Encoding.of(data).decode(data).replace("\r\n", "\n")
        code = _as_shell_code(text) or text
        is_mended = code.encode(errors="surrogateescape").rstrip(b"\n") != data.rstrip(b"\n")
        if is_mended and (len(data) > _MAX_MENDED_BYTES or "\0" in code):
            raise ToolError(f"shell.env_file is {path}, which is not short text. Tell the user.")
        return cls(
            path,
            mended=code if is_mended else None,
            is_fish_code=path.suffix == ".fish" or bool(_FISH_CODE.search(text)),
            is_only_for_terminals=bool(_INTERACTIVE_GUARD.search(text)),
        )


def _as_shell_code(text: str) -> str | None:
    """A dotenv file with its values quoted. None if it holds more than assignments."""
    if "BASH_SOURCE" in text:
        # It asks for its own path, so it must be run from there.
        return None
    text += "\n"
    lines, position = [], 0
    while position < len(text):
        if (entry := _ENTRY.match(text, position)) is None:
            return None
        lines.append(_assignment(entry) if entry["name"] else entry[0])
        position = entry.end()
    return "".join(lines)


def _assignment(entry: re.Match[str]) -> str:
    name, value = entry["name"], entry["quoted"]
    if not name.isidentifier():
        # A shell cannot set `spring.port`, and would run the line as a command.
        return "\n"
    if value is None:
        value = re.split(r"[ \t]#", entry["gap"] + entry["bare"])[0].strip()
        if _SHELL_CODE.search(value):
            return entry[0]
        # Variables are at the odd places, and are still expanded.
        parts = enumerate(_VARIABLE.split(_HOME.sub("${HOME}", value)))
        value = "".join(part if at % 2 else shlex.quote(part) for at, part in parts if part)
    is_right_already = re.fullmatch(
        rf"\s*(export\s+)?{name}={re.escape(value)}(\s+#.*)?\s*", entry[0]
    )
    return entry[0] if is_right_already else f"{name}={value}\n"
