"""PHP's namespaces and its `$` in the tools that all languages share."""

import pytest

pytestmark = pytest.mark.anyio

FILES = {
    "src/Cart.php": """
    <?php
    namespace Shop;
    class Cart {
        public int $total = 0;
        function total() { return $this->total; }  // =property
    }
    """,
    "tests/CartTest.php": """
    <?php
    class CartTest { function testTotal() { (new Shop\\Cart)->total(); } }  // =method
    """,
}


async def test_the_dollar_tells_a_property_from_a_method(code):
    code.write(FILES)
    await code.check("property", symbol="Cart::$total")
    await code.check("method", symbol="Cart::total")
    outline = await code.call("document_symbols", file="src/Cart.php")
    assert "field total: int = 0" in outline.text


async def test_the_map_shows_the_classes_of_a_namespace(code):
    code.write(FILES)
    assert "class Cart: total" in (await code.call("project_map")).text


async def test_new_code_is_indented_outside_its_strings(code, root):
    code.write(FILES)
    content = "private function sql() {\n    return 'a\nb' . <<<X\n c\n X . <<<'Y'\nd\nY;\n}"
    await code.call("edit_symbol", symbol="Cart::total", action="insert_after", content=content)
    inserted = content.replace("    return", "        return").replace("\n}", "\n    }")
    assert f"\n    {inserted}\n" in (root / "src/Cart.php").read_text()
