"""How the index grows: with ten copies of Django, a second worktree, and over 1,000 edits."""

import re
import statistics
from collections import Counter
from dataclasses import replace

from answers import ask, flaw_in_references, flaws_row, ripgrep_seconds
from bench import Row, answer, cpu_seconds, disk_mb, memory_mb, served, warmed
from questions import module_of

from support.command import KODINE, git, write

PROBE = {"only/lone.py": "class Lonely: ...\n", "only/use.py": "from lone import Lonely\n"}


def set_apart(bench, root, folder, name):
    """Respells a name in one copy alone, so that it has the same hits among any number of them."""
    for path in {name.path, *bench.corpus.mentions[name.word]}:
        file = root / folder / path
        file.write_bytes(re.sub(rf"\b{name.word}\b".encode(), rb"\g<0>_9", file.read_bytes()))
    uses = {(folder + path, line) for path, line in name.uses}
    # The class of a method may be among the respelt names, so the question leaves it out.
    return replace(name, symbol=f"{name.word}_9", path=folder + name.path, uses=uses)


def not_respellable(corpus):
    """Returns the names whose word is also a module's, or is declared twice in their file."""
    modules = {part for name in corpus.names for part in module_of(name.path).split(".")}
    counts = Counter((name.path, name.word) for name in corpus.names)
    return [n for n in corpus.names if n.word in modules or counts[n.path, n.word] > 1]


def at_size(bench, copies):
    """Returns the figures for so many copies, and each question's number of hits and its flaw."""
    root, folder = bench.tree(f"times{copies}", copies), "copy0/" if copies > 1 else ""
    # An index that stores files by their content would read equal copies only once.
    for file in root.rglob("*.py"):
        file.write_bytes(file.read_bytes() + f"# {file.relative_to(root).parts[0]}\n".encode())
    drawn = [bench.opener, *bench.draw("rare", 2 * bench.count, not_respellable(bench.corpus))]
    opener, *names = (set_apart(bench, root, folder, name) for name in drawn)
    with bench.empty_cache() as cache:
        cpu, disk = cpu_seconds([KODINE, "index"], root), disk_mb(cache)
        with warmed(root, opener) as client:
            symbols = [ask(client, "find_symbols", name=name.word) for name in names[::2]]
            uses = {name: ask(client, "find_references", **name.target) for name in names[1::2]}
            memory = memory_mb(client.process.pid)
            flaws = [a.flaw or ("" if a.hits else "not found") for a in symbols]
            flaws += [flaw_in_references(client, root, name, a) for name, a in uses.items()]
    times = [statistics.median(a.seconds for a in each) * 1000 for each in (symbols, uses.values())]
    words = [name.word for name in (*names[::2], *names[1::2])]
    totals = [found.data.get("total") for found in (*symbols, *uses.values())]
    return [cpu, disk, memory, *times], list(zip(words, totals, flaws, strict=True))


def copies(bench):
    measures = [("index CPU", "s", 12), ("index disk", "MB", 12), ("memory", "MB", 12)]
    measures += [("a first `find_symbols`", "ms", 2), ("a first `find_references`", "ms", 2)]
    (small, small_answers), (large, large_answers) = at_size(bench, 1), at_size(bench, 10)
    for (name, unit, share), one, ten in zip(measures, small, large, strict=True):
        yield Row(f"Ten copies: {name}", unit, ten, "one copy", one, share)
    flaws = [
        (word, flaw or other_flaw or ("" if one == ten else f"{ten} hits, and {one} in one copy"))
        for (word, one, flaw), (_, ten, other_flaw) in zip(
            small_answers, large_answers, strict=True
        )
    ]
    yield flaws_row("Ten copies", flaws)


def worktree(bench):
    root, second = bench.tree("repository"), bench.scratch / "worktree"
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(root, *step)
    with bench.empty_cache():
        whole = cpu_seconds([KODINE, "index"], root)
        git(root, "worktree", "add", "-q", "--detach", str(second))
        again = cpu_seconds([KODINE, "index"], second)
        yield Row("Index of a new worktree, CPU", "s", again, "a whole build", whole, 1 / 10)
        names, flaws = bench.draw("common", min(bench.count, 5)), []
        with warmed(second, bench.opener) as client:
            answers = [ask(client, "find_references", **name.target) for name in names]
            for name, found in zip(names, answers, strict=True):
                flaws.append((name.symbol, flaw_in_references(client, second, name, found)))
    # This row shows whether the quick build only put its work off.
    ours = statistics.median(found.seconds for found in answers) * 1000
    theirs = statistics.median(ripgrep_seconds(second, name.word) for name in names) * 1000
    yield Row("References of a common name there, median", "ms", ours, "`rg -w`", theirs, 1)
    yield flaws_row("A new worktree", flaws)


def rounds(bench):
    root, sizes = bench.tree("rounds"), []
    write(root, PROBE)
    padding = (root / "django/core/paginator.py").read_text()
    with served(root, "--agent", "build") as client:
        for number in range(1000):
            content = f"{padding}\nfrom lone import Lonely\ndef round{number}(): Lonely()\n"
            answer(client, "write_file", path="only/edited.py", content=content)
            assert f"in round{number}:" in answer(client, "find_references", symbol="Lonely")
            sizes.append(memory_mb(client.process.pid))
    early, late = statistics.median(sizes[100:200]), statistics.median(sizes[-100:])
    yield Row("Memory after 1,000 edits and queries", "MB", late, "after 200", early, 1.1)
