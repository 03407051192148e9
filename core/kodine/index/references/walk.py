"""Goes through all the words of a parsed file, and resolves as few of them as it can."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Protocol

from tree_sitter import Node

from kodine.index.references.records import COMMENT, LOCAL, SYNTAX, Usage
from kodine.index.references.text_tokens import TextToken, is_text
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.repeats import Repeats
from kodine.index.syntax.unit import SourceUnit

# Bytes above ASCII count as letters here, and `_words_in` then takes such a run apart.
_DOTTED_WORDS = re.compile(rb"[\w\x80-\xff]+(?:\.[A-Za-z_\x80-\xff][\w\x80-\xff]*)*")
_WORD = re.compile(r"\b[^\W0-9]\w*")
_CALL = re.compile(rb"[\s\\]*[(#]")
_CUTS_WORDS = re.compile(rb"(?<=[\w\x80-\xff])[\w\x80-\xff]")

Places = dict[tuple[str, Usage], list[int]]
"""By word and usage, the offsets."""


class Describer(Protocol):
    """Gives the usage of one word."""

    def usage_at(self, start: int, end: int) -> Usage: ...
    def text_usage(self, token: TextToken, start: int, end: int) -> Usage: ...
    def is_plain_local(self, declaration: Declaration) -> bool: ...


class Walk:
    """One walk. Its result is what `Describer.usage_at` would give for each word in turn."""

    def __init__(self, unit: SourceUnit, describer: Describer, repeats: Repeats | None) -> None:
        self._unit, self._data = unit, unit.source.data
        self._describer, self._repeats = describer, repeats
        self._places: Places = defaultdict(list)

    def run(self) -> Places:
        data, unit, repeats, places = self._data, self._unit, self._repeats, self._places
        search, node_at = _DOTTED_WORDS.search, unit.root.descendant_for_byte_range
        declared, identifiers = unit.declared, unit.binder.identifiers
        # By text and context, each word's distance from the start and its list of places.
        known: dict[tuple[bytes, Hashable], list[tuple[int, list[int]]]] = {}
        end = 0
        while found := search(data, end):
            (start, end), text = found.span(), found[0]
            node = node_at(start, end) or unit.root
            context: Hashable | None = None
            if node.is_named and node.type not in identifiers and not node.child_count:
                if token_end := self._take_text(node, start, end):
                    end = token_end
                    continue
            elif node.byte_range != (start, end) or unit.has_error:
                pass
            elif start in declared:
                if self._is_plain_local(declared[start], text):
                    places[declared[start].name, LOCAL].append(start)
                    continue
            elif not node.is_named:
                context = SYNTAX if self._is_keyword(node, text) else None
            elif repeats is not None:
                context = repeats.context(node, text)
            if context is None:
                self._resolve_words(start, end)
            elif (words := known.get((text, context))) is not None:
                for distance, offsets in words:
                    offsets.append(start + distance)
            else:
                known[text, context] = self._resolve_dotted(text, start, end)
        return places

    def _resolve_dotted(self, text: bytes, start: int, end: int) -> list[tuple[int, list[int]]]:
        head = text.partition(b".")[0]
        # A local that is called may hold a class, whose constructor then runs.
        is_called = _CALL.match(self._data, start + len(head))
        local = self._repeats.local(head, start) if self._repeats and not is_called else None
        if local is None or not self._is_plain_local(local, head):
            return self._resolve_words(start, end)
        offsets = self._places[local.name, LOCAL]
        offsets.append(start)
        return [(0, offsets), *self._resolve_words(start, end, len(head))]

    def _resolve_words(self, start: int, end: int, skip: int = 0) -> list[tuple[int, list[int]]]:
        words = []
        for word, word_start, word_end in self._words_in(start + skip, end):
            offsets = self._places[word, self._describer.usage_at(word_start, word_end)]
            offsets.append(word_start)
            words.append((word_start - start, offsets))
        return words

    def _is_plain_local(self, local: Declaration, text: bytes) -> bool:
        return len(local.name) == len(text) and self._describer.is_plain_local(local)

    def _take_text(self, node: Node, start: int, first_end: int) -> int:
        """Takes the rest of a comment or of a plain string, and returns its end. Otherwise 0."""
        places, end = self._places, node.end_byte
        if first_end > end or _CUTS_WORDS.match(self._data, end):
            return 0
        if "comment" in node.type:
            names, usage_at = self._unit.binder.names_in_comment(node), self._describer.usage_at
            for word, offset, word_end in self._words_in(start, end):
                usage = usage_at(offset, word_end) if offset in names else COMMENT
                places[word, usage].append(offset)
            return end
        if not (is_text(node) and self._repeats and self._repeats.holds_no_code(node)):
            return 0
        token, describe = TextToken(self._unit, node), self._describer.text_usage
        for word, offset, word_end in self._words_in(start, end):
            places[word, describe(token, offset, word_end)].append(offset)
        return end

    def _is_keyword(self, token: Node, text: bytes) -> bool:
        """A word that is a keyword in most places may be a name in some."""
        if self._repeats is not None and text in self._repeats.keywords:
            return True
        identifiers, parent = self._unit.binder.identifiers, token.parent
        return parent is not None and identifiers.isdisjoint((token.type, parent.type))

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
