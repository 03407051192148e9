"""Where Claude Code and OpenCode keep their files, and what became of each file that was found."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from kodine.config.options import ConfigOptions
from kodine.config.schema import ImportSettings
from kodine.workspace.spelling import real_path
from kodine.workspace.storage import config_home
from kodine.workspace.system import pathnames

Kind = Literal["agents", "commands", "skills", "instructions", "rules"]
Program = Literal["claude", "opencode"]

# A later place wins over an earlier one. Both programs read `.agents/skills` beside Claude Code's.
_IN_A_PROJECT: dict[Kind, tuple[tuple[Program, str], ...]] = {
    "agents": (
        ("claude", ".claude/agents"),
        ("opencode", ".opencode/agent"),
        ("opencode", ".opencode/agents"),
    ),
    "commands": (
        ("claude", ".claude/commands"),
        ("opencode", ".opencode/command"),
        ("opencode", ".opencode/commands"),
    ),
    "skills": (
        ("opencode", ".opencode/skill"),
        ("opencode", ".opencode/skills"),
        ("claude", ".agents/skills"),
        ("claude", ".claude/skills"),
    ),
    "instructions": (("claude", ".claude/CLAUDE.md"), ("claude", "CLAUDE.local.md")),
    "rules": (("claude", ".claude/rules"),),
}
KINDS = tuple(_IN_A_PROJECT)
PROJECT_NAMES = tuple(name for places in _IN_A_PROJECT.values() for _, name in places)
"""Every file or folder of a project that is read, whatever `imports` says."""


@dataclass(frozen=True)
class Place:
    """A file or folder that is read. It need not exist."""

    path: Path
    folder: Path | None
    """The project folder that holds it. None for the user's own."""
    program: Program | None = None
    """None for Kodine's own."""


@dataclass(frozen=True)
class FoundFile:
    """A file of instructions, or an agent, command or skill, as `kodine doctor` reports it."""

    kind: Kind
    path: Path
    why_off: str | None = None
    """None if it is in force."""
    notes: tuple[str, ...] = ()
    """Sentences on the parts of it that have no effect, or a different one."""


def claude_home() -> Path:
    return real_path(pathnames.expanduser(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def opencode_home() -> Path:
    return config_home().with_name("opencode")


def other_places(kind: Kind, options: ConfigOptions, imports: ImportSettings) -> list[Place]:
    """The places that `imports` leaves on: the home folder's, then each project folder's."""
    extents = {"claude": imports.claude_files, "opencode": imports.opencode_files}
    in_project = [
        Place(folder / name, folder, program)
        for folder in options.project_folders
        for program, name in _IN_A_PROJECT[kind]
        if extents[program] != "none"
    ]
    at_home = [
        Place(path, None, program)
        for program, path in _at_home(kind)
        if extents[program] == "all" and all(path != place.path for place in in_project)
    ]
    # Claude Code lists the user's skills to its model itself, and a second list would cost tokens.
    if kind == "skills" and options.mcp_arguments is not None and "CLAUDECODE" in os.environ:
        at_home = [place for place in at_home if place.path.parent != claude_home()]
    return at_home + in_project


def home_paths() -> list[Path]:
    """Every file or folder of the user's own that is read, whatever `imports` says."""
    return [path for kind in _IN_A_PROJECT for _, path in _at_home(kind)]


def counting_home_warnings(warnings: Sequence[str]) -> tuple[list[str], list[str]]:
    """The warnings to show, and those on other programs' home folders that one of them counts.

    A user may have hundreds of such files, and would be told of them in every project.
    """
    folders = [f"{path}{os.sep}" for path in home_paths()] if len(warnings) > 1 else []
    counted = [text for text in warnings if any(folder in text for folder in folders)]
    if len(counted) < 2:
        return list(warnings), []
    summary = (
        f"There are {len(counted)} warnings about your own files for Claude Code or OpenCode, "
        "which `kodine doctor` lists."
    )
    return [*(text for text in warnings if text not in counted), summary], counted


def _at_home(kind: Kind) -> list[tuple[Program, Path]]:
    if kind == "instructions":
        return [
            ("claude", claude_home() / "CLAUDE.md"),
            ("opencode", opencode_home() / "AGENTS.md"),
        ]
    homes = {
        ".claude": claude_home(),
        ".opencode": opencode_home(),
        ".agents": Path.home() / ".agents",
    }
    places = []
    for program, name in _IN_A_PROJECT[kind]:
        parent, _, child = name.partition("/")
        places.append((program, homes[parent] / child))
    return places
