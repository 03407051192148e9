"""Chooses the runner for a folder and a target."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.shell.runners import cargo, go, javascript, jvm, make, python
from kodine.tools.shell.runners.base import Request, Runner
from kodine.tools.shell.runners.custom import Custom, fill_in
from kodine.workspace.paths import Workspace
from kodine.workspace.processes import command_environment

MAX_TARGET_LENGTH = 2000

_DETECTORS: dict[str, Callable[[Request], Runner | None]] = {
    "Gradle": jvm.detect_gradle,
    "Maven": jvm.detect_maven,
    "npm": javascript.detect,
    "Cargo": cargo.detect,
    "Go": go.detect,
    "Make": make.detect,
    "pytest": python.detect,
}
_BY_SUFFIX = {".py": "pytest", ".rs": "Cargo", ".go": "Go"}


def choose(
    workspace: Workspace, cwd: Path, target: str, template: str | None
) -> tuple[Runner, list[str]]:
    """The runner, and the names of other build systems there, whose tests will not run. Blocks."""
    if target.startswith(("-", "@")) or not target.isprintable() or len(target) > MAX_TARGET_LENGTH:
        raise ToolError(
            f"test_target must be one file or test name of at most {MAX_TARGET_LENGTH} "
            "characters, not an option. To pass options, use run_command."
        )
    environment = command_environment(workspace.root, workspace.folder)
    request = Request(workspace.root, cwd, target, environment.get("PATH", os.defpath))
    if template and template.strip():
        return _activated(Custom(request, fill_in(template, target))), []
    whole = replace(request, target="")
    found = [name for name, detect in _DETECTORS.items() if detect(whole)]
    if target and found[:2] == ["Make", "pytest"]:
        found.remove("Make")
    if (suited := _BY_SUFFIX.get(Path(target.partition("::")[0]).suffix)) in found:
        found = [suited]
    if not found or (runner := _DETECTORS[found[0]](request)) is None:
        raise ToolError(
            f"No tests were found in {workspace.display(cwd)}: it has no project for "
            f"{', '.join(_DETECTORS)} with tests. Set working_dir to the folder that has one, "
            "or set tests.command in kodine.json."
        )
    # A Makefile's rule is usually a front for the other one.
    others = [] if target or found[0] == "Make" else [n for n in found[1:] if n != "Make"]
    return _activated(runner), others


def _activated(runner: Runner) -> Runner:
    """Puts the project's virtualenv on PATH, for the programs that its tests start."""
    if runner.may_run_python and (environment := python.own_environment(runner.request)):
        path = f"{environment / 'bin'}{os.pathsep}{runner.request.path}"
        runner.variables |= {"PATH": path, "VIRTUAL_ENV": str(environment)}
    return runner
