import pytest

from support.command import git

pytestmark = pytest.mark.anyio


def commit(root):
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(root, *words)


async def test_uncommitted_files_are_checked_whoever_changed_them(sources):
    sources.write(
        {
            "lib.py": "def f(a): ...\n",
            "gone.py": "",
            "app.py": "import gone\nfrom lib import f\nf(1)\nold_mistake\n",
            "a.json": "{}",
        }
    )
    commit(sources.root)
    assert "No file is uncommitted" in await sources.refusal("diagnostics")
    sources.write({"lib.py": "def f(a, b): ...\n", "new.py": "os.sep\n", "a.json": "{"})
    (sources.root / "gone.py").unlink()
    result = await sources.call("diagnostics")
    assert [(d["path"], d["line"], d["code"]) for d in result.data["diagnostics"]] == [
        ("a.json", 1, ""),
        ("app.py", 1, "import"),
        ("app.py", 3, "arguments"),
        ("new.py", 1, "name"),
    ]
    assert "new.py:1:1 error: Unbound name `os`. Add `import os`. [name]" in result.text
    assert "old_mistake" in (await sources.call("diagnostics", path="app.py")).text


async def test_the_answer_says_which_checks_did_not_run(sources):
    sources.write({"a.js": "export const a = 1;\n", "b.vue": "<template><b/></template>\n"})
    text = (await sources.call("diagnostics", path=".")).text
    assert "Not checked in JavaScript: arguments, interfaces." in text
    assert "Not checked in Vue: unbound names, imports, members, arguments, interfaces." in text


async def test_the_linters_of_the_checked_files_are_named_and_not_run(sources):
    sources.write(
        {
            "pyproject.toml": "[tool.ruff.lint]\n[tool.typos]\n",
            "mypy.ini": "",
            "a.py": "",
            "web/tsconfig.json": "{}",
            "web/src/a.ts": "",
            "go.mod": "module a\n",
        }
    )
    before = sources.read()
    named = "`ruff check .`, `mypy .`, `npx --no-install tsc --noEmit` in web."
    assert f"were not run: {named}" in (await sources.call("diagnostics", path=".")).text
    assert "ruff" not in (await sources.call("diagnostics", path="web")).text
    assert sources.read() == before
