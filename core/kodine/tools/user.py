"""The person behind a caller, and the questions that each face puts to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from kodine.errors import UnansweredError
from kodine.events import CallAnnounced
from kodine.permissions.explain import main_reason, reasons_for
from kodine.permissions.grants import READ_ONLY_COMMANDS, Grant, grant_for, is_about_reading_line
from kodine.permissions.rules import Decision
from kodine.workspace.diffs import changed_line, diff_of
from kodine.workspace.paths import Workspace
from kodine.workspace.text import one_line, printable

MAX_SHOWN_CHARACTERS = 200_000


@dataclass(frozen=True)
class Refusal:
    """A no with the user's own words, which the model gets in the call's result."""

    reason: str


Answer = Literal["once", "conversation", "project", "read_only", "no"] | Refusal
"""`read_only` allows, from now on in this project, every command line that only reads."""


@dataclass(frozen=True)
class ApprovalRequest:
    announced: CallAnnounced
    detail: str
    """What will run, in full."""
    decision: Decision

    @property
    def reasons(self) -> list[str]:
        """Each part that needs approval, with the rule that asks."""
        return reasons_for(self.decision.questions)

    @property
    def grants(self) -> list[Grant]:
        """What a lasting answer would cover. Empty if the call must be approved each time."""
        grants = [grant_for(ruling) for ruling in self.decision.questions]
        return list(dict.fromkeys(filter(None, grants))) if all(grants) else []

    @property
    def scope(self) -> str:
        return ", ".join(dict.fromkeys(map(str, self.grants)))

    @property
    def only_reads(self) -> bool:
        """Whether `shell.allow_read_only` would have let this call pass unasked."""
        return is_about_reading_line(self.decision.questions)

    def choices(self, has_conversation: bool = True) -> dict[Answer, str]:
        """The ways to say yes, each with its label."""
        choices: dict[Answer, str] = {"once": "Allow once"}
        if self.grants:
            scope = one_line(self.scope)
            if has_conversation:
                choices["conversation"] = f"Allow {scope} in this conversation"
            choices["project"] = f"Always allow {scope} in this project"
        if self.only_reads:
            choices["read_only"] = f"Always allow {READ_ONLY_COMMANDS} in this project"
        return choices

    def describe(self, workspace: Workspace) -> str:
        """The whole question as text that cannot hide or disguise anything.

        Some clients show only the first two lines, so those say what changes and why it asks.
        """
        announced = self.announced
        diffs = [diff_of(change, workspace.display(change.path)) for change in announced.changes]
        body = "".join(diff.text for diff in diffs).replace("\r\n", "\n").rstrip("\n")
        body = body or self.detail
        if len(body) > MAX_SHOWN_CHARACTERS:
            left_out = len(body) - MAX_SHOWN_CHARACTERS
            body = f"{body[:MAX_SHOWN_CHARACTERS]}\n[{left_out:,} more characters are not shown]"
        asker = f"Sub-agent {announced.origin.agent}: " if announced.origin.depth else ""
        reasons = "".join(f"\n- {one_line(reason)}" for reason in self.reasons)
        what = ": ".join(filter(None, (asker + announced.title, changed_line(diffs))))
        summary = f"{one_line(what)}\n{one_line(main_reason(self.decision.questions))}"
        return "\n\n".join(filter(None, (summary, printable(body), f"Needs approval:{reasons}")))


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[str, ...] = ()
    multiple: bool = False

    @property
    def menu(self) -> str:
        return "\n".join([self.text, *(f"  {n}. {o}" for n, o in enumerate(self.options, 1))])

    def chosen(self, typed: str) -> list[str]:
        """Numbers pick from the menu. Anything else is the user's own answer."""
        by_number = {str(number): option for number, option in enumerate(self.options, 1)}
        picks = typed.replace(",", " ").split()
        return [by_number[pick] for pick in picks] if set(picks) <= set(by_number) else [typed]


class User(Protocol):
    """Both methods raise UnansweredError where no person was reached."""

    @property
    def takes_questions(self) -> bool: ...

    async def approve(self, request: ApprovalRequest) -> Answer: ...

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]: ...


@runtime_checkable
class FormFiller(Protocol):
    """A user who can be shown another server's form. Others get its fields as questions."""

    @property
    def takes_forms(self) -> bool: ...

    async def fill_in(self, message: str, schema: dict[str, Any]) -> dict[str, Any]:
        """Gives MCP's `action`, and `content` if the form was accepted."""


@dataclass(frozen=True)
class Nobody:
    why: str = "there is nobody to ask"
    says_yes: bool = False
    """Approves all but blacklisted commands and stuck agents."""
    takes_questions: bool = False

    async def approve(self, request: ApprovalRequest) -> Answer:
        if not self.says_yes:
            raise UnansweredError(self.why)
        if request.decision.is_blacklisted:
            raise UnansweredError("a blanket yes never covers the blacklist")
        if any(ruling.need.key == "doom_loop" for ruling in request.decision.questions):
            raise UnansweredError("a blanket yes never lets a stuck agent go on")
        return "once"

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]:
        raise UnansweredError(self.why)
