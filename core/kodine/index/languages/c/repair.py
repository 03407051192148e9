"""Hides from the parser what only a preprocessor could make sense of. No offset changes.

The hidden words are still found by a search, and are read one by one.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kodine.index.syntax.scoped_binder import blanked

Span = tuple[int, int]

_NOT_CODE = re.compile(
    rb"""//.*|/\*[\s\S]*?(?:\*/|\Z)|R"(\w{0,16})\([\s\S]*?(?:\)\1"|\Z)"""
    rb"""|"(?:\\[\s\S]|[^"\\\n])*+"?|(?<![0-9a-fA-F])'(?:\\.|[^'\\\n]){1,8}'"""
)
_DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*(\w*)((?:.*\\\r?\n)*+.*)", re.MULTILINE)
_COMMENT = re.compile(rb"/\*[\s\S]*?\*/")
_MACRO = rb"_{0,2}[A-Z][A-Z0-9_]{2,}+\b"
_WITH_ARGUMENTS = _MACRO + rb"(?: ?\((?:[^()]|\([^()]{0,200}+\)){0,200}+\))?+"
_QUALIFIER = rb"(?:const|volatile|static|extern|inline|virtual|explicit|constexpr|typedef|friend)\b"
_NO_TYPE = (
    rb"(?!%s|(?:return|else|case|goto|new|delete|throw|struct|class|union|enum|using|do|sizeof"
    rb"|unsigned|signed|typename|namespace|public|private|protected|operator|and|or|not"
    rb"|co_return|co_await|co_yield)\b)" % _QUALIFIER
)
_DECORATIONS = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # class EXPORT Name {
        rb"\b(?:class|struct)\s+((?:%s\s+){1,3})(?!final\b)\w+\s*(?:final\s*)?(?:\{|:[^:])"
        % _WITH_ARGUMENTS,
        # class EXPORT Name;
        rb"\b(?:class|struct(?=\s+\w+\s+[A-Z]))\s+(%s)\s+\w+\s*;" % _MACRO,
        # EXPORT int name
        rb"^[ \t]*+(?:%s +)*((?:%s\s+){1,3})(?:%s\s+)*+%s"
        rb"[A-Za-z_][\w:]*+(?:<[^;{}()]{0,200}>)?[\s*&]+[A-Za-z_]"
        % (_QUALIFIER, _WITH_ARGUMENTS, _QUALIFIER, rb"(?!return\b|else\b|case\b|goto\b)"),
        # int CALLING name(
        rb"^[ \t]*+(?:%s +)*+%s[a-z_]\w*+[ *]+(%s)\s+\w+\(" % (_QUALIFIER, _NO_TYPE, _MACRO),
        # int name GUARDED_BY(lock);
        rb"\b%s\w++[>*& ]++(?:const )?%s[a-z_]\w*+(?:\[[\w:]*\])?\s+(%s)\s*[;=,)]"
        % (_NO_TYPE, _NO_TYPE, _WITH_ARGUMENTS),
        # Qt's labels
        rb"^[ \t]*+(signals:|(?:public|protected|private) slots:)",
        # BEGIN_DECLARATIONS, alone on its line
        rb"(?:\A|[;{}:])\s*?^[ \t]*(%s)[ \t\r]*$(?!\s*(?:[,=;(|+*&{}]|\w+\s*[(;=,\[]))" % _MACRO,
    )
)
_AFTER_PARAMETERS = re.compile(
    rb"\)(?:\s*(?:const|noexcept|override|final)\b)*+((?:\s+%s){1,4})\s*(?:[;{=]|:[^:]|override\b)"
    % _WITH_ARGUMENTS
)
_CALLEE = re.compile(rb"(\w+) ?\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)\Z")
_STATEMENTS = frozenset(
    {b"if", b"while", b"for", b"switch", b"return", b"else", b"case", b"constexpr"}
)
_KEYWORD_AS_NAME = re.compile(
    rb"\b(?:new|class|template|private|namespace)(?=\s*(?:[;,)=.]|->))(?!\s*(?:\.\.\.|=\s*\w+\s*[,>]))"
)
_LOOK_BACK = 600


def code_only(source: bytes) -> bytes:
    """With spaces for comments, and for what is inside quotes."""

    def hide(match: re.Match[bytes]) -> bytes:
        is_comment = match[0].startswith(b"/")
        return blanked(match[0]) if is_comment else b'"' + blanked(match[0][1:])

    return _NOT_CODE.sub(hide, source)


def for_parser(source: bytes) -> bytes:
    shown, code = bytearray(source), bytearray(code_only(source))

    def hide(start: int, end: int) -> None:
        shown[start:end] = code[start:end] = blanked(source[start:end])

    directives = list(_DIRECTIVE.finditer(bytes(code)))
    for directive in directives:
        code[directive.start() : directive.end()] = blanked(directive[0])
        # A comment would end a macro's body.
        for comment in _COMMENT.finditer(source, *directive.span()):
            if b'"' not in source[directive.start() : comment.start()] and b"\n" not in comment[0]:
                hide(*comment.span())
    for span in list(_conditionals(directives, bytes(code))):
        hide(*span)
    for pattern in _DECORATIONS:
        for match in pattern.finditer(bytes(code)):
            hide(*match.span(1))
    for match in _AFTER_PARAMETERS.finditer(text := bytes(code)):
        callee = _CALLEE.search(text, max(0, match.start() - _LOOK_BACK), match.start() + 1)
        if callee and callee[1] not in _STATEMENTS:
            hide(*match.span(1))
    for match in _KEYWORD_AS_NAME.finditer(text):
        shown[match.start()] = ord("_")
    return bytes(shown)


@dataclass
class _Conditional:
    start: int
    """Of the branch that is being read."""
    is_off: bool
    branches: list[Span] = field(default_factory=list)


def _conditionals(directives: list[re.Match[bytes]], code: bytes) -> Iterator[Span]:
    """The lines of each `#if`, so that its branches follow one another as plain code.

    Where they cannot, as when each opens a brace, all but the first go too.
    """
    open_ones: list[_Conditional] = []
    for directive in directives:
        word = directive[1]
        if word.startswith(b"if"):
            open_ones.append(_Conditional(directive.end(), directive[2].strip() == b"0"))
        elif word.startswith((b"el", b"endif")) and open_ones:
            conditional = open_ones[-1]
            branch = conditional.start, directive.start()
            if conditional.is_off:
                yield branch
            else:
                conditional.branches.append(branch)
            conditional.start, conditional.is_off = directive.end(), False
            if word == b"endif" and len(branches := open_ones.pop().branches) > 1:
                is_whole = all(_stands_alone(code[start:end]) for start, end in branches)
                yield from () if is_whole else branches[1:]
        else:
            continue
        yield directive.span()


def _stands_alone(branch: bytes) -> bool:
    is_balanced = all(branch.count(a) == branch.count(b) for a, b in (b"{}", b"()"))
    return is_balanced and branch.rstrip()[-1:] in b";},"
