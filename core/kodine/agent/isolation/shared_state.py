"""Recognises the commands that reach what a worktree shares with the user's own checkout."""

import os
from collections.abc import Sequence

from kodine.permissions.shell.expansion import Argument, literal
from kodine.permissions.shell.git import GIT_OPTIONS
from kodine.permissions.shell.options import split_options
from kodine.permissions.shell.read_only_git import git_only_reads

_CHANGE_SHARED_STATE = ("stash", "branch", "tag", "switch", "update-ref", "worktree", "remote")
_FIND_ACTIONS = ("-delete", "-exec", "-execdir")


def what_is_shared(words: Sequence[str]) -> str | None:
    """Why the command with these words may change something of the user's, if it may."""
    program, rest = os.path.basename(words[0]).lower().removesuffix(".exe"), words[1:]
    if program == "git" and _changes_repository([literal(word) for word in rest]):
        return "the stash, branches and tags are shared with the user's checkout"
    follows_links = "-L" in rest or "-follow" in rest
    if program == "find" and follows_links and any(action in rest for action in _FIND_ACTIONS):
        return "links lead to the user's own packages"
    return None


def _changes_repository(arguments: Sequence[Argument]) -> bool:
    operands = split_options(arguments, GIT_OPTIONS, stop_at_operand=True).operands
    if not operands or git_only_reads(operands):
        return False
    subcommand, *rest = (operand.value for operand in operands)
    if subcommand == "checkout":
        # Without paths it may enter or make a branch, which later commits would move.
        return "--" not in rest and "." not in rest
    return subcommand in _CHANGE_SHARED_STATE
