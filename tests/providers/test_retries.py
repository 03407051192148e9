"""Which class a failure gets, how long it is retried, and when a fallback takes over."""

import json

import anyio
import pytest
from pydantic_ai import exceptions

from kodine.errors import ModelError
from kodine.events import ReplyRestarted, TextDelta
from kodine.providers.failures import server_failure
from kodine.providers.library_failures import library_failure
from support.scripted_model import Failure, Reply

pytestmark = pytest.mark.anyio

DAILY = [{"violations": [{"quotaId": "RequestsPerDayPerProject"}]}]
FLAGGED = {"reasons": ["violence"], "flagged_input": "..."}
ERRORS = [
    (400, {"message": "The input (9) is longer than the model's context length (8)."}, "overflow"),
    (400, {"message": "However, the model's context length is only 8 tokens"}, "overflow"),
    (400, {"message": "prompt token count of 9 exceeds the limit of 8"}, "overflow"),
    (400, {"message": "Too many input tokens: input tokens exceeded"}, "overflow"),
    (400, {"message": "Input is too long for requested model."}, "overflow"),
    (400, {"message": "Provider error", "metadata": {"raw": "prompt is too long"}}, "overflow"),
    (400, {"message": "image exceeds 5 MB maximum"}, "rejected"),
    (413, {"message": "The image is too large"}, "rejected"),
    (400, {"message": "Invalid schema for 'coupon': 'usage_limit', 'perDay'"}, "rejected"),
    (400, {"code": "usage_limit_reached"}, "quota"),
    (429, {"code": "credit_balance_exhausted"}, "quota"),
    (429, {"code": "1308", "message": "Usage limit reached for 5 hour"}, "quota"),
    (429, {"code": "1302", "message": "High concurrency"}, "rate_limit"),
    (429, {"type": "exceeded_current_quota_error"}, "quota"),
    (429, {"status": "RESOURCE_EXHAUSTED", "details": DAILY}, "quota"),
    (429, {"status": "RESOURCE_EXHAUSTED"}, "rate_limit"),
    (403, {"code": 403, "message": "Flagged", "metadata": FLAGGED}, "rejected"),
    (403, {"message": "Forbidden"}, "credentials"),
    (
        400,
        {"status": "INVALID_ARGUMENT", "details": [{"reason": "API_KEY_INVALID"}]},
        "credentials",
    ),
    (400, {"code": "content_filter"}, "rejected"),
    (400, {"code": "model_not_found"}, "not_found"),
    (405, {"status": 405, "code": ["odd"], "type": {}}, "rejected"),
    (408, {}, "server"),
    (502, {}, "server"),
    (503, {"message": "Loading model"}, "overloaded"),
    (529, {}, "overloaded"),
    (None, {"type": "overloaded_error"}, "overloaded"),
    (None, {"code": "rate_limit_exceeded"}, "rate_limit"),
    (None, {"code": 401}, "credentials"),
    (None, {"type": "invalid_request_error"}, "rejected"),
    (None, {"message": "Worker died"}, "server"),
]


@pytest.fixture
def waits(monkeypatch):
    """The seconds of each sleep, none of which really passes."""
    seconds = []

    async def sleep(delay):
        if delay:
            seconds.append(delay)
        await anyio.lowlevel.checkpoint()

    monkeypatch.setattr(anyio, "sleep", sleep)
    return seconds


def with_spare(serve, served, *answers):
    spare = serve("chat", *answers, model="spare/model")
    served.config["provider"] |= spare.config["provider"]
    served.config["fallback_models"] = [spare.model]
    return spare


@pytest.mark.parametrize(("status", "error", "kind"), ERRORS)
async def test_both_stacks_give_an_error_the_same_class(status, error, kind):
    body = {"error": error}
    if status:
        raised = exceptions.ModelHTTPError(status, "model", body)
    else:
        raised = exceptions.ModelAPIError("model", "It failed", body=body)
    assert ((await server_failure(status, body)).kind, library_failure(raised).kind) == (kind, kind)


@pytest.mark.parametrize(
    "raw",
    [
        "Its words",
        {"error": {"message": "Its words"}},
        json.dumps({"type": "error", "error": {"type": "invalid", "message": "Its words"}}),
        json.dumps([{"error": {"code": 400, "message": "Its words"}}]),
    ],
)
async def test_the_makers_words_are_taken_out_of_openrouters_error(raw):
    body = {"error": {"message": "Provider returned error", "metadata": {"raw": raw}}}
    assert (await server_failure(400, body)).detail == "Its words"


@pytest.mark.parametrize(
    ("status", "category", "kind"),
    [
        (400, exceptions.ModelQuotaExceededError, "quota"),
        (400, exceptions.ModelNotFoundError, "not_found"),
        (403, exceptions.ModelUnavailableError, "overloaded"),
        (424, exceptions.ModelServerError, "server"),
    ],
)
def test_the_librarys_class_wins_over_bedrocks_status(status, category, kind):
    body = {"Error": {"Code": "SomeException", "Message": "Its words"}, "ResponseMetadata": {}}
    raised = exceptions.ModelHTTPError.for_category(
        category, status_code=status, model_name="model", body=body
    )
    failure = library_failure(raised)
    assert (failure.kind, failure.detail) == (kind, "Its words")


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "1"}])
@pytest.mark.parametrize(("wire", "status"), [("chat", 429), ("chat", 503), ("anthropic", 529)])
async def test_a_busy_model_is_tried_visibly_for_over_a_minute(serve, waits, wire, status, headers):
    served = serve(wire, Failure(status, "Busy", headers))
    with pytest.raises(ModelError, match=r"\(Busy\). It was tried \d times"):
        await served.ask()
    assert 60 < sum(waits) < 120
    assert len(served.notices) == len(waits) == len(served.server.requests) - 1


async def test_long_waits_do_not_add_up_without_end(serve, waits):
    with pytest.raises(ModelError, match="tried 3 times"):
        await serve("chat", Failure(429, headers={"Retry-After": "200"})).ask()
    assert waits == [200, 200]


async def test_a_fallback_takes_over_soon_and_then_at_once(serve, waits):
    served = serve("chat", *[Failure(529)] * 6, "Back", Failure(529), "Still here")
    with_spare(serve, served, "Spare")
    assert ((await served.ask()).text, sum(waits)) == ("Spare", 7.5)
    assert ((await served.ask()).text, sum(waits)) == ("Spare", 7.5)
    assert (await served.ask()).text == "Back"
    assert ((await served.ask()).text, sum(waits)) == ("Still here", 8)


async def test_a_fallback_that_fails_does_not_cost_the_full_wait(serve, waits):
    served = serve("chat", *[Failure(429, headers={"Retry-After": "40"})] * 2, "At last")
    with_spare(serve, served, Failure(402))
    assert ((await served.ask()).text, waits) == ("At last", [40])
    assert served.notices[0].endswith("Falling back to spare/model.")
    assert served.notices[1].endswith(f"Going back to {served.model}.")


async def test_when_all_are_busy_the_first_gets_the_full_wait(serve, waits):
    served = serve("chat", Failure(529))
    spare = with_spare(serve, served, Failure(529))
    with pytest.raises(ModelError, match=r"(?s)Every model failed.*tried 9 times.*spare/model"):
        await served.ask()
    assert (len(served.server.requests), len(spare.server.requests)) == (5 + 9, 5)


async def test_only_a_reply_that_was_shown_is_withdrawn(serve, waits):
    half = Reply("Half", cut=True)
    served = serve("chat", Failure(500), half, Failure(500), half, half)
    with_spare(serve, served, "Whole")
    await served.ask()
    shown = [event for event in served.events if isinstance(event, TextDelta | ReplyRestarted)]
    assert shown == [TextDelta("Half"), ReplyRestarted()] * 3 + [TextDelta("Whole")]
