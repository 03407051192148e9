"""A second process that holds a file open, as an editor or a virus scanner does on Windows."""

import subprocess
import sys
from contextlib import contextmanager

_PROGRAM = """
import _winapi, sys
sharing = sum({"r": 1, "w": 2, "d": 4}[letter] for letter in sys.argv[2])
_winapi.CreateFile(sys.argv[1], _winapi.GENERIC_READ, sharing, 0, _winapi.OPEN_EXISTING, 0, 0)
print("held", flush=True)
sys.stdin.read()
"""


@contextmanager
def held(path, sharing):
    """`sharing` has `r`, `w` and `d` if others may read, write and delete. Yields a release."""
    argv = [sys._base_executable, "-I", "-S", "-c", _PROGRAM, path, sharing]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline().strip() == b"held"
        yield holder.communicate
