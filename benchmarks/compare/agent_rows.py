"""The ACP agent beside OpenCode, on a scripted model that answers at once."""

import statistics
import time
from itertools import pairwise
from pathlib import Path

from bench import Row, memory_mb, settle, stop

from support.acp_client import choose
from support.command import KODINE, write
from support.peer import Peer
from support.scripted_model import ScriptedModel

READS = 15


class UncheckedModel(ScriptedModel):
    """A server that checks no request, since that time would count as the agent's."""

    def refusal(self, sent):
        return None


def measure(root, argv, read):
    """Seconds to a new session, ms from one model request to the next, and MB after the turn."""
    arrivals = []

    def respond(request):
        if not request.get("tools"):
            return "A title"
        arrivals.append(time.perf_counter())
        return [read(len(arrivals))] if len(arrivals) <= READS else "Done."

    with UncheckedModel(respond) as model:
        provider = {"options": {"baseURL": model.base_url}, "models": {"scripted": {}}}
        for name, more in (("kodine", {}), ("opencode", {"npm": "@ai-sdk/openai-compatible"})):
            settings = {"model": "local/scripted", "provider": {"local": provider | more}}
            write(Path.home(), {f".config/{name}/{name}.json": settings})
        started = time.perf_counter()
        editor = Peer(argv, root, {"session/request_permission": choose("once")})
        try:
            editor.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
            session = editor.request("session/new", {"cwd": str(root), "mcpServers": []})[
                "sessionId"
            ]
            opening = time.perf_counter() - started
            settle(editor.process.pid)
            prompt = [{"type": "text", "text": "Read it"}]
            editor.request("session/prompt", {"sessionId": session, "prompt": prompt})
            memory = memory_mb(editor.process.pid)
        finally:
            stop(editor)
    (Path.home() / ".config/kodine/kodine.json").unlink()
    assert "Paginator" in str([r for r in model.requests if r.get("tools")][-1]["messages"][-1])
    return opening, statistics.median(b - a for a, b in pairwise(arrivals)) * 1000, memory


def agents(bench):
    file, ours, theirs = "django/core/paginator.py", [], []
    for _ in range(3):
        ours.append(
            measure(
                bench.tree("kodine"),
                [KODINE, "acp"],
                lambda n: ("read_file", {"path": file, "limit": 30 + n}),
            )
        )
        root = bench.tree("opencode")
        theirs.append(
            measure(
                root,
                [bench.program("opencode"), "acp"],
                lambda n, path=str(root / file): ("read", {"filePath": path, "limit": 30 + n}),
            )
        )
    measures = [
        ("ACP: spawn to `session/new`", "s", 0.6),
        ("ACP: model to `read_file` to model", "ms", 1 / 5),
        ("ACP: memory after a turn", "MB", 1 / 3),
    ]
    for place, (name, unit, share) in enumerate(measures):
        mine, other = (statistics.median(run[place] for run in runs) for runs in (ours, theirs))
        yield Row(name, unit, mine, "OpenCode", other, share)
