"""Print what libclang says of a C or C++ project, in the form that compiler_key.py describes.

    /usr/bin/python3 clang_facts.py COMMANDS FILE...

It needs libclang 19 with its Python bindings and its own headers. In Debian, those are
`python3-clang-19` and `libclang-common-19-dev`. COMMANDS is a compile_commands.json, or the output
of `make --dry-run`.

- A name counts where it is spelled, be that in a macro's argument or in its body. It is optional
  if it means different things in different expansions.
- A name that `##` builds is asked about only as a use. Clang places it where the macro is expanded.
  The entry of the list that it is built from, such as `X(RED)` for `COLOR_RED`, is accepted too.
- A typedef that repeats the tag of its struct is one symbol with that struct.
- The oracle has no answer for code that the build leaves out, nor for a name that depends on a
  template's parameter. The key lists the files that are left out as `unread`.
- Namespaces and labels are no symbols.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from collections import defaultdict
from collections.abc import Iterator
from ctypes import byref, c_uint, c_void_p, cast, memmove, sizeof
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from clang import cindex

Cursor = Any
Place = tuple[str, int]
"""A path, and an offset in bytes."""

KINDS = {
    name: kind
    for kind, names in {
        "type": "STRUCT_DECL UNION_DECL CLASS_DECL ENUM_DECL TYPEDEF_DECL TYPE_ALIAS_DECL "
        "CLASS_TEMPLATE CLASS_TEMPLATE_PARTIAL_SPECIALIZATION TYPE_ALIAS_TEMPLATE_DECL",
        "function": "FUNCTION_DECL FUNCTION_TEMPLATE",
        "method": "CXX_METHOD",
        "constructor": "CONSTRUCTOR",
        "field": "FIELD_DECL",
        "variable": "VAR_DECL",
        "constant": "ENUM_CONSTANT_DECL",
        "macro": "MACRO_DEFINITION",
        "local": "PARM_DECL TEMPLATE_TYPE_PARAMETER TEMPLATE_NON_TYPE_PARAMETER",
    }.items()
    for name in names.split()
}
USES = frozenset(
    {"DECL_REF_EXPR", "MEMBER_REF_EXPR", "MEMBER_REF", "TYPE_REF", "TEMPLATE_REF"}
    | {"VARIABLE_REF", "MACRO_INSTANTIATION"}
)
CALLABLES = ("function", "method", "constructor")
WORD = re.compile(rb"[A-Za-z_]\w*")
TOKEN = re.compile(
    rb"""//.*|/\*[\s\S]*?\*/|"(?:\\[\s\S]|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'|\d\w*|([A-Za-z_]\w*)"""
)
CALL = re.compile(rb"\w+\s*(?:<[^;(){}]*>\s*)?\(")
USE = re.compile(rb"\w+(?:\s*\([^()]*\))?")
ARGUMENT = re.compile(rb"[(,]\s*(\w+)\s*(?=[,)])")
DEFINE = re.compile(rb"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\([^()]*\))?((?:.*\\\n)*.*)", re.MULTILINE)
FLAG = re.compile(r"-(?:[DUI]|std=|isystem|iquote|include|pthread)")
SOURCES = (".c", ".cc", ".cpp", ".cxx")
TAKES_VALUE = ("-D", "-U", "-I", "-isystem", "-iquote", "-include")


def compilations(commands: Path) -> Iterator[tuple[str, list[str]]]:
    """Each compiled file, with the flags that decide what it means."""
    text = commands.read_text()
    is_database = commands.suffix == ".json"
    lines = [entry["command"] for entry in json.loads(text)] if is_database else text.splitlines()
    for line in (line for line in lines if " -c " in line):
        # Automake puts a command in backquotes before a source file, to find its folder.
        words = shlex.split(re.sub(r"`[^`]*`", "", line).rstrip("\\"))
        sources = [word for word in words if word.endswith(SOURCES)]
        pairs = zip(["", *words], words, strict=False)
        flags = [word for before, word in pairs if FLAG.match(word) or before in TAKES_VALUE]
        if sources:
            yield os.path.relpath(sources[-1]), [*flags, "-w"]


@cache
def relative(path: str) -> str:
    return os.path.relpath(path)


def place_of(location: Any, how: str = "Spelling") -> Place:
    file, offset = cindex.c_object_p(), c_uint()
    getattr(cindex.conf.lib, f"clang_get{how}Location")(
        location, byref(file), None, None, byref(offset)
    )
    return (relative(cindex.File(file).name) if file else ""), offset.value


def kind_name(cursor: Cursor) -> str:
    try:
        return str(cursor.kind.name)
    except ValueError:
        # The bindings lack some of the library's kinds, none of which is a name.
        return ""


def overridden(method: Cursor) -> Iterator[Cursor]:
    first, count = c_void_p(), c_uint()
    cindex.conf.lib.clang_getOverriddenCursors(method, byref(first), byref(count))
    for at in range(count.value):
        found = cindex.Cursor()
        address = cast(first, c_void_p).value or 0
        memmove(byref(found), address + at * sizeof(found), sizeof(found))
        found._tu = method._tu
        yield found


def identity(declaration: Cursor) -> str:
    """The same for all declarations of a symbol, and for all instances of a template."""
    while general := cindex.conf.lib.clang_getSpecializedCursorTemplate(declaration):
        declaration = general
    kind = kind_name(declaration)
    if kind == "TYPEDEF_DECL":
        meant = declaration.underlying_typedef_type.get_canonical().get_declaration()
        is_tag = kind_name(meant) in KINDS and meant.spelling == declaration.spelling
        declaration = meant if is_tag else declaration
    is_linked = KINDS.get(kind) in (*CALLABLES, "variable", "type") and "ALIAS" not in kind
    if is_linked and not is_local(declaration):
        # A name of internal linkage is qualified only by its file's last name.
        is_internal = declaration.linkage.name == "INTERNAL"
        home = place_of(declaration.canonical.location)[0] if is_internal else ""
        return home + str(declaration.get_usr()) + private_home(declaration)
    place = place_of(declaration.location)
    return (
        f"{place[0] or place_of(declaration.location, 'File')}:{place[1] * bool(place[0])}:"
        + str(declaration.spelling)
    )


def private_home(declaration: Cursor) -> str:
    """The source file that alone knows a type. Another may have a different type of that name."""
    first = declaration.canonical
    path = place_of(first.location)[0]
    is_type = KINDS.get(kind_name(first)) == "type"
    return f" {path}" if is_type and first.is_definition() and path.endswith(SOURCES) else ""


def is_local(declaration: Cursor) -> bool:
    parent = declaration.semantic_parent if kind_name(declaration) == "VAR_DECL" else None
    return parent is not None and KINDS.get(kind_name(parent), "") in CALLABLES


class Facts:
    """Gathers the symbols and uses of the project's own files, over all translation units."""

    def __init__(self, paths: list[str]) -> None:
        self._texts = {path: Path(path).read_bytes() for path in paths}
        self._symbols: dict[str, dict[str, Any]] = {}
        self._declared: set[Place] = set()
        self._spelled: set[str] = set()
        self._uses: dict[Place, set[str]] = defaultdict(set)
        self._constructed: dict[Place, set[str]] = defaultdict(set)
        self._bodies: dict[str, set[tuple[int, int, str]]] = defaultdict(set)
        self._finished: set[str] = set()
        """The files that an earlier translation unit has shown."""

    def read(self, path: str, flags: list[str]) -> None:
        options = cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD
        unit = cindex.Index.create().parse(path, flags, options=options)
        for problem in unit.diagnostics:
            print(problem, file=sys.stderr)
        shown = set()
        for top in unit.cursor.get_children():
            home = place_of(top.location, "File")[0]
            if home in self._texts and home not in self._finished:
                shown.add(home)
                waiting = [top]
                while waiting:
                    self._visit(cursor := waiting.pop())
                    waiting += cursor.get_children()
        self._finished |= shown

    def _visit(self, cursor: Cursor) -> None:
        kind = kind_name(cursor)
        if kind in KINDS:
            self._declare(cursor, KINDS[kind])
        elif kind in USES or kind == "CALL_EXPR":
            target, place = cursor.referenced, place_of(cursor.location)
            if target is None or kind_name(target) not in KINDS:
                return
            if self._word_at(place) != target.spelling.partition("<")[0]:
                return
            if kind != "CALL_EXPR":
                self._uses[place].add(identity(target))
            elif kind_name(target) == "CONSTRUCTOR":
                self._constructed[place].add(identity(target))

    def _declare(self, cursor: Cursor, kind: str) -> None:
        name, place = cursor.spelling.partition("<")[0], place_of(cursor.location)
        is_pasted = not place[0]
        if is_pasted:
            place = place_of(cursor.location, "File")
        if place[0] not in self._texts or not (is_pasted or self._word_at(place) == name):
            return
        parent = cursor.semantic_parent
        if kind == "function" and parent is not None and KINDS.get(kind_name(parent)) == "type":
            kind = "constructor" if name == parent.spelling else "method"
        key = identity(cursor)
        new = {"id": key, "kind": "local" if is_local(cursor) else kind, "spots": [], "above": []}
        symbol = self._symbols.setdefault(key, new | {"name": "" if is_pasted else name})
        symbol.setdefault("minor", False)
        if not is_pasted:
            self._declared.add(place)
            symbol["name"] = name
        if (spot := self._spot(place)) not in symbol["spots"]:
            # The first spot is the one that is asked about, so the name must be spelled there.
            is_first = not is_pasted and (cursor.is_definition() or key not in self._spelled)
            symbol["spots"].insert(0 if is_first else len(symbol["spots"]), spot)
            if is_pasted:
                symbol["spots"] += self._entries(name, place_of(cursor.location, "Instantiation"))
            else:
                self._spelled.add(key)
        above = list(overridden(cursor)) if kind_name(cursor) == "CXX_METHOD" else []
        if kind == "type":
            bases = (c for c in cursor.get_children() if kind_name(c) == "CXX_BASE_SPECIFIER")
            above = [base.referenced for base in bases if base.referenced is not None]
        symbol["above"] = sorted({*symbol["above"], *map(identity, above)})
        if kind in CALLABLES and cursor.is_definition():
            start, end = place_of(cursor.location, "File"), place_of(cursor.extent.end, "File")
            if start == place and end[0] == place[0]:
                self._bodies[place[0]].add((start[1], end[1], key))

    def _entries(self, name: str, expanded: Place) -> list[list[Any]]:
        """In the macros that an expansion goes through, the arguments that make most of a name."""
        use = USE.match(self._texts.get(expanded[0], b""), expanded[1])
        waiting, pieces = WORD.findall(use[0] if use else b""), defaultdict(set)
        for word in waiting:
            for path, start, end in self._macros.get(word, ()):
                text = self._texts[path]
                waiting += sorted(set(WORD.findall(text, start, end)) - set(waiting))
                for found in ARGUMENT.finditer(text, start, end):
                    if found[1] in name.encode():
                        pieces[path, text.rfind(b"\n", 0, found.start(1)) + 1].add(found[1])
        covered = {line: sum(map(len, words)) for line, words in pieces.items()}
        return [self._spot(line) for line in covered if covered[line] == max(covered.values())]

    @cached_property
    def _macros(self) -> dict[bytes, list[tuple[str, int, int]]]:
        """By name, the file and the offsets of each macro's body."""
        bodies = defaultdict(list)
        for path, text in self._texts.items():
            for found in DEFINE.finditer(text):
                bodies[found[1]].append((path, *found.span(2)))
        return bodies

    def _word_at(self, place: Place) -> str:
        word = WORD.match(self._texts.get(place[0], b""), place[1])
        return word[0].decode() if word else ""

    def _spot(self, place: Place) -> list[Any]:
        path, offset = place
        text = self._texts[path]
        before = text[text.rfind(b"\n", 0, offset) + 1 : offset].decode(errors="replace")
        return [path, text.count(b"\n", 0, offset) + 1, len(before) + 1]

    def unread(self) -> list[str]:
        """The files that the build leaves out."""
        return sorted(self._texts.keys() - self._finished)

    def all(self) -> Iterator[dict[str, Any]]:
        yield from (self._symbols[key] for key in sorted(self._symbols))
        names = {symbol["name"] for symbol in self._symbols.values()}
        for path, text in self._texts.items():
            for token in TOKEN.finditer(text):
                place = path, token.start()
                if token[1] and (place in self._uses or token[1].decode() in names):
                    yield self._use(place, token[1].decode())

    def _use(self, place: Place, name: str) -> dict[str, Any]:
        path, offset = place
        targets = self._uses.get(place, set())
        around = [key for start, end, key in sorted(self._bodies[path]) if start < offset < end]
        role = "call" if CALL.match(self._texts[path], offset) else "use"
        if len(targets) != 1 or place in self._declared:
            role = "optional"
        is_known = bool(targets) or place in self._declared
        return {
            "spot": self._spot(place),
            "name": name,
            "targets": sorted(targets | self._constructed.get(place, set())) if is_known else None,
            "role": role,
            "within": around[-1] if around else None,
            "around": around,
        }


def main(commands: str, *paths: str) -> None:
    facts = Facts(list(paths))
    for path, flags in dict(compilations(Path(commands))).items():
        if path in paths:
            facts.read(path, flags)
    print(json.dumps({"oracle": "libclang", "oracle_version": "19", "unread": facts.unread()}))
    for fact in facts.all():
        print(json.dumps(fact))


if __name__ == "__main__":
    main(*sys.argv[1:])
