import codecs

import pytest

from support.command import configure

pytestmark = pytest.mark.anyio


def left(result):
    return {(site["path"], site["line"], site["reason"]) for site in result.data["unchanged"]}


async def test_imports_aliases_and_export_lists_follow(sources):
    files = {
        "pkg/__init__.py": 'from .core import §\n__all__ = ["§"]\n',
        "pkg/core.py": "def §(n):\n    return §(n - 1)  # load again\n",
        "other.py": "def load(): ...\nload()\n",
        "app.py": """
            import pkg
            from pkg import § as fetch
            print("é😀", pkg.§(1), fetch(2), f"{pkg.§}")
            getattr(pkg, "load")
            """,
        "setup.cfg": "run = pkg:load\n",
    }
    result = await sources.check_rename(files, "load", "read", symbol="core.load")
    assert left(result) == {("app.py", 4, "string"), ("pkg/core.py", 2, "prose")}
    assert 'app.py:4: getattr(pkg, "load")' in result.text
    assert "setup.cfg" in result.text
    assert "another name" in await sources.refusal(
        "rename_symbol", file="app.py", line=3, symbol="fetch", new_name="get"
    )


async def test_the_whole_override_family_is_renamed_from_any_member(sources):
    text = """
        class Base:
            def §(self): ...
        class Left(Base):
            def §(self): super().§()
        class Mixin:
            def §(self): ...
        class Right(Mixin, Base): ...
        class Stranger:
            def run(self): ...
        def use(a: Base, b: Stranger, c, d: Base | Stranger):
            a.§(), b.run()
            c.run()
            d.run()
        """
    result = await sources.check_rename({"a.py": text}, "run", "go", symbol="Left.run")
    assert left(result) == {("a.py", 12, "possible"), ("a.py", 13, "shared")}


async def test_the_second_opinion_settles_an_untyped_receiver(sources):
    text = """
        class Job:
            def §(self): ...
        def same(thing):
            return thing
        same(Job()).§()
        """
    result = await sources.check_rename({"a.py": text}, "run", "go", symbol="Job.run")
    assert "jedi confirmed 1 of 1" in result.text


async def test_a_parameter_takes_its_keywords_and_overrides_along(sources):
    files = {
        "a.py": """
            class A:
                def f(self, §): return §
            class B(A):
                def f(self, §): return super().f(§=§)
            def g(size): ...
            """,
        "b.py": "from a import B, g\nB().f(§=1), g(size=2)\n",
    }
    await sources.check_rename(files, "size", "n", file="a.py", line=2, symbol="size")


async def test_a_field_names_an_argument_only_of_a_generated_constructor(sources):
    text = """
        from dataclasses import dataclass
        @dataclass
        class Point:
            __slots__ = ("§",)
            §: int
        class Box:
            def __init__(self, **options):
                self.x = options["x"]
        Point(§=1).§, Box(x=2).x
        """
    await sources.check_rename({"a.py": text}, "x", "left", symbol="Point.x")
    await sources.call("rename_symbol", symbol="Box.x", new_name="y")
    assert sources.read()["a.py"].endswith(b"Box(x=2).y\n")


async def test_a_java_class_takes_its_constructors_and_its_file(sources):
    files = {
        "p/§.java": """
            package p;
            public class § {
                public §() { this(1); }
                §(int n) {}
                static § make() { return new §(); }
            }
            """,
        "q/Use.java": "package q;\nimport p.§;\nclass Use { Object o = §.class, f = new p.§(); }\n",
    }
    result = await sources.check_rename(files, "Box", "Crate", file="p/Box.java", line=3)
    assert result.data["moved"] == {"p/Box.java": "p/Crate.java"}
    await sources.call("undo_changes")
    assert set(sources.read()) == {"p/Box.java", "q/Use.java"}


async def test_one_java_overload_is_renamed_and_imported_beside_the_others(sources):
    files = {
        "p/A.java": """
            package p;
            public class A {
                public static void §(int n) {}
                public static void put(String s) { §(1); }
            }
            """,
        "B.java": """
            «|import static p.A.add;
            »import static p.A.put;
            class B { void f() { §(1); put("x"); } }
            """,
    }
    await sources.check_rename(files, "put", "add", file="p/A.java", line=3, symbol="put")


async def test_shorthands_are_spelled_out_for_a_property(sources):
    text = """
        export interface Options { §: number }
        const size = 1;
        const a: Options = { «size|n: size» }, b: Options = { §: 2 }, c: Options = { '§': 3 };
        const { «size|n: size»: other } = a;
        export function f({ «size|n: size» = 4 }: Options) { return size + b.§ + c['§']; }
        const loose = { size: 5 };
        """.replace("«size|n: size»: other", "§: other")
    result = await sources.check_rename({"a.ts": text}, "size", "n", symbol="Options.size")
    assert left(result) == {("a.ts", 6, "namesake")}


async def test_shorthands_are_spelled_out_for_a_variable(sources):
    files = {
        "a.ts": "export const § = 1;\nexport type § = 1;\nexport default { «size|size: n» };\n",
        "b.ts": "export { §, § as other } from './a';\n",
        "c.ts": "import { §, other } from './b';\nlet x: § = § + other;\n",
    }
    await sources.check_rename(files, "size", "n", file="a.ts", line=1)


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("latin-1"),
    ],
    ids=["crlf", "bom", "utf-16", "latin-1"],
)
async def test_every_other_byte_stays(sources, encode):
    text = "def {0}(): ...\nx = 'éé', {0}()  # olé\n{0}()"
    sources.write({"a.py": encode(text.format("f"))})
    await sources.call("rename_symbol", symbol="f", new_name="longer")
    assert sources.read()["a.py"] == encode(text.format("longer"))
    await sources.call(
        "edit_symbol", symbol="longer", action="replace", content="def longer():\n  1"
    )
    assert sources.read()["a.py"] == encode(text.format("longer").replace(" ...", "\n  1"))


REFUSED = {
    "a.py": """
        import os
        def f(a, b):
            return len(a)
        def g(shadow):
            return f(shadow, 1)
        class A(dict):
            def __init__(self): ...
            def get(self): ...
            def one(self): ...
        class B(A):
            def two(self): ...
        """,
    "J.java": """
        class J extends lib.Base {
            int a, b;
            @Override void hook() {}
            void m(int p) { { int q = 1; } }
            void n(int p) {}
        }
        """,
    "Taken.java": "",
    "t.ts": "function t() {}\nclass T { u() {} }\ndeclare global { interface Window {} }\n",
}


async def test_what_would_break_the_code_is_refused(sources):
    sources.write(REFUSED)
    parameter, local = {"file": "a.py", "line": 2}, {"file": "J.java", "line": 4}
    for symbol, new, reason, where in [
        ("f", "class", "keyword", {}),
        ("J.m", "int", "keyword", {}),
        ("t", "delete", "keyword", {}),
        ("f", "a.b", "not a valid name", {}),
        ("f", "a$b", "not a valid name", {}),
        ("f", "f", "nothing to change", {}),
        ("f", "g", "clash", {}),
        ("f", "os", "clash", {}),
        ("f", "len", "already means something else at a.py:3", {}),
        ("f", "shadow", "would mean something else at a.py:5", {}),
        ("a", "b", "clash", parameter),
        ("A.one", "two", "clash", {}),
        ("A.one", "keys", "inherits from a library", {}),
        ("A.get", "take", "overrides", {}),
        ("A.__init__", "start", "finds it by that name", {}),
        ("Window", "Pane", "finds it by that name", {}),
        ("J.a", "b", "clash", {}),
        ("J.m", "n", "clash", {}),
        ("q", "p", "clash", local),
        ("J.hook", "other", "overrides", {}),
        ("J", "Taken", "Taken.java exists", {}),
    ]:
        refusal = await sources.refusal("rename_symbol", symbol=symbol, new_name=new, **where)
        assert reason in refusal, (symbol, new)
    await sources.call("rename_symbol", symbol="T.u", new_name="delete")
    result = await sources.call("rename_symbol", symbol="J.n", new_name="o")
    assert "outside the project" in result.text


async def test_a_skipped_file_that_holds_the_name_is_named(sources):
    sources.write({"a.py": "def f(): ...\n", "big.py": "from a import f\n" + "#" * (3 << 20)})
    assert "big.py" in (await sources.call("rename_symbol", symbol="f", new_name="g")).text


async def test_go_methods_follow_the_interfaces_that_they_satisfy(sources):
    text = """
        package a
        type Shape interface{ §() int }
        type Box struct{}
        func (b Box) §() int { return 1 }
        func Use(s Shape) int { return s.§() + Box{}.§() }
        """
    files = {"go.mod": "module ex\n", "a.go": text}
    await sources.check_rename(files, "Area", "Size", symbol="Box.Area")
    assert "keyword" in await sources.refusal("rename_symbol", symbol="Use", new_name="func")


async def test_rust_impls_follow_their_trait_unless_a_library_has_it(sources):
    text = """
        pub trait T { fn §(&self); }
        pub struct P;
        impl T for P { fn §(&self) {} }
        impl far::Hooked for P { fn hook(&self) {} }
        fn f(p: P) { p.§(); }
        """
    files = {"Cargo.toml": '[package]\nname = "x"\n', "src/lib.rs": text}
    await sources.check_rename(files, "run", "path", symbol="T.run")
    assert "overrides" in await sources.refusal("rename_symbol", symbol="hook", new_name="other")


async def test_a_class_that_fits_an_interface_by_shape_keeps_fitting(sources):
    text = """
        export interface Sink { push(): void; §(): void }
        export class Pipe { push() {} §() {} }
        export class Door { close() {} }
        export const drain = (sink: Sink) => sink.§();
        drain(new Pipe());
        """
    await sources.check_rename({"a.ts": text}, "close", "end", symbol="Pipe.close")


async def test_classes_that_meet_a_protocol_of_one_member_keep_fitting(sources):
    files = {
        "senders.py": """
            class Mail:
                def §(self): ...
            class Hook:
                def §(self): ...
            """,
        "bus.py": """
            from typing import Protocol
            from senders import Hook, Mail
            class Sender(Protocol):
                def §(self): ...
            def run(sender: Sender):
                sender.§()
            run(Mail())
            run(Hook())
            """,
        "books.py": """
            class Book:
                def publish(self): ...
            """,
    }
    await sources.check_rename(files, "publish", "send", symbol="Mail.publish")


async def test_a_class_that_meets_an_interface_of_one_member_keeps_fitting(sources):
    files = {
        "a.ts": """
            export interface Closer { §(): void }
            export class Pipe { §() {} }
            export const closer: Closer = new Pipe();
            """,
        "b.ts": "export class Door { close() {} }\n",
    }
    await sources.check_rename(files, "close", "end", symbol="Closer.close")


MODELS = """
    from pydantic import BaseModel, ConfigDict, Field, RootModel
    from pydantic_settings import BaseSettings
    class Base(BaseModel): ...
    class Page(Base):
        model_config = ConfigDict(frozen=True)
        §: int = Field(1)
        def model_post_init(self, context): ...
    class Pages(RootModel):
        root: list[Page]
    class Settings(BaseSettings):
        model_config = {}
    def sizes(raw):
        return Page(§=2).model_copy().§, Page.model_validate(raw).§
    """


@pytest.mark.parametrize(
    "symbol", ["Page.model_config", "Page.model_post_init", "Pages.root", "Settings.model_config"]
)
async def test_a_member_that_pydantic_finds_by_name_is_refused(sources, symbol):
    sources.write({"a.py": MODELS.replace("§", "size")})
    assert "overrides" in await sources.refusal("rename_symbol", symbol=symbol, new_name="other")


async def test_a_field_is_followed_through_the_methods_that_make_a_model(sources):
    result = await sources.check_rename({"a.py": MODELS}, "size", "count", symbol="Page.size")
    assert not left(result) and "jedi" not in result.text


@pytest.mark.parametrize("create", ["create<Store>", "create<Store>()"])
async def test_a_member_of_a_zustand_store_is_renamed_where_the_store_is_made(sources, create):
    text = """
        import { create } from 'zustand';
        type Store = { §: number; add: () => void };
        export const useStore = CREATE((set) => ({
          §: 0,
          add: () => set((state) => ({ §: state.§ + 1 })),
        }));
        export const read = () => useStore().§ + useStore((s) => s.§) + useStore.getState().§;
        """.replace("CREATE", create)
    await sources.check_rename({"a.ts": text}, "count", "total", symbol="Store.count")


@pytest.mark.parametrize("target", [{"symbol": "Login.secret"}, {"file": "auth.tsx", "line": 2}])
async def test_a_value_that_is_passed_as_a_type_of_the_same_shape_is_listed(sources, target):
    sources.write(
        {
            "auth.tsx": "export type Known = { email: string;\nsecret: string };\n"
            "export function check(user: Known) {}\n"
            "export function Row(props: { users: Known[] }) { return null; }\n",
            "page.tsx": 'import { check, Known, Row } from "./auth";\n'
            "type Login = { email: string; secret: string };\n"
            "function own(login: Login) {}\n"
            "function run(login: Login, all: Login[], known: Known) {\n"
            "  check(login);\n"
            "  own(login);\n"
            "  check(known);\n"
            "  own(known);\n"
            "  return <Row users={all} />;\n"
            "}\n",
        }
    )
    result = await sources.call("rename_symbol", **target, new_name="password")
    listed = [site for site in result.data["unchanged"] if site["reason"] == "shared"]
    assert sorted((site["path"], site["line"]) for site in listed) == [
        ("page.tsx", line) for line in (5, 8, 9)
    ]


@pytest.mark.parametrize("rule", ["allow", "deny"])
async def test_such_a_value_is_listed_in_a_file_without_the_name_if_it_may_be_read(sources, rule):
    configure({"permission": {"read": {"page.ts": rule}}})
    sources.write(
        {
            "auth.ts": "export type Login = { email: string; secret: string };\n"
            "export function check(user: { email: string; secret: string }) {}\n",
            "page.ts": 'import { check, Login } from "./auth";\n'
            "export const run = (login: Login) => check(login);\n",
        }
    )
    result = await sources.call("rename_symbol", symbol="Login.secret", new_name="password")
    assert "INCOMPLETE" in result.text
    assert ("check(login)" in result.text) == (rule == "allow")
