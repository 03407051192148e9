"""apply_patch: adds, updates, moves and deletes files, all under one approval."""

from collections.abc import Sequence

import anyio
from pydantic import Field

from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.patch.results import Applied


class Arguments(Shape):
    patch: str = Field(description="A unified diff, or the `*** Begin Patch` form.")


class ApplyPatch(Tool[Arguments]):
    name = "apply_patch"
    key = "edit"
    aliases = ("patch",)
    kind = "edit"
    read_only = False
    description = (
        "Add, update, move or delete several files at once. All change or none does. "
        "Give each hunk enough context lines to fit one place."
    )
    arguments = Arguments
    output = Applied

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        from kodine.tools.patch.needs import patch_needs, patches_in

        patches = await anyio.to_thread.run_sync(patches_in, args.patch, ctx.workspace)
        return await anyio.to_thread.run_sync(patch_needs, patches, self, ctx)

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        from kodine.tools.patch.planning import plan_patch

        return await plan_patch(args.patch, ctx)
