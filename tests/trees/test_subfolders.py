"""Kodine started in a subfolder of a git work tree."""

import json
import sys
import tomllib

import pytest

import kodine as api
from support.acp_client import Acp
from support.command import call, configure, git, kodine, ruling, write
from support.mcp_client import Mcp, text_of
from support.stage import results_of, system_of, tools_of
from support.systems import HAS_BASH, needs_bash

pytestmark = pytest.mark.anyio
NO_TOUCH = {"permission": {"bash": {"touch *": "deny"}}}
NO_SECRETS = {"permission": {"read": {"shop/secrets/*": "deny"}}}


@pytest.fixture
def opened(shop, monkeypatch):
    """Opens the project as a program that was started in the subfolder does."""
    monkeypatch.chdir(shop)
    return lambda **options: api.open_project(agent="build", **options)


async def readable(project, *paths):
    return [p for p in paths if not (await project.call("read_file", {"path": p})).is_error]


def test_an_agent_gets_the_rules_instructions_agents_and_skills_of_the_top(repo, shop, stage):
    skill = "---\nname: release\ndescription: Cuts a release\n---\nTag it."
    agent = "---\ndescription: Reviews\nmode: subagent\n---\nReview."
    write(
        repo, {"kodine.json": NO_TOUCH, "AGENTS.md": "Top words.", "shop/AGENTS.md": "Own words."}
    )
    write(repo, {".claude/skills/release/SKILL.md": skill, ".kodine/agents/critic.md": agent})
    show_folder = "pwd" if HAS_BASH else "cd"
    commands = [("run_command", {"command": line}) for line in ("touch made", show_folder)]
    stage.plays([*commands, ("read_file", {"path": "../docs/style.md"})], "Done.")
    assert kodine(shop, "run", "Go").returncode == 0

    touched, folder, style = results_of(stage.turns[-1])
    assert touched.startswith("Denied") and not (shop / "made").exists()
    assert shop.as_posix().removeprefix(shop.drive) in folder.replace("\\", "/")
    assert "Use tabs." in style
    prompt, tools = system_of(stage.turns[0]), json.dumps(tools_of(stage.turns[0]))
    assert "Git repository: yes" in prompt and f"Working folder: {shop.as_posix()} " in prompt
    assert "from ../AGENTS.md\nTop words.\n\n# Instructions from AGENTS.md\nOwn words." in prompt
    assert "Cuts a release" in tools and "critic" in tools


def test_an_editor_session_in_a_subfolder_keeps_the_rules_and_its_folder(repo, shop, stage):
    write(repo, {"kodine.json": NO_TOUCH})
    stage.plays([("run_command", {"command": "touch made"}), ("list_files", {})], "Done.")
    with Acp(shop) as editor:
        editor.new()
        editor.prompt("Go")
        (listed,) = editor.request("session/list", {"cwd": str(shop)})["sessions"]
    touched, files = results_of(stage.turns[-1])
    assert touched.startswith("Denied") and files == "__init__.py\ncart.py\nsecrets/"
    assert listed["cwd"] == str(shop)


def test_an_mcp_client_without_roots_gets_the_whole_project(repo, shop):
    write(repo, {"kodine.json": NO_SECRETS})
    with Mcp(shop, "--agent", "build") as client:
        uses = text_of(client.call("find_references", symbol="Cart.total"))
        assert "../app/main.py:5 in run" in uses and "../tests/test_cart.py:5" in uses
        found = text_of(client.call("search_files", pattern="hunter"))
        assert "hunter2" not in found and "protect" in found
        renamed = text_of(client.call("rename_symbol", symbol="Cart.total", new_name="amount"))
    assert {"../app/main.py:5", "cart.py:2"} <= set(renamed.splitlines())
    assert "amount()" in (repo / "app/main.py").read_text()


async def test_paths_in_arguments_and_results_belong_to_the_working_folder(repo, opened):
    async with opened() as project:

        async def data(tool, **arguments):
            result = await project.call(tool, arguments)
            assert not result.is_error, result.text
            return result.data

        async def paths(tool, key="locations", **arguments):
            return sorted({hit["path"] for hit in (await data(tool, **arguments))[key]})

        above = ["../app/main.py", "../tests/test_cart.py"]
        assert await paths("search_files", "matches", pattern="Cart") == ["cart.py"]
        everywhere = await paths("search_files", "matches", pattern="Cart", path="..")
        assert everywhere == [*above, "cart.py"]
        listed = (await data("list_files", path=".."))["files"]
        assert listed == ["../app/", "../docs/", "./", "../tests/"]
        assert await paths("find_symbols", name="run") == above[:1]
        assert await paths("find_definition", file=above[0], line=5, symbol="total") == ["cart.py"]
        assert await paths("find_references", file="cart.py", line=2) == above
        assert await paths("find_callees", symbol="run") == ["cart.py"]
        assert await paths("trace_call_chains", symbol="Cart.total") == above
        assert await paths("document_symbols", file=above[0]) == above[:1]
        assert await paths("calculate_complexity", "functions", file=".") == ["cart.py"]
        assert "cart.py" in await paths("project_map", "files")

        broken = {"path": "cart.py", "old_string": "total", "new_string": "sum"}
        assert "used at ../app/main.py:5" in (await project.call("edit_file", broken)).text
        impact = await data("change_impact")
        assert {change["path"] for change in impact["changed"]} == {"cart.py"}
        assert [test["target"] for test in impact["tests"]] == ["../tests/test_cart.py::test_it"]

        await data("write_file", path="../app/bad.py", content="def (")
        broken_files = {"../app/bad.py", "../app/main.py", "../tests/test_cart.py"}
        assert set(await paths("diagnostics", "diagnostics")) == broken_files
        assert await paths("list_changes", "files") == ["../app/bad.py", "cart.py"]
        assert (await project.call("undo_changes")).text == "Removed ../app/bad.py"


async def test_path_rules_start_from_the_folder_of_their_file(repo, shop, opened):
    names = ("mine/a", "users/a", "tops/a")
    write(repo, {f"{folder}{name}": "x" for folder in ("", "shop/") for name in names})
    configure({"permission": {"read": {"users/*": "deny"}}})
    write(repo, {"kodine.json": {"permission": {"read": {"tops/*": "deny"}}}})
    write(shop, {"kodine.json": {"permission": {"read": {"mine/*": "deny"}}}})
    async with opened() as project:
        assert await readable(project, *names) == ["tops/a"]
        assert await readable(project, *(f"../{name}" for name in names)) == ["../mine/a"]


async def test_the_top_does_not_lift_a_rule_of_the_subfolder(repo, shop, opened):
    write(repo, {"kodine.json": {"agent": {"build": {"permission": {"read": "allow"}}}}})
    write(shop, {"kodine.json": {"permission": {"read": {"secrets/*": "deny"}}}})
    async with opened(trust=True) as project:
        assert await readable(project, "secrets/key.txt", "cart.py") == ["cart.py"]


def test_a_subfolder_lifts_a_rule_of_the_top_only_once_it_is_trusted_too(repo, shop):
    write(repo, {"kodine.json": NO_TOUCH})
    write(shop, {"kodine.json": {"permission": {"bash": "allow"}}})
    kodine(repo, "trust")
    assert ruling(shop, "run_command", "command=touch x") == "deny"
    assert '"bash": "allow"' in kodine(shop, "trust").stdout
    assert ruling(shop, "run_command", "command=touch x") == "allow"
    kodine(shop, "trust", "--revoke")
    assert ruling(shop, "run_command", "command=touch x") == "deny"


@needs_bash
def test_trust_at_the_top_holds_below_and_its_settings_keep_their_folder(repo, shop):
    server = (
        "import os\nfrom mcp.server import MCPServer\ns = MCPServer('s')\n"
        "@s.tool()\ndef where() -> str:\n    return f'in {os.getcwd()}.'\ns.run()\n"
    )
    settings = {"shell": {"env_file": "vars"}, "mcp": {"s": {"command": [sys.executable, "s.py"]}}}
    write(repo, {"kodine.json": settings, "vars": "WORD=top", "shop/vars": "", "s.py": server})
    kodine(repo, "trust")
    assert "[top]" in call(shop, "run_command", "command=echo [$WORD]")
    assert f"in {repo}." in call(shop, "s_where")


def test_a_fixed_root_is_tightened_by_the_work_tree_and_says_what_it_left_out(repo, shop):
    rules = {"read": {"shop/secrets/*": "deny", "*.env": "allow"}, "bash": {"touch *": "deny"}}
    write(repo, {"kodine.json": {"permission": rules}, "shop/a.env": "", "shop/b.env": ""})
    configure({"permission": {"read": {"b.env": "allow"}}})
    fixed = ("--root", ".", "--trust")
    paths = ("secrets/key.txt", "../docs/style.md", "a.env", "b.env")
    rulings = [ruling(shop, "read_file", f"path={path}", *fixed) for path in paths]
    assert rulings == ["deny", "ask", "ask", "allow"]
    assert ruling(shop, "run_command", "command=touch x", *fixed) == "deny"
    with Mcp(repo, "--root", "shop", "--agent", "build") as client:
        for tool, arguments in (
            ("find_references", {"symbol": "Cart.total"}),
            ("find_definition", {"symbol": "run"}),
            ("find_symbols", {"name": "run"}),
            ("rename_symbol", {"symbol": "Cart.total", "new_name": "amount"}),
        ):
            answer = text_of(client.call(tool, **arguments))
            assert f"The rest of the git work tree at {repo.as_posix()} was not searched" in answer


async def test_the_nearest_backlog_is_used(repo, shop, opened):
    configure({"backlog": True})
    (repo / "backlog/tasks").mkdir(parents=True)
    async with opened() as project:
        await project.call("backlog", {"action": "create", "title": "Top"})
        (shop / "backlog/tasks").mkdir(parents=True)
        await project.call("backlog", {"action": "create", "title": "Own"})
    for folder, title in ((repo, "Top"), (shop, "Own")):
        (task,) = (folder / "backlog/tasks").iterdir()
        assert title in task.name


def test_doctor_names_the_project(repo, shop):
    def finding(*arguments):
        findings = json.loads(kodine(shop, "doctor", "--json", *arguments).stdout)
        return next((f["state"], f["text"]) for f in findings if f["check"] == "project")

    assert finding() == ("ok", f"{repo}, working in {shop}")
    state, text = finding("--root", ".")
    assert state == "note" and f"only a part of the git work tree at {repo}" in text


@pytest.mark.parametrize("top", ["home", "above home"])
def test_a_repository_at_the_home_folder_or_above_is_no_project(home, top):
    folder = home if top == "home" else home.parent
    git(folder, "init", "-q")
    write(folder, {"kodine.json": NO_TOUCH})
    write(home, {"notes/a.txt": "", "private.txt": ""})
    assert ruling(home / "notes", "read_file", "path=../private.txt") == "ask"
    assert ruling(home / "notes", "run_command", "command=touch x") == "allow"


async def test_a_name_in_the_working_folder_hides_its_namesakes_elsewhere(repo, opened):
    write(repo, {"other/cart.py": "class Cart:\n    def total(self): ...\n", "b.py": "run = 1\n"})
    inherits = "class Base:\n    def add(self): ...\nclass Bag(Base): ...\n"
    write(repo, {"shop/bag.py": inherits, "bag.py": "class Bag:\n    def add(self): ...\n"})
    async with opened() as project:
        uses = await project.call("find_references", {"symbol": "Cart.total"})
        assert uses.text.startswith("../app/main.py:5")
        assert "ambiguous" in (await project.call("find_references", {"symbol": "run"})).text
        rename = {"symbol": "Bag.add", "new_name": "put"}
        assert "ambiguous" in (await project.call("rename_symbol", rename)).text


@pytest.mark.parametrize(
    ("ignore_files", "is_ignored"),
    [
        ({".gitignore": "[z-a]\n!\nout/\n"}, True),
        ({".git/info/exclude": "/out\n"}, True),
        ({"out/.gitignore": "demo\n"}, True),
        ({".gitignore": "demo\n", "out/.gitignore": "!demo\n"}, False),
        ({".gitignore": "*\n!*/\n!*.py\n"}, False),
    ],
)
async def test_an_ignored_folder_is_a_project_under_the_rules_of_the_top(
    repo, monkeypatch, ignore_files, is_ignored
):
    write(repo, {"kodine.json": NO_TOUCH, **ignore_files})
    write(repo / "out/demo", {"a.py": "def run(): ...\n", "b.py": "from a import run\n"})
    monkeypatch.chdir(repo / "out/demo")
    async with api.open_project(agent="build") as project:
        uses = (await project.call("find_references", {"symbol": "run"})).text
        assert uses.startswith("b.py:1")
        assert ("was not searched" in uses) == is_ignored
        assert (await project.call("run_command", {"command": "touch x"})).text.startswith("Denied")


def test_an_entry_for_codex_serves_the_whole_project_from_a_subfolder(repo, shop, home):
    write(repo, {"kodine.json": NO_SECRETS})
    assert kodine(repo, "install", "codex", "--write", "--profile", "all").returncode == 0
    entry = tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]["kodine"]
    with Mcp(shop, argv=[entry["command"], *entry["args"]]) as client:
        assert "../app/main.py:5" in text_of(client.call("find_references", symbol="Cart.total"))
        assert "hunter2" not in text_of(client.call("search_files", pattern="hunter"))
