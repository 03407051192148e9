"""Finds a query's matches in texts, in a child process that can be stopped at any moment.

The texts go there as private copies, so an editor's buffer or a file in any encoding is matched
exactly as it will be edited.
"""

import base64
import hashlib
import json
import os
import sys
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import anyio

from kodine.errors import ToolError
from kodine.tools.files.grammars import grammar_for
from kodine.tools.files.queries import SYNTAX_ADVICE, Query, bad_pattern
from kodine.workspace import processes
from kodine.workspace.listing import program
from kodine.workspace.ripgrep import DEADLINE_SECONDS, MAX_OUTPUT_BYTES

# ripgrep's own --multiline can crash or hang where it prints a replacement. These make each text
# one line instead, which ends at a NUL, and --passthru makes `\z` match before that NUL.
_WHOLE_TEXT = ("--null-data", "--passthru")
_NARROW_IT = "Narrow it with `path` or `file_pattern`."


class Match(NamedTuple):
    """A range of characters, and what is to replace it."""

    start: int
    end: int
    text: str = ""
    places: int = 1
    """This match and those inside it, which `text` has replaced as well."""


@dataclass
class Matches:
    """What was found, by the name of the text. Each list is in order."""

    found: dict[str, list[Match]] = field(default_factory=dict)
    """With a replacement, no two overlap."""
    left: dict[str, list[Match]] = field(default_factory=dict)
    """Syntax matches that hold more than the pattern names, which a replacement would lose."""


Matcher = Callable[[Query, Mapping[str, str]], Awaitable[Matches]]


class RememberingMatcher:
    """Answers the same question again from memory, since the gate plans one call several times."""

    def __init__(self) -> None:
        self._latest: tuple[object, Matches] = None, Matches()

    async def __call__(self, query: Query, texts: Mapping[str, str]) -> Matches:
        question = query, await anyio.to_thread.run_sync(_digests, texts)
        if self._latest[0] != question:
            self._latest = question, await find_matches(query, texts)
        return self._latest[1]


def _digests(texts: Mapping[str, str]) -> list[tuple[str, bytes]]:
    return [(name, hashlib.blake2b(_encoded(text)).digest()) for name, text in texts.items()]


def check_syntax_search() -> None:
    """Raises ToolError where Kodine was installed without ast-grep."""
    if find_spec("ast_grep_py") is None:
        raise ToolError(
            "The syntax mode needs ast-grep, which is not installed: it has no wheel for Alpine or "
            "for Windows on Arm. Use the regex mode, or install Rust and then ast-grep-py in "
            "Kodine's environment."
        )


async def find_matches(query: Query, texts: Mapping[str, str]) -> Matches:
    """The texts are named by their paths, and their lines end in line feeds alone."""
    if query.mode == "syntax":
        check_syntax_search()
    names = list(texts)
    if not names:
        return Matches()
    with tempfile.TemporaryDirectory(prefix="kodine-", ignore_cleanup_errors=True) as temporary:
        folder = Path(temporary)
        await anyio.to_thread.run_sync(_write_copies, query, folder, list(texts.values()))
        if query.mode == "syntax":
            return await _find_syntax(query, folder, names)
        argv = [program(), "--no-config", "--json", "--no-ignore", "--text", "--encoding=none"]
        argv += _WHOLE_TEXT if query.spans_lines else ["--crlf"]
        if query.mode == "regex" and query.replacement is not None:
            argv.append(f"--replace={query.template()}")
        code, output, complaint = await _run([*argv, *query.flags(), "."], folder)
    if code not in (0, 1):
        raise bad_pattern(ToolError(complaint.removeprefix("rg: ")))
    return await anyio.to_thread.run_sync(_from_ripgrep, output, query, texts)


def _write_copies(query: Query, folder: Path, texts: Sequence[str]) -> None:
    for number, text in enumerate(texts):
        # ripgrep drops an empty match, such as that of `$`, at the end of a line with no ending.
        if query.mode == "regex" and query.spans_lines:
            text += "\0"
        elif query.mode == "regex" and text and not text.endswith("\n"):
            text += "\n"
        (folder / str(number)).write_bytes(_encoded(text))


async def _find_syntax(query: Query, folder: Path, names: list[str]) -> Matches:
    grammars = [grammar_for(name, query.pattern) for name in names]
    request = folder / "request.json"
    request.write_text(json.dumps({**asdict(query), "grammars": grammars}))
    # -P and -E keep a project's own modules from being imported.
    argv = [sys.executable, "-P", "-E", "-m", "kodine.tools.files.syntax_worker", str(request)]
    code, output, complaint = await _run(argv, folder)
    if code != 0:
        raise ToolError(f"The syntax search failed ({complaint[-200:] or code}). {_NARROW_IT}")
    answer = json.loads(output)
    if answer["error"]:
        raise ToolError(f"{answer['error']} {SYNTAX_ADVICE}")
    matches = Matches()
    for number, found, left in answer["files"]:
        for rows, by_name in ((found, matches.found), (left, matches.left)):
            if rows:
                by_name[names[number]] = [Match(*row) for row in rows]
    return matches


async def _run(argv: list[str], folder: Path) -> tuple[int, bytes, str]:
    """The exit code, the output and the complaints. Raises ToolError at either limit."""
    output = bytearray()
    complaints = processes.OutputWindow(2000, 200)

    def collect(chunk: bytes) -> None:
        output.extend(chunk)
        if len(output) > MAX_OUTPUT_BYTES:
            flood.cancel()

    with anyio.CancelScope() as flood:
        ended = await processes.run(
            argv, cwd=folder, timeout=DEADLINE_SECONDS, stdout=collect, stderr=complaints.add
        )
    if len(output) > MAX_OUTPUT_BYTES:
        raise ToolError(
            f"The pattern has over {MAX_OUTPUT_BYTES >> 20} MB of matches. {_NARROW_IT}"
        )
    if ended.code is None:
        raise ToolError(f"The search was stopped after {DEADLINE_SECONDS} s. {_NARROW_IT}")
    return ended.code, bytes(output), complaints.text().strip()


def _from_ripgrep(output: bytes, query: Query, texts: Mapping[str, str]) -> Matches:
    names = list(texts)
    in_bytes: dict[int, list[Match]] = {}
    for line in output.splitlines():
        if (event := json.loads(line))["type"] != "match":
            continue
        row = event["data"]
        matches = in_bytes.setdefault(int(os.path.basename(row["path"]["text"])), [])
        for match in row["submatches"]:
            start, end = (row["absolute_offset"] + match[edge] for edge in ("start", "end"))
            new = _text_of(match["replacement"]) if "replacement" in match else query.replacement
            matches.append(Match(start, end, new or ""))
    found = {names[n]: _in_characters(texts[names[n]], in_bytes[n]) for n in sorted(in_bytes)}
    return Matches({name: matches for name, matches in found.items() if matches})


def _in_characters(text: str, matches: list[Match]) -> list[Match]:
    """Converts ripgrep's offsets, which count bytes."""
    if text.isascii():
        return matches
    data = _encoded(text)
    positions = {0: 0}
    done = 0
    for offset in sorted({offset for match in matches for offset in match[:2]}):
        piece = data[done:offset].decode(errors="surrogateescape")
        # An offset inside a character leaves bytes over, and gets no position.
        if text.startswith(piece, positions[done]):
            positions[offset] = positions[done] + len(piece)
            done = offset
    whole = [match for match in matches if match.start in positions and match.end in positions]
    if sum(m.start < m.end for m in whole) < sum(m.start < m.end for m in matches):
        raise ToolError("The pattern matches part of a character. Leave out `(?-u)`.")
    return [Match(positions[start], positions[end], new) for start, end, new, _ in whole]


def _text_of(value: Mapping[str, Any]) -> str:
    if "text" in value:
        return str(value["text"])
    return base64.b64decode(value["bytes"]).decode(errors="surrogateescape")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
