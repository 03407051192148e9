"""The Python API: open a project, and call its tools through the gate."""

import os
import uuid
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any

from kodine.config.options import ConfigOptions
from kodine.errors import ToolError
from kodine.events import Origin, ToolCall, ToolResult
from kodine.gate import run_call
from kodine.host import Host, open_host
from kodine.tools.base import Context
from kodine.tools.user import Nobody


class Project:
    def __init__(self, host: Host, context: Context) -> None:
        self._host, self._context = host, context

    async def tools(self) -> list[str]:
        """The names of the tools that can be called."""
        ctx = await self._context.refreshed()
        await self._host.connect(ctx)
        return [tool.name for tool in self._host.listed_tools(ctx)]

    async def call(self, tool: str, arguments: Mapping[str, Any] | None = None) -> ToolResult:
        """A failed or refused call gives a result with `is_error`. An unknown tool raises."""
        ctx = await self._context.refreshed()
        call = ToolCall(uuid.uuid4().hex, tool, arguments or {})
        try:
            await self._host.connect(ctx, tool)
        except ToolError as error:
            return ToolResult(str(error), is_error=True)
        return await run_call(self._host.tool(tool, ctx), call, ctx)


@asynccontextmanager
async def open_project(
    root: str | os.PathLike[str] | None = None,
    *,
    agent: str | None = None,
    config: str | os.PathLike[str] | None = None,
    trust: bool = False,
    yes: bool = False,
    watch: bool = False,
) -> AsyncIterator[Project]:
    """The options are those of `kodine call`. `watch` keeps the index built, for many queries."""
    async with open_host(ConfigOptions.checked(root, config, trust)) as host:
        user = Nobody("a program has nobody to ask (`yes=True` approves)", says_yes=yes)
        context = await host.context(Origin("python", agent), host.new_caller(), user)
        if watch:
            host.keep_index_fresh()
        yield Project(host, context)
