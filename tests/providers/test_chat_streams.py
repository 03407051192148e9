"""The ways in which chat-completions servers bend the format."""

import sys

import pytest

from kodine.errors import ModelError
from kodine.events import ToolCall
from kodine.providers.messages import AssistantMessage, ToolMessage, UserMessage
from support.scripted_model import Failure, Raw, Reply, chunk, pieces

pytestmark = pytest.mark.anyio

A, B = '{"path":"a"}', '{"path":"b"}'
ONE = [("read", {"path": "a"})]
TWO = [("read", {"path": "a"}), ("read", {"path": "b"})]


def part(index=None, id=None, name=None, arguments=None):
    fields = {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}
    return chunk({"tool_calls": [{k: v for k, v in fields.items() if v is not None}]})


FRAGMENTS = {
    "split anywhere": ([part(0, "x", "read"), *(part(0, arguments=c) for c in A)], ONE),
    "first index is 1": ([part(1, "x", "read", A[:3]), part(1, arguments=A[3:])], ONE),
    "id and name repeated": ([part(0, "x", "read", A[:3]), part(0, "x", "read", A[3:])], ONE),
    "name repeated at the end": ([part(0, "x", "read", A), part(0, "x", "read", "")], ONE),
    "a new id on each fragment": ([part(0, "x", "read", A[:3]), part(0, "y", "", A[3:])], ONE),
    "name after the id": ([part(0, "x"), part(0, None, "read", A)], ONE),
    "arguments as an object": ([part(0, "x", "read", {"path": "a"})], ONE),
    "no arguments": ([part(0, "x", "read")], [("read", {})]),
    "two ids at index 0": ([part(0, "x", "read", A), part(0, "y", "read", B)], TWO),
    "no index": (
        [part(None, "x", "read", A[:3]), part(arguments=A[3:]), part(None, "y", "read", B)],
        TWO,
    ),
    "no index and no id": ([part(name="read", arguments=A), part(name="read", arguments=B)], TWO),
    "one id and one index": ([part(0, "x", "read", A), part(0, "x", "read", B)], TWO),
    "no id, names sent first": (
        [
            part(0, None, "read", ""),
            part(0, arguments=A),
            part(0, None, "read", ""),
            part(0, arguments=B),
        ],
        TWO,
    ),
    "interleaved": (
        [part(0, "x", "read"), part(1, "y", "read"), part(1, arguments=B), part(0, arguments=A)],
        TWO,
    ),
}


@pytest.mark.parametrize("case", FRAGMENTS)
async def test_fragments_make_the_right_calls(serve, case):
    fragments, expected = FRAGMENTS[case]
    reply = await serve("chat", Raw([*fragments, chunk({}, "tool_calls"), "[DONE]"])).ask()
    assert [(call.name, call.arguments) for call in reply.calls] == expected
    assert len({call.id for call in reply.calls} - {""}) == len(expected)


@pytest.mark.parametrize(
    ("ending", "finish"),
    [
        (chunk({}, "eos_token"), "stop"),
        (chunk({}, "tool_calls"), "stop"),
        (chunk({}, "max_tokens"), "length"),
        ({"choices": [{"index": 0, "finish_reason": "length"}]}, "length"),
    ],
)
async def test_finish_labels(serve, ending, finish):
    reply = await serve("chat", Raw([chunk({"content": "Hi"}), ending])).ask()
    assert (reply.text, reply.finish) == ("Hi", finish)


async def test_a_server_with_no_finish_reason_can_be_allowed(serve):
    served = serve("chat", Reply("Hi", cut=True), options={"requireFinishReason": False})
    assert (await served.ask()).text == "Hi"
    assert served.notices == []


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("written", "reasoning", "text"),
    [
        ("\n<think>a < b </thi</think>Yes.", "a < b </thi", "Yes."),
        ("<think>Never closed </", "Never closed </", ""),
        ("Strip <think>these</think> tags.", "", "Strip <think>these</think> tags."),
        (" <thin", "", " <thin"),
    ],
)
async def test_leading_think_tags_are_reasoning(serve, size, written, reasoning, text):
    chunks = [chunk({"content": piece}) for piece in pieces(written, size)]
    reply = await serve("chat", Raw([*chunks, chunk({}, "stop")])).ask()
    assert (reply.reasoning, reply.text) == (reasoning, text)


async def test_mistrals_dialect(serve):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    answer = Raw([chunk({"content": [thought, {"type": "text", "text": "Yes."}]}, "stop")])
    served = serve("chat", answer, model="local/devstral-small")
    called = AssistantMessage(calls=(ToolCall("call_of_another_model", "read", {}),))
    result = ToolMessage("call_of_another_model", "read", "text")
    reply = await served.ask(UserMessage("Hello"), called, result, UserMessage("More"))
    assert (reply.reasoning, reply.text) == ("Hm.", "Yes.")
    sent = served.sent["messages"][2:]
    assert [message["role"] for message in sent] == ["assistant", "tool", "assistant", "user"]
    assert sent[0]["tool_calls"][0]["id"] == sent[1]["tool_call_id"]
    assert len(sent[1]["tool_call_id"]) == 9


async def test_a_server_that_refuses_stream_options_is_not_sent_them_again(serve):
    served = serve("chat", Failure(422, {"detail": [{"loc": ["body", "stream_options"]}]}), "Hi")
    for _ in range(2):
        await served.ask()
    assert ["stream_options" in body for body in served.server.requests] == [True, False, False]


async def test_the_reply_ends_at_done_though_the_stream_stays_open(serve, stall):
    def events():
        yield from (chunk({"content": "Hi"}, "stop"), "[DONE]")
        stall.wait()

    served = serve("chat", Raw(events()), options={"idleTimeout": 5})
    assert ((await served.ask()).text, served.notices) == ("Hi", [])


async def test_a_refusal_is_shown(serve):
    reply = await serve("chat", Raw([chunk({"refusal": "I cannot."}, "stop")])).ask()
    assert (reply.text, reply.finish) == ("I cannot.", "refusal")


async def test_running_usage_totals_are_not_summed(serve):
    def counted(event, made):
        return event | {"usage": {"prompt_tokens": 50, "completion_tokens": made}}

    events = [counted(chunk({"content": "Hi"}), 1), counted(chunk({}, "stop"), 2)]
    usage = (await serve("chat", Raw(events)).ask()).usage
    assert (usage.input_tokens, usage.output_tokens) == (50, 2)


async def test_reasoning_details_go_back_through_any_gateway(serve):
    text = {"type": "reasoning.text", "index": 0, "format": "f"}
    sealed = {"type": "reasoning.encrypted", "index": 1, "data": "opaque"}
    events = [
        chunk({"reasoning": "One ", "reasoning_details": [text | {"text": "One "}]}),
        chunk(
            {"reasoning": "two", "reasoning_details": [text | {"text": "two", "signature": "s"}]}
        ),
        chunk({"content": "Hi", "reasoning_details": [sealed]}, "stop"),
    ]
    served = serve("chat", Raw(events))
    reply = await served.ask()
    assert reply.reasoning == "One two"
    await served.ask(UserMessage("Hello"), reply, UserMessage("More"))
    details = served.sent["messages"][2]["reasoning_details"]
    assert details == [text | {"text": "One two", "signature": "s"}, sealed]


@pytest.mark.parametrize(
    ("words", "added"),
    [
        ("The `reasoning_content` in the thinking mode must be passed back", "reasoning_content"),
        ("Missing `reasoning_content` field in the assistant message", "reasoning_content"),
        ("thinking is enabled but reasoning_content is missing", "reasoning_content"),
        ("Function call is missing a thought_signature", "skip_thought_signature_validator"),
    ],
)
async def test_another_models_call_gets_the_stand_in_that_a_server_demands(serve, words, added):
    earlier = AssistantMessage(calls=(ToolCall("c1", "read", {}),), model="other/model")
    history = UserMessage("Hello"), earlier, ToolMessage("c1", "read", "text")
    served = serve("chat", Failure(400, words), "Done.", Failure(400, words))
    assert (await served.ask(*history)).text == "Done."
    with pytest.raises(ModelError):
        await served.ask(*history)
    assert [added in str(request) for request in served.server.requests[:3]] == [False, True, True]


async def test_an_ollama_model_without_levels_is_just_told_to_think(serve):
    refusal = Failure(400, {"error": 'think value "high" is not supported for this model'})
    served = serve("ollama", refusal, "Done.")
    assert (await served.ask(options={"reasoningEffort": "high"})).text == "Done."
    assert [request["think"] for request in served.server.requests] == ["high", True]


async def test_warming_up_builds_the_client_and_sends_nothing(serve, models):
    served = serve("anthropic", "Done.")
    await models.warm_up(served.settings, served.model)
    await models.warm_up(served.settings, "unknown/model")
    assert "kodine.providers.apis.anthropic_api" in sys.modules
    assert served.server.requests + served.server.lookups == []
    assert (await served.ask()).text == "Done."
