"""Cuts a long list into the pages of an MCP listing."""

import re
from collections.abc import Sequence
from typing import Any

import mcp_types as types
from mcp.shared.exceptions import MCPError

# Some clients never ask for a second page, so a page is large.
PAGE_SIZE = 1000


def is_first_page(params: types.PaginatedRequestParams | None) -> bool:
    return not (params and params.cursor)


def page_of(
    field: str, entries: Sequence[object], params: types.PaginatedRequestParams | None
) -> dict[str, Any]:
    """The fields of a listing's result: one page of `entries`, and the cursor of the next."""
    cursor = params.cursor if params and params.cursor else "0"
    if not re.fullmatch(r"[0-9]{1,9}", cursor):
        raise MCPError(types.INVALID_PARAMS, "That is not a cursor of this list. List it anew.")
    start, end = int(cursor), int(cursor) + PAGE_SIZE
    return {field: entries[start:end], "nextCursor": str(end) if end < len(entries) else None}
