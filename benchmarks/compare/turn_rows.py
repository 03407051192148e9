"""What a long scripted turn sends to the model, beside OpenCode and beside no pruning."""

import json
import os.path
import shutil
from dataclasses import dataclass
from pathlib import Path

from bench import Row, stop
from turn_scripts import MIXES, STEPS, script

from support.acp_client import choose
from support.command import KODINE, write
from support.peer import Peer
from support.scripted_model import Failure, Reply, ScriptedModel

LIMIT = {"context": 128_000, "output": 20_000}
"""With these, both programs summarise at 108,000 tokens."""
CACHED_PRICE = 0.1
SUMMARY = "The agent has read and changed part of Django, and is to go on. " * 50


@dataclass(frozen=True)
class Sent:
    """In thousands of tokens, over every request of the turn."""

    tokens: float
    cost: float
    """The same, with each cached token counted as a tenth."""


def prompt_of(request):
    """A request's text in the order in which providers cache it."""
    return json.dumps([request.get("tools"), request["messages"]])


def total(requests):
    tokens, cost, previous = 0, 0, ""
    for request in requests:
        prompt, cached = prompt_of(request), 0
        # A request for a title or a summary shares no prefix, and leaves the turn's cache alone.
        if request.get("tools"):
            cached = len(os.path.commonprefix([previous, prompt]))  # noqa: RUF071
            previous = prompt
        tokens += len(prompt) / 4
        cost += (len(prompt) - cached * (1 - CACHED_PRICE)) / 4
    return Sent(tokens / 1000, cost / 1000)


def play(root, argv, replies, **settings):
    """Runs one turn over ACP, and checks that every step ran."""
    remaining = iter(replies)

    def respond(request):
        size = len(prompt_of(request)) // 4
        if size > LIMIT["context"]:
            return Failure(400, {"error": {"code": "context_length_exceeded", "message": "Long"}})
        if not request.get("tools"):
            return Reply(SUMMARY if size > 5000 else "A title", prompt_tokens=size)
        remark, calls = next(remaining, ("Done.", []))
        return Reply(remark, calls=calls, prompt_tokens=size)

    with ScriptedModel(respond) as model:
        options = {"baseURL": model.base_url, "apiKey": "dummy"}
        provider = {"options": options, "models": {"scripted": {"limit": LIMIT}}}
        name = Path(argv[0]).name
        if name == "opencode":
            provider["npm"] = "@ai-sdk/openai-compatible"
        settings |= {"model": "local/scripted", "provider": {"local": provider}}
        write(Path.home(), {f".config/{name}/{name}.json": settings})
        editor = Peer(argv, root, {"session/request_permission": choose("once")})
        try:
            editor.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
            session = editor.request("session/new", {"cwd": str(root), "mcpServers": []})
            prompt = [{"type": "text", "text": "Review the code, and note what you have checked."}]
            turn = {"sessionId": session["sessionId"], "prompt": prompt}
            editor.begin("session/prompt", turn).result(900)
        finally:
            stop(editor)
            (Path.home() / f".config/{name}/{name}.json").unlink()
            shutil.rmtree(root)
    updates = [sent["update"] for sent in editor.received("session/update")]
    ended = [update for update in updates if update.get("status") in ("completed", "failed")]
    # A command may find nothing and exit with 1, which is still a step that ran.
    failed = [u for u in ended if u["status"] == "failed" and "[Exit code 1]" not in str(u)]
    assert not failed and len({update["toolCallId"] for update in ended}) == STEPS, failed
    return total(model.requests)


def fresh_copy(bench):
    """Django's package without its translations, since each turn edits the files."""
    root, translations = bench.scratch / "turn", shutil.ignore_patterns("*.po", "*.mo")
    shutil.copytree(bench.django / "django", root / "django", ignore=translations)
    return root


def kodine_turn(bench, steps, **settings):
    replies = [(step.remark, [step.kodine]) for step in steps]
    return play(fresh_copy(bench), [KODINE, "acp"], replies, **settings)


def opencode_turn(bench, steps):
    root, replies = fresh_copy(bench), []
    for step in steps:
        tool, arguments = step.opencode
        if "filePath" in arguments:
            arguments = arguments | {"filePath": str(root / arguments["filePath"])}
        replies.append((step.remark, [(tool, arguments)]))
    return play(root, [bench.program("opencode"), "acp"], replies)


def turns(bench):
    for number, mix in enumerate(MIXES):
        steps = script(bench.django, mix, bench.seed + number)
        ours, theirs = kodine_turn(bench, steps), opencode_turn(bench, steps)
        unpruned = kodine_turn(bench, steps, compaction={"prune": False})
        name, unit = f"{STEPS} steps of {mix}", "k tokens"
        yield Row(f"{name}: tokens sent", unit, ours.tokens, "OpenCode", theirs.tokens, 0.5)
        yield Row(f"{name}: tokens sent", unit, ours.tokens, "no pruning", unpruned.tokens, None)
        yield Row(f"{name}: cost with a cache", unit, ours.cost, "OpenCode", theirs.cost, None)
        yield Row(f"{name}: cost with a cache", unit, ours.cost, "no pruning", unpruned.cost, 1)
