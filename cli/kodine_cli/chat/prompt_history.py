"""The prompts that a user has sent in a project, saved for Up and for the history search."""

import logging
from pathlib import Path
from typing import Any

from prompt_toolkit.history import History

from kodine.errors import StoreError
from kodine.workspace.storage import Record, project_data

MAX_PROMPTS = 500
MAX_PROMPT_CHARACTERS = 10_000

log = logging.getLogger(__name__)


class PromptHistory(History):
    """Only `save` reaches the disk, so a draft that was cleared is forgotten when the chat ends."""

    def __init__(self, root: Path) -> None:
        super().__init__()
        self._record = Record(project_data(root) / "prompts.json", version=1)
        self._is_usable = True

    def load_history_strings(self) -> list[str]:
        try:
            return _prompts(self._record.read())[::-1]
        except StoreError as error:
            self._give_up(error)
            return []

    def store_string(self, string: str) -> None:
        pass

    def save(self, prompt: str) -> None:
        """Adds it to what is on disk now, which another chat may have added to."""
        if len(prompt) > MAX_PROMPT_CHARACTERS or not self._is_usable:
            return

        def add(content: dict[str, Any]) -> dict[str, Any]:
            others = [saved for saved in _prompts(content) if saved != prompt]
            return {"prompts": [*others, prompt][-MAX_PROMPTS:]}

        try:
            self._record.update(add)
        except StoreError as error:
            self._give_up(error)

    def _give_up(self, error: StoreError) -> None:
        self._is_usable = False
        log.warning("The history of prompts is not saved. %s", error)


def _prompts(content: dict[str, Any]) -> list[str]:
    saved = content.get("prompts")
    return [text for text in saved if isinstance(text, str)] if isinstance(saved, list) else []
