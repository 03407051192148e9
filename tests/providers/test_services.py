"""The built-in services, whose key goes where, and OpenCode's keys for a provider."""

import json
import os
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from kodine.config.loading import current_trust_request, load
from kodine.config.options import ConfigOptions
from kodine.config.schema import Settings
from kodine.config.services import SERVICE_BY_ID, SERVICES
from kodine.config.sources import Sources
from kodine.errors import ModelError, NoModelError
from kodine.events import Usage
from kodine.providers.catalog import Catalog
from kodine.providers.endpoints import find_endpoint, locate
from kodine.providers.prices import listed_context_window, with_cost
from kodine_cli.model_setup import set_up_model
from support.command import configure, write
from support.scripted_model import Failure

pytestmark = pytest.mark.anyio

CHAT_SERVICES = [s.id for s in SERVICES if s.kind == "hosted" and s.api == "chat"]
# From the SDKs groq 1.7.0 and mistralai 3.14.0. xAI's own speaks gRPC, so that is pydantic-ai's.
SDK_ADDRESSES = {
    "groq": "https://api.groq.com/openai/v1/chat/completions",
    "mistral": "https://api.mistral.ai/v1/chat/completions",
    "xai": "https://api.x.ai/v1/chat/completions",
}
OWN_ADDRESS = {"baseURL": "http://work.example/v1"}


def configured(provider, **entry):
    return Settings.model_validate({"provider": {provider: entry}})


def loaded(root, **options):
    return load(ConfigOptions(root, **options), Sources(root))


@pytest.mark.parametrize("provider", CHAT_SERVICES)
def test_addresses_and_variables_are_the_librarys(provider):
    # Every test process collects this file, and few of them need these slow modules.
    from pydantic_ai import providers

    service = SERVICE_BY_ID[provider]
    if provider in SDK_ADDRESSES:
        # These import their makers' SDKs, which Kodine does not install, so their text is read.
        text = Path(providers.__file__).with_name(f"{provider}.py").read_text()
        assert f"credential_env_vars = ('{service.key_variables[0]}',)" in text
        assert f"{service.url}/chat/completions" == SDK_ADDRESSES[provider]
        return
    known = providers.infer_provider_class(provider)(api_key="key")
    assert known.base_url == service.url
    assert set(known.credential_env_vars) <= set(service.key_variables)


@pytest.mark.parametrize("service", SERVICES, ids=lambda service: service.id)
def test_suggested_models_have_a_price(service):
    settings = configured(service.id, options={"apiKey": "key", "project": "p"})
    for model in service.models:
        endpoint, name = locate(settings, f"{service.id}/{model}")
        assert with_cost(Usage(100), endpoint, name).cost, name
    if service.models and service.id != "mistral":  # Mistral's own listing tells the window.
        assert listed_context_window(*locate(settings, f"{service.id}/{service.models[0]}"))


@pytest.mark.parametrize("provider", [p for p in CHAT_SERVICES if SERVICE_BY_ID[p].models])
async def test_a_key_alone_is_enough(serve, models, monkeypatch, provider):
    service, served = SERVICE_BY_ID[provider], serve("chat", "Hi")
    monkeypatch.setenv(service.key_variables[0], "its-key")
    assert find_endpoint(Settings(), service.ids[-1]).url == service.url
    monkeypatch.setenv(service.url_variable, served.server.base_url)
    served.config, served.model = {}, await models.default_model(Settings())
    assert [choice.id for choice in await models.usable(Settings())] == [
        f"{provider}/{name}" for name in service.models
    ]
    assert (await served.ask()).text == "Hi"
    assert served.sent["model"] == service.models[0]
    assert served.server.headers[0]["authorization"] == "Bearer its-key"


async def test_a_service_with_no_suggested_model_is_asked(serve, models, monkeypatch):
    monkeypatch.setenv("NEBIUS_API_KEY", "its-key")
    monkeypatch.setenv("NEBIUS_BASE_URL", serve("chat", "Hi").server.base_url)
    [listed] = await models.usable(Settings(), ask_servers=True)
    assert listed.id == "nebius/scripted"
    with pytest.raises(NoModelError, match="nebius/NAME"):
        await models.default_model(Settings())


@pytest.mark.parametrize("provider", ["lmstudio", "llamacpp", "vllm"])
async def test_a_port_alone_is_enough(serve, models, monkeypatch, provider):
    served = serve("chat", "Hi")
    port = served.server.base_url.removesuffix("/v1").rpartition(":")[2]
    monkeypatch.setenv(SERVICE_BY_ID[provider].url_variable, port)
    served.config, served.model = {}, await models.default_model(Settings())
    assert [choice.id for choice in await models.usable(Settings())] == [f"{provider}/scripted"]
    assert (await served.ask()).text == "Hi"
    assert "authorization" not in served.server.headers[0]


class NotedPorts:
    """Stands in for `Discovery`, since no test may try a real default port."""

    def __init__(self):
        self.asked = []

    async def ollama_models(self, endpoint):
        return []

    async def quickly_served_models(self, endpoint):
        self.asked.append(endpoint.address)
        return ["m"] if endpoint.service == "llamacpp" else []


async def test_usual_ports_are_tried_only_when_there_is_no_other_model(monkeypatch):
    ports = NotedPorts()
    for name in ("LMSTUDIO_BASE_URL", "LLAMACPP_BASE_URL"):
        monkeypatch.delenv(name)
    assert await Catalog(ports).usable(Settings(), False) == []  # OLLAMA_HOST is empty.
    monkeypatch.delenv("OLLAMA_HOST")
    await Catalog(ports).usable(Settings(model="openai/m"), False)
    assert ports.asked == []
    assert await Catalog(ports).default_model(Settings()) == "llamacpp/m"
    assert sorted(ports.asked) == ["127.0.0.1:1234", "127.0.0.1:8080"]


async def test_general_cloud_credentials_choose_no_model(models, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_REGION", "GOOGLE_CLOUD_PROJECT"):
        monkeypatch.setenv(name, "made-up")
    assert await models.usable(Settings()) == []
    monkeypatch.setenv("AZURE_RESOURCE_NAME", "made-up")
    with pytest.raises(NoModelError, match="azure/DEPLOYMENT"):
        await models.default_model(Settings())
    monkeypatch.setenv("GROQ_API_KEY", "an-unrelated-key")
    chosen = await models.default_model(configured("amazon-bedrock"))
    assert chosen.startswith("amazon-bedrock/global.anthropic.")


@pytest.mark.parametrize("provider", ["groq", "azure", "bedrock", "google-vertex", "vllm"])
async def test_an_own_server_under_a_built_in_id_is_as_before(serve, models, monkeypatch, provider):
    for name in SERVICE_BY_ID[provider].key_variables:
        monkeypatch.setenv(name, "the-services-key")
    served = serve("chat", "Hi", model=f"{provider}/scripted")
    assert (await served.ask()).usage.cost is None
    assert served.server.paths == ["/v1/chat/completions"]
    assert "the-services-key" not in str(served.server.headers)
    listed = [choice.id for choice in await models.usable(served.settings)]
    assert listed == [f"{provider}/scripted"]


async def test_an_own_server_that_wants_the_services_key_says_how(serve):
    with pytest.raises(ModelError, match=r"groq\.options\.apiKey.*\{env:GROQ_API_KEY\}"):
        await serve("chat", Failure(401), model="groq/m").ask()


async def test_a_model_that_ollama_lacks_can_be_pulled(serve):
    with pytest.raises(ModelError, match="`ollama pull`"):
        await serve("ollama", Failure(404, "model not found")).ask()


@pytest.mark.parametrize("provider", ["groq", "amazon-bedrock", "lmstudio"])
async def test_a_newly_usable_entry_does_not_replace_the_default(models, monkeypatch, provider):
    async def default(**others):
        entries = {provider: {"models": {"m": {}}}, **others}
        return await models.default_model(Settings.model_validate({"provider": entries}))

    monkeypatch.setenv("DEEPSEEK_API_KEY", "key")
    monkeypatch.setenv("GROQ_API_KEY", "key")
    assert await default() == f"{provider}/m"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key")
    assert await default() == "anthropic/claude-sonnet-5-5"
    assert await default(desk={"options": OWN_ADDRESS, "models": {"m": {}}}) == "desk/m"


def test_the_compatible_package_keeps_a_clouds_id_a_plain_server():
    options = OWN_ADDRESS | {"region": "eu-west-1"}
    settings = configured("bedrock", npm="@ai-sdk/openai-compatible", options=options)
    endpoint = find_endpoint(settings, "bedrock")
    assert (endpoint.api, endpoint.cloud) == ("chat", None)


def test_the_services_own_host_gets_its_key(monkeypatch):
    monkeypatch.setenv("ZAI_API_KEY", "its-key")
    for host, key in (("api.z.ai", "its-key"), ("api.z.ai.example", None)):
        settings = configured("zai", options={"baseURL": f"https://{host}/api/coding/paas/v4"})
        assert find_endpoint(settings, "zai").key == key


async def test_the_query_of_an_address_stays(serve, models, wire):
    served = serve(wire, "Hi")
    options = served.config["provider"][served.model.partition("/")[0]]["options"]
    options["baseURL"] += "/?team=a%20b&code=hush-hush"
    assert (await served.ask()).text == "Hi"
    path, _, query = served.server.paths[0].partition("?")
    assert "//" not in path and query.endswith("team=a%20b&code=hush-hush")
    endpoint, _ = locate(served.settings, served.model)
    assert endpoint.redact("bad code hush-hush") == "bad code [hidden]"


async def test_the_query_goes_with_the_model_listing(serve, models, monkeypatch):
    served = serve("chat", "Hi")
    seen = []
    served.server._server.RequestHandlerClass = type(
        "Recording",
        (served.server._server.RequestHandlerClass,),
        {"log_request": lambda handler, *_: seen.append(handler.path)},
    )
    served.config["provider"]["local"]["options"]["baseURL"] += "?api-version=1"
    assert await models.served(served.settings, "local") == ["scripted"]
    assert seen == ["/v1/models?api-version=1"]


@pytest.mark.parametrize("provider", ["anthropic", "gateway"])
async def test_a_server_that_imitates_anthropic_gets_both_key_headers(serve, models, provider):
    model, options = f"{provider}/claude-haiku-4-5", {"apiKey": "its-key"}
    served = serve("anthropic", "Hi", model=model, api="anthropic", options=options)
    await served.ask()
    await models.served(served.settings, provider)
    for headers in (served.server.headers[0], served.server.lookups[-1][1]):
        assert (headers["x-api-key"], headers["authorization"]) == ("its-key", "Bearer its-key")


async def test_opencodes_keys_for_a_provider(serve, root, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-key")
    entry = {
        "id": "claude-haiku-4-5",
        "options": {"metadata": {"user_id": "a"}, "service_tier": "auto"},
    }
    served = serve(
        "anthropic", "Hi", model="work/quick", npm="@ai-sdk/anthropic", models={"quick": entry}
    )
    configure(served.config)
    config = loaded(root)
    assert (config.warnings, config.settings.provider) == ((), served.settings.provider)
    await served.ask(options={"service_tier": "standard_only"})
    assert (served.sent["model"], served.sent["metadata"]) == ("claude-haiku-4-5", {"user_id": "a"})
    assert served.sent["service_tier"] == "standard_only"
    assert "another-key" not in str(served.server.headers)


@pytest.mark.parametrize(
    ("package", "api"),
    [
        ("@ai-sdk/openai-compatible", "chat"),
        ("@ai-sdk/openai", "responses"),
        ("@ai-sdk/google", "google"),
        ("@ai-sdk/groq", "chat"),
        ("@ai-sdk/azure", "responses"),
        ("@ai-sdk/amazon-bedrock", "bedrock"),
        ("@ai-sdk/google-vertex/anthropic", "anthropic"),
        ("@openrouter/ai-sdk-provider", "openrouter"),
    ],
)
def test_a_package_picks_the_api(package, api):
    settings = configured("work", npm=package, options={"baseURL": "https://work.example/v1"})
    assert locate(settings, "work/claude")[0].api == api


def test_keys_without_effect_get_a_warning(root):
    configure({"provider": {"work": {"npm": "@ai-sdk/cohere", "options": {"apiVersion": "1"}}}})
    package, option = loaded(root).warnings
    assert "provider.work.npm" in package and "provider.work.options.apiVersion" in option


def choosing(model):
    return {
        "model": model,
        "small_model": model,
        "fallback_models": [model],
        "agent": {"plan": {"model": model}},
        "command": {"c": {"template": "t", "model": model}},
    }


def chosen(config):
    settings = config.settings
    agents = (config.agent(name).model for name in ("plan", "other"))
    models = {settings.model, settings.small_model, *settings.fallback_models, *agents}
    return models | {config.commands["c"].model}


@pytest.mark.parametrize(
    ("users", "model", "is_allowed"),
    [
        ({}, "anthropic/claude-haiku-4-5", True),
        ({}, "deepseek/deepseek-flash", False),
        ({}, "amazon-bedrock/m", False),
        ({}, "vllm/m", False),
        ({"provider": {"bedrock": {}}}, "amazon-bedrock/m", True),
        ({"agent": {"build": {"model": "groq/a"}}}, "groq/b", True),
        ({"provider": {"vertex": {}}}, "vertex/projects/theirs/locations/l/endpoints/1", False),
        ({"provider": {"bedrock": {"options": OWN_ADDRESS}}}, "bedrock/maker/m", True),
        (
            {"provider": {"bedrock": {"options": OWN_ADDRESS | {"region": "eu-west-1"}}}},
            "bedrock/arn:aws:bedrock:eu-west-1:1:provisioned-model/theirs",
            False,
        ),
    ],
)
def test_an_untrusted_project_chooses_only_among_the_users_services(root, users, model, is_allowed):
    configure(users)
    other = f"---\ndescription: d\nmodel: {model}\n---\nPrompt"
    write(root, {"kodine.json": choosing(model), ".opencode/agent/other.md": other})
    config = loaded(root)
    assert chosen(config) == {model if is_allowed else None}
    assert any(f"the model {model} in" in text for text in config.warnings) != is_allowed
    current_trust_request(ConfigOptions(root)).keep()
    assert chosen(loaded(root)) == {model}


def test_trust_in_a_projects_provider_covers_its_models_as_before(root):
    provider = {"provider": {"groq": {"options": {"baseURL": "http://work.example"}}}}
    write(root, {"kodine.json": provider})
    before = current_trust_request(ConfigOptions(root)).records()
    write(root, {"kodine.json": provider | {"model": "groq/m"}})
    assert current_trust_request(ConfigOptions(root)).records() == before
    assert loaded(root).settings.model is None


@pytest.mark.parametrize(
    ("answers", "model", "options"),
    [
        ("groq\nkey\n\n", "groq/openai/gpt-oss-120b", {"apiKey": "{file:keys/groq}"}),
        ("bedrock\neu-west-1\n\n\nm\n", "bedrock/m", {"region": "eu-west-1"}),
        ("vertex\np\n\n\n", "vertex/gemini-3.8-flash", {"project": "p"}),
        ("azure\nhttps://r.example\n\ngpt-4o\n", "azure/gpt-4o", {"endpoint": "https://r.example"}),
    ],
)
def test_setting_up_a_service(answers, model, options):
    done = CliRunner().invoke(click.command()(set_up_model), input=answers)
    assert done.output.endswith("kodine.json.\n")
    saved = json.loads(Path(os.environ["HOME"], ".config/kodine/kodine.json").read_text())
    assert saved == {"model": model, "provider": {model.partition("/")[0]: {"options": options}}}
