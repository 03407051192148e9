"""Other worktrees of the project's repository."""

import os
import re
import shutil

import pytest

import kodine
from kodine.workspace.work_trees import worktree_records
from support.command import call, eventually, ruling, write
from support.mcp_client import Mcp, accept, text_of
from support.systems import needs_posix_names

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    "place", [".claude/worktrees/w", "odd [1] {a,b}", pytest.param("odd*", marks=needs_posix_names)]
)
async def test_a_nested_worktree_is_left_out(repo, add_worktree, project, place):
    add_worktree(place)
    for tool, arguments, expected in (
        ("find_references", {"symbol": "Cart.total"}, "app/main.py:5"),
        ("search_files", {"pattern": "class Cart"}, "shop/cart.py:1"),
        ("list_files", {"pattern": "cart.py"}, "shop/cart.py"),
        ("list_files", {}, "shop/"),
        ("change_impact", {}, "No code has changed"),
    ):
        answer = (await project.call(tool, arguments)).text
        assert expected in answer and place not in answer
    assert "worktrees were not" in (await project.call("search_files", {"pattern": "zzz"})).text
    inside = await project.call("search_files", {"pattern": "class Cart", "path": place})
    assert inside.text == f"{place}/shop/cart.py:1:class Cart:"


def test_records_that_git_deletes_while_they_are_listed_count_as_none(tmp_path):
    write(tmp_path, {"bare/worktrees/w/gitdir": "../../../w/.git"})
    repository = tmp_path / "bare"
    assert list(worktree_records(repository)) == [repository / "worktrees/w"]

    def after_deleting(lister):
        def list_folder(folder):
            patch.undo()
            shutil.rmtree(repository / "worktrees")
            return lister(folder)

        return list_folder

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "scandir", after_deleting(os.scandir))
        patch.setattr(os, "listdir", after_deleting(os.listdir))
        assert worktree_records(repository) == {}


def test_a_worktree_added_later_is_left_out_too(repo, add_worktree):
    with Mcp(repo) as client:

        def definitions(name):
            return text_of(client.call("find_symbols", name=name))

        assert definitions("Cart").count("cart.py") == 1
        add_worktree()
        write(repo, {"shop/later.py": "class Later: ..."})
        eventually(lambda: "later.py" in definitions("Later"))
        assert definitions("Cart").count("cart.py") == 1


@pytest.mark.parametrize("ignored", [".claude/", ""])
def test_a_call_that_names_a_file_in_it_is_answered_from_it_alone(repo, add_worktree, ignored):
    write(repo, {".gitignore": ignored})
    worktree, name = add_worktree(), ".claude/worktrees/w"
    target = {"symbol": "Cart.total", "file": f"{name}/shop/cart.py"}
    with Mcp(repo, on_form=accept()) as client:
        uses = text_of(client.call("find_references", **target)).splitlines()
        assert [re.split(r":\d", use)[0] for use in uses] == [
            f"{name}/app/main.py",
            f"{name}/tests/test_cart.py",
        ]
        assert "3 sites" in text_of(client.call("rename_symbol", **target, new_name="amount"))
        edit = {"path": target["file"], "old_string": "amount", "new_string": "sum"}
        assert f"used at {name}/app/main.py:5" in text_of(client.call("edit_file", **edit))
    assert "amount()" in (worktree / "app/main.py").read_text()
    assert "total()" in (repo / "app/main.py").read_text()


def test_a_worktree_outside_the_root_is_searched_once_that_is_approved(repo, add_worktree):
    worktree = add_worktree("../beside")
    target = ("symbol=Cart.total", "file=../beside/shop/cart.py")
    assert "needs approval" in call(repo, "find_references", *target)
    uses = call(repo, "find_references", *target, "--yes").splitlines()
    assert [re.split(r":\d", use)[0] for use in uses] == [
        f"{worktree.as_posix()}/app/main.py",
        f"{worktree.as_posix()}/tests/test_cart.py",
    ]


@pytest.mark.parametrize("place", [".claude/worktrees/w", "../beside"])
async def test_the_rules_of_the_project_hold_in_its_other_worktrees(repo, add_worktree, place):
    worktree = add_worktree(place)
    rules = {"read": {"shop/secrets/*": "deny"}, "edit": {"app/*": "deny"}}
    write(repo, {"kodine.json": {"permission": rules}})
    async with kodine.open_project(repo, agent="build", yes=True) as project:
        for tool, arguments in (
            ("read_file", {"path": f"{place}/shop/secrets/key.txt"}),
            ("run_command", {"command": f"grep -r hunter {place}/shop"}),
            ("rename_symbol", {"file": f"{place}/shop/cart.py", "line": 2, "new_name": "amount"}),
        ):
            assert (await project.call(tool, arguments)).text.startswith("Denied")
        found = await project.call("search_files", {"pattern": "hunter", "path": place})
    assert "hunter2" not in found.text and "protect" in found.text
    assert "total" in (worktree / "shop/cart.py").read_text()


def test_the_configuration_of_a_nested_worktree_is_guarded(repo, add_worktree):
    add_worktree("w")
    assert ruling(repo, "write_file", "path=w/kodine.json", "content={}") == "ask"
    assert ruling(repo, "write_file", "path=w/other.json", "content={}") == "allow"


def test_started_in_a_nested_worktree_it_is_the_project(repo, add_worktree):
    worktree = add_worktree()
    assert call(worktree / "shop", "find_symbols", "name=run").startswith("../app/main.py:4 ")
    assert ruling(worktree, "read_file", f"path={repo}/docs/style.md") == "ask"
