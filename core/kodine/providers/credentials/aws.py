"""botocore sessions that send through the relay, and signatures from the usual AWS credentials."""

from collections.abc import Callable, Iterator
from typing import Any

import httpx2
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest, AWSResponse
from botocore.config import Config
from botocore.exceptions import HTTPClientError, NoCredentialsError
from botocore.session import Session

from kodine.providers.clouds import Cloud
from kodine.providers.credentials.relay import current_relay

DEFAULT_REGION = "us-east-1"


class _RelayedBody:
    """A response's body, in the form in which botocore reads it."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks

    def stream(self) -> Iterator[bytes]:
        try:
            yield from self._chunks
        except httpx2.HTTPError as error:
            raise HTTPClientError(error=error) from error

    def close(self) -> None:
        """The relay closes the response."""


def open_session(cloud: Cloud) -> Any:
    """A session for the profile, with its region settled. It has sought no credentials yet."""
    session = Session(profile=cloud.profile)
    region = cloud.region or session.get_config_variable("region") or DEFAULT_REGION
    session.set_config_variable("region", region)
    # Kodine retries by itself, and says so. The mode `auto` would ask the metadata service.
    session.set_default_client_config(Config(retries={"total_max_attempts": 1}))
    session.set_config_variable("defaults_mode", "legacy")
    session.register("before-send", _send)
    return session


def aws_source(cloud: Cloud) -> Callable[[], Callable[[httpx2.Request], None]]:
    """Signatures by the configured access key, or else by botocore's chain of credentials."""
    session = open_session(cloud)
    if cloud.access_key:
        session.set_credentials(*cloud.access_key)
    credentials = session.get_credentials()
    if credentials is None:
        raise NoCredentialsError()
    region = session.get_config_variable("region")

    def fresh() -> Callable[[httpx2.Request], None]:
        signer = SigV4Auth(credentials.get_frozen_credentials(), "bedrock", region)

        def sign(request: httpx2.Request) -> None:
            signed = AWSRequest(request.method, str(request.url), data=request.content)
            signer.add_auth(signed)
            request.headers.pop("x-amz-security-token", None)  # An earlier try may have left one.
            request.headers.update(signed.headers.items())

        return sign

    return fresh


def _send(request: Any, **event: object) -> Any:
    """Answers botocore's `before-send` event, which keeps it from sending the request itself."""
    relay = current_relay.get()
    headers = dict(request.headers)
    try:
        response = relay.send(
            httpx2.Request(request.method, request.url, headers=headers, content=request.body)
        )
    except httpx2.HTTPError as error:
        raise HTTPClientError(error=error) from error
    body = _RelayedBody(relay.chunks(response))
    return AWSResponse(request.url, response.status_code, response.headers, body)
