"""Programs and Python environments for tests, in the form that each system can start."""

import sys
from pathlib import Path

from support.command import write
from support.systems import IS_WINDOWS, VENV_PYTHON

SCRIPTS = VENV_PYTHON.partition("/")[0]
"""The folder of an environment's programs."""
PRINTS_ARGUMENTS = "import sys\nfor word in sys.argv[1:]: print(f'<{word}>', end='')"
_PYTHON = Path(sys._base_executable).as_posix()


def python_program(folder, name, code, suffix=".cmd"):
    """A program that runs Python code. As with npm, Windows gets a batch file beside it."""
    source = folder / f"{name}.code"
    start = f'"{_PYTHON}" -I -S -X utf8 "{source.as_posix()}"'
    write(folder, {source.name: code, name: f'#!/bin/sh\nexec {start} "$@"\n'})
    (folder / name).chmod(0o755)
    if IS_WINDOWS:
        write(folder, {name + suffix: f"@{start} %*\r\n"})


def _virtual_environment():
    if not IS_WINDOWS:
        return {".venv/bin/python": f'#!/bin/sh\nexec "{sys.executable}" "$@"\n'}
    # The `python.exe` of an environment only starts the Python that `pyvenv.cfg` names.
    libraries = Path(sys.prefix, "Lib/site-packages").as_posix()
    settings = f"home = {Path(sys._base_executable).parent}\ninclude-system-site-packages = true\n"
    return {
        ".venv/Scripts/python.exe": Path(sys.executable).read_bytes(),
        ".venv/pyvenv.cfg": settings,
        ".venv/Lib/site-packages/ours.pth": f"import site; site.addsitedir({libraries!a})\n",
    }


VIRTUALENV = _virtual_environment()
"""The files of an environment whose Python has our own libraries."""
