from functools import partial

import pytest

from kodine import host
from kodine.index.deadline import TimeLimits
from kodine_cli.hook import clients


@pytest.fixture(autouse=True)
def same_on_every_machine(monkeypatch):
    """The tests' lines are written for bash, and a slow machine must not cut a check short."""
    monkeypatch.setattr(clients, "_USUAL_SHELL", "shell")
    patient = partial(host.open_host, limits=TimeLimits(after_write=60))
    monkeypatch.setattr(host, "open_host", patient)


@pytest.fixture(autouse=True)
def started_in_the_project(root, monkeypatch):
    """Clients start their hooks in the project."""
    monkeypatch.chdir(root)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
