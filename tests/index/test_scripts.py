"""A file with no suffix is a source file if its first line names an interpreter."""

import pytest

from kodine import open_project
from kodine.index.syntax.scripts import suffix_in
from support.command import write

pytestmark = pytest.mark.anyio

TOOL = "#!/usr/bin/env python3\nfrom shop import price\ndef main():\n    price()\n"


@pytest.mark.parametrize(
    ("line", "suffix"),
    [
        ("#!/usr/bin/python3.12 -u\r\nx", ".py"),
        ("\ufeff#! /usr/bin/env python", ".py"),
        ("#!/usr/bin/env -S uv run --script", ".py"),
        ("#!/usr/bin/env -S -u HOME LANG=C node --no-warnings", ".js"),
        ("#!/usr/bin/env -Sbash -e", ".sh"),
        ("#!/bin/sh", ".sh"),
        ("#!/usr/bin/env ruby", ".rb"),
        ("#!/usr/bin/php8.2", ".php"),
        ("#!/usr/bin/lua5.4", ".lua"),
        ("#!/usr/bin/perl -w python", ""),
        ("#!/usr/bin/env", ""),
        ("#!\npython", ""),
        ("\n#!/bin/sh", ""),
    ],
)
def test_first_lines(line, suffix):
    assert suffix_in(line.encode()) == suffix


async def test_every_tool_reads_a_script(code):
    code.write({"shop.py": "def price(): ...\n", "bin/tool": TOOL + "def _idle(): ...\n"})
    code.write({"v1.0/run": "#!/usr/bin/env node\nfunction go() {}\ngo() // =go\n"})
    code.write({"deploy": "#!/bin/bash\nship() { :; }\nship # ?ship\n"})
    code.write({"artisan": "#!/usr/bin/env php\r\n<?php\nfunction boot() {}\nboot(); // =boot\n"})
    await code.check("go", symbol="run.go")
    await code.check("boot", symbol="boot")
    await code.check("ship", symbol="ship")
    assert await code.names("document_symbols", file="bin/tool") == ["main", "_idle"]
    assert await code.names("find_definition", file="bin/tool", line=4) == ["price"]
    assert await code.names("trace_call_chains", symbol="price") == ["main"]
    assert await code.names("find_dead_code", file="bin") == ["_idle"]
    assert (await code.call("calculate_complexity", file="bin")).data["total"] == 2
    assert "price()" in (await code.call("read_file", path="bin/tool", symbol="main")).text
    assert "bin/tool" in (await code.call("project_map")).text
    assert "1 file for syntax" in (await code.call("diagnostics", path="bin")).text

    renamed = await code.call("rename_symbol", symbol="price", new_name="cost")
    assert renamed.data["complete"] and "price" not in (code.root / "bin/tool").read_text()
    gone = await code.call("write_file", path="shop.py", content="")
    assert "still used at bin/tool:2" in gone.text
    broken = await code.call(
        "edit_file", path="bin/tool", old_string="main():", new_string="main(:"
    )
    assert "New syntax error at bin/tool:3" in broken.text


async def test_a_file_that_gains_or_loses_the_line(code):
    async def users():
        found = (await code.call("find_references", symbol="price")).data
        return {hit["path"] for hit in found["locations"]}, {f["path"] for f in found["unread"]}

    code.write({"shop.py": "def price(): ...\n"})
    for text, expected in (
        (TOOL.partition("\n")[2], (set(), {"tool"})),
        (TOOL, ({"tool"}, set())),
        (TOOL.replace("python3", "bash"), (set(), {"tool"})),
        (TOOL, ({"tool"}, set())),
        (TOOL.replace("python3", "perl"), (set(), {"tool"})),
    ):
        write(code.root, {"tool": text})
        assert await users() == expected


async def test_two_projects_in_one_process(tmp_path):
    write(tmp_path / "a", {"tool": "#!/usr/bin/python\ndef go(): ...\ngo()\n"})
    write(tmp_path / "b", {"tool": "#!/bin/sh\ngo() { :; }\ngo\n"})
    async with open_project(tmp_path / "a") as first, open_project(tmp_path / "b") as second:
        for project, certainty in ((first, "exact"), (second, "possible"), (first, "exact")):
            found = await project.call("find_references", {"symbol": "go"})
            assert [hit["certainty"] for hit in found.data["locations"]] == [certainty]


async def test_scripts_are_found_before_and_after_a_build(root, project):
    filler = {f"m{n}.py": f"# {'x' * 20_000}\n" for n in range(40)}
    write(root, {**filler, "shop.py": "def price(): ...\n", "bin/my [tool]": TOOL})
    found = await project.call("find_symbols", {"name": "main"})
    assert [hit["path"] for hit in found.data["locations"]] == ["bin/my [tool]"]
    assert "shop.py (used by 1)" in (await project.call("project_map", {})).text
