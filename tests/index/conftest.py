import re
import time
from functools import partial
from textwrap import dedent

import pytest

from kodine.index.references.recording import Recorder
from support.clock import open_clocked
from support.command import write
from support.systems import IS_WINDOWS

MARK = re.compile(r"(?:#|//) *(?:(=|~|\?)(\w+) *)+$")
WORD = re.compile(r"\b[^\W0-9]\w*")
CHECKED_CHARACTERS = 10_000


class Code:
    """A project whose lines say what is expected of them, in a comment at their end.

    `=a` marks an exact hit for the query labelled `a`, `~a` an override and `?a` a possible one.
    """

    def __init__(self, root, project):
        self.root, self.project, self.files = root, project, {}

    def write(self, files):
        files = {name: dedent(text).lstrip("\n") for name, text in files.items()}
        self.files |= files
        if IS_WINDOWS:
            # This is how git checks files out there.
            files = {name: re.sub("\r?\n", "\r\n", text) for name, text in files.items()}
        write(self.root, files)

    async def call(self, tool, **arguments):
        result = await self.project.call(tool, arguments)
        assert not result.is_error, result.text
        return result

    async def refusal(self, tool, **arguments):
        result = await self.project.call(tool, arguments)
        assert result.is_error, result.text
        return result.text

    async def names(self, tool, **arguments):
        hits = (await self.call(tool, **arguments)).data["locations"]
        return [hit["qualified_name"] for hit in hits]

    def at(self, path, text):
        """The target on the first line that holds `text`, at its start."""
        lines = self.files[path].split("\n")
        number = next(n for n, line in enumerate(lines) if text in line)
        return {"file": path, "line": number + 1, "column": lines[number].index(text) + 1}

    async def check(self, label, tool="find_references", **arguments):
        signs = {"=": "exact", "~": "override", "?": "possible"}
        expected = {
            (path, number, signs[mark[0]])
            for path, text in self.files.items()
            for number, line in enumerate(text.split("\n"), 1)
            if (comment := MARK.search(line))
            for mark in comment[0].lstrip("#/").split()
            if mark[1:] == label
        }
        assert expected, f"no line is marked {label}"
        hits = (await self.call(tool, **arguments)).data["locations"]
        assert {(hit["path"], hit["line"], hit["certainty"]) for hit in hits} == expected


def check_whole_files(navigator, paths):
    """A build resolves a file in one walk, with short cuts. A query resolves word by word."""
    for parsed in filter(None, map(navigator.files.parse, paths)):
        whole = Recorder(navigator.files, parsed).whole_file()
        by_word = Recorder(navigator.files, parsed)
        for word in sorted(set(WORD.findall(parsed.source.data.decode())), reverse=True):
            assert dict(whole.get(word, ())) == dict(by_word.word(word)), (parsed.path, word)


@pytest.fixture
async def code(root):
    """A project to test on. Afterwards it checks that a build would give the same answers."""
    async with open_clocked(root, time.monotonic) as (project, host):
        yield (code := Code(root, project))
        paths = [path for path, text in code.files.items() if len(text) < CHECKED_CHARACTERS]
        await host.index.ask(lambda view: view.navigate(partial(check_whole_files, paths=paths)))
