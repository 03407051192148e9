"""The ways in which chat-completions servers bend the format."""

import pytest

from kodine.providers.messages import UserMessage
from support.scripted_model import Raw, Reply, chunk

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


async def test_think_tags_are_reasoning(serve):
    chunks = [chunk({"content": text}) for text in ("<think>", "Hm.", "</think>", "Yes.")]
    reply = await serve("chat", Raw([*chunks, chunk({}, "stop")])).ask()
    assert (reply.reasoning, reply.text) == ("Hm.", "Yes.")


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
