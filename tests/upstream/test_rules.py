import json

import pytest

from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.gate import check, why_off
from kodine.host import open_host
from kodine.tools.user import Nobody
from support.command import configure, eventually, kodine, write

OWN_EDIT = {"agent": {"build": {"permission": {"edit": "allow"}}}}


@pytest.mark.anyio
async def test_decisions(root, small):
    cases = [
        (None, {}, {}, "allow", "ask"),
        ("build", {}, {}, "allow", "allow"),
        ("plan", {"my_*": "allow"}, {}, "allow", "ask"),
        ("plan", {}, {"agent": {"plan": {"permission": {"my_store": "allow"}}}}, "allow", "allow"),
        ("explore", {"my_*": "allow"}, {}, "allow", "deny"),
        (None, {"my_store": "allow"}, {}, "allow", "allow"),
        (None, {"edit": "allow"}, {}, "allow", "allow"),
        ("build", {"my_*": "deny", "my_search": "allow"}, {}, "allow", "deny"),
        ("build", {"edit": "deny"}, {}, "allow", "deny"),
        ("build", {"edit": "deny", "my_store": "allow"}, {}, "allow", "allow"),
        ("build", {"my_*": "deny", "edit": "allow"}, {}, "deny", "deny"),
        ("build", {"my_*": "ask"}, OWN_EDIT, "ask", "ask"),
        ("build", {}, {"tools": {"my_*": False}}, "deny", "deny"),
    ]
    async with open_host(ConfigOptions(root)) as host:
        for agent, rules, more, *expected in cases:
            configure({"mcp": {"my": small.entry}, "permission": rules, **more})
            ctx = await host.context(Origin("test", agent), host.new_caller(), Nobody())
            await host.connect(ctx, "my_search")
            tools = [host.tool(name, ctx) for name in ("my_search", "my_store")]
            assert [(await check(t, None, ctx)).action for t in tools] == expected, (agent, rules)
            assert [bool(why_off(t, ctx)) for t in tools] == [e == "deny" for e in expected]
            assert ctx.config.warnings == ()
    assert len(small.lines) == 1


def test_a_projects_server_waits_for_trust(root, small):
    write(root, {"kodine.json": {"mcp": {"my": small.entry}}})
    assert "not trusted" in kodine(root, "call", "my_search", "text=a").stderr
    assert small.lines == []
    done = kodine(root, "call", "my_search", "text=7", "count=7", "--json", "--trust")
    assert json.loads(done.stdout) == {"text": "7", "count": 7}


def test_the_commands_know_the_tools(root, small):
    rules = {"fs_read_file": "deny", "my_a.b": "deny"}
    configure({"mcp": {"my": small.entry}, "permission": rules})
    done = kodine(root, "permissions", "check", "my_store", "--json")
    assert (json.loads(done.stdout)["action"], done.stderr) == ("ask", "")
    assert '"my_store": "allow"' in kodine(root, "call", "my_store").stderr
    listing = eventually(
        lambda: "my_store" in (out := kodine(root, "tools", "--json").stdout) and out
    )
    rows = {row["name"]: row for row in json.loads(listing)}
    off = [row["description"] for n, row in rows.items() if n[:3] == "my_" and not row["enabled"]]
    assert off == ["About a.b"]
    assert "call store" not in small.lines
