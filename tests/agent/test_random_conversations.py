"""Whatever a conversation has been through, its next prompt reaches the model on every service."""

from contextlib import ExitStack

import anyio
import pytest

from support.random_conversation import RandomConversation
from support.services import SERVICES
from support.stage import talking

pytestmark = pytest.mark.anyio

QUICK_SEEDS = (0,)
SEEDS = [
    pytest.param(seed, marks=() if seed in QUICK_SEEDS else pytest.mark.thorough)
    for seed in range(36)
]


@pytest.mark.parametrize("seed", SEEDS)
async def test_the_next_prompt_succeeds_on_every_service(root, seed):
    # Hundreds of tools make each request slow.
    tool_counts = (0,) if seed in QUICK_SEEDS else (0, 0, 0, 120, 520)
    with ExitStack() as servers, anyio.fail_after(600):
        conversation = RandomConversation(seed, root, servers, tool_counts)
        try:
            for sitting in range(2):
                async with talking(
                    root, on_event=conversation.on_event, latest=sitting > 0
                ) as talk:
                    conversation.talk = talk
                    await conversation.read_text()
                    for _ in range(8):
                        await conversation.act()
                conversation.log.append("reopen")
            async with talking(root, on_event=conversation.on_event, latest=True) as talk:
                conversation.talk = talk
                for service in conversation.random.sample(list(SERVICES), len(SERVICES)):
                    await conversation.switch_model(service)
                    await conversation.call_odd_tool()
        finally:
            print(*conversation.log, dict(conversation.seen))
