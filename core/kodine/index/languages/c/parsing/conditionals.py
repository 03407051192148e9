"""Decides which branches of each `#if` the parser is shown."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kodine.index.languages.c.parsing.conditions import holds
from kodine.index.languages.c.parsing.text import Span

_MACRO = re.compile(rb"\s*(\w+)(.*)", re.DOTALL)
_LOOK_BACK = 300


@dataclass
class _Conditional:
    start: int = 0
    """Of the branch that is being read."""
    is_off: bool = False
    is_foreign: bool = False
    is_decided: bool = False
    """A plain build on Linux takes a branch that has been read."""
    branches: list[Span] = field(default_factory=list)


class Conditionals:
    """Hides the lines of each `#if`, so that its branches follow one another as plain code.

    Where they cannot, as when each opens a brace, all but one go too.
    """

    def __init__(self, directives: Sequence[re.Match[bytes]], code: bytes) -> None:
        self._code = code
        self.foreign: list[Span] = []
        """The branches that a plain build on Linux is likely to leave out."""
        self._defined = ChainMap[bytes, bytes | None]()
        """What a foreign branch defines is in a map of its own, which ends with the branch."""
        self.hidden = list(self._hidden(directives))

    def _hidden(self, directives: Sequence[re.Match[bytes]]) -> Iterator[Span]:
        open_ones: list[_Conditional] = []
        for directive in directives:
            word = directive[1]
            if word in (b"define", b"undef") and (macro := _MACRO.match(directive[2])):
                self._defined[macro[1]] = macro[2] if word == b"define" else None
            if word.startswith(b"if"):
                open_ones.append(_Conditional())
            elif word.startswith((b"el", b"endif")) and open_ones:
                conditional = open_ones[-1]
                branch = conditional.start, directive.start()
                if conditional.is_foreign:
                    self.foreign.append(branch)
                    del self._defined.maps[0]
                if conditional.is_off:
                    yield branch
                else:
                    conditional.branches.append(branch)
            else:
                continue
            yield directive.span()
            if word == b"endif":
                yield from self._left_out(open_ones.pop().branches)
            else:
                self._enter(open_ones[-1], directive)

    def _enter(self, conditional: _Conditional, directive: re.Match[bytes]) -> None:
        word, condition = directive.groups()
        conditional.start, conditional.is_off = directive.end(), condition.strip() == b"0"
        conditional.is_foreign = conditional.is_decided or not holds(word, condition, self._defined)
        conditional.is_decided |= not conditional.is_foreign
        if conditional.is_foreign:
            self._defined.maps.insert(0, {})

    def _left_out(self, branches: list[Span]) -> list[Span]:
        if len(branches) < 2 or all(self._stands_alone(*branch) for branch in branches):
            return []
        return sorted(branches, key=lambda branch: branch in self.foreign)[1:]

    def _stands_alone(self, start: int, end: int) -> bool:
        branch = self._code[start:end].strip()
        before = self._code[max(0, start - _LOOK_BACK) : start].rstrip()
        if branch.endswith((b";", b"}")) and (
            branch[0] in b":?.|&=<" or before.endswith((b"=", b"?", b"return"))
        ):
            return False
        is_balanced = all(branch.count(a) == branch.count(b) for a, b in (b"{}", b"()"))
        return is_balanced and branch[-1:] in b";},"
