"""move_symbol: a definition takes its comment and its imports along, and its importers follow."""

import pytest

pytestmark = pytest.mark.anyio


def left(result):
    return {(s["path"], s["line"], s["reason"]) for s in result.data["unchanged"]}


async def test_python_function_to_a_new_file(sources):
    files = {
        "shop/__init__.py": "from .«prices|sums» import total\n",
        "shop/tax.py": "RATE = 1\nclass Item: ...\n",
        "shop/prices.py": '''
            """Prices."""

            from __future__ import annotations

            «import functools
            |»import os
            from typing import TYPE_CHECKING

            from .«tax import RATE|sums import total»

            if TYPE_CHECKING:
                from .tax import Item

            «
            # Adds up.
            @functools.cache
            def total(item: Item):
                return RATE, os.sep

            |»
            def show(item: Item):
                return total(item), os.sep
            ''',
        "«|shop/sums.py»": """
            from __future__ import annotations

            import functools
            import os
            from typing import TYPE_CHECKING

            from .tax import RATE

            if TYPE_CHECKING:
                from .tax import Item


            # Adds up.
            @functools.cache
            def total(item: Item):
                return RATE, os.sep
            """,
        "a.py": "from shop.prices import show«, total|\nfrom shop.sums import total» as t\n",
        "b.py": "from shop import «prices|sums»\n\n«prices|sums».total(1)\n",
        "c.py": "from shop.prices import *\n«|from shop.sums import total\n»\ntotal(1)\n",
        "test_a.py": 'patch("shop.prices.total")\npatch("shop.prices.os")\n',
    }
    result = await sources.check_move(files, "move_symbol", symbol="total", new_file="shop/sums.py")
    assert left(result) == {("test_a.py", 1, "string"), ("test_a.py", 2, "string")}


async def test_python_class_to_a_file_that_needs_it_on_loading(sources):
    files = {
        "a.py": "«import os\n\n\nclass Base:\n    sep = os.sep\n\n\n|»X = 1\n",
        "b.py": """
            «|import os
            »import sys
            «from a import Base
            |»

            «|class Base:
                sep = os.sep


            »class Child(Base): ...
            """,
    }
    await sources.check_move(files, "move_symbol", symbol="Base", new_file="b.py")


async def test_python_cycle_is_avoided_or_refused(sources):
    files = {
        "a.py": "«|from b import f\n\n»LIMIT = 1\n«\n\ndef f():\n    return LIMIT\n|»\n\nV = f()\n",
        "«|b.py»": "def f():\n    from a import LIMIT\n    return LIMIT\n",
    }
    result = await sources.check_move(files, "move_symbol", symbol="f", new_file="b.py")
    assert "where it is used" in result.text
    sources.write({"c.py": "class A: ...\nclass B(A): ...\nclass C(B): ...\n"})
    text = await sources.refusal("move_symbol", symbol="B", new_file="d.py")
    assert "c.py -> d.py -> c.py" in text
    assert "Move `A` there first" in text


async def test_python_annotations_do_not_close_a_cycle(sources):
    files = {
        "a.py": """
            «|from b import show


            »class Row: ...


            «def show(row: list[Row]):
                return Row()


            |»DEFAULT = show(None)
            """,
        "«|b.py»": """
            from typing import TYPE_CHECKING

            if TYPE_CHECKING:
                from a import Row


            def show(row: "list[Row]"):
                from a import Row
                return Row()
            """,
    }
    await sources.check_move(files, "move_symbol", symbol="show", new_file="b.py")


async def test_a_value_that_its_old_file_fills_in_is_listed(sources):
    sources.write(
        {
            "routes.py": 'router = object()\n\n\n@router.get("/")\ndef home(): ...\n',
            "app.py": "from routes import router\n",
        }
    )
    result = await sources.call("move_symbol", symbol="router", new_file="base.py")
    assert left(result) == {("routes.py", 4, "loading")}


async def test_line_endings_and_marks_are_each_file_s_own(sources):
    sources.write(
        {
            "a.py": b"\xef\xbb\xbfimport os\r\n\r\ndef f():\r\n    return os.sep\r\n\r\nX = 1\r\n",
            "b.py": b"Y = 1\n",
            "c.py": b"from a import X, f\r\n",
        }
    )
    await sources.call("move_symbol", symbol="f", new_file="b.py")
    assert sources.read() == {
        "a.py": b"\xef\xbb\xbfX = 1\r\n",
        "b.py": b"import os\n\nY = 1\n\n\ndef f():\n    return os.sep\n",
        "c.py": b"from a import X\r\nfrom b import f\r\n",
    }


async def test_a_declared_encoding_is_kept_by_a_move_and_a_rename(sources):
    head = "# coding: gbk\nX = '你好'\n"
    sources.write({"a.py": f"{head}\ndef f():\n    return '世界'\n\nY = X\n".encode("gbk")})
    await sources.call("move_symbol", symbol="f", new_file="b.py")
    await sources.call("rename_symbol", symbol="Y", new_name="Z")
    assert sources.read() == {
        "a.py": f"{head}\nZ = X\n".encode("gbk"),
        "b.py": "def f():\n    return '世界'\n".encode(),
    }


async def test_typescript_function(sources):
    files = {
        "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
        "src/tax.ts": "export const RATE = 1\nexport type Item = {}\n",
        "src/prices.ts": """
            import { «RATE, |»type Item } from './tax'

            «|export »const round = (n: number) => n
            «
            /** Adds up. */
            export function total(item: Item) {
              return { RATE, sum: round(1), lazy: import('./tax') }
            }
            |»
            export const show = (item: Item) => item
            """,
        "«|src/sums/total.ts»": """
            import { round } from '../prices'
            import type { Item } from '../tax'
            import { RATE } from '../tax'

            /** Adds up. */
            export function total(item: Item) {
              return { RATE, sum: round(1), lazy: import('../tax') }
            }
            """,
        "src/a.ts": """
            import { show«, total|» } from "@/prices";«|
            import { total } from "@/sums/total";»
            """,
        "src/b.ts": """
            import «* as prices|{ total }» from './«prices|sums/total»';
            «prices.|»total({});
            """,
        "src/index.ts": "export * from './prices';\n«|export { total } from './sums/total';\n»",
        "src/C.vue": "<script>\nimport { total } from './«prices|sums/total»'\n</script>\n",
        "src/a.test.ts": "vi.mock('./prices');\n",
    }
    result = await sources.check_move(
        files, "move_symbol", symbol="total", new_file="src/sums/total.ts"
    )
    assert left(result) == {("src/a.test.ts", 1, "import")}
    assert "now exports `round`" in result.text


async def test_a_default_export_that_is_loaded_lazily_is_passed_on(sources):
    files = {
        "a.ts": """
            «export default function Page() {}
            |export { Page as default } from "./b";
            »
            export const x = 1;
            """,
        "b.ts": "export default 1;\n«|\nexport function Page() {}\n»",
        "c.ts": 'import «Home|{ Page as Home }» from "./«a|b»";\n',
        "d.ts": 'export const lazy = import("./a");\n',
    }
    await sources.check_move(files, "move_symbol", symbol="Page", new_file="b.ts")


async def test_an_object_and_the_type_of_its_name_move_together(sources):
    both = "export const Role = { a: 1 }; // Few.\nexport type Role = keyof typeof Role;\n"
    files = {
        "a.ts": f"// Copyright A.\n\n«{both}\n|»export const x = 1;\n",
        "«|b.ts»": f"// Copyright A.\n\n{both}",
    }
    await sources.check_move(files, "move_symbol", file="a.ts", line=3, new_file="b.ts")


async def test_common_js(sources):
    files = {
        "a.js": """
            const «fs = require("fs");

            function read() { return fs; }|{ read } = require("./b");»

            module.exports = { read };
            """,
        "«|b.js»": """
            const fs = require("fs");

            function read() { return fs; }

            module.exports.read = read;
            """,
        "c.js": 'const { read } = require("./«a|b»");\n',
    }
    await sources.check_move(files, "move_symbol", symbol="read", new_file="b.js")


async def test_java_class_that_shares_a_file(sources):
    files = {
        "src/a/Main.java": """
            package a;

            import «java.util.List|b.Helper»;

            public class Main { Helper h; }«

            /** Helps. */
            class Helper { List<Main> all; }|»
            """,
        "«|src/b/Helper.java»": """
            package b;

            import a.Main;
            import java.util.List;

            /** Helps. */
            public class Helper { List<Main> all; }
            """,
    }
    result = await sources.check_move(
        files, "move_symbol", symbol="Helper", new_file="src/b/Helper.java"
    )
    assert result.data["notes"] == ["Made public, since another package now uses them: `Helper`."]


async def test_kotlin_function(sources):
    files = {
        "src/a/Text.kt": """
            package a
            «
            import java.io.File
            |»
            «private|internal» val mark = "!"«

            fun String.shout() = File("$this$mark")|»
            """,
        "src/a/User.kt": 'package a\n«|\nimport b.shout\n»\nval x = "a".shout()\n',
        "src/b/More.kt": """
            package b
            «|
            import a.mark
            import java.io.File
            »
            val y = 1«|

            fun String.shout() = File("$this$mark")»
            """,
    }
    await sources.check_move(files, "move_symbol", symbol="shout", new_file="src/b/More.kt")


async def test_go_type_takes_its_methods(sources):
    files = {
        "go.mod": "module x.org/app\n",
        "shop/a.go": """
            package shop

            import "«fmt|x.org/app/item»"
            «
            // Item is sold.
            type Item struct{ name string }
            |»
            func New() «|item.»Item { return «|item.»Item{} }«

            func (i Item) Show() { fmt.Println(i.name) }|»
            """,
        "«|item/item.go»": """
            package item

            import "fmt"

            // Item is sold.
            type Item struct{ name string }

            func (i Item) Show() { fmt.Println(i.name) }
            """,
    }
    await sources.check_move(files, "move_symbol", symbol="Item", new_file="item/item.go")


async def test_other_languages_move_and_list(sources):
    files = {
        "src/a.rs": "«pub fn total() {}\n\n|»pub fn show() { total() }\n",
        "«|src/b.rs»": "pub fn total() {}\n",
    }
    result = await sources.check_move(files, "move_symbol", symbol="total", new_file="src/b.rs")
    assert left(result) == {("src/a.rs", 1, "import"), ("src/b.rs", 1, "import")}
    assert "imports are not rewritten in Rust" in result.text


async def test_refusals_change_nothing(sources):
    sources.write(
        {
            "a.py": """
                import json
                count = 0
                class Box:
                    def open(self): ...
                def load(): return json
                def first(): return list
                def bump():
                    global count
                if json:
                    def maybe(): ...
                """,
            "b.py": "json = list = 1\nclass Box: ...\n",
            "pkg/__init__.py": "",
            "c.tsx": "let n = 0;\nexport function add() { n++; }\nexport const V = <a />;\n",
        }
    )
    for symbol, file, new_file, reason in [
        ("Box.open", "a.py", "new.py", "not at the top level"),
        ("Box", "a.py", "b.py", "`Box` means something else"),
        ("load", "a.py", "b.py", "`json` means something else"),
        ("first", "a.py", "b.py", "`list` means something else"),
        ("load", "a.py", "pkg.py", "could not tell pkg.py from pkg/__init__.py"),
        ("load", "a.py", "a.py", "already"),
        ("load", "a.py", "new.ts", "must be a Python file"),
        ("load", "a.py", "../new.py", "not inside the project"),
        ("count", "a.py", "new.py", "`global`"),
        ("maybe", "a.py", "new.py", "inside a condition"),
        ("add", "c.tsx", "new.ts", "would be assigned"),
        ("V", "c.tsx", "new.ts", "JSX"),
    ]:
        text = await sources.refusal("move_symbol", symbol=symbol, file=file, new_file=new_file)
        assert reason in text
