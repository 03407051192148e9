"""Says in a user's words why a server could not be reached or understood."""

import httpx2
from mcp.client.oauth import OAuthError
from pydantic import ValidationError

from kodine.errors import ToolError
from kodine.network.clients import network_error
from kodine.upstream.oauth import Credentials

UNAUTHORISED = (401, 403)


def first_cause(error: BaseException) -> BaseException:
    """A transport's own account says more than the closed streams that follow from it."""
    if not isinstance(error, BaseExceptionGroup):
        return error
    causes = map(first_cause, error.exceptions)
    return min(causes, key=lambda cause: not isinstance(cause, ToolError | OAuthError))


def describe_reply(reply: httpx2.Response, credentials: Credentials) -> str:
    if reply.status_code in UNAUTHORISED:
        return credentials.explain_refusal(reply)
    return f"it answered HTTP {reply.status_code}"


def describe(error: BaseException, credentials: Credentials) -> str:
    if isinstance(error, OAuthError):
        return credentials.explain(error)
    if isinstance(error, httpx2.HTTPStatusError):
        return describe_reply(error.response, credentials)
    if isinstance(error, httpx2.LocalProtocolError | UnicodeError):
        return 'its "headers" or "url" hold characters that HTTP does not allow'
    if explained := network_error(error):
        return f"it could not be reached ({explained.problem}). {explained.advice}".rstrip(".")
    if isinstance(error, httpx2.TransportError):
        return f"it could not be reached ({str(error) or type(error).__name__})"
    if isinstance(error, TimeoutError):
        return 'it did not answer within its "timeout"'
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"its reply is not valid MCP ({'.'.join(map(str, first['loc']))}: {first['msg']})"
    return str(error) or type(error).__name__
