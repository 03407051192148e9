"""Turns a word into the arguments that a program would get, as far as the line alone says."""

import glob
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from kodine.permissions.shell.scanner import ASSIGNMENT
from kodine.permissions.shell.syntax import Chain, Node, Part, Simple, Word
from kodine.permissions.shell.variables import is_number

MAX_BRACE_WORDS = 256

_MAX_BRACE_PIECES = 200
_PRINTS_A_HASH = re.compile(r"\$\(git (rev-parse( --short)? HEAD|merge-base( \w[\w/.-]*)+)\)")
_RANGE = re.compile(r"(?:(-?\d{1,9})\.\.(-?\d{1,9})|([a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]))(?:\.\.(.+))?")
_GLOB_PIECE = re.compile(r"\\(.)|(\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]/]){0,100}+\])|\[", re.DOTALL)


@dataclass(frozen=True)
class Argument:
    text: str
    """What rules see."""
    value: str
    """What the program gets. If that is not known, the expansions are left as typed."""
    known: bool = True
    source: str = ""
    pattern: str | None = None
    """For the `glob` module, if bash would match it against file names."""
    is_one_word: bool = True
    found_by: tuple[str, ...] | None = None
    """Set for find's {}: it stands for the files below `value`, with these names if any."""
    is_numeric: bool = False
    """What is not known of it is a number or a hash, and so no path or new option."""
    matches_hidden: bool = False
    """Whether `pattern` also matches a leading dot, as it does outside bash."""

    @property
    def is_exact(self) -> bool:
        return self.known and self.pattern is None and self.found_by is None

    def after(self, length: int) -> "Argument":
        """The rest of an argument such as --output=file."""
        rest = self.value[length:]
        return Argument(rest, rest, self.known, is_one_word=self.is_one_word)


def literal(text: str) -> Argument:
    return Argument(text, text, source=text)


@dataclass(frozen=True)
class Expander:
    home: str
    folder: str
    variables: Mapping[str, Argument]
    """Those that the line itself has set."""

    def arguments(self, word: Word) -> list[Argument]:
        try:
            forms = _brace_forms(word.parts)
        except _TooComplex:
            return [Argument(word.source, word.sketch, False, word.source, is_one_word=False)]
        if len(forms) == 1:
            return [self._argument(forms[0], word.source, word.source)]
        return [
            self._argument(form, "".join(p.text for p in form), "" if place else word.source)
            for place, form in enumerate(form for form in forms if form)
        ]

    def whole(self, word: Word) -> Argument:
        """Without brace expansion, as in an assignment or a here-document."""
        return self._argument(word.parts, word.source, word.source)

    def _argument(self, parts: tuple[Part, ...], typed: str, source: str) -> Argument:
        match [part for part in parts if part.text]:
            case [Part("variable", _, quoted, name)] if held := self.variables.get(name):
                if held.pattern:
                    return replace(held, source=source, is_one_word=quoted)
        expanded = self._with_home(parts)
        values = [self._value(part) for part in expanded]
        value = "".join(p.text if v is None else v for p, v in zip(expanded, values, strict=True))
        if None in values:
            one_word = all(
                p.kind in ("text", "arithmetic") or (p.quoted and "@" not in p.text) for p in parts
            )
            numeric = self._is_numeric(parts)
            return Argument(typed, value, False, source, is_one_word=one_word, is_numeric=numeric)
        text = "".join(map(self._shown, parts))
        return Argument(text, value, True, source, _glob_pattern(expanded, values))

    def _shown(self, part: Part) -> str:
        """Rules see what a variable or `cat <<EOF` holds, but `$HOME` and `$(pwd)` as typed."""
        is_held = part.name in self.variables or (part.kind == "output" and part.text != "$(pwd)")
        return (self._value(part) or "") if is_held else part.text

    def _is_numeric(self, parts: tuple[Part, ...]) -> bool:
        """A number alone, after `name=`, or as in `-j$(nproc)`."""
        *before, last = (part for part in parts if part.text)
        start = "".join(part.text for part in before)
        if last.kind == "arithmetic" or last.text == "$(nproc)":
            start = re.sub(r"^-\w$", "", start)
        held = self.variables.get(last.name) if last.kind == "variable" else None
        is_hash = last.kind == "output" and _PRINTS_A_HASH.fullmatch(last.text)
        number = is_number(last) or is_hash or (held and held.is_numeric and held.value[0] == "$")
        return bool(number and re.fullmatch(r"([\w-]+=)?", start))

    def _with_home(self, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        if not parts or not parts[0].is_bare:
            return parts
        assignment = ASSIGNMENT.match(parts[0].text)
        head = assignment[0] if assignment else ""
        prefix, slash, rest = parts[0].text[len(head) :].partition("/")
        if not prefix.startswith("~") or (not slash and len(parts) > 1):
            return parts
        name = {"~": "HOME", "~+": "PWD"}.get(prefix, "~")
        folder = Part("variable", prefix, quoted=True, name=name)
        return (Part("text", head), folder, Part("text", slash + rest), *parts[1:])

    def _value(self, part: Part) -> str | None:
        value = None
        if part.kind == "text":
            return part.text
        if part.kind == "pipe":
            return "/dev/fd/63"
        if part.kind == "variable" and (held := self.variables.get(part.name)):
            value = held.value if held.is_exact else None
        elif part.kind == "variable":
            value = {"HOME": self.home, "PWD": self.folder}.get(part.name)
        elif part.kind == "output":
            value = self._output(part.script)
        splits = value is not None and not part.quoted and re.search(r"[\s*?\[]|^$", value)
        return None if splits else value

    def _output(self, script: Node | None) -> str | None:
        """What `pwd` prints, or `cat` given a literal here-document."""
        match script:
            case Chain(((_, Simple((), (program,), redirects)),)):
                if program.source == "pwd" and not redirects:
                    return self.folder
                if program.source == "cat" and len(redirects) == 1:
                    given = redirects[0]
                    is_document = given.operator in ("<<", "<<-") and not given.descriptor
                    if is_document and all(part.kind == "text" for part in given.target.parts):
                        return given.target.sketch.rstrip("\n")
        return None


def _glob_pattern(parts: tuple[Part, ...], values: list[str | None]) -> str | None:
    bare = "".join(part.text for part in parts if part.is_bare)
    if "*" not in bare and "?" not in bare and "]" not in bare.partition("[")[2]:
        return None
    marked = "".join(
        part.text if part.is_bare else re.sub(r"[^/]", r"\\\g<0>", value or "")
        for part, value in zip(parts, values, strict=True)
    )
    return _GLOB_PIECE.sub(_python_glob_piece, marked)


def _python_glob_piece(piece: re.Match[str]) -> str:
    if not piece[2]:
        return glob.escape(piece[1] or "[")
    # Python has no classes or escapes inside brackets, so those widen to any character.
    return "?" if re.search(r"\\|\[:", piece[2]) else re.sub(r"^\[\^", "[!", piece[2])


class _TooComplex(Exception):
    pass


def _brace_forms(parts: tuple[Part, ...]) -> list[tuple[Part, ...]]:
    bare = "".join(part.text for part in parts if part.is_bare)
    if "{" not in bare or "}" not in bare or ("," not in bare and ".." not in bare):
        return [parts]
    pieces: list[Part] = []
    for part in parts:
        texts = re.findall(r"[{},]|[^{},]+", part.text) if part.is_bare else None
        pieces += [part] if texts is None else [Part("text", text) for text in texts]
    # After braces, `$HOME{a,b}` and `{a,$}b` name other variables.
    if len(pieces) > _MAX_BRACE_PIECES or any(
        (part.kind == "variable" or part.text.endswith("$"))
        and following.is_bare
        and following.text in "{,}"
        for part, following in itertools.pairwise(pieces)
    ):
        raise _TooComplex
    return [_merged(form) for form in _expand_braces(pieces)]


def _expand_braces(pieces: list[Part]) -> list[list[Part]]:
    marks = [piece.text if piece.is_bare else "" for piece in pieces]
    if "{" not in marks:
        return [pieces]
    start = marks.index("{")
    cuts, depth = [start], 0
    for place in range(start, len(marks)):
        depth += (marks[place] == "{") - (marks[place] == "}")
        if depth == 0 or (depth == 1 and marks[place] == ","):
            cuts.append(place)
        if depth == 0:
            break
    else:
        raise _TooComplex
    choices = [pieces[left + 1 : right] for left, right in itertools.pairwise(cuts)]
    end = cuts[-1] + 1
    if len(choices) > 1:
        middles = [form for choice in choices for form in _expand_braces(choice)]
    elif end - start == 3 and (steps := _RANGE.fullmatch(marks[start + 1])):
        middles = [[Part("text", text)] for text in _range(steps)]
    elif "," in marks[start:] or "{" in marks[start + 1 :]:
        raise _TooComplex  # Bash has odd rules for braces that hold no list.
    else:
        return [pieces]
    tails = _expand_braces(pieces[end:])
    if len(middles) * len(tails) > MAX_BRACE_WORDS:
        raise _TooComplex
    return [pieces[:start] + middle + tail for middle in middles for tail in tails]


def _range(found: re.Match[str]) -> list[str]:
    left, right, letters, step = found.groups()
    first, last = (ord(letters[0]), ord(letters[-1])) if letters else (int(left), int(right))
    if abs(last - first) >= MAX_BRACE_WORDS or not re.fullmatch(r"[1-9]\d{0,8}", step or "1"):
        raise _TooComplex
    direction = 1 if last >= first else -1
    numbers = range(first, last + direction, direction * int(step or 1))
    if letters:
        return [chr(number) for number in numbers]
    padded = any(re.match(r"-?0\d", end) for end in (left, right))
    return [str(number).zfill(max(len(left), len(right)) if padded else 0) for number in numbers]


def _merged(pieces: list[Part]) -> tuple[Part, ...]:
    merged: list[Part] = []
    for piece in pieces:
        if merged and merged[-1].is_bare and piece.is_bare:
            piece = Part("text", merged.pop().text + piece.text)
        merged.append(piece)
    return tuple(merged)
