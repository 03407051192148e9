"""Jupyter notebooks: code cells are Python, at their places in the JSON."""

import json

import pytest

pytestmark = pytest.mark.anyio

SHOP = "class Cart:\n    def total(self): ...\ndef price(cart: Cart): ...\n"
CELLS = [
    "%matplotlib inline\n!echo price\nfrom shop import Cart, price",
    'def show(cart: "Cart", unit="é"):\n\t"""Prints it."""\n\tprice(cart)\n\treturn cart.total()',
    "%%time\nrest = (7\n  % 2)\nfiles = !ls\nif rest:\n    %timeit -n3 price(Cart())\nshow(1)",
    "%%bash\necho {price}",
    "price?",
]


def notebook(cells, *, as_lists=True, indent=1, language="python"):
    def source(text):
        return text.splitlines(keepends=True) if as_lists else text

    output = {"output_type": "stream", "text": source("a\nprice"), "source": "price"}
    entries = [{"source": source("# The price"), "cell_type": "markdown"}]
    entries += [{"cell_type": "code", "outputs": [output], "source": source(c)} for c in cells]
    document = {"cells": entries, "metadata": {"kernelspec": {"language": language}}, "nbformat": 4}
    return json.dumps(document, indent=indent, ensure_ascii=False) + "\n"


def save(code, text):
    code.write({"shop.py": SHOP})
    (code.root / "a.ipynb").write_text(text, encoding="utf-8")


@pytest.mark.parametrize("layout", [{}, {"as_lists": False, "indent": None}])
async def test_uses_in_cells_are_found_and_renamed(code, layout):
    save(code, text := notebook(CELLS, **layout))
    found = await code.call("find_references", symbol="price")
    hits = found.data["locations"]
    assert [hit["certainty"] for hit in hits] == ["exact"] * 3 + ["possible"] * 2
    assert all(text.split("\n")[h["line"] - 1].startswith("price", h["column"] - 1) for h in hits)
    assert "not read as code" in found.text and "Partly" not in found.text
    assert await code.names("find_callees", symbol="show") == ["price", "Cart.total"]
    outline = (await code.call("document_symbols", file="a.ipynb")).text
    assert 'function show(cart: "Cart", unit="é")' in outline

    for old, new in (("price", "cost"), ("Cart", "Basket"), ("show", "tell")):
        await code.call("rename_symbol", symbol=old, new_name=new)
    renamed = [c.replace("Cart", "Basket").replace("show", "tell") for c in CELLS]
    renamed = [c.replace("price(", "cost(").replace(", price", ", cost") for c in renamed]
    assert (code.root / "a.ipynb").read_text(encoding="utf-8") == notebook(renamed, **layout)


async def test_a_notebook_is_not_damaged(code):
    save(code, text := notebook(CELLS))
    assert "notebook" in await code.refusal("edit_symbol", symbol="show", action="delete")
    assert "a.ipynb" in await code.refusal("edit_symbol", symbol="Cart.total", action="delete")
    assert (code.root / "a.ipynb").read_text(encoding="utf-8") == text


async def test_what_cannot_be_read_is_told(code):
    save(code, notebook(["broken(price", "from shop import price"]))
    (code.root / "r.ipynb").write_text(notebook(["price(1)"], language="R"))
    found = await code.call("find_references", symbol="price")
    assert [hit["certainty"] for hit in found.data["locations"]] == ["exact", "possible"]
    assert "Partly indexed: a.ipynb" in found.text
    assert "r.ipynb (not a Python notebook)" in found.text


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (notebook([*CELLS, "pip install shop", "  await price()\n  b = 1", ""]), ""),
        (notebook(["a = 1\nif a:\nb = 2"]), "indented block"),
        (notebook(CELLS)[:-3], "Expecting"),
    ],
    ids=["valid", "cell", "json"],
)
async def test_the_check_after_a_write(code, content, fault):
    answer = (await code.call("write_file", path="a.ipynb", content=content)).text
    assert fault in answer and ("syntax error" in answer) == bool(fault), answer
