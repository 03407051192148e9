"""Small projects in several languages, whose files use each other, and random edits to them."""

import json
from dataclasses import dataclass

from support.command import write

COUNT = 5
FOLDERS = ("one", "two")


@dataclass
class Module:
    """What one file declares. Its numbers are those of other modules."""

    number: int
    folder: str = "one"
    base: int | None = None
    has_run: bool = True
    makes: int = 0
    holds: int = 0
    calls: int = 0
    padding: int = 0


def python(m):
    others = sorted({m.base, m.makes, m.holds, m.calls} - {None, m.number})
    lines = [f"from m{n} import C{n}, make{n}" for n in others]
    lines += [f"class C{m.number}({'' if m.base is None else f'C{m.base}'}):"]
    lines += ["    def __init__(self):", *["        print()"] * m.padding]
    lines += [f"        self.part = C{m.holds}()"]
    lines += ["    def run(self): ..."] if m.has_run else []
    lines += [f"def make{m.number}():", f"    made = C{m.makes}()", "    return made"]
    lines += [
        f"def use{m.number}():",
        f"    make{m.calls}().run()",
        f"    make{m.calls}().part.run()",
    ]
    return f"{m.folder}/m{m.number}.py", lines


def typescript(m):
    others = sorted({m.base, m.makes, m.holds, m.calls} - {None, m.number})
    lines = [f'import {{ C{n}, make{n} }} from "@/m{n}";' for n in others]
    lines += [f"export class C{m.number} {'' if m.base is None else f'extends C{m.base}'} {{"]
    lines += [f"  part = new C{m.holds}();", "  run() {}" if m.has_run else "", "}"]
    lines += [f"export function make{m.number}() {{", *["  console.log();"] * m.padding]
    lines += [f"  const made = new C{m.makes}();", "  return made;", "}"]
    lines += [f"function use() {{ make{m.calls}().run(); make{m.calls}().part.run(); }}"]
    return f"{m.folder}/m{m.number}.ts", lines


def java(m):
    lines = [f"package {m.folder};", "import one.*;"]
    lines += [f"public class C{m.number} {'' if m.base is None else f'extends C{m.base}'} {{"]
    lines += [f"  public C{m.holds} part;", "  public void run() {}" if m.has_run else ""]
    lines += [f"  public static C{m.makes} make{m.number}() {{", *["    int x;"] * m.padding]
    lines += ["    return null;", "  }", "  void use() {"]
    lines += [f"    C{m.calls}.make{m.calls}().{path}run();" for path in ("", "part.")]
    return f"{m.folder}/C{m.number}.java", [*lines, "  }", "}"]


def go(m):
    lines = [f"package {m.folder}", f"type C{m.number} struct {{"]
    lines += ["" if m.base is None else f"\t*C{m.base}", f"\tpart *C{m.holds}", "}"]
    lines += [f"func (c C{m.number}) run() {{}}" if m.has_run else ""]
    lines += [f"func make{m.number}() *C{m.makes} {{", *["\tprintln()"] * m.padding]
    lines += ["\treturn nil", "}", f"func use{m.number}() {{"]
    lines += [f"\tmake{m.calls}().{path}run()" for path in ("", "part.")]
    return f"{m.folder}/m{m.number}.go", [*lines, "}"]


def csharp(m):
    lines = ["using one;", f"namespace {m.folder};"]
    lines += [f"public class C{m.number} {'' if m.base is None else f': C{m.base}'} {{"]
    lines += [f"  public C{m.holds} part;", "  public void run() {}" if m.has_run else ""]
    lines += [f"  public static C{m.makes} make{m.number}() {{", *["    int x;"] * m.padding]
    lines += ["    return null;", "  }", "  void use() {"]
    lines += [f"    C{m.calls}.make{m.calls}().{path}run();" for path in ("", "part.")]
    return f"{m.folder}/C{m.number}.cs", [*lines, "  }", "}"]


def rust(m):
    lines = [f"use crate::m{n}::*;" for n in sorted({m.makes, m.holds, m.calls} - {m.number})]
    lines += [f"pub struct C{m.number} {{ pub part: Box<C{m.holds}> }}"]
    lines += [f"impl C{m.number} {{ pub fn run(&self) {{}} }}" if m.has_run else ""]
    lines += [f"pub fn make{m.number}() -> C{m.makes} {{", *["    let x = 1;"] * m.padding]
    lines += ["    todo!()", "}", "fn used() {"]
    lines += [f"    make{m.calls}().{path}run();" for path in ("", "part.")]
    return f"{m.folder}/m{m.number}.rs", [*lines, "}"]


def settings(language, folder):
    """The build file that makes one folder the place of the imports."""
    if language is python:
        return {"pytest.ini": f"[pytest]\npythonpath = {folder}\n"}
    if language is typescript:
        return {
            "tsconfig.json": json.dumps({"compilerOptions": {"paths": {"@/*": [f"{folder}/*"]}}})
        }
    if language is rust:
        modules = "".join(f"mod m{n};\n" for n in range(COUNT))
        return {f"{place}/lib.rs": modules if place == folder else "" for place in FOLDERS}
    return {}


LANGUAGES = (python, typescript, java, go, csharp, rust)


class RandomProject:
    def __init__(self, root, language, random):
        self.root, self.language, self.random = root, language, random
        self.modules, self.paths = {}, {}
        write(root, settings(language, "one"))
        for number in range(COUNT):
            self.add(number)

    def add(self, number):
        module = self.modules[number] = Module(number)
        module.makes, module.holds, module.calls = (self.random.randrange(COUNT) for _ in range(3))
        self.save(module)

    def save(self, module):
        path, lines = self.language(module)
        if self.paths.get(module.number, path) != path:
            (self.root / self.paths[module.number]).unlink()
        self.paths[module.number] = path
        write(self.root, {path: "\n".join(lines) + "\n"})

    def change(self):
        """Makes one edit, move, deletion or addition, and says which."""
        random, number = self.random, self.random.randrange(COUNT)
        if number not in self.modules:
            self.add(number)
            return f"add {number}"
        module = self.modules[number]
        choices = {
            "base": [None, *range(COUNT)],
            "has_run": [not module.has_run],
            **dict.fromkeys(("makes", "holds", "calls", "padding"), range(COUNT)),
            **dict.fromkeys(("folder", "settings"), FOLDERS),
            "delete": [True],
        }
        what = random.choice(sorted(choices))
        value = random.choice(choices[what])
        if what == "delete":
            del self.modules[number]
            (self.root / self.paths.pop(number)).unlink()
        elif what == "settings":
            write(self.root, settings(self.language, value))
        else:
            setattr(module, what, value)
            self.save(module)
        return f"{what} of {number}: {value}"

    def questions(self):
        """Each as a tool and its arguments, in a random order."""
        found = []
        for number, path in self.paths.items():
            names = [f"C{number}", f"C{number}.run", f"C{number}.part", f"make{number}"]
            found += [("find_references", {"symbol": name, "file": path}) for name in names]
            found += [("find_implementations", {"symbol": f"C{number}", "file": path})]
        self.random.shuffle(found)
        return found
