"""Turns the targets of a call into the commands that run exactly those tests."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.shell.runners.base import Runner, Suite
from kodine.tools.shell.runners.custom import Custom
from kodine.tools.shell.runners.layout import SYSTEMS, Layout
from kodine.tools.shell.runners.recent import RecentFailures
from kodine.tools.shell.runners.targets import Target, check_target, missing_file, parse_target
from kodine.tools.shell.runners.tree import Tree
from kodine.workspace.paths import Workspace
from kodine.workspace.system import pathnames
from kodine.workspace.system.shells import Dialect


@dataclass
class Schedule:
    """The runs of one call, in order."""

    layout: Layout
    workspace: Workspace
    runs: list[Runner] = field(default_factory=list)
    inner: list[Runner] = field(default_factory=list)
    """For targets inside other targets. Each starts only if no report shows that it ran."""
    unowned: list[Path] = field(default_factory=list)
    """Test files in the folders asked for that no suite can run."""
    left: list[Suite] = field(default_factory=list)
    """Suites in the folders asked for that no run is meant for."""

    def possible_runs(self) -> Iterator[Runner]:
        """Every run that may start, fallbacks included."""
        for first in (*self.runs, *self.inner):
            runner: Runner | None = first
            while runner:
                yield runner
                runner = runner.fallback

    def line(self, runner: Runner) -> str:
        """A run's command, as one would type it in the call's folder."""
        if runner.cwd == self.layout.tree.cwd:
            return runner.command
        folder = shlex.quote(pathnames.relpath(runner.cwd, self.layout.tree.cwd))
        return f"(cd {folder} && {runner.command})"

    def parse(self, text: str) -> Target:
        """Results print paths from the working folder, and runners print them from their own."""
        tree = self.layout.tree
        target = parse_target(text, (tree.cwd, self.workspace.folder))
        if missing_file(target):
            folders = dict.fromkeys(suite.folder for suite in self.layout.suites_below(tree.cwd))
            found = [t for t in (parse_target(text, [up]) for up in folders) if t.path]
            return found[0] if len(found) == 1 else target
        return target


def schedule(
    workspace: Workspace, tree: Tree, texts: Sequence[str], template: str | None, dialect: Dialect
) -> Schedule:
    """Plans a call. `template` is the user's own test command, in `dialect`. Blocks."""
    for text in texts:
        check_target(text)
    planned = Schedule(Layout(tree), workspace)
    if template and template.strip():
        custom = Custom(tree, template, dialect)
        names = [
            name for text in texts for name in _failed_at(planned, planned.parse(text)) or [text]
        ]
        targets = [Target(name, name=name) for name in names]
        planned.runs = custom.run(targets) if targets else custom.run_all()
    else:
        _plan(planned, [planned.parse(text) for text in texts] or [Target(".", tree.cwd)])
    return planned


def _plan(planned: Schedule, targets: list[Target]) -> None:
    layout = planned.layout
    whole: dict[Suite, None] = {}
    asked: dict[Suite, list[Target]] = {}
    for target in (exact for rough in targets for exact in _without_line(planned, rough)):
        if target.path and target.is_folder:
            choice = layout.choose(target.path)
            whole.update(dict.fromkeys(choice.whole))
            planned.left += choice.left
            planned.unowned += layout.unowned_tests(target.path)
            suites = choice.partly
            if not (choice.whole or suites):
                if (nearest := layout.nearest(target.path)) is None:
                    raise _no_tests(planned, target.path)
                suites = [nearest]
        elif target.path:
            suites = [_suite_of(planned, target)]
        else:
            suites = _suites_for_name(planned, target)
        for suite in suites:
            asked.setdefault(suite, []).append(target)
    for suite in whole:
        if not any(other.covers(suite) for other in whole):
            planned.runs += suite.run_all()
    for suite, own in asked.items():
        is_run_whole = suite in whole or any(other.covers(suite) for other in whole)
        unique = list({(target.path, target.name): target for target in own}.values())
        # A bare name gets a run of its own, since only that shows whether it exists.
        outer = [t for t in _outermost(unique) if t.path is None or not is_run_whole]
        planned.runs += suite.run(outer) if outer else []
        planned.inner += (run for t in unique if t not in outer for run in suite.run([t]))
    planned.left = [suite for suite in dict.fromkeys(planned.left) if suite not in whole]
    if not planned.runs:
        raise _no_tests(planned, layout.tree.cwd)


def _without_line(planned: Schedule, target: Target) -> list[Target]:
    """Replaces `file:line` with the tests that failed there, or else the test that is there."""
    # Commands are made from the names in a target's file, which must not reveal a denied one.
    if target.path and not target.is_folder and not planned.layout.tree.may_read(target.path):
        raise ToolError(f"No tests ran: the rules do not let {target.text} be read.")
    if target.path is None or target.line is None:
        return [target]
    recalled = _failed_at(planned, target)
    if tests := [test for test in map(planned.parse, recalled) if not missing_file(test)]:
        return tests
    if test := _suite_of(planned, target).test_at(target):
        return [replace(test, line=None)]
    file = planned.workspace.display(target.path)
    raise ToolError(
        f"No tests ran: line {target.line} of {file} is not in a test. "
        "Give the test's name, or the file without a line."
    )


def _failed_at(planned: Schedule, target: Target) -> list[str]:
    if target.path is None or target.line is None:
        return []
    tree = planned.layout.tree
    recalled = RecentFailures(tree).at(target.path, target.line)
    relative = (text.removeprefix(f"{tree.cwd.as_posix()}/") for text in recalled)
    return [f"./{text}" if text.startswith(("-", "@")) else text for text in relative]


def _suite_of(planned: Schedule, target: Target) -> Suite:
    assert target.path is not None
    if suite := planned.layout.runner_of(target.path):
        return suite
    raise _no_tests(planned, target.path)


def _suites_for_name(planned: Schedule, target: Target) -> list[Suite]:
    words = target.text.split()
    if len(words) > 1 and all(missing_file(Target(word)) for word in words):
        raise ToolError("No tests ran: test_target takes one target. List several in test_targets.")
    if not (suites := planned.layout.suites_for_name(target.name)):
        raise _no_tests(planned, planned.layout.tree.cwd)
    # A script may look for the file in a folder of its own, and a title may be `index.js`.
    file = missing_file(target)
    if file and ("/" in file or file.endswith(".py")) and not any(s.is_opaque for s in suites):
        raise ToolError(f"No tests ran: there is no file {file}. Give its path from here.")
    return suites


def _outermost(targets: list[Target]) -> list[Target]:
    """Leaves out each target that another one contains, so that no test runs twice."""
    return [t for t in targets if not any(up is not t and up.contains(t) for up in targets)]


def _no_tests(planned: Schedule, path: Path) -> ToolError:
    return ToolError(
        f"No tests were found for {planned.workspace.display(path)}: no {SYSTEMS} project "
        "with tests holds it. Set working_dir to a folder that has one, or set tests.command."
    )
