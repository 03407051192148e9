"""Takes a query apart: its weighted terms, the names in it, and the places that it points at."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from kodine.index.retrieval.boilerplate import without_boilerplate
from kodine.index.retrieval.query_terms import STOP_WORDS, weigh_terms, with_synonyms
from kodine.index.terms import split_words

_MAX_TITLE_WORDS = 40
_REPORT_WORDS = 30
"""From this many words on, a query is taken for a report about the code."""
_MAX_NAMES = 60
_MAX_PLACES = 100
_MAX_QUOTES = 10

_URL = re.compile(r"https?://[^\s)>\]]+")
_NAME = re.compile(r"(?<![\w$])[^\W\d][\w$]*+(?:(?:\.|::|->|#|\(\)\.)[^\W\d][\w$]*+)*+")
_NAME_SEPARATOR = re.compile(r"\.|::|->|#|\(\)\.")
_LOOKS_LIKE_CODE = re.compile(r"_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]")
_FILE = re.compile(
    r"(?<![\w@$.+/\\-])(?P<path>[\w@$.+/\\-]++)"
    r"""(?:(?:["']?,? (?:on )?line |:line |:|\(|\#L)(?P<line>\d{1,7}))?"""
)
_SUFFIX = re.compile(r"\w\.[A-Za-z]\w{0,11}$")
_QUOTE = re.compile(
    r"""(?<![\w(=\[])(?:"([^"\n]{6,200})"|'([^'\n]{6,200})'|“([^”\n]{6,200})”)(?!\w)"""
    r"|(?:Error|Exception|Warning|panic|error): ([^\n]{6,200})"
)
_OUTERMOST_FIRST = re.compile(r"most recent call last|^\s*File \"", re.MULTILINE)


class Mention(NamedTuple):
    """A name as the query writes it, such as `Paginator.page`."""

    qualifiers: tuple[str, ...]
    name: str
    weight: float


class FileMention(NamedTuple):
    """A file that the query names, as a frame of a stack trace or a link does."""

    path: str
    """As written, which may be its path on another machine."""
    line: int | None
    words: tuple[str, ...]
    """The other words of that line of the query, among which a frame names its function."""


@dataclass(frozen=True)
class Query:
    """What a search is for."""

    terms: dict[str, float]
    """Each term with its weight."""
    words: list[bytes]
    """All its words in their order and in lower case, to find phrases by."""
    quotes: list[list[bytes]]
    """The words of each message that it quotes."""
    mentions: list[Mention]
    places: list[FileMention]
    """Of a stack trace, the innermost frame comes first."""
    is_report: bool


def parse_query(text: str) -> Query:
    places = _places(text)
    text = without_boilerplate(text)
    # The path of a frame means that one file, and its words would favour any that is named alike.
    text = _FILE.sub(lambda match: " " if _is_frame(match) else match[0], text)
    title = text.partition("\n")[0]
    if len(title.split()) > _MAX_TITLE_WORDS:
        title = ""
    words = split_words(text.lower().encode())
    mentions = _mentions(_URL.sub(lambda url: " " * len(url[0]), text), len(title))
    is_report = len(words) >= _REPORT_WORDS or any(place.line for place in places)
    terms = weigh_terms(text, title)
    terms = terms if is_report else with_synonyms(terms)
    return Query(terms, words, _quotes(text), mentions, places, is_report)


def _mentions(text: str, title_length: int) -> list[Mention]:
    """The names that are written as code, and the plain words of the title, the likeliest first."""
    weights: dict[tuple[str, ...], float] = {}
    for match in _NAME.finditer(text):
        parts = tuple(_NAME_SEPARATOR.split(match[0]))
        before, after = text[match.start() - 1 : match.start()], text[match.end() : match.end() + 1]
        is_marked = after in ("(", "`") or before in ("`", ".", "@")
        is_in_title = match.start() < title_length
        for end, name in enumerate(parts, 1):
            is_code = is_marked or len(parts) > 1 or _LOOKS_LIKE_CODE.search(name)
            if is_code:
                weight = 1.0 if is_in_title else 0.5
            elif name.lower().encode() in STOP_WORDS:
                continue
            elif is_in_title:
                weight = 0.5
            elif name[0].isupper():
                weight = 0.25
            else:
                continue
            # Each further mention counts, but for less than the first.
            earlier = weights.get(parts[:end], 0)
            weights[parts[:end]] = max(earlier, weight) + 0.1 * (0 < earlier < 1.5)
    likeliest = sorted(weights, key=lambda parts: -weights[parts])[:_MAX_NAMES]
    return [Mention(parts[:-1], parts[-1], weights[parts]) for parts in likeliest]


def _quotes(text: str) -> list[list[bytes]]:
    """What stands in quotation marks or after the name of an error, if it is several words."""
    quoted = dict.fromkeys("".join(groups) for groups in _QUOTE.findall(text))
    messages = (split_words(quote.encode()) for quote in quoted if " " in quote)
    return [words for words in messages if len(words) > 1][:_MAX_QUOTES]


def _is_frame(file: re.Match[str]) -> bool:
    return bool(file["line"] and "/" in file["path"] and _SUFFIX.search(file["path"]))


def _places(text: str) -> list[FileMention]:
    places = []
    for line in text.splitlines():
        for match in _FILE.finditer(line):
            path = match["path"].replace("\\", "/").rstrip(".")
            if _SUFFIX.search(path):
                rest = f"{line[: match.start()][-300:]} {line[match.end() :][:300]}"
                number = int(match["line"]) if match["line"] else None
                places.append(FileMention(path, number, tuple(re.findall(r"\w+", rest))))
    if _OUTERMOST_FIRST.search(text):
        places.reverse()
    # A dotted name looks like a file's name too, so those with a line or a folder go first.
    places.sort(key=lambda place: place.line is None and "/" not in place.path)
    return places[:_MAX_PLACES]
