"""Expands the macros of the project, to learn what they declare and what their arguments mean."""
