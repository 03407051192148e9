"""project_map: the files and symbols that the rest of the project leans on, within a budget."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.deadline import Deadline
from kodine.index.facts import Symbol
from kodine.index.languages import LANGUAGE_NAMES
from kodine.index.lookup import Name, exact_matches
from kodine.index.unread import unread_programs
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, project_needs, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.by_name import by_name_note
from kodine.tools.code.locations import GENERATED_LABEL, after_name, generated_field
from kodine.tools.code.progress import with_progress
from kodine.tools.files.missing import not_found_in_project
from kodine.workspace.paths import Workspace
from kodine.workspace.recipient import mention
from kodine.workspace.text import one_line, scrub, shorten, some

if TYPE_CHECKING:
    from kodine.index.insight.repo_map import FileOutline, SymbolOutline
    from kodine.index.insight.usage_counts import UsageCounts
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.view import View

_MAX_NAMES = 10
_MATCHES_A_NAME = 3
_MAX_SIGNATURE = 60
_FOLDERS = 14
_CHARACTERS_FOR_THE_COUNT = 40
_SHARE_OF_TIME_FOR_RESOLVING = 1 / 3


class Arguments(Shape):
    path: str = Field(".", description="File or folder to centre on.")
    names: str = Field("", description="Symbols to centre on, with commas.")
    size: int = Field(6000, ge=1000, le=100_000, description="Most characters; default 6000.")


class MappedSymbol(Shape):
    name: str
    kind: str
    line: int
    users: int
    members: list[str]


class MappedFile(Shape):
    path: str
    users: int
    """How many other files surely use it."""
    symbols: list[MappedSymbol]
    generated: bool = False


class Map(Shape):
    files: list[MappedFile]
    total: int
    notes: list[str]


class _Request(NamedTuple):
    place: str
    """The file or folder to centre on, as the index names it."""
    symbols: list[Symbol]
    size: int
    notes: list[str]


class ProjectMap(Tool[Arguments]):
    name = "project_map"
    key = "lsp"
    kind = "search"
    read_only = True
    description = "Overview of the repo's architecture: its most used files and symbols."
    arguments = Arguments
    output = Map

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [*project_needs(ctx, self), *search_needs(ctx, self, args.path)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        place = ctx.workspace.resolve(args.path)
        shown = ctx.workspace.display(place)
        if not os.path.exists(place):
            raise await not_found_in_project(ctx, place)
        if not ctx.workspace.is_in_project_folder(place):
            raise ToolError(f"{shown} is outside the project, and only the project is mapped.")
        names = [Name.parse(word) for word in re.findall(r"[^,\s]+", args.names)]
        if len(names) > _MAX_NAMES:
            raise ToolError(f"Give at most {_MAX_NAMES} names.")

        async def answer(view: "View") -> ToolResult:
            screen = Screen(ctx, self, place)
            symbols, notes = await _look_up(view, names, screen)
            notes += [await _not_mapped(ctx, place), ctx.workspace.unsearched_note]
            request = _Request(ctx.workspace.relative(place), symbols, args.size, notes)
            return await view.navigate(
                lambda navigator: _draw(ctx.workspace, view, navigator, screen, request)
            )

        async def resolve_and_ask(deadline: Deadline) -> ToolResult:
            await _resolve_for_a_while(ctx, deadline)
            return await ctx.index.ask(answer, deadline)

        async def run() -> ToolResult:
            deadline = ctx.index.new_deadline()
            return await with_progress(ctx, deadline, resolve_and_ask(deadline))

        return Plan(f"Map {shown}", run)


async def _resolve_for_a_while(ctx: Context, deadline: Deadline) -> None:
    """The map is often the first call in a project, so it cannot wait for the whole index."""

    def report(done: int, total: int) -> None:
        deadline.progress = done, total

    with anyio.move_on_after(ctx.index.limits.query * _SHARE_OF_TIME_FOR_RESOLVING):
        await ctx.index.resolve_all(report)


async def _not_mapped(ctx: Context, place: Path) -> str:
    """Says how much of the code is in languages that are not indexed."""
    files, _ = await ctx.ripgrep.files(place)
    counts = [f"{count} {suffix}" for suffix, count in unread_programs(files).most_common()]
    if not counts:
        return ""
    return f"Not mapped, since their languages are not read: {some(counts)} files."


async def _look_up(
    view: "View", names: Sequence[Name], screen: Screen
) -> tuple[list[Symbol], list[str]]:
    symbols, unknown = [], []
    for name in names:
        matches = await exact_matches(view, name, lambda symbol: screen.admits(symbol.path))
        symbols += matches[:_MATCHES_A_NAME]
        unknown += [] if matches else [name.dotted]
    if not unknown:
        return symbols, []
    view.is_negative = True
    return symbols, [
        f"Not defined: {shorten(', '.join(unknown), 200)}. Try {mention('find_symbols')}."
    ]


def _draw(
    workspace: Workspace, view: "View", navigator: "Navigator", screen: Screen, request: _Request
) -> ToolResult:
    from kodine.index.insight.repo_map import Focus, RepoMap
    from kodine.index.insight.usage_counts import UsageCounts

    place, symbols, size, notes = request
    paths = list(filter(screen.admits, sorted(navigator.files.layout.paths)))
    prefix = "" if place == "." else f"{place}/"
    inside = [path for path in paths if path == place or path.startswith(prefix)]
    if not inside:
        shown = workspace.display(place)
        problem = f"{shown} holds no file that can be mapped: only {LANGUAGE_NAMES} are."
        raise ToolError(
            " ".join(filter(None, (problem, screen.note(), f"Use {mention('list_files')}.")))
        )
    # Before the index has read the files, looking for their references would parse them all.
    counts = UsageCounts(navigator, paths, are_stored=not view.is_unbuilt)
    focus = Focus.of(inside if prefix else (), symbols)
    repo_map = RepoMap(navigator, paths, counts, focus)
    notes = [*notes, by_name_note(inside, "the uses in such files are not counted.")]
    notes = [one_line(note) for note in (*notes, _uncounted(view, counts), screen.note()) if note]
    blocks = [] if symbols else _folders(workspace, inside, prefix, size // 8)
    budget = size - _CHARACTERS_FOR_THE_COUNT - sum(len(text) + 3 for text in (*blocks, *notes))

    def displayed(outline: "FileOutline") -> "FileOutline":
        return outline._replace(path=workspace.display(outline.path))

    fitting = repo_map.outlines(budget, lambda outline: len(_render(displayed(outline))) + 1)
    outlines = list(map(displayed, fitting))
    blocks += map(_render, outlines)
    notes.insert(0, f"{len(outlines)} of {len(paths)} source files.")
    data = {"files": list(map(_as_data, outlines)), "total": len(paths), "notes": notes}
    return ToolResult("\n".join([*blocks, *(f"[{note}]" for note in notes)]), data)


def _uncounted(view: "View", counts: "UsageCounts") -> str:
    if not (counts.uncounted or view.ran_out_of_time):
        return ""
    why = "time ran out" if view.ran_out_of_time else "the index is unfinished"
    if not counts.uncounted:
        return f"Incomplete: {why}. Ask again."
    return (
        f"Incomplete: {why}, so the uses in {len(counts.uncounted)} files were not counted. "
        "Ask again to go on from there."
    )


def _folders(workspace: Workspace, paths: Sequence[str], prefix: str, budget: int) -> list[str]:
    """The top folders, and the largest inside them, with the number of source files in each."""
    parts = [path.removeprefix(prefix).split("/")[:-1] for path in paths if path.startswith(prefix)]
    below = Counter(tuple(p[:depth]) for p in parts for depth in range(1, len(p) + 1))
    # A folder that holds nothing but one other, as Java's often do, goes by that one's name.
    hollow = {folder[:-1] for folder, count in below.items() if below.get(folder[:-1]) == count}
    counts, levels = {}, {}
    for folder in below.keys() - hollow:
        level = sum(folder[:depth] not in hollow for depth in range(1, len(folder) + 1))
        if level <= 2:
            counts["/".join(folder)], levels["/".join(folder)] = below[folder], level
    largest = sorted(counts, key=lambda name: (levels[name], -counts[name], name))[:_FOLDERS]
    entries = [f"{workspace.display(prefix + name)}/ {counts[name]}" for name in largest]
    ends = accumulate(len(entry) + 2 for entry in entries)
    listed = ", ".join(entry for entry, end in zip(entries, ends, strict=True) if end <= budget)
    return [one_line(f"Folders: {listed}")] if listed else []


def _render(outline: "FileOutline") -> str:
    head = outline.path + GENERATED_LABEL * outline.is_generated
    head += f" (used by {outline.users})" if outline.users else ""
    return "\n".join(map(one_line, [head, *map(_symbol_line, outline.symbols)]))


def _symbol_line(symbol: "SymbolOutline") -> str:
    found, _, members = symbol
    signature = shorten(after_name(found), _MAX_SIGNATURE)
    listed = f": {', '.join(members)}" if members else ""
    return f"  {found.line} {found.kind} {found.name}{signature}{listed}"


def _as_data(outline: "FileOutline") -> dict[str, object]:
    symbols = [
        {"name": d.name, "kind": d.kind, "line": d.line, "users": users, "members": members}
        for d, users, members in outline.symbols
    ]
    data = {"path": scrub(outline.path), "users": outline.users, "symbols": symbols}
    return data | generated_field(outline.is_generated)
