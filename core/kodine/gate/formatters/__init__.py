"""Formats the files that an edit has written."""
