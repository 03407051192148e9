"""The languages that are indexed. To add one, write its module and list it here."""

from kodine.index.languages.base import Language
from kodine.index.languages.python import PYTHON

LANGUAGES: tuple[Language, ...] = (PYTHON,)
SUFFIXES = tuple(suffix for language in LANGUAGES for suffix in language.suffixes)
LANGUAGE_NAMES = ", ".join(language.name for language in LANGUAGES)


def language_of(path: str) -> Language | None:
    return next((language for language in LANGUAGES if path.endswith(language.suffixes)), None)
