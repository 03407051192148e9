"""The model sees names that every service takes, and the tool gets its own back."""

import json
import re

import pytest

from kodine.events import ToolCall
from kodine.providers.messages import (
    AssistantMessage,
    ModelRequest,
    ToolMessage,
    ToolSchema,
    UserMessage,
)
from kodine.providers.recovery.tool_names import Spelling

TEXT = {"type": "string"}
QUERY = {
    "properties": {
        "$top": {"type": "integer"},
        "filter[id]": TEXT,
        "where": {"$ref": "#/$defs/Filter"},
        "document": {"type": "object"},
    },
    "required": ["$top"],
    "$defs": {
        "Filter": {
            "properties": {
                "$eq": TEXT,
                "$and": {"type": "array", "items": {"$ref": "#/$defs/Filter"}},
            }
        }
    },
}
REAL = {"$top": 1, "filter[id]": "a", "where": {"$and": [{"$and": [{"$eq": "b"}]}]}}
SPELLED = {"_top": 1, "filter_id_": "a", "where": {"_and": [{"_and": [{"_eq": "b"}]}]}}
DATA = {"document": {"_top": 2, "$eq": 3}}


@pytest.mark.anyio
async def test_names_are_respelled_for_the_model_and_back_for_the_call(serve, wire):
    served = serve(wire, [("mcp_1password_ls", SPELLED | DATA)], "Done.")
    tools = [ToolSchema("1password_ls", "Lists.", QUERY, True)]
    reply = await served.ask(tools=tools)
    assert '"required": ["_top"]' in served.sent_text and '"$top"' not in served.sent_text
    [call] = reply.calls
    assert (call.name, call.arguments) == ("1password_ls", REAL | DATA)

    await served.ask(UserMessage("Go."), reply, ToolMessage(call.id, call.name, "ok"), tools=tools)
    sent = served.sent_text.replace('\\"', '"')
    assert '"1password_ls"' not in sent and '"filter[id]"' not in sent


@pytest.mark.parametrize("is_gemini", [False, True])
def test_respelled_names_never_collide(is_gemini):
    names = ["$top", "@top", "_top", "", "名", "前", "a-b", "a_b", "1", "x" * 70, "x" * 71, "mcp_1"]
    tools = [ToolSchema(name, "", {"properties": dict.fromkeys(names, TEXT)}) for name in names]
    spelling = Spelling(tools, is_gemini=is_gemini)
    sent = spelling.for_model(ModelRequest("a/b", "", [], tools)).tools
    arguments = list(sent[0].parameters["properties"])
    allowed = r"[A-Za-z_]\w{0,63}" if is_gemini else r"[\w.-]{1,64}"
    assert all(re.fullmatch(allowed, name, re.ASCII) for name in arguments)
    assert all(re.fullmatch(r"[A-Za-z][\w-]{0,63}", tool.name, re.ASCII) for tool in sent)

    values = json.dumps({name: number for number, name in enumerate(arguments)})
    reply = AssistantMessage(calls=tuple(ToolCall("c", tool.name, values) for tool in sent))
    expected = {name: number for number, name in enumerate(names)}
    calls = spelling.from_model(reply).calls
    assert [(call.name, call.arguments) for call in calls] == [(name, expected) for name in names]
