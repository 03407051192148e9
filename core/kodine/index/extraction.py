"""Extracts a file's outline and words. It never runs the file, and no content makes it raise."""

import codecs
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple

from kodine.index.facts import (
    EXTENDS,
    GENERATED,
    JOINS,
    MAX_FILE_BYTES,
    PROVIDES,
    RENAMES,
    ROUTES,
    SYNTAX_ERRORS,
    UNREAD_TEXT,
    FileFacts,
    Outline,
    content_digest,
    text_token,
)
from kodine.index.languages import LANGUAGES
from kodine.index.resolver.support import support_of
from kodine.index.stamps import stamp_as_of
from kodine.index.syntax.generated import looks_generated
from kodine.index.syntax.language import Language
from kodine.index.syntax.parsing import (
    TOO_COMPLEX,
    UnparsableError,
    decode_source,
    parse,
    read_bytes,
)
from kodine.index.terms import SPACE_BETWEEN_WORDS, is_searched_text, search_tokens
from kodine.workspace.system import pathnames

_WORD = re.compile(r"\w+")
_SPACE_BETWEEN_ASCII = SPACE_BETWEEN_WORDS[:128] + b" " * 128
_LAST_DIGIT = ord("9")
_WIDE_ENCODINGS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class _Findings(NamedTuple):
    outline: Outline
    extended: Sequence[str]
    renamed: Sequence[str]


def read_facts(root: str, path: str, is_stored: Callable[[bytes], object]) -> FileFacts:
    """`path` is relative to `root`. `is_stored` tells by its digest if the content is known."""
    absolute = pathnames.join(root, path)
    stamp = stamp_as_of(absolute)
    data = read_bytes(absolute)
    digest = content_digest(path, data)
    if is_stored(digest):
        return FileFacts(path, stamp, digest, None)
    if (language := LANGUAGES.of_content(path, data)) is None:
        return FileFacts(path, stamp, digest, Outline(), _words_of_text(path, data))
    return FileFacts(path, stamp, digest, *source_facts(language, path, data))


def source_facts(language: Language, path: str, data: bytes | None) -> tuple[Outline, str, int]:
    """A source file's outline, its words, and the digest of that outline."""
    try:
        if data is None:
            raise UnparsableError("unreadable")
        source = decode_source(data)
        found, extended, renamed = _skim(language, source) or _read(language, path, data)
    except UnparsableError as error:
        return Outline(problem=str(error)), UNREAD_TEXT, 0
    syntax = support_of(language)
    text = syntax.unescaped(source.encode())
    words = words_in(text.decode())
    marks = {EXTENDS: extended, RENAMES: renamed, PROVIDES: syntax.provided_words(source)}
    marked = {mark + word for mark in marks for word in _WORD.findall(" ".join(marks[mark]))}
    marked |= {GENERATED} if looks_generated(path, source) else set()
    shape = [(*entry[:3], entry.signature) for entry in found.definitions], sorted(marked)
    digest = int.from_bytes(blake2b(ascii(shape).encode(), digest_size=7).digest())
    joined = {JOINS + word for word in syntax.joined_words(words) if word}
    routing = {ROUTES + word for word in syntax.route_words(source)}
    terms = search_tokens(path, text, (entry.name for entry in found.definitions))
    return found, " ".join([*words, *marked, *joined, *routing, *terms]), digest


def _words_of_text(path: str, data: bytes | None) -> str:
    """The tokens of a file that is no code."""
    if data is None or len(data) > MAX_FILE_BYTES:
        return UNREAD_TEXT
    tokens = list(_ascii_word_tokens(data))
    if is_searched_text(path, len(data)):
        with suppress(UnparsableError):
            tokens += search_tokens(path, decode_source(data).encode())
    return " ".join(tokens)


def _ascii_word_tokens(data: bytes) -> set[str]:
    """Stands for the ASCII words that ripgrep would find."""
    if data.startswith(_WIDE_ENCODINGS):
        return {UNREAD_TEXT}
    # Ripgrep gives up on a file at the stretch that holds its first NUL.
    end = data.find(b"\0")
    pieces = set(data[: len(data) if end < 0 else end].translate(_SPACE_BETWEEN_ASCII).split())
    return {text_token(piece) for piece in pieces if piece[0] > _LAST_DIGIT}


def outline(language: Language, path: str, data: bytes) -> Outline:
    try:
        return _read(language, path, data).outline
    except UnparsableError as error:
        return Outline(problem=str(error))


def _skim(language: Language, source: str) -> _Findings | None:
    if (skimmed := language.syntax.skim(source)) is None:
        return None
    definitions, renamed = skimmed
    return _Findings(Outline(tuple(definitions)), [found.bases for found in definitions], renamed)


def _read(language: Language, path: str, data: bytes) -> _Findings:
    unit = parse(language, path, data)
    try:
        declarations = unit.definitions()
        definitions = tuple(unit.describe(found) for found in declarations if found.is_listed)
    except RecursionError as error:
        raise UnparsableError(TOO_COMPLEX) from error
    findings = _Findings(
        Outline(definitions, SYNTAX_ERRORS if unit.has_error else ""),
        [name for found in declarations for name in found.base_names],
        [found.original for found in (*unit.renamings, *unit.synonyms)],
    )
    unit.close()
    return findings


def words_in(source: str) -> set[str]:
    # Splitting is several times faster than the regex, which is left what is not ASCII.
    pieces = set(source.encode().translate(SPACE_BETWEEN_WORDS).decode().split())
    words = pieces if source.isascii() else _WORD.findall(" ".join(pieces))
    return {word for word in words if word[0] > "9"}
