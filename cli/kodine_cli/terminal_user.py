"""Asks the person at the terminal, for commands that print plain lines."""

import sys
from collections.abc import Sequence

import anyio
import click

from kodine.errors import UnansweredError
from kodine.tools.user import Answer, ApprovalRequest, Nobody, Question, Refusal, User
from kodine.workspace.paths import Workspace
from kodine.workspace.system.console import is_terminal
from kodine.workspace.system.input_lines import InputLines
from kodine.workspace.text import printable
from kodine_cli.typed_answers import is_reason, letter_of

_KEYS: dict[str, Answer] = {"y": "once", "c": "conversation", "a": "project"}
_READ_ONLY_KEY: dict[str, Answer] = {"r": "read_only"}


def terminal_user(workspace: Workspace, yes: bool) -> User:
    if yes or not (is_terminal(sys.stdin) and is_terminal(sys.stderr)):
        return Nobody("there is no terminal to ask at (--yes approves)", says_yes=yes)
    return _TerminalUser(workspace)


class _TerminalUser:
    takes_questions = True

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._asking = anyio.Lock()
        self._input = InputLines()

    async def approve(self, request: ApprovalRequest) -> Answer:
        choices, keys = "[y]es, [n]o or what to do instead", _KEYS
        if request.grants:
            choices += f"; or allow {request.scope}: this [c]onversation, [a]lways"
        if request.only_reads:
            choices += ";\nor always allow commands that only [r]ead"
            keys = _KEYS | _READ_ONLY_KEY
        text = await anyio.to_thread.run_sync(request.describe, self._workspace)
        async with self._asking:
            typed = await self._read(f"{text}\n{choices}? ")
            while len(letter_of(typed)) > 1 and not is_reason(typed):
                typed = await self._read("Type y alone to approve, or say why not: ")
        return Refusal(typed) if is_reason(typed) else keys.get(letter_of(typed), "no")

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]:
        async with self._asking:
            return [asked.chosen(await self._read(f"{asked.menu}\n> ")) for asked in questions]

    async def _read(self, prompt: str) -> str:
        click.echo(f"\n{printable(prompt)}", nl=False, err=True)
        if not (line := await self._input.read()):
            raise UnansweredError("the terminal's input was closed")
        return line.strip()
