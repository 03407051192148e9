"""The ty language server, as a peer."""

import sys
import time
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "navigation/oracles"))
from lsp_client import LanguageServer, Spot


def started_ty(bench):
    argv = [str(bench.peers / "ty/bin/ty"), "server"]
    return closing(LanguageServer(bench.tree("ty"), argv, {"logLevel": "error"}, {}))


def ty_references(bench, server, name):
    """Returns the seconds that ty takes to list a name's references, and whether it missed any."""
    root, at = bench.tree("ty"), Spot(name.path, name.line, name.column)
    server.open(name.path, "python", (root / name.path).read_text(encoding="utf-8"))
    started = time.perf_counter()
    hits = server.ask("references", at, context={"includeDeclaration": True})
    took = time.perf_counter() - started
    assert hits, f"ty found nothing for {name}"
    found = {(hit["uri"], hit["range"]["start"]["line"] + 1) for hit in hits}
    return took, any(((root / path).as_uri(), line) not in found for path, line in name.uses)
