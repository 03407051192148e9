"""Bearer tokens from Entra ID and from Google's credentials. Everything here blocks."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import httpx2
import requests

from kodine.providers.clouds import UNKNOWN_PROJECT, Cloud, missing_project
from kodine.providers.credentials.relay import current_relay
from kodine.workspace.system import pathnames

_AZURE_SCOPE = "https://cognitiveservices.azure.com/.default"
_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


class _RelayAdapter(requests.adapters.BaseAdapter):
    """Both SDKs send through a `requests` session, and this hands that on to the relay."""

    def send(self, request: Any, *args: Any, **options: Any) -> requests.Response:
        relayed = httpx2.Request(
            request.method, request.url, headers=dict(request.headers), content=request.body
        )
        try:
            answer = current_relay.get().send(relayed)
        except httpx2.HTTPError as error:
            raise requests.ConnectionError(f"{relayed.url.host}: {error}") from error
        response = requests.Response()
        response.request, response.url = request, request.url
        response.status_code, response.reason = answer.status_code, answer.reason_phrase
        response.headers.update(answer.headers)
        response.raw = io.BytesIO(answer.content)
        return response

    def close(self) -> None:
        """It holds no connection."""


def entra_source() -> Callable[[], Callable[[httpx2.Request], None]]:
    """Tokens for a service principal, a workload or managed identity, or the Azure CLI's user."""
    from azure.core.exceptions import ClientAuthenticationError
    from azure.core.pipeline.transport import RequestsTransport
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    transport = RequestsTransport(session=_relayed_session(), session_owner=False)
    credential = DefaultAzureCredential(transport=transport, retry_total=0)
    current_token = get_bearer_token_provider(credential, _AZURE_SCOPE)

    def fresh() -> Callable[[httpx2.Request], None]:
        try:
            token = current_token()
        except ClientAuthenticationError as error:
            raise LookupError(_entra_reason(str(error))) from error
        return lambda request: request.headers.update({"authorization": f"Bearer {token}"})

    return fresh


def google_source(provider: str, cloud: Cloud) -> Callable[[], Callable[[httpx2.Request], None]]:
    """Tokens for a service account's key file, or else for the application default credentials."""
    import google.auth
    from google.auth.transport.requests import Request
    from google.oauth2.service_account import Credentials as ServiceAccount

    warnings.filterwarnings("ignore", module=r"google\.auth")
    transport = Request(_relayed_session())
    credentials: Any
    if cloud.key_file:
        load: Any = ServiceAccount.from_service_account_file
        credentials = load(pathnames.expanduser(cloud.key_file), scopes=_GOOGLE_SCOPES)
        own_project = credentials.project_id
    else:
        credentials, own_project = google.auth.default(_GOOGLE_SCOPES, request=transport)
    project = cloud.project or own_project or credentials.quota_project_id
    if not project:
        raise missing_project(provider)

    def authorize(request: httpx2.Request) -> None:
        credentials.apply(request.headers)
        request.url = httpx2.URL(str(request.url).replace(UNKNOWN_PROJECT, project, 1))

    def fresh() -> Callable[[httpx2.Request], None]:
        if not credentials.valid:
            credentials.refresh(transport)
        return authorize

    return fresh


def _relayed_session() -> requests.Session:
    session = requests.Session()
    session.trust_env = False
    for scheme in ("http://", "https://"):
        session.mount(scheme, _RelayAdapter())
    return session


def _entra_reason(report: str) -> str:
    """The line that matters, out of a report on each of some eight kinds of credentials."""
    telling = re.search(r"AADSTS\d+.*|Authentication failed.*|Please run 'az login'", report)
    return telling[0] if telling else "no key is set, and no Entra ID credentials were found"
