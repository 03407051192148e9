"""The one classifier of servers' errors, whether pydantic-ai or our own client received them.

The classes and the providers' codes are pydantic-ai's. The wordings here are those that it lacks.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx2
from pydantic_ai import _model_errors as tables
from pydantic_ai import exceptions

from kodine.errors import causes
from kodine.providers.failures import FailureKind, RequestFailure, retry_delay
from kodine.providers.transport import transport_failure

Category = type[Exception]

# A subclass comes before its base.
_KINDS: dict[Category, FailureKind] = {
    exceptions.ModelQuotaExceededError: "quota",
    exceptions.ModelRateLimitError: "rate_limit",
    exceptions.ModelUnavailableError: "overloaded",
    exceptions.ModelContextWindowExceededError: "overflow",
    exceptions.ModelAuthenticationError: "credentials",
    exceptions.ModelNotFoundError: "not_found",
    exceptions.ModelRequestRejectedError: "rejected",
    exceptions.UserError: "rejected",
    exceptions.ModelServerError: "server",
    exceptions.ModelTimeoutError: "server",
}

# Sources: OpenCode's provider/error.ts, pi-mono's utils/overflow.ts, and llama.cpp's server.
_OVERFLOW = re.compile(
    r"context[_ ]length[_ ]exceeded|exceed_context_size|request_too_large"
    r"|maximum prompt length|(prompt|input) too long"
    r"|exceed(s|ed)? (the )?(\S+ ){0,3}context (size|window|length|limit)"
    r"|context (size|window|length) (has been |is )?exceed|context length (of|is) only"
    r"|(greater|longer) than the (model.{1,2}s )?context length|longer than the maximum model"
    r"|(input|prompt) token count.{0,40}exceeds|exceeded model token limit",
    re.IGNORECASE,
)
# The library knows some of these only in an SDK's module, which takes seconds more to import.
_QUOTA = re.compile(r"insufficient[_ ](quota|credits|balance|funds)|credit balance", re.IGNORECASE)
_QUOTA_NAMES = re.compile(r"spend_limit|usage_limit|PerDay", re.IGNORECASE)
_LARGE_IMAGE = re.compile(r"image.{0,30}(exceed|too (large|big))", re.IGNORECASE)


def library_failure(error: Exception) -> RequestFailure:
    """Classifies what pydantic-ai or an SDK raised."""
    for cause in causes(error):
        if isinstance(cause, httpx2.HTTPError) and not isinstance(cause, httpx2.HTTPStatusError):
            return transport_failure(cause)
    if isinstance(error, exceptions.ModelEmptyResponseError):
        return RequestFailure("cut", "the server streamed nothing")
    if isinstance(error, exceptions.ModelHTTPError):
        asked = retry_delay(error.headers or {})
        wait = error.retry_after if asked is None else asked
        return classify_error(error.status_code, error.body, wait, type(error))
    return classify_error(None, getattr(error, "body", None) or str(error), None, type(error))


def classify_error(
    status: int | None, body: object, retry_after: float | None, raised: Category | None = None
) -> RequestFailure:
    """Classifies an error's body. `raised` is the class that the library gave it, if it saw it."""
    if isinstance(body, list) and body:  # Gemini's OpenAI-style route wraps its error in a list.
        body = body[0]
    error = _error_object(body)
    code, error_type = tables.openai_error_fields(error)
    status = status or tables.openai_compatible_status(code, error_type)
    message = _message(body)
    # A gateway passes on any provider's errors, so each provider's table is asked.
    categories = [
        raised,
        tables.zai_code_category(code) if status == 429 else None,
        tables.moonshot_type_category(error_type),
        tables.google_status_category(error.get("status"), message, {"error": error}),
        tables.openai_compatible_category(status, code, error_type, message),
    ]
    kinds = [kind for category in categories if (kind := _kind_of(category))]
    # Bedrock's wordings of an overflow are also those of the models that it serves.
    if tables.bedrock_code_category("ValidationException", message):
        kinds.append("overflow")
    kind = _decide(kinds, status, error, str(body))
    detail = message or (f"HTTP {status}" if status else "")
    return RequestFailure(kind, detail, retry_after)


def _decide(
    kinds: list[FailureKind], status: int | None, error: Mapping[str, Any], text: str
) -> FailureKind:
    """Settles on one kind, from those that the library's tables give and from our own wordings."""
    # The message of a refused request can quote a tool's argument, such as `usage_limit`.
    names = str(tables.openai_error_fields(error)) if status in (400, 422) else text
    if "quota" in kinds or _QUOTA.search(text) or _QUOTA_NAMES.search(names):
        return "quota"
    # This comes before an overflow, because limits on tokens a minute use the same words.
    if status == 429 or "rate_limit" in kinds:
        return "rate_limit"
    if "overflow" in kinds or _OVERFLOW.search(text) or status == 413:
        return "rejected" if _LARGE_IMAGE.search(text) else "overflow"
    if status == 403 and _is_flagged(error):
        return "rejected"
    if kinds:
        return kinds[0]
    if status is not None:
        return "server" if status == 409 else "rejected"
    if tables.says_overloaded(text):
        return "overloaded"
    is_refusal = {"invalid_request_error", "content_filter"} & {*tables.openai_error_fields(error)}
    return "rejected" if is_refusal else "server"


def _kind_of(category: Category | None) -> FailureKind | None:
    kinds = (kind for base, kind in _KINDS.items() if category and issubclass(category, base))
    return next(kinds, None)


def _is_flagged(error: Mapping[str, Any]) -> bool:
    """Whether OpenRouter's moderation refused the input. Source: pydantic-ai's `flags_input`."""
    metadata = error.get("metadata")
    return isinstance(metadata, Mapping) and ("flagged_input" in metadata or "reasons" in metadata)


def _error_object(body: object) -> Mapping[str, Any]:
    """The part of a body that holds the code and the type."""
    if not isinstance(body, Mapping):
        return {}
    inner = body.get("error")
    return inner if isinstance(inner, Mapping) else body


def _message(body: object) -> str:
    if isinstance(body, list) and body:
        return _message(body[0])
    if isinstance(body, Mapping):
        # OpenRouter keeps the words of the model's own provider under `metadata.raw`.
        if isinstance(metadata := body.get("metadata"), Mapping) and metadata.get("raw"):
            raw = metadata["raw"]
            with suppress(TypeError, ValueError):
                raw = json.loads(raw)  # It is usually that provider's whole error, as JSON text.
            return _message(raw)
        for key in ("error", "message", "detail", "Error", "Message"):
            if body.get(key):
                return _message(body[key])
    return str(body) if body else ""
