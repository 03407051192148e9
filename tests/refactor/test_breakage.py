import pytest

pytestmark = pytest.mark.anyio


async def report(sources, path, old, new):
    """What is said after the edit's own line."""
    result = await sources.call("edit_file", path=path, old_string=old, new_string=new)
    return result.text.splitlines()[1:]


async def test_a_new_syntax_error_is_reported_with_its_line(sources):
    for path, text, old, new, line in [
        ("a.py", "x = 1\ndef f():\n    return 1\n", "f():", "f(:", 2),
        ("b.py", "x = 1\ndef f():\n    a = 1\n    return a\n", "    return", "      return", 4),
        ("c.py", "x = 1\ny = 2\ndef f():\n    return 1\nz = 3\n", "    return 1\n", "", 4),
        ("A.java", "class A {\n  int f() { return 1; }\n}\n", "1;", "1", 2),
        ("a.ts", "let a = 1;\nlet b = (2);\n", "(2)", "(2", 2),
    ]:
        sources.write({path: text})
        (said,) = await report(sources, path, old, new)
        assert said.startswith(f"New syntax error at {path}:{line}: ")


async def test_old_errors_and_sound_edits_are_not_reported(sources):
    sources.write({"a.py": "x = 1\ndef f(:\n    pass\ny = )\n", "a.ts": "let a = 1;\nlet b = (;\n"})
    assert not await report(sources, "a.py", "x = 1", "x = 1\nz = 2")
    assert not await report(sources, "a.py", "f(:", "f():")
    assert not await report(sources, "a.ts", "let a = 1;", "\n\nlet a = 2;")
    later_python = "type Pair[T] = tuple[T, T]\n"
    assert (
        "syntax" not in (await sources.call("write_file", path="b.py", content=later_python)).text
    )


@pytest.fixture
async def used(sources):
    sources.write(
        {
            "lib.py": "import os\nclass A:\n    def m(self): os.sep\ndef f(): ...\ndef g(): ...\n",
            "app.py": "from lib import A, f\nf()\nA().m()\n",
            "other.py": "from lib import missing\ndef f(x): x.m()\nf()\n",
        }
    )
    await sources.call("find_references", symbol="lib.f")
    return sources


async def test_uses_of_what_is_gone_are_reported_once(used):
    assert await report(used, "lib.py", "def f", "def h") == [
        "`f` is gone but still used at app.py:1, app.py:2."
    ]
    assert await report(used, "lib.py", "def m", "def n") == [
        "`m` is gone but still used at app.py:3."
    ]
    assert await report(used, "lib.py", "import os\n", "") == [
        "`os` is gone but still used at lib.py:2. Add `import os`."
    ]
    assert not await report(used, "lib.py", "def g(): ...\n", "")


async def test_a_definition_that_is_replaced_by_an_import_is_not_gone(used):
    assert not await report(used, "lib.py", "def f(): ...", "from elsewhere import f")


async def test_a_patch_is_judged_as_a_whole(used):
    move = (
        "*** Begin Patch\n*** Update File: lib.py\n-def f(): ...\n"
        "*** Update File: app.py\n-from lib import A, f\n+from lib import A\n+from far import f\n"
        "*** End Patch"
    )
    assert "gone" not in (await used.call("apply_patch", patch=move)).text
    removal = "*** Begin Patch\n*** Delete File: lib.py\n*** End Patch"
    assert "`A` is gone" in (await used.call("apply_patch", patch=removal)).text


PYTHON_CALLS = """from lib import A, f
f(1)
f(1, b=2)
f(*many)
A(1).m(1)
A.m(A(size=1), 1)
"""


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("b=1,", "b,", "`f` no longer takes the arguments given at app.py:2."),
        ("b=1,", "c=1,", "`f` no longer takes the arguments given at app.py:3."),
        ("b=1,", "**more,", None),
        ("b=1,", "b=1, c=2,", None),
        ("def f(", "from a import wrap\n@wrap\ndef f(z, ", None),
        ("x, y=1", "x", None),
        ("x, y=1", "x, y", "`m` no longer takes the arguments given at app.py:5, app.py:6."),
        ("size", "count", "`A` no longer takes the arguments given at app.py:6."),
    ],
)
async def test_calls_that_no_longer_fit_are_reported(sources, old, new, said):
    members = "class A:\n    def __init__(self, size): ...\n    def m(self, x, y=1): ...\n"
    sources.write(
        {"lib.py": f"def f(\n    a,\n    b=1,\n): ...\n{members}", "app.py": PYTHON_CALLS}
    )
    assert await report(sources, "lib.py", old, new) == ([said] if said else [])


async def test_a_lost_overload_counts_and_javascript_takes_anything(sources):
    function = "export function g(a) {}\ng(1);\n"
    java = 'class A {\n void f(int a) {}\n void f(String a) {}\n void g() {\n f(1);\n f("");\n}}\n'
    sources.write({"A.java": java, "a.ts": function, "b.js": function})
    assert await report(sources, "A.java", " void f(String a) {}\n", "") == [
        "`f` no longer takes the arguments given at A.java:5."
    ]
    assert await report(sources, "a.ts", "g(a)", "g(a, b)") == [
        "`g` no longer takes the arguments given at a.ts:2."
    ]
    assert not await report(sources, "b.js", "g(a)", "g(a, b)")
