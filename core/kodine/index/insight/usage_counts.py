"""Counts the files that surely use each file and each symbol, from the stored references."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from kodine.index.navigation.navigator import Navigator
from kodine.index.references.records import USES, Used


class UsageCounts:
    """The counts over those files whose references are stored. It resolves nothing."""

    def __init__(self, navigator: Navigator, paths: Sequence[str], *, are_stored: bool) -> None:
        """With `are_stored` false, no file is looked up, and all are left uncounted."""
        self.users: dict[str, list[str]] = defaultdict(list)
        """By path, the other files that use one of its symbols."""
        self.symbols: dict[str, Counter[str]] = defaultdict(Counter)
        """By path and qualified name, how many other files use the symbol or a member of it."""
        self.uncounted = set(paths)
        for done, (path, uses) in enumerate(stored_uses(navigator, paths if are_stored else ())):
            navigator.finder.deadline.progress = done, len(paths)
            self.uncounted.remove(path)
            for used, names in uses.items():
                self.users[used].append(path)
                self.symbols[used].update(names)


def stored_uses(
    navigator: Navigator, paths: Iterable[str]
) -> Iterator[tuple[str, dict[str, set[str]]]]:
    """Each resolved file, with the names that it uses in each other file, while time lasts."""
    in_time = (path for path in paths if not navigator.is_out_of_time)
    for path, uses in navigator.references.stored(in_time, USES):
        if uses is not None:
            yield path, _by_file(uses)
        elif not (content := navigator.files.content(path)) or not content.is_code:
            yield path, {}


def with_containers(qualified_name: str) -> Iterator[str]:
    """`A.B.c`, then `A.B`, then `A`."""
    while qualified_name:
        yield qualified_name
        qualified_name = qualified_name.rpartition(".")[0]


def _by_file(uses: Iterable[Used]) -> dict[str, set[str]]:
    names: dict[str, set[str]] = defaultdict(set)
    for path, name in uses:
        # A bare import uses no symbol.
        if name:
            names[path].update(with_containers(name))
    return names
