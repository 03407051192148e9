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
_SPANNING = ("\n", r"\n", r"\A", r"\z")
_OPPOSITES = ({r"\s", r"\S"}, {r"\w", r"\W"}, {r"\d", r"\D"})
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
    by_line: bool = False
    """Whether each line is matched alone, whatever the pattern asks for."""

    def __post_init__(self) -> None:
        if "\0" in self.pattern + (self.replacement or ""):
            raise ToolError("A pattern or a replacement cannot hold a NUL character. Leave it out.")

    @property
    def spans_lines(self) -> bool:
        """Whether a match may hold a line break. A regex must ask for that."""
        if self.by_line:
            return False
        if self.mode != "regex":
            return self.mode == "syntax" or "\n" in self.pattern
        return self.multiline or any(map(_reaches_past_line, _TOKEN.findall(self.pattern)))

    @property
    def spells_crlf(self) -> bool:
        """Whether a regex has `\\r\\n`, which finds plain line feeds too."""
        return self.mode == "regex" and _SPELLED_CRLF.search(self.pattern) is not None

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
    cause = cause.replace(f"|(?:{_TEXT_WITH_CRLF})", "")
    return ToolError(
        f"{cause}\nMend the pattern, or set mode=literal. A backslash makes a symbol literal. "
        "Look-around and backreferences are not supported."
    )


def _reaches_past_line(token: str) -> bool:
    """Whether one part of a regex is written for a whole text, as `(?s)` and `[\\s\\S]` are."""
    if token.startswith("(?"):
        return "<" not in token and "s" in token
    if token.startswith("[") and not token.startswith("[^"):
        escapes = set(re.findall(r"\\.", token))
        return r"\n" in escapes or any(pair <= escapes for pair in _OPPOSITES)
    return token in _SPANNING
