"""Parses bash's lists, pipelines and compound commands, and salvages what does not parse."""

import re
from collections.abc import Iterator

from kodine.permissions.shell.scanner import ASSIGNMENT, Scanner
from kodine.permissions.shell.syntax import (
    Branch,
    Chain,
    Expansion,
    Function,
    Loop,
    Negation,
    Node,
    Redirect,
    Redirected,
    Simple,
    Subshells,
    Unreadable,
    Word,
    bare_word,
    in_order,
)

_WORD_END = r"(?=(?:\\\n)*(?:[ \t\n;&|()]|[<>](?!\()|\Z))"
_OPENERS = r"if|for|select|while|until|case|\{|\[\["
_CLOSERS = r"then|elif|else|fi|do|done|esac|\}"
_RESERVED = re.compile(rf"{_OPENERS}|{_CLOSERS}|function|coproc|in|!|\]\]")
_NOTHING = Expansion(())


def parse(text: str, depth: int) -> tuple[Node, str | None]:
    """The script and, if part of it could only be salvaged, what is wrong with it."""
    parser = _Parser(text, depth)
    statements = []
    start = 0
    try:
        for statement in parser.read_statements():
            statements.append(statement)
            start = parser.position
        parser.expect_end()
    except Unreadable as error:
        return in_order(*statements, salvage(text[start:])), str(error)
    return in_order(*statements), None


def salvage(text: str) -> Chain:
    """Anything that looks like a command once quotes are ignored, so that denies still hold."""
    commands = []
    for piece in dict.fromkeys(re.split(r"[;&|()`\n]", re.sub(r"""\\\n|['"\\]""", "", text))):
        words = re.sub(r"\b[0-9]?[<>]+\s*\S*|[<>]+\s*\S*", " ", piece).split()
        for place, word in enumerate(words):
            if not _RESERVED.fullmatch(word) and not ASSIGNMENT.match(word):
                commands.append(Simple(words=tuple(map(bare_word, words[place:]))))
                break
    return in_order(*commands)


class _Parser(Scanner):
    def read_list(self) -> Node:
        return in_order(*self.read_statements())

    def read_statements(self) -> Iterator[Node]:
        self.skip_lines()
        while not self.peek(rf"\Z|\)|;[;&]|(?:{_CLOSERS}){_WORD_END}"):
            statement = self._read_chain()
            self.skip_blanks()
            separator = self.take(r"&|;(?![;&])|(?=\n)")
            self.skip_lines()
            yield Subshells((statement,)) if separator and separator[0] == "&" else statement
            if not separator:
                return

    def _keyword(self, pattern: str) -> str | None:
        self.skip_blanks()
        found = self.take(f"(?:{pattern}){_WORD_END}")
        return found[0] if found else None

    def _read_until(self, keyword: str) -> Node:
        body = self.read_list()
        self.expect(re.escape(keyword) + _WORD_END, f"`{keyword}`")
        return body

    def _read_chain(self) -> Node:
        steps = [(";", self._read_pipeline())]
        while operator := self.take(r"&&|\|\|"):
            self.skip_lines()
            steps.append((operator[0], self._read_pipeline()))
        return Chain(tuple(steps)) if len(steps) > 1 else steps[0][1]

    def _read_pipeline(self) -> Node:
        negated = False
        # Before a simple command, `time` is left to be judged as a wrapper.
        timing = rf"time(?:[ \t]+-p)?(?=[ \t]*\(|[ \t]+(?:{_OPENERS}|!){_WORD_END})"
        while keyword := self._keyword(f"!|{timing}"):
            negated ^= keyword == "!"
        stages = [self._read_command()]
        while self.take(r"\|(?!\|)&?"):
            self.skip_lines()
            stages.append(self._read_command())
        pipeline = Subshells(tuple(stages)) if len(stages) > 1 else stages[0]
        return Negation(pipeline) if negated else pipeline

    def _read_command(self) -> Node:
        name = r"([\w.:+-]+)"
        brackets = r"[ \t]*\([ \t]*\)"
        if header := self.take(rf"function[ \t]+{name}{_WORD_END}(?:{brackets})?|{name}{brackets}"):
            self.skip_lines()
            with self.nested():
                return Function(header[1] or header[2], self._read_command())
        if not self.peek(rf"\(|(?:{_OPENERS}){_WORD_END}"):
            return self._read_simple()
        with self.nested():
            body = self._read_compound()
        redirects = tuple(iter(self.read_redirect, None))
        return Redirected(body, redirects) if redirects else body

    def _read_simple(self) -> Simple:
        assignments: list[Word] = []
        words: list[Word] = []
        redirects: list[Redirect] = []
        while item := self.read_redirect() or self.read_word():
            if isinstance(item, Redirect):
                redirects.append(item)
            elif re.fullmatch(r"\{.+\}", item.source) and self.peek("[<>]"):
                raise Unreadable("a redirection stores its descriptor in a variable")
            elif words:
                words.append(item)
            elif ASSIGNMENT.match(item.bare_start):
                assignments.append(item)
            elif re.match(r"\w+\[", item.bare_start):
                raise Unreadable("an array has computed positions")
            elif len(item.parts) == 1 and _RESERVED.fullmatch(item.bare_start):
                raise Unreadable(f"`{item.bare_start}` is not understood here")
            else:
                words.append(item)
        if not (assignments or words or redirects):
            raise Unreadable("a command is missing")
        return Simple(tuple(assignments), tuple(words), tuple(redirects))

    def _read_compound(self) -> Node:
        if self.take(r"\(\("):
            return self._read_calculation()
        if self.take(r"\("):
            body = self.read_list()
            self.expect(r"\)", "a closing )")
            return Subshells((body,))
        match self._keyword(_OPENERS):
            case "{":
                return self._read_until("}")
            case "[[":
                return self._read_test()
            case "if":
                return self._read_if()
            case "case":
                return self._read_case()
            case "while" | "until":
                condition = self._read_until("do")
                return in_order(Loop(in_order(condition, self._read_until("done"))), condition)
            case _:
                return self._read_for()

    def _read_calculation(self) -> Node:
        part = self.read_arithmetic()
        return Expansion((Word(part.text, (part,)),))

    def _read_test(self) -> Node:
        words = [bare_word("[[")]
        while words[-1].source != "]]":
            self.take(r"(?:[ \t]|\\\n)*")
            if self.peek("#"):
                raise Unreadable("a test holds a comment")
            operator = self.take(r"(?:&&|\|\|)\n?|[()|]|[<>](?!\()")
            words.append(bare_word(operator[0].strip()) if operator else self.expect_word("`]]`"))
        return Simple(words=tuple(words))

    def _read_if(self) -> Node:
        condition = self._read_until("then")
        then = self.read_list()
        if self._keyword("elif"):
            with self.nested():
                return Branch(condition, then, self._read_if())
        self._keyword("else")
        return Branch(condition, then, self._read_until("fi"))

    def _read_case(self) -> Node:
        nodes: list[Node] = [Expansion((self.expect_word("the word after `case`"),))]
        self.skip_lines()
        self.expect(f"in{_WORD_END}", "`in`")
        self.skip_lines()
        while not self._keyword("esac"):
            self.take(r"\(")
            patterns: list[Word] = []
            while not patterns or self.take(r"\|"):
                patterns.append(self.expect_word("a pattern"))
                self.skip_blanks()
            self.expect(r"\)", "a closing )")
            nodes.append(Branch(Expansion(tuple(patterns)), self.read_list(), _NOTHING))
            self.expect(rf";;&|;;|;&|(?=esac{_WORD_END})", "`esac`")
            self.skip_lines()
        return in_order(*nodes)

    def _read_for(self) -> Node:
        self.skip_blanks()
        if self.take(r"\(\("):
            header = self._read_calculation()
        else:
            variable = self.expect(rf"\w+{_WORD_END}", "the loop's variable")[0]
            self.skip_lines()
            words = tuple(iter(self.read_word, None)) if self._keyword("in") else ()
            header = Expansion(words, variable)
        self.skip_blanks()
        self.take(";")
        self.skip_lines()
        self.expect(f"do{_WORD_END}", "`do`")
        return in_order(header, Loop(self._read_until("done")))
