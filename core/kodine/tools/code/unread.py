"""How the code tools tell of a name's occurrences in files that are not read as code."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kodine.index.facts import Symbol
from kodine.index.languages import language_of
from kodine.index.navigation.answers import Coverage
from kodine.index.syntax.language import Language
from kodine.index.unread import Content, UnreadFile, content_of, find_unread
from kodine.permissions.guards import is_secret
from kodine.tools.access import Screen
from kodine.tools.base import Context, Shape
from kodine.tools.paging import MAX_LIMIT
from kodine.workspace.recipient import mention
from kodine.workspace.text import scrub, some

if TYPE_CHECKING:
    from kodine.index.view import View

_NAMED_FILES = 3
_MAX_LINES = 100
_WORDS_A_SEARCH = 500
"""So many words fit on a command line."""


class UnreadText(Shape):
    """The occurrences in one file that were not read as code."""

    path: str
    content: Content
    count: int
    lines: list[int]


@dataclass(frozen=True)
class Unread:
    """The files that hold a symbol's names and were not judged, with paths as they are shown."""

    files: Sequence[UnreadFile]
    hides_uses: bool
    """A file that the caller may not read could use it, or the search did not finish."""
    note: str
    """Why the search did not finish, if it did not."""

    @property
    def doubtful(self) -> list[UnreadFile]:
        """Those that may use the symbol, as opposed to prose and other languages."""
        return [file for file in self.files if file.may_hold_uses]

    @property
    def harmless(self) -> list[UnreadFile]:
        return [file for file in self.files if not file.may_hold_uses]


async def unread_uses(ctx: Context, view: "View", screen: Screen, coverage: Coverage) -> Unread:
    """Finds a symbol's names in all the files that the search for its references did not judge."""
    if coverage.is_local:
        return Unread([], hides_uses=False, note="")
    words, language = [coverage.name, *coverage.template_words], language_of(coverage.path)
    found, gap = await find_unread(view, ctx.workspace.root, words, language, coverage.judged)
    files = []
    for file in found:
        hits = [hit for hit in file.hits if hit[1] == coverage.name or file.is_template]
        if hits:
            files.append(file._replace(hits=hits))
    return _screened(ctx, screen, files, gap)


async def search_unread(
    ctx: Context, view: "View", screen: Screen, words: Collection[str], judged: Collection[str] = ()
) -> Unread:
    """Finds `words` in every file outside `judged`, for no symbol in particular."""
    found, gap = await find_unread(view, ctx.workspace.root, words, None, judged)
    return _screened(ctx, screen, found, gap)


def _screened(ctx: Context, screen: Screen, found: list[UnreadFile], gap: str) -> Unread:
    # A file of secrets holds no code, and whether it holds a word must not show.
    found = [file for file in found if not is_secret(file.path)]
    shown = [file for file in found if screen.admits(file.path)]
    hides_uses = any(file.may_hold_uses and not screen.admits(file.path) for file in found)
    return Unread(
        [file._replace(path=ctx.workspace.display(file.path)) for file in shown],
        hides_uses or bool(gap),
        f"Incomplete: in the search of other files, {gap}." if gap else "",
    )


async def unread_users(
    ctx: Context, view: "View", screen: Screen, symbols: Iterable[Symbol]
) -> tuple[dict[Symbol, list[str]], str]:
    """For each symbol, the files that may use it unseen; and a note of any gap."""
    by_word: dict[str, list[Symbol]] = {}
    for symbol in symbols:
        name, language = symbol.definition.name, language_of(symbol.path)
        for word in (name, *language.template_names(name)) if language and name else ():
            by_word.setdefault(word, []).append(symbol)
    words, note = list(by_word), ""
    users: dict[Symbol, list[str]] = {}
    for start in range(0, len(words), _WORDS_A_SEARCH):
        unread = await search_unread(ctx, view, screen, words[start : start + _WORDS_A_SEARCH])
        note = note or unread.note
        for file in unread.doubtful:
            named = {
                symbol: None
                for _, word in file.hits
                for symbol in by_word.get(word, ())
                if word == symbol.definition.name or file.is_template
            }
            for symbol in named:
                if _may_use_unseen(file, language_of(symbol.path)):
                    users.setdefault(symbol, []).append(file.path)
    return users, note


def _may_use_unseen(file: UnreadFile, language: Language | None) -> bool:
    """Whether the file can name a symbol of this language, though the resolver does not look."""
    if file.language is None or language is None:
        return content_of(file.path, language) != "other language"
    return file.language.may_name(language) and not file.language.can_use(language)


async def not_followed(
    ctx: Context, view: "View", screen: Screen, symbols: Sequence[Symbol]
) -> list[str]:
    """Notes for a tool that follows callers, on the files in which it could not find them."""
    users, gap = await unread_users(ctx, view, screen, symbols)
    files: dict[str, str] = {}
    for symbol in symbols:
        for path in users.get(symbol, ()):
            files.setdefault(path, f"{path} ({symbol.definition.name})")
    named = some(list(files.values()), _NAMED_FILES)
    return [f"Not followed into files that are not read as code: {named}." if files else "", gap]


async def where_else(ctx: Context, view: "View", screen: Screen, name: str) -> str:
    """For a name with no known definition: the programs that hold it but are not indexed."""
    unread = await search_unread(ctx, view, screen, [name])
    files = [f for f in unread.files if f.is_template]
    holders = "Files that are not read as code"
    if not files:
        files = [f for f in unread.files if f.language and f.language.is_read_by_name]
        holders = "Files that are read by name only, and so may define it unseen,"
    if not files:
        return unread.note
    named = some([file.path for file in files], _NAMED_FILES)
    return f"{holders} hold `{name}`: {named}. Try {mention('search_files')}."


def counted(files: Sequence[UnreadFile]) -> str:
    """Such as `7 in a.vue, b.vue, c.vue and 2 more files`."""
    total = sum(len(file.hits) for file in files)
    more = f" and {len(files) - _NAMED_FILES} more files" if len(files) > _NAMED_FILES else ""
    return f"{total} in {', '.join(file.path for file in files[:_NAMED_FILES])}{more}"


def as_data(files: Sequence[UnreadFile]) -> list[dict[str, object]]:
    return [
        {
            "path": scrub(path),
            "content": content,
            "count": len(hits),
            "lines": list(dict.fromkeys(line for line, _ in hits))[:_MAX_LINES],
        }
        for path, content, hits, _ in files[:MAX_LIMIT]
    ]
