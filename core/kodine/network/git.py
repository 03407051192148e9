"""Gives git the proxy and the certificates that Kodine's own requests use."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from kodine.network.certificates import missing_certificates
from kodine.network.proxies import PROXY_SCHEMES, is_loopback, proxy_for

_GIT_PROXY_SCHEMES = PROXY_SCHEMES | {"socks4": "socks4", "socks4a": "socks4a"}
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_CERTIFICATE_VARIABLES = {"SSL_CERT_FILE": "GIT_SSL_CAINFO", "SSL_CERT_DIR": "GIT_SSL_CAPATH"}


def with_proxy(environment: Mapping[str, str], url: str) -> dict[str, str]:
    """The environment in which git reaches `url`. Raises NetworkError for a bad variable.

    Left to itself, git ignores HTTP_PROXY in upper case, and sends loopback to the proxy.
    """
    kept = {k: value for k, value in environment.items() if k.lower() not in _PROXY_VARIABLES}
    if proxy := proxy_for(url, _GIT_PROXY_SCHEMES):
        return kept | {"all_proxy": proxy.url}
    if is_loopback(urlsplit(url).hostname or ""):
        # This also rules out a proxy in git's own configuration.
        # Windows would take NO_PROXY for the same variable, and might keep that one.
        return {k: value for k, value in kept.items() if k != "NO_PROXY"} | {"no_proxy": "*"}
    return kept


def with_certificates(environment: Mapping[str, str]) -> dict[str, str]:
    """The environment with git's own names for the certificate variables, which it may ignore."""
    if any(environment.get(name) for name in _CERTIFICATE_VARIABLES.values()):
        return dict(environment)
    if error := missing_certificates():
        raise error
    pairs = _CERTIFICATE_VARIABLES.items()
    return {**environment, **{new: environment[old] for old, new in pairs if environment.get(old)}}
