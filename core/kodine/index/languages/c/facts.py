"""The syntax facts that scoping and the expansion of macros read."""

import re

from kodine.index.languages.c.fragments import Fragments, Invocation
from kodine.index.syntax.binder import part_of_type
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration
from kodine.index.syntax.expressions import Site
from kodine.index.syntax.scoped_binder import node_at, parent_type
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import SourceUnit

MACROS = ("preproc_def", "preproc_function_def")
_MACRO_KINDS = ("variable", "function")
_USING = re.compile(rb"\busing\s[^;=]*::\s*([^\s:;]+)\s*;")
_DECLARING = re.compile(
    rb"\s*(?!(?:do|if|else|for|while|switch|return|goto|case)\b)[\w:<>]+(?:[\s*&]+\w|.*;)",
    re.DOTALL,
)
_DEREFERENCED = re.compile(rb"\w+[ )]{0,4}->")
_CALLED = re.compile(rb"\w+\s{0,40}\(")


def is_macro(declaration: Declaration) -> bool:
    return declaration.node_type in MACROS


def fragments_of(parsed: SourceUnit) -> Fragments:
    binder = parsed.binder
    assert isinstance(binder, Fragments)
    return binder


@syntax_fact(None, kinds=_MACRO_KINDS)
def replacement(macro: Declaration) -> bytes | None:
    """All that follows a macro's name. None if it stands for a literal, which tells nothing."""
    return fragments_of(macro.unit).replacements.get(macro)


@syntax_fact(False, kinds=_MACRO_KINDS)
def is_undone(macro: Declaration) -> bool:
    """Whether an `#undef` ends it."""
    return macro in fragments_of(macro.unit).undone


@syntax_fact(False, kinds=(*_MACRO_KINDS, "type"))
def is_foreign(declaration: Declaration) -> bool:
    """Whether a plain build on Linux is likely to leave it out."""
    return fragments_of(declaration.unit).foreign_depth(declaration.offset) > 0


@syntax_fact(False, kinds=_MACRO_KINDS)
def has_declarations(macro: Declaration) -> bool:
    """Whether a macro that stands as a statement may declare a variable for the code after it."""
    text = replacement(macro) or b""
    body = text.partition(b")")[2] if text.startswith(b"(") else text
    return _DECLARING.match(body) is not None


@syntax_fact([], kinds=("module", *CLASS_KINDS))
def invocations(holder: Declaration) -> list[Invocation]:
    """The uses of macros in a file or a class that may declare more than its outline has."""
    return fragments_of(holder.unit).invocations.get(holder, [])


@syntax_fact("", kinds=())
def expanded_signature(declaration: Declaration) -> str:
    """For what the use of a macro declares, its signature. It is set when that is expanded."""
    return ""


@syntax_fact(False, kinds=())
def is_pasted(declaration: Declaration) -> bool:
    """Whether `##` builds its name. It is set when the macro is expanded."""
    return False


@syntax_fact(False, kinds=("enum",))
def is_plain_enum(enum: Declaration) -> bool:
    """Whether its constants belong to the scope around it as well."""
    return part_of_type(enum.node, "class", "struct") is None


@syntax_fact([], kinds=("class",))
def used_members(owner: Declaration) -> list[str]:
    """The members of its bases that a class names with `using`."""
    return [
        name.decode() for name in _USING.findall(owner.unit.source.data, owner.start, owner.end)
    ]


@syntax_fact(False, kinds=(*CLASS_KINDS, "type"))
def is_specialization(declaration: Declaration) -> bool:
    return parent_type(declaration.token) == "template_type"


@syntax_fact(False)
def is_type_name(site: Site) -> bool:
    return node_at(site).type == "type_identifier"


@syntax_fact(False)
def is_called(site: Site) -> bool:
    return _CALLED.match(site.unit.source.data, site.offset) is not None


def is_dereferenced(site: Site) -> bool:
    """Whether it stands before `->` in a macro's body, where no declaration tells what it is."""
    is_in_body = site.facts is None and site.qualifier == "?"
    return is_in_body and _DEREFERENCED.match(site.unit.source.data, site.offset) is not None


@syntax_fact(False)
def is_misparsed(site: Site) -> bool:
    node = node_at(site) if site.unit.has_error else None
    while node is not None and node.type != "ERROR":
        node = node.parent
    return node is not None


DECLARATION_FACTS = (
    *(has_declarations, replacement, is_undone, invocations, expanded_signature, is_pasted),
    *(is_plain_enum, used_members, is_specialization, is_foreign),
)
SITE_FACTS = (is_type_name, is_called, is_misparsed)
