"""Search modes, and searches and globs that must not miss in silence."""

import pytest

from support.command import configure, git, write

pytestmark = pytest.mark.anyio
GBK = "# -*- coding: gbk -*-\nname = '你好'\n".encode("gbk")


async def search(project, pattern, **more):
    return await project.call("search_files", {"pattern": pattern, **more})


async def found(project, glob):
    """The files that the glob takes in, on which list_files and search_files must agree."""
    listed = (await project.call("list_files", {"pattern": glob})).data["files"]
    assert (await search(project, "needle", file_pattern=glob, files_only=True)).data[
        "files"
    ] == listed
    return listed


async def test_brackets_are_literal_where_a_name_has_them(project, root):
    names = [
        "app/[locale]/a/p.tsx",
        "app/l/a/p.tsx",
        "app/[[...sign-in]]/p.tsx",
        "[id].vue",
        "i.vue",
    ]
    write(root, dict.fromkeys([*names, "a.c", "a.h"], "needle"))
    assert await found(project, "app/[locale]/**/*.tsx") == names[:1]
    assert await found(project, r"app/\[locale\]/**") == names[:1]
    assert await found(project, "app/[[...sign-in]]/*") == [names[2]]
    assert await found(project, "[id].*") == ["[id].vue"]
    assert await found(project, "*.[ch]") == ["a.c", "a.h"]
    for result in (
        await project.call("list_files", {"pattern": "[z-a]/*"}),
        await search(project, "needle", file_pattern="[z-a]/*"),
    ):
        assert result.is_error and "not a valid glob" in result.text


async def test_a_list_of_globs(project, root):
    write(root, dict.fromkeys(["a.ts", "b.tsx", "c.d.ts", "d.py", "x, y.txt"], "needle"))
    for glob in ("*.ts,*.tsx", "*.ts, *.tsx", "*.ts *.tsx", "*.ts|*.tsx", "*.{ts,js};*.tsx"):
        assert await found(project, glob) == ["a.ts", "b.tsx", "c.d.ts"]
    assert await found(project, "*.ts,!*.d.ts") == ["a.ts"]
    assert await found(project, "x, y.txt") == ["x, y.txt"]


async def test_a_miss_says_that_ignored_files_were_skipped(project, root):
    configure({"permission": {"read": {"*/key.py": "deny"}, "glob": {"*/key.py": "deny"}}})
    write(root, {".gitignore": "gen/", "gen/a.py": "needle", "gen/key.py": "", "b.py": ""})
    listed = await project.call("list_files", {"pattern": "gen/*.py"})
    for result in (listed, await search(project, "needle", file_pattern="gen/*.py")):
        assert "only ignored files: gen/a.py. Give their folder as `path`" in result.text
    assert "Ignored files were skipped" in (await search(project, "needle")).text
    assert "gen/a.py:1:needle" in (await search(project, "needle", path="gen")).text


async def test_a_project_that_an_outer_repository_ignores_is_searched(project, root):
    git(root.parent, "init")
    write(root.parent, {".gitignore": "*"})
    write(root, {"src/a.py": "needle", ".gitignore": "out/", "out/b.py": "needle"})
    assert await found(project, "*.py") == ["src/a.py"]
    assert "src/" in (await project.call("list_files")).data["files"]


async def test_an_ignored_folder_that_is_named_outright_is_searched(project, root):
    library = ".venv/lib/site-packages/lib1"
    write(root, {".venv/.gitignore": "*", f"{library}/core.py": "needle", "a.py": ""})
    for path in (".venv", library):
        for mode in ("regex", "syntax"):
            result = await search(project, "needle", path=path, mode=mode)
            assert result.text.startswith(f"{library}/core.py:1:needle\n[Ignore rules hide")
    assert (await project.call("list_files", {"path": library})).data["total"] == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_a_match_far_along_a_line_is_shown_and_can_be_read(project, root, encoding):
    write(root, {"f": ("first\n" + "é" * 2999 + "needle" + "z" * 3000 + "\n").encode(encoding)})
    for multiline in (False, True):
        text = (await search(project, "needle", multiline=multiline)).text
        assert text == f"f:2:[from column 2920] …{'é' * 80}needle{'z' * 164}…"
    assert "offset=2 column=2001]" in (await project.call("read_file", {"path": "f"})).text
    rest = await project.call("read_file", {"path": "f", "offset": 2, "column": 3000})
    assert rest.text.startswith("2\tneedlez") and "offset=2 column=5000]" in rest.text
    assert (await project.call("read_file", {"path": "f", "column": 50})).is_error


async def test_a_declared_encoding_is_read_searched_and_kept(project, root):
    write(root, {"a.py": GBK, "b.txt": "你好".encode("gbk"), "c.txt": "你好"})
    assert "name = '你好'" in (await project.call("read_file", {"path": "a.py"})).text
    result = await search(project, "你好")
    assert [match["text"] for match in result.data["matches"]] == ["name = '你好'", "你好"]
    assert "only ASCII text can be found in: b.txt" in result.text

    edit = {"path": "a.py", "old_string": "你好", "new_string": "再见"}
    await project.call("edit_file", edit)
    assert (root / "a.py").read_bytes() == GBK.replace("你好".encode("gbk"), "再见".encode("gbk"))
    refused = await project.call("edit_file", edit | {"old_string": "name", "new_string": "😀"})
    assert "saved as gbk" in refused.text
    await project.call("write_file", {"path": "a.py", "content": GBK.decode("gbk")})
    assert (root / "a.py").read_bytes() == GBK
    await project.call("write_file", {"path": "a.py", "content": "name = '你好'\n"})
    assert (root / "a.py").read_text() == "name = '你好'\n"


async def test_literal_and_multiline_searches(project, root):
    write(root, {"a": "f(x)\r\n  fx\r\nend\r\n", "b": "f(x)\nf(x)\n"})
    assert (await search(project, "F(x)", mode="literal", files_only=True)).text == "a\nb"
    for arguments in (
        {"pattern": "x)\n  f", "mode": "literal"},
        {"pattern": r"x\)\n\s+f"},
        {"pattern": r"x\)\r\n\s+f"},
        {"pattern": r"\(.* f", "multiline": True},
    ):
        result = await search(project, context=1, **arguments)
        assert result.text.partition("\n[")[0] == "a:1:f(x)\na:2:  fx\na-3-end"
        assert (result.data["total"], result.data["matches"][0]["end_line"]) == (1, 2)
    assert (await search(project, r"\(.* f")).text == "No matches."


async def test_a_syntax_search(project, root):
    files = {
        "a.py": "é = '😀 log(1)'\nlog(\n    1)\nlog(1, 2)\n",
        "b.go": "package b\nfunc f() { log(1) }\n",
        "c.c": "void f() { log(1); }\n",
        "d.dart": "void f() { log(1); }\n",
        "e.txt": "log(1)\n",
        ".env.py": "log(1)\n",
    }
    write(root, files)
    result = await search(project, "log($A)", mode="syntax")
    places = [(match["path"], match["line"]) for match in result.data["matches"]]
    assert places == [("a.py", 2), ("b.go", 2), ("c.c", 1), ("d.dart", 1)]
    assert "no grammar for a syntax pattern: e.txt" in result.text and "protect" in result.text
    for broken in ("log(", "log(1)\nlog(2)"):
        result = await search(project, broken, mode="syntax", path="a.py")
        assert result.is_error and "not valid python" in result.text


@pytest.mark.parametrize(
    ("pattern", "alone", "spanning"),
    [
        (r"foo[\s\S]*bar", [(1, None)], [(1, 3)]),
        (r"(?s)foo.*bar", [(1, None)], [(1, 3)]),
        (r"\Afoo", [(1, None), (2, None)], [(1, 1)]),
        (r"foo[\s\n]+bar", [], [(2, 3)]),
    ],
)
async def test_a_regex_that_fits_one_line_spans_lines_only_with_multiline(
    project, root, pattern, alone, spanning
):
    write(root, {"a": "foo x bar\nfoo\nbar\n"})
    for multiline, expected in ((False, alone), (True, spanning)):
        result = await search(project, pattern, multiline=multiline)
        assert [(hit["line"], hit.get("end_line")) for hit in result.data["matches"]] == expected
        assert ("set `multiline`" in result.text) != multiline


async def test_a_search_says_what_it_cannot_tell(project, root):
    write(root, {"a": "needle\n", "b": b"needle\0"})
    assert "LF and CRLF alike" in (await search(project, r"needle\r\n")).text
    assert "The file is binary" in (await search(project, "needle", path="b")).text
    refused = await search(project, "(", multiline=True)
    assert "unclosed group" in refused.text and "x00" not in refused.text


async def test_a_comma_in_a_name_does_not_split_the_glob(project, root):
    write(root, dict.fromkeys(["a, b/c.py", "b/d.py"], "needle"))
    assert await found(project, "a, b/*.py") == ["a, b/c.py"]
    assert await found(project, "!a, b/*.{py,ts}") == ["b/d.py"]
    assert await found(project, "c.py, b/*.py") == ["a, b/c.py", "b/d.py"]
    assert await found(project, ",") == []
    assert await found(project, ",".join(f"*{letter}.py" for letter in "defghijklmnopq")) == [
        "b/d.py"
    ]


async def test_an_ascii_pattern_shows_its_line_in_the_declared_encoding(project, root):
    write(root, {"a.py": GBK})
    assert (await search(project, "name")).text == "a.py:2:name = '你好'"


async def test_an_edit_leaves_a_file_in_the_encoding_that_it_declares(project, root):
    plain = "# coding: gbk\nname = 'x'\n"
    write(root, {"a.py": plain, "b.py": plain, "c.py": plain, "quoted.md": plain, "d.py": GBK})

    async def edit(path, old, new):
        return await project.call("edit_file", {"path": path, "old_string": old, "new_string": new})

    new = plain.replace("x", "你好")
    await edit("a.py", "x", "你好")
    await project.call("write_file", {"path": "b.py", "content": new})
    assert (root / "a.py").read_bytes() == (root / "b.py").read_bytes() == new.encode("gbk")
    await edit("c.py", "gbk\nname = 'x'", "utf-8\nname = '你好'")
    assert (root / "c.py").read_text() == new.replace("gbk", "utf-8")
    await edit("quoted.md", "x", "你好")
    assert (root / "quoted.md").read_text() == new
    write(root, {"page.py": "page = '<meta charset=gbk>x'\n"})
    await edit("page.py", "x", "你好")
    assert (root / "page.py").read_text() == "page = '<meta charset=gbk>你好'\n"

    assert "would no longer declare" in (await edit("d.py", "gbk", "utf-8")).text
    assert (root / "d.py").read_bytes() == GBK


async def test_tracked_files_that_are_ignored_may_outgrow_a_command_line(project, root):
    names = [f"out/{number:03}{'x' * 100}" for number in range(300)]
    write(root, dict.fromkeys([*names, "kept"], "needle\n") | {".gitignore": "out/\n"})
    git(root, "init")
    git(root, "add", "--force", ".")
    found = await project.call("search_files", {"pattern": "needle"})
    assert (found.data["total"], found.data["notes"]) == (301, [])
