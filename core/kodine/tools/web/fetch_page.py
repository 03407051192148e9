"""fetch_page: a web page as markdown, one part at a time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.explain import denial
from kodine.permissions.policy import Policy
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.web.addresses import KEY, TOOL_NAME, check_peer, parse_url, url_need
from kodine.tools.web.download import MAX_BODY_BYTES, Download, download
from kodine.workspace.caller import Caller
from kodine.workspace.recipient import fitting_length, page_limit
from kodine.workspace.text import is_binary, scrub, shorten

if TYPE_CHECKING:
    from httpx2 import URL

PAGE_CHARACTERS = 30_000
MAX_REDIRECTS = 10
_ACCEPT = {"Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}
_HTML_START = re.compile(r"\s*<(!doctype html|html|head|body)\b", re.IGNORECASE)
_CUT = {
    "size": f"[Only the first {MAX_BODY_BYTES >> 20} MB were read.]",
    "time": "[Time ran out before the page ended, so this is only its start.]",
}


class Arguments(Shape):
    url: str = Field(description="An http or https URL.")
    offset: int = Field(0, ge=0, description="Characters to skip.")
    timeout: float = Field(20, ge=0.1, le=120, description="Seconds; default 20.")


class Fetched(Shape):
    url: str
    text: str
    total: int
    next_offset: int | None
    is_cut: bool


@dataclass(frozen=True)
class _Document:
    url: str
    text: str
    cut_note: str


class FetchPage(Tool[Arguments]):
    name = TOOL_NAME
    key = KEY
    kind = "fetch"
    read_only = True
    description = "Fetch a web page as markdown. A long page comes in parts."
    arguments = Arguments
    output = Fetched

    def __init__(self) -> None:
        # Later parts come from the same copy, so that offsets hold if the page changes.
        self._latest = WeakKeyDictionary[Caller, tuple[str, Policy, _Document]]()

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        # The first use imports httpx2, which takes a while.
        return [url_need(await anyio.to_thread.run_sync(parse_url, args.url))]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        url = parse_url(args.url)
        return Plan(
            f"Fetch {shorten(str(url), 200)}", partial(self._run, url, args, ctx), detail=str(url)
        )

    async def _run(self, url: "URL", args: Arguments, ctx: Context) -> ToolResult:
        latest = self._latest.get(ctx.caller)
        if not (args.offset and latest and latest[:2] == (str(url), ctx.policy)):
            latest = str(url), ctx.policy, await _fetch(url, args.timeout, ctx)
            self._latest[ctx.caller] = latest
        return _part(latest[2], args.offset, was_redirected=latest[2].url != str(url))


async def _fetch(url: "URL", timeout: float, ctx: Context) -> _Document:
    deadline = anyio.current_time() + timeout
    for _ in range(MAX_REDIRECTS + 1):
        reply = await download(url, _ACCEPT, deadline, partial(check_peer, url, policy=ctx.policy))
        if reply.location is None:
            return await anyio.to_thread.run_sync(_read, str(url), reply, abandon_on_cancel=True)
        url = _follow(url, reply.location, ctx)
    raise ToolError(f"Gave up after {MAX_REDIRECTS} redirects, at {url}. Try another address.")


def _follow(url: "URL", location: str, ctx: Context) -> "URL":
    try:
        target = parse_url(location, base=url)
    except ToolError as error:
        raise ToolError(f"{url} redirects to an address that cannot be fetched: {error}") from error
    decision = ctx.policy.decide([url_need(target)], ctx.caller.grants())
    if decision.action == "deny":
        raise ToolError(f"{url} redirects to {target}\n{denial(decision.deciding)}")
    if decision.action == "ask":
        raise ToolError(
            f"{url} redirects to {target}\nThat needs approval. To go on, fetch that URL."
        )
    return target


def _read(url: str, reply: Download) -> _Document:
    from w3lib.encoding import html_to_unicode

    from kodine.network.proxies import hide_proxy_passwords

    content_type = reply.headers.get("content-type", "")
    media_type = content_type.partition(";")[0].strip().lower()
    is_text = media_type != "application/pdf" and not is_binary(reply.body)
    text = scrub(html_to_unicode(content_type, reply.body)[1]) if is_text else ""
    if "html" in media_type or (not media_type and _HTML_START.match(text)):
        from kodine.tools.web.readable import to_markdown

        text = to_markdown(text, url)
    if reply.status >= 300:
        said = f"\n{shorten(hide_proxy_passwords(text.strip()), 500)}".rstrip()
        raise ToolError(f"{url} answered {reply.status} {reply.reason}. Check the address.{said}")
    if not is_text:
        size = "over " * bool(reply.cut_by) + f"{len(reply.body)} bytes"
        raise ToolError(
            f"{url} is binary ({media_type[:80] or 'no type'}), {size}. Look for a text version."
        )
    return _Document(url, text, _CUT[reply.cut_by] if reply.cut_by else "")


def _part(document: _Document, offset: int, was_redirected: bool) -> ToolResult:
    text, total = document.text, len(document.text)
    if offset and offset >= total:
        raise ToolError(f"The page has only {total} characters, so offset {offset} is past it.")
    end = min(offset + PAGE_CHARACTERS, total)
    if end < total:
        end = text.rfind("\n", end - PAGE_CHARACTERS // 4, end) + 1 or end
    end = offset + fitting_length(text[offset:end], page_limit())
    lines = (
        f"[Redirected to {document.url}]" * was_redirected,
        text[offset:end].rstrip("\n") or "The page has no text. It may need JavaScript.",
        f"[Characters {offset}-{end} of {total}; more from offset={end}]" * (end < total),
        document.cut_note,
    )
    data = Fetched(
        url=document.url,
        text=text[offset:end],
        total=total,
        next_offset=end if end < total else None,
        is_cut=bool(document.cut_note),
    )
    return ToolResult("\n".join(filter(None, lines)), dict(data))
