"""Brings names that a disk takes for the same name to one form, so that they compare equal."""

import re
import unicodedata

_IGNORED_BY_HFS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


def composed(text: str) -> str:
    """With each accent joined to its letter. macOS takes both forms for one name."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    """Without differences of letter case or Unicode form, or the code points that HFS+ ignores."""
    if text.isascii():
        return text.lower()
    return composed(decomposed_and_folded(text))


def decomposed_and_folded(text: str) -> str:
    """Like `folded`, but a piece of a text is still found in it when an accent follows."""
    if text.isascii():
        return text.lower()
    decomposed = unicodedata.normalize("NFD", _IGNORED_BY_HFS.sub("", text))
    return unicodedata.normalize("NFD", decomposed.casefold())
