import codecs
import os

import pytest

from support.command import configure, write
from support.mcp_client import ERAS, Mcp, accept, text_of
from support.systems import needs_symlinks

pytestmark = pytest.mark.anyio


def envelope(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


def update(*lines):
    return envelope("*** Update File: f", *lines)


def diff(*lines):
    return "\n".join(["--- a/f", "+++ b/f", *lines, ""])


def tree(root):
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}


async def apply(project, patch):
    return await project.call("apply_patch", {"patch": patch})


CHANGE_B = (" a", "-b", "+B", " c")
HUNK = "\n".join(CHANGE_B)
FORMS = {
    "plain": diff("@@ -1,3 +1,3 @@", *CHANGE_B),
    "counts too low": diff("@@ -1,1 +1,1 @@", *CHANGE_B),
    "counts too high": diff("@@ -1,9 +1,12 @@", *CHANGE_B),
    "wrong line": diff("@@ -40,3 +40,3 @@", *CHANGE_B),
    "no numbers": diff("@@ ... @@", *CHANGE_B),
    "no @@": diff(*CHANGE_B),
    "no prefixes": f"--- f\n+++ f\n@@\n{HUNK}",
    "one prefix": f"--- a/f\n+++ f\n@@\n{HUNK}",
    "other prefixes": f"diff --git i/f w/f\n--- i/f\n+++ w/f\n@@\n{HUNK}",
    "a backup": f"--- f.orig\t2024-05-01 10:00:00\n+++ f\t2024-05-02 10:00:00\n@@\n{HUNK}",
    "fenced, in prose": f"Here:\n\n```diff\n{diff('@@', *CHANGE_B)}\n```\n\n- It changes b.",
    "a mail": f"Subject: x\n\n---\n f | 2 +-\n\n{diff('@@ -1,3 +1,3 @@', *CHANGE_B)}-- \n2.43.0\n",
    "saved on Windows": "\ufeff" + diff("@@ -1,3 +1,3 @@", *CHANGE_B).replace("\n", "\r\n"),
    "envelope": update("@@", *CHANGE_B),
    "envelope without @@": update(*CHANGE_B),
    "envelope with numbers": update("@@ -1,3 +1,3 @@", *CHANGE_B),
    "envelope in a here-document": f"apply_patch <<'EOF'\n{update('@@', *CHANGE_B, '')}\nEOF\n",
}


@pytest.mark.parametrize("patch", FORMS.values(), ids=FORMS)
async def test_each_form_of_one_change(project, root, patch):
    write(root, {"f": "a\nb\nc\n"})
    assert (await apply(project, patch)).text == "Updated f (+1 -1)."
    assert tree(root) == {"f": b"a\nB\nc\n"}


def utf16(text):
    return codecs.BOM_UTF16_LE + text.encode("utf-16-le")


OPEN = "\\ No newline at end of file"
TWICE = b"def f():\n  x\ndef g():\n  x\ndef h():\n  x\n"
CLASSES = b"class A:\n def f():\n  x\nclass B:\n def f():\n  x\n"
EDITS = {
    "crlf": (b"a\r\nb\r\nc\r\n", update(*CHANGE_B, "+d"), b"a\r\nB\r\nc\r\nd\r\n"),
    "mixed": (b"a\nb\r\nc\nd\r\ne", update(*CHANGE_B), b"a\nB\r\nc\nd\r\ne"),
    "bom": (b"\xef\xbb\xbfa\n", update("+z", " a"), b"\xef\xbb\xbfz\na\n"),
    "utf-16": (utf16("é\r\nb\r\n"), update(" é", "-b", "+ж"), utf16("é\r\nж\r\n")),
    "legacy": (b"n=1\n# ol\xe9\n", update("-n=1", "+n=2", " # ol\ufffd"), b"n=2\n# ol\xe9\n"),
    "form feed": ("a\x0cb\u2028c\nd\n".encode(), update("-a\x0cb\u2028c"), b"d\n"),
    "stays open": (b"a\r\nb", update(" b", "+c"), b"a\r\nb\r\nc"),
    "closed": (b"a", diff("@@ -1 +1 @@", "-a", OPEN, "+a"), b"a\n"),
    "opened": (b"a\n", diff("@@ -1 +1 @@", "-a", "+a", OPEN), b"a"),
    "bare blank": (b"a\n\nb\n", diff("@@", " a", "", "-b", "+c"), b"a\n\nc\n"),
    "blank after": (b"a\nb\n", diff("@@ -1,2 +1,2 @@", "-a", "+c", "", "@@", "-b"), b"c\n"),
    "number decides": (b"x\nx\nx\n", diff("@@ -2 +2 @@", "-x", "+y"), b"x\ny\nx\n"),
    "drift": (
        b"0\na\nx\nx\n",
        diff("@@ -1 +1,0 @@", "-a", "@@ -3 +2 @@", "-x", "+y"),
        b"0\nx\ny\n",
    ),
    "anchor": (
        TWICE,
        update("@@ def g():", "-  x", "+  y"),
        TWICE.replace(b"g():\n  x", b"g():\n  y"),
    ),
    "two anchors": (CLASSES, update("@@ class B", "@@ def f():", "-  x"), CLASSES[:-4]),
    "end of file": (b"x\nx\n", update("-x", "+y", "*** End of File"), b"x\ny\n"),
    "append": (b"a\n", update("@@", "+b"), b"a\nb\n"),
    "below anchor": (b"a\nc\n", update("@@ a", "+b"), b"a\nb\nc\n"),
    "out of order": (b"a\nb\nc\n", update("@@", "-c", "+C", "@@", "-a", "+A"), b"A\nb\nC\n"),
    "shared context": (b"a\nb\nc\n", update("-a", " b", "@@", " b", "-c"), b"b\n"),
    "empty file": (b"", diff("@@ -0,0 +1 @@", "+a"), b"a\n"),
    "about patches": (b"a\n", diff("@@", " a", "+*** Begin Patch"), b"a\n*** Begin Patch\n"),
}


@pytest.mark.parametrize(("before", "patch", "after"), EDITS.values(), ids=EDITS)
async def test_only_the_hunk_changes(project, root, before, patch, after):
    write(root, {"f": before})
    result = await apply(project, patch)
    assert (root / "f").read_bytes() == after, result.text


LINK = "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+f\n"
REFUSALS = {
    "ambiguous": (b"end\nend\n", update("-end"), "fits at lines 1, 2"),
    "ambiguous, wrong number": (b"x\nx\n", diff("@@ -9 +9 @@", "-x", "+y"), "lines 1, 2"),
    "ambiguous anchor": (CLASSES, update("@@ def f():", "-  x"), "lines 3, 6"),
    "tabs": (b"\tgo()\n", update("-    go()"), "1\t→go()"),
    "overlap": (b"a\n", update("-a", "+b", "@@", "-a", "+c"), "Two hunks change line 1"),
    "no sign": (b"a\nb\nc\n", diff("@@", "-a", "b", "-c"), "Line 5 of the patch, 'b', has no"),
    "no sign, low counts": (b"a\nb\nc\n", diff("@@ -1 +0,0 @@", "-a", "b", "-c"), "'b', has no"),
    "cut short": (b"", "*** Begin Patch\n*** Add File: g\n+half", "no `*** End Patch`"),
    "legacy": (b"a\n\xe9\n", update("-a", "+ж"), "is not UTF-8"),
    "surrogate": (b"a\n", update("-a", "+\ud800"), "not valid Unicode"),
    "binary": (b"a\n\0", update("-a"), "is binary"),
    "binary diff": (b"", "diff --git a/f b/f\nBinary files a/f and b/f differ\n", "not given"),
    "link": (b"", LINK, "symbolic link"),
    "no change": (b"a\n", update(" a"), "changes nothing"),
    "exists": (b"a\n", envelope("*** Add File: f", "+b"), "already exists"),
    "missing": (b"", envelope("*** Delete File: ghost"), "ghost"),
    "holds more": (b"a\nb\n", "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", "holds more"),
    "past the end": (b"a\n", diff("@@ -9,0 +10 @@", "+b"), "the file has 1 lines"),
    "no header": (b"a\n", "@@ -1 +1 @@\n-a\n+b\n", "has no `--- PATH`"),
    "no patch": (b"a\n", "please change it", "names no file"),
    "too long": (b"", "x" * 5_000_001, "Split it"),
}


@pytest.mark.parametrize(("before", "patch", "message"), REFUSALS.values(), ids=REFUSALS)
async def test_a_bad_patch_changes_nothing(project, root, before, patch, message):
    write(root, {"f": before})
    result = await apply(project, patch)
    assert result.is_error
    assert message in result.text
    assert tree(root) == {"f": before}


async def test_a_lenient_match_is_reported_and_keeps_the_context(project, root):
    write(root, {"f": "a  \nb\n"})
    assert "trailing spaces ignored" in (await apply(project, update(" a", "-b", "+c"))).text
    assert tree(root) == {"f": b"a  \nc\n"}


async def test_counts_one_too_high_do_not_swallow_the_next_file(project, root):
    write(root, {"f": "a\n", "g": "b\n"})
    await apply(
        project, diff("@@ -1,2 +1,2 @@", "-a", "+A", "--- a/g", "+++ b/g", "@@", "-b", "+B")
    )
    assert tree(root) == {"f": b"A\n", "g": b"B\n"}


EVERYTHING = envelope(
    *("*** Add File: new/n", "+n", "", "+m"),
    *("*** Update File: run.sh", "*** Move to: bin/run.sh", "@@", "-old", "+new"),
    "*** Delete File: gone",
    *("*** Update File: f", "-a", "+b"),
)
BEFORE = {"run.sh": b"old\n", "gone": b"x\n", "f": b"a\n"}


@pytest.mark.parametrize("era", ERAS)
def test_add_move_delete_and_update_take_one_approval(root, era):
    write(root, BEFORE)
    (root / "run.sh").chmod(0o750)
    mode = (root / "run.sh").stat().st_mode
    with Mcp(root, "--structured", era=era, on_form=accept()) as client:
        result = client.call("apply_patch", patch=EVERYTHING)
    assert tree(root) == {"new/n": b"n\n\nm\n", "bin/run.sh": b"new\n", "f": b"b\n"}
    assert (root / "bin/run.sh").stat().st_mode == mode
    assert "Moved run.sh to bin/run.sh (+1 -1)." in text_of(result)
    actions = [file["action"] for file in result["structuredContent"]["files"]]
    assert actions == ["added", "moved", "updated", "deleted"]
    (form,) = client.forms
    assert all(name in form["message"] for name in ("new/n", "bin/run.sh", "a/gone", "b/f"))


def test_a_file_saved_during_the_question_stops_the_whole_patch(root):
    def save_then_accept(form):
        write(root, {"gone": "precious\n"})
        return accept()(form)

    write(root, BEFORE)
    with Mcp(root, on_form=save_then_accept) as client:
        assert client.call("apply_patch", patch=EVERYTHING)["isError"]
    assert tree(root) == BEFORE | {"gone": b"precious\n"}


async def test_a_late_mismatch_or_a_failed_write_leaves_every_file(project, root):
    write(root, BEFORE)
    assert (await apply(project, EVERYTHING.replace("\n-a\n", "\n-z\n"))).is_error
    clash = envelope("*** Update File: f", "-a", "*** Add File: d", "+1", "*** Add File: d/e", "+2")
    assert "Could not write" in (await apply(project, clash)).text
    assert tree(root) == BEFORE


async def test_a_later_part_sees_an_earlier_one(project, root):
    write(root, {"f": "a\n", "g": "b\n"})
    moves = (("f", "t"), ("g", "f"), ("t", "g"))
    swap = [f"*** Update File: {old}\n*** Move to: {new}" for old, new in moves]
    await apply(project, envelope(*swap, "*** Update File: g", " a", "+c"))
    assert tree(root) == {"f": b"b\n", "g": b"a\nc\n"}


async def test_a_move_does_not_overwrite(project, root):
    write(root, {"f": "a\n", "g": "b\n"})
    assert "g already exists" in (await apply(project, update("*** Move to: g"))).text
    assert tree(root) == {"f": b"a\n", "g": b"b\n"}


async def test_a_file_that_changed_since_it_was_read_is_not_deleted(project, root):
    write(root, {"f": "a\n"})
    await project.call("read_file", {"path": "f"})
    write(root, {"f": "new work\n"})
    assert "Read it again" in (await apply(project, envelope("*** Delete File: f"))).text
    assert tree(root) == {"f": b"new work\n"}


@needs_symlinks
async def test_a_link_is_edited_through_but_never_moved_or_deleted(project, root):
    write(root, {"real": "a\n"})
    (root / "f").symlink_to("real")
    for patch in (envelope("*** Delete File: f"), update("*** Move to: g")):
        assert "f is a symbolic link" in (await apply(project, patch)).text
    await apply(project, update("-a", "+b"))
    assert os.readlink(root / "f") == "real"
    assert tree(root) == {"f": b"b\n", "real": b"b\n"}


COPY = "diff --git a/.env b/x\ncopy from .env\ncopy to x\n"
GUARDED = {
    "moving a secret": (envelope("*** Update File: .env", "*** Move to: x"), "guard on secrets"),
    "copying a secret": (COPY, "guard on secrets"),
    "probing a secret": (envelope("*** Update File: .env", "-KEY=hunter"), "guard on secrets"),
    "moving out of a denied place": (
        envelope("*** Update File: priv/a", "*** Move to: x"),
        "Denied",
    ),
    "moving into one": (update("*** Move to: priv/b"), "Denied"),
    "moving outside": (update("*** Move to: ../x"), "external_directory"),
    "adding configuration": (envelope("*** Add File: kodine.json", "+{}"), "guard on config"),
}


@pytest.mark.parametrize(("patch", "message"), GUARDED.values(), ids=GUARDED)
async def test_both_ends_are_judged(project, root, patch, message):
    files = {".env": b"KEY=hunter2\n", "priv/a": b"a\n", "f": b"a\n"}
    write(root, files)
    configure({"permission": {"patch": {"priv/*": "deny"}}})
    result = await apply(project, patch)
    assert message in result.text
    assert "hunter2" not in result.text
    assert tree(root) == files


async def test_copies_count_towards_the_size_limit(project, root):
    (root / "big").write_bytes(bytes(19 << 20))
    patch = "".join(f"diff --git a/big b/c{n}\ncopy from big\ncopy to c{n}\n" for n in range(6))
    result = await project.call("apply_patch", {"patch": patch})
    assert "over 100 MB" in result.text and not list(root.glob("c*"))
