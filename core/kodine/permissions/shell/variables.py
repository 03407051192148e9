"""The variables and expansions through which a line can run something that it does not show."""

import re
from collections.abc import Iterator

from kodine.permissions.shell.syntax import Part, Word

_STEERING = re.compile(
    r"PATH|CDPATH|HOME|PWD|OLDPWD|DIRSTACK|IFS|ENV|SHELL|SHELLOPTS|BASH.*|ZDOTDIR|PS[0-4]"
    r"|PROMPT_COMMAND|GLOBIGNORE|EXECIGNORE|POSIXLY_CORRECT|LD_.*|DYLD_.*|GCONV_PATH|GIT_.*"
    r"|.*PAGER|.*EDITOR|VISUAL|BROWSER|.*ASKPASS|LESSOPEN|LESSCLOSE|XDG_CONFIG_HOME"
    r"|NODE_OPTIONS|PYTHONSTARTUP|PYTHONHOME|PERL5OPT|RUBYOPT|_?JAVA_(TOOL_)?OPTIONS|GOFLAGS"
    r"|RUSTC(_.*WRAPPER)?|CARGO_TARGET_.*_RUNNER|RIPGREP_CONFIG_PATH|TAR_OPTIONS|RSYNC_RSH"
    r"|(?i:npm_config_(script_shell|node_options))"
)
_STEERING_ON_WINDOWS = re.compile(
    r"PATHEXT|COMSPEC|MSYS.*|CYGWIN|USERPROFILE|HOME(DRIVE|PATH)|PSMODULEPATH", re.IGNORECASE
)
_HARMLESS_SETTING = re.compile(
    r"GIT_((AUTHOR|COMMITTER)_\w+|TERMINAL_PROMPT|OPTIONAL_LOCKS|LFS_SKIP_SMUDGE)=.*"
    r"|GIT_TRACE\w*=\d|\w*(PAGER|EDITOR)=(cat|true|:|)|BROWSER=none"
    r"|NODE_OPTIONS=( ?--(max[-_]old[-_]space[-_]size=\d+|experimental-vm-modules|no-warnings"
    r"|openssl-legacy-provider|enable-source-maps))*"
    r"|GOFLAGS=( ?-(mod|count|tags|buildvcs)=[\w,]+)*"
)
# Bash fills these with text from the line itself.
_SET_BY_THE_SHELL = re.compile(r"_|[0-9@*]+|BASH.*|REPLY|OPTARG|MAPFILE|FUNCNAME|.*PWD|DIRSTACK")
_NUMERIC = re.compile(r"[?$!#]|S?RANDOM|(EPOCH)?SECONDS|LINENO|E?UID|PPID|OPTIND|HISTCMD")
_CHANGES_BY_ITSELF = re.compile(r"PIPESTATUS|GROUPS|EPOCHREALTIME|COLUMNS|LINES|COMP_\w+")
_PRINTS_NUMBERS = re.compile(r"\$\((nproc|date \+%s(%3?N)?|seq( \d+)+|id -[ug])\)")
_ANY_TEXT = "_"


def steers_programs(name: str, value: str | None) -> bool:
    """Whether the setting changes which program runs, or what code it loads."""
    if not _STEERING.fullmatch(name):
        return False
    return not _HARMLESS_SETTING.fullmatch(f"{name}={'?' if value is None else value}")


def steers_windows_programs(name: str, value: str | None) -> bool:
    """As `steers_programs`, for programs that read names without regard to letter case."""
    return steers_programs(name.upper(), value) or bool(_STEERING_ON_WINDOWS.fullmatch(name))


def is_set_by_the_shell(name: str) -> bool:
    return bool(_SET_BY_THE_SHELL.fullmatch(name))


def keeps_its_value(name: str) -> bool:
    special = (_STEERING, _SET_BY_THE_SHELL, _NUMERIC, _CHANGES_BY_ITSELF)
    return not any(pattern.fullmatch(name) for pattern in special)


def is_number(part: Part) -> bool:
    return (
        part.kind == "arithmetic"
        or (part.kind == "variable" and bool(_NUMERIC.fullmatch(part.name)))
        or (part.kind == "output" and bool(_PRINTS_NUMBERS.fullmatch(part.text)))
        or (part.kind == "parameter" and part.text.startswith("${#"))
    )


def names_in_arithmetic(parts: tuple[Part, ...]) -> Iterator[str]:
    """Bash evaluates these variables' values as code: `a[$(cmd)]` would run `cmd`."""
    for part in parts:
        if part.kind == "text":
            yield from re.findall(r"[A-Za-z_]\w*", part.text)
        elif is_number(part):
            continue
        elif part.kind in ("variable", "parameter"):
            yield part.name
            yield from names_in_arithmetic(part.inner)
        else:
            yield _ANY_TEXT


def names_evaluated_by(part: Part) -> Iterator[str]:
    if part.kind == "arithmetic":
        yield from names_in_arithmetic(part.inner)
    elif part.kind == "parameter":
        operation = "".join(inner.text for inner in part.inner)
        if part.text.startswith("${!") or operation.endswith("@P"):
            yield part.name
        if re.match(r"(\[[@*\d]+\])?+(\[|:[^-=?+])", operation):
            yield from names_in_arithmetic(part.inner)


def name_assigned_by(part: Part) -> str | None:
    """The `x` of ${x:=default}."""
    assigns = part.kind == "parameter" and re.match(r"\$\{!?\w+(\[.*\])?:?=", part.text)
    return part.name if assigns else None


def names_compared_in(words: tuple[Word, ...]) -> Iterator[tuple[str, str]]:
    """In `[[ ]]`, both sides of -eq and its kin are arithmetic. Gives each name and its word."""
    for left, operator, right in zip(words, words[1:], words[2:], strict=False):
        if re.fullmatch(r"-(eq|ne|[lg][te])", operator.sketch):
            for side in (left, right):
                hides = any(p.kind == "text" and re.search("[$`]", p.text) for p in side.parts)
                for name in [_ANY_TEXT] if hides else names_in_arithmetic(side.parts):
                    yield name, side.source
