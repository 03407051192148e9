import sys
from pathlib import Path

import pytest

from support.command import eventually


class Small:
    """The settings of a small server, and what it has noted."""

    def __init__(self, log):
        self.log = log
        self.command = [sys.executable, str(Path(__file__).with_name("small_server.py")), str(log)]
        self.entry = {"type": "local", "command": self.command}

    @property
    def lines(self):
        return self.log.read_text().splitlines() if self.log.exists() else []

    def pids(self):
        """Of its latest start: its own, and that of a program which it started."""
        starts = eventually(lambda: [line for line in self.lines if line.startswith("start")])
        return [int(pid) for pid in starts[-1].split()[1:]]


@pytest.fixture
def small(tmp_path):
    return Small(tmp_path / "small.log")
