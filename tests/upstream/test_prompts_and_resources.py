"""Other servers' prompts, resources and instructions, through the MCP face and under the rules."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import kodine
from kodine.errors import UsageError
from kodine.upstream.prompts import UpstreamPrompt
from kodine.workspace.storage import project_data
from support.command import configure, eventually, write
from support.mcp_client import ERAS, Mcp, accept, text_of
from support.peer import RpcError
from support.systems import HAS_SYMLINKS


def library(*arguments):
    return {
        "command": [sys.executable, str(Path(__file__).with_name("library_server.py")), *arguments]
    }


def read(client, uri):
    result = client.request("resources/read", {"uri": uri})
    while "inputRequests" in result:
        result = client.request("resources/read", {"uri": uri} | client.answering(result))
    assert result["contents"][0]["uri"] == uri
    return " ".join(part.get("text") or part["blob"] for part in result["contents"])


def refusal(client, method, **params):
    with pytest.raises(RpcError) as caught:
        client.request(method, params)
    return caught.value


def listed(client, method, field, key):
    return [entry[key] for entry in client.request(method)[field]]


def uris(client):
    return listed(client, "resources/list", "resources", "uri")


def prompts(client):
    return [name for name in listed(client, "prompts/list", "prompts", "name") if "_" in name]


def link_from(client, server):
    content = client.call(f"{server}_link")["content"]
    return next(block["uri"] for block in content if block["type"] == "resource_link")


@pytest.fixture(autouse=True)
def private(root):
    write(root, {"private/n.txt": "the secret", "open.txt": "open text", ".env": "the secret"})


@pytest.mark.parametrize("era", ERAS)
def test_they_pass_through_and_obey_the_rules(root, era):
    settings = {"mcp": {"a": library("a")}, "permission": {"read": {"private/*": "deny"}}}
    configure(settings)
    with Mcp(root, era=era, on_form=accept(), name="opencode") as client:
        one_server_passes_through_unchanged(client)
        files_keep_their_rules(client, root)
        changes_are_announced(client)
        settings["mcp"]["b"] = library("b", "broken")
        configure(settings)
        assert "Some resources of" in eventually(
            lambda: (said := str(client.call("b_link"))).count("disk is gone") and said
        )
        settings["mcp"]["b"] = library("b")
        configure(settings)
        two_servers_are_not_confused(client)

        configure(
            settings | {"permission": {"a_*": "ask"}, "tools": {"b_link": False, "b_change": False}}
        )
        assert prompts(client) == ["a_greet", "a_leak", "a_new"] and "b://own" not in uris(client)
        for uri in ("b://own", "kodine://b/note://shared", "kodine://b/"):
            assert "No MCP server" in refusal(client, "resources/read", uri=uri).message
        assert "no prompt" in refusal(client, "prompts/get", name="b_leak").message
        assert read(client, "a://own") == "a://own of a" and "a://own" in str(client.forms[-1])

        configure(settings | {"permission": {"?_*": "deny", "a_link": "allow"}})
        assert (prompts(client), uris(client)) == ([], [])
        assert "?_*" in refusal(client, "resources/read", uri="a://own").message
    log = map(json.loads, (project_data(root) / "activity.jsonl").read_text().splitlines())
    decisions = {line["decision"] for line in log if line["tool"] == "a_read_resource"}
    assert {"allow", "approved", "deny"} <= decisions


def one_server_passes_through_unchanged(client):
    info = client.info if client.era == "handshake" else client.request("server/discover")
    assert info["instructions"].startswith("Code tools")
    assert info["capabilities"]["resources"] == {"listChanged": True, "subscribe": True}
    assert info["instructions"].count("Ask a nicely.") == 1
    assert "nicely" not in str(client.call("a_link"))
    assert "a_read_resource" not in client.tools()

    greet = next(p for p in client.request("prompts/list")["prompts"] if p["name"] == "a_greet")
    assert greet["arguments"] == [{"name": "who", "required": True}, {"name": "mood"}]
    got = client.request("prompts/get", {"name": "a_greet", "arguments": {"who": "7"}})
    assert got["messages"][0]["content"]["text"] == 'a greets {"who": "7"}'
    assert "`who` is missing" in refusal(client, "prompts/get", name="a_greet").message
    asked = {
        "ref": {"type": "ref/prompt", "name": "a_greet"},
        "argument": {"name": "who", "value": ""},
    }
    assert client.request("completion/complete", asked)["completion"]["values"] == ["a greet"]

    assert uris(client) == ["note://shared", "a://own"]
    assert read(client, link_from(client, "a")) == "note://unlisted of a"
    assert read(client, "page://picture") == "aW1hZ2U="
    assert refusal(client, "resources/read", uri="page://missing").code == -32002
    assert refusal(client, "resources/list", cursor="nonsense").code == -32602


def files_keep_their_rules(client, root):
    assert read(client, (root / "open.txt").as_uri()) == "open text"
    if HAS_SYMLINKS:
        (root / "link").symlink_to("private")
    path = root.as_uri().removeprefix("file://")
    for uri in (
        f"file://{path}/private/n.txt",
        f"FILE://{path}/%70rivate/../private/n.txt",
        f"kodine://a/file://{path}/{'link' if HAS_SYMLINKS else 'private'}/n.txt",
        f"file://localhost{path}/private/n.txt?x",
        f"file://{root / 'private' / 'n.txt'}",
        "file://private/n.txt",
        "file:///private/n.txt",
    ):
        assert "private/*" in refusal(client, "resources/read", uri=uri).message, uri
    unasked = read(client, "page://folder") + str(client.request("prompts/get", {"name": "a_leak"}))
    assert "the secret" not in unasked and unasked.count("left this file out") == 2
    assert not client.forms
    assert read(client, (root / ".env").as_uri()) == "the secret" and len(client.forms) == 1


def changes_are_announced(client):
    uri, forbidden = "note://shared", "file://private/n.txt"
    if client.era == "handshake":
        client.request("resources/subscribe", {"uri": uri})
        assert "do not allow" in refusal(client, "resources/subscribe", uri=forbidden).message
    else:
        wanted = {"promptsListChanged": True, "resourcesListChanged": True}
        wanted["resourceSubscriptions"] = [uri, forbidden]
        stream = client.begin("subscriptions/listen", {"notifications": wanted})
        (first,) = eventually(lambda: client.received("notifications/subscriptions/acknowledged"))
        assert first["notifications"]["resourceSubscriptions"] == [uri]
    client.messages.clear()
    client.call("a_change")
    assert eventually(lambda: client.received("notifications/resources/updated"))[0]["uri"] == uri
    for kind in ("prompts", "resources"):
        eventually(lambda kind=kind: client.received(f"notifications/{kind}/list_changed"))
    eventually(lambda: "a_new" in prompts(client) and "a://new" in uris(client))
    if client.era == "handshake":
        client.request("resources/unsubscribe", {"uri": uri})
    else:
        client.notify("notifications/cancelled", {"requestId": stream.id})
    eventually(lambda: text_of(client.call("a_link")).startswith("[]"))


def two_servers_are_not_confused(client):
    eventually(lambda: "b://own" in uris(client))
    shared = [uri for uri in uris(client) if uri.endswith("shared")]
    assert [read(client, uri) for uri in shared] == ["note://shared of a", "note://shared of b"]
    assert " or ".join(shared) in refusal(client, "resources/read", uri="note://shared").message
    templates = listed(client, "resources/templates/list", "resourceTemplates", "uriTemplate")
    for name, template in zip("ab", templates, strict=True):
        assert read(client, link_from(client, name)) == f"note://unlisted of {name}"
        assert read(client, template.format(id=1)) == f"page://1 of {name}"
        assert read(client, f"{name}://own") == f"{name}://own of {name}"


def test_instructions_that_are_late_or_would_be_cut_come_with_a_result(root, programs):
    slow = {"command": ["if_go", *library("slow")["command"]]}
    configure({"mcp": {"slow": slow, "long": library("long", "many"), "off": library("off")}})
    with Mcp(root, "--tools", "read,slow_*,long_link", era="raw") as client:
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}}
        claude = {"clientInfo": {"name": "claude-code", "version": "1"}}
        instructions = client.request("initialize", hello | claude)["instructions"]
        client.notify("notifications/initialized")
        assert "nicely" not in instructions and '"off"' not in instructions
        assert "kodine://slow/" in instructions and "kodine://long/" in instructions
        assert '"slow" is not available' in instructions
        (root / "go").touch()
        assert "Ask slow nicely." in read(client, "kodine://slow/")
        first = client.request("resources/list")
        second = client.request("resources/list", {"cursor": first["nextCursor"]})
        assert len({r["uri"] for r in first["resources"] + second["resources"]}) == 1506
        assert "nextCursor" not in second and "off_greet" not in prompts(client)
        results = "".join(str(client.call("read_file", path="open.txt")) for _ in range(2))
        assert [results.count(f"Ask {n} nicely") for n in ("slow", "long", "off")] == [1, 1, 0]


@pytest.mark.anyio
async def test_an_agent_reads_the_resources_of_a_server_with_no_tools(root):
    configure({"mcp": {"a": library("a", "bare")}})
    async with kodine.open_project(root, agent="explore") as project:
        listing = await project.call("a_read_resource")
        assert "a://own  A note" in listing.text and "page://{id}" in listing.text
        assert "page://1 of a" in (await project.call("a_read_resource", {"uri": "page://1"})).text
        assert (await project.call("a_read_resource", {"uri": "page://picture"})).images
        assert (await project.call("a_read_resource", {"uri": "kodine://b/page://1"})).is_error
        encoded = await project.call("a_read_resource", {"uri": "page://encoded"})
        assert encoded.text.endswith("some words")


@pytest.mark.parametrize(
    ("names", "typed", "expected"),
    [
        ("a", "it's all  one x=1", {"a": "it's all  one x=1"}),
        ("a b", '"New York" the rest x=1', {"a": "New York", "b": "the rest x=1"}),
        ("a b", "b='two words' first", {"a": "first", "b": "two words"}),
        ("a b", "", {}),
        ("a b", "a=1 b=2 extra", None),
    ],
)
def test_a_slash_commands_text_fills_a_prompts_arguments(names, typed, expected):
    entry = {"name": "p", "arguments": [{"name": name} for name in names.split()]}
    prompt = UpstreamPrompt(SimpleNamespace(name="my"), "my_p", entry)
    if expected is None:
        with pytest.raises(UsageError, match="no place for 'extra'"):
            prompt.arguments_from(typed)
    else:
        assert prompt.arguments_from(typed) == expected
