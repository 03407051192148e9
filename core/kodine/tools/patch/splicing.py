"""Applies hunks to text. Context lines are never rewritten, so all their bytes stay."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from kodine.errors import ToolError
from kodine.tools.files.endings import usual_ending, with_endings_of
from kodine.tools.patch.hunks import Hunk, Line
from kodine.tools.patch.placing import Placer
from kodine.workspace.text import split_lines


@dataclass(frozen=True)
class Patched:
    text: str
    first_line: int
    notes: Sequence[str]


@dataclass(frozen=True)
class _Splice:
    start: int
    end: int
    text: str


def new_file_text(name: str, hunks: Sequence[Hunk]) -> str:
    lines = [line for hunk in hunks for line in hunk.lines]
    if any(line.sign != "+" and line.text.strip("\r") for line in lines):
        raise ToolError(f"{name} is a new file, so each of its lines must start with +.")
    text = "".join(f"{line.text}\n" for line in lines if line.sign != "-")
    return text[:-1] if lines and lines[-1].ends_open else text


def apply_hunks(name: str, text: str, hunks: Sequence[Hunk]) -> Patched:
    lines = split_lines(text)
    placer, splices = Placer(name, lines), list[_Splice]()
    # The last line is given an ending for now, since lines may be added after it.
    if ends_open := bool(text) and not text.endswith("\n"):
        lines[-1] += "\r\n" if text.endswith("\r") else usual_ending(text)
    # A patch that spells out one carriage return was made from the bytes, and means them all.
    is_literal = any(line.text.endswith("\r") for hunk in hunks for line in hunk.lines)
    is_literal = is_literal or "\n" not in text
    for hunk in hunks:
        start = placer.place(hunk)
        splices += _splices(hunk, start, lines, is_literal)
        if start + len(hunk.old) == len(lines) and any(line.ends_open for line in hunk.lines):
            ends_open = any(line.ends_open for line in hunk.new)
    splices.sort(key=lambda splice: (splice.start, splice.end))
    pieces, done = list[str](), 0
    for splice in splices:
        if splice.start < done:
            raise ToolError(f"Two hunks change line {splice.start + 1} of {name}. Merge them.")
        pieces += (*lines[done : splice.start], splice.text)
        done = splice.end
    text = "".join(pieces + lines[done:])
    if ends_open:
        text = text.removesuffix("\n").removesuffix("\r")
    return Patched(text, splices[0].start + 1 if splices else 1, placer.notes)


def _splices(hunk: Hunk, at: int, lines: list[str], is_literal: bool) -> Iterator[_Splice]:
    for is_context, group in groupby(hunk.lines, lambda line: line.sign == " "):
        run = list(group)
        end = at + sum(line.sign != "+" for line in run)
        if not is_context:
            text = "".join(_with_ending(line) for line in run if line.sign == "+")
            if not is_literal:
                neighbour = lines[max(at - 1, 0)]
                text = with_endings_of("".join(lines[at:end]), text, usual_ending(neighbour))
            yield _Splice(at, end, text)
        at = end


def _with_ending(line: Line) -> str:
    """A last line's own carriage return must outlast the removal of its ending."""
    return line.text + ("\r\n" if line.ends_open and line.text.endswith("\r") else "\n")
