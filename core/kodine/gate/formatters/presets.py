"""The formatters that Kodine knows, and the signs that a project uses each."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_PRE_COMMIT = ".pre-commit-config.yaml"
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".json", ".jsonc", ".css")
_PRETTIER_ENDINGS = ("js", "cjs", "mjs", "ts", "cts", "mts")


@dataclass(frozen=True)
class Preset:
    """A formatter that reads a text on stdin and prints the formatted one."""

    command: tuple[str, ...]
    extensions: tuple[str, ...]
    signs: Mapping[str, str]
    """By file name, a pattern whose presence in that file shows that the project uses it."""
    runs_project_code: bool = False
    """Whether it is installed in the project, or loads code that the project names."""

    def folder_for(self, folders: Sequence[Path]) -> Path | None:
        """The first of the folders that has one of its signs."""
        for folder in folders:
            for name, pattern in self.signs.items():
                with suppress(OSError):
                    file = folder / name
                    if file.is_file() and re.search(
                        pattern, file.read_text("utf-8-sig", "replace")
                    ):
                        return folder
        return None


# Where two suit a file, the one whose sign is nearer to it wins, and then the earlier one.
PRESETS = {
    "black": Preset(
        ("black", "--quiet", "--stdin-filename", "$FILE", "-"),
        (".py", ".pyi"),
        {"pyproject.toml": r"(?m)^\[tool\.black\]", _PRE_COMMIT: r"\bid: *black\b"},
    ),
    # Many projects only lint with ruff, so its mere presence is no sign.
    "ruff": Preset(
        ("ruff", "format", "--force-exclude", "--stdin-filename", "$FILE"),
        (".py", ".pyi"),
        {
            "pyproject.toml": r"(?m)^\[tool\.ruff\.format\]|\bruff format\b",
            **dict.fromkeys(("ruff.toml", ".ruff.toml"), r"(?m)^\[format\]"),
            _PRE_COMMIT: r"\bruff[- ]format\b",
            **dict.fromkeys(("Makefile", "justfile", "Taskfile.yml", "tox.ini"), r"ruff format\b"),
        },
    ),
    "prettier": Preset(
        ("prettier", "--stdin-filepath", "$FILE"),
        (*_SCRIPTS, ".scss", ".less", ".html", ".vue", ".md", ".mdx", ".yaml", ".yml", ".graphql"),
        {
            ".prettierrc": "",
            **{f".prettierrc.{end}": "" for end in ("json", "json5", "yaml", "yml", "toml")},
            **{f".prettierrc.{end}": "" for end in _PRETTIER_ENDINGS},
            **{f"prettier.config.{end}": "" for end in _PRETTIER_ENDINGS},
            "package.json": r'"prettier"\s*:',
        },
        runs_project_code=True,
    ),
    "biome": Preset(
        ("biome", "format", "--stdin-file-path", "$FILE"),
        _SCRIPTS,
        dict.fromkeys(
            ("biome.json", "biome.jsonc"),
            r'(?s)\A(?!.*"formatter"\s*:\s*\{\s*"enabled"\s*:\s*false)',
        ),
        runs_project_code=True,
    ),
    "gofmt": Preset(("gofmt",), (".go",), {"go.mod": ""}),
    "rustfmt": Preset(
        ("rustfmt", "--edition", "$EDITION"),
        (".rs",),
        dict.fromkeys(("rustfmt.toml", ".rustfmt.toml", "Cargo.toml"), ""),
        # A project's toolchain file can name the program that rustup starts.
        runs_project_code=True,
    ),
    "clang-format": Preset(
        ("clang-format", "--assume-filename=$FILE"),
        (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx", ".m", ".mm"),
        dict.fromkeys((".clang-format", "_clang-format"), ""),
    ),
}


def rust_edition(folders: Sequence[Path]) -> str:
    """The edition in the nearest Cargo.toml that names one. Only cargo tells rustfmt of it."""
    for folder in folders:
        with suppress(OSError):
            manifest = (folder / "Cargo.toml").read_text("utf-8", "replace")
            if found := re.search(r"""(?m)^edition\s*=\s*["'](\d+)""", manifest):
                return found[1]
    return "2015"
