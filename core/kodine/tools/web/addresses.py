"""Parses a URL once, with the library that fetches it, and judges where it leads."""

import re
from posixpath import normpath
from typing import TYPE_CHECKING
from urllib.parse import unquote

from kodine.errors import ToolError
from kodine.permissions.guards import is_private_host
from kodine.permissions.policy import Policy
from kodine.permissions.rules import Need
from kodine.workspace.text import shorten

if TYPE_CHECKING:
    from httpx2 import URL

KEY = "webfetch"
TOOL_NAME = "fetch_page"
MAX_URL_LENGTH = 8000
_HOST = re.compile(rb"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*|[0-9a-f.]*:[0-9a-f:.]+")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(/|$))", re.IGNORECASE)


def parse_url(text: str, base: "URL | None" = None) -> "URL":
    """One spelling for each address, so that a rule cannot be dodged by another."""
    import httpx2

    text = text.strip()
    shown = shorten(text, 200)
    if len(text) > MAX_URL_LENGTH:
        raise ToolError(f"The URL is over {MAX_URL_LENGTH} characters. Give a shorter one.")
    try:
        url = base.join(text) if base else httpx2.URL("https://" * (not _SCHEME.match(text)) + text)
        host = url.raw_host.lower().removesuffix(b".")
        if url.scheme not in ("http", "https") or not _HOST.fullmatch(host):
            raise ToolError(f"{shown!r} is not a web address. Give an http or https URL.")
        if url.userinfo:
            raise ToolError("The URL holds a user name or password. Give it without them.")
        if not 0 < (80 if url.port is None else url.port) < 65536:
            raise ValueError("no such port")
        if any(label.startswith("xn--") for label in url.host.split(".")):
            raise ValueError("its international name cannot be decoded")
        return url.copy_with(host=host.decode(), raw_path=url.raw_path, fragment=None)
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"{shown!r} is not a valid URL ({error}). Mend it.") from error


def url_need(url: "URL") -> Need:
    target, origin = str(url), f"{url.scheme}://{url.netloc.decode()}"
    return Need(
        KEY,
        target,
        (TOOL_NAME,),
        spellings=(origin,) if url.raw_path == b"/" else (),
        lookalikes=(unquote(target), f"{origin}/{normpath(url.path).lstrip('/')}"),
        grant=f"{origin}/*",
    )


def check_peer(url: "URL", address: str, policy: Policy) -> None:
    """The guard on private addresses saw only the name. This judges what the name led to."""
    host, address = url.raw_host.decode(), address.partition("%")[0]
    if is_private_host(host) or not is_private_host(address):
        return
    rulings = policy.decide([url_need(url)]).rulings
    if all(r.action == "allow" and host in r.rule.pattern.lower() for r in rulings):
        return
    raise ToolError(
        f"Nothing was sent: {host} leads to the private address {address}. If that is meant, the "
        f'user can allow it with a "{KEY}" rule that names the host. Do not change any setting.'
    )
