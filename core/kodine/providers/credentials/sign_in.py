"""Signs in to a cloud with the user's usual credentials, and keeps the result fresh."""

import ipaddress
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from importlib import import_module

import anyio
import httpx2

from kodine.errors import ModelError
from kodine.network.clients import async_client, network_error
from kodine.network.proxies import Proxy, proxy_for
from kodine.providers.clouds import Cloud, sign_in_advice
from kodine.providers.credentials.relay import relaying
from kodine.providers.endpoints import Endpoint
from kodine.workspace.loading import load

SIGN_IN_TIMEOUT = 30
_LONGEST_REASON = 300
_REFUSALS = (401, 403)
_MODULES = {
    "azure": ("azure.identity", "kodine.providers.credentials.tokens"),
    "bedrock": ("kodine.providers.credentials.aws",),
    "vertex": ("google.auth.transport.requests", "kodine.providers.credentials.tokens"),
}
_LOGGERS = ("azure.identity", "msal", "botocore.credentials", "botocore.tokens", "google.auth")

Authorize = Callable[[httpx2.Request], None]
"""Adds credentials to a request, without blocking."""
Source = Callable[[], Authorize]
"""Gives fresh credentials. It blocks, and asks a server only when the last ones near their end."""


class SignIn(httpx2.Auth):
    """Authorizes the requests to one endpoint. Credentials are sought only for a real request."""

    def __init__(self, endpoint: Endpoint, cloud: Cloud) -> None:
        self._endpoint = endpoint
        self._cloud = cloud
        self._source: Source | None = None
        self._authorize: Authorize | None = None
        self._was_accepted = False
        self._refreshing = anyio.Lock()

    async def refresh(self) -> None:
        """Raises ModelError, with the next step, if there are no usable credentials."""
        async with self._refreshing:
            if self._authorize is None:
                await load(_import_libraries, self._cloud)
            try:
                async with relaying(_send):
                    with anyio.fail_after(SIGN_IN_TIMEOUT):
                        self._authorize = await anyio.to_thread.run_sync(
                            self._obtain, abandon_on_cancel=True
                        )
            except ModelError:
                self._source = None
                raise
            # The SDKs run helper programs and read users' files, and pass on whatever those raise.
            except Exception as error:
                self._source = None
                fault = network_error(error)
                reason = fault.problem if fault else self._reason(error)
                advice = fault.advice if fault else sign_in_advice(self._cloud)
                raise ModelError(
                    f"Could not sign in to {self._endpoint.provider} ({reason}). {advice}"
                ) from None

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        # A signature covers the query.
        request.url = httpx2.URL(self._endpoint.with_query(str(request.url)))
        response = yield await self._authorized(request)
        if response.status_code in _REFUSALS and self._was_accepted:
            # Tools that hand out short-lived keys rewrite the user's files, so those are read anew.
            self._source = None
            response = yield await self._authorized(request)
        self._was_accepted = response.status_code not in _REFUSALS
        if not self._was_accepted:
            self._source = None

    async def _authorized(self, request: httpx2.Request) -> httpx2.Request:
        # A retry can come minutes after the first try. An SDK would garble an error from here, so
        # the earlier credentials are sent, and the server's refusal is reported.
        with suppress(ModelError):
            await self.refresh()
        if self._authorize:
            self._authorize(request)
        return request

    def _obtain(self) -> Authorize:
        source = self._source = self._source or _find_source(self._endpoint.provider, self._cloud)
        return source()

    def _reason(self, error: Exception) -> str:
        if isinstance(error, TimeoutError):
            return f"it took over {SIGN_IN_TIMEOUT} s"
        # Google's errors hold the server's whole answer after their message.
        has_answer = len(error.args) == 2 and isinstance(error.args[1], dict)
        message = str(error.args[0] if has_answer else error)
        text = self._endpoint.quotable(message)[:_LONGEST_REASON]
        return text.rstrip(".") or type(error).__name__


async def _send(request: httpx2.Request) -> httpx2.Response:
    """Sends a request of the SDK to a token server, which gets none of the model's headers."""
    # Off the cloud nothing answers at a metadata address, so that must not be waited for.
    timeout = httpx2.Timeout(10, connect=1 if is_metadata_host(request.url.host) else 10)
    request.extensions["timeout"] = timeout.as_dict()
    async with async_client(_proxy_for_token_server) as http:
        return await http.send(request)


def _proxy_for_token_server(url: str) -> Proxy | None:
    return None if is_metadata_host(httpx2.URL(url).host) else proxy_for(url)


def is_metadata_host(host: str) -> bool:
    """Whether this is where a cloud's own machines get their credentials."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "metadata.google.internal"
    return address.is_link_local or address in ipaddress.ip_network("fd00:ec2::/32")


def _import_libraries(cloud: Cloud) -> None:
    for module in _MODULES[cloud.name]:
        import_module(module)
    # Each SDK logs a failure at length, which would garble the chat. It is reported in one line.
    for name in _LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL)


def _find_source(provider: str, cloud: Cloud) -> Source:
    if cloud.name == "bedrock":
        from kodine.providers.credentials.aws import aws_source

        return aws_source(cloud)
    from kodine.providers.credentials.tokens import entra_source, google_source

    return entra_source() if cloud.name == "azure" else google_source(provider, cloud)
