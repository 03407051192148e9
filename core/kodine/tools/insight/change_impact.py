"""change_impact: what a change touches, what depends on that, and which tests to run."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from anyio import to_thread
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.deadline import Deadline
from kodine.index.facts import Definition, Symbol
from kodine.index.languages import language_of
from kodine.index.navigation.answers import Certainty
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, project_needs, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.by_name import by_name_note
from kodine.tools.code.locations import Location, label
from kodine.tools.code.progress import ask_index
from kodine.tools.code.targeted import Inquiry, TargetArguments, request_for, target_of
from kodine.tools.code.unread import not_followed
from kodine.tools.paging import Limit, Offset
from kodine.workspace.paths import Workspace
from kodine.workspace.text import one_line, scrub, some

if TYPE_CHECKING:
    from kodine.index.insight.differences import Difference
    from kodine.index.insight.reach import Impact
    from kodine.index.insight.suites import Route
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration
    from kodine.index.view import View

_NAMED_FILES = 5
_UNSEEN = (
    "Static analysis cannot see computed names, plugins, templates, subprocesses, doctests or "
    "calls between languages. Run the whole suite before you finish."
)
_BY_NAME = "callers are matched by name for two steps, and tests may be missing."
_WENT_BY_FILE = (
    "The change reaches far. Past the callers listed, it was followed from file to file, by "
    "imports and sure uses."
)


class Arguments(Shape):
    range: str = Field("", description="A git commit, `A..B` or `A...B`.")
    symbol: str = Field("", description="Like `Class.method`, in place of a diff.")
    file: str = Field("", description="Declares it.")
    line: int | None = Field(None, description="From 1.")
    limit: Limit = 40
    offset: Offset = 0


class Changed(Shape):
    path: str
    name: str
    """Qualified. Empty for a file's top level, and for a file that is not code."""
    kind: str
    status: str


class Caller(Location):
    qualified_name: str
    steps: int
    through: str


class Test(Shape):
    target: str
    certainty: Certainty
    steps: int
    through: str


class Answer(Shape):
    changed: list[Changed]
    callers: list[Caller]
    tests: list[Test]
    totals: dict[str, int]
    complete: bool
    """False if the search stopped short, so that only the whole suite is safe."""
    notes: list[str]


class _Findings(NamedTuple):
    changes: list["Difference"]
    impact: "Impact"
    callers: list[tuple[Symbol, "Route"]]
    """Those up to the end of the page that is asked for."""


class ChangeImpact(Tool[Arguments]):
    name = "change_impact"
    key = "lsp"
    kind = "search"
    read_only = True
    description = (
        "What a change may break (blast radius): its callers, and the test targets that reach it."
        " Default: uncommitted changes."
    )
    arguments = Arguments
    output = Answer

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        own = search_needs(ctx, self, args.file) if args.file else []
        return [*project_needs(ctx, self), *own]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        is_diff = not (args.symbol or args.file or args.line is not None)
        if args.range.strip() and not is_diff:
            raise ToolError("Give `range` or a symbol, not both.")
        target = TargetArguments(symbol=args.symbol, file=args.file, line=args.line, column=None)
        name, searched, path = (
            (None, ctx.workspace.root, None) if is_diff else await target_of(target, ctx)
        )

        async def answer(view: "View") -> ToolResult:
            screen = Screen(ctx, self, searched)
            if is_diff:
                changes = await _read_diff(ctx, args.range.strip(), screen, view.deadline)
                found = await view.navigate(lambda n: _of_diff(n, changes, args, screen))
            else:
                request = await request_for(ctx, view, screen, name, path, args.line)
                inquiry = Inquiry(ctx, view, screen, request)
                found = await inquiry.about_symbol(lambda n, s: _of_symbol(n, s, args, screen))
            # Git may list a file that the index has not heard of yet.
            view.is_negative = is_diff or not (found.impact.callers and found.impact.tests)
            notes = await view.notes(lambda p: _may_concern(found, p) and screen.admits(p))
            notes += await not_followed(ctx, view, screen, _followed(found))
            notes += [screen.note(), ctx.workspace.unsearched_note]
            is_complete = view.is_complete and not found.impact.has_open_ends
            notes = [*_cautions(ctx.workspace, found, is_complete), *notes]
            return _report(ctx.workspace, args, found, notes, is_complete)

        place = args.file and f"{ctx.workspace.display(searched)}:{args.line}"
        subject = args.symbol or place or args.range or "uncommitted changes"
        return Plan(f"Find the impact of {one_line(subject)}", lambda: ask_index(ctx, answer))


async def _read_diff(
    ctx: Context, revisions: str, screen: Screen, deadline: Deadline
) -> list["Difference"]:
    """The changed symbols, and then the changed files that are in no language of the index."""
    from kodine.index.insight.differences import Difference, differences
    from kodine.index.insight.revisions import Repository

    repository = Repository(ctx.workspace.root)
    # git reports a nested worktree as one new folder.
    nested = {
        f"{ctx.workspace.relative(w)}/" for w in ctx.ripgrep.worktrees_below(ctx.workspace.root)
    }
    changed = await repository.changed_files(revisions)
    files = [file for file in changed if file.path not in nested and screen.admits(file.path)]
    changes: list[Difference] = []
    for done, file in enumerate(files):
        if deadline.should_skip():
            break
        deadline.progress = done, len(files)
        if language := language_of(file.path):
            before, after = await repository.contents(file)
            changes += await to_thread.run_sync(differences, language, file.path, before, after)
        else:
            changes.append(Difference(file.path, "", "file", file.status))
    return sorted(changes, key=lambda change: change.kind == "file")


def _of_diff(
    navigator: "Navigator", changes: list["Difference"], args: Arguments, screen: Screen
) -> _Findings:
    from kodine.index.insight.reach import Reach

    reach = Reach(navigator, screen.admits)
    for change in changes:
        reach.start_at_difference(change)
    impact = reach.finish()
    return _Findings(changes, impact, impact.described(navigator, args.offset + args.limit))


def _of_symbol(
    navigator: "Navigator", symbol: "Declaration", args: Arguments, screen: Screen
) -> _Findings:
    from kodine.index.insight.differences import Difference
    from kodine.index.insight.reach import Reach

    supposed = Difference(symbol.unit.path, symbol.qualified_name, symbol.kind, "changed")
    reach = Reach(navigator, screen.admits)
    reach.start_at(symbol)
    impact = reach.finish()
    return _Findings([supposed], impact, impact.described(navigator, args.offset + args.limit))


def _may_concern(found: _Findings, path: str) -> bool:
    """Whether the file can use anything that has changed."""
    user = language_of(path)
    changed = (language_of(change.path) for change in found.changes)
    return user is None or any(own is None or user.can_use(own) for own in changed)


def _followed(found: _Findings) -> list[Symbol]:
    """The symbols to seek in files that are not code: those that changed, and sure callers."""
    changed = [
        Symbol(path, Definition(name.rpartition(".")[2], "", "function", 1, 1, 1, 1, ""))
        for path, name, _, _ in found.changes
    ]
    callers = [symbol for symbol, route in found.callers if not route.is_possible]
    return [*changed, *(caller for caller in callers if caller.definition.kind != "module")]


def _cautions(workspace: Workspace, found: _Findings, is_complete: bool) -> list[str]:
    if not found.changes:
        return []
    cautions = [_UNSEEN]
    if not is_complete:
        cautions = ["Tests may be missing. Run these first, then the whole suite."]
    elif not found.impact.tests:
        cautions.insert(0, "No test was found to reach this change.")
    if count := found.impact.left_out:
        cautions.append(
            f"Doubts lead to {count} more test targets. They are left out, since they are not "
            "seen to use a changed file or to make an instance of a changed class."
        )
    cautions.append(by_name_note((change.path for change in found.changes), _BY_NAME))
    if found.impact.went_by_file:
        cautions.append(_WENT_BY_FILE)
    if others := [workspace.display(c.path) for c in found.changes if c.kind == "file"]:
        named = some(others, _NAMED_FILES)
        cautions.append(f"Followed only to code that names them in a string: {named}.")
    return cautions


def _report(
    workspace: Workspace, args: Arguments, found: _Findings, notes: list[str], is_complete: bool
) -> ToolResult:
    changes, tests = _outermost(found.changes), list(found.impact.tests.items())
    totals = {"changed": len(changes), "callers": len(found.impact.callers), "tests": len(tests)}
    page = slice(args.offset, args.offset + args.limit)
    data: dict[str, Any] = {
        "changed": [
            {**change._asdict(), "path": scrub(workspace.display(change.path))}
            for change in changes[page]
        ],
        "callers": [_caller(workspace, symbol, route) for symbol, route in found.callers[page]],
        "tests": [_test(workspace, target, route) for target, route in tests[page]],
        "totals": totals,
        "complete": is_complete,
        "notes": [one_line(note) for note in notes if note],
    }
    lines = []
    if is_complete and not changes:
        lines.append("No code has changed. Comments and blank lines do not count.")
    for heading, key, render in (
        ("Changed", "changed", _changed_line),
        ("Callers, nearest first", "callers", _caller_line),
        ("Tests, nearest first", "tests", lambda test: test["target"] + label(test["certainty"])),
    ):
        if totals[key]:
            lines += [f"{heading} ({totals[key]}):", *(one_line(render(e)) for e in data[key])]
        if totals[key] > page.stop:
            lines.append(f"[{totals[key] - page.stop} more from offset={page.stop}]")
    return ToolResult("\n".join([*lines, *(f"[{note}]" for note in data["notes"])]), data)


def _outermost(differences: Sequence["Difference"]) -> list["Difference"]:
    """The members of a class that is added or removed go without saying."""
    whole = {(d.path, d.name, d.status) for d in differences if d.name and d.status != "changed"}
    return [d for d in differences if (d.path, d.name.rpartition(".")[0], d.status) not in whole]


def _route(workspace: Workspace, route: "Route") -> dict[str, object]:
    through = workspace.display(route.through) if route.is_through_file else route.through
    certainty = "possible" if route.is_possible else "exact"
    return {"certainty": certainty, "steps": route.steps, "through": scrub(through)}


def _test(workspace: Workspace, target: str, route: "Route") -> dict[str, object]:
    path, separator, test = target.partition("::")
    return {"target": scrub(workspace.display(path) + separator + test), **_route(workspace, route)}


def _caller(workspace: Workspace, symbol: Symbol, route: "Route") -> dict[str, object]:
    path, found = symbol
    return {
        "path": scrub(workspace.display(path)),
        "line": found.line,
        "column": found.column,
        "name": found.name,
        "kind": found.kind,
        "qualified_name": found.qualified_name,
        **_route(workspace, route),
    }


def _changed_line(change: dict[str, Any]) -> str:
    kind, status = change["kind"], change["status"]
    what = {"module": "top level", "file": "file"}.get(kind, f"{kind} {change['name']}")
    return f"{change['path']} {what}" + ("" if status == "changed" else f" ({status})")


def _caller_line(caller: dict[str, Any]) -> str:
    name = "top level" if caller["kind"] == "module" else caller["qualified_name"]
    place = f"{caller['path']}:{caller['line']}{label(caller['certainty'])}"
    return f"{place} {name} <- {caller['through']}"
