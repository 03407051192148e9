"""Skills and instruction files: prose that configuration puts in front of a model."""

import glob
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from kodine.config.front_matter import split_front_matter
from kodine.config.model import Skill
from kodine.config.sources import Sources
from kodine.errors import ConfigError

OTHER_SKILL_FOLDERS = (".agents/skills", ".claude/skills")
INSTRUCTION_NAMES = ("AGENTS.md", "CLAUDE.md")
_MAX_INSTRUCTION_FILES = 100


@dataclass(frozen=True)
class DocumentReader:
    sources: Sources
    folders: Sequence[Path]
    """The project's folders, from the root down to the working folder."""
    trusted: Collection[Path]

    def skills(self, folders: Sequence[Path]) -> dict[str, Skill]:
        """A later folder's skill replaces an earlier one of the same name."""
        skills = {}
        for path in (path for folder in folders for path in self.sources.markdown_files(folder)):
            if path.name.lower() != "skill.md" or (text := self._read(path)) is None:
                continue
            try:
                fields, body = split_front_matter(text, path)
            except ConfigError as error:
                self.sources.warnings.append(f"A skill is off. {error}")
                continue
            name = str(fields.get("name", path.parent.name))
            skills[name] = Skill(name, str(fields.get("description", "")).strip(), path, body)
        return skills

    def instructions(self, user_folder: Path, patterns: Sequence[str]) -> dict[Path, str]:
        paths = [
            *filter(self.sources.watch, [user_folder / INSTRUCTION_NAMES[0]]),
            *(path for folder in self.folders for path in self._instructions_in(folder)),
            *(path for pattern in patterns for path in self._matches(pattern)),
        ]
        texts = {path: self._read(path) for path in paths}
        return {path: text.strip() for path, text in texts.items() if text and text.strip()}

    def _instructions_in(self, folder: Path) -> list[Path]:
        return list(filter(self.sources.watch, (folder / name for name in INSTRUCTION_NAMES)))[:1]

    def _matches(self, pattern: str) -> Iterator[Path]:
        root, pattern = self.sources.root, os.path.expanduser(pattern)
        folder = os.path.dirname(pattern.partition("*")[0])
        self.sources.watch(root / (folder if "*" in pattern and folder else pattern))
        found = sorted(glob.glob(pattern, root_dir=root, recursive=True))
        if not found and "*" not in pattern:
            self.sources.warnings.append(
                f'instructions: "{pattern}" is not a file. Name a file or a glob, '
                "relative to the project."
            )
        yield from filter(Path.is_file, (root / name for name in found[:_MAX_INSTRUCTION_FILES]))

    def _read(self, path: Path) -> str | None:
        holders = [folder for folder in self.folders if path.is_relative_to(folder)]
        if holders and holders[-1] not in self.trusted and not self.sources.is_projects_own(path):
            self.sources.warnings.append(
                f"{path} links to a file that is not the project's own, so it is left out "
                "until you run `kodine trust`."
            )
            return None
        try:
            return self.sources.read(path)
        except ConfigError as error:
            self.sources.warnings.append(str(error))
            return None
