"""The shape of an entry under `provider`."""

from typing import Any, Literal

from pydantic import Field

from kodine.config.section import Section

ProviderApi = Literal["chat", "responses", "anthropic", "google", "ollama", "openrouter", "bedrock"]


class ProviderOptions(Section):
    base_url: str | None = Field(default=None, alias="baseURL")
    """Where the API is served."""
    api_key: str | None = Field(default=None, alias="apiKey", repr=False)
    """The key, usually written as `{env:NAME}`."""
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    """Headers sent with every request."""
    idle_timeout: float = Field(default=300, gt=0, alias="idleTimeout")
    """Seconds that the server may stay silent during a request."""
    require_finish_reason: bool = Field(default=True, alias="requireFinishReason")
    """Treats a stream that ends with no finish reason as cut. Turn off if a server sends none."""
    endpoint: str | None = None
    """Azure, Bedrock and Vertex: an address that gets the cloud's own API and your sign-in."""
    resource_name: str | None = Field(default=None, alias="resourceName")
    """Azure: the resource, as in `NAME.openai.azure.com`."""
    api_version: str | None = Field(default=None, alias="apiVersion")
    """Azure: the `api-version`. A dated one selects deployment URLs in place of the v1 API."""
    use_deployment_urls: bool = Field(default=False, alias="useDeploymentBasedUrls")
    """Azure: uses deployment URLs in place of the v1 API."""
    use_completion_urls: bool = Field(default=False, alias="useCompletionUrls")
    """Azure: speaks chat completions in place of Responses."""
    region: str | None = None
    """Bedrock: the AWS region."""
    profile: str | None = None
    """Bedrock: the AWS profile."""
    access_key_id: str | None = Field(default=None, alias="accessKeyId")
    """Bedrock: an access key, in place of the usual AWS credentials."""
    secret_access_key: str | None = Field(default=None, alias="secretAccessKey", repr=False)
    """Bedrock: the secret of that key, usually written as `{env:NAME}`."""
    session_token: str | None = Field(default=None, alias="sessionToken", repr=False)
    """Bedrock: the session token of a temporary key."""
    project: str | None = None
    """Vertex: the Google Cloud project."""
    location: str | None = None
    """Vertex: the location. The default is `global`."""
    key_file: str | None = Field(default=None, alias="keyFile")
    """Vertex: the full path of a service account's key, in place of the default credentials."""

    def secrets(self) -> list[str]:
        """The values that no log and no confined command may see."""
        headers = (value.removeprefix("Bearer ") for value in self.headers.values())
        values = (self.api_key, self.secret_access_key, self.session_token, *headers)
        return [value for value in values if value]


class ModelLimit(Section):
    context: int | None = Field(default=None, gt=0)
    """The context window, in tokens."""
    output: int | None = Field(default=None, gt=0)
    """The longest reply, in tokens."""


class ModelCost(Section):
    input: float | None = Field(default=None, ge=0)
    """US dollars for a million input tokens."""
    output: float | None = Field(default=None, ge=0)
    """US dollars for a million output tokens."""
    cache_read: float | None = Field(default=None, ge=0)
    """US dollars for a million tokens read from the cache. The default is the input price."""
    cache_write: float | None = Field(default=None, ge=0)
    """US dollars for a million tokens written to the cache. The default is the input price."""


class ModelSettings(Section):
    id: str | None = None
    """The name that is sent to the provider, where this entry's key is an alias."""
    name: str | None = None
    """The name shown in model pickers."""
    limit: ModelLimit = Field(default_factory=ModelLimit)
    """Token limits, where the provider does not report them."""
    cost: ModelCost = Field(default_factory=ModelCost)
    """Prices, where Kodine does not know them. Both `input` and `output` are needed."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Model options passed to the provider. An agent's own win over them."""


class ProviderSettings(Section):
    name: str | None = None
    """The name shown in model pickers."""
    api: ProviderApi | None = None
    """The wire format. An unknown provider id speaks `chat` (OpenAI chat completions)."""
    npm: str | None = None
    """OpenCode's package name, such as `@ai-sdk/anthropic`. It picks the wire format."""
    options: ProviderOptions = Field(default_factory=ProviderOptions)
    """Connection settings."""
    models: dict[str, ModelSettings] = Field(default_factory=dict)
    """The provider's models, by id."""
