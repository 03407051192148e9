"""Finds the scripts of a Svelte component, and the code in its markup."""

import re

from kodine.index.languages.components.markup import (
    START_TAG,
    Attribute,
    Opened,
    Piece,
    Scanner,
    Span,
    StartTag,
    Tests,
    otherwise,
)

_NEXT = re.compile(rb"<!--|</|<(?=[A-Za-z])|\{")
_NEXT_IN_TEXTAREA = re.compile(rb"</textarea|\{")
_ATTRIBUTE = re.compile(rb"""([^\s=/>"'{]+)(\s*=\s*)?""")
_COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.DOTALL)
_VALUE_ENDS = {b'"': re.compile(rb'["{]'), b"'": re.compile(rb"['{]")}
_UNQUOTED_END = re.compile(rb"[\s>{]|/>")
_DIRECTIVE = re.compile(rb"(on|bind|class|style|let|use|transition|in|out|animate):([^|]*)")
_NAME = re.compile(r"[^\W\d][\w$]*|\$[\w$]*")
_BLOCK_END = re.compile(rb"\{\s*/(if|each|await|key|snippet)\s*\}")
_KEYWORD = re.compile(rb"\s*(:else\s+if\b|[#:@]\w+|(?:let|const)(?=[\s{\[]))?")
_CODE_TOKEN = re.compile(
    rb"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])*+'|[`(){}\[\]]"""
    # A slash starts a regular expression where no operand comes before it.
    rb"|(?<=[(,=:\[!&|?{;>])\s*+/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n])*+\]|[^/\\\n\[])++/",
    re.DOTALL,
)
_TEMPLATE_TOKEN = re.compile(rb"\\.|`|\$\{", re.DOTALL)
_EACH = re.compile(rb"(?:(.*)\sas(?=[\s{\[])|([^,]*),?)(.*?)(?:\(( *)\)\s*)?", re.DOTALL)
_AWAIT = re.compile(rb"(.*?)(?:\s(then|catch)\b(.*))?", re.DOTALL)
_BRANCHES = {":else": ("#if", "#each"), ":then": ("#await",), ":catch": ("#await",)}


class SvelteScanner(Scanner):
    """Reads the components of Svelte 3, 4 and 5."""

    def scan(self) -> None:
        at = 0
        while found := _NEXT.search(self.source, at):
            if found[0] == b"<!--":
                at = self.skip_comment(found.start())
            elif found[0] == b"</":
                at = self.end_tag(found.start())
            elif found[0] == b"{":
                at = self._braces(found.start())
            else:
                opening = START_TAG.match(self.source, found.start())
                if opening is None or (tag := self.start_tag(opening)) is None:
                    return
                at = self._element(tag)

    def attribute_at(self, offset: int) -> tuple[Attribute | None, int]:
        source = self.source
        if comment := _COMMENT.match(source, offset):
            return None, comment.end()
        if source.startswith(b"{", offset):
            end = _code_at(source, offset + 1)[0]
            return Attribute("", offset, end + 1, None, ((offset + 1, end),)), end + 1
        if (found := _ATTRIBUTE.match(source, offset)) is None:
            return None, offset + 1
        name, at = self.text(found.span(1)), found.end()
        if not found[2]:
            return Attribute(name, *found.span(1), None), at
        quoted = _VALUE_ENDS.get(source[at : at + 1])
        start = at = at + bool(quoted)
        expressions = []
        while (stop := (quoted or _UNQUOTED_END).search(source, at)) and stop[0] == b"{":
            at = _code_at(source, stop.end())[0]
            expressions.append((stop.end(), at))
        end = stop.start() if stop else len(source)
        return Attribute(name, *found.span(1), (start, end), tuple(expressions)), end + bool(quoted)

    def _element(self, tag: StartTag) -> int:
        if tag.name == "script" and not self.opened:
            return self.script(tag, "generics")
        is_foreign = tag.name == "template" and self.value_of(tag, "lang") not in ("", "html")
        has_scope = not tag.name.islower() or ":" in tag.name or "." in tag.name
        has_scope |= any(each.name.startswith(("let:", "slot")) for each in tag.attributes)
        if is_foreign or tag.name in ("script", "style"):
            for attribute in tag.attributes:
                self._attribute(attribute, tag, None)
            content, end = self.raw_content(tag)
            if is_foreign:
                self.add("unread", content)
            return end
        if has_scope:
            self.open_scope(tag.start + 1)
        component = None
        if tag.name[0].isupper() or "." in tag.name:
            component = self.add("tag", tag.name_span)
        elif tag.name in ("svelte:self", "svelte:component"):
            component = Piece("tag", tag.start, tag.start, key=tag.name)
        for attribute in tag.attributes:
            self._attribute(attribute, tag, component)
        self.enter(tag, component, has_scope=has_scope)
        if tag.name == "textarea" and not tag.is_self_closing:
            return self._text_content(tag)
        return tag.end

    def _text_content(self, tag: StartTag) -> int:
        """Takes the content of an element that holds no tags, up to its end tag."""
        at = tag.end
        while (found := _NEXT_IN_TEXTAREA.search(self.source, at)) and found[0] == b"{":
            at = self._braces(found.start())
        return found.start() if found else at

    def _attribute(self, attribute: Attribute, tag: StartTag, component: Piece | None) -> None:
        name, start, end, value, expressions = attribute
        if not name:
            self._nameless_attribute(expressions[0], component)
            return
        directive = _DIRECTIVE.match(self.source, start, end)
        kind, span = (directive[1], directive.span(2)) if directive else (b"", (start, end))
        key = self.text(span)
        is_name = _NAME.fullmatch(key) is not None
        takes_prop = component if kind in (b"", b"bind") and is_name and key != "this" else None
        if kind == b"let":
            pattern = self.add("pattern", expressions[0] if expressions else span)
            pattern.whole = None if expressions else span
            pattern.hidden_in = (0, 0) if tag.get("slot") else (tag.start, tag.end)
            return
        if kind in (b"use", b"transition", b"in", b"out", b"animate"):
            self.add("expression", span)
        elif kind in (b"bind", b"class", b"style") and value is None and is_name:
            self.add("shorthand", span, takes_prop, key).whole = span[0], end
        elif takes_prop is not None:
            self.add("attribute", span, takes_prop, key)
        for expression in expressions:
            self.add("expression", expression, takes_prop, key)

    def _nameless_attribute(self, span: Span, component: Piece | None) -> None:
        """Takes `{name}`, `{...props}` or `{@attach action}`."""
        text = self.text(span).strip()
        if _NAME.fullmatch(text):
            self.add("shorthand", span, component, text).whole = span[0] - 1, span[1] + 1
        elif mark := re.match(rb"\s*(?:(\.\.\.)|@\w+)?", self.source[span[0] : span[1]]):
            self.add("expression", (span[0] + mark.end(), span[1]), component if mark[1] else None)

    def _braces(self, start: int) -> int:
        """Takes an expression, a tag such as `{@html}`, or a part of a block."""
        if closing := _BLOCK_END.match(self.source, start):
            if self._end_block((f"#{closing[1].decode()}",), start, closing.end()) is None:
                self.fault(start, f"`{closing[0].decode()}` closes no block")
            return closing.end()
        found = _KEYWORD.match(self.source, start + 1)
        assert found is not None
        end, outline = _code_at(self.source, found.end())
        if end == len(self.source):
            return self.give_up(start, "`{` is not closed")
        keyword, span = (found[1] or b"").decode(), (found.end(), end)
        if keyword.startswith("#"):
            self._block(keyword, start, span, outline)
        elif keyword.startswith(":"):
            self._branch(keyword.split()[0], start, span)
        else:
            self.add("constant" if keyword in ("@const", "const", "let") else "expression", span)
        return end + 1

    def _block(self, keyword: str, start: int, span: Span, outline: bytes) -> None:
        def part(found: re.Match[bytes], group: int) -> Span:
            first, last = found.span(group)
            return (span[0] + first, span[0] + last) if first >= 0 else (span[1], span[1])

        source = None
        tests: Tests = ()
        if keyword == "#snippet":
            # Directly inside a component's tags, a snippet is passed as the prop of its name.
            self.add("snippet", span, self.opened[-1].tag if self.opened else None)
            if not outline.strip():
                self.open_scope(span[1])
        elif keyword == "#each" and (each := _EACH.fullmatch(outline)):
            source = self.add("expression", part(each, 2 if each[1] is None else 1))
            self.open_scope(part(each, 3)[0])
            pattern = self.add("pattern", part(each, 3))
            if each[1] is not None:
                pattern.source, pattern.takes = source, "item"
            self.add("expression", part(each, 4))
        elif keyword == "#await" and (waiting := _AWAIT.fullmatch(outline)):
            source = self.add("expression", part(waiting, 1))
            self.open_scope(part(waiting, 3)[0])
            pattern = self.add("pattern", part(waiting, 3))
            if waiting[2] == b"then":
                pattern.source, pattern.takes = source, "result"
        else:
            test = self.add("expression", span)
            tests = ((test, True),) if keyword == "#if" else ()
            self.open_scope(span[1])
        self.opened.append(Opened(keyword, start, has_scope=True, source=source, tests=tests))

    def _branch(self, keyword: str, start: int, span: Span) -> None:
        if (block := self._end_block(_BRANCHES.get(keyword, ()), start, start)) is None:
            self.fault(start, f"`{{{keyword}}}` belongs to no block")
            self.add("unread", span)
            return
        self.open_scope(span[0])
        piece = self.add("expression" if keyword == ":else" else "pattern", span)
        if keyword == ":then":
            piece.source, piece.takes = block.source, "result"
        own = ((piece, True),) if keyword == ":else" and piece.end > piece.start else ()
        self.opened.append(block._replace(start=start, tests=(*otherwise(block.tests), *own)))

    def _end_block(self, names: tuple[str, ...], start: int, end: int) -> Opened | None:
        """Ends the innermost block of one of these names."""
        depths = [depth for name in names if (depth := self.depth_of(name)) is not None]
        if not depths:
            return None
        self.close_down_to(max(depths) + 1, start)
        return self.leave(end)


def _code_at(source: bytes, start: int) -> tuple[int, bytes]:
    """Where the brace that ends some code is, and that code's outline.

    The outline has spaces for all that stands in strings, comments and brackets. With no such
    brace, the offset is the end of the file.
    """
    outline, at = bytearray(), start
    closers: list[bytes] = []
    while True:
        is_in_text = closers[-1:] == [b"`"]
        if (token := (_TEMPLATE_TOKEN if is_in_text else _CODE_TOKEN).search(source, at)) is None:
            return len(source), b""
        text = token[0]
        outline += b" " * (token.start() - at) if closers else source[at : token.start()]
        was_outermost, at = not closers, token.end()
        if text == b"}" and b"}" not in closers:
            return token.start(), bytes(outline)
        if text in closers and (is_in_text or text != b"`"):
            # An unpaired bracket must not hide the brace that ends the code.
            while closers.pop() != text:
                pass
        elif closer := {b"(": b")", b"[": b"]", b"{": b"}", b"${": b"}", b"`": b"`"}.get(text):
            closers.append(closer)
        is_shown = len(text) == 1 and (was_outermost or not closers)
        outline += text if is_shown else b" " * len(text)
