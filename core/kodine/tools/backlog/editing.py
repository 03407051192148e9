"""Works the arguments of a create or an update into a task's text."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.backlog import sections
from kodine.tools.backlog.arguments import Arguments
from kodine.tools.backlog.board import MAX_TASK_BYTES, Board, Number
from kodine.tools.backlog.fields import Value, list_field, read_fields, split_task, with_field
from kodine.tools.files.endings import usual_ending, with_endings_of
from kodine.workspace.recipient import mention

NEW_CONFIG = """\
project_name: "Backlog"
default_status: "To Do"
statuses: ["To Do", "In Progress", "Done"]
labels: []
task_prefix: "task"
"""
_USUAL_PRIORITIES = ("high", "medium", "low")
_NAME_BYTES = 120


def new_task_path(board: Board, number: Number, title: str) -> Path:
    words = re.sub(r"\W+", "-", title).encode()[:_NAME_BYTES].decode(errors="ignore").strip("-")
    return board.folder / "tasks" / f"{board.id_of(number).lower()} - {words or 'task'}.md"


def created(board: Board, number: Number, ordinal: int, args: Arguments) -> str:
    fields: dict[str, Value] = {
        "id": board.id_of(number),
        "title": "",
        "status": board.default_status,
        "assignee": list_field(board.config or {}, "default_assignee"),
        "created_date": _today(),
        "labels": [],
        "dependencies": [],
        **({"parent_task_id": board.id_of(number[:-1])} if args.parent else {}),
        **_fields(board, args),
        "ordinal": ordinal,
    }
    usual = list_field(board.config or {}, "definition_of_done")
    return _assemble("---\n", "", fields, _body("---\n", args, usual))


def updated(board: Board, text: str, args: Arguments) -> str:
    try:
        opening, source, rest = split_task(text.replace("\r\n", "\n"))
        read_fields(source)
    except ToolError as error:
        raise ToolError(f"The task's file cannot be used: {error}. Mend it first.") from error
    fields, body = _fields(board, args), _body(rest, args)
    if not fields and body == rest:
        raise ToolError("There is nothing to change. Give a field, such as status.")
    new = _assemble(opening, source, fields | {"updated_date": _today()}, body)
    return with_endings_of(text, new, usual_ending(text))


def _assemble(opening: str, source: str, fields: dict[str, Value], rest: str) -> str:
    kept = read_fields(source).keys()
    for key, value in fields.items():
        source = with_field(source, key, value)
    try:
        is_whole = read_fields(source).keys() == kept | fields.keys()
    except ToolError:
        is_whole = False
    if not is_whole:
        raise ToolError(
            f"The task's front matter has an unusual layout. Change it with {mention('edit_file')}."
        )
    if len((text := opening + source + rest).encode(errors="replace")) > MAX_TASK_BYTES:
        raise ToolError(f"The task would be over {MAX_TASK_BYTES >> 20} MB. Shorten the text.")
    return text


def _fields(board: Board, args: Arguments) -> dict[str, Value]:
    fields: dict[str, Value] = {}
    if title := " ".join(args.title.split()):
        fields["title"] = title
    if args.status:
        if not (status := board.status_named(args.status)):
            raise ToolError(f"That is no status. Choose one of: {', '.join(board.statuses)}.")
        fields["status"] = status
    if args.priority:
        known = list_field(board.config or {}, "priorities") or _USUAL_PRIORITIES
        if args.priority.lower() not in map(str.lower, known):
            raise ToolError(f"That is no priority. Choose one of: {', '.join(known)}.")
        fields["priority"] = args.priority.lower()
    for key, values in (("assignee", args.assignee), ("labels", args.labels)):
        if values is not None:
            fields[key] = _one_line_each(values)
    if args.dependencies is not None:
        ids = (board.id_of(board.locate(name)[0]) for name in args.dependencies)
        fields["dependencies"] = list(dict.fromkeys(ids))
    return fields


def _body(body: str, args: Arguments, usual_done: Iterable[str] = ()) -> str:
    criteria, usual_done = _one_line_each(args.criteria), _one_line_each(usual_done)
    texts = {sections.DESCRIPTION: args.description}
    if criteria or args.check or args.uncheck:
        old = sections.CRITERIA.read(body)
        texts[sections.CRITERIA] = sections.with_boxes(old, criteria, args.check, args.uncheck)
    if usual_done or args.check_done:
        old = sections.DEFINITION_OF_DONE.read(body)
        texts[sections.DEFINITION_OF_DONE] = sections.with_boxes(old, usual_done, args.check_done)
    texts[sections.PLAN] = args.plan
    if args.notes.strip():
        texts[sections.NOTES] = f"{sections.NOTES.read(body)}\n\n{args.notes}"
    texts[sections.SUMMARY] = args.summary
    for section, text in texts.items():
        if text.strip():
            body = section.write(body, text.replace("\r\n", "\n"))
    return body


def _one_line_each(values: Iterable[str]) -> list[str]:
    return [" ".join(value.split()) for value in values if value.strip()]


def _today() -> str:
    # With the time of day, a change planned again after its approval would not be the same one.
    return datetime.now(UTC).date().isoformat()
