"""The problems that can be reported with no server: the same that a write reports."""

from kodine.index.lsp.translation import Problem, Site
from kodine.index.resolver.support import support_of
from kodine.index.syntax.language import Language
from kodine.index.syntax.parsing import parse


def syntax_errors(language: Language, path: str, data: bytes) -> list[Problem]:
    """Each is placed at the start of its line. Raises UnparsableError."""
    unit = parse(language, path, data)
    faults = support_of(language).conventions().faults(unit, (0, len(unit.source.data)))
    unit.close()
    return [
        Problem(Site(path, line, 1), "error", message, "", "syntax") for line, message in faults
    ]
