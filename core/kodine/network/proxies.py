"""Chooses the proxy for an address from the usual variables. It makes no request."""

import base64
import ipaddress
import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from kodine.errors import NetworkError

# Every SOCKS proxy is left to resolve names. GNOME writes SOCKS5 as `socks`.
PROXY_SCHEMES = {
    "http": "http",
    "https": "https",
    "socks": "socks5h",
    "socks5": "socks5h",
    "socks5h": "socks5h",
}
_SYSTEM_SETTINGS = "the system's proxy setting"


@dataclass(frozen=True)
class Proxy:
    """A proxy, and the setting that names it."""

    url: str = field(repr=False)
    """It may hold a password, so it is never shown."""
    variable: str

    def __str__(self) -> str:
        address = urlsplit(self.url).netloc.rpartition("@")[2]
        return f"the proxy {address} from {self.variable}"


def proxy_for(url: str, schemes: Mapping[str, str] = PROXY_SCHEMES) -> Proxy | None:
    """The proxy that a request to `url` goes through, or None for a direct connection.

    `schemes` maps each kind of proxy that the caller can use to the scheme that it is given.
    Raises NetworkError if the variable that applies is not the address of such a proxy.
    """
    try:
        target = urlsplit(url)
        port = target.port or (443 if target.scheme == "https" else 80)
    except ValueError:
        raise NetworkError("the address has no valid host and port", "Correct it.") from None
    host = (target.hostname or "").removesuffix(".")
    if is_loopback(host):
        return None
    settings = getproxies()
    key = target.scheme if settings.get(target.scheme) else "all"
    value = settings.get(key, "").strip()
    if not value:
        return None
    exemptions = settings.get("no", "").lower().replace(",", " ").split()
    if any(_exempts(entry, host, port) for entry in exemptions):
        return None
    variable = _variable_name(key)
    if variable == _SYSTEM_SETTINGS and proxy_bypass(host):
        return None
    return _checked_proxy(value, variable, schemes)


def is_loopback(host: str) -> bool:
    """Whether a host name or address stands for this machine, which no proxy can reach."""
    host = host.lower().removesuffix(".")
    address = _ip_address(host)
    if address is None:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def hide_proxy_passwords(text: str) -> str:
    """The text without any proxy's password. A proxy's error page can quote the request."""
    for value in getproxies().values():
        with suppress(ValueError):
            parts = _split(value.strip())
            if not parts.password:
                continue
            password = unquote(parts.password)
            login = f"{unquote(parts.username or '')}:{password}"
            for secret in (base64.b64encode(login.encode()).decode(), parts.password, password):
                if len(secret) > 3:  # Hiding a password such as "1" would garble the text.
                    text = text.replace(secret, "[hidden]")
    return text


def _variable_name(key: str) -> str:
    """The variable that the setting came from. The lower-case one wins, as it does in curl."""
    wanted = f"{key}_proxy"
    names = [name for name, value in os.environ.items() if name.lower() == wanted and value]
    return max(names, default=_SYSTEM_SETTINGS)


def _split(value: str) -> SplitResult:
    return urlsplit(value if "://" in value else f"http://{value}")


def _checked_proxy(value: str, variable: str, schemes: Mapping[str, str]) -> Proxy:
    with suppress(ValueError):
        parts = _split(value)
        # A bare "/" or "#" in a password would make its start look like the host.
        is_cut_short = "@" in parts.path + parts.query + parts.fragment
        is_readable = value.isprintable() and " " not in (parts.hostname or " ")
        if parts.scheme in schemes and parts.port != 0 and is_readable and not is_cut_short:
            return Proxy(f"{schemes[parts.scheme]}://{parts.netloc}", variable)
    raise NetworkError(
        f"{variable} is not the address of an HTTP or SOCKS5 proxy",
        "Write it as http://HOST:PORT or socks5://HOST:PORT, with any password percent-encoded.",
    )


def _exempts(entry: str, host: str, port: int) -> bool:
    """Whether an entry of NO_PROXY covers the host. One that cannot be read covers nothing."""
    if entry == "*":
        return True
    with suppress(ValueError):
        network = ipaddress.ip_network(entry, strict=False)
        address = _ip_address(host)
        return address is not None and address in network
    try:
        parts = _split(entry)
        domain = (parts.hostname or "").lstrip("*").strip(".")
        return parts.port in (None, port) and f".{host}".endswith(f".{domain}")
    except ValueError:
        return False


def _ip_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return getattr(address, "ipv4_mapped", None) or address
    with suppress(OSError, ValueError):
        return ipaddress.IPv4Address(socket.inet_aton(host))  # It reads forms such as 127.1.
    return None
