"""What every measurement shares: scratch trees, clients, clocks and process totals."""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import psutil
from questions import Corpus

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.command import KODINE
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
    seed: int
    count: int
    """How many names a row draws."""

    @cached_property
    def corpus(self):
        return Corpus(self.django, "django")

    @property
    def opener(self):
        """The name that a server is asked about before any timed question."""
        return self.corpus.named("Paginator")

    def draw(self, kind, count, besides=()):
        return self.corpus.draw(kind, count, self.seed, [self.opener, *besides])

    def tree(self, name, copies=1):
        """A copy of Django for one program alone, since the peers write into theirs."""
        root = self.scratch / name
        for number in range(0 if root.exists() else copies):
            shutil.copytree(self.django, root / f"copy{number}" if copies > 1 else root)
        return root

    def program(self, name):
        return str(self.peers / "node_modules/.bin" / name)

    def indexed(self, name):
        root = self.tree(name)
        subprocess.run([KODINE, "index"], cwd=root, check=True, capture_output=True)
        return root

    @contextmanager
    def empty_cache(self):
        """Gives the programs that start in the block a cache folder of their own."""
        with tempfile.TemporaryDirectory(dir=self.scratch, ignore_cleanup_errors=True) as folder:
            os.environ["XDG_CACHE_HOME"] = folder
            try:
                yield Path(folder)
            finally:
                del os.environ["XDG_CACHE_HOME"]


class Usage:
    """Samples a process tree's memory and CPU time while a block runs."""

    def __init__(self, pid):
        self.peak_mb = 0.0
        self._pid, self._cpu, self._ended = pid, {}, threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self):
        self._sample()
        self._thread.start()
        return self

    def __exit__(self, *failure):
        self._ended.set()
        self._thread.join()
        self._sample()

    @property
    def cpu_seconds(self):
        return sum(self._cpu.values())

    def _watch(self):
        while not self._ended.wait(0.025):
            self._sample()

    def _sample(self):
        total = 0
        for process in _family(self._pid):
            with suppress(psutil.Error):
                total += process.memory_info().rss
                self._cpu[process.pid] = sum(process.cpu_times()[:2])
        self.peak_mb = max(self.peak_mb, total / 1e6)


@contextmanager
def served(root, *arguments, argv=None):
    client = Mcp(root, *arguments, argv=argv)
    try:
        yield client
    finally:
        stop(client)


@contextmanager
def warmed(root, name):
    """Yields a server with structured results that has answered about `name`, and is now idle."""
    with served(root, "--structured") as client:
        answer(client, "find_references", **name.target)
        time.sleep(2)
        settle(client.process.pid)
        yield client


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
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(argv, cwd=cwd, **pipes) as process, Usage(process.pid) as usage:
        output, _ = process.communicate()
    assert process.returncode == 0, output
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    waited_for = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    # The system's total leaves out any worker that its parent did not wait for.
    return max(waited_for, usage.cpu_seconds)


def memory_mb(pid):
    with Usage(pid) as usage:
        pass
    return usage.peak_mb


def disk_mb(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def is_busy(pid, interval=2):
    def spent():
        total = 0
        for process in _family(pid):
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:4])
        return total

    before = spent()
    time.sleep(interval)
    return abs(spent() - before) > 0.05 * interval


def settle(pid, interval=2):
    """Waits until background work has ended."""
    while is_busy(pid, interval):
        pass


def isolate(scratch):
    """Clears the environment, and gives every program an empty home folder."""
    (scratch / "home").mkdir(exist_ok=True)
    path = os.pathsep.join([os.environ["PATH"], str(Path(sys.executable).parent)])
    os.environ.clear()
    os.environ.update(QUIET, HOME=str(scratch / "home"), PATH=path, LANG="C.UTF-8")


def _family(pid):
    with suppress(psutil.Error):
        return [(process := psutil.Process(pid)), *process.children(recursive=True)]
    return []
