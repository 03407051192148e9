"""replace_in_files: replaces every match of a pattern in many files, as one change."""

from collections.abc import Sequence
from dataclasses import dataclass

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import Change, Location, ToolResult
from kodine.permissions.explain import denial
from kodine.permissions.rules import Need
from kodine.tools.access import Screen, path_needs
from kodine.tools.base import Context, Plan, Shape, Tool, reporting
from kodine.tools.files.endings import ENDINGS_KEPT, Replacement, with_line_feeds, with_replacements
from kodine.tools.files.matching import Matcher, Matches, RememberingMatcher
from kodine.tools.files.queries import MAX_PATTERN_CHARACTERS, SYNTAX_ADVICE, Mode, Query
from kodine.tools.files.read_file import ReadFile
from kodine.tools.files.rewriting import Edited, check_text, check_total
from kodine.tools.files.scanning import Scan
from kodine.tools.files.scope import IGNORED_SKIPPED, Scope, searchable, unmatched_note
from kodine.workspace.diffs import diff_of
from kodine.workspace.recipient import with_mentions
from kodine.workspace.ripgrep import SOME_UNREADABLE
from kodine.workspace.text import one_line, scrub, shorten, some

MAX_FILES = 2000
MAX_REPLACEMENT_CHARACTERS = 20_000
_FILES_NAMED = 40
_MAX_DIFF_CHARACTERS = 12_000
_IGNORED_SECONDS = 1


class Arguments(Shape):
    pattern: str = Field(
        min_length=1, max_length=MAX_PATTERN_CHARACTERS, description="Literal, unless mode is set."
    )
    replacement: str = Field(
        max_length=MAX_REPLACEMENT_CHARACTERS, description="May use regex `$1`, or syntax `$A`."
    )
    mode: Mode = Field("literal", description="syntax is ast-grep.")
    path: str = Field(".", description="Folder or file.")
    file_pattern: str | None = Field(None, description="Glob.")
    dry_run: bool = Field(False, description="Only show the diff.")


class Replaced(Shape):
    files: list[Edited]
    replacements: int
    dry_run: bool
    notes: list[str]


class ReplaceInFiles(Tool[Arguments]):
    name = "replace_in_files"
    key = "edit"
    kind = "edit"
    read_only = False
    needs_tell_content = True
    description = "Replace every match in many files, all or none. Case-sensitive."
    arguments = Arguments
    output = Replaced

    def __init__(self) -> None:
        self._matcher = RememberingMatcher()

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        """Only a search can tell which files change, so those that may be read are searched."""
        needs = path_needs(ctx, "read", args.path, grant="*")
        if ctx.workspace.resolve(args.path).is_dir():
            outside = [need for need in needs if need.key != "read"]
            needs = [*outside, Need("read", "*", reach="any file", grant="*")]
        reading = ctx.policy.decide(needs, ctx.caller.grants()).action
        if reading == "deny" or args.dry_run:
            return needs
        try:
            outcome = await _work_out(args, ctx, self._matcher)
        except ToolError:
            # `plan` raises it again, once the gate has seen whether it may be shown.
            return needs
        editing = await self._edit_needs(outcome.changes, ctx)
        if reading == "ask" and ctx.policy.decide([*needs, *editing]).action == "deny":
            # The refusal would name a file that matches, so it too is left to `plan`.
            return needs
        return [*needs, *editing]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        outcome = await _work_out(args, ctx, self._matcher)
        notes = await _notes(outcome, ctx)
        decision = ctx.policy.decide(await self._edit_needs(outcome.changes, ctx))
        if outcome.changes and decision.action == "deny":
            if not args.dry_run:
                raise ToolError(denial(decision.deciding))
            denied = {ruling.need.target for ruling in decision.rulings if ruling.action == "deny"}
            notes.append(f"The rules would refuse this, for {some(sorted(denied))}.")
        return await anyio.to_thread.run_sync(_plan, outcome, args, notes)

    async def _edit_needs(self, changes: Sequence[Change], ctx: Context) -> list[Need]:
        def collect() -> list[Need]:
            return [
                need
                for change in changes
                for key, names in ((self.key, self.names), ("read", ()))
                for need in path_needs(ctx, key, change.path.as_posix(), names, grant="*")
            ]

        return await anyio.to_thread.run_sync(collect)


@dataclass(frozen=True)
class _Outcome:
    scan: Scan
    matches: Matches
    changes: list[Change]


async def _work_out(args: Arguments, ctx: Context, matcher: Matcher) -> _Outcome:
    check_text(args.pattern + args.replacement)
    path = searchable(ctx, args.path)
    query = Query(args.pattern, args.mode, replacement=with_line_feeds(args.replacement))
    # A file that may not be edited must stop the call, so only reading is screened.
    screen = Screen(ctx, ReadFile(), path)
    scan = Scan(ctx, query, await Scope.of(ctx, path, args.file_pattern), screen, matcher=matcher)
    matches = await scan.run(names_binary_files=True)
    if (gap := scan.gap or scan.scope.gap) not in ("", SOME_UNREADABLE):
        raise ToolError(
            f"Nothing was changed, because the search is incomplete: {gap}. Give a narrower `path`."
        )
    if len(matches.found) > MAX_FILES:
        raise ToolError(
            f"Nothing was changed: {len(matches.found):,} files match, and the limit is "
            f"{MAX_FILES:,}. Go in parts, with `path` or `file_pattern`."
        )
    return _Outcome(scan, matches, await anyio.to_thread.run_sync(_changes, scan, matches))


def _changes(scan: Scan, matches: Matches) -> list[Change]:
    changes = []
    for path, found in matches.found.items():
        file = scan.files[path]
        try:
            text = with_replacements(file.text, (Replacement(*match[:3]) for match in found))
            change = file.edited(text, scan.query.replacement or "")
        except ToolError as error:
            raise ToolError(f"Nothing was changed, because of {file.name}: {error}") from error
        if change.after != change.before:
            changes.append(change)
            check_total(change.after for change in changes)
    return changes


async def _notes(outcome: _Outcome, ctx: Context) -> list[str]:
    """All that was skipped or left alone."""
    scan, scope = outcome.scan, outcome.scan.scope
    # A note that came only with a match would tell what a protected file holds.
    await anyio.to_thread.run_sync(scan.screen.survey, scope.files, scope.wanted)
    notes = [scope.note, *scan.notes(), scan.screen.note(), await _ignored_note(scan, ctx)]
    notes.append(ctx.workspace.additional_folders_note(scope.path, ReplaceInFiles.name))
    if SOME_UNREADABLE in (scan.gap, scope.gap):
        notes.append("Files and folders that could not be read were skipped.")
    if left := [
        f"{scan.files[path].name}:{_line_of(scan.texts[path], match.start)}"
        for path, found in outcome.matches.left.items()
        for match in found
    ]:
        notes.append(
            "Left unchanged, since a comment or code that the pattern does not name is in the "
            f"way: {some(left, _FILES_NAMED)}."
        )
    if ctx.ripgrep.worktrees_below(scope.path):
        notes.append("Nested git worktrees were skipped.")
    return [one_line(note) for note in notes if note]


async def _ignored_note(scan: Scan, ctx: Context) -> str:
    scope = scan.scope
    # A screen of its own, since a protected file that matches must not cause a note.
    screen = Screen(ctx, ReadFile(), scope.path)

    def names(paths: Sequence[str]) -> list[str]:
        return [ctx.workspace.display(path) for path in sorted(paths) if screen.admits(path)]

    if scope.glob and not scope.files:
        return unmatched_note(names(await scope.ignored_files(ctx)))
    if not scope.may_skip_files(ctx):
        return ""
    with anyio.move_on_after(_IGNORED_SECONDS):
        ignored = names(list(set(await scan.candidates("--no-ignore")).difference(scope.listed)))
        note = f"Skipped, as ignored: {some(ignored)}. To include one, give it as `path`."
        return note if ignored else ""
    return IGNORED_SKIPPED


def _plan(outcome: _Outcome, args: Arguments, notes: list[str]) -> Plan:
    scan, changes = outcome.scan, outcome.changes
    remarks = [f"[{note}]" for note in notes]
    if not changes and not args.dry_run:
        raise ToolError("\n".join([f"Nothing was changed. {_why_nothing(outcome)}", *remarks]))
    files = []
    for change in changes:
        path = change.path.as_posix()
        found = outcome.matches.found[path]
        places = sum(match.places for match in found)
        line = _line_of(scan.texts[path], found[0].start)
        files.append(Edited.of(change, scrub(scan.files[path].name), places, line))
    total = sum(file.replacements for file in files)
    amount = f"{total:,} match{'es' * (total != 1)} in {len(files):,} file{'s' * (len(files) != 1)}"
    lines = [f"{'Would replace' if args.dry_run else 'Replaced'} {amount}:"]
    lines += [one_line(str(file)) for file in files[:_FILES_NAMED]]
    if len(files) > _FILES_NAMED:
        lines.append(f"[and {len(files) - _FILES_NAMED:,} more files]")
    if args.dry_run:
        lines = [*lines, _diffs(changes, files)] if changes else [_why_nothing(outcome)]
    data = Replaced(files=files, replacements=total, dry_run=args.dry_run, notes=notes)
    report = reporting(ToolResult("\n".join([*lines, *remarks]), data.model_dump()))
    if args.dry_run:
        return Plan(f"Preview replacing {shorten(args.pattern, 80)}", report)
    locations = (Location(c.path, f.line) for c, f in zip(changes, files, strict=True))
    return Plan(f"Replace {amount}", report, tuple(changes), tuple(locations))


def _why_nothing(outcome: _Outcome) -> str:
    if outcome.matches.found:
        return f"The replacement is the same as each match. {with_mentions(ENDINGS_KEPT)}"
    if outcome.matches.left:
        return "No match can be replaced."
    advice = {
        "literal": "The pattern was taken literally, and letter case counts.",
        "regex": "Letter case counts, and a regex spans lines only with `\\n` or `(?s)`.",
        "syntax": SYNTAX_ADVICE,
    }
    return f"No matches. {advice[outcome.scan.query.mode]}"


def _diffs(changes: Sequence[Change], files: Sequence[Edited]) -> str:
    text = ""
    for change, file in zip(changes, files, strict=True):
        text += with_line_feeds(diff_of(change, file.path).text)
        if len(text) > _MAX_DIFF_CHARACTERS:
            return f"{scrub(text[:_MAX_DIFF_CHARACTERS])}\n[The rest of the diff is not shown.]"
    return scrub(text).rstrip("\n")


def _line_of(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1
