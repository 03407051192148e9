"""Moves whose imports are hard to see: they follow, or the answer says that they may not."""

import pytest

from support.systems import HAS_FILE_MODES

pytestmark = pytest.mark.anyio


async def test_a_module_that_leaves_the_folder_of_its_imports(sources):
    files = {
        "«app/|»util.py": "import «|app.»other\nx = «|app.»other.y\n",
        "app/other.py": "y = 1\n",
    }
    await sources.check_move(files, "move_file", path="app/util.py", new_path="util.py")


async def test_a_definition_that_leaves_the_folder_of_its_imports(sources):
    sources.write({"app/util.py": "import other\ndef f(): return other.y\n", "app/other.py": "y=1"})
    await sources.call("move_symbol", symbol="f", new_file="top.py")
    assert sources.read()["top.py"].startswith(b"from app import other\n")


async def test_imports_of_ignored_modules_follow_their_package(sources):
    files = {
        ".gitignore": "local.py\n",
        "«p|q»/__init__.py": "from .local import A\n",
        "«p|q»/local.py": "A = 1\n",
        "main.py": "from «p|q».local import A\nimport p.local\n",
    }
    result = await sources.check_move(files, "move_file", path="p", new_path="q")
    assert [(site["line"], site["reason"]) for site in result.data["unchanged"]] == [(2, "import")]


@pytest.mark.parametrize(
    ("suffix", "text"),
    [("py", "from «.|..»gen import a\n"), ("ts", 'import { a } from "«.|..»/gen";\n')],
)
async def test_a_moved_file_still_finds_an_ignored_module(sources, suffix, text):
    files = {".gitignore": "gen.*\n", "p/__init__.py": "", "p/sub/__init__.py": ""}
    files |= {f"p/gen.{suffix}": "", f"p/«|sub/»a.{suffix}": text}
    await sources.check_move(files, "move_file", path=f"p/a.{suffix}", new_path="p/sub")


async def test_a_suffix_that_node_does_not_try_is_written(sources):
    files = {"u.«js|cjs»": "module.exports = 1\n", "main.js": 'require("./u«|.cjs»")\n'}
    await sources.check_move(files, "move_file", path="u.js", new_path="u.cjs")


SCRIPTS = {"app/main.py": "import util\n", "app/util.py": ""}
WILDCARD = {
    "p/__init__.py": "from . import a\n",
    "p/a.py": "def f(): ...\n",
    "main.py": "from p import *\na.f()\n",
}
GO = {"go.mod": "module m\n", "a.go": "package m\n\nfunc F() {}\n"}
KOTLIN = {
    "a/U.kt": "package a\n\nfun shout() = 1\noperator fun P.plus(o: P) = o\n",
    "a/P.kt": "package a\n\nclass P\nval two = P() + P()\n",
    "j/J.java": "package j;\nclass J { int n = a.UKt.shout(); }\n",
}


@pytest.mark.parametrize(
    ("files", "old", "new", "warning"),
    [
        (SCRIPTS, "app/main.py", "app/bin/main.py", "search path"),
        (SCRIPTS, "app/util.py", "lib/util.py", "search path"),
        ({"a.py": ""}, "a.py", "json.py", "standard library"),
        ({".gitignore": "a.py", "a.py": "", "b.py": "import a"}, "a.py", "c.py", "not indexed"),
        ({"a.js": "", "b.js": "import './a.js'"}, "a.js", "it's.js", "b.js:1: import './a.js'"),
        (WILDCARD, "f", "p/b.py", "main.py:2: a.f()"),
        (GO, "a.go", "a_test.go", "other builds"),
        (GO, "F", "b_windows.go", "other builds"),
        (KOTLIN, "a/U.kt", "a/V.kt", "j/J.java:2: "),
        (KOTLIN, "shout", "a/V.kt", "j/J.java:2: "),
        (KOTLIN, "a/U.kt", "b/U.kt", "operator `plus`"),
        (KOTLIN, "plus", "b/V.kt", "operator `plus`"),
    ],
)
async def test_what_may_no_longer_run_makes_a_move_incomplete(sources, files, old, new, warning):
    sources.write(files)
    if old in files:
        result = await sources.call("move_file", path=old, new_path=new)
    else:
        result = await sources.call("move_symbol", symbol=old, new_file=new)
    assert warning in result.text
    assert not result.data["complete"]


async def test_scripts_that_stay_in_reach_raise_no_warning(sources):
    sources.write(SCRIPTS)
    for old, new in (("app", "tool"), ("tool/util.py", "tool/lib/util.py")):
        assert (await sources.call("move_file", path=old, new_path=new)).data["complete"]


async def test_a_package_that_keeps_its_name_changes_no_import(sources):
    files = {"«|src/»p/__init__.py": "", "«|src/»p/a.py": "", "t.py": "import p.a\np.a.x\n"}
    await sources.check_move(files, "move_file", path="p", new_path="src/p")


@pytest.mark.parametrize(
    "code", ["[n] = [1]", "({ n } = o)", "({ a: n = 1 } = o)", "for (n of o);"]
)
async def test_a_variable_cannot_be_parted_from_any_form_of_assignment(sources, code):
    sources.write({"a.js": f"let n;\nexport function f(o) {{ {code} }}\n"})
    assert "assigned" in await sources.refusal("move_symbol", symbol="f", new_file="b.js")


async def test_a_new_folder_must_not_hide_a_module(sources):
    sources.write({"p/__init__.py": "", "p/util.py": "", "p/a.py": "def f(): ...\n"})
    assert "p/util.py" in await sources.refusal("move_file", path="p/a.py", new_path="p/util/")
    assert "p/util.py" in await sources.refusal("move_symbol", symbol="f", new_file="p/util/f.py")
    await sources.call("move_file", path="p/util.py", new_path="p/util/core.py")


async def test_refusals_change_nothing(sources):
    common_js = "function k() { return exports.h() }\nmodule.exports = { k }\n"
    sources.write({"u.js": common_js, "e.js": "export const a = 1\n", "p/keys/k": "", "m.py": ""})
    (sources.root / "p/keys").chmod(0o700)
    (sources.root / "p").chmod(0o755)
    assert "`exports`" in await sources.refusal("move_symbol", symbol="k", new_file="w.js")
    assert "CommonJS" in await sources.refusal("move_symbol", symbol="a", new_file="w.cjs")
    if HAS_FILE_MODES:
        assert "only its owner" in await sources.refusal("move_file", path="p", new_path="q")
    assert "git" in await sources.refusal("move_file", path="m.py", new_path=".GIT/m.py")
    assert "valid name" in await sources.refusal("rename_symbol", symbol="m", new_name="class")
