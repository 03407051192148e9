"""Finds what a bash command line would run, read and write, without running it.

Whatever bash would run or redirect is among the commands and paths, or there is an unknown.
"""

from kodine.permissions.shell.analysis import analyse
from kodine.permissions.shell.findings import Analysis, Command, GitUse, PathUse, Unknown

__all__ = ["Analysis", "Command", "GitUse", "PathUse", "Unknown", "analyse"]
