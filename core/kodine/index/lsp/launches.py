"""From the `lsp` settings to the programs to start. Nothing is ever downloaded."""

import os
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kodine.config.schema import LanguageServerSettings
from kodine.errors import ToolError
from kodine.workspace.processes import command_environment
from kodine.workspace.system import pathnames
from kodine.workspace.system.programs import find_program

_PRESETS = {
    "ty": ("ty server", ".py .pyi"),
    "pyright": ("pyright-langserver --stdio", ".py .pyi"),
    "typescript": ("typescript-language-server --stdio", ".ts .tsx .mts .cts .js .jsx .mjs .cjs"),
    "gopls": ("gopls", ".go"),
    "rust-analyzer": ("rust-analyzer", ".rs"),
    "clangd": ("clangd", ".c .h .cc .cpp .cxx .hh .hpp .hxx"),
    "jdtls": ("jdtls", ".java"),
    "bash": ("bash-language-server start", ".sh .bash"),
}
_OPENCODE_NAMES = {"rust": "rust-analyzer"}
_SUFFIXES_BY_ID = {
    "python": ".py .pyi",
    "typescript": ".ts .mts .cts",
    "typescriptreact": ".tsx",
    "javascript": ".js .mjs .cjs",
    "javascriptreact": ".jsx",
    "cpp": ".cc .cxx .h .hh .hpp .hxx",
    "shellscript": ".sh .bash .zsh",
    "rust": ".rs",
    "csharp": ".cs",
    "fsharp": ".fs",
    "kotlin": ".kt .kts",
    "ruby": ".rb",
    "elixir": ".ex .exs",
    "erlang": ".erl",
    "haskell": ".hs",
    "ocaml": ".ml .mli",
    "clojure": ".clj",
    "julia": ".jl",
    "perl": ".pl .pm",
    "terraform": ".tf",
    "markdown": ".md",
    "yaml": ".yml",
}


class ServerError(ToolError):
    """A server that cannot start, has ended, is too slow, or refuses a request."""


@dataclass(frozen=True)
class Launch:
    name: str
    command: tuple[str, ...]
    extensions: tuple[str, ...]
    """In lower case. One with no dot is a whole file name, such as `dockerfile`."""
    env: Mapping[str, str]
    initialization: Mapping[str, Any]
    timeout: float

    def serves(self, path: str) -> bool:
        name = os.path.basename(path).lower()
        return name in self.extensions or any(
            name.endswith("." + extension.removeprefix(".")) for extension in self.extensions
        )

    def environment(self, root: Path) -> dict[str, str]:
        """Blocks."""
        return command_environment(root) | dict(self.env)

    def program(self, root: Path) -> str:
        """Never from the project's own folders, unless the command spells that out. Blocks."""
        if not self.command:
            raise ServerError(
                f"lsp.{self.name} needs a `command`: the presets are {', '.join(_PRESETS)}"
            )
        word = pathnames.expanduser(self.command[0])
        folders = [*os.get_exec_path(self.environment(root)), sysconfig.get_path("scripts")]
        path = os.pathsep.join(filter(pathnames.isabs, folders))
        if found := find_program(pathnames.join(root, word) if "/" in word else word, path):
            return found
        raise ServerError(f"`{word}` was not found. Install it, or set lsp.{self.name}.command")


def launches(settings: Mapping[str, LanguageServerSettings]) -> list[Launch]:
    found = []
    for name, entry in settings.items():
        command, extensions = _PRESETS.get(_OPENCODE_NAMES.get(name, name), ("", ""))
        if not entry.disabled:
            words = tuple(entry.command or command.split())
            endings = tuple(ending.lower() for ending in entry.extensions or extensions.split())
            found.append(
                Launch(name, words, endings, entry.env, entry.initialization, entry.timeout)
            )
    return found


def language_id(path: str) -> str:
    """The protocol's name for a file's language, which is mostly its suffix."""
    ending = os.path.basename(path).lower().rpartition(".")[2]
    names = (name for name, known in _SUFFIXES_BY_ID.items() if f".{ending}" in known.split())
    return next(names, ending)
