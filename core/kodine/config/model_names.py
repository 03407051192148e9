"""Finds which models are the user's, and which of them another program's file means."""

import re

from kodine.config.provider_settings import ProviderSettings
from kodine.config.schema import Settings
from kodine.config.services import MAIN_PROVIDERS, SERVICE_BY_ID, ids_of, service_meant

ALIASES = ("sonnet", "opus", "haiku")
_INHERITING = ("", "inherit", "default")


def named_models(settings: Settings) -> list[str]:
    """The models that the settings choose for conversations and agents."""
    named = [settings.model, settings.small_model, *settings.fallback_models]
    named += [agent.model for agent in settings.agent.values() if not agent.disable]
    return [model for model in named if model]


def is_new_service(model: str, settings: Settings) -> bool:
    """Whether the model would use a built-in service that these settings have not chosen.

    Such a service works from whatever key, cloud account or local port happens to be there.
    """
    provider, _, name = model.partition("/")
    ids, named = ids_of(provider), named_models(settings)
    entries = [settings.provider[each] for each in ids if each in settings.provider]
    entry = entries[0] if entries else ProviderSettings()
    service = service_meant(provider, entry)
    if provider in MAIN_PROVIDERS or service is None or model in named or name in entry.models:
        return False
    if service.kind == "cloud" and re.search("[/%]", name):
        return True  # A resource's full name can lead to another's account in the same cloud.
    return not entries and not any(each.partition("/")[0] in ids for each in named)


def model_for(written: str, settings: Settings) -> tuple[str | None, tuple[str, ...]]:
    """The model as `provider/model`, or None for the caller's, and a note if that is a fallback.

    A name with no provider is sought only among the providers that the configuration names, so
    that a key in the environment is never spent unasked.
    """
    # Claude Code asks for a long context window with a suffix, as in `opus[1m]`.
    name = re.sub(r"\[\w+\]$", "", written.strip())
    if name.lower() in _INHERITING:
        return None, ()
    if found := _configured(name, settings):
        return found, ()
    return None, (f'No provider of yours has the model "{written}", so it uses its caller\'s.',)


def _configured(name: str, settings: Settings) -> str | None:
    if not re.fullmatch(r"\S*[^\s/]", name):
        return None
    provider, slash, _ = name.partition("/")
    is_known = provider in (*settings.provider, *MAIN_PROVIDERS, *SERVICE_BY_ID)
    if slash and is_known and not is_new_service(name, settings):
        return name
    models = [*filter(None, [settings.model, settings.small_model]), *settings.fallback_models]
    for provider, entry in settings.provider.items():
        models += (f"{provider}/{declared}" for declared in entry.models)
    last_name = name.lower().rpartition("/")[2]
    for model in models:
        own_name = model.lower().rpartition("/")[2]
        if own_name == last_name or (last_name in ALIASES and last_name in own_name):
            return model
    providers = {*settings.provider, *(model.partition("/")[0] for model in models)}
    if last_name.startswith("claude-") and "anthropic" in providers:
        return f"anthropic/{last_name}"
    return None
