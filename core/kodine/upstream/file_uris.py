"""Holds a `file:` resource to the rules on reading the file that it may name."""

import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from kodine.errors import ToolError
from kodine.permissions.rules import Action, Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context
from kodine.upstream.addresses import split
from kodine.workspace.system import IS_WINDOWS, pathnames, shares
from kodine.workspace.system.file_urls import path_in_url

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(.*)", re.DOTALL)
_TRIMMED_BY_PARSERS = "".join(map(chr, range(33)))


def file_needs(uri: str, folder: Path, ctx: Context) -> list[Need]:
    """What reading the resource needs besides its server. `folder` is where that server runs."""
    needs = []
    for path in _paths_meant(uri, folder, ctx.workspace.root):
        found = path_needs(ctx, "read", path, grant="*")
        # Many such URIs are only names, or are on another machine. Those leave no folder here.
        needs += [need for need in found if need.key == "read" or os.path.lexists(path)]
    return needs


def ruling_on_file(uri: str, folder: Path, ctx: Context) -> Action:
    """For a resource that nobody asked for by name. A blanket question counts as answered."""
    try:
        needs = file_needs(uri, folder, ctx)
    except ToolError:
        return "deny"
    rulings = ctx.policy.decide(needs, ctx.caller.grants()).rulings if needs else ()
    if any(ruling.action == "deny" for ruling in rulings):
        return "deny"
    asking = (ruling for ruling in rulings if ruling.action == "ask")
    return "ask" if any(r.need.key != "read" or not r.rule.is_blanket for r in asking) else "allow"


def _paths_meant(uri: str, *folders: Path) -> list[str]:
    """Every file here that a server may take a URI for, or else the path that it spells.

    Some parse it as a URL, some only cut off `file://`, and some join the rest to their folder.
    """
    while split(uri)[0] is not None:
        uri = split(uri)[1]
    uri = re.sub(r"[\t\r\n]", "", uri.strip(_TRIMMED_BY_PARSERS))
    scheme = _SCHEME.fullmatch(uri)
    if not uri or (scheme and scheme[1].lower() != "file"):
        return []
    rest = scheme[2] if scheme else uri
    as_url = re.split(r"[?#]", rest)[0].replace("\\", "/")
    without_host = re.sub(r"^//[^/]*", "", as_url)
    spellings = [without_host, as_url.removeprefix("//"), rest.removeprefix("//")]
    spellings = [*(unquote(text, errors="surrogateescape") for text in spellings), *spellings]
    if scheme and IS_WINDOWS:
        with suppress(ValueError):
            spellings.insert(0, path_in_url(uri))
    paths = [
        pathnames.join(folder, path)
        for text in dict.fromkeys(spellings)
        for folder in folders
        for path in (pathnames.expanduser(text), text.lstrip("/"))
    ]
    # A URL parser takes out `..` before the system follows any link.
    candidates = dict.fromkeys([*paths, *map(pathnames.normpath, paths)])
    near = [path for path in candidates if not shares.is_closed(path)]
    return list(filter(os.path.lexists, near)) or near[:1]
