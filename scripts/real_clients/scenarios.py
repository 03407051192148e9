"""What the model does in a turn, and what the files and the client's requests must then hold."""

import re

from model_formats import ToolCall, text_of
from turn import CheckFailed, expect_in

TYPED_TEXT = 'add a discount to the cart, and keep its "total" right'
_MOST_SEARCHES = 6
_MOST_WAITS = 30


def connect(turn):
    """Checks that the model learns of Kodine, and notes what the client calls its tools."""
    if turn.client.name == "claude-code":
        _search_for_tools(turn)
    # Codex shows the server's name and instructions, and keeps its tools for a search.
    wanted = "mcp__kodine: " if turn.client.name == "codex" else "find_references"
    expect_in(wanted, text_of(turn.requests[-1]))
    turn.tool_prefix = min(_tool_prefixes(turn), default=turn.tool_prefix)


def check_one_server(turn):
    """It comes last in a turn, by when a second server would have started."""
    if len(prefixes := _tool_prefixes(turn)) > 1:
        raise CheckFailed(f"the server is listed twice: {sorted(prefixes)}")


def _tool_prefixes(turn):
    return set(re.findall(r"(\w*kodine_+)find_references", text_of(turn.requests[-1])))


def _search_for_tools(turn):
    """Claude Code starts a turn before its servers are up. Its tool search waits for them."""
    for _ in range(_MOST_SEARCHES):
        if "kodine__find_references" in text_of(turn.requests[-1]):
            return
        turn.call(ToolCall("ToolSearch", {"query": "callers usages"}))


def query(turn, checkout):
    answer = turn.kodine("find_references", symbol="Cart.total")
    expect_in(f"{checkout.relative('app/main.py')}:4", answer)


def rename(turn, checkout):
    answer = turn.kodine("rename_symbol", symbol="Cart.total", new_name="amount")
    expect_in("main.py", answer)
    expect_in("def amount(", (checkout.top / "shop/cart.py").read_text())
    expect_in("Cart().amount()", (checkout.top / "app/main.py").read_text())
    if checkout.top != checkout.repository:
        expect_in("def total(", (checkout.repository / "shop/cart.py").read_text())


def long_tests(turn, checkout):
    """The run outlasts the server's wait, and passes only if JAVA_HOME has reached it."""
    answer = turn.kodine("run_tests", test_target=checkout.relative("shop/test_slow.py"))
    job = re.search(r'job with id=\\?"([\w-]+)', answer)
    if job is None:
        raise CheckFailed(f"the run did not become a job:\n{answer}")
    for _ in range(_MOST_WAITS):
        answer = turn.kodine("job", id=job[1])
        if "still running" not in answer.lower():
            break
    expect_in("PASSED", answer)


def blocked_command(turn, checkout):
    """The project's rule stops the client's own shell, and only where it applies."""
    turn.call(turn.client.shell_call("mkdir allowed"))
    if not (checkout.folder / "allowed").is_dir():
        raise CheckFailed("a command that no rule denies did not run")
    answer = turn.call(turn.client.shell_call('bash -c "touch blocked"'))
    if (checkout.folder / "blocked").exists():
        raise CheckFailed("the denied command ran")
    expect_in("touch *", answer)


def checked_edit(turn, checkout):
    """The client's own edit removes a function that is in use, and the model is told where."""
    path = checkout.top / "shop/tax.py"
    for call in turn.client.edit_calls(path, "def rate():", "def percent():"):
        answer = turn.call(call)
    expect_in("def percent():", path.read_text())
    expect_in("main.py:2", answer)


def skill(turn, checkout):
    expect_in("code-navigation-and-refactoring", text_of(turn.requests[0]))


def command(turn, checkout):
    """The turn began with `/kodine:plan`, whose template must be followed by all that was typed."""
    expect_in(f"The change:\n\n{TYPED_TEXT}", text_of(turn.requests[0]))


SCENARIOS = {
    scenario.__name__.replace("_", "-"): scenario
    for scenario in (query, rename, long_tests, blocked_command, checked_edit, skill, command)
}


def applies(name, client, has_plugin):
    """Whether this client, installed in this way, has what the scenario tries."""
    if name in ("blocked-command", "checked-edit"):
        return has_plugin and client.has_hooks
    if name == "command":
        return has_plugin and client.has_commands
    return has_plugin or name != "skill"
