"""Sorts out whose change is whose, when other calls ran beside a command."""

import os
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kodine.workspace.caller import Run
from kodine.workspace.journal.records import NOT_KEPT, Found
from kodine.workspace.system.process_tree import is_running

SHARED_TITLE = "Commands of several clients at once"


def has_company(db: sqlite3.Connection, run: Run, started: float) -> bool:
    """Whether another client's command has run at some time since `started`."""
    others = db.execute("SELECT process, ended FROM commands WHERE owner IS NOT ?", [run.owner])
    return any(ended > started if ended else is_running(process) for process, ended in others)


def less_others(
    db: sqlite3.Connection, found: Sequence[Found], since: int
) -> tuple[list[Found], dict[int, list[Path]]]:
    """Takes out what was recorded after step `since`. Also returns its files by shared run."""
    query = (
        "SELECT path, after, run, owner IS NULL AND title = ? FROM steps "
        "JOIN runs ON run = runs.number WHERE steps.number > ? ORDER BY steps.number"
    )
    latest = {path: rest for path, *rest in db.execute(query, (SHARED_TITLE, since))}
    ours: list[Found] = []
    shared: dict[int, list[Path]] = {}
    for step, before in found:
        if (other := latest.get(os.fsencode(step.path.as_posix()))) is None:
            ours.append((step, before))
            continue
        after, run, is_shared = other
        if is_shared:
            shared.setdefault(run, []).append(step.path)
        if after != step.after:
            # Going back to the content from before the command would undo the other call too.
            ours.append((replace(step, before=after and NOT_KEPT), None))
    return ours, shared
