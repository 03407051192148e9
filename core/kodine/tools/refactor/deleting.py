"""Decides whether a symbol may be deleted, and words what still names it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kodine.errors import ToolError
from kodine.index.editing.edits import Site
from kodine.tools.code.by_name import MAY_STILL_BE_USED, by_name_note
from kodine.tools.code.unread import unread_uses
from kodine.workspace.recipient import mention
from kodine.workspace.text import one_line, some

if TYPE_CHECKING:
    from kodine.index.editing.symbol_edits import SymbolEdit
    from kodine.tools.refactor.workbench import Workbench

_MAX_SITES = 15
_UNNAMED = "It can also be used without its name; such uses are not listed."
_WAY_OUT = "To delete it anyway, pass force=true."


async def check_deletion(bench: "Workbench", edit: "SymbolEdit", *, force: bool) -> list[str]:
    """Raises ToolError while code may still use the symbol, unless forced. Gives the notes."""
    if (users := edit.users) is None:
        return []
    if users.coverage is None:
        return users.notes
    unread = await unread_uses(bench.ctx, bench.view, bench.screen, users.coverage)
    sure, possible, prose = (
        _shown(bench, sites) for sites in (users.sure, users.possible, users.prose)
    )
    in_files = [f"{file.path}:{file.hits[0][0]}" for file in unread.doubtful]
    unnamed = _UNNAMED if users.has_unnamed_uses else ""
    if (users.sure or users.possible or in_files or unread.hides_uses or unnamed) and not force:
        name = edit.title.rpartition(" ")[2]
        if users.sure:
            head = f"`{name}` is still used, so it was not deleted. Change these first:"
        else:
            head = f"`{name}` may still be used, so it was not deleted. Check these first:"
        lines = [f"{site.path}:{site.line}: {site.code}" for site in sure]
        lines += [f"{place} [not read as code]" for place in in_files]
        lines += [f"{site.path}:{site.line} [possible]: {site.code}" for site in possible]
        if len(lines) > _MAX_SITES:
            lines[_MAX_SITES:] = [
                f"[{len(lines) - _MAX_SITES} more; {mention('find_references')} lists them]"
            ]
        lines += [f"[{note}]" for note in (unnamed, unread.note, bench.screen.note()) if note]
        raise ToolError("\n".join(map(one_line, [head, *lines, _WAY_OUT])))
    mentions = [*_places(prose), *(file.path for file in unread.harmless)]
    remaining = (
        ("Uses that are now broken", _places(sure)),
        ("Possible uses that remain", [*in_files, *_places(possible)]),
        ("Still mentioned in comments, prose or other languages", mentions),
    )
    notes = [f"{heading} ({len(found)}): {some(found)}." for heading, found in remaining if found]
    return [
        *users.notes,
        *notes,
        unnamed,
        unread.note,
        by_name_note([edit.path], MAY_STILL_BE_USED),
    ]


def _shown(bench: "Workbench", sites: Sequence[Site]) -> list[Site]:
    """One for each line, in the files that the caller may read."""
    display = bench.ctx.workspace.display
    by_line = {(site.path, site.line): site for site in sites if bench.admits(site.path)}
    return [site._replace(path=display(site.path)) for site in by_line.values()]


def _places(sites: Sequence[Site]) -> list[str]:
    return [f"{site.path}:{site.line}" for site in sites]
