"""Lists the files that a client's own search will read."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from kodine.errors import ToolError
from kodine.workspace.listing import program


def searched_files(
    folder: Path, cwd: Path, globs: Sequence[str] = (), sees_ignored: bool = False
) -> Iterator[str]:
    """The absolute paths below `folder` that ripgrep reads, when it is started in `cwd`.

    The clients search with ripgrep or `git grep`. Where the two differ, this lists more.
    """
    flags = ["--no-config", "--files", "--null", "--hidden", "--no-messages"]
    flags.append("--no-ignore" if sees_ignored else "--no-ignore-dot")
    flags += (f"--glob={glob}" for glob in (*globs, "!.git"))
    listing = subprocess.run(
        [program(), *flags, "--", folder], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True
    )
    # Exit code 2 also stands for a folder that cannot be opened, which the client cannot read.
    if listing.returncode < 0 or (listing.returncode > 1 and listing.stderr and not listing.stdout):
        problem = listing.stderr.decode(errors="replace").strip()
        raise ToolError(f"The files in {folder} could not be listed. {problem}")
    yield from sorted(filter(None, os.fsdecode(listing.stdout).split("\0")))
