"""A package with a test script, or the root of a workspace of such packages."""

import json
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from kodine.errors import ToolError
from kodine.tools.shell.runners.base import Runner, Suite
from kodine.tools.shell.runners.javascript import titles
from kodine.tools.shell.runners.javascript.commands import TestStep
from kodine.tools.shell.runners.javascript.frameworks import NODE
from kodine.tools.shell.runners.javascript.reports import NodeTest
from kodine.tools.shell.runners.javascript.scripts import Step, line_of, steps_of
from kodine.tools.shell.runners.tally import Failure, Tally
from kodine.tools.shell.runners.targets import Target
from kodine.tools.shell.runners.tree import Tree, has, matches_glob
from kodine.workspace.system import pathnames

SUFFIXES = (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts", ".coffee")
_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
}
# Bun needs no script to run tests.
_BUN_ALONE = {"test": "bun test"}
_TEST_FILE = re.compile(r"(^|/)(__tests__|tests?|specs?)[/.-]|[._-](test|spec)\.")


class Package(Suite):
    def __init__(self, tree: Tree, folder: Path, scripts: dict[str, str]) -> None:
        super().__init__(tree, folder)
        self._scripts = scripts
        self.system, self.workspace_root = _manager(tree, folder)
        self.steps = steps_of(scripts) if "test" in scripts else []
        self.test_steps = [TestStep(self, at) for at, s in enumerate(self.steps) if s.framework]
        self.watches = any(step.watches for step in self.test_steps)
        passes_on = "test" not in scripts or any(step.tests_members for step in self.steps)
        self._delegates = passes_on and bool(self._members)
        self.is_opaque = not (self.test_steps or self._delegates)
        self.suffixes = SUFFIXES if self.test_steps or self.is_opaque else ()
        self.has_own_command = "test" in scripts

    def is_test_file(self, file: Path) -> bool:
        return _TEST_FILE.search(file.as_posix()[len(self.folder.as_posix()) :]) is not None

    def test_files(self, top: Path) -> list[Path]:
        return list(filter(self.is_test_file, self.tree.files(top, *SUFFIXES)))

    def files_called(self, stem: str) -> list[Path]:
        """`sum` stands for `sum.test.js`."""
        files = self.test_files(self.folder)
        return [file for file in files if f"{file.name}.".startswith(f"{stem}.")]

    def includes(self, other: Suite) -> bool:
        if not (self._delegates and isinstance(other, Package)):
            return False
        relative, is_member = pathnames.relpath(other.folder, self.folder), False
        for pattern in self._members:
            if matches_glob(pathnames.normpath(pattern.removeprefix("!")), relative):
                is_member = not pattern.startswith("!")
        return is_member and other.folder.is_relative_to(self.folder)

    def test_at(self, target: Target) -> Target | None:
        return titles.test_at(self.tree, target)

    def run_all(self) -> list[Runner]:
        if self._delegates:
            return self._beside_members()
        if self.watches:
            return [step.run([]) for step in self.test_steps]
        last = self.steps[-1] if self.steps else None
        on_node = [step for step in self.steps if step.framework is NODE]
        if on_node:
            # Node finds our reporter in the environment, wherever in the script it stands.
            has_reporter = "--test-reporter" in line_of(self.steps)
            is_readable = len(self.test_steps) == 1 and not has_reporter
            return [(NodeTest if is_readable else Runner)(self, self.script_command())]
        if last and last.framework and not last.is_inlined:
            return [self.test_steps[-1].run([])]
        return [(_WholeScript if self.test_steps else Runner)(self, self.script_command())]

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        if self.is_opaque:
            return [self._handed_over(target) for target in targets]
        runs = []
        files: dict[TestStep, list[Target]] = {}
        for target in targets:
            for step in self._steps_for(target):
                if target.name:
                    runs.append(step.run([target]))
                else:
                    files.setdefault(step, []).append(target)
        return [step.run(own) for step, own in files.items()] + runs

    def script_command(self, *arguments: str) -> str:
        """The package manager's command for the test script."""
        if self._scripts is _BUN_ALONE:
            return shlex.join(["bun", "test", *arguments])
        # `bun test` is Bun's own framework, whatever the script says.
        run = ["run"] * (self.system == "bun")
        separator = ["--"] * (self.system == "npm" and bool(arguments))
        return shlex.join([self.system, *run, "test", *separator, *arguments])

    def steps_before(self) -> list[Step]:
        """What the package manager would run before the test script."""
        return [Step((self.system, "run", "pretest"))] * ("pretest" in self._scripts)

    def equip(self, runner: Runner, arguments: Sequence[str] = ()) -> None:
        """Gives a command from the script what the package manager would, and the same rules."""
        if runner.command != (usual := self.script_command(*arguments)):
            folders = self.tree.folders_up(self.folder)
            runner.programs = [up / "node_modules/.bin" for up in folders]
            runner.variables["npm_lifecycle_event"] = "test"
            runner.spellings = (" ".join(shlex.split(usual)),)

    def _steps_for(self, target: Target) -> list[TestStep]:
        if target.path is None:
            return self.test_steps
        claims = [step.claim_on(target.path) for step in self.test_steps]
        best = [
            step for step, own in zip(self.test_steps, claims, strict=True) if own == max(claims)
        ]
        return best if target.is_folder and max(claims) else best[:1]

    def _beside_members(self) -> list[Runner]:
        """Members run one by one, so of the root's script only the other steps are left."""
        own = [step for step in self.steps if not step.tests_members]
        if not (steps := [*self.steps_before(), *own]) or not self.has_own_command:
            return []
        runner = Runner(self, line_of(steps))
        self.equip(runner)
        return [runner]

    def _handed_over(self, target: Target) -> Runner:
        path = self.relative(target.path) if target.path else ""
        argument = "::".join(filter(None, [path, target.name]))
        return _UnknownScript(self, self.script_command(argument), [target])

    @cached_property
    def _members(self) -> list[str]:
        return _member_patterns(self.tree, self.folder)


class _WholeScript(Runner):
    """A script whose framework takes no options from us, since it is not the last command."""

    def tally(self, reports: Path, console: str) -> Tally:
        tally = super().tally(reports, console)
        tally.failures = list(map(self._with_file, tally.failures))
        return tally

    def _with_file(self, failure: Failure) -> Failure:
        """The console does not show where a title starts, so its last word stands for it."""
        file = self.cwd / (failure.path or "")
        is_named_with_file = failure.name.startswith(f"{failure.path} > ")
        if is_named_with_file or not (file.is_file() and self.suite.is_test_file(file)):
            return failure
        return replace(failure, file=file.as_posix(), declaration=failure.name.rpartition(" ")[2])


class _UnknownScript(Runner):
    def notes(self, tally: Tally) -> list[str]:
        note = "The test script was handed the target, but may have run other tests instead."
        return [note] * tally.is_counted


def detect(tree: Tree, folder: Path) -> Suite | None:
    if not has(folder, "package.json", "pnpm-workspace.yaml"):
        return None
    written = _manifest(tree, folder).get("scripts")
    listed = written.items() if isinstance(written, dict) else ()
    scripts = {name: text for name, text in listed if isinstance(text, str) and text.strip()}
    if "no test specified" in scripts.get("test", ""):
        del scripts["test"]
    if "test" in scripts or _member_patterns(tree, folder):
        return Package(tree, folder, scripts)
    if _manager(tree, folder)[0] == "bun":
        package = Package(tree, folder, _BUN_ALONE)
        if any("bun:test" in tree.text(file) for file in package.test_files(folder)):
            return package
    return None


def _manifest(tree: Tree, folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(tree.text(folder / "package.json") or "{}"))
    except (ValueError, TypeError, RecursionError) as error:
        raise ToolError(f"package.json cannot be read ({error}). Mend it first.") from error


def _member_patterns(tree: Tree, folder: Path) -> list[str]:
    listed = _manifest(tree, folder).get("workspaces")
    if text := tree.text(folder / "pnpm-workspace.yaml"):
        try:
            listed = YAML(typ="safe").load(text)
        except (YAMLError, ValueError, RecursionError) as error:
            raise ToolError("pnpm-workspace.yaml cannot be read. Mend it first.") from error
    if isinstance(listed, dict):
        listed = listed.get("packages")
    return list(map(str, listed)) if isinstance(listed, list) else []


def _manager(tree: Tree, folder: Path) -> tuple[str, Path]:
    """The package manager, and the folder that says which one it is."""
    for up in tree.folders_up(folder):
        named = re.search(r'"packageManager"\s*:\s*"(\w+)@', tree.text(up / "package.json"))
        if named and named[1] in _LOCKS.values():
            return named[1], up
        if tool := next((tool for lock, tool in _LOCKS.items() if has(up, lock)), None):
            return tool, up
    return "npm", folder
