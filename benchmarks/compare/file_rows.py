"""Start-up, the tool list, reading and searching."""

import json
import statistics
import subprocess
import sys
import time
from functools import partial

from bench import Row, answer, median_ms, served, settle

from support.command import KODINE

BARE_SERVER = """
from mcp.server import MCPServer
server = MCPServer("bare")
server.tool(name="echo")(lambda text: text)
server.run()
"""


def to_tool_list(root, argv):
    started = time.perf_counter()
    with served(root, argv=argv) as client:
        client.tools()
        return time.perf_counter() - started


def start(bench):
    root, bare = bench.tree("kodine"), [sys.executable, "-c", BARE_SERVER]
    pairs = [(to_tool_list(root, None), to_tool_list(root, bare)) for _ in range(21)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    yield Row("Spawn to `tools/list`", "s", ours, "a bare server", theirs, 1.15)
    yield tool_list(root, "Default tool list", None, 18)
    yield tool_list(root, "Tool list of `--profile code`", [KODINE, "mcp", "--profile", "code"], 10)


def tool_list(root, title, argv, limit):
    with served(root, argv=argv) as client:
        tools = list(client.tools().values())
    size = len(json.dumps(tools, separators=(",", ":"))) / 1000
    return Row(f"{title}, {len(tools)} tools", "KB", size, "the limit", limit, 1)


def in_turns(*actions, each=3):
    """Each one's median, taken in turns so that a slow spell of the machine hits all alike."""
    rounds = [[median_ms(action, each) for action in actions] for _ in range(9)]
    return map(statistics.median, zip(*rounds, strict=True))


def files(bench):
    root, path = bench.tree("kodine"), "django/core/paginator.py"
    search = partial(
        subprocess.run, ["rg", "-n", "-i", "paginator", "."], cwd=root, capture_output=True
    )
    with (
        served(root) as ours,
        served(root, argv=[bench.program("mcp-server-filesystem"), root]) as theirs,
    ):
        time.sleep(2)
        settle(ours.process.pid)
        searching, plain = in_turns(
            partial(answer, ours, "search_files", pattern="paginator"), search
        )
        yield Row("`search_files`", "ms", searching, "ripgrep", plain, 1.3)
        reading, plain = in_turns(
            partial(answer, ours, "read_file", path=path),
            partial(answer, theirs, "read_text_file", path=str(root / path)),
            each=41,
        )
        yield Row("`read_file`", "ms", reading, "filesystem server", plain, 2)
