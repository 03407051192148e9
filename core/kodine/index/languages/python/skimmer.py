"""Finds a file's definitions line by line, several times faster than a parse does.

It must agree with the binder, which takes over any file that it is not sure of. It checks only the
syntax that it needs, so other errors come to light when a query parses the file.
"""

import keyword
import re
from dataclasses import dataclass, field
from functools import lru_cache

from kodine.index.facts import DeclarationKind, Definition
from kodine.index.syntax.binder import MAX_LEAD, assignment_signature, header_signature

_STRING = "|".join(
    rf"{q}{q}{q}(?>(?:[^{q}\\]+|\\\r?[\s\S]|{q}(?!{q}{q}))*){q}{q}{q}"
    rf"|{q}(?!{q}{q})[^{q}\\\n]*+(?:\\\r?[\s\S][^{q}\\\n]*+)*+{q}"
    for q in "\"'"
)
_PLAIN = r"[^()\[\]{}\"'#"
_MAX_BRACKETS = 9


def _brackets(depth: int) -> str:
    inner = f"{_brackets(depth - 1)}|" if depth > 1 else ""
    return rf"[(\[{{]{_PLAIN}]*+(?:(?>{inner}{_STRING}|#.*){_PLAIN}]*+)*+[)\]}}]"


_ENCLOSED = re.compile(f"{_STRING}|#.*|{_brackets(_MAX_BRACKETS)}")
_MATTERS_IN_A_FUNCTION = (
    r"(?:def|class|async|from|with|for|if|elif|while|except|type)\b|[@(\[]"
    r"|[^(\n]*?(?:self|cls)\.\w+[ \t]*(?:=[^=]|[,:\\])"
)
_LINE = re.compile(
    rf"((?>(?:[ \t\r]*(?:#.*)?\n)*))([ \t]*)(?=({_MATTERS_IN_A_FUNCTION})?)"
    rf"((?>(?:{_PLAIN}\\\n;\f]+|{_brackets(_MAX_BRACKETS)}|{_STRING}|\\\r?\n)*))(?:#.*)?(\n|\Z)?"
)
_SIGNS = ('"""', "'" * 3, "\\\n", "\\\r", "def ", "def\t", "class ", "class\t", "import")
_SETS_FIELD = [
    re.compile(rf"{name}\.\w++(?:[ \t]*+(?:=[^=]|:|in )|[ \t]*+[,)\]][^\n(]*?(?:=[^=]| in |:))")
    for name in ("self", "cls")
]
_WORD = re.compile(r"(?:async[ \t]+)?(\w*)")
_NAME = re.compile(r"[ \t]+([^\W\d]\w*)[ \t]*(?=[(\[:])")
_COMPOUND = frozenset({"if", "elif", "else", "while", "for", "with", "try", "except", "finally"})
_SOFT_STATEMENT = re.compile(r"(?:match|case)\b[^=]*:\s*$|(?:type|case)[ \t]+[\w{\"'-]")
_TARGET = re.compile(r"[\s\\]*+([\w\s\\,.*()\[\]]++)(?<!\*)([=:])(?!=)")
_UNPACKED = re.compile(r"(?>(?:[\s\\,*(\[]|(?:[\w.]++|[)\]])(?![\s\\]*[.(\[\w]))*)")
_DOTTED = re.compile(r"[\w.]+")
_BASE = re.compile(r"[(,][\s\\]*([\w.]++)(?!\s*[(=])")
_BOUND = re.compile(r"\bfor\s(.*?)\sin\b|\bas\s+([\w.]+|[(\[])", re.DOTALL)
_RENAMED = re.compile(r"\b(\w++)[\s\\]+as[\s\\]+(?!\1\b)")
_SYNONYM = re.compile(r"\s*(?:.*\.)?([^\W\d]\w*)", re.DOTALL)


class _UnsureError(Exception):
    pass


@dataclass(slots=True)
class _Scope:
    kind: str
    qualified_name: str
    indent: int
    place: int = 0
    """Of its own definition, which gets its last line when the scope ends."""
    body_indent: int = 0
    bound: set[str] = field(default_factory=set)
    assigned: dict[str, Definition] = field(default_factory=dict)


def skim(source: str) -> tuple[list[Definition], list[str]] | None:
    skimmer = _Skimmer(source)
    try:
        skimmer.run()
    except _UnsureError:
        return None
    return skimmer.definitions, skimmer.renamed


@lru_cache(maxsize=32)
def _dedent(indent: int) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t]{{0,{indent}}}+(?=[^\s#])")


def _masked(code: str) -> str:
    """Of the same length, with nothing in its strings, comments and brackets."""
    return _ENCLOSED.sub(_blank, code)


def _blank(enclosed: re.Match[str]) -> str:
    text = enclosed[0]
    return " " * len(text) if text[0] == "#" else text[0] + " " * (len(text) - 2) + text[-1]


class _Skimmer:
    def __init__(self, source: str) -> None:
        self.definitions: list[Definition] = []
        self.renamed: list[str] = []
        self._source = source
        self._scopes = [_Scope("module", "", -1)]
        self._counted = 0, 1
        self._decorated_from = 0

    def run(self) -> None:
        source, scope, at, last_end = self._source, self._scopes[-1], 0, 0
        while (line := _LINE.match(source, at)) and line[5] is not None:
            gap, spaces, matters, code, _ = line.groups()
            indent = len(spaces) if code else 0
            while indent <= scope.indent:
                self._close(last_end, gap)
                scope = self._scopes[-1]
            if not code:
                return
            is_first = not scope.body_indent
            scope.body_indent = scope.body_indent or indent
            if matters or scope.kind != "function":
                self._statement(code.rstrip(), line.start(4), indent, gap)
                scope = self._scopes[-1]
            last_end, at = line.end(4), line.end()
            is_ahead = indent == scope.indent or (is_first and code.endswith('"""'))
            if is_ahead and scope.kind == "function" and (end := self._skip_body(scope, at)):
                last_end, at = end, end + 1
        raise _UnsureError

    def _skip_body(self, function: _Scope, start: int) -> int:
        """The end of its last line of code, if nothing from `start` on can matter. Or else 0."""
        source = self._source
        dedent = _dedent(function.indent).search(source, start - 1)
        # Such a line cannot be inside brackets.
        if dedent and not source.startswith(("def ", "class ", "async ", "@"), dedent.end()):
            return 0
        body = source[start : dedent.start() if dedent else len(source)]
        for sign in _SIGNS:
            if sign in body:
                return 0
        if _SETS_FIELD[0].search(body) or ("cls." in body and _SETS_FIELD[1].search(body)):
            return 0
        end = len(body)
        while end > 0 and body[(above := body.rfind("\n", 0, end)) + 1 : end].lstrip()[:1] in "#":
            end = above
        if end <= 0:
            return 0
        function.body_indent = function.body_indent or function.indent + 1
        return start + end

    def _line(self, offset: int) -> int:
        known, line = self._counted
        count = self._source.count
        line += count("\n", known, offset) if offset >= known else -count("\n", offset, known)
        self._counted = offset, line
        return line

    def _first_line(self, offset: int, gap: str) -> int:
        """With the comments directly above."""
        line = self._line(offset)
        for above in reversed(gap.split("\n")[:-1]) if "#" in gap else ():
            if "#" not in above or above.lstrip().startswith("#!"):
                break
            line -= 1
        return line

    def _close(self, end: int, gap: str) -> None:
        scope = self._scopes.pop()
        last = first = self._line(end)
        for number, below in enumerate(gap.split("\n") if "#" in gap else (), 1):
            if 0 <= (at := below.find("#")) < (scope.body_indent or len(below)):
                break
            last = first + number if at >= 0 else last
        opened = self.definitions[scope.place]
        self.definitions[scope.place] = Definition(*opened[:6], last, *opened[7:])
        if scope.assigned:
            self.definitions += [d for d in scope.assigned.values() if d.name not in scope.bound]

    def _statement(self, code: str, start: int, indent: int, gap: str) -> None:
        head = _WORD.match(code)
        assert head is not None
        word = head[1]
        if word in ("def", "class"):
            self._definition(code, start, indent, gap, head)
        elif word in _COMPOUND:
            colon = self._colon(code)
            if word in ("for", "with", "except"):
                self._bind_in_header(code[:colon], start, gap)
            self._rest_of_line(code, start, indent, colon)
        elif word == "from":
            self.renamed += _RENAMED.findall(code) if "as" in code.split() else ()
        elif code.startswith("@"):
            self._decorated_from = self._decorated_from or self._first_line(start, gap)
        elif word in ("match", "case", "type") and _SOFT_STATEMENT.match(_masked(code)):
            raise _UnsureError
        elif not keyword.iskeyword(word) and ("=" in code or ":" in code):
            self._assignment(code, start, gap)

    def _colon(self, code: str) -> int:
        if code.endswith(":"):
            return len(code) - 1
        if (colon := (masked := _masked(code)).find(":")) < 0 or ":=" in masked:
            raise _UnsureError
        return colon

    def _rest_of_line(self, code: str, start: int, indent: int, colon: int) -> None:
        if rest := code[colon + 1 :].lstrip(" \t\\\r\n"):
            # No compound statement may follow a colon, so this goes only one level deep.
            if rest.endswith(":") or _masked(rest).count(":") > 1:
                raise _UnsureError
            self._statement(rest, start + len(code) - len(rest), indent + 1, "")

    def _definition(
        self, code: str, start: int, indent: int, gap: str, head: re.Match[str]
    ) -> None:
        if (name := _NAME.match(code, head.end())) is None:
            raise _UnsureError
        outer, colon, is_class = self._scopes[-1], self._colon(code), head[1] == "class"
        kind: DeclarationKind = "method" if outer.kind == "class" else "function"
        first_line, self._decorated_from = self._decorated_from or self._first_line(start, gap), 0
        bases = ""
        if is_class and (opening := _masked(code[:colon]).find("(")) >= 0:
            bases = " ".join(_BASE.findall("(" + _masked(code[opening + 1 : colon])))
        elif not is_class:
            outer.bound.add(name[1])
        qualified = f"{outer.qualified_name}.{name[1]}" if outer.qualified_name else name[1]
        place = len(self.definitions)
        self._scopes.append(_Scope("class" if is_class else "function", qualified, indent, place))
        self.definitions.append(
            Definition(
                name[1],
                outer.qualified_name,
                "class" if is_class else kind,
                self._line(start),
                indent + name.start(1) + 1,
                first_line,
                0,
                header_signature(code[:colon], "#"),
                bases,
            )
        )
        self._rest_of_line(code, start, indent, colon)

    def _bind_in_header(self, header: str, start: int, gap: str) -> None:
        """An outline leaves out a loop's variables and the like, and later assignments to them."""
        scope = self._scopes[-1]
        if scope.kind == "function" and "self." not in header and "cls." not in header:
            return
        for bound in _BOUND.finditer(header if header.startswith("with") else _masked(header)):
            names = header[slice(*bound.span(bound.lastindex or 0))]
            if "." in names or (scope.kind != "function" and names in ("(", "[")):
                raise _UnsureError
            scope.bound.update(_DOTTED.findall(names))

    def _assignment(self, code: str, start: int, gap: str) -> None:
        masked, at = _masked(code), 0
        while (target := _TARGET.match(masked, at)) and not (at and target[2] == ":"):
            begin = target.start(1)
            end = begin + len(target[1].rstrip(" \t\r\n\\"))
            if _UNPACKED.fullmatch(code, begin, end):
                for name in _DOTTED.finditer(code, begin, end):
                    self._bind(name, code, start, begin, "" if at else gap)
            elif "lambda" in target[1]:
                break
            elif "," in target[1] or masked[begin] in "([":
                raise _UnsureError
            at = target.end()
            if target[2] == ":":
                at = masked.find("=", at) + 1 or len(masked)
        if at and len(self._scopes) == 1 and (synonym := _SYNONYM.fullmatch(masked, at)):
            self.renamed.append(synonym[1])

    def _bind(self, target: re.Match[str], code: str, start: int, begin: int, gap: str) -> None:
        scope = self._scopes[-1]
        receiver, _, name = target[0].rpartition(".")
        if receiver:
            owner = next((s for s in reversed(self._scopes) if s.kind == "class"), scope)
            if receiver not in ("self", "cls") or owner is scope or name in owner.assigned:
                return
            scope = owner
        elif scope.kind == "function" or name in scope.bound:
            return
        at = target.end() - len(name)
        line_start = self._source.rfind("\n", 0, start + at) + 1
        lead = min(start + at - line_start, MAX_LEAD)
        found = Definition(
            name,
            scope.qualified_name,
            "field" if scope.kind == "class" else "variable",
            self._line(start + at),
            start + at - line_start + 1,
            self._first_line(start + begin, gap),
            self._line(start + len(code)),
            assignment_signature(code[at if receiver else max(begin, at - lead) :]),
        )
        if receiver:
            scope.assigned[name] = found
        else:
            scope.bound.add(name)
            self.definitions.append(found)
