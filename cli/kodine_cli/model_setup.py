"""Asks for a provider and a model, and saves them in the user's own configuration."""

import re
import sys
from contextlib import aclosing
from typing import Any

import anyio
import click

from kodine.config.jsonc_edit import set_value
from kodine.config.layers import FILE_NAMES
from kodine.config.schema import Settings
from kodine.config.services import SERVICE_BY_ID, SERVICES
from kodine.errors import NoModelError
from kodine.providers.clouds import first_variable
from kodine.providers.endpoints import locate
from kodine.providers.extras import check_installed
from kodine.providers.models import Models
from kodine.providers.windows import CAUTIOUS_WINDOW
from kodine.workspace.atomic import write_atomically
from kodine.workspace.storage import config_home, make_private_folder
from kodine.workspace.system.console import is_terminal
from kodine_cli.output import say
from kodine_cli.settings_files import rewrite

_OTHER = "other"
_MOST_NAMED = 12
_SMALLEST_WINDOW = 1000
# For each cloud: an option, and the question for it. Without an answer the usual variables apply.
_CLOUD_QUESTIONS = {
    "azure": {"endpoint": "Its endpoint, such as https://NAME.openai.azure.com"},
    "bedrock": {"region": "AWS region", "profile": "AWS profile"},
    "vertex": {"project": "Google Cloud project", "location": "Location"},
}


def set_up_model() -> None:
    say("Choose a provider. `other` is any server that speaks OpenAI's chat API.")
    ids = [service.id for service in SERVICES]
    choices = click.Choice([*ids, "ollama", _OTHER], case_sensitive=False)
    provider: str = click.prompt("Provider", type=choices)
    options = _ask_for_address(provider)
    provider = "custom" if provider == _OTHER else provider
    if key := _ask_for_key(provider):
        options["apiKey"] = _keep_key(provider, key)
    service = SERVICE_BY_ID.get(provider)
    hosted = service is not None and bool(service.models)
    model = _ask_for_model(provider, options | {"apiKey": key})

    values: dict[tuple[str, ...], Any] = {("model",): f"{provider}/{model}"}
    values |= {("provider", provider, "options", name): value for name, value in options.items()}
    if not hosted and anyio.run(_is_window_guessed, provider, options | {"apiKey": key}, model):
        values["provider", provider, "models", model, "limit", "context"] = _ask_for_window()
    files = [config_home() / name for name in FILE_NAMES]
    path = next((file for file in files[::-1] if file.exists()), files[0])

    def with_values(text: str) -> str:
        for keys, value in values.items():
            if value is not None:
                text = set_value(text, keys, value, path)
        return text

    rewrite(path, with_values)
    say(f"Saved {provider}/{model} as the default model in {path}.")
    try:
        settings = _settings(provider, options | {"apiKey": key})
        check_installed(locate(settings, f"{provider}/{model}")[0])
    except NoModelError as error:
        say(str(error))


def _ask_for_address(provider: str) -> dict[str, str]:
    """The options that say where the provider is."""
    if provider == _OTHER:
        label = "Its URL, such as http://localhost:8080/v1"
        return {"baseURL": click.prompt(label, value_proc=_url)}
    options = {}
    for option, question in _CLOUD_QUESTIONS.get(provider, {}).items():
        label = f"{question} (Enter to use the environment's)"
        if answer := click.prompt(label, "", show_default=False).strip():
            options[option] = answer
    return options


def _ask_for_key(provider: str) -> str:
    service = SERVICE_BY_ID.get(provider)
    if provider in ("ollama", "vertex"):
        return ""
    label = "API key (Enter for none, or to use the environment's)"
    if service and service.kind == "cloud":
        label = "API key (Enter to use the environment's, or your usual sign-in)"
    if service and service.kind == "hosted" and not first_variable(*service.key_variables):
        return str(click.prompt("API key", hide_input=True)).strip()
    return str(click.prompt(label, "", hide_input=True, show_default=False)).strip()


def _ask_for_model(provider: str, options: dict[str, str]) -> str:
    if provider == "azure":
        return str(click.prompt("The name of your deployment", value_proc=_model_name))
    service = SERVICE_BY_ID.get(provider)
    names = (service and service.models) or anyio.run(_served, provider, options)
    if names:
        say(f"Its models include: {', '.join(names[:_MOST_NAMED])}")
    else:
        say("It lists no model. Is it running, with one loaded or pulled?")
    return str(click.prompt("Model", names[0] if names else None, value_proc=_model_name))


def _ask_for_window() -> int | None:
    say("Its server does not tell the model's context window. Its documentation does.")
    label = f"Context window in tokens (Enter to guess {CAUTIOUS_WINDOW:,})"
    try:
        window: int | None = click.prompt(label, "", value_proc=_window, show_default=False)
    except click.Abort:
        if is_terminal(sys.stdin):
            raise
        return None  # Piped answers may end before this optional one.
    return window


async def _served(provider: str, options: dict[str, str]) -> list[str]:
    async with aclosing(Models()) as models:
        return await models.served(_settings(provider, options), provider)


async def _is_window_guessed(provider: str, options: dict[str, str], name: str) -> bool:
    async with aclosing(Models()) as models:
        return await models.is_window_guessed(_settings(provider, options), f"{provider}/{name}")


def _settings(provider: str, options: dict[str, str]) -> Settings:
    return Settings.model_validate({"provider": {provider: {"options": options}}})


def _keep_key(provider: str, key: str) -> str:
    """In a private file, so that the configuration itself can be shared."""
    path = make_private_folder(config_home() / "keys") / provider
    write_atomically(path, key.encode(), 0o600)
    return f"{{file:keys/{provider}}}"


def _url(text: str) -> str:
    if not text.strip().startswith(("http://", "https://")):
        raise click.BadParameter("start it with http:// or https://.")
    return text.strip()


def _window(text: str) -> int | None:
    if not text.strip():
        return None
    digits = re.sub(r"[,_ ]", "", text.lower()).replace("k", "000")
    if not digits.isdecimal() or int(digits) < _SMALLEST_WINDOW:
        raise click.BadParameter("write a number of tokens, such as 128000 or 128k.")
    return int(digits)


def _model_name(text: str) -> str:
    if len(text.split()) != 1:
        raise click.BadParameter("a model's id is one word.")
    return text.strip()
