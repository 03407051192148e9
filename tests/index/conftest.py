import re
from textwrap import dedent

import pytest

from kodine import open_project
from support.command import write

MARK = re.compile(r"(?:#|//) *(?:(=|~|\?)(\w+) *)+$")


class Code:
    """A project whose lines say what is expected of them, in a comment at their end.

    `=a` marks an exact hit for the query labelled `a`, `~a` an override and `?a` a possible one.
    """

    def __init__(self, root, project):
        self.root, self.project, self.files = root, project, {}

    def write(self, files):
        files = {name: dedent(text).lstrip("\n") for name, text in files.items()}
        self.files |= files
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


@pytest.fixture
async def code(root):
    async with open_project(root, agent="build") as project:
        yield Code(root, project)
