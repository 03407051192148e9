import codecs
import os
import random
import subprocess

import anyio
import pytest

from support.command import KODINE, write
from support.systems import needs_file_modes, needs_posix, needs_symlinks

pytestmark = pytest.mark.anyio
BOM = codecs.BOM_UTF8


async def edit(project, old, new, path="f", **more):
    arguments = {"path": path, "old_string": old, "new_string": new}
    return await project.call("edit_file", arguments | more)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "x\ny", b"x\r\ny\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\r\nb\r\n", "a", "x\ny", b"x\r\ny\r\nb\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"1\n2\r\n3\n4", "3", "x", b"1\n2\r\nx\n4"),
        (b"1\n2\r\n3\n4", "1\n2\n3", "0\n1\n2\nx", b"0\n1\n2\r\nx\n4"),
        (b"a\rb\n", "b", "c", b"a\rc\n"),
        (BOM + b"a\n", "a", "b", BOM + b"b\n"),
        (BOM + b"a\n", "a", "\ufeffb", BOM + b"b\n"),
        ("a\r\né\r\n".encode("utf-16"), "a\né", "ü\n", "ü\r\n\r\n".encode("utf-16")),
        (b"\xfe\xff" + "a\n".encode("utf-16-be"), "a", "b", b"\xfe\xff\0b\0\n"),
        (b"n=1\n# ol\xe9\n", "n=1", "n=2", b"n=2\n# ol\xe9\n"),
        (b"a.b\n", "a.b", r"\1 $& \g<0>", b"\\1 $& \\g<0>\n"),
    ],
)
@pytest.mark.parametrize("replace_all", [False, True])
async def test_an_edit_keeps_every_other_byte(project, root, before, old, new, after, replace_all):
    write(root, {"f": before})
    assert not (await edit(project, old, new, replace_all=replace_all)).is_error
    assert (root / "f").read_bytes() == after


@pytest.mark.parametrize(
    ("before", "old", "new", "says"),
    [
        (b"\tgo()\n", "    go()", "x", "1\t→go()"),
        (b"a = 1  \nb\n", "a = 1\nb", "x", "a = 1··"),
        ("a\u200bb = 1\n".encode(), "ab = 1", "x", "1\ta<U+200B>b = 1"),
        ("cafe\u0301 au lait".encode(), "café au", "x", "U+0301 COMBINING ACUTE ACCENT where"),
        ("x = 1; p\u0430ss()".encode(), "x = 1; pass()", "x", "U+0430 CYRILLIC SMALL LETTER A"),
        (b"say('hi there')", "say(\u2018hi there')", "x", "your text has U+2018"),
        (("x" * 500 + "a\u2009b c").encode(), "a b c", "x", "Line 1 has U+2009 THIN SPACE"),
        (b"one\n", "1\tone", "x", "line numbers"),
        (b"end\nend\n", "end", "x", "lines 1, 2"),
        (b"aaa", "aa", "x", "occurs 2 times"),
        (b"a", "", "x", "empty"),
        (b"a", "a", "a", "the same"),
        (b"n=1\n# ol\xe9\n", "n=1", "n='é'", "not UTF-8"),
        (b"a", "a", "\ud800", "Unicode"),
        (b"a\0b", "a", "x", "binary, 3 bytes"),
        (b"\xff\xfea\0b", "a", "x", "damaged"),
    ],
)
async def test_a_bad_edit_is_explained_and_changes_nothing(project, root, before, old, new, says):
    write(root, {"f": before})
    result = await edit(project, old, new)
    assert result.is_error
    assert says in result.text
    assert (root / "f").read_bytes() == before


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (None, "a\r\nb\n", b"a\r\nb\n"),
        (BOM + b"old\n", "new\n", BOM + b"new\n"),
        (BOM + b"old\n", "\ufeffnew\n", BOM + b"new\n"),
        (b"old\r\n", "a\nb\n", b"a\r\nb\r\n"),
        (b"a\r\nb\nc\n", "a\nb\nx\n", b"a\r\nb\nx\n"),
        ("old\n".encode("utf-16"), "né\n", "né\n".encode("utf-16")),
        (b"\0\1", "text", b"text"),
        (b"old", "", b""),
    ],
)
async def test_an_overwrite_keeps_how_the_file_is_saved(project, root, before, content, after):
    write(root, {} if before is None else {"deep/f": before})
    assert not (await project.call("write_file", {"path": "deep/f", "content": content})).is_error
    assert (root / "deep/f").read_bytes() == after


async def test_bytes_that_were_shown_as_placeholders_are_not_written_over(project, root):
    write(root, {"f": b"ol\xe9\n"})
    shown = (await project.call("read_file", {"path": "f"})).data["content"]
    assert (await project.call("write_file", {"path": "f", "content": shown})).is_error
    assert (root / "f").read_bytes() == b"ol\xe9\n"


@pytest.mark.parametrize(
    "placeholder",
    [
        "# ... rest of the file unchanged ...",
        "// ... existing code ...",
        "<!-- rest of it here -->",
    ],
)
async def test_a_placeholder_for_the_rest_of_a_file_is_refused(project, root, placeholder):
    write(root, {"f": "line\n" * 20, "quoting": f"{placeholder}\n1\n2\n3\n"})
    content = f"new\n{placeholder}\n"
    assert (
        "Use edit_file"
        in (await project.call("write_file", {"path": "f", "content": content})).text
    )
    assert (root / "f").read_text() == "line\n" * 20
    assert not (await project.call("write_file", {"path": "quoting", "content": content})).is_error


async def test_losing_most_of_a_file_that_was_never_read_is_warned_of(project, root):
    async def overwrite(name, *pages):
        write(root, {name: "first\n" + "line\n" * 4499})
        for offset, limit in pages:
            await project.call("read_file", {"path": name, "offset": offset, "limit": limit})
        await edit(project, "first", "1st", name)
        return (await project.call("write_file", {"path": name, "content": "a\nb\n"})).text

    assert "shown you 6 of its 4,500 lines" in await overwrite("a", (1, 6), (2, 5))
    assert "shown you 0 of" in await overwrite("b")
    assert await overwrite("c", (1, 2000), (2001, 2000)) == "Overwrote c (+2 -4500)."


async def test_writing_over_someone_elses_change_needs_a_new_read(project, root):
    async def overwrite():
        return await project.call("write_file", {"path": "f", "content": "mine\n"})

    write(root, {"f": "a\nb\n"})
    await project.call("read_file", {"path": "f"})
    os.utime(root / "f", (1, 1))
    await edit(project, "a", "c")
    assert not (await overwrite()).is_error

    write(root, {"f": "theirs\nb\n"})
    await edit(project, "b", "d")
    assert "Read it again" in (await overwrite()).text
    assert (root / "f").read_text() == "theirs\nd\n"
    await project.call("read_file", {"path": "f"})
    assert not (await overwrite()).is_error


@pytest.mark.parametrize("link", [pytest.param(os.symlink, marks=needs_symlinks), os.link])
async def test_simultaneous_edits_all_land(project, root, link):
    write(root, {"f": "".join(f"<{n}>\n" for n in range(20))})
    link(root / "f", root / "alias")
    async with anyio.create_task_group() as edits:
        for n in range(20):
            edits.start_soon(edit, project, f"<{n}>", f"[{n}]", "alias" if n % 3 else "f")
    assert (root / "f").read_text() == "".join(f"[{n}]\n" for n in range(20))


@needs_file_modes
@needs_symlinks
async def test_a_file_keeps_its_identity(project, root):
    write(root, {"script": "a", "private": "a", "target": "a", "one": "a"})
    (root / "script").chmod(0o755)
    (root / "private").chmod(0o600)
    (root / "link").symlink_to("target")
    os.link(root / "one", root / "two")
    for name in ("script", "private", "link", "one"):
        await edit(project, "a", "b", name)
    umask = os.umask(0o027)
    try:
        await project.call("write_file", {"path": "new", "content": "b"})
    finally:
        os.umask(umask)
    modes = [(root / name).stat().st_mode & 0o777 for name in ("script", "private", "new")]
    assert modes == [0o755, 0o600, 0o640]
    assert (root / "link").is_symlink()
    assert {path.read_text() for path in root.iterdir()} == {"b"}


@pytest.mark.parametrize("is_linked", [False, True])
@needs_posix("a limit on file sizes")
def test_a_write_that_fails_halfway_leaves_the_old_bytes(root, is_linked):
    old = "a" * 1000 + "<>" * 1000
    write(root, {"f": old})
    if is_linked:
        os.link(root / "f", root.parent / "twin")
    call = ["call", "edit_file", "path=f", "old_string=<>", f"new_string={'x' * 9000}", "--yes"]
    limited = ["bash", "-c", 'ulimit -f 2048; exec "$@"', "-", KODINE, *call, "replace_all=true"]
    done = subprocess.run(limited, cwd=root, capture_output=True, text=True)
    assert (done.returncode, "unchanged" in done.stderr) == (1, True), done.stderr
    assert (root / "f").read_text() == old
    assert os.listdir(root) == ["f"]


async def test_an_edit_and_its_reverse_restore_any_file(project, root):
    chance = random.Random(1)
    words = ["a", "\t", " ", "é", "\x0c", "\u2028", "\n", "\r\n", "$&", "\\1", "😀"]
    encodings = [(b"", "utf-8"), (BOM, "utf-8"), (b"\xff\xfe", "utf-16-le")]
    for _ in range(150):
        mark, encoding = chance.choice(encodings)
        head, middle, tail = ("".join(chance.choices(words, k=chance.randint(0, 9))) for _ in "123")
        start = (
            mark + head.encode(encoding) + (b"\xe9" if not mark and chance.random() < 0.3 else b"")
        )
        original = start + f"<{middle}>{tail}".encode(encoding)
        write(root, {"f": original})
        old = f"<{middle}>".replace("\r\n", "\n")
        new = old.replace("<", "{").replace(">", "}")
        assert not (await edit(project, old, new)).is_error
        edited = (root / "f").read_bytes()
        assert edited.startswith(start) and edited.endswith(f"}}{tail}".encode(encoding))
        await edit(project, new, old)
        assert (root / "f").read_bytes() == original
