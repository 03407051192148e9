"""Removes what a bug report has from its template: comments, headings and lists of versions."""

import re

_COMMENT = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
_HEADING = re.compile(r"#{2,6} +\S.{0,60}|\*\*[^*]{1,60}\*\*:?")
_ABOUT_SET_UP = re.compile(
    r"version|environment|operating system|\bos\b|system (?:info|detail)|platform|installation"
    r"|checklist",
    re.IGNORECASE,
)
_VERSION_LINE = re.compile(r"[-*\s]*+[\w ./-]{1,30}(?:: *|==| +)\[?v?\d+\.\d\S*(?: \(.*)?")
_CHECKBOX = re.compile(r"[-*] \[[ xX]\] ")
_MAX_SET_UP_WORDS = 12
"""Under a heading about the set-up, a longer line is taken to be about the fault after all."""


def without_boilerplate(text: str) -> str:
    """The first line always stays, and so does a text that is nothing but a comment."""
    title, *lines = (_COMMENT.sub(" ", text).strip() or text).splitlines()
    kept, is_about_set_up = [title], False
    for line in lines:
        bare = line.strip()
        if _HEADING.fullmatch(bare):
            is_about_set_up = _ABOUT_SET_UP.search(bare) is not None
            continue
        is_detail = is_about_set_up and len(bare.split()) <= _MAX_SET_UP_WORDS
        if not (is_detail or _VERSION_LINE.fullmatch(bare) or _CHECKBOX.match(bare)):
            kept.append(line)
    return "\n".join(kept)
