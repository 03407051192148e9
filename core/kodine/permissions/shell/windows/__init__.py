"""Reads the plain lines of cmd.exe and PowerShell, and knows the programs of Windows.

Only literal words, simple separators and redirections are understood. Any other line is reported
as unparsed, beside a best guess at its commands and files, so that a deny still holds.
"""
