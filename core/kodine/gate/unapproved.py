"""What a caller is told when its call needed an approval and got no answer."""

from collections.abc import Sequence

from kodine.errors import DismissedError, UnansweredError
from kodine.gate.preparing import HookRule, Prepared
from kodine.permissions.explain import reasons_for, setting_that_allows
from kodine.permissions.grants import is_about_reading_line
from kodine.permissions.policy import DEFAULTS
from kodine.permissions.rules import Ruling
from kodine.tools.base import Context
from kodine.workspace.storage import config_home

_MOST_QUESTIONS = 5
_UNATTENDED = (
    "start `kodine mcp` with `--agent build`, which leaves edits and commands to the client's own "
    "permissions (`--profile code` does so too, and offers only the code tools)"
)
_PROTECTING_SETTINGS = {"blacklist": "blacklist.patterns", "guard": "permission"}


def why_unapproved(prepared: Prepared, error: UnansweredError, ctx: Context) -> str:
    """The refusal, with what asks and what the user could do about it."""
    questions: Sequence[Ruling] = prepared.decision.questions
    if asked := [str(ruling.rule) for ruling in questions if isinstance(ruling.rule, HookRule)]:
        return (
            f"Nothing was done: this call needs approval, and {error}. What asks: the "
            f"{'; the '.join(asked)}\nDo not work around the hook; tell the user what you needed."
        )
    if not questions:
        return f"Nothing was done: this call needed approval, and {error}."
    if prepared.tool.needs_tell_content and questions[0].need.key != "edit":
        # Reading is not approved, so the files that were found must not be named.
        questions = questions[:1]
    questions = sorted(questions, key=lambda ruling: ruling.rule.kind not in _PROTECTING_SETTINGS)
    questions = questions[:_MOST_QUESTIONS]
    refusal = (
        f"Nothing was done: this call needs approval, and {error}. "
        f"What asks: {'; '.join(reasons_for(questions))}."
    )
    if isinstance(error, DismissedError):
        return f"{refusal} {_advice_after_dismissal(questions)}"
    return f"{refusal} {_advice(questions, ctx)}"


def _advice_after_dismissal(questions: Sequence[Ruling]) -> str:
    advice = "Do not repeat the call or reach the same end another way; ask what the user wants."
    if all(map(_asks_for_want_of_an_agent, questions)):
        # A client that runs unattended dismisses every form, and we cannot tell it from a person.
        advice += f" If this client runs unattended, the user can {_UNATTENDED}."
    return advice


def _advice(questions: Sequence[Ruling], ctx: Context) -> str:
    is_mcp = ctx.recipient.is_mcp_client
    protecting = _PROTECTING_SETTINGS.get(questions[0].rule.kind)
    if protecting and (is_mcp or ctx.origin.conversation):
        # A model may have an editing tool that we do not guard, so it gets no file and no entry.
        return (
            f'Only the user may allow it, with the "{protecting}" setting. '
            "Do not change any setting or work around this; tell the user what you needed."
        )
    user_file = str(config_home() / "kodine.json")
    steps = dict.fromkeys(
        f'{_UNATTENDED}, or add a "permission" rule for just such calls'
        if is_mcp and _asks_for_want_of_an_agent(ruling)
        else setting_that_allows(ruling, user_file)
        for ruling in questions
    )
    advice = f"To allow it, the user can {', and '.join(steps)}."
    if is_about_reading_line(questions):
        advice += ' Or "shell": {"allow_read_only": true} allows every command that only reads.'
    return advice


def _asks_for_want_of_an_agent(ruling: Ruling) -> bool:
    return ruling.rule.source == DEFAULTS and ruling.rule.key in ("edit", "bash")
