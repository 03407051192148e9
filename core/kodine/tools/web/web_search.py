"""web_search: asks the SearXNG or Brave service that the user has configured."""

import json
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import anyio
from pydantic import Field

from kodine.config.schema import WebSearchSettings
from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.web.addresses import parse_url
from kodine.tools.web.download import Download, download
from kodine.workspace.text import has_raw_bytes, scrub, shorten

if TYPE_CHECKING:
    from httpx2 import URL

MAX_QUERY_CHARACTERS = 400
_TIMEOUT_SECONDS = 20
_BRAVE_URL = "https://api.search.brave.com"
_ROUTES = {"searxng": "/search", "brave": "/res/v1/web/search"}
_ADVICE = {
    ("searxng", 403): "The user must add `json` to `search.formats` in its settings.yml.",
    **{("brave", status): "The user must check web_search.api_key." for status in (401, 403, 422)},
    **{(provider, 429): "Wait, then search again." for provider in _ROUTES},
}
_CHECK_URL = "The user must check web_search.url and web_search.provider."


class Arguments(Shape):
    query: str = Field(description="What to search for.")
    limit: int = Field(8, ge=1, le=20, description="Most results to return.")


class Hit(Shape):
    title: str
    url: str
    snippet: str


class Found(Shape):
    results: list[Hit]


class WebSearch(Tool[Arguments]):
    name = "web_search"
    key = "websearch"
    kind = "fetch"
    read_only = True
    description = "Search the web. Gives titles, URLs and snippets; read a hit with fetch_page."
    arguments = Arguments
    output = Found

    def why_unavailable(self, ctx: Context) -> str | None:
        service = ctx.config.settings.web_search
        if service.api_key if _provider(service) == "brave" else service.url:
            return None
        return "no search service is set (web_search.url for SearXNG, or .api_key for Brave)"

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, args.query, self.names, grant="*")]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if not 0 < len(args.query.strip()) <= MAX_QUERY_CHARACTERS or has_raw_bytes(args.query):
            raise ToolError(f"Give a query of 1 to {MAX_QUERY_CHARACTERS} characters of text.")
        run = partial(_search, args, ctx.config.settings.web_search)
        return Plan(f"Search the web for {args.query}", run)


def _provider(service: WebSearchSettings) -> str:
    return service.provider or ("brave" if service.api_key else "searxng")


async def _search(args: Arguments, service: WebSearchSettings) -> ToolResult:
    provider, headers = _provider(service), {"Accept": "application/json"}
    if key := (service.api_key or "").strip():
        if not (key.isascii() and key.isprintable()):
            raise ToolError("web_search.api_key holds characters that no key has. Set it again.")
        is_brave = provider == "brave"
        headers |= {"X-Subscription-Token": key} if is_brave else {"Authorization": f"Bearer {key}"}
    url = await anyio.to_thread.run_sync(_request_url, args, service)
    reply = await download(url, headers, anyio.current_time() + _TIMEOUT_SECONDS)
    if reply.status != 200:
        advice = _ADVICE.get((provider, reply.status), _CHECK_URL)
        raise ToolError(f"The search service answered {reply.status} {reply.reason}. {advice}")
    hits = await anyio.to_thread.run_sync(_hits, reply, provider, args.limit)
    rows = (f"{n}. {h.title}\n{h.url}\n{h.snippet}".rstrip() for n, h in enumerate(hits, 1))
    text = "\n\n".join(rows) or "No results. Try other words."
    return ToolResult(text, Found(results=hits).model_dump())


def _request_url(args: Arguments, service: WebSearchSettings) -> "URL":
    provider = _provider(service)
    try:
        url, route = parse_url(service.url or _BRAVE_URL), _ROUTES[provider]
    except ToolError as error:
        raise ToolError(f"web_search.url cannot be used: {error}") from error
    options = {"count": str(args.limit)} if provider == "brave" else {"format": "json"}
    url = url.copy_with(path=url.path.rstrip("/").removesuffix(route) + route)
    return url.copy_merge_params({"q": args.query, **options})


def _hits(reply: Download, provider: str, limit: int) -> list[Hit]:
    from kodine.tools.web.readable import plain_text

    def text(value: object, length: int) -> str:
        # Brave marks the matched words up in HTML. SearXNG sends plain text.
        words = scrub(str(value or ""))
        return shorten(
            plain_text(words) if provider == "brave" else " ".join(words.split()), length
        )

    try:
        answer = json.loads(reply.body)
        found = (
            answer.get("web", {}).get("results", []) if provider == "brave" else answer["results"]
        )
        hits = [
            Hit(
                title=text(hit.get("title"), 200),
                url=scrub("".join(hit["url"].split()))[:2000],
                snippet=text(hit.get("description") or hit.get("content"), 500),
            )
            for hit in [hit for hit in found if hit.get("url")][:limit]
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ToolError(f"The service's answer is not {provider} results. {_CHECK_URL}") from error
    if not hits and answer.get("unresponsive_engines"):
        raise ToolError("No results, and some of the service's engines failed. Try again later.")
    return hits
