"""A request that is refused for one item is mended and sent again, in any API and any wording."""

import base64
import json
from dataclasses import asdict, replace

import pytest
from pydantic import TypeAdapter

from kodine.errors import ModelError
from kodine.events import TextDelta, ToolCall
from kodine.providers.messages import AssistantMessage, ToolMessage, ToolSchema, UserMessage
from kodine.providers.models import Models
from support.pictures import attached, picture, pictures_in
from support.scripted_model import Failure, Raw, Reply, chunk

pytestmark = pytest.mark.anyio

UNKNOWN = Failure(400, "Computer says no")
STALE = Failure(400, "messages.1.content.0: The block is bound to a different conversation.")
FLAGGED = Failure(400, "The prompt triggered the content management policy.")
BAD_WIDTH = 13


def refusing(served, is_at_fault, failure=UNKNOWN, answer="Done."):
    served.server.respond = lambda request: failure if is_at_fault(request) else answer
    return served


def stored(reply):
    """The reply as the store gives it back."""
    return TypeAdapter(AssistantMessage).validate_json(json.dumps(asdict(reply)))


def showing(*widths):
    return UserMessage("Look.", tuple(attached(picture((width, 8))) for width in widths))


def widths_in(request):
    return [image.width for image in pictures_in(request)]


def step(number, result="fine", arguments=()):
    call = ToolCall(f"c{number}", "read_file", dict(arguments))
    return AssistantMessage(calls=(call,)), ToolMessage(call.id, call.name, result)


def upstream(count, **special):
    usual = {"type": "object", "properties": {"id": {"type": "string"}}}
    names = (f"crm_tool{number}" for number in range(count))
    return [ToolSchema(name, "Does it.", special.get(name, usual), True) for name in names]


def tools_in(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


@pytest.mark.parametrize("widths", [(8, BAD_WIDTH), (8, 9, BAD_WIDTH, 10, 11)])
async def test_only_the_refused_image_is_left_out_and_it_stays_out(serve, wire, widths):
    served = refusing(serve(wire, ""), lambda request: BAD_WIDTH in widths_in(request))
    reply = await served.ask(showing(*widths))
    good = [width for width in widths if width != BAD_WIDTH]
    assert widths_in(served.sent) == good
    assert [event.text for event in served.events if isinstance(event, TextDelta)] == ["Done."]
    [notice] = served.notices
    assert "Computer says no" in notice and "without the image in your message" in notice

    served.models, before = Models(), len(served.server.requests)
    await served.ask(showing(*widths), stored(reply), showing(20))
    await served.models.aclose()
    assert [widths_in(request) for request in served.server.requests[before:]] == [[*good, 20]]


@pytest.mark.parametrize(
    "failure",
    [
        UNKNOWN,
        Failure(400, "image dimensions exceed 1200 pixels"),
        Failure(413, "Entity Too Large"),
    ],
)
async def test_an_image_is_made_smaller_before_it_is_left_out(serve, failure):
    served = refusing(serve("chat", ""), lambda request: max(widths_in(request)) > 1200, failure)
    await served.ask(UserMessage("Look.", (attached(picture((1600, 800))),)))
    assert widths_in(served.sent) == [1024] and "scaled to 1024x512" in served.sent_text


@pytest.mark.parametrize(
    "failure", [UNKNOWN, Failure(400, "At most 3 image(s) may be provided in one prompt.")]
)
async def test_the_oldest_images_give_way_to_a_limit(serve, failure):
    served = refusing(serve("chat", ""), lambda request: len(widths_in(request)) > 3, failure)
    await served.ask(showing(1, 2, 3, 4, 5, 6))
    assert widths_in(served.sent) == [4, 5, 6] and len(served.notices) == 1


async def test_a_server_error_about_an_image_is_a_refusal(serve):
    served = serve("ollama", "Done.")
    served.server.expect("image_corrupt")
    assert (await served.ask(UserMessage("Look.", (attached(b"no image"),)))).text == "Done."
    assert len(served.server.requests) == 2


@pytest.mark.filterwarnings(
    "error::pydantic_ai.models.anthropic.AnthropicStaleThinkingBlockWarning"
)
@pytest.mark.parametrize("failure", [STALE, UNKNOWN])
@pytest.mark.parametrize(
    ("wire", "model"),
    [
        ("openrouter", "openrouter/anthropic/claude-sonnet-5.5"),
        ("anthropic", "anthropic/claude-sonnet-5-5"),
        ("responses", None),
    ],
)
async def test_stale_reasoning_stays_out_and_fresh_reasoning_goes_back(serve, wire, model, failure):
    old, fresh = (base64.b64encode(word).decode() for word in (b"old mark!", b"new mark!"))
    served = serve(wire, Reply("Planned.", "Hm.", signature=old), model=model)
    history = [UserMessage("Hello"), await served.ask(), UserMessage("Build.")]
    answer = Reply("Built.", "So.", signature=fresh)
    refusing(served, lambda request: old in str(request), failure, answer)
    history += [stored(await served.ask(*history)), UserMessage("More.")]
    await served.ask(*history)
    # Unknown words cost a trial, and a check that the refusal was no passing one.
    assert len(served.server.requests) == (4 if failure is STALE else 6)
    assert fresh in served.sent_text and "Planned." in served.sent_text
    assert sum("without the reasoning" in notice for notice in served.notices) == 1


async def test_the_one_refused_tool_among_many_is_found(serve):
    served = refusing(serve("chat", ""), lambda request: "crm_tool77" in tools_in(request))
    reply = await served.ask(tools=upstream(100))
    assert len(tools_in(served.sent)) == 99 and len(served.server.requests) < 20
    before = len(served.server.requests)
    await served.ask(UserMessage("Hello"), reply, UserMessage("More"), tools=upstream(100))
    assert len(served.server.requests) == before + 1
    assert [notice.rpartition("again ")[2] for notice in served.notices] == ["without crm_tool77."]


@pytest.mark.parametrize(
    "words",
    [
        "tools.3.custom.input_schema: JSON schema is invalid",
        "* GenerateContentRequest.tools[0].function_declarations[3].parameters: bad",
        "Invalid schema for function 'crm_tool3': not a regex",
    ],
)
async def test_a_tool_that_the_refusal_names_gets_a_plain_schema(serve, words):
    odd = {"properties": {"id": {"type": "string", "pattern": "(?<odd)"}}}
    served = refusing(serve("chat", ""), lambda r: "(?<odd)" in str(r), Failure(400, words))
    await served.ask(tools=upstream(9, crm_tool3=odd))
    assert (len(served.server.requests), len(tools_in(served.sent))) == (2, 9)
    assert "plainer schema for crm_tool3" in served.notices[0]


async def test_tools_over_a_limit_are_left_out_by_name_but_not_one_in_use(serve):
    served = serve("chat", "Done.")
    served.server.expect("tool_count")
    used = AssistantMessage(calls=(ToolCall("c", "crm_tool141", {}),))
    for _ in range(2):
        result = ToolMessage("c", "crm_tool141", "fine")
        await served.ask(UserMessage("Go."), used, result, tools=upstream(142))
    assert [len(request["tools"]) for request in served.server.requests] == [142, 128, 128]
    assert "crm_tool141" in tools_in(served.sent)
    [notice] = served.notices
    assert "at most 128 tools, so 14 are left out: crm_tool127," in notice


async def test_a_refused_call_is_sent_as_text_and_the_others_stay_calls(serve):
    served = refusing(serve("chat", ""), lambda request: '"c2"' in json.dumps(request))
    await served.ask(UserMessage("Go."), *step(1), *step(2, "second", {"path": "b"}), *step(3))
    roles = [message["role"] for message in served.sent["messages"][1:]]
    assert roles == ["user", "assistant", "tool", "assistant", "user", "assistant", "tool"]
    assert "Result of read_file: second" in served.sent_text


async def test_a_flagged_prompt_fails_but_does_not_stop_the_next(serve):
    served = refusing(serve("chat", ""), lambda request: "forbidden" in str(request))
    history = [UserMessage("Hello"), await served.ask(), UserMessage("A forbidden word")]
    with pytest.raises(ModelError, match="Computer says no"):
        await served.ask(*history)
    await served.ask(*history, UserMessage("Something else"))
    assert "Hello" in served.sent_text and "Something else" in served.sent_text


async def test_several_faults_at_once_cost_only_their_own_items(serve):
    def respond(request):
        if BAD_WIDTH in widths_in(request) or "forbidden" in str(request):
            return UNKNOWN
        if "temperature" in request:
            return Failure(400, "Unsupported parameter: 'temperature'")
        return UNKNOWN if "crm_tool1" in tools_in(request) else "Done."

    served = serve("chat", "")
    served.server.respond = respond
    history = showing(8, BAD_WIDTH), *step(1, "forbidden"), *step(2, "harmless")
    reply = await served.ask(*history, tools=upstream(3))
    assert (widths_in(served.sent), tools_in(served.sent)) == ([8], ["crm_tool0", "crm_tool2"])
    assert "harmless" in served.sent_text and len(reply.changes) == 3


async def test_a_refusal_that_nothing_cures_reports_the_first_error_and_changes_nothing(serve):
    served = serve("chat", Failure(400, "first words"), Failure(400, "later words"))
    history = showing(1, 2, 3, 4, 5), *step(1), *step(2)
    with pytest.raises(ModelError, match="first words"):
        await served.ask(*history, tools=upstream(50))
    assert len(served.server.requests) == 6
    refusing(served, lambda request: False)
    await served.ask(*history, tools=upstream(50))
    assert (served.sent, served.notices) == (served.server.requests[0], [])


async def test_a_remedy_that_did_not_help_is_not_kept(serve):
    failure = Failure(400, "Only one of these is supported: temperature, or such an image")
    served = refusing(serve("chat", ""), lambda request: widths_in(request), failure)
    await served.ask(showing(8))
    assert "temperature" in served.sent


async def test_a_rate_limit_does_not_begin_the_search_again(serve):
    limited = Failure(429, headers={"Retry-After": "0"})
    served = serve("chat", UNKNOWN, "Tried.", limited, UNKNOWN, UNKNOWN, "Done.")
    await served.ask(showing(8))
    assert list(map(widths_in, served.server.requests)) == [[8], [], [8], [8], [8], []]


async def test_a_rate_limit_does_not_confirm_a_remedy(serve):
    limited = Failure(429, headers={"Retry-After": "0"})
    served = serve("chat", Failure(400, "Could not process image"), limited, "Done.")
    reply = await served.ask(showing(8, 9))
    assert (widths_in(served.sent), reply.changes) == ([8, 9], ())


@pytest.mark.parametrize("refusals", [1, 2])
async def test_a_passing_refusal_costs_no_item(serve, refusals):
    served = serve("chat", *[UNKNOWN] * refusals, "Done.")
    reply = await served.ask(showing(8), *step(1))
    assert (served.sent, served.notices, reply.changes) == (served.server.requests[0], [], ())


async def test_accepted_trials_are_counted_in_the_cost(serve):
    prices = {"scripted": {"cost": {"input": 1_000_000, "output": 0}}}
    served = refusing(serve("chat", "", models=prices), widths_in)
    reply = await served.ask(showing(8))
    assert reply.trials == 1 and reply.usage.cost == 2 * reply.usage.input_tokens > 0


async def test_a_content_policy_is_reported_and_not_searched_around(serve):
    served = serve("chat", "Done.")
    history = [showing(8), *step(1), await served.ask(), replace(showing(9), text="forbidden")]
    # Any change to the tools, the images or the history would get this past the filter.
    refusing(served, lambda request: request == served.server.requests[1], FLAGGED)
    with pytest.raises(ModelError, match="Reword your message"):
        await served.ask(*history, tools=upstream(3))
    assert len(served.server.requests) == 2

    refusing(served, lambda request: "forbidden" in str(request), FLAGGED)
    reply = await served.ask(*history, UserMessage("Something else"))
    assert (widths_in(served.sent), len(reply.changes)) == ([8, 9], 1)
    assert "content management policy" in served.notices[0]


async def test_the_user_is_told_each_time_that_a_refused_item_comes_again(serve):
    served = refusing(serve("chat", ""), lambda r: widths_in(r) or "forbidden" in str(r))
    history = [showing(8), *step(1, "forbidden")]
    history += [await served.ask(*history), showing(8)]
    history += [await served.ask(*history), UserMessage("Again."), *step(2, "forbidden")]
    await served.ask(*history)
    _, image, result = served.notices
    assert "refused that image before" in image and "refused that result before" in result


async def test_each_conversation_is_told_what_another_has_found_out(serve):
    blind = Failure(400, "This model does not support images.")
    served = refusing(serve("chat", ""), widths_in, blind)
    for conversation, widths in (("a", [8]), ("a", [8]), ("b", [8]), ("b", [8, 9])):
        await served.ask(showing(*widths), conversation=conversation)
    assert ["does not take images" in notice for notice in served.notices] == [True] * 3


async def test_a_limit_on_images_is_not_taken_for_blindness(serve):
    failure = Failure(400, "This model does not support images smaller than 14 pixels.")
    served = refusing(serve("chat", ""), lambda request: BAD_WIDTH in widths_in(request), failure)
    await served.ask(showing(BAD_WIDTH, 20))
    assert widths_in(served.sent) == [20]


async def test_calls_and_results_that_do_not_pair_up_are_repaired(serve):
    served = serve("chat", "Done.")
    calls = (ToolCall("same", "read_file", {}), ToolCall("same", "read_file", "{cut"))
    await served.ask(
        AssistantMessage(calls=calls),
        UserMessage("Meanwhile"),
        ToolMessage("same", "read_file", "first"),
        ToolMessage("lost", "read_file", "stray"),
        AssistantMessage("Cut off"),
    )
    assert [(m["role"], m.get("tool_call_id"), m["content"]) for m in served.sent["messages"]] == [
        ("system", None, "Be brief."),
        ("user", None, "Continue."),
        ("assistant", None, None),
        ("tool", "same", "first"),
        ("tool", "same_", "Error: This call has no result."),
        ("user", None, "Meanwhile\n\nResult of read_file: stray"),
        ("assistant", None, "Cut off"),
        ("user", None, "Continue."),
    ]


async def test_a_wrong_place_in_the_refusal_costs_no_good_tool(serve):
    failure = Failure(400, "Value at 'toolConfig.tools.3.member' failed to satisfy constraint")
    served = refusing(serve("chat", ""), lambda request: "crm_tool2" in tools_in(request), failure)
    await served.ask(tools=upstream(6))
    assert tools_in(served.sent) == [f"crm_tool{number}" for number in (0, 1, 3, 4, 5)]


async def test_reasoning_that_only_a_trial_made_stale_still_goes_back(serve):
    served = serve("anthropic", [("read_file", {})], model="anthropic/claude-sonnet-5-5")
    served.server.expect("thinking_stale")
    called = await served.ask(showing(8))
    refusing(served, lambda request: BAD_WIDTH in widths_in(request))
    result = ToolMessage(called.calls[0].id, "read_file", "Read.", images=showing(BAD_WIDTH).images)
    reply = await served.ask(showing(8), called, result)
    assert "thinking_stale" in served.server.refused
    assert [change.partition(":")[0] for change in reply.changes] == ["image"]


async def test_only_the_refused_level_of_effort_is_left_out(serve):
    failure = Failure(400, "Invalid value for reasoning_effort")
    served = refusing(serve("chat", ""), lambda r: r.get("reasoning_effort") == "low", failure)
    for level in ("low", "low", "high"):
        await served.ask(options={"reasoningEffort": level})
    sent = [request.get("reasoning_effort") for request in served.server.requests]
    assert sent == ["low", None, None, "high"]
    assert "does not take reasoningEffort=low" in served.notices[0]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Failure(400, "smol does not support tools"), "Choose a model that can call tools"),
        (Raw([chunk({"content": "So"}), {"error": {"code": 400, "message": "Halt"}}]), "Halt"),
    ],
)
async def test_no_item_is_sought_when_none_can_be_at_fault(serve, answer, words):
    served = serve("chat", answer)
    with pytest.raises(ModelError, match=words):
        await served.ask(showing(8), *step(1))
    assert len(served.server.requests) == 1
