"""What a coding client's model and user are shown: lists, advice, forms, pages and prompts."""

import ast
import json
import re
from pathlib import Path

import pytest

import kodine
from kodine.permissions.keys import TOOL_NAMES
from kodine.workspace.recipient import Recipient, addressing, mention
from support.mcp_client import Mcp, text_of

CART = """class Cart:
    def total(self):
        return sum(self.items) + self.shipping_cost_for(self.address)


def checkout(cart: Cart):
    return cart.total()
"""
# Names of one word, such as `job`, are also plain English.
LONG_NAMES = "|".join(name for name in TOOL_NAMES if "_" in name)
TOOL_NAME = re.compile(rf"\b({LONG_NAMES})\b(?!\.\w)")


def make_project(parent, settings):
    folder = parent / "project"
    folder.mkdir()
    (folder / "cart.py").write_text(CART)
    (folder / "notes.txt").write_text("text\n")
    (folder / "kodine.json").write_text(json.dumps(settings))
    return folder


def named_tools(value):
    return set(TOOL_NAME.findall(json.dumps(value)))


def prompt_text(client, name, arguments=None):
    reply = client.request("prompts/get", {"name": name, "arguments": arguments or {}})
    return reply["messages"][0]["content"]["text"]


def test_the_code_profile(tmp_path):
    rules = {"edit": {"*": "ask", "asked/*": "ask", "denied/*": "deny"}}
    root = make_project(tmp_path, {"permission": rules})
    with Mcp(root, "--profile", "code", "--trust") as client:
        tools = client.tools()
        assert len(json.dumps({"tools": list(tools.values())}, separators=(",", ":"))) <= 10_000
        assert {"find_references", "rename_symbol", "run_tests", "job", "stop_job"} <= set(tools)
        assert {"read_file", "search_files", "edit_file", "run_command", "task"}.isdisjoint(tools)
        assert tools["find_references"]["_meta"] == {"anthropic/alwaysLoad": True}
        for word in ("usages", "callers", "who calls", "call sites", "code navigation", "lsp"):
            assert word in tools["find_references"]["description"].lower()
        asking = {name for name, tool in tools.items() if not tool["annotations"]["readOnlyHint"]}
        assert asking == {
            *("rename_symbol", "move_file", "move_symbol", "undo_changes"),
            *("run_tests", "stop_job"),
        }

        instructions = client.info["instructions"]
        assert "grep" in instructions[:250] and "callers" in instructions[:250]
        assert len(instructions) < 2048
        prompts = [prompt_text(client, name) for name in ("plan", "build", "explore", "scout")]
        advice = [
            text_of(client.call("document_symbols", file="notes.txt")),
            text_of(client.call("document_symbols", file="missing/zzz.py")),
            text_of(client.call("find_references", symbol="no_such_name")),
        ]
        assert named_tools([instructions, tools, prompts, advice]) <= set(tools)
        assert "a text search" in advice[0] and "`find_references`" in prompts[0]
        assert "Build agent" not in prompts[0] and "todowrite" not in prompts[1]

        # This client shows no forms, so whatever runs was not asked about.
        assert not client.call("rename_symbol", symbol="Cart.total", new_name="cost")["isError"]
        assert "cart.cost()" in (root / "cart.py").read_text()
        for folder, says in (("asked", "needs approval"), ("denied", "Denied"), (".git", "git")):
            moved = client.call("move_file", path="notes.txt", new_path=f"{folder}/notes.txt")
            assert moved["isError"] and says in text_of(moved)


@pytest.fixture
def busy_project(tmp_path, programs):
    root = make_project(tmp_path, {"permission": {"bash": {"seq *": "allow", "sleep *": "allow"}}})
    (root / "wide.txt").write_text("".join(f'{n} "漢字" {"x" * 150}\n' for n in range(1500)))
    (root / "tall.txt").write_text("a\n" * 2500)
    (root / ".env").write_text("KEY=1\n")
    return root


def fits_every_client(result):
    text = text_of(result)
    return len(json.dumps(result, ensure_ascii=False).encode()) < 40_000 and text.count("\n") < 2000


def test_pages_forms_and_blank_arguments(busy_project):
    def decline(form):
        return {"action": "decline"}

    with Mcp(busy_project, "--trust", "--structured", on_form=decline) as client:
        for name in ("wide.txt", "tall.txt"):
            lines, offset = [], 1
            while offset:
                page = client.call("read_file", path=name, offset=offset)
                data = page.pop("structuredContent")
                lines += data["content"].split("\n")
                offset = data.get("next_offset")
                assert fits_every_client(page)
                assert not offset or text_of(page).endswith(f"more from offset={offset}]")
            assert lines == (busy_project / name).read_text().splitlines()
        asked_for = client.call("read_file", path="tall.txt", limit=2500)
        assert asked_for["structuredContent"]["end_line"] == 2500

        hits = client.call("search_files", pattern="0 ", path="wide.txt", context=5)
        shown = len(hits.pop("structuredContent")["matches"])
        assert fits_every_client(hits) and f"more from offset={shown}]" in text_of(hits)

        ran = client.call("run_command", command="seq 5000")
        del ran["structuredContent"]
        assert fits_every_client(ran) and text_of(ran).endswith("5000\n[Exit code 0]")
        saved, offset, whole = re.search(r'id="(\w+)"', text_of(ran))[1], 0, ""
        while offset is not None:
            page = client.call("job", id=saved, action="read", offset=offset)
            data = page.pop("structuredContent")
            whole, offset = whole + data["output"], data["next_offset"]
            assert fits_every_client(page)
        assert whole.split("\n")[:-1] == [str(number) for number in range(1, 5001)]

        started = client.call("run_command", command="sleep 30", background=True)
        stopped = client.call("job", id=started["structuredContent"]["job"], action="stop")
        assert stopped["structuredContent"]["state"] == "stopped"

        blanks = {"file": "", "path": "", "limit": 0, "offset": 0}
        for position in (0, 1):
            arguments = blanks | {"line": position, "column": position}
            uses = client.call("find_references", symbol="Cart.total", **arguments)
            assert text_of(uses).startswith("cart.py:7")
        assert "cart.py:1" in text_of(client.call("find_symbols", name="Cart", kind="any"))

        edit = {"old_string": "self.address", "new_string": "self.home"}
        refusal = text_of(client.call("edit_file", path="cart.py", **edit))
        what, why = client.forms[-1]["message"].split("\n")[:2]
        assert re.match(r"Edit cart\.py: - .*address.* \+ .*home", what) and len(what) < 80
        assert why == 'Why it asks: "edit": "ask" (built-in defaults)'
        assert "Do not repeat" in refusal and "--agent build" in refusal

        refusal = text_of(client.call("run_command", command="rm -rf no-such-folder"))
        what, why = client.forms[-1]["message"].split("\n")[:2]
        assert what == "rm -rf no-such-folder" and why.startswith("Why it asks: blacklist pattern")
        assert "Do not repeat" in refusal
        assert not re.search(r"blacklist\.patterns|--agent|kodine\.json", refusal)


def test_a_narrow_server_without_forms(busy_project):
    with Mcp(busy_project, "--tools", "read,bash") as client:
        tools = client.tools()
        assert set(tools) == {
            *("read_file", "list_changes", "run_command", "run_tests", "job", "stop_job")
        }
        assert named_tools([client.info["instructions"], tools]) <= set(tools)
        assert "a file listing" in text_of(client.call("read_file", path="."))
        for setting, refused in (
            ('"permission"', client.call("read_file", path=".env")),
            ('"blacklist.patterns"', client.call("run_command", command="rm -rf no-such-folder")),
        ):
            assert setting in text_of(refused)
            assert not re.search(r'kodine\.json|"allow"|leave ', text_of(refused))
        refusal = text_of(client.call("run_command", command="true"))
        assert "--agent build" in refusal and "--profile code" in refusal
        assert '"allow"' not in refusal


def test_a_long_test_run_and_a_prompt_that_comes_word_by_word(tmp_path, programs):
    root = make_project(tmp_path, {"tests": {"command": "sleep 30"}})
    words = ["add", "a", "discount", "to", "the", "cart"]
    with Mcp(root, "--profile", "code", "--wait", "1", "--trust", name="claude-code") as client:
        job = re.search(r'id="(\w+)"', text_of(client.call("run_tests")))[1]
        assert "Still running" in text_of(client.call("job", id=job))
        assert "Stopped" in text_of(client.call("stop_job", id=job))

        plan = next(p for p in client.request("prompts/list")["prompts"] if p["name"] == "plan")
        names = [argument["name"] for argument in plan["arguments"]]
        typed = " ".join(words)
        for arguments in (dict(zip(names, words, strict=False)), {"arguments": typed}):
            assert prompt_text(client, "plan", arguments).endswith(f"\n\n{typed}")
        assert "may be cut short" in prompt_text(client, "plan", dict.fromkeys(names, "word"))


def test_advice_names_a_tool_only_through_mention():
    """A bare name in a message would reach a client that lacks the tool."""
    core, bare, mentioned = Path(kodine.__file__).parent, [], set()
    layers = ("tools", "index", "workspace")
    for path in (path for layer in layers for path in core.glob(f"{layer}/**/*.py")):
        source = path.read_text()
        if not TOOL_NAME.search(source):
            continue
        mentioned.update(re.findall(r"mention\('(\w+)'\)", source))
        for function in ast.walk(ast.parse(source)):
            if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
                bare += (f"{path.name}: {text}" for text in sentences_in(function))
    assert [text for text in bare if TOOL_NAME.search(text.partition(": ")[2])] == []
    with addressing(Recipient(has_tool=lambda name: False)):
        assert mentioned and not named_tools([mention(name) for name in mentioned])


def sentences_in(node):
    """The literal texts below a node, apart from docstrings and what `with_mentions` is given."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or getattr(getattr(node, "func", None), "id", "") == "with_mentions":
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value:
        yield node.value
    for child in ast.iter_child_nodes(node):
        yield from sentences_in(child)
