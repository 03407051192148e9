"""The errors of pydantic-ai and the SDKs, in our terms."""

import httpx2
from pydantic_ai import exceptions

from kodine.providers.failures import RequestFailure, retry_delay, server_failure
from kodine.providers.transport import transport_failure


def library_failure(error: Exception) -> RequestFailure:
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, httpx2.HTTPError) and not isinstance(cause, httpx2.HTTPStatusError):
            return transport_failure(cause)
        cause = cause.__cause__
    if isinstance(error, exceptions.ModelEmptyResponseError):
        return RequestFailure("cut", "the server streamed nothing")
    if isinstance(error, exceptions.ModelHTTPError):
        asked = retry_delay(error.headers or {})
        wait = error.retry_after if asked is None else asked
        failure = server_failure(error.status_code, error.body, wait)
    elif isinstance(error, exceptions.UserError | exceptions.ModelRequestRejectedError):
        failure = server_failure(400, str(error), None)
    else:
        failure = server_failure(None, getattr(error, "body", None) or str(error), None)
    if isinstance(error, exceptions.ModelQuotaExceededError):
        failure.kind = "quota"
    elif isinstance(error, exceptions.ModelContextWindowExceededError):
        failure.kind = "overflow" if failure.kind != "rate_limit" else failure.kind
    return failure
