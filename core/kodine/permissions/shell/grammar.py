"""Turns tree-sitter-bash's tree into lists, pipelines and compound commands.

The tree gives the structure. It misplaces words and redirections, so the scanner reads those,
and each node must start just where the scanner has stopped. Where they disagree, the text is
unreadable and the rest is only salvaged.
"""

import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node as TreeNode

from kodine.permissions.shell.limits import Budget
from kodine.permissions.shell.scanner import ASSIGNMENT, Scanner
from kodine.permissions.shell.syntax import (
    Branch,
    Chain,
    Expansion,
    Function,
    Loop,
    Negation,
    Node,
    Part,
    Redirect,
    Redirected,
    Simple,
    Subshells,
    Unreadable,
    Word,
    bare_word,
    in_order,
)
from kodine.permissions.shell.trees import TIMED_GROUP, flattened, parse_tree, substitution_at

_COMPOUND = (
    "subshell",
    "compound_statement",
    "if_statement",
    "while_statement",
    "for_statement",
    "c_style_for_statement",
    "case_statement",
    "function_definition",
)
_CLOSERS = ("then", "elif", "else", "fi", "do", "done", "esac", "}", ")", ";;", ";&", ";;&")
_RESERVED = re.compile(
    r"if|then|elif|else|fi|for|select|while|until|do|done|case|in|esac|function|coproc"
    r"|[{}!]|\[\[|\]\]"
)
_WORD_END = r"(?=(?:\\\n)*(?:[ \t\n;&|()]|[<>](?!\()|\Z))"
_MAX_GUESSES = 500
"""Of commands in text that does not parse, and of words in each."""
_NOTHING = Expansion(())
_ARGUMENTS = Word("$@", (Part("variable", "$@", name="@"),))


def parse(text: str, depth: int, budget: Budget) -> tuple[Node, str | None]:
    """The script and, if part of it could only be salvaged, what is wrong with it."""
    reader = _Reader(text, depth, budget)
    statements = []
    start = 0
    try:
        for statement in reader.read_script():
            statements.append(statement)
            start = reader.position
    except Unreadable as error:
        return in_order(*statements, *salvage(text[start:])), str(error)
    return in_order(*statements), None


def salvage(text: str) -> list[Simple]:
    """Anything that looks like a command once quotes are ignored, so that denies still hold."""
    commands = []
    pieces = dict.fromkeys(re.split(r"[;&|()`\n]", re.sub(r"""\\\n|['"\\]""", "", text)))
    for piece in list(pieces)[:_MAX_GUESSES]:
        words = re.sub(r"\b[0-9]?[<>]+\s*\S*|[<>]+\s*\S*", " ", piece).split()[:_MAX_GUESSES]
        for place, word in enumerate(words):
            if not _RESERVED.fullmatch(word) and not ASSIGNMENT.match(word):
                commands.append(Simple(words=tuple(map(bare_word, words[place:]))))
                break
    return commands


class _Reader(Scanner):
    def __init__(self, text: str, depth: int, budget: Budget) -> None:
        super().__init__(text, depth, budget)
        self._pending: deque[TreeNode] = deque()

    @cached_property
    def _tree(self) -> TreeNode:
        return parse_tree(self.text, self.budget)

    def read_script(self) -> Iterator[Node]:
        self._pending = flattened([self._tree], _COMPOUND)
        yield from self._read_statements()
        if rest := self.peek(r".{1,20}"):
            raise Unreadable(f"{rest[0]!r} is out of place")

    def read_substitution(self) -> Node:
        start = self.position
        # The tree leaves some as plain text, as in an indented here-document.
        node = substitution_at(self._tree, start) or substitution_at(
            parse_tree(" " * start + "$" + self.text[start + 1 :], self.budget), start
        )
        if node is None:
            raise Unreadable("a closing ) is missing")
        self.position += 2
        outer, self._pending = self._pending, flattened(node.children, _COMPOUND)
        script = self._read_until(")")
        self._pending = outer
        return script

    def _next_node(self) -> TreeNode | None:
        """The node that starts here. Those that the scanner has read past are dropped."""
        self.skip_blanks()
        while self._pending and self._pending[0].start_byte < self.position:
            node = self._pending.popleft()
            if node.end_byte > self.position:
                self._pending.extendleft(reversed(flattened(node.children, _COMPOUND)))
        found = self._pending[0] if self._pending else None
        return found if found and found.start_byte == self.position else None

    def _peek_token(self, *types: str) -> str | None:
        """An operator or keyword, provided that bash too would end it there."""
        node = self._next_node()
        if node is None or node.type not in types:
            return None
        is_keyword = _RESERVED.fullmatch(node.type)
        found = self.peek(
            rf"[^ \t\n;&|()<>]+{_WORD_END}" if is_keyword else r";;?&|;;|&[&>]|\|[|&]|."
        )
        return node.type if found and found[0] == node.type else None

    def _token(self, *types: str) -> str | None:
        if token := self._peek_token(*types):
            self.position += len(token)
        return token

    def _expect_token(self, token: str) -> None:
        if not self._token(token):
            raise Unreadable(f"`{token}` is missing")

    def _read_statements(self) -> Iterator[Node]:
        self.skip_lines()
        while not self.peek(r"\Z") and not self._peek_token(*_CLOSERS):
            statement = self._read_chain()
            separator = self._token(";", "&") or self.peek(r"\n")
            self.skip_lines()
            yield Subshells((statement,)) if separator == "&" else statement
            if not separator:
                return

    def _read_until(self, closer: str) -> Node:
        body = in_order(*self._read_statements())
        self._expect_token(closer)
        return body

    def _read_chain(self) -> Node:
        steps = [(";", self._read_pipeline())]
        while operator := self._token("&&", "||"):
            self.skip_lines()
            steps.append((operator, self._read_pipeline()))
        return Chain(tuple(steps)) if len(steps) > 1 else steps[0][1]

    def _read_pipeline(self) -> Node:
        self.take(TIMED_GROUP)  # Before a simple command, `time` is judged as a wrapper.
        negated = self._token("!")
        stages = [self._read_command()]
        while self._token("|", "|&"):
            self.skip_lines()
            stages.append(self._read_command())
        pipeline = Subshells(tuple(stages)) if len(stages) > 1 else stages[0]
        return Negation(pipeline) if negated else pipeline

    def _read_command(self) -> Node:
        node = self._next_node()
        if self._token("[["):
            body = self._read_test()
        elif node and node.type in _COMPOUND:
            self._pending.popleft()
            self._pending.extendleft(reversed(flattened(node.children, _COMPOUND)))
            with self.nested():
                body = self._read_compound(node.type)
        else:
            return self._read_simple()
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

    def _read_compound(self, kind: str) -> Node:
        if kind == "function_definition":
            return self._read_function()
        if self.peek(r"\(\("):
            return self._read_calculation()
        match self._token("(", "{", "if", "case", "while", "until", "for"):
            case "(":
                return Subshells((self._read_until(")"),))
            case "{":
                return self._read_until("}")
            case "if":
                return self._read_if()
            case "case":
                return self._read_case()
            case "while" | "until":
                condition = self._read_until("do")
                return in_order(Loop(in_order(condition, self._read_until("done"))), condition)
            case "for":
                return self._read_for()
        raise Unreadable("a compound command has an unusual form")

    def _read_function(self) -> Node:
        self._token("function")
        self.skip_blanks()
        name = self.expect(rf"[\w.:+-]+{_WORD_END}", "the function's name")[0]
        self.take(r"[ \t]*\([ \t]*\)")
        self.skip_lines()
        return Function(name, self._read_command())

    def _read_calculation(self) -> Node:
        self.expect(r"\(\(", "`((`")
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
        then = in_order(*self._read_statements())
        if self._token("elif"):
            with self.nested():
                return Branch(condition, then, self._read_if())
        self._token("else")
        return Branch(condition, then, self._read_until("fi"))

    def _read_case(self) -> Node:
        nodes: list[Node] = [Expansion((self.expect_word("the word after `case`"),))]
        self.skip_lines()
        self._expect_token("in")
        self.skip_lines()
        while not self._token("esac"):
            self._token("(")
            patterns: list[Word] = []
            while not patterns or self.take(r"\|"):
                patterns.append(self.expect_word("a pattern"))
                self.skip_blanks()
            self._expect_token(")")
            body = in_order(*self._read_statements())
            nodes.append(Branch(Expansion(tuple(patterns)), body, _NOTHING))
            if not self._token(";;", ";&", ";;&") and not self._peek_token("esac"):
                raise Unreadable("`esac` is missing")
            self.skip_lines()
        return in_order(*nodes)

    def _read_for(self) -> Node:
        self.skip_blanks()
        if self.peek(r"\(\("):
            return Loop(in_order(self._read_calculation(), self._read_loop_body()))
        variable = self.expect(rf"\w+{_WORD_END}", "the loop's variable")[0]
        self.skip_lines()
        words = tuple(iter(self.read_word, None)) if self._token("in") else (_ARGUMENTS,)
        return Loop(self._read_loop_body(), variable, words)

    def _read_loop_body(self) -> Node:
        self._token(";")
        self.skip_lines()
        self._expect_token("do")
        return self._read_until("done")
