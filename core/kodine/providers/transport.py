"""HTTP for every API: one client an endpoint, and its failures in our terms."""

import json
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from contextvars import ContextVar
from typing import Any

import httpx2

from kodine.network.clients import async_client, network_error
from kodine.providers.calls import parse_arguments
from kodine.providers.endpoints import Endpoint
from kodine.providers.failures import FailureKind, RequestFailure, retry_delay, server_failure

CONNECT_TIMEOUT = 10

NO_KEY = "no-key"
"""Given to an SDK so that it does not take a key from the environment. It is never sent."""

reply_was_json = ContextVar("reply_was_json", default=False)
"""Whether this task's latest reply was labelled as JSON, which the SDKs do not tell."""


def build_http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    async def finish_request(request: httpx2.Request) -> None:
        """Has the last word over what an SDK sets."""
        request.extensions["timeout"] = timeout.as_dict()
        for name in ("authorization", "x-api-key", "x-goog-api-key"):
            if request.headers.get(name) in (NO_KEY, f"Bearer {NO_KEY}"):
                del request.headers[name]
        request.headers.update(endpoint.headers)
        request.url = httpx2.URL(endpoint.with_query(str(request.url)))

    async def note_reply(response: httpx2.Response) -> None:
        reply_was_json.set(response.headers.get("content-type", "").startswith("application/json"))

    timeout = httpx2.Timeout(endpoint.idle_timeout, connect=CONNECT_TIMEOUT)
    return async_client(
        timeout=timeout, event_hooks={"request": [finish_request], "response": [note_reply]}
    )


async def response_failure(response: httpx2.Response) -> RequestFailure:
    """Reads an error response to its end, and classifies it."""
    await response.aread()
    error = parse_arguments(response.text)
    return await server_failure(response.status_code, error, retry_delay(response.headers))


async def post_for_lines(
    http: httpx2.AsyncClient, endpoint: Endpoint, url: str, body: Mapping[str, Any]
) -> AsyncGenerator[str]:
    """The reply's lines that are not blank, as they arrive."""
    headers = {"content-type": "application/json", **endpoint.request_headers()}
    content = json.dumps(body, default=str)  # YAML front matter can hold dates
    request = http.build_request("POST", url, content=content, headers=headers)
    try:
        async with aclosing(await _send(http, request)) as response:
            if not response.is_success:
                raise await response_failure(response)
            if response.headers.get("content-type", "").startswith("text/html"):
                raise RequestFailure("not_found", "the address serves a web page")
            # Not `aiter_lines`, which also splits at separators that JSON text may hold.
            pending = ""
            async for text in response.aiter_text():
                *lines, pending = (pending + text).split("\n")
                for line in filter(None, map(str.strip, lines)):
                    yield line
            if pending.strip():
                yield pending.strip()
    except httpx2.HTTPError as error:
        raise transport_failure(error) from None


async def parse_event(text: str) -> Mapping[str, Any]:
    """One JSON object of a reply. Raises `RequestFailure` if it is malformed or is an error."""
    event = parse_arguments(text)
    if isinstance(event, str):
        raise RequestFailure("cut", "a line of it is not JSON")
    if event.get("error"):
        raise await server_failure(None, event)
    return event


def transport_failure(error: httpx2.HTTPError) -> RequestFailure:
    if explained := network_error(error):
        kind: FailureKind = "unreachable" if explained.is_temporary else "blocked"
        return RequestFailure(kind, explained.problem, advice=explained.advice)
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
        return RequestFailure("unreachable", str(error))
    if isinstance(error, httpx2.TimeoutException):
        return RequestFailure("silent")
    return RequestFailure("cut", str(error))


async def _send(http: httpx2.AsyncClient, request: httpx2.Request) -> httpx2.Response:
    try:
        return await http.send(request, stream=True)
    except (httpx2.RemoteProtocolError, httpx2.ReadError):
        # A server may close an idle connection just as it is reused, which is not worth a notice.
        return await http.send(request, stream=True)
