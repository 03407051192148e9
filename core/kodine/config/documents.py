"""Reads the prose that configuration puts in front of a model, as far as trust allows."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from kodine.config.sources import Sources
from kodine.errors import ConfigError

PROTECTED_LINK = "It links to a file that the rules protect."


@dataclass(frozen=True)
class DocumentReader:
    """Reads instructions, skills and other programs' commands. A failure is a warning."""

    sources: Sources
    folders: Sequence[Path]
    """The project's folders, from the root down to the working folder."""
    trusted: Collection[Path]
    is_protected: Callable[[Path], bool] = lambda path: False
    """Whether a file is a link to one that the rules keep from a model."""

    def holder_of(self, path: Path) -> Path | None:
        """The innermost project folder that holds the path."""
        holders = [folder for folder in self.folders if path.is_relative_to(folder)]
        return holders[-1] if holders else None

    def read(self, path: Path) -> str | None:
        """The file's text, or None if it is withheld or cannot be read."""
        holder = self.holder_of(path)
        if holder and holder not in self.trusted and not self.sources.is_projects_own(path):
            self.sources.warnings.append(
                f"{path} links to a file that is not the project's own, so it is left out "
                "until you run `kodine trust`."
            )
            return None
        if holder and self.is_protected(path):
            self.sources.warnings.append(f"{path} is left out. {PROTECTED_LINK}")
            return None
        try:
            return self.sources.read(path)
        except ConfigError as error:
            self.sources.warnings.append(str(error))
            return None
