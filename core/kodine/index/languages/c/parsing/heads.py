"""Goes through the declarations outside functions, and hides the macros in and between them.

A declaration has one type and one name, so whatever else stands in its head is a macro. Where a
missing semicolon would explain the head as well, it is left for the parser to complain of.
"""

import re
from collections.abc import Sequence

from kodine.index.languages.c.parsing.items import (
    NAMES,
    Item,
    declared_name,
    declared_type,
    read_item,
)
from kodine.index.languages.c.parsing.statements import hide_statement_macros
from kodine.index.languages.c.parsing.text import (
    BODY,
    MACRO_LIKE,
    NAME,
    WORD,
    Context,
    MacroUse,
    Text,
)

_CLASS_WORDS = (b"struct", b"class", b"union", b"enum")
_ENDS_NAME = (b",", b":", b"[", b"->", b"requires", b"try")
_AFTER_PARAMETERS = (b"override", b"final")
_LABEL = re.compile(rb"(?:public|protected|private)\s*(\w*)\s*:(?!:)|(signals|Q_SIGNALS)\s*:(?!:)")
_OTHER_STATEMENT = re.compile(rb"(?:using|static_assert|_Static_assert|concept|return)\b")
_OPENS_NAMESPACE = re.compile(
    rb'namespace\b[\w\s:]*?(%s\s*(?:\([^{};]*\)\s*)?)??\{|extern\s*"\s*\{' % MACRO_LIKE
)
_AFTER_TYPEDEF = re.compile(rb"\btypedef\s+\Z")
_QUALIFIER = re.compile(rb"\w+_(?:const|volatile|static|extern|atomic|thread_local|unused)")
_END_OF_VALUE = re.compile(rb"[;(\[{]")
_END_OF_BASES = re.compile(rb"[;{]")
_MAY_HOLD_MACRO = re.compile(rb"\b%s|\w\s+\w+\s+\w" % MACRO_LIKE)
_CONVENTION = re.compile(rb"\(\s*(%s)\s*[*&]|\(\s*\*\s*(%s)\s+\w" % (WORD, MACRO_LIKE))
_STATEMENT_WORD = re.compile(
    rb"\d.*|return|else|if|for|while|do|goto|case|break|continue|new|throw"
)
_ONE_WORD = re.compile(rb"\(\s*%s\s*\)" % WORD)
_CONVERSION = re.compile(rb"\boperator\s+(?!new\b|delete\b)\w")
_MOST_ITEMS_OF_A_LIST = 3
_MAX_DEPTH = 60


class Heads:
    """Repairs one text. It notes each macro that may declare something in `Text.macro_uses`."""

    def __init__(self, text: Text) -> None:
        self._text, self._code, self._depth = text, text.code, 0

    def read(self, at: int, end: int, context: Context = "module", owner: bytes = b"") -> None:
        """`owner` is the class whose body this is."""
        head: list[Item] = []
        while (item := read_item(self._text, at, end)) is not None:
            at = item.end
            if item.text in (b";", b"=", b"{", b"}"):
                self._finish(head, item, context, owner)
                head, at = [], self._pass_over(item, end)
            elif item.kind not in NAMES and item.text != b"extern":
                head.append(item)
            elif item.text in _CLASS_WORDS:
                head.append(self._class(item, end))
                at = head[-1].end
            elif after := self._other_construct(item, head, end, context):
                head, at = [], after
            else:
                head.append(item)
        if _are_macros(head):
            self._hide_uses(head, context)

    def _pass_over(self, ending: Item, end: int) -> int:
        """Returns the offset after the body or the initial value that `ending` starts."""
        text, at = self._text, ending.end
        if ending.text == b"{":
            at = text.closers.get(ending.start, end)
            hide_statement_macros(text, ending.start, at)
        elif ending.text == b"=":
            while (found := _END_OF_VALUE.search(self._code, at, end)) and found[0] != b";":
                at = text.closers.get(found.start(), end)
            at = found.end() if found else end
            hide_statement_macros(text, ending.start, at, is_value=True)
        else:
            return at
        text.bodies.append((ending.start, at))
        return at

    def _other_construct(self, item: Item, head: list[Item], end: int, context: Context) -> int:
        """Returns the offset after what is no part of a head, such as a label. Otherwise 0."""
        text, code = self._text, self._code
        if item.text.startswith(b"template") and item.text.endswith(b">"):
            after = item.end
        elif context == "class" and (label := _LABEL.match(code, item.start)):
            after = label.end()
            text.hide(*(label.span() if label[2] else label.span(1)))
        elif opening := _OPENS_NAMESPACE.match(code, item.start):
            after = text.closers.get(opening.end() - 1, end + 1)
            if opening[1] and code[item.end : opening.start(1)].strip():
                text.hide(*opening.span(1))
            self._inside(opening.end(), after - 1, "module")
        elif _OTHER_STATEMENT.match(code, item.start) and not text.is_c:
            after = code.find(b";", item.start, end) + 1 or end
        else:
            return 0
        if _are_macros(head):
            self._hide_uses(head, context)
        return after

    def _inside(self, start: int, end: int, context: Context, owner: bytes = b"") -> None:
        if self._depth < _MAX_DEPTH:
            self._depth += 1
            self.read(start, end, context, owner)
            self._depth -= 1

    def _class(self, keyword: Item, end: int) -> Item:
        """Reads `struct name` and its body, if it has one, as one type."""
        text, at, words = self._text, keyword.end, []
        while (item := read_item(text, at, end)) and item.kind in ("word", "call", "keyword"):
            at = item.end
            if item.kind != "keyword" and item.text not in (*_CLASS_WORDS, b"final"):
                words.append(item)
        plain = [word for word in words if not word.may_be_macro]
        is_head = len(plain) < 2 and all(word.kind == "word" for word in plain)
        brace = _END_OF_BASES.search(self._code, at, end) if item and item.text in b"{:" else None
        if is_head and brace and brace[0] == b"{":
            tags = plain or [w for w in words if w.kind == "word" and w.text not in text.defined]
            self._hide([word for word in words if word not in tags[-1:]])
            after = text.closers.get(brace.start(), end + 1)
            if keyword.text == b"enum":
                self._enumerators(brace.start())
            else:
                name = tags[-1].text.partition(b"<")[0].rpartition(b"::")[2] if tags else b""
                self._inside(brace.end(), after - 1, "class", name)
            return Item("type", b"{}", keyword.start, after)
        if len(words) == 2 and words[0].may_be_macro and item and item.text == b";":
            is_forward = keyword.text == b"class" or words[1].text[:1].isupper()
            is_typedef = _AFTER_TYPEDEF.search(
                self._code, max(0, keyword.start - 40), keyword.start
            )
            if is_forward and words[1].kind == "word" and not (text.is_c or is_typedef):
                self._hide([words.pop(0)])
        if words and words[0].kind == "call" and words[0].may_be_macro:
            text.hide(words[0].opener, words[0].end)
        return Item("type", keyword.text, keyword.start, words[0].end if words else keyword.end)

    def _enumerators(self, brace: int) -> None:
        text = self._text
        entries = list(text.arguments(brace))
        for start, end in entries:
            items = self._items(start, end)
            words = [i for i in items if i.kind == "word" and i.text not in text.defined]
            is_last = len(words) > 1 and text.spans_lines(words[-2].end, words[-1].start)
            kept = words[-1:] if is_last else words[:1]
            self._hide_uses([i for i in items if i.kind in NAMES and i not in kept], "enum")
            if items and not kept:
                text.hide(start, end + self._code.startswith(b",", end))
            elif kept and kept[0].may_be_macro and len(entries) <= _MOST_ITEMS_OF_A_LIST:
                # It may be another file's macro, which stands for a list.
                text.macro_uses.append(MacroUse(kept[0].start, kept[0].end, "enum"))

    def _items(self, at: int, end: int) -> list[Item]:
        """Those up to an `=`. A class's keyword and its name count as one type."""
        items: list[Item] = []
        while (item := read_item(self._text, at, end)) and item.text != b"=":
            at = item.end
            if items and items[-1].text in _CLASS_WORDS and item.kind == "word":
                item = Item("type", item.text, items.pop().start, item.end)
            items.append(item)
        return items

    def _finish(self, items: list[Item], ending: Item, context: Context, owner: bytes) -> None:
        cut = next((at for at, item in enumerate(items) if item.text in _ENDS_NAME), len(items))
        head = [item for item in items[:cut] if item.text not in _AFTER_PARAMETERS]
        special = next((item for item in head if _needs_no_type(item, owner)), None)
        name = special or declared_name(self._text, head)
        if name is None:
            self._finish_macros(items, ending, context)
            return
        if special and b"::" in name.text and _CONVERSION.search(name.text):
            # After a keyword, the grammar takes `A::operator` for a type.
            self._hide([item for item in head[: head.index(name)] if item.kind == "keyword"])
        if name.text.startswith(b"__") and head[-2:][0].text == b"{}" and name.kind == "word":
            # As in `struct a { } __packed;`.
            self._hide([name] if head[0].text != b"typedef" else [])
        self.declaration(head, name, context, is_typed=special is None or _is_operator(name))
        for item in items[cut:]:
            if item.may_be_macro and name.kind == "word" and items[cut].text == b"[":
                self._hide([item] if all(i.text != b"," for i in items) else [])

    def _finish_macros(self, items: list[Item], ending: Item, context: Context) -> None:
        """For a head that has no type or no name."""
        text = self._text
        first = next((at for at, item in enumerate(items) if item.kind == "type"), len(items))
        if first < len(items) or not _are_macros(items):
            self._hide_uses(items[:first] if _are_macros(items[:first]) else [], context)
        elif ending.text == b"{" and items and items[0].text != b",":
            last = items[-1]
            self._hide_uses(items[:-1], context)
            if last.kind == "call" and len(last.text) > 2 and (last.may_be_macro or not text.is_c):
                # `TEST(a, b) {` is shown as the function `T ST() {`.
                text.macro_uses.append(MacroUse(last.start, last.end, context, BODY))
                text.hide(last.opener + 1, last.end - 1)
                text.shown[last.start : last.start + 3] = b"T _"
        elif ending.text == b";" and items:
            self._hide_uses(items, context)
            text.hide(ending.start, ending.end)

    def declaration(self, head: list[Item], name: Item, context: Context, is_typed: bool) -> None:
        """Hides all of a head but its keywords, its type and its name."""
        text, place = self._text, head.index(name)
        before, after = head[:place], head[place + 1 :]
        kind = declared_type(before) if is_typed else None
        extra = [item for item in before if item.kind in NAMES and item != kind]
        trailing = [item for item in after if item.kind in NAMES]
        first_type = next((item for item in before if item.kind == "type"), kind or name)
        if any(item.kind == "type" for item in after):
            return
        unlikely = [item for item in (*extra, *trailing) if not item.may_be_macro]
        if context == "block" and unlikely and text.spans_lines(head[0].start, head[-1].end):
            return
        unlikely = [i for i in unlikely if i.kind == "word" or i.start > first_type.start]
        for item in unlikely:
            is_between_types = kind is not None and first_type.start < item.start < kind.start
            is_leading = item.start < first_type.start and first_type.kind == "type"
            # As in `lib_const Byte *next;`.
            is_leading |= item == head[0] and _QUALIFIER.fullmatch(item.text) is not None
            if unlikely[1:] or is_between_types or not (is_leading or name.kind != "word"):
                return
        self._hide_uses([item for item in extra if item.start < first_type.start], context)
        self._hide([item for item in extra if item.start > first_type.start])
        if kind is not None and kind.kind == "call":
            text.macro_uses.append(MacroUse(kind.start, kind.end, context, NAME))
            text.hide(kind.opener, kind.end)
        if name.kind == "word" and trailing and self._code.startswith(b"((", trailing[0].opener):
            # As in `int f PROTOTYPE((int a));`.
            wrapper = trailing.pop(0)
            text.hide(wrapper.start, wrapper.opener + 1)
            text.hide(wrapper.end - 1, wrapper.end)
        self._hide(trailing)
        if name.kind == "nested" and (word := _CONVENTION.match(self._code, name.start)):
            text.hide(*word.span(word.lastindex or 0))
        lists = [name] if name.kind == "call" else after[:1] if name.kind == "nested" else []
        for listed in lists:
            if listed.opener and _MAY_HOLD_MACRO.search(self._code, listed.opener, listed.end):
                for span in list(text.arguments(listed.opener)):
                    self.variable(*span)

    def variable(self, start: int, end: int) -> None:
        """Repairs a parameter or a local variable, if that is what stands between two offsets."""
        text, items = self._text, self._items(start, end)
        cut = next((at for at, item in enumerate(items) if item.text in _ENDS_NAME), len(items))
        head = items[:cut]
        is_statement = any(_STATEMENT_WORD.fullmatch(item.text) for item in head)
        if is_statement or any(i.kind == "mark" and i.text not in b"*&(" for i in head):
            return
        if (name := declared_name(text, head)) is None:
            types = [item for item in head if item.kind == "type" or item.text in b"*&"]
            if types and (kind := declared_type(head)):
                self._hide([item for item in head if item.may_be_macro and item != kind])
        elif name.may_be_macro and name.kind == "call" and _ONE_WORD.match(self._code, name.opener):
            # As in `int UNUSED(count)`.
            text.hide(name.start, name.opener + 1)
            text.hide(name.end - 1, name.end)
        else:
            self.declaration(head, name, "block", is_typed=True)
            self._hide([item for item in items[cut:] if item.may_be_macro and items[cut].opener])

    def _hide(self, items: Sequence[Item]) -> None:
        for item in items:
            self._text.hide(item.start, item.end)

    def _hide_uses(self, items: Sequence[Item], context: Context) -> None:
        """A macro's use takes in the keywords before it, as in `static COUNTER(hits)`."""
        start = None
        for item in items:
            start = item.start if start is None else start
            if item.kind in NAMES:
                self._text.macro_uses.append(MacroUse(start, item.end, context))
            if item.kind != "keyword":
                self._text.hide(start, item.end)
                start = None


def _are_macros(items: Sequence[Item]) -> bool:
    return all(item.may_be_macro or _is_plain_call(item) or _is_filler(item) for item in items)


def _is_plain_call(item: Item) -> bool:
    return item.kind == "call" and re.fullmatch(WORD, item.text) is not None


def _is_filler(item: Item) -> bool:
    return item.kind == "keyword" or item.text == b","


def _is_operator(item: Item) -> bool:
    return re.search(rb"\boperator\s*(?:[^\w\s]|new\b|delete\b)", item.text) is not None


def _needs_no_type(item: Item, owner: bytes) -> bool:
    """Whether it is a constructor, a destructor or an operator."""
    if item.kind != "call":
        return False
    *outer, last = re.sub(rb"<[^:]*>|\s", b"", item.text).split(b"::")
    is_operator = b"operator" in item.text and re.search(rb"\boperator\b", item.text) is not None
    return is_operator or last.startswith(b"~") or last == (outer[-1] if outer else owner)
