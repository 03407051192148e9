"""A target that is nearly right costs no further call."""

import pytest

from support.command import configure

pytestmark = pytest.mark.anyio

STREAMS = """
    import java.io.*;
    class Streams {
        static void copy(final InputStream in, final Writer out) {}
        static void copy(byte[] in, Writer out) {}
        static void copy(byte in, Writer out) {}
        static void copy(java.util.Map<String, Reader> in) {}
        static void copy() {}
    }
    class Slow extends InputStream {}
    class Slower extends Slow {}
    """


@pytest.mark.parametrize(
    ("written", "line"),
    [
        ("InputStream, Writer", 3),
        ("byte[] in, Writer", 4),
        ("byte, Writer", 5),
        ("Map", 6),
        ("", 7),
    ],
)
async def test_parameter_types_pick_an_overload(code, written, line):
    code.write({"Streams.java": STREAMS})
    symbol = f"Streams.copy({written})"
    for arguments in ({}, {"file": "Streams.java"}):
        found = await code.call("find_definition", symbol=symbol, **arguments)
        assert [hit["line"] for hit in found.data["locations"]] == [line]
    read = await code.call("read_file", path="Streams.java", symbol=symbol)
    assert read.text.startswith(f"{line}\t") and read.text.count("copy") == 1


async def test_types_that_fit_no_overload_pick_none(code):
    code.write({"Streams.java": STREAMS})
    refusal = await code.refusal("find_references", symbol="copy(String, int)")
    assert "parameter types" in refusal and refusal.count("Streams.java:") == 5


async def test_a_local_namesake_does_not_make_a_name_ambiguous(code):
    code.write({"a.py": "class A: ...\nclass B(A): ...\ndef f():\n    class A: ...\n    A()\n"})
    assert await code.names("find_implementations", symbol="A") == ["B"]
    assert (await code.call("find_references", symbol="f.A")).text.startswith("a.py:5")


async def test_the_heirs_of_a_library_type_are_listed(code):
    code.write({"Streams.java": STREAMS})
    assert await code.names("find_implementations", symbol="InputStream") == ["Slow", "Slower"]
    assert "not defined" in await code.refusal("find_implementations", symbol="Writer")


async def test_a_misspelt_name_gets_the_similar_ones_that_may_be_read(code):
    code.write(
        {"a.py": "class Pager:\n def page(self): ...\n", "secret/b.py": "def paged(): ...\n"}
    )
    configure({"permission": {"read": {"secret/*": "deny"}}})
    for tool, more in (("find_references", {}), ("rename_symbol", {"new_name": "b"})):
        refusal = await code.refusal(tool, symbol="Pager.pages", **more)
        assert "Similar: Pager.page" in refusal and "paged" not in refusal


@pytest.mark.parametrize(
    ("tool", "key", "more"),
    [
        ("read_file", "path", {}),
        ("edit_file", "path", {"old_string": "a", "new_string": "b"}),
        ("document_symbols", "file", {}),
        ("find_references", "file", {"line": 1}),
        ("find_dead_code", "file", {}),
        ("diagnostics", "path", {}),
    ],
)
async def test_a_file_in_another_folder_is_suggested(code, tool, key, more):
    code.write({"src/core/pages.py": "a = 1\n", "secret/pages.py": ""})
    configure({"permission": {"read": {"secret/*": "deny"}}})
    refusal = await code.refusal(tool, **{key: "core/pages.py"}, **more)
    assert refusal == "core/pages.py does not exist. Did you mean src/core/pages.py?"


async def test_a_class_comes_before_a_field_and_arguments_name_its_constructor(code):
    source = "class A {\n A() {}\n A(long n) {}\n A x = new A();\n A y = new A(1L);\n}\n"
    code.write({"A.java": source, "B.java": "class B { int A; }"})
    assert await code.names("find_definition", symbol="A") == ["A"]
    assert (await code.call("find_references", symbol="A(long)")).data["total"] == 1


async def test_a_module_goes_by_its_dotted_name(code):
    code.write({"shop/__init__.py": "", "shop/cart.py": "", "app.py": "from shop import cart\n"})
    assert (await code.call("find_references", symbol="shop.cart")).text.startswith("app.py:1")
    assert (await code.call("find_symbols", name="shop.cart")).text == "shop/cart.py:1 module cart"
    await code.refusal("edit_symbol", symbol="shop.cart", action="replace", content="x = 1")
