"""Measures Kodine beside its peers on Django, and prints the table for docs/performance.md.

usage: unshare -n python benchmarks/compare PEERS_FOLDER [GROUP ...] [--seed 1] [--count 15]
"""

import argparse
import math
import socket
import subprocess
import sys
import tempfile
from html import escape
from pathlib import Path

from bench import Bench, isolate

# isort: split
import agent_rows
import code_rows
import file_rows
import hook_rows
import memory_rows
import reference_rows
import scale_rows
import turn_rows

GROUPS = {
    "start": file_rows.start,
    "files": file_rows.files,
    "hook": hook_rows.before_a_tool,
    "hook-check": hook_rows.after_an_edit,
    "first": reference_rows.first,
    "references": reference_rows.references,
    "edits": reference_rows.edits,
    "memory": memory_rows.memory,
    "code": code_rows.code,
    "serena": code_rows.serena,
    "completeness": code_rows.completeness,
    "agents": agent_rows.agents,
    "turns": turn_rows.turns,
    "copies": scale_rows.copies,
    "worktree": scale_rows.worktree,
    "rounds": scale_rows.rounds,
}
NO_PEER = ("the limit", "one copy", "a whole build", "after 200", "no pruning")
CHART = Path(__file__).parents[2] / "docs/images/performance.svg"


def chart(rows):
    """Kodine's figure over the peer's, on a log scale. Bars to the left are wins."""
    rows = [row for row in rows if row.share and row.peer not in NO_PEER]
    even, height, parts = 720, 24 * len(rows) + 36, []
    for number, row in enumerate(rows):
        ratio, y = row.ours / row.theirs, 24 * number + 28
        end, colour = even + 130 * math.log10(ratio), "#d82" if row.is_missed else "#2a7"
        label = escape(f"{row.measure.replace('`', '')} ({row.peer})")
        parts += [
            f'<text x="440" y="{y + 13}" text-anchor="end">{label}</text>',
            f'<rect x="{min(end, even):.0f}" y="{y}" width="{abs(end - even):.0f}" height="17" '
            f'fill="{colour}"/><text x="{max(end, even) + 6:.0f}" y="{y + 13}">{ratio:.2g}</text>',
        ]
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 {height}" font-size="13" '
        f'font-family="sans-serif"><rect width="840" height="{height}" fill="#fff"/>'
        '<text x="830" y="16" text-anchor="end">Kodine over the peer; less is better, and orange '
        f'missed its target</text><path d="M{even} 24V{height}" stroke="#555"/>'
        f"{''.join(parts)}</svg>\n"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("peers", type=Path, help="the folder that benchmarks/run filled")
    parser.add_argument("groups", nargs="*", help=f"by default all of: {', '.join(GROUPS)}")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=15, help="how many names a row draws")
    options = parser.parse_intermixed_args()
    groups = options.groups
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"There is no group {min(unknown)}. Choose from {', '.join(GROUPS)}.")
    if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]:
        sys.exit("Run this under `unshare -n`, so that the peers have no network.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    django, rows = Path.home() / ".cache/kodine-corpora/django", []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        bench = Bench(django, options.peers.resolve(), Path(scratch), options.seed, options.count)
        isolate(bench.scratch)
        print("| Measure | Kodine | Beside | Ratio | Target |\n|---|---|---|---|---|")
        for group in groups or GROUPS:
            for row in GROUPS[group](bench):
                print(row, flush=True)
                rows.append(row)
    if not groups:
        CHART.write_text(chart(rows))
    return int(any(row.is_missed for row in rows))


sys.exit(main())
