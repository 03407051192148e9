"""The three guards: secrets, Kodine's own configuration, and private addresses.

A guard asks even where the rules allow. Only a rule that names the guarded thing lifts it.
"""

import ipaddress
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from kodine.permissions.folding import folded
from kodine.permissions.rules import Need, Rule

_URL_KEYS = ("webfetch", "clone_repo")
_INSTRUCTION_NAMES = ("agents.md", "claude.md", "claude.local.md")
_LOCAL_SUFFIXES = (".localhost", ".local", ".internal", ".home.arpa")
# Resolvers also accept 2130706433, 0x7f.1 and 0177.0.0.1, which `ipaddress` refuses.
_NUMERIC_HOST = re.compile(r"(0x[0-9a-f]*|\d+)(\.(0x[0-9a-f]*|\d+)){0,3}")


@dataclass(frozen=True)
class Guard:
    rule: Rule
    name: str
    """What a pattern must spell out to lift the guard."""

    def is_named_by(self, rule: Rule) -> bool:
        """As a whole name: `me.github.io/*` does not name `.git`."""
        name, pattern = re.escape(self.name), folded(rule.pattern).replace("\\", "/")
        form = rf"{name}(?![\w-])[^/]*$" if self.name == ".env" else rf"(?<![\w-]){name}(?![\w-])"
        return re.search(form, pattern) is not None


def guards_on(need: Need, config_paths: tuple[str, ...]) -> Iterator[Guard]:
    """`config_paths` are the absolute files and folders that Kodine reads as configuration."""
    if need.key in _URL_KEYS:
        host = _host_of(need.target)
        if host and is_private_host(host):
            yield _guard(need, f"*{host}*", host, "private addresses")
    elif need.absolute is not None and need.key == "read":
        if is_secret(need.absolute):
            pattern = "*.env" if folded(need.absolute).endswith(".env") else "*.env.*"
            yield _guard(need, pattern, ".env", "secrets")
    elif need.absolute is not None and need.key == "edit":
        # Letter case is ignored, as it is by the usual macOS and Windows file systems.
        path = folded(need.absolute).removesuffix("/") + "/"
        if "/.git/" in path:
            yield _guard(need, "**/.git/*", ".git", "git's own files")
        if holds_instructions(need.absolute):
            name = folded(need.absolute.rpartition("/")[2])
            yield _guard(need, need.target, name, "configuration")
        for config_path in config_paths:
            if path.startswith(folded(config_path) + "/"):
                name = folded(config_path.rpartition("/")[2])
                yield _guard(need, need.target, name, "configuration")


def holds_instructions(path: str) -> bool:
    """Whether a model is given the file as instructions once it works in that folder."""
    return folded(path.rpartition("/")[2]) in _INSTRUCTION_NAMES


def is_secret(path: str) -> bool:
    name = folded(path.rpartition("/")[2])
    return (name.endswith(".env") or ".env." in name) and not name.endswith(".env.example")


def is_private_host(host: str) -> bool:
    host = host.lower().removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        local_name = "." not in host or host.endswith(_LOCAL_SUFFIXES)
        return local_name or bool(_NUMERIC_HOST.fullmatch(host))
    return not (getattr(address, "ipv4_mapped", None) or address).is_global


def _host_of(url: str) -> str | None:
    try:
        # git's `user@host:path` form has no scheme.
        return urlsplit(url if "://" in url else f"//{url.partition(':')[0]}").hostname
    except ValueError:
        return None


def _guard(need: Need, pattern: str, name: str, subject: str) -> Guard:
    source = f"built-in guard on {subject}"
    return Guard(Rule(need.key, pattern, "ask", source, kind="guard"), name)
