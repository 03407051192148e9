"""Turns text into search terms, and a file's terms into the tokens that the store keeps.

A term is a word, or a part of an identifier, in lower case and reduced to its stem. So
`parseHeaders` and "parsing a header" share two terms.
"""

import re
import threading
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from zlib import crc32

import Stemmer

MARK = "6"
"""Starts each token. By itself it is a token of every file that can be searched."""
IN_NAME, IN_PATH = "n", "p"
"""End the token of a term in a definition's name, or in the path. Other tokens end in a level."""
COUNT_OF_LEVEL = {"1": 1.0, "2": 2.4, "3": 5.3, "4": 11.0, "5": 30.0}
"""A count is stored as its number of binary digits. These are the usual counts of each level."""
TERM_TOKEN_LENGTH = 7

_MAX_LEVEL = len(COUNT_OF_LEVEL)
_MAX_WORD_LENGTH = 64
_MAX_DATA_BYTES = 256 << 10
SPACE_BETWEEN_WORDS = bytes(
    code if code > 127 or chr(code).isalnum() or code == ord("_") else 32 for code in range(256)
)
# Chinese, Japanese and Korean are matched by pairs of characters, since no space parts the words.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PARTS = re.compile(
    rf"[{_UNSPACED}]+|[A-Z]{{2,}}s?(?![a-z])|[A-Z]?[^\W\dA-Z_{_UNSPACED}]+|[A-Z]|\d+"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]").match
_STATUS_CODE_LENGTHS = (3, 4)

DOCUMENT_SUFFIXES = (".md", ".markdown", ".mdx", ".rst", ".txt", ".adoc", ".org", ".tex")
_UNSEARCHED_ENDINGS = (
    *(".po", ".pot", ".xlf", ".xliff", ".csv", ".tsv", ".jsonl", ".geojson", ".log", ".svg"),
    *(".map", ".snap", ".min.css", ".lock", ".sum", "-lock.json", "-lock.yaml", ".pem", ".key"),
)


class _Stemming(threading.local):
    """No two threads may share a stemmer."""

    def __init__(self) -> None:
        self.stem = Stemmer.Stemmer("english", 0).stemWord


_STEMMING = _Stemming()


def split_words(data: bytes) -> list[bytes]:
    """The words of UTF-8 text. Punctuation outside ASCII stays, and `terms_of` removes it."""
    return data.translate(SPACE_BETWEEN_WORDS).split()


@lru_cache(maxsize=1 << 15)
def terms_of(word: bytes) -> tuple[str, ...]:
    """The terms of a word's parts, and last that of the whole word if it has several parts."""
    if len(word) > _MAX_WORD_LENGTH and word.isascii():
        return ()
    # The pattern knows only the capitals of ASCII, and would split `GRÖSSE` at the other one.
    text = word.decode(errors="replace")
    parts = [part.casefold() for part in _PARTS.findall(text.lower() if word.isupper() else text)]
    if len(parts) > 1 and word.isascii():
        parts.append("".join(parts))
    terms = []
    for part in parts:
        if part.isdecimal():
            terms += [part] if len(part) in _STATUS_CODE_LENGTHS else []
        elif _IS_UNSPACED(part):
            terms += [part[at : at + 2] for at in range(max(1, len(part) - 1))]
        elif len(part) > 1:
            terms.append(_STEMMING.stem(part))
    return tuple(dict.fromkeys(terms))


def terms_in(text: str) -> list[str]:
    return [term for word in split_words(text.encode(errors="replace")) for term in terms_of(word)]


def term_token(term: str) -> str:
    """Starts the tokens of a term. A file may hold keys, so only a checksum of it is stored."""
    return f"{MARK}{crc32(term.encode()) & 0xFFFFFF:06x}"


def is_searched_text(path: str, size: int) -> bool:
    """Whether a text file that is not code is worth searching, as data and translations are not."""
    name = path.lower()
    if name.endswith(_UNSEARCHED_ENDINGS):
        return False
    return size <= _MAX_DATA_BYTES or name.endswith(DOCUMENT_SUFFIXES)


def search_tokens(path: str, text: bytes, names: Iterable[str] = ()) -> list[str]:
    """What the store keeps to rank one file. `names` are those of its definitions."""
    counts: dict[str, int] = {}
    for word, count in Counter(split_words(text)).items():
        for term in terms_of(word):
            counts[term] = counts.get(term, 0) + count
    tokens = [MARK]
    tokens += [f"{term_token(t)}{min(n.bit_length(), _MAX_LEVEL)}" for t, n in counts.items()]
    tokens += [term_token(term) + IN_NAME for term in set(terms_in(" ".join(names)))]
    tokens += [term_token(term) + IN_PATH for term in set(terms_in(path))]
    return tokens
