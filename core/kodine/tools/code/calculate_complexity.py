"""calculate_complexity: the cyclomatic complexity of the functions in a file or a folder."""

import os
from collections.abc import Sequence

from anyio import to_thread
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.deadline import Deadline
from kodine.index.navigation.answers import Measure
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.locations import page_of
from kodine.tools.code.outlines import source_files
from kodine.tools.code.progress import with_progress
from kodine.tools.paging import Limit, Offset
from kodine.workspace.text import scrub, some

_NAMED_PROBLEMS = 3


class Arguments(Shape):
    file: str = Field(description="A file or folder.")
    line: int | None = Field(None, description="Only the function around it.")
    threshold: int = Field(10, description="Flag above it; default 10.")
    limit: Limit = 50
    offset: Offset = 0


class Function(Shape):
    path: str
    line: int
    name: str
    qualified_name: str
    complexity: int
    over_threshold: bool


class Functions(Shape):
    functions: list[Function]
    total: int
    notes: list[str]


class CalculateComplexity(Tool[Arguments]):
    name = "calculate_complexity"
    key = "lsp"
    kind = "search"
    read_only = True
    description = "Cyclomatic complexity per function, highest first."
    arguments = Arguments
    output = Functions

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return search_needs(ctx, self, args.file)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        place = ctx.workspace.resolve(args.file)
        if args.line is not None and os.path.isdir(place):
            raise ToolError("`line` needs a file, not a folder.")

        async def measure_all(deadline: Deadline) -> ToolResult:
            screen = Screen(ctx, self, place)
            paths, gap = await source_files(ctx, place, screen)
            found: list[tuple[str, Measure]] = []
            problems, late = [], ""
            for done, path in enumerate(paths):
                if deadline.should_skip():
                    late = (
                        f"Incomplete: time ran out with {len(paths) - done} files unmeasured, "
                        f"from {ctx.workspace.display(path)} on. Give a smaller folder."
                    )
                    break
                deadline.progress = done, len(paths)
                measures, problem = await to_thread.run_sync(
                    _measure, ctx.workspace.root.as_posix(), path
                )
                shown = ctx.workspace.display(path)
                found += [(shown, measure) for measure in measures]
                problems += [f"{shown} ({problem})"] if problem else []
            if args.line is not None:
                found = [hit for hit in found if hit[1].line <= args.line <= hit[1].end_line][-1:]
            found.sort(key=lambda hit: -hit[1].complexity)
            return _report(found, args, [_list(problems), late, gap, screen.note()])

        async def run() -> ToolResult:
            deadline = ctx.index.new_deadline()
            return await with_progress(ctx, deadline, measure_all(deadline), "Measuring")

        return Plan(f"Measure the complexity of {ctx.workspace.display(place)}", run)


def _measure(root: str, path: str) -> tuple[list[Measure], str]:
    from kodine.index.insight.complexity import measure_file

    return measure_file(root, path)


def _list(problems: list[str]) -> str:
    return f"Not or partly measured: {some(problems, _NAMED_PROBLEMS)}." if problems else ""


def _report(found: list[tuple[str, Measure]], args: Arguments, notes: list[str]) -> ToolResult:
    def render(hit: tuple[str, Measure]) -> str:
        path, (line, _, name, complexity) = hit
        flag = " OVER" if complexity > args.threshold else ""
        return f"{path}:{line} {name}: {complexity}{flag}"

    over = sum(measure.complexity > args.threshold for _, measure in found)
    summary = f"{over} of {len(found)} functions are over {args.threshold}." if found else ""
    empty = "No function was found" + (
        f" around line {args.line}." if args.line is not None else "."
    )
    text, shown, notes = page_of(
        found, args.offset, args.limit, render, empty=empty, notes=[summary, *notes]
    )
    functions = [
        {
            "path": scrub(path),
            "line": line,
            "name": name.rpartition(".")[2],
            "qualified_name": name,
            "complexity": complexity,
            "over_threshold": complexity > args.threshold,
        }
        for path, (line, _, name, complexity) in shown
    ]
    return ToolResult(text, {"functions": functions, "total": len(found), "notes": notes})
