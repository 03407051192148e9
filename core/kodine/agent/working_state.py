"""What an agent must still know after a summary, whatever the summary says."""

from kodine.agent.history import CHARACTERS_PER_TOKEN, History
from kodine.config.model import Skill
from kodine.providers.calls import sendable_arguments
from kodine.providers.messages import ToolMessage
from kodine.tools.base import Context
from kodine.workspace.journal.review import first_steps

_MOST_FILES = 100


async def working_state(history: History, end: int, window: int, ctx: Context) -> list[str]:
    """The sections that follow a summary of the entries before position `end`."""
    sections = _instructions(history, end, room=window * CHARACTERS_PER_TOKEN // 5)
    todos = (await history.store.get(history.conversation)).state.todos
    if any(todo.status in ("pending", "in_progress") for todo in todos):
        lines = "\n".join(f"[{todo.status}] {todo.content}" for todo in todos)
        sections.append(f"Your task list:\n{lines}")
    if files := await _changed_files(ctx):
        more = [f"and {len(files) - _MOST_FILES} more"] if len(files) > _MOST_FILES else []
        sections.append("\n".join(["Files changed so far:", *files[:_MOST_FILES], *more]))
    return sections


def skill_that_user_ran(skill: Skill, ctx: Context) -> str:
    """What follows each summary once the user has run a skill as a command."""
    place = ctx.workspace.display(skill.path)
    return f"The user ran the skill in {place}. Do not redo the parts that are done.\n{skill.text}"


def _instructions(history: History, end: int, room: int) -> list[str]:
    """Loaded skills and folder instructions. The latest have the first claim on the room."""
    # Each text maps to the line that stands for it if it does not fit.
    found: dict[str, str] = {}
    for position in reversed(range(end)):
        entry = history.entries[position]
        message = entry.message
        is_result = isinstance(message, ToolMessage) and not message.is_error
        if is_result and (call := history.call_of(position)) and call.name == "skill":
            heading = f"You loaded the skill {sendable_arguments(call).get('name')}"
            reminder = f"{heading}. It is left out for lack of room; load it again to use it."
            found.setdefault(f"{heading}:\n{message.text}", reminder)
        elif text := entry.lasting.strip():
            first_line = text.partition("\n")[0]
            found.setdefault(text, f"{first_line}\n[Left out for lack of room. Read that file.]")
    sections = []
    for text, reminder in found.items():
        sections.append(text if len(text) <= room else reminder)
        room -= len(sections[-1])
    return sections[::-1]


async def _changed_files(ctx: Context) -> list[str]:
    """Those of the conversation's turns. A sub-agent is told of the present turn alone."""
    run = ctx.caller.run
    runs = await ctx.journal.runs(owner=run.owner, key=run.key if ctx.origin.depth else None)
    names: list[str] = []
    for record in runs:
        steps = await first_steps(await ctx.journal.steps(record), ctx.files)
        names += [ctx.workspace.display(step.path) for step in steps]
    return list(dict.fromkeys(names))
