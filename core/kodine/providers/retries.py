"""When a failed request is tried again, and what the user is told."""

import itertools
import math
from collections.abc import Awaitable, Callable
from typing import assert_never

import anyio

from kodine.errors import ContextOverflowError, ModelError
from kodine.events import EventSink, Notice
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import FailureKind, RequestFailure
from kodine.providers.messages import AssistantMessage

LONGEST_WAIT = 300
LONGEST_DETAIL = 500

# Seconds before each further try, unless the server names a wait. Other failures are final.
_WAITS: dict[FailureKind, tuple[float, ...]] = {
    "rate_limit": (2, 4, 8, 16),
    "server": (0.5, 1, 2, 4),
    "cut": (0.1, 1, 2, 4),
    "unreachable": (0.25, 1),
    "silent": (0.1,),
}


async def with_retries(
    attempt: Callable[[], Awaitable[AssistantMessage]],
    endpoint: Endpoint,
    model: str,
    emit: EventSink,
) -> AssistantMessage:
    for tries in itertools.count(1):
        try:
            return await attempt()
        except RequestFailure as error:
            failure = error
        cause, advice = _explain(failure.kind, endpoint, model)
        report = f"{cause}{_detail(failure, endpoint)}."
        if failure.kind == "overflow":
            raise ContextOverflowError(f"{report} {advice}")
        waits = _WAITS.get(failure.kind, ())
        if tries > len(waits):
            count = f" It was tried {tries} times." if tries > 1 else ""
            raise ModelError(f"{report}{count} {advice}")
        wait = waits[tries - 1] if failure.retry_after is None else failure.retry_after
        if wait > LONGEST_WAIT:
            raise ModelError(
                f"{report} The server asks for a wait of {_duration(wait)}. "
                "Try again then, or choose another model."
            )
        await emit(Notice(f"{report} Retrying in {_duration(wait)}."))
        await anyio.sleep(wait)
    raise AssertionError("the count has no end")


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
        case "credentials":
            return (
                f"{endpoint.address} refused the credentials for {model}",
                endpoint.credentials_advice,
            )
        case "not_found":
            return (
                f"{model} was not found at {endpoint.address}",
                f"Check the name with `kodine models`, and check {options}.baseURL.",
            )
        case "rejected":
            return f"{model} rejected the request", "Check the agent's model and its options."
        case "server":
            return f"The server of {model} failed", later
        case "unreachable":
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
    words = endpoint.redact(failure.detail).split()
    text = "".join(filter(str.isprintable, " ".join(words)[:LONGEST_DETAIL]))
    return f" ({text.rstrip('.')})" if text else ""


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{round(seconds, 1):g} s"
    if seconds < 7200:
        return f"{math.ceil(seconds / 60)} minutes"
    return f"{round(seconds / 3600)} hours"
