"""Ruby, Swift, Scala, Dart, Lua and shell: definitions are known, and uses match by name."""

import random
from textwrap import dedent
from typing import NamedTuple

import pytest

from kodine.index.languages.tags import TAGGED

pytestmark = pytest.mark.anyio


class Sample(NamedTuple):
    """`pack` calls `ship` and has a complexity of 3. Line 1 of `user` calls `ship` too."""

    suffix: str
    source: str
    user: str
    outline: str
    dead: list[str] | None


SAMPLES = {
    "Ruby": Sample(
        ".rb",
        """
        module Shop
          class Item < Base
            LIMIT = 3
            attr_reader :size
            def initialize; end
            # Sends it.
            def ship; end
            private def pack(box)
              ship if box && size
            end
          end
        end
        """,
        "Shop::Item.new.ship\n# ship\n",
        "namespace Shop, class Shop.Item, field Shop.Item.LIMIT, field Shop.Item.size, "
        "constructor Shop.Item.initialize, method Shop.Item.ship, method Shop.Item.pack",
        None,
    ),
    "Swift": Sample(
        ".swift",
        """
        enum Size { case small }
        struct Item: Base {
          let size: Size
          init() {}
          /// Sends it.
          func ship() {}
        }
        extension Item {
          private func pack(box: Bool) {
            let local = 1
            if box && local > 0 { self.ship() }
          }
        }
        """,
        "Item().ship()\n// ship\n",
        "enum Size, field Size.small, class Item, field Item.size, constructor Item.init, "
        "method Item.ship, namespace Item, method Item.pack",
        ["Item.pack"],
    ),
    "Scala": Sample(
        ".scala",
        """
        case class Item(size: Int) extends Base {
          val limit = 3
          /** Sends it. */
          def ship(): Unit = ()
          private def pack(box: Boolean): Unit = {
            val local = 1
            if (box && local > 0) ship()
          }
        }
        """,
        "object Main { Item(1).ship() }\n// ship\n",
        "class Item, field Item.size, field Item.limit, method Item.ship, method Item.pack",
        ["Item.pack"],
    ),
    "Dart": Sample(
        ".dart",
        """
        const _limit = 3;
        class Item extends Base {
          final int size;
          Item.small() : size = 1;
          /// Sends it.
          void ship() {}
          void pack(bool box) {
            if (box && size > 0) ship();
          }
        }
        """,
        "void main() { Item.small()..ship(); }\n// ship\n",
        "variable _limit, class Item, field Item.size, constructor Item.small, method Item.ship, "
        "method Item.pack",
        ["_limit"],
    ),
    "Lua": Sample(
        ".lua",
        """
        local log = require("log")
        local Item = {}
        -- Sends it.
        function Item:ship() end
        local function pack(box)
          if box and log then Item:ship() end
        end
        return Item
        """,
        'require("item"):ship()\n-- ship\n',
        "variable Item, method Item.ship, function pack",
        ["pack"],
    ),
    "shell": Sample(
        ".sh",
        """
        LIMIT=3
        # Sends it.
        ship() { :; }
        function pack {
          if test "$1" && test "$LIMIT"; then ship; fi
        }
        """,
        'echo "$(ship)" ship-later\n# ship\n',
        "variable LIMIT, function ship, function pack",
        None,
    ),
}


def hits(result):
    return [(hit["path"], hit["name"], hit["certainty"]) for hit in result.data["locations"]]


@pytest.mark.parametrize("language", [language.name for language in TAGGED])
async def test_every_tool_works_or_says_what_it_cannot_do(code, language):
    suffix, source, user, outline, dead = SAMPLES[language]
    home, other = f"item{suffix}", f"item_test{suffix}"
    code.write({home: source, other: user})

    listed = (await code.call("document_symbols", file=home)).data["locations"]
    assert ", ".join(f"{hit['kind']} {hit['qualified_name']}" for hit in listed) == outline
    whole = (await code.call("read_file", path=home, symbol="pack")).text
    assert len(whole.split("\n")) >= 3

    found = await code.call("find_references", symbol="ship")
    assert hits(found) == [(home, "ship", "possible"), (other, "ship", "possible")]
    assert "read by name only" in found.text
    at_use = {"file": other, "line": 1, "symbol": "ship"}
    assert hits(await code.call("find_references", **at_use)) == hits(found)
    defined = await code.call("find_definition", **at_use)
    assert hits(defined) == [(home, "ship", "possible")] and "Sends it." in defined.text

    assert (home, "ship", "possible") in hits(await code.call("find_callees", symbol="pack"))
    assert (home, "pack", "possible") in hits(await code.call("trace_call_chains", symbol="ship"))
    assert "find_callees" in await code.refusal(
        "trace_call_chains", symbol="pack", direction="callees"
    )
    impact = (await code.call("change_impact", symbol="ship")).data
    assert [(test["target"], test["certainty"]) for test in impact["tests"]] == [
        (other, "possible")
    ]
    highest = (await code.call("calculate_complexity", file=home)).data["functions"][0]
    assert (highest["name"], highest["complexity"]) == ("pack", 3)
    unused = await code.call("find_dead_code", file=home)
    assert [hit["qualified_name"] for hit in unused.data["locations"]] == (dead or [])
    assert ("were not checked" in unused.text) == (dead is None)

    assert "nothing was renamed" in await code.refusal("rename_symbol", symbol="ship", new_name="x")
    assert f"{other}:1" in await code.refusal("edit_symbol", symbol="ship", action="delete")
    assert "place of the definition" in await code.refusal("edit_symbol", action="delete", **at_use)
    assert "were not checked" in await code.refusal("diagnostics", path=home)


async def test_names_that_are_more_than_a_word(code):
    code.write(
        {
            "a.rb": """
                class Cart
                  attr_accessor :items
                  validate :empty? # ?empty
                  def empty?; @items.none?; end # ?items
                  def empty; end
                  def check
                    empty
                    empty? # ?empty
                  end
                end
            """,
            "a.sh": """
                set-up() { log::info; } # ?info
                log::info() { :; }
                set-up # ?up
                trap 'set-up; exit' EXIT # ?up
                up info
            """,
        }
    )
    await code.check("empty", symbol="Cart#empty?")
    await code.check("empty", **code.at("a.rb", "empty? # "))
    await code.check("items", symbol="Cart.items")
    (field,) = (await code.call("find_symbols", name="items")).data["locations"]
    await code.check("items", file="a.rb", line=field["line"], column=field["column"])
    await code.check("up", symbol="set-up")
    await code.check("up", file="a.sh", line=1, symbol="set-up")
    await code.check("info", symbol="log::info")
    assert await code.names("find_callees", symbol="check") == ["Cart.empty", "Cart.empty?"]
    assert await code.names("find_callees", symbol="set-up") == ["log::info"]
    assert "log::info()" in (await code.call("read_file", path="a.sh", symbol="log::info")).text
    assert "locals and libraries" in await code.refusal(
        "find_references", file="a.sh", line=5, column=1
    )


async def test_uses_that_do_not_look_like_the_name(code):
    code.write(
        {
            "a.rb": """
                class A; def save; end; end
                class B < A; def save; super; end; end # ?save
                class C < A; def save; end; end
            """,
            "a.swift": """
                struct Row {
                  @State var isOn = false
                  func show() { Toggle(value: $isOn) } // ?on
                }
            """,
            "a.sh": "clean() { :; }\nrun --on-exit=clean # ?clean\nrun clean.txt\n",
            "b.sh": "DEBUG=0\nDEBUG=1 # ?debug\n",
            "c.sh": "export DEBUG=2 # ?debug\n",
        }
    )
    await code.check("save", symbol="A.save")
    await code.check("debug", file="b.sh", symbol="DEBUG")
    await code.check("on", symbol="Row.isOn")
    await code.check("clean", symbol="clean")
    assert "may still use it" in (await code.call("find_references", symbol="show")).text


async def test_half_typed_code_never_breaks_a_tool(code):
    chance = random.Random(1)
    for suffix, whole, *_ in SAMPLES.values():
        for number in range(8):
            cut = chance.randrange(len(whole))
            code.write({f"{number}{suffix}": whole[:cut] + whole[cut + chance.randint(1, 12) :]})
        code.write({f"whole{suffix}": whole})
        found = await code.call("find_references", file=f"whole{suffix}", symbol="ship")
        assert found.data["total"] >= 5
    for tool in ("calculate_complexity", "find_dead_code"):
        await code.call(tool, file=".")


async def test_implementations_follow_the_names_of_bases(code):
    code.write(
        {
            "a.swift": """
                protocol Shape { func area() -> Int }
                class Box: UIView {}
                extension Box: Shape { func area() -> Int { 1 } }
                class Cube: Box { override func area() -> Int { 6 } }
                class Field { func area() -> Int { 0 } }
            """
        }
    )
    assert await code.names("find_implementations", symbol="Shape") == ["Box", "Cube"]
    assert await code.names("find_implementations", symbol="Shape.area") == [
        "Box.area",
        "Cube.area",
    ]
    below = await code.call("find_implementations", symbol="UIView")
    assert hits(below) == [("a.swift", "Box", "possible"), ("a.swift", "Cube", "possible")]
    uses = (await code.call("find_references", symbol="Box")).data["locations"]
    assert [use["line"] for use in uses] == [3, 4]


async def test_what_a_grammar_cannot_parse_is_no_syntax_error(code):
    zsh = "greet() { :; }\nfor f (*.txt(N)) { greet ${(U)f} }\n"
    written = await code.call("write_file", path="a.zsh", content=zsh)
    found = await code.call("find_references", symbol="greet")
    outline = await code.call("document_symbols", file="a.zsh")
    assert [hit["line"] for hit in found.data["locations"]] == [2]
    assert "could not be parsed" in found.text and "could not be parsed" in outline.text
    assert "syntax error" not in written.text + found.text + outline.text


async def test_edit_symbol_takes_a_whole_definition_or_nothing(code):
    ruby = (
        "class A\r\n  # Old.\r\n  private def old\r\n    1\r\n  end\r\n\r\n  def go; end\r\nend\r\n"
    )
    (code.root / "a.rb").write_bytes(ruby.encode())
    await code.call("edit_symbol", symbol="go", action="replace", content="def go\n  2\nend")
    await code.call("edit_symbol", symbol="old", action="delete")
    assert (code.root / "a.rb").read_bytes() == b"class A\r\n  def go\r\n    2\r\n  end\r\nend\r\n"

    dart = """
        final int limit = 1;
        void broken() { int x = = 1; }
    """
    code.write({"a.dart": dart, "a.sh": "if a; then :; else\n  alone() { :; }\nfi\n"})
    for name in ("limit", "broken", "alone"):
        assert "edit_file" in await code.refusal("edit_symbol", symbol=name, action="delete")
    assert (code.root / "a.dart").read_text() == dedent(dart).lstrip()


async def test_edit_symbol_keeps_a_body_with_its_signature_and_a_heredoc_as_it_is(code):
    code.write(
        {
            "a.dart": "class A {\n  @late\n  int go() {\n    1;\n  }\n\n  void stay() {}\n}\n",
            "a.rb": "class B\n  def say; end\nend\n",
        }
    )
    await code.call("edit_symbol", symbol="go", action="replace", content="int go() => 2;")
    assert (
        code.root / "a.dart"
    ).read_text() == "class A {\n  int go() => 2;\n\n  void stay() {}\n}\n"
    await code.call(
        "edit_symbol", symbol="say", action="replace", content="def say\n  <<X\nhi\nX\nend"
    )
    assert (code.root / "a.rb").read_text() == "class B\n  def say\n    <<X\nhi\nX\n  end\nend\n"


async def test_a_line_that_would_crash_the_grammar_is_refused(code):
    code.write({"a.rb": "say " + "<<ABCDEFG, " * 200 + "\n"})
    assert "too complex" in await code.refusal("document_symbols", file="a.rb")


async def test_such_a_file_may_use_another_language_s_symbol(code):
    code.write(
        {
            "a.py": "def _go(): ...\n",
            "run.sh": "python -c 'import a; a._go()'\n",
            "Cart.java": "class Cart { int total() { return new Tax().rate(); } }\n",
            "Tax.scala": "class Tax { def rate(): Int = new Cart().total() }\n",
            "a.rb": "rate\n",
        }
    )
    assert await code.names("find_dead_code", file="a.py") == []
    for symbol, user in (("_go", "run.sh"), ("total", "Tax.scala"), ("rate", "Cart.java")):
        refusal = await code.refusal("edit_symbol", symbol=symbol, action="delete")
        assert f"{user}:1 [not read as code]" in refusal


async def test_an_edit_leaves_no_heredoc_or_condition_behind(code):
    ruby = "TEXT = <<~X\n  hi\nX\nLIMIT = 1 if small\ndef whole\n  <<~X\n  hi\n  X\nend # Note.\n"
    code.write({"a.rb": ruby, "a.sh": "chained() { :; } && echo\n"})
    for name in ("TEXT", "LIMIT", "chained"):
        assert "not certain" in await code.refusal("edit_symbol", symbol=name, action="delete")
    await code.call("edit_symbol", symbol="whole", action="replace", content="def whole; end")


async def test_what_the_language_uses_unseen_is_not_dead(code):
    files = {
        "a.scala": """
            class A {
              private val serialVersionUID = 1L
              private def size_=(n: Int) = 1
              private def idle = 1
            }
        """,
        "a.swift": "struct S: Codable {\n  private var id = 0\n  private func idle() {}\n}\n",
        "a.dart": '@pragma("vm:entry-point")\nvoid _entry() {}\nenum E { _a }\nvoid _idle() {}\n',
    }
    code.write(files)
    dead = [name for path in files for name in await code.names("find_dead_code", file=path)]
    assert dead == ["A.idle", "S.idle", "_idle"]


async def test_a_definition_that_was_missed_is_not_denied(code):
    code.write({"a.rb": "Point = Struct.new(:width)\n", "a.sh": "FIRST=1 SECOND=2\n"})
    assert "hold `width`: a.rb" in await code.refusal("find_references", symbol="width")
    assert await code.names("find_definition", symbol="SECOND") == ["SECOND"]
