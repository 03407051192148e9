"""What the agent makes of Windows' paths, line endings and environments."""

import subprocess
import sys
from pathlib import Path

import pytest

from kodine.agent.isolation.dependencies import share_dependencies
from kodine.workspace.system.lending import delete_tree
from shell.stand_ins import VIRTUALENV
from support.command import write
from support.stage import last_of, talking
from support.systems import IS_WINDOWS, windows_only

pytestmark = pytest.mark.anyio


@windows_only("backslashes and drive letters in paths")
async def test_mentions_may_have_backslashes_and_a_drive(root, stage):
    write(root, {"src/a.py": "first\r\n", "src/b.py": "one\r\ntwo\r\nthree\r\n"})
    stage.plays("Fine.")
    async with talking(root) as talk:
        await talk.say(f"See @src\\a.py and @{root}\\src\\b.py:2.")
    sent = last_of(stage.turns[-1])
    assert '<attached name="src/a.py">' in sent and "first" in sent
    assert f'name="{root.as_posix()}/src/b.py" selection="L2:2"' in sent
    assert "two" in sent and "three" not in sent


async def test_the_prompt_names_the_shell_and_takes_files_with_crlf(root, stage):
    stage.configure(shell={"program": "pwsh"})
    front = "\ufeff---\r\nname: {0}\r\ndescription: About {0}\r\n---\r\n"
    files = {
        "AGENTS.md": "Use tabs.\r\n@more.md\r\n",
        "more.md": "Be brief.\r\n",
        ".kodine/commands/greet.md": front.format("greet") + "Greet $1\r\nwarmly.\r\n",
        ".kodine/skills/tidy/SKILL.md": front.format("tidy") + "Tidy up.\r\n",
    }
    write(root, files)
    stage.plays([("skill", {"name": "tidy"})], "Fine.")
    async with talking(root) as talk:
        await talk.say("/greet Ada")
    system, prompt, _, skill = (message["content"] for message in stage.turns[-1]["messages"])
    assert f"Project root: {root.as_posix()} " in system and "Be brief." in system
    assert f"Platform: {sys.platform}\nShell: PowerShell" in system
    assert prompt.split() == ["Greet", "Ada", "warmly."]
    assert "Tidy up." in skill and "description:" not in skill


@windows_only("programs that hold the path of their Python")
def test_a_lent_environment_imports_the_worktrees_sources(root, tmp_path):
    copy = tmp_path / "copy"
    launcher = Path(sys.executable).with_name("kodine.exe").read_bytes()
    write(root, VIRTUALENV | {".venv/Scripts/kodine.exe": launcher})
    write(root, {".venv/Lib/site-packages/editable.pth": f"{root / 'src'}\r\n"})
    write(copy, {"src/sitecustomize.py": "print('the copy')"})
    assert share_dependencies(root, copy, [], lambda path: True) == (
        {".venv": (root / ".venv").as_posix()},
        [],
    )
    argv = [copy / ".venv/Scripts/kodine.cmd", "--version"]
    said = subprocess.run(argv, input="", capture_output=True, text=True).stdout
    assert said.startswith("the copy\nkodine")


def test_packages_are_lent_whole_or_named_and_outlive_the_worktree(root, tmp_path):
    copy = tmp_path / "copy"
    write(root, {"node_modules/left/index.js": "pad"})
    write(copy, {"objects/a": ""})
    shared, not_lent = share_dependencies(root, copy, [], lambda path: True)
    if not_lent:
        assert IS_WINDOWS and not_lent == ["node_modules"] and not shared
        assert not (copy / "node_modules").exists()
    else:
        assert (copy / "node_modules/left/index.js").read_text() == "pad"
    (copy / "objects/a").chmod(0o400)
    (copy / "objects").chmod(0o500)
    delete_tree(copy)
    assert not copy.exists() and (root / "node_modules/left/index.js").read_text() == "pad"
