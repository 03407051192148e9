"""The index as a whole, beside Serena, CodeGraph and ctags."""

import ast
import statistics
import time
from functools import partial
from pathlib import Path

from answers import ask, flaws_row, not_listed
from bench import (
    Row,
    answer,
    cpu_seconds,
    disk_mb,
    is_busy,
    seconds,
    served,
    settle,
    warmed,
)
from reference_rows import first_over_mcp

from support.command import KODINE, write

FILE = "django/core/paginator.py"
A_USER = "django/views/generic/list.py"
COLD = "Spawn to first references of `Paginator`, nothing cached"


def kodine_cold(bench):
    runs = [first_over_mcp(bench, bench.opener) for _ in range(5)]
    assert not any(flaw for _, flaw in runs), runs
    return statistics.median(took for took, _ in runs)


def serena_cold(bench):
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
        return first_seen[settled]


def codegraph(bench, names):
    root, program = bench.tree("codegraph"), bench.program("codegraph")
    started = time.perf_counter()
    cpu = cpu_seconds([program, "init"], root)
    with served(root, argv=[program, "serve", "--mcp"]) as client:
        assert "test" in answer(client, "codegraph_callers", symbol="Paginator", limit=100)
        cold = time.perf_counter() - started
        settle(client.process.pid)
        answer(client, "codegraph_search", query="Paginator")
        search = statistics.median(
            seconds(partial(answer, client, "codegraph_search", query=name.word)) for name in names
        )
    return cold, cpu, disk_mb(root / ".codegraph"), search


def outside_edits_missed(client, root, tries=20):
    missed = 0
    for number in range(tries):
        write(root, {"django/fresh.py": f"class Fresh{number}: ...\n"})
        time.sleep(0.1)
        missed += f"Fresh{number}" not in answer(client, "find_symbols", name=f"Fresh{number}")
    (root / "django/fresh.py").unlink()
    return missed


def serena(bench):
    yield Row(COLD, "s", kodine_cold(bench), "Serena", serena_cold(bench), None)


def code(bench):
    root, names = bench.tree("kodine"), bench.draw("any", bench.count)
    graph_cold, graph_cpu, graph_disk, graph_search = codegraph(bench, names)
    yield Row(COLD, "s", kodine_cold(bench), "CodeGraph", graph_cold, None)
    tags = cpu_seconds(["ctags", "-R", "--languages=Python", "-f", bench.scratch / "tags"], root)
    with bench.empty_cache() as cache:
        cpu, disk = cpu_seconds([KODINE, "index"], root), disk_mb(cache)
        yield Row("Whole index, CPU", "s", cpu, "CodeGraph", graph_cpu, 1)
        yield Row("Whole index, CPU", "s", cpu, "ctags", tags, None)
        yield Row("Whole index, disk", "MB", disk, "CodeGraph", graph_disk, 1 / 4)
        with warmed(root, bench.opener) as client:
            answers = {name: ask(client, "find_symbols", name=name.symbol) for name in names}
            missed = outside_edits_missed(client, root)
    search = statistics.median(found.seconds for found in answers.values())
    yield Row("`find_symbols`", "ms", search * 1000, "CodeGraph", graph_search * 1000, 1)
    flaws = [
        (name.symbol, found.flaw or not_listed([(name.path, name.line)], found.hits))
        for name, found in answers.items()
    ]
    yield flaws_row("`find_symbols`", flaws)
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
