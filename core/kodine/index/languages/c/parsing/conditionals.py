"""Decides which branches of each `#if` the parser is shown."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kodine.index.languages.c.parsing.text import Span

_OTHER_BUILD = (
    rb"(?:defined)?[\s(]*(?:_*WIN(?:32|64|DOWS)_*|_MSC_VER|__APPLE__|__CYGWIN__|__MINGW\d*__"
    rb"|__\w+BSD__|__DragonFly__|__sun|_AIX|__ANDROID__|__EMSCRIPTEN__|NDEBUG)\b[\s)]*"
)
_FOR_OTHERS = re.compile(rb"\s*(?:%s\|\|\s*)*%s(?:&&[^|]*)?" % (_OTHER_BUILD, _OTHER_BUILD))
_NOT_FOR_OTHERS = re.compile(rb"\s*(?:!\s*%s&&\s*)*!\s*%s" % (_OTHER_BUILD, _OTHER_BUILD))
_LOOK_BACK = 300


@dataclass
class _Conditional:
    start: int = 0
    """Of the branch that is being read."""
    is_off: bool = False
    is_foreign: bool = False
    is_decided: bool = False
    """A debug build on Linux takes a branch that has been read."""
    branches: list[Span] = field(default_factory=list)

    def enter(self, word: bytes, condition: bytes, start: int) -> None:
        self.start, self.is_off = start, condition.strip() == b"0"
        condition = b"!" + condition if word.endswith(b"ndef") else condition
        self.is_foreign = self.is_decided or _FOR_OTHERS.fullmatch(condition) is not None
        self.is_decided |= _NOT_FOR_OTHERS.fullmatch(condition) is not None


class Conditionals:
    """Hides the lines of each `#if`, so that its branches follow one another as plain code.

    Where they cannot, as when each opens a brace, all but one go too.
    """

    def __init__(self, directives: Sequence[re.Match[bytes]], code: bytes) -> None:
        self._code = code
        self.foreign: list[Span] = []
        """The branches that a debug build on Linux surely leaves out."""
        self.hidden = list(self._hidden(directives))

    def _hidden(self, directives: Sequence[re.Match[bytes]]) -> Iterator[Span]:
        open_ones: list[_Conditional] = []
        for directive in directives:
            word = directive[1]
            if word.startswith(b"if"):
                open_ones.append(_Conditional())
            elif word.startswith((b"el", b"endif")) and open_ones:
                conditional = open_ones[-1]
                branch = conditional.start, directive.start()
                self.foreign += [branch] if conditional.is_foreign else []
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
                open_ones[-1].enter(word, directive[2], directive.end())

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
