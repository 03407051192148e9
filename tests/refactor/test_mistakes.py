"""Each case is one edit in a small project, with all that the write must report after it."""

import pytest

pytestmark = pytest.mark.anyio


async def check(sources, files, cases):
    """A case is a path, the old text, the new text, and then the lines of the report."""
    wrong = []
    for path, old, new, *expected in cases:
        sources.write(files)
        result = await sources.call("edit_file", path=path, old_string=old, new_string=new)
        if (said := result.text.splitlines()[1:]) != expected:
            wrong.append((new, said))
    assert not wrong


PYTHON = {
    "pkg/users.py": """
        from abc import ABC, abstractmethod
        from dataclasses import dataclass
        from enum import Enum
        class AuthMethod(Enum):
            MEALIE = 1
        class Store(ABC):
            @abstractmethod
            def load(self, key): ...
        @dataclass
        class User:
            name: str
            age: int = 0
            def greet(self, other, *, loud=False): ...
        class Loose:
            def __getattr__(self, name): ...
        """,
    "pkg/other.py": "from attrs import frozen\nimport numpy as np\n",
    "app.py": """
        from pkg.users import Loose, Store, User
        from unknown import Base
        class Disk(Store):
            def load(self, key): ...
        class Child(Base):
            def run(self): return self
        def main(user: User, loose: Loose, limit):
            user.greet(
                limit,
            )
            return 1
        """,
}


async def test_python_names_and_imports(sources):
    def returning(value, *said):
        return "app.py", "return 1", f"return {value}", *said

    def importing(statement, *said):
        return "app.py", "class Disk", f"{statement}\nclass Disk", *said

    unbound = "Unbound name `{}` at app.py:11. {}".format
    cases = [
        returning(
            "AuthMethod.MEALIE", unbound("AuthMethod", "Add `from pkg.users import AuthMethod`.")
        ),
        returning("np.zeros(1)", unbound("np", "Add `import numpy as np`.")),
        returning("frozen", unbound("frozen", "Add `from attrs import frozen`.")),
        returning("os.sep", unbound("os", "Add `import os`.")),
        returning("Optional", unbound("Optional", "Add `from typing import Optional`.")),
        returning("limitt", unbound("limitt", "Did you mean `limit`?")),
        returning("[x for x in (y := range(len(__name__)))], y, lambda z: z"),
        returning("[ # why\n {k: 1 for k in a} for a in ()]"),
        returning("zzz  # noqa: F821"),
        ("app.py", ", limit):", "):", "Unbound name `limit` at app.py:9."),
        importing("from pkg.user import X", "Missing module `pkg.user` at app.py:3."),
        importing(
            "from pkg.users import Usr",
            "Unknown export `Usr` of `pkg.users` at app.py:3. Did you mean `User`?",
        ),
        importing("from json import parse", "Unknown export `parse` of `json` at app.py:3."),
        importing("from pkg import other\nimport uninstalled.inner\nfrom pkg import api_pb2"),
        importing("try:\n    from pkg.user import X\nexcept ImportError:\n    X = None"),
        importing("from unknown import *\nzzz"),
    ]
    await check(sources, PYTHON, cases)


async def test_python_members_calls_and_abstract_methods(sources):
    def returning(value, *said):
        return "app.py", "return 1", f"return {value}", *said

    wrong = "Wrong arguments for `greet` at app.py:{}. It is `greet(self, other, *, loud=False)`."
    lacking = "`Disk` does not implement `Store.{}` at app.py:3.".format
    cases = [
        returning("user.nme", "Unknown member `nme` of `User` at app.py:11. Did you mean `name`?"),
        returning("loose.any, limit.any, Child().any, user.__class__"),
        returning("user.extra if hasattr(user, 'extra') else 0"),
        returning("user.greet(1, True)", wrong.format(11)),
        returning("user.greet(1, quiet=True)", wrong.format(11)),
        returning("user.greet(*limit), user.greet(other=1, loud=True), User.greet(user, 1)"),
        returning("User(age=1)", "Wrong arguments for `User` at app.py:11."),
        returning("User('a', age=1), Child(1, 2)"),
        ("app.py", "        limit,\n", "", wrong.format(8)),
        ("app.py", "def load", "def read", lacking("load")),
        (
            "pkg/users.py",
            "@dataclass",
            "    @abstractmethod\n    def save(self): ...\n@dataclass",
            lacking("save"),
        ),
        ("pkg/users.py", "@dataclass", "    def save(self): ...\n@dataclass"),
    ]
    await check(sources, PYTHON, cases)


TYPESCRIPT = {
    "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
    ".gitignore": "built/\n",
    "src/logo.svg": "",
    "src/lib.ts": """
        export function mergeDeep(a: object, b?: object) { return a; }
        export interface Store { load(key: string): void; size?: number }
        export interface Bag { [key: string]: number }
        export class Cart { total = 0; add(item: string) {} }
        """,
    "src/app.ts": """
        import { Bag, Cart, Store } from "./lib";
        import { Base } from "uninstalled";
        class Disk implements Store { load() {} }
        class Child extends Base implements Store {}
        export function main(cart: Cart, bag: Bag, child: Child, a: any) {
          return 1;
        }
        """,
    "src/old.js": """
        export class Timer {
          start() { return 1; }
        }
        """,
}


async def test_typescript_and_javascript(sources):
    def returning(value, *said):
        return "src/app.ts", "return 1", f"return {value}", *said

    def importing(statement, *said):
        return "src/app.ts", "class Disk", f"{statement};\nclass Disk", *said

    cases = [
        returning(
            "mergeDeep(a, typo)",
            'Unbound name `mergeDeep` at src/app.ts:6. Add `import { mergeDeep } from "./lib";`.',
            "Unbound name `typo` at src/app.ts:6.",
        ),
        returning(
            "[window, process.env, new URL(a), a as HTMLElement | GeoJSON.Point, { a }, describe]"
        ),
        returning(
            "cart.totl", "Unknown member `totl` of `Cart` at src/app.ts:6. Did you mean `total`?"
        ),
        returning("[bag.any, child.any, a.any, cart.toString(), 'x' in cart && cart.x]"),
        returning(
            "cart.add()", "Wrong arguments for `add` at src/app.ts:6. It is `add(item: string)`."
        ),
        returning("(\n// @ts-expect-error\ncart.add())"),
        importing("import { x } from '../nowhere'", "Missing module `../nowhere` at src/app.ts:3."),
        importing("import { x } from '@/nowhere'", "Missing module `@/nowhere` at src/app.ts:3."),
        importing("import { x } from '@/lib'", "Unknown export `x` of `@/lib` at src/app.ts:3."),
        importing("import x from './lib'", "Unknown export `default` of `./lib` at src/app.ts:3."),
        importing("import x from './logo.svg?url'; import './built/a'; import './lib.js'"),
        ("src/lib.ts", "size?", "size", "`Disk` does not implement `Store.size` at src/app.ts:3."),
        ("src/app.ts", "load() {}", "", "`Disk` does not implement `Store.load` at src/app.ts:3."),
        ("src/old.js", "1;", "this.stop();", "Unknown member `stop` of `Timer` at src/old.js:2."),
        ("src/old.js", "1;", "this.start(1, Turbo, this.later);"),
    ]
    await check(sources, TYPESCRIPT, cases)


JAVA = {
    "shop/model/User.java": "package shop.model;\npublic record User(String name) {}\n",
    "shop/Service.java": "package shop;\ninterface Service {\n  int getUser(String name);\n}\n",
    "shop/Impl.java": """
        package shop;
        class Impl implements Service {
          public int getUser(String name) { return 0; }
        }
        """,
    "shop/App.java": """
        package shop;
        import outside.Base;
        class App {
          Object run(Service service, Child child, String name) {
            return service.getUser(name);
          }
        }
        class Child extends Base implements Service { int go() { return 1; } }
        """,
}


async def test_java(sources):
    def returning(value, *said):
        return "shop/App.java", "service.getUser(name)", value, *said

    wrong = "Wrong arguments for `getUser` at shop/App.java:5. It is `getUser(String name)`."
    lacking = "`Impl` does not implement `Service.{}` at shop/Impl.java:2.".format
    cases = [
        returning("service.getUser(name, true)", wrong),
        returning("service.getUser(1)", wrong),
        returning(
            "service.getUserByName(name)",
            "Unknown member `getUserByName` of `Service` at shop/App.java:5.",
        ),
        returning(
            "new User(name)",
            "Unbound name `User` at shop/App.java:5. Add `import shop.model.User;`.",
        ),
        returning("nme", "Unbound name `nme` at shop/App.java:5. Did you mean `name`?"),
        returning("new Impl(1)", "Wrong arguments for `Impl` at shop/App.java:5."),
        returning(
            "new Service() {}", "`Service` does not implement `Service.getUser` at shop/App.java:5."
        ),
        returning("child.any(child.go(1), service.hashCode(), java.util.List.of(), QUser.user)"),
        ("shop/App.java", "return 1;", "return inherited(field);"),
        (
            "shop/App.java",
            "class App",
            "import shop.model.Usr;\nclass App",
            "Unknown export `Usr` of `shop.model` at shop/App.java:3.",
        ),
        ("shop/Service.java", "}", "  void save();\n}", lacking("save")),
        ("shop/Service.java", "}", "  default void save() {}\n}"),
        ("shop/Impl.java", "String name", "int id", lacking("getUser")),
    ]
    await check(sources, JAVA, cases)


GO = {
    "go.mod": "module example.com/app\n",
    "shop/shop.go": """
        package shop
        import "outside.org/base"
        type Store interface { Load() int }
        type Disk struct{ Size int }
        func (d Disk) Load() int { return 0 }
        type Open struct{ base.Thing }
        func F(a int) int { return a }
        func Two() (int, int) { return 1, 2 }
        func Add(a, b int) int { return a }
        """,
    "main.go": """
        package main
        import "example.com/app/shop"
        var _ shop.Store = (*shop.Disk)(nil)
        func run(disk shop.Disk, open shop.Open) any {
            return shop.F(1)
        }
        """,
}


async def test_go(sources):
    def returning(value, *said):
        return "main.go", "shop.F(1)", value, *said

    cases = [
        returning(
            "strings.TrimSpace(zzz)",
            'Unbound name `strings` at main.go:5. Add `import "strings"`.',
            "Unbound name `zzz` at main.go:5.",
        ),
        returning("shop.G()", "Unknown member `G` of `shop` at main.go:5."),
        returning("disk.Siz", "Unknown member `Siz` of `Disk` at main.go:5. Did you mean `Size`?"),
        returning("shop.Disk{Length: 1}", "Unknown member `Length` of `Disk` at main.go:5."),
        returning("shop.F()", "Wrong arguments for `F` at main.go:5. It is `F(a int)`."),
        returning('[]any{open.Any, shop.Add(shop.Two()), shop.Disk.Load(disk), max(1, len(""))}'),
        (
            "main.go",
            "var _",
            'import _ "example.com/app/shoe"\nvar _',
            "Missing module `example.com/app/shoe` at main.go:3.",
        ),
        (
            "shop/shop.go",
            "F(a int)",
            "F(a, b int)",
            "`F` no longer takes the arguments given at main.go:5.",
        ),
        (
            "shop/shop.go",
            "{ Load() int }",
            "{ Load() int; Save() }",
            "`Disk` does not implement `Store.Save` at main.go:3.",
        ),
        (
            "shop/shop.go",
            "Disk) Load",
            "Disk) Read",
            "`Disk` does not implement `Store.Load` at main.go:3.",
        ),
    ]
    await check(sources, GO, cases)


async def test_a_mistake_that_was_there_or_only_moved_is_not_new(sources):
    body = "def f():\n    return zzz\n"
    sources.write({"a.py": f"{body}def g(): ...\n", "b.py": "x = 1\n", "bad.json": "{\n1\n"})
    reworded = await sources.call("edit_file", path="a.py", old_string="zzz", new_string="(zzz)")
    assert "Unbound" not in reworded.text
    move = (
        "*** Begin Patch\n*** Update File: a.py\n-def f():\n-    return (zzz)\n"
        "*** Update File: b.py\n x = 1\n+def f():\n+    return zzz\n"
        "*** Update File: bad.json\n*** Move to: worse.json\n {\n 1\n+\n*** End Patch"
    )
    moved = await sources.call("apply_patch", patch=move)
    assert "Unbound" not in moved.text and "syntax" not in moved.text
    again = await sources.call("edit_file", path="b.py", old_string="x = 1", new_string="x = zzz")
    assert again.text.splitlines()[1:] == ["Unbound name `zzz` at b.py:1."]


async def test_a_moved_file_is_judged_where_it_now_lies(sources):
    sources.write(
        {
            "a/one.ts": 'import { two } from "./two";\nexport const one = two;\n',
            "a/two.ts": "export const two = 2;\n",
            "main.ts": 'import "./a/one";\n',
        }
    )
    move = "diff --git a/a/one.ts b/b/one.ts\nrename from a/one.ts\nrename to b/one.ts\n"
    said = (await sources.call("apply_patch", patch=move)).text
    assert "Missing module `./two` at b/one.ts:1." in said
    assert "Missing module `./a/one` at main.ts:1." in said


async def test_nothing_is_told_of_a_protected_file(sources):
    rules = '{"permission": {"read": {"secret.py": "deny"}}}'
    sources.write(
        {"kodine.json": rules, "secret.py": "def hidden(password): ...\nclass Key: ...\n"}
    )
    code = "from secret import hidden, hiden\nhidden()\nKey\n"
    said = (await sources.call("write_file", path="a.py", content=code)).text.splitlines()[1:]
    assert said == [
        "Unbound name `Key` at a.py:3.",
        "[Files that the permission rules protect were left out of this check.]",
    ]


NOTEBOOK = '{"cells": [{"cell_type": "markdown",\n"source": ["a b"]}], "nbformat": 4}'


@pytest.mark.parametrize(
    ("path", "text", "old", "new", "line"),
    [
        ("package.json", '{\n"a": 1,\n"b": 2\n}', "1,", "1", 3),
        ("package.json", '{\n"a": 1\n}', "1", "1 // one", 2),
        ("a.json", '\ufeff{\r\n"a": 1\r\n}', "1", "1,", 3),
        ("tsconfig.app.json", '{\n"a": 1\n}', "1", "1, // one", None),
        ("tsconfig.json", '{\n// one\n"a": 1,\n"b": 2}', "1,", "1", 4),
        ("lines.json", '{"a": 1}\n', "1}", '1}\n{"a": 2}', None),
        ("lines.json", '{"a": 1}\r\n', "1}", '1}\n\n{"a": 2}', None),
        ("a.json", '{"a": 1,\n"b": 2}', "1,", "1,// one", None),
        ("a.yml", "a: 1\nb: 2\n", "1", "1\t# one\n\t\nc:\tx\ty\t", None),
        ("a.yml", "a:\n  b: 1\n", "  b", "\tb", 2),
        ("old.json", '{"a" 1}', "1", "2", None),
        ("a.toml", "a = 1\nb = 2\nc = 3\n", "b = 2", "b = ", 2),
        ("a.yaml", "a: 1\nb: [1]\nc: 3\n", "[1]", "[1", 2),
        ("a.yml", "a:\n  b:\n    c: 1\n    d: 2\n  e: 3\n", "    d", "   d", 4),
        ("ci.yml", "a: ${{ b }}\nc: 'x'\n", "'x'", "'x", 2),
        ("a.yaml", "a: 1\n", "1", "!Ref b\n---\nc: !!python/name:d\n", None),
        ("a.yaml", "a: |\n  b\n  c\n", "c", "c: [ {", None),
        ("chart.yaml", "a: 1\n", "1", "1\n{{- if .Values.b }}\nb: 2\n{{- end }}", None),
        ("a.ipynb", NOTEBOOK, "a b", "a\nb", 2),
    ],
)
async def test_data_files(sources, path, text, old, new, line):
    sources.write({path: text.encode()})
    result = await sources.call("edit_file", path=path, old_string=old, new_string=new)
    said = [each.partition(": ")[0] for each in result.text.splitlines()[1:]]
    assert said == ([f"New syntax error at {path}:{line}"] if line else [])
    found = (await sources.call("diagnostics", path=path)).data["diagnostics"]
    assert [each["line"] for each in found] == ([line] if line else [1] * (path == "old.json"))


OTHERS = {
    "a.kt": """
        interface Store { fun load(): Int }
        class Disk : Store { override fun load() = f(1) }
        class Proxy(inner: Store) : Store by inner
        fun f(a: Int) = a
        """,
    "a.cs": """
        interface IStore { int Load(); }
        class Disk : IStore { public int Load() => F(1); int F(int a) => a; }
        partial class Generated : IStore {}
        """,
    "a.php": """
        <?php interface Store { function load(); }
        class Disk implements Store { function load() { return f(1); } }
        function f($a) {}
        """,
    "a.rs": "fn f(a: i32) {}\nfn main() { f(1); }\n",
    "a.c": "int f(int a) { return a; }\nint main(void) { return f(1); }\n",
}


async def test_the_other_languages_check_arguments_and_interfaces(sources):
    outdated = "`{}` no longer takes the arguments given at {}:2.".format
    lacking = "`Disk` does not implement `{}` at {}:2.".format
    cases = [
        ("a.kt", "a: Int)", "a: Int, b: Int)", outdated("f", "a.kt")),
        ("a.kt", "a: Int)", "a: Int, b: Int = 0)"),
        (
            "a.kt",
            "Int }",
            "Int\nfun save()\n}",
            "`Disk` does not implement `Store.save` at a.kt:4.",
        ),
        ("a.kt", "Int }", "Int\nfun save() {}\n}"),
        ("a.cs", "int a)", "int a, int b)", outdated("F", "a.cs")),
        ("a.cs", "Load(); }", "Load(); void Save(); }", lacking("IStore.Save", "a.cs")),
        ("a.php", "f(1)", "f()", "Wrong arguments for `f` at a.php:2. It is `f($a)`."),
        ("a.php", "f(1)", "f(1, 2)"),
        ("a.php", "load(); }", "load(); function save(); }", lacking("Store.save", "a.php")),
        ("a.rs", "a: i32", "", outdated("f", "a.rs")),
        ("a.c", "f(1)", "f(1, 2)", "Wrong arguments for `f` at a.c:2. It is `f(int a)`."),
    ]
    await check(sources, OTHERS, cases)
