"""Finds the names that macros bring into a function, where they can mean one of its locals.

After `#define FAIL() rc = -1`, each `FAIL()` uses the `rc` of the function that it stands in.
"""

import re

from kodine.index.languages.c import facts
from kodine.index.languages.c.macros.preprocessor import definition_of
from kodine.index.languages.c.macros.uses import macros_at
from kodine.index.languages.c.parsing.text import code_only
from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import Declaration

_NAME = re.compile(rb"(?<![\w.])(?<!->)[A-Za-z_]\w*")
"""A word that follows no receiver."""


def macros_naming(name: str, local: Declaration, project: Project) -> list[Declaration]:
    """The macros whose bodies hold a name, of those that are expanded in a local's scope."""
    unit, scope = local.unit, local.parent
    words = _names_in(unit.source.data[scope.start : scope.end])
    seen, found = set(words), []
    while words:
        for macro in macros_at(project, unit, words.pop(), local.offset):
            brought = _names_in_body(macro)
            if name in brought:
                found.append(macro)
            words |= brought - seen
            seen |= brought
    return sorted(found, key=lambda macro: (macro.unit.path, macro.offset))


def _names_in_body(macro: Declaration) -> set[str]:
    """Its parameters are left out, since the arguments take their place."""
    definition = definition_of(macro)
    parameters = definition.parameters or () if definition else ()
    names = _names_in(facts.replacement(macro) or b"")
    return names - {parameter.removesuffix("...") for parameter in parameters}


def _names_in(code: bytes) -> set[str]:
    return {word.decode() for word in _NAME.findall(code_only(code))}
