"""The index, beside Serena, CodeGraph and ctags."""

import ast
import statistics
import time
from pathlib import Path

from bench import (
    Row,
    answer,
    cpu_seconds,
    disk_mb,
    is_busy,
    median_ms,
    memory_mb,
    seconds,
    served,
    settle,
)

from support.command import KODINE, write

FILE = "django/core/paginator.py"
A_USER = "django/views/generic/list.py"


def kodine_cold(bench):
    bench.clear_cache()
    started = time.perf_counter()
    with served(bench.tree("kodine")) as client:
        assert A_USER in answer(client, "find_references", symbol="Paginator", limit=500)
        return time.perf_counter() - started


def serena(bench):
    root, server = bench.tree("serena"), bench.program("pyright-langserver")
    settings = {"web_dashboard": False, "projects": []}
    settings["ls_specific_settings"] = {"python": {"ls_path": server}}
    write(Path.home(), {".serena/serena_config.yml": settings})
    write(root, {".serena/project.yml": {"project_name": "django", "language_servers": ["python"]}})
    argv = [bench.peers / "serena/bin/serena", "start-mcp-server", "--project", root]
    argv += ["--enable-web-dashboard", "false", "--agent-interface", "tools"]
    started = time.perf_counter()
    with served(root, argv=argv) as client:

        def references():
            target = {"name_path": "Paginator", "relative_path": FILE}
            return answer(client, "find_referencing_symbols", **target)

        # An early answer may be partial. The first right one equals the one that it settles on.
        first_seen = {}
        while not first_seen or is_busy(client.process.pid):
            first_seen.setdefault(references(), time.perf_counter() - started)
        first_seen.setdefault(settled := references(), time.perf_counter() - started)
        assert A_USER in settled
        cold = first_seen[settled]
        return cold, median_ms(references, 7), memory_mb(client.process.pid)


def codegraph(bench):
    root, program = bench.tree("codegraph"), bench.program("codegraph")
    started = time.perf_counter()
    cpu = cpu_seconds([program, "init"], root)
    with served(root, argv=[program, "serve", "--mcp"]) as client:
        assert "test" in answer(client, "codegraph_callers", symbol="Paginator", limit=100)
        cold = time.perf_counter() - started
        settle(client.process.pid)
        search = median_ms(lambda: answer(client, "codegraph_search", query="Paginator"))
    return cold, cpu, disk_mb(root / ".codegraph"), search


def outside_edits_missed(client, root, tries=20):
    missed = 0
    for number in range(tries):
        write(root, {"django/fresh.py": f"class Fresh{number}: ...\n"})
        time.sleep(0.1)
        missed += f"Fresh{number}" not in answer(client, "find_symbols", name=f"Fresh{number}")
    (root / "django/fresh.py").unlink()
    return missed


def code(bench):
    root = bench.tree("kodine")
    cold = statistics.median(kodine_cold(bench) for _ in range(5))
    serena_cold, serena_references, serena_memory = serena(bench)
    graph_cold, graph_cpu, graph_disk, graph_search = codegraph(bench)
    first = "Spawn to first right references, nothing cached"
    yield Row(first, "s", cold, "Serena", serena_cold, 1 / 20)
    yield Row(first, "s", cold, "CodeGraph", graph_cold, 1 / 12)

    bench.clear_cache()
    cpu, disk = cpu_seconds([KODINE, "index"], root), disk_mb(Path.home() / ".cache/kodine")
    tags = cpu_seconds(["ctags", "-R", "--languages=Python", "-f", bench.scratch / "tags"], root)
    yield Row("Whole index, CPU", "s", cpu, "CodeGraph", graph_cpu, 1 / 5)
    yield Row("Whole index, CPU", "s", cpu, "ctags", tags, None)
    yield Row("Whole index, disk", "MB", disk, "CodeGraph", graph_disk, 1 / 8)

    with served(root) as client:
        time.sleep(2)
        settle(client.process.pid)
        symbols = median_ms(lambda: answer(client, "find_symbols", name="Paginator"))
        once = seconds(lambda: answer(client, "find_references", symbol="Paginator")) * 1000
        again = median_ms(lambda: answer(client, "find_references", symbol="Paginator"))
        memory = memory_mb(client.process.pid)
        yield Row("Warm `find_symbols`", "ms", symbols, "CodeGraph", graph_search, 1)
        yield Row("Warm `find_references`", "ms", again, "Serena", serena_references, 1 / 25)
        yield Row(
            "The same, asked for the first time", "ms", once, "Serena", serena_references, None
        )
        yield Row("Memory, warm", "MB", memory, "Serena", serena_memory, 1 / 5)
        missed = outside_edits_missed(client, root)
        yield Row("Outside edits not seen after 100 ms", "edits", missed, "of", 20, 0)


def calls_of(method, root):
    """Where Python's own parser sees a call of any method with this name."""
    for path in root.rglob("*.py"):
        if f".{method}(".encode() in (source := path.read_bytes()):
            for node in ast.walk(ast.parse(source)):
                if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == method:
                    yield str(path.relative_to(root)), node.func.end_lineno


def completeness(bench):
    root = bench.tree("kodine")
    with served(root, "--structured") as client:

        def hits(tool, symbol):
            return client.call(tool, symbol=symbol, limit=500)["structuredContent"]["locations"]

        found = {
            (h["path"], h["line"]) for h in hits("find_references", "QuerySet.select_for_update")
        }
        calls = list(calls_of("select_for_update", root))
        missed = sum(call not in found for call in calls)
        yield Row("Calls of `select_for_update` not listed", "calls", missed, "of", len(calls), 0)
        missed = abs(12 - len(hits("find_implementations", "BaseCache")))
        yield Row("Subclasses of `BaseCache` miscounted", "classes", missed, "of", 12, 0)
