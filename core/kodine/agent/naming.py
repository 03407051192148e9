"""Writes a conversation's title and summary, away from the turn that the user waits for."""

import logging
from dataclasses import replace

import anyio

from kodine.agent.runtime import Runtime
from kodine.errors import KodineError
from kodine.events import ignore_events
from kodine.tools.base import Context
from kodine.workspace.text import printable, shorten

_TIMEOUT_SECONDS = 60
_QUOTED_CHARACTERS = 3000

log = logging.getLogger(__name__)


def as_title(text: str) -> str:
    line = text.strip().partition("\n")[0].strip("\"'#*` \r")
    return shorten(printable(line), 80)


class Naming:
    """A failure here costs only the title or the summary."""

    def __init__(self, runtime: Runtime, conversation: str) -> None:
        self._runtime, self._conversation = runtime, conversation
        self._pending: list[anyio.Event] = []

    def write_title(self, request: str, ctx: Context) -> None:
        self._start("title", shorten(request, _QUOTED_CHARACTERS), ctx)

    def write_summary(self, so_far: str, request: str, answer: str, ctx: Context) -> None:
        request, answer = (shorten(text, _QUOTED_CHARACTERS) for text in (request, answer))
        self._start(
            "summary", f"Summary so far: {so_far}\n\nUser: {request}\n\nAgent: {answer}", ctx
        )

    async def wait(self, seconds: float) -> None:
        with anyio.move_on_after(seconds):
            while self._pending:
                await self._pending[0].wait()

    def _start(self, name: str, text: str, ctx: Context) -> None:
        if name in ctx.config.agents and ctx.caller.budget.allows_more:
            self._pending.append(done := anyio.Event())
            quiet = replace(ctx, emit=ignore_events)
            self._runtime.background.start_soon(self._write, name, text, quiet, done)

    async def _write(self, name: str, text: str, ctx: Context, done: anyio.Event) -> None:
        model = ctx.config.settings.small_model or ctx.origin.model or ""
        try:
            with anyio.move_on_after(_TIMEOUT_SECONDS):
                reply = await self._runtime.consult(ctx.config.agents[name], model, text, ctx)
                answer = reply.text.strip() if reply.finish != "refusal" else ""
                if value := as_title(answer) if name == "title" else shorten(answer, 1000):
                    await self._runtime.store.change(self._conversation, **{name: value})
        except Exception as error:
            log.info("No %s: %s", name, error, exc_info=not isinstance(error, KodineError))
        finally:
            self._pending.remove(done)
            done.set()
