import pytest

from support import simple_shell
from support.systems import HAS_BASH


@pytest.fixture(autouse=True)
def simple_lines(tmp_path, monkeypatch):
    if not HAS_BASH:
        simple_shell.install(tmp_path / "simple-shell", monkeypatch)
