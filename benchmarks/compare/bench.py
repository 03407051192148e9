"""What every measurement shares: scratch trees, clients, clocks and process totals."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.mcp_client import Mcp

QUIET = {
    "SERENA_USAGE_REPORTING": "false",
    "DO_NOT_TRACK": "1",
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    "CODEGRAPH_NO_DOWNLOAD": "1",
    "CODEGRAPH_MCP_TOOLS": "search,callers",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_PURE": "1",
    "OLLAMA_HOST": "",
}


@dataclass(frozen=True)
class Row:
    """Lower is better. The target is met if `ours` is at most `share` of `theirs`."""

    measure: str
    unit: str
    ours: float
    peer: str
    theirs: float
    share: float | None

    @property
    def is_missed(self):
        return self.share is not None and self.ours > self.theirs * self.share

    def __str__(self):
        verdict = ""
        if self.share is not None:
            verdict = f"at most {self.share:.3g}: {'**missed**' if self.is_missed else 'met'}"
        values = [
            f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
            for value in (self.ours, self.theirs)
        ]
        ratio = f"{self.ours / self.theirs:.3g}"
        cells = (self.measure, f"{values[0]} {self.unit}", f"{self.peer} {values[1]} {self.unit}")
        return f"| {' | '.join([*cells, ratio, verdict])} |"


@dataclass(frozen=True)
class Bench:
    django: Path
    peers: Path
    scratch: Path

    def tree(self, name, copies=1):
        """A copy of Django for one program alone, since the peers write into theirs."""
        root = self.scratch / name
        for number in range(0 if root.exists() else copies):
            shutil.copytree(self.django, root / f"copy{number}" if copies > 1 else root)
        return root

    def program(self, name):
        return str(self.peers / "node_modules/.bin" / name)

    def clear_cache(self):
        shutil.rmtree(Path.home() / ".cache/kodine", ignore_errors=True)


@contextmanager
def served(root, *arguments, argv=None):
    client = Mcp(root, *arguments, argv=argv)
    try:
        yield client
    finally:
        stop(client)


def stop(client):
    """Ends the peer and its own children, some of which would stay."""
    family = _family(client.process.pid)
    with suppress(subprocess.TimeoutExpired):
        client.close()
    for process in family:
        with suppress(psutil.Error):
            process.kill()


def answer(client, tool, **arguments):
    result = client.begin("tools/call", {"name": tool, "arguments": arguments}).result(900)
    assert not result.get("isError"), result
    return result["content"][0]["text"]


def seconds(action):
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def median_ms(action, times=21):
    action()
    return statistics.median(seconds(action) for _ in range(times)) * 1000


def cpu_seconds(argv, cwd):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(argv, cwd=cwd, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def memory_mb(pid):
    return sum(process.memory_info().rss for process in _family(pid)) / 1e6


def disk_mb(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def is_busy(pid):
    def spent():
        total = 0
        for process in _family(pid):
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total

    before = spent()
    time.sleep(2)
    return abs(spent() - before) > 0.1


def settle(pid):
    """Waits until background work has ended."""
    while is_busy(pid):
        pass


def isolate(scratch):
    (scratch / "home").mkdir()
    for name in [name for name in os.environ if name.startswith("XDG_") or "API_KEY" in name]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.update(QUIET, HOME=str(scratch / "home"))
    os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)


def _family(pid):
    with suppress(psutil.Error):
        return [(process := psutil.Process(pid)), *process.children(recursive=True)]
    return []
