"""Finds the scripts of a Vue component, and the code in its template and its styles."""

import re

from kodine.index.languages.components.markup import (
    START_TAG,
    Attribute,
    Piece,
    Scanner,
    Span,
    StartTag,
    Tests,
    otherwise,
)
from kodine.index.languages.components.spelling import camel_case

_NEXT_BLOCK = re.compile(rb"<!--|<(?=[A-Za-z])")
_NEXT_IN_TEMPLATE = re.compile(rb"<!--|</|<(?=[A-Za-z])|\{\{")
_ATTRIBUTE = re.compile(
    rb"""((?:\[[^\]\s>]*\]|[^\s=/>])+)(?:\s*=\s*(?:"([^"]*)"?|'([^']*)'?|([^\s>]*)))?"""
)
_DIRECTIVE = re.compile(rb"(?:(v-[^:.]+):?|([:@#.]))(?:\[(.*)\]|([^.]*))")
_SHORT_FORMS = {b":": "v-bind", b".": "v-bind", b"@": "v-on", b"#": "v-slot"}
_LOOP = re.compile(rb"\s*(?:\((.*?)\)|(.*?))\s+(?:in|of)\s+(.*)", re.DOTALL)
_STYLE_BINDING = re.compile(rb"/\*.*?\*/|(v-bind\s*\()", re.DOTALL)
_IN_BINDING = re.compile(rb""""[^"\n]*"|'[^'\n]*'|[()]""")
_MODEL_EVENT = re.compile(rb"update:([\w$-]+)")
_NAME = re.compile(r"[^\W\d][\w$-]*|\$[\w$-]*")
_NO_PROPS = ("class", "style", "key", "ref", "is", "slot")
_BUILT_IN_DIRECTIVES = frozenset(
    {"v-bind", "v-cloak", "v-else", "v-else-if", "v-for", "v-html", "v-if", "v-memo", "v-model"}
    | {"v-on", "v-once", "v-pre", "v-show", "v-slot", "v-text"}
)
# Any other tag names a component. Of SVG, only the tags that have no capital and no dash count.
_ELEMENTS = frozenset(
    """a abbr address animate area article aside audio b base bdi bdo blockquote body br button
    canvas caption circle cite code col colgroup component data datalist dd defs del desc details
    dfn dialog div dl dt ellipse em embed fieldset figcaption figure filter footer form g h1 h2 h3
    h4 h5 h6 head header hgroup hr html i iframe image img input ins kbd label legend li line link
    main map mark marker mask math menu meta metadata meter nav noscript object ol optgroup option
    output p param path pattern picture polygon polyline pre progress q rect rp rt ruby s samp
    script section select set slot small source span stop strong style sub summary sup svg switch
    symbol table tbody td template text textarea tfoot th thead time title tr track tspan u ul use
    var video view wbr""".split()  # noqa: SIM905 - A list would take 130 lines.
)


class VueScanner(Scanner):
    """Reads the single-file components of Vue 2 and 3."""

    def __init__(self, source: bytes) -> None:
        super().__init__(source)
        self._last_tests: dict[int, Tests] = {}
        """By depth, those of the last element that had a condition."""

    def scan(self) -> None:
        at = 0
        while found := (_NEXT_IN_TEMPLATE if self.opened else _NEXT_BLOCK).search(self.source, at):
            if found[0] == b"<!--":
                at = self.skip_comment(found.start())
            elif found[0] == b"</":
                at = self.end_tag(found.start())
            elif found[0] == b"{{":
                at = self._interpolation(found.end())
            else:
                opening = START_TAG.match(self.source, found.start())
                if opening is None or (tag := self.start_tag(opening)) is None:
                    return
                at = self._element(tag) if self.opened else self._block(tag)

    def attribute_at(self, offset: int) -> tuple[Attribute | None, int]:
        if (found := _ATTRIBUTE.match(self.source, offset)) is None:
            return None, offset + 1
        value = found.span(found.lastindex) if found.lastindex and found.lastindex > 1 else None
        return Attribute(self.text(found.span(1)), *found.span(1), value), found.end()

    def _block(self, tag: StartTag) -> int:
        """Takes an element at the top of the file."""
        if tag.name == "script":
            return self.script(tag, "generic")
        if tag.name == "template" and self.value_of(tag, "lang") in ("", "html"):
            self.enter(tag, None, has_scope=False)
            return tag.end
        content, end = self.raw_content(tag)
        if tag.name == "template":
            self.add("unread", content)
        elif tag.name == "style":
            at, last = content
            while found := _STYLE_BINDING.search(self.source, at, last):
                at = self._style_binding(found.end(), last) if found[1] else found.end()
        return end

    def _style_binding(self, start: int, last: int) -> int:
        """Takes what follows `v-bind(`, and returns its end. Quotes around it are optional."""
        depth = 1
        for token in _IN_BINDING.finditer(self.source, start, last):
            depth += (token[0] == b"(") - (token[0] == b")")
            if not depth:
                piece = self.add("expression", (start, token.start()))
                if _IN_BINDING.fullmatch(self.source, piece.start, piece.end):
                    self.markup.pieces.pop()
                    self.add("expression", (piece.start + 1, piece.end - 1))
                return token.end()
        self.add("unread", (start, last))
        return last

    def _interpolation(self, start: int) -> int:
        if (end := self.source.find(b"}}", start)) < 0:
            self.fault(start, "`{{` is not closed")
            return start
        self.add("expression", (start, end))
        return end + 2

    def _element(self, tag: StartTag) -> int:
        if tag.name in ("script", "style"):
            return self.raw_content(tag)[1]
        if tag.get("v-pre"):
            return self._skip_verbatim(tag)
        has_scope = any(_declares(attribute) for attribute in tag.attributes)
        if has_scope:
            self.open_scope(tag.start + 1)
        component = None if tag.name in _ELEMENTS else self.add("tag", tag.name_span)
        if tag.name == "component":
            # It has no name of its own, so its attributes may be the props of any component.
            component = Piece("tag", tag.start, tag.start)
        tests: Tests = ()
        for attribute in tag.attributes:
            self._attribute(attribute, tag, component)
            if attribute.name in ("v-if", "v-else-if", "v-else"):
                tests = self._tests(attribute)
        self.enter(tag, component, has_scope=has_scope, tests=tests)
        if tag.name == "textarea" and not tag.is_self_closing:
            return self._text_content(tag)
        return tag.end

    def _tests(self, condition: Attribute) -> Tests:
        """What holds in an element. Call it right after its condition is noted."""
        depth = len(self.opened)
        tests = () if condition.name == "v-if" else otherwise(self._last_tests.get(depth, ()))
        if self.text(condition.value).strip():
            tests = (*tests, (self.markup.pieces[-1], True))
        self._last_tests[depth] = tests
        return tests

    def _skip_verbatim(self, tag: StartTag) -> int:
        """Vue does not compile what an element with `v-pre` holds."""
        same = re.compile(rb"<(/?)%s(?=[\s>])[^>]*(?<!/)>" % re.escape(tag.name.encode()))
        depth = 1
        for found in () if tag.is_self_closing else same.finditer(self.source, tag.end):
            depth += -1 if found[1] else 1
            if not depth:
                return found.end()
        return tag.end

    def _text_content(self, tag: StartTag) -> int:
        """Takes the content of an element that holds no tags, up to its end tag."""
        at, end = tag.end, self.source.find(b"</textarea", tag.end)
        while (start := self.source.find(b"{{", at, max(at, end))) >= 0:
            at = self._interpolation(start + 2)
        return max(at, end)

    def _attribute(self, attribute: Attribute, tag: StartTag, component: Piece | None) -> None:
        name, start, end, value, _ = attribute
        if directive := _DIRECTIVE.match(self.source, start, end):
            self._directive(directive, attribute, tag, component)
        elif _declares(attribute, tag.name) and value:
            self.add("pattern", value)
        elif name == "ref" and value and _NAME.fullmatch(self.text(value)):
            self.add("ref", value)
        elif name == "is" and value and _NAME.fullmatch(self.text(value).removeprefix("vue:")):
            self.add("tag", (value[0] + self.text(value).find(":") + 1, value[1]))
        elif component is not None and _may_be_prop(name):
            self.add("attribute", (start, end), component, camel_case(name))

    def _directive(
        self, found: re.Match[bytes], attribute: Attribute, tag: StartTag, component: Piece | None
    ) -> None:
        name = self.text(found.span(1)) if found[1] else _SHORT_FORMS[found[2]]
        argument, value = self.text(found.span(4)) if found[4] else "", attribute.value
        if name not in _BUILT_IN_DIRECTIVES:
            self.add("name", found.span(1))
        if found[3]:
            self.add("expression", found.span(3))
        is_prop = name in ("v-bind", "v-model") and _may_be_prop(argument)
        takes_prop = component if is_prop else None
        key = camel_case(argument)
        event = _MODEL_EVENT.fullmatch(self.source, *found.span(4)) if argument else None
        if name == "v-on" and event and component is not None:
            # It is one half of `v-model:name`, and so goes with the prop of that name.
            self.add("attribute", event.span(1), component, camel_case(event[1].decode()))
        if value is None:
            if name == "v-bind" and _NAME.fullmatch(argument):
                shorthand = self.add("shorthand", found.span(4), takes_prop, key)
                shorthand.whole = found.start(4), attribute.end
            return
        if takes_prop is not None:
            self.add("attribute", found.span(4), takes_prop, key)
        if name == "v-for":
            self._loop(value)
        elif name == "v-slot":
            self.add("pattern", value).hidden_in = tag.start, tag.end
        elif name == "v-on" and (argument or found[3]):
            self.add("statements", value)
        else:
            is_spread = attribute.name == "v-bind"
            self.add("expression", value, component if is_spread else takes_prop, key)

    def _loop(self, value: Span) -> None:
        if (loop := _LOOP.fullmatch(self.source, *value)) is None:
            self.fault(value[0], "`v-for` must have the form `item in items`")
            self.add("unread", value)
            return
        pattern = self.add("pattern", loop.span(2 if loop[1] is None else 1))
        pattern.source, pattern.takes = self.add("expression", loop.span(3)), "item"
        pattern.hidden_in = loop.span(3)


def _declares(attribute: Attribute, element: str = "template") -> bool:
    """Whether it may give names to its element's content."""
    name = attribute.name
    is_old_slot = name == "slot-scope" or (name == "scope" and element == "template")
    return bool(attribute.value) and (is_old_slot or name.startswith(("v-for", "v-slot", "#")))


def _may_be_prop(name: str) -> bool:
    return name not in _NO_PROPS and _NAME.fullmatch(name) is not None
