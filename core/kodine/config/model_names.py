"""Finds which of the user's models another program's agent or command means."""

import re

from kodine.config.schema import Settings

ALIASES = ("sonnet", "opus", "haiku")
_INHERITING = ("", "inherit", "default")
_BUILT_IN_PROVIDERS = ("anthropic", "openai", "google", "openrouter", "ollama")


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
    if slash and provider in (*settings.provider, *_BUILT_IN_PROVIDERS):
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
