"""edit_file with a list of edits, and replace_in_files."""

import codecs
import os
import random

import pytest

from support.acp_client import Acp
from support.changes import tree
from support.command import configure, write
from support.mcp_client import Mcp, accept, text_of

pytestmark = pytest.mark.anyio


def edits(project, *rows, **more):
    listed = [dict(zip(("old_string", "new_string", "path"), row, strict=False)) for row in rows]
    return project.call("edit_file", {"edits": listed, **more})


def replace(project, pattern, replacement, **more):
    return project.call(
        "replace_in_files", {"pattern": pattern, "replacement": replacement, **more}
    )


async def test_edits_build_on_each_other_across_files_and_are_undone_as_one(project, root):
    write(root, {"a": "one\r\ntwo\r\n", "b": "three\n"})
    os.link(root / "a", root / "twin")
    before = tree(root)
    rows = [("one", "1\n2"), ("three", "", "b"), ("2\ntwo", "2", "twin")]
    result = await edits(project, *rows, path="a", old_string="", new_string="")
    assert result.text == "Edited a at 2 places from line 1 (+2 -2).\nEdited b at line 1 (+1 -1)."
    assert [(root / name).read_bytes() for name in "ab"] == [b"1\r\n2\r\n", b"\n"]
    await project.call("undo_changes")
    assert tree(root) == before


async def test_one_bad_edit_is_named_and_stops_all(project, root):
    write(root, {"a": "one\n", "b": "two two\n"})
    before = tree(root)
    for row, says in [
        (("two", "2", "b"), "Edit 2 of 2 failed: old_string occurs 2 times in b"),
        (("one", "2", "a"), "Edit 2 of 2 failed: old_string is not in a as the earlier edits"),
        (("two", "2", "c"), "Edit 2 of 2 failed: c does not exist"),
        (("two", "2"), "`path` is missing for edit 2"),
        (("1", "one", "a"), "nothing to change"),
    ]:
        result = await edits(project, ("one", "1", "a"), row)
        assert result.is_error and says in result.text
    assert (await edits(project, ("one", "1", "a"), old_string="x", new_string="y")).is_error
    assert (await project.call("edit_file", {"path": "a", "old_string": "one"})).is_error
    assert tree(root) == before


async def test_replacements_in_each_mode(project, root):
    for before, mode, pattern, replacement, after in [
        ("a.b axb A.b\n", "literal", "a.b", r"$1 \n", "$1 \\n axb A.b\n"),
        ("a\r\nb\r\n", "literal", "a\nb", "b\n\na", "b\r\n\r\na\r\n"),
        ("k=v\n", "regex", r"(\w)=(?P<v>\w)", r"$1_\2${v}$v$$$&${x}", "k_vvv$k=v${x}\n"),
        ("a  \r\n\r\nb\t\r\n", "regex", r"\s+$", "", "a\r\n\r\nb\r\n"),
        ("a;x\r\nb\r\nc", "regex", r";[^\n]*\nb", r"\n", "a\r\n\r\nc"),
        ("a\nb", "regex", "$", ";", "a;\nb;"),
        ("a\r\nb", "regex", r"\A|\z", "-", "-a\r\nb-"),
        ("a\n b\nc", "regex", r"a[\s\n]+b", "-", "-\nc"),
        ("a\n b\nc", "regex", r"a[\w\W]*b", "-", "-\nc"),
        ("b\naa\nab\na", "regex", r"b*\b[\s\S]a+", "-", "---"),
        ("é😀\n", "regex", "x*", "-", "-é-😀-\n"),
        ("a" * 5000 + "!\nb\n", "regex", "^(a+)+$|b", "c", "a" * 5000 + "!\nc\n"),
    ]:
        write(root, {"f": before.encode()})
        assert not (await replace(project, pattern, replacement, mode=mode)).is_error
        assert (root / "f").read_bytes().decode() == after
    for pattern, replacement, says in [("(c)", "$2", "no group 2"), ("(?=c)", "", "Look-around")]:
        assert says in (await replace(project, pattern, replacement, mode="regex")).text


@pytest.mark.parametrize(
    ("name", "before", "pattern", "replacement", "after"),
    [
        (
            "a.py",
            "'é😀 f(0)'; f(f(1), [f()])",
            "f($$$A)",
            "g($$$A, z)",
            "'é😀 f(0)'; g(g(1, z), [g(z)], z)",
        ),
        (
            "a.py",
            "if a:\n  b\nelse:\n  c\n",
            "if $A:\n  $$$B",
            "if $A:\n  with d:\n    $$$B",
            "if a:\n  with d:\n    b\nelse:\n  c\n",
        ),
        ("a.py", "f(1, 2,)", "f($$$A)", "g($$$A, z)", "g(1, 2, z)"),
        ("a.py", "f(\n  1,\n  2,  # why\n)", "f($$$A)", "g($$$A)", "g(\n  1,\n  2,  # why\n)"),
        ("a.py", "f(1,  # why\n)\nf(2)", "f($$$A)", "g($$$A, z)", "f(1,  # why\n)\ng(2, z)"),
        ("a.js", "if (a) {\n  b()\n}", "if ($A) { $$$B }", "if (c) { $$$B }", "if (c) {\n  b()\n}"),
        ("a.js", "a + b + c", "$A + $B", "add($A, $B)", "add(add(a, b), c)"),
        ("a.js", "var a = 1;\nvar b = 2", "var $A = $B", "let $A = $B", "let a = 1;\nlet b = 2"),
        (
            "a.js",
            "if (a) { b() } else { c() }",
            "if ($A) { $$$B }",
            "if (!$A) { $$$B }",
            "if (!a) { b() } else { c() }",
        ),
        (
            "a.ts",
            "async function f(a) {}",
            "function f($$$A) {}",
            "function g($$$A) {}",
            "async function g(a) {}",
        ),
        (
            "a.go",
            "package a\nfunc f() { fmt.Println(1) }",
            "fmt.Println($A)",
            "log($A)",
            "package a\nfunc f() { log(1) }",
        ),
        (
            "a.py",
            "def f():\r\n    if a:\r\n        b('''\r\n        c''')\r\n        d()\r\n",
            "if $A:\n    $$$B",
            "if $A:\n    with lock:\n        $$$B",
            "def f():\r\n    if a:\r\n        with lock:\r\n"
            "            b('''\r\n        c''')\r\n            d()\r\n",
        ),
    ],
)
async def test_syntax_replacements(project, root, name, before, pattern, replacement, after):
    write(root, {name: before.encode()})
    assert not (await replace(project, pattern, replacement, mode="syntax")).is_error
    assert (root / name).read_bytes().decode() == after


async def test_a_syntax_replacement_never_drops_what_the_pattern_does_not_name(project, root):
    write(root, {"a.js": "f(1, 2)\nf(1, /* why */ 2)\n"})
    assert "does not name" in (await replace(project, "f($A)", "g($B)", mode="syntax")).text
    result = await replace(project, "f($A, $_)", "g($A)", mode="syntax")
    assert (root / "a.js").read_text() == "g(1)\nf(1, /* why */ 2)\n"
    assert "in the way: a.js:2" in result.text


async def test_the_answer_says_what_was_skipped_and_a_dry_run_writes_nothing(project, root):
    skipped = {"gen/a": "old", "data": b"old\0", ".env": "old", "node_modules/a": "old"}
    write(root, {".gitignore": "gen/", "a": "old old\n", **skipped})
    before = tree(root)
    preview = await replace(project, "old", "new", dry_run=True)
    assert "-old old\n+new new" in preview.text and tree(root) == before
    result = await replace(project, "old", "new")
    assert result.text.startswith("Replaced 2 matches in 1 file:\na at 2 places from line 1")
    for says in ("as binary: data.", "as ignored: gen/a.", "rules protect were left out"):
        assert says in result.text and says in preview.text
    assert [name for name, now in tree(root).items() if now != before[name]] == ["a"]
    missed = await replace(project, "absent", "new")
    assert missed.is_error and "rules protect were left out" in missed.text


async def test_one_file_that_cannot_be_changed_stops_all(project, root):
    configure({"permission": {"edit": {"locked/*": "deny"}}})
    write(root, {"a": "old", "latin": b"old \xe9", "locked/b": "old"})
    before = tree(root)
    assert (await replace(project, "old", "new")).text.startswith("Denied")
    assert "would refuse" in (await replace(project, "old", "new", dry_run=True)).text
    assert "because of latin" in (await replace(project, "old", "né", file_pattern="!b")).text
    assert tree(root) == before


@pytest.mark.parametrize("edit_rule", ["ask", {"*": "ask", "a": "deny"}])
async def test_a_refusal_does_not_tell_what_an_unread_file_holds(project, root, edit_rule):
    configure({"permission": {"read": "ask", "edit": edit_rule}})
    write(root, {"a": "secret"})
    for path in (".", "a"):
        hit, miss = [await replace(project, guess, "x", path=path) for guess in ("sec", "nope")]
        assert hit.is_error and hit.text == miss.text


def test_an_editors_unsaved_text_is_what_is_replaced(root, stage):
    write(root, {"a": "old\n", "b": "saved\n"})
    buffers = {"a": "typed\nold\n", "b": "typed old\n"}

    def save(params):
        buffers[os.path.basename(params["path"])] = params["content"]
        return {}

    handlers = {
        "fs/read_text_file": lambda params: {"content": buffers[os.path.basename(params["path"])]},
        "fs/write_text_file": save,
    }
    offers = {"fs": {"readTextFile": True, "writeTextFile": True}}
    arguments = {"pattern": "o(ld)", "replacement": "bo$1", "mode": "regex"}
    stage.plays([("replace_in_files", arguments)], "Done.")
    with Acp(root, offers=offers, handlers=handlers) as editor:
        editor.new()
        editor.prompt("Go")
    assert buffers == {"a": "typed\nbold\n", "b": "typed bold\n"}


def test_a_bulk_change_is_one_question_and_one_undo(root):
    write(root, {"a.py": "f(1)\n", "b.py": "f(2)\n"})
    before = tree(root)
    listed = [{"path": name, "old_string": "f", "new_string": "g"} for name in ("a.py", "b.py")]
    with Mcp(root, on_form=accept()) as client:
        for tool, arguments in [
            ("replace_in_files", {"pattern": "f(", "replacement": "g("}),
            ("edit_file", {"edits": listed}),
        ]:
            client.forms.clear()
            assert "b.py at line 1" in text_of(client.call(tool, **arguments))
            (form,) = client.forms
            assert "+g(1)" in form["message"] and "+g(2)" in form["message"]
            client.call("undo_changes")
            assert tree(root) == before


async def test_bulk_edits_change_no_byte_outside_their_matches_and_undo_restores_all(project, root):
    chance = random.Random(16)
    noise = ["a", " ", "\t", "é", "中", "\x0c", "\u2028", "$1", "\\1", "g(1)"]
    saved_as = [
        (b"", "", "utf-8", ["😀"]),
        (b"", "", "utf-8", ["\udce9", "\udca9 "]),
        (codecs.BOM_UTF8, "", "utf-8", ["😀"]),
        (codecs.BOM_UTF16_BE, "", "utf-16-be", ["😀"]),
        (b"", "# coding: gb18030 中\n", "gb18030", []),
    ]
    calls = [
        ("replace_in_files", {"pattern": "old(", "replacement": "newer("}),
        ("replace_in_files", {"pattern": r"old(\()", "replacement": "newer$1", "mode": "regex"}),
        ("replace_in_files", {"pattern": r"(?s)old(.)", "replacement": "newer$1", "mode": "regex"}),
        ("replace_in_files", {"pattern": "old($A)", "replacement": "newer($A)", "mode": "syntax"}),
        ("edit_file", {}),
    ]
    edit = {"old_string": "old(", "new_string": "newer(", "replace_all": True}
    for tool, arguments in calls:
        files, expected = {}, {}
        for number, (mark, text, encoding, extra) in enumerate(saved_as * 4):
            for _ in range(chance.randint(1, 6)):
                words = "".join(chance.choices(noise + extra, k=chance.randint(0, 8)))
                call = chance.choice(["old(1)", f"old(old('{words}'))", "old([1,\r\n2,\n3])"])
                text += f"'{words}'; {call} # {words}" + chance.choice(["\n", "\r\n"])
            text = text.rstrip("\r\n") if chance.random() < 0.3 else text
            files[f"{number}.py"] = mark + text.encode(encoding, "surrogateescape")
            text = text.replace("old", "newer")
            expected[f"{number}.py"] = mark + text.encode(encoding, "surrogateescape")
        write(root, files)
        listed = {"edits": [edit | {"path": name} for name in files]}
        result = await project.call(tool, arguments or listed)
        assert {name: (root / name).read_bytes() for name in files} == expected, result.text
        await project.call("undo_changes")
        assert {name: (root / name).read_bytes() for name in files} == files
