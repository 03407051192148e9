"""Cuts a long list into the pages of an MCP listing."""

import re
from typing import TypeVar

import mcp_types as types
from mcp.shared.exceptions import MCPError

# Some clients never ask for a second page, so a page is large.
PAGE_SIZE = 1000

_EntryT = TypeVar("_EntryT")


def is_first_page(params: types.PaginatedRequestParams | None) -> bool:
    return not (params and params.cursor)


def page_of(
    entries: list[_EntryT], params: types.PaginatedRequestParams | None
) -> tuple[list[_EntryT], str | None]:
    """The page that `params` ask for, and the cursor of the next one if there is one."""
    cursor = params.cursor if params and params.cursor else "0"
    if not re.fullmatch(r"[0-9]{1,9}", cursor):
        raise MCPError(types.INVALID_PARAMS, "That is not a cursor of this list. List it anew.")
    start, end = int(cursor), int(cursor) + PAGE_SIZE
    return entries[start:end], str(end) if end < len(entries) else None
