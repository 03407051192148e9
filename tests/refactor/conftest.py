import re
from textwrap import dedent

import pytest

from support.command import write


class Sources:
    """A project whose files are compared, whole, after each call."""

    def __init__(self, root, project):
        self.root, self.project = root, project

    def write(self, files):
        write(self.root, {name: plain(text) for name, text in files.items()})

    def read(self):
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in paths}

    async def call(self, tool, **arguments):
        result = await self.project.call(tool, arguments)
        assert not result.is_error, result.text
        return result

    async def refusal(self, tool, **arguments):
        before = self.read()
        result = await self.project.call(tool, arguments)
        assert result.is_error, result.text
        assert self.read() == before
        return result.text

    async def check_rename(self, files, old, new, **target):
        """`§` stands for the name wherever it must change, and `«a|b»` for other changes."""

        def spelled(name, side):
            def fill(text):
                return re.sub("«(.*?)\\|(.*?)»", rf"\{side}", text, flags=re.S).replace("§", name)

            return {fill(path): fill(plain(text)).encode() for path, text in files.items()}

        self.write(spelled(old, 1))
        result = await self.call("rename_symbol", new_name=new, **(target or {"symbol": old}))
        assert self.read() == spelled(new, 2)
        return result

    async def check_move(self, files, tool, **arguments):
        """`«a|b»` stands for what changes, in a path too. An empty path is an absent file."""

        def side(number):
            def fill(text):
                return re.sub("«(.*?)\\|(.*?)»", rf"\{number}", text, flags=re.S)

            return {fill(path): fill(plain(text)) for path, text in files.items() if fill(path)}

        write(self.root, {path: text.encode() for path, text in side(1).items()})
        result = await self.call(tool, **arguments)
        found, expected = self.read(), side(2)
        assert sorted(found) == sorted(expected)
        for path, text in expected.items():
            assert found[path].decode() == text, path
        return result


def plain(text):
    return dedent(text).lstrip("\n") if isinstance(text, str) else text


@pytest.fixture
def sources(root, project):
    return Sources(root, project)
