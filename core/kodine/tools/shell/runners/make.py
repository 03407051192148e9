"""A Makefile's `test` or `check` rule."""

import re
import shlex

from kodine.errors import ToolError
from kodine.tools.shell.runners.base import Request, Runner

_TARGET_VARIABLES = ("TEST_TARGET", "TEST", "TESTS", "TEST_ARGS", "ARGS")
# Make pastes a variable into a shell line unquoted, so nothing else stays one argument.
_SAFE_TARGET = re.compile(r"[\w./:@+,=-]+")


def detect(request: Request) -> Runner | None:
    names = [name for name in ("GNUmakefile", "makefile", "Makefile") if request.has(name)]
    text = request.text_of(names[0]) if names else ""
    rules = re.findall(r"^([^\s:=#][^:=#\n]*):(?!=)", text, re.MULTILINE)
    goals = [goal for goal in ("test", "check") if any(goal in rule.split() for rule in rules)]
    if not goals:
        return None
    return Runner(request, shlex.join(["make", goals[0], *_selection(request.target, text)]))


def _selection(target: str, makefile: str) -> list[str]:
    if not target:
        return []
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
    return [f"{used[0]}={target}"]
