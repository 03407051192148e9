"""One failed attempt at a request, in terms that are the same for every provider."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Literal

FailureKind = Literal[
    "overflow",
    "quota",
    "rate_limit",
    "credentials",
    "not_found",
    "rejected",
    "server",
    "unreachable",
    "silent",
    "cut",
]

_OVERFLOW = (
    r"context[_ ]length[_ ]exceeded|exceed_context_size|request_too_large"
    r"|maximum (context|prompt) length|(prompt|input) (is )?too long"
    r"|exceed(s|ed)? (the )?(\S+ ){0,3}context (size|window|length|limit)"
    r"|context (size|window|length) (has been |is )?exceed|greater than the context length"
    r"|input token count.{0,40}exceeds|exceeded model token limit|longer than the maximum model"
    r"|reduce the length of the messages|context length of only"
)
_QUOTA = (
    r"insufficient[_ ](quota|credits|balance|funds)|credit balance|billing_hard_limit"
    r"|spend_limit|usage_limit|PerDay"
)


class RequestFailure(Exception):
    """`detail` is the server's own text, which may quote credentials."""

    def __init__(self, kind: FailureKind, detail: str = "", retry_after: float | None = None):
        super().__init__(kind)
        self.kind: FailureKind = kind
        self.detail = detail
        self.retry_after = retry_after


def server_failure(status: int | None, body: object, retry_after: float | None) -> RequestFailure:
    """Classifies an error response. An error inside a stream may have no status."""
    detail = _message(body) or (f"HTTP {status}" if status else "")
    return RequestFailure(_kind(status, str(body)), detail, retry_after)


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


def _kind(status: int | None, text: str) -> FailureKind:
    if status == 402 or re.search(_QUOTA, text, re.IGNORECASE):
        return "quota"
    if status == 429:  # before overflow, since token rate limits use the same words
        return "rate_limit"
    if status == 413 or re.search(_OVERFLOW, text, re.IGNORECASE):
        return "overflow"
    if status in (401, 403) or "API_KEY_INVALID" in text:
        return "credentials"
    if status == 404:
        return "not_found"
    if status is None or status in (408, 409) or status >= 500:
        return "server"
    return "rejected"


def _message(body: object) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, Mapping):
        # OpenRouter keeps the words of the model's own provider under `metadata.raw`.
        if isinstance(metadata := body.get("metadata"), Mapping) and metadata.get("raw"):
            return str(metadata["raw"])
        for key in ("error", "message", "detail"):
            if body.get(key):
                return _message(body[key])
    return str(body) if body else ""
