"""change_impact: what a change touches, what depends on that, and which tests to run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from anyio import to_thread
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.deadline import Deadline
from kodine.index.facts import Definition, Symbol
from kodine.index.languages import language_of
from kodine.index.lookup import Name
from kodine.index.navigation.answers import Certainty
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, project_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.locations import Location, label
from kodine.tools.code.targeted import Inquiry, request_for
from kodine.tools.code.unread import not_followed
from kodine.tools.paging import Limit, Offset
from kodine.workspace.paths import Workspace
from kodine.workspace.text import one_line, scrub

if TYPE_CHECKING:
    from kodine.index.insight.differences import Difference
    from kodine.index.insight.reach import Impact, Reached, Route
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration
    from kodine.index.view import View

_MAX_FILES = 300
_NAMED_FILES = 5
_UNSEEN = (
    "Static analysis cannot see computed names, plugins, templates, subprocesses, doctests or "
    "calls between languages. Run the whole suite before you finish."
)


class Arguments(Shape):
    range: str = Field("", description="A git commit, `A..B` or `A...B`.")
    symbol: str = Field("", description="Like `Class.method`, in place of a diff.")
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


@dataclass
class _Change:
    differences: list["Difference"] = field(default_factory=list)
    other_files: list["Difference"] = field(default_factory=list)
    """Those in no language that the index reads."""

    def may_concern(self, path: str) -> bool:
        user = language_of(path)
        changed = filter(None, (language_of(found.path) for found in self.differences))
        return user is None or bool(self.other_files) or any(map(user.can_use, changed))


class ChangeImpact(Tool[Arguments]):
    name = "change_impact"
    key = "lsp"
    kind = "search"
    read_only = True
    description = (
        "List changed symbols, their callers, and the run_tests targets that reach them. "
        "Default: uncommitted changes."
    )
    arguments = Arguments
    output = Answer

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return project_needs(ctx, self)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if args.range.strip() and args.symbol:
            raise ToolError("Give `range` or `symbol`, not both.")
        name = Name.parse(args.symbol) if args.symbol else None

        async def answer(view: "View") -> ToolResult:
            screen = Screen(ctx, self, ctx.workspace.root)
            if name is None:
                change = await _read_diff(ctx, args.range.strip(), screen, view.deadline)
                impact = await view.navigate(lambda navigator: _of_diff(navigator, change, screen))
            else:
                inquiry = Inquiry(ctx, view, screen, await request_for(ctx, view, screen, name))
                change, impact = await inquiry.about_symbol(lambda n, s: _of_symbol(n, s, screen))
            # Git may list a file that the index has not heard of yet.
            view.is_negative = name is None or not (impact.dependents and impact.tests)
            notes = await view.notes(lambda path: change.may_concern(path) and screen.admits(path))
            notes += await not_followed(ctx, view, screen, _followed(change, impact))
            notes += [screen.note(), ctx.workspace.unsearched_note]
            change, impact = _displayed(ctx.workspace, change, impact)
            return _report(args, change, impact, notes, view.is_complete)

        subject = args.symbol or args.range or "uncommitted changes"
        return Plan(f"Find the impact of {one_line(subject)}", lambda: ctx.index.ask(answer))


async def _read_diff(ctx: Context, revisions: str, screen: Screen, deadline: Deadline) -> _Change:
    from kodine.index.insight.differences import Difference, differences
    from kodine.index.insight.revisions import Repository

    repository, change = Repository(ctx.workspace.root), _Change()
    # git reports a nested worktree as one new folder.
    nested = {
        f"{ctx.workspace.relative(w)}/" for w in ctx.ripgrep.worktrees_below(ctx.workspace.root)
    }
    changed = await repository.changed_files(revisions)
    files = [file for file in changed if file.path not in nested and screen.admits(file.path)]
    if len(files) > _MAX_FILES:
        raise ToolError(
            f"{len(files)} files changed, and the limit is {_MAX_FILES}. "
            "Run the whole suite, or give a shorter `range` or a `symbol`."
        )
    for file in files:
        deadline.check()
        if language := language_of(file.path):
            before, after = await repository.contents(file)
            found = await to_thread.run_sync(differences, language, file.path, before, after)
            change.differences += found
        elif file.before is None or file.after is None:
            is_new = file.before is None
            change.other_files += [
                Difference(file.path, "", "file", "added" if is_new else "removed")
            ]
        else:
            change.other_files += [Difference(file.path, "", "file", "changed")]
    return change


def _of_diff(navigator: "Navigator", change: _Change, screen: Screen) -> "Impact":
    from kodine.index.insight.reach import Reach

    reach = Reach(navigator, screen.admits)
    for difference in change.differences:
        reach.start_at_difference(difference)
    for file in change.other_files:
        reach.start_at_file(file.path)
    return reach.finish()


def _of_symbol(
    navigator: "Navigator", symbol: "Declaration", screen: Screen
) -> tuple[_Change, "Impact"]:
    from kodine.index.insight.differences import Difference
    from kodine.index.insight.reach import Reach

    supposed = Difference(symbol.unit.path, symbol.qualified_name, symbol.kind, "changed")
    reach = Reach(navigator, screen.admits)
    reach.start_at(symbol)
    return _Change([supposed]), reach.finish()


def _followed(change: _Change, impact: "Impact") -> list[Symbol]:
    """The symbols whose callers were sought: those that changed, then their sure callers."""
    changed = [
        Symbol(path, Definition(name.rpartition(".")[2], "", "function", 1, 1, 1, 1, ""))
        for path, name, _, _ in change.differences
    ]
    callers = [found.symbol for found in impact.dependents if not found.route.is_possible]
    return [*changed, *(caller for caller in callers if caller.definition.kind != "module")]


def _displayed(workspace: Workspace, change: _Change, impact: "Impact") -> tuple[_Change, "Impact"]:
    """The same findings, with every path as the caller sees it."""
    display = workspace.display
    changed_files = {found.path for found in (*change.differences, *change.other_files)}

    def show_route(route: "Route") -> "Route":
        is_file = route.through in changed_files
        return route._replace(through=display(route.through)) if is_file else route

    def show_target(target: str) -> str:
        path, separator, test = target.partition("::")
        return display(path) + separator + test

    dependents = [
        reached._replace(
            route=show_route(reached.route),
            symbol=reached.symbol._replace(path=display(reached.symbol.path)),
        )
        for reached in impact.dependents
    ]
    tests = {show_target(target): show_route(route) for target, route in impact.tests.items()}
    shown = _Change(
        [found._replace(path=display(found.path)) for found in change.differences],
        [found._replace(path=display(found.path)) for found in change.other_files],
    )
    return shown, replace(impact, dependents=dependents, tests=tests)


def _report(
    args: Arguments, change: _Change, impact: "Impact", notes: list[str], saw_everything: bool
) -> ToolResult:
    changed = [*_outermost(change.differences), *change.other_files]
    tests, page = list(impact.tests.items()), slice(args.offset, args.offset + args.limit)
    totals = {"changed": len(changed), "callers": len(impact.dependents), "tests": len(tests)}
    notes = [one_line(note) for note in (*_cautions(change, impact), *notes) if note]
    lines = [] if changed else ["No code has changed. Comments and blank lines do not count."]
    for heading, total, shown in (
        ("Changed", len(changed), map(_changed_line, changed[page])),
        (
            "Callers, nearest first",
            len(impact.dependents),
            map(_caller_line, impact.dependents[page]),
        ),
        ("Tests, nearest first", len(tests), (t + label(_certainty(r)) for t, r in tests[page])),
    ):
        lines += [f"{heading} ({total}):", *map(one_line, shown)] if total else []
        if total > page.stop:
            lines.append(f"[{total - page.stop} more from offset={page.stop}]")
    data = {
        "changed": [{**d._asdict(), "path": scrub(d.path)} for d in changed[page]],
        "callers": [_caller(reached) for reached in impact.dependents[page]],
        "tests": [{"target": scrub(target), **_route(route)} for target, route in tests[page]],
        "totals": totals,
        "complete": saw_everything and not impact.gap,
        "notes": notes,
    }
    return ToolResult("\n".join([*lines, *(f"[{note}]" for note in notes)]), data)


def _outermost(differences: Sequence["Difference"]) -> list["Difference"]:
    """The members of a class that is added or removed go without saying."""
    whole = {(d.path, d.name, d.status) for d in differences if d.name and d.status != "changed"}
    return [d for d in differences if (d.path, d.name.rpartition(".")[0], d.status) not in whole]


def _cautions(change: _Change, impact: "Impact") -> list[str]:
    if not change.differences and not change.other_files:
        return []
    cautions = [_UNSEEN]
    if impact.gap:
        cautions = [f"Incomplete: {impact.gap}. Run these tests first, then the whole suite."]
    elif not impact.tests:
        cautions.insert(0, "No test was found to reach this change.")
    if others := [file.path for file in change.other_files]:
        named = ", ".join(others[:_NAMED_FILES]) + (", …" if len(others) > _NAMED_FILES else "")
        cautions.append(f"Followed only to code that names them in a string: {named}.")
    return cautions


def _certainty(route: "Route") -> Certainty:
    return "possible" if route.is_possible else "exact"


def _route(route: "Route") -> dict[str, object]:
    return {"certainty": _certainty(route), "steps": route.steps, "through": scrub(route.through)}


def _changed_line(found: "Difference") -> str:
    what = {"module": "top level", "file": "file"}.get(found.kind, f"{found.kind} {found.name}")
    return f"{found.path} {what}" + ("" if found.status == "changed" else f" ({found.status})")


def _caller_line(reached: "Reached") -> str:
    route, (path, found) = reached
    name = "top level" if found.kind == "module" else found.qualified_name
    return f"{path}:{found.line}{label(_certainty(route))} {name} <- {route.through}"


def _caller(reached: "Reached") -> dict[str, object]:
    route, (path, found) = reached
    return {
        "path": scrub(path),
        "line": found.line,
        "column": found.column,
        "name": found.name,
        "kind": found.kind,
        "qualified_name": found.qualified_name,
        **_route(route),
    }
