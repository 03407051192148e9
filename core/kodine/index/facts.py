"""What the index knows about a file. Rows are named tuples, since there are so many."""

import os
import re
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal, NamedTuple, get_args
from zlib import crc32

Kind = Literal[
    "class",
    "interface",
    "enum",
    "function",
    "method",
    "type",
    "namespace",
    "variable",
    "field",
    "constructor",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In the order that results are ranked."""
DeclarationKind = Kind | Literal["local", "parameter", "type_parameter", "import", "module"]
"""Only a `Kind` is listed in an outline."""

# Marks in front of a file's words. No identifier starts with a digit. `terms.py` has one more.
EXTENDS, RENAMES, PROVIDES = "0", "1", "2"
JOINS = "3"
"""Marks a name that is only part of a word of the file, as `price` is of `price__gte`."""
ROUTES = "5"
"""Marks a word by which a file may add an HTTP route, as `get` or `include_router` does."""
GENERATED = "8"
"""A word of each source file that a program has written."""
UNREAD_TEXT = "4"
"""The only word of a file that is no code and whose words are not stored. It must be searched."""

Input = tuple[str, ...]
"""Something that the resolver consulted: a kind of question, then its arguments."""

_WORD = re.compile(r"\b[^\W0-9]\w*")

MAX_FILE_BYTES = 2 << 20
TOO_LARGE = f"over {MAX_FILE_BYTES >> 20} MB"
SYNTAX_ERRORS = "syntax errors"
"""The one problem that leaves a file partly indexed. Any other leaves it out."""


class Definition(NamedTuple):
    """Lines and columns start at 1, and columns count characters."""

    name: str
    container: str
    """The names of the definitions around it, outermost first, joined by dots."""
    kind: DeclarationKind
    line: int
    """Of the name, as is `column`."""
    column: int
    start_line: int
    """Decorators and doc comments included."""
    end_line: int
    signature: str
    bases: str = ""
    """Its base types as the source names them, joined by spaces."""

    @property
    def qualified_name(self) -> str:
        return f"{self.container}.{self.name}" if self.container else self.name

    @property
    def depth(self) -> int:
        return self.container.count(".") + 1 if self.container else 0


class Symbol(NamedTuple):
    path: str
    """Relative to the root."""
    definition: Definition


@dataclass(frozen=True)
class Outline:
    definitions: tuple[Definition, ...] = ()
    """Each comes after its container and before its container's next sibling."""
    problem: str = ""


@dataclass(frozen=True)
class FileFacts:
    """What is read from one file by itself, be it code or any other text."""

    path: str
    stamp: str
    digest: bytes
    outline: Outline | None
    """None if the file was not read any further, since the store has this content already."""
    words: str = ""
    """Its distinct words, from strings and comments too, joined by spaces."""
    outline_digest: int = 0
    """Changes with what the file defines and with its marked words, but not with their lines."""


class Content(NamedTuple):
    """One version of one file."""

    id: int
    """Its number in the store, or 0 if it is not stored."""
    digest: bytes
    is_code: bool = True
    """False if it is too large, or cannot be parsed for another reason."""
    outline_digest: int = 0


class StoredSummary(NamedTuple):
    """A file's summary as bytes. See `syntax/summarizing.py`."""

    digests: bytes
    """Those of its parts, joined."""
    has_error: bool
    spans: bytes
    """See `syntax/spans.py`."""
    data: bytes


def content_digest(path: str, data: bytes | None) -> bytes:
    """Names one version of a file. The path counts, since it decides how the text is read."""
    digest = sha256(os.fsencode(path) if data is None else os.fsencode(path) + b"\0")
    digest.update(data or b"")
    return digest.digest()[:16]


def indexed_word(name: str) -> str:
    """The word under which the index finds a name such as `$emit`. Empty if there is none."""
    if name.isidentifier() and name.isascii():
        return name
    return max(_WORD.findall(name), key=len, default="")


def text_token(word: bytes) -> str:
    """Stands for a word of a file that is no code. Such a file may hold keys, so none is stored."""
    return f"9{crc32(word) & 0xFFFFFF:x}"
