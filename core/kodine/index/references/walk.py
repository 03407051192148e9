"""Goes through all the words of a parsed file, and resolves as few of them as it can."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Protocol

from tree_sitter import Node

from kodine.index.references.records import COMMENT, LOCAL, SYNTAX, Usage
from kodine.index.references.text_tokens import TextToken, is_text
from kodine.index.syntax.unit import Unit

# Bytes above ASCII count as letters here, and `_words_in` then takes such a run apart.
_DOTTED_WORDS = re.compile(rb"[\w\x80-\xff]+(?:\.[A-Za-z_\x80-\xff][\w\x80-\xff]*)*")
_WORD = re.compile(r"\b[^\W0-9]\w*")
_CUTS_WORDS = re.compile(rb"(?<=[\w\x80-\xff])[\w\x80-\xff]")

Places = dict[tuple[str, Usage], list[int]]
"""By word and usage, the offsets."""


class Repeats(Protocol):
    """A language's knowledge of when two dotted names of one file must mean the same."""

    keywords: frozenset[bytes]
    """The words that are never names."""

    def context(self, node: Node, text: bytes) -> Hashable | None:
        """Equal for equal texts only if all their words resolve alike. None if unsure."""

    def holds_no_code(self, text: Node) -> bool:
        """Whether it is certain that no word of a text token is read as a name."""


class Walk:
    """One walk. Its result is what `resolve` would give for each word in turn."""

    def __init__(
        self,
        unit: Unit,
        resolve: Callable[[int, int], Usage],
        describe_text: Callable[[TextToken, Node, int, int], Usage],
        repeats: Repeats | None,
    ) -> None:
        self._unit, self._data = unit, unit.source.data
        self._resolve, self._describe_text, self._repeats = resolve, describe_text, repeats
        self._places: Places = defaultdict(list)
        self._known: dict[tuple[bytes, Hashable], list[tuple[int, list[int]]]] = {}
        """By text and context, each word's distance from the start and its list of places."""

    def run(self) -> Places:
        data, unit, repeats = self._data, self._unit, self._repeats
        search, node_at = _DOTTED_WORDS.search, unit.root.descendant_for_byte_range
        known, declared, identifiers = self._known, unit.declared, unit.reader.identifiers
        end = 0
        while found := search(data, end):
            (start, end), text = found.span(), found[0]
            node = node_at(start, end) or unit.root
            is_whole, is_named = node.byte_range == (start, end), node.is_named
            context: Hashable | None = None
            if is_named and node.type not in identifiers and not node.child_count:
                if token_end := self._take_text(node, start, end):
                    end = token_end
                    continue
            elif not is_whole or unit.has_error:
                pass
            elif start in declared:
                context = LOCAL if _is_plain_local(unit, start, end) else None
            elif not is_named:
                context = SYNTAX if self._is_keyword(node, text) else None
            elif repeats is not None:
                context = repeats.context(node, text)
            if context is None:
                self._resolve_words(start, end)
            elif (words := known.get((text, context))) is not None:
                for distance, places in words:
                    places.append(start + distance)
            else:
                known[text, context] = self._resolve_words(start, end)
        return self._places

    def _resolve_words(self, start: int, end: int) -> list[tuple[int, list[int]]]:
        words = []
        for word, word_start, word_end in self._words_in(start, end):
            places = self._places[word, self._resolve(word_start, word_end)]
            places.append(word_start)
            words.append((word_start - start, places))
        return words

    def _take_text(self, node: Node, start: int, first_end: int) -> int:
        """Takes the rest of a comment or of a plain string, and returns its end. Otherwise 0."""
        places, end = self._places, node.end_byte
        if first_end > end or _CUTS_WORDS.match(self._data, end):
            return 0
        if "comment" in node.type:
            for word, offset, _ in self._words_in(start, end):
                places[word, COMMENT].append(offset)
            return end
        if not (is_text(node) and self._repeats and self._repeats.holds_no_code(node)):
            return 0
        token, describe = TextToken(self._unit, node), self._describe_text
        for word, offset, word_end in self._words_in(start, end):
            places[word, describe(token, node, offset, word_end)].append(offset)
        return end

    def _is_keyword(self, token: Node, text: bytes) -> bool:
        """A word that is a keyword in most places may be a name in some."""
        if self._repeats is not None and text in self._repeats.keywords:
            return True
        parent = token.parent
        return parent is not None and parent.type not in self._unit.reader.identifiers

    def _words_in(self, start: int, end: int) -> Iterator[tuple[str, int, int]]:
        """Each word between two offsets, with its own."""
        text = self._data[start:end].decode()
        if len(text) == end - start:
            for word in _WORD.finditer(text):
                yield word[0], start + word.start(), start + word.end()
            return
        counted = 0
        for word in _WORD.finditer(text):
            start += len(text[counted : word.start()].encode())
            counted = word.start()
            yield word[0], start, start + len(word[0].encode())


def _is_plain_local(unit: Unit, start: int, end: int) -> bool:
    local = unit.declared[start]
    return local.kind == "local" and local.also is None and len(local.name) == end - start
