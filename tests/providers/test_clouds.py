"""Azure, Bedrock and Vertex, on loopback, with made-up credentials and their discovery off."""

import hashlib
import hmac
import json
import re
import shlex
import sys
import threading
import tomllib
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import anyio
import jwt
import pytest

from kodine.config.schema import Settings
from kodine.errors import ModelError, NoModelError
from kodine.events import Notice, ToolCall
from kodine.providers.credentials.sign_in import is_metadata_host
from kodine.providers.endpoints import locate
from kodine.providers.extras import EXTRAS
from kodine.providers.messages import AssistantMessage, ModelRequest, ToolMessage, UserMessage
from support.bedrock_server import BedrockServer
from support.scripted_model import Failure, Reply, ScriptedModel, in_turn
from support.token_server import TokenServer, private_key
from support.wire_server import AnthropicServer, GeminiServer, ResponsesServer

pytestmark = pytest.mark.anyio

CLAUDE = "us.anthropic.claude-haiku-4-5-20251001-v1:0"


def configured(provider, **options):
    return Settings.model_validate({"provider": {provider: {"options": options}}})


@pytest.fixture
def start(monkeypatch):
    """start(server_class, *answers). It is also the proxy, so that nothing can leave loopback."""
    with ExitStack() as servers:

        def start(server_class, *answers):
            server = servers.enter_context(server_class(in_turn(*answers or ["Hi"])))
            server.root = server.base_url.removesuffix("/v1")
            for name in ("https_proxy", "http_proxy"):
                monkeypatch.setenv(name, server.root)
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            return server

        yield start


@pytest.fixture
def tokens(tmp_path, monkeypatch):
    with TokenServer(tmp_path) as server:
        monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        yield server


@pytest.fixture
def ask(models):
    async def ask(model, settings=None):
        async def emit(event):
            ask.notices += [event.text] if isinstance(event, Notice) else []

        request = ModelRequest(model, "Be brief.", [UserMessage("Hello")])
        return (await models.reply(settings or Settings(), request, emit)).text

    ask.notices = []
    return ask


@pytest.fixture
def set_variables(monkeypatch):
    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_all


@pytest.fixture
def entra(tokens, set_variables, tmp_path):
    """A workload identity, which is the one kind that asks no host but its own authority."""
    (tmp_path / "assertion").write_text("made-up-assertion")
    set_variables(
        AZURE_TOKEN_CREDENTIALS="WorkloadIdentityCredential",
        AZURE_AUTHORITY_HOST=tokens.url,
        AZURE_TENANT_ID="tenant",
        AZURE_CLIENT_ID="client",
        AZURE_FEDERATED_TOKEN_FILE=str(tmp_path / "assertion"),
    )
    return tokens


def write_aws_file(home, name, text):
    (home / ".aws").mkdir(exist_ok=True)
    (home / ".aws" / name).write_text(text)


def signer_of(server, secret):
    """The key id and region of the last request, after checking its SigV4 signature by hand."""
    headers = server.headers[-1]
    form = r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
    key_id, scope, names, signature = re.fullmatch(form, headers["authorization"]).groups()
    signed = "".join(f"{name}:{headers[name]}\n" for name in names.split(";"))
    path, _, query = server.paths[-1].partition("?")
    body = hashlib.sha256(json.dumps(server.requests[-1]).encode()).hexdigest()
    request = "\n".join(["POST", quote(path), query, signed, names, body])
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    text = "\n".join(["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, digest])
    assert signature == hmac.digest(key, text.encode(), "sha256").hex()
    _, region, service, _ = scope.split("/")
    assert service == "bedrock"
    return key_id, region


HOST = "https://r.openai.azure.com"
DATED = "?api-version=2025-04-01-preview"


@pytest.mark.parametrize(
    ("options", "api", "url"),
    [
        ({"resourceName": "r"}, "responses", "/openai/v1"),
        ({"resourceName": "r", "useCompletionUrls": True}, "chat", "/openai/v1"),
        (
            {"endpoint": HOST, "apiVersion": "preview"},
            "responses",
            "/openai/v1?api-version=preview",
        ),
        ({"baseURL": f"{HOST}/"}, "responses", "/openai/v1"),
        ({"baseURL": f"{HOST}/openai"}, "responses", "/openai/v1"),
        ({"endpoint": f"{HOST}/openai/v1/", "apiVersion": "2024-10-21"}, "responses", "/openai/v1"),
        ({"endpoint": HOST, "apiVersion": DATED[13:]}, "chat", f"/openai/deployments/d{DATED}"),
        (
            {"resourceName": "r", "useDeploymentBasedUrls": True},
            "chat",
            "/openai/deployments/d?api-version=2024-10-21",
        ),
        (
            {"baseURL": f"{HOST}/openai/deployments/e/chat/completions{DATED}"},
            "chat",
            f"/openai/deployments/e{DATED}",
        ),
        ({"endpoint": f"{HOST}/openai/responses{DATED}"}, "responses", f"/openai{DATED}"),
    ],
)
def test_forms_of_an_azure_address(options, api, url):
    endpoint, _ = locate(configured("azure", apiKey="key", **options), "azure/d")
    assert (endpoint.api, endpoint.with_query(endpoint.url)) == (api, HOST + url)
    assert endpoint.request_headers() == {"api-key": "key"}


@pytest.mark.parametrize("path", ["/openai/v1", "/models", "/anthropic"])
def test_an_azure_address_that_worked_as_a_plain_server_still_is_one(path):
    endpoint, _ = locate(configured("azure", baseURL=HOST + path, apiKey="key"), "azure/d")
    assert (endpoint.api, endpoint.url, endpoint.key) == ("chat", HOST + path, "key")


@pytest.mark.parametrize(
    ("server_class", "version", "path"),
    [
        (ResponsesServer, "", "/openai/v1/responses"),
        (ScriptedModel, DATED[13:], f"/openai/deployments/gpt-5/chat/completions{DATED}"),
    ],
)
async def test_azure_with_a_key(start, ask, set_variables, server_class, version, path):
    server = start(server_class)
    set_variables(AZURE_OPENAI_ENDPOINT=server.root, AZURE_OPENAI_API_KEY="azure-key")
    set_variables(OPENAI_API_VERSION=version, OPENAI_API_KEY="another-key")
    assert await ask("azure/gpt-5") == "Hi"
    assert (server.paths, server.lookups) == ([path], [])
    assert server.headers[0]["api-key"] == "azure-key"
    assert "authorization" not in server.headers[0]


async def test_azure_with_entra_id(start, ask, entra):
    server = start(ResponsesServer)
    settings = configured("azure", endpoint=server.root)
    assert [await ask("azure/gpt-5", settings) for _ in "12"] == ["Hi", "Hi"]
    [(path, form)] = entra.requests
    assert (path, form["client_assertion"]) == ("/tenant/oauth2/v2.0/token", "made-up-assertion")
    assert form["scope"] == "https://cognitiveservices.azure.com/.default"
    assert [headers["authorization"] for headers in server.headers] == ["Bearer token-1"] * 2


async def test_a_refusal_by_entra_id_is_one_line(start, ask, entra, caplog):
    entra.refusal = "AADSTS700024: The assertion has expired.\r\nTrace ID: 1"
    with pytest.raises(ModelError, match=r"^Could not sign in.*AADSTS700024.*`az login`.*$"):
        await ask("azure/gpt-5", configured("azure", endpoint=start(ScriptedModel).root))
    assert caplog.records == []


@pytest.mark.parametrize("model", [f"amazon-bedrock/{CLAUDE}", "bedrock/us.amazon.nova-pro-v1:0"])
async def test_bedrock_with_access_keys(start, ask, set_variables, model):
    server = start(BedrockServer)
    set_variables(AWS_ACCESS_KEY_ID="AKIAMADEUP", AWS_SECRET_ACCESS_KEY="secret")
    set_variables(AWS_SESSION_TOKEN="session", AWS_REGION="eu-west-3")
    set_variables(AWS_ENDPOINT_URL_BEDROCK_RUNTIME=f"{server.root}?team=a")
    assert await ask(model) == "Hi"
    assert server.paths == [f"/model/{quote(model.partition('/')[2])}/converse-stream?team=a"]
    assert signer_of(server, "secret") == ("AKIAMADEUP", "eu-west-3")
    assert server.headers[0]["x-amz-security-token"] == "session"


async def test_bedrock_with_a_bearer_key(start, ask, set_variables):
    server = start(BedrockServer)
    set_variables(AWS_BEARER_TOKEN_BEDROCK="bedrock-key")
    assert await ask(f"bedrock/{CLAUDE}", configured("bedrock", endpoint=server.root)) == "Hi"
    assert server.headers[0]["authorization"] == "Bearer bedrock-key"


async def test_bedrock_with_a_profile_that_assumes_a_role(start, ask, tokens, home, set_variables):
    server = start(BedrockServer)
    write_aws_file(home, "credentials", "[base]\naws_access_key_id=A\naws_secret_access_key=s")
    role = "role_arn=arn:aws:iam::123456789012:role/r\nsource_profile=base"
    write_aws_file(home, "config", f"[profile work]\nregion=ap-south-1\n{role}")
    set_variables(AWS_ENDPOINT_URL_STS=tokens.url, AWS_BEARER_TOKEN_BEDROCK="not-this-one")
    settings = configured("amazon-bedrock", endpoint=server.root, profile="work")
    assert await ask(f"amazon-bedrock/{CLAUDE}", settings) == "Hi"
    assert signer_of(server, "role-secret") == ("ASIAROLE", "ap-south-1")
    assert server.headers[0]["x-amz-security-token"] == "token-1"


async def test_aws_credentials_are_read_again_after_a_failure(start, ask, home):
    expired = {"message": "The security token included in the request is expired"}
    refusal = Failure(403, expired, {"x-amzn-errortype": "ExpiredTokenException"})
    server = start(BedrockServer, refusal, "Hi", refusal, "Hi")
    settings, model = configured("bedrock", endpoint=server.root), f"bedrock/{CLAUDE}"
    with pytest.raises(ModelError, match=r"^Could not sign in.*Unable to locate.*aws sso login"):
        await ask(model, settings)
    write_aws_file(home, "credentials", "[default]\naws_access_key_id=A\naws_secret_access_key=a")
    with pytest.raises(ModelError, match=r"token included in the request is expired.*aws sso"):
        await ask(model, settings)
    write_aws_file(home, "credentials", "[default]\naws_access_key_id=B\naws_secret_access_key=b")
    assert await ask(model, settings) == "Hi"
    assert signer_of(server, "b") == ("B", "us-east-1")
    write_aws_file(home, "credentials", "[default]\naws_access_key_id=C\naws_secret_access_key=c")
    assert await ask(model, settings) == "Hi"
    assert signer_of(server, "c") == ("C", "us-east-1")


@pytest.mark.parametrize(
    "token", ["x-amz-security-token:IQoJ/b3+J=", "ya29.a0-b_c", "eyJhb.eyJz.c2"]
)
def test_a_token_that_a_server_quotes_is_hidden(token):
    endpoint, _ = locate(configured("bedrock"), "bedrock/m")
    assert re.fullmatch(r"bad ([a-z-]+:)?\[hidden\] here", endpoint.redact(f"bad {token} here"))


async def test_bedrock_takes_earlier_calls_in_a_request_without_tools(start, models):
    server = start(BedrockServer)
    settings = configured("bedrock", endpoint=server.root, apiKey="key")
    called = AssistantMessage(calls=(ToolCall("c1", "read_file", {}),))
    history = [UserMessage("Read."), called, ToolMessage("c1", "read_file", "The text.")]
    request = ModelRequest("bedrock/us.amazon.nova-pro-v1:0", "Be brief.", history)
    assert (await models.reply(settings, request, lambda event: anyio.sleep(0))).text == "Hi"
    assert server.accepted[0]["messages"][-1]["content"] == "The text."


async def test_a_gateway_in_front_of_bedrock_keeps_its_words(start, ask):
    server = start(BedrockServer, Failure(400, {"error": {"message": "The team has no access"}}))
    settings = configured("bedrock", endpoint=server.root, apiKey="key")
    with pytest.raises(ModelError, match=r"\(The team has no access\)"):
        await ask(f"bedrock/{CLAUDE}", settings)


async def test_a_bare_bedrock_id_gets_its_areas_inference_profile(start, ask):
    message = "Invocation of model ID x with on-demand throughput isn't supported."
    refusal = Failure(400, {"message": message}, {"x-amzn-errortype": "ValidationException"})
    server = start(BedrockServer, refusal, "Hi")
    settings = configured("bedrock", baseURL=server.root, region="eu-west-1", apiKey="key")
    assert [await ask("bedrock/amazon.nova-pro-v1:0", settings) for _ in "12"] == ["Hi", "Hi"]
    assert [path.startswith("/model/eu.amazon.") for path in server.paths] == [False, True, True]
    assert "eu.amazon.nova-pro-v1:0 is used" in ask.notices[-1]


@pytest.mark.parametrize(
    ("server_class", "model", "path"),
    [
        (
            GeminiServer,
            "google-vertex/gemini-2.5-flash",
            "/v1beta1/{}/google/models/gemini-2.5-flash:streamGenerateContent?alt=sse",
        ),
        (
            AnthropicServer,
            "google-vertex-anthropic/claude-haiku-4-5@20251001",
            "/v1/{}/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict",
        ),
    ],
)
async def test_vertex_with_default_credentials(
    start, ask, tokens, set_variables, server_class, model, path
):
    server = start(server_class)
    set_variables(GOOGLE_APPLICATION_CREDENTIALS=tokens.service_account())
    set_variables(GOOGLE_VERTEX_BASE_URL=server.root, GOOGLE_CLOUD_LOCATION="us-east5")
    set_variables(GOOGLE_API_KEY="another-key", ANTHROPIC_API_KEY="another-key")
    assert await ask(model) == "Hi"
    assert server.paths == [path.format("projects/own-project/locations/us-east5/publishers")]
    assert server.headers[0]["authorization"] == "Bearer token-1"
    assert "another-key" not in str(server.headers)
    assert server.requests[0].get("anthropic_version") == (
        "vertex-2023-10-16" if "claude" in model else None
    )
    [(_, form)] = tokens.requests
    checks = {"verify_aud": False}
    claims = jwt.decode(form["assertion"], private_key().public_key(), ["RS256"], options=checks)
    assert claims["scope"] == "https://www.googleapis.com/auth/cloud-platform"


async def test_a_token_is_renewed_only_near_its_end(start, ask, tokens):
    server = start(GeminiServer)
    options = {"endpoint": server.root, "keyFile": tokens.service_account(), "project": "p"}
    for tokens.lifetime in (1, 3600, 3600):
        await ask("vertex/gemini-2.5-flash", configured("vertex", **options))
    first, second, third = (headers["authorization"] for headers in server.headers)
    assert first != second == third
    assert server.paths[0].startswith("/v1beta1/projects/p/locations/global/")


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("azure/d", {}, r"no Entra ID credentials were found\)\. Set AZURE_OPENAI_API_KEY"),
        ("bedrock/m", {"profile": "absent"}, r"\(absent\) could not be found.*AWS_PROFILE"),
        ("bedrock/m", {"accessKeyId": "A"}, "both accessKeyId and secretAccessKey"),
        ("bedrock/m", {"region": "x.example/"}, "only letters, digits and hyphens"),
        ("vertex/m", {}, "credentials were not found.*gcloud auth application-default login"),
        ("vertex/m", {"keyFile": "~/absent.json"}, r"absent\.json.*GOOGLE_APPLICATION_CREDENTIALS"),
    ],
)
async def test_unusable_credentials_get_one_line(start, ask, model, options, words):
    server = start(ScriptedModel)
    with pytest.raises(ModelError, match=f"^.*{words}.*$"):
        await ask(model, configured(model.partition("/")[0], endpoint=server.root, **options))
    assert server.requests == server.lookups == ask.notices == []


async def test_a_refusal_by_google_is_one_line(start, ask, tokens):
    tokens.refusal = "Invalid JWT Signature."
    options = {"endpoint": start(GeminiServer).root, "keyFile": tokens.service_account()}
    with pytest.raises(ModelError, match=r"\(invalid_grant: Invalid JWT Signature\)\. Run `gcloud"):
        await ask("vertex/gemini-2.5-flash", configured("vertex", **options))
    assert len(tokens.requests) == 1


async def test_an_untrusted_token_server_is_blamed_on_its_certificate(
    start, ask, tokens, monkeypatch
):
    monkeypatch.delenv("SSL_CERT_FILE")
    options = {"endpoint": start(GeminiServer).root, "keyFile": tokens.service_account()}
    with pytest.raises(
        ModelError, match=r"Could not sign in.*certificate is not trusted.*SSL_CERT_"
    ):
        await ask("vertex/gemini-2.5-flash", configured("vertex", **options))


async def test_bedrock_goes_through_the_proxy(start, ask):
    proxy = start(BedrockServer)
    settings = configured("bedrock", endpoint="http://bedrock.invalid", apiKey="key")
    assert await ask(f"bedrock/{CLAUDE}", settings) == "Hi"
    assert proxy.paths[0].startswith("http://bedrock.invalid/model/")


async def cancel_once(event, call, *arguments):
    async with anyio.create_task_group() as group:
        group.start_soon(call, *arguments)
        assert await anyio.to_thread.run_sync(event.wait, 60)
        group.cancel_scope.cancel()


async def test_a_sign_in_can_be_cancelled(start, ask, tokens, stall):
    options = {"endpoint": start(GeminiServer).root, "keyFile": tokens.service_account()}
    settings, tokens.stall = configured("vertex", **options), stall
    await cancel_once(tokens.asked, ask, "vertex/gemini-2.5-flash", settings)
    tokens.stall = None
    assert await ask("vertex/gemini-2.5-flash", settings) == "Hi"


@pytest.mark.parametrize("has_begun", [False, True])
async def test_a_bedrock_request_can_be_cancelled(start, ask, stall, has_begun):
    server, asked = start(BedrockServer), threading.Event()

    def respond(request):
        asked.set()
        return Reply("Part", stall=stall) if has_begun or stall.wait() else None

    server.respond = respond
    settings = configured("bedrock", endpoint=server.root, apiKey="key")
    await cancel_once(asked, ask, f"bedrock/{CLAUDE}", settings)
    server.respond = in_turn("Hi")
    assert await ask(f"bedrock/{CLAUDE}", settings) == "Hi"


async def test_only_a_request_signs_in(start, models, entra, set_variables, home, tmp_path):
    server = start(ScriptedModel)
    set_variables(GOOGLE_APPLICATION_CREDENTIALS=entra.service_account())
    write_aws_file(home, "config", f"[default]\ncredential_process=touch {tmp_path}/sought")
    entry = {"options": {"endpoint": server.root}, "models": {"m": {}}}
    clouds = dict.fromkeys(("azure", "bedrock", "vertex"), entry)
    settings = Settings.model_validate({"provider": clouds})
    listed = [choice.id for choice in await models.usable(settings, ask_servers=True)]
    assert listed[:3] == ["azure/m", "bedrock/m", "vertex/m"]
    for model in listed[:3]:
        await models.warm_up(settings, model)
        await models.context_window(settings, model)
    assert entra.requests == server.lookups == []
    assert not (tmp_path / "sought").exists()


@pytest.mark.parametrize("extra", EXTRAS)
async def test_a_missing_extra_names_its_install_command(start, ask, monkeypatch, extra):
    module, requirement = EXTRAS[extra]
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"][extra] == [requirement]
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(NoModelError) as raised:
        await ask(f"{extra}/m", configured(extra, endpoint=start(ScriptedModel).root))
    command = shlex.split(re.search(r"Run `(.*)`", str(raised.value))[1])
    assert {sys.executable, "install", requirement} <= set(command)


def test_metadata_hosts_are_told_by_their_names():
    hosts = (
        "169.254.169.254",
        "metadata.google.internal",
        "fd00:ec2::254",
        "10.0.0.1",
        "a.example",
    )
    assert list(map(is_metadata_host, hosts)) == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("server_class", "model", "mark"),
    [
        (BedrockServer, f"bedrock/{CLAUDE}", "cachePoint"),
        (AnthropicServer, "vertex/claude-haiku-4-5", "cache_control"),
    ],
)
async def test_claude_gets_cache_marks_in_a_cloud(start, ask, server_class, model, mark):
    server = start(server_class)
    options = {"endpoint": server.root, "project": "p", "headers": {"Authorization": "Bearer own"}}
    await ask(model, configured(model.partition("/")[0], **options))
    assert mark in json.dumps(server.requests[0])
    assert server.headers[0]["authorization"] == "Bearer own"
