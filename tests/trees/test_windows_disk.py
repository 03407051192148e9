"""Path rules on a real Windows disk."""

import json
import os
import subprocess
from pathlib import Path
from random import Random

import pytest

from kodine.config.loading import load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.errors import ToolError
from kodine.permissions.rules import Need
from kodine.workspace.storage import cache_home, config_home, data_home, project_key
from kodine.workspace.system import shares
from kodine_cli.hook.running import HookRun
from support import respelling
from support.command import configure, write
from support.systems import needs_junctions, windows_only, wine_defect

pytestmark = [pytest.mark.anyio, windows_only("its spellings of paths")]
SECRET = "hunter2"
FILES = {"private files/secret key.txt": SECRET, "production.env": SECRET, ".git/config": ""}
RULES = {"read": {"private files\\*": "deny"}, "edit": {"private files\\*": "deny"}}


def short_path(path):
    """It is the long one on a disk that keeps no short names."""
    import ctypes

    buffer = ctypes.create_unicode_buffer(1000)
    ctypes.windll.kernel32.GetShortPathNameW(str(path), buffer, len(buffer))
    return Path(buffer.value or path)


def names_of(root, path):
    """The long and the short name of each entry on the way."""
    way = path.split("/")
    return [[name, short_path(root.joinpath(*way[: n + 1])).name] for n, name in enumerate(way)]


async def answer(project, tool, path):
    arguments = {"path": path, "content": "x"} if tool == "write_file" else {"path": path}
    return (await project.call(tool, arguments)).text


def hook_answer(root, tool, path):
    event = {"tool_name": tool, "tool_input": {"file_path": path}, "cwd": str(root)}
    given = HookRun(["claude-code"]).answer(json.dumps(event).encode())
    return given and given["hookSpecificOutput"]["permissionDecisionReason"]


@pytest.mark.parametrize(
    ("tool", "path", "words"),
    [
        ("read_file", "private files/secret key.txt", "Denied: read `private files/secret key"),
        ("write_file", "private files/new/file", "Denied: edit `private files/"),
        ("read_file", "production.env", "guard on secrets"),
        ("write_file", ".git/config", "guard on git's own files"),
        ("write_file", ".kodine/agents/new.md", "guard on configuration"),
    ],
)
async def test_rules_and_guards_hold_under_every_spelling(root, project, tool, path, words):
    write(root, FILES)
    configure({"permission": RULES})
    random = Random(20)
    for count in range(40):
        text = respelling.for_windows(names_of(root, path), root.as_posix(), random)
        said = await answer(project, tool, text)
        assert words in said and SECRET not in said, text
        if count < 5:
            assert words in hook_answer(root, "Read" if tool == "read_file" else "Write", text)


async def test_every_spelling_of_an_open_file_reads_it_under_one_name(root, project):
    write(root, {"Source Code/Main File.py": "x = 1\n"})
    random = Random(20)
    for _ in range(40):
        names = names_of(root, "Source Code/Main File.py")
        text = respelling.for_windows(names, root.as_posix(), random)
        result = await project.call("read_file", {"path": text})
        assert "x = 1" in result.text and result.data["path"] == "Source Code/Main File.py", text


async def test_absolute_patterns_hold_in_every_form(home, project):
    write(home, {"secret keys/id": SECRET})
    folder = home / "secret keys"
    in_git_bash = f"/{folder.drive[0].lower()}{folder.as_posix()[2:]}"
    starts = [folder, str(folder).lower(), short_path(folder), in_git_bash, f"/{in_git_bash}"]
    for start in (*starts, "~\\secret keys", "%USERPROFILE%\\secret keys"):
        ours = {"external_directory": {"*": "allow", f"{start}\\*": "deny"}}
        configure({"permission": ours})
        assert (await answer(project, "read_file", str(folder / "id"))).startswith("Denied"), start
        if start != in_git_bash:
            configure({"permission": {"external_directory": "allow"}})
            write(
                home, {".claude/settings.json": {"permissions": {"deny": [f"Read({start}\\**)"]}}}
            )
            assert "settings.json" in await answer(project, "read_file", str(folder / "id")), start
            (home / ".claude/settings.json").unlink()
    assert SECRET in await answer(project, "read_file", str(folder / "id"))


async def test_a_device_and_a_stream_are_refused_and_nothing_is_made(root, project):
    for path in ("NUL", "src/aux.txt", "a.txt:note", "a?.txt", "SECRET~1/a"):
        assert "cannot be" in await answer(project, "write_file", path), path
    assert os.listdir(root) == []


def test_a_share_stays_closed_until_a_rule_in_force_names_it(root, monkeypatch):
    def allowing(host):
        return {"permission": {"external_directory": {"*": "allow", f"\\\\{host}\\s*": "allow"}}}

    monkeypatch.setattr(shares, "_open_shares", set())
    configure(allowing("own.invalid"))
    write(root, {"kodine.json": allowing("project.invalid")})
    load(ConfigOptions(root), Sources(root))
    assert not shares.is_closed(r"\\?\UNC\OWN.invalid\S\a")
    for path in ("//project.invalid/s/a", r"\\own.invalid\t\a", r"/\x.invalid\s"):
        with pytest.raises(ToolError, match="network share"):
            shares.check_open(path)


def test_a_short_name_passes_no_guard_beyond_260_characters(root):
    deep = Path(f"\\\\?\\{root}", *["folder" * 10] * 5)
    write(deep, {"production.env.local": SECRET})
    short = deep / short_path(deep / "production.env.local").name
    try:
        assert "guard on secrets" in hook_answer(root, "Read", str(short)[4:])
    except ToolError as refusal:
        assert "does not tell which file" in str(refusal)


def test_each_spelling_of_a_root_is_one_project(root):
    spellings = [
        str(root).upper(),
        str(root).lower(),
        short_path(root),
        f"\\\\?\\{root}",
        f"{root}.",
    ]
    roots = [ConfigOptions.checked(text, None, False).root for text in spellings]
    assert set(map(project_key, roots)) == {project_key(root)}


def test_claude_codes_rules_on_powershell_hold_for_commands(root):
    write(root, {".claude/settings.json": {"permissions": {"deny": ["PowerShell(git push *)"]}}})
    policy = load(ConfigOptions(root), Sources(root)).policy
    assert policy.decide([Need("bash", "git push -f")]).action == "deny"


def test_the_folders_follow_the_variables(home, monkeypatch):
    assert config_home() == home / ".config/kodine"
    assert data_home() == home / "AppData/Local/kodine/data"
    assert cache_home() == home / "AppData/Local/kodine/cache"
    monkeypatch.setenv("XDG_DATA_HOME", str(home / "elsewhere"))
    assert data_home() == home / "elsewhere/kodine"


@needs_junctions
async def test_a_junction_is_judged_by_where_it_leads(root, project):
    import _winapi

    write(root, FILES)
    configure({"permission": RULES})
    _winapi.CreateJunction(str(root / "private files"), str(root / "open"))
    assert (await answer(project, "read_file", "OPEN/secret key.txt")).startswith("Denied")
    assert (await answer(project, "write_file", "open/new")).startswith("Denied")


@wine_defect("its `subst` makes no drive")
async def test_a_substituted_drive_is_judged_by_where_it_leads(root, project):
    write(root, FILES)
    configure({"permission": RULES})
    drive = next(f"{letter}:" for letter in "QRSTUV" if not os.path.exists(f"{letter}:/"))
    subprocess.run(["subst", drive, str(root)], check=True)
    try:
        said = await answer(project, "read_file", f"{drive}/private files/secret key.txt")
    finally:
        subprocess.run(["subst", drive, "/d"], check=True)
    assert said.startswith("Denied: read `private files/")
