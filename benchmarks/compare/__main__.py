"""Measures Kodine beside its peers on Django, and prints the table for docs/performance.md.

usage: unshare -n python benchmarks/compare PEERS_FOLDER [GROUP ...]
"""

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
import scale_rows

GROUPS = {
    "start": file_rows.start,
    "files": file_rows.files,
    "code": code_rows.code,
    "completeness": code_rows.completeness,
    "agents": agent_rows.agents,
    "copies": scale_rows.copies,
    "rounds": scale_rows.rounds,
}
NO_PEER = ("the limit", "one copy", "after 200")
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


def main(peers, *groups):
    if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]:
        sys.exit("Run this under `unshare -n`, so that the peers have no network.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    django, rows = Path.home() / ".cache/kodine-corpora/django", []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        bench = Bench(django, Path(peers).resolve(), Path(scratch))
        isolate(bench.scratch)
        print("| Measure | Kodine | Beside | Ratio | Target |\n|---|---|---|---|---|")
        for group in groups or GROUPS:
            for row in GROUPS[group](bench):
                print(row, flush=True)
                rows.append(row)
    if not groups:
        CHART.write_text(chart(rows))
    return int(any(row.is_missed for row in rows))


sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
