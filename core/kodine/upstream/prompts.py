"""One prompt of another server, as the gate sees it."""

import re
from typing import TYPE_CHECKING

from kodine.errors import UsageError
from kodine.tools.base import Context
from kodine.upstream.addresses import with_public_uris
from kodine.upstream.exchange import Json
from kodine.upstream.reading import ReadingTool

if TYPE_CHECKING:
    from kodine.upstream.server import Server

_WORD = re.compile(r"""(?:([^\s="']+)=)?(?:"([^"]*)"|'([^']*)'|(\S+))""")


class UpstreamPrompt(ReadingTool):
    """Judged as a read-only tool of the same name. A result's text is the filled-in prompt."""

    def __init__(self, server: "Server", name: str, entry: Json) -> None:
        self.entry = entry | {"name": name}
        """What an MCP client is shown."""
        declared = entry.get("arguments", [])
        self._argument_names = [argument["name"] for argument in declared]
        schema = {
            "properties": {argument: {"type": "string"} for argument in self._argument_names},
            "required": [argument["name"] for argument in declared if argument.get("required")],
        }
        super().__init__(server, name, entry | {"inputSchema": schema})

    def arguments_from(self, text: str) -> Json:
        """Reads what follows a slash command: `name=value`, or values in their declared order.

        The last argument that is still open takes all the remaining words.
        """
        if len(self._argument_names) == 1 and not text.startswith(f"{self._argument_names[0]}="):
            return {self._argument_names[0]: text} if text else {}
        values, words = {}, []
        for word in _WORD.finditer(text):
            value = word[2] or word[3] or word[4] or ""
            if word[1] in self._argument_names:
                values[word[1]] = value
            else:
                words.append(word[0] if word[1] else value)
        unfilled = [name for name in self._argument_names if name not in values]
        if words and not unfilled:
            takes = ", ".join(self._argument_names) or "no arguments"
            raise UsageError(f"/{self.name} has no place for {words[0]!r}. It takes {takes}.")
        last = len(unfilled) - 1
        if len(words) > len(unfilled):
            words[last:] = [" ".join(words[last:])]
        return values | dict(zip(unfilled, words, strict=False))

    async def fetch(self, values: Json, ctx: Context) -> tuple[Json, list[Json]]:
        params = {"name": self.own_name, "arguments": values}
        reply = await self.server.request("prompts/get", params, ctx)
        messages, blocks = [], []
        has_dialogue = any(message["role"] != "user" for message in reply["messages"])
        for message in reply["messages"]:
            content = message["content"]
            if content["type"] == "resource":
                content = content | {"resource": self._screened(content["resource"], ctx)}
            (content,) = with_public_uris([content], self.server, ctx.caller)
            messages.append(message | {"content": content})
            if has_dialogue:
                blocks.append({"type": "text", "text": f"[{message['role']}]"})
            blocks.append(content)
        return {"description": reply.get("description"), "messages": messages}, blocks
