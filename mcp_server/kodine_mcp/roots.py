"""Follows a client's first root, so that each call runs in the folder where the client works.

Clients move without notice, as Claude Code does when it enters a worktree, so every call asks.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import mcp_types as types
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from kodine.errors import KodineError
from kodine.host import Host
from kodine.hosts import Hosts
from kodine.workspace.spelling import chosen_path, real_path
from kodine.workspace.system import pathnames, shares
from kodine.workspace.text import one_line, shorten
from kodine.workspace.work_trees import is_home_or_above
from kodine_mcp.clients import Client
from kodine_mcp.tickets import Ticket
from kodine_mcp.user import Request

_KEY = "kodine-roots"
_ANSWER_SECONDS = 5


@dataclass(frozen=True)
class Place:
    """Where one call runs."""

    host: Host
    folder: Path
    """The working folder. Only for an HTTP client can it differ from the host's."""
    note: str = ""
    """Why this is not the client's root, if it is not."""


class Roots:
    """Turns what a client says of its roots into the Place of its call."""

    def __init__(self, home: Host) -> None:
        self._home = home
        self._hosts = Hosts(home.options, home.background, home.index.limits)

    async def place_of(
        self, request: Request, params: types.CallToolRequestParams, client: Client
    ) -> Place | types.InputRequiredResult:
        """Raises KodineError rather than guess, where a call could land in the wrong folder."""
        capabilities = request.session.client_capabilities
        if self._home.options.is_root_fixed or not capabilities or capabilities.roots is None:
            return self._at_home()
        if request.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            answer = await _ask(request, client)
        elif params.request_state is None:
            asking: types.InputRequests = {_KEY: types.ListRootsRequest()}
            state = str(Ticket("roots", ""))
            return types.InputRequiredResult(input_requests=asking, request_state=state)
        elif (ticket := Ticket.parse(params.request_state)).about == "roots":
            answer = (params.input_responses or {}).get(_KEY)
        else:
            # An answer to a form belongs to the folder in which the form was made.
            return await self._at(Path(ticket.folder or self._home.folder), request)
        place = await self._following(answer, request, client)
        self._hosts.close_deleted()
        return place

    async def _following(self, answer: object, request: Request, client: Client) -> Place:
        if not isinstance(answer, types.ListRootsResult):
            if client.folder and client.folder != self._home.folder:
                raise KodineError(
                    "Nothing was done: the client did not list its roots, so it may have left "
                    f"{client.folder.as_posix()}. Try again, or start Kodine with --root."
                )
            return self._at_home("The client did not list its roots.")
        if not answer.roots:
            return self._at_home()
        uri = str(answer.roots[0].uri)
        folder = _folder_of(uri, is_on_stdio=request.request is None)
        if folder == self._home.folder:
            return self._at_home()
        if folder is None:
            problem = "is no folder on this machine"
        elif is_home_or_above(folder):
            problem = "is the home folder, or one above it"
        elif request.request is not None and not self._is_served(folder):
            problem = "is no part of the project that this server serves"
        else:
            return await self._at(folder, request)
        if request.request is None and client.folder not in (None, self._home.folder):
            raise KodineError(f"Nothing was done: the client's root {_shown(uri)} {problem}.")
        return self._at_home(f"The client's root {_shown(uri)} {problem}.")

    async def _at(self, folder: Path, request: Request) -> Place:
        # Whoever starts an HTTP server chooses its project and rules. A client only moves in it.
        if folder == self._home.folder or request.request is not None:
            return Place(self._home, folder)
        return Place(await self._hosts.at(folder, trust=self._is_served(folder)), folder)

    def _at_home(self, problem: str = "") -> Place:
        note = problem and f"{problem} Paths are relative to {self._home.folder.as_posix()}."
        return Place(self._home, self._home.folder, note)

    def _is_served(self, folder: Path) -> bool:
        """Whether it lies in the project, or in another worktree of the same repository."""
        workspace = self._home.workspace
        return workspace.contains(folder) or workspace.other_worktree_of(folder) is not None


async def _ask(request: Request, client: Client) -> object:
    """For handshake clients. None if there is no usable answer."""
    if client.ignores_roots_requests:
        return None
    metadata = ServerMessageMetadata(related_request_id=request.request_id)
    with anyio.move_on_after(_ANSWER_SECONDS):
        try:
            question = types.ListRootsRequest()
            answer = await request.session.send_request(
                question, types.ListRootsResult, metadata=metadata
            )
        except (MCPError, ValidationError):
            return None
        client.has_listed_roots = True
        return answer
    # One that declares roots and never answers must not hold up every call.
    client.ignores_roots_requests = not client.has_listed_roots
    return None


def _folder_of(uri: str, is_on_stdio: bool) -> Path | None:
    path = pathnames.from_file_url(urlsplit(uri)._replace(query="", fragment="").geturl())
    if path is None:
        return None
    # A client on stdio started this server, so its root is the user's own choice.
    folder = chosen_path(path) if is_on_stdio else real_path(path)
    return folder if not shares.is_closed(folder) and os.path.isdir(folder) else None


def _shown(uri: str) -> str:
    return shorten(one_line(uri), 200)
