"""Finds a query's matches in whole files, as the caller sees them, and says which it skipped.

ripgrep picks the files that can match. Only those are read, decoded and matched exactly.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.access import Screen
from kodine.tools.base import Context
from kodine.tools.files.endings import with_line_feeds
from kodine.tools.files.grammars import grammar_for
from kodine.tools.files.matching import Matcher, Matches, find_matches
from kodine.tools.files.queries import Query, bad_pattern
from kodine.tools.files.rewriting import MAX_TOTAL_BYTES, TextFile
from kodine.tools.files.scope import Scope, type_flags
from kodine.workspace.files import MAX_WHOLE_FILE_BYTES, Disk, is_too_large
from kodine.workspace.text import has_raw_bytes, is_binary, some

MAX_BUFFERS_READ = 100

# A byte that continues no character, one that UTF-8 never has, or a character that is cut short.
_NOT_UTF8 = (
    r"--regexp=(?-u)(^|[\x00-\x7f])[\x80-\xbf]",
    r"--regexp=(?-u)[\xc0\xc1\xf5-\xff]",
    r"--regexp=(?-u)([\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf])([^\x80-\xbf]|$)",
    r"--regexp=(?-u)[\xc2-\xdf][\x80-\xbf]{2}",
)
_BINARY = "Skipped, as binary"
_TOO_LARGE = f"Skipped, as over {MAX_WHOLE_FILE_BYTES >> 20} MB"
_UNREADABLE = "Skipped, as unreadable"
_NO_GRAMMAR = "Skipped, with no grammar for a syntax pattern"
_UNKNOWN_ENCODING = "Not UTF-8, so only ASCII text can be found in"


@dataclass
class Scan:
    """One pass over the files of a scope. The screen decides which may be read."""

    ctx: Context
    query: Query
    scope: Scope
    screen: Screen
    files: dict[str, TextFile] = field(default_factory=dict)
    """Those that were read, by absolute path."""
    texts: dict[str, str] = field(default_factory=dict)
    """Their text with plain line feeds, which the offsets of a match count."""
    matcher: Matcher = find_matches
    gap: str = ""
    """Why some files that can match are unknown, if any are."""
    _skipped: dict[str, list[str]] = field(default_factory=dict)
    _editor_note: str = ""

    async def run(self, *, names_binary_files: bool = False) -> Matches:
        paths = await self.candidates(*["--binary"] * names_binary_files)
        if not self.query.pattern.isascii():
            paths += await self._files_with(_NOT_UTF8)
        return await self._match([*paths, *self._maybe_unsaved()])

    async def run_on_other_encodings(self) -> Matches:
        """Only the files that are not UTF-8, in which ripgrep alone finds nothing but ASCII."""
        return await self._match(await self._files_with(_NOT_UTF8))

    async def candidates(self, *flags: str) -> list[str]:
        try:
            return await self._files_with([*flags, *self.query.candidate_flags()])
        except ToolError as error:
            raise bad_pattern(error) from error

    def notes(self) -> list[str]:
        show = self.ctx.workspace.display
        skipped = self._skipped.items()
        notes = [f"{why}: {some([show(path) for path in paths])}." for why, paths in skipped]
        return [*notes, self._editor_note]

    async def _files_with(self, flags: Sequence[str]) -> list[str]:
        scope = self.scope
        arguments = ["--files-with-matches", "--null", *type_flags(scope.glob), *scope.flags]
        output = await self.ctx.ripgrep.run([*arguments, *flags], scope.path)
        self.gap = output.gap or self.gap
        return list(filter(scope.wanted, output.paths()))

    def _maybe_unsaved(self) -> list[str]:
        """The files to ask an editor for, although what is saved of them has no match."""
        if isinstance(self.ctx.files, Disk):
            return []
        files = self.scope.files
        if len(files) > MAX_BUFFERS_READ:
            files = [file for file in files if file in self.ctx.caller.seen]
            self._editor_note = "A match that is only in unsaved text of an unread file is missed."
        return files

    async def _match(self, paths: Iterable[str]) -> Matches:
        size = 0
        for path in sorted(filter(self.screen.admits, set(paths))):
            if why := await self._load(path):
                self._skipped.setdefault(why, []).append(path)
            size += len(self.texts.get(path, ""))
            if size > MAX_TOTAL_BYTES:
                raise ToolError(
                    f"The files that can match are over {MAX_TOTAL_BYTES >> 20} MB. "
                    "Narrow the search with `path` or `file_pattern`."
                )
        return await self.matcher(self.query, self.texts)

    async def _load(self, path: str) -> str:
        """Reads one file. Returns what the caller must be told about it, if anything."""
        if is_too_large(Path(path)):
            return _TOO_LARGE
        if self.query.mode == "syntax" and not grammar_for(path, self.query.pattern):
            return _NO_GRAMMAR
        try:
            if (content := await self.ctx.files.read(Path(path))) is None:
                return ""
            if is_binary(content):
                return _BINARY
            file = TextFile.of(Path(path), self.ctx.workspace.display(path), content).as_declared()
        except ToolError:
            return _UNREADABLE
        is_undecoded = has_raw_bytes(file.text)
        if is_undecoded and file.declared and file.declared.name != "utf-8":
            return _UNREADABLE
        self.files[path], self.texts[path] = file, with_line_feeds(file.text)
        return _UNKNOWN_ENCODING if is_undecoded and not self.query.pattern.isascii() else ""
