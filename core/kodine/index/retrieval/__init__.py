"""Finds the code that a question or a bug report is about. `search.py` is the way in."""
