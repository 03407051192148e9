"""Walks a parsed line in the order that bash would run it, and reports what each part does."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import assert_never

from kodine.permissions.shell import effects, syntax, variables
from kodine.permissions.shell.dispatch import effects_of
from kodine.permissions.shell.effects import Effect, Touch
from kodine.permissions.shell.expansion import Argument, Expander, literal
from kodine.permissions.shell.grammar import parse
from kodine.permissions.shell.limits import MAX_DEPTH, TOO_DEEP, Budget, TooMuch
from kodine.permissions.shell.naming import describe, system_name
from kodine.permissions.shell.options import split_options
from kodine.permissions.shell.places import (
    Outcome,
    Place,
    Places,
    destination,
    move,
    union,
    unmoved,
    without_variables,
)
from kodine.permissions.shell.read_only import only_reads
from kodine.permissions.shell.read_only_git import git_folders, git_shows_content
from kodine.permissions.shell.redirections import report_file
from kodine.permissions.shell.report import Report
from kodine.permissions.shell.syntax import Node, Part, Redirect, Word
from kodine.permissions.shell.wrappers import joined, listed_by

_MAX_PLACES = 16
_MAX_VALUE_LENGTH = 1024
# The analysis counts on what these print, or cannot tell when they are called.
_RELIED_ON = re.compile(r"cat|pwd|date|nproc|seq|id|git|find|command_not_found_handle")
_LOST = "the folder that it leads to is not known"


@dataclass(frozen=True)
class _Call:
    arguments: tuple[Argument, ...]
    place: Place
    stdin: Argument | None


class Walker:
    def __init__(self, report: Report, home: str, line: str, unsteady: set[str]) -> None:
        self._unsteady = set(unsteady)
        """Variables whose values are not followed."""
        self._report = report
        self._style = report.style
        self._home = home
        self._line = line
        self._depth = 0
        self._budget = Budget()
        self._functions: dict[str, list[Node]] = {}
        self._traps: list[Argument] = []
        self._visited: Places = ()
        self._jumps: Places = ()
        """Where `break`, `continue` or `return` may have left the shell."""

    def walk_line(self, start: Place) -> None:
        self._script(literal(self._line), (start,))
        for trap in tuple(self._traps):
            self._script(trap, without_variables((start, *self._visited)))

    def run(self, arguments: tuple[Argument, ...], place: Place) -> None:
        """Reports a program that another kind of shell starts."""
        self._run(_Call(arguments, place, None))

    def _script(self, code: Argument, places: Places) -> Outcome:
        self._budget.spend(len(code.value) // 100)
        script, problem = parse(code.value, self._depth, self._budget)
        if not code.is_exact:
            self._report.unknown(code.text, "this script is not known until it runs")
        if problem or "\0" in code.value:
            self._report.unknown(code.value, f"it does not parse: {problem or 'it holds a NUL'}")
        return self._walk(script, places)

    def _deeper(self, step: Callable[[], Outcome]) -> Outcome:
        if self._depth >= MAX_DEPTH:
            raise TooMuch(TOO_DEEP)
        self._depth += 1
        outcome = step()
        self._depth -= 1
        return outcome

    def _walk(self, node: Node, places: Places, stdin: Argument | None = None) -> Outcome:
        self._budget.spend(len(places))
        if len(places) > _MAX_PLACES:
            places = without_variables(places)
        if len(places) > _MAX_PLACES:
            self._report.unknown(self._line, "it may be in too many different folders")
            places = places[:_MAX_PLACES]
        match node:
            case syntax.Simple():
                return self._simple(node, places, stdin)
            case syntax.Chain(steps):
                return self._chain(steps, places)
            case syntax.Negation(body):
                outcome = self._walk(body, places)
                return Outcome(outcome.failed, outcome.succeeded)
            case syntax.Redirected(body, redirects):
                self._redirects(redirects, places)
                return self._walk(body, places) | Outcome((), places)
            case syntax.Branch(condition, then, otherwise):
                test = self._walk(condition, places)
                taken = self._walk_if_reached(then, test.succeeded, places)
                return unmoved(
                    (taken | self._walk_if_reached(otherwise, test.failed, places)).either
                )
            case syntax.Loop():
                return self._loop(node, places)
            case syntax.Subshells(stages):
                for stage in stages:
                    self._walk(stage, places, stdin)
                    stdin = self._printed_by(stage, places)
            case syntax.Function(name, body):
                self._report.may_do_more_than_read = True
                if _RELIED_ON.fullmatch(name):
                    self._report.unknown(f"{name}()", "it redefines a standard command")
                self._walk(body, places)
                self._functions.setdefault(name, []).append(body)
            case syntax.Expansion(words):
                self._substitutions(words, places)
            case _:
                assert_never(node)
        return unmoved(places)

    def _walk_if_reached(self, node: Node, places: Places, otherwise: Places) -> Outcome:
        """Code that seems out of reach is reported too, but does not move the shell."""
        outcome = self._walk(node, places or otherwise)
        return outcome if places else unmoved(())

    def _chain(self, steps: Sequence[tuple[str, Node]], places: Places) -> Outcome:
        outcome = unmoved(places)
        for operator, step in steps:
            reached = {"&&": outcome.succeeded, "||": outcome.failed}.get(operator, outcome.either)
            skipped = Outcome(
                outcome.succeeded if operator == "||" else (),
                outcome.failed if operator == "&&" else (),
            )
            outcome = self._walk_if_reached(step, reached, places) | skipped
            places = reached or places
        return outcome

    def _loop(self, loop: syntax.Loop, places: Places) -> Outcome:
        self._substitutions(loop.words, places)
        name = loop.variable
        items = [item for place in places for item in self._arguments(loop.words, place)]
        for item in items:
            self._report.assignment(name, _stored(item), f"for {name}", plain=True)
        held = [self._held(name, item) for item in items]
        folders = {place.folder for place in places}
        for turn in range(4):
            reached = places = union(tuple(place.setting(name, None) for place in places))
            for value in dict.fromkeys(held or [None]):
                # A pattern stands for the files of the folder where the loop began.
                stale = value and value.pattern and len(folders | {p.folder for p in places}) > 1
                entered = tuple(place.setting(name, None if stale else value) for place in places)
                left = self._leaving(loop.body, entered).either
                reached = union(reached, tuple(place.setting(name, None) for place in left))
            if reached == places:
                return unmoved(places)
            places = reached
            if turn:  # Values that still change are given up, so that the walk ends.
                changing = frozenset.union(*(place.variables for place in places))
                changing -= frozenset.intersection(*(place.variables for place in places))
                self._unsteady |= {variable for variable, _ in changing}
                places = union(tuple(replace(p, variables=p.variables - changing) for p in places))
        self._report.unknown(self._line, "a loop keeps changing folder")
        return unmoved(places)

    def _leaving(self, body: Node, places: Places) -> Outcome:
        """Walks a body that a jump can leave early. The jump may leave outer bodies too."""
        outer, self._jumps = self._jumps, ()
        outcome = self._walk(body, places) | unmoved(self._jumps)
        self._jumps = union(outer, self._jumps)
        return outcome

    def _expander(self, place: Place) -> Expander:
        return Expander(self._home, place.folder, dict(place.variables))

    def _arguments(self, words: Iterable[Word], place: Place) -> tuple[Argument, ...]:
        arguments: list[Argument] = []
        for word in words:
            expanded = self._expander(place).arguments(word)
            self._budget.spend(len(expanded))
            arguments += expanded
        return tuple(arguments)

    def _substitutions(self, words: Iterable[Word], places: Places) -> None:
        pending: list[Part] = [part for word in words for part in word.parts if part.kind != "text"]
        for part in pending:
            pending += part.inner
            if part.script:
                self._walk(part.script, places)
            for name in variables.names_evaluated_by(part):
                self._report.evaluation(name, part.text)
            if assigned := variables.name_assigned_by(part):
                self._report.assignment(assigned, None, part.text)

    def _redirects(self, redirects: Sequence[Redirect], places: Places) -> None:
        self._substitutions((redirect.target for redirect in redirects), places)
        for redirect in redirects:
            operator, word = redirect.operator, redirect.target
            descriptor = redirect.descriptor or ("0" if operator.startswith("<") else "1")
            if operator.endswith("&") and re.fullmatch(r"\d+-?|-", word.sketch):
                if source := word.sketch.removesuffix("-"):
                    self._report.descriptors.note_copy(descriptor, source)
            elif not operator.startswith("<<"):
                for place in places:
                    for file in self._arguments([word], place):
                        report_file(self._report, file, redirect, descriptor, place.folder)

    def _simple(self, node: syntax.Simple, places: Places, stdin: Argument | None) -> Outcome:
        self._substitutions((*node.assignments, *node.words), places)
        self._redirects(node.redirects, places)
        program = node.words[0].source if node.words else ""
        if len(node.assignments) == 1 and not node.words and not node.redirects:
            return unmoved(union(tuple(self._assign(node.assignments[0], p) for p in places)))
        for word in node.assignments:
            if program != "read" or not word.source.startswith("IFS="):
                for place in places:
                    self._assign(word, place, plain=False)
        if program == "[[":
            for name, text in variables.names_compared_in(node.words):
                self._report.evaluation(name, text)
        outcome = Outcome((), places if node.redirects else ())
        for place in places:
            for redirect in node.redirects:
                if redirect.operator.startswith("<") or redirect.descriptor == "0":
                    is_text = redirect.operator.startswith("<<") and not redirect.descriptor
                    stdin = self._expander(place).whole(redirect.target) if is_text else None
            arguments = self._arguments(node.words, place)
            outcome |= self._run(_Call(arguments, place, stdin)) if arguments else unmoved((place,))
        return outcome

    def _assign(self, word: Word, place: Place, *, plain: bool = True) -> Place:
        setting = self._expander(place).whole(word)
        target = setting.value.partition("=")[0]
        name = target.removesuffix("+")
        value = replace(setting.after(len(target) + 1), is_numeric=setting.is_numeric)
        # Bash expands a ~ after a colon too.
        plain = plain and name == target and ":~" not in word.source
        self._report.assignment(name, _stored(value), word.source, plain=plain)
        return place.setting(name, self._held(name, value) if plain else None)

    def _held(self, name: str, value: Argument) -> Argument | None:
        """The value, if later words can count on it."""
        is_steady = name not in self._unsteady and variables.keeps_its_value(name)
        is_useful = (value.known or value.is_numeric) and len(value.value) <= _MAX_VALUE_LENGTH
        return value if is_steady and is_useful else None

    def _printed_by(self, stage: Node, places: Places) -> Argument | None:
        """The files that a pipeline's stage lists, or else a guess at its text."""
        if not isinstance(stage, syntax.Simple) or not stage.words:
            return None
        (arguments, *others) = {self._arguments(stage.words, place) for place in places}
        return (None if others else listed_by(arguments)) or _guess_printed(stage)

    def _run(self, call: _Call) -> Outcome:
        self._budget.spend(len(call.arguments))
        program = call.arguments[0]
        here = (call.place,)
        if not program.text and not program.is_exact:
            self._report.unknown(self._line, "its program comes from another command")
            return unmoved(here)
        command = describe(call.arguments, self._style.system)
        self._report.command(command)
        if not program.is_exact:
            self._report.unknown(command.text, "its program is not known until it runs")
        elif re.match(r"[^/\\]*\s", program.value):
            self._report.unknown(command.text, "its program's name holds a space")
        self._note_reading(call)
        outcome = self._deeper(lambda: self._dispatch(call, command.text))
        for body in tuple(self._functions.get(program.value, ())):
            outcome |= self._deeper(partial(self._leaving, body, here))
        return outcome

    def _note_reading(self, call: _Call) -> None:
        name, rest = system_name(call.arguments[0].value), call.arguments[1:]
        if not only_reads(name, rest):
            self._report.may_do_more_than_read = True
        elif name == "git":
            folder = reduce(self._style.join, git_folders(rest), call.place.folder)
            self._report.git_use(folder, git_shows_content(rest))

    def _dispatch(self, call: _Call, text: str) -> Outcome:
        word, rest = call.arguments[0].value, call.arguments[1:]
        here = (call.place,)
        if word in ("cd", "pushd", "popd"):
            return self._change_folder(call, text)
        if word == "exit" and len(rest) < 2:
            return unmoved(())
        if word in ("break", "continue", "return"):
            self._jumps = union(self._jumps, here)
        if word == "trap":
            self._trap(call, text)
            return unmoved(here)
        found = effects_of(call.arguments, call.stdin, call.place.folder, self._report)
        return self._apply(found, call, text)

    def _trap(self, call: _Call, text: str) -> None:
        operands = split_options(call.arguments[1:], "", stop_at_operand=True).operands
        if not all(operand.is_exact for operand in call.arguments):
            self._report.unknown(text, "this script is not known until it runs")
        if len(operands) > 1 and operands[0].value != "-":
            self._traps.append(operands[0])
            here = without_variables((call.place,))
            if self._script(operands[0], here).either not in ((), here):
                self._report.unknown(text, "it may change the folder or a variable at any time")

    def _change_folder(self, call: _Call, text: str) -> Outcome:
        name = call.arguments[0].value
        path = destination(name, call.arguments[1:], call.place, self._home, self._style)
        if path is None:
            self._report.unknown(text, _LOST)
            return unmoved((call.place,))
        self._report.touch(Touch(literal(path)), call.place.folder, text)
        outcome = move(name, path, call.place, self._report.is_folder)
        self._visited = union(self._visited, outcome.succeeded)
        return outcome

    def _apply(self, found: Iterable[Effect], call: _Call, text: str) -> Outcome:
        place = call.place
        outcome = unmoved((place,))
        # An unquoted number may be missing, which would move the words after it.
        unexplained = {
            argument
            for count, argument in enumerate(call.arguments[1:], start=2)
            if not argument.known
            and not (argument.is_numeric and (argument.is_one_word or count == len(call.arguments)))
        }
        for effect in found:
            match effect:
                case Touch():
                    self._report.touch(effect, place.folder, text)
                case effects.Run(arguments, in_this_shell):
                    unexplained -= set(arguments)
                    inner = self._run(_Call(arguments, place, call.stdin))
                    outcome = outcome | inner if in_this_shell else outcome
                case effects.OtherShell():
                    self._report.other_shell(effect, place.folder, text)
                case effects.Script(code) if self._report.dialect != "bash":
                    self._report.other_shell(effects.OtherShell(code, "bash"), place.folder, text)
                case effects.Script(code, in_this_shell):
                    if code := code or call.stdin:
                        start = place if in_this_shell else Place(place.folder)
                        inner = self._script(code, (start,))
                        outcome = outcome | inner if in_this_shell else outcome
                    else:
                        self._report.unknown(text, "it runs whatever commands it is fed")
                case effects.Enter(folder):
                    if not folder.is_exact:
                        self._report.unknown(text, _LOST)
                    self._report.touch(Touch(folder), place.folder, text)
                    place = Place(self._style.join(place.folder, folder.value))
                case effects.Assign(name, value):
                    self._report.assignment(name, value, text)
                case effects.Inert(argument):
                    unexplained.discard(argument)
                case effects.Doubt(reason):
                    self._report.unknown(text, reason)
                case _:
                    assert_never(effect)
        if unexplained:
            self._report.unknown(text, "one of its arguments is not known until it runs")
        return outcome


def _stored(value: Argument) -> str | None:
    """What a variable would hold, with any number given as 0."""
    if value.is_exact:
        return value.value
    return "0" if value.is_numeric and value.value.startswith("$") else None


def _guess_printed(stage: syntax.Simple) -> Argument | None:
    """Never known, but it lets denies hold for `echo rm a | sh`."""
    texts = [r.target for r in stage.redirects if r.operator.startswith("<<")]
    if stage.words[0].source in ("echo", "printf"):
        texts = [word for word in stage.words[1:] if not word.sketch.startswith(("-", "%"))]
    guess = joined([literal(word.sketch.replace("\\n", "\n")) for word in texts])
    return replace(guess, known=False) if texts else None
