"""What an editor chooses when it opens a session: more folders, and a system prompt."""

import os
from dataclasses import dataclass
from pathlib import Path

from acp import schema

from kodine.errors import UsageError
from kodine.workspace.spelling import chosen_path
from kodine.workspace.system import pathnames

_MAX_FOLDERS = 64
OpeningRequest = (
    schema.NewSessionRequest
    | schema.LoadSessionRequest
    | schema.ResumeSessionRequest
    | schema.ForkSessionRequest
)


@dataclass(frozen=True)
class SessionSetup:
    """One request's choices. Nothing is carried over from an earlier request."""

    directories: tuple[str, ...] = ()
    """The additional folders, in the editor's order and spelling."""
    prompt: str = ""
    prompt_overrides: bool = False

    @classmethod
    def of(cls, request: OpeningRequest) -> "SessionSetup":
        """Raises UsageError if any part cannot be honoured."""
        directories = tuple(request.additional_directories or ())
        if len(directories) > _MAX_FOLDERS:
            raise UsageError(f"Give at most {_MAX_FOLDERS} additionalDirectories.")
        for directory in directories:
            if not (pathnames.isabs(directory) and os.path.isdir(directory)):
                raise UsageError(
                    f"additionalDirectories: {directory!r} is not the absolute path of a folder."
                )
        prompt = request.system_prompt
        if prompt is None:
            return cls(directories)
        if prompt.mode not in ("append", "override"):
            raise UsageError(f'systemPrompt.mode is "append" or "override", not {prompt.mode!r}.')
        texts = [part.text for part in prompt.content if isinstance(part, schema.TextContentBlock)]
        if not texts or len(texts) < len(prompt.content):
            raise UsageError("systemPrompt.content must hold text blocks, and no others.")
        return cls(directories, "\n\n".join(texts), prompt.mode == "override")

    def folders_beside(self, project: Path) -> tuple[Path, ...]:
        """The real additional folders, without those that the project already holds."""
        folders = dict.fromkeys(map(chosen_path, self.directories))
        return tuple(folder for folder in folders if not folder.is_relative_to(project))
