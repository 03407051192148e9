"""Finds the file that declares a name, for a tool that was given no path."""

from typing import TYPE_CHECKING

from kodine.errors import ToolError
from kodine.index.facts import Symbol
from kodine.index.lookup import Name
from kodine.tools.access import Screen, project_needs
from kodine.tools.base import Context
from kodine.tools.code.find_definition import FindDefinition
from kodine.tools.code.progress import ask_index
from kodine.tools.code.targeted import Inquiry, request_for

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.navigation.targets import Target
    from kodine.index.view import View


async def declaring_file(ctx: Context, symbol: str) -> tuple[str, str | None]:
    """The path of the file, the project's or a library's, and the symbol's name within it.

    That name is None for a module. It tells no more than find_definition would without asking.
    """
    name, search = Name.parse(symbol), FindDefinition()
    decision = ctx.policy.decide(project_needs(ctx, search), ctx.caller.grants())
    if decision.action != "allow" or ctx.policy.ban_on(search.key, search.name):
        raise ToolError("Give the file's path too: the rules do not allow a search for the name.")

    async def ask(view: "View") -> Symbol:
        screen = Screen(ctx, search, ctx.workspace.root)

        def find(navigator: "Navigator", target: "Target") -> Symbol:
            from kodine.index.navigation.navigator import symbol_of
            from kodine.index.navigation.targets import only_symbol

            # Overloads are read together, so only the file must be certain.
            places = {(s.unit.path, s.qualified_name): s for s in reversed(target.symbols)}
            target = target._replace(symbols=list(places.values())[::-1])
            return symbol_of(only_symbol(target, screen.admits, with_installed=True))

        request = await request_for(ctx, view, screen, name)
        return await Inquiry(ctx, view, screen, request).about_target(find)

    path, definition = await ask_index(ctx, ask)
    if definition.kind == "module":
        return ctx.workspace.display(path), None
    parameters = "".join(symbol.partition("(")[1:])
    return ctx.workspace.display(path), definition.qualified_name + parameters
