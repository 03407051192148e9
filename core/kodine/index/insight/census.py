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
_MAX_HOMES = 30
"""A name that more files define, such as `main`, is a convention and no landmark."""
_NAMED_BY_FOLDER = (b"__init__", b"index", b"mod", b"lib")
_ONLY_WORDS = bytes(c if c > 127 or re.match(r"[\w$]", chr(c)) else 32 for c in range(256))
_ONLY_CHAINS = _ONLY_WORDS[: ord(".")] + b"." + _ONLY_WORDS[ord(".") + 1 :]
_SOURCE_OF_IMPORT = re.compile(rb"""from \S+|\nimport \w+(?=\s*(?:\n|$))|["'<]\S+["'>]""")
_IMPORT = re.compile(
    rb"\n[ \t]*+(?:import|from|use|using|# ?include|export(?= [{*])|(?:const|var)(?=.*require\())"
    rb" (?:[^\n({]++|\([^)]{0,4000}+\)|\{[^}]{0,4000}+\})*+"
)
_OUTER_LINE = re.compile(
    rb"\n(?:[A-Za-z_$]| {1,4}(?=public |internal |class |struct ))[^\n]{0,200}"
)
_DEFINITION = re.compile(
    rb"(?!\n(?:from|import) )\s*(?:[\w()]+ )*?(?:(?:enum|data|record) )?"
    rb"(?:class|def|function\*?|interface|enum|struct|trait"
    rb"|type|typealias|fn|func|fun|object|record|const|let|var|val) +([\w$\x80-\xff]+)"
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
    sources: frozenset[bytes]
    """Every word of its imports."""
    imported: frozenset[bytes]
    """The names that they bring in, or that follow one of those and a dot."""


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
        files.append(_survey(path, data))
        spread.update(files[-1].words.split())
        for name in _defined_names(data):
            homes[name].append(path)
    users: dict[Defined, list[str]] = {
        Defined(path, name.decode(errors="replace")): [] for name in homes for path in homes[name]
    }
    addresses = {file.path: _address(file.path) for file in files}
    distinctive = {name for name in homes if not _is_plain(name)}
    for file in files:
        for name in distinctive.intersection(file.words.split()) | (homes.keys() & file.imported):
            if home := _likeliest_home(file, name, homes[name], addresses):
                users[Defined(home, name.decode(errors="replace"))].append(file.path)
    shared = {word.decode(errors="replace"): count for word, count in spread.items() if count > 1}
    return Census(users, shared, len(paths) - len(files))


def _survey(path: str, data: bytes) -> _File:
    imports = b" ".join(_IMPORT.findall(data))
    # Tests are often most of a project and count for little, so only their imports are read.
    code = imports if is_test_path(path) else data
    chains = set(code.replace(b"::", b".").translate(_ONLY_CHAINS).split())
    sources = frozenset(_words(imports))
    imported = set(_words(_SOURCE_OF_IMPORT.sub(b" ", imports)))
    for chain in chains if code is data else ():
        qualifier, dot, rest = chain.partition(b".")
        if dot and qualifier in sources:
            imported.add(rest.partition(b".")[0])
    words = set(_words(b" ".join(chains)))
    return _File(path, b" ".join(words), sources, frozenset(imported))


def _is_plain(name: bytes) -> bool:
    """A word such as `time` turns up anywhere, so only a fitting import makes it count."""
    return name.isalpha() and name.islower()


def _words(text: bytes) -> list[bytes]:
    return text.translate(_ONLY_WORDS).split()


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
    is_test: bool


def _address(path: str) -> _Address:
    *folders, file = os.fsencode(path).split(b"/")
    stem = file.partition(b".")[0]
    own = folders.pop() if stem in _NAMED_BY_FOLDER and folders else stem
    above = frozenset(_words(b" ".join(folders[-2:])))
    return _Address(path.rpartition("/")[0], frozenset(_words(own)), above, is_test_path(path))


def _likeliest_home(
    user: _File, name: bytes, homes: list[str], addresses: dict[str, _Address]
) -> str | None:
    if len(homes) > _MAX_HOMES or user.path in homes:
        return None
    here = addresses[user.path]
    best, best_score = None, (1, 0.0)
    for home in homes:
        folder, own, above, is_test = addresses[home]
        is_named, is_beside = own <= user.sources, folder == here.folder
        shared = len(above & user.sources)
        if is_test and not (here.is_test and (is_beside or shared)):
            continue
        is_near = shared == len(above) if _is_plain(name) else shared > 0
        is_imported = name in user.imported and (is_named or is_near)
        if is_beside or is_imported or (is_named and shared == len(above)):
            score = 2 * is_named + shared + is_beside, 1 / len(home)
            if score > best_score:
                best, best_score = home, score
    return best
