"""What every API must do alike."""

import base64
import json
from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from kodine.events import Image, ReasoningDelta, TextDelta, ToolCall
from kodine.providers.messages import (
    AssistantMessage,
    Message,
    ToolMessage,
    ToolSchema,
    UserMessage,
)
from kodine.providers.recovery.fitting_images import UNSEEN_IMAGE
from support.pictures import attached, picture
from support.scripted_model import Failure, Raw, Reply

pytestmark = pytest.mark.anyio

ASK = UserMessage("Read both files.")
TWO_CALLS = [("read_file", {"path": "first/file.py"}), ("read_file", {"path": "zweite/Datei-ä.py"})]
SIGNATURE = base64.b64encode(b"a signature of the provider").decode()
SIGNED = Reply("Reading.", "A private line of thought.", TWO_CALLS, signature=SIGNATURE)


def results(reply):
    return [ToolMessage(call.id, call.name, f"result-{n}") for n, call in enumerate(reply.calls)]


def reloaded(messages):
    adapter = TypeAdapter(list[Message])
    return adapter.validate_json(adapter.dump_json(messages))


def history_of(body):
    return body.get("messages") or body.get("input") or body["contents"]


def streamed(served, kind):
    return "".join(event.text for event in served.events if isinstance(event, kind))


async def test_parallel_calls_and_a_follow_up(serve, wire):
    served = serve(wire, SIGNED, "Both are read\u2028and fine.")
    reply = await served.ask(ASK)
    assert [(call.name, call.arguments) for call in reply.calls] == TWO_CALLS
    assert (reply.text, reply.reasoning) == (SIGNED.text, SIGNED.reasoning)
    assert streamed(served, TextDelta) == SIGNED.text
    assert streamed(served, ReasoningDelta) == SIGNED.reasoning
    assert (reply.finish, reply.model) == ("stop", served.model)

    answer = await served.ask(ASK, reply, *results(reply))
    assert (answer.text, answer.calls) == ("Both are read\u2028and fine.", ())
    for call in reply.calls:
        assert served.sent_text.count(f'"{call.id}"') == 2
    for text in ("Be brief.", ASK.text, "Reading.", "first/file.py", "result-0", "result-1"):
        assert served.sent_text.count(text) == 1
    assert served.notices == []


async def test_usage_counts_the_whole_prompt(serve, wire):
    served = serve(wire, Reply("x" * 40, prompt_tokens=1000, cached_tokens=600))
    usage = (await served.ask()).usage
    assert (usage.input_tokens, usage.output_tokens) == (1000, 10)
    assert usage.cache_read_tokens == (0 if wire == "ollama" else 600)
    cost = {
        "anthropic": (400 * 1 + 600 * 0.1 + 10 * 5) / 1e6,
        "responses": (400 * 1.25 + 600 * 0.125 + 10 * 10) / 1e6,
        "google": (400 * 0.3 + 600 * 0.03 + 10 * 2.5) / 1e6,
        "openrouter": 0.25,
    }
    assert usage.cost == (pytest.approx(cost[wire]) if wire in cost else None)


async def test_signatures_go_back_after_a_reload(serve, wire):
    served = serve(wire, SIGNED, "Done.")
    reply = await served.ask(ASK)
    await served.ask(*reloaded([ASK, reply, *results(reply)]))
    assert served.sent_text.count(SIGNED.reasoning) == 1
    assert served.sent_text.count(SIGNATURE) == (0 if wire == "ollama" else 1)


async def test_signatures_are_left_out_for_another_provider(serve, wire):
    reply = await serve(wire, SIGNED).ask(ASK)
    other = serve(wire, "Done.", model="other/some-maker/model", api=wire)
    await other.ask(ASK, reply, *results(reply))
    assert "first/file.py" in other.sent_text
    assert SIGNATURE not in other.sent_text
    assert SIGNED.reasoning not in other.sent_text


async def test_calls_taken_out_of_a_reply_are_not_sent_back(serve, wire):
    served = serve(wire, SIGNED, "Done.")
    reply = await served.ask(ASK)
    await served.ask(ASK, replace(reply, calls=()), UserMessage("Go on."))
    assert "Reading." in served.sent_text
    assert "first/file.py" not in served.sent_text


async def test_an_unreadable_native_form_is_done_without(serve):
    served = serve("anthropic", SIGNED, "Done.")
    reply = await served.ask(ASK)
    await served.ask(ASK, replace(reply, native=reply.native[:-20]), *results(reply))
    assert "first/file.py" in served.sent_text


async def test_a_responses_call_with_no_item_id_keeps_its_arguments(serve):
    item = {"type": "function_call", "call_id": "c", "name": "read_file", "arguments": ""}
    arguments = '{"path": "a"}'
    events = [
        {"type": "response.created", "response": {"id": "r", "status": "in_progress"}},
        {"type": "response.output_item.added", "item": item},
        {"type": "response.function_call_arguments.delta", "item_id": "c", "delta": arguments},
        {"type": "response.output_item.done", "item": item | {"arguments": arguments}},
        {
            "type": "response.completed",
            "response": {"id": "r", "status": "completed", "output": []},
        },
    ]
    reply = await serve("responses", Raw(events), model="own/model", api="responses").ask()
    assert reply.calls == (ToolCall("c", "read_file", {"path": "a"}),)


async def test_missing_and_reused_ids_become_unique(serve, wire):
    calls = [("read_file", {"path": str(n)}, id) for n, id in enumerate(["a", "a", "", "old"])]
    served = serve(wire, replace(SIGNED, calls=calls), "Done.")
    earlier = AssistantMessage(calls=(ToolCall("old", "read_file", {}),))
    history = [ASK, earlier, *results(earlier)]
    reply = await served.ask(*history)
    assert [call.arguments["path"] for call in reply.calls] == ["0", "1", "2", "3"]
    ids = {call.id for call in reply.calls}
    assert len(ids - {"", "old"}) == 4

    await served.ask(*history, reply, *results(reply))
    assert [served.sent_text.count(f'"{id}"') for id in (*ids, "old")] == [2] * 5


@pytest.mark.parametrize("wire", ["chat", "responses", "anthropic", "openrouter"])
async def test_bad_arguments_stay_raw_and_history_stays_json(serve, wire):
    written = ["", '{"path":"a', "[1]", '{"limit": NaN}']
    served = serve(wire, replace(SIGNED, calls=[("no_such_tool", text) for text in written]), "Ok")
    reply = await served.ask(ASK)
    assert [call.arguments for call in reply.calls] == [{}, *written[1:]]
    for message in (reply, replace(reply, native=None)):
        await served.ask(ASK, message, *results(reply))
        sent = []

        def collect(node, sent=sent):
            if node.get("name") == "no_such_tool":
                sent.append(node["input"] if "input" in node else json.loads(node["arguments"]))
            return node

        json.loads(served.sent_text, object_hook=collect)
        assert sent == [{}, *({"INVALID_JSON": text} for text in written[1:])]


@pytest.mark.parametrize(("label", "finish"), [("stop", "stop"), ("length", "length")])
async def test_finish_with_calls(serve, wire, label, finish):
    reply = await serve(wire, Reply(calls=TWO_CALLS, finish=label)).ask()
    assert (reply.finish, len(reply.calls)) == (finish, 2)


@pytest.mark.parametrize("wire", ["chat", "responses", "anthropic", "google", "openrouter"])
async def test_a_filtered_reply_is_a_refusal(serve, wire):
    assert (await serve(wire, Reply("No", finish="content_filter")).ask()).finish == "refusal"


async def test_no_empty_message_is_sent(serve, wire):
    served = serve(wire, "Done.")
    called = AssistantMessage(text=" \n", calls=(ToolCall("functions.read:0", "read_file", {}),))
    await served.ask(
        UserMessage("first"),
        AssistantMessage(reasoning="cancelled while thinking"),
        UserMessage(" "),
        UserMessage("second"),
        AssistantMessage(text="cancelled while wri"),
        UserMessage("third"),
        called,
        ToolMessage("functions.read:0", "read_file", ""),
        UserMessage("fourth"),
    )
    history = json.dumps(history_of(served.sent))
    order = ["first", "second", "cancelled while wri", "third", "(no output)", "fourth"]
    assert sorted(order, key=history.index) == order
    if wire != "ollama":  # which wants a `content` beside calls, and takes any id
        for unfit in ('""', '" "', '" \\n"', "[]", "functions.read:0"):
            assert unfit not in history


async def test_images_reach_the_model(serve, wire):
    served = serve(wire, "Done.")
    shown, read = attached(picture(colour="red")).base64, attached(picture(colour="blue")).base64
    called = AssistantMessage(calls=(ToolCall("c1", "read_file", {}),))
    await served.ask(
        UserMessage("", (Image("image/png", shown),)),
        called,
        ToolMessage("c1", "read_file", "A picture.", images=(Image("image/png", read),)),
    )
    received = json.dumps(served.server.accepted)
    assert [received.count(text) for text in (shown, read, "A picture.")] == [1, 1, 1]


async def test_a_model_that_cannot_see_is_told_of_the_image(serve):
    served = serve("ollama", "Done.", model="ollama/no-tools")
    await served.ask(UserMessage("Look.", (attached(picture()),)), tools=())
    assert served.sent["messages"][-1] == {"role": "user", "content": f"Look.\n\n{UNSEEN_IMAGE}"}


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(500, "image input is not supported - hint: provide the mmproj"),
        Failure(404, "No endpoints found that support image input"),
        Failure(400, "unknown variant `image_url`, expected `text`"),
    ],
)
async def test_a_refused_image_does_not_end_the_conversation(serve, refusal):
    served = serve("chat", refusal, "Done.")
    for _ in range(2):
        await served.ask(UserMessage("Look.", (attached(picture()),)))
    assert [UNSEEN_IMAGE in str(body) for body in served.server.requests] == [False, True, True]
    assert served.notices == ["local/scripted does not take images here, so that was left out."]


async def test_a_failed_result_is_marked(serve, wire):
    served = serve(wire, "Done.")
    called = AssistantMessage(calls=(ToolCall("c1", "read_file", {}),))
    await served.ask(ASK, called, ToolMessage("c1", "read_file", "No file.", is_error=True))
    marks = {"anthropic": '"is_error": true', "google": '{"error": "No file."}'}
    assert marks.get(wire, "Error: No file.") in served.sent_text


async def test_text_only_forbids_calls(serve, wire):
    served = serve(wire, SIGNED, "Done.")
    reply = await served.ask(ASK)
    await served.ask(ASK, reply, *results(reply), text_only=True)
    if wire == "ollama":
        assert "tools" not in served.sent
    elif wire == "google":
        assert served.sent["toolConfig"]["functionCallingConfig"]["mode"] == "NONE"
    else:
        assert served.sent["tool_choice"] in ("none", {"type": "none"})


async def test_text_only_holds_on_a_server_that_ignores_tool_choice(serve):
    served = serve("chat", TWO_CALLS, Reply("Summary.", calls=TWO_CALLS))
    reply = await served.ask(text_only=True)
    assert (reply.text, reply.calls) == ("Summary.", ())
    assert ["tools" in request for request in served.server.requests] == [True, False]


async def test_optional_arguments_stay_optional(serve, wire):
    served = serve(wire, "Done.")
    await served.ask()
    assert '"required": ["path"]' in served.sent_text
    assert '"strict": true' not in served.sent_text


async def test_foreign_schemas_are_cleaned(serve, wire):
    schema = {
        "$defs": {"Size": {"anyOf": [{"type": "integer"}, {"type": "string"}]}},
        "properties": {"size": {"$ref": "#/$defs/Size"}, "note": {"type": ["string", "null"]}},
    }
    served = serve(wire, "Done.")
    await served.ask(tools=[ToolSchema("resize", "Resizes.", schema)])
    tools = json.dumps(served.sent["tools"])
    assert "$" not in tools
    assert '"note": {"type": "string"}' in tools
    assert ("anyOf" in tools) == (wire not in ("google", "ollama"))


@pytest.mark.parametrize("wire", ["anthropic", "openrouter"])
async def test_claude_gets_cache_marks(serve, wire):
    served = serve(wire, "Done.")
    await served.ask()
    assert "cache_control" in served.sent["tools"][-1]
    assert served.sent_text.count("cache_control") == 3  # tools, system prompt, conversation
