"""One table of cases, against every language: no way of reaching a symbol loses a use.

Each project declares `Item.ship`, and a line that ends in `# use` or `// use` calls it.
"""

from textwrap import dedent

import pytest

from support.command import write

pytestmark = pytest.mark.anyio

CASES = ("library field", "library generic", "unresolved import", "inherited", "alias", "cycle")
# These need nothing from outside the project, so their uses must be proven.
PROVEN = ("inherited", "alias")

PYTHON = {
    "files": {"item.py": "class Item:\n    def ship(self): ...\n"},
    "user": "user.py",
    "library field": """
        from web import Request
        def f(request: Request):
            request.item.ship()  # use
    """,
    "library generic": """
        from boxes import Box
        from item import Item
        def f(box: Box[Item]):
            box.ship()  # use
            box.value.ship()  # use
    """,
    "unresolved import": """
        from gone.stock import Item, current
        def f(item: Item):
            item.ship()  # use
            current.ship()  # use
        class Heir(Item):
            def g(self):
                self.ship()  # use
    """,
    "inherited": """
        from item import Item
        class Book(Item): ...
        def f(book: Book):
            book.ship()  # use
    """,
    "alias": """
        from item import Item as Thing
        def f(thing: Thing):
            thing.ship()  # use
    """,
    "cycle": """
        from item import Item
        def ping(n): return pong(n) if n else Item()
        def pong(n): return ping(n)
        pong(1).ship()  # use
        class A(B): ...
        class B(A): ...
        A().ship()  # use
    """,
}
TYPESCRIPT = {
    "files": {"item.ts": "export class Item { ship() {} }\n"},
    "user": "user.ts",
    "library field": """
        import { Response } from "http-client";
        export function f(response: Response) {
          response.data.ship(); // use
        }
    """,
    "library generic": """
        import { Box } from "boxes";
        import { Item } from "./item";
        export function f(box: Box<Item>) {
          box.ship(); // use
          box.value?.ship(); // use
          const { ship } = box; // use
        }
    """,
    "unresolved import": """
        import { Item, current } from "@/gone";
        export function f(item: Item) {
          item.ship(); // use
          current.ship(); // use
        }
        class Heir extends Item { g() { this.ship(); } } // use
    """,
    "inherited": """
        import { Item } from "./item";
        class Book extends Item {}
        export function f(book: Book) { book.ship(); } // use
    """,
    "alias": """
        import { Item as Thing } from "./item";
        type Same = Thing;
        export function f(thing: Same) { thing.ship(); } // use
    """,
    "cycle": """
        import { Item } from "./item";
        function ping(n: number) { return n ? pong(n) : new Item(); }
        function pong(n: number) { return ping(n); }
        pong(1).ship(); // use
        class A extends B {}
        class B extends A {}
        new A().ship(); // use
    """,
}
JAVASCRIPT = {
    "files": {"item.js": "class Item { ship() {} }\nmodule.exports = { Item };\n"},
    "user": "user.js",
    "library field": """
        const { Client } = require("http-client");
        new Client().data.ship(); // use
    """,
    "library generic": """
        const { Box } = require("boxes");
        const { Item } = require("./item");
        new Box(new Item()).value.ship(); // use
    """,
    "unresolved import": """
        const { Item } = require("#gone");
        const current = require("#current");
        new Item().ship(); // use
        current.ship(); // use
    """,
    "inherited": """
        const { Item } = require("./item");
        class Book extends Item {}
        new Book().ship(); // use
    """,
    "alias": """
        const { Item: Thing } = require("./item");
        new Thing().ship(); // use
    """,
    "cycle": """
        const { Item } = require("./item");
        function ping(n) { return n ? pong(n) : new Item(); }
        function pong(n) { return ping(n); }
        pong(1).ship(); // use
    """,
}
JAVA = {
    "files": {"shop/Item.java": "package shop;\npublic class Item { public void ship() {} }\n"},
    "user": "shop/User.java",
    "library field": """
        package shop;
        import lib.Holder;
        import static lib.Holder.CURRENT;
        class User {
          void f(Holder holder) { holder.item.ship(); } // use
          void g() { CURRENT.ship(); } // use
          void h() { Holder.CURRENT.ship(); } // use
        }
    """,
    "library generic": """
        package shop;
        import org.apache.commons.lang3.tuple.ImmutablePair;
        class User {
          void f(ImmutablePair<Item, Item> p) { p.left.ship(); } // use
          void g(ImmutablePair<Item, Item> p) { p.getRight().ship(); } // use
        }
    """,
    "unresolved import": """
        package shop;
        import generated.Parcel;
        class User extends Parcel {
          void f(Parcel parcel) { parcel.ship(); } // use
          void g() { ship(); } // use
          void h(User user) { user.ship(); } // use
        }
    """,
    "inherited": """
        package shop;
        class User extends Item { void f() { ship(); } } // use
    """,
    "alias": """
        package shop;
        class User { void f(shop.Item item) { var same = item; same.ship(); } } // use
    """,
    "cycle": """
        package shop;
        class A extends B {}
        class B extends A {}
        class User { void f(A a) { a.ship(); } } // use
    """,
}
KOTLIN = {
    "files": {"Item.kt": "package shop\nopen class Item {\n  fun ship() {}\n}\n"},
    "user": "User.kt",
    "library field": """
        package shop
        import lib.Holder
        fun f(holder: Holder) { holder.item.ship() } // use
        fun g() { Holder.current.ship() } // use
    """,
    "library generic": """
        package shop
        import lib.Box
        fun f(box: Box<Item>) { box.value.ship() } // use
    """,
    "unresolved import": """
        package shop
        import generated.Parcel
        fun f(parcel: Parcel) { parcel.ship() } // use
        class Heir : Parcel() {
          fun g() { ship() } // use
        }
    """,
    "inherited": """
        package shop
        class Book : Item()
        fun f(book: Book) { book.ship() } // use
    """,
    "alias": """
        package other
        import shop.Item as Thing
        typealias Same = Thing
        fun f(thing: Same) { thing.ship() } // use
    """,
    "cycle": """
        package shop
        open class A : B()
        open class B : A()
        fun f(a: A) { a.ship() } // use
    """,
}
CSHARP = {
    "files": {"Item.cs": "namespace Shop { public class Item { public void ship() {} } }\n"},
    "user": "User.cs",
    "library field": """
        using Lib;
        class User {
          void F(Holder holder) { holder.Item.ship(); } // use
          void G() { Holder.Current.ship(); } // use
        }
    """,
    "library generic": """
        using Lib;
        using Shop;
        class User { void F(Box<Item> box) { box.Value.ship(); } } // use
    """,
    "unresolved import": """
        using Generated;
        class User : Parcel {
          void F(Parcel parcel) { parcel.ship(); } // use
          void G() { ship(); } // use
        }
    """,
    "inherited": """
        using Shop;
        class User : Item { void F() { ship(); } } // use
    """,
    "alias": """
        using Thing = Shop.Item;
        class User { void F(Thing thing) { thing.ship(); } } // use
    """,
    "cycle": """
        class A : B {}
        class B : A {}
        class User { void F(A a) { a.ship(); } } // use
    """,
}
GO = {
    "files": {
        "go.mod": "module example.com/shop\n",
        "item.go": "package shop\ntype Item struct{}\nfunc (Item) ship() {}\n",
    },
    "user": "user.go",
    "library field": """
        package shop
        import "example.org/web"
        func F(c web.Context) { c.Item.ship() } // use
        func G() { web.Current.ship() } // use
    """,
    "library generic": """
        package shop
        import (
            "database/sql"
            "github.com/samber/lo"
        )
        func F(n sql.Null[Item]) { n.V.ship() } // use
        func G(t lo.Tuple2[*Item, int]) { t.A.ship() } // use
    """,
    "unresolved import": """
        package shop
        import "example.com/shop/generated"
        type Heir struct{ generated.Parcel }
        func F(p generated.Parcel) { p.ship() } // use
        func G(h Heir) { h.ship() } // use
    """,
    "inherited": """
        package shop
        type Book struct{ Item }
        func F(b Book) { b.ship() } // use
    """,
    "alias": """
        package shop
        type Thing = Item
        func F(t Thing) { t.ship() } // use
    """,
    "cycle": """
        package shop
        type A struct{ *B }
        type B struct { *A; Item }
        func F(a A) { a.ship() } // use
    """,
}
RUST = {
    "files": {
        "Cargo.toml": '[package]\nname = "shop"\n',
        "src/lib.rs": "mod user;\npub struct Item;\nimpl Item { fn ship(&self) {} }\n",
    },
    "user": "src/user.rs",
    "library field": """
        use web::Request;
        fn f(request: Request) { request.item.ship(); } // use
    """,
    "library generic": """
        use boxes::Guard;
        use crate::Item;
        fn f(guard: Guard<Item>) { guard.ship(); } // use
        fn g(guard: Guard<Item>) { guard.value.ship(); } // use
        fn h(pinned: std::mem::ManuallyDrop<Item>) { pinned.ship(); } // use
    """,
    "unresolved import": """
        use renamed::Item;
        fn f(item: Item) { item.ship(); } // use
        fn g(item: Item) { Item::ship(&item); } // use
    """,
    "inherited": """
        use crate::Item;
        struct Book(Item);
        impl std::ops::Deref for Book {
            type Target = Item;
            fn deref(&self) -> &Item { &self.0 }
        }
        fn f(book: Book) { book.ship(); } // use
    """,
    "alias": """
        use crate::Item as Thing;
        type Same = Thing;
        fn f(thing: Same) { thing.ship(); } // use
    """,
    "cycle": """
        type A = B;
        type B = A;
        fn f(a: A) { a.ship(); } // use
    """,
}
C = {
    "files": {"item.h": "struct Item { void (*ship)(void); };\n"},
    "user": "user.c",
    "library field": """
        #include <loop.h>
        void f(loop_t *loop) { loop->item->ship(); } // use
    """,
    "library generic": """
        #include <list.h>
        #include "item.h"
        void f(node_t *node) { list_entry(node, struct Item, link)->ship(); } // use
    """,
    "unresolved import": """
        #include "generated.h"
        void f(parcel_t *parcel) { parcel->ship(); } // use
    """,
    "inherited": """
        #include "item.h"
        struct Book { struct Item base; };
        void f(struct Book *book) { book->base.ship(); } // use
    """,
    "alias": """
        #include "item.h"
        typedef struct Item thing_t;
        void f(thing_t *thing) { thing->ship(); } // use
    """,
    "cycle": """
        typedef b_t a_t;
        typedef a_t b_t;
        void f(a_t *a) { a->ship(); } // use
    """,
}
CPP = {
    "files": {"item.hpp": "struct Item { void ship() {} };\n"},
    "user": "user.cpp",
    "library field": """
        #include <web/request.hpp>
        void f(web::Request request) { request.item.ship(); } // use
    """,
    "library generic": """
        #include <boxes.hpp>
        #include "item.hpp"
        void f(boxes::Ptr<Item> item) { item->ship(); } // use
        void g(boxes::Box<Item> box) { box.value.ship(); } // use
    """,
    "unresolved import": """
        #include "generated.hpp"
        void f(Parcel parcel) { parcel.ship(); } // use
        struct Heir : Parcel { void g() { ship(); } }; // use
    """,
    "inherited": """
        #include "item.hpp"
        struct Book : Item { void f() { ship(); } }; // use
    """,
    "alias": """
        #include "item.hpp"
        using Thing = Item;
        void f(Thing thing) { thing.ship(); } // use
    """,
    "cycle": """
        struct A : B {};
        struct B : A {};
        void f(A a) { a.ship(); } // use
    """,
}
PHP = {
    "files": {"Item.php": "<?php\nnamespace Shop;\nclass Item { function ship() {} }\n"},
    "user": "user.php",
    "library field": r"""
        <?php
        function f(\Web\Request $request) { $request->item->ship(); } // use
        function g() { \Web\Session::current()->ship(); } // use
    """,
    "library generic": r"""
        <?php
        use Boxes\Box, Shop\Item;
        /** @param Box<Item> $box */
        function f(Box $box) {
            $box->ship(); // use
            $box->value->ship(); // use
            foreach ($box as $item) $item->ship(); // use
        }
    """,
    "unresolved import": r"""
        <?php
        use Gone\Item;
        function f(Item $item) { $item->ship(); } // use
        class Heir extends Item { function g() { $this->ship(); } } // use
        $included->ship(); // use
    """,
    "inherited": r"""
        <?php
        class Book extends Shop\Item {}
        function f(Book $book) { $book->ship(); } // use
    """,
    "alias": r"""
        <?php
        use Shop\Item as Thing;
        function f(Thing $thing) { $thing->ship(); } // use
    """,
    "cycle": r"""
        <?php
        function ping($n) { return $n ? pong($n) : new Shop\Item; }
        function pong($n) { return ping($n); }
        pong(1)->ship(); // use
        /** @mixin A */
        class A extends B {}
        class B extends A {}
        (new A)->ship(); // use
    """,
}


def component(path):
    """TypeScript's cases, each as the script of a component."""
    scripts = {case: f'<script lang="ts">\n{dedent(TYPESCRIPT[case])}</script>\n' for case in CASES}
    return TYPESCRIPT | scripts | {"user": path}


LANGUAGES = {
    "Vue": component("User.vue"),
    "Svelte": component("User.svelte"),
    "Python": PYTHON,
    "TypeScript": TYPESCRIPT,
    "JavaScript": JAVASCRIPT,
    "Java": JAVA,
    "Kotlin": KOTLIN,
    "C#": CSHARP,
    "Go": GO,
    "Rust": RUST,
    "C": C,
    "C++": CPP,
    "PHP": PHP,
}


def test_the_table_has_every_language():
    from kodine.index.languages import LANGUAGES as indexed

    # The lines of a notebook are JSON, so it has tests of its own.
    assert {*LANGUAGES, "Jupyter"} == {each.name for each in indexed if not each.is_read_by_name}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("language", LANGUAGES)
async def test_no_use_is_lost(project, root, language, case):
    table = LANGUAGES[language]
    source = dedent(table[case]).lstrip("\n")
    write(root, {**table["files"], table["user"]: source})
    lines = enumerate(source.split("\n"), 1)
    expected = {(table["user"], number) for number, line in lines if line.endswith(" use")}

    found = (await project.call("find_references", {"symbol": "Item.ship"})).data
    assert {(hit["path"], hit["line"]) for hit in found["locations"]} == expected
    if case in PROVEN:
        assert {hit["certainty"] for hit in found["locations"]} == {"exact"}

    deleted = await project.call("edit_symbol", {"symbol": "Item.ship", "action": "delete"})
    assert deleted.is_error
    assert "force=true" in deleted.text

    # Python would ask jedi about the possible uses, which is slow and has its own tests.
    if language != "Python" or case in PROVEN:
        arguments = {"symbol": "Item.ship", "new_name": "send", "dry_run": True}
        renamed = await project.call("rename_symbol", arguments)
        sites = [*renamed.data["locations"], *renamed.data["unchanged"]]
        assert {(site["path"], site["line"]) for site in sites} >= expected
        assert ("INCOMPLETE" in renamed.text.split("\n")[0]) == bool(renamed.data["unchanged"])


# A function or class `Ship` of the project, and a file that imports one from a module that is lost.
TOP_LEVEL = {
    "Python": ({"a.py": "def Ship(): ...\n"}, "b.py", "from gone import Ship\nShip()\n"),
    "TypeScript": (
        {"a.ts": "export function Ship() {}\n"},
        "b.ts",
        'import { Ship } from "@/gone";\nShip();\n',
    ),
    "Vue": (
        {"a.ts": "export function Ship() {}\n"},
        "B.vue",
        '<script setup>import { Ship } from "@/gone";</script>\n<template><Ship /></template>\n',
    ),
    "Svelte": (
        {"a.ts": "export function Ship() {}\n"},
        "B.svelte",
        '<script>import { Ship } from "$lib/gone";</script>\n<Ship />\n',
    ),
    "JavaScript": (
        {"a.js": "exports.Ship = function () {};\n"},
        "b.js",
        'const lost = require("#gone");\nlost.Ship();\n',
    ),
    "Java": (
        {"a/Ship.java": "package a;\npublic class Ship {}\n"},
        "b/B.java",
        "import gone.Ship;\nclass B { Ship made = null; }\n",
    ),
    "Kotlin": (
        {"A.kt": "package a\nfun Ship() {}\n"},
        "B.kt",
        "import gone.Ship\nfun f() { Ship() }\n",
    ),
    "C#": (
        {"A.cs": "namespace A { public class Ship {} }\n"},
        "B.cs",
        "using Gone;\nclass B { Ship made = null; }\n",
    ),
    "Go": (
        {"a/a.go": "package a\nfunc Ship() {}\n"},
        "b.go",
        'package b; import "example.com/gone"\nfunc F() { gone.Ship() }\n',
    ),
    "Rust": (
        {"a/src/lib.rs": "pub fn Ship() {}\n"},
        "b/src/lib.rs",
        "use gone::Ship;\nfn f() { Ship(); }\n",
    ),
    "PHP": ({"a.php": "<?php class Ship {}\n"}, "b.php", "<?php use Gone\\Ship;\nnew Ship;\n"),
    "C": ({"a.c": "void Ship(void) {}\n"}, "b.c", '#include "gone.h"\nvoid f() { Ship(); }\n'),
    "C++": (
        {"a.cpp": "namespace a { void Ship() {} }\n"},
        "b.cpp",
        '#include "gone.hpp"\nvoid f() { gone::Ship(); }\n',
    ),
}


@pytest.mark.parametrize("language", LANGUAGES)
async def test_an_import_that_resolves_nowhere_proves_nothing(project, root, language):
    files, user, source = TOP_LEVEL[language]
    write(root, {**files, user: source})
    found = (await project.call("find_references", {"symbol": "Ship"})).data["locations"]
    assert (user, 2) in {(hit["path"], hit["line"]) for hit in found}


# The project's own `Item.close`, and calls of another `close` that are proven to be no use of it.
PROOFS = {
    "Python": {
        "a.py": "class Item:\n    def close(self): ...\n",
        "b.py": """
            import os, socket, requests
            class Other:
                def close(self): ...
            def f(link: socket.socket, close):
                os.close(1); link.close(); requests.close(); Other().close(); close()
        """,
    },
    "TypeScript": {
        "a.ts": "export class Item { close() {} }\n",
        "b.ts": """
            import fs from "node:fs";
            import { close } from "library";
            class Other { close() {} }
            fs.close(1); close(); new Other().close();
        """,
    },
    "Java": {
        "Item.java": "class Item { static void close() {} }\n",
        "B.java": """
            import java.util.Scanner;
            import lib.Streams;
            class B { void f(Scanner in, int close) { in.close(); Streams.close(close); } }
        """,
    },
    "Go": {
        "a.go": "package a\ntype Item struct{}\nfunc (Item) close() {}\n",
        "b.go": """
            package a
            import ("os"; "example.org/lib")
            func F(f *os.File, c chan int) { f.close(); lib.close(); close(c) }
        """,
    },
    "PHP": {
        "a.php": "<?php class Item { static function close() {} }\n",
        "b.php": """<?php
            class Other { function close() {} }
            function f($close) { (new Other)->close(); Library::close($close); close(); }
        """,
    },
    "Rust": {
        "src/lib.rs": """
            struct Item;
            impl Item { fn close() {} }
            fn f() { std::fs::File::close(); library::Handle::close(); }
        """,
    },
}


@pytest.mark.parametrize("language", PROOFS)
async def test_what_is_proven_to_be_something_else_is_not_listed(project, root, language):
    write(root, {path: dedent(text) for path, text in PROOFS[language].items()})
    found = await project.call("find_references", {"symbol": "Item.close"})
    assert found.text == "No references to Item.close were found."
    total = sum(text.count("close") for text in PROOFS[language].values())
    assert found.data["occurrences"] == {"own": 1, "possible": 0, "other": total - 1, "text": 0}
