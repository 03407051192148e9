"""Tells the comments that are about a whole file from the comment of its first definition."""

import re

from kodine.index.syntax.unit import SourceUnit

_COMMENT = re.compile(rb"[ \t]*(?:/\*.*?\*/[^\n]*|[^\n]*)\n?", re.DOTALL)
_MARKER = re.compile(rb"\s*([^\w\s]{0,3})")
_DIRECTIVE = re.compile(
    rb"""
    \A\s*(?://!|/\*!|///\s*<(?:reference|amd-))
    | \b(?:en)?coding[:=] | -\*- | \bvim?:\s | SPDX-
    | \A\W*(?:mypy|pyright|ruff|flake8|pylint|frozen_string_literal|typed):
    | \A\W*(?:shellcheck\s|eslint-env\s|eslint-disable(?!-)|global\s[\w\s,:]+\*/)
    | @(?:ts-check|ts-nocheck|flow|jsx\w*|\w+-environment)\b
    """,
    re.VERBOSE,
)
"""A comment for a tool, which ends with its own line."""
_NOTICE = re.compile(
    rb"""
    ^\W*(?:copyright\b|\(c\)\s|licen[cs]e:|this\ (?:file|module|script|program|source)\b)
    | (?:copyright|\(c\))\W*\d{4} | copyright\ \(c\) | \xc2\xa9 | all\ rights\ reserved
    | \blicen[cs]ed\ (?:under|to)\b | \b(?:MIT|BSD|ISC|Apache|GPL|public)\ licen[cs]e\b
    | \bunder\ the\ [^\n]*licen[cs]e | (?-i:\bLICEN[CS]E\b)
    | [@\\](?:file|fileoverview|module|packageDocumentation|licen[cs]e|copyright)\b
    | \bdo\ not\ edit\b
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
"""Prose about the file, which may go on for several lines."""


def after_file_header(unit: SourceUnit, start: int, end: int) -> int:
    """Where a definition's own comment begins, given the comments directly above it.

    Nothing marks the end of a notice in line comments, so it takes all that follow in its style.
    """
    data = unit.source.data
    follows_shebang = data.startswith(b"#!") and data.find(b"\n") + 1 == start
    notice_marker = b"#" if follows_shebang else None
    own_start = start
    for comment in _COMMENT.finditer(data, start, end):
        text = comment[0]
        if not text.endswith(b"\n"):
            break
        marker = found[1] if (found := _MARKER.match(text)) else b""
        # A compiler rejects a `///` comment that is left with nothing to document.
        if marker != b"///" and _NOTICE.search(text):
            own_start = comment.end()
            notice_marker = None if marker.startswith(b"/*") else marker
        elif marker == notice_marker or _DIRECTIVE.search(text):
            own_start = comment.end()
    if own_start == start or data[start:own_start].lstrip().startswith(b"//!"):
        return own_start
    # Further down, a notice is about the one definition that was copied from elsewhere.
    is_first = all(other.offset >= start for other in unit.definitions())
    return own_start if is_first else start
