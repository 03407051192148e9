import base64
import os

import pytest

from support.command import configure, git, write
from support.pictures import picture
from support.systems import HAS_SYMLINKS, IS_WINDOWS, MINDS_CASE, needs_fifos

pytestmark = pytest.mark.anyio
PNG = picture()


async def read(project, path="f", **more):
    return await project.call("read_file", {"path": path, **more})


async def search(project, pattern, **more):
    return await project.call("search_files", {"pattern": pattern, **more})


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (b"\xef\xbb\xbfa\r\nb", "1\ta\n2\tb"),
        ("a\né\n".encode("utf-16"), "1\ta\n2\té"),
        ("a\x0cb\u2028c\n", "1\ta\x0cb\u2028c"),
        (
            b"ol\xe9\n",
            "1\tol\ufffd\n[f is not UTF-8. Each � stands for a byte of another encoding.]",
        ),
        (b"", "[f is empty]"),
    ],
)
async def test_lines_are_numbered(project, root, content, shown):
    write(root, {"f": content})
    assert (await read(project)).text == shown


async def test_pages_join_up_and_state_their_true_range(project, root):
    lines = [f"{n} " + "é" * 90 for n in range(1500)]
    write(root, {"f": "\n".join(lines)})
    seen, offset = [], 1
    while offset:
        page = (await read(project, offset=offset)).data
        seen += page["content"].split("\n")
        assert page["end_line"] == len(seen)
        offset = page.get("next_offset")
    assert seen == lines
    assert "only 1500 lines" in (await read(project, offset=2000)).text


async def test_a_huge_file_gives_its_first_page(project, root):
    write(root, {"f": "line\n" * 5000})
    os.truncate(root / "f", 1 << 30)
    result = await read(project, limit=3)
    assert result.text.startswith("1\tline\n2\tline\n3\tline\n[")
    assert "offset=4" in result.text


async def test_a_long_line_is_cut_and_marked(project, root):
    write(root, {"f": "x" * 3_000_000 + "needle\nnext\n"})
    first, second = (await read(project)).text.split("\n")
    assert "line cut" in first and len(first) < 2100
    assert second == "2\tnext"
    assert 0 < len((await search(project, "needle")).data["matches"][0]["text"]) < 400


@needs_fifos
async def test_a_pipe_is_refused_at_once(project, root):
    os.mkfifo(root / "f")
    assert "pipe" in (await read(project)).text
    assert "pipe" in (await search(project, "a", path="f")).text
    assert "pipe" in (await project.call("write_file", {"path": "f", "content": ""})).text


async def test_content_decides_what_a_file_is(project, root):
    write(root, {"pic.png": "not found", "a.txt": PNG, "b": b"a\0b", "c": "a" * 8191 + "é"})
    assert ((fake := await read(project, "pic.png")).text, fake.images) == ("1\tnot found", ())
    (image,) = (await read(project, "a.txt")).images
    assert (image.media_type, base64.b64decode(image.base64)) == ("image/png", PNG)
    assert "binary, 3 bytes" in (await read(project, "b")).text
    assert not (await read(project, "c")).is_error


async def test_a_name_that_only_looks_different_is_found(project, root):
    write(root, {"cafe\u0301/9\u202fAM.txt": "a", "Readme.md": "b"})
    assert (await read(project, "café/9 AM.txt")).text == "1\ta"
    said = (await read(project, "README.md")).text
    assert "Did you mean Readme.md?" in said if MINDS_CASE else said == "1\tb"


async def test_a_symbol_is_read_alone(project, root):
    write(
        root, {"m.py": "x = 1\n\nclass A:\n    @cached\n    def f(self):\n        pass\n\ny = 2\n"}
    )
    shown = (await read(project, "m.py", symbol="A.f")).text
    assert shown == "4\t    @cached\n5\t    def f(self):\n6\t        pass"


@pytest.mark.parametrize("is_repository", [False, True])
async def test_ignore_rules_apply_where_they_stand(project, root, is_repository):
    kept = ["src/build/a.py", "bin/run", "x1/a", ".github/ci.yml"]
    like_a_glob = "[x]1" if IS_WINDOWS else "[x]*"
    hidden = ["lib/.git/a", "web/node_modules/a", f"{like_a_glob}/a", "out/a"]
    write(root, dict.fromkeys(kept + hidden, "needle"))
    write(root, {f"{like_a_glob}/.gitignore": "*", ".gitignore": "out/"})
    if is_repository:
        git(root, "init")
        write(root, {"out/forced": "needle"})
        git(root, "add", "-f", "out/forced")
        kept.append("out/forced")
    assert {m["path"] for m in (await search(project, "needle")).data["matches"]} == set(kept)
    listed = await project.call("list_files", {"recursive": True})
    assert set(listed.data["files"]) == {*kept, ".gitignore"}


async def test_a_folder_lists_its_own_entries(project, root):
    write(root, {"a.py": "", "src/1/2/3/4/b.py": "", "dist/c": "", "x.log": ""})
    write(root, {".gitignore": "dist\n*.log\n", "node_modules/d": ""})
    (root / "empty").mkdir()
    result = await project.call("list_files")
    assert result.text == ".gitignore\na.py\nempty/\nsrc/\n[3 ignored, not shown.]"
    assert (await project.call("list_files", {"path": "dist"})).text == "dist/c"


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", ["a.py", "src/b.py"]),
        ("**/*.py", ["a.py", "src/b.py"]),
        ("src/*.{py,ts}", ["src/b.py", "src/c.ts"]),
        ("*.{py,t{s,sx}}", ["a.py", "src/b.py", "src/c.ts"]),
        ("!*.py", ["src/c.ts"]),
    ],
)
async def test_globs(project, root, pattern, found):
    write(root, dict.fromkeys(["a.py", "src/b.py", "src/c.ts", "node_modules/d.py"], "needle"))
    assert (await project.call("list_files", {"pattern": pattern})).data["files"] == found
    matches = (await search(project, "needle", file_pattern=pattern)).data["matches"]
    assert [match["path"] for match in matches] == found


async def test_search_pages_with_context(project, root):
    odd = "b c" if IS_WINDOWS else "b\nc"
    write(root, {"a": "1\r\nHit\r\nhit\r\n4\r\n5\r\n6\r\nhit", odd: "a\x0cb\u2028hit\n"})
    first = await search(project, "hit$", context=1, limit=2)
    assert first.text == "a-1-1\na:2:Hit\na:3:hit\na-4-4\n[1-2 of 4; 2 more from offset=2]"
    rest = (await search(project, "hit", offset=2)).data["matches"]
    assert [(m["path"], m["line"]) for m in rest] == [("a", 7), (odd, 1)]
    assert (await search(project, "Hit", case_sensitive=True)).data["total"] == 1


async def test_patterns_are_data(project, root):
    write(root, {"f": "a" * 5000 + "!\n--version\n"})
    assert (await search(project, "^(a+)+$")).text == "No matches."
    assert (await search(project, "--version")).text == "f:2:--version"
    broken = await search(project, "(unclosed")
    assert broken.is_error and "Mend the pattern" in broken.text


async def test_protected_files_stay_out_of_results_whether_or_not_they_match(project, root):
    configure({"permission": {"read": {"priv/*": "deny"}, "list": {"priv/*": "deny"}}})
    write(
        root, {".env": "KEY=s3cret", "priv/a.py": "s3cret = 1", "ok": "s3cret", ".envrc": "s3cret"}
    )
    if HAS_SYMLINKS:
        (root / "link").symlink_to(".env")
    hit, miss = await search(project, "s3cret"), await search(project, "absent")
    assert [match["path"] for match in hit.data["matches"]] == [".envrc", "ok"]
    assert hit.data["notes"] == miss.data["notes"] != []
    assert "priv/" not in (await project.call("find_symbols", {"name": "s3cret"})).text
    assert "priv/" not in (await project.call("list_files", {"recursive": True})).text
    for path in (".env", *["link"] * HAS_SYMLINKS, "priv/a.py"):
        guess = {"path": path, "old_string": "KEY=s3", "new_string": "x"}
        results = [await read(project, path), await search(project, ".", path=path)]
        for result in [*results, await project.call("edit_file", guess)]:
            assert result.is_error and "cret" not in result.text.replace("secrets", "")


async def test_a_deny_holds_below_an_outside_folder(project, root):
    write(root.parent, {"lib/open": "token", "lib/private/key": "token"})
    configure({"permission": {"external_directory": {"../lib": "allow", "../lib/private": "deny"}}})
    listed = await project.call("list_files", {"path": "../lib", "recursive": True})
    for result in (listed, await search(project, "token", path="../lib")):
        assert "lib/open" in result.text and "private" not in result.text
    assert (await project.call("run_command", {"command": "grep -r token ../lib"})).is_error
