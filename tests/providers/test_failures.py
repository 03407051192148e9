import socket
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import anyio
import pytest

from kodine.errors import ContextOverflowError, ModelError, NoModelError
from kodine.events import Notice, TextDelta
from support.scripted_model import HANG_UP, Failure, Raw, Reply, chunk

pytestmark = pytest.mark.anyio

AT_ONCE = {"Retry-After": "0"}


def error(status, headers=AT_ONCE, **fields):
    return Failure(status, {"error": fields}, headers)


def with_fallback(served, other):
    served.config["provider"] |= other.config["provider"]
    served.config["fallback_models"] = [other.model]


async def ask_until(served, kind):
    """Cancels the request at its first event of this kind."""
    with anyio.CancelScope() as scope:

        async def emit(event):
            served.events.append(event)
            if isinstance(event, kind):
                scope.cancel()

        served.emit = emit
        await served.ask()
    del served.emit
    assert scope.cancelled_caught


async def test_a_rate_limit_is_retried_visibly(serve, wire):
    served = serve(wire, Failure(429, "Slow down", AT_ONCE), "Hi")
    assert (await served.ask()).text == "Hi"
    assert served.notices == [f"{served.model} is rate limited (Slow down). Retrying in 0 s."]


async def test_five_failures_are_final(serve, wire):
    served = serve(wire, Failure(500, "Broken", AT_ONCE))
    with pytest.raises(ModelError, match=r"failed \(Broken\). It was tried 5 times"):
        await served.ask()
    assert (len(served.server.requests), len(served.notices)) == (5, 4)


@pytest.mark.parametrize("as_date", [False, True])
async def test_the_wait_is_the_servers_and_can_be_cancelled(serve, as_date):
    date = format_datetime(datetime.now(UTC) + timedelta(seconds=240), usegmt=True)
    served = serve("chat", Failure(429, headers={"Retry-After": date if as_date else "240"}))
    await ask_until(served, Notice)
    assert served.notices[0].endswith("Retrying in 4 minutes.")
    assert len(served.server.requests) == 1


@pytest.mark.parametrize(
    ("wire", "failure", "words"),
    [
        ("chat", Failure(429, headers={"Retry-After": "10800"}), "a wait of 3 hours"),
        ("responses", error(429, code="insufficient_quota", message="Pay"), "used up"),
        ("anthropic", error(400, message="Your credit balance is too low"), "used up"),
        ("openrouter", error(402, code=402, message="Add credits"), "used up"),
        (
            "google",
            error(429, {}, details=[{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]),
            "used up",
        ),
        ("ollama", Failure(400, {"error": "m does not support tools"}), "that can call tools"),
        ("chat", Failure(401, "Bad key"), "provider.local.options.apiKey"),
        ("chat", Failure(404, "No such model"), "kodine models"),
        ("chat", Failure(400, "Bad\x1b[2J\nfield"), r"rejected the request \(Bad\[2J field\)"),
    ],
)
async def test_hopeless_failures_are_not_retried(serve, wire, failure, words):
    served = serve(wire, failure)
    with pytest.raises(ModelError, match=words):
        await served.ask()
    assert len(served.server.requests) == 1


OVERFLOWS = [
    ("chat", error(400, code="context_length_exceeded", message="Too long")),
    ("chat", error(400, type="exceed_context_size_error", message="Too long")),
    ("chat", error(500, message="Context size has been exceeded.")),
    ("chat", error(400, message="This model's maximum context length is 4096 tokens")),
    ("chat", Failure(413, "Payload too large")),
    ("chat", Raw([{"error": {"message": "the request exceeds the available context size"}}])),
    ("responses", error(400, message="Your input exceeds the context window of this model.")),
    ("responses", Raw([{"type": "error", "code": "context_length_exceeded", "message": "Long"}])),
    ("anthropic", error(400, message="prompt is too long: 210000 tokens > 200000 maximum")),
    ("google", error(400, message="The input token count (9) exceeds the maximum allowed (8).")),
    ("openrouter", error(400, code=400, message="This endpoint's maximum context length is 8")),
    ("ollama", Failure(400, {"error": "the input length exceeds the context length"})),
]


@pytest.mark.parametrize(("wire", "failure"), OVERFLOWS)
async def test_overflow_is_neither_retried_nor_passed_on(serve, wire, failure):
    served, spare = serve(wire, failure), serve("chat", "Hi", model="spare/model")
    with_fallback(served, spare)
    with pytest.raises(ContextOverflowError):
        await served.ask()
    assert (len(served.server.requests), spare.server.requests) == (1, [])


async def test_a_token_rate_limit_is_not_overflow(serve):
    limit = error(429, message="Tokens per minute: reduce the length of the messages")
    assert (await serve("chat", limit, "Hi").ask()).text == "Hi"


async def test_a_cut_stream_is_not_success(serve, wire):
    served = serve(wire, Reply("Half", calls=[("read_file", {})], cut=True), "Whole")
    reply = await served.ask()
    assert (reply.text, reply.calls) == ("Whole", ())
    assert "was cut off" in served.notices[0]


@pytest.mark.parametrize("events", [[HANG_UP], []])
async def test_a_stream_with_nothing_in_it_is_retried(serve, wire, events):
    served = serve(wire, Raw(events), "Whole")
    assert (await served.ask()).text == "Whole"
    assert len(served.notices) == 1


@pytest.mark.parametrize(
    ("wire", "events"),
    [
        ("chat", [chunk({"content": "Half"}), HANG_UP]),
        ("chat", [chunk({"content": "Half"}), '{"choices": [{"del']),
        ("chat", [chunk({"content": "Half"}), {"error": {"message": "Worker died"}}]),
        ("chat", [chunk({"content": "Half"}, "error")]),
        ("chat", [{"choices": [{"delta": {"tool_calls": "nonsense"}}]}]),
        ("anthropic", [{"type": "error", "error": {"type": "overloaded_error", "message": "x"}}]),
        ("ollama", [{"error": "the runner stopped"}]),
    ],
)
async def test_a_broken_stream_is_retried(serve, wire, events):
    served = serve(wire, Raw(events), "Whole")
    assert (await served.ask()).text == "Whole"
    assert len(served.notices) == 1


async def test_a_silent_stream_times_out(serve, wire, stall):
    served = serve(wire, Reply("Half", stall=stall), options={"idleTimeout": 0.1})
    with pytest.raises(ModelError, match=r"sent nothing for 0.1 s.*idleTimeout"):
        await served.ask()


async def test_a_stream_can_be_cancelled_and_the_client_used_again(serve, wire, stall):
    served = serve(wire, Reply("Half", stall=stall), "Whole")
    await ask_until(served, TextDelta)
    assert (await served.ask()).text == "Whole"
    assert served.notices == []


async def test_a_server_that_is_down_is_named(serve):
    served = serve("chat", "Hi")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        served.config["provider"]["local"]["options"]["baseURL"] = f"http://me:hunter2@{address}"
        with pytest.raises(ModelError, match=f"Could not reach local/scripted at {address}"):
            await served.ask()


async def test_a_web_page_is_not_taken_for_a_model(serve):
    served = serve("chat", Raw(["<html>"]))
    served.server.content_type = "text/html; charset=utf-8"
    with pytest.raises(ModelError, match=r"serves a web page.*baseURL"):
        await served.ask()


async def test_a_proxy_is_not_used_for_this_machines_servers(serve, monkeypatch):
    served, proxy = serve("chat", "Direct"), serve("chat", "Proxied").server
    monkeypatch.setenv("http_proxy", proxy.base_url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    assert (await served.ask()).text == "Direct"


async def test_errors_never_quote_credentials(serve, wire):
    options = {"apiKey": "sk-first-secret", "headers": {"X-Team": "Bearer second-secret"}}
    echo = "Got sk-first-secret and second-secret"
    served = serve(wire, Failure(500, echo, AT_ONCE), Failure(401, echo), options=options)
    with pytest.raises(ModelError, match=r"Got \[hidden\] and \[hidden\]") as caught:
        await served.ask()
    assert "secret" not in served.notices[0]
    assert caught.value.__cause__ is caught.value.__context__ is None


async def test_fallbacks_are_tried_in_order(serve):
    served, spare = serve("chat", Failure(402)), serve("anthropic", "From the spare")
    with_fallback(served, spare)
    served.config["fallback_models"][:0] = [served.model, "nowhere/model"]
    reply = await served.ask()
    assert (reply.text, reply.model) == ("From the spare", spare.model)
    assert [notice.split("Falling back to ")[1] for notice in served.notices] == [
        "nowhere/model.",
        f"{spare.model}.",
    ]


async def test_every_failure_is_reported_when_all_models_fail(serve):
    served = serve("chat", Failure(402))
    served.config["fallback_models"] = ["nowhere/model"]
    with pytest.raises(ModelError, match=r"(?s)used up.*nowhere is unknown") as caught:
        await served.ask()
    assert not isinstance(caught.value, NoModelError)
