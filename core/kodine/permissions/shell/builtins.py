"""The shell's own commands, apart from those that change folder."""

import itertools
import re
from collections.abc import Iterator, Sequence

from kodine.permissions.shell.effects import Assign, Doubt, Effect, Inert, Script, Touch
from kodine.permissions.shell.expansion import Argument
from kodine.permissions.shell.options import split_options
from kodine.permissions.shell.wrappers import joined

_OPENS_NO_FILE = re.compile(
    r"echo|true|false|:|exit|return|break|continue|shift|sleep|seq|yes|expr|tr|basename|dirname"
    r"|which|type|pwd|printenv|uname|whoami|jobs"
)
_DECLARES = ("export", "declare", "typeset", "local", "readonly")
_CHANGES_MEANINGS = ("alias", "enable", "bind", "fc", "complete", "compgen", "let")
_HARMLESS_SHELL_OPTIONS = ("nullglob", "failglob", "extglob", "inherit_errexit")
_FILE_TEST = re.compile(r"-[abcdefghkprsuwxGLNOS]")
_VARIABLE = re.compile(r"([A-Za-z_]\w*)(?:(\+?=)(.*))?", re.DOTALL)
_STORES_A_COUNT = re.compile(r"%[-+ #\d.*'hjlLtz]*n")
_INDIRECT = Doubt("it names a variable indirectly")
_CHANGES_THE_SHELL = Doubt("it changes how the shell reads commands")


def builtin_effects(name: str, arguments: Sequence[Argument]) -> list[Effect] | None:
    """None for any other program."""
    if _OPENS_NO_FILE.fullmatch(name):
        return [*map(Inert, arguments)]
    if name in _DECLARES:
        return [*_declare(name, arguments)]
    if name in _CHANGES_MEANINGS:
        return [_CHANGES_THE_SHELL]
    words = [argument.value for argument in arguments]
    match name:
        case "printf":
            options = split_options(arguments, "-v", stop_at_operand=True)
            # A format that is not known may turn out to be -v.
            shown = arguments[1:] if re.match(r"[$`]", "".join(words[:1])) else arguments
            names = [*options.values("-v"), *_counters(options.operands)]
            return [*_assigned(names), *map(Inert, shown)]
        case "test" | "[" | "[[":
            return [*_test(arguments)]
        case "eval":
            return [Script(joined(arguments[words[:1] == ["--"] :]), in_this_shell=True)]
        case "source" | ".":
            activates = bool(words) and words[0].endswith(("/bin/activate", "/Scripts/activate"))
            doubt = [] if activates else [Doubt("it runs the commands in a file")]
            return [*map(Touch, arguments[:1]), *doubt]
        case "read":
            options = split_options(arguments, "-a -d -i -n -N -p -t -u")
            return [*_assigned([*options.values("-a"), *options.operands])]
        case "mapfile" | "readarray":
            options = split_options(arguments, "-d -n -O -s -u -C -c")
            return [_CHANGES_THE_SHELL] if options.has("-C") else [*_assigned(options.operands)]
        case "getopts":
            return [*_assigned(arguments[1:2])]
        case "unset":
            return [*_assigned(split_options(arguments, "").operands, value="")]
        case "wait":
            options = split_options(arguments, "-p")
            return [*_assigned(options.values("-p")), *map(Inert, options.operands)]
        case "set":
            changes = any(
                re.fullmatch(r"-(?=\w*[kPH])\w++|keyword|physical|hist.*", w) for w in words
            )
            return [_CHANGES_THE_SHELL] if changes else []
        case "shopt":
            harmless = all(w.startswith("-") or w in _HARMLESS_SHELL_OPTIONS for w in words)
            return [] if harmless else [_CHANGES_THE_SHELL]
        case "hash":
            return [_CHANGES_THE_SHELL] if split_options(arguments, "-p").has("-p") else []
    return None


def _declare(name: str, arguments: Sequence[Argument]) -> Iterator[Effect]:
    options = split_options(arguments, "", stop_at_operand=True)
    if name != "export" and options.has("-n -i"):
        yield _INDIRECT
    for operand in options.operands:
        found = _VARIABLE.fullmatch(operand.value)
        # A quoted `(...)` is read again as an array, substitutions included.
        if not found or (operand.known and re.match(r"\(.*[$`\[]", found[3] or "", re.DOTALL)):
            yield _INDIRECT
        elif found[2]:
            yield Assign(found[1], found[3] if operand.known else None)
            yield Inert(operand)


def _counters(operands: Sequence[Argument]) -> Sequence[Argument]:
    """The operands of printf that may name a variable for `%n` to set."""
    if not operands:
        return ()
    template, *values = operands
    if template.is_exact and not _STORES_A_COUNT.search(template.value.replace("%%", "")):
        return ()
    return [value for value in values if not value.is_exact or value.value.isidentifier()]


def _assigned(names: Sequence[Argument], value: str | None = None) -> Iterator[Effect]:
    for name in names:
        yield Assign(name.value, value) if name.value.isidentifier() else _INDIRECT


def _test(arguments: Sequence[Argument]) -> Iterator[Effect]:
    yield from map(Inert, arguments)
    for operator, operand in itertools.pairwise(arguments):
        if operator.value in ("-v", "-R") and not operand.value.isidentifier():
            yield _INDIRECT
        elif _FILE_TEST.fullmatch(operator.value) and operand.known:
            yield Touch(operand, certain=False)
