"""The structured result of apply_patch."""

from typing import Literal

from kodine.tools.base import Shape
from kodine.tools.files.rewriting import Written


class PatchedFile(Written):
    action: Literal["added", "updated", "moved", "deleted"]
    moved_from: str | None = None


class Applied(Shape):
    files: list[PatchedFile]
