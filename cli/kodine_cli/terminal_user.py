"""Asks the person at the terminal, for commands that print plain lines."""

import sys
from collections.abc import Sequence

import anyio
import click

from kodine.errors import UnansweredError
from kodine.tools.user import Answer, ApprovalRequest, Nobody, Question, User
from kodine.workspace.paths import Workspace
from kodine.workspace.text import printable

_KEYS: dict[str, Answer] = {"y": "once", "c": "conversation", "a": "project"}
_READ_ONLY_KEY: dict[str, Answer] = {"r": "read_only"}


def terminal_user(workspace: Workspace, yes: bool) -> User:
    if yes or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return Nobody("there is no terminal to ask at (--yes approves)", says_yes=yes)
    return _TerminalUser(workspace)


class _TerminalUser:
    takes_questions = True

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._asking = anyio.Lock()

    async def approve(self, request: ApprovalRequest) -> Answer:
        choices, keys = "[y]es, [n]o", _KEYS
        if request.grants:
            choices += f"; or allow {request.scope}: this [c]onversation, [a]lways"
        if request.only_reads:
            choices += ";\nor always allow commands that only [r]ead"
            keys = _KEYS | _READ_ONLY_KEY
        text = await anyio.to_thread.run_sync(request.describe, self._workspace)
        return keys.get((await self._ask(f"{text}\n{choices}? ")).lower()[:1], "no")

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]:
        return [question.chosen(await self._ask(f"{question.menu}\n> ")) for question in questions]

    async def _ask(self, prompt: str) -> str:
        async with self._asking:
            click.echo(f"\n{printable(prompt)}", nl=False, err=True)
            await anyio.wait_readable(sys.stdin.fileno())
            if not (line := sys.stdin.readline()):
                raise UnansweredError("the terminal's input was closed")
            return line.strip()
