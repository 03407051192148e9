"""Hook events in the shapes that the real clients send, and the reading of their answers."""

import json

from kodine.errors import KodineError
from kodine_cli.hook.running import HookRun

EVENT_NAMES = {
    "claude-code": ("PreToolUse", "PostToolUse"),
    "codex": ("PreToolUse", "PostToolUse"),
    "gemini": ("BeforeTool", "AfterTool"),
}
SHELLS = {"claude-code": "Bash", "codex": "Bash", "gemini": "run_shell_command"}


def event(client, cwd, tool, arguments, response=None):
    """With a `response`, it is the event after the tool."""
    fields = {"session_id": "3f05b2ca", "transcript_path": None, "cwd": str(cwd)}
    fields["hook_event_name"] = EVENT_NAMES[client][response is not None]
    fields |= {"tool_name": tool, "tool_input": arguments}
    if client != "gemini":
        fields |= {"permission_mode": "default", "tool_use_id": "toolu_c1cbc53a"}
    if response is not None:
        fields["tool_response"] = response
    return json.dumps(fields)


def answer(client, text, *flags):
    """The hook's answer, worked out in this process."""
    run = HookRun([client, *flags])
    try:
        return run.answer(text.encode())
    except KodineError as error:
        if (refusal := run.answer_to_failure(str(error))) is None:
            raise
        return refusal


def decision_in(client, given):
    """The action and the reason, from where that client reads them. Empty for no opinion."""
    if given is None:
        return "", ""
    if client == "gemini":
        return given["decision"], given["reason"]
    output = given["hookSpecificOutput"]
    assert output["hookEventName"] == "PreToolUse"
    return output["permissionDecision"], output["permissionDecisionReason"]


def before(client, cwd, tool, arguments, *flags):
    return decision_in(client, answer(client, event(client, cwd, tool, arguments), *flags))


def after(client, cwd, tool, arguments, response):
    """What the model is told."""
    given = answer(client, event(client, cwd, tool, arguments, response))
    if given is None:
        return ""
    assert given["hookSpecificOutput"]["hookEventName"] == EVENT_NAMES[client][1]
    return given["hookSpecificOutput"]["additionalContext"]


def command(cwd, line, *flags, client="claude-code"):
    """The action on a command line."""
    return before(client, cwd, SHELLS[client], {"command": line}, *flags)[0]


def envelope(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])
