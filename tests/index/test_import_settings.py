"""Imports that only a build file explains, and build files that are broken."""

import json

import pytest

from support.command import configure

pytestmark = pytest.mark.anyio

VITE = """
import path from "node:path";
const root = path.dirname(fileURLToPath(import.meta.url));
export default defineConfig({ resolve: { alias: %s } });
"""
SHARED = {"compilerOptions": {"paths": {"~/*": ["${configDir}/src/lib/*"]}}}

WEB = {
    "subpath": ("#u", {"package.json": {"imports": {"#u": "./src/lib/u.js"}}}),
    "subpath pattern": (
        "#lib/u",
        {
            "package.json": {
                "imports": {
                    "#*": "./other/*.js",
                    "#lib/*": {"types": "./dist/lib/*.d.ts", "default": "./src/lib/*.js"},
                }
            }
        },
    ),
    "vite resolve": ("@/u", {"vite.config.js": VITE % "{ '@': path.resolve(root, 'src/lib') }"}),
    "vite url": (
        "@/lib/u",
        {"vite.config.mts": VITE % "{ '@': fileURLToPath(new URL('./src', import.meta.url)) }"},
    ),
    "vite template": ("lib/u", {"vite.config.ts": VITE % "{ lib: `${__dirname}/src/lib` }"}),
    "vite list": ("@/u", {"vite.config.js": VITE % "[{ find: '@', replacement: '/src/lib' }]"}),
    "vite expression": (
        "~/u",
        {"vite.config.js": VITE % r"[{ find: /^~\/(.*)$/, replacement: root + '/src/lib/$1' }]"},
    ),
    "deno": ("@/u.js", {"deno.jsonc": '// Aliases\n{"imports": {"@/": "./src/lib/",}}'}),
    "sveltekit": ("$lib/u", {"tsconfig.json": {"extends": "./.svelte-kit/tsconfig.json"}}),
    "sveltekit alias": (
        "$own/u",
        {"svelte.config.js": "export default { kit: { alias: { '$own/*': 'src/lib/*' } } };"},
    ),
    "nuxt": ("~/src/lib/u", {"tsconfig.json": {"extends": "./.nuxt/tsconfig.json"}}),
    "nuxt sources": ("@/lib/u", {"nuxt.config.ts": "export default { srcDir: 'src/' };"}),
    "extends a package": (
        "~/u",
        {
            "package.json": {"workspaces": ["tooling/*"]},
            "tooling/ts/package.json": {"name": "@acme/tsconfig"},
            "tooling/ts/base.json": SHARED,
            "tsconfig.json": {"extends": "@acme/tsconfig/base"},
        },
    ),
    "extends an export": (
        "~/u",
        {
            "pnpm-workspace.yaml": "packages:\n  - 'tooling/**'\n",
            "tooling/ts/package.json": {"name": "shared", "exports": {"./web": "./a/b.json"}},
            "tooling/ts/a/b.json": {"compilerOptions": {"paths": {"~/*": ["../../../src/lib/*"]}}},
            "tsconfig.json": {"extends": ["shared/web"]},
        },
    ),
    "references": (
        "@/u",
        {
            "tsconfig.json": {"references": [{"path": "./tsconfig.node.json"}, {"path": "app"}]},
            "tsconfig.node.json": {
                "include": ["other/**/*"],
                "compilerOptions": {"paths": {"@/*": ["./other/lib/*"]}},
            },
            "app/tsconfig.json": {
                "include": ["../src"],
                "compilerOptions": {"paths": {"@/*": ["../src/lib/*"]}},
            },
        },
    ),
}


def as_files(settings):
    return {
        path: content if isinstance(content, str) else json.dumps(content)
        for path, content in settings.items()
    }


@pytest.mark.parametrize("case", WEB)
async def test_web_alias_is_followed(code, case):
    name, settings = WEB[case]
    code.write(as_files(settings))
    code.write(
        {
            "src/lib/u.js": "export function cn() {}\n",
            "other/lib/u.js": "export function cn() {}\n",
            "src/m.js": f'import {{ cn }} from "{name}"; // =cn\ncn(); // =cn\n',
        }
    )
    await code.check("cn", file="src/lib/u.js", symbol="cn")


async def test_import_that_depends_on_the_platform_is_possible_for_each(code):
    code.write(
        {
            "package.json": '{"imports": {"#io": {"node": "./node.js", "default": "./web.js"}}}',
            "node.js": "export function save() {}\n",
            "web.js": "export function save() {}\n",
            "m.js": 'import { save } from "#io"; // ?save\nsave(); // ?save\n',
        }
    )
    await code.check("save", file="node.js", symbol="save")
    await code.check("save", file="web.js", symbol="save")


PYTHON = {
    "package-dir": ("shop.core", "pyproject.toml", '[tool.setuptools.package-dir]\nshop = "a/lib"'),
    "where": ("lib.core", "pyproject.toml", '[tool.setuptools.packages.find]\nwhere = ["a"]'),
    "setup.cfg": ("shop.core", "setup.cfg", "[options]\npackage_dir =\n    shop = a/lib\n"),
    "setup.py": ("x.y.core", "setup.py", 'setup(package_dir={"x.y": "a/lib"})\n'),
    "poetry": ("lib.core", "pyproject.toml", '[[tool.poetry.packages]]\ninclude="lib"\nfrom="a"'),
    "hatch": ("lib.core", "pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages=["a/lib"]'),
    "hatch sources": ("shop.core", "pyproject.toml", '[tool.hatch.build.sources]\n"a/lib"="shop"'),
    "pythonpath": ("core", "pyproject.toml", '[tool.pytest.ini_options]\npythonpath = ["a/lib"]'),
    "pytest.ini": ("core", "pytest.ini", "[pytest]\npythonpath = . a/lib\n"),
    "a member": ("shop.core", "a/pyproject.toml", '[tool.setuptools.package-dir]\nshop = "lib"'),
}


@pytest.mark.parametrize("case", PYTHON)
async def test_python_package_folder_is_followed(code, case):
    module, path, settings = PYTHON[case]
    code.write(
        {
            path: settings,
            "a/lib/core.py": "def price(): ...\n",
            "tests/use.py": f"from {module} import price  # =price\nprice()  # =price\n",
        }
    )
    await code.check("price", symbol="price")


async def test_own_module_wins_over_the_standard_library(code):
    code.write(
        {
            "queue.py": "class Job: ...\n",
            "main.py": "from queue import Job  # =job\nJob()  # =job\n",
            "app/__init__.py": "",
            "app/work.py": "import queue\nqueue.Job()  # =job\n",
        }
    )
    await code.check("job", symbol="Job")


async def test_module_that_wraps_its_namesake_hides_nothing(code):
    code.write(
        {
            "app/typing.py": "from typing import Any\n",
            "app/main.py": """
                from typing import List
                class Job:
                    def run(self): ...
                def start(jobs: List[Job]):
                    jobs[0].run()  # =run
                """,
        }
    )
    await code.check("run", symbol="Job.run")


WEB_SOURCES = {"u.ts": "export function cost() {}", "m.ts": 'import { cost } from "@/u";\ncost();'}
BROKEN = {
    "tsconfig.json": ('{\n"a": 1\n"b": 2}', "line 3", WEB_SOURCES),
    "package.json": ('{\n"a": 1\n"b": 2}', "line 3", WEB_SOURCES),
    "vite.config.js": ("export default {\n  a: 1 2 };", "line 2", WEB_SOURCES),
    "pyproject.toml": (
        "[tool]\nx = \n",
        "line 2",
        {"lib/u.py": "def cost(): ...", "m.py": "from shop.u import cost"},
    ),
    "Cargo.toml": (
        "[package\n",
        "line 1",
        {"src/lib.rs": "pub fn cost() {}", "tests/t.rs": "use shop::cost;"},
    ),
    "go.mod": (
        "modul shop\n",
        "`module`",
        {
            "u/u.go": "package u\nfunc cost() {}",
            "m.go": 'package m\nimport "shop/u"\nfunc f() { u.cost() }',
        },
    ),
}


@pytest.mark.parametrize("path", BROKEN)
async def test_broken_build_file_is_named_until_it_is_mended(code, path):
    content, error, sources = BROKEN[path]
    code.write({path: content, **sources})
    for _ in range(2):
        text = (await code.call("find_references", symbol="cost")).text
        assert f"cannot be parsed: {path} (" in text
        assert error in text
    code.write({path: ""})
    assert path not in (await code.call("find_references", symbol="cost")).text


async def test_broken_build_file_that_may_not_be_read_is_not_named(code):
    code.write({"tsconfig.json": "{ secret", **WEB_SOURCES})
    configure({"permission": {"read": {"tsconfig.json": "deny"}}})
    assert "tsconfig" not in (await code.call("find_references", symbol="cost")).text
