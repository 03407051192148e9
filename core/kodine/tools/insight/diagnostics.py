"""diagnostics: what language servers find wrong with some files, or else what Kodine can prove."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import to_thread
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.index.deadline import Deadline
from kodine.index.facts import MAX_FILE_BYTES, TOO_LARGE
from kodine.index.languages import LANGUAGES, language_of
from kodine.index.lsp.launches import Launch, ServerError
from kodine.index.syntax.scripts import in_project
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, search_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.code.by_name import by_name_note, is_read_by_name
from kodine.tools.code.locations import page_of
from kodine.tools.code.progress import ask_index
from kodine.tools.files.missing import not_found_in_project
from kodine.tools.insight.linters import linters_note
from kodine.tools.insight.uncommitted import Versions, uncommitted
from kodine.tools.paging import Limit, Offset
from kodine.tools.refactor.base import code_tools_are_off
from kodine.workspace.text import scrub, shorten

if TYPE_CHECKING:
    from kodine.index.lsp.translation import Problem

_MAX_FILES = 1000
_MAX_SERVED_FILES = 100
_MAX_MESSAGE = 400
_SYNTAX_ONLY = "for syntax only"
_FOR_MISTAKES = "for syntax and provable mistakes, but not for types"
_CHECKED = ", ".join(language.name for language in LANGUAGES if not language.is_read_by_name)
"""The other grammars fail on too much valid code."""


class Arguments(Shape):
    path: str = Field("", description="A file or folder. Default: uncommitted files.")
    limit: Limit = 100
    offset: Offset = 0


class Diagnostic(Shape):
    path: str
    line: int
    column: int
    severity: str
    message: str
    code: str
    source: str
    """The server's name, `syntax`, or `kodine` for a mistake that the index has proven."""


class Report(Shape):
    diagnostics: list[Diagnostic]
    total: int
    notes: list[str]


class Diagnostics(Tool[Arguments]):
    name = "diagnostics"
    key = "lsp"
    kind = "search"
    read_only = True
    description = (
        "Static analysis: a language server's type errors if one is set up, else bad syntax, "
        "names, imports and calls. Names the lint commands."
    )
    arguments = Arguments
    output = Report

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return search_needs(ctx, self, args.path or ".")

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        place = ctx.workspace.resolve(args.path or ".")
        shown = ctx.workspace.display(place)
        if not os.path.exists(place):
            raise await not_found_in_project(ctx, place)

        async def run() -> ToolResult:
            screen = Screen(ctx, self, place)
            check = _Check(ctx, screen)
            if args.path:
                await check.run(await check.files_at(place))
            else:
                changed = await uncommitted(ctx, screen)
                await check.run(await check.files_at(place, changed), changed)
            return check.report(args)

        return Plan(f"Check {shown if args.path else 'the changed files'}", run)


class _Check:
    def __init__(self, ctx: Context, screen: Screen) -> None:
        self._ctx, self._screen = ctx, screen
        self._servers = ctx.servers.under(ctx.config.settings.lsp)
        self._problems: list[Problem] = []
        self._checked: dict[str, set[str]] = {}
        """The files that each server, or the grammar, has been through."""
        self._notes = [
            f"lsp.{launch.name} is no preset, so it needs `command` and `extensions`."
            for launch in self._servers.launches
            if not launch.extensions
        ]

    async def files_at(self, place: Path, changed: Versions | None = None) -> list[str]:
        """Those that can be checked, relative to the root."""
        from kodine.index.checks.data_files import is_data_file

        workspace, screen = self._ctx.workspace, self._screen
        shown = "your changes" if changed else workspace.display(place)
        listed = [place.as_posix()]
        if changed:
            present = (path for path, data in changed.after.items() if data is not None)
            listed = [(workspace.root / path).as_posix() for path in present]
        if place.is_dir() and not changed:
            listed, gap = await self._ctx.ripgrep.files(place)
            self._notes.append(gap and f"Incomplete: {gap}.")

        def select() -> list[str]:
            known = (
                path
                for path in listed
                if language_of(path) or is_data_file(path) or self._servers.serving(path)
            )
            readable = sorted(filter(screen.admits, known))
            unchecked = {p for p in readable if is_read_by_name(p) and not self._servers.serving(p)}
            self._notes.append(by_name_note(unchecked, "such files were not checked."))
            admitted = [path for path in readable if path not in unchecked]
            large = [
                p for p in admitted if os.path.isfile(p) and os.path.getsize(p) > MAX_FILE_BYTES
            ]
            self._notes += [
                f"Not checked: {workspace.display(p)} ({TOO_LARGE})." for p in large[:3]
            ]
            return [workspace.relative(path) for path in admitted if path not in large]

        paths = await to_thread.run_sync(select)
        sources = [path for path in paths if not is_data_file(path)]
        if len(sources) <= _MAX_FILES < len(paths):
            self._notes.append("The data files were too many to check. Give a smaller folder.")
            paths = sources
        if len(paths) > _MAX_FILES:
            raise ToolError(f"{shown} holds over {_MAX_FILES} source files. Give a smaller folder.")
        has_deletions = changed is not None and any(
            data is None and language_of(path) for path, data in changed.after.items()
        )
        if not paths and not has_deletions:
            problem = f"Nothing in {shown} can be checked: set up a server under `lsp`, or give"
            words = (problem, f"{_CHECKED}, JSON, TOML or YAML files.", *self._notes, screen.note())
            raise ToolError(" ".join(filter(None, words)))
        return paths

    async def run(self, paths: list[str], changed: Versions | None = None) -> None:
        for launch in self._servers.launches:
            if served := list(filter(launch.serves, paths)):
                await self._ask(launch, served)
        done = set().union(*self._checked.values())
        left = [path for path in paths if path not in done]
        limits = self._ctx.index.limits
        deadline = Deadline(limits.clock, limits.query)
        for parsed, path in enumerate(left):
            if deadline.should_skip():
                self._notes.append(
                    f"Incomplete: time ran out with {len(left) - parsed} files unchecked, "
                    f"from {path} on. Give a smaller folder."
                )
                break
            await self._parse(path)
        await self._prove(changed or Versions({}, {}), done)
        self._notes.append(await to_thread.run_sync(linters_note, self._ctx, paths, self._screen))

    async def _prove(self, changed: Versions, served: set[str]) -> None:
        """Adds what the index can prove of the parsed files, and of the users of changed ones."""
        from kodine.index.checks.review import Review, checks_left_out, is_inspected
        from kodine.index.lsp.translation import Problem, Site

        parsed = self._checked.get(_SYNTAX_ONLY, set())
        broken = {problem.site.path for problem in self._problems}
        whole = sorted(path for path in parsed - broken if is_inspected(path))
        self._notes += checks_left_out(parsed)
        if not (whole or changed.after) or code_tools_are_off(self._ctx):
            return
        review = Review(changed.before, changed.after, self._screen.admits, whole)
        try:
            with in_project(self._ctx.workspace.root):
                await to_thread.run_sync(review.compare, self._ctx.index.new_deadline())
            if whole or review.needs_index:
                await ask_index(self._ctx, review.search)
        except ToolError as error:
            self._notes.append(f"Incomplete: names were not checked. {error}")
            return
        if not review.is_compared or ((whole or review.needs_index) and not review.is_searched):
            self._notes.append(
                "Incomplete: time ran out, or the index is unfinished, so not every name was "
                "checked. Ask again, or give a smaller folder."
            )
        if inspected := set(whole) - review.misread:
            parsed.difference_update(inspected)
            self._checked[_FOR_MISTAKES] = inspected
        if deleted := {path for path, data in changed.after.items() if data is None}:
            self._checked["deleted, for remaining uses"] = deleted
        for kind, site, _, message, hint, *_ in review.findings:
            if site.path not in served:
                text = f"{message}. {hint}".rstrip()
                self._problems.append(Problem(Site(*site[:3]), "error", text, kind, "kodine"))

    def report(self, args: Arguments) -> ToolResult:
        from kodine.index.lsp.translation import SEVERITIES

        if not self._checked:
            raise ToolError(" ".join(filter(None, ["Nothing was checked.", *self._notes])))
        checked = "; ".join(
            f"{len(paths)} {'file' if len(paths) == 1 else 'files'} {how}"
            for how, paths in self._checked.items()
            if paths
        )
        problems = [problem for problem in self._problems if problem.severity != "hint"]
        problems.sort(key=lambda problem: (SEVERITIES.index(problem.severity), problem.site))
        display = self._ctx.workspace.display
        problems = [p._replace(site=p.site._replace(path=display(p.site.path))) for p in problems]
        notes = [f"Checked {checked}.", *self._notes, self._screen.note()]
        text, shown, notes = page_of(
            problems, args.offset, args.limit, _render, empty="No problems were found.", notes=notes
        )
        found = [_as_data(problem) for problem in shown]
        return ToolResult(text, {"diagnostics": found, "total": len(problems), "notes": notes})

    async def _ask(self, launch: Launch, paths: list[str]) -> None:
        if len(paths) > _MAX_SERVED_FILES:
            self._notes.append(f"{launch.name} takes {_MAX_SERVED_FILES} files a call.")
        paths = paths[:_MAX_SERVED_FILES]
        try:
            async with self._servers.session(launch, paths) as server:
                server.recheck(paths)
                for path in paths:
                    self._problems += await server.problems(path)
                    self._checked.setdefault(f"with {launch.name}", set()).add(path)
                if server.is_busy:
                    self._notes.append(f"{launch.name} is still working; ask again.")
                elif any(map(server.is_silent_on, paths)):
                    self._notes.append(f"{launch.name} has said nothing new since the last change.")
        except ServerError as error:
            self._notes.append(str(error))

    async def _parse(self, path: str) -> None:
        file = self._ctx.workspace.root / path
        if note := by_name_note([file.as_posix()], "such files were not checked."):
            self._notes += [note] if note not in self._notes else []
            return
        language, data = language_of(file.as_posix()), await self._ctx.files.read(file)

        def check() -> None:
            from kodine.index.checks.data_files import data_fault, is_data_file
            from kodine.index.lsp.syntax_errors import syntax_errors
            from kodine.index.lsp.translation import Problem, Site
            from kodine.index.syntax.parsing import UnparsableError

            if data is None or not (language or is_data_file(path)):
                return
            try:
                if fault := data_fault(path, data) if is_data_file(path) else None:
                    site = Site(path, fault.line, 1)
                    self._problems.append(Problem(site, "error", fault.message, "", "syntax"))
                elif language is not None:
                    self._problems += syntax_errors(language, path, data)
                self._checked.setdefault(_SYNTAX_ONLY, set()).add(path)
            except UnparsableError as error:
                self._notes.append(f"Not checked: {self._ctx.workspace.display(path)} ({error}).")

        await to_thread.run_sync(check)


def _render(problem: "Problem") -> str:
    (path, line, column), severity, message, code, _ = problem
    message = shorten(" ".join(message.split()), _MAX_MESSAGE)
    return f"{path}:{line}:{column} {severity}: {message}" + (code and f" [{code}]")


def _as_data(problem: "Problem") -> dict[str, object]:
    (path, line, column), severity, message, code, source = problem
    place = {"path": scrub(path), "line": line, "column": column}
    return {
        **place,
        "severity": severity,
        "message": scrub(message),
        "code": code,
        "source": source,
    }
