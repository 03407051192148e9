"""Runs the user's hooks, in Claude Code's protocol."""
