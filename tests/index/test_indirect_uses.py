"""Uses that go through another type, a string or a file's path, or that have no name at all."""

import pytest

pytestmark = pytest.mark.anyio


async def first_line_of_rename(code, symbol):
    renamed = await code.call("rename_symbol", symbol=symbol, new_name="other", dry_run=True)
    return renamed.text.split("\n")[0]


async def refused_deletion(code, symbol):
    refusal = await code.refusal("edit_symbol", symbol=symbol, action="delete")
    assert "force=true" in refusal
    return refusal


OTHER_TYPES = {
    "a.py": """
        from typing import Protocol
        class Dog:
            def bark(self): ...
        class Barker(Protocol):
            def bark(self): ...
        class Seal(Protocol):
            def bark(self): ...
            def swim(self): ...
        class Guard:
            def bark(self): ...
            def watch(self): self.bark()  # ?bark
        class GuardDog(Dog, Guard): ...
        def f(barker: Barker, seal: Seal):
            barker.bark()  # ?bark
            seal.bark()
    """,
    "a.ts": """
        class Dog { bark() {} }
        interface Barker { bark(): void }
        interface Seal { bark(): void; swim(): void }
        declare const other: { bark(): void; swim(): void };
        function f(barker: Barker, inline: { bark(): void }, seal: Seal) {
          barker.bark(); // ?bark
          inline.bark(); // ?bark
          seal.bark();
          other.bark();
        }
    """,
    "A.java": """
        class Dog { public void bark() {} }
        interface Barker { void bark(); }
        interface Seal { void bark(); }
        class Terrier extends Dog implements Barker {}
        class Use {
          void f(Barker barker) { barker.bark(); } // ?bark
          void g(Seal seal) { seal.bark(); }
        }
    """,
}


@pytest.mark.parametrize("path", OTHER_TYPES)
async def test_a_call_through_a_type_that_the_class_fits_is_possible(code, path):
    code.write({path: OTHER_TYPES[path]})
    await code.check("bark", symbol="Dog.bark")
    assert "barker.bark()" in await refused_deletion(code, "Dog.bark")


# The symbol, and files of which the last holds it in a string, on its last line.
QUOTED = {
    "format string": ("U.nick", {"a.py": 'class U:\n    nick = 1\nT = "Hi {u.nick}!"'}),
    "entry point": ("main", {"cli.py": "def main(): ...", "setup.py": 'E = ["go = cli:main"]'}),
    "doctest": ("_h", {"a.py": 'def _h(): ...\ndef g():\n    """Shows it.\n\n    >>> _h()"""'}),
    "inline template": (
        "C.save",
        {"a.ts": 'class C { save() {} }\nconst t = `<a (click)="save()">x</a>`;'},
    ),
    "query": (
        "U.nick",
        {
            "U.java": "class U { private String nick; }",
            "R.java": 'interface R { @Query("from U u where u.nick = ?1") U one(String n); }',
        },
    ),
    "query in a text block": (
        "U.nick",
        {
            "U.java": "class U { private String nick; }",
            "R.java": 'interface R { @Query("""\n  from U u\n  where u.nick = 1""") U one(); }',
        },
    ),
    "go template": (
        "P.Title",
        {"a.go": "package a\ntype P struct{ Title string }\nconst T = `<b>{{if .Title}}</b>`"},
    ),
    "error message": (
        "E.code",
        {"src/lib.rs": '#[error("failed with {code}")] pub struct E { code: u8 }'},
    ),
    "width": ("W", {"src/lib.rs": 'const W: usize = 1;\npub fn f() { print!("a {:W$} b", 1); }'}),
}


@pytest.mark.parametrize("case", QUOTED)
async def test_a_string_that_holds_the_name_as_code_is_no_prose(code, case):
    symbol, files = QUOTED[case]
    code.write(files)
    path, text = list(files.items())[-1]
    place = f"{path}:{len(text.splitlines())}"
    assert f"1 in strings, at {place}" in (await code.call("find_references", symbol=symbol)).text
    assert "INCOMPLETE" in await first_line_of_rename(code, symbol)
    assert symbol not in await code.names("find_dead_code", file=".")
    assert place in await refused_deletion(code, symbol)


async def test_documentation_and_sentences_stay_prose(code):
    code.write(
        {
            "a.py": '''
                def item(): ...
                def show():
                    """Like a.item, or item()."""
                    return "Pick an item. Found 2 item(s): item"
            '''
        }
    )
    assert "INCOMPLETE" not in await first_line_of_rename(code, "item")
    await code.call("edit_symbol", symbol="item", action="delete")


@pytest.mark.parametrize("name", ["Page", "Home"])
async def test_a_default_export_is_used_where_its_file_is_imported(code, name):
    code.write(
        {
            "Home.tsx": f"export default function {name}() {{}}\nexport const title = 1;",
            "old/Home.tsx": "export default 1;",
            "a.tsx": """
                const Lazy = lazy(() => import("./Home")); // ?page
                const Old = lazy(() => import("./old/Home"));
                import Start from "@/Home"; // ?page
                export { default } from "~/Home.js"; // ?page
                import { title } from "@/Home";
                import Other from "@/Home/Other";
            """,
        }
    )
    await code.check("page", file="Home.tsx", line=1)
    target = {"file": "Home.tsx", "line": 1}
    renamed = await code.call("rename_symbol", **target, new_name="Next", dry_run=True)
    assert renamed.data["complete"]
    assert "a.tsx:1" in await code.refusal("edit_symbol", **target, action="delete")


async def test_a_value_in_a_rust_attribute_is_a_use(code):
    code.write(
        {
            "src/lib.rs": """
                fn parse() {}
                pub struct S {
                    #[arg(value_parser = parse)] // =parse
                    a: u8,
                    #[arg(value_parser = crate::parse)] // =parse
                    b: u8,
                    #[arg(parse)]
                    c: u8,
                }
            """
        }
    )
    await code.check("parse", symbol="parse")


UNNAMED = {
    "V.plus": {"a.kt": "class V {\n  operator fun plus(o: V) = this\n}"},
    "Bag.GetEnumerator": {"a.cs": "class Bag { public IEnumerator GetEnumerator() => null; }"},
    "Bag.begin": {"a.cpp": "struct Bag { int* begin(); };"},
    "E.Unwrap": {"a.go": "package a\ntype E struct{}\nfunc (E) Unwrap() error { return nil }"},
    "A.value": {"A.java": "@interface A { String value(); }"},
}
FIXED_NAMES = {
    "A.__enter__": {"a.py": "class A:\n    def __enter__(self): ..."},
    "Job.run": {"Job.java": "class Job implements Runnable { public void run() {} }"},
}


@pytest.mark.parametrize("symbol", [*UNNAMED, *FIXED_NAMES])
async def test_what_the_language_calls_is_not_edited_without_a_word(code, symbol):
    code.write({**UNNAMED, **FIXED_NAMES}[symbol])
    if symbol in UNNAMED:
        assert "by its old name" in await first_line_of_rename(code, symbol)
    assert "without its name" in await refused_deletion(code, symbol)
    await code.call("edit_symbol", symbol=symbol, action="delete", force=True)


PYTHON_PETS = """
        class Dog:
            def bark(self): ...
        class Seal:
            def bark(self): ...
"""
SCRIPT_PETS = """
        class Dog { bark() {} }
        class Seal { bark() {} }
"""
UNPROVEN = {
    "variable.js": SCRIPT_PETS
    + """
        let current = new Seal();
        const fixed = new Seal();
        function choose(pet) { current = pet; }
        current.bark(); // ?bark
        fixed.bark();
    """,
    "array.js": SCRIPT_PETS
    + """
        const pets = [new Seal()];
        pets.push(new Dog());
        for (const pet of pets) pet.bark(); // ?bark
    """,
    "field.py": PYTHON_PETS
    + """
        class Home:
            def __init__(self):
                self.pet = Seal()
                self.fixed = Seal()
            def ring(self):
                self.pet.bark()  # ?bark
                self.fixed.bark()
        def adopt(home):
            home.pet = Dog()
    """,
    "list.py": PYTHON_PETS
    + """
        pets, seals = [Seal()], [Seal()]
        pets.append(Dog())
        for pet in pets:
            pet.bark()  # ?bark
        for seal in seals:
            seal.bark()
    """,
    "base.py": """
        class Dog(Exception):
            def bark(self): ...
        def report(error: Exception):
            error.bark()  # ?bark
    """,
    "receiver.kt": """
        import lib.build
        class Dog { fun bark() {} }
        class Seal {
            fun bark() {}
            fun run() {
                build { bark() } // ?bark
                bark()
            }
        }
    """,
}


@pytest.mark.parametrize("path", UNPROVEN)
async def test_a_type_that_is_only_likely_proves_nothing(code, path):
    code.write({path: UNPROVEN[path]})
    await code.check("bark", symbol="Dog.bark")
    await refused_deletion(code, "Dog.bark")


async def test_a_spring_expression_keeps_the_getter_that_it_reads(code):
    code.write(
        {
            "User.java": "class User {\n  String getNick() { return null; }\n}",
            "Users.java": 'class Users {\n  @Cacheable(key = "#u.nick") void find(User u) {}\n}',
        }
    )
    assert "Users.java:2" in await refused_deletion(code, "User.getNick")
    assert "getNick" not in (await code.call("find_dead_code", file="User.java")).text


async def test_a_default_export_is_found_where_its_outline_places_it(code):
    code.write(
        {
            "guard.ts": "export default function (user: string) {}",
            "use.ts": 'import guard from "./guard";\nguard("a");',
        }
    )
    (listed,) = (await code.call("document_symbols", file="guard.ts")).data["locations"]
    target = {"file": "guard.ts", "line": 1, "column": listed["column"]}
    assert "use.ts:2" in (await code.call("find_references", **target)).text
