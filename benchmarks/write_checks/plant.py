"""Plants seeded mistakes in real code, one at a time, and counts those that the write reports.

    python benchmarks/write_checks/plant.py REPOSITORY --language python --seed 1 --count 25

The kinds take turns. Each place is drawn from the syntax alone, with no use of Kodine's resolver:

    name        an argument is misspelt, or an import that is in use is deleted
    import      the module or the name in an import of the project's own code is misspelt
    member      a member is misspelt, on any receiver, if some class of the project has its name
    arguments   a call gets too many arguments, or its function one more parameter, if the
                project has just one function of that name
    interface   an interface or abstract class that some class names gets one more method
    data        a JSON file loses a comma, a TOML file a value, or a YAML file gets an open bracket

A mistake counts as reported if a line of the report holds the word that it is about.
"""

import argparse
import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import anyio
import tree_sitter
from replay import TimedCheck, clone, git, prepare
from tree_sitter import Node

import kodine
from kodine.index.languages import language_of

KINDS = ("name", "import", "member", "arguments", "interface", "data")
SUFFIXES = {"python": (".py",), "typescript": (".ts", ".tsx"), "java": (".java",), "go": (".go",)}
MARK = "Zq"
FUNCTIONS = (
    "function_definition",
    "function_declaration",
    "method_definition",
    "method_declaration",
)
CALLS = ("call", "call_expression", "method_invocation")
MEMBERS = {
    "attribute": "attribute",
    "member_expression": "property",
    "selector_expression": "field",
    "field_access": "field",
    "method_invocation": "name",
}
"""By the type of a node, its field that holds a member's name."""
CLASS_BODIES = ("class_body", "interface_body", "field_declaration_list")
NEW_PARAMETER = {"python": "zq", "typescript": "zq: number", "java": "int zq", "go": "zq int"}
NEW_METHOD = {
    "python": "@abstractmethod\n{indent}def extraZq(self): ...\n\n{indent}",
    "typescript": " extraZq(): void;",
    "java": " void extraZq();",
    "go": "\n\textraZq()\n",
}


class Plant(NamedTuple):
    path: str
    start: int
    end: int
    text: str
    word: str
    """What the report must name."""


def text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def misspelt(path: str, node: Node, before_end: int = 0) -> Plant:
    at = node.end_byte - before_end
    return Plant(path, at, at, MARK, MARK)


class Sources:
    """The syntax trees of a project's files in one language, and the mistakes that fit them."""

    def __init__(self, folder: Path, language: str) -> None:
        self.folder, self.language = folder, language
        tracked = git(folder, "ls-files").splitlines()
        self.paths = [p for p in tracked if not re.search(r"(^|/)(vendor|testdata)/|\.d\.ts$", p)]
        self.nodes: dict[str, list[tuple[str, Node]]] = {}
        self.texts: dict[str, str] = {}
        for path in self.paths:
            if path.endswith(SUFFIXES[language]):
                self._read(path)
        self.functions: dict[str, list[tuple[str, Node]]] = {}
        for path, node in self.of(*FUNCTIONS):
            self.functions.setdefault(text(node.child_by_field_name("name")), []).append(
                (path, node)
            )

    def _read(self, path: str) -> None:
        data = (self.folder / path).read_bytes()
        grammar = tree_sitter.Language(language_of(path).syntax.grammar(path))
        self.texts[path] = data.decode(errors="replace")
        waiting = [tree_sitter.Parser(grammar).parse(data).root_node]
        while waiting:
            node = waiting.pop()
            if node.named_child_count:
                self.nodes.setdefault(node.type, []).append((path, node))
                waiting += node.named_children

    def of(self, *types: str) -> list[tuple[str, Node]]:
        return [entry for each in types for entry in self.nodes.get(each, ())]

    def forms(self, kind: str) -> list[list[Plant]]:
        """For each form of this kind of mistake, all the places where it can be made."""
        makers = {
            "name": (self.misspelt_arguments, self.deleted_imports),
            "import": (self.misspelt_modules, self.misspelt_imported_names),
            "member": (self.misspelt_members,),
            "arguments": (self.longer_calls, self.longer_signatures),
            "interface": (self.longer_interfaces,),
            "data": (self.broken_json, self.broken_toml, self.broken_yaml),
        }
        return [plants for make in makers[kind] if (plants := list(make()))]

    def misspelt_arguments(self) -> Iterator[Plant]:
        for path, listed in self.of("argument_list", "arguments"):
            yield from (misspelt(path, n) for n in listed.named_children if n.type == "identifier")

    def deleted_imports(self) -> Iterator[Plant]:
        types = ("import_statement", "import_from_statement", "import_spec", "import_declaration")
        for path, node in self.of(*types):
            words = re.findall(r"\w+", re.sub(r"from ['\"].*|^from \S+", "", text(node)))
            is_one_name = not re.search(r"[,*\n]|^import ['\"]", text(node))
            if is_one_name and words and node.parent.type != "block":
                used = rf"(?<![\w./\"'-]){words[-1]}[.(<]"
                if re.search(used, self.texts[path].replace(text(node), "")):
                    whole = node.parent if node.parent.type == "import_declaration" else node
                    yield Plant(path, whole.start_byte, whole.end_byte, "", f"`{words[-1]}`")

    def own_imports(self) -> Iterator[tuple[str, Node, Node]]:
        """Each import of the project's own code, with the node that names its module."""
        folders = "\n".join(f"/{path}" for path in self.texts)
        if self.language == "go":
            module = re.search(r"module (\S+)", (self.folder / "go.mod").read_text())[1]
        types = ("import_from_statement", "import_statement", "import_spec", "import_declaration")
        for path, node in self.of(*types):
            field = node.child_by_field_name
            source = field("module_name") or field("source") or field("path")
            if self.language == "java":
                source = node.named_children[0]
                is_own = f"/{text(source).replace('.', '/')}.java" in folders
            elif self.language == "go":
                is_own = text(source).startswith(f'"{module}/')
            elif self.language == "typescript":
                is_own = text(source)[1:].startswith((".", "@/", "~/"))
            else:
                own_folder = f"\n/{text(source).partition('.')[0]}/"
                is_own = text(source).startswith(".") or own_folder in f"\n{folders}"
            if is_own and re.search(r"\w['\"]?$", text(source)):
                yield path, node, source

    def misspelt_modules(self) -> Iterator[Plant]:
        for path, _, source in self.own_imports():
            if self.language == "java":
                yield misspelt(path, source.child_by_field_name("scope"))._replace(
                    text="zq", word="zq"
                )
            else:
                yield misspelt(path, source, before_end=self.language != "python")

    def misspelt_imported_names(self) -> Iterator[Plant]:
        """The old name stays imported too, so that the import is the only mistake."""
        for path, node, source in self.own_imports():
            statement, at = text(node), node.start_byte
            if self.language == "java":
                yield Plant(path, at, at, f"import {text(source)}{MARK};\n", MARK)
            elif first := re.search(r"(?:\{\s*|^from \S+ import \(?\s*)(?!type )(\w+)", statement):
                at += first.start(1)
                yield Plant(path, at, at, f"{first[1]}{MARK}, ", MARK)

    def member_names(self) -> set[str]:
        holders = [member for _, body in self.of(*CLASS_BODIES) for member in body.named_children]
        holders += [node for _, node in self.of("method_declaration")]
        for _, owner in self.of("class_definition"):
            for member in owner.child_by_field_name("body").named_children:
                is_plain = member.type == "function_definition" or not member.named_children
                holders.append(member if is_plain else member.named_children[-1])
        fields = ("name", "left")
        named = (holder.child_by_field_name("declarator") or holder for holder in holders)
        return {text(node.child_by_field_name(field)) for node in named for field in fields}

    def misspelt_members(self) -> Iterator[Plant]:
        known = self.member_names()
        for path, node in self.of(*MEMBERS):
            name = node.child_by_field_name(MEMBERS[node.type])
            is_assigned = node.parent.type == "assignment" and node.parent.children[0] == node
            has_receiver = name is not None and name.start_byte > node.start_byte
            if has_receiver and text(name) in known and not is_assigned:
                yield misspelt(path, name)

    def plain_calls(self) -> Iterator[tuple[str, Node, str, str, Node]]:
        """Each call's file and arguments, and its function's name, file and parameters."""
        for path, call in self.of(*CALLS):
            callee = call.child_by_field_name("function") or call.child_by_field_name("name")
            name, listed = text(callee).rpartition(".")[2], call.child_by_field_name("arguments")
            if len(self.functions.get(name, ())) == 1 and listed.type.startswith("argument"):
                home, function = self.functions[name][0]
                parameters = function.child_by_field_name("parameters")
                gathers = r"\.\.\." if self.language != "python" else r"\*"
                if not re.search(gathers, text(parameters) + text(listed)) and name[:2] != "__":
                    yield path, listed, name, home, parameters

    def longer_calls(self) -> Iterator[Plant]:
        for path, listed, name, _, parameters in self.plain_calls():
            room = (
                text(parameters).count(",") + 1
                if self.language == "go"
                else parameters.named_child_count
            )
            extra = ["0"] * max(room + 1 - listed.named_child_count, 1)
            at = listed.start_byte + 1
            yield Plant(
                path, at, at, ", ".join(extra) + ", " * bool(listed.named_children), f"`{name}`"
            )

    def longer_signatures(self) -> Iterator[Plant]:
        called = {name: (home, listed) for _, _, name, home, listed in self.plain_calls()}
        for name, (home, listed) in called.items():
            # After an optional parameter, one more would be a syntax error.
            if not re.search(r"[=?]", text(listed)):
                given = listed.named_children
                at = given[-1].end_byte if given else listed.start_byte + 1
                added = ", " * bool(given) + NEW_PARAMETER[self.language]
                yield Plant(home, at, at, added, f"`{name}`")

    def longer_interfaces(self) -> Iterator[Plant]:
        everything, method = "\n".join(self.texts.values()), NEW_METHOD[self.language]
        for path, node in self.of("interface_declaration"):
            name = text(node.child_by_field_name("name"))
            if re.search(
                rf"(?<!abstract )class \w+[^{{;]* implements [^{{<]*\b{name}\b", everything
            ):
                at = node.child_by_field_name("body").start_byte + 1
                yield Plant(path, at, at, method, MARK)
        for path, node in self.of("decorated_definition"):
            owner = text(node.parent.parent and node.parent.parent.child_by_field_name("name"))
            if text(node).startswith("@abstractmethod") and re.search(
                rf"class \w+\(.*\b{owner}\b", everything
            ):
                added = method.format(indent=" " * node.start_point[1])
                yield Plant(path, node.start_byte, node.start_byte, added, MARK)
        for path, node in self.of("interface_type"):
            methods = [
                text(m.child_by_field_name("name"))
                for m in node.named_children
                if m.type == "method_elem"
            ]
            if node.parent.type == "type_spec" and methods and self.functions.keys() >= {*methods}:
                at = node.start_byte + text(node).index("{") + 1
                yield Plant(path, at, at, method, MARK)

    def _in_data(self, suffixes: tuple[str, ...], pattern: bytes, new: str) -> Iterator[Plant]:
        """At most one place in each file, so that no long file outweighs the others."""
        for path in self.paths:
            data = (self.folder / path).read_bytes() if path.endswith(suffixes) else b""
            if (found := list(re.finditer(pattern, data, re.MULTILINE))) and "lock" not in path:
                yield Plant(path, *found[len(found) // 2].span(1), new, f"syntax error at {path}")

    def broken_json(self) -> Iterator[Plant]:
        return self._in_data((".json",), rb'"(,)\r?\n\s*"', "")

    def broken_toml(self) -> Iterator[Plant]:
        return self._in_data((".toml",), rb'^[\w-]+ = ("[^"\n]*")$', "")

    def broken_yaml(self) -> Iterator[Plant]:
        return self._in_data((".yml", ".yaml"), rb"^ *[\w-]+: ()\w[\w .-]*$", "[")


async def plant_all(options: argparse.Namespace, folder: Path) -> None:
    clone(options.repository, options.revision, folder, options.libraries)
    sources, check = Sources(folder, options.language), TimedCheck()
    forms = {kind: found for kind in KINDS if (found := sources.forms(kind))}
    draw, made, reported = random.Random(options.seed), Counter(), Counter()
    async with kodine.open_project(
        folder, agent="build", yes=True, watch=not options.cold
    ) as project:
        await prepare(project, options.cold)
        for turn in range(options.count):
            kind = list(forms)[turn % len(forms)]
            plant = draw.choice(draw.choice(forms[kind]))
            before = (folder / plant.path).read_bytes()
            after = before[: plant.start] + plant.text.encode() + before[plant.end :]
            await project.call("read_file", {"path": plant.path})
            reports = []
            for content in (after, before):
                arguments = {"path": plant.path, "content": content.decode()}
                assert not (result := await project.call("write_file", arguments)).is_error, result
                reports.append(check.report)
            is_reported = any(
                plant.word in line for line in reports[0].splitlines() if line[0] != "["
            )
            made[kind] += 1
            reported[kind] += is_reported
            if not is_reported:
                line = after.count(b"\n", 0, plant.start)
                code = after.split(b"\n")[line].decode().strip()[:110]
                print(
                    f"missed {kind} at {plant.path}:{line + 1}: {code} {reports[0][:150]}",
                    flush=True,
                )
    by_kind = ", ".join(f"{kind} {reported[kind]}/{made[kind]}" for kind in made)
    print(f"{reported.total()} of {made.total()} reported: {by_kind}. {check.summary()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("repository")
    parser.add_argument("--language", required=True, choices=SUFFIXES)
    parser.add_argument("--revision", default="HEAD")
    parser.add_argument("--cold", action="store_true", help="build no index; the time is then void")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=25)
    parser.add_argument("--libraries", action="append", default=[])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        anyio.run(plant_all, options, Path(scratch) / "project")


if __name__ == "__main__":
    main()
