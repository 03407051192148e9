"""The program that an editor's terminal starts on Windows, which has no /bin/sh to do it.

It runs the command that a file describes, so the editor's own shell never parses the command.
When the editor kills this program, all that the command started ends with it.
"""

import json
import math
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.workspace import processes
from kodine.workspace.stdio import until_signalled
from kodine.workspace.system.command_line import Verbatim

_NOT_STARTED = 127


def describe(argv: Sequence[str], variables: Mapping[str, str]) -> str:
    """The content of the file."""
    words = [(word, isinstance(word, Verbatim)) for word in argv]
    return json.dumps({"argv": words, "variables": dict(variables)})


async def _relay(file: Path) -> int:
    command = json.loads(file.read_bytes())
    argv = [Verbatim(word) if is_verbatim else word for word, is_verbatim in command["argv"]]
    environment = {**os.environ, **command["variables"]}
    try:
        ended = await processes.run(
            argv, cwd=Path.cwd(), timeout=math.inf, stdout=_show, environment=environment
        )
    except ToolError as error:
        _show(f"{error}\n".encode(errors="replace"))
        return _NOT_STARTED
    # Windows reports a crash as an unsigned 32-bit code, and Python exits with a signed one.
    code = ended.code or 0
    return code - 2**32 if code >= 2**31 else code


def _show(output: bytes) -> None:
    sys.stdout.buffer.write(output)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    sys.exit(anyio.run(until_signalled, lambda: _relay(Path(sys.argv[1]))))
