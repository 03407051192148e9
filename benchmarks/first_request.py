"""Measures the time and memory that each model API costs, for the table in docs/model-options.md.

usage: python benchmarks/first_request.py [--runs N] [--no-bytecode] [API ...]

The first three figures are those of `kodine run`, from its spawn until a scripted server has its
first request. The last two are the CPU time of one request in a process that has made some before.
Every figure is a median.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import anyio
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from kodine.config.schema import Settings
from kodine.events import ToolCall
from kodine.providers import messages
from kodine.providers.models import Models
from support import wire_server
from support.command import KODINE
from support.scripted_model import ScriptedModel

APIS = {
    "chat": (ScriptedModel, "local/scripted"),
    "openrouter": (wire_server.OpenRouterServer, "openrouter/anthropic/claude-sonnet-5.5"),
    "ollama": (wire_server.OllamaServer, "ollama/llama3.2"),
    "responses": (wire_server.ResponsesServer, "openai/gpt-6.2-sol"),
    "anthropic": (wire_server.AnthropicServer, "anthropic/claude-sonnet-5-5"),
    "google": (wire_server.GeminiServer, "google/gemini-3.8-flash"),
}
WARM_REQUESTS = 10


def configuration(model, server):
    options = {"baseURL": server.base_url, "apiKey": "made-up"}
    return {"model": model, "provider": {model.partition("/")[0]: {"options": options}}}


def first_request(api, home, environment):
    """The wall seconds, CPU seconds and resident megabytes of one run at its first request."""
    server_type, model = APIS[api]
    figures, is_spawned = [], threading.Event()

    def respond(request):
        is_spawned.wait()
        process = psutil.Process(run.pid)
        cpu, memory = sum(process.cpu_times()[:4]), process.memory_info().rss / 2**20
        figures.append((time.perf_counter() - start, cpu, memory))
        return "Hello."

    with server_type(respond, models=[model.partition("/")[2]]) as server:
        config = home / "kodine.json"
        config.write_text(json.dumps(configuration(model, server)))
        command = [KODINE, "run", "Hi", "--quiet", "--root", home / "project", "--config", config]
        start = time.perf_counter()
        run = subprocess.Popen(
            command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        is_spawned.set()
        assert run.communicate()[0].strip() == b"Hello."
    return figures[0]


async def warm_request(api, calls):
    """The CPU seconds of a request with 25 tools, a 5 KB system prompt and 2 KB results."""
    server_type, model = APIS[api]
    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    tools = [messages.ToolSchema(f"tool_{n}", "Does a job. " * 30, schema) for n in range(25)]
    history = [messages.UserMessage("Hi")]
    for number in range(calls):
        call = ToolCall(f"call_{number}", "tool_0", {"path": "a.py"})
        history.append(messages.AssistantMessage(calls=(call,)))
        history.append(messages.ToolMessage(call.id, call.name, "a line.\n" * 250))
    request = messages.ModelRequest(model, "A rule. " * 625, history, tools)

    async def ignore(event):
        pass

    models, costs = Models(), []
    with server_type(lambda request: "Hello.", models=[model.partition("/")[2]]) as server:
        settings = Settings.model_validate(configuration(model, server))
        for _ in range(WARM_REQUESTS + 1):
            start = time.thread_time()  # The server runs in other threads.
            await models.reply(settings, request, ignore)
            costs.append(time.thread_time() - start)
        await models.aclose()
    return statistics.median(costs[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("apis", nargs="*", metavar="API", help=", ".join(APIS))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-bytecode", action="store_true", help="Python may not write any")
    arguments = parser.parse_args()
    print("| API | First request | CPU | Memory | Warm request | After 100 tool calls |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "project").mkdir()
        environment = {"HOME": folder, "PATH": os.environ["PATH"], "OLLAMA_HOST": ""}
        if arguments.no_bytecode:
            environment["PYTHONDONTWRITEBYTECODE"] = "1"
        else:
            environment["PYTHONPYCACHEPREFIX"] = str(home / "bytecode")
        for api in arguments.apis or APIS:
            # The first run fills the caches.
            runs = [first_request(api, home, environment) for _ in range(arguments.runs + 1)][1:]
            wall, cpu, memory = map(statistics.median, zip(*runs, strict=True))
            short, long = (anyio.run(warm_request, api, calls) * 1000 for calls in (0, 100))
            cells = f"{wall:.2f} s | {cpu:.2f} s | {memory:.0f} MB | {short:.0f} ms | {long:.0f} ms"
            print(f"| {api} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
