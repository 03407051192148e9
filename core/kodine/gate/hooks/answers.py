"""Reads a hook's exit code and output."""

import json
import re
from dataclasses import dataclass, field, fields
from typing import Any

from kodine.config.hooks import Hook
from kodine.workspace.text import one_line, scrub, shorten

_BLOCKING_EXIT = 2
_MOST_CHARACTERS = 10_000
_EVENTS_WITH_PLAIN_CONTEXT = ("SessionStart", "UserPromptSubmit")
_SCRIPT = re.compile(r"(?<![\w.-])([\w.-]+\.(?:sh|py|[cm]?[jt]s|rb|pl|ps1|bat|cmd))\b")
_PROGRAM = re.compile(r"(?:\S*[/\\])?([\w.-]+)[\"']?(?!\S)")
_SHELL_WORDS = ("if", "case", "for", "while", "cd", "set", "read", "cat", "echo", "test", "exit")
_NO_REASON = "It gave no reason."


@dataclass
class Verdict:
    """What the hooks of one event said. Each list has one text for each hook that said so."""

    blocks: list[str] = field(default_factory=list)
    asks: list[str] = field(default_factory=list)
    halts: list[str] = field(default_factory=list)
    """Why the agent must stop altogether."""
    context: list[str] = field(default_factory=list)
    """For the model."""
    messages: list[str] = field(default_factory=list)
    """For the user."""
    failures: list[str] = field(default_factory=list)

    def add(self, other: "Verdict") -> None:
        for each in fields(self):
            own = getattr(self, each.name)
            own += (text for text in getattr(other, each.name) if text not in own)

    def __str__(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def parse(cls, text: str) -> "Verdict":
        return cls(**json.loads(text))


def name_of(hook: Hook) -> str:
    """Names a hook by its script, or else its program. The rest of its line may hold a key."""
    line = " ".join([hook.handler.command, *(hook.handler.args or ())])
    found = _SCRIPT.search(line) or _PROGRAM.match(line)
    if found is None or found[1] in _SHELL_WORDS:
        return f"{hook.event} hook"
    return f"{hook.event} hook `{shorten(found[1], 60)}`"


def failure_of(hook: Hook, what: str) -> Verdict:
    return Verdict(failures=[f"The {name_of(hook)} ({hook.source}) {what}"])


def read_answer(hook: Hook, code: int | None, stdout: str, stderr: str, given: object) -> Verdict:
    """`code` is None after a timeout, and `given` is the `tool_input` that the hook got."""
    if code is None:
        return failure_of(hook, f"was stopped after {hook.timeout:g} s, so it had no say.")
    answer = _json_object(stdout)
    verdict = _from_json(hook, answer, given) if answer else Verdict()
    if code == _BLOCKING_EXIT:
        verdict.blocks = verdict.blocks or [_said(hook, stderr.strip() or _NO_REASON)]
    elif code and not answer:
        said = shorten(one_line(stderr.strip()), 300)
        return failure_of(hook, f"failed with exit code {code}, so it had no say. {said}".rstrip())
    elif answer is None and stdout.strip():
        if hook.event in _EVENTS_WITH_PLAIN_CONTEXT:
            verdict.context.append(_bounded(stdout))
        elif stdout.lstrip().startswith("{") or '"permissionDecision"' in stdout:
            return failure_of(hook, "printed what is not one JSON object, so it had no say.")
    if hook.handler.is_async:
        # Claude Code does not wait for such a hook, so its author expects it to decide nothing.
        context = [] if hook.event.endswith("Stop") else verdict.context + verdict.blocks
        return Verdict(context=context, messages=verdict.messages, failures=verdict.failures)
    return verdict


def _json_object(stdout: str) -> dict[str, Any] | None:
    try:
        answer = json.loads(stdout.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    return answer if isinstance(answer, dict) else None


def _from_json(hook: Hook, answer: dict[str, Any], given: object) -> Verdict:
    specific = answer.get("hookSpecificOutput")
    answer = answer | specific if isinstance(specific, dict) else answer
    verdict = Verdict()
    reason = answer.get("permissionDecisionReason") or answer.get("reason") or _NO_REASON
    decisions = {str(answer.get(key) or "").lower() for key in ("permissionDecision", "decision")}
    if decisions & {"deny", "block"}:
        verdict.blocks.append(_said(hook, reason))
    elif answer.get("updatedInput") not in (None, given) and hook.event == "PreToolUse":
        # The hook may have made the call safe, so the call must not run as it was.
        wanted = json.dumps(answer["updatedInput"], ensure_ascii=False)
        advice = f"Kodine lets no hook rewrite a call. Make the call again with: {wanted}"
        verdict.blocks.append(_said(hook, advice))
    elif decisions & {"ask", "defer"} and hook.event == "PreToolUse":
        verdict.asks.append(_said(hook, reason))
    elif unknown := decisions - {"", "allow", "approve"}:
        verdict = failure_of(hook, f"gave the unknown decision {min(unknown)[:40]!r}.")
    if answer.get("updatedMCPToolOutput") or answer.get("updatedToolOutput"):
        verdict.add(failure_of(hook, "tried to replace the result, which Kodine does not do."))
    if answer.get("continue") is False:
        verdict.halts.append(_said(hook, answer.get("stopReason") or reason))
    if context := answer.get("additionalContext"):
        verdict.context.append(_bounded(context))
    if message := answer.get("systemMessage"):
        verdict.messages.append(_bounded(message))
    return verdict


def _said(hook: Hook, text: object) -> str:
    return f"{name_of(hook)}: {_bounded(text)}"


def _bounded(value: object) -> str:
    text = scrub(str(value).strip())
    left_out = len(text) - _MOST_CHARACTERS
    if left_out <= 0:
        return text
    return f"{text[:_MOST_CHARACTERS]}\n[{left_out:,} more characters of the hook are left out]"
