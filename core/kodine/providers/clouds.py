"""Where Azure, Bedrock and Vertex are reached, by their options and their usual variables.

Nothing here looks for credentials or imports an SDK, so it is safe while models are only listed.
"""

import os
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from kodine.config.provider_settings import ProviderApi, ProviderOptions
from kodine.errors import NoModelError

UNKNOWN_PROJECT = "project-of-the-credentials"
"""Stands in a Vertex URL until signing in has shown the project."""

# The last dated version that is not a preview.
_AZURE_DEPLOYMENT_VERSION = "2024-10-21"
_VERTEX_PROJECTS = ("GOOGLE_VERTEX_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")
_GOOGLE_PROJECTS = ("GOOGLE_CLOUD_PROJECT", "GCP_PROJECT", "GCLOUD_PROJECT")
_VERTEX_LOCATIONS = ("GOOGLE_VERTEX_LOCATION", "GOOGLE_CLOUD_LOCATION", "VERTEX_LOCATION")


@dataclass(frozen=True)
class Cloud:
    """The account through which a cloud's models are reached."""

    name: Literal["azure", "bedrock", "vertex"]
    needs_sign_in: bool
    """False where a key or a token was given."""
    region: str | None = None
    project: str | None = None
    profile: str | None = None
    key_file: str | None = None
    access_key: tuple[str, str, str | None] | None = field(default=None, repr=False)
    """The id, the secret and the session token."""
    has_own_url: bool = False


@dataclass(frozen=True)
class Route:
    """How one provider is spoken to."""

    api: ProviderApi
    url: str
    key: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    cloud: Cloud | None = None


def first_variable(*names: str) -> str | None:
    """The value of the first of these environment variables that has one."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


def is_meant_by_variables(cloud: str) -> bool:
    """Whether a variable is set that serves only this cloud's models, as AWS_PROFILE does not."""
    names = {"bedrock": "AWS_BEARER_TOKEN_BEDROCK", "vertex": "GOOGLE_VERTEX_PROJECT"}
    return cloud in names and first_variable(names[cloud]) is not None


def azure_route(
    provider: str, options: ProviderOptions, url: str | None, key: str | None, name: str
) -> Route:
    """The v1 API, or a deployment's own URL where the address or a dated version asks for it."""
    if not url or (options.resource_name and not (options.endpoint or options.base_url)):
        url = f"https://{_azure_resource(provider, options)}.openai.azure.com"
    parts = urlsplit(url.strip())
    query = dict(parse_qsl(parts.query))
    # The portal shows a deployment's address with the route at its end.
    path = re.sub(r"(/chat/completions|/responses)?/*$", "", parts.path)
    route = parts.path.removeprefix(path).strip("/")
    if not re.search(r"/openai\b|/v1$|/deployments/", path):
        path += "/openai"
    is_v1 = path.endswith("/v1")
    version = options.api_version or query.get("api-version")
    if not version and not is_v1:
        version = first_variable("AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION")
    is_dated = bool(version and version[0].isdigit())
    if not is_v1 and "/deployments/" not in path and not (is_dated and route == "responses"):
        by_deployment = is_dated or options.use_deployment_urls
        path += f"/deployments/{quote(name, safe='')}" if by_deployment else "/v1"
    if "/deployments/" in path:
        version = version or _AZURE_DEPLOYMENT_VERSION
    elif path.endswith("/v1") and (is_dated or version == "v1"):
        version = None  # The v1 API refuses a dated version.
    query.pop("api-version", None)
    query |= {"api-version": version} if version else {}

    is_chat = options.use_completion_urls or "/deployments/" in path or route == "chat/completions"
    headers = {"api-key": key} if key else {}
    if not key and (token := first_variable("AZURE_OPENAI_AD_TOKEN")):
        headers = {"authorization": f"Bearer {token}"}
    return Route(
        "chat" if is_chat else "responses",
        parts._replace(path=path, query=urlencode(query)).geturl(),
        headers=headers,
        cloud=Cloud("azure", needs_sign_in=not (headers or _has_credentials(options))),
    )


def bedrock_route(
    provider: str, options: ProviderOptions, url: str | None, key: str | None, name: str
) -> Route:
    """The Converse API. With no region here, the AWS profile's is used."""
    region = options.region or first_variable("AWS_REGION", "AWS_DEFAULT_REGION")
    _check_host_part(region, provider, "region", "us-east-1")
    access_key = None
    if options.access_key_id and options.secret_access_key:
        access_key = options.access_key_id, options.secret_access_key, options.session_token
    elif options.access_key_id or options.secret_access_key:
        raise NoModelError(
            f"Set both accessKeyId and secretAccessKey in provider.{provider}.options, or neither."
        )
    if not options.api_key and (access_key or options.profile):
        key = None  # What the configuration names wins over a key in the environment.
    cloud = Cloud(
        "bedrock",
        needs_sign_in=not (key or _has_credentials(options)),
        region=region,
        profile=options.profile,
        access_key=access_key,
        has_own_url=bool(url),
    )
    host = ".".join(filter(None, ["bedrock-runtime", region, "amazonaws.com"]))
    headers = {"authorization": f"Bearer {key}"} if key else {}
    return Route("bedrock", url or f"https://{host}", headers=headers, cloud=cloud)


def vertex_route(
    provider: str, options: ProviderOptions, url: str | None, key: str | None, name: str
) -> Route:
    """Anthropic's API for Claude, and Gemini's for every other model."""
    is_claude = "claude" in name.lower()
    projects = _VERTEX_PROJECTS[::-1] if is_claude else _VERTEX_PROJECTS
    locations = ("CLOUD_ML_REGION", *_VERTEX_LOCATIONS) if is_claude else _VERTEX_LOCATIONS
    if is_claude and not url:
        url = first_variable("ANTHROPIC_VERTEX_BASE_URL")
    location = options.location or options.region or first_variable(*locations) or "global"
    _check_host_part(location, provider, "location", "us-central1")
    # These are the hosts that both makers' SDKs use.
    host = {
        "global": "aiplatform.googleapis.com",
        "us": "aiplatform.us.rep.googleapis.com",
        "eu": "aiplatform.eu.rep.googleapis.com",
    }.get(location, f"{location}-aiplatform.googleapis.com")
    cloud = Cloud(
        "vertex",
        needs_sign_in=not (key or _has_credentials(options)),
        region=location,
        project=options.project or first_variable(*projects, *_GOOGLE_PROJECTS),
        key_file=options.key_file,
    )
    if not cloud.needs_sign_in and not cloud.project:
        raise missing_project(provider)
    return Route(
        "anthropic" if is_claude else "google",
        url or f"https://{host}",
        headers={"x-goog-api-key": key} if key else {},
        cloud=cloud,
    )


CLOUD_ROUTES = {"azure": azure_route, "bedrock": bedrock_route, "vertex": vertex_route}


def missing_project(provider: str) -> NoModelError:
    return NoModelError(
        f"The provider {provider} has no Google Cloud project. Set GOOGLE_CLOUD_PROJECT, "
        f"or provider.{provider}.options.project in kodine.json."
    )


def sign_in_advice(cloud: Cloud) -> str:
    """What to do when a cloud's credentials are missing, have expired or are refused."""
    if cloud.name == "azure":
        return (
            "Set AZURE_OPENAI_API_KEY, or run `az login` as someone with the role "
            "Cognitive Services OpenAI User."
        )
    if cloud.name == "bedrock":
        return (
            "Run `aws sso login` or `aws configure` for a profile that may invoke this model, or "
            "set AWS_PROFILE, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
            "AWS_BEARER_TOKEN_BEDROCK."
        )
    return (
        "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS to "
        "a service account's key. The account needs the role Vertex AI User in the project."
    )


def _azure_resource(provider: str, options: ProviderOptions) -> str:
    resource = options.resource_name or first_variable("AZURE_RESOURCE_NAME")
    if not resource:
        raise NoModelError(
            f"The provider {provider} has no address. Set AZURE_OPENAI_ENDPOINT, "
            f"or provider.{provider}.options.resourceName in kodine.json."
        )
    _check_host_part(resource, provider, "resourceName", "my-company")
    return resource


def _has_credentials(options: ProviderOptions) -> bool:
    return any(re.fullmatch(r"(?i)authorization|.*-key", name) for name in options.headers)


def _check_host_part(value: str | None, provider: str, option: str, example: str) -> None:
    if value and not re.fullmatch(r"[A-Za-z0-9]+(-+[A-Za-z0-9]+)*", value):
        raise NoModelError(
            f"The {option} of {provider} may hold only letters, digits and hyphens, as in "
            f"{example}. Correct provider.{provider}.options.{option}, or its variable."
        )
