"""Moves standard input and output out of reach, for a process that speaks a protocol on them."""

import os
import sys


def take_standard_streams() -> tuple[int, int]:
    """Returns descriptors of input and output that are binary, and that no child inherits.

    From then on, standard input is empty and standard output goes to standard error. On Windows,
    that also keeps a DLL or a child, which look at standard input as they start, from hanging
    behind a read that is waiting on it.
    """
    sys.stdout.flush()
    taken = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    if sys.platform == "win32":
        import msvcrt

        for descriptor in taken:
            msvcrt.setmode(descriptor, os.O_BINARY)
    return taken
