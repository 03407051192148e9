"""Runners, formatters and hooks where the user's shell is cmd.exe or PowerShell, or Git Bash."""

import shutil
import sys

import pytest

from kodine import open_project
from kodine.tools.shell.without_shell import arguments_of, for_cmd
from kodine.workspace.environments import virtual_environment
from kodine.workspace.system.python_layout import python_on_path
from kodine.workspace.system.shells import find_bash
from shell.layouts import check_reruns, package, run
from shell.samples import SAMPLES, outcome
from shell.stand_ins import PRINTS_ARGUMENTS, python_program
from support.command import configure, write
from support.systems import IS_WINDOWS, needs, needs_shebangs, windows_only

pytestmark = pytest.mark.anyio
with_batch_files = windows_only("batch files")
NAME = "/api a&echo>b|c ^d (e) \"f\" 'g' $h; é"


@pytest.fixture(autouse=True)
def other_shell():
    """A shell that could not read a POSIX line. It need not exist, since it is never started."""
    configure({"shell": {"program": "pwsh"}})


@pytest.fixture
def on_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=";" if IS_WINDOWS else ":")
    return tmp_path / "bin"


@pytest.mark.parametrize(
    ("line", "translated"),
    [
        ("tsc && TZ=UTC mocha 'a b'", 'tsc && set "TZ=UTC" && mocha "a b"'),
        ("set A=1&& node_modules/.bin/jest a/b", 'set "A=1" && node_modules\\.bin\\jest a/b'),
        ("a >log 2>&1; b '>log' '&' || c", 'a >log 2>&1 & b ">log" "&" || c'),
        ("a; b '%PATH%' '\"&c'", 'a & b "%%cd:~,%PATH%%cd:~,%" """&c"'),
    ],
)
def test_the_steps_of_a_script_are_spelled_for_cmd(line, translated):
    assert for_cmd(line) == translated


def test_one_command_needs_no_shell_at_all():
    line = "P='C:/a b;'\"$P\" GOWORK=off go test '-run=a|b' '>' if"
    argv, variables = arguments_of(line, {"P": "C:/c"})
    assert argv == ["go", "test", "-run=a|b", ">", "if"]
    assert variables == {"P": "C:/a b;C:/c", "GOWORK": "off"}


async def test_a_name_reaches_npm_as_text(project, root, on_path):
    python_program(on_path, "npm", PRINTS_ARGUMENTS)
    write(root, {"package.json": package("ava")})
    result = await run(project, NAME)
    assert result.data["output"] == f"<test><--><--match={NAME}>", result.text
    assert [path.name for path in root.iterdir()] == ["package.json"]


async def test_a_script_of_several_steps_finds_its_programs(project, root):
    code = f"import os; print(os.environ['TZ'], end=''); {PRINTS_ARGUMENTS}"
    python_program(root / "node_modules/.bin", "ava", code)
    python_program(root / "node_modules/.bin", "build", "print('built', end=' ')")
    write(root, {"package.json": package("build && TZ=UTC ava --watch")})
    result = await run(project, NAME)
    assert result.data["output"] == f"built UTC<--match={NAME}>", result.text


@pytest.mark.parametrize(
    ("build", "wrapper", "suffix", "usual"),
    [("build.gradle", "gradlew", ".bat", "gradle"), ("pom.xml", "mvnw", ".cmd", "mvn")],
)
async def test_a_wrapper_runs_under_the_usual_rule(root, build, wrapper, suffix, usual):
    trace = "at demo.SumTest.wrong(SumTest.java:3)\r\n"
    case = f'<testcase classname="demo.SumTest" name="wrong"><failure>{trace}</failure></testcase>'
    report = f"<testsuite>\r\n{case}\r\n</testsuite>".encode()
    code = f"open('build/test-results/TEST-a.xml', 'wb').write({report})\n{PRINTS_ARGUMENTS}"
    python_program(root, wrapper, code, suffix)
    if IS_WINDOWS:
        (root / wrapper).unlink()
    source = "src/test/java/demo/SumTest.java"
    write(root, {build: "", "build/test-results/keep": "", source: "package demo;"})
    async with open_project(root) as project:
        for rules in ({"*": "allow", f"{usual} test *": "deny"}, {"*": "ask"}):
            configure({"shell": {"program": "pwsh"}, "permission": {"bash": rules}})
            assert not (await run(project, "wrong & b")).data
        rules = {"*": "ask", f"{usual} test *": "allow"}
        configure({"shell": {"program": "pwsh"}, "permission": {"bash": rules}})
        result = await run(project, "wrong & b")
    assert outcome(result) == ("FAILED", 1, 0, 1, 0) and "wrong & b>" in result.text, result.text
    assert [(f["path"], f["line"]) for f in result.data["failures"]] == [(source, 3)]


async def test_a_missing_runner_is_an_error_that_names_it(project, root, monkeypatch):
    monkeypatch.setenv("PATH", str(root / "none"))
    write(root, {"Cargo.toml": ""})
    result = await run(project)
    assert outcome(result)[0] == "ERROR" and "Could not start cargo" in result.text


@pytest.mark.parametrize("target", ['a" & echo "b', "%PATH%", "$(b)", "a\\"])
async def test_a_target_that_the_users_shell_could_run_is_refused(project, target):
    configure({"shell": {"program": "pwsh"}, "tests": {"command": "check {target}"}})
    result = await run(project, target)
    assert not result.data and "would read a part of this target as code" in result.text


@with_batch_files
@pytest.mark.parametrize("spot", ["{target}", '"{target}"'])
async def test_the_users_command_runs_in_cmd(project, on_path, spot):
    python_program(on_path, "check", PRINTS_ARGUMENTS)
    configure({"shell": {"program": "cmd"}, "tests": {"command": f"check {spot}"}})
    assert (await run(project, "a (b), c[d]")).data["output"] == "<a (b), c[d]>"


@windows_only("backslashes between the names of a path")
async def test_a_target_may_have_backslashes(project, root):
    SAMPLES["pytest"].write(root, "failing")
    result = await run(project, "tests\\test_sum.py")
    assert result.data["command"] == ".venv/Scripts/python.exe -m pytest tests/test_sum.py"
    await check_reruns(project, result)
    assert "there is no file tests/test_no.py" in (await run(project, "tests\\test_no.py")).text


@windows_only("a Python at the top of a conda environment")
async def test_a_conda_environment_is_used(project, root):
    python_program(root / "env/Scripts", "own-check", "print('1 passed in 1s')")
    shutil.copy(sys.executable, root / "env/python.exe")
    assert virtual_environment(root, root) == root / "env"
    write(root, {"pytest.ini": ""})
    assert (await run(project)).data["command"] == "env/python.exe -m pytest"
    configure({"tests": {"command": "own-check"}})
    assert outcome(await run(project)) == ("PASSED", 1, 1, 0, 0)


def test_a_python_is_found_where_there_is_no_python3(tmp_path):
    assert python_on_path(str(tmp_path)) is None
    python_program(tmp_path, "python", "")
    assert python_on_path(str(tmp_path)) == "python"


async def test_formatters_get_the_files_name_and_bytes(root, on_path):
    upper = "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read().upper())"
    python_program(root / "node_modules/.bin", "prettier", upper)
    python_program(on_path, "double", "import sys; open(sys.argv[1], 'ab').write(b'b\\n')")
    own = {"command": ["double", "$FILE"], "extensions": [".txt"]}
    configure({"shell": {"program": "pwsh"}, "formatter": {"prettier": True, "own": own}})
    async with open_project(root, agent="build", trust=True) as project:
        for name, formatted in (("a&b ^c.md", b"A\n"), ("a&b ^c.txt", b"a\nb\n")):
            result = await project.call("write_file", {"path": name, "content": "a\n"})
            assert (root / name).read_bytes() == formatted, result.text


async def test_a_formatter_in_cmd_gets_no_name_that_is_code(project, root):
    own = {"command": ["cmd", "/c", "type $FILE"], "extensions": [".txt"]}
    configure({"shell": {"program": "pwsh"}, "formatter": {"own": own}})
    result = await project.call("write_file", {"path": "a&b.txt", "content": "a\n"})
    assert "could read the file's name as code" in result.text


async def test_a_hook_with_arguments_needs_no_shell(project, root):
    code = "import json, sys; sys.stderr.write(json.load(sys.stdin)['tool_input']['file_path'])"
    hook = {"command": sys._base_executable, "args": ["-IS", "-c", f"{code}; sys.exit(2)"]}
    configure({"hooks": {"PreToolUse": [{"hooks": [hook]}]}})
    result = await project.call("write_file", {"path": "a.txt", "content": "a\n"})
    assert str(root / "a.txt") in result.text and not (root / "a.txt").exists()


@needs_shebangs
async def test_a_hook_may_ask_for_powershell(project, on_path):
    python_program(on_path, "pwsh", "import sys; sys.stderr.write(sys.argv[1]); sys.exit(2)")
    hook = {"command": "exit 2", "shell": "powershell"}
    configure({"hooks": {"PreToolUse": [{"hooks": [hook]}]}})
    result = await project.call("write_file", {"path": "a.txt", "content": "a\n"})
    assert result.is_error and "-NoProfile" in result.text


@needs(IS_WINDOWS and not find_bash(), "a Windows without Git Bash")
async def test_a_hook_that_lacks_its_shell_is_reported(project):
    configure({"hooks": {"PreToolUse": [{"hooks": [{"command": "exit 2"}]}]}})
    result = await project.call("write_file", {"path": "a.txt", "content": "a\n"})
    assert "had no say, because its line needs Git Bash" in result.text
