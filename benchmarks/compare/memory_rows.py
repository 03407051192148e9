"""Memory over the process tree, after mixed work and during a wide rename."""

from answers import ask, flaws_row, not_listed
from bench import Row, Usage, memory_mb, served

HEAVY = ("Model.save", "QuerySet.filter", "BaseCache.get")
RENAMED = "SimpleTestCase"


def mixed_queries(bench):
    """Returns 25 calls, each as a tool and its arguments."""
    heavy = [bench.corpus.named(symbol) for symbol in HEAVY]
    common, rare = bench.draw("common", 7, heavy), bench.draw("rare", 9)
    queries = [("find_references", name.target) for name in (*heavy, *common[:5], *rare[:4])]
    queries += [("find_symbols", {"name": name.word}) for name in rare[4:6]]
    for name in common[5:]:
        path, line = min(name.uses)
        queries.append(("find_definition", {"symbol": name.word, "file": path, "line": line}))
    for symbol in ("BaseCache", "Model"):
        queries.append(("find_implementations", bench.corpus.named(symbol).target))
    queries += [("find_callees", name.target) for name in heavy[:2]]
    queries += [("trace_call_chains", name.target) for name in rare[6:8]]
    return [
        *queries,
        ("change_impact", {"symbol": "Paginator.page"}),
        ("find_dead_code", {"file": rare[8].path}),
        ("project_map", {}),
    ]


def memory(bench):
    root = bench.indexed("kodine")
    with served(root, "--structured") as client:
        flaws = [
            (f"{tool} {arguments}", ask(client, tool, **arguments).flaw)
            for tool, arguments in mixed_queries(bench)
        ]
        held = memory_mb(client.process.pid)
        yield Row(f"Memory after {len(flaws)} mixed queries", "MB", held, "the limit", 150, 1)
        target = bench.corpus.named(RENAMED).target
        with Usage(client.process.pid) as usage:
            renamed = ask(client, "rename_symbol", new_name="PlainCase9", dry_run=True, **target)
    yield Row(f"Peak memory in a rename of `{RENAMED}`", "MB", usage.peak_mb, "the limit", 300, 1)
    mentions = bench.corpus.mentions[RENAMED]
    sites = [(path, line) for path, lines in mentions.items() for line in lines]
    flaws.append(("rename_symbol", renamed.flaw or not_listed(sites, renamed.hits)))
    yield flaws_row("Mixed queries and the rename", flaws)
