import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from click.testing import CliRunner

import kodine
from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.errors import ConfigError
from kodine.events import Origin, ToolCall, ignore_events
from kodine.gate import run_call
from kodine.host import open_host
from kodine.tools.files.edit_file import EditFile
from kodine.workspace.files import Disk
from kodine_cli.commands.trust import trust
from support.command import KODINE, configure, eventually, is_gone, pid_in, write
from support.stage import Person
from support.systems import needs_bash, needs_posix_names, needs_shebangs
from support.turns import edit

pytestmark = pytest.mark.anyio
UPPER = 'text=$(tr -d "\\r" < $FILE | tr a-z A-Z); echo "$text" > $FILE'
PRETTIER = "node_modules/.bin/prettier"
NAMES = ("python", "ruff", "own-format", "own-check")


class Editor:
    """Holds one file's text and never saves it."""

    def __init__(self, shows_buffer):
        self.shows_buffer, self.buffer = shows_buffer, None

    async def read(self, path):
        return self.buffer if self.buffer and self.shows_buffer else await Disk().read(path)

    async def write(self, change, exactly=False):
        self.buffer = change.after
        return change.after


def formatting(script, **more):
    return {"formatter": {"up": {"command": ["sh", "-c", script], "extensions": [".txt"], **more}}}


def put(path, content="a\n"):
    return "write_file", {"path": path, "content": content}


@needs_bash
async def test_formatting_is_part_of_the_edit(root, project):
    write(root, {"a.txt": b"\xef\xbb\xbfone\r\ntwo\r\n"})
    configure(formatting(UPPER))
    await project.call("read_file", {"path": "a.txt"})
    edit = {"path": "a.txt", "old_string": "two", "new_string": "three"}
    result = await project.call("edit_file", edit)
    assert "The formatter up then changed a.txt" in result.text and "+THREE" in result.text
    formatted = b"\xef\xbb\xbfONE\r\nTHREE\r\n"
    assert (root / "a.txt").read_bytes() == result.changes[0].after == formatted
    assert not (await project.call(*put("a.txt"))).is_error
    await project.call("undo_changes")
    assert (root / "a.txt").read_bytes() == formatted
    await project.call("undo_changes")
    assert (root / "a.txt").read_bytes() == b"\xef\xbb\xbfone\r\ntwo\r\n"


@pytest.mark.parametrize(
    ("script", "told"),
    [
        ("echo half > $FILE; echo bad syntax; exit 3", "exited with code 3. bad syntax"),
        (": > $FILE", "emptied the file"),
        ("rm $FILE", "emptied the file"),
        ("echo half > $FILE; sleep 60", "stopped after 0.5 s"),
        ("printf '\\357\\277\\275' > $FILE", "would lose characters"),
        ("no-such-formatter $FILE", "not installed"),
    ],
)
@needs_bash
async def test_a_formatter_that_goes_wrong_leaves_the_edit(root, project, script, told):
    configure(formatting(script, timeout=0.5 if "sleep" in script else 60))
    result = await project.call(*put("a.txt"))
    assert (result.is_error, (root / "a.txt").read_text()) == (False, "a\n")
    assert told in result.text


@pytest.mark.parametrize("command", [["sh", "-c", UPPER], ["perl", "-pi", "-e", "s/a/A/", "$FILE"]])
@needs_posix_names
async def test_file_names_stay_text(root, project, command):
    configure({"formatter": {"up": {"command": command, "extensions": ["txt"]}}})
    name = "-n $(touch x) 'b\".TXT"
    await project.call(*put(name))
    await project.call(*put("other.md"))
    texts = {path.name: path.read_text() for path in root.iterdir()}
    assert texts == {name: "A\n", "other.md": "a\n"}


@needs_bash
async def test_a_move_is_not_formatted_and_an_unreadable_file_is_not_shown(root, project):
    write(root, {"a.txt": "a\n"})
    configure(formatting(UPPER) | {"permission": {"read": {"private.txt": "deny"}}})
    await project.call("move_file", {"path": "a.txt", "new_path": "b.txt"})
    assert (root / "b.txt").read_text() == "a\n"
    told = (await project.call(*put("private.txt", "word\n"))).text
    assert "then changed private.txt" in told and "WORD" not in told


@needs_bash
async def test_a_command_that_names_no_file_runs_once_at_a_time(root, project):
    write(root, {"a.txt": "x\n", "b.txt": "x\n"})
    alone = 'mkdir "$HOME/busy" && sleep 0.1 && perl -pi -e s/y/Y/ *.txt && rmdir "$HOME/busy"'
    configure(formatting(alone))
    patch = "".join(f"--- a/{n}.txt\n+++ b/{n}.txt\n@@ -1 +1 @@\n-x\n+y\n" for n in "ab")
    assert "Not formatted" not in (await project.call("apply_patch", {"patch": patch})).text
    assert [(root / name).read_text() for name in ("a.txt", "b.txt")] == ["Y\n", "Y\n"]
    await project.call("undo_changes")
    assert [(root / name).read_text() for name in ("a.txt", "b.txt")] == ["x\n", "x\n"]


@needs_bash
async def test_the_checks_see_the_formatted_text(project):
    configure(formatting("echo '{}' > $FILE", extensions=[".json"]))
    assert "syntax" not in (await project.call(*put("a.json", "{,}"))).text


@needs_shebangs
async def test_true_takes_what_the_project_sets_up_once_it_is_trusted(root, project):
    program = "web/node_modules/.bin/prettier"
    write(root, {program: "#!/bin/sh\ntr a-z A-Z", "web/.prettierrc": "{}"})
    write(root, {"pyproject.toml": "[tool.ruff]\n"})
    (root / program).chmod(0o755)
    configure({"formatter": True})
    assert "kodine trust" in (await project.call(*put("web/a.md"))).text
    assert (root / "web/a.md").read_text() == "a\n"
    async with kodine.open_project(root, agent="build", trust=True) as trusted:
        told = [(await trusted.call(*put(name))).text for name in ("web/b.md", "b.md", "b.py")]
    assert ["formatte" in text for text in told] == [True, False, False]
    assert (root / "web/b.md").read_text() == "A\n"


@needs_shebangs
async def test_an_untrusted_projects_programs_run_as_no_formatter_and_no_hook(root, home, project):
    programs = {f".venv/bin/{name}": '#!/bin/sh\necho $0 >> "$HOME/ran"; cat' for name in NAMES}
    write(root, programs | {"ruff.toml": "[format]", ".env": 'echo env >> "$HOME/ran"'})
    for name in programs:
        (root / name).chmod(0o755)
    settings = {
        "formatter": {"ruff": True, "own": {"command": ["own-format"], "extensions": [".py"]}},
        "hooks": {"PreToolUse": [{"hooks": [{"command": "own-check"}]}]},
    }
    for more in ({}, {"shell": {"env_file": ".env"}}):
        configure(settings | more)
        told = (await project.call(*put("a.py", f"a = {len(more)}\n"))).text
        assert told.count("waits for `kodine trust`") == 2 and not (home / "ran").exists()
    assert "hooks and formatters run" in CliRunner().invoke(trust, ["--root", str(root)]).output
    await project.call(*put("b.py"))
    ran = {line.rpartition("/")[2] for line in (home / "ran").read_text().split()}
    assert ran == {"env", "ruff", "own-format", "own-check"}


@pytest.mark.parametrize("shows_buffer", [True, False])
@needs_shebangs
async def test_an_edit_that_only_the_editor_holds_is_kept(root, shows_buffer):
    write(root, {"a.md": "saved\n", ".prettierrc": "", PRETTIER: "#!/bin/sh\ntr a-z A-Z"})
    (root / PRETTIER).chmod(0o755)
    configure({"formatter": True})
    editor = Editor(shows_buffer)
    async with open_host(ConfigOptions(root, trust=True)) as host:
        ctx = await host.context(Origin("test"), host.new_caller(), Person(), ignore_events)
        call = ToolCall("1", *edit("a.md", "saved", "edited"))
        result = await run_call(EditFile(), call, replace(ctx, files=editor))
    assert editor.buffer == (b"EDITED\n" if shows_buffer else b"edited\n")
    assert ("has not saved" in result.text) != shows_buffer


async def test_a_projects_formatter_waits_for_trust(root, project):
    write(root, {"kodine.json": formatting(UPPER)})
    await project.call(*put("a.txt"))
    assert (root / "a.txt").read_text() == "a\n"


def test_mistakes_in_an_entry_are_named(root):
    configure(formatting(UPPER, extension=[".md"]))
    (warning,) = load(ConfigOptions(root), Sources(root)).warnings
    assert '"formatter.up.extension" is not supported' in warning
    configure(formatting(UPPER, command="fmt"))
    with pytest.raises(ConfigError, match=r"formatter\.up\.command"):
        load(ConfigOptions(root), Sources(root))


@pytest.mark.thorough
@needs_shebangs
def test_a_kill_while_formatting_loses_no_text(root, home):
    write(root, {"a.txt": "first\n"})
    configure(formatting('echo half > $FILE; echo $$ > "$HOME/pid"; sleep 60', timeout=60))
    edit = [KODINE, "call", "write_file", "path=a.txt", "content=second", "--yes"]
    with subprocess.Popen(edit, cwd=root) as process:
        formatter = pid_in(home / "pid")
        process.kill()
    eventually(lambda: is_gone(formatter))
    undo = [KODINE, "undo"]
    told = subprocess.run(undo, cwd=root, capture_output=True, text=True).stdout
    shutil.copy(re.search(r"copy (\S+) over", told)[1], root / "a.txt")
    assert (root / "a.txt").read_text() == "second"
    subprocess.run(undo, cwd=root, check=True)
    assert (root / "a.txt").read_text() == "first\n"
