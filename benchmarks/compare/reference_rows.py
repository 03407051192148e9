"""References that were not asked for before: with no index, with one, and after an edit."""

import ast
import json
import random
import subprocess
import sys
import time
from dataclasses import replace
from statistics import median

from answers import CUT_SHORT, ask, flaw_in_references, flaws_row, not_listed, ripgrep_seconds
from bench import Row, served, settle, warmed
from file_rows import BARE_SERVER, to_tool_list
from questions import FUNCTIONS, module_of
from ty_server import started_ty, ty_references

from support.command import KODINE

HARDEST = ("QuerySet.get", "Model.delete")
"""These are always among the common names."""
NOTICE_SECONDS = 0.1
"""An edit by another program must be seen this soon."""


def first_over_mcp(bench, name):
    root = bench.tree("kodine")
    with bench.empty_cache():
        started = time.perf_counter()
        with served(root, "--structured") as client:
            first = ask(client, "find_references", **name.target)
            return time.perf_counter() - started, flaw_in_references(client, root, name, first)


def first_by_command(bench, name):
    argv = [KODINE, "call", "find_references", "--json", "limit=5000"]
    argv += [f"{key}={value}" for key, value in name.target.items()]
    with bench.empty_cache():
        started = time.perf_counter()
        done = subprocess.run(argv, cwd=bench.tree("kodine"), capture_output=True, text=True)
        took = time.perf_counter() - started
    if done.returncode:
        return took, f"refused: {done.stdout}{done.stderr}"
    data = json.loads(done.stdout)
    is_whole_list = len(data["locations"]) == data["total"]
    missing = not_listed(name.uses, data["locations"]) if is_whole_list else ""
    return took, next(filter(CUT_SHORT.search, data["notes"]), missing)


def first_by_ty(bench, name):
    bench.tree("ty")
    started = time.perf_counter()
    with started_ty(bench) as server:
        ty_references(bench, server, name)
        return time.perf_counter() - started


def first(bench):
    """Times a new process with nothing cached. Most of a project's names are rare ones."""
    root, bare, flaws = bench.tree("kodine"), [sys.executable, "-c", BARE_SERVER], []
    for kind, count, targets in (("any", bench.count, (1.5, 1)), ("common", 3, (None, None))):
        times = []
        for name in bench.draw(kind, min(count, bench.count)):
            mcp, mcp_flaw = first_over_mcp(bench, name)
            command, command_flaw = first_by_command(bench, name)
            times.append((mcp, to_tool_list(root, bare), command, first_by_ty(bench, name)))
            flaws += [(name.symbol, mcp_flaw), (f"kodine call, {name.symbol}", command_flaw)]
        mcp, start, command, ty = map(median, zip(*times, strict=True))
        title = f"first references of {'any' if kind == 'any' else 'a common'} name, nothing cached"
        yield Row(f"Spawn to {title}", "s", mcp, "a bare server", start, targets[0])
        yield Row(f"`kodine call` to {title}", "s", command, "ty", ty, targets[1])
    yield flaws_row("First references", flaws)


def common_names(bench):
    hardest = [bench.corpus.named(symbol) for symbol in HARDEST]
    return [*hardest, *bench.draw("common", bench.count, hardest)]


def beside_ripgrep(title, names, ours, theirs, share, worst_share):
    """Yields a row for the medians, and one for the name with the worst ratio."""
    yield Row(
        f"{title}, median", "ms", median(ours) * 1000, "`rg -w`", median(theirs) * 1000, share
    )
    name, mine, other = max(zip(names, ours, theirs, strict=True), key=lambda t: t[1] / t[2])
    title = f"{title}, at worst (`{name.symbol}`)"
    yield Row(title, "ms", mine * 1000, "`rg -w`", other * 1000, worst_share)


def references(bench):
    root = bench.indexed("kodine")
    kinds = [
        ("rare", bench.draw("rare", bench.count), 0.25, None),
        ("common", common_names(bench), 1, 1),
    ]
    answers, plain = {}, {}
    with warmed(root, bench.opener) as client:
        for name in (name for _, names, _, _ in kinds for name in names):
            answers[name] = ask(client, "find_references", **name.target)
            plain[name] = ripgrep_seconds(root, name.word)
        # The checks come last, since they ask for more and might prepare a later answer.
        flaws = [(n.symbol, flaw_in_references(client, root, n, a)) for n, a in answers.items()]
    with started_ty(bench) as server:
        ty_references(bench, server, bench.opener)
        ty = {name: ty_references(bench, server, name) for name in answers}
    for kind, names, *shares in kinds:
        title, ours = f"References of a {kind} name", [answers[name].seconds for name in names]
        yield from beside_ripgrep(title, names, ours, [plain[name] for name in names], *shares)
        theirs = median(ty[name][0] for name in names)
        yield Row(f"{title}, median", "ms", median(ours) * 1000, "ty", theirs * 1000, None)
    yield flaws_row("References", flaws)
    if missed := [name.symbol for name, (_, has_missed) in ty.items() if has_missed]:
        print(f"ty missed known uses of {', '.join(missed)}.", file=sys.stderr)


def returns_in(source):
    """Returns the statements that give a function's value and fill one line."""
    lines = source.split(b"\n")
    found = {
        node.lineno: node
        for function in ast.walk(ast.parse(source))
        if isinstance(function, FUNCTIONS)
        for node in ast.walk(function)
        if isinstance(node, ast.Return) and node.value and node.lineno == node.end_lineno
    }
    return [node for line, node in found.items() if lines[line - 1].lstrip().startswith(b"return ")]


def edit(file, name, changes_return, dice):
    """Adds a use of `name` above a `return`, and returns its line. A stale answer will lack it."""
    lines = (source := file.read_bytes()).split(b"\n")
    node = dice.choice(returns_in(source))
    indent = " " * node.col_offset
    if changes_return:
        lines[node.lineno - 1] = f"{indent}return [{ast.unparse(node.value)}]".encode()
    use = f"from {module_of(name.path)} import {name.word}"
    if "." in name.symbol:
        use = f"eval('unknown').{name.word}"
    lines.insert(node.lineno - 1, f"{indent}{use}".encode())
    file.write_bytes(b"\n".join(lines))
    return node.lineno


def edits(bench):
    """Edits another widely imported file before each question, and every third time a return."""
    root, dice = bench.indexed("kodine"), random.Random(bench.seed)
    names = common_names(bench)
    files = (p for p in bench.corpus.most_imported() if returns_in((root / p).read_bytes()))
    originals = {path: (root / path).read_bytes() for _, path in zip(names, files, strict=False)}
    paths = dice.sample(list(originals), len(names))
    added, ours, theirs, flaws = {}, [], [], []
    try:
        with warmed(root, bench.opener) as client:
            for number, (name, path) in enumerate(zip(names, paths, strict=True)):
                added[path] = edit(root / path, name, number % 3 == 0, dice)
                time.sleep(NOTICE_SECONDS)
                answer = ask(client, "find_references", **name.target)
                uses = {(p, n + 1 if n >= added.get(p, n + 1) else n) for p, n in name.uses}
                moved = replace(name, uses={*uses, (path, added[path])})
                flaw = flaw_in_references(client, root, moved, answer)
                flaws.append((f"{name.symbol} after {path}:{added[path]}", flaw))
                ours.append(answer.seconds)
                # Work that the edit left in the background would slow ripgrep, and flatter Kodine.
                settle(client.process.pid, 0.3)
                theirs.append(ripgrep_seconds(root, name.word))
    finally:
        for path, content in originals.items():
            (root / path).write_bytes(content)
    yield from beside_ripgrep(
        "References of a common name after an edit", names, ours, theirs, 2, 2
    )
    yield flaws_row("References after an edit", flaws)
