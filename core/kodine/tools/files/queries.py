"""What search_files and replace_in_files look for, and how it is put to ripgrep."""

import re
from dataclasses import dataclass
from typing import Literal

from kodine.errors import ToolError
from kodine.tools.files.endings import with_line_feeds

Mode = Literal["literal", "regex", "syntax"]

MAX_PATTERN_CHARACTERS = 10_000

SYNTAX_ADVICE = (
    "A syntax pattern must be one whole expression, statement or definition, with `$X` for a part "
    "and `$$$X` for several."
)

_CLASS = r"\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]"
_TOKEN = re.compile(rf"{_CLASS}|\\.|\(\?P?<\w+>|\(\?[a-zA-Z]*|.", re.DOTALL)
_SPANNING = ("\n", r"\n", r"\A", r"\z", r"[\n]", r"[\r\n]", r"[\s\S]", r"[\S\s]")
_TEXT_WITH_CRLF = r"(?-u:\A[^\x00]*\r\n[^\x00]*\z)"
_SPELLED_CRLF = re.compile(r"(?<!\\)((?:\\\\)*)\\r\\n(?![^\[]*\])")
_REFERENCE = re.compile(r"\$(\d+|&|\$|[A-Za-z_]\w*)|\$\{(\w+)\}|\\g<(\w+)>|\\([1-9nt\\])|\$")
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\"}
_METAVARIABLE = re.compile(r"\$+[A-Z_][A-Z_0-9]*")


@dataclass(frozen=True)
class Query:
    """A pattern, with its replacement if it has one. Every regex is ripgrep's to read."""

    pattern: str
    mode: Mode
    case_sensitive: bool = True
    multiline: bool = False
    """Whether `.` matches a line break too."""
    replacement: str | None = None

    def __post_init__(self) -> None:
        if "\0" in self.pattern + (self.replacement or ""):
            raise ToolError("A pattern or a replacement cannot hold a NUL character. Leave it out.")

    @property
    def spans_lines(self) -> bool:
        """Whether a match may hold a line break. A regex must ask for that."""
        if self.mode != "regex":
            return self.mode == "syntax" or "\n" in self.pattern
        tokens = _TOKEN.findall(self.pattern)
        is_dot_all = any(token.startswith("(?") and _sets_dot_all(token) for token in tokens)
        return self.multiline or is_dot_all or any(token in _SPANNING for token in tokens)

    def flags(self) -> list[str]:
        """The ripgrep arguments that say what a literal or a regex matches."""
        case = "--case-sensitive" if self.case_sensitive else "--ignore-case"
        pattern = with_line_feeds(self.pattern)
        if self.mode == "literal":
            return [case, "--fixed-strings", f"--regexp={pattern}"]
        # Any line ending matches any other, so the texts that are searched hold no CRLF.
        pattern = _SPELLED_CRLF.sub(r"\1\\n", pattern)
        return [case, f"--regexp={'(?s)' * self.multiline}{pattern}"]

    def candidate_flags(self) -> list[str]:
        """The ripgrep arguments that find every file which can hold a match, and maybe others."""
        if self.mode == "syntax":
            words = re.findall(r"\w+", _METAVARIABLE.sub(" ", self.pattern))
            return Query(max(words, key=len, default=""), "literal").flags()
        if self.mode == "literal":
            longest = max(with_line_feeds(self.pattern).split("\n"), key=len)
            return Query(longest, "literal", self.case_sensitive).flags()
        if not self.spans_lines:
            return ["--crlf", *self.flags()]
        # A line feed in the pattern stands for CRLF too, which only the decoded text can show.
        return ["--multiline", *self.flags(), f"--regexp={_TEXT_WITH_CRLF}"]

    def template(self) -> str:
        """The replacement of a regex as ripgrep takes it. Text that names no group stays text."""
        tokens = _TOKEN.findall(self.pattern)
        names = [token.partition("<")[2][:-1] for token in tokens if re.match(r"\(\?P?<", token)]
        count = tokens.count("(") + len(names)

        def translated(reference: re.Match[str]) -> str:
            name = reference[reference.lastindex or 0]
            if reference[4] in _ESCAPES:
                return _ESCAPES[name]
            if name == "$":
                return "$$"
            if name.isdecimal() and int(name) > count:
                raise ToolError(
                    f"The replacement has {reference[0]}, but the pattern has no group {name}. "
                    "Write `$$` for a dollar sign, and `\\\\` for a backslash."
                )
            if name.isdecimal() or name in names or name == "&":
                return "${" + name.replace("&", "0") + "}"
            return reference[0].replace("$", "$$")

        return _REFERENCE.sub(translated, self.replacement or "")


def bad_pattern(error: ToolError) -> ToolError:
    """ripgrep's complaint about a pattern, with advice in terms of our own arguments."""
    cause = str(error).partition("\n\nConsider enabling")[0]
    return ToolError(
        f"{cause}\nMend the pattern, or set mode=literal. A backslash makes a symbol literal. "
        "Look-around and backreferences are not supported."
    )


def _sets_dot_all(group_start: str) -> bool:
    return "<" not in group_start and "s" in group_start
