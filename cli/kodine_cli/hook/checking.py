"""Tells what a client's own edit broke, with the checks that follow Kodine's own writes."""

import gc
from collections.abc import Mapping
from pathlib import Path

from kodine.config.options import ConfigOptions
from kodine.events import Change, Origin
from kodine.workspace.text import one_line
from kodine_cli.hook.events import Event
from kodine_cli.hook.project_rules import ProjectRules
from kodine_cli.hook.snapshots import content_of, may_read, take_snapshots


def check_edit(
    event: Event,
    files: Mapping[Path, bool],
    rules: ProjectRules,
    options: ConfigOptions,
    agent: str | None,
) -> str:
    """Lines for the model. Empty if all was checked, and nothing broke.

    `files` says for each edited file whether the call itself called it new.
    """
    before = {path: None for path, is_new in files.items() if is_new} | take_snapshots(event, files)
    changes, notes = [], []
    for path in files:
        try:
            if not may_read(path, rules):
                raise OSError(0, "the permission rules protect it")
            after = content_of(path)
            if len(files) == 1:
                before |= _told_by(event, path, after, has_snapshot=path in before)
            if path not in before:
                raise OSError(0, "its text before the edit is not known")
            if before[path] != after:
                changes.append(Change(path, before[path], after))
        except OSError as error:
            name = rules.workspace.display(path)
            notes.append(one_line(f"[Not checked: {name} ({error.strerror}).]"))
    broken = _run_checks(changes, options, agent) if changes else ""
    return "\n".join(filter(None, [broken, *notes]))


def _told_by(
    event: Event, path: Path, after: bytes | None, *, has_snapshot: bool
) -> dict[Path, bytes | None]:
    """What the event says that the file held, if it does.

    The client's own account beats a snapshot, since the file can change while the user is asked.
    """
    response = event.response if isinstance(event.response, dict) else {}
    display = response.get("returnDisplay")
    told = display if isinstance(display, dict) else response
    if told.get("type") == "create" or told.get("isNewFile") is True:
        return {path: None}
    for name in ("originalFile", "original_file", "originalContent"):
        if isinstance(text := told.get(name), str) and text:
            return {path: text.encode(errors="replace")}
    if not has_snapshot and after and (undone := _undone(event, after)) is not None:
        return {path: undone}
    return {}


def _undone(event: Event, after: bytes) -> bytes | None:
    """The content without the call's replacements, if each new text is in one place only."""
    edits = event.arguments.get("edits")
    for edit in reversed(edits if isinstance(edits, list) else [event.arguments]):
        old, new = edit.get("old_string"), edit.get("new_string")
        if not (isinstance(old, str) and isinstance(new, str) and new):
            return None
        if after.count(new.encode(errors="replace")) != 1:
            return None
        after = after.replace(new.encode(errors="replace"), old.encode(errors="replace"))
    return after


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
                return await what_broke(changes, set(map(str, paths)), ctx)

    gc.freeze()
    gc.enable()
    return anyio.run(check)
