"""Words what kept a file from being read in full."""

from kodine.index.facts import SYNTAX_ERRORS
from kodine.index.languages import language_of


def problem_words(path: str, problem: str) -> str:
    """Some grammars fail on valid code too, so their failure is not called a syntax error."""
    language = language_of(path)
    return language.parse_problem if language and problem == SYNTAX_ERRORS else problem
