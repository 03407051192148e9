"""find_definition: from a use or a name to its declaration."""

from typing import TYPE_CHECKING

from kodine.events import ToolResult
from kodine.index.languages import language_of
from kodine.index.navigation.answers import Place
from kodine.tools.code.by_name import by_name_note, is_read_by_name
from kodine.tools.code.locations import describe, report
from kodine.tools.code.targeted import Inquiry, TargetArguments, TargetedTool
from kodine.workspace.recipient import mention
from kodine.workspace.text import some

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.navigation.targets import Target
    from kodine.index.syntax.declarations import Declaration

_MAX_PLACES = 20
_SECOND_OPINION_SECONDS = 10


class FindDefinition(TargetedTool[TargetArguments]):
    name = "find_definition"
    title = "Find the definition of"
    description = (
        "Go to definition or declaration (LSP code navigation), with signature and docs, as on "
        "hover."
    )
    arguments = TargetArguments
    takes_servers = True

    async def answer(self, args: TargetArguments, inquiry: Inquiry) -> ToolResult:
        if inquiry.served:
            found = await inquiry.served.definitions(inquiry.request)
            empty, remarks = "No definition was found.", await inquiry.notes("")
            return report(
                inquiry.ctx.workspace, found, 0, _MAX_PLACES, describe, empty=empty, notes=remarks
            )
        places, target, branches = await inquiry.about_target(_definitions)
        notes, failure = [], ""
        if not places:
            places, failure = await _second_opinion(inquiry, target)
        is_by_name = is_read_by_name(inquiry.request.path or "")
        if not (places or is_by_name) and target.resolved and target.resolved.may_be:
            places = await _namesakes(inquiry, target)
            notes = [(places and "It could not be resolved, so these only match by name.") or ""]
        if any(place.certainty == "possible" for place in places):
            notes.append(by_name_note([inquiry.request.path or ""], "these only match by name."))
        places = [place for place in places if inquiry.screen.admits(place.symbol.path)]
        if rivals := [
            f"{inquiry.ctx.workspace.display(path)}:{line}"
            for path, line in branches
            if inquiry.screen.admits(path)
        ]:
            notes.append(f"A build may take another definition, at {some(rivals)}.")
        whose = "a local, or " if is_by_name else ""
        if len(places) > _MAX_PLACES:
            notes.append(f"{len(places) - _MAX_PLACES} more; {mention('find_symbols')} lists them.")
        return report(
            inquiry.ctx.workspace,
            places[:_MAX_PLACES],
            0,
            _MAX_PLACES,
            lambda place: describe(place, " — "),
            empty=f"No definition of `{target.name}` was found; it may be {whose}a library's.",
            notes=[*notes, failure, *await inquiry.notes(target.name)],
            generated=await inquiry.view.generated_among(p.symbol.path for p in places),
        )


def _definitions(
    navigator: "Navigator", target: "Target"
) -> tuple[list[Place], "Target", list[tuple[str, int]]]:
    """The places, the target, and the path and line of each definition in another `#if` branch.

    The target comes back without its declarations, which cannot leave the thread.
    """
    from kodine.index.navigation.navigator import symbol_of
    from kodine.index.resolver.support import support_of

    reading = target.resolved
    own = [c for c in reading.constructors if c.owner in target.symbols] if reading else []
    is_sure = not (reading and reading.is_ambiguous)
    places = [
        Place(symbol_of(found), "exact" if is_sure else "possible", _summary(found))
        for found in (*target.symbols, *(own if len(own) == 1 else ()))
    ]
    branches = sorted(
        (other.unit.path, other.line)
        for symbol in target.symbols
        for other in support_of(symbol.unit).other_branches(symbol)
    )
    bare = reading and reading._replace(symbols=(), constructors=())
    return places, target._replace(symbols=(), resolved=bare), branches


def _summary(symbol: "Declaration") -> str:
    """Overload signatures are documented, as a rule, at the body that follows them."""
    from kodine.index.syntax.declarations import OVERLOAD

    parts = [part for part in symbol.parent.names.get(symbol.name, ()) if part.symbol is symbol]
    parts.sort(key=lambda part: bool(part.traits & OVERLOAD))
    return next(filter(None, map(symbol.unit.binder.summary, parts or [symbol])), "")


async def _second_opinion(inquiry: Inquiry, target: "Target") -> tuple[list[Place], str]:
    from kodine.index.lsp import fallback

    ctx, path = inquiry.ctx, inquiry.request.path
    if path is None or target.position is None:
        return [], ""
    site = fallback.Site(path, *target.position)
    servers = ctx.servers.under(ctx.config.settings.lsp)
    seconds = inquiry.ctx.seconds_for(_SECOND_OPINION_SECONDS)
    answers, _, failure = await fallback.consult(servers, [site], seconds)
    # Of an import that leads nowhere, jedi gives the import itself.
    return [place for found in answers for place in found if not _is_import(place)], failure


def _is_import(place: Place) -> bool:
    found = place.symbol.definition
    return (
        found.kind == "module"
        and found.signature.startswith(("import ", "from "))
        and found.column > 1
    )


async def _namesakes(inquiry: Inquiry, target: "Target") -> list[Place]:
    from kodine.index.lookup import Name, exact_matches

    own = language_of(inquiry.request.path or "")
    is_member = bool(target.resolved and target.resolved.is_member)
    named = await exact_matches(
        inquiry.view,
        Name((), target.name),
        lambda symbol: bool(own and (other := language_of(symbol.path)) and own.can_use(other)),
    )
    named.sort(key=lambda symbol: bool(symbol.definition.container) != is_member)
    return [Place(symbol, "possible") for symbol in named]
