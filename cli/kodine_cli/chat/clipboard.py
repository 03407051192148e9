"""Copies a reply, or one of its code blocks, to the user's clipboard."""

import base64

from markdown_it import MarkdownIt
from prompt_toolkit.output import Output

from kodine.errors import UsageError
from kodine.workspace.system.desktop import copy_to_clipboard
from kodine.workspace.text import printable, scrub

# Terminals drop or cut an OSC 52 sequence of over about 100,000 bytes, base64 included.
_MAX_TERMINAL_BYTES = 74_000


def code_blocks(reply: str) -> list[str]:
    """Each without its last line break, which would run a command as soon as it is pasted."""
    tokens = MarkdownIt().disable("inline").parse(reply)
    blocks = [token for token in tokens if token.type in ("fence", "code_block")]
    return [block.content.removesuffix("\n") for block in blocks]


async def copy_reply(reply: str, number: str, terminal: Output) -> str:
    """Copies the code block of that number, or with none the whole reply. Says what happened."""
    blocks = {str(place): block for place, block in enumerate(code_blocks(reply), 1)}
    choices = {0: "no code block", 1: "one code block, which /copy 1 copies"}.get(
        len(blocks), f"{len(blocks)} code blocks, which /copy 1 to /copy {len(blocks)} copy"
    )
    if number and number not in blocks:
        raise UsageError(f"The last reply has {choices}. /copy alone copies all of it.")
    text = scrub(blocks[number] if number else reply)
    report = await _copy(text, f"code block {number}" if number else "the reply", terminal)
    if blocks and not number:
        report += f" It has {choices}."
    plain = text.replace("\r\n", "\n")
    if printable(plain) != plain:
        report += " It holds control characters, so check it before you paste it into a shell."
    return report


async def _copy(text: str, what: str, terminal: Output) -> str:
    """A terminal never confirms OSC 52, so only a program's exit code counts as success."""
    data = text.encode()
    fits_terminal = len(data) <= _MAX_TERMINAL_BYTES
    if fits_terminal:
        terminal.write_raw(f"\x1b]52;c;{base64.b64encode(data).decode()}\x07")
        terminal.flush()
    if program := await copy_to_clipboard(text):
        return f"Copied {what} with {program}."
    if not fits_terminal:
        raise UsageError(
            "Nothing was copied: no clipboard program worked, and the text is too long to send "
            "through the terminal. /export writes the conversation to a file."
        )
    return f"Sent {what} to the terminal's clipboard. Not every terminal allows that, so check."
