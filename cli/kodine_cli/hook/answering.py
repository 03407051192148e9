"""Turns an event into its answer: a decision before a tool, or a note after an edit."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.errors import UsageError
from kodine.permissions.explain import denial, reasons_for, rule_text
from kodine.permissions.rules import Decision, Ruling
from kodine.workspace.spelling import chosen_path
from kodine.workspace.system import pathnames
from kodine_cli.hook.clients import CLIENTS, Client
from kodine_cli.hook.events import Call, Event
from kodine_cli.hook.judging import Judge
from kodine_cli.hook.needs import edited_files
from kodine_cli.hook.snapshots import keep_snapshots

_NARROW_THE_SEARCH = (
    " This search cannot leave out protected files. Narrow its folder or its file pattern, or use"
    " Kodine's search_files, which does leave them out."
)


class Flags(NamedTuple):
    """The command line of `kodine hook`."""

    client: str
    root: str | None
    config: str | None
    agent: str | None
    trust: bool


def answer_before(fields: Mapping[str, Any], client: Client, flags: Flags) -> dict[str, Any] | None:
    """None if the client's own settings are to decide."""
    if (tool := _tool_name(fields)) not in client.tools:
        for name, other in CLIENTS.items():
            if tool in other.tools and fields.get("hook_event_name") in (None, other.before_event):
                raise UsageError(f"{tool} is a tool of {other.title}. Use `kodine hook {name}`.")
        return None
    event = _read_event(fields, flags)
    calls = client.tools[event.tool](event)
    judge = _judge(event, client, flags)
    decision = judge.objections(calls)
    is_asked = decision is not None and decision.action == "ask" and client.can_ask
    may_edit = event.tool in client.editing_tools and (decision is None or is_asked)
    if may_edit and (files := edited_files(calls)):
        keep_snapshots(event, files, judge.rules)
    if decision is None:
        return None
    outcome = "asked" if is_asked else "unanswered" if decision.action == "ask" else "deny"
    _record(event, outcome, decision.deciding, judge, flags)
    return client.decision("ask" if is_asked else "deny", _reason(decision, calls, client))


def answer_after(fields: Mapping[str, Any], client: Client, flags: Flags) -> dict[str, Any] | None:
    """None if the tool edited nothing, or broke nothing."""
    if _tool_name(fields) not in client.editing_tools:
        return None
    event = _read_event(fields, flags)
    if isinstance(event.response, dict) and event.response.get("error"):
        return None
    calls = client.tools[event.tool](event)
    if not edited_files(calls):
        return None
    from kodine_cli.hook.checking import check_edit

    judge = _judge(event, client, flags)
    report = check_edit(event, calls, judge.rules, judge.options, flags.agent)
    return client.note(f"Kodine's check of this edit:\n{report}") if report else None


def _tool_name(fields: Mapping[str, Any]) -> str:
    if not isinstance(name := fields.get("tool_name"), str) or not name:
        raise UsageError('The event has no "tool_name".')
    return name


def _read_event(fields: Mapping[str, Any], flags: Flags) -> Event:
    arguments, cwd = fields.get("tool_input"), fields.get("cwd") or flags.root or os.getcwd()
    if not isinstance(arguments, dict):
        raise UsageError('The event has no "tool_input" object.')
    if not isinstance(cwd, str) or "\0" in cwd:
        raise UsageError('The "cwd" of the event is not a path.')
    return Event(
        tool=_tool_name(fields),
        arguments=arguments,
        cwd=chosen_path(pathnames.expanduser(cwd)),
        session=str(fields.get("session_id")),
        call_id=str(fields.get("tool_use_id", "")),
        response=fields.get("tool_response"),
    )


def _judge(event: Event, client: Client, flags: Flags) -> Judge:
    def options_at(folder: Path | str) -> ConfigOptions:
        options = ConfigOptions.checked(folder, flags.config, flags.trust)
        return replace(options, is_root_fixed=flags.root is not None, client_has_servers=True)

    if flags.root is not None:
        return Judge(options_at(flags.root), None, flags.agent)
    start = client.start_folder()
    if start and not event.cwd.is_dir():
        # A command can delete the folder that it ran in, and the next one must be able to leave.
        return Judge(options_at(start), None, flags.agent)
    return Judge(options_at(event.cwd), options_at(start) if start else None, flags.agent)


def _record(event: Event, outcome: str, ruling: Ruling, judge: Judge, flags: Flags) -> None:
    """Adds a line to the activity log. Calls on which the hook has no opinion get none."""
    from kodine.events import Origin, ToolCall, ToolResult
    from kodine.workspace.activity import ActivityLog

    settings = None
    if judge.rules.shapes_log:
        from kodine.config.loading import load

        settings = load(judge.options, Sources(judge.options.root)).settings
    facts = {
        "decision": outcome,
        "rule": rule_text(ruling),
        "source": ruling.rule.source,
        "seconds": 0,
        "pid": os.getpid(),
        "id": event.call_id,
    }
    ActivityLog(judge.options.folder).record(
        settings,
        Origin(f"{flags.client} hook", flags.agent),
        ToolCall(event.call_id, event.tool, event.arguments),
        ToolResult("", is_error=outcome != "asked"),
        facts,
    )


def _reason(decision: Decision, calls: list[Call], client: Client) -> str:
    """The text of a refusal, which the model reads, or of a question, which the user reads."""
    ruling = decision.deciding
    is_file_below = ruling.need.absolute is not None and ruling.need.grant is None
    is_search = any(call.kind == "grep" for call in calls)
    advice = _NARROW_THE_SEARCH if is_search and is_file_below else ""
    if ruling.action == "deny":
        return f"Kodine: {denial(ruling)}{advice}"
    reasons = "; ".join(reasons_for(decision.questions))
    if client.can_ask:
        return f"Kodine asks about {reasons}.{advice}"
    return (
        f"Kodine: Not run, because this needs the user's approval, and a hook cannot ask for it in "
        f"{client.title}: {reasons}. Do not work around the rule; if the task needs this, tell "
        f"the user.{advice}"
    )
