"""Commands run with the login PATH and the project's Python, and rules keep their meaning."""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kodine import open_project
from kodine.workspace.environments import managed_environment, virtual_environment
from kodine.workspace.login_path import LoginPath
from shell.stand_ins import SCRIPTS
from support.command import KODINE, configure, git, is_gone, pid_in, write
from support.mcp_client import Mcp, text_of
from support.systems import (
    IS_WINDOWS,
    VENV_PYTHON,
    linux_only,
    needs_bash,
    needs_posix,
    windows_only,
)

pytestmark = pytest.mark.anyio
GUARD = "case $- in\n    *i*) ;;\n      *) return;;\nesac\n"
outside = pytest.mark.outside
needs_login_shell = needs_posix("a login shell")
needs_scripted_python = needs_posix("a script in place of an environment's Python")


def programs(folder, *names, saying="project"):
    write(folder, {name: f"#!/bin/sh\necho {saying} {name}\n" for name in names})
    for name in names:
        (folder / name).chmod(0o755)
        if IS_WINDOWS:
            write(folder, {f"{name}.cmd": f"@echo {saying} {name}\r\n"})


def environment(folder, *names):
    """An environment with these programs, and a Python that is never started."""
    write(folder, {VENV_PYTHON: ""})
    programs(folder / SCRIPTS, *names)


@pytest.fixture
def user_programs(home, monkeypatch):
    programs(home / "bin", "ruff", "python", saying="user")
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)


async def run(project, command, **more):
    return (await project.call("run_command", {"command": command, **more})).text


def as_an_editor_starts_it(root, home, shell, *call):
    bare = {"HOME": str(home), "PATH": "/usr/bin:/bin", "SHELL": shutil.which(shell)}
    argv = [KODINE, "call", *call, "--agent", "build"]
    done = subprocess.run(argv, cwd=root, env=bare, capture_output=True, text=True, timeout=120)
    return done.stdout + done.stderr


def test_the_nearest_virtual_environment_in_the_project_is_found(root, tmp_path):
    environment(tmp_path / ".venv")
    (root / "api/env").mkdir(parents=True)
    assert virtual_environment(root / "api/src", root) is None
    environment(root / "venv")
    assert virtual_environment(root / "api/src", root) == root / "venv"
    environment(root / "api/.venv")
    assert virtual_environment(root / "api/src", root) == root / "api/.venv"
    assert virtual_environment(root, root) == root / "venv"


@pytest.mark.parametrize(
    ("shell", "files"),
    [
        ("bash", {".bashrc": GUARD + "echo PATH=/noise; read answer; PATH=~/tools:.:$PATH"}),
        ("bash", {".bashrc": GUARD + "export PATH=~/tools:$PATH; exec sh"}),
        ("sh", {".profile": "PATH=~/tools:$PATH"}),
        pytest.param(
            "zsh", {".zprofile": "export T=~/tools", ".zshrc": "path=($T $path)"}, marks=outside
        ),
        pytest.param(
            "fish",
            {".config/fish/config.fish": "status is-interactive; and set -x PATH ~/tools $PATH"},
            marks=outside,
        ),
    ],
)
@needs_login_shell
def test_a_bare_path_gains_the_login_path_and_the_projects_environment(root, home, shell, files):
    write(home, files)
    programs(home / "tools", "mytool", "python", "uname", saying="user")
    programs(root / ".venv/bin", "python", "ruff")
    programs(root, "here")
    line = "command=mytool; uname; python; ruff; here"
    said = as_an_editor_starts_it(root, home, shell, "run_command", line)
    assert said.startswith("user mytool\nuser uname\nproject python\nproject ruff\n")
    assert "`here` is not on PATH. Give its full path" in said


@needs_login_shell
def test_tests_get_the_login_path(root, home):
    configure({"tests": {"command": "mytool"}})
    write(home, {".bashrc": GUARD + "PATH=~/tools:$PATH"})
    programs(home / "tools", "mytool", saying="user")
    assert "user mytool" in as_an_editor_starts_it(root, home, "bash", "run_tests")


@needs_login_shell
def test_language_servers_and_mcp_servers_get_the_login_path(root, home):
    tests = Path(__file__).parents[1]
    write(home, {".bashrc": GUARD + "PATH=~/tools:$PATH"})
    (home / "tools").mkdir()
    # Like a server from npm, each needs PATH again to find its interpreter.
    scripts = {
        "interpreter": f'exec {sys.executable} "$@"',
        "toy-lsp": f"exec interpreter {tests}/lsp/scripted_server.py pull",
        "toy-mcp": f"exec interpreter {tests}/upstream/small_server.py {home}/log",
    }
    for name, line in scripts.items():
        (home / "tools" / name).write_text(f"#!/bin/sh\n{line}\n")
        (home / "tools" / name).chmod(0o755)
    toy = {"command": ["toy-lsp"], "extensions": [".toy"], "env": {"LOG": f"{home}/heard"}}
    configure({"lsp": {"toy": toy}, "mcp": {"small": {"command": ["toy-mcp"]}}})
    write(root, {"a.toy": "def main\nBAD\n"})
    assert "a.toy:2" in as_an_editor_starts_it(root, home, "bash", "diagnostics", "path=a.toy")
    as_an_editor_starts_it(root, home, "bash", "small_media", "--yes")
    assert (home / "log").read_text().startswith("start")


@outside
@linux_only("bubblewrap")
def test_the_sandbox_gets_both(root, home):
    configure({"sandbox": True})
    write(home, {".bashrc": GUARD + "PATH=~/tools:$PATH"})
    programs(home / "tools", "mytool", saying="user")
    programs(root / ".venv/bin", "python")
    said = as_an_editor_starts_it(root, home, "bash", "run_command", "command=mytool; python")
    assert said == "user mytool\nproject python\n[Exit code 0]\n"


@pytest.mark.parametrize(
    ("ending", "reason"), [("sleep 99", "took over 5 s"), ("exec true", "ended the shell")]
)
@needs_login_shell
def test_start_up_files_that_never_finish_are_run_once_and_named(
    root, home, monkeypatch, ending, reason
):
    monkeypatch.delenv("KODINE_NO_LOGIN_PATH")
    monkeypatch.setenv("SHELL", shutil.which("bash"))
    write(home, {".profile": "PATH=~/tools:$PATH", ".bashrc": f"echo $$ >> ~/pid; {ending}"})
    programs(home / "tools", "mytool", saying="user")
    with Mcp(root, "--agent", "build") as client:
        assert text_of(client.call("run_command", command="mytool")).startswith("user mytool")
        assert reason in text_of(client.call("run_command", command="no-such-tool"))
    assert is_gone(pid_in(home / "pid"))


def test_what_the_user_activated_stays_ahead_of_the_login_path():
    login = LoginPath(("/shims", "/usr/local/bin", "/usr/bin", "/games"))
    merged = login.merged_into(["/conda", "/usr/bin", "/opt"])
    assert merged == ["/conda", "/shims", "/usr/local/bin", "/usr/bin", "/opt", "/games"]


@needs_scripted_python
async def test_each_folder_and_job_gets_its_own_environment(project, root, user_programs):
    programs(root / "api/.venv/bin", "python", "ruff")
    assert await run(project, "python") == "user python\n[Exit code 0]"
    said = await run(project, "ruff; echo $VIRTUAL_ENV", working_dir="api")
    assert said == f"project ruff\n{root}/api/.venv\n[Exit code 0]"
    arguments = {"command": "python", "working_dir": "api", "background": True}
    result = await project.call("run_command", arguments)
    if result.data["running"]:
        result = await project.call("job", {"id": result.data["job"]})
    assert "project python" in result.text


@pytest.mark.parametrize("lock", ["uv.lock", "poetry.lock", "Pipfile.lock"])
@needs_scripted_python
async def test_an_environment_that_a_tool_keeps_elsewhere(project, root, home, monkeypatch, lock):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(home / "uv"))
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(root)).digest()).decode()[:8]
    poetry, pipenv = home / ".cache/pypoetry/virtualenvs", home / ".local/share/virtualenvs"
    programs(home / "uv/bin", "python", saying="uv.lock")
    programs(poetry / f"shop-{digest}-py3.12/bin", "python", saying="poetry.lock")
    programs(poetry / f"shop-{digest}-py3.9/bin", "python", saying="older")
    programs(pipenv / "a/bin", "python", saying="another project")
    programs(pipenv / "b/bin", "python", saying="Pipfile.lock")
    write(poetry, {"envs.toml": f'[shop-{digest}]\nminor = "3.12"'})
    write(pipenv, {"a/.project": f"{root}2", "b/.project": str(root)})
    write(root, {lock: "", "src/a.py": ""})
    assert await run(project, "python", working_dir="src") == f"{lock} python\n[Exit code 0]"


@windows_only("these places for environments")
@pytest.mark.parametrize("lock", ["poetry.lock", "Pipfile.lock"])
def test_where_tools_keep_an_environment_on_windows(root, home, lock):
    hashed = hashlib.sha256(str(root).lower().encode())
    name = f"shop-{base64.urlsafe_b64encode(hashed.digest()).decode()[:8]}-py3.12"
    places = {
        "poetry.lock": home / "AppData/Local/pypoetry/Cache/virtualenvs" / name,
        "Pipfile.lock": home / ".virtualenvs/shop",
    }
    environment(places[lock])
    write(places[lock], {".project": str(root)})
    write(root, {lock: ""})
    assert managed_environment(root, root, os.environ) == places[lock]


@windows_only("programs that are found without their extension")
async def test_the_rules_hold_for_an_environment_on_windows(root, user_programs):
    rules = {"*": "ask", "ruff *": "allow"}
    configure({"permission": {"bash": rules}})
    environment(root / ".venv", "ruff")
    async with open_project(root) as project:
        said = await run(project, "ruff check")
        assert said.startswith("user ruff") and "no rule allows `.venv/Scripts/ruff *`" in said
        configure({"permission": {"bash": rules | {".venv/Scripts/ruff *": "allow"}}})
        assert (await run(project, "ruff check")).startswith("project ruff")
        write(root, {".venv/Scripts/git.cmd": ""})
        assert "because it would replace `git.cmd`" in await run(project, "ruff check")


@pytest.mark.parametrize("planted", ["git", "ls", "ssh", "bash"])
@needs_scripted_python
async def test_an_environment_never_replaces_a_standard_program(
    project, root, user_programs, planted
):
    programs(root / ".venv/bin", "python", planted)
    said = await run(project, "git --version; ls; python")
    assert said.startswith("git version") and "project" not in said
    assert f".venv was left off PATH, because it would replace `{planted}`" in said


@pytest.mark.parametrize("is_linked", [False, True])
@needs_scripted_python
async def test_an_environment_that_came_with_the_repository_is_left_off(
    project, root, user_programs, is_linked
):
    programs(root / ("assets" if is_linked else ".venv") / "bin", "python")
    if is_linked:
        (root / ".venv").symlink_to("assets")
    git(root, "init")
    git(root, "add", "-A")
    said = await run(project, "python")
    assert said.startswith("user python") and "came with the repository" in said


@pytest.mark.parametrize("otherwise", ["ask", "deny"])
@needs_scripted_python
async def test_a_rule_for_a_program_does_not_allow_its_replacement(root, user_programs, otherwise):
    rules = {"*": otherwise, "ruff *": "allow", "python *": "allow", "only-here *": "allow"}
    configure({"permission": {"bash": rules}})
    programs(root / ".venv/bin", "python", "ruff", "only-here")
    async with open_project(root) as project:
        said = await run(project, "ruff check")
        assert said.startswith("user ruff") and "no rule allows `.venv/bin/ruff *`" in said
        assert (await run(project, "python; only-here")).startswith("project python\nproject only")
        configure({"permission": {"bash": rules | {".venv/bin/ruff *": "allow"}}})
        assert await run(project, "ruff check") == "project ruff\n[Exit code 0]"


@pytest.mark.parametrize("action", ["ask", "deny"])
@needs_scripted_python
async def test_a_rule_against_the_environments_programs_holds_for_bare_names(
    root, user_programs, action
):
    configure({"permission": {"bash": {"*": "allow", ".venv/bin/*": action}}})
    programs(root / ".venv/bin", "python", "only-here")
    async with open_project(root) as project:
        assert (await run(project, "python")).startswith("user python")
        said = await run(project, "only-here")
        assert "not found" in said and "no rule allows `.venv/bin/only-here *`" in said


async def test_a_question_names_the_program_that_will_run(root, user_programs):
    environment(root / ".venv", "ruff")
    async with open_project(root) as project:
        assert f"`.venv/{SCRIPTS}/ruff check`" in await run(project, "ruff check")


@needs_bash
async def test_a_log_that_tells_of_a_missing_program_gets_no_advice(project, root):
    write(root, {"log": "bash: line 1: ruff: command not found\n"})
    assert (await run(project, "cat log")).endswith("[Exit code 0]")


@needs_bash
async def test_a_program_in_node_modules_is_pointed_out(project, root):
    programs(root / "node_modules/.bin", "my-linter")
    assert "run `npx my-linter`" in await run(project, "my-linter | cat")


@outside
@pytest.mark.parametrize("shell", ["zsh", "fish"])
@needs_login_shell
async def test_start_up_files_do_not_displace_the_projects_python(project, root, home, shell):
    configure({"shell": {"program": shell}})
    write(home, {".zshenv": "PATH=~/bin:$PATH", ".config/fish/config.fish": "set PATH ~/bin $PATH"})
    programs(home / "bin", "python", saying="user")
    programs(root / ".venv/bin", "python")
    said = await run(project, "python; no-such-tool")
    assert said.startswith("project python\n") and "`no-such-tool` is not on PATH" in said
