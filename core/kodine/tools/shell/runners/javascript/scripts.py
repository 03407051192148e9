"""Reads a package's test script as a list of commands, without running it."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from kodine.tools.shell.runners.javascript.frameworks import Framework, find_framework
from kodine.tools.shell.without_shell import OPERATOR, TOKEN
from kodine.workspace.system import IS_WINDOWS

# npm gives a script to cmd.exe on Windows, where backslashes and `%NAME%` mean something else.
_ONLY_FOR_CMD = re.compile(r'\\(?!")|%\w+%')
_COMPOUND = {"(", ")", "{", "if", "for", "while", "case", "'", '"', "\\"}
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_IN_SEQUENCE = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_FOR_MEMBERS = re.compile(
    r"--(workspaces?|recursive|filter)(=.*)?|-(ws?|r|F)|workspaces?|recursive"
)
_MAX_DEPTH = 4


@dataclass(frozen=True)
class Step:
    """One command of a script."""

    raw: tuple[str, ...]
    """Its words as they are written, with their quotes."""
    operator: str = "&&"
    """What joins it to the step before."""
    is_inlined: bool = False
    """Whether it is in another script, which arguments for the test script do not reach."""

    @property
    def words(self) -> list[str]:
        return ["".join(shlex.split(word)) for word in self.raw]

    @property
    def framework(self) -> Framework | None:
        found = None if self.tests_members else find_framework(self.words)
        return found[0] if found else None

    @property
    def tests_members(self) -> bool:
        """Whether it runs the test scripts of a workspace's members."""
        words = self.words
        is_recursive = not set(_MANAGERS).isdisjoint(words) and any(
            map(_FOR_MEMBERS.fullmatch, words)
        )
        return "test" in words and (is_recursive or "lerna" in words)


def steps_of(scripts: Mapping[str, str], name: str = "test", depth: int = 0) -> list[Step]:
    """The commands of a script, with the scripts that lead to tests written out in their place.

    Empty if the script uses more of the shell than a list of commands.
    """
    steps = []
    for step in _split(scripts[name]):
        inlined = _inlined(step, scripts, depth) if depth < _MAX_DEPTH else []
        leads_to_tests = any(inner.framework or inner.tests_members for inner in inlined)
        steps += inlined if leads_to_tests else [step]
    return steps


def line_of(steps: list[Step]) -> str:
    words = [word for step in steps for word in (step.operator, *step.raw)]
    return " ".join(words[1:])


def _split(script: str) -> list[Step]:
    tokens = TOKEN.findall(script)
    if _COMPOUND.intersection(tokens) or not _is_quoted_well(script):
        return []
    if IS_WINDOWS and _ONLY_FOR_CMD.search(script):
        return []
    steps = [Step(())]
    for token in tokens:
        if OPERATOR.fullmatch(token):
            steps.append(Step((), token.replace("\n", ";")))
        else:
            steps[-1] = replace(steps[-1], raw=(*steps[-1].raw, token))
    return [step for step in steps if step.raw]


def _is_quoted_well(script: str) -> bool:
    try:
        for token in TOKEN.findall(script):
            shlex.split(token)
    except ValueError:
        return False
    return True


def _inlined(step: Step, scripts: Mapping[str, str], depth: int) -> list[Step]:
    """The commands of the scripts that a step calls, as in `NODE_ENV=test npm run unit -- -b`."""
    words = [os.path.basename(word) if "=" not in word else word for word in step.words]
    start = next((at for at, word in enumerate(words) if word in _MANAGERS + _IN_SEQUENCE), None)
    if start is None or step.tests_members:
        return []
    prefix, program = step.raw[:start], words[start]
    rest = [word for word in step.raw[start + 1 :] if word not in ("-s", "--silent")]
    if program in _IN_SEQUENCE:
        patterns = [word for word in step.words[start + 1 :] if not word.startswith("-")]
        called = [name for pattern in patterns for name in scripts if fnmatchcase(name, pattern)]
        program, arguments = "npm", []
    else:
        is_run = rest[:1] in (["run"], ["run-script"])
        name, *arguments = rest[is_run:] or [""]
        called = [name] if name in scripts and (is_run or program != "bun") else []
    steps = []
    for name in called:
        own = steps_of(scripts, name, depth + 1)
        if not any(inner.framework or inner.tests_members for inner in own):
            steps.append(Step((program, "run", shlex.quote(name))))
            continue
        if f"pre{name}" in scripts:
            steps.append(Step((program, "run", shlex.quote(f"pre{name}"))))
        own[-1] = replace(own[-1], raw=(*own[-1].raw, *(w for w in arguments if w != "--")))
        steps += own
    steps = [replace(inner, raw=prefix + inner.raw, is_inlined=True) for inner in steps]
    return [replace(steps[0], operator=step.operator), *steps[1:]] if steps else []
