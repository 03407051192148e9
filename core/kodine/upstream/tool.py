"""One tool of another server, as the gate sees it."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import anyio

from kodine.errors import UsageError
from kodine.events import ToolResult
from kodine.permissions.policy import Policy
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.upstream.addresses import with_public_uris
from kodine.upstream.catalog import VIA
from kodine.upstream.exchange import Json
from kodine.upstream.names import plain
from kodine.upstream.results import to_result
from kodine.workspace.text import scrub

if TYPE_CHECKING:
    from kodine.upstream.server import Server

_DEEPEST_UNION = 4


class Arguments(Shape):
    values: dict[str, Any]


class UpstreamTool(Tool[Arguments]):
    arguments = Arguments
    asks_midway = True

    def __init__(self, server: "Server", name: str, definition: Json) -> None:
        self.server, self._definition, self.own_name = server, definition, definition["name"]
        self.name = self.key = name
        # A rule may use the name as it was before it was respelt or cut.
        whole = f"{server.name}_{self.own_name}"
        self.aliases = tuple(dict.fromkeys(n for n in (whole, plain(whole)) if n != name))
        self.description = definition.get("description") or definition.get("title") or whole
        self.read_only = definition.get("annotations", {}).get("readOnlyHint") is True
        self.kind = "read" if self.read_only else "other"
        self.counts_as = () if self.read_only else ("edit",)
        shown = {key: definition[key] for key in ("title", "annotations") if key in definition}
        self.relayed = shown | {"_meta": {VIA: definition.get("_meta", {}).get(VIA, [])}}

    def is_banned(self, policy: Policy) -> bool:
        """Whether the rules deny it whatever its arguments, or switch it off."""
        names = (self.aliases, self.aliases + self.counts_as)
        return any(policy.ban_on(self.key, self.name, aliases) for aliases in names)

    def describe(self, ctx: Context) -> str:
        return self.description

    def input_schema(self) -> Json:
        return {"properties": {}, **self._definition["inputSchema"], "type": "object"}

    def output_schema(self) -> Json | None:
        schema = self._definition.get("outputSchema")
        # Handshake clients refuse a whole list that holds any other kind.
        return schema if schema and schema.get("type") == "object" else None

    def coerced(self, arguments: Mapping[str, Any]) -> Json:
        """The server checks its own arguments. Here text only becomes the type that is wanted."""
        schema = self.input_schema()
        if missing := [name for name in schema.get("required", ()) if name not in arguments]:
            raise UsageError(
                f"Invalid arguments for {self.name}: `{missing[0]}` is missing. "
                f"It takes: {', '.join(schema['properties'])}."
            )
        values = dict(arguments)
        for name, value in arguments.items():
            wanted = _types(schema["properties"].get(name), schema)
            if isinstance(value, str) and wanted.isdisjoint(("string", "any")):
                with suppress(ValueError, RecursionError):
                    values[name] = json.loads(value)
        try:
            text = json.dumps(values, ensure_ascii=False, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise UsageError(f"The arguments for {self.name} must be JSON: {error}.") from error
        return {"values": json.loads(scrub(text))}

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        # Judged twice, so that a rule on `edit` can stop the tool but never lifts a rule on it.
        alone = Need(self.key, "*", self.aliases, grant="*")
        return [replace(alone, names=self.aliases + self.counts_as), alone]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        async def run() -> ToolResult:
            params = {"name": self.own_name, "arguments": args.values}
            reply = await self.server.request("tools/call", params, ctx)
            reply["content"] = with_public_uris(reply.get("content", []), self.server, ctx.caller)
            folder, redact = ctx.jobs.output_folder, self.server.redact
            has_schema = self.output_schema() is not None
            return await anyio.to_thread.run_sync(to_result, reply, has_schema, folder, redact)

        return self._plan_of(args, run)

    def _plan_of(self, args: Arguments, run: Callable[[], Awaitable[ToolResult]]) -> Plan:
        detail = json.dumps(args.values, indent=2, ensure_ascii=False)
        return Plan(f"{self.server.name}: {self.own_name}", run, detail=detail)


def _types(node: object, root: Json, depth: int = 0) -> set[str]:
    """The JSON types that a schema admits, with `any` where it does not say."""
    if not isinstance(node, dict) or depth > _DEEPEST_UNION:
        return {"any"}
    if named := node.get("type"):
        return set(map(str, named if isinstance(named, list) else [named]))
    forms = node.get("anyOf") or node.get("oneOf") or node.get("allOf")
    if isinstance(reference := node.get("$ref"), str):
        known = root.get("$defs") or root.get("definitions") or {}
        forms = [known.get(reference.rpartition("/")[2])]
    return {name for form in forms or [None] for name in _types(form, root, depth + 1)}
