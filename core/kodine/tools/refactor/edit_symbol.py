"""edit_symbol: replaces or deletes a definition, or inserts code beside it."""

from typing import TYPE_CHECKING, Annotated

from anyio import to_thread
from pydantic import BeforeValidator, Field

from kodine.errors import ToolError
from kodine.events import Location, ToolResult
from kodine.index.editing.edits import Action
from kodine.tools.base import Plan, reporting
from kodine.tools.code.locations import any_case
from kodine.tools.code.targeted import TargetArguments
from kodine.tools.files.endings import ending_at, with_endings_of
from kodine.tools.files.rewriting import Written, check_text
from kodine.tools.refactor.base import RefactoringTool
from kodine.tools.refactor.deleting import check_deletion
from kodine.workspace.diffs import diff_of
from kodine.workspace.recipient import mention
from kodine.workspace.text import one_line, scrub

if TYPE_CHECKING:
    from kodine.index.editing.symbol_edits import SymbolEdit
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration
    from kodine.tools.refactor.workbench import Workbench

_WORDING: dict[Action, tuple[str, str]] = {
    "replace": ("Replace", "Replaced"),
    "delete": ("Delete", "Deleted"),
    "insert_before": ("Insert before", "Inserted before"),
    "insert_after": ("Insert after", "Inserted after"),
}


class Arguments(TargetArguments):
    action: Annotated[Action, BeforeValidator(any_case)] = Field(description="What to do.")
    content: str = Field("", description="Whole definitions, with decorators.")
    force: bool = Field(False, description="Delete even if used.")


class EditedSymbol(Written):
    line: int
    notes: list[str]


class EditSymbol(RefactoringTool[Arguments]):
    name = "edit_symbol"
    description = "Replace or delete a definition, or insert beside it. Indents content."
    arguments = Arguments
    output = EditedSymbol

    async def work_out(self, args: Arguments, bench: "Workbench") -> Plan:
        is_deletion = args.action == "delete"
        if is_deletion and args.content.strip():
            raise ToolError("delete takes no `content`. To put new code in its place, use replace.")
        if not is_deletion and not args.content.strip():
            raise ToolError(f"{args.action} needs `content`. To remove the symbol, use delete.")
        check_text(args.content)
        name = await bench.load_mentions() if is_deletion else ""
        await bench.load([await bench.about_symbol("home", lambda _, found, __: found.unit.path)])

        def work(navigator: "Navigator", symbol: "Declaration", spelled: str) -> "SymbolEdit":
            from kodine.index.editing.by_name import check_extent
            from kodine.index.editing.symbol_edits import edit_symbol

            request = bench.request
            if not (request.path or request.matches or request.holders) and spelled != symbol.name:
                raise ToolError(
                    f"`{spelled}` is another name for `{symbol.qualified_name}`. Give that as "
                    f"`symbol` to edit it, or change the export with {mention('edit_file')}."
                )
            if symbol.unit.syntax.language.is_read_by_name:
                check_extent(navigator, symbol)
            line = args.line if request.path == symbol.unit.path else None
            return edit_symbol(navigator, symbol, line, args.action, args.content)

        edit = await bench.about_symbol(("edit", args.action, args.content), work)
        notes = [*edit.notes, *await check_deletion(bench, edit, force=args.force)]
        notes.append(await bench.generated_note([edit.path]))
        notes += await bench.notes(name) if is_deletion else ()
        return await _plan(args, edit, [one_line(note) for note in notes if note], bench)


async def _plan(args: Arguments, edit: "SymbolEdit", notes: list[str], bench: "Workbench") -> Plan:
    file, (start, end, text) = bench.files[edit.path], edit.splice
    source = scrub(file.text).encode()
    position = len(source[:start].decode())
    text = with_endings_of(source[start:end].decode(), text, ending_at(file.text, position))
    change = await bench.changed(edit.path, [edit.splice._replace(text=text)], args.content)
    if change.after == change.before:
        raise ToolError("The new text is the same as the old, so there is nothing to change.")
    blank = len(text) - len(text.lstrip())
    line = file.text.count("\n", 0, position) + text.count("\n", 0, blank) + 1
    diff = await to_thread.run_sync(diff_of, change, file.name)
    order, done = _WORDING[args.action]
    summary = f"{done} {edit.title} at {file.name}:{line} (+{diff.added} -{diff.removed})."
    data = EditedSymbol(
        path=file.name, added=diff.added, removed=diff.removed, line=line, notes=notes
    )
    result = ToolResult("\n".join([one_line(summary), *(f"[{n}]" for n in notes)]), dict(data))
    return Plan(f"{order} {edit.title}", reporting(result), (change,), (Location(file.path, line),))
