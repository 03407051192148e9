"""The choice of a shell on Windows, and real runs through cmd.exe, Git Bash and PowerShell."""

import os
import shutil

import pytest

import kodine
from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.host import open_host
from kodine.tools.user import Nobody
from kodine.workspace.dotenv import evaluated, parse_dotenv
from kodine.workspace.system.shells import find_bash, find_shell
from support.command import configure, is_gone, pid_in, write
from support.systems import IS_WINDOWS, needs, skip_by, windows_only, wine_defect

pytestmark = pytest.mark.anyio
GIT_BASH = os.environ.get("KODINE_TEST_BASH") or getattr(find_bash(), "path", None)
PROGRAMS = {"cmd": "cmd", "git-bash": GIT_BASH, "pwsh": "pwsh", "powershell": "powershell"}
MARKS = {
    "cmd": windows_only("cmd.exe"),
    "git-bash": needs(IS_WINDOWS and GIT_BASH, "Git Bash"),
    # PowerShell takes a second to start.
    "pwsh": [needs(shutil.which("pwsh"), "PowerShell 7"), pytest.mark.thorough],
    "powershell": needs(shutil.which("powershell"), "Windows PowerShell"),
}
every_shell = pytest.mark.parametrize(
    "shell", [pytest.param(name, marks=marks) for name, marks in MARKS.items()]
)


@pytest.fixture
async def project(root):
    """The project, with every question answered by a yes."""
    async with kodine.open_project(root, agent="build", yes=True) as opened:
        yield opened


def use(shell, env_file=None, **settings):
    configure({"shell": {"program": PROGRAMS[shell], "env_file": env_file}, **settings})


async def run(project, command, **more):
    return await project.call("run_command", {"command": command, **more})


async def last_line(project, command):
    result = await run(project, command)
    assert not result.is_error, result.text
    return result.data["output"].splitlines()[-1]


@every_shell
async def test_a_line_arrives_unchanged_and_its_exit_code_comes_back(project, shell):
    use(shell)
    text = r'"a  \\b\" * ~ {c,d} !e!"'
    assert await last_line(project, f"echo {text}" if shell == "cmd" else f"echo '{text}'") == text
    assert (await run(project, "exit 3")).data["exit_code"] == 3


@pytest.mark.parametrize(("shell", "title"), [("cmd", "cmd.exe"), ("pwsh", "PowerShell")])
async def test_the_model_is_told_its_shell(root, shell, title):
    use(shell)
    async with open_host(ConfigOptions(root)) as host:
        ctx = await host.context(Origin("test", None), host.new_caller(), Nobody())
        tool = host.tool("run_command", ctx)
        assert title in tool.describe(ctx)
        # The list of tools is at its limit with bash.
        assert len(tool.describe(ctx)) <= len(tool.description) + len("Bash ")


@every_shell
async def test_output_is_utf8(project, shell):
    if shell == "cmd":
        skip_by(wine_defect("its cmd.exe does not write UTF-8 after chcp"))
    use(shell)
    assert await last_line(project, "echo é日本") == "é日本"


@every_shell
async def test_a_programs_exit_code_and_a_timeout(project, root, shell, programs):
    if shell == "git-bash":
        skip_by(wine_defect("Git Bash hangs when it starts a program"))
    use(shell)
    program = "cmd /c" if IS_WINDOWS and shell != "git-bash" else "sh -c"
    assert (await run(project, f'{program} "exit 7"')).data["exit_code"] == 7
    job = (await run(project, "hold pid", background=True)).data["job"]
    pid = pid_in(root / "pid")
    await project.call("stop_job", {"id": job})
    assert is_gone(pid)
    assert (await run(project, "hold other", timeout=0.5)).data["timed_out"]


@every_shell
async def test_the_env_file_is_loaded(project, root, shell):
    write(root, {"vars": 'NAME=My App\r\nGREETING="hi $NAME"\r\n'})
    use(shell, "vars")
    line = {"cmd": "echo %GREETING%", "git-bash": "echo $GREETING"}.get(shell, "$env:GREETING")
    assert await last_line(project, line) == "hi My App"


@every_shell
async def test_a_yes_passes_no_deny(project, root, shell):
    write(root, {"private/key": "secret", "a": ""})
    rules = {"bash": {"*": "allow", "git push *": "deny"}, "read": {"private/*": "deny"}}
    use(shell, permission=rules)
    reader = "cat" if shell == "git-bash" else "type"
    lines = (
        "git.exe push",
        "echo a && GIT push",
        f'{reader} "private\\key"',
        f"{reader} private/*",
    )
    for line in (*lines, f"cd private && {reader} key", "(git push $x %x%)"):
        assert (await run(project, line)).text.startswith("Denied"), line


@pytest.mark.parametrize("shell", ["cmd", "pwsh"])
async def test_a_line_that_is_not_analysed_asks_even_if_all_is_allowed(root, shell):
    write(root, {".env": "KEY=1"})
    use(shell, permission={"bash": "allow"})
    async with kodine.open_project(root, agent="build") as project:
        assert "always asks" in (await run(project, "echo %A% $a > made")).text
        assert "guard" in (await run(project, "type *")).text
    assert not (root / "made").exists()


@windows_only("cmd.exe")
async def test_a_batch_file_of_the_project_does_not_pass_for_an_allowed_program(root):
    write(root, {"sub/git.bat": "@echo planted"})
    use("cmd")
    async with kodine.open_project(root, agent="build") as project:
        assert "sub/git.bat" in (await run(project, "cd sub && git status")).text
        assert await last_line(project, "sub\\git.bat") == "planted"


@windows_only("cmd.exe")
async def test_what_cmd_cannot_do_is_refused(project, root):
    use("cmd")
    assert "takes one line" in (await run(project, "echo a\necho b")).text
    write(root, {"vars": "SHA=$(git rev-parse HEAD)\n"})
    use("cmd", "vars")
    assert "only NAME=value lines" in (await run(project, "echo a")).text


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('A=x y # c\n# d\nexport B=\'$A\'\nC="$A \\""', {"A": "x y", "B": "$A", "C": 'x y "'}),
        (
            'A=C:\\tools;$Path\nB="C:\\new"\nC=${NO:-d}',
            {"A": "C:\\tools;p", "B": "C:\\new", "C": "d"},
        ),
        ("A=pa$$word\nB=Bob's\nC=", {"A": "pa$$word", "B": "Bob's", "C": ""}),
        ("A=$(date)", None),
        ('A="`date`"', None),
        ("A=1; echo b", None),
    ],
)
def test_a_dotenv_without_a_shell(text, values):
    assert evaluated(parse_dotenv(text).code, {"PATH": "p"}) == values


@windows_only("Git Bash")
def test_the_order_in_which_shells_are_chosen(tmp_path, monkeypatch):
    for name in ("CLAUDE_CODE_GIT_BASH_PATH", "PROGRAMW6432", "PROGRAMFILES", "PROGRAMFILES(X86)"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path))
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path / "Windows"))
    path = os.pathsep.join(str(tmp_path / name) for name in ("Windows/System32", "Own/cmd"))

    def chosen_after(*files):
        write(tmp_path, dict.fromkeys(files, ""))
        return find_shell(None, path).path.removeprefix(f"{tmp_path.as_posix()}/")

    assert chosen_after("Windows/System32/bash.exe") == "Windows/System32/cmd.exe"
    powershell = "Windows/System32/WindowsPowerShell/v1.0/powershell.exe"
    assert chosen_after(powershell) == powershell
    for root in ("Programs/Git", "Own"):
        files = ("cmd/git.exe", "bin/bash.exe", "usr/bin/msys-2.0.dll")
        assert chosen_after(*(f"{root}/{file}" for file in files)) == f"{root}/bin/bash.exe"
    assert find_shell("bash", path).installation == (tmp_path / "Own").as_posix()
