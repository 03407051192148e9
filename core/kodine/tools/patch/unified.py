"""Reads unified diffs. Line counts are used where they are right, and ignored where not."""

import re
from collections.abc import Iterator, Sequence

from kodine.tools.patch.hunks import (
    FilePatch,
    Header,
    Hunk,
    bad_line,
    is_blank,
    is_hunk_line,
    read_header,
    read_hunk,
    unsigned_line,
    without_blank_tail,
)
from kodine.tools.patch.names import Exists, git_name, header_name, is_dated_absent, meant, unquoted
from kodine.workspace.recipient import mention

_GIT = "diff --git "
_FACT = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)"
    r"|(?:dis)?similarity index|index) (.*)"
)
_NOT_TEXT = re.compile(
    r"GIT binary patch|Binary files .* differ|Only in .*: |diff --(cc|combined) "
)
_CLOSING = ("```", "~~~", "diff ", "Index: ", "*** End Patch")
_SIGNATURE = "-- "
_LINK_OR_SUBMODULE = ("120000", "160000")


class UnifiedReader:
    def __init__(self, lines: Sequence[str], exists: Exists) -> None:
        self._lines, self._exists, self._at = lines, exists, 0

    def files(self) -> Iterator[FilePatch]:
        """Text between files, such as prose, fences and commit messages, is passed over."""
        while self._at < len(self._lines):
            line = self._line(self._at)
            if line.startswith(_GIT):
                yield self._git_file()
            elif self._has_names(self._at):
                yield self._plain_file()
            elif line.startswith("@@"):
                raise self._bad("has no `--- PATH` and `+++ PATH` lines before it. Add them.")
            elif _NOT_TEXT.match(line):
                raise self._bad(
                    f"is a change whose lines are not given. Use {mention('run_command')} for it."
                )
            else:
                self._at += 1

    def _plain_file(self) -> FilePatch:
        start, (old, new) = self._at, self._lines[self._at : self._at + 2]
        source, target = meant(header_name(old), header_name(new), self._exists)
        self._at += 2
        hunks = tuple(self._hunks(is_git=False))
        if not hunks and source == target:
            raise bad_line(start, old, "has no hunk after it. Add the lines to change.")
        if source and target and hunks:
            if is_dated_absent(new) and not any(hunk.new for hunk in hunks):
                target = None
            elif hunks[0].header.start == 0 and not hunks[0].old and not self._exists(source):
                source = None
        return FilePatch(source, target, hunks)

    def _git_file(self) -> FilePatch:
        start, facts = self._at, dict[str, str]()
        self._at += 1
        while fact := _FACT.match(self._line(self._at)):
            if "mode" in fact[1] or fact[1] == "index":
                self._check_is_regular(fact[2].strip().rpartition(" ")[2])
            facts[fact[1]] = fact[2].rstrip("\r")
            self._at += 1
        source = target = name = git_name(self._line(start))
        if self._has_names(self._at):
            old, new = (header_name(line) for line in self._lines[self._at : self._at + 2])
            source, target = (old and name, new and name) if name else meant(old, new, self._exists)
            self._at += 2
        verb = "copy" if "copy from" in facts else "rename"
        if f"{verb} from" in facts and f"{verb} to" in facts:
            source, target = unquoted(facts[f"{verb} from"]), unquoted(facts[f"{verb} to"])
        source = None if "new file mode" in facts else source
        target = None if "deleted file mode" in facts else target
        if not source and not target:
            raise bad_line(start, self._line(start), "names no one file. Add --- and +++ lines.")
        mode = facts.get("new mode") or facts.get("new file mode")
        is_executable = mode.strip().endswith("755") if mode else None
        return FilePatch(source, target, tuple(self._hunks(True)), is_executable, verb == "copy")

    def _check_is_regular(self, mode: str) -> None:
        if mode in _LINK_OR_SUBMODULE:
            raise self._bad(
                f"is for a symbolic link or a submodule. Use {mention('run_command')} for it."
            )

    def _hunks(self, is_git: bool) -> Iterator[Hunk]:
        while True:
            while self._at < len(self._lines) and is_blank(self._line(self._at)):
                self._at += 1
            line = self._line(self._at)
            if line.startswith("@@"):
                header = read_header(line)
                self._at += 1
            elif line.startswith((" ", "+", "-")) and not self._ends_hunks(self._at):
                header = Header()
            else:
                return
            start, end = self._at, self._counted_end(header, is_git)
            self._at = self._uncounted_end() if end is None else end
            body = self._lines[start : self._at]
            if body := without_blank_tail(body) if end is None else body:
                yield read_hunk(header, body)

    def _counted_end(self, header: Header, is_git: bool) -> int | None:
        """Where the hunk ends, if its counts are right."""
        if header.counts is None:
            return None
        (old, new), at = header.counts, self._at
        while old > 0 or new > 0 or self._line(at).startswith("\\ "):
            line = self._line(at)
            # Counts that are one too high would take in the next file's header.
            is_next_file = not is_git and self._has_names(at) and self._line(at + 2)[:2] == "@@"
            if at >= len(self._lines) or is_next_file or not is_hunk_line(line):
                return None
            old -= not line.startswith(("+", "\\"))
            new -= not line.startswith(("-", "\\"))
            at += 1
        if old or new or self._goes_on(at):
            return None
        # Blank lines that only part one hunk from the next are not context.
        return None if at > self._at and is_blank(self._line(at - 1)) else at

    def _goes_on(self, start: int) -> bool:
        """Whether the next paragraph holds changes, which low counts must not leave out."""
        has_text = False
        for at in range(start, len(self._lines)):
            line = self._lines[at]
            if self._closes_hunk(at) or (has_text and is_blank(line)):
                break
            if line.startswith((" ", "+", "-")):
                return True
            has_text = has_text or not is_blank(line)
        return False

    def _uncounted_end(self) -> int:
        for at in range(self._at, len(self._lines)):
            if self._closes_hunk(at):
                return at
            if not is_hunk_line(self._lines[at]):
                raise unsigned_line(at, self._lines[at])
        return len(self._lines)

    def _closes_hunk(self, at: int) -> bool:
        return self._line(at).startswith(("@@", *_CLOSING)) or self._ends_hunks(at)

    def _ends_hunks(self, at: int) -> bool:
        is_signature = self._line(at) == _SIGNATURE and self._line(at + 1)[:1].isdigit()
        return is_signature or self._has_names(at)

    def _has_names(self, at: int) -> bool:
        return self._line(at).startswith("--- ") and self._line(at + 1).startswith("+++ ")

    def _line(self, at: int) -> str:
        return self._lines[at] if at < len(self._lines) else ""

    def _bad(self, problem: str) -> Exception:
        return bad_line(self._at, self._line(self._at), problem)
