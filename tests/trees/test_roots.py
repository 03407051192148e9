"""An MCP server works where its client's first root is."""

import json
import threading

import mcp
import mcp_types
import pytest

from support.command import KODINE, eventually, git, is_gone, kodine, pid_in, write
from support.http_server import Hosted
from support.mcp_client import ERAS, Mcp, accept, text_of
from support.systems import needs_posix

pytestmark = pytest.mark.anyio
needs_movable_folder = needs_posix("a way to remove a folder that a program works in")
EDIT = {"path": "shop/cart.py", "old_string": "return 1", "new_string": "return 2"}


def is_edited(folder):
    return "return 2" in (folder / "shop/cart.py").read_text()


def all_text(result):
    return "\n".join(block["text"] for block in result["content"])


@pytest.mark.parametrize("era", ERAS)
def test_calls_follow_a_client_that_moves_without_notice(repo, add_worktree, era):
    with Mcp(repo, era=era, roots=[repo], on_form=accept()) as client:
        assert "app/main.py:5" in text_of(client.call("find_references", symbol="Cart.total"))
        worktree = add_worktree()
        client.roots = [worktree, repo]
        assert text_of(client.call("edit_file", **EDIT)).startswith("Edited shop/cart.py")
        assert (is_edited(worktree), is_edited(repo), len(client.forms)) == (True, False, 1)
        client.roots = [repo / "shop"]
        assert "return 1" in text_of(client.call("read_file", path="cart.py"))


def test_an_approval_stays_with_the_folder_that_it_was_shown_for(repo, add_worktree):
    worktree = add_worktree()

    def move_and_accept(form):
        client.roots = [repo]
        return accept()(form)

    with Mcp(repo, era="stateless", roots=[worktree], on_form=move_and_accept) as client:
        client.call("edit_file", **EDIT)
    assert (is_edited(worktree), is_edited(repo)) == (True, False)


def test_a_fixed_root_is_kept(repo, add_worktree):
    with Mcp(repo, "--root", ".", "--agent", "build", roots=[add_worktree()]) as client:
        client.call("edit_file", **EDIT)
        assert client.received("roots/list") == []
    assert is_edited(repo)


def test_another_project_brings_its_own_rules_and_is_not_trusted(repo, tmp_path):
    other = tmp_path / "other project"
    rules = {"read": {"closed": "deny"}, "bash": "allow"}
    write(other, {"kodine.json": {"permission": rules}, "closed": ""})
    with Mcp(repo, "--trust", roots=[other]) as client:
        assert text_of(client.call("read_file", path="closed")).startswith("Denied")
        assert "needs approval" in text_of(client.call("run_command", command="true"))
        write(tmp_path, {"broken/kodine.json": "{"})
        client.roots = [tmp_path / "broken"]
        assert str(tmp_path / "broken/kodine.json") in text_of(client.call("list_files"))
        client.roots = [repo]
        assert "shop/" in text_of(client.call("list_files"))


def test_a_root_that_cannot_be_a_project_is_named_and_not_used(repo, home, add_worktree):
    with Mcp(repo, "--agent", "build", roots=[home]) as client:
        for root, why in ((home, "the home folder"), (repo / "gone", "no folder")):
            client.roots = [root]
            answer = all_text(client.call("list_files"))
            assert "shop/" in answer and why in answer
        client.roots = [add_worktree()]
        client.call("list_files")
        git(repo, "worktree", "remove", ".claude/worktrees/w")
        assert text_of(client.call("edit_file", **EDIT)).startswith("Nothing was done")
    assert not is_edited(repo)


@needs_movable_folder
def test_the_servers_of_a_deleted_worktree_are_stopped(repo, add_worktree):
    worktree = add_worktree()
    command = ["sh", "-c", "echo $$ > pid; exec cat > /dev/null"]
    write(worktree, {"kodine.json": {"mcp": {"idle": {"command": command}}}})
    with Mcp(repo, "--trust", roots=[worktree]) as client:
        client.call("list_files")
        server = pid_in(worktree / "pid")
        git(repo, "worktree", "remove", "--force", str(worktree))
        client.roots = [repo]
        assert "shop/" in text_of(client.call("list_files"))
        eventually(lambda: is_gone(server), seconds=15)


def test_a_client_that_never_lists_its_roots_is_asked_once(repo):
    ended = threading.Event()
    with Mcp(repo, roots=[]) as client:
        client.handlers["roots/list"] = lambda params: ended.wait()
        assert "did not list its roots" in all_text(client.call("list_files"))
        assert "shop/" in text_of(client.call("list_files"))
        assert len(client.received("roots/list")) == 1
    ended.set()


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_http_client_moves_only_within_what_is_served(repo, add_worktree, tmp_path, mode):
    worktree, beside, roots = add_worktree(), add_worktree("../beside"), []
    write(repo, {"kodine.json": {"permission": {"read": {"shop/secrets/*": "deny"}}}})
    write(tmp_path, {"elsewhere/private.txt": ""})

    async def list_roots(context):
        return mcp_types.ListRootsResult(roots=[mcp_types.Root(uri=roots[-1].as_uri())])

    with Hosted(repo, "--agent", "build") as server:
        url = f"{server.url}/mcp"
        async with mcp.Client(url, mode=mode, list_roots_callback=list_roots) as client:

            async def call_in(root, tool, **arguments):
                roots.append(root)
                return "\n".join(b.text for b in (await client.call_tool(tool, arguments)).content)

            listed = await call_in(tmp_path / "elsewhere", "list_files")
            assert "private.txt" not in listed and "no part of the project" in listed
            assert "needs approval" in await call_in(beside, "edit_file", **EDIT)
            assert "Edited shop/cart.py" in await call_in(worktree, "edit_file", **EDIT)
            assert "Denied" in await call_in(worktree, "read_file", path="shop/secrets/key.txt")
            uses = await call_in(worktree, "find_references", symbol="Cart.total")
            assert uses.startswith("app/main.py:5")
    assert list(map(is_edited, (worktree, repo, beside))) == [True, False, False]


def test_a_committed_entry_serves_the_worktree_that_it_is_started_in(repo, add_worktree):
    pinned = {"command": "kodine", "args": ["mcp", "--root", str(repo), "--agent", "build"]}
    write(repo, {".mcp.json": {"mcpServers": {"kodine": pinned}}})
    assert kodine(repo, "install", "claude-code", "--write").returncode == 0
    git(repo, "add", ".")
    git(repo, "commit", "-qm", "Add Kodine")
    worktree = add_worktree("../beside")
    entry = json.loads((worktree / ".mcp.json").read_text())["mcpServers"]["kodine"]
    assert entry["command"] == "kodine"
    with Mcp(worktree, argv=[KODINE, *entry["args"]]) as client:
        client.call("edit_file", **EDIT)
    assert (is_edited(worktree), is_edited(repo)) == (True, False)


@needs_movable_folder
def test_every_tool_says_that_the_projects_folder_is_gone(root):
    with Mcp(root, "--agent", "build") as client:
        names = [tool["name"] for tool in client.request("tools/list")["tools"]]
        moved = root.rename(root.with_name("moved"))
        for name in names:
            assert f"{root}, is gone" in text_of(client.call(name)), name
        assert "is gone" in text_of(client.call("write_file", path="src/new.txt", content=""))
        assert not root.exists()
        moved.rename(root)
        assert "Created" in text_of(client.call("write_file", path="src/new.txt", content=""))


@needs_movable_folder
def test_a_folder_that_goes_while_the_user_decides_is_not_made_again(root):
    def move_then_accept(form):
        root.rename(root.with_name("moved"))
        return accept()(form)

    with Mcp(root, on_form=move_then_accept) as client:
        assert "is gone" in text_of(client.call("write_file", path="src/new.txt", content=""))
    assert not root.exists()
