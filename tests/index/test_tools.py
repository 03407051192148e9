# ruff: noqa: E501
import json
import random

import pytest

from kodine.tools.code.catalog import CODE_TOOLS
from support.command import configure

pytestmark = pytest.mark.anyio

PAGES = '''
    class Paginator:
        """Splits a list."""
        # One page.
        @cached
        def page(self, number):
            self.last = number
            return check(number)
    class Lazy(Paginator):
        def page(self, number):
            return log()
    def check(number):
        return check(number - 1)
    def log(): ...
    def view(pages: Paginator, unknown):
        pages.page(1), unknown.rare(), len([])
    def main():
        view(1, 2)
    class Odd:
        def rare(self): ...
    '''


def test_the_code_tools_fit_their_share_of_the_tool_list():
    listed = [[tool.name, tool.description, tool.input_schema()] for tool in CODE_TOOLS]
    assert len(listed) == 10 and len(json.dumps(listed)) <= 6000


async def test_find_symbols(code):
    code.write({"core/pages.py": PAGES, "tests/t.py": "def page(): ...\n"})
    assert await code.names("find_symbols", name="page") == ["Paginator.page", "Lazy.page", "page"]
    for name in ("Lazy.page()", "core/pages.py::Lazy::page", "pages.Lazy#page"):
        assert await code.names("find_symbols", name=name) == ["Lazy.page"]
    assert await code.names("find_symbols", name="page", kind="Function") == ["page"]
    fuzzy = await code.call("find_symbols", name="paginatr")
    assert "class Paginator" in fuzzy.text and "No exact match" in fuzzy.text


async def test_outlines_and_spans(code):
    code.write(
        {
            "a.py": PAGES,
            "A.java": "class A {\n  /** Adds. */\n  @B\n  int add(int a) { return a; }\n}\n",
        }
    )
    assert (await code.call("document_symbols", file="a.py", limit=3)).text.split("\n")[:3] == [
        "1-7 class Paginator",
        "  5-7 method page(self, number)",
        "  6 field last = number",
    ]
    assert "4 method add(int a): int" in (await code.call("document_symbols", file="A.java")).text
    assert "Adds." in (await code.call("read_file", path="A.java", symbol="add")).text
    page = (await code.call("read_file", path="a.py", symbol="Paginator.page")).text
    assert "# One page." in page and "Lazy" not in page
    assert "Lazy.page (lines 9-10)" in await code.refusal("read_file", path="a.py", symbol="page")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_columns_count_characters_in_any_encoding(code, encoding):
    (code.root / "a.py").write_bytes("def é(): ...\r\nx = '😀', é()\r\n".encode(encoding))
    (hit,) = (await code.call("find_references", file="a.py", line=2, column=10)).data["locations"]
    assert (hit["line"], hit["column"], hit["code"]) == (2, 10, "x = '😀', é()")


async def test_definitions_callees_and_chains(code):
    code.write({"a.py": PAGES})
    found = await code.call("find_definition", **code.at("a.py", "Paginator, unknown"))
    assert found.text == "a.py:1 class Paginator — Splits a list."
    callees = (await code.call("find_callees", symbol="view")).text
    assert "[possible] method Odd.rare" in callees and "calls: len." in callees
    up = await code.call("trace_call_chains", symbol="log")
    assert up.text == (
        "log <- Lazy.page (a.py:9, call at 10) <- view (a.py:14, call at 15) [override] "
        "<- main (a.py:16, call at 17)"
    )
    down = await code.call("trace_call_chains", symbol="main", direction="callees", target="log")
    assert [step["name"] for step in down.data["chains"][0]] == ["main", "view", "page", "log"]
    short = await code.call("trace_call_chains", symbol="check", depth=1)
    assert short.data["total"] == 2 and "not followed" in short.text


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "Give `symbol`"),
        ({"symbol": "nothing"}, "not defined"),
        ({"file": "a.py", "line": 999}, "has only"),
        ({"file": "a.py", "line": -1}, "start at 1"),
        ({"file": "a.py", "line": 2}, "does not name a symbol"),
        ({"file": "a.py", "line": 15, "symbol": "len"}, "from a library"),
        ({"file": "gone.py", "line": 1}, "does not exist"),
        ({"file": "a.pl", "line": 1}, "not supported"),
    ],
)
async def test_bad_targets(code, arguments, words):
    code.write({"a.py": PAGES, "a.pl": "sub a {}"})
    assert words in await code.refusal("find_references", **arguments)


async def test_protected_files_are_left_out(code):
    code.write(
        {
            "a.py": "class A: ...\n",
            "secret/b.py": "from a import A\nclass Hidden(A):\n    def f(self): A()\n",
        }
    )
    configure({"permission": {"read": {"secret/*": "deny"}}})
    for tool in ("find_references", "find_implementations", "trace_call_chains"):
        text = (await code.call(tool, symbol="A")).text
        assert "secret" not in text and "Hidden" not in text and "left out" in text
    assert "Hidden" not in (await code.call("calculate_complexity", file=".")).text
    await code.refusal("find_callees", file="secret/b.py", line=3)
    unknown = await code.refusal("find_definition", symbol="Hidden")
    assert "left out" in unknown and "secret" not in unknown


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "def f():\n if a and b or c: pass", [4]),
        ("a.py", "def f():\n for a in [b for b in c if d]: assert a or b\n else: pass", [6]),
        ("a.py", "def f():\n try: a\n except A: b\n else: c\n finally: d", [3]),
        ("a.py", "def f():\n match a:\n  case 1: b\n  case _: c\n def g(): a if b else c", [2, 2]),
        ("A.java", "class A { void f() { switch (a) { case 1: case 2: default: } } }", [3]),
        ("A.java", "class A { void f() { try { g(() -> a ? b : c); } catch (A | B e) {} } }", [3]),
        ("a.ts", "function f() { for (const a of b ?? c) g(() => a && b); }", [3, 2]),
    ],
)
async def test_complexity(code, path, source, expected):
    code.write({path: source})
    functions = (await code.call("calculate_complexity", file=path, threshold=3)).data["functions"]
    figures = [(function["complexity"], function["over_threshold"]) for function in functions]
    assert figures == [(figure, figure > 3) for figure in expected]


async def test_dead_code(code):
    code.write(
        {
            "a.py": """
            import library
            def _dead(): _dead()
            def _used(): ...
            def _named(): ...
            def public(x): _used(), getattr(x, "_named"), x._maybe()
            @library.hook
            def _hooked(): ...
            class A:
                def _maybe(self): ...
                def _do_this(self): ...
                def run(self, verb): getattr(self, f"_do_{verb}")
            class B(library.Base):
                def _called_by_base(self): ...
            """,
            "A.java": """
            class J {
                private static final long serialVersionUID = 1;
                private int unread;
                @Inject private int injected;
                private J() {}
                private void f(int n) {}
                private void f(String s) {}
                public static void main(String[] a) { new J().f(1); }
            }
            """,
            "a.ts": "function lost() {}\nexport class T { private gone() {} kept() {} }\n",
        }
    )
    result = await code.call("find_dead_code", file=".")
    hits = [(hit["qualified_name"], hit["line"]) for hit in result.data["locations"]]
    assert hits == [("J.unread", 3), ("J.f", 7), ("_dead", 2), ("lost", 1), ("T.gone", 2)]
    assert "candidates" in result.text


SAMPLES = {
    "cs": "using B = C.D; namespace N; [X(a = 1)] partial class A<T>(int p) : B(p) where T : I { int P => p; "
    "static void f(this A<T> a, params int[] z) { foreach (var (x, y) in z) a?.f(k: q => q.f(), new() { P = 1 }); "
    "if (a is A<T> { P: 1 } b) b.f(); } }",
    "kt": "package p\nimport a.B as C\nfun f() = 1\nclass A<T : B>(val x: T) : C(x) {\n companion object {\n val y by lazy { f() }\n }\n}\n"
    "fun <T> A<T>.f(g: T.() -> Unit) {\n for ((a, b) in x) if (a is A) a.f { it.f(k = ::f) }\n"
    ' when (x) { is A -> "$x" f A<T>(1) }\n}\n',
    "c": "#define M(a) a->f + f(a)\ntypedef struct A { int (*f)(int); union { int u; }; } A;\nstatic int f(A *a);\n"
    "#if X\nint f(A *a) { A b[] = { { .f = f } }; return M(a) + (*a).f(b[0].u); }\n#endif\n",
    "cpp": "namespace n::m { template <class T> struct A : B<T> { A(int); virtual T f() const; using B<T>::f; }; }\n"
    "template <class T> T n::m::A<T>::f() const { A a(x, y); for (auto& [k, v] : z) v->f([=](A* p) { return p->f(); });"
    " return std::make_unique<A<T>>(1)->f(); }\nTEST(A, b) { f(); }\n",
    "go": 'package p\nimport (b "a"; . "c")\ntype A[T any] struct { *b.B; x []T }\ntype I interface { f(); J }\n'
    "func (a *A[T]) f(z ...int) (r I) { for _, v := range a.x { switch w := v.(type) { case I: w.f() } }\n"
    " g, _ := []A[int]{{x: nil}}, func() { a.f() }; return g[0].f() }\n",
    "rs": "use a::{self, b as c, d::*}; mod m; enum E<T> { V(T), W { x: T } } trait A<T>: B { type I; fn f(&self); }\n"
    "impl<T: A<u8>> A<T> for E<T> { fn f(&self) { let (a, ..) = g(|x| x.f())?; match self { E::V(v) if v.f() => "
    'v[0].f(), Self::W { x } => m!(x.f(), "{f}", E::W { x }) }; <T as A>::f(); matches!(a, E::V(y) if y.f()); } }',
    "py": "from a import b as c\n@d\nclass A(B[T], x=1):\n def f[T: U](self, *a: 'T', b=lambda: 1):\n"
    "  with a as (b, c): self.x = [f(y) for y in z if (w := y)]\n  match a:\n   case A(b=c): f(k=1)\n",
    "java": "package p; import static a.B.*; class A<T extends B> extends C implements D { A(int... a)"
    " { super(a); } void f() { for (var x : y) f(z -> z.f(), A::f, new A<>() { int f; }, (int) a[0]); } }",
    "tsx": "import a, { b as c } from './a'; export default class A<T> extends B<T> { constructor("
    "private x: T[]) { super(); } f = ({ a, b: [c] }: { a: T['b'] }) => x instanceof A ? <A f={f} /> "
    ": f(a as T, { f() {} }); } namespace N.M { export type X = typeof a.b | (() => void); }",
    "php": "<?php namespace N; use B\\{C as D, function g};\nfunction f() {}\n/** @template T\n * @property T[] $p\n * @method static D m(int $a = 1) */\n"
    "class A extends D { use U, V { U::f insteadof V; f as h; } const K = 1; private $q;\n function __construct(public ?A $a) { $this->q[] = $a; }\n"
    " /** @param array{k: A} $z */ function f($z) { foreach ($z as $k => [$x, 'y' => $y]) if (!$x instanceof A) return;\n"
    ' $g = function () use (&$x) { yield fn() => static::f(z: "{$x?->a}"); }; return new class(A::K) extends A {}; } } ?> <p><?= f() ?>',
    "js": "const { a } = require('./a'); A.prototype.f = function () { this.x = f(); }; "
    "module.exports = { a, f() { new A().f(); } }; exports.f = class extends A {};",
}


STARTS = {"go": ("f(z", "A[T any"), "rs": ("f(&self) {", "A<T>: B")}
STARTS |= {"cs": ("f(this", "A<T>("), "kt": ("f(g", "A<T :"), "c": ("f(A *a) {", "A { int")}
STARTS |= {"cpp": ("f() const;", "A : B"), "php": ("f($z", "A extends")}
STARTS |= {
    "py": ("f[", "A(B"),
    "java": ("f() {", "A<T"),
    "tsx": ("f = (", "A<T"),
    "js": ("f = fu",),
}


@pytest.mark.parametrize("suffix", SAMPLES)
async def test_half_typed_code_never_breaks_a_tool(code, suffix):
    chance, whole = random.Random(1), SAMPLES[suffix]
    # In C#, every copy adds an extension method that each call in every other copy may mean.
    for number in range(26 if suffix == "cs" else 60):
        # The copies would otherwise be the parts of one C# class, with dozens of bases.
        text = whole.replace("namespace N;", f"namespace N{number};")
        for _ in range(chance.randint(1, 3)):
            cut = chance.randrange(len(text))
            text = text[:cut] + text[cut + chance.randint(1, 6) :]
        code.write({f"d{number}/x.{suffix}": text})
    code.write({f"whole.{suffix}": whole})
    assert (await code.call("find_symbols", name="f")).data["total"] > 20
    for tool in ("calculate_complexity", "find_dead_code"):
        await code.call(tool, file=".")
    # These read every use of the names in every file.
    for start in STARTS[suffix]:
        await code.call("find_references", **code.at(f"whole.{suffix}", start))


async def test_dead_code_spares_what_others_may_reach(code):
    code.write(
        {
            "a.py": """
            __unittest = True
            class Base:
                def _join(self): ...
            class Mixin:
                def _join(self): ...
                def _lost(self): ...
            class Both(Mixin, Base): ...
            def run(base: Base): base._join()
            """,
            "b.py": "def outer():\n    def inner(): ...\n",
            "a.ts": "export {};\ndeclare global { interface Window { a: 1 } }\n",
            "a.js": "module.exports = { kept: make(1) };\nvar kept = 1;\nuse(kept);\n",
        }
    )
    assert await code.names("find_dead_code", file=".") == ["Mixin._lost", "outer.inner"]


async def test_only_strings_that_are_names_are_pointed_out(code):
    code.write({"a.py": 'def page(): ...\nx = "a page", "/page/", "?page=1"\ny = "a.page"\n'})
    assert "1 in strings, at a.py:3;" in (await code.call("find_references", symbol="page")).text
    renamed = await code.call("rename_symbol", symbol="page", new_name="leaf", dry_run=True)
    reasons = {(site["line"], site["reason"]) for site in renamed.data["unchanged"]}
    assert reasons == {(2, "prose"), (3, "string")}


async def test_the_summary_of_overloads_is_that_of_their_body(code):
    source = """
        /* tslint:disable:max-line-length */
        export function f(a: string): void;
        /** Does it. */
        export function f(a: any) {}
        // eslint-disable-next-line
        export function g() {}
        """
    code.write({"a.ts": source})
    assert (await code.call("find_definition", symbol="f")).text.endswith(" — Does it.")
    assert (await code.call("find_definition", symbol="g")).text == "a.ts:6 function g()"


async def test_the_best_of_very_many_overloads_is_found(code):
    ladder = "".join(f"class T{n + 1} extends T{n} {{}}\n" for n in range(30))
    overloads = "".join(f"void f(T{n * 7 % 31} a) {{}}\n" for n in range(31))
    code.write(
        {"A.java": f"class T0 {{}}\n{ladder}class A {{\n{overloads}void g(T25 a) {{ f(a); }} }}"}
    )
    (callee,) = (await code.call("find_callees", symbol="g")).data["locations"]
    assert (callee["signature"], callee["certainty"]) == ("void f(T25 a)", "exact")


async def test_diagnostics_checks_the_changed_files_by_default(code):
    code.write({"old.py": "def (\n"})
    assert "changed no files" in await code.refusal("diagnostics")
    await code.call("write_file", path="new.py", content="x = (\n")
    assert {d["path"] for d in (await code.call("diagnostics")).data["diagnostics"]} == {"new.py"}


async def test_the_map_names_the_folders_below_a_long_stem(code):
    code.write({f"src/main/org/{name}.java": "class A {}" for name in ("A", "io/B", "io/C")})
    text = (await code.call("project_map")).text
    assert text.startswith("Folders: src/main/org/ 3, src/main/org/io/ 2\n")
