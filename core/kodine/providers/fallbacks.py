"""Tries a request on each of the user's models in turn, until one answers."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from kodine.errors import ContextOverflowError, ModelError, NoModelError
from kodine.events import Event, EventSink, Notice, ReasoningDelta, ReplyRestarted, TextDelta
from kodine.providers.messages import AssistantMessage, ModelRequest
from kodine.providers.retries import OutOfPatienceError

PATIENCE_SECONDS = 8
"""The longest that retries may wait in all while another model could answer."""

Ask = Callable[[ModelRequest, EventSink], Awaitable[AssistantMessage]]


class Fallbacks:
    """Chooses which model to ask next, and how long to wait for each.

    A user who names fallbacks wants an answer soon, so a busy model is soon left. If no other
    model answers, the first that was left gets the full wait, as it would with no fallbacks.
    """

    def __init__(self) -> None:
        self._busy: set[str] = set()
        """Models that were left and have not answered since. They get one try and no wait."""

    async def reply(
        self, ask: Ask, request: ModelRequest, fallbacks: Sequence[str], emit: EventSink
    ) -> AssistantMessage:
        models = dict.fromkeys([request.model, *fallbacks])
        attempts = deque(
            replace(request, model=model, patience=0 if model in self._busy else PATIENCE_SECONDS)
            for model in models
        )
        emit = _without_needless_restarts(emit)
        errors: dict[str, ModelError] = {}
        while True:
            attempt = attempts.popleft()
            if not attempts:
                attempt = replace(attempt, patience=None)
            try:
                reply = await ask(attempt, emit)
            except ContextOverflowError:
                raise
            except ModelError as error:
                errors[attempt.model] = error
                if isinstance(error, OutOfPatienceError):
                    self._busy.add(attempt.model)
                    if all(later.patience is not None for later in attempts):
                        attempts.append(replace(attempt, patience=None))
                if not attempts:
                    break
                await emit(ReplyRestarted())
                step = "Going back to" if attempts[0].model in errors else "Falling back to"
                await emit(Notice(f"{error} {step} {attempts[0].model}."))
            else:
                self._busy.discard(attempt.model)
                return reply
        raise _combined(list(errors.values()))


def _combined(errors: Sequence[ModelError]) -> ModelError:
    if len(errors) == 1:
        return errors[0]
    report = "\n".join(["Every model failed.", *map(str, errors)])
    is_unusable = all(isinstance(error, NoModelError) for error in errors)
    return NoModelError(report) if is_unusable else ModelError(report)


def _without_needless_restarts(emit: EventSink) -> EventSink:
    """Passes `ReplyRestarted` on only when the user has been shown something to withdraw."""
    has_shown = False

    async def pass_on(event: Event) -> None:
        nonlocal has_shown
        if isinstance(event, TextDelta | ReasoningDelta):
            has_shown = True
        elif isinstance(event, ReplyRestarted):
            if not has_shown:
                return
            has_shown = False
        await emit(event)

    return pass_on
