"""Prices and context windows from the table that genai-prices ships.

Loading it blocks and takes memory, so it is loaded only for a model that it may know.
"""

import re
from dataclasses import replace

import anyio

from kodine.config.provider_settings import ModelCost
from kodine.config.services import SERVICE_BY_ID
from kodine.events import Usage
from kodine.providers.endpoints import Endpoint
from kodine.providers.messages import AssistantMessage


def may_have_price(endpoint: Endpoint) -> bool:
    if endpoint.service:
        return SERVICE_BY_ID[endpoint.service].kind != "local"
    return not (endpoint.is_local or endpoint.api == "ollama")


def listed_context_window(endpoint: Endpoint, name: str) -> int | None:
    # The window of an open model on one's own server is that server's choice, not the maker's.
    if not may_have_price(endpoint) and not re.search(r"claude|gemini|grok|gpt-\d|\bo\d", name):
        return None
    from genai_prices.data_snapshot import get_snapshot

    # A gateway serves other providers' models, so the name alone is tried too.
    for provider, url in (_identity(endpoint), (None, None)):
        model_name = name if provider or url else name.rpartition("/")[2]
        try:
            _, model = get_snapshot().find_provider_model(model_name, None, provider, url)
        except LookupError:
            continue
        if model.context_window:
            return model.context_window
    return None


async def priced(
    reply: AssistantMessage, endpoint: Endpoint, name: str, prices: ModelCost
) -> AssistantMessage:
    """The reply with its cost, and with an estimate for the trial requests that led to it."""
    usage = await _with_price(reply.usage, endpoint, name, prices)
    if reply.trials and usage.cost is not None:
        # A trial is stopped before the service counts its tokens, and may miss the cache.
        trial = await _with_price(Usage(usage.input_tokens), endpoint, name, prices)
        each = usage.cost if trial.cost is None else trial.cost
        usage = replace(usage, cost=usage.cost + reply.trials * each)
    return replace(reply, usage=usage)


async def _with_price(usage: Usage, endpoint: Endpoint, name: str, prices: ModelCost) -> Usage:
    """The server's own figure comes first, then the user's prices, then the table."""
    if usage.cost is None:
        usage = with_configured_cost(usage, prices)
    if usage.cost is None and usage.input_tokens and may_have_price(endpoint):
        usage = await anyio.to_thread.run_sync(with_cost, usage, endpoint, name)
    return usage


def with_cost(usage: Usage, endpoint: Endpoint, name: str) -> Usage:
    from genai_prices import Usage as PricedUsage
    from genai_prices import calc_price

    provider, url = _identity(endpoint)
    tokens = PricedUsage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    try:
        if provider:
            price = calc_price(tokens, name, provider_id=provider)
        else:
            price = calc_price(tokens, name, provider_api_url=url)
    except (LookupError, ValueError):  # an unknown model, or counts that do not add up
        return usage
    return replace(usage, cost=float(price.total_price))


def with_configured_cost(usage: Usage, prices: ModelCost) -> Usage:
    """Applies the user's own prices, if there are any and the server counted the tokens."""
    if prices.input is None or prices.output is None or not usage.input_tokens:
        return usage
    fresh = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
    parts = (
        (max(fresh, 0), prices.input),
        (usage.output_tokens, prices.output),
        (usage.cache_read_tokens, prices.cache_read),
        (usage.cache_write_tokens, prices.cache_write),
    )
    total = sum(tokens * (prices.input if price is None else price) for tokens, price in parts)
    return replace(usage, cost=total / 1_000_000)


def _identity(endpoint: Endpoint) -> tuple[str | None, str | None]:
    """An id that the user chose says nothing about who charges, but the address does."""
    if endpoint.service:
        return SERVICE_BY_ID[endpoint.service].price_id or endpoint.service, None
    return None, endpoint.url
