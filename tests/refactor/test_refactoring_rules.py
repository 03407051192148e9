import json
from dataclasses import replace

import pytest

from kodine import open_project
from kodine.config.options import ConfigOptions
from kodine.events import Origin, ToolCall
from kodine.gate import STALE, execute, prepare, run_call
from kodine.host import open_host
from kodine.tools.refactor.edit_symbol import EditSymbol
from kodine.tools.refactor.rename_symbol import RenameSymbol
from kodine.tools.user import Nobody
from support.command import configure, write

pytestmark = pytest.mark.anyio

FILES = {"a.py": "def f(): ...\n", "vault/b.py": "from a import f\nf('hunter2')\n"}
RENAME = {"symbol": "f", "new_name": "g"}


@pytest.fixture(autouse=True)
def files(root):
    write(root, FILES)


def is_untouched(root):
    return {name: (root / name).read_text() for name in FILES} == FILES


async def call(root, permission, tool, arguments, agent="build"):
    configure({"permission": permission})
    async with open_project(root, agent=agent) as project:
        return await project.call(tool, arguments)


async def test_one_file_that_may_not_be_edited_stops_it_all(root):
    result = await call(root, {"edit": {"vault/*": "deny"}}, "rename_symbol", RENAME)
    assert result.is_error
    assert is_untouched(root)


async def test_only_a_dry_run_goes_without_approval(root):
    assert "needs approval" in (await call(root, {}, "rename_symbol", RENAME, agent=None)).text
    dry = await call(root, {}, "rename_symbol", {**RENAME, "dry_run": True}, agent=None)
    assert dry.text.splitlines()[1:] == ["a.py:1", "vault/b.py:1,2"]
    assert is_untouched(root)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("rename_symbol", RENAME),
        ("edit_symbol", {"symbol": "f", "action": "delete"}),
        ("write_file", {"path": "a.py", "content": ""}),
    ],
)
async def test_a_file_that_may_not_be_read_is_left_out(root, tool, arguments):
    result = await call(root, {"read": {"vault/*": "deny"}}, tool, arguments)
    assert "left out" in result.text
    assert "vault" not in result.text + str(result.data)
    assert (root / "vault/b.py").read_text() == FILES["vault/b.py"]


async def test_overwriting_an_unreadable_file_tells_nothing_of_it(root):
    result = await call(root, {"read": "ask"}, "write_file", {"path": "a.py", "content": ""})
    assert "`f`" not in result.text


async def test_they_are_turned_off_with_the_code_tools(root):
    configure({"tools": {"lsp": False}})
    async with open_project(root, agent="build") as project:
        assert not {"rename_symbol", "edit_symbol"} & set(await project.tools())


def test_they_take_little_room_in_the_tool_list():
    tools = [(t.name, t.description, t.input_schema()) for t in (RenameSymbol(), EditSymbol())]
    assert len(json.dumps(tools, separators=(",", ":"))) <= 1400
    assert all(p["description"] for *_, schema in tools for p in schema["properties"].values())


@pytest.fixture
async def ctx(root):
    async with open_host(ConfigOptions.checked(root, None, False)) as host:
        yield await host.context(Origin("test"), host.new_caller(), Nobody("", says_yes=True))


async def test_a_new_user_that_appears_during_approval_makes_it_stale(root, ctx):
    prepared = await prepare(RenameSymbol(), ToolCall("1", "rename_symbol", RENAME), ctx)
    assert len(prepared.plan.changes) == 2
    write(root, {"c.py": "from a import f\n"})
    assert (await execute(prepared, "once", ctx)).text == STALE
    assert is_untouched(root)


class Buffers:
    """An editor with unsaved text."""

    def __init__(self, root, texts):
        self.contents = {root / name: text.encode() for name, text in texts.items()}

    async def read(self, path):
        return self.contents[path]

    async def write(self, change, *, exactly=False):
        self.contents[change.path] = change.after
        return change.after


async def test_unsaved_buffers_are_edited_as_they_are(root, ctx):
    texts = {"a.py": "f0 = 0\n\ndef f(): ...\n", "vault/b.py": "import a\nf = a.f()\n"}
    ctx = replace(ctx, files=Buffers(root, texts))
    renamed = await run_call(RenameSymbol(), ToolCall("1", "rename_symbol", RENAME), ctx)
    assert not renamed.is_error, renamed.text
    edit = {"file": "a.py", "symbol": "g", "action": "replace", "content": "def g(n): ..."}
    await run_call(EditSymbol(), ToolCall("2", "edit_symbol", edit), ctx)
    assert [*ctx.files.contents.values()] == [
        b"f0 = 0\n\ndef g(n): ...\n",
        b"import a\nf = a.g()\n",
    ]
    assert is_untouched(root)


MOVES = [
    ("move_file", {"path": "a.py", "new_path": "c.py"}),
    ("move_symbol", {"symbol": "f", "new_file": "c.py"}),
]


@pytest.mark.parametrize(("tool", "arguments"), MOVES)
async def test_a_move_obeys_the_rules_on_each_file(root, tool, arguments):
    for denied in ("vault/*", "c.py"):
        assert (await call(root, {"edit": {denied: "deny"}}, tool, arguments)).is_error
        assert is_untouched(root)
    result = await call(root, {"read": {"vault/*": "deny"}}, tool, arguments)
    assert "INCOMPLETE: files that could not be searched" in result.text
    assert "vault" not in result.text + json.dumps(result.data)


async def test_a_file_that_may_not_be_read_cannot_be_moved_into_view(root):
    arguments = {"path": "vault", "new_path": "open"}
    assert (await call(root, {"read": {"vault/b.py": "deny"}}, "move_file", arguments)).is_error
    assert is_untouched(root)


@pytest.mark.parametrize("dry_run", [False, True])
async def test_a_move_tells_nothing_of_the_names_of_protected_files(root, dry_run):
    async def refusal(path, new_path):
        arguments = {"path": path, "new_path": new_path, "dry_run": dry_run}
        result = await call(root, {"read": {"*/?.py": "deny"}}, "move_file", arguments)
        assert result.is_error
        return result.text

    assert "b.py" not in await refusal("vault", "open")
    absent = await refusal("a.py", "vault/c.py")
    assert await refusal("a.py", "vault/b.py") == absent.replace("c.py", "b.py")
