"""One failed attempt at a request, in terms that are the same for every provider."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

from kodine.workspace.loading import load

FailureKind = Literal[
    "overflow",
    "quota",
    "rate_limit",
    "overloaded",
    "credentials",
    "not_found",
    "rejected",
    "server",
    "unreachable",
    "blocked",
    "silent",
    "cut",
]
"""`blocked` is a connection that a proxy or a certificate rules out, so a retry cannot help."""

# These are the providers' own finish reasons, from pydantic-ai's OpenAI, Mistral and Z.ai models.
_TOO_LONG = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_REFUSED = ("content_filter", "sensitive")
_FAILED = ("error", "network_error")
_UNFINISHED = ("", "in_progress", "queued")


class RequestFailure(Exception):
    """`detail` is the server's own text, which may quote credentials.

    `advice` is a next step that fits better than the usual one for this kind.
    """

    def __init__(
        self,
        kind: FailureKind,
        detail: str = "",
        retry_after: float | None = None,
        *,
        advice: str | None = None,
    ):
        super().__init__(kind)
        self.kind: FailureKind = kind
        self.detail = detail
        self.retry_after = retry_after
        self.advice = advice


async def server_failure(
    status: int | None, body: object, retry_after: float | None = None
) -> RequestFailure:
    """Classifies an error that no SDK has read. One inside a stream has no status."""

    def classify() -> RequestFailure:
        # This imports pydantic-ai, which chat completions and Ollama need for nothing else.
        from kodine.providers.library_failures import classify_error

        return classify_error(status, body, retry_after)

    return await load(classify)


def finish_of(*labels: str, is_required: bool) -> Literal["stop", "length", "refusal"]:
    """How a reply ended. Raises `RequestFailure` if it failed or never ended.

    The first label is the server's finish reason. Any other is a library's reading of it.
    """
    known = {label.lower() for label in labels}
    if known.intersection(_TOO_LONG):
        return "length"
    if known.intersection(_REFUSED):
        return "refusal"
    if known.intersection(_FAILED):
        raise RequestFailure("server", f"the reply ended with {labels[0] or 'an error'}")
    if is_required and labels[0] in _UNFINISHED:
        raise RequestFailure("cut")
    return "stop"


def retry_delay(headers: Mapping[str, str]) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    value = headers.get("retry-after", "")
    try:
        seconds = float(value)
    except ValueError:
        try:
            date = parsedate_to_datetime(value)
        except ValueError:
            return None
        seconds = (date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    return max(0.0, seconds) if math.isfinite(seconds) else None
