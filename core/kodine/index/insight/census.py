"""Counts which files use which top-level names, from words and import lines alone.

Parsing a large project takes seconds, and a ranking can bear a few wrong guesses. So nothing is
parsed here, and the counts are the same whether or not the index is built.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kodine.index.facts import MAX_FILE_BYTES
from kodine.index.lookup import is_test_path
from kodine.index.parsing import read_bytes
from kodine.workspace.text import Encoding, scrub

MAX_BYTES = 64 << 20
_NAMED_BY_FOLDER = (b"__init__", b"index", b"mod", b"lib")
_ONLY_WORDS = bytes(c if c > 127 or re.match(r"[\w$]", chr(c)) else 32 for c in range(256))
_IMPORT = re.compile(
    rb"\n[ \t]*+(?:import|from|use|using|# ?include|export(?= [{*])|(?:const|var)(?=.*require\())"
    rb" (?:[^\n({]++|\([^)]{0,4000}+\)|\{[^}]{0,4000}+\})*+"
)
_OUTER_LINE = re.compile(
    rb"\n(?:[A-Za-z_$]| {1,4}(?=public |internal |class |struct ))[^\n]{0,200}"
)
_DEFINITION = re.compile(
    rb"\s*(?:[\w()]+ )*?(?:(?:enum|data|record) )?(?:class|def|function\*?|interface|enum|struct"
    rb"|trait|type|typealias|fn|func|fun|object|record|const|let|var|val) +([\w$\x80-\xff]+)"
    rb"|\n(\w+) *(?::[^=]*)?=|\n(?:[\w:]+[ *&]+)+(\w+)\("
)


class Defined(NamedTuple):
    path: str
    name: str


@dataclass(frozen=True)
class Census:
    users: dict[Defined, list[str]]
    """Every name that was found, with the other files that seem to use it."""
    spread: dict[str, int]
    """How many files hold each word, for the words that several do."""
    unread: int


class _File(NamedTuple):
    path: str
    words: bytes
    """Distinct, and joined, since a set for each file would take ten times the memory."""
    imported: frozenset[bytes]


def take_census(root: str, paths: Sequence[str], is_late: Callable[[], bool]) -> Census:
    files: list[_File] = []
    homes: dict[bytes, list[str]] = defaultdict(list)
    spread: Counter[bytes] = Counter()
    room = MAX_BYTES
    for path in sorted(paths, key=lambda path: (is_test_path(path), path.count("/"), path)):
        if room <= 0 or (len(files) % 100 == 0 and is_late()):
            break
        data = _read(os.path.join(root, path))
        room -= len(data)
        words = set(data.translate(_ONLY_WORDS).split())
        spread.update(words)
        imported = b" ".join(_IMPORT.findall(data)).translate(_ONLY_WORDS).split()
        files.append(_File(path, b" ".join(words), frozenset(imported)))
        for name in _defined_names(data):
            homes[name].append(path)
    users: dict[Defined, list[str]] = {
        Defined(path, name.decode(errors="replace")): [] for name in homes for path in homes[name]
    }
    addresses = {file.path: _address(file.path) for file in files}
    for file in files:
        for name in homes.keys() & file.words.split():
            if home := _likeliest_home(file, name, homes[name], addresses):
                users[Defined(home, name.decode(errors="replace"))].append(file.path)
    shared = {word.decode(errors="replace"): count for word, count in spread.items() if count > 1}
    return Census(users, shared, len(paths) - len(files))


def _read(absolute: str) -> bytes:
    data = read_bytes(absolute) or b""
    if len(data) > MAX_FILE_BYTES:
        return b""
    encoding = Encoding.of(data)
    if encoding.mark:
        data = scrub(data[len(encoding.mark) :].decode(encoding.name, "replace")).encode()
    return b"\n" + data


def _defined_names(data: bytes) -> list[bytes]:
    found = map(_DEFINITION.match, _OUTER_LINE.findall(data))
    return list(dict.fromkeys(match[match.lastindex or 0] for match in found if match))


class _Address(NamedTuple):
    folder: str
    own: frozenset[bytes]
    """The words by which an import names the file."""
    above: frozenset[bytes]
    """Those of the two folders above, whose packages may pass its names on."""


def _address(path: str) -> _Address:
    *folders, file = os.fsencode(path).split(b"/")
    stem = file.partition(b".")[0]
    own = folders.pop() if stem in _NAMED_BY_FOLDER and folders else stem
    words = (own, b" ".join(folders[-2:]))
    own_words, above = (frozenset(text.translate(_ONLY_WORDS).split()) for text in words)
    return _Address(path.rpartition("/")[0], own_words, above)


def _likeliest_home(
    user: _File, name: bytes, homes: list[str], addresses: dict[str, _Address]
) -> str | None:
    if user.path in homes:
        return None
    is_imported = name in user.imported
    # A plain word such as `time` turns up anywhere, so an import has to point at its file.
    is_plain = name.isalpha() and name.islower()
    folder = addresses[user.path].folder
    best, best_score = None, (0, 0)
    for home in homes:
        address = addresses[home]
        if is_test_path(home) and not is_test_path(user.path):
            continue
        is_named, above = address.own <= user.imported, len(address.above & user.imported)
        is_beside = address.folder == folder
        if is_plain and not (is_named or (is_imported and above)):
            continue
        score = 2 * is_named + above + is_beside + (is_imported and not is_plain), -len(home)
        if score[0] and (best is None or score > best_score):
            best, best_score = home, score
    return best
