"""The command lines of JavaScript test frameworks: which words name files, and how to select."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kodine.tools.shell.runners.base import Runner
from kodine.tools.shell.runners.javascript import reports

_WATCH = re.compile(r"--watch(All|-preserve-output|-path=.*)?(=true)?")
_REDIRECTION = re.compile(r"\d?[<>]")
_BOOLEANS = ("true", "false")
_ONLY_MENTION = ("echo", "cd", "rm", "rimraf", "mkdir", "eslint", "prettier")


@dataclass(frozen=True)
class Framework:
    name: str
    runner: type[Runner]
    name_option: str
    switches: str
    """Its options that take no value, so that the word after one is a file."""
    lists: str = ""
    """Its options that take all the words after them."""
    selectors: str = ""
    """Its options that choose files, and that a target replaces."""


JEST = Framework(
    "jest",
    reports.Jest,
    "--testNamePattern",
    "ci coverage collectCoverage runInBand i verbose silent bail b passWithNoTests forceExit "
    "detectOpenHandles colors color cache noStackTrace logHeapUsage expand e u updateSnapshot "
    "errorOnDeprecated runTestsByPath watch watchAll",
    lists="projects selectProjects ignoreProjects reporters roots testMatch coverageReporters "
    "testPathIgnorePatterns modulePathIgnorePatterns setupFiles setupFilesAfterEnv",
    selectors="testPathPattern testPathPatterns",
)
VITEST = Framework(
    "vitest",
    reports.Vitest,
    "--testNamePattern",
    "run globals coverage passWithNoTests silent typecheck dom u update isolate allowOnly watch w",
)
MOCHA = Framework(
    "mocha",
    reports.Mocha,
    "--grep",
    "recursive exit bail b check-leaks colors color c C parallel p full-trace inline-diffs diff "
    "forbid-only forbid-pending allow-uncaught async-only A sort S invert i delay fail-zero "
    "enable-source-maps trace-warnings trace-deprecation throw-deprecation expose-gc watch w",
    selectors="spec",
)
NODE = Framework(
    "node",
    reports.NodeTest,
    "--test-name-pattern",
    "test test-only test-force-exit test-update-snapshots enable-source-maps expose-gc "
    "trace-warnings trace-deprecation throw-deprecation watch",
)
BUN = Framework("bun", reports.Bun, "--test-name-pattern", "coverage bail only todo smol u watch")
AVA = Framework("ava", Runner, "--match", "verbose v serial s tap t fail-fast watch w")


def find_framework(words: Sequence[str]) -> tuple[Framework, int] | None:
    """The framework that a command starts, and the position of its first argument."""
    names = [re.sub(r"\.([cm]?js|cmd|exe)$", "", os.path.basename(word)) for word in words]
    if names[0] in _ONLY_MENTION:
        return None
    for at, name in enumerate(names):
        following = words[at + 1] if at + 1 < len(words) else ""
        if "=" in words[at]:
            continue
        if name in ("node", "tsx") and "--test" in words[at:]:
            return NODE, at + 1
        if name in ("react-scripts", "craco", "bun") and following == "test":
            return (BUN if name == "bun" else JEST), at + 2
        if name == "vitest":
            return VITEST, at + 1 + (following in ("run", "watch", "dev"))
        if name in ("jest", "mocha", "_mocha", "ts-mocha", "ava"):
            return {"jest": JEST, "ava": AVA}.get(name, MOCHA), at + 1
    return None


@dataclass(frozen=True)
class Arguments:
    """The positions, in a framework's command, of the words that a run may have to leave out."""

    files: list[int]
    watching: list[int]
    end: int
    """Where redirections start."""


def read_arguments(words: Sequence[str]) -> Arguments:
    found = find_framework(words)
    assert found is not None
    framework, start = found
    end = next((at for at, word in enumerate(words) if _REDIRECTION.match(word)), len(words))
    files: list[int] = []
    watching = [start - 1] if framework is VITEST and words[start - 1] in ("watch", "dev") else []
    # The option that the next word belongs to.
    option = ""
    for at in range(start, end):
        word = words[at]
        if not word.startswith("-"):
            if option == "watch-path":
                watching.append(at)
            elif (not option or option in framework.selectors.split()) and word not in _BOOLEANS:
                files.append(at)
            option = option if option in framework.lists.split() else ""
            continue
        option, has_value, _ = word.lstrip("-").partition("=")
        is_switch = option in framework.switches.split()
        if _WATCH.fullmatch(word) or option == "watch-path" or (option == "w" and is_switch):
            watching.append(at)
        if option in framework.selectors.split():
            files.append(at)
        if has_value or is_switch or re.match(r"no-|experimental-(?!loader)", option):
            option = ""
    return Arguments(files, watching, end)
