"""The parsed form of a script, reduced to what decides which commands run, and where."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


class Unreadable(Exception):
    """The text is not bash, or not the part of bash that is understood here."""


@dataclass(frozen=True)
class Part:
    kind: Literal["text", "variable", "parameter", "arithmetic", "output", "pipe", "array"]
    """`variable` is a plain $x or ${x}, `parameter` any other ${...}, `output` is $(...)."""
    text: str
    """The characters that `text` stands for; for the other kinds, the source."""
    quoted: bool = False
    name: str = ""
    inner: tuple[Part, ...] = ()
    script: Node | None = None

    @property
    def is_bare(self) -> bool:
        return self.kind == "text" and not self.quoted


@dataclass(frozen=True)
class Word:
    source: str
    parts: tuple[Part, ...]

    @property
    def sketch(self) -> str:
        """Without its quotes, and with expansions as typed."""
        return "".join(part.text for part in self.parts)

    @property
    def bare_start(self) -> str:
        return self.parts[0].text if self.parts and self.parts[0].is_bare else ""


@dataclass
class Redirect:
    """Not frozen, since a here-document's body replaces `target` once its line has ended."""

    descriptor: str
    operator: str
    target: Word


@dataclass(frozen=True)
class Simple:
    assignments: tuple[Word, ...] = ()
    words: tuple[Word, ...] = ()
    redirects: tuple[Redirect, ...] = ()


@dataclass(frozen=True)
class Expansion:
    """Words that are expanded but not run, as after `case`."""

    words: tuple[Word, ...]


@dataclass(frozen=True)
class Chain:
    """Each step runs always (`;`), after a success (`&&`) or after a failure (`||`)."""

    steps: tuple[tuple[str, Node], ...]


@dataclass(frozen=True)
class Subshells:
    """The stages of a pipeline, or the one body of `( )` or `&`."""

    stages: tuple[Node, ...]


@dataclass(frozen=True)
class Negation:
    body: Node


@dataclass(frozen=True)
class Redirected:
    body: Node
    redirects: tuple[Redirect, ...]


@dataclass(frozen=True)
class Branch:
    condition: Node
    then: Node
    otherwise: Node


@dataclass(frozen=True)
class Loop:
    body: Node
    variable: str = ""
    words: tuple[Word, ...] = ()
    """With `variable`, the head of a `for` loop."""


@dataclass(frozen=True)
class Function:
    name: str
    body: Node


Node = Simple | Expansion | Chain | Subshells | Negation | Redirected | Branch | Loop | Function


def in_order(*nodes: Node) -> Chain:
    return Chain(tuple((";", node) for node in nodes))


def bare_word(text: str) -> Word:
    return Word(text, (Part("text", text),))
