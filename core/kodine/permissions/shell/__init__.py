"""Finds what a command line would run, read and write, without running it.

Whatever the shell would run or redirect is among the commands and paths, or there is an unknown.
"""

from kodine.permissions.shell.analysis import analyse
from kodine.permissions.shell.findings import Analysis, Command, GitUse, PathUse, Unknown
from kodine.permissions.shell.systems import Dialect, System

__all__ = ["Analysis", "Command", "Dialect", "GitUse", "PathUse", "System", "Unknown", "analyse"]
