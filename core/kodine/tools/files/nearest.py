"""Explains why some text was not found in a file, by showing what is there instead."""

import difflib
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice

from kodine.workspace.recipient import mention
from kodine.workspace.text import scrub, shorten

_SHOWN_LINES = 12
_MOST_LINES_COMPARED = 20_000
_MOST_PAIRS_COMPARED = 200_000
_LONGEST_SPELLED = 6


def nearest_lines(text: str, wanted: str) -> str:
    """Both have plain line feeds."""
    lines, wanted_lines = text.split("\n"), wanted.strip("\n").split("\n")
    if all(re.match(r"\s*\d+\t", line) for line in wanted_lines):
        return f"Leave out the line numbers that {mention('read_file')} adds."
    start = _best_start([line.strip() for line in lines], [line.strip() for line in wanted_lines])
    if start is None:
        return "Nothing in the file is close to it. Read the file again."
    pairs = list(zip(lines[start:], wanted_lines, strict=False))
    differs = next((n for n, (found, line) in enumerate(pairs) if found != line), 0)
    first = start + max(differs - _SHOWN_LINES // 2, 0)
    shown = lines[first : min(first + _SHOWN_LINES, start + len(wanted_lines))]
    rows = (f"{number}\t{_visible(line)}" for number, line in enumerate(shown, first + 1))
    numbered = enumerate(pairs[differs : differs + _SHOWN_LINES], start + differs + 1)
    hidden = (note for number, pair in numbered for note in _look_alikes(*pair, number))
    heading = "The nearest lines, with → for a tab and · for a space at either end:"
    return "\n".join([heading, *rows, *islice(hidden, _SHOWN_LINES)])


def _best_start(lines: list[str], wanted: list[str]) -> int | None:
    longest = sorted(range(len(wanted)), key=lambda n: -len(wanted[n]))[:5]
    starts = [n - k for k in longest for n, line in enumerate(lines) if line == wanted[k] != ""]
    if not starts and (plain := _without_look_alikes(wanted[longest[0]])):
        compared = enumerate(lines[:_MOST_LINES_COMPARED])
        starts = [n - longest[0] for n, line in compared if plain in _without_look_alikes(line)]
    if not starts:
        candidates = [line[:200] for line in lines[:_MOST_LINES_COMPARED]]
        close = difflib.get_close_matches(wanted[longest[0]][:200], candidates, 1, 0.5)
        starts = [candidates.index(line) - longest[0] for line in close]

    def agreement(start: int) -> int:
        return sum(map(str.__eq__, lines[start : start + len(wanted)], wanted))

    return max((max(start, 0) for start in starts[:1000]), key=agreement, default=None)


def _without_look_alikes(text: str) -> str:
    """The text without accents and invisible characters, and with plain spaces."""
    if text.isascii():
        return text
    parts = unicodedata.normalize("NFKD", text)
    return "".join(part for part in parts if unicodedata.category(part) not in ("Mn", "Cf"))


def _look_alikes(found: str, wanted: str, number: int) -> Iterator[str]:
    """Spells out each short difference between two lines that the eye may miss."""
    if found == wanted or len(found) * len(wanted) > _MOST_PAIRS_COMPARED:
        return
    for tag, *bounds in difflib.SequenceMatcher(None, found, wanted, False).get_opcodes():
        has, given = found[bounds[0] : bounds[1]], wanted[bounds[2] : bounds[3]]
        # The text may be a part of the line, and what lies around that part is no difference.
        if bounds[2] == 0 and tag != "equal":
            has = has[len(has) - len(given) :]
        elif bounds[3] == len(wanted):
            has = has[: 2 * len(given)]
        is_plain = all(" " <= character <= "~" or character == "\t" for character in has + given)
        if tag != "equal" and not is_plain and max(len(has), len(given)) <= _LONGEST_SPELLED:
            yield f"Line {number} has {_spelled(has)} where your text has {_spelled(given)}."


def _spelled(text: str) -> str:
    names = (f"U+{ord(c):04X} {unicodedata.name(c, '')}".rstrip() for c in scrub(text))
    return ", ".join(names) or "nothing"


def _visible(line: str) -> str:
    line = re.sub(r"^\s+|(?<!\s)\s+$", lambda run: run[0].replace(" ", "·"), shorten(line, 300))
    line = scrub(line).replace("\t", "→")
    return "".join(c if c.isprintable() else f"<U+{ord(c):04X}>" for c in line)
