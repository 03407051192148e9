"""Shows a stored conversation to an editor that has just loaded it."""

from collections.abc import Sequence

from kodine.agent.records import Entry, State
from kodine.events import Image, ToolCall, ToolResult
from kodine.providers.messages import AssistantMessage, ToolMessage, UserMessage
from kodine.workspace.text import one_line
from kodine_acp.content import image_block, plan_entries, result_content, text_block
from kodine_acp.editor import Editor


async def replay(editor: Editor, session: str, entries: Sequence[Entry], state: State) -> None:
    results = {e.message.call_id: e for e in entries if isinstance(e.message, ToolMessage)}
    for entry in entries:
        message = entry.message
        if isinstance(message, UserMessage) and entry.shown is not None:
            await _replay_message(editor, session, entry.shown, message.images)
        elif entry.failure:
            failure = text_block(f"The turn failed: {entry.failure}")
            await editor.update(session, "agent_message_chunk", content=failure)
        elif isinstance(message, AssistantMessage):
            said = {"agent_thought_chunk": message.reasoning, "agent_message_chunk": message.text}
            for update, text in said.items():
                if text:
                    await editor.update(session, update, content=text_block(text))
            for call in message.calls:
                await _replay_call(editor, session, call, results.get(call.id))
    for prompt in state.waiting:
        await _replay_message(editor, session, prompt.text, prompt.images)
    if state.todos:
        await editor.update(session, "plan", entries=plan_entries(state.todos))
    if state.title:
        await editor.update(session, "session_info_update", title=state.title)


async def _replay_message(editor: Editor, session: str, text: str, images: Sequence[Image]) -> None:
    texts = [text_block(text)] if text else []
    for block in [*texts, *map(image_block, images)]:
        await editor.update(session, "user_message_chunk", content=block)


async def _replay_call(editor: Editor, session: str, call: ToolCall, entry: Entry | None) -> None:
    result = ToolResult("Interrupted.", is_error=True)
    if entry and isinstance(entry.message, ToolMessage):
        result = ToolResult(entry.message.text, {}, entry.message.is_error, entry.message.images)
    await editor.update(
        session,
        "tool_call",
        toolCallId=call.id,
        title=one_line((entry and entry.shown) or call.name),
        name=call.name,
        kind=entry.kind if entry else "other",
        status="failed" if result.is_error else "completed",
        rawInput=call.arguments,
        content=result_content(result),
    )
