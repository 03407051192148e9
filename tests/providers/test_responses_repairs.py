"""What local servers leave out of a Responses stream."""

import pytest

from support.scripted_model import Raw

pytestmark = pytest.mark.anyio


async def test_a_reply_with_null_for_its_output_is_an_empty_reply(serve):
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "smol"}
    usage = {"input_tokens": 9, "output_tokens": 2}
    begun = response | {"status": "in_progress", "output": []}
    ended = response | {"status": "completed", "output": None, "usage": usage}
    events = [
        {"type": "response.created", "response": begun},
        {"type": "response.completed", "response": ended},
    ]
    reply = await serve("responses", Raw(events), model="own/smol", api="responses").ask()
    assert (reply.text, reply.calls, reply.usage.output_tokens) == ("", (), 2)
