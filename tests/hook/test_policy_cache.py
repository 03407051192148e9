"""A kept policy never outlives what it was made from."""

import time

import pytest

from kodine.config.loading import current_trust_request, load
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.config.trust import trust_record
from kodine.workspace.storage import data_home
from kodine_cli.hook.policy_cache import load_policy
from support.command import configure, git, write
from support.hook_events import command
from support.systems import HAS_FILE_MODES, needs_symlinks

DENY = {"permission": {"bash": {"touch *": "deny"}}}


def entries():
    return {path: path.stat().st_ino for path in (data_home() / "hook").glob("*")}


def kept(folder, line="touch x"):
    """The action on a line, once the answer comes from an entry that was kept."""
    # A file that has only just changed is not trusted to keep its stamp.
    time.sleep(0.03)
    command(folder, line)
    written = entries()
    action = command(folder, line)
    assert written
    assert entries() == written
    return action


def test_a_kept_policy_equals_a_loaded_one(root):
    agent = {"description": "Reads.", "tools": ["read_file"], "permission": {"edit": "ask"}}
    configure({**DENY, "agent": {"reader": agent}, "shell": {"allow_read_only": True}})
    denies = {"permissions": {"deny": ["Read(./private/**)", "WebFetch(domain:a.example)"]}}
    write(root, {"kodine.json": {"permission": {"read": {"~/a/*": "deny"}}}})
    write(root, {".claude/settings.json": denies})
    time.sleep(0.03)
    options = ConfigOptions(root)
    config = load(options, Sources(root))
    for name in (None, "plan", "reader"):
        load_policy(options, name)
        written = entries()
        policy = config.agent(name).policy if name else config.policy
        assert (load_policy(options, name).policy, entries()) == (policy, written)
    modes = [path.stat().st_mode & 0o777 for path in entries()]
    assert len(modes) == 3 and (modes == [0o600] * 3 or not HAS_FILE_MODES)


@pytest.mark.parametrize("name", ["kodine.json", ".kodine/kodine.jsonc"])
def test_a_new_changed_or_deleted_file(root, name):
    assert kept(root) == ""
    write(root, {name: {"permission": {"bash": {"mkdir *": "deny"}}}})
    assert kept(root) == ""
    write(root, {name: DENY})
    assert kept(root) == "deny"
    (root / name).unlink()
    assert command(root, "touch x") == ""


def test_a_variable_and_an_included_file(root, monkeypatch):
    configure({"permission": {"bash": {"touch *": "{env:ACTION}", "mkdir *": "{file:action}"}}})
    configure("allow", "action")
    monkeypatch.setenv("ACTION", "allow")
    assert kept(root) == ""
    monkeypatch.setenv("ACTION", "deny")
    assert kept(root) == "deny"
    configure("deny", "action")
    assert command(root, "mkdir x") == "deny"


def test_trust_that_is_withdrawn(root):
    configure(DENY)
    write(root, {"kodine.json": {"permission": {"bash": "allow"}}})
    current_trust_request(ConfigOptions(root)).keep()
    assert kept(root) == ""
    trust_record(root).path.unlink()
    assert command(root, "touch x") == "deny"


def test_a_folder_that_joins_a_work_tree(root):
    write(root, {"kodine.json": DENY, "sub/a": ""})
    assert kept(root / "sub") == ""
    git(root, "init", "-q")
    assert command(root / "sub", "touch x") == "deny"


@needs_symlinks
def test_a_link_in_a_rule_that_leads_elsewhere(root, home):
    configure({"permission": {"read": {"~/keys/*": "deny"}}})
    write(home, {"old/a": "", "new/a": ""})
    (home / "keys").symlink_to("old")
    assert kept(root, "cat ~/new/a") == ""
    (home / "keys").unlink()
    (home / "keys").symlink_to("new")
    assert command(root, "cat ~/new/a") == "deny"


@pytest.mark.parametrize("damage", ["", "[]", '{"$class": ["subprocess", "Popen"]}'])
def test_a_damaged_entry_is_made_anew(root, damage):
    configure(DENY)
    kept(root)
    for path in entries():
        path.write_text(damage)
    assert command(root, "touch x") == "deny"
