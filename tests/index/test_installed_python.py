"""Installed Python packages: types flow through them, and the tools show their code by name."""

import json
import shutil

import pytest

import kodine
from kodine.workspace.storage import cache_home
from support.command import write
from support.systems import needs_symlinks

pytestmark = pytest.mark.anyio

PACKAGES = "lib/python3.12/site-packages"
BOXES = {
    "boxes/__init__.py": "from .core import Box as Box, open_box\n",
    "boxes/core.py": '''from typing import Generic, TypeVar
T = TypeVar("T")
class Box(Generic[T]):
    def take(self, quickly=False) -> T:
        """Gives what is inside."""
    def ship(self): ...
def open_box(kind: type[T]) -> Box[T]: ...
''',
}
APP = """
from boxes import Box, open_box
class Item:
    def ship(self): ...
def send(box: Box[Item]):
    box.take().ship()  # =s =t ?p
    open_box(Item).take().ship()  # =s =t ?p
    box.ship()  # ?p
"""


def install(environment, files=BOXES):
    write(environment / PACKAGES, files)


async def places(code, **arguments):
    hits = (await code.call("find_definition", **arguments)).data["locations"]
    return [(hit["path"].partition("site-packages/")[2], hit["line"]) for hit in hits]


async def test_answers_follow_what_is_installed_at_the_moment(code):
    code.write({"app.py": APP})
    await code.check("p", symbol="Item.ship")
    install(code.root / ".venv")
    await code.check("s", symbol="Item.ship")
    await code.check("t", symbol="boxes.Box.take")
    shutil.rmtree(code.root / ".venv" / PACKAGES / "boxes")
    await code.check("p", symbol="Item.ship")
    install(code.root / ".venv", {"boxes.py": "\n\nclass Box: ...\n"})
    assert await places(code, symbol="boxes.Box") == [("boxes.py", 3)]


@pytest.mark.parametrize("place", ["activated", "of a part", "on a .pth path", "stubs"])
async def test_where_packages_are_found(code, tmp_path, monkeypatch, place):
    code.write({"api/app.py": APP, "api/pyproject.toml": ""})
    if place == "activated":
        install(tmp_path / "environment")
        monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "environment"))
    elif place == "of a part":
        install(code.root / "api/.venv")
    elif place == "on a .pth path":
        write(tmp_path / "checkout", BOXES)
        install(code.root / ".venv", {"boxes.pth": f"import os\n{tmp_path / 'checkout'}\n"})
    else:
        stubs = {name.replace("/", "-stubs/") + "i": text for name, text in BOXES.items()}
        install(code.root / ".venv", {**stubs, "boxes/__init__.py": "class Box: ...\n"})
    await code.check("s", symbol="Item.ship")


async def test_library_code_is_shown_by_name(code):
    code.write({"app.py": APP})
    install(code.root / ".venv")
    for name in ("boxes.Box.take", "boxes.core.Box.take", "Box.take", "take"):
        assert await places(code, symbol=name) == [("boxes/core.py", 4)]
    assert await places(code, **code.at("app.py", "take")) == [("boxes/core.py", 4)]
    assert "Gives what is inside." in (await code.call("find_definition", symbol="Box.take")).text
    source = await code.call("read_file", symbol="boxes.Box.take")
    assert (source.data["start_line"], source.data["end_line"]) == (4, 5)
    assert source.data["path"] == f".venv/{PACKAGES}/boxes/core.py"
    assert await code.names("document_symbols", symbol="boxes.Box") == [
        "Box",
        "Box.take",
        "Box.ship",
    ]
    assert "open_box" in await code.names("document_symbols", file="boxes.core")
    inside = {"file": source.data["path"], "line": 7, "symbol": "Box"}
    assert await places(code, **inside) == [("boxes/core.py", 3)]
    assert "not defined" in await code.refusal("read_file", symbol="boxes.Box.missing")
    assert "give `path`, or `symbol`" in await code.refusal("read_file")


async def test_the_standard_library_comes_from_typeshed(code):
    app = """
    import asyncio, collections, concurrent.futures, pathlib
    class Item:
        def exists(self): ...
    def check(done: concurrent.futures.Future[Item], waiting: asyncio.Queue[Item]):
        done.result().exists()  # =e
        waiting.get_nowait().exists()  # =e
        collections.ChainMap[str, Item]().maps
        pathlib.Path("a").parent.exists()
    """
    code.write({"app.py": app})
    await code.check("e", symbol="Item.exists")
    assert await code.names("find_definition", symbol="os.path.join") != []


async def test_a_library_is_never_changed(code):
    subclass = "class Crate(Box):\n    def ship(self): ...\n"
    code.write({"app.py": APP + subclass})
    install(code.root / ".venv")
    assert "from a library" in await code.refusal("rename_symbol", symbol="Box.take", new_name="x")
    refusal = await code.refusal("rename_symbol", symbol="Crate.ship", new_name="post")
    assert "overrides Box.ship of a library" in refusal
    assert await code.names("find_implementations", symbol="Box") == ["Crate"]
    assert await code.names("find_callees", symbol="send") == ["Item.ship"]


async def test_projects_share_the_summaries(code, tmp_path):
    code.write({"app.py": APP})
    install(code.root / ".venv")
    await code.check("s", symbol="Item.ship")
    entries = set((cache_home() / "libraries").iterdir())
    other = shutil.copytree(code.root, tmp_path / "other")
    async with kodine.open_project(other) as project:
        found = await project.call("find_definition", {"symbol": "boxes.core"})
    assert found.data["locations"][0]["path"] == f".venv/{PACKAGES}/boxes/core.py"
    assert set((cache_home() / "libraries").iterdir()) == entries != set()


@pytest.mark.parametrize("rules", [{"external_directory": "deny"}, {"read": {"*/boxes/*": "deny"}}])
async def test_the_rules_hold_for_library_code(root, tmp_path, monkeypatch, rules):
    write(root, {"app.py": APP, "kodine.json": json.dumps({"permission": rules})})
    install(tmp_path / "environment")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "environment"))
    async with kodine.open_project(root, agent="build") as project:
        for tool in ("find_definition", "read_file", "document_symbols", "find_references"):
            text = (await project.call(tool, {"symbol": "boxes.Box.take"})).text
            assert "quickly" not in text and "permission rules protect" in text, tool


async def test_reading_a_library_outside_the_project_asks(code, tmp_path, monkeypatch):
    code.write({"app.py": APP})
    install(tmp_path / "environment")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "environment"))
    assert "external_directory" in await code.refusal("read_file", symbol="boxes.Box.take")


async def test_types_flow_through_protocols_aliases_and_await(code):
    app = """
    import asyncio, random
    from typing import Annotated, Generic, TypeVar
    T = TypeVar("T")
    Checked = Annotated[list[T], "checked"]
    class Job:
        def cancel(self): ...
    class Other:
        def cancel(self): ...
    class JobQueue(Generic[T]):
        def top(self) -> T: ...
    class Repository(Generic[T]):
        def __init__(self, model: type[T]):
            self.model = model
    async def make() -> Job: ...
    async def f(jobs: list[Job], checked: Checked[Job], task: asyncio.Task[Job], one: Job | Other):
        random.choice(jobs).cancel()  # =c
        checked[0].cancel()  # =c
        task.cancel()
        (await task).cancel()  # =c
        (await asyncio.create_task(make())).cancel()  # =c
        JobQueue[Job]().top().cancel()  # =c
        Repository(Job).model().cancel()  # =c
        Repository(Job).model.cancel  # =c
        other: Other = one
        other.cancel()
    """
    code.write({"app.py": app})
    await code.check("c", symbol="Job.cancel")


async def test_an_installed_library_takes_no_use_away(code):
    library = """class Column:
    def label(self): ...
class Base:
    def __init__(self, only, /, **data): ...
"""
    install(code.root / ".venv", {"orm.py": library, "helpers.py": "def tidy(): ...\n"})
    app = """
    import orm
    from helpers import tidy  # ?t
    class Role:
        def label(self): ...
    class User(orm.Base):
        role = orm.Column()
        data: int
        only: int
    User(0, data=1, only=2).role.label()  # ?l =d =o
    """
    code.write({"app.py": app, "tools/helpers.py": "def tidy(): ...\n"})
    symbols = {"l": "Role.label", "t": "tools.helpers.tidy", "d": "User.data", "o": "User.only"}
    for label, symbol in symbols.items():
        await code.check(label, symbol=symbol)


@needs_symlinks
async def test_a_link_or_a_route_does_not_show_a_protected_file(root):
    app = 'from secret.keys import KEY\n@app.get(KEY + "/x")\ndef hook(): ...\n'
    rules = json.dumps({"permission": {"read": {"secret/*": "deny"}}})
    write(root, {"app.py": app, "secret/keys.py": 'KEY = "/hunter2"\n', "kodine.json": rules})
    install(root / ".venv")
    (root / ".venv" / PACKAGES / "vault").symlink_to(root / "secret")
    async with kodine.open_project(root, agent="build") as project:
        linked = await project.call("find_definition", {"symbol": "vault.keys.KEY"})
        routes = await project.call("find_symbols", {"name": "/"})
    for text in (linked.text, routes.text):
        assert "hunter2" not in text and "permission rules protect" in text


async def test_a_library_s_method_on_a_sibling_class_is_no_use_of_an_override(code):
    install(code.root / ".venv")
    source = """
    from boxes import Box
    class Crate(Box):
        def ship(self):
            super().ship()
    class Drum(Box): ...
    class Barrel(Crate): ...
    def send(box: Box, drum: Drum, barrel: Barrel):
        box.ship()  # ?s
        drum.ship()
        barrel.ship()  # =s
    """
    code.write({"app.py": source})
    await code.check("s", symbol="Crate.ship")
