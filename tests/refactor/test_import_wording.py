"""The statement by which one file would import a declaration of another."""

import pytest

from kodine.index.editing.imports.wording import import_statement
from support.command import write

pytestmark = pytest.mark.anyio

PRICES = {"shop/__init__.py": "", "shop/prices.py": "def total(): ...\n", "shop/tax.py": "R = 1\n"}
WEB = {
    "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
    "src/shop/prices.ts": "export function total() {}\nfunction hidden() {}\n",
    "src/shop/tax.ts": "export const R = 1\n",
    "src/card/index.tsx": "export default function Card() {}\n",
}
JVM = {
    "shop/Prices.java": "package shop;\npublic class Prices { public static void total() {} }\n",
    "shop/Tax.kt": "package shop\nfun rate() = 1\n",
}
GO = {"go.mod": "module x.org/app\n", "shop/a.go": "package shop\nfunc Total() {}\nfunc hid() {}\n"}
CASES = [
    (PRICES, "main.py", "", "total", "from shop.prices import total"),
    (PRICES, "shop/cart.py", "from .tax import R\n", "total", "from .prices import total"),
    (PRICES, "shop/cart.py", "import os\n", "total", "from shop.prices import total"),
    (
        {f"src/{path}": text for path, text in PRICES.items()},
        *("tests/test_a.py", "", "total", "from shop.prices import total"),
    ),
    (WEB, "src/a.ts", "let a;\n", "total", 'import { total } from "./shop/prices";'),
    (
        *(WEB, "src/a.ts", "import {R} from '@/shop/tax'\n"),
        *("total", "import {total} from '@/shop/prices'"),
    ),
    (
        *(WEB, "src/a.ts", 'import { R } from "./shop/tax.js";\n'),
        *("Card", 'import Card from "./card/index.js";'),
    ),
    (WEB, "src/shop/a.ts", "export {};\n", "Card", 'import Card from "../card";'),
    (
        *(WEB, "src/a.js", "const fs = require('fs');\n"),
        *("total", "const { total } = require('./shop/prices');"),
    ),
    (WEB, "src/a.ts", "", "hidden", None),
    (JVM, "app/A.java", "package app;\n", "Prices", "import shop.Prices;"),
    (JVM, "app/A.java", "package app;\n", "total", "import static shop.Prices.total;"),
    (JVM, "shop/A.java", "package shop;\n", "Prices", None),
    (JVM, "app/A.kt", "package app\n", "rate", "import shop.rate"),
    (GO, "main.go", "package main\n", "Total", 'import "x.org/app/shop"'),
    (GO, "main.go", "package main\n", "hid", None),
    ({"a.rs": "pub fn total() {}\n"}, "b.rs", "", "total", None),
]


@pytest.mark.parametrize(("files", "user", "text", "name", "expected"), CASES)
async def test_import_statement(root, project, files, user, text, name, expected):
    write(root, {**files, user: text})

    def word(navigator):
        unit = navigator.files.parse(user)
        [declaration] = navigator.namesakes(name, unit)
        return import_statement(unit, declaration, navigator.files.layout)

    assert await project._host.index.ask(lambda view: view.navigate(word)) == expected
