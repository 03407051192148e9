"""Finds the proven mistakes in some parts of one version of one file."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from tree_sitter import Node

from kodine.index.checks import hints
from kodine.index.checks.findings import Finding, Focus, Kind
from kodine.index.checks.rules import rules_for
from kodine.index.checks.rules.base import Rules, class_of, nodes_around, source_text
from kodine.index.editing.mentions import site_at
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.values import Module, Value, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import header_signature
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration
from kodine.index.syntax.generated import looks_generated
from kodine.index.syntax.unit import SourceUnit

_WORD = re.compile(rb"[A-Za-z_$#\x80-\xff][\w$\x80-\xff]*")
_IN_A_PATH = re.compile(rb"[\w.$]")
_PATH_WORD = re.compile(r"\w+")
_ARGUMENT_LISTS = ("argument_list", "arguments", "value_arguments")
_MAX_SIGNATURES = 2
_FILES_ASKED_ABOUT_A_GLOBAL = 3


def can_be_judged(unit: SourceUnit) -> bool:
    """Code around a syntax error may be misread, and generated code follows rules of its own."""
    return not (unit.has_error or looks_generated(unit.path, source_text(unit)))


def inspect(navigator: Navigator, unit: SourceUnit, focus: Focus) -> list[Finding]:
    """In the order of the text. If time runs out, the navigator's deadline says so."""
    rules = rules_for(unit.syntax.language)
    if not rules.kinds or not can_be_judged(unit):
        return []
    found = _Inspection(rules(navigator, unit, focus.narrowed), focus).run()
    distinct = {(finding.site.line, finding.message): finding for finding in reversed(list(found))}
    return sorted(distinct.values(), key=lambda finding: finding.site)


def concluded(
    navigator: Navigator,
    unit: SourceUnit,
    findings: Sequence[Finding],
    may_read: Callable[[str], bool],
    verdicts: dict[tuple[str, str], str | None],
) -> list[Finding]:
    """Adds to each unbound name the import that would bind it, and drops the likely globals.

    `verdicts` keeps what has been worked out, by path and name.
    """
    kept = []
    for finding in findings:
        key = unit.path, finding.word
        if finding.kind == "name" and key not in verdicts:
            verdicts[key] = _hint_for_unbound(navigator, unit, finding, may_read)
        hint = verdicts[key] if finding.kind == "name" else finding.hint
        if hint is not None:
            kept.append(finding._replace(hint=hint))
    return kept


def _hint_for_unbound(
    navigator: Navigator, unit: SourceUnit, finding: Finding, may_read: Callable[[str], bool]
) -> str | None:
    """None if no import binds it and other files do without one too, as they do for a global."""
    word = finding.word
    rules = rules_for(unit.syntax.language)(navigator, unit)
    hint = hints.for_unbound(rules, word, finding.offset, may_read)
    if hint.startswith("Add ") or not rules.has_unseen_globals:
        return hint
    others = [path for path in navigator.finder.mentioning(word) if path != unit.path]
    for other in navigator.parsed_units(others[:_FILES_ASKED_ABOUT_A_GLOBAL], unit):
        if any(found.kind == "name" for found in inspect(navigator, other, Focus(names={word}))):
            return None
    return hint


class _Inspection:
    def __init__(self, rules: Rules, focus: Focus) -> None:
        self._rules, self._focus, self._unit = rules, focus, rules.unit

    def run(self) -> Iterator[Finding]:
        if not self._focus.wants_names_only:
            yield from self._missing_modules()
        for node, is_name_only in self._identifiers():
            if self._rules.navigator.is_out_of_time:
                return
            with suppress(RecursionError):
                finding = self._mistake_at(node, is_name_only)
                if finding is not None and not self._rules.is_excused(node, finding.kind):
                    yield finding
        with suppress(RecursionError):
            yield from () if self._focus.wants_names_only else self._shortfalls()

    def _missing_modules(self) -> Iterator[Finding]:
        focus, rules = self._focus, self._rules
        for imported in rules.imports():
            node, module = imported
            is_named = not focus.words.isdisjoint((module, *_PATH_WORD.findall(module)))
            if not (is_named or focus.touches(*node.byte_range)):
                continue
            if rules.is_missing(imported) and not rules.is_excused(node, "import"):
                finding = self._finding("import", node, f"Missing module `{module}`")
                yield finding._replace(word=module)

    def _shortfalls(self) -> Iterator[Finding]:
        for offset, word, name, member in self._rules.shortfalls(self._focus):
            site = site_at(self._unit.path, self._unit.source, offset)
            owner = member.owner.name if member.owner else ""
            message = f"`{name}` does not implement `{owner}.{member.name}`"
            node = self._unit.root.descendant_for_byte_range(offset, offset + 1)
            if node is None or not self._rules.is_excused(node, "interface"):
                yield Finding("interface", site, word, message, sources=_paths(member))

    def _identifiers(self) -> Iterator[tuple[Node, bool]]:
        """Each identifier in focus, and whether all that matters is that it is bound."""
        unit, data = self._unit, self._unit.source.data
        places: set[tuple[int, int]] = set()
        for start, end in self._focus.spans:
            places.update(word.span() for word in _WORD.finditer(data, start, end))
            places.update(self._callees_around(start))
        for word in self._focus.words:
            places.update((at, at + len(word.encode())) for at in unit.source.occurrences(word))
        bare = {
            (at, at + len(name.encode()))
            for name in self._focus.names
            for at in unit.source.occurrences(name)
            if not data.endswith(b".", 0, at) or data.endswith(b"...", 0, at)
        }
        for place in sorted(places | bare):
            node = unit.root.descendant_for_byte_range(*place)
            if node and node.byte_range == place and node.type in unit.binder.identifiers:
                yield node, self._focus.wants_names_only or place not in places

    def _callees_around(self, offset: int) -> Iterator[tuple[int, int]]:
        """The names of the calls whose arguments lie around an offset, on whichever line."""
        node = self._unit.root.descendant_for_byte_range(offset, offset)
        while node is not None and not node.type.endswith(("block", "body")):
            if node.type in _ARGUMENT_LISTS and (callee := node.prev_named_sibling):
                start = max(callee.start_byte, callee.end_byte - 200)
                before = _WORD.finditer(self._unit.source.data, start, callee.end_byte)
                yield from (word.span() for word in before)
            node = node.parent

    def _mistake_at(self, node: Node, is_name_only: bool) -> Finding | None:
        if (use := self._use_at(node)) is None:
            return None
        rules, expression = self._rules, use.expression
        if isinstance(expression, e.Name) and rules.is_unbound(expression, node):
            return self._finding("name", node, f"Unbound name `{expression.name}`")
        is_plain = use.call is None and not isinstance(expression, e.Member)
        if is_plain or is_name_only or (not use.is_import and self._is_as_before(node, use)):
            return None
        if rules.is_left_to_library(expression):
            return None
        if isinstance(expression, e.Member) and (finding := self._unknown(expression, node, use)):
            return finding
        if use.call is None or "arguments" not in rules.kinds:
            return None
        if not (callees := rules.refusing(use, use.call, node)):
            return None
        finding = self._finding("arguments", node, f"Wrong arguments for `{rules.text(node)}`")
        return finding._replace(hint=_signatures(callees), sources=_paths(*callees))

    def _is_as_before(self, node: Node, use: e.Use) -> bool:
        """Whether the file had this very access or call, letter for letter.

        Most of what a changed line holds is like that, and resolving it is what takes the time.
        """
        focus, source = self._focus, self._unit.source
        if not focus.earlier_text or node.parent is None or source.text(node) in focus.words:
            return False
        whole = node.parent if isinstance(use.expression, e.Member) else node
        end = node.end_byte
        if use.call is not None:
            called = (outer for outer in nodes_around(node) if outer.end_byte > node.end_byte)
            end = next(called, node).end_byte
        written = source.data[whole.start_byte : end]
        if whole.start_byte == node.start_byte and use.call is None:
            return False
        at = focus.earlier_text.find(written)
        while at >= 0:
            edges = (
                focus.earlier_text[max(at - 1, 0) : at],
                focus.earlier_text[at + len(written) :][:1],
            )
            if not any(_IN_A_PATH.match(edge) for edge in (edges[0], edges[1].strip(b"."))):
                return True
            at = focus.earlier_text.find(written, at + 1)
        return False

    def _use_at(self, node: Node) -> e.Use | None:
        declared = self._unit.declaration_at(node.start_byte)
        if declared is None:
            return self._unit.binder.use(node)
        if declared.kind == "import":
            return e.Use(declared.value, is_import=True)
        # In `{ size }`, the name is a use as well, of a variable or of a member.
        return e.Use(declared.value) if self._unit.binder.is_shorthand(node) else None

    def _unknown(self, member: e.Member, node: Node, use: e.Use) -> Finding | None:
        """A member that none of the things which its receiver may be has."""
        rules = self._rules
        if not rules.kinds & {"member", "import"} or rules.names.resolution(member).found:
            return None
        receivers = options(rules.resolver.evaluate(member.of))
        if not all(self._lacks(receiver, member, node) for receiver in receivers):
            return None
        classes = [owner for receiver in receivers if (owner := class_of(receiver))]
        modules = [receiver for receiver in receivers if isinstance(receiver, Module)]
        if modules:
            name = member.of.module if isinstance(member.of, e.Import) else _name_of(member.of)
            sources = self._files_of(modules)
        else:
            name = classes[0].name if classes else ""
            lineages = (rules.classes.lineage(owner) for owner in classes)
            sources = _paths(*(ancestor for lineage in lineages for ancestor in lineage))
        holder = f" of `{name}`" if name else ""
        kind: Kind = "import" if use.is_import else "member"
        what = "export" if use.is_import and modules else "member"
        finding = self._finding(kind, node, f"Unknown {what} `{member.name}`{holder}")
        hint = hints.for_unknown_member(rules, receivers[0], member.name)
        return finding._replace(hint=hint, sources=sources)

    def _files_of(self, modules: Sequence[Module]) -> tuple[str, ...]:
        """Their paths, and those of all the modules whose exports they pass on by a wildcard."""
        rules = self._rules
        paths = [path for module in modules for path in module.paths]
        for path in paths:
            unit = rules.project.unit(path) if path in rules.layout.paths else None
            if unit is None:
                continue
            for source in rules.resolver.for_unit(unit).modules.wildcard_sources(unit.exports):
                if isinstance(source, Module):
                    paths += [other for other in source.paths if other not in paths]
        return tuple(paths)

    def _lacks(self, receiver: Value, member: e.Member, node: Node) -> bool:
        if isinstance(receiver, Module):
            return self._rules.lacks_export(receiver, member, node)
        return receiver is not None and self._rules.lacks_member(receiver, member, node)

    def _finding(self, kind: Kind, node: Node, message: str) -> Finding:
        site = site_at(self._unit.path, self._unit.source, node.start_byte)
        return Finding(kind, site, self._rules.text(node), message, offset=node.start_byte)


def _name_of(expression: e.Expr) -> str:
    return expression.name if isinstance(expression, e.Name | e.Member) else ""


def _paths(*declarations: Declaration) -> tuple[str, ...]:
    return tuple({found.unit.path: None for found in declarations if not found.unit.is_stub})


def _signatures(callees: Sequence[Declaration]) -> str:
    shown = [f"`{_signature(callee)}`" for callee in callees if callee.kind not in CLASS_KINDS]
    more = ", among others" if len(shown) > _MAX_SIGNATURES else ""
    return f"It is {' or '.join(shown[:_MAX_SIGNATURES])}{more}." if shown else ""


def _signature(function: Declaration) -> str:
    """From its name to the end of its parameters."""
    text, depth = function.unit.source.between(function.offset, function.end), 0
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if not depth:
            text = text[: bracket.end()]
            break
    return header_signature(text, function.unit.syntax.binder.line_comment.decode())
