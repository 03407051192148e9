"""When a failed request is tried again, and what the user is told."""

import itertools
import math
from collections.abc import Awaitable, Callable
from typing import assert_never

import anyio

from kodine.errors import ContextOverflowError, ModelError
from kodine.events import EventSink, Notice, ReplyRestarted
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import FailureKind, RequestFailure
from kodine.providers.messages import AssistantMessage

LONGEST_WAIT = 300
LONGEST_DETAIL = 500

# Seconds before each further try. Other failures are final.
_WAITS: dict[FailureKind, tuple[float, ...]] = {
    "rate_limit": (2, 4, 8, 16, 30, 30),
    "overloaded": (0.5, 1, 2, 4, 8, 16, 30, 30),
    "server": (0.5, 1, 2, 4),
    "cut": (0.1, 1, 2, 4),
    "unreachable": (0.25, 1),
    "silent": (0.1,),
}
# A server that keeps naming short waits would use up the tries in seconds. So after this many,
# its wait counts only where it is longer than ours.
_TRIES_ON_THE_SERVERS_WORD = 3


class OutOfPatienceError(ModelError):
    """A failure that more waiting might have cured."""


async def with_retries(
    attempt: Callable[[], Awaitable[AssistantMessage]],
    endpoint: Endpoint,
    model: str,
    emit: EventSink,
    patience: float | None = None,
) -> AssistantMessage:
    """The first attempt that succeeds. The user is told of each retry.

    Raises `OutOfPatienceError` sooner than wait for over `patience` seconds in all.
    """
    waited = 0.0
    for tries in itertools.count(1):
        try:
            return await attempt()
        except RequestFailure as error:
            failure = error
        cause, usual_advice = _explain(failure.kind, endpoint, model)
        advice = failure.advice or usual_advice
        report = f"{cause}{_detail(failure, endpoint)}."
        if failure.kind == "overflow":
            raise ContextOverflowError(f"{report} {advice}")
        wait = _next_wait(failure, tries)
        if wait is None or waited >= LONGEST_WAIT:
            count = f" It was tried {tries} times." if tries > 1 else ""
            raise ModelError(f"{report}{count} {advice}")
        if wait > LONGEST_WAIT:
            raise ModelError(
                f"{report} The server asks for a wait of {_duration(wait)}. "
                "Try again then, or choose another model."
            )
        waited += wait
        if patience is not None and waited > patience:
            raise OutOfPatienceError(report)
        await emit(ReplyRestarted())
        await emit(Notice(f"{report} Retrying in {_duration(wait)}."))
        await anyio.sleep(wait)
    raise AssertionError("the count has no end")


def _next_wait(failure: RequestFailure, tries: int) -> float | None:
    """The seconds before the next try, or None if there is to be none."""
    waits = _WAITS.get(failure.kind, ())
    if tries > len(waits):
        return None
    if failure.retry_after is None:
        return waits[tries - 1]
    is_busy = failure.kind in ("rate_limit", "overloaded")
    if is_busy and tries > _TRIES_ON_THE_SERVERS_WORD:
        return max(failure.retry_after, waits[tries - 1])
    return failure.retry_after


def _explain(kind: FailureKind, endpoint: Endpoint, model: str) -> tuple[str, str]:
    """The cause and the next step."""
    options = f"provider.{endpoint.provider}.options"
    later = "Try again later, or choose another model."
    match kind:
        case "overflow":
            return (
                f"The request does not fit the context window of {model}",
                "Shorten the conversation, or choose a model with a larger window.",
            )
        case "quota":
            return (
                f"The quota or credit for {model} is used up",
                "Check the account's billing, or choose another model.",
            )
        case "rate_limit":
            return f"{model} is rate limited", later
        case "overloaded":
            return f"{model} is overloaded or unavailable", later
        case "credentials":
            return (
                f"{endpoint.address} refused the credentials for {model}",
                endpoint.credentials_advice,
            )
        case "not_found":
            return (
                f"{model} was not found at {endpoint.address}",
                endpoint.not_found_advice,
            )
        case "rejected":
            return f"{model} rejected the request", "Check the agent's model and its options."
        case "server":
            return f"The server of {model} failed", later
        case "unreachable" | "blocked":
            return (
                f"Could not reach {model} at {endpoint.address}",
                f"Check that the server is running, and check {options}.baseURL.",
            )
        case "silent":
            return (
                f"{model} timed out: it sent nothing for {_duration(endpoint.idle_timeout)}",
                f"If the server is just slow, raise {options}.idleTimeout.",
            )
        case "cut":
            return (
                f"The reply of {model} was cut off",
                "Try again. If this server never sends a finish reason, "
                f"set {options}.requireFinishReason to false.",
            )
        case _:
            assert_never(kind)


def _detail(failure: RequestFailure, endpoint: Endpoint) -> str:
    text = endpoint.quotable(failure.detail)[:LONGEST_DETAIL]
    return f" ({text.rstrip('.')})" if text else ""


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{round(seconds, 1):g} s"
    if seconds < 7200:
        return f"{math.ceil(seconds / 60)} minutes"
    return f"{round(seconds / 3600)} hours"
