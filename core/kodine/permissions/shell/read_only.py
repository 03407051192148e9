"""Tells whether one command provably only reads.

The rest of the analysis lists what a program is known to do, and so may miss something. This
module lists what is known to be harmless, and says no to all else.
"""

import re
from collections.abc import Callable, Sequence

from kodine.permissions.shell.expansion import Argument
from kodine.permissions.shell.options import split_options
from kodine.permissions.shell.programs import PROGRAMS
from kodine.permissions.shell.read_only_git import git_only_reads
from kodine.permissions.shell.read_only_scripts import awk_only_reads, sed_only_reads
from kodine.permissions.shell.wrappers import FIND_TEST_WITH_VALUE

# No option of these writes a file, starts a program or reads a list of files, on GNU or BSD.
_ALWAYS_READ = re.compile(
    r"cat|tac|nl|rev|head|tail|cut|paste|tr|comm|cmp|column|fold|expand|od|hexdump"
    r"|ls|stat|df|readlink|realpath|basename|dirname"
    r"|cd|pwd|echo|seq|sleep|true|false|:|exit|break|continue|which|type|uname|whoami|id|nproc"
)
# What each option's name must match, once clusters and abbreviations are spelled out. An option
# that takes a value must also be in PROGRAMS, or the path rules would miss a file.
_SEARCH_OPTIONS = (
    r"--(regexp|file|(after-|before-)?context|max-count|colou?r|count|text|quiet|null|binary"
    r"|ignore-case|invert-match|(word|line)-regexp|line-(number|buffered)|only-matching"
    r"|fixed-strings|(with|no)-filename|files-with-matches|files-without-match|no-messages)"
)
_GREP_OPTIONS = (
    rf"-[\dABCEFGHILPRTZabcefhilmnoqrsvwxz]|{_SEARCH_OPTIONS}|--(include|exclude(-dir)?"
    r"|(dereference-)?recursive|(basic|extended|perl)-regexp|binary-files|(no-)?group-separator)"
)
_HARMLESS_OPTIONS = {
    **dict.fromkeys(("grep", "egrep", "fgrep"), _GREP_OPTIONS),
    **dict.fromkeys(("md5sum", "sha1sum", "sha256sum", "sha512sum", "cksum"), r"-[bt]|--tag"),
    "diff": r"-[\dBCINUWabcipqrstuwxy]|--(brief|recursive|unified|new-file|exclude|color|label"
    r"|side-by-side|suppress-common-lines|strip-trailing-cr|ignore-(all-space|blank-lines|case))",
    "du": r"-[abcdhkmstx]|--(max-depth|exclude|summarize|human-readable|apparent-size|total)",
    "file": r"-[biL]|--(brief|mime|mime-type|mime-encoding)",
    "jq": r"-[CMRSacejnrs]|--(arg|argjson|indent|tab|slurp|sort-keys|(raw|compact)-output)",
    "rg": rf"-[.0ABCEFHIMNPSTUabcdefgijlmnopqrstuvwx]|{_SEARCH_OPTIONS}|--(files|hidden|i?glob"
    r"|type(-not|-list)?|no-ignore(-vcs)?|(no-)?heading|no-line-number|smart-case|case-sensitive"
    r"|multiline(-dotall)?|pcre2|json|vimgrep|column|stats|trim|pretty|sortr?|replace"
    r"|count-matches|max-(columns|depth|filesize)|max-columns-preview|unrestricted)",
    "sort": r"-[MRVbdfghiknrstuz]|--(reverse|unique|(numeric|version)-sort|key|field-separator)",
    "tree": r"-[adfFhisCnLIP]|--(dirsfirst|noreport|prune|gitignore|filelimit)",
    "wc": r"-[Lclmw]|--(lines|words|bytes|chars|max-line-length)",
}
# Some option of these writes a file or starts a program, so no file's name may become one.
_HAS_HARMFUL_OPTIONS = ("file", "jq", "rg", "sort", "tree")
_FIND_WORD = re.compile(
    r"[()!]|-(print0?|ls|prune|quit|depth|empty|readable|writable|executable|not|o|or|a|and)"
)
# A filter can import a file that the path rules have not seen, or print the environment.
_JQ_REACHES_OUT = re.compile(r"(?<![.\w/])(import|include|modulemeta|env|ENV)\b")
# In zsh, `path` and its kin are tied to PATH. Programs read names in capitals.
_HARMLESS_VARIABLE = re.compile(r"(?!.*path$)[a-z_][a-z0-9_]*|LC_\w+|LANG|TZ|NO_COLOR")


def only_reads(name: str, arguments: Sequence[Argument]) -> bool:
    """Whether the program itself only reads. A command that it starts is judged on its own."""
    if _ALWAYS_READ.fullmatch(name):
        return all(argument.known or argument.is_numeric for argument in arguments)
    if name in _HARMLESS_OPTIONS:
        return _has_harmless_options(name, arguments)
    if name == "find":
        return _find_only_reads(arguments)
    if name in ("timeout", "xargs"):
        return _starts_its_command_plainly(name, arguments)
    if any(map(_may_become_an_option, arguments)):
        return False
    check = _CHECKS.get(name)
    return check is not None and check(arguments)


def is_harmless_variable(name: str) -> bool:
    """Whether setting the variable cannot change what a reading program does to files."""
    return bool(_HARMLESS_VARIABLE.fullmatch(name))


def _may_become_an_option(argument: Argument) -> bool:
    """`*` does beside a file named `--output=x`, and so does a name that xargs splits."""
    if not argument.known or argument.found_by is not None:
        return True
    return argument.pattern is not None and not re.match(r"[\w./]", argument.pattern)


def _has_harmless_options(name: str, arguments: Sequence[Argument]) -> bool:
    if not all(argument.known for argument in arguments):
        return False
    if name in _HAS_HARMFUL_OPTIONS and any(map(_may_become_an_option, arguments)):
        return False
    if name == "jq" and any(_JQ_REACHES_OUT.search(argument.value) for argument in arguments):
        return False
    program = PROGRAMS[name]
    options = split_options(
        arguments, program.valued, program.listed_flags, attached=program.attached
    )
    # BSD grep takes the word after `--context` for the pattern, and the next for a file.
    if not all(value.value.isdigit() for value in options.values("--context")):
        return False
    # Of `tree -LI 2 x`, tree gives a word to each letter, unlike getopt.
    if name == "tree" and any(re.match(r"-\w*[LIP]\d*\D", a.value) for a in arguments):
        return False
    return all(re.fullmatch(_HARMLESS_OPTIONS[name], option) for option, _ in options.given)


def _find_only_reads(arguments: Sequence[Argument]) -> bool:
    if any(map(_may_become_an_option, arguments)):
        return False
    rest = iter(argument.value for argument in arguments)
    for word in rest:
        if FIND_TEST_WITH_VALUE.fullmatch(word):
            next(rest, None)
        elif word == "-exec":
            previous = word
            for inner in rest:
                if inner == ";" or (previous, inner) == ("{}", "+"):
                    break
                previous = inner
        elif word.startswith("-") and not _FIND_WORD.fullmatch(word):
            return False
    return True


def _starts_its_command_plainly(name: str, arguments: Sequence[Argument]) -> bool:
    """Whether a wrapper has only options that surely leave its command where we see it."""
    start = " ".join(argument.source for argument in arguments)
    own = r"\d+[smh]? " if name == "timeout" else r"((-0|-r|-[nL] ?\d+) )*"
    return bool(re.match(rf"{own}[a-z/]", start))


def _uniq_only_reads(arguments: Sequence[Argument]) -> bool:
    """A second operand is written, and on BSD so is an option that follows the first."""
    flags = all(re.fullmatch(r"-[cdDiu]+", argument.value) for argument in arguments[:-1])
    return flags and all(argument.is_exact for argument in arguments)


def _has_fixed_words(arguments: Sequence[Argument]) -> bool:
    """`-v` evaluates a subscript, which may hold a command."""
    return all(a.is_exact and not a.value.startswith(("-v", "-R")) for a in arguments)


def _date_only_reads(arguments: Sequence[Argument]) -> bool:
    """An operand without a `+` sets the clock."""
    form = r"\+.*|-[uR]|-I[a-z]*|--utc|--iso-8601(=\w+)?"
    return all(re.fullmatch(form, argument.value) for argument in arguments)


_CHECKS: dict[str, Callable[[Sequence[Argument]], bool]] = {
    **dict.fromkeys(("awk", "gawk", "mawk"), awk_only_reads),
    **dict.fromkeys(("printf", "test", "["), _has_fixed_words),
    "command": lambda arguments: bool(arguments) and arguments[0].value == "-v",
    "date": _date_only_reads,
    "git": git_only_reads,
    "sed": sed_only_reads,
    "uniq": _uniq_only_reads,
}
