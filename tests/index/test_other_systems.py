"""What the index meets on Windows and macOS: their layouts, spellings and open files."""

import base64
import os
import re
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import psutil
import pytest

from index import test_installed_java as java
from index import test_installed_python as python
from kodine import open_project
from kodine.index.lsp import fallback
from kodine.index.lsp.translation import path_of
from kodine.workspace.storage import cache_home
from kodine.workspace.system import python_layout
from support.command import configure, write
from support.systems import IS_WINDOWS, MINDS_CASE, PROGRAM_SUFFIX, windows_only

pytestmark = pytest.mark.anyio


def test_each_spelling_of_a_servers_uri_names_one_path(root):
    write(root, {"Sub/a é.py": ""})
    usual = (root / "Sub/a é.py").as_uri()
    # This is how servers that are built on VS Code's library spell a drive.
    encoded = re.sub(r"///([A-Z]):", lambda drive: f"///{drive[1].lower()}%3A", usual)
    for uri in (usual, encoded, usual.replace("///", "/")):
        assert path_of(root, uri) == "Sub/a é.py"
    assert path_of(root, "jdt://contents/java.base/String.class") is None


def digest(text):
    return base64.urlsafe_b64encode(sha256(text.encode()).digest())[:8].decode()


@pytest.mark.parametrize("place", ["own", "base", "on PATH", "poetry", "pipenv", "editable"])
async def test_python_packages_are_found_as_windows_has_them(code, tmp_path, monkeypatch, place):
    code.write({"app.py": python.APP})
    prefix = code.root / ".venv"
    if place == "base":
        prefix = tmp_path / "Python312"
        settings = f"home = {prefix}\r\ninclude-system-site-packages = true\r\n"
        write(code.root / ".venv", {"pyvenv.cfg": settings, "Lib/site-packages/other.py": ""})
    elif place == "on PATH":
        prefix = tmp_path / "Python312"
        write(prefix, {f"{python_layout.PYTHON_NAMES[0]}{PROGRAM_SUFFIX}": ""})
        next(prefix.iterdir()).chmod(0o755)
        monkeypatch.delenv("CONDA_PREFIX")
        monkeypatch.setenv("PATH", f"{prefix}{os.pathsep}{os.environ['PATH']}")
    elif place == "poetry":
        name = f"app-{digest(str(code.root).lower() if IS_WINDOWS else str(code.root))}-py3.12"
        prefix = python_layout.poetry_cache(os.environ) / "virtualenvs" / name
    elif place == "pipenv":
        name = f"app-{digest(str(code.root / 'Pipfile'))}"
        prefix = python_layout.pipenv_store(os.environ) / name
    packages = prefix / "Lib/site-packages"
    if place == "editable":
        write(packages, {"boxes.pth": f"\ufeff{tmp_path / 'Zoë'}\r\n"})
        packages = tmp_path / "Zoë"
    write(prefix, {"python.exe": ""})
    write(packages, python.BOXES)
    await code.check("s", symbol="Item.ship")


async def test_a_module_is_not_taken_for_a_name_in_other_letter_case(code):
    code.write({"app.py": "import shop\n"})
    files = {"shop/__init__.py": "", "shop/cart.py": "def total(): ...\n"}
    python.install(code.root / ".venv", files)
    assert await python.places(code, symbol="shop.cart.total") == [("shop/cart.py", 1)]
    for name in ("shop.Cart.total", "Shop.cart.total"):
        assert "not defined" in await code.refusal("find_definition", symbol=name)


async def test_an_import_in_other_letter_case_is_followed_where_the_disk_allows_it(code):
    use = "import { pay } from './cart';\nimport './cart.css';\npay();\n"
    code.write({"Cart.css": "", "Cart.ts": "export function pay() {}\n", "use.ts": use})
    hits = (await code.call("find_references", symbol="pay", file="Cart.ts")).data["locations"]
    assert {hit["certainty"] for hit in hits} == {"possible" if MINDS_CASE else "exact"}
    if not MINDS_CASE:
        await code.call("move_file", path="Cart.ts", new_path="Basket.ts")
        await code.call("move_file", path="Cart.css", new_path="Basket.css")
        assert (code.root / "use.ts").read_text() == use.replace("cart", "Basket")


async def test_a_jdk_is_found_in_a_bundle_of_macos(code, tmp_path, monkeypatch):
    source = "package java.util;\npublic class Stack<E> { public E pop() { return null; } }\n"
    sources = tmp_path / "21.jdk/Contents/Home/lib/src.zip"
    members = {"java.base/java/util/Stack.java": source, "java.base/java/lang/Void.java": ""}
    java.pack(sources, members)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "21.jdk"))
    configure({"permission": {"external_directory": "allow"}})
    code.write({"A.java": "class A { java.util.Stack<A> all; }\n"})
    found = await code.call("find_definition", **code.at("A.java", "Stack"))
    assert "/java/util/Stack.java:2" in found.text


async def test_a_jar_is_not_held_open(code):
    jar = code.root / "lib/pairs-sources.jar"
    java.pack(jar, java.SOURCES)
    code.write({"Item.java": java.APP})
    await code.check("s", symbol="Item.ship")
    if IS_WINDOWS:
        jar.unlink()
    else:
        assert jar not in {Path(file.path) for file in psutil.Process().open_files()}


async def test_an_edit_that_keeps_the_size_and_the_time_of_writing_is_seen(code):
    code.write({"a.py": "def one(): ...\n"})
    os.utime(code.root / "a.py", (1e9, 1e9))
    assert await code.names("find_symbols", name="one") == ["one"]
    code.write({"a.py": "def two(): ...\n"})
    os.utime(code.root / "a.py", (1e9, 1e9))
    assert await code.names("find_symbols", name="two") == ["two"]


async def test_answers_go_on_while_another_version_holds_the_index_open(root, caplog):
    write(root, {"a.py": "def target(): ...\n"})

    async def answer():
        async with open_project(root) as project:
            return (await project.call("find_symbols", {"name": "target"})).text

    expected = await answer()
    (store,) = cache_home().glob("index/*.sqlite")
    with closing(sqlite3.connect(store)) as other:
        other.executescript("UPDATE definitions SET line = 9; PRAGMA user_version = 1")
        assert await answer() == expected
    assert ("Restart every Kodine" in caplog.text) == IS_WINDOWS


@windows_only("a limit of 32,767 characters on a command line")
async def test_many_files_and_words_are_searched_in_several_runs(code):
    names = [f"a_module_with_a_rather_long_name_{'x' * 60}_{number}" for number in range(330)]
    code.write({f"ui/{name}.ts": "export const size = 1;\n" for name in names})
    code.write({"main.ts": f"import {{ size }} from './ui/{names[-1]}';\nsize;\n"})
    found = await code.call("find_references", file=f"ui/{names[-1]}.ts", symbol="size")
    assert {hit["path"] for hit in found.data["locations"]} == {"main.ts"}
    assert "main.ts" in (await code.call("move_file", path="ui", new_path="v", dry_run=True)).text


@pytest.mark.thorough
async def test_jedi_recovers_from_a_cache_that_a_stopped_worker_left_unfinished(root):
    write(root, {"a.py": "super()\n"})
    sites = [fallback.Site("a.py", 1, 1)]
    ((first,),) = await fallback.definitions(root, sites, 60)
    cached = list(cache_home().glob("jedi/*/*.pkl"))
    assert cached
    for file in cached:
        file.write_bytes(b"")
    assert await fallback.definitions(root, sites, 60) == [[first]]
