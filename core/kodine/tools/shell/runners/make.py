"""A Makefile's `test` or `check` rule."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.shell.runners.base import Runner, Suite
from kodine.tools.shell.runners.targets import Target
from kodine.tools.shell.runners.tree import Tree, has

_TARGET_VARIABLES = ("TEST_TARGET", "TEST", "TESTS", "TEST_ARGS", "ARGS")
# Make pastes a variable into a shell line unquoted, so nothing else stays one argument.
_SAFE_TARGET = re.compile(r"[\w./:@+,=-]+")


class Make(Suite):
    system = "Make"
    is_opaque = True

    def __init__(self, tree: Tree, folder: Path, goal: str, makefile: str) -> None:
        super().__init__(tree, folder)
        self._goal, self._makefile = goal, makefile

    def run_all(self) -> list[Runner]:
        return [_MakeRun(self, f"make {self._goal}")]

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        return [
            _MakeRun(
                self, shlex.join(["make", self._goal, _selection(t.text, self._makefile)]), [t]
            )
            for t in targets
        ]


class _MakeRun(Runner):
    prefers_shell = True


def detect(tree: Tree, folder: Path) -> Suite | None:
    names = [name for name in ("GNUmakefile", "makefile", "Makefile") if has(folder, name)]
    text = tree.text(folder / names[0]) if names else ""
    rules = re.findall(r"^([^\s:=#][^:=#\n]*):(?!=)", text, re.MULTILINE)
    goals = [goal for goal in ("test", "check") if any(goal in rule.split() for rule in rules)]
    return Make(tree, folder, goals[0], text) if goals else None


def _selection(target: str, makefile: str) -> str:
    used = [name for name in _TARGET_VARIABLES if re.search(rf"\$[({{]{name}[)}}]", makefile)]
    if not used:
        raise ToolError(
            f"The Makefile reads none of {', '.join(_TARGET_VARIABLES)}, so it cannot select "
            "tests. Leave out test_target, or set tests.command with {target}."
        )
    if not _SAFE_TARGET.fullmatch(target):
        raise ToolError(
            "Make would hand this test_target to a shell as code. "
            "Use only letters, digits and _./:@+,=- in it."
        )
    return f"{used[0]}={target}"
