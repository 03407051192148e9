"""Tells whether one command provably only reads.

The rest of the analysis lists what a program is known to do, and so may miss something. This
module lists what is known to be harmless, and says no to all else.
"""

import re
from collections.abc import Callable, Sequence

from kodine.permissions.shell.expansion import Argument
from kodine.permissions.shell.read_only_git import git_only_reads
from kodine.permissions.shell.read_only_scripts import awk_only_reads, sed_only_reads

# No option of these writes a file or starts a program, in their GNU or BSD forms.
_ALWAYS_READ = re.compile(
    r"cat|tac|nl|rev|head|tail|wc|cut|paste|tr|comm|cmp|column|fold|expand|od"
    r"|md5sum|sha(1|256|512)sum|cksum|ls|stat|du|df|readlink|realpath|basename|dirname"
    r"|cd|pwd|echo|seq|sleep|true|false|:|exit|break|continue|which|type|uname|whoami|id|nproc"
)
# Every word that starts with a dash must match, even where it would be another option's value.
_HARMLESS_OPTIONS = {
    "file": r"-[biL]+|--(brief|mime|mime-type|mime-encoding)",
    "sort": r"-[bdfghiMnRrVsuz]*(k.*|t.?)?|--(reverse|unique|(numeric|version)-sort|key=.*)",
    "tree": r"-[adfFhisCnLIP]+|--(dirsfirst|noreport|prune|gitignore|filelimit)",
    "rg": r"-[^-Lz]*|--(?!pre|hostname-bin|follow|search-zip).*",
}
# These follow links to files that the path rules have not seen.
_FOLLOWS_LINKS = {
    **dict.fromkeys(("grep", "egrep", "fgrep"), r"-\w*[RS]\w*|--der.*"),
    "diff": r"-\w*r\w*|--rec.*",
}
_FIND_TEST_WITH_VALUE = re.compile(
    r"-(i?(name|path|wholename|regex|lname)|regextype|x?type|(max|min)depth|size|perm|user|group"
    r"|[acm](time|min)|newer|newermt|links|printf)"
)
_FIND_WORD = re.compile(
    r"[()!]|-(print0?|ls|prune|quit|depth|empty|readable|writable|executable|not|o|or|a|and)"
)
# In zsh, `path` and its kin are tied to PATH. Programs read names in capitals.
_HARMLESS_VARIABLE = re.compile(r"(?!.*path$)[a-z_][a-z0-9_]*|LC_\w+|LANG|TZ|NO_COLOR")


def only_reads(name: str, arguments: Sequence[Argument]) -> bool:
    """Whether the program itself only reads. A command that it starts is judged on its own."""
    if _ALWAYS_READ.fullmatch(name):
        return all(argument.known or argument.is_numeric for argument in arguments)
    words = [argument.value for argument in arguments]
    if name in _FOLLOWS_LINKS:
        follows = any(re.fullmatch(_FOLLOWS_LINKS[name], word) for word in words)
        return not follows and all(argument.known for argument in arguments)
    if name == "find":
        return _find_only_reads(arguments)
    if name in ("timeout", "xargs"):
        return _starts_its_command_plainly(name, arguments)
    if any(map(_may_become_an_option, arguments)):
        return False
    if name in _HARMLESS_OPTIONS:
        options = (word for word in words if word.startswith("-"))
        return all(re.fullmatch(_HARMLESS_OPTIONS[name], word, re.DOTALL) for word in options)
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


def _find_only_reads(arguments: Sequence[Argument]) -> bool:
    if any(map(_may_become_an_option, arguments)):
        return False
    rest = iter(argument.value for argument in arguments)
    for word in rest:
        if _FIND_TEST_WITH_VALUE.fullmatch(word):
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
    """`-v` evaluates a subscript, which may hold a command, and printf's `%n` sets a variable."""
    return all(
        argument.is_exact and not re.search(r"^-[vR]|%[-+ #\d.*'hjlLtz]*n", argument.value)
        for argument in arguments
    )


def _jq_only_reads(arguments: Sequence[Argument]) -> bool:
    """A filter can import a JSON file that the path rules have not seen."""
    return not any(re.search(r"\b(import|include)\b", argument.value) for argument in arguments)


_CHECKS: dict[str, Callable[[Sequence[Argument]], bool]] = {
    **dict.fromkeys(("awk", "gawk", "mawk"), awk_only_reads),
    **dict.fromkeys(("printf", "test", "["), _has_fixed_words),
    "command": lambda arguments: bool(arguments) and arguments[0].value == "-v",
    "git": git_only_reads,
    "jq": _jq_only_reads,
    "sed": sed_only_reads,
    "uniq": _uniq_only_reads,
}
