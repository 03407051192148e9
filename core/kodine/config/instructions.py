"""Reads instruction files, such as AGENTS.md, along with the files that they import with `@`."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from kodine.config.documents import DocumentReader
from kodine.config.front_matter import split_front_matter
from kodine.config.markdown import without_code
from kodine.config.options import ConfigOptions
from kodine.config.other_programs import FoundFile, Place, other_places
from kodine.config.schema import Settings
from kodine.config.sources import Sources
from kodine.config.trust import ProjectServer
from kodine.errors import ConfigError
from kodine.workspace.storage import config_home
from kodine.workspace.system import IS_WINDOWS, pathnames, shares

AGENTS_MD, CLAUDE_MD, CLAUDE_LOCAL_MD = "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md"
MAX_IMPORT_DEPTH = 5
_MAX_MATCHES = 100
_MAX_IMPORTS = 100
_MAX_IMPORT_CHARACTERS = 200_000
_IMPORT = re.compile(r"(?<![^\s(*_])@((?:\\ |[^\s`\0]){1,1000})")
_TRAILING_MARKS = ".,;:!?)]*_'\""


@dataclass(frozen=True)
class ScopedInstructions:
    """A file of `.claude/rules/` that applies only to the files that its `paths` match."""

    path: Path
    folder: Path | None
    """The project folder that holds it. None for the user's own."""
    globs: tuple[str, ...]


@dataclass(frozen=True)
class OutsideImport(ProjectServer):
    """A project's import of a file that is not its own. `entry` is that file's real path."""

    @property
    def label(self) -> str:
        return f"the import of {self.entry} in {self.path}"

    @property
    def part(self) -> str:
        return self.label


@dataclass
class InstructionReader:
    """Collects instruction files in order, each followed by what it imports, and each once."""

    documents: DocumentReader
    may_read: Callable[[Path], bool]
    """Whether the rules let a model see a file. It is asked about imports."""
    is_trusted: Callable[[ProjectServer], bool]
    reads_claude: bool = True
    judges_every_file: bool = False
    """Whether `may_read` is asked about all other files too."""
    texts: dict[Path, str] = field(default_factory=dict)
    importers: dict[Path, Path] = field(default_factory=dict)
    """For each imported file, the file that imports it."""
    scoped: list[ScopedInstructions] = field(default_factory=list)
    outside: list[OutsideImport] = field(default_factory=list)
    """The imports that need trust, whether or not they have it."""
    found: list[FoundFile] = field(default_factory=list)
    _seen: set[str] = field(default_factory=set)

    def add_folder(self, folder: Path, holder: Path) -> None:
        """Adds the folder's AGENTS.md, or else its CLAUDE.md. `holder` is its project folder."""
        names = (AGENTS_MD, CLAUDE_MD) if self.reads_claude else (AGENTS_MD,)
        present = list(filter(self.documents.sources.watch, (folder / name for name in names)))
        for path in present[:1]:
            self.add(path, holder)
        for path in present[1:]:
            if pathnames.realpath(path) not in self._seen and not only_points_to_agents_md(path):
                why = f"{AGENTS_MD} takes its place. To use both, add the line @{CLAUDE_MD} there"
                self.found.append(FoundFile("instructions", path, why))

    def add_matches(self, pattern: str) -> None:
        """Adds the files that one entry of the `instructions` setting names."""
        sources = self.documents.sources
        root, pattern = sources.root, pathnames.expanduser(pattern)
        folder = os.path.dirname(pattern.partition("*")[0])
        sources.watch(root / (folder if "*" in pattern and folder else pattern))
        is_closed = shares.is_closed(pattern)
        names = [] if is_closed else sorted(glob.glob(pattern, root_dir=root, recursive=True))
        if not names and "*" not in pattern:
            sources.warnings.append(
                f'instructions: "{pattern}" is not a file. Name a file or a glob, '
                "relative to the project."
            )
        for path in filter(Path.is_file, (root / name for name in names[:_MAX_MATCHES])):
            self.add(path, self.documents.holder_of(path))

    def add_rules(self, place: Place) -> None:
        """Adds the files of a `.claude/rules/` folder, and sets aside those that have `paths`."""
        for path in self.documents.sources.markdown_files(place.path):
            if (text := self._read(path)) is None:
                continue
            try:
                fields, body = split_front_matter(text, path)
            except ConfigError as error:
                self.documents.sources.warnings.append(
                    f"{error} Until then it applies to all files."
                )
                fields, body = {}, text
            listed = fields.get("paths") or []
            globs = tuple(map(str, listed if isinstance(listed, list) else [listed]))
            if globs:
                self.scoped.append(ScopedInstructions(path, place.folder, globs))
                note = f"It arrives with the first file that matches {', '.join(globs)}."
                self.found.append(FoundFile("instructions", path, notes=(note,)))
            else:
                self._keep(path, body, place.folder, 0)

    def add(self, path: Path, holder: Path | None, *, has_front_matter: bool = False) -> None:
        """Adds a file if it exists. `holder` is its project folder, or None for the user's own."""
        if self.documents.sources.watch(path) and (text := self._read(path)) is not None:
            body = split_front_matter(text, path)[1] if has_front_matter else text
            self._keep(path, body, holder, 0)

    def _read(self, path: Path) -> str | None:
        if self.judges_every_file and not self.may_read(path):
            self._leave_out(path, "the rules protect it")
            return None
        text = self.documents.read(path)
        if text is None:
            self.found.append(FoundFile("instructions", path, "it was not read (see above)"))
        return text

    def _keep(self, path: Path, text: str, holder: Path | None, depth: int) -> None:
        real = pathnames.realpath(path)
        if real in self._seen:
            return
        self._seen.add(real)
        self.found.append(FoundFile("instructions", path))
        if text.strip():
            self.texts[path] = text.strip()
        for target in self._imports_of(path, text):
            self._import(target, path, holder, depth + 1)

    def _imports_of(self, path: Path, text: str) -> Iterator[Path]:
        """A word that names no file is prose, as `@types/node` is."""
        words = _IMPORT.findall(without_code(text)) if "@" in text else []
        for word in list(dict.fromkeys(words))[: 10 * _MAX_IMPORTS]:
            written = word.replace("\\ ", " ").partition("#")[0]
            # Windows would find `a.md` under the name `a.md.` too.
            written = written.rstrip(".") if IS_WINDOWS else written
            names = list(dict.fromkeys([written, written.rstrip(_TRAILING_MARKS)]))
            # A linked file's relative imports may have been written for either of its folders.
            starts = dict.fromkeys([path.parent, Path(pathnames.realpath(path)).parent])
            candidates = [
                Path(pathnames.normpath(start / pathnames.expanduser(name)))
                for start in starts
                for name in filter(None, names)
            ]
            if target := next(filter(self._is_file, candidates), None):
                yield target
            elif names[-1].lower().endswith(".md"):
                why = f"{path} imports it, but there is no such file"
                self.found.append(FoundFile("instructions", candidates[len(names) - 1], why))

    def _is_file(self, path: Path) -> bool:
        if shares.is_closed(path) or os.path.isdir(path):
            return False
        return self.documents.sources.watch(path)

    def _import(self, target: Path, importer: Path, holder: Path | None, depth: int) -> None:
        real = pathnames.realpath(target)
        if real in self._seen:
            return
        if why := self._why_not_imported(target, depth):
            self._leave_out(target, f"{importer} imports it, but {why}")
            return
        if holder and not self.documents.sources.is_projects_own(target):
            request = OutsideImport(holder, importer, real, real)
            if request not in self.outside:
                self.outside.append(request)
            if not self.is_trusted(request):
                why = f"it is outside the project, so its import in {importer} waits for trust"
                self.found.append(FoundFile("instructions", target, why))
                return
        try:
            text = self.documents.sources.read(target)
        except ConfigError as error:
            self._leave_out(target, f"{importer} imports it, but {str(error).rstrip('.')}")
            return
        if (
            len(text) + sum(len(self.texts.get(p, "")) for p in self.importers)
            > _MAX_IMPORT_CHARACTERS
        ):
            why = f"all imports together may hold {_MAX_IMPORT_CHARACTERS:,} characters"
            self._leave_out(target, f"{importer} imports it, but {why}")
            return
        self.importers[target] = importer
        self._keep(target, text, holder, depth)

    def _why_not_imported(self, target: Path, depth: int) -> str | None:
        if depth > MAX_IMPORT_DEPTH:
            return f"imports nest at most {MAX_IMPORT_DEPTH} deep"
        if len(self.importers) >= _MAX_IMPORTS:
            return f"at most {_MAX_IMPORTS} files are imported"
        if not self.may_read(target):
            return "the rules protect it"
        return None

    def _leave_out(self, path: Path, why: str) -> None:
        self.found.append(FoundFile("instructions", path, why))
        self.documents.sources.warnings.append(f"{path} is left out of the instructions: {why}.")


def only_points_to_agents_md(path: Path) -> bool:
    """Whether a CLAUDE.md is a link to the AGENTS.md beside it, or holds only an import of that."""
    if pathnames.realpath(path) == pathnames.realpath(path.with_name(AGENTS_MD)):
        return True
    try:
        return Sources(path.parent).read(path).strip() in (f"@{AGENTS_MD}", f"@./{AGENTS_MD}")
    except ConfigError:
        return False


def read_instructions(
    reader: InstructionReader, options: ConfigOptions, settings: Settings
) -> None:
    """Adds what every prompt holds: the user's files, the project's, then `instructions`."""
    files = other_places("instructions", options, settings.imports)
    rule_folders = other_places("rules", options, settings.imports)
    for holder in (None, *reader.documents.folders):
        if holder:
            reader.add_folder(holder, holder)
        for place in files:
            if place.folder == holder:
                reader.add(place.path, holder)
        for place in rule_folders:
            if place.folder == holder:
                reader.add_rules(place)
        if holder is None:
            reader.add(config_home() / AGENTS_MD, None)
    for pattern in settings.instructions:
        reader.add_matches(pattern)
