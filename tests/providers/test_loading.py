"""Loading a library on a thread."""

import gc
import threading

import pytest

from kodine.workspace.loading import load

pytestmark = pytest.mark.anyio


async def test_the_collector_rests_only_while_a_library_loads():
    assert await load(gc.isenabled) is False
    with pytest.raises(ModuleNotFoundError):
        await load(__import__, "a_library_that_is_absent")
    assert gc.isenabled()


async def test_an_exit_does_not_wait_for_a_library():
    assert (await load(threading.current_thread)).daemon
