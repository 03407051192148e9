"""No image, thinking block or MCP tool stops a conversation, in this process or a later one."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from kodine.errors import ModelError
from support import wire_server
from support.command import configure, kodine, write
from support.pictures import picture, pictures_in
from support.scripted_model import Failure, ScriptedModel, in_turn
from support.stage import is_from, talking, tools_of

pytestmark = pytest.mark.anyio

ODD = {"properties": {"$top": {"type": "integer"}, "filter[id]": {"type": "string"}}}
CLAUDE = wire_server.AnthropicServer, "anthropic/claude-sonnet-5-5"
GATEWAY = wire_server.OpenRouterServer, "openrouter/anthropic/claude-sonnet-5.5"
GEMINI = wire_server.GeminiServer, "google/gemini-2.5-flash"
CHAT = ScriptedModel, "desk/model"


def mcp_server(folder, names, schema=()):
    """The configuration entry of a server with these tools."""
    tools = [{"name": name, "inputSchema": {"type": "object", **dict(schema)}} for name in names]
    write(folder, {"tools.json": tools})
    program = Path(__file__).with_name("listing_server.py")
    command = [sys.executable, "-S", str(program), str(folder / "tools.json")]
    return {"type": "local", "command": command}


def serving(service, calls=(), **settings):
    """A strict server whose model makes the calls if the prompt is `Go`."""
    server_class, model = service

    def respond(request):
        last = server.accepted[-1]["messages"][-1]
        return list(calls) if last["role"] == "user" and last["content"] == "Go" else "Done."

    server = server_class(respond)
    provider, _, name = model.partition("/")

    def use():
        options = {"baseURL": server.base_url, "apiKey": "made-up"}
        entry = {"options": options, "models": {name: {"limit": {"context": 200_000}}}}
        hidden = {agent: {"disable": True} for agent in ("title", "summary")}
        configure({"model": model, "provider": {provider: entry}, "agent": hidden, **settings})

    return server, use


async def test_a_refused_image_stays_out_after_a_restart(root):
    write(root, {"bad.png": picture((13, 8)), "good.png": picture((20, 8))})
    server, use = serving(CHAT, [("read_file", {"path": "bad.png"})])
    answer = server.respond
    server.respond = lambda request: (
        Failure(400, "Bad image")
        if 13 in [p.width for p in pictures_in(request)]
        else answer(request)
    )
    with server:
        use()
        async with talking(root) as talk:
            await talk.say("Go")
        assert "without the image in a result of read_file" in talk.notices
        async with talking(root, latest=True) as talk:
            await talk.say("And @good.png")
    assert [[p.width for p in pictures_in(r)] for r in server.requests] == [[], [13], [], [20]]


async def test_rules_and_the_server_know_a_respelled_tool_by_its_own_names(root, tmp_path):
    calls = [("mcp_1password_ls", {"_top": "3"})]
    mcp = {"1password": mcp_server(tmp_path, ["ls"], ODD)}
    server, use = serving(CHAT, calls, mcp=mcp, permission={"1password_ls": "ask"})
    with server:
        use()
        async with talking(root) as talk:
            await talk.say("Go")
    [asked] = talk.person.asked
    assert json.loads(asked.detail) == {"$top": 3}
    assert server.accepted[-1]["messages"][-1]["content"] == 'Ran ls with {"$top": 3}'


@pytest.mark.parametrize("setting", ["auto", "never"])
async def test_too_many_tools_are_left_out_with_a_notice(root, tmp_path, setting):
    mcp = {"crm": mcp_server(tmp_path, [f"t{number}" for number in range(111)])}
    server, use = serving(CHAT, mcp=mcp, tool_search=setting)
    server.expect("tool_count")
    with server:
        use()
        async with talking(root) as talk:
            await talk.say("Hello")
    listed = tools_of(server.accepted[-1])
    assert len(listed) <= 128 and "read_file" in listed
    assert ("search_tools" in listed) == (setting == "auto")
    assert "are left out" in talk.notices


async def test_a_prompt_that_was_too_long_does_not_stop_the_next(root, stage):
    overflow = Failure(400, {"error": {"code": "context_length_exceeded", "message": "too long"}})
    stage.script = lambda request: overflow if "word " * 40_000 in str(request) else "Done."
    stage.configure(window=32_000)
    async with talking(root) as talk:
        with pytest.raises(ModelError, match="does not fit"):
            await talk.say("word " * 40_000)
        assert (await talk.say("Never mind")).text == "Done."


async def test_the_prompt_is_never_left_out_though_a_note_follows_it(root, stage):
    def respond(request):
        # A named sub-agent reports in a user message of its own, after the prompt.
        is_refused = not is_from(request, "explore") and "forbidden" in str(request)
        return Failure(400) if is_refused else "Done."

    stage.script = respond
    stage.configure()
    async with talking(root) as talk:
        with pytest.raises(ModelError, match="rejected the request"):
            await talk.say("Ask @explore about a forbidden word")


async def test_a_refused_text_is_kept_out_of_a_compaction_too(root, stage):
    stage.expect_trials()
    write(root, {"a.txt": "forbidden"})
    answers = in_turn([("read_file", {"path": "a.txt"})], "Long. " * 2000)
    stage.script = lambda request: Failure(400) if "forbidden" in str(request) else answers(request)
    stage.configure()
    async with talking(root) as talk:
        for prompt in ("Read it", "More", "/compact"):
            await talk.say(prompt)
    [request] = stage.asked("compaction")
    assert "Result of read_file: [This text was left out" in str(request)
    assert "forbidden" not in str(request)


def run(root, *arguments):
    done = kodine(root, "run", "--yes", *arguments)
    assert (done.returncode, done.stdout.strip()) == (0, "Done."), done.stderr
    assert "Warning" not in done.stderr
    return done.stderr


@pytest.mark.thorough
@pytest.mark.parametrize("service", [CLAUDE, GATEWAY])
def test_the_command_goes_from_plan_to_build(root, service):
    server, use = serving(service)
    server.expect("thinking_stale")
    with server:
        use()
        run(root, "Plan it", "--agent", "plan")
        assert "without the reasoning" in run(root, "Do it", "--continue", "--agent", "build")
        run(root, "More", "--continue", "--agent", "build")
    assert server.refused == ["thinking_stale"]


@pytest.mark.thorough
@pytest.mark.parametrize("service", [CLAUDE, GEMINI])
def test_the_command_reads_tall_images_and_calls_odd_tools(root, tmp_path, service):
    write(root, {"a.png": picture((40, 9000)), "b.png": picture((20, 8500))})
    calls = [("read_file", {"path": name}) for name in ("a.png", "b.png")]
    calls.append(("mcp_1password_ls", {"_top": 3, "filter_id_": "a"}))
    server, use = serving(service, calls, mcp={"1password": mcp_server(tmp_path, ["ls"], ODD)})
    with server:
        use()
        run(root, "Go")
        run(root, "More", "--continue")
    assert len(pictures_in(server.requests[-1])) == 10 and "Ran ls" in str(server.requests[-1])


@pytest.mark.thorough
def test_the_command_shows_no_warning_of_a_library(root):
    script = (
        "import atexit, warnings; from kodine_cli.main import main; "
        "atexit.register(warnings.warn, 'For programmers'); main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "--version"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
