"""Workspaces, test scripts and frameworks, under the real package managers."""

import pytest

from kodine import open_project
from shell.layouts import check_reruns, expect, node_tests, package, run
from shell.samples import SAMPLES, outcome
from support.command import configure, write

pytestmark = [pytest.mark.anyio, pytest.mark.outside]
MEMBERS = {
    "p/a/package.json": package("node --test", name="a"),
    "p/a/a.test.js": node_tests(works=True),
    "p/b/package.json": package("node --test", name="b"),
    "p/b/b.test.js": node_tests(works=False, other=True),
}
PNPM = {"pnpm-workspace.yaml": "packages:\n  - 'p/*'\nverifyDepsBeforeRun: false"}


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    monkeypatch.setenv("DO_NOT_TRACK", "1")
    monkeypatch.setenv("npm_config_update_notifier", "false")


@pytest.mark.parametrize(
    ("manager", "script", "files"),
    [
        ("npm", "npm test --workspaces", {}),
        ("npm", None, {}),
        ("pnpm", "pnpm -r test", PNPM),
        ("yarn", "yarn workspaces run test", {"yarn.lock": ""}),
        ("bun", "bun run --filter '*' test", {"bun.lock": ""}),
    ],
)
async def test_workspaces(project, root, manager, script, files):
    listed = {} if manager == "pnpm" else {"workspaces": ["p/*"]}
    write(root, MEMBERS | files | {"package.json": package(script, private=True, **listed)})
    result = await run(project)
    assert outcome(result) == ("FAILED", 3, 2, 1, 0), result.text
    assert result.data["command"].startswith(f"(cd p/a && {manager} ")
    assert result.data["failed_tests"] == ["p/b/b.test.js::works"] and not result.data["notes"]
    await check_reruns(project, result, places=False)
    await expect(project, {"p/a/a.test.js": ("PASSED", 1, 0)})


async def test_nested_workspaces_and_packages_that_are_no_members(project, root):
    inner = {f"p/group/{name}": text for name, text in MEMBERS.items()}
    write(root, inner | {"p/group/package.json": package(workspaces={"packages": ["p/*", "!p/b"]})})
    write(root, {"package.json": package(workspaces=["p/*"]), "demo/package.json": "{"})
    result = await run(project)
    assert outcome(result) == ("PASSED", 1, 1, 0, 0), result.text
    assert "Tests for npm in p/group/p/b were not run" in result.text
    assert "Tests in demo were not run: package.json cannot be read" in result.text
    await expect(project, {"p/group/p": ("FAILED", 2, 1), "other": ("PASSED", 1, 0)})


async def test_a_package_inside_a_python_project(project, root):
    SAMPLES["pytest"].write(root, "passing")
    write(root, {"web/package.json": package("node --test"), "a.php": ""})
    write(root, {"web/a.test.js": node_tests(a=True), "web/b.test.js": node_tests(b=False)})
    result = await run(project)
    assert outcome(result)[0] == "PASSED" and "Tests for npm in web were not run" in result.text
    await expect(project, {("web/a.test.js", "tests"): ("PASSED", 2, 0), "web": ("FAILED", 1, 1)})
    await expect(project, {("web/a.test.js", "a.test.js"): ("PASSED", 1, 0)}, working_dir="web")
    assert "No tests were found for a.php" in (await run(project, "a.php")).text
    assert "test_targets" in (await run(project, "web/a.test.js web/b.test.js")).text


async def test_each_command_is_judged(root):
    configure({"permission": {"bash": {"*": "allow", "yarn *": "deny"}}})
    write(root, MEMBERS | {"package.json": package(workspaces=["p/*"]), "p/b/yarn.lock": ""})
    async with open_project(root) as project:
        assert not (await run(project)).data
        await expect(project, {"p/a": ("PASSED", 1, 0)})


TITLES = """describe('sum (big)', () => {
  it('costs $5 | a+b', () => {
    throw Error('41');
  });
  it('costs $5 | a+b again', () => {});
  for (const n of [1, 2]) it(`case ${n}`, () => {
    if (n === 2) throw Error('41');
  });
});
it('--flag', () => { throw Error('41'); });
"""
FINE = "it('fine', () => {});\n"
IMPORTS = {
    "node": "const { describe, it } = require('node:test');",
    "bun": "import { describe, it } from 'bun:test';",
}


@pytest.mark.parametrize(
    "script",
    [
        "jest --ci test",
        "vitest run --globals test",
        "mocha --exit 'test/**/*.js'",
        'node --test "test/**/*.js"',
        "bun test test",
    ],
)
async def test_a_target_replaces_the_files_of_the_script(project, root, script):
    top = IMPORTS.get(script.split()[0], "")
    write(root, {"package.json": package(script), "test/a.test.js": top + FINE})
    write(root, {"test/more/test/a.test.js": top + TITLES, "test/[id].test.js": top + FINE})
    await expect(
        project,
        {
            "test/a.test.js": ("PASSED", 1, 0),
            ("test/a.test.js", "test/[id].test.js"): ("PASSED", 2, 0),
            "test/more/test/a.test.js:6": ("FAILED", 1, 1),
        },
    )
    result = await run(project, "test/more")
    assert outcome(result) == ("FAILED", 5, 2, 3, 0), result.text
    assert all(failure["message"].endswith("41") for failure in result.data["failures"])
    await check_reruns(project, result, places=False)
    await expect(project, {"test/more/test/a.test.js:7": ("FAILED", 0, 1)})


NEEDS = "it('is set up', () => { require('../built'); if (!process.env.MODE) throw Error(); });"
BUILD = "echo > built.js"


@pytest.mark.parametrize(
    ("script", "others"),
    [
        (f"{BUILD} && MODE='a b' mocha test/*.js && false", {}),
        ("env MODE=1 mocha --reporter dot --watch test", {"pretest": BUILD}),
        ("MODE=1 npm run unit -- --exit", {"unit": "mocha test/*.js", "preunit": BUILD}),
        ("mocha test/b.js; MODE=1 mocha test/a.js | cat", {"pretest": BUILD}),
        ("MODE=1 mocha --spec test/b.js", {"pretest": BUILD}),
    ],
)
async def test_a_script_keeps_its_preparations(project, root, script, others):
    write(root, {"package.json": package(script, scripts=others), "test/a.js": NEEDS})
    write(root, {"test/b.js": TITLES, ".mocharc.json": {"spec": "test/*.js"}})
    await expect(project, {"test/a.js": ("PASSED", 1, 0)})


@pytest.mark.parametrize("framework", ["mocha", "jest", "vitest run --globals"])
async def test_a_framework_that_is_not_last_is_read_from_the_console(project, root, framework):
    write(root, {"package.json": package(f"{framework} && echo done"), "test/b.test.js": TITLES})
    write(
        root, {"test/a.test.js": "describe('sum (big)', () => { it('costs $5 | a+b', () => {}) })"}
    )
    result = await run(project)
    assert outcome(result) == ("FAILED", 6, 3, 3, 0), result.text
    failure = next(failure for failure in result.data["failures"] if "costs" in failure["name"])
    assert (failure["path"], failure["line"]) == ("test/b.test.js", 3)
    assert failure["message"].endswith("41")
    await expect(project, {failure["name"]: ("FAILED", 0, 1)})


@pytest.mark.parametrize(
    "script", ["node --test --watch", "jest --watchAll", "vitest watch --globals", "mocha -w"]
)
async def test_a_watching_script_runs_once(project, root, script):
    top = IMPORTS.get(script.split()[0], "")
    write(root, {"package.json": package(script), "test/a.test.js": top + FINE})
    await expect(project, {(): ("PASSED", 1, 0)})


@pytest.mark.parametrize(
    ("script", "test"),
    [
        ("jest", "jest.retryTimes(2); it('a', flaky);"),
        ("vitest --globals --retry 2", "it('a', flaky);"),
        ("mocha --retries 2", "it('a', flaky);"),
        ("bun test", "require('bun:test').it('a', flaky, { retry: 2 });"),
    ],
)
async def test_a_retried_test_counts_once(project, root, script, test):
    flaky = "let n = 0; const flaky = () => { if (!n++) throw Error(); };"
    write(root, {"package.json": package(script), "test/a.test.js": flaky + test})
    assert outcome(await run(project)) == ("PASSED", 1, 1, 0, 0)


async def test_the_package_manager_field_chooses_bun(project, root):
    manifest = package("node --test", packageManager="bun@1.2.0")
    write(root, {"package.json": manifest, "a.test.js": node_tests(a=True)})
    result = await run(project)
    assert (outcome(result)[:2], result.data["command"]) == (("PASSED", 1), "bun run test")


async def test_a_node_subtest_runs_with_its_parent(project, root):
    test = "test('outer', async (t) => { await t.test('inner', () => assert(0)); });"
    write(root, {"package.json": package("node --test"), "a.test.js": node_tests(a=1) + test})
    result = await run(project, *(await run(project)).data["failed_tests"])
    assert result.data["failed_tests"] == ["outer inner"] and result.data["passed"] == 0
    await expect(project, {"a none": ("ERROR", 0, 0)})


async def test_a_script_that_shows_no_tests_does_not_pass_a_target(project, root):
    write(root, {"package.json": package("node run.js"), "run.js": ""})
    await expect(project, {(): ("PASSED", None, None), "no_such_test": ("ERROR", None, None)})
    write(root, {"run.js": "console.log('  - [skip] later\\n  ─\\n\\n  1 test skipped')"})
    assert outcome(await run(project)) == ("ERROR", 1, 0, 0, 1)
