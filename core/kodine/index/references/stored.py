"""Gives each file's references: the stored ones if their inputs still hold, or else new ones.

Nothing in the store is ever marked as stale. Each result lists its inputs, with the sum of their
fingerprints, and whoever reads it adds them up again. So a killed process, a second process or
another branch cannot leave a wrong result behind.
"""

import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from kodine.index.facts import Input
from kodine.index.references.encoding import pack, unpack, unpack_all
from kodine.index.references.recording import Recorder
from kodine.index.references.records import CLASSES, USES, Group
from kodine.index.resolver.files import Files

WHOLE = ""
"""In place of a word: a result that covers all the words of its file."""
_PLAIN_WORD = re.compile(r"[^\W0-9]\w*")
_FILES_AT_ONCE = 64
_WORDS_BEFORE_WHOLE = 2
"""A file that one query needs for more words than this is resolved whole."""


class StoredReferences:
    """Serves one thread at a time, as its `Files` does."""

    def __init__(self, files: Files, *, saves: bool = True) -> None:
        self.files, self._saves = files, saves
        self._valid: dict[tuple[str, str], int] = {}
        """By path and word, the stored results whose inputs have been checked."""
        self._inputs: dict[int, Input] = {}
        self._fingerprints: dict[int, int] = {}
        self._words_resolved: dict[str, int] = {}

    def forget(self, paths: Collection[str], *, names: bool, layout: bool) -> None:
        """Call it after `Files.forget`. The flags say whether outlines and the layout changed."""
        self._words_resolved.clear()
        if not (paths or names or layout):
            return
        kinds = {"definitions": names, "marked": names, "layout": layout}
        suspects = [
            number
            for number, key in self._inputs.items()
            if number in self._fingerprints and kinds.get(key[0], key[1] in paths)
        ]
        earlier = [self._fingerprints.pop(number) for number in suspects]
        valid, self._valid = self._valid, {}
        # After most edits the summaries are as they were, and all other files stay valid.
        if not (names or layout) and len(paths) <= _FILES_AT_ONCE:
            self._learn(suspects)
            if earlier == [self._fingerprints[number] for number in suspects]:
                self._valid = {key: found for key, found in valid.items() if key[0] not in paths}

    def was_resolved(self, path: str) -> bool:
        """Like `is_resolved`, but what is stored may be stale."""
        if (path, WHOLE) in self._valid or (content := self.files.content(path)) is None:
            return True
        results = self.files.finder.use(lambda store: store.results(content.id, [WHOLE]))
        return bool(results) or not content.is_code

    def is_resolved(self, path: str) -> bool:
        """Whether all the file's words are stored and valid, or it is one that cannot be read."""
        content = self.files.content(path)
        return content is None or not content.is_code or self._find(path, WHOLE) is not None

    def stored(self, paths: Iterable[str], word: str) -> Iterator[tuple[str, list[Any] | None]]:
        """Each path with its records for a word, or with None if they must be resolved."""
        waiting = iter(paths)
        while batch := list(islice(waiting, _FILES_AT_ONCE)):
            results = [self._find(path, word) for path in batch]
            blocks = self.files.finder.use(lambda store: store.blocks(results, word))  # noqa: B023
            for path, result, block in zip(batch, results, blocks, strict=True):
                if result is not None and block is None:
                    # Another process has dropped it.
                    self._valid.pop((path, WHOLE), None)
                    self._valid.pop((path, word), None)
                yield path, None if block is None else unpack(block, word)

    def resolve(self, path: str, word: str) -> list[Any] | None:
        """Works out and stores a word's records. None if the file cannot be parsed."""
        count = self._words_resolved[path] = self._words_resolved.get(path, 0) + 1
        is_worth_whole = count > _WORDS_BEFORE_WHOLE and self._saves and _is_in_whole(word)
        words = self._record(path, WHOLE if is_worth_whole or word == USES else word)
        return None if words is None else words.get(word, [])

    def all_words(self, path: str) -> dict[str, list[Group]]:
        """The groups of each plain word of a file."""
        result = self._find(path, WHOLE)
        blocks = self.files.finder.use(lambda store: store.all_blocks(result)) if result else ()
        if blocks:
            return {word: groups for block in blocks for word, groups in unpack_all(block).items()}
        words = self._record(path, WHOLE) or {}
        return {word: groups for word, groups in words.items() if word not in (CLASSES, USES)}

    def resolve_whole(self, path: str) -> None:
        self._record(path, WHOLE)

    def _record(self, path: str, word: str) -> dict[str, Any] | None:
        files = self.files
        if (unit := files.parse(path)) is None:
            return None
        if word == WHOLE:
            files.summary(path)
        with files.tracking() as consulted:
            recorder = Recorder(files, unit)
            if word == WHOLE:
                words = recorder.whole_file()
            else:
                words = {word: recorder.subclasses() if word == CLASSES else recorder.word(word)}
        # The recorder still holds the summaries that it read, and the fingerprints are theirs.
        fingerprints = {key: files.fingerprint(key) for key in consulted}
        content = files.content(path)
        if self._saves and content and content.id and files.finder.is_complete:
            checksum, blocks = sum(fingerprints.values()), pack(words)
            self._valid[path, word], numbers = files.finder.use(
                lambda store: store.save_result(
                    content.id, word, list(fingerprints), checksum, blocks, unit.has_error
                )
            )
            self._inputs.update(zip(numbers, fingerprints, strict=True))
            self._fingerprints.update(zip(numbers, fingerprints.values(), strict=True))
        return words

    def _find(self, path: str, word: str) -> int | None:
        """The stored result that covers a word and is valid now."""
        wanted = (WHOLE, word) if _is_in_whole(word) else (word,)
        for covered in wanted:
            if (result := self._valid.get((path, covered))) is not None:
                return result
        if (content := self.files.content(path)) is None or not content.id:
            return None
        results = self.files.finder.use(lambda store: store.results(content.id, wanted))
        for result, covered, inputs, checksum in results:
            if self._checksum(array("i", inputs)) == checksum:
                self._valid[path, covered] = result
                return result
        return None

    def _checksum(self, inputs: Sequence[int]) -> int:
        try:
            return sum(map(self._fingerprints.__getitem__, inputs))
        except KeyError:
            self._learn([number for number in inputs if number not in self._fingerprints])
            return sum(map(self._fingerprints.__getitem__, inputs))

    def _learn(self, inputs: Sequence[int]) -> None:
        if unknown := [number for number in inputs if number not in self._inputs]:
            self._inputs.update(self.files.finder.use(lambda store: store.inputs(unknown)))
        for number in inputs:
            self._fingerprints[number] = self.files.fingerprint(self._inputs[number])


def _is_in_whole(word: str) -> bool:
    """A word with other characters, such as `$emit`, is resolved only when it is asked for."""
    return word in (WHOLE, CLASSES, USES) or _PLAIN_WORD.fullmatch(word) is not None
