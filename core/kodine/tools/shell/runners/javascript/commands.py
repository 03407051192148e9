"""Makes the command that has one step of a test script run chosen files or names, once."""

import glob
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kodine.tools.shell.runners.base import Runner, with_fallbacks
from kodine.tools.shell.runners.javascript import titles
from kodine.tools.shell.runners.javascript.frameworks import (
    AVA,
    BUN,
    JEST,
    MOCHA,
    NODE,
    VITEST,
    find_framework,
    read_arguments,
)
from kodine.tools.shell.runners.javascript.reports import FrameworkRun, NodeTest
from kodine.tools.shell.runners.javascript.scripts import Step, line_of
from kodine.tools.shell.runners.targets import Target, escaped
from kodine.tools.shell.runners.tree import has, matches_glob
from kodine.workspace.system import pathnames

if TYPE_CHECKING:
    from kodine.tools.shell.runners.javascript.package import Package

_NAMED_AS_A_TEST = re.compile(r"[._-](test|spec)\.")
_DECLARES_TESTS = re.compile(r"\b(describe|it|test|suite|specify)(\.\w+)*\s*\(")


class TestStep:
    """A step of a package's test script that starts a framework."""

    def __init__(self, package: "Package", position: int) -> None:
        self._package, self._position = package, position
        self._step = package.steps[position]
        self._words = self._step.words
        found = find_framework(self._words)
        assert found is not None
        self._framework, self._start = found
        self._arguments = read_arguments(self._words)
        self._own_files = [self._words[at] for at in self._arguments.files]

    @property
    def watches(self) -> bool:
        return bool(self._arguments.watching)

    def claim_on(self, path: Path) -> int:
        """2 if the step names this path, 1 if it names no files, and 0 if it names others."""
        if not self._own_files:
            return 1
        relative = pathnames.relpath(path, self._package.folder)
        patterns = map(pathnames.normpath, self._own_files)
        return 2 * any(
            matches_glob(pattern, relative)
            or f"{relative}/".startswith(f"{pattern}/")
            or pattern.startswith(f"{relative}/")
            for pattern in patterns
        )

    def run(self, targets: Sequence[Target]) -> Runner:
        """For no target, for any number of paths, or for one target with a name."""
        paths = [target.path for target in targets if target.path]
        if not (targets and targets[0].name):
            return self._runner(targets, paths)
        name = targets[0].name
        if self._framework is AVA:
            return self._runner(targets, paths, name.rpartition(" › ")[2])
        if targets[0].pattern:
            return self._runner(targets, paths, targets[0].pattern)
        tries = [self._runner(targets, paths, titles.exact_pattern(name))]
        if not paths and (files := self._package.files_called(name)):
            tries.append(self._runner(targets, files))
        tries.append(self._runner(targets, paths, titles.loose_pattern(name)))
        if self._framework is NODE and len(words := name.split()) > 1:
            starts = (escaped(" ".join(words[:end])) for end in range(1, len(words)))
            parent = self._runner(targets, paths, f"^({'|'.join(starts)})$")
            if isinstance(parent, NodeTest):
                parent.is_for_subtest = True
                tries.append(parent)
        return with_fallbacks(*tries)

    def _runner(self, targets: Sequence[Target], paths: list[Path], pattern: str = "") -> Runner:
        package, framework = self._package, self._framework
        files = [file for path in paths for file in self._test_files(path)]
        if framework is VITEST:
            # Newer releases match against `suite > test`, but still report `suite test`.
            pattern = pattern.replace(titles.GAP, f"{titles.GAP}(> )?")
        named = [f"{framework.name_option}={pattern}"] * bool(pattern)
        added = [*self._once(), *named, *self._selection(paths, files)]
        dropped = {*self._arguments.watching, *(self._replaced_files() if paths else ())}
        has_own_reporter = framework is NODE and "--test-reporter" in " ".join(self._words)
        # Node takes no option after a file.
        is_too_late = framework is NODE and named and self._own_files
        is_last = self._position == len(package.steps) - 1 and not self._step.is_inlined
        is_alone = len(package.test_steps) == 1 or not (targets or package.watches)
        if is_last and is_alone and not (dropped or is_too_late or has_own_reporter):
            command = package.script_command(*added)
        else:
            dropped |= self._reporter_options() if has_own_reporter else set()
            command = self._rewritten(dropped, added, named)
        runner = framework.runner(package, command, targets)
        package.equip(runner, added)
        if isinstance(runner, FrameworkRun):
            runner.files = files
            runner.follows_other_tests = not targets and self._position > 0
        return runner

    def _rewritten(self, dropped: set[int], added: list[str], named: list[str]) -> str:
        """The script's own commands up to this step, without the words that are in the way."""
        package, raw = self._package, self._step.raw[: self._arguments.end]
        kept = [word if at not in dropped else "" for at, word in enumerate(raw)]
        if self._framework is NODE:
            kept.insert(self._start, shlex.join(named))
            added = [word for word in added if word not in named]
        if has(package.workspace_root, ".pnp.cjs") and "yarn" not in self._words:
            # Under Plug'n'Play there is no node_modules, and only Yarn finds the programs.
            kept.insert(next(at for at, word in enumerate(raw) if "=" not in word), "yarn")
        own = replace(self._step, raw=(*filter(None, kept), *map(shlex.quote, added)))
        earlier = [step for step in package.steps[: self._position] if _prepares(step)]
        return line_of([*package.steps_before(), *earlier, replace(own, operator="&&")])

    def _once(self) -> list[str]:
        if self._framework is VITEST and not {"run", "--run"}.intersection(self._words):
            return ["--run"]
        is_react = self._framework is JEST and self._words[self._start - 1] == "test"
        return ["--watchAll=false"] * is_react

    def _replaced_files(self) -> list[int]:
        """Mocha's list may also name files with no tests, which set things up for the others."""

        def sets_up(word: str) -> bool:
            file = self._package.folder / word
            return os.path.isfile(file) and not _DECLARES_TESTS.search(
                self._package.tree.text(file)
            )

        is_mocha = self._framework is MOCHA
        return [at for at in self._arguments.files if not (is_mocha and sets_up(self._words[at]))]

    def _reporter_options(self) -> set[int]:
        """Node refuses reporters that do not pair up with destinations, as ours would not."""
        options = [at for at, word in enumerate(self._words) if word.startswith("--test-reporter")]
        return {*options, *(at + 1 for at in options if "=" not in self._words[at])}

    def _test_files(self, path: Path) -> list[Path]:
        """A file itself, or the files in a folder that the script would run."""
        if not path.is_dir():
            return [path]
        files = self._package.test_files(path)
        if self._own_files:
            files = [file for file in files if self.claim_on(file)] or files
        else:
            files = [file for file in files if _NAMED_AS_A_TEST.search(file.name)] or files
        return files or [path]

    def _selection(self, paths: list[Path], files: list[Path]) -> list[str]:
        package = self._package
        if not paths:
            return []
        changes_folder = any(step.raw[0] == "cd" for step in package.steps[: self._position])
        spell = Path.as_posix if changes_folder else package.relative
        if self._framework is JEST:
            # Jest reads a path as a regular expression, unless it is told otherwise. That option
            # also ends any list of the script's that the paths would otherwise join.
            if paths == files and not any(map(Path.is_dir, paths)):
                return ["--runTestsByPath", *map(spell, paths)]
            patterns = [
                escaped(path.as_posix()) + ("/" if path.is_dir() else "$") for path in paths
            ]
            return ["--colors=false", *patterns]
        if self._framework is VITEST:
            filters = [spell(path) + "/" * path.is_dir() for path in paths]
            return [*filters, *(f"--exclude={other}" for other in self._lookalikes(paths, filters))]
        if self._framework is BUN:
            return [pathnames.join(".", spell(path)) for path in paths]
        if self._framework is NODE:
            return [glob.escape(spell(file)) for file in files]
        return list(map(spell, files))

    def _lookalikes(self, paths: list[Path], filters: list[str]) -> list[str]:
        """Vitest runs each file whose path contains a filter: `data.test.js` for `a.test.js`."""
        package = self._package
        return [
            re.sub(r"[()\[\]{}*?!]", r"\\\g<0>", package.relative(file))
            for file in package.test_files(package.folder)
            if any(part.lower() in package.relative(file).lower() for part in filters)
            and not any(map(file.is_relative_to, paths))
        ]


def _prepares(step: Step) -> bool:
    """Whether an earlier step may be needed, as a build is. Other tests are not."""
    return not (step.framework or step.tests_members or step.operator in ("|", "||"))
