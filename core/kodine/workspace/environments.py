"""Finds the Python virtual environment that a folder's commands should use."""

import os
from pathlib import Path

_USUAL_NAMES = (".venv", "venv", "env")


def virtual_environment(folder: Path, root: Path) -> Path | None:
    """The nearest `.venv`, `venv` or `env` with a Python in it, from `folder` up to `root`."""
    for above in _folders_up(folder, root):
        for name in _USUAL_NAMES:
            if os.path.exists(above / name / "bin/python"):
                return above / name
    return None


def _folders_up(folder: Path, root: Path) -> list[Path]:
    return [folder, *(above for above in folder.parents if above.is_relative_to(root))]
