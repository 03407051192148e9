import pytest

pytestmark = pytest.mark.anyio

PYTHON = """\
class A:
    # The size.
    @property
    def size(self):
        return 1

    def last(self): ...


def f():
    pass
"""
JAVA = """\
class A {
\tint a;

\t/** Doc. */
\t@Deprecated
\tvoid f() {
\t}

\tenum E { X, Y, Z }
}
"""
TYPESCRIPT = """\
export const a = 1, b = 2;
export declare function d(): void;
export class A {
  /** Doc. */
  @logged()
  f() {}

  n = 1; // why
}
"""
FILES = {"a.py": PYTHON, "A.java": JAVA, "a.ts": TYPESCRIPT}
SIZE = "    # The size.\n    @property\n    def size(self):\n        return 1\n"
JAVA_F = "\t/** Doc. */\n\t@Deprecated\n\tvoid f() {\n\t}\n"
TEXT = 'def last(self):\n    """Doc\n    more."""\n    return """a\nb"""'
INDENTED_TEXT = 'def last(self):\n        """Doc\n        more."""\n        return """a\nb"""'

# The file, the symbol, the action and its content; then the old text and the new.
CASES = [
    ("a.py", "size", "delete", "", SIZE + "\n", ""),
    ("a.py", "last", "delete", "", "\n    def last(self): ...\n", ""),
    ("a.py", "f", "delete", "", "\n\ndef f():\n    pass\n", ""),
    ("a.py", "size", "replace", "@property\ndef size(self):\n    return 2\n", "n 1", "n 2"),
    ("a.py", "size", "replace", "@property\n    def size(self):\n        return 2", "n 1", "n 2"),
    ("a.py", "size", "replace", SIZE.replace("The", "Its"), "The", "Its"),
    ("a.py", "last", "replace", TEXT, "def last(self): ...", INDENTED_TEXT),
    ("a.py", "size", "insert_before", "def g(): ...", SIZE, f"    def g(): ...\n\n{SIZE}"),
    ("a.py", "f", "insert_after", "  def g():\n    1", "pass\n", "pass\n\n\ndef g():\n  1\n"),
    ("A.java", "f", "delete", "", JAVA_F + "\n", ""),
    ("A.java", "Y", "delete", "", "Y, ", ""),
    ("A.java", "Z", "delete", "", ", Z", ""),
    ("A.java", "Z", "insert_after", "W", "Z", "Z, W"),
    ("A.java", "a", "insert_after", "int b;", "a;\n", "a;\n\tint b;\n"),
    (
        "A.java",
        "f",
        "replace",
        "@Deprecated\nvoid f() {\n    g();\n}",
        "{\n\t}",
        "{\n\t\tg();\n\t}",
    ),
    ("a.ts", "f", "delete", "", "  /** Doc. */\n  @logged()\n  f() {}\n\n", ""),
    ("a.ts", "n", "replace", "n = 2;", "n = 1", "n = 2"),
    ("a.ts", "n", "insert_after", "m = 2;", "why\n", "why\n  m = 2;\n"),
    ("a.ts", "b", "delete", "", ", b = 2", ""),
    ("a.ts", "d", "delete", "", "export declare function d(): void;\n", ""),
    ("a.ts", "A", "insert_before", "let z;", "export class", "let z;\n\nexport class"),
]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_edits_keep_the_layout(sources, ending):
    for file, symbol, action, content, old, new in CASES:
        sources.write({file: FILES[file].replace("\n", ending).encode()})
        await sources.call("edit_symbol", file=file, symbol=symbol, action=action, content=content)
        assert FILES[file].count(old) == 1
        expected = FILES[file].replace(old, new).replace("\n", ending)
        assert sources.read()[file].decode() == expected, (file, symbol, action)


async def test_a_dropped_decorator_is_pointed_out(sources):
    sources.write(FILES)
    result = await sources.call("edit_symbol", symbol="size", action="replace", content="size = 1")
    assert "@property" in result.text


async def test_what_is_used_is_not_deleted(sources):
    text = """
        class Base:
            def run(self): self.run()
        class Heir(Base):
            def run(self): ...
        def alone(): alone()
        def listed(): ...
        __all__ = ["listed"]
        x, y = 1, 2
        """
    sources.write({"a.py": text, "b.py": "from a import Heir\nHeir().run()\n"})
    assert "a.py:7" in await sources.refusal("edit_symbol", symbol="listed", action="delete")
    assert "`y`" in await sources.refusal("edit_symbol", symbol="x", action="delete")
    await sources.call("edit_symbol", symbol="alone", action="delete")
    await sources.call("edit_symbol", symbol="Heir.run", action="delete")
    assert b"class Heir(Base):\n    pass\ndef listed" in sources.read()["a.py"]
    refusal = await sources.refusal("edit_symbol", symbol="Base.run", action="delete")
    assert refusal.splitlines()[1:-1] == ["b.py:2: Heir().run()"]


async def test_a_line_singles_out_a_setter(sources):
    getter = "class A:\n    @property\n    def x(self): ...\n"
    sources.write({"a.py": getter + "    @x.setter\n    def x(self, v): ...\n"})
    await sources.call("edit_symbol", file="a.py", line=5, action="delete")
    assert sources.read()["a.py"].decode() == getter


async def test_content_must_fit_the_action(sources):
    sources.write(FILES)
    assert "needs `content`" in await sources.refusal(
        "edit_symbol", symbol="size", action="replace"
    )
    assert "takes no" in await sources.refusal(
        "edit_symbol", symbol="size", action="delete", content="x"
    )
    assert "ambiguous" in await sources.refusal("edit_symbol", symbol="f", action="delete")


async def test_uses_under_another_name_keep_a_symbol(sources):
    sources.write(
        {
            "a.py": "class P:\n    def __init__(self, n): ...\n",
            "b.py": "from a import P\nP(1)\n",
            "J.java": "class J {\n  J(int n) {}\n  Object o = new J(1);\n}\n",
            "a.ts": "export default function make() {}\n",
            "b.ts": "import build from './a';\n",
        }
    )
    for target, user in [
        ({"symbol": "P.__init__"}, "b.py:2"),
        ({"file": "J.java", "line": 2}, "J.java:3"),
        ({"symbol": "make"}, "b.ts:1"),
    ]:
        assert user in await sources.refusal("edit_symbol", action="delete", **target)


async def test_a_possible_use_keeps_a_symbol(sources):
    sources.write({"a.py": "class A:\n    def go(self): ...\n", "b.py": "def f(x): x.go()\n"})
    assert "b.py:1" in await sources.refusal("edit_symbol", symbol="go", action="delete")


async def test_overloads_with_only_a_comment_between_them_are_one_definition(sources):
    text = "export function f(a: 1): void;\n/* lint */\n\nexport function f(a: any) {}\nlet z;\n"
    sources.write({"a.ts": text, "b.ts": text.replace("/* lint */", "let y;").replace("f(", "g(")})
    await sources.call("edit_symbol", symbol="f", action="replace", content="function f() {}")
    assert (sources.root / "a.ts").read_text() == "function f() {}\nlet z;\n"
    assert "several places" in await sources.refusal("edit_symbol", symbol="g", action="delete")


METHODS = {
    "a.py": "class A:\n    def go(self):\n        return 1\n",
    "A.java": "class A {\n    int go() {\n        return 1;\n    }\n}\n",
    "a.ts": "class A {\n  go() {\n    return 1;\n  }\n}\n",
    "a.go": "package a\n\nfunc go_() int {\n\treturn 1\n}\n",
    "a.kt": "class A {\n    fun go(): Int {\n        return 1\n    }\n}\n",
    "a.rs": "fn go() -> i32 {\n    1\n}\n",
    "a.cs": "class A {\n    int go() {\n        return 1;\n    }\n}\n",
    "a.cpp": "class A {\n    int go() {\n        return 1;\n    }\n};\n",
    "a.php": "<?php\nclass A {\n    function go() {\n        return 1;\n    }\n}\n",
    "a.rb": "class A\n  def go\n    1\n  end\nend\n",
}


@pytest.mark.parametrize("file", METHODS)
async def test_a_body_is_refused_in_place_of_a_definition(sources, file):
    sources.write({file: METHODS[file]})
    target = {"file": file, "symbol": "go_" if file == "a.go" else "go"}
    for action, content in [
        ("replace", "return 7;"),
        ("replace", "return x;"),
        ("replace", "x = 7;\nreturn x;"),
        ("replace", "x = 7;\nsave(x);"),
        ("replace", "if (x) { save(x); }"),
        ("replace", "// gone"),
        ("insert_before", "return x;"),
        ("insert_after", "return 7;"),
    ]:
        refusal = await sources.refusal("edit_symbol", action=action, content=content, **target)
        assert "Give a whole definition" in refusal, (action, content)


async def test_content_that_is_no_body_is_taken(sources):
    nested = "def outer():\n    def f(): ...\n"
    for file, text, action, content in [
        ("a.py", "def f(): ...\n", "replace", "from os import getcwd as f"),
        ("a.py", "def f(): ...\n", "replace", "class Other: ..."),
        ("a.py", "def f(): ...\n", "replace", 'def f():\n    return """\nreturn\n"""'),
        ("a.py", "def f(): ...\n", "insert_after", "print(f())"),
        ("a.py", "def f(): ...\n", "insert_before", "@staticmethod"),
        ("a.py", "f = 1\n", "replace", "g = 2"),
        ("a.py", nested, "insert_after", "return f"),
        ("a.ts", "function f() {}\n", "replace", "const g = () => 1;"),
        ("a.ts", "function f() {}\n", "replace", "export { f } from './b';"),
        ("a.ts", "function f() {}\n", "replace", "function f() {\nreturn 1;\n}"),
        ("a.ts", "class A {\n  f() {}\n}\n", "insert_after", "return() {}"),
        ("a.php", "<?php\nfunction f() {}\n", "insert_after", "return f();"),
    ]:
        sources.write({file: text})
        await sources.call("edit_symbol", file=file, symbol="f", action=action, content=content)
        assert content in sources.read()[file].decode()


GO = """\
package a

const (
\t// A is first.
\tA Kind = iota
\tB // second
\tC
)

// Types.
type (
\tP struct{}
)

var (
\tv = 1
\tw = 2
)
"""
GROUPED = {
    "a.go": GO,
    "a.ts": "export const a = 1, b = 2;\nenum E { X = 5, Y }\n",
    "a.c": "enum e { X, Y, Z = 9 };\n",
}
FUNC = "func F() {}"
STRUCT = "// P is new.\ntype P struct {\n\tY int\n}"

# As in CASES, and then the words that the answer must hold.
GROUP_CASES = [
    ("a.go", "A", "delete", "", "// A is first.\n\tA Kind", "_ Kind", "keep their values"),
    ("a.go", "B", "delete", "", "B // second", "_", "keep their values"),
    ("a.go", "C", "delete", "", "\tC\n", "", ""),
    ("a.go", "v", "delete", "", "\tv = 1\n", "", ""),
    ("a.go", "A", "replace", "const A Kind = 5", "iota", "5", "the value of B, C."),
    ("a.go", "B", "insert_after", "N", "\tC\n", "\tN\n\tC\n", "the value of C."),
    ("a.go", "P", "replace", "type P struct{ Y int }", "struct{}", "struct{ Y int }", ""),
    (
        "a.go",
        "P",
        "replace",
        STRUCT,
        "P struct{}",
        "// P is new.\n\tP struct {\n\t\tY int\n\t}",
        "",
    ),
    ("a.go", "v", "replace", "var v = 3\nvar u = 4", "v = 1", "v = 3\n\tu = 4", ""),
    ("a.go", "w", "insert_after", "var x = 3", "w = 2", "w = 2\n\tx = 3", ""),
    ("a.go", "P", "insert_after", FUNC, "var (", f"{FUNC}\n\nvar (", "outside"),
    ("a.go", "P", "insert_before", FUNC, "// Types.", f"{FUNC}\n\n// Types.", "outside"),
    ("a.ts", "b", "replace", "export const b = 3;", "b = 2", "b = 3", ""),
    ("a.ts", "a", "insert_after", "const c = 3;", "a = 1", "a = 1, c = 3", ""),
    ("a.ts", "a", "insert_after", "let c;", "enum", "let c;\nenum", "outside"),
    ("a.ts", "X", "delete", "", "X = 5, ", "", "`Y` has no value of its own"),
    ("a.c", "X", "insert_after", "N", "X", "X, N", "`Y` has no value of its own"),
    ("a.c", "Y", "delete", "", "Y, ", "", ""),
]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
async def test_edits_fit_a_group(sources, ending):
    for file, symbol, action, content, old, new, words in GROUP_CASES:
        sources.write({file: GROUPED[file].replace("\n", ending).encode()})
        result = await sources.call(
            "edit_symbol", file=file, symbol=symbol, action=action, content=content
        )
        assert GROUPED[file].count(old) == 1
        expected = GROUPED[file].replace(old, new).replace("\n", ending)
        assert sources.read()[file].decode() == expected, (file, symbol, action)
        assert words in result.text if words else "value" not in result.text


async def test_what_would_break_a_group_is_refused(sources):
    sources.write(GROUPED)
    for symbol, action, content, words in [
        ("A", "replace", "A", "A, B, C would have no value"),
        ("A", "insert_before", "N", "N would have no value"),
        ("P", "replace", FUNC, "part of a `type` group"),
        ("v", "replace", "const v = 1", "part of a `var` group"),
        ("b", "replace", "let b = 1;", "part of a `const` group"),
    ]:
        assert words in await sources.refusal(
            "edit_symbol", symbol=symbol, action=action, content=content
        )


DEFINITIONS = {
    "py": "def {}(): ...\n",
    "ts": "function {}() {{}}\n",
    "rs": "fn {}() {{}}\n",
    "c": "void {}(void) {{}}\n",
    "kt": "fun {}() {{}}\n",
    "java": "class {} {{}}\n",
    "php": "function {}() {{}}\n",
    "sh": "{}() {{ :; }}\n",
}

# The suffix, the file's header, and the first definition's own comment.
HEADERS = [
    ("py", "# Copyright 2020 Acme\n# Use it as you like.\n", ""),
    ("py", "#!/usr/bin/env python\n# Backs up the database.\n", ""),
    ("py", "# -*- coding: utf-8 -*-\n", "# Adds.\n"),
    ("py", "# This module holds the sums.\n", ""),
    ("py", "", "# Checks the licence key.\n"),
    ("ts", "// (c) Acme Inc.\n", ""),
    ("ts", "// SPDX-License-Identifier: MIT\n", "// Adds.\n"),
    ("ts", "/**\n * @license MIT\n */\n", ""),
    ("ts", "/// <reference types='node' />\n// @ts-nocheck\n", "// eslint-disable-next-line\n"),
    ("rs", "//! The sums.\n", "/// Adds.\n"),
    ("rs", "// © Acme\n//\n// More.\n", "/// Adds.\n"),
    ("c", "#pragma once\n/* Copyright (c) Acme */\n", "// Adds.\n"),
    ("kt", '@file:JvmName("Sums")\n', ""),
    ("java", "/*\n * Licensed under the Apache License\n */\n", ""),
    ("php", "<?php\n/* This file is part of Acme. */\n", ""),
    ("sh", "#!/bin/sh\n# Copyright Acme\n", ""),
]


@pytest.mark.parametrize(("suffix", "header", "comment"), HEADERS)
async def test_the_header_of_a_file_stays(sources, suffix, header, comment):
    file = f"a.{suffix}"
    first, second, other = (DEFINITIONS[suffix].format(name) for name in ("one", "two", "other"))
    remark = "# New.\n" if suffix in ("py", "sh") else "// New.\n"

    async def edited(action, content=""):
        sources.write({file: f"{header}{comment}{first}\n{second}".encode()})
        await sources.call("edit_symbol", file=file, symbol="one", action=action, content=content)
        return sources.read()[file].decode()

    assert (await edited("delete")).replace("\n\n", "\n") == header + second
    assert await edited("replace", remark + other) == f"{header}{remark}{other}\n{second}"
    assert (await edited("insert_before", other)).startswith(f"{header}{other}\n{comment}{first}")


async def test_a_header_is_neither_repeated_nor_joined_to_the_next_definition(sources):
    header = "# Copyright Acme\n"
    sources.write({"a.py": f"{header}def f(): ...\n\n\n# Copyright Other\ndef g(): ...\n"})
    await sources.call(
        "edit_symbol", symbol="f", action="replace", content=f"{header}def f(x): ..."
    )
    await sources.call("edit_symbol", symbol="g", action="replace", content="# New.\ndef g(): ...")
    await sources.call("edit_symbol", symbol="f", action="delete")
    assert sources.read()["a.py"].decode() == f"{header}\n\n# New.\ndef g(): ...\n"


async def test_a_comment_that_is_deleted_is_no_remaining_mention(sources):
    sources.write({"a.go": "package a\n\n// Sum adds.\nfunc Sum() {}\n\n// See Sum.\nvar x = 1\n"})
    result = await sources.call("edit_symbol", symbol="Sum", action="delete")
    assert "(1): a.go:6." in result.text


@pytest.mark.parametrize("file", ["a.ts", "a.js"])
async def test_a_constant_that_holds_an_object_is_one_definition(sources, file):
    sources.write({file: "export const X = { a: 1, f() {} };\nconst Y = { b: 1 }, Z = 2;\n"})
    await sources.call("edit_symbol", symbol="X", action="replace", content="const X = { c: 2 };")
    assert sources.read()[file].endswith(b"const X = { c: 2 };\nconst Y = { b: 1 }, Z = 2;\n")
    await sources.call("edit_symbol", symbol="X", action="delete")
    assert sources.read()[file] == b"const Y = { b: 1 }, Z = 2;\n"
    await sources.call("edit_symbol", symbol="Y", action="delete")
    assert sources.read()[file] == b"const Z = 2;\n"
