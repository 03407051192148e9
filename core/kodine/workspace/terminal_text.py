"""Turns what a program writes for a terminal into the text that a person would see there."""

import re

_ESCAPE = re.compile(
    r"\x1b\[[0-?]*+[ -/]*+[@-~]"  # Colours and cursor movements.
    r"|\x1b[\]PX^_][^\x07\x1b\n]*+(?:\x07|\x1b\\)"  # Links, titles and other strings.
    r"|\x1b[ -/]*+[0-~]"  # Character sets and modes.
    r"|[\x07\x0e\x0f]"
)
_REDRAW = re.compile(rb"\r[^\r\n]")
# A coloured line of a file with Windows line endings has colour codes after its carriage return.
_COLOURS_AFTER_RETURN = re.compile(r"\r(?:\x1b\[[\d;:]*m(?:\x1b\[K)?)++$", re.MULTILINE)
_OVERWRITTEN = re.compile(r"[^\r\n]\r++[^\r\n]")
_LONGEST_FRAME_BYTES = 4096


def plain_text(text: str) -> str:
    """Without escape sequences, and with only the last frame of each line that was redrawn."""
    if "\r" in text:
        lines = _COLOURS_AFTER_RETURN.sub("\r", text).split("\n")
        text = "\n".join(map(_last_frame, lines))
    text = without_escapes(text)
    return _after_backspaces(text) if "\b" in text else text


def has_overwritten_text(text: str) -> bool:
    """Whether `plain_text` would leave out characters that come before a carriage return."""
    return "\r" in text and bool(_OVERWRITTEN.search(without_escapes(text)))


def without_escapes(text: str) -> str:
    return _ESCAPE.sub("", text)


def last_line_of(output: bytes) -> str:
    lines = plain_text(output.decode(errors="replace")).strip().splitlines()
    return lines[-1][-200:] if lines else ""


class RedrawFilter:
    """Drops the middle frames of redrawn lines from a stream, so that they use up no room.

    A line's first frame has passed before a carriage return shows what it is. `plain_text`
    removes that one.
    """

    def __init__(self) -> None:
        self.held = b""
        """The latest frame of the unfinished line, which a later one may still replace."""
        self.dropped = 0

    def feed(self, chunk: bytes) -> bytes:
        data, self.held = self.held + chunk, b""
        if _REDRAW.search(data):
            data = b"\n".join(map(self._first_and_last_frame, data.split(b"\n")))
        start = data.find(b"\r", data.rfind(b"\n") + 1)
        if start >= 0 and len(data) - start <= _LONGEST_FRAME_BYTES:
            data, self.held = data[:start], data[start:]
        return data

    def release(self) -> bytes:
        held, self.held = self.held, b""
        return held

    def _first_and_last_frame(self, line: bytes) -> bytes:
        first, *frames = line.rstrip(b"\r").split(b"\r")
        if len(frames) < 2:
            return line
        self.dropped += sum(map(bool, frames[:-1]))
        return first + b"\r" + frames[-1] + b"\r" * line.endswith(b"\r")


def _last_frame(line: str) -> str:
    drawn = line.rstrip("\r")
    # A line that only ends in a carriage return is from a file with Windows line endings.
    return drawn.rpartition("\r")[2] if "\r" in drawn else line


def _after_backspaces(text: str) -> str:
    kept: list[str] = []
    for character in text:
        if character != "\b":
            kept.append(character)
        elif kept and kept[-1] != "\n":
            kept.pop()
    return "".join(kept)
