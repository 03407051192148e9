"""Turns a session's events into updates for the editor."""

from collections import defaultdict, deque
from typing import assert_never

from kodine import events
from kodine.events import Child, Event, Stop
from kodine.workspace.text import one_line, printable
from kodine_acp.content import call_fields, plan_entries, result_content, shown_text, text_block
from kodine_acp.editor import Editor, Json

STOP_REASONS: dict[Stop, str] = {
    "done": "end_turn",
    "steps": "max_turn_requests",
    "length": "max_tokens",
    "refusal": "refusal",
    "stuck": "end_turn",
    "cost": "max_turn_requests",
    "cancelled": "cancelled",
    "error": "end_turn",
}
_PROGRESS_LINES = 12


class Reporter:
    def __init__(self, editor: Editor, session: str) -> None:
        self._editor, self._session = editor, session
        self._homes: dict[str, str] = {}
        """The session on which each running call is shown."""
        self._mirrored: set[str] = set()
        """Sub-agents' calls that are on the parent session only because they asked something."""
        self._fixed: defaultdict[str, list[Json]] = defaultdict(list)
        """What stays in a call's display: its terminal, or its child sessions."""
        self._progress: defaultdict[str, deque[str]] = defaultdict(
            lambda: deque(maxlen=_PROGRESS_LINES)
        )

    async def emit(self, event: Event) -> None:
        await self._send(self._session, event)

    async def show_on_parent(self, fields: Json) -> None:
        """A question is put on the parent session, which every client watches."""
        if self._homes.get(fields["toolCallId"]) != self._session:
            self._mirrored.add(fields["toolCallId"])
            await self._editor.update(self._session, "tool_call", **fields)

    async def show_terminal(self, call_id: str, terminal: str) -> None:
        self._fixed[call_id].append({"type": "terminal", "terminalId": terminal})
        await self._update_call(call_id, content=self._fixed[call_id])

    async def _send(self, session: str, event: Event) -> None:
        update = self._editor.update
        match event:
            case events.TextDelta(text):
                await update(session, "agent_message_chunk", content=text_block(text))
            case events.ReasoningDelta(text):
                await update(session, "agent_thought_chunk", content=text_block(text))
            case events.ReplyRestarted():
                # ACP cannot take a chunk back, and a notice would not part the two replies.
                mark = text_block(f"\n\n> {event.text}\n\n")
                await update(session, "agent_message_chunk", content=mark)
            case events.MessageJoined():
                # The editor has shown the message itself since it was sent.
                pass
            case events.Notice(text) if self._editor.offers("session", "notices"):
                await update(session, "notice", severity="warning", title=printable(text))
            case events.Notice(text):
                quoted = printable(text).replace("\n", "\n> ")
                await update(
                    session, "agent_message_chunk", content=text_block(f"\n\n> {quoted}\n\n")
                )
            case events.CallAnnounced():
                self._homes[event.call.id] = session
                await update(session, "tool_call", **call_fields(event))
            case events.CallStarted() | events.CallProgress() | events.CallFinished():
                await self._advance(event)
            case events.TodosChanged(todos):
                await update(session, "plan", entries=plan_entries(todos))
            case events.UsageChanged(reply, window, cost):
                used = reply.input_tokens + reply.output_tokens
                priced = {} if cost is None else {"cost": {"amount": cost, "currency": "USD"}}
                await update(session, "usage_update", used=used, size=window, **priced)
            case events.TitleChanged(title):
                await update(session, "session_info_update", title=title)
            case events.FilesChanged(files):
                listed = "".join(f"\n- `{one_line(str(file))}`" for file in files)
                text = (
                    f"\n\nChanged files (`/changes` shows the diff, `/undo` takes it back):{listed}"
                )
                await update(session, "agent_message_chunk", content=text_block(text))
            case events.ChildStarted() | events.ChildEvent() | events.ChildEnded():
                if self._editor.offers("subagents"):
                    await self._as_child_session(session, event)
                elif isinstance(event, events.ChildEvent):
                    await self._as_progress(event.child, events.innermost(event))
            case _:
                assert_never(event)

    async def _advance(
        self, event: events.CallStarted | events.CallProgress | events.CallFinished
    ) -> None:
        call_id = event.call_id
        if isinstance(event, events.CallStarted):
            await self._update_call(call_id, status="in_progress")
        elif isinstance(event, events.CallProgress):
            if not self._fixed[call_id]:
                await self._update_call(call_id, content=[shown_text(event.message)])
        else:
            fixed = self._fixed.pop(call_id, [])
            has_terminal = any(item["type"] == "terminal" for item in fixed)
            await self._update_call(
                call_id,
                status="failed" if event.result.is_error else "completed",
                content=fixed if has_terminal else fixed + result_content(event.result),
                rawOutput={"output": event.result.text},
            )
            self._homes.pop(call_id, None)
            self._progress.pop(call_id, None)
            self._mirrored.discard(call_id)

    async def _update_call(self, call_id: str, **fields: object) -> None:
        mirror = self._session if call_id in self._mirrored else None
        for session in filter(None, (self._homes.get(call_id), mirror)):
            await self._editor.update(session, "tool_call_update", toolCallId=call_id, **fields)

    async def _as_child_session(
        self, parent: str, event: events.ChildStarted | events.ChildEvent | events.ChildEnded
    ) -> None:
        child, update = event.child, self._editor.update
        if isinstance(event, events.ChildEvent):
            await self._send(child.conversation, event.event)
            return
        state = {"state": "running"}
        if isinstance(event, events.ChildEnded):
            reason = "error" if event.stop == "error" else STOP_REASONS[event.stop]
            state = {"state": "idle", "stopReason": reason}
        title = one_line(f"{child.agent}: {child.title}")
        await update(
            parent, "subagent_update", sessionId=child.conversation, title=title, state=state
        )
        if isinstance(event, events.ChildStarted):
            await update(child.conversation, "user_message_chunk", content=text_block(event.prompt))
            self._fixed[child.call_id].append({"type": "session", "sessionId": child.conversation})
            await self._update_call(child.call_id, content=self._fixed[child.call_id])

    async def _as_progress(self, child: Child, event: Event) -> None:
        match event:
            case events.CallAnnounced(title=text) | events.Notice(text=text):
                self._progress[child.call_id].append(one_line(f"{child.agent}: {text}"))
                lines = "\n".join(self._progress[child.call_id])
                await self._update_call(child.call_id, content=[shown_text(lines)])
            case events.CallStarted() | events.CallProgress() | events.CallFinished():
                await self._advance(event)
