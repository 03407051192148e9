"""The texts under which rules and approvals know a command."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from kodine.permissions.shell.expansion import Argument
from kodine.permissions.shell.findings import Command
from kodine.permissions.shell.git import GIT_OPTIONS
from kodine.permissions.shell.options import split_options
from kodine.permissions.shell.systems import System

_EXTENSION = re.compile(r"\.(exe|com|cmd|bat|ps1)[. ]*$", re.IGNORECASE)
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")
# For programs with subcommands, the options before the subcommand that take a value.
_LEADING_OPTIONS = {
    "aws": "--profile --region --output --endpoint-url",
    "cargo": "-C --config --color -Z",
    "docker": "-H --host -c --context --config -l --log-level",
    "gh": "-R --repo",
    "git": GIT_OPTIONS,
    "go": "-C",
    "helm": "-n --namespace --kube-context --kubeconfig",
    "kubectl": "-n --namespace --context --kubeconfig --cluster --user -s --server",
    "make": "-C --directory -f --file",
    "npm": "--prefix -w --workspace --registry",
    "pip": "--python --proxy --cache-dir --log",
    "pnpm": "-C --dir -F --filter",
    "poetry": "-C --directory -P --project",
    "systemctl": "-H --host -M --machine",
    "terraform": "",
    "uv": "--directory --project --cache-dir --config-file",
    "yarn": "--cwd",
}
# An approval covers other arguments only for these, where no argument makes it another act.
_GRANTABLE = re.compile(
    r"(git (status|diff|log|show|add|commit|blame|fetch|grep|ls-files|rev-parse|describe)"
    r"|(npm|pnpm|yarn|bun) (run [\w:][\w:.-]*|test|ls|list|outdated)"
    r"|cargo (build|check|test|clippy|fmt|doc|tree)|go (build|test|vet|fmt|list|doc)"
    r"|dotnet (build|test)|docker (ps|images|logs|compose (ps|logs))|kubectl (describe|logs)"
    r"|gh (pr|issue|run) (list|view|status|diff|checks)|pip3? (list|show|freeze)"
    r"|ruff (check|format)|python3? -m (pytest|unittest|mypy)"
    r"|pytest|mypy|pyright|tsc|eslint|jest|vitest|ls|cat|head|tail|wc|grep|rg|echo|pwd|which|cd"
    r")(?= |$)"
)


def program_name(word: str) -> str:
    """`git` for `/usr/bin/GIT` and for `git.exe`, since macOS and Windows would run it."""
    return _EXTENSION.sub("", re.split(r"[/\\]", word)[-1]).lower()


def system_name(word: str) -> str:
    """`ls` for `/bin/ls`. A program anywhere else may be anything, so it keeps its path."""
    folder, name = posixpath.split(word)
    return name if folder in _SYSTEM_FOLDERS else word


def describe(arguments: Sequence[Argument], system: System) -> Command:
    # What xargs appends is in no word of the line.
    arguments = [argument for argument in arguments if argument.is_exact or argument.text]
    words = tuple(argument.text for argument in arguments)
    text = " ".join(words)
    typed = " ".join(argument.source for argument in arguments if argument.source)
    plain = " ".join((system_name(words[0]), *words[1:]))
    forms, alike = [plain, typed], list(_lookalikes(arguments, system))
    if system.is_windows:
        program = _EXTENSION.sub("", words[0]).replace("\\", "/")
        forms.append(" ".join((program if "/" in program else program.lower(), *words[1:])))
        # A rule may be written for `git.exe` or `npm.cmd`.
        alike += [[name + ending, *rest] for name, *rest in alike for ending in (".exe", ".cmd")]
    spellings = tuple(dict.fromkeys(form for form in forms if form and form != text))
    others = dict.fromkeys(" ".join(form) for form in alike)
    grant = _GRANTABLE.match(plain)
    is_whole_words = grant and not any(" " in word for word in words[: grant[0].count(" ") + 1])
    return Command(
        words,
        text,
        spellings,
        tuple(form for form in others if form != text and form not in spellings),
        f"{grant[0]} *" if grant and is_whole_words and plain == text else None,
    )


def _lookalikes(arguments: Sequence[Argument], system: System) -> Iterator[list[str]]:
    name, rest = program_name(arguments[0].value), arguments[1:]
    words = [argument.text for argument in rest]
    yield [name, *words]
    yield [name, *(a.value if a.known and a.found_by is None else a.text for a in rest)]
    if system.is_windows and name in ("py", "pyw", "pythonw"):
        # The launcher takes a version first, as in `py -3.12 -m pip`.
        has_version = bool(words) and re.match(r"-(\d|V:)", words[0])
        name, words = "python", words[1:] if has_version else words
    if unversioned := re.fullmatch(r"(python|pip)[\d.]*", name):
        name = unversioned[1]
        yield [name, *words]
    if name == "python" and words[:1] == ["-m"] and words[1:]:
        yield words[1:]
    if name.startswith("git-"):
        yield ["git", name.removeprefix("git-"), *words]
    if name in _LEADING_OPTIONS:
        rest = rest[bool(words) and words[0].startswith("+") :]
        options = split_options(rest, _LEADING_OPTIONS[name], stop_at_operand=True)
        if options.operands:
            yield [name, *(operand.text for operand in options.operands)]
