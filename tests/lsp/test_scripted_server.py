import json
import shlex
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

from kodine import open_project
from kodine.workspace.storage import cache_home
from support.command import KODINE, configure, eventually, is_gone, write
from support.systems import IS_WINDOWS

pytestmark = pytest.mark.anyio

TOYS = {"a.toy": "\ufeff😀 def greet\r\n", "sub/b é.toy": "def main\n😀😀 greet BAD\n"}
DUCKS = "class Duck:\n    def quack(self): ...\ndef call(bird):\n    bird.quack()\n"


class Toy:
    def __init__(self, log):
        self._log = log

    def settings(self, mode="pull", **more):
        command = [sys.executable, str(Path(__file__).with_name("scripted_server.py")), mode]
        entry = {"command": command, "extensions": [".toy"], "env": {"LOG": str(self._log)}}
        return {"lsp": {"toy": {**entry, **more}}}

    def heard(self):
        lines = self._log.read_text().split("\n")[:-1] if self._log.exists() else []
        return [json.loads(line) for line in lines]

    def pids(self):
        return [pid for entry in self.heard() for pid in entry.get("pids", ())]


@pytest.fixture
def toy(tmp_path, root):
    write(root, TOYS)
    return Toy(tmp_path / "log")


async def call(project, tool, **arguments):
    result = await project.call(tool, arguments)
    assert not result.is_error, result.text
    return result


async def places(project, tool, **arguments):
    data = (await call(project, tool, **arguments)).data
    hits = data["diagnostics" if tool == "diagnostics" else "locations"]
    return [(hit["path"], hit["line"], hit["column"]) for hit in hits]


async def test_without_a_server_syntax_errors_are_reported(root, project):
    write(root, {"a.py": "x = 1\ny = ('é', 1 2)\n", "B.java": "class B { int x }", "c.toy": ""})
    result = await call(project, "diagnostics", path=".")
    assert "B.java:1:1 error: missing `;`" in result.text and "\na.py:2:" in result.text
    assert "Checked 2 files for syntax only" in result.text
    assert "set up a server" in (await project.call("diagnostics", {"path": "c.toy"})).text


@pytest.mark.parametrize("mode", ["pull", "push"])
async def test_diagnostics_follow_the_files(root, project, toy, mode):
    configure(toy.settings(mode))
    result = await call(project, "diagnostics", path=".")
    assert result.text == "sub/b é.toy:2:10 error: bad word [7]\n[Checked 2 files with toy.]"
    (root / "sub/b é.toy").unlink()
    write(root, {"a.toy": "BAD\n", "c.toy": "\n BAD\n"})
    assert await places(project, "diagnostics", path=".") == [("a.toy", 1, 1), ("c.toy", 2, 2)]
    batches = [m["params"]["changes"] for m in toy.heard() if "Watched" in m.get("method", "")]
    events = {(change["uri"].rpartition("/")[2], change["type"]) for change in batches[-1]}
    assert events == {("b%20%C3%A9.toy", 3), ("a.toy", 2), ("c.toy", 1)}
    assert len(toy.pids()) == 2


async def test_a_published_error_stands_until_it_is_replaced(root, project, toy):
    configure(toy.settings("both"))
    for files, messages, is_old in [
        ({"a.toy": "BAD LATE!\n"}, ["bad\n word", "late"], False),
        ({"build.log": "done\n"}, ["bad\n word", "late"], True),
        ({"a.toy": "\n"}, ["late"], True),
        ({"a.toy": "LATE\n"}, [], False),
    ]:
        write(root, files)
        result = await call(project, "diagnostics", path="a.toy")
        assert [found["message"] for found in result.data["diagnostics"]] == messages
        assert ("nothing new since the last change" in result.text) == is_old


async def test_jdtls_is_kept_out_of_the_project_and_told_its_source_folders(tmp_path, toy):
    entry = toy.settings()["lsp"]["toy"]
    if IS_WINDOWS:
        launcher = tmp_path / "jdtls.bat"
        launcher.write_text(f"@{subprocess.list2cmdline(entry['command'])} %*\n")
    else:
        launcher = tmp_path / "jdtls"
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join(entry["command"])} "$@"\n')
    launcher.chmod(0o755)
    own = {"java": {"project": {"encoding": "ignore"}}}
    configure(
        {"lsp": {"jdtls": {"command": [str(launcher)], "env": entry["env"], "initialization": own}}}
    )
    java = {"src/a/A.java": "/*\npackage b;\n*/\npackage a;\n", "x/Lost.java": "package y;\n"}
    for folder, build_files in (("plain", {}), ("maven", {"pom.xml": "<project/>"})):
        root = tmp_path / folder / "app"
        write(root, java | build_files)
        async with open_project(root) as project:
            await call(project, "diagnostics", path=".")
            write(root, {"Top.java": "class Top {}\n"})
            await call(project, "diagnostics", path=".")

    first, second = (entry["arguments"] for entry in toy.heard() if "arguments" in entry)
    assert first[:2] == [
        "--jvm-arg=-Djava.import.generatesMetadataFilesAtProjectRoot=false",
        "-data",
    ]
    assert first[2] != second[2] and Path(first[2]).is_relative_to(cache_home())
    sent = [m["params"] for m in toy.heard() if "params" in m]
    at_start = [p["initializationOptions"]["settings"] for p in sent if "capabilities" in p]
    later = [p["settings"] for p in sent if "settings" in p]
    assert [settings["java"]["project"] for settings in later] == [
        {"encoding": "ignore", "sourcePaths": ["src"]},
        {"encoding": "ignore", "sourcePaths": [".", "src"]},
        {"encoding": "ignore"},
    ]
    assert at_start == later[::2] and later[2]["java"]["autobuild"] == {"enabled": False}


async def test_a_language_with_no_grammar(project, toy):
    configure(toy.settings(initialization={"toy": {"level": 3}}))
    await call(project, "find_symbols", name="unheard_of")
    assert not toy.heard()
    home, use = ("a.toy", 1, 7), ("sub/b é.toy", 2, 4)
    assert await places(project, "document_symbols", file="a.toy") == [home]
    assert await places(project, "find_symbols", name="greet") == [home]
    assert await places(project, "find_definition", file=use[0], line=2, column=6) == [home]
    assert await places(project, "find_definition", symbol="greet") == [home]
    assert await places(project, "find_references", symbol="greet") == [use]
    assert await places(project, "find_references", symbol="greet", file="a.toy") == [use]
    vague = await project.call("find_references", {"file": use[0], "line": 2})
    assert vague.is_error and "`symbol` or `column`" in vague.text
    replies = {message.get("id"): message.get("result") for message in toy.heard()}
    assert replies["edit"]["applied"] is False and replies["settings"] == [3]


async def test_a_server_comes_before_a_language_that_is_read_by_name(root, project, toy):
    write(root, {"a.rb": "def greet\nend\n", "b.rb": "greet\n"})

    async def hits(tool, **arguments):
        result = await call(project, tool, **arguments)
        return [(hit["path"], hit["certainty"]) for hit in result.data["locations"]], result.text

    configure(toy.settings(extensions=[".rb"]))
    assert (await hits("find_references", symbol="greet"))[0] == [("b.rb", "exact")]
    assert (await hits("find_definition", file="b.rb", line=1))[0] == [("a.rb", "exact")]
    assert (await hits("find_symbols", name="greet"))[0] == [("a.rb", "exact")]

    configure(toy.settings(extensions=[".rb"], command=["no-such-server"]))
    for tool, arguments, expected in (
        ("find_references", {"symbol": "greet"}, ("b.rb", "possible")),
        ("find_definition", {"file": "b.rb", "line": 1}, ("a.rb", "possible")),
        ("document_symbols", {"file": "a.rb"}, ("a.rb", "exact")),
    ):
        found, text = await hits(tool, **arguments)
        assert found == [expected]
        assert "`no-such-server` was not found" in text and "the index's answer" in text


async def test_protected_files_are_left_out(project, toy):
    configure({**toy.settings(), "permission": {"read": {"sub/*": "deny"}}})
    await call(project, "document_symbols", file="a.toy")
    for tool, arguments in (
        ("diagnostics", {"path": "."}),
        ("find_references", {"symbol": "greet"}),
    ):
        result = await call(project, tool, **arguments)
        assert "sub/" not in f"{result}" and "were left out" in result.text


async def test_a_server_is_the_second_opinion(root, project, toy):
    write(root, {"ducks.py": DUCKS})
    configure(toy.settings(extensions=["PY"]))
    result = await call(project, "find_references", symbol="Duck.quack", deep=True)
    assert [hit["certainty"] for hit in result.data["locations"]] == ["exact"]
    assert "toy checked 1 of 1" in result.text


@pytest.mark.parametrize(
    ("mode", "more", "words"),
    [
        ("crash", {}, "ended with code 1: out of luck"),
        ("slow", {"timeout": 0.5}, "no answer in 0.5 s"),
        ("noise", {}, "does not speak"),
        ("shapeless", {}, "could not be read"),
        ("pull", {"command": ["no-such-server"]}, "`no-such-server` was not found"),
    ],
)
async def test_a_failing_server_gives_way_to_the_index(root, project, toy, mode, more, words):
    write(root, {"a.ts": "class A { go() {} }\nfunction f(x) { x.go() }\nlet y = (1;\n"})
    configure(toy.settings(mode, extensions=[".ts"], **more))
    checked = await call(project, "diagnostics", path="a.ts")
    assert words in checked.text and "a.ts:3:" in checked.text and "syntax only" in checked.text
    found = await call(project, "find_references", symbol="A.go", deep=True)
    assert words in found.text and "a.ts:2 [possible]" in found.text


async def test_a_server_that_keeps_crashing_is_left_off_until_its_settings_change(project, toy):
    configure(toy.settings("crash"))
    for _ in range(5):
        result = await project.call("diagnostics", {"path": "a.toy"})
    assert result.is_error and "left off" in result.text and len(toy.pids()) == 6
    configure(toy.settings())
    await call(project, "diagnostics", path="a.toy")
    configure(toy.settings(disabled=True))
    assert (await project.call("diagnostics", {"path": "a.toy"})).is_error
    await anyio.to_thread.run_sync(eventually, lambda: all(map(is_gone, toy.pids())))


async def test_a_projects_server_waits_for_trust_and_ends_with_the_host(root, project, toy):
    write(root, {"kodine.json": toy.settings()})
    assert (await project.call("diagnostics", {"path": "a.toy"})).is_error and not toy.heard()
    async with open_project(root, trust=True) as trusted:
        await call(trusted, "diagnostics", path="a.toy")
        assert not any(map(is_gone, toy.pids()))
    assert all(map(is_gone, toy.pids()))


def test_a_server_ends_when_kodine_is_killed(root, toy):
    configure(toy.settings("slow", timeout=60))
    with subprocess.Popen([KODINE, "call", "diagnostics", "path=a.toy"], cwd=root) as kodine:
        eventually(lambda: len(toy.heard()) > 2)
        kodine.kill()
    eventually(lambda: all(map(is_gone, toy.pids())))
