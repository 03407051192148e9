"""Where Kodine was started, and so which folder is the project."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from kodine.errors import ConfigError
from kodine.workspace.spelling import chosen_path
from kodine.workspace.system import pathnames
from kodine.workspace.work_trees import is_ignored, work_tree_of


@dataclass(frozen=True)
class ConfigOptions:
    """What the user chose at the start: the folder, one more layer, and trust."""

    folder: Path
    """The working folder."""
    extra: Path | None = None
    """One more layer, trusted: a file, or a folder laid out like the user's own."""
    trust: bool = False
    trusted_for_now: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The trust records that the user agreed to for this process alone, by folder."""
    is_root_fixed: bool = True
    """Whether the user named `folder` as the project, as `--root` does."""
    servers_trusted_for_now: frozenset[str] = frozenset()
    """The digests of the servers that the user agreed to for this process alone."""
    additional_folders: tuple[Path, ...] = ()
    """Other folders that an editor has open. They count as inside, and their rules can tighten."""
    client_has_servers: bool = False
    """Whether the client starts the servers in `.mcp.json` itself, so that Kodine must not."""
    mcp_arguments: tuple[str, ...] | None = None
    """The arguments after `kodine mcp`, which tell whether `.mcp.json` started this process."""

    @classmethod
    def checked(
        cls, root: str | os.PathLike[str] | None, extra: str | os.PathLike[str] | None, trust: bool
    ) -> "ConfigOptions":
        """With no `root`, the project is found from the current folder."""
        folder = chosen_path(pathnames.expanduser(root or "."))
        if not folder.is_dir():
            raise ConfigError(f"The root {folder} is not a folder. Name the project's folder.")
        layer = chosen_path(pathnames.expanduser(extra)) if extra else None
        return cls(folder, layer, trust, is_root_fixed=root is not None)

    def for_mcp_server(self, arguments: Sequence[str], is_code_profile: bool) -> "ConfigOptions":
        """These options for `kodine mcp`, which was given `arguments`."""
        # Claude Code gives both variables to its servers, and only the first to its commands.
        is_under_claude = "CLAUDECODE" in os.environ and "CLAUDE_PROJECT_DIR" in os.environ
        is_under_kodine = "KODINE_STARTED_BY" in os.environ
        return replace(
            self,
            client_has_servers=is_code_profile or is_under_claude or is_under_kodine,
            mcp_arguments=tuple(arguments),
        )

    @cached_property
    def work_tree(self) -> Path | None:
        """The top of the git work tree that holds the working folder."""
        return work_tree_of(self.folder)

    @cached_property
    def root(self) -> Path:
        """The project's folder. The work tree's index would hold nothing of an ignored folder."""
        if self.is_root_fixed or self.work_tree is None or is_ignored(self.folder, self.work_tree):
            return self.folder
        return self.work_tree

    @property
    def project_folders(self) -> list[Path]:
        """The folders whose configuration applies, from the root down to the working folder."""
        return [folder for folder in self._way_down() if folder.is_relative_to(self.root)]

    @property
    def folders_above_root(self) -> list[Path]:
        """The work tree's folders above a fixed root. Their rules can only tighten."""
        return [folder for folder in self._way_down() if folder in self.root.parents]

    def _way_down(self) -> list[Path]:
        top = self.work_tree or self.folder
        return [
            up for up in (*reversed(self.folder.parents), self.folder) if up.is_relative_to(top)
        ]
