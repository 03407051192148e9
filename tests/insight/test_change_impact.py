import json
import os
from textwrap import dedent

import pytest

from kodine.tools.insight.catalog import INSIGHT_TOOLS
from support.command import configure, git, write

pytestmark = pytest.mark.anyio

SHOP = {
    "shop/__init__.py": "from shop.prices import net as net_price\n",
    "shop/prices.py": """
        from math import ceil, floor

        RATE = 2

        def net(amount):
            # Before tax.
            return amount - 1

        def gross(amount):
            return net(amount) * RATE

        def rounded(amount):
            return floor(amount)

        def logged(function):
            return function

        @logged
        def refund(amount):
            return -amount

        def untested():
            return 0

        def rates():
            return open("data/rates.json")

        if __name__ == "__main__":
            print(gross(3))
        """,
    "shop/cart.py": """
        class Cart:
            def __init__(self):
                self.items = []

            def __add__(self, other):
                return 11

            @property
            def size(self):
                return 12

            def ship(self):
                return self.carrier()

            def carrier(self):
                return "post"

        class Express(Cart):
            def carrier(self):
                return "air"

        class Printer:
            def show(self, kind):
                return getattr(self, "show_" + kind)()

            def show_text(self):
                return 13

        def weigh(thing):
            return thing.size

        def label(cart: Cart):
            return "cart"
        """,
    "shop/plugins.py": """
        '''Name a hook like "rounded".'''
        HOOKS = {}

        def hook():
            return 14

        HOOKS["a"] = hook
        """,
    "data/rates.json": "[1]",
    "tests/conftest.py": """
        import pytest
        from shop.prices import gross

        @pytest.fixture
        def total():
            return gross(5)
        """,
    "tests/test_shop.py": """
        import pytest
        from shop import net_price
        from shop.cart import Cart, Express, Printer, label, weigh
        from shop.prices import rates, refund, rounded

        def test_alias(): assert net_price(2) == 1
        def test_fixture(total): assert total == 8
        @pytest.mark.usefixtures("total")
        def test_marked(): pass
        def test_rounded(): assert rounded(1.5) == 1
        def test_refund(): assert refund(1) == -1
        def test_operator(): assert Cart() + 1 == 11
        def test_express(): assert Express().ship() == "air"
        def test_post(): assert Cart().ship() == "post"
        def test_weigh(): assert weigh
        def test_printer(): assert Printer().show("text") == 13
        def test_label(): assert label(None) == "cart"
        def test_rates(): assert rates

        class Checks:
            def test_shared(self): assert rounded(2) == 2

        class TestInherited(Checks):
            pass
        """,
    "tests/test_empty.py": "import shop.plugins\n",
    "tests/test_plugins.py": "from shop.plugins import HOOKS\ndef test_hooks(): assert HOOKS\n",
}
NET = "alias fixture marked"
ROUNDED = "rounded TestInherited::test_shared"
CASES = [
    ("shop/prices.py", "amount - 1", "amount - 2", NET),
    ("shop/prices.py", "RATE = 2", "RATE = 3", "fixture marked"),
    ("shop/prices.py", "floor(amount)", "ceil(amount)", ROUNDED),
    ("shop/prices.py", "from math", "from numpy", ROUNDED),
    ("shop/prices.py", "return function", "return None", "refund tests"),
    ("shop/prices.py", "return 0", "return 1", ""),
    ("shop/prices.py", "Before tax", "Without tax", ""),
    ("shop/cart.py", "items = []", "items = ()", "operator express post"),
    ("shop/cart.py", "return 11", "return 0", "operator express post"),
    ("shop/cart.py", "return 12", "return 0", "weigh"),
    ("shop/cart.py", '"post"', '"van"', "express post"),
    ("shop/cart.py", '"air"', '"sea"', "express"),
    ("shop/cart.py", '    def carrier(self):\n        return "air"', "    pass", "express"),
    ("shop/cart.py", "return 13", "return 0", "printer"),
    ("shop/cart.py", "def label(", "def caption(", "tests/test_shop.py"),
    ("shop/plugins.py", "return 14", "return 0", "tests/test_plugins.py"),
    ("data/rates.json", "1", "2", "rates"),
    ("tests/conftest.py", "gross(5)", "gross(6)", "fixture marked"),
    (
        "tests/conftest.py",
        "@pytest.fixture",
        "@pytest.fixture(autouse=True)",
        "fixture marked tests",
    ),
    ("tests/test_shop.py", "== -1", "< 0", "refund"),
]


def commit(root, files):
    write(root, {name: dedent(text).lstrip("\n") for name, text in files.items()})
    for step in (["init", "-q", "-b", "main"], ["add", "-A"], ["commit", "-qm", "Step"]):
        git(root, *step)


def edit(root, path, old, new):
    text = (root / path).read_text()
    assert old in text
    (root / path).write_text(text.replace(old, new, 1))
    return text


async def impact(project, **arguments):
    result = await project.call("change_impact", arguments)
    assert not result.is_error, result.text
    return result


def chosen(result):
    targets = (test["target"].removeprefix("tests/test_shop.py::") for test in result.data["tests"])
    return {target.removeprefix("test_") for target in targets}


def changed(result):
    return {(entry["name"], entry["status"]) for entry in result.data["changed"]}


async def test_each_kind_of_change_chooses_the_tests_that_reach_it(root, project):
    commit(root, SHOP)
    found, expected = {}, {}
    for path, old, new, tests in CASES:
        original = edit(root, path, old, new)
        found[old], expected[old] = chosen(await impact(project)), set(tests.split())
        (root / path).write_text(original)
    assert found == expected


async def test_a_symbol_gives_callers_and_targets_that_run(root, project):
    commit(root, {**SHOP, "pytest.ini": "[pytest]\npythonpath = .\n"})
    result = await impact(project, symbol="net")
    assert "shop/prices.py:9 gross <- net" in result.text
    assert "Static analysis cannot see" in result.text
    assert chosen(result) == set(NET.split())
    targets = [test["target"] for test in (await impact(project, symbol="rounded")).data["tests"]]
    ran = await project.call("run_tests", {"test_targets": targets})
    assert (ran.data["status"], ran.data["run"]) == ("PASSED", len(targets)), ran.text
    assert "2 more from offset=1" in (await impact(project, symbol="net", limit=1)).text


async def test_other_languages_get_files(root, project):
    commit(
        root,
        {
            "src/main/java/A.java": "class A { int f() { return 1; } int g() { return 2; } }\n",
            "src/test/java/ATest.java": "class ATest { @Test void t() { new A().f(); } }\n",
            "src/test/java/BTest.java": "class BTest { @Test void t() { new A().g(); } }\n",
            "go.mod": "module m\n",
            "calc/calc.go": "package calc\nfunc Add() int { return 1 }\nfunc Sub() {}\n",
            "calc/add_test.go": "package calc\nfunc TestAdd(t *testing.T) { Add() }\n",
            "calc/sub_test.go": "package calc\nfunc TestSub(t *testing.T) { Sub() }\n",
            "Cargo.toml": '[package]\nname = "m"\n',
            "src/lib.rs": "pub mod halves;\npub fn two() -> i32 { 2 }\n",
            "src/halves.rs": "fn one() -> i32 { crate::two() / 2 }\n#[cfg(test)]\nmod tests {\n"
            "    #[test]\n    fn is_one() { assert_eq!(super::one(), 1); }\n}\n",
            "web/sum.ts": "export function sum() { return 1 }\nexport const zero = 0\n",
            "web/sum.test.ts": "import { sum } from './sum'\nit('adds', () => { sum() })\n",
            "web/zero.test.ts": "import { zero } from './sum'\nit('is', () => { zero })\n",
        },
    )
    assert chosen(await impact(project, symbol="A.f")) == {"src/test/java/ATest.java"}
    edit(root, "web/sum.ts", "return 1", "return 2")
    edit(root, "calc/calc.go", "return 1", "return 2")
    edit(root, "src/lib.rs", "{ 2 }", "{ 4 }")
    assert chosen(await impact(project)) == {"web/sum.test.ts", "calc/add_test.go", "src/halves.rs"}


async def test_ranges_new_files_and_deleted_ones(root, project):
    commit(root, SHOP)
    git(root, "checkout", "-qb", "topic")
    edit(root, "shop/prices.py", "amount - 1", "amount - 2")
    git(root, "commit", "-qam", "Net")
    git(root, "checkout", "-q", "main")
    edit(root, "shop/prices.py", "return 0", "return 1")
    git(root, "commit", "-qam", "Untested")
    assert changed(await impact(project, range="main...topic")) == {("net", "changed")}
    assert len(changed(await impact(project, range="main..topic"))) == 2
    for file in root.rglob("*.py"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert "No code has changed" in (await impact(project)).text
    write(root, {"shop/new é.py": "def fresh(): pass\n"})
    (root / "shop/plugins.py").unlink()
    result = await impact(project, range="HEAD~1")
    assert {("untested", "changed"), ("fresh", "added"), ("hook", "removed")} <= changed(result)
    assert chosen(result) == {"tests/test_plugins.py"}


async def test_a_range_is_only_ever_a_name(root, project):
    assert "Give `symbol`" in (await project.call("change_impact", {})).text
    write(root, {"a.py": "def f(): pass\n"})
    git(root, "init", "-q")
    assert ("f", "added") in changed(await impact(project))
    commit(root, {})
    for text in (
        "--output=x",
        "HEAD..--output=x",
        "$(touch x)",
        "HEAD:a.py",
        "HEAD -- a.py",
        "a\nb",
    ):
        result = await project.call("change_impact", {"range": text})
        assert result.is_error and "`range` is one commit" in result.text
    assert not (root / "x").exists()


async def test_git_runs_none_of_the_repositorys_programs(root, project, tmp_path):
    commit(root, {"a.py": "def f(): return 1\n", "b.py": "B = 1\n"})
    mark = f"touch {tmp_path.as_posix()}/ran; cat"
    write(root, {".git/info/attributes": "* filter=a=b diff=x\n"})
    for key in ("core.fsmonitor", "diff.external", "diff.x.textconv", "filter.a=b.clean"):
        git(root, "config", key, mark)
    edit(root, "a.py", "1", "2")
    # With an index older than the files, git has to compare their content.
    os.utime(root / ".git/index", (1, 1))
    assert changed(await impact(project)) == {("f", "changed")}
    assert not (tmp_path / "ran").exists()


async def test_protected_files_are_left_out(root, project):
    secret = "from shop.prices import net\ndef hidden(): return net(1)\n"
    commit(root, {**SHOP, "private/keys.py": secret, ".env": "A=1"})
    configure({"permission": {"read": {"private/*": "deny"}}})
    for path, old in (("private/keys.py", "(1)"), ("shop/prices.py", "- 1"), (".env", "1")):
        edit(root, path, old, old.replace("1", "2"))
    result = await impact(project)
    assert changed(result) == {("net", "changed")}
    assert "hidden" not in f"{result}" and "private" not in f"{result}"
    assert "were left out" in result.text


def test_the_tools_are_small_and_described():
    listed = [[tool.name, tool.description, tool.input_schema()] for tool in INSIGHT_TOOLS]
    assert len(json.dumps(listed, separators=(",", ":"))) <= 1600
    assert all(p["description"] for *_, schema in listed for p in schema["properties"].values())
