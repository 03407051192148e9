"""skill: loads the instructions in a SKILL.md."""

from collections.abc import Sequence

from pydantic import Field

from kodine.config.model import Skill
from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool, reporting
from kodine.workspace.text import shorten


class Arguments(Shape):
    name: str = Field(description="The skill's name.")


class Loaded(Shape):
    name: str
    folder: str
    instructions: str


class LoadSkill(Tool[Arguments]):
    name = key = "skill"
    kind = "read"
    read_only = True
    description = "Load a skill's instructions. Do so before any task that one of these fits:"
    arguments = Arguments
    output = Loaded

    def why_unavailable(self, ctx: Context) -> str | None:
        return None if self._offered(ctx) else "no skill is defined or allowed"

    def describe(self, ctx: Context) -> str:
        lines = (f"- {s.name}: {shorten(s.description, 1024)}" for s in self._offered(ctx))
        return "\n".join([super().describe(ctx), *lines])

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, args.name)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if (skill := ctx.config.skills.get(args.name)) is None:
            names = ", ".join(skill.name for skill in self._offered(ctx))
            raise ToolError(f'There is no skill "{args.name}". Choose one of: {names}.')
        if not skill.is_for_model:
            raise ToolError(f'Only the user can run the skill "{skill.name}", with /{skill.name}.')
        folder = ctx.workspace.display(skill.path.parent)
        result = ToolResult(
            f"{skill.text}\n\n[Files that this skill names are in {folder}/]",
            dict(Loaded(name=skill.name, folder=folder, instructions=skill.text)),
        )
        return Plan(f"Load skill {skill.name}", reporting(result))

    def _offered(self, ctx: Context) -> list[Skill]:
        skills = [skill for skill in ctx.config.skills.values() if skill.is_for_model]
        return [s for s in skills if ctx.policy.decide([Need(self.key, s.name)]).action != "deny"]
