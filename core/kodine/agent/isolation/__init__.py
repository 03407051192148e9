"""Gives a sub-agent a git worktree of its own, and brings its change back as one patch."""
