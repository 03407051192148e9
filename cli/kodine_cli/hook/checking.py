"""Tells what a client's own edit broke, with the checks that follow Kodine's own writes."""

import gc
from collections.abc import Sequence
from pathlib import Path

from kodine.config.options import ConfigOptions
from kodine.events import Change, Origin
from kodine.workspace.spelling import real_path
from kodine.workspace.text import one_line
from kodine_cli.hook.earlier_content import committed, leads_to, reported, undone
from kodine_cli.hook.events import Call, Event
from kodine_cli.hook.needs import edited_files, patches_of
from kodine_cli.hook.project_rules import ProjectRules
from kodine_cli.hook.snapshots import content_of, may_read, take_snapshots


def check_edit(
    event: Event,
    calls: Sequence[Call],
    rules: ProjectRules,
    options: ConfigOptions,
    agent: str | None,
) -> str:
    """Lines for the model. Empty if all was checked, and nothing broke."""
    files = edited_files(calls)
    before = {path: None for path, is_new in files.items() if is_new} | take_snapshots(event, files)
    changes, notes = [], []
    for path in files:
        name = rules.workspace.display(path)
        try:
            if not may_read(path, rules):
                raise OSError(0, "the permission rules protect it")
            after = content_of(path)
        except OSError as error:
            notes.append(f"[Not checked: {name} ({error.strerror}).]")
            continue
        if len(files) == 1:
            # The client's account beats a snapshot, as the file can change while the user is asked.
            before |= reported(event, path)
        if path not in before:
            before[path], stand_in = _rebuilt(event, calls, path, after)
            if stand_in:
                notes.append(f"[The text of {name} before the edit is not known, so {stand_in}.]")
        if before[path] != after:
            changes.append(Change(path, before[path], after))
    broken = _run_checks(changes, options, agent) if changes else ""
    return "\n".join(filter(None, [broken, *map(one_line, notes)]))


def _rebuilt(
    event: Event, calls: Sequence[Call], path: Path, after: bytes | None
) -> tuple[bytes | None, str]:
    """The content before the edit. If it is only a stand-in, also the words that say so."""
    patches = [
        patch
        for call in calls
        for patch in patches_of(call)
        if patch.hunks and patch.source and real_path(patch.source) == path
    ]
    if after is not None and (before := undone(event, patches, after)) is not None:
        return before, ""
    if (before := committed(path)) is None:
        return None, "uses of the names that it lost were not looked for"
    return before, "" if leads_to(event, before, after) else "it was compared with the last commit"


def _run_checks(changes: list[Change], options: ConfigOptions, agent: str | None) -> str:
    import anyio

    from kodine.host import open_host
    from kodine.tools.refactor.breakage import what_broke
    from kodine.tools.user import Nobody
    from kodine.workspace.recipient import Recipient, addressing

    async def check() -> str:
        async with open_host(options) as host:
            ctx = await host.context(Origin("kodine hook", agent), host.new_caller(), Nobody())
            paths = [change.path for change in changes]
            ctx = ctx.at(paths[0])
            ctx.checkouts.note_written(paths)
            # The client may have the hook without Kodine's server.
            with ctx.workspace.displaying(), addressing(Recipient(has_tool=lambda name: False)):
                return await what_broke(changes, {path.as_posix() for path in paths}, ctx)

    gc.freeze()
    gc.enable()
    return anyio.run(check)
