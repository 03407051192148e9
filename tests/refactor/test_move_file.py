"""move_file: imports follow in each language, and what cannot follow is listed."""

import os

import pytest

from support.systems import HAS_FILE_MODES, needs_symlinks

pytestmark = pytest.mark.anyio

TSCONFIG = '{"compilerOptions": {"paths": {"@/*": ["./src/*"], "@ui/*": ["./src/ui/*"]}}}'


def left(result):
    return {(s["path"], s["line"], s["reason"]) for s in result.data["unchanged"]}


async def test_python_module(sources):
    files = {
        "shop/__init__.py": "",
        "shop/tax.py": "RATE = 1\n",
        "«|shop/money/__init__.py»": "",
        "shop/«prices|money/costs».py": """
            from «.|..»tax import RATE
            from «.|..» import tax

            def total(): ...
            """,
        "shop/cart.py": """
            from «.prices|.money.costs» import (
                total,  # kept
            )
            from . import «prices, |»tax«|
            from .money import costs»

            def pay(other):
                from shop.«prices|money.costs» import total as inner
                return «prices|costs».total(), other.prices
            """,
        "main.py": """
            import shop.«prices|money.costs»
            import shop.«prices|money.costs» as p

            shop.«prices|money.costs».total()
            """,
        "taken.py": "from «shop import prices|shop.money import costs as prices»\ncosts = prices\n",
        "settings.py": 'HOOK = "shop.prices.total"\nOTHER = "shop.prices_old"\n',
        "pyproject.toml": '[project.scripts]\na = "shop.prices:total"\n',
        "README.md": "See shop/prices.py.\nThe prices are low.\n",
    }
    result = await sources.check_move(
        files, "move_file", path="shop/prices.py", new_path="shop/money/costs.py"
    )
    assert left(result) == {
        ("settings.py", 1, "string"),
        ("pyproject.toml", 2, "string"),
        ("README.md", 1, "prose"),
    }
    assert "INCOMPLETE: 2 sites" in result.text.partition("\n")[0]
    assert "Created shop/money/__init__.py." in result.text


async def test_python_package_in_src(sources):
    files = {
        "src/app/__init__.py": "from «. import db|.core import db»\n",
        "src/app/core/__init__.py": "",
        "src/app/util.py": "",
        "src/app/«|core/»db/__init__.py": "from .rows import Row\n",
        "src/app/«|core/»db/rows.py": "from «..|...» import util\nclass Row: ...\n",
        "tests/test_a.py": "from app.«|core.»db.rows import Row\nfrom app.«|core.»db import rows\n",
    }
    result = await sources.check_move(
        files, "move_file", path="src/app/db", new_path="src/app/core/db"
    )
    assert result.data["complete"]
    assert not (sources.root / "src/app/db").exists()


async def test_a_module_that_leaves_its_package_keeps_the_package_imported(sources):
    files = {
        "a/__init__.py": "VERSION = 1\n",
        "«a/|»tool.py": "def run(): ...\n",
        "main.py": "import «a.|»tool\n«|import a\n»\n«a.|»tool.run(a.VERSION)\n",
    }
    await sources.check_move(files, "move_file", path="a/tool.py", new_path="tool.py")


async def test_a_cycle_through_the_new_package_is_listed(sources):
    sources.write(
        {
            "app/__init__.py": "",
            "app/api/__init__.py": "from app.user import name\n",
            "app/tool.py": "def run(): ...\n",
            "app/user.py": "from app.tool import run\nname = 1\n",
        }
    )
    result = await sources.call("move_file", path="app/tool.py", new_path="app/api/")
    assert left(result) == {("app/user.py", 1, "cycle")}


async def test_typescript_file(sources):
    files = {
        "tsconfig.json": TSCONFIG,
        "src/logo.svg": "<svg/>",
        "src/tax/index.ts": "export const R = 1;\n",
        "src/«prices|money/costs».ts": """
            import { R } from "«.|..»/tax";
            import logo from '«.|..»/logo.svg?url';
            import "@/tax";
            export const url = new URL("«.|..»/logo.svg", import.meta.url);
            """,
        "src/a.ts": """
            import { url } from '@/«prices|money/costs»';
            export * from "./«prices|money/costs».js";
            const lazy = () => import(/* chunk */ `./«prices|money/costs»`);
            type T = typeof import("./«prices|money/costs»");
            vi.mock("./«prices|money/costs»");
            const label = "prices";
            """,
        "src/b.js": """
            const { url } = require("./«prices|money/costs»");
            /** @type {import("./«prices|money/costs»").T} */
            let a = jest.requireActual("./«prices|money/costs»");
            """,
        "src/C.vue": '<script setup>\nimport { url } from "./«prices|money/costs»"\n</script>\n',
        "src/D.svelte": '<script>\n  import { url } from "@/«prices|money/costs»"\n</script>\n',
        "other/prices.ts": "export {};\n",
        "other/e.ts": 'import "./prices";\n',
        "package.json": '{\n"main": "./src/prices.ts"}',
    }
    result = await sources.check_move(
        files, "move_file", path="src/prices.ts", new_path="src/money/costs.ts"
    )
    assert left(result) == {("package.json", 2, "string")}


async def test_an_index_file_and_an_asset(sources):
    files = {
        "src/«card/index|widgets/card».ts": "export const a = 1;\n",
        "src/card/inner.ts": "import { a } from '«.|../widgets/card»';\n",
        "src/main.ts": "import { a } from './«|widgets/»card';\n",
    }
    await sources.check_move(
        files, "move_file", path="src/card/index.ts", new_path="src/widgets/card.ts"
    )
    sources.write({"src/a.css": "", "src/b.ts": "import './a.css';\n"})
    await sources.call("move_file", path="src/a.css", new_path="styles/")
    assert sources.read()["src/b.ts"] == b"import '../styles/a.css';\n"


async def test_an_alias_of_the_moved_folder_is_listed(sources):
    files = {
        "tsconfig.json": TSCONFIG,
        "src/«ui|parts»/button.ts": "export const b = 1;\n",
        "src/a.ts": "import { b } from '@ui/button';\n",
        "src/b.ts": "import { b } from '@/«ui|parts»/button';\n",
    }
    result = await sources.check_move(files, "move_file", path="src/ui", new_path="src/parts")
    assert left(result) == {("src/a.ts", 1, "import"), ("tsconfig.json", 1, "string")}


async def test_java_class(sources):
    files = {
        "src/main/java/x/«shop|money»/Prices.java": """
            package x.«shop|money»;

            import java.util.List;
            «import x.money.Coin;|import x.shop.Tax;»

            public class Prices {
                public static final int MAX = 1;
                public static class Row {}
                @Deprecated «|public »static int hidden() { return Tax.rate(); }
                protected static int guarded;
                List<Coin> coins;
            }
            """,
        "src/main/java/x/money/Coin.java": """
            package x.money;
            «
            import x.shop.Prices;
            |»
            public class Coin { Prices p; }
            """,
        "src/main/java/x/shop/Tax.java": """
            package x.shop;
            «|
            import x.money.Prices;
            »
            public class Tax {
                public static int rate() { return Prices.MAX; }
                int more() { return Prices.hidden() + Prices.guarded; }
            }
            """,
        "src/main/java/x/App.java": """
            package x;

            import static x.«shop|money».Prices.MAX;

            «|import x.money.Prices;
            »import x.shop.*;

            /** See {@link x.«shop|money».Prices}. */
            class App { Prices.Row a; x.«shop|money».Prices b; String c = "x.shop.Prices"; }
            """,
        "src/main/kotlin/x/K.kt": "package x\n\nimport x.«shop|money».Prices as P\n",
    }
    result = await sources.check_move(
        files,
        "move_file",
        path="src/main/java/x/shop/Prices.java",
        new_path="src/main/java/x/money",
    )
    assert left(result) == {
        ("src/main/java/x/shop/Tax.java", 7, "access"),
        ("src/main/java/x/App.java", 9, "string"),
    }


async def test_java_overrides_and_constructors_become_public_together(sources):
    files = {
        "a/Base.java": """
            package a;
            «|public »abstract class Base {
                «|public »Base() {}
                Base(int a) {}
                «|public »abstract void run();
            }
            """,
        "a/Other.java": "package a;\nclass Other extends Base { «|public »void run() {} }\n",
        "«a|b»/Child.java": """
            package «a|b»;«|

            import a.Base;»
            class Child extends Base { «|public »void run() {} }
            """,
    }
    result = await sources.check_move(files, "move_file", path="a/Child.java", new_path="b/")
    assert result.data["complete"]


async def test_a_member_that_is_inherited_through_the_moved_class_becomes_public(sources):
    files = {
        "a/Top.java": "package a;\npublic class Top { «|public »int size; int other; }\n",
        "«a|b»/Mid.java": "package «a;|b;\n\nimport a.Top;»\npublic class Mid extends Top {}\n",
        "a/Low.java": "package a;«|\n\nimport b.Mid;»\nclass Low extends Mid { int n = size; }\n",
    }
    await sources.check_move(files, "move_file", path="a/Mid.java", new_path="b/")


async def test_only_forbidden_uses_of_protected_members_are_listed(sources):
    base = "public class Base { protected Base(int a) {} protected void run() {} }"
    child = """
        package a;
        public class Child extends Base {
            Child() { super(1); run(); }
            void own(Child other) { other.run(); }
            void foreign(Base other) { other.run(); }
            Object made = new Base(1);
        }
        """
    sources.write({"a/Base.java": f"package a;\n{base}\n", "a/Child.java": child})
    result = await sources.call("move_file", path="a/Base.java", new_path="b/")
    assert left(result) == {("a/Child.java", 7, "access"), ("a/Child.java", 8, "access")}


async def test_kotlin_package(sources):
    files = {
        "src/x/«text|words»/A.kt": "package x.«text|words»\n\nfun String.shout() = quiet()\n",
        "src/x/«text|words»/B.kt": "package x.«text|words»\n\nfun quiet() = 1\n",
        "src/x/Main.kt": 'package x\n\nimport x.«text|words».*\n\nval a = "a".shout()\n',
    }
    result = await sources.check_move(files, "move_file", path="src/x/text", new_path="src/x/words")
    assert result.data["complete"]


async def test_go_package(sources):
    files = {
        "go.mod": "module x.org/app\n",
        "«shop|pkg/store»/a.go": "package «shop|store»\n\nfunc Total() {}\n",
        "«shop|pkg/store»/a_test.go": "package «shop|store»_test\n",
        "main.go": """
            package main

            import (
            \t"fmt"

            \t"x.org/app/«shop|pkg/store»"
            )

            func main() { «shop|store».Total(); fmt.Println() }
            """,
        "b.go": """
            package main

            import «"x.org/app/shop"|shop "x.org/app/pkg/store"»

            func b(store int) { shop.Total() }
            """,
    }
    await sources.check_move(files, "move_file", path="shop", new_path="pkg/store")


async def test_go_file_into_another_package(sources):
    files = {
        "go.mod": "module x.org/app\n",
        "«shop|bill»/total.go": """
            package «shop|bill»
            «|
            import "x.org/app/shop"
            »
            func Total() int { return «|shop.»Rate }
            """,
        "shop/tax.go": "package shop\n\nconst Rate = 1\n",
        "main.go": """
            package main

            import "x.org/app/«shop|bill»"

            func main() { «shop|bill».Total() }
            """,
    }
    await sources.check_move(files, "move_file", path="shop/total.go", new_path="bill/")
    sources.write({"shop/b.go": "package shop\n\nfunc B() int { return c }\n"})
    sources.write({"shop/c.go": "package shop\n\nconst c = 1\n"})
    assert "`c`" in await sources.refusal("move_file", path="shop/b.go", new_path="bill/")
    sources.write({"shop/b.go": "package shop\n\nfunc B() int { return Rate }\n"})
    sources.write({"shop/c.go": "package shop\n\nvar c = B()\n"})
    text = await sources.refusal("move_file", path="shop/b.go", new_path="bill/")
    assert "bill -> shop -> bill" in text


async def test_other_languages_move_and_list(sources):
    files = {
        "src/«|util/»text.h": '#include "../config.h"\n',
        "config.h": "",
        "src/main.c": '#include "text.h"\nint text;\n',
        "Makefile": "HEADERS = src/text.h\n",
    }
    result = await sources.check_move(files, "move_file", path="src/text.h", new_path="src/util/")
    assert {site[:2] for site in left(result)} == {
        ("src/main.c", 1),
        ("Makefile", 1),
        ("src/util/text.h", 1),
    }
    assert "imports are not rewritten in C" in result.text.partition("\n")[0]


async def test_every_byte_and_mode_moves_and_one_undo_restores_them(sources):
    sources.write(
        {
            ".gitignore": "*.log\n",
            "pkg/__init__.py": "",
            "pkg/a.py": b"\xef\xbb\xbffrom pkg import b\r\n# caf\xe9\r\n",
            "pkg/b.py": "",
            "pkg/run.sh": "#!/bin/sh\n",
            "pkg/logo.png": b"\x89PNG\0\1\2",
            "pkg/debug.log": "ignored\n",
        }
    )
    (sources.root / "pkg/run.sh").chmod(0o750)
    mode = 0o750 if HAS_FILE_MODES else 0o666
    before = sources.read()
    preview = await sources.call("move_file", path="pkg", new_path="lib", dry_run=True)
    assert preview.text.startswith("Would move pkg to lib (6 files)")
    assert sources.read() == before
    await sources.call("move_file", path="pkg", new_path="lib")
    assert sources.read() == {
        path.replace("pkg", "lib"): data.replace(b"pkg", b"lib") for path, data in before.items()
    }
    assert (sources.root / "lib/run.sh").stat().st_mode & 0o777 == mode
    await sources.call("undo_changes")
    assert sources.read() == before
    assert (sources.root / "pkg/run.sh").stat().st_mode & 0o777 == mode


async def test_refusals_change_nothing(sources):
    sources.write({"a.py": "", "b.py": "", "pkg/c.py": "", "p/A.java": "public class A {}"})
    sources.write({"x.ts": "", "ui/index.ts": ""})
    for path, new_path, reason in [
        ("a.py", "b.py", "exists already"),
        ("x.ts", "ui.ts", "could not tell ui.ts from ui/index.ts"),
        ("a.py", "a.py", "there already"),
        ("a.py", "../a.py", "not inside the project"),
        ("a.py", "b.py/a.py", "b.py is a file"),
        ("a.py", "a.txt", "no Python file"),
        ("a.py", "", "Give both"),
        ("nothing.py", "c.py", "nothing.py"),
        ("p", "p/inner", "into itself"),
        ("p/A.java", "p/B.java", "rename_symbol"),
    ]:
        assert reason in await sources.refusal("move_file", path=path, new_path=new_path)


@needs_symlinks
async def test_a_link_is_not_moved(sources):
    sources.write({"pkg/c.py": ""})
    os.symlink("c.py", sources.root / "pkg/link.py")
    for path, new_path in (("pkg", "lib"), ("pkg/link.py", "link.py")):
        refusal = await sources.refusal("move_file", path=path, new_path=new_path)
        assert "pkg/link.py is a symbolic link" in refusal


@pytest.mark.parametrize(
    "target",
    [
        {"symbol": "encoding"},
        {"symbol": "sign.encoding"},
        {"file": "a.py", "line": 1, "column": 11},
    ],
)
async def test_renaming_a_module_moves_it(sources, target):
    files = {
        "sign/__init__.py": "from .§ import encode\n",
        "sign/§.py": "def encode(): ...\n",
        "a.py": "from sign.§ import encode\nfrom sign import §\n\n§.encode()\n",
    }
    result = await sources.check_rename(files, "encoding", "codec", **target)
    assert result.data["moved"] == {"sign/encoding.py": "sign/codec.py"}


async def test_renaming_a_package_moves_its_folder(sources):
    files = {"app/§/__init__.py": "", "app/§/rows.py": "", "a.py": "from app.§ import rows\n"}
    await sources.check_rename(files, "db", "store", symbol="app.db")


async def test_a_stub_moves_with_its_module(sources):
    files = {
        "«a|lib/b».js": "export const x = 1;\n",
        "«a|lib/b».d.ts": "export const x: number;\n",
        "main.ts": "import { x } from './«a|lib/b».js';\n",
    }
    await sources.check_move(files, "move_file", path="a.js", new_path="lib/b.js")


@pytest.mark.parametrize(
    ("path", "new_path", "gap"),
    [
        ("tests/conftest.py", "tests/unit/", "pytest finds tests/conftest.py by its place"),
        ("app/cart/page.tsx", "app/basket/", "a file-based router finds"),
        ("src/main/java/a/A.java", "src/test/java/a/", "the code leaves src/main/"),
    ],
)
async def test_what_is_found_by_its_place_makes_the_move_incomplete(sources, path, new_path, gap):
    sources.write({path: "package a;" if path.endswith(".java") else ""})
    result = await sources.call("move_file", path=path, new_path=new_path)
    assert f"INCOMPLETE: {gap}" in result.text
