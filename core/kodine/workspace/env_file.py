"""Reads `shell.env_file`, which is either a dotenv file or a shell script."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kodine.errors import ToolError
from kodine.workspace.dotenv import evaluated, parse_dotenv
from kodine.workspace.text import Encoding

# Linux limits each variable to 128 KB, and a mended file travels in one.
_MAX_MENDED_BYTES = 100_000
_SCRIPT_NAME = re.compile(r".*\.(ba|z|k)?sh|\.(\w*rc|\w*profile|zshenv)")
_FISH_CODE = re.compile(
    r"^\s*(set( +-[-\w]+)* +(-[gU]?x[gU]?|--export) +[-\w]|fish_add_path)", re.MULTILINE
)
_INTERACTIVE_GUARD = re.compile(
    r"""^(case\s+"?\$-"?\s+in[^#]{0,80}?|\[.*(\$-|\$\{?PS1).*)\breturn\b""", re.MULTILINE
)


@dataclass(frozen=True)
class EnvFile:
    """A file of variables, and what a shell needs to know to load it."""

    path: Path
    mended: str | None
    """Shell code to run in its place. None if a shell reads the file itself correctly."""
    variables: Mapping[str, str]
    """Those that the shell must be started with."""
    is_fish_code: bool
    is_only_for_terminals: bool
    """Whether it returns early in a shell that is not interactive, as `~/.bashrc` often does."""
    assignments: str | None
    """The shell code of a dotenv file. None for a script."""

    @classmethod
    def read(cls, path: Path) -> "EnvFile":
        """Blocks."""
        shown = path.as_posix()
        if not path.is_file():
            raise ToolError(f"shell.env_file is {shown}, which is missing. Tell the user.")
        data = path.read_bytes()
        text = Encoding.of(data).decode(data).replace("\r\n", "\n")
        dotenv = None if _is_marked_as_script(path, text) else parse_dotenv(text)
        code = dotenv.code if dotenv else text
        is_mended = code.encode(errors="surrogateescape").rstrip(b"\n") != data.rstrip(b"\n")
        if is_mended and (len(data) > _MAX_MENDED_BYTES or "\0" in code):
            raise ToolError(f"shell.env_file is {shown}, which is not short text. Tell the user.")
        return cls(
            path,
            mended=code if is_mended else None,
            variables=dotenv.variables if dotenv else {},
            is_fish_code=path.suffix == ".fish" or bool(_FISH_CODE.search(text)),
            is_only_for_terminals=bool(_INTERACTIVE_GUARD.search(text)),
            assignments=dotenv.code if dotenv else None,
        )

    def plain_values(self, environment: Mapping[str, str], shell: str) -> dict[str, str]:
        """The file's variables, for a shell that cannot load it, such as cmd.exe."""
        values = None if self.assignments is None else evaluated(self.assignments, environment)
        if values is None:
            raise ToolError(
                f"Nothing was run: shell.env_file is {self.path.as_posix()}, which holds shell "
                f"code. Under {shell} it can hold only NAME=value lines. Tell the user."
            )
        return {**self.variables, **values}


def _is_marked_as_script(path: Path, text: str) -> bool:
    # A file that asks for its own path must be run from there.
    return bool(_SCRIPT_NAME.fullmatch(path.name)) or text.startswith("#!") or "BASH_SOURCE" in text
