"""Reads bash words: quotes, escapes, expansions and here-documents.

A word that is read differently here than by bash could hide a command, so doubt is an error.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from itertools import groupby
from typing import Self

from kodine.permissions.shell.limits import MAX_DEPTH, TOO_DEEP, Budget
from kodine.permissions.shell.syntax import Node, Part, Redirect, Unreadable, Word, in_order

ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)\+?=")
_NAME = r"[A-Za-z_][A-Za-z0-9_]*"
_ANSI_ESCAPE = re.compile(
    r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|(.))", re.DOTALL
)
_ANSI_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Scanner(ABC):
    def __init__(self, text: str, depth: int, budget: Budget) -> None:
        self.budget = budget
        self.text = text
        self.position = 0
        self.depth = depth
        self._open_documents: list[Redirect] = []
        self._in_substitution = False

    @abstractmethod
    def read_script(self) -> Iterator[Node]:
        """Reads the whole text, a statement at a time."""

    @abstractmethod
    def read_substitution(self) -> Node:
        """Reads the `$( )`, `<( )` or `>( )` that starts here."""

    def peek(self, pattern: str) -> re.Match[str] | None:
        return _compiled(pattern).match(self.text, self.position)

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := self.peek(pattern):
            self.position = found.end()
        return found

    def expect(self, pattern: str, missing: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise Unreadable(f"{missing} is missing")

    def skip_blanks(self) -> None:
        self.take(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")

    def skip_lines(self) -> None:
        self.skip_blanks()
        while self.take(r"\n"):
            while self._open_documents:
                self._read_document(self._open_documents.pop(0))
            self.skip_blanks()

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self.depth >= MAX_DEPTH:
            raise Unreadable(TOO_DEEP)
        self.depth += 1
        yield
        self.depth -= 1

    def read_word(self) -> Word | None:
        self.budget.spend(1)
        self.skip_blanks()
        start = self.position
        parts: list[Part] = []
        while True:
            if plain := self.take(r"""[^ \t\n;&|()<>'"\\$`]+"""):
                parts.append(Part("text", plain[0]))
            elif self.peek(r"""['"\\$`]|[<>]\("""):
                parts += self._read_special()
            elif self.peek(r"\(") and ASSIGNMENT.fullmatch(self.text, start, self.position):
                parts.append(self._read_array())
            else:
                break
        return Word(self.text[start : self.position], _joined(parts)) if parts else None

    def expect_word(self, missing: str) -> Word:
        if word := self.read_word():
            return word
        raise Unreadable(f"{missing} is missing")

    def read_redirect(self) -> Redirect | None:
        self.skip_blanks()
        found = self.take(r"([0-9]*)(<<<|<<-|<<|<>|<&|>>|>&|>\||[<>](?!\())|()(&>>|&>)")
        if not found:
            return None
        operator = found[2] or found[4]
        self.skip_blanks()
        # Bash ends the word at the dash of `>&-`, even with no space after it.
        closes = operator.endswith("&") and self.take("-")
        target = Word("-", (Part("text", "-"),)) if closes else self.expect_word("a file name")
        redirect = Redirect(found[1] or "", operator, target)
        if operator in ("<<", "<<-"):
            if re.search(r"[$`(\n]", target.source):
                raise Unreadable("a here-document has an unusual end marker")
            self._open_documents.append(redirect)
        return redirect

    def read_arithmetic(self) -> Part:
        """Reads on from just after `((`."""
        start = self.position
        inner: list[Part] = []
        open_brackets = 0
        with self.nested():
            while open_brackets or not self.take(r"\)\)"):
                if self.peek(r'[$`"]'):
                    inner += self._read_special()
                    continue
                text = self.expect(r"""[^$`"'\\()]+|[()]""", "the closing ))")[0]
                open_brackets += (text == "(") - (text == ")")
                if open_brackets < 0:
                    raise Unreadable("the closing )) is missing")
                inner.append(Part("text", text))
        return Part("arithmetic", f"$(({self.text[start : self.position]}", inner=tuple(inner))

    def _read_special(self) -> list[Part]:
        self.budget.spend(1)
        start = self.position
        if self.take(r"\\\n"):
            return []
        if escape := self.take(r"\\(.?)"):
            if not escape[1]:
                raise Unreadable("it ends in a backslash")
            return [Part("text", escape[1], quoted=True)]
        if self.take("'"):
            return [Part("text", self.expect(r"([^']*)'", "a closing '")[1], quoted=True)]
        if self.take(r"\$'"):
            body = self.expect(r"((?:[^'\\]|\\.)*+)'", "a closing '")[1]
            text = _ANSI_ESCAPE.sub(_ansi_character, body).partition("\0")[0]
            return [Part("text", text, quoted=True)]
        if self.take(r'\$?"'):
            parts = self._read_interpolated('"')
            self.expect('"', 'a closing "')
            return parts
        if self.peek(r"[<>]\("):
            script = self._read_inner_script()
            return [Part("pipe", self.text[start : self.position], script=script)]
        return [self._read_expansion(quoted=False)]

    def _read_interpolated(self, closer: str) -> list[Part]:
        """Reads the inside of double quotes or, with no closer, of a here-document."""
        parts = [Part("text", "", quoted=True)]
        while True:
            if escape := self.take(rf"\\([$`\\\n{closer}])"):
                parts.append(Part("text", escape[1].strip("\n"), quoted=True))
            elif plain := self.take(rf"[^$`\\{closer}]+|\\"):
                parts.append(Part("text", plain[0], quoted=True))
            elif self.peek("[$`]"):
                parts.append(self._read_expansion(quoted=True, closer=closer))
            else:
                return parts

    def _read_expansion(self, *, quoted: bool, closer: str = "") -> Part:
        self.budget.spend(1)
        start = self.position
        if self.peek(r"\$\[|\$\\\n|\$\w+(?:\\\n)+\w"):
            raise Unreadable("an expansion has an unusual form")
        if self.take(r"\$\(\("):
            return self.read_arithmetic()
        if plain := self.take(rf"\$(?:({_NAME}|[-0-9@*#?$!])|\{{({_NAME}|[0-9]+|[-@*#?$!])\}})"):
            return Part("variable", plain[0], quoted, name=plain[1] or plain[2])
        if self.take(r"\$\{"):
            with self.nested():
                name, inner = self._read_parameter(quoted)
            return Part("parameter", self.text[start : self.position], quoted, name, inner)
        if self.peek(r"\$\("):
            script = self._read_inner_script()
        elif self.take("`"):
            body = self.expect(r"((?:[^`\\]|\\.)*+)`", "a closing `")[1]
            unescaped = re.sub(rf"\\([$`\\{closer}])|\\\n", r"\1", body)
            with self.nested():
                script = in_order(*self._scanner_for(unescaped).read_script())
        else:
            self.position += 1
            return Part("text", "$", quoted=True)
        return Part("output", self.text[start : self.position], quoted, script=script)

    def _read_parameter(self, quoted: bool) -> tuple[str, tuple[Part, ...]]:
        name = self.expect(rf"[#!]?({_NAME}|[0-9]+|[-@*#?!])", "a variable's name")[1]
        inner: list[Part] = []
        while not self.take(r"\}"):
            if quoted and self.peek(r"\$?'"):
                # Whether these quotes protect anything depends on the operator.
                inner.append(Part("text", self.expect(r"""\$?'[^'"$`\\}]*'""", "a closing '")[0]))
            elif quoted and self.peek(r'"[^"]*[\\`]'):
                raise Unreadable("an expansion has an unusual form")
            elif self.peek(r'\$(?!["\'])|`'):
                inner.append(self._read_expansion(quoted=quoted))
            elif self.peek(r"""['"\\$]|[<>]\("""):
                inner += self._read_special()
            else:
                inner.append(Part("text", self.expect(r"""[^}'"\\$`<>]+|[<>]""", "a }")[0]))
        return name, tuple(inner)

    def _read_inner_script(self) -> Node:
        outer = self._open_documents, self._in_substitution
        self._open_documents, self._in_substitution = [], True
        with self.nested():
            script = self.read_substitution()
        if self._open_documents:
            raise Unreadable("a here-document's text is missing")
        self._open_documents, self._in_substitution = outer
        return script

    def _read_array(self) -> Part:
        start = self.position
        self.position += 1
        inner: list[Part] = []
        with self.nested():
            self.skip_lines()
            while not self.take(r"\)"):
                word = self.expect_word("a closing )")
                if word.bare_start.startswith("["):
                    raise Unreadable("an array has computed positions")
                inner += word.parts
                self.skip_lines()
        return Part("array", self.text[start : self.position], inner=tuple(inner))

    def _read_document(self, redirect: Redirect) -> None:
        marker = redirect.target.sketch
        is_literal = any(part.quoted for part in redirect.target.parts)
        lines = []
        while found := self.take(
            r"(?=.)([^\n]*)\n?" if is_literal else r"(?=.)((?:\\.|[^\n])*)\n?"
        ):
            line = found[1] if is_literal else re.sub(r"(\\[^\n])|\\\n", r"\1", found[1])
            if redirect.operator == "<<-":
                line = line.lstrip("\t")
            if line == marker:
                break
            # Inside $( ), bash also ends the text at a line such as `EOF)`.
            if self._in_substitution and line.startswith(marker) and ")" in line[len(marker) :]:
                self.position = found.end(1) - len(line) + len(marker)
                if not self.peek(r"\)") or "\n" in found[1]:
                    raise Unreadable("a here-document's end is unclear")
                break
            lines.append(line + "\n")
        body = "".join(lines)
        if is_literal:
            parts = [Part("text", body, quoted=True)]
        else:
            parts = self._scanner_for(body)._read_interpolated("")
        redirect.target = Word(body, _joined(parts))

    def _scanner_for(self, text: str) -> Self:
        return type(self)(text, self.depth, self.budget)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.DOTALL)


def _joined(parts: list[Part]) -> tuple[Part, ...]:
    joined: list[Part] = []
    for (kind, quoted), group in groupby(parts, key=lambda part: (part.kind, part.quoted)):
        run = list(group)
        joined += [Part(kind, "".join(p.text for p in run), quoted)] if kind == "text" else run
    return tuple(joined)


def _ansi_character(escape: re.Match[str]) -> str:
    octal, byte, code_point, letter = escape.groups()
    if letter and letter not in "cUx":
        return _ANSI_LETTERS.get(letter, escape[0])
    code = 128 if letter else int(octal, 8) if octal else int(byte or code_point, 16)
    if code > 127:
        raise Unreadable(f"the escape {escape[0]} is not plain ASCII")
    return chr(code)
