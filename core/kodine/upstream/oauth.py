"""Sets up the MCP SDK's OAuth client for one server, and words its failures.

Nothing here opens a browser or waits for a person. Only `kodine mcp-login` does, by `login.py`.
"""

import re
import shlex
from contextlib import suppress

import anyio
import httpx2
from mcp.client.oauth import (
    AuthContext,
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from kodine.config.mcp_settings import McpSettings, OAuthSettings
from kodine.errors import StoreError
from kodine.network.clients import async_client, network_error
from kodine.upstream.token_store import HideSecrets, TokenStore
from kodine.workspace.text import one_line, shorten

# Both are part of the keys in the store, so changing either would sign every user out.
_CLIENT_NAME, _USER = "Kodine", "local"
_POLL_SECONDS = 0.5
_ADVICE_FOR_PROGRAMMERS = re.compile(r"\. [^.]*ServerSettings.*")


class Credentials:
    """How Kodine proves who it is to one remote server."""

    def __init__(self, name: str, settings: McpSettings, hide: HideSecrets) -> None:
        self.name, self._settings, self._url = name, settings, settings.url or ""
        oauth = settings.oauth
        self.options = oauth if isinstance(oauth, OAuthSettings) else OAuthSettings()
        self.store = TokenStore(self._url, hide)

    def why_no_oauth(self) -> str | None:
        """Why the server's entry rules out signing in. None if it does not."""
        if self._settings.is_local:
            return "it is a local program"
        if self._settings.oauth is False:
            return 'its "oauth" is false'
        if "authorization" in map(str.lower, self._settings.headers):
            return 'its "headers" set Authorization'
        if re.match(r"\w+://[^/?#]*@", self._url):
            return 'its "url" holds a user name'
        return None

    def for_requests(self) -> UserAuth | None:
        """What adds the stored token to each request, and refreshes it when it expires."""
        # The SDK refuses some unusual URLs, which still work for a server that needs no sign-in.
        with suppress(OAuthError):
            return None if self.why_no_oauth() else self.auth()
        return None

    def auth(self, issuer: str | None = None) -> UserAuth:
        """The SDK's client. A configured client's secret goes to `issuer` alone.

        The default is the authorization server that the user signed in to.
        """

        async def settings(context: AuthContext) -> ServerSettings:
            options, client = self.options, None
            if options.client_id and (known := issuer or await self.stored_issuer()):
                client = RegisteredClient(
                    issuer=known, client_id=options.client_id, client_secret=options.client_secret
                )
            return ServerSettings(
                client=client,
                scopes=None if options.scope is None else options.scope.split(),
                # A configured client has one registered address, and is bound to one issuer.
                allow_fixed_redirect_uri=client is not None,
            )

        app = OAuthApp(
            _CLIENT_NAME,
            store=self.store,
            server_settings=settings,
            http_client_factory=async_client,
        )
        return app.auth(self._url, user_id=_USER)

    async def stored_issuer(self) -> str | None:
        """The authorization server that issued the stored tokens. None if there are none."""
        auth = OAuthApp(_CLIENT_NAME, store=self.store).auth(self._url, user_id=_USER)
        tokens = await auth.get_tokens()
        return tokens.authorization_server.issuer if tokens else None

    async def await_sign_in(self) -> None:
        """Returns once the stored tokens change, as when the user signs in from another process."""
        if self.why_no_oauth():
            await anyio.sleep_forever()
        stamp = self.store.stamp()
        while self.store.stamp() == stamp:
            await anyio.sleep(_POLL_SECONDS)

    def explain(self, error: OAuthError) -> str:
        """Why a request could not be authorized, with the next step."""
        if not isinstance(error, AuthorizationRequiredError):
            return f"its sign-in could not be used ({reason_of(error)})"
        challenge = error.challenge
        if challenge and challenge.insufficient_scope:
            return f"it wants a sign-in with more access: run {self._command(challenge)}"
        if challenge and not challenge.resource_metadata_url and self.store.stamp() is None:
            return (
                'it answered HTTP 401, so its "headers" may be wrong. If it wants a sign-in, '
                f"run {self._command()}"
            )
        return f"it wants a sign-in: run {self._command()}"

    def explain_refusal(self, response: httpx2.Response) -> str:
        """For a 401 or 403 that the OAuth client had no part in."""
        text = f'it answered HTTP {response.status_code}, so its "headers" may be wrong'
        challenge = Challenge.from_response(response, self._url)
        if challenge and challenge.resource_metadata_url and (why := self.why_no_oauth()):
            text += f". It offers a sign-in by {self._command()}, which is off because {why}"
        return text

    def _command(self, challenge: Challenge | None = None) -> str:
        words = ["kodine", "mcp-login", self.name]
        if challenge and challenge.scopes:
            words += ["--scope", " ".join(challenge.scopes)]
        return f"`{shlex.join(words)}`"


def reason_of(error: OAuthError) -> str:
    """The SDK's account of a failure, without its advice on arguments that a user cannot pass."""
    if isinstance(error.__cause__, StoreError):
        return str(error.__cause__).removesuffix(".")
    if explained := network_error(error):
        return str(explained).removesuffix(".")
    text = _ADVICE_FOR_PROGRAMMERS.sub("", str(error))
    if error.reason == "insecure_server_url":
        text += ", because it is not HTTPS"
    if error.description:
        text += f": {shorten(one_line(error.description), 200)}"
    return text.removesuffix(".")
