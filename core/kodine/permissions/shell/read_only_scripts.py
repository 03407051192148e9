"""Recognises the sed and awk commands whose scripts can only print."""

import re
from collections.abc import Sequence
from functools import cache

from kodine.permissions.shell.expansion import Argument

_MAX_SCRIPT_LENGTH = 2000
_SED_DELIMITERS = "/|#,@"
# Strings and patterns are searched too, since telling them from code would take a whole parser.
_AWK_MAY_REACH_OUT = re.compile(
    r"system|getline|extension|ARG[CV]|ENVIRON|SYMTAB"
    r"|@|\\\r?\n|(?<!\|)\|(?!\|)|\|\|\||print.*>",
    re.DOTALL,
)


def sed_only_reads(arguments: Sequence[Argument]) -> bool:
    scripts = _scripts(arguments, flags=r"-[nErsuz]+", script_option="-e")
    return bool(scripts) and all(_printing_sed_script().fullmatch(script) for script in scripts)


def awk_only_reads(arguments: Sequence[Argument]) -> bool:
    while len(arguments) > 1 and arguments[0].value in ("-F", "-v"):
        option, value, *arguments = arguments
        # The variables that steer awk have names in capitals.
        is_harmless = option.value == "-F" or re.match(r"[a-z]\w*=", value.value)
        if not (is_harmless and value.is_exact):
            return False
    scripts = _scripts(arguments, flags=r"-F.+", script_option=None)
    return bool(scripts) and not any(_AWK_MAY_REACH_OUT.search(script) for script in scripts)


def _scripts(arguments: Sequence[Argument], flags: str, script_option: str | None) -> list[str]:
    """The command's scripts, or none if it has other options than these, ahead of its files."""
    rest = list(arguments)
    scripts: list[Argument] = []
    while rest:
        if rest[0].value == script_option:
            scripts += rest[1:2]
            del rest[:2]
        elif re.fullmatch(flags, rest[0].value):
            del rest[0]
        else:
            break
    if not scripts:
        scripts, rest = rest[:1], rest[1:]
    if any(argument.value.startswith("-") for argument in scripts + rest):
        return []
    if not all(script.is_exact and len(script.value) <= _MAX_SCRIPT_LENGTH for script in scripts):
        return []
    return [script.value for script in scripts]


@cache
def _printing_sed_script() -> re.Pattern[str]:
    """Addresses, groups, substitutions and the commands that take no argument."""
    address = rf"(?:\d++(?:~\d+)?|[+~]\d+|\$|/{_sed_pattern('/')}/I?)"
    substitutions = (
        rf"s{d}{_sed_pattern(d)}{d}(?:\\[^\n]|[^{d}\\\n])*+{d}[gpiI\d]*+"
        for d in map(re.escape, _SED_DELIMITERS)
    )
    command = rf"(?:[=dDgGhHlnNpPqQx]|{'|'.join(substitutions)}) *+(?=[;\n}}]|\Z)"
    step = rf"(?:{address} *+(?:, *+{address} *+)?)?!? *+(?:{command}|\{{)"
    return re.compile(rf"(?:[ ;\n}}]|{step})*+")


def _sed_pattern(delimiter: str) -> str:
    """Versions of sed disagree on a delimiter inside brackets, so there may be none."""
    brackets = rf"\[\^?+\]?+(?:\[:[a-z]+:\]|[^\[\]{delimiter}\n])*+\]"
    return rf"(?:\\[^\n]|{brackets}|[^{delimiter}\[\\\n])*+"
