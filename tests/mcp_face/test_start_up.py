"""What a server loads before it can list its tools."""

import subprocess
import sys

import pytest


@pytest.mark.thorough
def test_the_agents_loop_waits_for_a_first_turn():
    program = "import sys, kodine_mcp.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "kodine.host" in loaded
    assert "kodine.agent.loop" not in loaded
    assert "kodine.providers.connection" not in loaded
