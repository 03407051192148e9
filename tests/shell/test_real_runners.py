"""benchmarks/runners/check.py runs the slower cases too: hangs, and all of Maven and Gradle."""

import pytest

from shell.samples import CASES, SAMPLES, check, check_targets, outcome
from support.command import write

pytestmark = pytest.mark.anyio
outside = pytest.mark.outside
QUICK = [
    "pytest",
    *(pytest.param(n, marks=outside) for n in ("jest", "vitest", "mocha", "node", "cargo", "go")),
]


@pytest.mark.parametrize("runner", QUICK)
async def test_each_kind_of_project(project, root, runner):
    for case in CASES:
        await check(project, root, SAMPLES[runner], case)


@pytest.mark.parametrize("runner", QUICK)
async def test_targets(project, root, runner):
    await check_targets(project, root, SAMPLES[runner])


@outside
@pytest.mark.parametrize("runner", ["maven", "gradle"])
async def test_a_broken_build_does_not_show_the_last_report(project, root, runner):
    await check(project, root, SAMPLES[runner], "failing")
    await check(project, root, SAMPLES[runner], "broken")


@outside
@pytest.mark.parametrize("lock", ["pnpm-lock.yaml", "yarn.lock"])
async def test_other_package_managers(project, root, lock):
    SAMPLES["jest"].write(root, "failing")
    write(root, {lock: "", "pnpm-workspace.yaml": "verifyDepsBeforeRun: false"})
    result = await project.call("run_tests", {"test_target": "adds"})
    assert outcome(result) == ("PASSED", 3, 1, 0, 2), result.text
    assert result.data["command"].startswith(lock[:4])


@pytest.mark.parametrize(
    ("runner", "leaves"),
    [
        ("pytest", "def test_exit(): __import__('os')._exit(0)"),
        ("pytest", "def test_exit(): pytest.exit('enough', returncode=0)"),
        pytest.param("jest", "test('exit', () => process.exit(0));", marks=outside),
        pytest.param("node", "test('exit', () => process.exit(0));", marks=outside),
        pytest.param(
            "node",
            "test('exit', () => new Promise(() => setTimeout(process.exit, 300)));",
            marks=outside,
        ),
        pytest.param("cargo", "#[test] fn exit() { std::process::exit(0) }", marks=outside),
        pytest.param("go", "func TestMain(m *testing.M) {}", marks=outside),
    ],
)
async def test_leaving_early_with_exit_code_zero_is_no_pass(project, root, runner, leaves):
    sample = SAMPLES[runner]
    sample.write(root, "passing")
    tests = "\n".join([sample.passes, leaves, sample.fails])
    write(root, {sample.test_file: sample.frame.replace("%", tests)})
    result = await project.call("run_tests")
    assert outcome(result)[0] == "ERROR", result.text


@outside
async def test_a_failure_earlier_in_the_script_is_not_hidden(project, root):
    SAMPLES["jest"].write(root, "failing")
    write(root, {"package.json": {"scripts": {"test": "jest -t wrong; jest -t adds"}}})
    assert outcome(await project.call("run_tests"))[0] == "FAILED"


@outside
async def test_cargo_adds_up_its_binaries(project, root):
    SAMPLES["cargo"].write(root, "failing")
    write(root, {"src/lib.rs": "#[test] fn a() {}\n#[test] fn b() { panic!() }"})
    assert outcome(await project.call("run_tests")) == ("FAILED", 5, 2, 2, 1)


@outside
async def test_a_missing_go_subtest_is_no_pass(project, root):
    SAMPLES["go"].write(root, "failing")
    result = await project.call("run_tests", {"test_target": "TestSum/none"})
    assert outcome(result) == ("ERROR", 0, 0, 0, 0)


@outside
async def test_a_node_test_can_be_skipped_with_no_reason(project, root):
    sample = SAMPLES["node"]
    sample.write(root, "passing")
    tests = "test('a', (t) => t.skip('')); test('b', (t) => { t.todo(''); throw Error() });"
    write(root, {sample.test_file: sample.frame.replace("%", f"{sample.passes}\n{tests}")})
    assert outcome(await project.call("run_tests")) == ("PASSED", 3, 1, 0, 2)


@outside
async def test_a_cargo_binary_is_a_target(project, root):
    SAMPLES["cargo"].write(root, "failing")
    write(root, {"src/bin/tool.rs": "fn main() {}\n#[test] fn a() {}"})
    result = await project.call("run_tests", {"test_target": "src/bin/tool.rs"})
    assert outcome(result) == ("PASSED", 1, 1, 0, 0)


@outside
async def test_a_gradle_target_need_not_be_in_every_subproject(project, root):
    SAMPLES["gradle"].write(root, "passing")
    other = "public class OtherTest { @org.junit.Test public void other() {} }"
    files = {"b/build.gradle": (root / "build.gradle").read_text()}
    write(root, files | {"settings.gradle": "include 'b'", "b/src/test/java/OtherTest.java": other})
    result = await project.call("run_tests", {"test_target": "OtherTest"})
    assert outcome(result) == ("PASSED", 1, 1, 0, 0), result.text
