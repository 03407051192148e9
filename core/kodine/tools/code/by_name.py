"""How the code tools tell that a language is read by name, and what they cannot do in it."""

from collections.abc import Iterable

from kodine.index.languages import LANGUAGES, language_of
from kodine.index.syntax.language import Language

MAY_STILL_BE_USED = "a library or a name that is put together at run time may still use it."

is_read_by_name = LANGUAGES.is_read_by_name


def by_name_note(paths: Iterable[str], consequence: str) -> str:
    """Such as `Ruby is read by name only, so ...`. Empty if none of these files is."""
    languages = filter(None, map(language_of, paths))
    return by_name_words((each for each in languages if each.is_read_by_name), consequence)


def by_name_words(languages: Iterable[Language], consequence: str) -> str:
    """The same sentence, for languages that are known to be read by name."""
    if not (names := sorted({language.name for language in languages}, key=str.lower)):
        return ""
    subject = (
        f"{names[0]} is" if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]} are"
    )
    return f"{subject[0].upper()}{subject[1:]} read by name only, so {consequence}"
