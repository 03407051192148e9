"""backlog: lists, shows, creates and updates tasks."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from anyio import to_thread

from kodine.permissions.rules import Need
from kodine.tools.backlog.arguments import Arguments, Output
from kodine.tools.base import Context, Plan, Tool

if TYPE_CHECKING:
    from kodine.tools.backlog.actions import Actions


class Backlog(Tool[Arguments]):
    name = key = "backlog"
    kind = "other"
    read_only = False
    description = (
        "List, show, create or update the project's tasks (Backlog.md files). "
        "An update changes only the fields that you give."
    )
    arguments = Arguments
    output = Output

    @cached_property
    def _actions(self) -> "Actions":
        from kodine.tools.backlog.actions import Actions

        return Actions(self)

    def why_unavailable(self, ctx: Context) -> str | None:
        settings = ctx.config.settings
        agent = settings.agent.get(ctx.origin.agent or "")
        own = (agent and agent.tools) or {}
        switches = {
            **settings.tools,
            **(dict.fromkeys(own, True) if isinstance(own, list) else own),
        }
        is_switched_on = any(on for name, on in switches.items() if name.lower() == self.name)
        if settings.backlog.enabled or is_switched_on:
            return None
        return 'it is off until the configuration has "backlog": true'

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return await to_thread.run_sync(self._actions.needs, args, ctx)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        return await self._actions.plan(args, ctx)
