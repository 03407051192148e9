import json
import os
from pathlib import Path

import anyio
import pytest

from kodine import open_project
from kodine.tools.shell.catalog import SHELL_TOOLS
from shell.samples import SAMPLES, check, outcome
from shell.stand_ins import PRINTS_ARGUMENTS, VIRTUALENV, python_program
from support.command import configure, is_gone, pid_in, write
from support.systems import IS_WINDOWS, VENV_PYTHON, needs_bash, needs_posix, needs_program

pytestmark = pytest.mark.anyio
needs_make = needs_program("make")
RECORDED = Path(__file__).with_name("recorded")
"""What each runner printed for the failing project in samples.py."""


@pytest.fixture
def custom(project, programs):
    async def run(command, **arguments):
        configure({"tests": {"command": command}})
        return await project.call("run_tests", arguments)

    return run


def stand_ins(root, monkeypatch, *names):
    """Stand-ins that only echo their arguments."""
    for name in names:
        if IS_WINDOWS:
            python_program(root.parent / "stand-ins", name, PRINTS_ARGUMENTS)
        else:
            write(root.parent, {f"stand-ins/{name}": '#!/bin/sh\nprintf "<%s>" "$@"\n'})
            (root.parent / "stand-ins" / name).chmod(0o755)
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(root.parent / "stand-ins"), "/usr/bin", "/bin"])
    )


@pytest.mark.parametrize(
    ("name", "failed"),
    [
        ("pytest", "tests/test_sum.py::TestSum::test_wrong"),
        ("jest", "sum (big) › is wrong"),
        ("vitest", "test/sum.test.js > sum (big) > is wrong"),
        ("node", "is wrong"),
        ("node-tap", "is wrong"),
        ("cargo", "wrong"),
        ("go", "TestSum"),
        ("maven", "demo.SumTest.wrong"),
        ("gradle", "demo.SumTest.wrong"),
    ],
)
async def test_printed_failures_count_though_the_exit_code_is_zero(custom, root, name, failed):
    write(root, {"log": (RECORDED / f"{name}.txt").read_bytes()})
    result = await custom("cat log")
    assert outcome(result) == ("FAILED", 3, 1, 1, 1)
    assert result.data["failed_tests"][0] == failed


@needs_bash
@pytest.mark.parametrize("command", ["cat log; exit 1", "(cat log; exit 1) | cat"])
async def test_a_failed_gradle_task_is_an_error_and_not_a_test(custom, root, command):
    write(root, {"log": (RECORDED / "gradle-broken.txt").read_bytes()})
    result = await custom(command)
    assert outcome(result) == ("ERROR", None, None, None, None)
    assert result.data["failed_tests"] == [] and ":compileTestJava" in result.data["reason"]


async def test_a_summary_is_found_in_the_middle_of_long_logs(custom, project, root):
    noise = b"a line of the log\r\n" * 270_000
    write(root, {"log": noise + (RECORDED / "maven.txt").read_bytes() + noise})
    result = await custom("cat log")
    assert outcome(result) == ("FAILED", 3, 1, 1, 1) and len(result.text) < 10_000
    handle = result.text.split('id="')[1][:20]
    page = await project.call("job", {"id": handle, "action": "read", "offset": len(noise)})
    assert "BUILD FAILURE" in page.text


@pytest.mark.parametrize(
    ("command", "status"), [("echo fine", "PASSED"), ("exit 1", "FAILED"), ("nosuch", "ERROR")]
)
async def test_unknown_output_has_unknown_counts(custom, command, status):
    assert outcome(await custom(command)) == (status, None, None, None, None)


@needs_bash
async def test_tests_keep_the_users_colour_settings(custom, monkeypatch):
    monkeypatch.setenv("TERM", "screen")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert (await custom('echo "$TERM ${NO_COLOR-unset}"')).data["output"] == "screen unset"


@needs_bash
async def test_passes_with_a_bad_exit_code_are_an_error(custom):
    assert outcome(await custom("echo '2 passed in 0.1s'; exit 2")) == ("ERROR", 2, 2, 0, 0)


async def test_a_custom_pytest_command_is_read_from_its_report(custom, root):
    SAMPLES["pytest"].write(root, "failing")
    assert outcome(await custom("python -m pytest {target} || exit 0")) == ("FAILED", 3, 1, 1, 1)


async def test_an_import_error_is_an_error_with_its_cause(project, root):
    SAMPLES["pytest"].write(root, "passing")
    write(root, {"tests/test_more.py": "import absent_module"})
    result = await project.call("run_tests")
    assert outcome(result)[0] == "ERROR" and "named 'absent_module'" in result.data["reason"]


async def test_a_quick_edit_of_the_same_size_is_seen(project, root):
    SAMPLES["pytest"].write(root, "passing")
    for value, status in ((1, "PASSED"), (0, "FAILED")):
        write(root, {"tests/test_sum.py": f"def test_it(): assert {value}"})
        assert outcome(await project.call("run_tests"))[0] == status


# Kept out of the quick suite, since the shortest limit is ten seconds.
@pytest.mark.outside
@needs_make
async def test_hanging_runs_time_out_and_leave_nothing(project, root, tmp_path):
    configure({"tests": {"timeout": 10}})
    write(root, {"c/Makefile": "test:\n\techo $$$$ > pid; echo begun; exec sleep 999\n"})
    async with anyio.create_task_group() as runs:
        runs.start_soon(check, project, root, SAMPLES["pytest"], "hanging")
        result = await project.call("run_tests", {"working_dir": "c"})
    assert outcome(result)[0] == "TIMEOUT" and "begun\n" in result.text
    assert is_gone(pid_in(root / "c/pid"))


UNITTEST = "from unittest import *\nclass T(TestCase):\n  def test_a(self): pass\n  %s\n"


@pytest.mark.parametrize(
    ("more", "target", "expected"),
    [
        ("def test_b(self): pass", "", ("PASSED", 2, 2, 0, 0)),
        ("def test_b(self): self.fail()", "", ("FAILED", 2, 1, 1, 0)),
        ("def test_b(self): self.fail()", "it.T.test_a", ("PASSED", 1, 1, 0, 0)),
        ("def test_a(self): self.skipTest('')", "", ("ERROR", 1, 0, 0, 1)),
    ],
)
@needs_make
async def test_make(project, root, more, target, expected):
    makefile = "TEST ?= it\ntest:\n\tpython -m unittest $(TEST)\n"
    write(root, VIRTUALENV | {"Makefile": makefile, "it.py": UNITTEST % more})
    (root / ".venv" / VENV_PYTHON).chmod(0o755)
    assert outcome(await project.call("run_tests", {"test_target": target})) == expected


@pytest.mark.outside
@needs_make
async def test_make_with_code_that_does_not_compile(project, root):
    write(root, {"Makefile": "test: it\n\t./it\n", "it.c": "int main( {"})
    result = await project.call("run_tests")
    assert outcome(result)[0] == "ERROR" and "it.c:1" in result.data["reason"]


@needs_make
async def test_a_make_rule_that_did_nothing_is_no_pass(project, root):
    write(root, {"Makefile": "test:\n\tfalse\n", "test/a": ""})
    result = await project.call("run_tests")
    assert outcome(result)[0] == "ERROR" and "up to date" in result.data["reason"]


HOSTILE = "a; touch b 'c' \"d\" $(touch b) `touch b` \\"


@pytest.mark.parametrize("spot", ["{target}", '"{target}"', "'{target}'", '"x={target}"'])
@needs_bash
async def test_a_custom_target_is_one_argument(custom, root, spot):
    result = await custom(f"printf '<%s>' {spot}", test_target=HOSTILE)
    assert result.data["output"] == f"<{'x=' * ('x=' in spot)}{HOSTILE}>"
    assert not (root / "b").exists()


@pytest.mark.parametrize("spot", ['--tests "{target}"', "{target}", "-Dtest={target}"])
@needs_bash
async def test_an_unused_placeholder_leaves_no_argument(custom, spot):
    assert (await custom(f"printf '<%s>' a {spot} z")).data["output"] == "<a><z>"


NPM = {"package.json": "\ufeff" + json.dumps({"scripts": {"test": "ava"}})}


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"build.gradle.kts": ""}, "gradle cleanTest test --tests"),
        pytest.param(
            {"build.gradle": "", "gradlew": 'printf "<%s>" "$@"'},
            "sh ./gradlew cleanTest test",
            marks=needs_posix("/bin/sh"),
        ),
        ({"pom.xml": ""} | NPM, "mvn test"),
        (NPM, "npm test --"),
        (NPM | {"yarn.lock": ""}, "yarn test"),
        ({"Cargo.toml": "", "package.json": "{}"}, "cargo test"),
        ({"go.mod": ""}, "go test"),
        ({"pyproject.toml": "", "uv.lock": "", "Makefile": "docs:"}, "uv run python -m pytest -k"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_detection_passes_the_target_whole(project, root, monkeypatch, files, start):
    stand_ins(root, monkeypatch, "gradle", "mvn", "npm", "yarn", "cargo", "go", "uv")
    write(root, files)
    result = await project.call("run_tests", {"test_target": "a; touch b"})
    assert result.data["command"].startswith(start) and not (root / "b").exists()
    assert "a; touch b>" in result.data["output"]


@pytest.mark.parametrize(
    ("files", "target", "complaint"),
    [
        ({}, "", "No tests were found"),
        ({"package.json": "{"}, "", "package.json cannot be read"),
        ({"pytest.ini": ""}, "--collect-only", "not an option"),
        ({"pytest.ini": ""}, "a\nb", "not an option"),
        ({"Makefile": "test:\n\ttrue"}, "a", "cannot select tests"),
        ({"Makefile": "test:\n\techo $(TEST)"}, "a; touch b", "as code"),
    ],
)
async def test_calls_that_cannot_work(project, root, files, target, complaint):
    write(root, files)
    result = await project.call("run_tests", {"test_target": target})
    assert result.is_error and complaint in result.text


async def test_a_script_for_members_that_are_not_listed_runs_as_it_is(project, root, monkeypatch):
    stand_ins(root, monkeypatch, "npm")
    write(root, {"package.json": {"scripts": {"test": "lerna run test"}}})
    assert (await project.call("run_tests")).data["command"] == "npm test"


async def test_a_denied_file_is_not_read_for_its_test_names(project, root):
    configure({"permission": {"read": {"*": "allow", "*_test.go": "deny"}}})
    write(root, {"go.mod": "", "a_test.go": "func TestSecret(t *testing.T) {}"})
    result = await project.call("run_tests", {"test_target": "a_test.go"})
    assert not result.data and "the rules" in result.text and "Secret" not in result.text


async def test_a_second_build_system_is_named(project, root, monkeypatch):
    stand_ins(root, monkeypatch, "npm")
    write(root, NPM | {"tests/test_a.py": ""})
    result = await project.call("run_tests")
    assert "Tests for pytest were not run" in result.text
    assert result.text.startswith("PASSED (incomplete): ") and "only some" in result.data["reason"]


async def test_doctests_that_a_rust_file_leaves_out_are_named(project, root, monkeypatch):
    stand_ins(root, monkeypatch, "cargo")
    write(root, {"Cargo.toml": "", "src/lib.rs": "/// ```\n/// f();\n/// ```\npub fn f() {}"})
    result = await project.call("run_tests", {"test_target": "src/lib.rs"})
    assert "doctests were not run" in result.text


async def test_a_member_with_tests_and_no_script_is_named(project, root, monkeypatch):
    stand_ins(root, monkeypatch, "npm")
    write(root, {"package.json": {"workspaces": ["*"]}, "a/package.json": NPM["package.json"]})
    write(root, {"a/a.test.js": "", "b/package.json": {}, "b/b.test.js": ""})
    assert "JavaScript tests in b were not run" in (await project.call("run_tests")).text


@pytest.mark.parametrize(
    ("targets", "start"),
    [
        (["app"], "PASSED (incomplete): 1 run"),
        (["app", "app/tests.py"], "FAILED: 2 run"),
        (["app/test_a.py", "app/test_a.py::test_a"], "PASSED: 1 run"),
        (["app/test_a.py", "app/test_a.py::test_missing"], "ERROR: 1 run"),
    ],
)
async def test_a_target_inside_another_has_to_run(project, root, targets, start):
    SAMPLES["pytest"].write(root, "passing")
    write(root, {"app/test_a.py": "def test_a(): pass", "app/tests.py": "def test_b(): assert 0"})
    result = await project.call("run_tests", {"test_targets": targets})
    assert result.text.startswith(start), result.text


@pytest.mark.parametrize(
    ("settings", "target", "runs"),
    [
        ({}, "", False),
        ({"permission": {"bash": {"*": "ask", "pytest *": "allow"}}}, "", True),
        ({"permission": {"bash": {"*": "allow", "pytest *": "deny"}}}, "", False),
        ({"permission": {"bash": "allow"}}, "../elsewhere/test_a.py", False),
        ({"permission": {"bash": "allow"}, "tests": {"command": "rm -rf none"}}, "", False),
    ],
)
async def test_the_rules_for_commands_hold(root, settings, target, runs):
    configure(settings)
    SAMPLES["pytest"].write(root, "passing")
    async with open_project(root) as project:
        result = await project.call("run_tests", {"test_target": target})
    assert (bool(result.data), result.is_error) == (runs, not runs), result.text


def test_the_tools_fit_their_share_of_the_tool_list():
    listed = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema()}
        for tool in SHELL_TOOLS
    ]
    assert len(json.dumps(listed)) <= 2000
