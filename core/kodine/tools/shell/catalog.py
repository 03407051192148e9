"""The tools that run programs."""

from kodine.tools.base import AnyTool
from kodine.tools.shell.job import StopJob, WaitForJob
from kodine.tools.shell.run_command import RunCommand
from kodine.tools.shell.run_tests import RunTests

SHELL_TOOLS: tuple[AnyTool, ...] = (RunCommand(), RunTests(), WaitForJob(), StopJob())
