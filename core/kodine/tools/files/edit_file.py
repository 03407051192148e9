"""edit_file: replaces exact text in one place or many, and keeps every byte outside it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Self

import anyio
from pydantic import Field, model_validator

from kodine.errors import ToolError
from kodine.events import Change, Location, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool, reporting
from kodine.tools.files.endings import ENDINGS_KEPT, Replacement, with_line_feeds, with_replacements
from kodine.tools.files.nearest import nearest_lines
from kodine.tools.files.rewriting import Edited, TextFile, check_total
from kodine.workspace.identity import hard_link_key, path_key
from kodine.workspace.recipient import mention, with_mentions

MAX_EDITS = 500
_LINES_NAMED = 20


class Edit(Shape):
    old_string: str = Field(description="As above.")
    new_string: str = Field(description="As above.")
    replace_all: bool = Field(False, description="As above.")
    path: str = Field("", description="If another file.")


class Arguments(Shape):
    path: str = Field("", description="File to change.")
    old_string: str = Field("", description="Exact text, whitespace included.")
    new_string: str | None = Field(None, description="Its replacement.")
    replace_all: bool = Field(False, description="Every occurrence.")
    edits: list[Edit] = Field([], description="Or several, made in order: all or none.")

    @model_validator(mode="after")
    def _is_one_form(self) -> Self:
        if len(self.edits) > MAX_EDITS:
            raise ValueError(f"give at most {MAX_EDITS} edits in one call")
        if self.edits and (self.old_string or self.new_string or self.replace_all):
            raise ValueError("with `edits`, put old_string, new_string and replace_all in the list")
        if not self.edits and self.new_string is None:
            raise ValueError("give `old_string` and `new_string`, or `edits`")
        for number, edit in enumerate(self.as_list(), 1):
            if not edit.path:
                raise ValueError("`path` is missing" + f" for edit {number}" * bool(self.edits))
        return self

    def as_list(self) -> list[Edit]:
        """The edits of either form, each with its path."""
        only = Edit(
            old_string=self.old_string,
            new_string=self.new_string or "",
            replace_all=self.replace_all,
            path=self.path,
        )
        edits = self.edits or [only]
        return [edit.model_copy(update={"path": edit.path or self.path}) for edit in edits]


class EditedFiles(Edited):
    """The path and line are those of the first edit, and the counts are of all files."""

    files: list[Edited]


class EditFile(Tool[Arguments]):
    name = "edit_file"
    key = "edit"
    kind = "edit"
    read_only = False
    description = "Replace text in files. old_string must occur once unless replace_all is set."
    arguments = Arguments
    output = EditedFiles

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        needs = []
        for path in dict.fromkeys(edit.path for edit in args.as_list()):
            needs += path_needs(ctx, self.key, path, self.names, grant="*")
            # Whether old_string matches, and what lies near it, tells what the file holds.
            needs += path_needs(ctx, "read", path, grant="*")
        return needs

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        drafts: dict[str, _Draft] = {}
        for number, edit in enumerate(args.as_list(), 1):
            with _naming_edit(number, len(args.edits)):
                path = ctx.workspace.resolve(edit.path)
                # The edits of all hard links to one file must build on each other.
                if (identity := hard_link_key(path) or path_key(path)) not in drafts:
                    file = (await TextFile.read(path, ctx)).as_declared()
                    drafts[identity] = _Draft(file, file.text, file.content)
                    check_total(draft.content for draft in drafts.values())
                await anyio.to_thread.run_sync(drafts[identity].apply, edit)
        return await anyio.to_thread.run_sync(_plan, list(drafts.values()))


@dataclass
class _Draft:
    """One file, as the edits so far have left it."""

    file: TextFile
    text: str
    content: bytes
    replacements: int = 0
    first_line: int = 0

    def apply(self, edit: Edit) -> None:
        plain, old = with_line_feeds(self.text), with_line_feeds(edit.old_string)
        name = self.file.name + " as the earlier edits leave it" * bool(self.replacements)
        starts = _find(plain, old, edit.replace_all, name)
        replacements = (Replacement(at, at + len(old), edit.new_string) for at in starts)
        text = with_replacements(self.text, replacements)
        content = self.file.edited(text, edit.new_string).after or b""
        if content == self.content:
            same = "new_string is the same as old_string, so there is nothing to change."
            raise ToolError(
                same if edit.old_string == edit.new_string else with_mentions(ENDINGS_KEPT)
            )
        line = plain.count("\n", 0, starts[0]) + 1
        self.first_line = min(self.first_line or line, line)
        self.text, self.content = text, content
        self.replacements += len(starts)


@contextmanager
def _naming_edit(number: int, total: int) -> Iterator[None]:
    """Makes an error say which edit of a list it is about. `total` is 0 without a list."""
    try:
        yield
    except ToolError as error:
        if not total:
            raise
        raise ToolError(f"No file was changed. Edit {number} of {total} failed: {error}") from error


def _plan(drafts: list[_Draft]) -> Plan:
    changes, files, locations = [], [], []
    for draft in drafts:
        if draft.content != draft.file.content:
            changes.append(Change(draft.file.path, draft.file.content, draft.content))
            files.append(
                Edited.of(changes[-1], draft.file.name, draft.replacements, draft.first_line)
            )
            locations.append(Location(draft.file.path, draft.first_line))
    if not changes:
        raise ToolError("The edits take each other back, so there is nothing to change.")
    data = EditedFiles(
        path=files[0].path,
        line=files[0].line,
        added=sum(file.added for file in files),
        removed=sum(file.removed for file in files),
        replacements=sum(file.replacements for file in files),
        files=files,
    )
    result = ToolResult("\n".join(f"Edited {file}." for file in files), data.model_dump())
    subject = files[0].path if len(files) == 1 else f"{len(files)} files"
    return Plan(f"Edit {subject}", reporting(result), tuple(changes), tuple(locations))


def _find(text: str, old: str, replace_all: bool, name: str) -> list[int]:
    """Where `old` starts in the text. Raises ToolError unless it is clear what is meant."""
    if not old:
        raise ToolError(
            f"old_string is empty. Give the text to replace, or use {mention('write_file')}."
        )
    if replace_all:
        starts = list(_occurrences(text, old, step=len(old)))
    else:
        starts = list(islice(_occurrences(text, old, step=1), _LINES_NAMED))
    if not starts:
        raise ToolError(f"old_string is not in {name}. {nearest_lines(text, old)}")
    if len(starts) > 1 and not replace_all:
        lines = ", ".join(str(text.count("\n", 0, start) + 1) for start in starts)
        raise ToolError(
            f"old_string occurs {max(text.count(old), len(starts))} times in {name}, at "
            f"lines {lines}. Add surrounding text to single one out, or set replace_all."
        )
    return starts


def _occurrences(text: str, part: str, step: int) -> Iterator[int]:
    position = text.find(part)
    while position >= 0:
        yield position
        position = text.find(part, position + step)
