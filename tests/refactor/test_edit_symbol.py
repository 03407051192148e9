import pytest

pytestmark = pytest.mark.anyio

PYTHON = """\
class A:
    # The size.
    @property
    def size(self):
        return 1

    def last(self): ...


def f():
    pass
"""
JAVA = """\
class A {
\tint a;

\t/** Doc. */
\t@Deprecated
\tvoid f() {
\t}

\tenum E { X, Y, Z }
}
"""
TYPESCRIPT = """\
export const a = 1, b = 2;
export declare function d(): void;
export class A {
  /** Doc. */
  @logged()
  f() {}

  n = 1; // why
}
"""
FILES = {"a.py": PYTHON, "A.java": JAVA, "a.ts": TYPESCRIPT}
SIZE = "    # The size.\n    @property\n    def size(self):\n        return 1\n"
JAVA_F = "\t/** Doc. */\n\t@Deprecated\n\tvoid f() {\n\t}\n"
TEXT = 'def last(self):\n    """Doc\n    more."""\n    return """a\nb"""'
INDENTED_TEXT = 'def last(self):\n        """Doc\n        more."""\n        return """a\nb"""'

# The file, the symbol, the action and its content; then the old text and the new.
CASES = [
    ("a.py", "size", "delete", "", SIZE + "\n", ""),
    ("a.py", "last", "delete", "", "\n    def last(self): ...\n", ""),
    ("a.py", "f", "delete", "", "\n\ndef f():\n    pass\n", ""),
    ("a.py", "size", "replace", "@property\ndef size(self):\n    return 2\n", "n 1", "n 2"),
    ("a.py", "size", "replace", "@property\n    def size(self):\n        return 2", "n 1", "n 2"),
    ("a.py", "size", "replace", SIZE.replace("The", "Its"), "The", "Its"),
    ("a.py", "last", "replace", TEXT, "def last(self): ...", INDENTED_TEXT),
    ("a.py", "size", "insert_before", "def g(): ...", SIZE, f"    def g(): ...\n\n{SIZE}"),
    ("a.py", "f", "insert_after", "  def g():\n    1", "pass\n", "pass\n\n\ndef g():\n  1\n"),
    ("A.java", "f", "delete", "", JAVA_F + "\n", ""),
    ("A.java", "Y", "delete", "", "Y, ", ""),
    ("A.java", "Z", "delete", "", ", Z", ""),
    ("A.java", "Z", "insert_after", "W", "Z", "Z, W"),
    ("A.java", "a", "insert_after", "int b;", "a;\n", "a;\n\tint b;\n"),
    (
        "A.java",
        "f",
        "replace",
        "@Deprecated\nvoid f() {\n    g();\n}",
        "{\n\t}",
        "{\n\t\tg();\n\t}",
    ),
    ("a.ts", "f", "delete", "", "  /** Doc. */\n  @logged()\n  f() {}\n\n", ""),
    ("a.ts", "n", "replace", "n = 2;", "n = 1", "n = 2"),
    ("a.ts", "n", "insert_after", "m = 2;", "why\n", "why\n  m = 2;\n"),
    ("a.ts", "b", "delete", "", ", b = 2", ""),
    ("a.ts", "d", "delete", "", "export declare function d(): void;\n", ""),
    ("a.ts", "A", "insert_before", "let z;", "export class", "let z;\n\nexport class"),
]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_edits_keep_the_layout(sources, ending):
    for file, symbol, action, content, old, new in CASES:
        sources.write({file: FILES[file].replace("\n", ending).encode()})
        await sources.call("edit_symbol", file=file, symbol=symbol, action=action, content=content)
        assert FILES[file].count(old) == 1
        expected = FILES[file].replace(old, new).replace("\n", ending)
        assert sources.read()[file].decode() == expected, (file, symbol, action)


async def test_a_dropped_decorator_is_pointed_out(sources):
    sources.write(FILES)
    result = await sources.call("edit_symbol", symbol="size", action="replace", content="size = 1")
    assert "@property" in result.text


async def test_what_is_used_is_not_deleted(sources):
    text = """
        class Base:
            def run(self): self.run()
        class Heir(Base):
            def run(self): ...
        def alone(): alone()
        def listed(): ...
        __all__ = ["listed"]
        x, y = 1, 2
        """
    sources.write({"a.py": text, "b.py": "from a import Heir\nHeir().run()\n"})
    assert "a.py:7" in await sources.refusal("edit_symbol", symbol="listed", action="delete")
    assert "`y`" in await sources.refusal("edit_symbol", symbol="x", action="delete")
    await sources.call("edit_symbol", symbol="alone", action="delete")
    await sources.call("edit_symbol", symbol="Heir.run", action="delete")
    assert b"class Heir(Base):\n    pass\ndef listed" in sources.read()["a.py"]
    refusal = await sources.refusal("edit_symbol", symbol="Base.run", action="delete")
    assert refusal.splitlines()[1:-1] == ["b.py:2: Heir().run()"]


async def test_a_line_singles_out_a_setter(sources):
    getter = "class A:\n    @property\n    def x(self): ...\n"
    sources.write({"a.py": getter + "    @x.setter\n    def x(self, v): ...\n"})
    await sources.call("edit_symbol", file="a.py", line=5, action="delete")
    assert sources.read()["a.py"].decode() == getter


async def test_content_must_fit_the_action(sources):
    sources.write(FILES)
    assert "needs `content`" in await sources.refusal(
        "edit_symbol", symbol="size", action="replace"
    )
    assert "takes no" in await sources.refusal(
        "edit_symbol", symbol="size", action="delete", content="x"
    )
    assert "ambiguous" in await sources.refusal("edit_symbol", symbol="f", action="delete")


async def test_uses_under_another_name_keep_a_symbol(sources):
    sources.write(
        {
            "a.py": "class P:\n    def __init__(self, n): ...\n",
            "b.py": "from a import P\nP(1)\n",
            "J.java": "class J {\n  J(int n) {}\n  Object o = new J(1);\n}\n",
            "a.ts": "export default function make() {}\n",
            "b.ts": "import build from './a';\n",
        }
    )
    for target, user in [
        ({"symbol": "P.__init__"}, "b.py:2"),
        ({"file": "J.java", "line": 2}, "J.java:3"),
        ({"symbol": "make"}, "b.ts:1"),
    ]:
        assert user in await sources.refusal("edit_symbol", action="delete", **target)


async def test_a_possible_use_keeps_a_symbol(sources):
    sources.write({"a.py": "class A:\n    def go(self): ...\n", "b.py": "def f(x): x.go()\n"})
    assert "b.py:1" in await sources.refusal("edit_symbol", symbol="go", action="delete")


async def test_overloads_with_only_a_comment_between_them_are_one_definition(sources):
    text = "export function f(a: 1): void;\n/* lint */\n\nexport function f(a: any) {}\nlet z;\n"
    sources.write({"a.ts": text, "b.ts": text.replace("/* lint */", "let y;").replace("f(", "g(")})
    await sources.call("edit_symbol", symbol="f", action="replace", content="function f() {}")
    assert (sources.root / "a.ts").read_text() == "function f() {}\nlet z;\n"
    assert "several places" in await sources.refusal("edit_symbol", symbol="g", action="delete")
