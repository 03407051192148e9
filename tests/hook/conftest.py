import pytest


@pytest.fixture(autouse=True)
def started_in_the_project(root, monkeypatch):
    """Clients start their hooks in the project."""
    monkeypatch.chdir(root)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
