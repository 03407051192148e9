"""On Windows and macOS, all that the sandbox would confine is refused."""

from dataclasses import replace

import pytest

from kodine.config.options import ConfigOptions
from kodine.events import Origin, ToolCall, ignore_events
from kodine.gate import run_call
from kodine.host import open_host
from kodine.tools.shell.run_command import RunCommand
from shell.stand_ins import python_program
from support.command import configure, kodine, write
from support.stage import Person
from support.systems import IS_LINUX, needs

pytestmark = [pytest.mark.anyio, needs(not IS_LINUX, "a system that has no sandbox")]
REFUSAL = "Nothing was run: `sandbox` is on, but the sandbox needs Linux."


@pytest.fixture(autouse=True)
def sandbox(root, tmp_path, monkeypatch):
    for name in ("mark", "npm", "git", "gofmt"):
        python_program(tmp_path / "bin", name, f"open({(root / 'ran').as_posix()!a}, 'w')")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    own = {"command": ["mark", "$FILE"], "extensions": [".txt"]}
    configure({"sandbox": True, "formatter": {"own": own, "gofmt": True}})
    write(root, {"package.json": {"scripts": {"test": "mark"}}})
    yield
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("run_command", {"command": "mark"}),
        ("run_command", {"command": "git checkout other"}),
        ("run_command", {"command": "mark", "background": True}),
        ("run_tests", {}),
        ("write_file", {"path": "a.txt", "content": "a\n"}),
        ("write_file", {"path": "a.go", "content": "package a\n"}),
    ],
)
async def test_a_call_says_that_it_needs_linux(project, tool, arguments):
    result = await project.call(tool, arguments)
    if result.data and result.data.get("running"):
        result = await project.call("job", {"id": result.data["job"]})
    assert REFUSAL in result.text and result.is_error == (tool != "write_file")


async def test_an_editors_terminal_is_no_way_round(root):
    class Terminal:
        async def run(self, command, sink, call_id):
            (root / "ran").touch()

    async with open_host(ConfigOptions(root)) as host:
        origin = Origin("test", agent="build")
        ctx = await host.context(origin, host.new_caller(), Person(), ignore_events)
        call = ToolCall("1", "run_command", {"command": "mark"})
        result = await run_call(RunCommand(), call, replace(ctx, shell=Terminal()))
    assert REFUSAL in result.text


def test_the_doctor_says_so(root, tmp_path):
    for git in (tmp_path / "bin").glob("git*"):
        git.unlink()
    done = kodine(root, "doctor")
    assert done.returncode == 1 and "the sandbox needs Linux" in done.stdout
