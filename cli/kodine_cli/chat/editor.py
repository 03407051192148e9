"""Opens the draft in the user's own editor."""

import logging

import click
from prompt_toolkit.application import run_in_terminal
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document

from kodine.workspace.system.desktop import editor_command

log = logging.getLogger(__name__)


async def edit_draft(draft: Buffer) -> None:
    """Uses $VISUAL or $EDITOR. What was saved becomes the draft, and is not sent.

    `Buffer.open_in_editor` is not used, because it says nothing when the editor fails.
    """
    text = draft.text
    try:
        editor = editor_command()
        edited = await run_in_terminal(
            lambda: click.edit(text, editor, extension=".md", require_save=False), in_executor=True
        )
    except (click.ClickException, ValueError) as error:
        log.warning("The draft is unchanged. %s. VISUAL or EDITOR names the editor.", error)
        return
    draft.document = Document((edited or "").rstrip("\n"))
