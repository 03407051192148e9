"""Keeps an untrusted project from choosing a model service that the user has not chosen."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from kodine.config.layers import Layer
from kodine.config.model_names import is_new_service
from kodine.config.schema import Settings


def without_new_services(layer: Layer, users_own: Settings, defined: Collection[str]) -> Layer:
    """The layer, with each model of such a service waiting for trust.

    `defined` holds the project's own providers. Their entries wait already, and trust that was
    given to those must go on covering their models.
    """
    content: dict[str, Any] = deepcopy(dict(layer.content))
    withheld = []
    entries = [*content.get("agent", {}).values(), *content.get("command", {}).values()]
    places = [(content, "small_model"), *((table, "model") for table in (content, *entries))]
    for table, key in places:
        if table.get(key) and is_new_service(table[key], users_own):
            withheld.append(table.pop(key))
    fallbacks = content.get("fallback_models", ())
    if new := [model for model in fallbacks if is_new_service(model, users_own)]:
        withheld += new
        del content["fallback_models"]
        if others := [model for model in fallbacks if model not in new]:
            content["fallback_models"] = others
    labels = {
        f"the model {model} in {layer.path}": None
        for model in withheld
        if model.partition("/")[0] not in defined
    }
    return replace(layer, content=content, needs_trust={**layer.needs_trust, **labels})


def waiting_providers(layers: Sequence[Layer]) -> set[str]:
    """The ids of the providers that these project files define."""
    sections = (layer.needs_trust.get(f'"provider" in {layer.path}') for layer in layers)
    return {name for each in sections if each and isinstance(each[0], dict) for name in each[0]}
